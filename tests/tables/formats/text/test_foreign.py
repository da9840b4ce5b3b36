import bz2
import gzip
import json
import sqlite3

import pytest

from kerasimpute.errors import DataError

RECORDS = [{"time": f"2024-05-01T0{at}:00", "a": at + 0.5} for at in range(4)]
TABLE = "time,a\n2024-05-01 00:00,1\n2024-05-01 01:00,\n2024-05-01 02:00,3\n"
METER = "200,M1,E1,E1,E1,N1,S1,kWh,30,\n300,20240501,0.1,0.2,A\n300,20240502,0.3,0.4,A\n900\n"


@pytest.mark.parametrize(
    ("content", "name"),
    [
        (json.dumps({"hourly": RECORDS}), "JSON"),
        (json.dumps(RECORDS, indent=2).encode("utf-16"), "JSON"),
        (json.dumps(RECORDS * 10_000), "JSON"),
        (gzip.compress("\n".join(map(json.dumps, RECORDS)).encode()), "JSON"),
        ("[[1, 2.5],\n[2, 3.5]]", "JSON"),
        ('<?xml version="1.0"?>\n<log>\n<a t="1" v="2.5"/>\n</log>\n', "XML"),
        ("<table><tr><td>1</td></tr></table>", "HTML"),
        ("100,NEM12,202405030900,A,B\n" + METER, "NEM12"),
        (METER, "NEM12"),
        (bz2.compress(TABLE.encode()), "bzip2"),
    ],
    ids=lambda value: value if len(value) < 6 else "",
)
def test_other_formats_are_named_and_no_option_is_offered(refused, content, name):
    refused(content, f"^this is .*{name}")


def test_a_database_is_named(read, tmp_path):
    database = sqlite3.connect(tmp_path / "log.db")
    database.execute("create table log (a)")
    database.close()
    with pytest.raises(DataError, match=r"SQLite.*give the path"):
        read((tmp_path / "log.db").read_bytes())


@pytest.mark.parametrize("top", ['{"site": "A"}', "<site>A</site>", "[Data]", "[1] Logger"])
def test_a_preamble_in_such_a_format_is_only_a_preamble(fill, top):
    assert fill(f"{top}\n{TABLE}") == f"{top}\n" + TABLE.replace(",\n", ",2\n")


@pytest.mark.parametrize("remark", ["Provisional", "Not yet checked"])
def test_a_remark_after_aligned_rows_is_blamed_and_not_a_good_line(read, refused, remark):
    top = "Gaps are marked ---\nyyyy  mm  tmax  rain\n          degC    mm\n"
    rows = [f"2000  {month:2}   6.4  25.9" for month in range(1, 13)]
    content = top + "\n".join(rows[:4] + [f"{row}  {remark}" for row in rows[4:]])
    refused(content, f"line 8 .* If '{remark}' is a remark, remove it")
    assert read(content.replace(remark, "")).panel.columns == ("tmax", "rain")
