"""Every setting that a refusal suggests is followed here, and must give the right result.

A new `Setting` in `kerasimpute/tables` fails the last test until it has a case, or is listed as
no advice.
"""

import ast
import io
import sys
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pytest
import xarray
from openpyxl import Workbook
from openpyxl.worksheet.formula import ArrayFormula

from kerasimpute import tables
from kerasimpute.errors import DataError, Setting
from kerasimpute.tables import ReadOptions, read_table

PACKAGE = Path(tables.__file__).parent
GAP = np.nan

# Settings, as `function: setting`, that no refusal offers as a cure.
NO_ADVICE = [
    # In notes on a table that was read.
    "CubeSource._settle: series",
    "WorkbookSource.__init__: sheet",
    "CodeJudge.conclude: missing",
    "find_header: header_row",
    "unread_times: time",
    "unread_times: time_format",
    "note_on: hold",
    "Resampler.column: kinds",
    "Resampler.column: kinds",
    "Resampler._notes: kinds",
    "_series_as_tags: tag",
    "TagLog._check_tag_is_no_remark: tag",
    # Compared with those of an error.
    "FolderTable.__init__: series",
    "FolderTable.__init__: series",
    "_open_drivers: series",
    # The setting to leave out.
    "read_table: resample",
    # The two settings that disagree.
    "stated_span: start",
    "stated_span: end",
]
# Advice that `read_table` cannot follow.
FOLLOWED_ELSEWHERE = [
    # In tests/tables/database.
    "TableAddress.snapshot: table",
    "TableAddress.snapshot: query",
    "_mixes_binary: query",
    "_parsed: query",
    "_open: query",
    "read_table: others",  # is for training
    "FileTable.check_highlight: flags",  # is for writing
    "LiveParser._absent: series",  # test_live.py
    "LiveParser._absent: timezone",
]


@dataclass
class Case:
    """A table that is refused, and for each setting in the message, the readings that it gives.

    Attributes:
        content: A file's text or bytes, a folder's files by name, or a function that makes data.
        results: Each is the panel's columns by name, with a list for each series if it has several.
        values: What the user knows, for settings that the message names without a value.
        together: Whether the settings are one cure, and not alternatives.
    """

    content: object
    results: list
    options: dict = field(default_factory=dict)
    values: dict = field(default_factory=dict)
    model: tuple = ()
    together: bool = False

    def read(self, folder, options):
        data = self.content() if callable(self.content) else self.content
        if isinstance(data, dict):
            for name, text in data.items():
                (folder / name).write_text(text)
            data = folder
        elif isinstance(data, str | bytes):
            data = io.BytesIO(data.encode() if isinstance(data, str) else data)
        table = read_table(data, ReadOptions(**options), *self.model)
        if hasattr(table, "check_output"):
            table.check_output(folder.parent / "out")
        return table


def day(header, *rows, date="2024-05-01"):
    """Rows that begin with a time of day."""
    return header + "\n" + "".join(f"{date} {row}\n" for row in rows)


def column(*cells):
    return day("time,a", *(f"{hour:02}:00,{cell}" for hour, cell in enumerate(cells)))


def workbook(array_formula=False):
    book, out = Workbook(), io.BytesIO()
    for row in [("step", "a"), (1, 1.5), (2, 2.5), (3, 3.5), (5, 5.5), (6, 6.5)]:
        book.active.append(row)
    if array_formula:
        book.active["C1"], book.active["C4"] = "copy", ArrayFormula("C4:C5", "=B4:B5")
    book.save(out)
    return out.getvalue()


def cube():
    return xarray.Dataset({"a": (("x", "y"), [[1.0, 2, 3], [4, 5, 6]])})


def many_tags():
    rows = [f"0{hour}:00,t{tag},{hour}.5" for tag in range(5001) for hour in range(2)]
    return day("time,tag,value", *rows)


def one_fast_tag():
    fast = [f"00:00:{at / 100:05.2f},fast,1.5" for at in range(50)]
    slow = [f"{at // 60:02}:{at % 60:02}:00,t{tag},2.5" for tag in range(999) for at in (0, 7)]
    return day("time,tag,value", *fast, *slow)


