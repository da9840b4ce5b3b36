"""The options that commands share. Those that are settings reach a command as one `Settings`."""

from __future__ import annotations

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from kerasimpute.core.urls import is_url
from kerasimpute.methods.registry import DEFAULT_METHOD, METHODS

Command = Callable[..., Any]
Decorator = Callable[[Command], Command]

Data = Path | str  # text is a database's URL

STANDARD = Path("-")  # stdin or stdout
INPUT_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
OUTPUT_FILE = click.Path(dir_okay=False, readable=False, path_type=Path)


class PathOrUrl(click.Path):
    """A database's URL stays as it was typed."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        return value if is_url(value) else super().convert(value, param, ctx)


DATA = PathOrUrl(exists=True, allow_dash=True, path_type=Path)
data_argument = click.argument("data", type=DATA, nargs=-1, required=True)
method_option = click.option(
    "--method",
    type=click.Choice(list(METHODS)),
    default=DEFAULT_METHOD,
    show_default=True,
    help="The model, or a simple fill: linear, last or mean.",
)
seed_option = click.option(
    "--seed",
    type=click.IntRange(0),
    default=0,
    metavar="N",
    show_default=True,
    help="The same seed gives the same result.",
)
effort_option = click.option(
    "--effort",
    type=click.FloatRange(0, min_open=True),
    default=1.0,
    metavar="TIMES",
    show_default=True,
    help="Above 1, fine-tune the pretrained model in Keras. Other models train this many "
    "times as long.",
)
report_series_option = click.option(
    "--report-series",
    metavar="ID",
    multiple=True,
    help="A series that the report must chart, and opens on. Repeat it for more.",
)


def given() -> set[str]:
    """The options that were typed, and not left at their defaults."""
    context = click.get_current_context()
    return {f"--{name.replace('_', '-')}" for name in context.params if _was_typed(context, name)}


def _was_typed(context: click.Context, name: str) -> bool:
    return context.get_parameter_source(name) is ParameterSource.COMMANDLINE


def refuse_with_model() -> None:
    """An option for learning would have no effect, so it is refused rather than ignored."""
    typed = given()
    if "--model" in typed and (clashes := typed & {"--method", "--effort"}):
        raise click.UsageError(f"{min(clashes)} does not go with --model; leave one out")


def _by_column(example: str) -> Callable[..., dict[str, str]]:
    """A callback for an option that is repeated as `COLUMN=VALUE`."""

    def parse(_context: click.Context, _option: click.Parameter, entries: tuple[str, ...]) -> dict:
        if unnamed := [entry for entry in entries if not entry.rpartition("=")[0]]:
            raise click.BadParameter(f"{unnamed[0]!r} is not like {example}")
        return dict(entry.rsplit("=", 1) for entry in entries)

    return parse


def _option(name: str, metavar: str, text: str, **settings: Any) -> Decorator:
    return click.option(name, metavar=metavar, help=text, **settings)


_READING = (
    _option(
        "--time",
        "COLUMN",
        "The time: dates or step numbers. Repeat it if the time is in several columns.",
        multiple=True,
    ),
    _option("--series", "COLUMN", "The id, in a file of many series."),
    _option(
        "--tag",
        "COLUMN",
        "In long form, what each row measures; 'none' says that the table is wide.",
        multiple=True,
    ),
    _option("--value", "COLUMN", "In long form, the values."),
    _option(
        "--hold",
        "A,B",
        "Readings that are logged only when they change; or 'all', or 'none'.",
        multiple=True,
    ),
    _option("--resample", "STEP", "Make a regular, wide table at this step, such as 15min."),
    click.option(
        "--with",
        "others",
        type=click.Path(exists=True, path_type=Path),
        metavar="OTHER",
        help="Another file or folder, at any step. Its readings inform the fills, and no more.",
        multiple=True,
    ),
    _option(
        "--columns", "A,B", "The columns to fill. The others still inform them.", multiple=True
    ),
    _option("--ignore", "A,B", "Columns to carry along unread.", multiple=True),
    click.option(
        "--kind",
        "kinds",
        metavar="COLUMN=KIND",
        help="What a column is: quantity, amount, angle, counter, state or flag.",
        multiple=True,
        callback=_by_column("energy=counter"),
    ),
    _option("--missing", "[COLUMN=]CODE", "A number or word that marks a gap.", multiple=True),
    _option(
        "--real",
        "[COLUMN=]CODE",
        "A number or word that only looks like a missing code.",
        multiple=True,
    ),
    _option("--timezone", "ZONE", "The zone of local times, such as Europe/Berlin."),
    _option("--time-format", "FORMAT", "How times are written, such as '%d/%m/%Y %H:%M'."),
    _option("--step", "STEP", "The time step, such as 15min; 'none' takes rows as they come."),
    _option("--start", "TIME", "Pad every series back to this time."),
    _option("--end", "TIME", "Pad every series up to this time."),
    _option("--delimiter", "CHARACTER", "What stands between cells; a space means aligned text."),
    _option("--decimal", "MARK", "The decimal mark: '.' or ','."),
    _option("--encoding", "NAME", "A text file's encoding, such as cp1252."),
    _option(
        "--header-row",
        "N",
        "The line with the names, from 1; 0 if there is none.",
        type=click.IntRange(0),
    ),
    _option(
        "--skip-rows",
        "N",
        "Lines to pass over before the table.",
        type=click.IntRange(0),
        default=0,
    ),
    _option("--sheet", "NAME", "The sheet of a workbook."),
    _option("--table", "NAME", "The table or view, if DATA is a database's URL or a SQLite file."),
    _option("--query", "SQL", "A SELECT to read, instead of a --table."),
)
_COLUMN_RULES = (
    click.option(
        "--exclude",
        type=INPUT_FILE,
        metavar="LOG",
        help="Refill the periods in this table of column, start, end and reason. It sets --flags.",
    ),
    _option(
        "--reject",
        "RULE",
        "Refill where this holds, such as 'LE:LE_qc>=2' or 'counts=0 for over 90min'. It sets "
        "--flags.",
        multiple=True,
    ),
    _option(
        "--holidays",
        "REGION",
        "Fill holidays as days off: a code such as DE-BY, a file of dates, or 'none'. By default, "
        "dates that recur in DATA.",
    ),
    _option(
        "--bounds",
        "COLUMN=LOW:HIGH",
        "Limits for a column's fills; readings outside them are suspect. An end left out "
        "stays as the readings show it.",
        multiple=True,
        callback=_by_column("humidity=0:100 or rain=0:"),
    ),
    _option("--circular", "COLUMN", "A column of angles in degrees.", multiple=True),
    click.option(
        "--relation",
        "relations",
        metavar="RELATION",
        help="State one, such as 'dew<=temp', 'total=a+b' or 'rise(register)=kwh'; remove one with "
        "'not dew<=temp', or all that are found with 'none'.",
        multiple=True,
    ),
)
_GAP_RULES = (
    _option(
        "--fill",
        "COLUMN=FILL",
        "Fill this column with a constant, or with last, linear or none.",
        multiple=True,
        callback=_by_column("units=0 or valve=last"),
    ),
    _option("--max-gap", "LENGTH", "Leave longer gaps wholly empty. In rows (6) or time (3h)."),
    click.option(
        "--no-edges",
        "edges",
        is_flag=True,
        flag_value=False,
        default=True,
        help="Leave the gaps before a column's first reading and after its last empty.",
    ),
    click.option(
        "--every-blank",
        is_flag=True,
        help="Also fill blanks that look deliberate, such as a season that is never read.",
    ),
    click.option(
        "--clean",
        is_flag=True,
        help="Refill spikes, stuck runs and readings out of bounds too. It sets --flags.",
    ),
)
_ADDED_COLUMNS = (
    click.option(
        "--previous",
        type=click.Path(),
        metavar="OUT",
        help="An earlier output or table, whose fills stand while their gaps do. It sets --flags.",
    ),
    click.option(
        "--reasons", is_flag=True, help="Add <column>_reason: why a cell was filled, and by what."
    ),
    click.option(
        "--highlight",
        is_flag=True,
        help="In a workbook, colour the fills and list them on a sheet.",
    ),
    click.option("--flags", is_flag=True, help="Add <column>_filled, which marks the fills."),
    click.option(
        "--gap-lengths",
        is_flag=True,
        help="Add <column>_gap_length: the rows of the gap that each fill is in.",
    ),
    _option(
        "--interval",
        "SHARE",
        "Add <column>_lower and <column>_upper, covering this share of true values, such as 0.9.",
        type=float,
    ),
)


_CONFIG = click.option(
    "--config",
    type=INPUT_FILE,
    metavar="JOB.toml",
    help="Settings, under their Python names; or the record of a run. The options here win.",
)


def _settings(*options: Decorator) -> Decorator:
    """Add `options`, and hand the command the settings that were typed as its `settings`."""

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def gathered(**values: Any) -> Any:
            from kerasimpute.api.settings import KEYWORDS  # only now, so that --help is quick

            context = click.get_current_context()
            own = {name: values.pop(name) for name in (*KEYWORDS, "config") if name in values}
            typed = {name: own[name] for name in own if _was_typed(context, name)}
            return command(**values, settings=typed)

        decorated: Command = gathered
        for option in reversed((*options, _CONFIG)):
            decorated = option(decorated)
        return decorated

    return decorate


column_settings = _settings(*_COLUMN_RULES, *_READING)
total_settings = _settings(*_GAP_RULES, *_COLUMN_RULES, *_READING)
fill_settings = _settings(*_GAP_RULES, *_ADDED_COLUMNS, *_COLUMN_RULES, *_READING)
