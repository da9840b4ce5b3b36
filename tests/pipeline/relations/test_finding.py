import numpy as np
import pandas as pd
import pytest

from kerasimpute.columns.judging import judged
from kerasimpute.columns.relations.parsing import parse_relations
from kerasimpute.core import rows, sampling
from kerasimpute.core.panel import Panel
from kerasimpute.core.relations import Order, Register, Sum
from kerasimpute.core.rules import Rules
from kerasimpute.errors import DataError


def panel_of(table, *relations, **rules):
    values, edges = table.to_numpy(float), np.array([0, len(table)])
    panel = Panel(tuple(table), values, edges, [None], step="PT15M")
    return judged(panel, Rules(relations=relations, **rules))


def found(table, *relations):
    return [str(one) for one in panel_of(table, *relations).relations]


def test_a_chain_of_orders_is_listed_by_its_links(weather, with_gaps):
    assert found(with_gaps(weather)) == ["low<=mean", "mean<=high"]


def test_sums_are_found_without_those_that_follow_from_them(loads, with_gaps):
    assert sorted(found(with_gaps(loads))) == ["ab=a+b", "cd=c+d", "total=ab+cd"]


def test_a_sum_of_many_rounded_parts_is_found_beside_their_mean(rng, with_gaps):
    parts = pd.DataFrame(rng.normal(size=(900, 6)), columns=list("abcdef"))
    table = parts.assign(total=parts.sum(axis=1), mean=parts.mean(axis=1)).round(2)
    assert found(with_gaps(table, 0.1)) == ["total=a+b+c+d+e+f"]


@pytest.mark.parametrize("every", [1, 24])
@pytest.mark.parametrize("leads", [False, True])
@pytest.mark.parametrize(("unit", "spelt"), [(1, ""), (1000, "0.001*"), (4, "0.25*")])
def test_a_register_is_found_however_it_is_read(meter, with_gaps, every, leads, unit, spelt):
    meter["kwh"] = meter.kwh.shift(-1 if leads else 0) * unit
    meter["register"] = meter.register.where(np.arange(len(meter)) % every == 0)
    (relation,) = panel_of(with_gaps(meter, 0.02)).relations
    assert (str(relation), relation.leads) == (f"rise(register)={spelt}kwh", leads)


def test_relations_are_found_among_hundreds_of_columns(rng, with_gaps):
    table = pd.DataFrame(rng.normal(size=(300, 400)).round(2)).add_prefix("c")
    table["c7"] = table.c300 + table.c90
    table["c8"] = table.c200 + rng.exponential(0.3, 300)
    assert found(with_gaps(table, 0.05)) == ["c7=c90+c300", "c200<=c8"]


def test_what_holds_trivially_or_by_chance_is_no_relation(rng, wander, weather):
    level, rain = wander(600), rng.exponential(size=600) * (rng.random(600) < 0.1)
    drift = np.linspace(0, 1, 600)
    tables = {
        "ranges apart": {"a": level, "b": 100 + wander(600)},
        "a constant": {"a": np.abs(level), "b": np.zeros(600), "c": np.zeros(600)},
        "a steady offset": {"a": level, "b": level + 1 + rng.normal(0, 0.05, 600)},
        "both at their floors": {"a": rain / 100, "b": np.abs(level) + rain},
        "one approach": {"a": level, "b": level + drift + rng.uniform(0, 0.01, 600)},
        "few rows": weather[:40],
        "a ramp": {"a": np.arange(600), "b": 1 + 0.1 * level},
    }
    assert {name: found(pd.DataFrame(one)) for name, one in tables.items()} == {
        name: [] for name in tables
    }


def test_one_reading_outside_the_sample_overrules_a_relation(weather, monkeypatch):
    def first_rows(panel):
        return sampling.take_blocks(panel, [range(500)])

    monkeypatch.setattr("kerasimpute.columns.relations.sample_panel", first_rows)
    monkeypatch.setattr(rows, "CHUNK_CELLS", 600)
    weather.iloc[590, 0] = weather.iloc[590, 1] + 0.1
    assert "low<=mean" not in found(weather)
    assert "mean<=high" in found(weather)


def test_a_register_that_counts_more_than_its_amounts_is_no_relation(meter):
    meter["register"] += np.arange(len(meter)) // 500
    assert found(meter) == []


def test_relations_are_stated_and_removed(weather, loads):
    assert found(weather, "none") == []
    assert found(weather, "none", "high >= low") == ["low<=high"]
    assert found(weather, "not low<=mean") == ["low<=high", "mean<=high"]
    assert "ab=a+b" not in found(loads, "not b + a = ab")


@pytest.mark.parametrize(
    "relation",
    [
        Order("not a", "t<=0"),
        Sum(("a+b",), ("a", "NO2 + NO", "x=1")),
        Register("kWh (day)", "2*a", 0.25),
    ],
)
def test_a_relation_is_read_as_it_is_printed_whatever_the_names(relation):
    assert parse_relations([str(relation)], relation.columns).kept == (relation,)


@pytest.mark.parametrize(
    "text", ["low<=hihg", "low<mean", "low<=low", "mean=low+", "rise(low)=0*mean", "", "not", "1+1"]
)
def test_a_bad_relation_is_refused(weather, text):
    with pytest.raises(DataError, match=r"is no relation.*low, mean, high"):
        found(weather, text)


def test_a_relation_that_cannot_hold_is_refused(weather, meter):
    with pytest.raises(DataError, match=r"'high<=low' is broken by the readings in 600 of 600"):
        found(weather, "high<=low")
    with pytest.raises(DataError, match="such as a rise of"):
        found(meter, "rise(register)=2*kwh")
    with pytest.raises(DataError, match="both stated and removed"):
        found(weather, "low<=high", "not low<=high")
    with pytest.raises(DataError, match="low is an angle"):
        panel_of(weather, "low<=high", circular=("low",))


def test_a_stated_relation_survives_a_bad_reading_and_says_so(weather):
    weather.iloc[300, 0] = weather.iloc[300, 1] + 0.1
    panel = panel_of(weather, "low<=mean")
    assert Order("low", "mean") in panel.relations
    assert "break low<=mean in 1 of 600" in str(panel.notes[-1])