HOURS = range(6)
COLD, WARM = [-20.5 + at / 10 for at in HOURS], [4.5 + at / 10 for at in HOURS]
MIXED = [value for pair in zip(WARM, COLD, strict=True) for value in pair]
DEPTHS = [
    row for at in HOURS for row in (f"0{at}:00,A,0.5,{WARM[at]}", f"0{at}:30,A,9.5,{COLD[at]}")
]
AUTUMN = "2024-10-27"
SPARSE = day("time,a", "00:00,1.5", "00:01,2.5", "00:02,3.5", "00:03,4.5", "00:40,5.5")
FIVE = [1.5, 2.5, 3.5, 4.5, 5.5]
TWO_TAGS = [f"{at:02}:00,{tag},{value}" for at, value in enumerate(FIVE * 4) for tag in "xy"]
SLOW_TAGS = {"fast": [1.5, GAP]} | {f"t{tag}": [2.5, 2.5] for tag in range(999)}


def fridge(values, minute):
    return day("time,a", *(f"0{at}:{minute},{value}" for at, value in enumerate(values)))


CASES = {
    "a header among the skipped lines": Case(
        "title\nsite\na\n1\n2\n", [{"a": [1, 2]}], {"skip_rows": 2, "header_row": 1}
    ),
    "numbers among the names": Case(
        "site,7,x\nlevel,10,flow\n1,2,3\n4,6,9\n7,5,2\n",
        [
            {"level": [1, 4, 7], "10": [2, 6, 5], "flow": [3, 9, 2]},
            {"column 1": [1, 4, 7], "column 2": [2, 6, 5], "column 3": [3, 9, 2]},
        ],
    ),
    "a table above the table": Case(
        day("time,marker", "00:00,1", "01:00,2") + "\n" + column(*FIVE), [{"a": FIVE}]
    ),
    "one number or two": Case(
        "level\n1,5\n7,25\n3,5\n",
        [{"level": [1.5, 7.25, 3.5]}, {"column 1": [1, 7, 3], "column 2": [5, 25, 5]}],
    ),
    "a wrong encoding": Case(
        "Größe\n1.5\n2.5\n".encode("cp1252"), [{"Größe": [1.5, 2.5]}], {"encoding": "utf-8"}
    ),
    "an unknown encoding": Case(
        "a\n1.5\n2.5\n".encode("utf-32"), [{"a": [1.5, 2.5]}], values={"encoding": "utf-32"}
    ),
    "a comma of thousands": Case(
        column('"1,250"', '"2,500"'), [{"a": [1.25, 2.5]}, {"a": [1250, 2500]}]
    ),
    "a dot of thousands": Case(column("1.050", 987), [{"a": [1050, 987]}, {"a": [1.05, 987]}]),
    "the other decimal mark": Case(column(1, 5, "2.5"), [{"a": [1, 5, 2.5]}], {"decimal": ","}),
    "a doubtful code": Case(
        column(20.5, 21.5, 99.9, 20.1, 99.9, 22.5),
        [{"a": [20.5, 21.5, GAP, 20.1, GAP, 22.5]}, {"a": [20.5, 21.5, 99.9, 20.1, 99.9, 22.5]}],
    ),
    "a word": Case(column(1, "Oops", 3), [{"a": [1, GAP, 3]}, {"a": [1, 1, 3]}]),
    "a remark": Case("a,b\n1.5,1\n2.5,x=2\n3.5,7\n", [{"a": FIVE[:3]}]),
    "numbers for a model's words": Case(
        "a,pump\n1.5,3\n2.5,8\n",
        [{"a": FIVE[:2], "pump": [GAP, GAP]}],
        {"labels": {"pump": ("on", "off")}},
        model=(["a", "pump"],),
    ),
    "no readings": Case("id\n7\n3\n9\n", [{"id": [7, 3, 9]}], values={"columns": "id"}),
    "day or month first": Case(
        "time,a\n01/02/2024,1.5\n02/02/2024,2.5\n03/02/2024,3.5\n", [{"a": FIVE[:3]}] * 2
    ),
    "an unknown time format": Case(
        "when,a\nd1 2024,1.5\nd2 2024,2.5\nd3 2024,3.5\nd5 2024,5.5\n",
        [{"a": [1.5, 2.5, 3.5, GAP, 5.5]}],
        {"time": ("when",)},
        {"time_format": "d%j %Y"},
    ),
    "a row with no time": Case(column(*FIVE).replace("2024-05-01 02:00", ""), [{"a": FIVE}]),
    "a time twice": Case(column(*FIVE).replace("02:00", "01:00"), [{"a": FIVE}]),
    "a column tells rows apart": Case(
        day("time,probe,a", "00:00,x,1.5", "00:00,y,7.5", "01:00,x,2.5", "01:00,y,8.5"),
        [{"a": [[1.5, 2.5], [7.5, 8.5]]}],
    ),
    "a depth with fractions tells rows apart": Case(
        day("time,site,depth,a", *DEPTHS).replace(":30", ":00"), [{"a": [WARM, COLD]}]
    ),
    "a column may count parts of the time": Case(
        "date,slot,a\n2024-05-01,1,1.5\n2024-05-01,2,2.5\n2024-05-02,1,3.5\n2024-05-02,2,4.5\n",
        [{"a": [[1.5, 3.5], [2.5, 4.5]]}, {"slot": [1, 2, 1, 2], "a": FIVE[:4]}],
    ),
    "an id changes": Case(
        day("time,site,a", "00:00,A,1.5", "01:00,A,2.5", "02:00,B,3.5", "03:00,B,4.5"),
        [{"a": [[1.5, 2.5], [3.5, 4.5]]}, {"a": FIVE[:4]}],
    ),
    "depths take turns": Case(
        day("time,site,depth,a", *DEPTHS),
        [{"a": [WARM, COLD]}, {"depth": [0.5, 9.5] * 6, "a": MIXED}],
    ),
    "depths take turns at a site": Case(
        day("time,site,depth,a", *DEPTHS), [{"a": [WARM, COLD]}, {"a": MIXED}], {"series": "site"}
    ),
    "depths take turns under a stated tag": Case(
        day("time,tag,depth,value", *DEPTHS),
        [{"A": [WARM, COLD]}, {"A": MIXED}],
        {"tag": ("tag",)},
    ),
    "a column tells a stated tag's rows apart": Case(
        day("time,tag,depth,value", *DEPTHS).replace(":30", ":00"),
        [{"A": [WARM, COLD]}],
        {"tag": ("tag",)},
    ),
    "files interleave": Case(
        {"a.csv": fridge(WARM, "00"), "b.csv": fridge(COLD, "30")},
        [{"a": [WARM, COLD]}, {"a": MIXED}],
    ),
    "files have the same times": Case(
        {"a.csv": fridge(WARM, "00"), "b.csv": fridge(COLD, "00")}, [{"a": [WARM, COLD]}]
    ),
    "autumn's hour twice": Case(
        day("time,a", "00:00,1.5", "01:00,2.5", "02:00,3.5", "02:00,4.5", "03:00,5.5", date=AUTUMN),
        [{"a": FIVE}],
    ),
    "the time goes back": Case(
        day("time,a", "02:10,1.5", "02:50,2.5", "02:30,3.5", date=AUTUMN),
        [{"a": FIVE[:3]}, {"a": [1.5, 3.5, 2.5]}],
    ),
    "a reading in spring's skipped hour": Case(
        column(*FIVE).replace("05-01", "03-31"), [{"a": FIVE}], {"timezone": "Europe/Berlin"}
    ),
    "most rows are absent": Case(
        SPARSE,
        [{"a": [*FIVE[:4], *[GAP] * 36, 5.5]}, {"a": [*FIVE[:4], *[4.5] * 36, 5.5]}, {"a": FIVE}],
    ),
    "a stray date": Case(column(*FIVE * 4).replace("2024-05", "1970-01", 1), [{"a": FIVE * 4}]),
    "a stray date in long form": Case(
        day("time,tag,value", *TWO_TAGS).replace("2024-05", "1970-01", 2),
        [{"x": FIVE * 4, "y": FIVE * 4}],
    ),
    "another step than the model's": Case(
        day("time,a", *(f"{2 * at:02}:00,{value}" for at, value in enumerate(FIVE))),
        [{"a": [1.5, GAP, 2.5, GAP, 3.5, GAP, 4.5, GAP, 5.5]}],
        model=(["a"], "PT1H"),
    ),
    "long form without a value": Case(
        "n,what,x,y\n1,p,1.5,0.1\n1,q,7.5,0.2\n2,p,2.5,0.3\n2,q,8.5,0.4\n",
        [{"p": [1.5, 2.5], "q": [7.5, 8.5]}],
        {"tag": ("what",)},
        {"time": "n", "tag": "what", "value": "x"},
        together=True,
    ),
    "a tag in two spellings": Case(
        day("time,tag,value", "00:00,t,1.5", "00:00,y,7.5", "01:00,T,2.5", "01:00,y,8.5"),
        [{"t": [1.5, GAP], "y": [7.5, 8.5], "T": [GAP, 2.5]}],
    ),
    "too many tags": Case(many_tags, [{"value": [[0.5, 1.5]] * 5001}]),
    "one tag is far faster": Case(one_fast_tag, [SLOW_TAGS], values={"resample": "7min"}),
    "too fine a step": Case(one_fast_tag, [SLOW_TAGS], {"step": "0.01s"}, {"step": "7min"}),
    "resampling without a time": Case(
        "n,a\n0,1.5\n1,2.5\n2,3.5\n3,4.5\n", [{"a": [2, 4]}], {"resample": "2"}, {"time": "n"}
    ),
    "no step of a sum is whole": Case(
        column(*[1.5, 2.5, 0.5, ""] * 3).replace("time,a", "time,rain"),
        [{"rain": [4, GAP] * 3}],
        {"resample": "4h"},
        {"resample": "2h"},
    ),
    "padding without a step": Case(
        column(*FIVE),
        [{"a": [*FIVE, GAP]}],
        {"step": "none", "end": "2024-05-01 05:00"},
        {"step": "1h"},
    ),
    "no such sheet": Case(workbook, [{"a": [1.5, 2.5, 3.5, GAP, 5.5, 6.5]}], {"sheet": "Data"}),
    "a row would split an array formula": Case(
        lambda: workbook(array_formula=True), [{"a": [1.5, 2.5, 3.5, 5.5, 6.5]}]
    ),
    "no dimension is a time": Case(cube, [{"a 0": [1, 2, 3], "a 1": [4, 5, 6]}]),
}


