"""Reads settings from a TOML file, or from the JSON record of an earlier run."""

from __future__ import annotations

import difflib
import json
import re
import tomllib
from datetime import date
from pathlib import Path
from typing import Any

from kerasimpute.api.checks import parse_check
from kerasimpute.api.databases import refuse_urls
from kerasimpute.api.settings import KEYWORDS, PathName, Settings, as_names
from kerasimpute.core.urls import is_url
from kerasimpute.errors import DataError, UsageError
from kerasimpute.methods.fitting import check_settings
from kerasimpute.overrides.rejection import parse_rule

# What a value may be, in words and as types.
_SWITCH = "true or false", (bool,)
_WHOLE = "a whole number", (int,)
_NUMBER = "a number", (int, float)
_TEXT = "text in quotes", (str,)
_LENGTH = "a number of rows, or text such as '3h'", (int, str)
_TIME = "a time", (date, str, int, float)
_NAMES = "text in quotes, or a list of such", (str, list)
_CODES = "a code, a list of codes, or a table of them by column", (str, int, float, list, dict)
_BY_COLUMN = "a table by column", (dict,)
TYPES = {
    **dict.fromkeys(("edges", "flags", "clean", "gap_lengths", "add_rows"), _SWITCH),
    **dict.fromkeys(("every_blank", "reasons", "highlight"), _SWITCH),
    **dict.fromkeys(("seed", "header_row", "skip_rows", "draws"), _WHOLE),
    **dict.fromkeys(("effort", "interval"), _NUMBER),
    **dict.fromkeys(("method", "timezone", "time_format", "resample", "value", "sheet"), _TEXT),
    **dict.fromkeys(("delimiter", "decimal", "encoding", "exclude", "previous"), _TEXT),
    **dict.fromkeys(("model", "output", "report", "record", "table", "query", "into"), _TEXT),
    **dict.fromkeys(("step", "max_gap"), _LENGTH),
    **dict.fromkeys(("start", "end"), _TIME),
    **dict.fromkeys(("time", "series", "columns", "ignore", "tag", "hold", "circular"), _NAMES),
    **dict.fromkeys(("others", "relations", "reject", "holidays", "fail_if", "data"), _NAMES),
    **dict.fromkeys(("missing", "real"), _CODES),
    **dict.fromkeys(("kinds", "bounds", "fill"), _BY_COLUMN),
}
# These are relative to the file that names them, so that a job runs from any folder.
PATHS = ("data", "output", "model", "report", "record", "others", "exclude", "previous", "holidays")


def read_config(path: PathName) -> dict[str, Any]:
    """`Settings`' keywords, and those of the `impute` job. An error names its line."""
    path = Path(path)
    try:
        text = path.read_text("utf-8-sig")
        found = json.loads(text)["settings"] if path.suffix == ".json" else tomllib.loads(text)
    except OSError as error:
        raise DataError(f"cannot read {path}: {error.strerror}") from None
    except (KeyError, TypeError):
        raise UsageError(f"{path} is no record of a run; a configuration is TOML") from None
    except ValueError as error:  # both parsers name the line
        raise UsageError(f"{path} cannot be parsed: {error}") from None
    config = {}
    for key, value in found.items():
        try:
            config[key] = _checked(key, value)
        except DataError as error:
            raise UsageError(f"{path}, line {_line_of(key, text)}: ", error.message) from None
        if key in PATHS:
            config[key] = _beside(path.parent, key, value)
    return config


def _checked(key: str, value: Any) -> Any:
    if key not in TYPES:
        close = difflib.get_close_matches(key.replace("-", "_"), TYPES, n=1)
        cure = f"did you mean {close[0]}?" if close else "the keys are those of Python"
        raise DataError(f"there is no setting {key!r}; {cure}")
    words, types = TYPES[key]
    if not isinstance(value, types) or isinstance(value, bool) != (bool in types):
        shown = "" if "://" in str(value) else f", not {value!r}"  # a URL may hold a password
        raise DataError(f"{key} takes {words}{shown}")
    if key != "data":
        refuse_urls(**{key: value})
    if key == "step":
        value = str(value)
    if key in KEYWORDS:
        settings = Settings(**{key: value})
        settings.rules(), settings.read_options()
        check_settings([settings.method], settings.seed, settings.effort)
    if parse := {"reject": parse_rule, "fail_if": parse_check}.get(key):
        for text in as_names(value):
            parse(text)
    return value


def _beside(folder: Path, key: str, value: Any) -> Any:
    if key == "holidays":  # which may also be a region, or dates
        return folder / value if isinstance(value, str) and (folder / value).is_file() else value
    if isinstance(value, list):
        return [_beside(folder, key, one) for one in value]
    return value if value == "-" or is_url(value) else folder / str(value)


def _line_of(key: str, text: str) -> int:
    """The parsers keep no places, so this is the first line that starts with the key."""
    found = re.search(rf"""^[ \t\[]*["']?{re.escape(key)}["']?\s*[=.:\]]""", text, re.MULTILINE)
    return text.count("\n", 0, found.start() if found else 0) + 1
