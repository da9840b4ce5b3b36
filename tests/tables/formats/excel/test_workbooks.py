import io
import re
from datetime import datetime, time
from xml.etree import ElementTree
from zipfile import ZIP_DEFLATED, ZipFile

import numpy as np
import openpyxl
import pytest
import xlsxwriter
from openpyxl.styles import Font

from kerasimpute.errors import DataError

pytestmark = pytest.mark.filterwarnings("ignore:Sparkline Group")  # openpyxl reads none


def workbook(rows):
    book = openpyxl.Workbook()
    book.active.append(["About this file"])
    sheet = book.create_sheet("data")
    for row in rows:
        sheet.append(row)
    for row in sheet:
        row[0].font = Font(bold=True)
        for cell in row:
            if str(cell.value).startswith("=text"):
                cell.data_type = "s"
    book.save(out := io.BytesIO())
    return out.getvalue()


def sheet_of(data):
    book = openpyxl.load_workbook(io.BytesIO(data))
    assert book.worksheets[0]["A1"].value == "About this file"
    return book["data"]


@pytest.mark.parametrize("date", [lambda day: datetime(2024, 1, day), lambda day: 20240100 + day])
def test_gaps_and_absent_rows_are_filled_in_the_sheets_own_types(fill, date):
    top = [("Title", None, None, None), ("date", "code", "note", "=text")]
    rows = [(date(day), "0012", "=text()", day + 0.5) for day in range(1, 7)]
    given = [*top, rows[0], (*rows[1][:3], -9999), rows[2], *rows[4:]]
    sheet = sheet_of(fill(workbook(given), flags=True))
    assert [row[:4] for row in sheet.values] == top + rows
    assert [cell.value for cell in sheet["E"]][1:] == ["=text_filled", 0, 1, 0, 1, 0, 0]
    assert all(cell.font.bold for cell in sheet["A"])
    assert not any(cell.data_type == "f" for row in sheet for cell in row)


def test_formulas_are_kept_and_never_broken(fill):
    rows = [("step", "a", "twice"), (0, 1.5, "=2*B2"), (1, None, "=2*B3"), (2, 3.5, "=2*B4")]
    assert list(sheet_of(fill(workbook(rows))).values)[2] == (1, 2.5, "=2*B3")
    longer = sheet_of(fill(workbook([*rows, (4, 1.5, "=2*B5")])))
    assert list(longer.values)[4:] == [(3, 2.5, "=2*B5"), (4, 1.5, "=2*B6")]


def test_a_formula_is_no_gap(fill):
    rows = [("a",), (1.5,), ("=A2+5",), (3.5,)]
    assert list(sheet_of(fill(workbook(rows))).values) == rows


def test_an_unknown_sheet_is_refused(refused):
    cured = [lambda table: table.panel.columns == ("a",)]
    refused(workbook([("a",), (1,)]), "no sheet 'x' among Sheet, data", cured, sheet="x")


def test_a_workbook_with_no_gaps_comes_back_byte_for_byte(fill):
    data = workbook([("a",), (1.5,), (2.5,)])
    assert fill(data) == data


def parts(data):
    with ZipFile(io.BytesIO(data)) as package:
        return {name: package.read(name).decode("latin-1") for name in package.namelist()}


def edited(data, part, old, new):
    contents = parts(data)
    assert old in contents[part]
    with ZipFile(out := io.BytesIO(), "w", ZIP_DEFLATED) as package:
        for name, text in (contents | {part: contents[part].replace(old, new)}).items():
            package.writestr(name, text.encode("latin-1"))
    return out.getvalue()