def refusal(case, folder):
    with pytest.raises(DataError) as error:
        case.read(folder, case.options)
    return error.value.message


def advice_in(message):
    """A setting that opens a message is its subject, and no advice."""
    return [part for part in message.parts[1:] if isinstance(part, Setting)]


@pytest.mark.parametrize("name", CASES)
def test_following_the_advice_gives_the_right_readings(name, tmp_path, follow):
    case = CASES[name]
    cures = []
    for setting in advice_in(refusal(case, tmp_path)):
        value = case.values[setting.name] if setting.value is None else setting.value
        before = cures.pop() if case.together and cures else case.options
        cures.append(follow(Setting(setting.name, value), before))
    for options, expected in zip(cures, case.results, strict=True):
        panel = case.read(tmp_path, options).panel
        assert panel.columns == tuple(expected), options
        for at, readings in enumerate(expected.values()):
            series = np.split(panel.values[:][:, at], panel.edges[1:-1])
            np.testing.assert_allclose(series, np.atleast_2d(readings), err_msg=str(options))


def settings_in_source():
    """`function: setting` of each `Setting(...)`, by file, line and column, less subjects."""
    found = {}

    def visit(node, path, scope, subject=None):
        if isinstance(node, ast.FunctionDef | ast.ClassDef):
            scope = [*scope, node.name]
        if isinstance(node, ast.Call):
            called = ast.unparse(node.func)
            if called == "Setting" and node is not subject:
                name = ast.unparse(node.args[0]).strip("'")
                found[path, node.lineno, node.col_offset] = f"{'.'.join(scope)}: {name}"
            subject = node.args[0] if called.endswith("Error") and node.args else None
        for child in ast.iter_child_nodes(node):
            visit(child, path, scope, subject)

    for path in PACKAGE.rglob("*.py"):
        text = path.read_text(encoding="utf-8")
        if "Setting(" in text:
            visit(ast.parse(text), str(path), [])
    return found


def test_every_setting_that_a_refusal_suggests_has_a_case(tmp_path_factory, monkeypatch):
    create = Setting.__init__

    def create_with_origin(self, *arguments):
        create(self, *arguments)
        caller = sys._getframe(1)
        line, _, start, _ = [*caller.f_code.co_positions()][caller.f_lasti // 2]
        object.__setattr__(self, "origin", (caller.f_code.co_filename, line, start))

    monkeypatch.setattr(Setting, "__init__", create_with_origin)
    messages = [refusal(case, tmp_path_factory.mktemp("case")) for case in CASES.values()]
    advice = [setting for message in messages for setting in advice_in(message)]
    origins = {getattr(setting, "origin", None) for setting in advice}
    # A constant was made on import, before its origin could be recorded.
    constants = {f": {setting.name}" for setting in advice if not hasattr(setting, "origin")}
    untested = Counter(name for at, name in settings_in_source().items() if at not in origins)
    untested -= Counter([*NO_ADVICE, *FOLLOWED_ELSEWHERE, *constants])
    assert not untested, "add a case that follows each of these settings"
