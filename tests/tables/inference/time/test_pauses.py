import numpy as np
import pandas as pd
import pytest

HOURS = pd.date_range("2024-05-06", periods=24, freq="h")


def table(times):
    return "time,a\n" + "".join(f"{time},{row % 7}.5\n" for row, time in enumerate(times))


def stretches(*parts):
    return np.concatenate(
        [pd.date_range(start, periods=n, freq=step).astype(str) for start, n, step in parts]
    )


def daylight(day):
    dawn = 8 - day // 12
    return pd.Timestamp("2024-02-01") + pd.to_timedelta(24 * day + np.arange(dawn, 24 - dawn), "h")


PATTERNS = {
    "bursts": stretches(*((hour, 5, "s") for hour in HOURS)),
    "bursts, one lost": stretches(*((hour, 40, "min") for hour in HOURS.delete(9))),
    "a finer step": stretches(("2024-05-01", 10, "D"), ("2024-05-10 01:00", 30, "h")),
    "a longer step": stretches(("2024-05-01", 100, "10min"), ("2024-05-01 17:00", 30, "30min")),
    "days that lengthen": np.concatenate([daylight(day).astype(str) for day in range(40)]),
    "a typical year": stretches(
        ("1988-01-31 20:00", 4, "h"), ("1996-02-01", 672, "h"), ("1990-03-01", 9, "h")
    ),
    "weekdays as day numbers": [day for day in range(45_292, 45_330) if day % 7 > 1],
    "spring in Europe": stretches(("2024-03-31", 8, "15min"), ("2024-03-31 03:00", 8, "15min")),
    "spring in America": stretches(("2024-03-10", 2, "h"), ("2024-03-10 03:00", 8, "h")),
}


@pytest.mark.parametrize("name", PATTERNS)
def test_a_pattern_gets_only_the_row_that_it_lacks(fill, name):
    times = list(PATTERNS[name])
    assert fill(table(times)) == table(times)
    lacking = times.pop(-2 if name.startswith("bursts") else -5 if "day" in name else -3)
    added = set(fill(table(times)).split("\n")) - set(table(times).split("\n"))
    assert [line.partition(",")[0] for line in added] == [str(lacking)]


@pytest.mark.parametrize("share", [0.05, 0.2, 0.45])
@pytest.mark.parametrize("seed", range(5))
def test_rows_lost_at_random_are_no_pattern(read, share, seed):
    times = pd.date_range("2024-05-01", periods=2000, freq="10min")
    kept = np.flatnonzero(np.random.default_rng(seed).random(2000) > share)
    assert len(read(table(times[kept])).panel.values) == np.ptp(kept) + 1


def test_a_row_lost_again_and_again_is_added(read):
    assert len(read(table([step for step in range(100) if step % 7 != 3])).panel.values) == 100


def test_each_series_keeps_its_own_step(read):
    rows = [f"{t},fast,1.5\n" for t in range(200)] + [
        f"{t},slow,2.5\n" for t in range(0, 200, 6) if t != 60
    ]
    assert read("step,s,a\n" + "".join(rows), series="s").description.added_rows == 1


def test_a_large_share_of_added_rows_must_be_asked_for(refused):
    content = table([*range(10), *range(60, 70)])
    cured = [lambda t: len(t.panel.values) == 70, lambda t: t.panel.values[59, 0] == 2.5, content]
    refused(content, "add 50 rows to the table's 20", cured)


def test_a_stated_step_wins_over_a_pattern(read):
    assert len(read(table(PATTERNS["a finer step"]), step="1h").panel.values) == 9 * 24 + 31
