from dataclasses import replace

import numpy as np
import pytest

from kerasimpute.card import FORMAT_VERSION, INTERVAL_LEVELS, HeldOutError, ModelCard
from kerasimpute.errors import ModelError
from kerasimpute.limits import Limits

FACTORS = tuple(np.linspace(0, 3, len(INTERVAL_LEVELS)).tolist())
CARD = ModelCard("bridge", ("a", "°C"), (Limits(low=0.0), Limits()), "PT1H", 8, 0, FACTORS)


@pytest.mark.parametrize("card", [CARD, replace(CARD, held_out=HeldOutError(9, 0.1, 0.2))])
def test_a_card_survives_its_metadata(card):
    assert ModelCard.from_metadata(card.to_metadata()) == card


@pytest.mark.parametrize(
    ("change", "message"),
    [({"format_version": str(FORMAT_VERSION + 1)}, "upgrade"), ({"limits": "[3]"}, "damaged")],
)
def test_newer_or_damaged_metadata_is_refused(change, message):
    with pytest.raises(ModelError, match=message):
        ModelCard.from_metadata(CARD.to_metadata() | change)
