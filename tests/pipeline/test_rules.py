import math

import pytest

from kerasimpute import Imputer
from kerasimpute.core.limits import Limits
from kerasimpute.core.rules import Rules
from kerasimpute.errors import DataError

ANGLE = Limits(0, 360, circular=True)


@pytest.mark.parametrize(
    "settings",
    [
        {"interval": 0},
        {"interval": 90},
        {"interval": math.nan},
        {"max_gap": -1},
        {"max_gap": 2.5},
        {"max_gap": "soon"},
        {"bounds": {"a": (5, 1)}},
        {"bounds": {"a": (math.nan, 1)}},
        {"bounds": {"a": 5}},
        {"bounds": {"a": (0, 100)}, "circular": ("a",)},
    ],
    ids=str,
)
def test_bad_rules_are_refused_at_once(settings):
    with pytest.raises(DataError):
        Rules(**settings)


@pytest.mark.parametrize(
    ("shown", "bounds", "limits"),
    [
        (Limits(0), (None, 9), Limits(0, 9, stated=True)),
        (Limits(0), (None, -1), Limits(high=-1, stated=True)),
        (Limits(0, 100), (-math.inf, None), Limits(high=100, stated=True)),
        (ANGLE, (0, 360), Limits(0, 360, circular=True, stated=True)),
        (ANGLE, (0, math.inf), Limits(0, stated=True)),
        (Limits(0, 1, binary=True), (0, 5), Limits(0, 5, stated=True)),
    ],
)
def test_bounds_overrule_what_the_readings_show(shown, bounds, limits):
    assert Rules(bounds={"a": bounds}).limits("a", shown) == limits
    assert Rules(bounds={"a": bounds}).limits("b", shown) == shown


def test_gap_lengths_span_windows_and_stop_at_a_series_ends(hourly, wander, monkeypatch):
    monkeypatch.setattr("kerasimpute.pipeline.windows.WINDOW_CELLS", 100)
    table = hourly(a=wander(500))
    table.iloc[[0, 1, *range(90, 340), 400, 499]] = float("nan")
    imputer = Imputer("linear", gap_lengths=True).fit(table)
    lengths = imputer.transform(table)["a_gap_length"]
    assert lengths.value_counts().to_dict() == {0: 246, 250: 250, 2: 2, 1: 2}
    assert imputer.get_feature_names_out().tolist() == ["a", "a_gap_length"]
    with pytest.raises(DataError, match="while a gap lasts"):
        imputer.stream()
