import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import kerasimpute
from kerasimpute import DataError


@settings(max_examples=25, derandomize=True, deadline=None)
@given(
    step=st.sampled_from(["h", "D", "MS", "ME", "7D"]),
    spans=st.lists(st.tuples(st.integers(0, 8), st.integers(20, 30)), min_size=2, max_size=3),
    order=st.sampled_from([["site", "time"], ["time", "site"]]),
    ascending=st.booleans(),
)
def test_every_series_is_padded_in_the_tables_order(step, spans, order, ascending):
    times = pd.date_range("2023-01-01", periods=30, freq=step, unit="us")
    whole = pd.concat(pd.DataFrame({"time": times, "site": at}) for at in "abc"[: len(spans)])
    whole = whole.assign(stock=whole.index**2 % 17 + 0.5)
    own = [times[start:stop] for start, stop in spans]
    present = [time in own["abc".index(site)] for time, site, _ in whole.to_numpy()]
    table, whole = (
        one.sort_values(order, ascending=[ascending or key == "site" for key in order])
        for one in (whole[present], whole)
    )
    filled = kerasimpute.impute(
        table.reset_index(drop=True),
        "linear",
        series="site",
        start=times[0],
        end=times[-1],
        add_rows=True,
    )
    assert filled["stock"].notna().all()
    assert filled[order[0]].tolist() == whole[order[0]].tolist()
    assert filled.groupby("site")["time"].agg(list).equals(whole.groupby("site")["time"].agg(list))


def test_a_file_is_padded_in_its_own_form_through_a_clock_change(folder, command):
    rows = [f"2024-03-31 0{hour}:00;{hour},5\r\n" for hour in (4, 5, 6, 7)]
    (folder / "in.csv").write_text("time;a\r\n" + "".join(rows))
    span = ["--start", "2024-03-31", "--end", "2024-03-31 08:30", "--timezone", "Europe/Berlin"]
    command("impute", "in.csv", "-o", "out.csv", "--method", "linear", *span)
    lines = (folder / "out.csv").read_text().splitlines()
    assert [line[11:] for line in lines[1:4]] == ["00:00;4,5", "01:00;4,5", "03:00;4,5"]
    assert lines[-1] == "2024-03-31 08:00;7,5"


@pytest.mark.parametrize("layout", [{"resample": "2h"}, {"tag": "variable"}])
def test_other_layouts_are_padded(river, layout):
    table = river.melt("time") if "tag" in layout else river
    filled = kerasimpute.impute(table, "linear", start="2024-02-29", end="2024-03-11", **layout)
    assert filled["time"].min() == pd.Timestamp("2024-02-29")
    assert filled["time"].max().floor("2h") == pd.Timestamp("2024-03-11 22:00")
    assert filled.notna().all(axis=None)


@pytest.mark.parametrize(
    "span", [{"start": "soon"}, {"start": "2025-01-01", "end": "2024-01-01"}, {"end": "9024-01-01"}]
)
def test_a_bad_span_is_refused(river, span):
    with pytest.raises(DataError, match=f"{next(iter(span))}="):
        kerasimpute.impute(river, "linear", **span)
