"""In each template, `[gap>fill]` is what the file has and what must stand there afterwards."""

import gzip
import io
import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kerasimpute.core import rows
from kerasimpute.core.limits import Limits
from kerasimpute.errors import DataError
from kerasimpute.tables import Fills, read_table
from kerasimpute.tables.formats.text import file

TEMPLATES = {
    "plain": "a,b\n1.5,10\n[>2.0],[>20]\n2.5,30\n",
    "crlf": "a,b\r\n1,2\r\n2,[>3]\r\n3,4\r\n",
    "cr": "a\tb\r1\t2\r[>2]\t[>3]\r3\t4\r",
    "mixed ends, none last": "a,b\n1,2\r\n2,4\r3,[>4]",
    "byte order mark": "\ufeffa,b\n1,2\n[>2],3\n3,4\n",
    "decimal commas": "a;b;;\n1,5;7;;\n[>2,0];8;;\n2,5;9;;\n",
    "quoted decimal commas": 'a,b\n"1,5",7\n[>"2,0"],8\n"2,5",9\n',
    "thousands": 'a,b\n"1,000.5",7\n[>"1,500.5"],8\n"2,000.5",9\n',
    "all quoted": '"a","b"\n"1","2"\n"[NAN>2]","[>3]"\n"3","4"\n',
    "quoted line ends": 'a,note\n1,"x,\n""y"""\n[>2],5" of rain\n3,z\n',
    "spaces after commas": "a, b\n1, 2\n2, [>3]\n3, 4\n",
    "title": 'Station 7\n"Made 2024-01-01, by hand"\n\na,b\n1,2\n[>2],3\n3,4\n',
    "metadata": "Latitude,52.1\nHeight,12\ntime,a\n2024-01-01,1\n2024-01-02,[>2]\n2024-01-03,3\n",
    "comments": "# one,\n# two,\na,b\n1,2\n# restart\n[>2],3\n\n3,4\n",
    "units": "a,b\ndeg C,m/s\n1,2\n[>2],3\n3,4\n",
    "header again": "a,b\n1,2\na,b\n[>2],3\n3,4\n",
    "no header": "1.0,2\n[>2.0],3\n3.0,4\n",
    "words for missing": "a,b\n1,0\n[NA>2],0\n[n/a>3],0\n[NULL>4],0\n[#N/A>5],0\n[M>6],0\n7,0\n",
    "bare separators": "a,b\n[>1],[>2]\n1,2\n[>2],[>3]\n3,4\n[>3],[>4]\n",
    "one column": 'a\n1\n[>2]\n["">3]\n4\n\n',
    "short rows": "a,b,c\n1,2,3\n2[>,3,4]\n3,4,5\n",
    "aligned": "#a      b\n#m    hPa\n 1 1000.0\n[MM> 2] [    MM>1001.0]\n 3 1002.0\n",
    "aligned blanks": "a    b    c\n1  2.0  3.0\n2  [   >3.0]  4.0\n3[>  4.0  5.0]\n4  5.0  6.0\n",
    "aligned stamps": "time a\n2024-01-01 00:00 1\n2024-01-01 01:00 [NA>2]\n2024-01-01 02:00 3\n",
    "line end in a name": '"T\n°C",b\n1,2\n[>2],3\n3,4\n',
    "cut off by a power failure": "a,b\n1,2\n[>2],3\n3,4\n\0\0",
    "bars": "a|b\n1|2\n[>2]|3\n3|4\n",
    "footer": "date,a\n2024-01-01,1\n2024-01-02,[>2]\n2024-01-03,3\n,\nTotal,4\n",
    "totals": "date,a,b\n2024-01-01,1,5\n2024-01-02,[>2],5\n2024-01-03,3,5\n,4,\n",
    "fine readings": "p\n101325.123456\n[NaN>101326.311728]\n101327.5\n",
    "fixed decimals": "a\n1.00\n[-9999>1.50]\n2.00\n",
    "exponents": "a\n1.0e-7\n[NA>0.00000020]\n3.0e-7\n",
    "tiny": "a\n1e-30\n[NA>2e-30]\n3e-30\n",
    "no negative zero": "a\n-1\n[NA>-1]\n[NA>0]\n0\n",
    "empty column": "a,b\n1,\n[>2],\n3,\n",
    "ids and text": "logger_id,site_no,note,a\n7,0314,x,1\n[>],0314,,[>2]\n9,0314,y,3\n",
}


