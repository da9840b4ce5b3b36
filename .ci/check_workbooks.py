"""Recalculate filled workbooks in LibreOffice, beside twins that never had a gap.

The readings lie on a line, so linear interpolation restores them, and every formula of a filled
workbook must give what it gives in the twin.
"""

import re
import subprocess
import tempfile
from datetime import datetime, timedelta
from pathlib import Path
from zipfile import ZipFile

import openpyxl
import pandas as pd

import kerasimpute
from kerasimpute.tables import Fills, ReadOptions, read_table

HOURS = 40
GAP = 8
ABSENT = {"middle": {20}, "after_first": {1}, "before_last": {38}, "runs": {5, 6, 7, 9, 30, 31}}
# By heading, the formula of the first row and of the others. `r` is the row, `p` the one before.
FORMULAS = {
    "twice": ("=2*B{r}", "=2*B{r}"),
    "running": ("=B{r}", "=D{p}+B{r}"),
    "rise": (None, "=B{r}-B{p}"),
    "so_far": ("=SUM(B$2:B{r})", "=SUM(B$2:B{r})"),
    "remaining": ("=SUM(B{r}:B${last})", "=SUM(B{r}:B${last})"),
    "moving": ("=AVERAGE(B{p}:B{n})", "=AVERAGE(B{p}:B{n})"),
    "ahead": ("=SUM(B{r}:INDEX(B:B,ROW()+2))", "=SUM(B{r}:INDEX(B:B,ROW()+2))"),
    "cost": ("=B{r}*sums!$B$1", "=J{p}+Data!B{r}*sums!$B$1"),
}


def write_workbook(path: Path, hours: list[int], gap: int | None) -> None:
    book, last = openpyxl.Workbook(), len(hours) + 1
    sheet = book.active
    sheet.title = "Data"
    sheet.append(["time", "flow", *FORMULAS])
    for row, hour in enumerate(hours, 2):
        time, flow = datetime(2024, 1, 1) + timedelta(hours=hour), 10.5 + 2 * hour
        formulas = [pair[row > 2] for pair in FORMULAS.values()]
        formulas = [at and at.format(r=row, p=row - 1, n=row + 1, last=last) for at in formulas]
        sheet.append([time, None if hour == gap else flow, *formulas])
    sums = book.create_sheet("sums")
    sums.append(["price", 0.25])
    sums.append([f"=SUM(Data!B2:B{last})", f"=Data!D{last}", f"=SUM(Data!I2:I{last})"])
    book.save(path)
    share_formulas(path, "I", last)


def share_formulas(path: Path, column: str, last: int) -> None:
    """Store a column's formula once, as Excel stores one that was filled down."""

    def shared(cell: re.Match[str]) -> str:
        if cell[2] == "2":
            return f'{cell[1]}<f t="shared" ref="{column}2:{column}{last}" si="0">{cell[3]}</f>'
        return f'{cell[1]}<f t="shared" si="0"/>'

    with ZipFile(path) as package:
        parts = {name: package.read(name).decode() for name in package.namelist()}
    sheet = "xl/worksheets/sheet1.xml"
    parts[sheet], count = re.subn(rf'(<c r="{column}(\d+)">)<f>([^<]*)</f>', shared, parts[sheet])
    assert count == last - 1
    with ZipFile(path, "w") as package:
        for name, text in parts.items():
            package.writestr(name, text)


def recalculated(folder: Path, paths: list[Path]) -> list[dict[str, pd.DataFrame]]:
    """Each workbook's sheets. No formula has a stored result, so LibreOffice computes them all."""
    profile = f"-env:UserInstallation={(folder / 'profile').as_uri()}"
    command = [
        "soffice",
        profile,
        "--headless",
        "--convert-to",
        "xlsx",
        "--outdir",
        folder / "done",
    ]
    subprocess.run([*command, *paths], check=True, capture_output=True, timeout=300)
    return [pd.read_excel(folder / "done" / path.name, None, header=None) for path in paths]


def main(folder: Path) -> None:
    write_workbook(twin := folder / "twin.xlsx", [*range(HOURS)], None)
    outputs = []
    for name, absent in ABSENT.items():
        given = folder / f"{name}.xlsx"
        write_workbook(given, [hour for hour in range(HOURS) if hour not in absent], GAP)
        outputs.append(folder / f"{name}_filled.xlsx")
        result = kerasimpute.run(given, method="linear", sheet="Data")
        result.save(outputs[-1])

    table, highlighted = read_table(given, ReadOptions()), folder / "highlighted.xlsx"
    fills = Fills(pd.DataFrame(table.panel.values[:]).interpolate().to_numpy())
    table.save(fills, highlighted, highlight=result.cells)
    outputs.append(highlighted)

    expected, *results = recalculated(folder, [twin, *outputs])
    assert expected["sums"].loc[1, :1].tolist() == [1980, 1980], "nothing was calculated"
    for path, sheets in zip(outputs, results, strict=True):
        for title, cells in expected.items():
            pd.testing.assert_frame_equal(sheets[title], cells, obj=f"{title} of {path.name}")
    assert len(results[-1]["Filled cells"]) == 1 + len(result.cells)
    print(f"{len(outputs)} filled workbooks give the results of their twin")


with tempfile.TemporaryDirectory() as scratch:
    main(Path(scratch))
