import random

import pytest

from kerasimpute.errors import DataError

FORMS = {
    "percent": ["45%", "46%", "47%"],
    "unit": ["-50.0 °C", "-50.5 °C", "-51.0 °C"],
    "unit after a narrow space": ["1.5\u202fm³/h", "2.0\u202fm³/h", "2.5\u202fm³/h"],
    "currency": ["$1.25", "$1.50", "$1.75"],
    "a limit and a unit": ["<5 mg/L", "6 mg/L", "8 mg/L"],
    "thousands": ['"1,000,000.5"', '"1,500,000.5"', '"2,000,000.5"'],
    "apostrophes": ["1'000", "1'500", "2'000"],
    "quoted": ['"1.5"', '"2.0"', '"2.5"'],
    "spaced": [" 9.5", " 10.0", " 10.5"],
    "to the right": ["    8", "   10", "   12"],
    "to the left": ["8    ", "10   ", "12   "],
    "padded and quoted": ['  "8"', ' "10"', ' "12"'],
}


def table(cells, skip=None):
    rows = [f"2024-05-06 0{hour}:00,{cell},1\n" for hour, cell in enumerate([*cells, cells[-1]])]
    return "time,a,b\n" + "".join(row for hour, row in enumerate(rows) if hour != skip)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("gap", ["", "     ", '"NAN"', None])
def test_a_fill_is_written_like_its_neighbours(fill, form, gap):
    first, _, last = cells = FORMS[form]
    gappy = table(cells, skip=1) if gap is None else table([first, gap, last])
    assert fill(gappy, step="1h") == table(cells)


def test_a_unit_may_follow_a_decimal_comma(fill):
    assert fill("a;b\n1,5 kW;1\n;1\n2,5 kW;1\n") == "a;b\n1,5 kW;1\n2,0 kW;1\n2,5 kW;1\n"


def test_mixed_units_are_never_read_as_one(read):
    with pytest.raises(DataError, match=r"line 4: '1\.2 kW'"):
        read("a,b\n900 W,1\n950 W,1\n1.2 kW,1\n")


def test_names_with_digits_are_no_readings(read):
    assert read("a,room\n1,12A\n2,13A\n5,14A\n").description.ignored == {"room": "text"}


def test_dots_that_may_group_thousands_are_asked_about(fill, refused):
    content = "a;b\n1.050;1\n;1\n988;1\n"
    cured = [content.replace("\n;", f"\n{cell};") for cell in ("1.019", "494.525")]
    refused(content, "line 2: the dot in '1.050'", cured)
    assert fill("a;b\n1.125;1\n;1\n2.375;1\n3;1\n").split("\n")[2] == "1.75;1"


def test_commas_that_may_group_thousands_are_asked_about(refused):
    content = "a\tb\n1,234\t5\n\t6\n1,238\t6\n"
    refused(content, "line 2: the comma", [content.replace("\n\t", "\n1,236\t")] * 2)


PIECES = [*"0159.,-+e<>=≤%$ '", "99", "-9999", "990", "1e308", "1e999", "°C", "NA", "on", "off"]
PIECES += ["Low", "\u00a0", "٣", "²", "\\E", "9" * 400, "1,000", "1.000"]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("seed", range(2))
def test_any_cells_are_refused_or_come_back_with_only_gaps_changed(read, fill, seed):
    rng = random.Random(seed)
    for _ in range(60):
        form = "".join(rng.choices([*PIECES, *["{0}"] * 15], k=rng.randint(1, 3)))
        odd = "".join(rng.choices(PIECES, k=rng.randint(0, 3)))
        cells = [rng.choice([form.format(rng.randint(1, 30))] * 4 + [odd, ""]) for _ in range(6)]
        content = "time|a|b\n" + "".join(f"{at}|{cell}|1.5\n" for at, cell in enumerate(cells))
        options = {"header_row": 1, "delimiter": "|", "real": rng.choice([(), ("Low", "990")])}
        try:
            codes = read(content, **options).description.codes.get("a", {})
        except DataError:
            continue
        filled = [line.split("|")[1] for line in fill(content, **options).split("\n")[1:-1]]
        for before, after in zip(cells, filled, strict=True):
            assert before == after or not before.strip() or codes, content
        assert sum(a != b and bool(a.strip()) for a, b in zip(cells, filled, strict=True)) <= sum(
            codes.values()
        ), content
