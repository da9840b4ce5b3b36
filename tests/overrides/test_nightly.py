"""Configurations, records, and the conditions that a run fails on."""

import hashlib
import json
import tomllib

import numpy as np
import pandas as pd
import pytest

import kerasimpute
from kerasimpute import CheckError, DataError
from kerasimpute.api.config import TYPES
from kerasimpute.api.settings import KEYWORDS


@pytest.fixture
def data(river, folder):
    river.loc[50:55, "level"] = np.nan
    river.to_csv("in.csv", index=False)
    return river


def test_every_setting_can_be_configured():
    assert set(KEYWORDS) <= set(TYPES)


def test_the_command_line_and_keywords_win_over_a_configuration(data, folder, command):
    (folder / "job").mkdir()
    config = folder / "job/job.toml"
    config.write_text(
        'data = "../in.csv"\noutput = "out.csv"\nmethod = "last"\nmax_gap = "2h"\n'
        '[bounds]\nlevel = "0:"\n'
    )
    command("impute", "--config", config)
    assert pd.read_csv("job/out.csv")["level"].isna().sum() == 6
    command("impute", "--config", config, "--max-gap", 6)
    assert pd.read_csv("job/out.csv")["level"][49:56].nunique() == 1
    assert kerasimpute.impute(data, config=config, max_gap=6)["level"][49:56].nunique() == 1
    assert (
        kerasimpute.impute(data, "linear", config=config, max_gap=6)["level"][49:56].nunique() == 7
    )
    assert "overwritten" in command("impute", "--config", config, "-o", config, status=2)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("max-gap = 3", "did you mean max_gap"),
        ('flags = "yes"', "true or false"),
        ("seed = true", "whole number"),
        ('max_gap = "soon"', "no length of time"),
        ('method = "spline"', "no method"),
        ('reject = ["level"]', "no comparison"),
        ('fail_if = "luck>1"', "no 'luck'"),
        ('[kinds]\nlevel = "tank"', "no kind"),
        ("flags = yes", "cannot be parsed"),
    ],
)
def test_a_bad_configuration_names_its_line(folder, line, message):
    (folder / "job.toml").write_text(f"# a job\nclean = true\n{line}\n")
    with pytest.raises(DataError, match=message) as error:
        kerasimpute.impute("absent.csv", config="job.toml")
    assert "line 3" in str(error.value)


def test_a_written_configuration_reads_tomorrows_file_as_todays(folder, command):
    times = pd.date_range("2024-01-25", periods=300, freq="h")
    table = pd.DataFrame({"when": times, "kwh": np.arange(300) * 1.5, "t": np.sin(np.arange(300))})
    table.loc[[7, 200], "t"], table.loc[202, "kwh"] = -9999, np.nan
    form = {"sep": ";", "decimal": ",", "date_format": "%d/%m/%Y %H:%M", "index": False}
    table.round(2).to_csv("today.csv", **form)
    table[195:210].round(2).to_csv("tomorrow.csv", **form)  # 02/02/2024, and too short to judge
    command("describe", "today.csv", "--write-config", "job.toml", "--missing", "t=-9999")
    pinned = tomllib.loads((folder / "job.toml").read_text())
    assert pinned["time_format"] == "%d/%m/%Y %H:%M"
    overview = kerasimpute.describe("tomorrow.csv", config="job.toml")
    assert overview.columns["kind"].tolist() == ["counter", "quantity"]
    assert overview.gaps["missing"].tolist() == [1, 1]
    pd.testing.assert_frame_equal(
        kerasimpute.impute("today.csv", config="job.toml"),
        kerasimpute.impute("today.csv", missing={"t": -9999}),
    )
    table.rename(columns={"t": "temp"}).to_csv("renamed.csv", **form)
    assert "'t'" in command("describe", "renamed.csv", "--config", "job.toml", status=1)


def test_a_record_accounts_for_the_run_and_repeats_it(data, folder, command):
    (folder / "records").mkdir()
    settings = {"reject": "flow>66", "fill": {"flow": "last"}, "bounds": {"level": (0, None)}}
    kerasimpute.impute(
        "in.csv", output="out.csv", record="records/run.json", seed=3, edges=False, **settings
    )
    record, first = (
        json.loads((folder / "records/run.json").read_text()),
        (folder / "out.csv").read_bytes(),
    )
    assert record["inputs"] == {
        "../in.csv": hashlib.sha256((folder / "in.csv").read_bytes()).hexdigest()
    }
    assert record["outputs"] == {"../out.csv": hashlib.sha256(first).hexdigest()}
    assert (record["version"], record["guesses"]["step"]) == (kerasimpute.__version__, "1h")
    counts = pd.DataFrame(record["counts"]).groupby("reason")["cells"].sum().to_dict()
    assert counts == {"gap": 6, "rejected: flow>66": (data["flow"] > 66).sum()}
    assert record["error"]["held_out"]["model"] < record["error"]["held_out"]["linear"]
    command("impute", "--config", "records/run.json", "-o", "again.csv")
    assert (folder / "again.csv").read_bytes() == first


def test_swapped_columns_fail_the_run_and_leave_the_old_output(data, folder, command):
    command("train", "in.csv", "-o", "m.onnx")
    job = ["impute", "in.csv", "-o", "out.csv", "--model", "m.onnx", "--record", "run.json"]
    job += ["--fail-if", "vs_linear>1"]
    command(*job)
    first = (folder / "out.csv").read_bytes()
    data.rename(columns={"level": "flow", "flow": "level"}).to_csv("in.csv", index=False)
    assert "vs_linear>1" in command(*job, status=3)
    assert (folder / "out.csv").read_bytes() == first
    record = json.loads((folder / "run.json").read_text())
    assert (record["checks"][0]["failed"], record["outputs"]) == (True, {})
    assert [*record["model"]["files"]] == ["m.onnx"]


@pytest.mark.parametrize(
    ("passes", "fails"),
    [
        ("longest_gap>6h", "longest_gap>5"),
        ("flow:longest_gap>0", "level:longest_gap>=6h"),
        ("filled>2%", "level:filled>0.02"),
        ("coverage<0.5", "level:coverage<=1"),
        ("level:vs_linear>1", "vs_linear>0.99"),
    ],
)
def test_each_figure_can_fail_a_run(data, passes, fails):
    assert kerasimpute.impute(data, "linear", fail_if=passes).notna().all(axis=None)
    with pytest.raises(CheckError, match=fails):
        kerasimpute.impute(data, "linear", fail_if=[passes, fails])


def test_a_figure_that_cannot_be_measured_is_no_pass():
    with pytest.raises(CheckError, match="could not be measured"):
        kerasimpute.impute(np.array([1.0, np.nan, 2]), fail_if="vs_linear>1")


def test_a_saved_model_says_what_it_learnt_from(tmp_path):
    times = pd.date_range("2024-05-01", periods=60, freq="h")
    sites = pd.DataFrame({"time": times, "site": ["B"] * 30 + ["A"] * 30, "a": np.sin(range(60))})
    kerasimpute.Imputer(series="site", seed=7).fit(sites).save(tmp_path / "model.onnx")
    found = kerasimpute.load(tmp_path / "model.onnx").metadata_.provenance
    assert (found.version, found.seed, found.rows) == (kerasimpute.__version__, 7, 60)
    assert (found.start, found.end) == ("2024-05-01T00:00:00", "2024-05-03T11:00:00")
