"""Every interface gives the same fills, counts and totals, on generated tables."""

import base64
import json
import re
import warnings
import zlib

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import kerasimpute
from kerasimpute_cli.main import main

READINGS = ["air", "soil", "sun", "energy", "setpoint"]
ENDS = ["", "_lower", "_upper"]


def generated(rng):
    """Related sites with gaps, absent rows, a spike, a stuck run and a column unread at night."""
    rows, sites = int(rng.integers(200, 400)), int(rng.integers(1, 4))
    times = pd.date_range("2024-03-01", periods=rows, freq="h", unit="us")
    weather, parts = rng.normal(size=rows).cumsum(), []
    for site in range(sites):
        air = 20 + weather + 3 * np.sin(times.hour * np.pi / 12) + rng.normal(0, 0.2, rows)
        columns = [
            air,
            0.5 * air + rng.normal(0, 0.2, rows),
            np.where(times.hour.isin(range(7, 18)), rng.gamma(9, 40, rows), np.nan),
            rng.gamma(2, 1, rows).cumsum(),
            rng.choice([16.5, 18.5, 21], rows // 20 + 1).repeat(20)[:rows],
        ]
        values = np.column_stack(columns).round(2)
        values[rng.random(values.shape) < 0.05] = np.nan
        for start, column in rng.integers([rows, len(READINGS)], size=(4, 2)):
            values[start : start + rng.integers(3, 20), column] = np.nan
        values[100:130, 1], values[rng.integers(rows), 0] = 11.11, 5000
        part = pd.DataFrame(values, columns=READINGS).assign(time=times, site=f"s{site}")
        parts.append(part.drop(rng.integers(1, rows - 1, 3)))
    return pd.concat(parts, ignore_index=True)[["time", "site", *READINGS]]


def command(*arguments):
    done = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    assert done.exit_code == 0, done.stderr
    return done.stderr


def assert_same_fills(frame, expected, rounded=False):
    """A text file's fills are `rounded` to its decimals, and a frame's are not."""
    frame = frame.sort_values(["site", "time"], ignore_index=True)
    for name in READINGS:
        names = [name + end for end in [*ENDS, "_filled"]]
        slack = 1e-9 + rounded * (0.05 if name == "setpoint" else 0.005)
        np.testing.assert_allclose(
            *(one[names].astype(float) for one in (frame, expected)), atol=slack
        )


def report_fields(page):
    chart = json.loads(re.search(r'type="application/json">(.*?)</script>', page, re.S)[1])
    return {
        name: np.frombuffer(zlib.decompress(base64.b64decode(text))).reshape(len(READINGS), -1)
        for name, text in chart["fields"].items()
        if name not in ("from", "to")
    }, np.array(chart["decimals"])[:, None]


@pytest.mark.parametrize("seed", range(3))
def test_every_interface_gives_one_result(seed, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    warnings.simplefilter("ignore", UserWarning)
    table = generated(np.random.default_rng(seed))
    table.to_csv("in.csv", index=False)
    rules = [{}, {"max_gap": 8}, {"clean": True, "edges": False}][seed]
    typed = [[], ["--max-gap", 8], ["--clean", "--no-edges"]][seed]
    typed += ["--series", "site", "--interval", 0.9, "--seed", seed]
    settings = rules | {"series": "site", "interval": 0.9, "seed": seed, "flags": True}

    result = kerasimpute.run("in.csv", **settings)
    expected, cells = result.to_frame(), result.cells
    said = command("impute", "in.csv", "-o", "out.csv", "--flags", "--report", "r.html", *typed)
    written = pd.read_csv("out.csv", parse_dates=["time"])
    assert_same_fills(written, expected)

    imputer = kerasimpute.Imputer(add_rows=True, **settings)
    unrounded = imputer.fit_transform(table)
    assert_same_fills(unrounded, expected, rounded=True)
    imputer.save("model.onnx")
    command("impute", "in.csv", "-o", "again.csv", "--flags", "--model", "model.onnx", *typed)
    assert_same_fills(pd.read_csv("again.csv", parse_dates=["time"]), expected)
    loaded = kerasimpute.load("model.onnx", add_rows=True, **settings)
    assert_same_fills(loaded.transform(dd.from_pandas(table, npartitions=3)).compute(), unrounded)
    (tmp_path / "parts").mkdir()
    table[:150].to_parquet("parts/1.parquet", index=False)
    table[150:].to_parquet("parts/2.parquet", index=False)
    assert loaded.fill_folder("parts", "filled") == result.counts
    assert_same_fills(pd.read_parquet("filled"), unrounded)

    # The counts: the flags, the summary, the cells, `describe` and the report.
    flags = written[[f"{name}_filled" for name in READINGS]].sum().to_numpy()
    assert result.columns["filled"].tolist() == flags.tolist()
    assert f"Filled {flags.sum():,} cells" in said
    assert written[READINGS].isna().sum().tolist() == result.columns["empty"].tolist()
    suspect = cells[~cells["reason"].isin(["gap", "absent row"])]
    overview = kerasimpute.describe("in.csv", series="site").columns
    assert len(suspect) == result.columns["suspect"].sum() > 0
    assert overview.drop(columns="kind").sum(axis=1).equals(result.columns["suspect"])
    page = (tmp_path / "r.html").read_text("utf-8")
    assert f"<dt>{flags.sum():,}</dt><dd>filled" in page
    left = re.findall(r"<li>([\d,]+) left empty", page)
    assert sum(int(cells.replace(",", "")) for cells in left) == result.columns["empty"].sum() > 0
    assert sum(json.loads(re.search(r'"readings": (\[.*?\])', page)[1])) == len(suspect)
    refilled = result.columns["refilled"].sum()
    assert (f"were refilled: {refilled:,}." in page) == (refilled > 0) == ("clean" in rules)
    fields, decimals = report_fields(page)
    fills = written[READINGS].where(written.filter(like="_filled").to_numpy() == 1)
    np.testing.assert_allclose(fields["fillLow"] / 10.0**decimals, fills.T, atol=0.051)

    # The totals: the result's, the command's, a saved model's and the report's.
    means = result.totals(mean=["air", "soil", "sun"], sum="energy")
    command("totals", "in.csv", "--mean", "air,soil,sun", "--sum", "energy", "-o", "t.csv", *typed)
    pd.testing.assert_frame_equal(pd.read_csv("t.csv"), means, rtol=1e-9)
    kept = kerasimpute.totals(table, mean=["air", "soil", "sun"], sum="energy", model=loaded)
    of_frame = kerasimpute.totals(table, mean=["air", "soil", "sun"], sum="energy", **settings)
    pd.testing.assert_frame_equal(kept, of_frame, rtol=1e-6)
    pd.testing.assert_frame_equal(kept, means, atol=0.01)  # a file's fills count as rounded
    for end, field in zip(ENDS, ["", "Low", "High"], strict=True):
        shown = [*fields["mean" + field][:3], fields["sum" + field][3]]
        np.testing.assert_allclose(shown, means[[name + end for name in READINGS[:4]]].T)
    # The sun is never read at night, so it has a sum, but no mean of the whole day.
    assert means["sun"].isna().all()
    sums = result.totals(sum="sun")["sun"]
    np.testing.assert_allclose(fields["sum"][2], sums)
    of_file = written.groupby("site").agg({"sun": "sum", "air": "mean"})
    np.testing.assert_allclose(sums, of_file["sun"].where(sums.notna().to_numpy()), rtol=1e-9)
    of_file = of_file["air"].where(means["air"].notna().to_numpy())
    np.testing.assert_allclose(means["air"], of_file, rtol=1e-9)