def sides(template):
    return [re.sub(r"\[(.*?)>(.*?)\]", side, template, flags=re.S) for side in (r"\1", r"\2")]


@pytest.mark.parametrize("name", TEMPLATES)
def test_only_the_gaps_change(fill, name):
    before, after = sides(TEMPLATES[name])
    assert fill(before) == after
    assert fill(after) == after


@pytest.mark.parametrize("name", TEMPLATES)
def test_small_blocks_give_the_same_file(fill, monkeypatch, name):
    monkeypatch.setattr(file, "BLOCK_CHARACTERS", 1)
    before, after = sides(TEMPLATES[name])
    assert fill(before) == after


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16", "utf-16-be"])
def test_the_encoding_is_found_and_kept(read, fill, encoding):
    before, after = sides("T (°C);Höhe µm\n1,5;2\n[>2,0];3\n2,5;4\n")
    assert read(before.encode(encoding)).panel.columns == ("T (°C)", "Höhe µm")
    assert fill(before.encode(encoding)) == after.encode(encoding)


@pytest.mark.parametrize(
    ("top", "names"),
    [
        ("TOA5,mast,CR1000\nTIMESTAMP,u,v\nTS,m/s,m/s\n,Avg,Avg\n", ("u", "v")),
        ('"Plot Title: 7"\n"Date","T, °C","RH, %"\n', ("T, °C", "RH, %")),
        (",wind,wind\ndate,u,v\n", ("u", "v")),
        ("time,773869,767541\n", ("773869", "767541")),
        ("date,T,T\n", ("T", "T.1")),
        ("# date,u,v\n", ("u", "v")),
        ("date,u,v\n10d,14n,14n\n", ("u", "v")),
    ],
)
def test_the_names_are_found(read, top, names):
    table = read(top + "2024-01-01,1.5,2\n2024-01-02,,3\n2024-01-03,1.7,5\n")
    assert table.panel.columns == names
    assert table.description.rows == 3


@pytest.mark.parametrize(
    ("top", "first", "names"),
    [
        ("# Site 7\n#\n# monthly spread\n# date sd\n", "1990 1990 1991", ("column 2", "column 3")),
        ("# Please cite us\n" + "# It is free to use\n" * 4, "1 2 3", ("column 2", "column 3")),
        ("# year mean sd\n" + "# It is free to use\n" * 4, "1990 1991 1992", ("mean", "sd")),
        ("# Site 7\n# mean sd\n", "1 2 3", ("mean", "sd")),
        ("# mean sd\n", "1 2 1", ("mean", "sd")),
    ],
    ids=["a name short", "a sentence", "names above notes", "a counter", "one that restarts"],
)
def test_a_comment_with_as_many_words_as_columns_need_not_name_them(read, top, first, names):
    rows = "".join(f"{cell} 31{at}.5 0.{at}7\n" for at, cell in enumerate(first.split()))
    assert read(top + rows).panel.columns[-2:] == names


def test_a_small_table_of_metadata_above_the_names_is_passed_over(read):
    rows = "".join(f"2020,1,{day},{day % 3}.5\n" for day in range(1, 6))
    assert read("Id,Lat,Lon,Height\n1,33.1,8.2,5\nYear,Month,Day,a\n" + rows).panel.columns == (
        "a",
    )


def test_flags_and_intervals_are_added_at_the_right(fill):
    assert fill("a,note\nm,\n1,x\n,y\n3\n", flags=True, spread=0.333) == (
        "a,note,a_filled,a_lower,a_upper\nm,,,,\n1,x,0,0.66,1.34\n2,y,1,1.66,2.34\n3,,0,2.66,3.34\n"
    )
    with pytest.raises(DataError, match="already has a column a_filled"):
        fill("a,a_filled\n1,0.5\n,7.5\n", flags=True)  # a reading, and no earlier run's flag


