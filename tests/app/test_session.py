"""The work behind the page: cures, corrections, undoing, cancelling and downloads."""

import io
import threading

import openpyxl
import pandas as pd
import pytest

from kerasimpute.api import job


def as_csv(frame, **options):
    return frame.to_csv(index=False, **options).encode()


def refilled(client, column="level"):
    """The rows of the filled file that are flagged."""
    frame = pd.read_csv(io.BytesIO(client.download("filled")))
    return frame.index[frame[f"{column}_filled"].astype(bool)].tolist()


def test_the_command_line_gives_the_same_bytes_after_corrections(
    client, river, tmp_path, run_command
):
    rain = river[["time"]].assign(upstream=river["level"].shift(-2).interpolate())
    client.fill({"river.csv": as_csv(river)}, method=None, max_gap="8h")
    client.upload({"upstream.csv": as_csv(rain)}, "drivers")
    client.exclude("level", "2024-01-05 04:00", "2024-01-05 09:00", '=1+1; "Eis", überall')
    client.change("set", settings={"reasons": True, "interval": 0.9})
    details = client.get("details")
    assert details["method"] == "pretrained"
    client.unzip("job", tmp_path)
    assert (tmp_path / "kerasimpute.toml").read_bytes() == client.download("config")
    assert (tmp_path / "exclusions.csv").read_bytes() == client.download("log")
    assert b'" =1+1' in client.download("log")
    run_command(details["command"])
    filled = (tmp_path / "river-filled.csv").read_bytes()
    assert filled == client.download("filled")
    assert 'excluded: =1+1; ""Eis"", überall'.encode() in filled
    assert refilled(client) == [*range(50, 54), *range(100, 106)]
    assert refilled(client, "flow") == []


def test_a_workbook_comes_back_highlighted(client, river, tmp_path, run_command):
    river.to_excel(book := io.BytesIO(), index=False)
    details = client.fill({"river.xlsx": book.getvalue()})
    client.unzip("job", tmp_path)
    run_command(details["command"])
    assert (tmp_path / "river-filled.xlsx").read_bytes() == client.download("filled")
    data, _listing = openpyxl.load_workbook(tmp_path / "river-filled.xlsx").worksheets
    assert data["B52"].fill.fill_type == "solid" and data["B51"].fill.fill_type is None


def test_several_files_come_back_as_several(client, river, tmp_path, run_command):
    details = client.fill({"a.csv": as_csv(river[:190]), "b.csv": as_csv(river[190:])})
    client.unzip("job", tmp_path)
    client.unzip("filled", tmp_path / "page")
    run_command(details["command"])
    for name in ("a.csv", "b.csv"):
        assert (tmp_path / "page" / name).read_bytes() == (tmp_path / "filled" / name).read_bytes()


def test_a_refusal_offers_cures_that_work(client):
    rows = "".join(f"0{day}/01/2024,{day}\n" for day in range(1, 6) for _ in "ab")
    lines = [f"{'ab'[at % 2]},{row}" for at, row in enumerate(rows.splitlines())]
    state = client.upload({"days.csv": "\n".join(["site,day,level", *lines]).encode()})
    assert state["failure"] and state["names"] == ["site", "day", "level"]
    for _ in range(3):
        if state["failure"]:
            cure = next(one for one in state["failure"]["cures"] if one["value"] is not None)
            state = client.change("cure", name=cure["name"], value=cure["value"])
    assert not state["failure"] and client.get("details")["series"] == ["a", "b"]
    assert client.post("undo")["files"] == []


def test_a_step_that_fails_loses_nothing(client, river):
    client.fill({"river.csv": as_csv(river)})
    client.exclude("level", "2024-01-05 04:00", "2024-01-05 05:00")
    before = client.download("filled")
    failure = client.exclude("level", "teatime", "2024-01-06")["failure"]
    assert failure["text"].startswith("exclusions.csv, line 3: 'teatime' is no time")
    assert client.change("set", settings={"max_gap": "soon"})["failure"]
    assert client.download("filled") == before
    assert client.upload({"empty.csv": b""})["failure"]
    state = client.post("undo")
    assert state["files"] == ["river.csv"] and state["isFinal"] and not state["failure"]
    client.exclude("level", "2024-01-06 00:00", "2024-01-06 00:00")
    assert refilled(client) == [50, 51, 52, 53, 100, 101, 120]


def test_every_step_can_be_undone_however_quickly(client, river):
    client.fill({"river.csv": as_csv(river)})
    first = client.download("filled")
    for day in range(10, 15):
        client.exclude("level", f"2024-01-{day}", f"2024-01-{day}")
    assert client.change("keep", id="a run")["kept"] == ["a run"]
    for _ in range(5):
        client.request("api/undo", b"")
    assert client.post("undo")["kept"] == []
    assert client.download("filled") == first
    client.post("undo")
    assert not client.get("details")["isFilled"]


def test_a_preview_is_not_handed_out_and_its_refit_can_be_cancelled(client, river, monkeypatch):
    client.fill({"river.csv": as_csv(river)})
    learn, started, released = job.learn, threading.Event(), threading.Event()

    def held_up(*arguments, **options):
        started.set()
        released.wait()
        return learn(*arguments, **options)

    monkeypatch.setattr(job, "learn", held_up)
    client.request("api/change/set", '{"settings": {"max_gap": "6"}}')
    assert started.wait(60)
    assert [one["empty"] for one in client.get("details")["columns"]] == [0, 12]
    client.request("api/cancel", b"")
    released.set()
    client.server.session.wait()
    assert not client.server.session.run.job.__dict__.get("predictor")
    assert client.request("api/download/filled").status == 422
    assert client.post("resume")["isFinal"]


@pytest.mark.parametrize("clock", ["local", "none", "number"])
def test_refilling_a_suspect_reading_takes_that_one_alone(client, river, clock):
    """In local time the spike is at the second 02:00 of the autumn's change."""
    start = pd.Timestamp("2024-10-27 01:00", tz="UTC") - pd.Timedelta(hours=200)
    times = pd.date_range(start, periods=len(river), freq="h").tz_convert("Europe/Berlin")
    river["time"] = times if clock == "local" else river.index * 0.25
    settings = {"time": ["none" if clock == "none" else "time"]}
    frame = river.drop(columns="time") if clock == "none" else river
    (spike,) = client.fill({"river.csv": as_csv(frame)}, **settings)["suspect"]
    assert (spike["column"], spike["values"], spike["rows"]) == ("flow", "5000", 1)
    client.exclude("flow", spike["start"], spike["end"], spike["reason"])
    assert refilled(client, "flow") == [*range(120, 132), 200]
    assert client.get("details")["suspect"] == []
