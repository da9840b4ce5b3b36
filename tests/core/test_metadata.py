from dataclasses import replace

import numpy as np
import pytest

from kerasimpute.core.limits import Limits
from kerasimpute.core.metadata import FORMAT_VERSION, INTERVAL_LEVELS, HeldOutError, Metadata
from kerasimpute.errors import ModelError

FACTORS = tuple(np.linspace(0, 3, len(INTERVAL_LEVELS)).tolist())
CARD = Metadata("bridge", ("a", "°C"), (Limits(low=0.0), Limits()), "PT1H", 8, 0, FACTORS)


@pytest.mark.parametrize("metadata", [CARD, replace(CARD, held_out=HeldOutError(9, 0.1, 0.2))])
def test_a_card_survives_its_metadata(metadata):
    assert Metadata.from_strings(metadata.to_strings()) == metadata


@pytest.mark.parametrize(
    ("change", "message"),
    [({"format_version": str(FORMAT_VERSION + 1)}, "upgrade"), ({"limits": "[3]"}, "damaged")],
)
def test_newer_or_damaged_metadata_is_refused(change, message):
    with pytest.raises(ModelError, match=message):
        Metadata.from_strings(CARD.to_strings() | change)