def test_rounding_stays_within_the_bounds(read):
    table, out = read("a\n0.1\nNA\n0.3\n"), io.BytesIO()
    values = np.array([[0.1], [0.57], [0.3]])
    table.write(Fills(values, values, values, [Limits(0, 0.57)]), out)
    assert out.getvalue().splitlines()[2] == b"0.5,0.5,0.57"


def test_gzip_is_read_and_written_by_name(read, linear):
    table, out = read(gzip.compress(b"a\n1\nNA\n3\n")), io.BytesIO()
    table.write(linear(table), out, name="out.csv.gz")
    assert gzip.decompress(out.getvalue()) == b"a\n1\n2\n3\n"
    with pytest.raises(DataError, match=r"not \.xlsx"):
        table.check_output("out.xlsx")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        ("a,b\n", "no rows of numbers"),
        ("a,b\n,\n,\n", "no rows of numbers"),
        ("time,a\n2024-01-01,\n2024-01-02,\n", "no number in a"),
        ("a,b\n1,2\n3,4,5\n6,7\n8,9\n", "line 3 has 3 cells"),
        ("a b c\n10 20 30\n1 2\n10 20 30\n", "line 3 has only 2 of 3"),
        ("a\tb\n1,234\t5\n2,345\t6\n", "line 2.*decimal="),
        ("a;b\n1.5;2,5\n;3,5\n2.5;4,5\n", "line 2.*decimal mark"),
        (gzip.compress(b"a\n1\n2\n")[:-6], "damaged"),
        (b"\xd0\xcf\x11\xe0rest", "save it as"),
        (b"PK\x03\x04rest", "damaged"),
        (b"PAR1rest", "damaged"),
        (",".join(["1.5"] * 5_001), "limit is 5,000"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_file_gets_a_plain_message(read, content, message):
    with pytest.raises(DataError, match=message):
        read(content)


def test_a_file_that_grows_meanwhile_is_refused(tmp_path, linear):
    path = tmp_path / "log.csv"
    path.write_text("a\n1\nNA\n3\n")
    table = read_table(path)
    path.write_text("a\n1\nNA\n3\n4\n")
    with pytest.raises(DataError, match="changed"):
        table.write(linear(table), io.BytesIO())


@pytest.mark.parametrize("newest_first", [False, True])
def test_a_table_on_disk_in_many_chunks_equals_one_in_memory(fill, monkeypatch, newest_first):
    rng = np.random.default_rng(0)
    lines = [
        f"{np.datetime64('2024-01-01T00:00') + 10 * step},{site},"
        + ("" if rng.random() < 0.3 else f"{rng.normal():.2f}")
        for step in range(150)
        for site in "ABC"
        if rng.random() < 0.9
    ]
    content = "\n".join(["time,site,a", *lines[:: -1 if newest_first else 1], ""])
    whole = fill(content, series="site", flags=True)
    monkeypatch.setattr(file, "BLOCK_CHARACTERS", 700)
    monkeypatch.setattr(rows, "CHUNK_CELLS", 100)
    monkeypatch.setattr(rows, "MEMORY_BYTES", 64)
    assert fill(content, series="site", flags=True) == whole
    assert len(whole.splitlines()) > len(lines) + 20


@settings(derandomize=True, max_examples=60, deadline=None)
@given(
    cells=st.lists(
        st.tuples(st.none() | st.integers(-800, 800), st.text('ab ,;"\n', max_size=4)), max_size=9
    ),
    delimiter=st.sampled_from(",;\t"),
    end=st.sampled_from(["\n", "\r\n", "\r"]),
)
def test_any_text_beside_the_readings_is_kept(fill, cells, delimiter, end):
    def content(blank):
        lines = [("a", "note"), ("1.25", "x"), ("1.25", "x")]
        for number, note in cells:
            cell = blank if number is None else f"{number / 10 + 0.01:.2f}"
            lines.append((cell, '"z' + note.replace('"', '""') + '"'))
        return "".join(delimiter.join(line) + end for line in lines)

    expected = re.escape(content("@")).replace("@", r"-?\d+\.\d\d")
    assert re.fullmatch(expected, fill(content("")))