def report(hours, gap=None, extra=lambda book, sheet: None, **options):
    """A sheet with all that refers to rows, laid out around a row for each of these hours."""
    book = xlsxwriter.Workbook(out := io.BytesIO(), options)
    book.set_properties({"created": datetime(2024, 1, 1)})
    sheet, other = book.add_worksheet("Bob's data"), book.add_worksheet("sums")
    stamp, tenths = (book.add_format({"num_format": code}) for code in ("d.m.yy hh:mm", "0.0"))
    last, name = len(hours) + 1, "'Bob''s data'!"
    sheet.add_table(f"A1:C{last}", {"columns": [{"header": at} for at in ("time", "a", "twice")]})
    for row, hour in enumerate(hours, 1):
        sheet.write(row, 0, datetime(2024, 1, 1, hour), stamp)
        if hour != gap:
            sheet.write(row, 1, hour + 0.5, tenths)
        sheet.write(row, 2, f"=2*B{row + 1}+0*$B${last}", None, 7 * hour)
    sheet.freeze_panes(1, 0)
    sheet.set_row(last - 1, 30, None, {"hidden": True})
    sheet.merge_range(f"A{last + 2}:C{last + 2}", "Checked by AB")
    sheet.write_url(f"A{last + 3}", f"internal:{name}B{last}", string="last")
    sheet.write_comment(f"B{last}", "odd")
    sheet.insert_textbox(f"F{last}", "Notes")
    sheet.add_sparkline(f"E{last}", {"range": f"B2:B{last}"})
    sheet.conditional_format(f"B2:B{last}", {"type": "formula", "criteria": f"=B2>$B${last}"})
    sheet.data_validation(f"B2:B{last}", {"validate": "list", "source": f"=$B$2:$B${last}"})
    sheet.set_h_pagebreaks([last])
    sheet.print_area(f"A1:C{last}")
    book.define_name("latest", f"={name}$B${last}")
    other.write("A9", f'=SUM({name}B2:B{last})+LOG10(A10)+LEN("B9")', None, 12.5)
    chart = book.add_chart({"type": "line"})
    chart.add_series({"values": f"={name}$B$2:$B${last}", "values_data": [1]})
    other.insert_chart("C9", chart)
    extra(book, sheet)
    book.close()
    return out.getvalue()


def test_only_the_filled_cell_changes(fill):
    filled, whole = parts(fill(report(range(14), gap=2))), parts(report(range(14)))
    for part in ("xl/worksheets/sheet1.xml", "xl/workbook.xml"):
        assert canonical(filled.pop(part)) == canonical(whole.pop(part))
    assert filled == whole


def canonical(text):
    return ElementTree.canonicalize(
        text.encode("latin-1"), exclude_attrs=["spans"], strip_text=True
    )


@pytest.mark.parametrize("options", [{}, {"date_1904": True}])
def test_what_refers_to_the_rows_follows_them(fill, options):
    filled = parts(fill(report([0, 1, 2, 5, 6, 7, 9, 10, 11, 12, 13], gap=1, **options)))
    whole = parts(report(range(14), **options))
    assert filled.keys() == whole.keys()
    for part in whole:
        # Added formulas have no result yet, times differ in their 16th digit, and shapes' offsets
        # in points are only a cache of their anchors.
        ours, theirs = (
            canonical(
                re.sub(
                    r'(?<=</f>)<v>\d+</v>|(?<=\.\d{8})\d+|margin-top:[\d.]+| y="\d+"', "", at[part]
                )
            )
            for at in (filled, whole)
        )
        assert ours == theirs, part
    assert "<v>91</v>" in filled["xl/worksheets/sheet1.xml"]


def test_formulas_are_no_readings_and_are_worked_out_again(read, fill):
    data = edited(report(range(6), gap=2), "xl/workbook.xml", ' fullCalcOnLoad="1"', "")
    assert read(data).panel.columns == ("a",)
    assert openpyxl.load_workbook(io.BytesIO(fill(data))).calculation.fullCalcOnLoad
    assert 'fullCalcOnLoad="1"' in parts(fill(data))["xl/workbook.xml"]


def test_shared_formulas_follow_one_by_one(fill):
    rows = [("step", "a", "rise"), *((at, at + 0.5, "=X") for at in (0, 1, 2, 4, 5))]
    data, part = workbook(rows), "xl/worksheets/sheet2.xml"
    data = edited(data, part, "<f>X</f>", '<f t="shared" si="0"/>')
    first = '<c r="C2"><f t="shared" si="0"'
    data = edited(data, part, f"{first}/>", f'{first} ref="C2:C6">B2-B$6</f>')
    assert [cell.value for cell in sheet_of(fill(data))["C"]][1:] == [
        f"=B{at}-B$7" for at in range(2, 8)
    ]


