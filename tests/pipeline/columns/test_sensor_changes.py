import numpy as np
import pytest

from kerasimpute import describe, impute
from kerasimpute.columns import digest
from kerasimpute.core import rows as core_rows

ROWS = np.arange(1500)
EPISODE = (ROWS >= 600) & (ROWS < 700)


@pytest.fixture
def sensors(hourly, wander, rng):
    air = 15 + 4 * np.sin(ROWS / 24 * 2 * np.pi) + wander(1500)
    return hourly(**{name: air + rng.normal(0, 0.1, 1500) for name in "abc"}).round(3)


@pytest.fixture(params=["whole", "in chunks"])
def chunks(request, monkeypatch):
    if request.param == "in chunks":
        monkeypatch.setattr(digest, "chunk_rows", lambda width: 650)
        monkeypatch.setattr(core_rows, "CHUNK_CELLS", 130)


def notes(frame):
    return " ".join(map(str, describe(frame).table.notes))


@pytest.mark.parametrize("columns", ["ab", "abc"])
def test_a_sensor_that_leaps_away_from_its_twin_is_suspect_there(sensors, columns, chunks):
    sensors["a"] += 6 * EPISODE
    sensors.iloc[650, 0] = np.nan
    found = describe(sensors[list(columns)])
    where = f"{sensors.index[600]} to {sensors.index[699]}"
    assert found.suspect.to_numpy().tolist() == [["a", "parted", where, 99]]
    assert where in found.text()


def test_a_parted_sensor_is_refilled_only_on_request(sensors):
    faulty = sensors.assign(a=sensors.a + 6 * EPISODE)
    assert impute(faulty, "linear").equals(faulty)
    assert (impute(faulty, "linear", clean=True).a_filled == EPISODE).all()


def test_a_drift_needs_a_third_sensor_to_show_which_is_wrong(sensors):
    sensors["a"] += (ROWS - 1200).clip(0) / 40
    found = describe(sensors).columns.parted
    assert found.a > 250
    assert found.b == found.c == 0
    assert describe(sensors[["a", "b"]]).suspect.empty
    assert "nothing shows which is wrong: a and b" in notes(sensors[["a", "b"]])


def test_a_habit_of_parting_and_a_machine_that_is_off_are_no_parting(sensors):
    for a in (sensors.a + 6 * (ROWS % 200 < 20), sensors.a.mask(EPISODE, 0)):
        assert not describe(sensors.assign(a=a)).columns.parted.any()


@pytest.mark.parametrize(("columns", "size"), [("ab", -3), ("a", 60)])
def test_a_new_datum_is_named_and_never_corrected(sensors, columns, size, chunks):
    sensors["a"] = (sensors.a + size * (ROWS >= 1200)).mask((ROWS >= 1200) & (ROWS < 1224))
    frame = sensors[list(columns)]
    said, where = notes(frame).split(": a by ")[1].split(" ", 1)
    assert float(said) == pytest.approx(size, rel=0.1)
    assert where == f"({sensors.index[1200]} to {sensors.index[1223]})"
    assert describe(frame).suspect.empty


def test_a_step_that_is_shared_or_seen_or_passing_is_not_named(sensors):
    gap = (ROWS >= 1200) & (ROWS < 1206)
    shared = sensors.add(60 * (ROWS >= 1203), axis=0)
    assert "steps" not in notes(shared.assign(a=shared.a.mask(gap)))
    assert "steps" not in notes(shared[["a"]])
    flood = 60 * np.exp(-(ROWS - 1203).clip(0) / 30) * (ROWS >= 1203)
    assert "steps" not in notes((sensors.a + flood).mask(gap).to_frame())


@pytest.mark.parametrize(("digits", "length", "stuck"), [(3, 7, 7), (2, 21, 21), (0, 7, 0)])
def test_a_short_run_is_stuck_where_values_seldom_repeat(hourly, rng, digits, length, stuck):
    frame = hourly(a=rng.normal(20, 1.5, 1000)).round(digits)
    frame.iloc[400 : 400 + length] = 20.0
    assert describe(frame).columns.stuck.a == stuck
