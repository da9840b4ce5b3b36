"""Any text gives a result or a `DataError`, and never in much time or memory."""

import gzip
import random
import re

import pytest

from kerasimpute.errors import DataError
from kerasimpute.tables.formats.text import file
from kerasimpute.tables.inference.cells.numbers import means_missing

TIMES = [
    ("time", "2024-03-31 0{}:00"), ("when", "13.03.2024 0{}:30:00+01:00"), ("step", "{}"),
    ("date,time", "20240506,1{}00"), ("Year,DoY,Hour", "1998,7,{}"), ("x", "{}.25"),
    ("p", "2024-05-1{0}/2024-05-2{0}"), ("time", "2024-01-01T00:00:00.0000001{}0"),
    ("time", "0{}:15"), ("timestamp", "17000000{}0"), ("month", "2024-0{}"), ("year", "200{}"),
]  # fmt: skip
PIECES = [
    *',;\t| "\r\n#:-./%{}\0\ufeffTé²٣', "", "NA", "0", "24", "1e400", "9" * 25, "\r\n", "\n\n",
    '""', "1970", "Total", "site", "0000", "9999-12-31", " PM", "Z", "  ",
]  # fmt: skip
OPTIONS = [
    *[{}] * 12, {"header_row": 0}, {"header_row": 2}, {"skip_rows": 1}, {"series": "site"},
    {"step": "1"}, {"step": "1h"}, {"time": ("none",)}, {"time": ("a",)}, {"time": ("a,b",)},
    {"time_format": "%H%M"}, {"time_format": "%Y-%m-%d %H:%M"}, {"timezone": "Europe/Berlin"},
    {"delimiter": " "}, {"time": ("a,b",), "time_format": "%y %j"},
]  # fmt: skip


def damaged_table(rng):
    name, form = rng.choice(TIMES)
    rows = [f"{name},a,site,b"] + [
        f"{form.format(at)},{rng.choice(['', 'NA', 1.5, -2, 30])},A,{rng.choice(['', 7, 8.25])}"
        for at in range(1, rng.randint(2, 10))
        if rng.random() < 0.85
    ]
    text = rng.choice(["\n", "\r\n"]).join([*rows, ""]).replace(",", rng.choice(",,;\t "))
    for _ in range(rng.choice([0, 1, 1, 2, 4, 12])):
        at = rng.randrange(len(text) + 1)
        piece = rng.choice([*PIECES, text[rng.randrange(len(text) + 1) :][:30]])
        text = text[:at] + piece + text[at + rng.choice([0, 0, 1, 3]) :]
    return text


def check(fill, seed):
    rng = random.Random(seed)
    text = damaged_table(rng)
    try:
        filled = fill(text, **rng.choice(OPTIONS))
    except DataError:
        return False
    cells, left = (re.findall(r'[^,;|\s"\ufeff]+', side) for side in (text, filled))
    left = iter(left)
    kept = [cell for cell in cells if not means_missing(cell) and not re.search("999|e40", cell)]
    assert all(cell in left for cell in kept), (text, filled)
    return True


def test_a_damaged_table_loses_nothing_or_is_refused(fill):
    assert 100 < sum(check(fill, seed) for seed in range(400)) < 400


@pytest.mark.parametrize(
    ("rest", "message"),
    [
        ("3," + "1" * 10_001, "line 4 has a cell of 10,001"),
        ("3,4\n" * 2000 + "3," + " " * 10_001, "line 2004 has a cell"),
        ("3," * 500_001, "a line, or a run of blank lines"),
        ("\n" * 4_000_000, "a line, or a run of blank lines"),
    ],
    ids=["cell", "late cell", "line", "blank lines"],
)
def test_what_is_too_long_is_refused(read, rest, message):
    with pytest.raises(DataError, match=message):
        read(gzip.compress(f"a,b\n1,2\n5,7\n{rest}".encode(), 1))


def test_a_cell_at_the_limit_is_kept(fill):
    content = f"a,note\n1,x\n%s,{'y' * 10_000}\n3,z\n"
    assert fill(content % "") == content % 2


def test_a_gzip_file_may_expand_only_so_far(read, monkeypatch):
    monkeypatch.setattr(file, "_FREE_BYTES", 1000)
    with pytest.raises(DataError, match="expands more than 200 times"):
        read(gzip.compress(b"a,b\n" + b"1,2\n" * 100_000))


def test_a_late_byte_of_another_encoding_names_its_cure(refused, monkeypatch):
    monkeypatch.setattr(file, "_HEAD_BYTES", 12)
    content = "a,note\n1,x\n%s,y\n3,süß\n"
    refused((content % "").encode("cp1252"), "not utf-8", [(content % 2).encode("cp1252")])


def test_german_in_windows_1252_is_not_chinese(read):
    assert read("t;Größe\n0;1\n1;5\n".encode("cp1252")).panel.columns == ("Größe",)