@pytest.mark.parametrize(
    "extra",
    [
        lambda book, sheet: sheet.write("H1", '=INDIRECT("B7")'),
        lambda book, sheet: sheet.write_array_formula("D2:D7", "{=B2:B7}"),
        lambda book, sheet: book.add_worksheet().write("A1", "=SUM('Bob''s data:sums'!B7)"),
        lambda book, sheet: book.define_name("spelt", '=INDIRECT("sums!B7")'),
        lambda book, sheet: sheet.write("H1048576", "the end"),
    ],
)
def test_rows_that_would_do_harm_are_refused_early_with_a_cure(read, fill, extra):
    data = report([0, 1, 2, 4, 5, 6], gap=1, extra=extra)
    with pytest.raises(DataError, match="adding 1 absent") as error:
        read(data).check_output(None)
    (cure,) = error.value.message.settings
    sheet = openpyxl.load_workbook(io.BytesIO(fill(data, **{cure.name: cure.value}))).worksheets[0]
    assert [sheet[f"B{row}"].value for row in range(2, 6)] == [0.5, 1.5, 2.5, 4.5]


def test_new_columns_join_the_table_and_its_filter(fill):
    sheet = openpyxl.load_workbook(io.BytesIO(fill(report(range(4), gap=1), flags=True))).active
    (table,) = sheet.tables.values()
    assert (table.ref, table.autoFilter.ref) == ("A1:D5", "A1:D5")
    assert (
        table.column_names
        == [cell.value for cell in sheet[1][:4]]
        == ["time", "a", "twice", "a_filled"]
    )


def test_cells_apart_from_the_table_are_left_alone(fill):
    def extra(book, sheet):
        sheet.write_row("E1", ["offset", 0.25])
        sheet.write("XFD1048576", None, book.add_format({"bold": True}))
        sheet.write("XFD900000", 3)

    sheet = openpyxl.load_workbook(
        io.BytesIO(fill(report([*range(9), 10], 1, extra), spread=1))
    ).active
    assert [cell.value for cell in sheet["D1:H1"][0]] == [
        None,
        "offset",
        0.25,
        "a_lower",
        "a_upper",
    ]
    assert [sheet[at].value for at in ("B3", "F3", "XFD900001")] == [1.5, None, 3]


def test_no_fill_hides_under_merged_cells(fill):
    book = openpyxl.load_workbook(io.BytesIO(workbook([("a", "b"), (1, 5), (None, None), (3, 7)])))
    book["data"].merge_cells("A3:B3")
    book.save(out := io.BytesIO())
    assert list(sheet_of(fill(out.getvalue())).values)[2] == (2, 6)


def test_numbers_kept_as_text_are_filled_as_text(fill):
    rows = [("a", "b"), ("1,50", 1.25), ("2,00", 1.5), ("2,50", 1.75)]
    assert list(sheet_of(fill(workbook([*rows[:2], (None, None), rows[3]]))).values) == rows


