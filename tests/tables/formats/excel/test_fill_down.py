import io

import numpy as np
import openpyxl
import pytest

from kerasimpute.tables.formats.excel.references import copied


def column_d(data):
    return [cell.value for cell in openpyxl.load_workbook(io.BytesIO(data))["data"]["D"]][1:]


def with_formulas(formulas):
    def extra(book, sheet):
        sheet.write_column("D1", ["derived", *formulas])
        book.add_worksheet("rates")

    return extra


def filled_down(first, rest, count):
    rows = range(2, count + 2)
    texts = [first, *[rest] * (count - 1)]
    return [
        text and text.format(r=row, p=row - 1, n=row + 1, last=count + 1)
        for text, row in zip(texts, rows, strict=True)
    ]


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(
    ("first", "rest"),
    [
        ("=B{r}", "=D{p}+B{r}"),
        ("=B{r}", "=data!D{p}+B{r}*rates!$B$3"),
        (None, "=B{r}-B{p}"),
        ("=AVERAGE(B{p}:B{n})",) * 2,
        ("=SUM(B{r}:B${last})",) * 2,
        ("=SUM(B{r}:INDEX(B:B,ROW()+2))",) * 2,
    ],
)
def test_a_column_reads_as_if_no_row_had_been_absent(fill, logged, seed, first, rest):
    absent = {1 + seed, *np.random.default_rng(seed).choice(np.arange(1, 19), 3)}
    steps = [step for step in range(20) if step not in absent]
    data = logged(steps, with_formulas(filled_down(first, rest, len(steps))))
    assert column_d(fill(data)) == filled_down(first, rest, 20)


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        # An edited copy continues from the added row.
        (
            ["=B2", "=D2+B3", "=D3+B4", "=D4+B5+9", "=D5+B6", "=D6+B7"],
            ["=B2", "=D2+B3", "=D3+B4", "=D4+B5", "=D5+B6+9", "=D6+B7", "=D7+B8"],
        ),
        # A subtotal is not copied, which would count its rows twice.
        (
            [None, None, "=SUM(B2:B4)", None, None, "=SUM(B5:B7)"],
            [None, None, "=SUM(B2:B4)", None, None, None, "=SUM(B6:B8)"],
        ),
        # The other sheet gains no row, so the total goes on past the added one.
        (
            ["=0", *(f"=D{at - 1}+rates!A{at}" for at in range(3, 8))],
            [
                "=0",
                "=D2+rates!A3",
                "=D3+rates!A4",
                None,
                "=D4+rates!A5",
                "=D6+rates!A6",
                "=D7+rates!A7",
            ],
        ),
        # Cells beside the table are no series, so references stay with them.
        (
            [f"=H{at + 1}" for at in range(2, 8)],
            ["=H3", "=H4", "=H6", "=H6", "=H7", "=H8", "=H9"],
        ),
    ],
)
def test_formulas_that_are_no_plain_copies_keep_their_meaning(fill, logged, given, expected):
    assert column_d(fill(logged(extra=with_formulas(given)))) == expected


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("SUM(B2:INDEX(B:B,ROW()+2))", "SUM(C5:INDEX(C:C,ROW()+2))"),
        ("SUM(INDEX($B:$B,2):B2)+SUM(2:$4)", "SUM(INDEX($B:$B,2):C5)+SUM(5:$4)"),
        ("$A1+A$1+'Q1 2024'!Z9+Q1!A1", "$A4+B$1+'Q1 2024'!AA12+Q1!B4"),
        ('LOG10(1E5)&"B2"&Table1[[#This Row],[B2]]&rate_B2',) * 2,
    ],
)
def test_a_copy_moves_only_relative_references(formula, expected):
    assert copied(formula, down=3, right=1) == expected


def test_thresholds_of_colour_scales_follow_their_cells(fill, logged):
    ends = {"min_type": "num", "min_value": "=$G$6", "max_type": "percent", "max_value": 90}

    def extra(book, sheet):
        sheet.conditional_format("B2:B7", {"type": "2_color_scale", **ends})

    sheet = openpyxl.load_workbook(io.BytesIO(fill(logged(extra=extra))))["data"]
    (rule,) = sheet.conditional_formatting["B2:B8"]
    assert [end.val for end in rule.colorScale.cfvo] == ["$G$7", 90]
