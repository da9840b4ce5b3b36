import io

import numpy as np
import pytest

from kerasimpute.core.panel import Fills
from kerasimpute.errors import DataError
from kerasimpute.tables import ReadOptions
from kerasimpute.tables.formats.text.live import LiveText

CONTENT = (
    "Logger 7\r\ntime;site;a\r\n;;mm\r\n2024-01-01 00:00;A;1,5\r\n2024-01-01 00:00;B;-9999\r\n"
    "# restart\r\n2024-01-01 01:00;B;2,5\r\n2024-01-01 02:00;A;\r\n"
)
FILLED = (
    "Logger 7\r\ntime;site;a;a_filled\r\n;;mm;\r\n2024-01-01 00:00;A;1,5;0\r\n"
    "2024-01-01 00:00;B;7,0;1\r\n# restart\r\n2024-01-01 01:00;B;2,5;0\r\n"
    "2024-01-01 01:00;A;7,0;1\r\n2024-01-01 02:00;A;7,0;1\r\n"
)


class Trickle(io.BytesIO):
    def read1(self, size=-1):
        return super().read1(1)


def live(source, step="PT1H", **options):
    out = io.BytesIO()
    return LiveText(source, out, ReadOptions(**options), ["a"], step, flags=True), out


def give(table, row):
    row.fills = Fills(np.nan_to_num(row.values, nan=7.04))
    table.flush()


@pytest.mark.parametrize("pipe", [io.BytesIO, Trickle])
def test_rows_come_back_in_order_however_they_are_answered(pipe):
    table, out = live(pipe(CONTENT.encode()), series="site")
    rows = [row for rows in table for row in rows]
    assert [row.series for row in rows] == list("ABBAA")
    assert [row.clock - rows[0].clock for row in rows] == [0, 0, 3600, 3600, 7200]
    for row in reversed(rows):
        give(table, row)
    assert out.getvalue().decode() == FILLED


@pytest.mark.parametrize(
    ("rows", "cure"),
    [
        (["01:00,A", "01:00,B", "02:00,A"], {"series": "site"}),
        (["01:00,A", "02:00,A", "02:00,A"], {"timezone": "Europe/Berlin"}),
    ],
)
def test_the_advice_on_a_time_that_is_not_later_works(rows, cure):
    content = "time,site,a\n" + "".join(f"2024-10-27 {row},{at}\n" for at, row in enumerate(rows))
    with pytest.raises(DataError, match=f"not later.*{next(iter(cure))}="):
        list(live(io.BytesIO(content.encode()))[0])
    table, _ = live(io.BytesIO(content.encode()), **cure)
    assert [row.values[0] for rows in table for row in rows] == [0, 1, 2]


def test_a_row_is_written_before_the_next_is_read():
    source = Trickle(CONTENT.encode())
    table, out = live(source, series="site")
    give(table, next(rows := iter(table))[0])
    assert out.getvalue().endswith(b"A;1,5;0\r\n")
    assert CONTENT[: source.tell()].endswith("A;1,5\r\n")
    rows.close()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("x,y\n1,2\n", "no line with the model's columns"),
        ("step,a\n1,1\n0,2\n", "line 3: 0 is not later"),
        ("step,a\n1,1\n900000,2\n", "line 3.*step='none'"),
        ("step,a\n" + "".join(f"{2 * t},1\n" for t in range(7)), "model learnt a step of 1"),
        ("a\n1\nERR\n", "line 3: 'ERR'"),
        ("a\n1\n-200\n2\n-200\n", "missing='-200'"),
    ],
)
def test_bad_rows_stop_the_stream(content, message):
    with pytest.raises(DataError, match=message):
        list(live(Trickle(content.encode()), step="1")[0])