def test_dates_and_times_of_day_may_be_apart(fill):
    rows = [
        ("date", "time", "a"),
        *((datetime(2024, 1, 1 + at // 4), time(at % 4 * 6), at + 0.5) for at in range(8)),
    ]
    assert list(sheet_of(fill(workbook(rows[:5] + rows[6:]))).values) == rows


def test_a_workbook_that_expands_too_far_is_refused(read):
    data = edited(
        workbook([("a",), (1,)]),
        "xl/worksheets/sheet2.xml",
        "</row>",
        "<c/>" * 2_000_000 + "</row>",
    )
    with pytest.raises(DataError, match="expands to 16 MB"):
        read(data)


@pytest.mark.parametrize("seed", range(15))
def test_a_result_differs_only_in_gaps_and_added_rows(fill, seed):
    random = np.random.default_rng(seed)
    top = [("Title", None, None, None)] * (seed % 3) + [("time", "a", "b", "note")]
    notes = ["x <&> y", "=text", "Größe", " _x000A_ ", None]
    hours = [0, 1, 2, *np.flatnonzero(random.random(16) > 0.15) + 3, 19, 20]
    rows = [
        [datetime(2024, 1, 1, at), *random.normal(size=2).round(2), notes[at % 5]] for at in hours
    ]
    for row in rows[1:]:
        row[random.integers(1, 3)] = random.choice([None, -9999, 0.25, 0.75])
    rows = rows[:: random.choice([1, -1])]
    given = list(sheet_of(data := workbook(top + rows)).values)[len(top) :]
    result = list(sheet_of(fill(data)).values)
    assert result[: len(top)] == top
    by_time = {row[0]: row for row in result[len(top) :]}
    assert [time.hour for time in by_time] == [*range(21)][:: 1 if rows[0][0].hour == 0 else -1]
    for row in given:
        new = by_time[row[0]]
        assert all(old in (None, -9999, cell) for old, cell in zip(row, new, strict=True))
        assert new[3] == row[3]
    assert not any({None, -9999} & {*row[:3]} for row in by_time.values())


SHEET = "xl/worksheets/sheet1.xml"
# The attributes and elements that locate or type the cells. No other's value may stop a fill.
NEEDED = {"r", "t", "s", "v", "ref", "id", "Id", "Type", "Target", "numFmtId", "formatCode"}
NEEDED |= {"row", "Row", "Anchor", "xmlns"}


@pytest.fixture(scope="module")
def sound(fill):
    """A workbook with a gap and an absent row, its parts, and those of its filled copy."""
    data = report([0, 1, 2, 4, 5], gap=1)
    return data, parts(data), parts(fill(data, flags=True))


def stored_values(contents):
    return re.findall(r"<v>([^<]+)</v>", contents[SHEET])


@pytest.mark.parametrize("seed", range(100))
def test_a_wrong_value_anywhere_loses_nothing_and_is_refused_only_if_needed(fill, sound, seed):
    data, contents, expected = sound
    random = np.random.default_rng(seed)
    part = random.choice([name for name in contents if "theme" not in name] + [SHEET] * 20)
    body = contents[part].index("\n") if contents[part].startswith("<?xml") else 0
    values = re.compile(r'(?:(xmlns)[:\w]*|(\w+))="([^"]*)"|<(?:\w+:)?(\w+)>([^<\n]+)<')
    found = random.choice(list(values.finditer(contents[part], body)))
    name, (start, end) = found[1] or found[2] or found[4], found.span(5 if found[4] else 3)
    wrong = random.choice(["", "-1", "x", "1e99", "99999999999", "A0"])
    text = contents[part][:start] + wrong + contents[part][end:]
    damaged = contents | {part: text}
    try:
        result = parts(fill(edited(data, part, contents[part], text), flags=True))
    except DataError as error:
        refusal = str(error)
    else:
        refusal = None
    if refusal:
        assert name in NEEDED, refusal
        assert re.search(r"save it again as \.xlsx|^row \d+|no column of numbers", refusal)
        return
    assert result.keys() == damaged.keys()
    for other in contents:
        if expected[other] == contents[other]:  # a part that a fill has no reason to change
            assert result[other] == damaged[other], other
    remaining = iter(stored_values(result))
    assert all(value in remaining for value in stored_values(damaged))
    if name not in NEEDED:
        assert stored_values(result) == stored_values(expected)


def test_a_part_that_is_cut_off_is_refused_or_copied_as_it_is(fill, sound):
    data, contents, expected = sound
    unread = {name for name in contents if re.search("docProps|theme", name)}
    for part, text in contents.items():
        half = text[: len(text) // 2]
        damaged = edited(data, part, text, half)
        if part in unread:
            assert parts(fill(damaged, flags=True)) == expected | {part: half}
        elif part.endswith(".vml"):  # often malformed as Excel writes it, so read leniently
            assert parts(fill(damaged, flags=True))[SHEET] == expected[SHEET]
        else:
            with pytest.raises(DataError, match="is damaged"):
                fill(damaged, flags=True)


def test_a_row_of_totals_is_no_part_of_the_table(fill):
    rows = [("step", "a", "b"), *((at, at + 0.5, 2.5 * at) for at in range(5))]
    result = sheet_of(fill(workbook([*rows[:4], rows[5], (None, "=SUM(B2:B5)", None)])))
    assert list(result.values) == [*rows, (None, "=SUM(B2:B6)", None)]


def test_a_column_apart_is_filled_when_it_is_named(fill):
    rows = [("a", None, "rare"), *((at / 2, None, {0: 1.5, 19: 1.5}.get(at)) for at in range(20))]
    assert sheet_of(fill(workbook(rows)))["C5"].value is None
    assert sheet_of(fill(workbook(rows), columns=("rare",)))["C5"].value == 1.5


def test_words_booleans_and_units_are_filled_as_such(fill):
    rows = [("step", "a", "pump", "open", "share")]
    rows += [
        (at, at + 0.5, "on" if at < 3 else "off", at < 3, f"{40 + 2 * at}%") for at in range(7)
    ]
    rows[-1] = (6, "<0.05", *rows[-1][2:])
    sheet = sheet_of(
        fill(workbook([*rows[:2], (1, None, None, None, None), *rows[3:5], *rows[6:]]))
    )
    assert list(sheet.values) == rows
    assert sheet["D3"].value is True
