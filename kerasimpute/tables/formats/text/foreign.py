"""Formats that are not read, but would reach the text reader. Each is refused by its name."""

from __future__ import annotations

import json
import re

from kerasimpute.errors import DataError

_UNPACK = "unpack it, or pack it with gzip"
_EXPORT = "export its readings as CSV, with a row for each time"
# A pattern of the first bytes, what the file is, and what to do with it.
_BINARY = (
    (rb"BZh\d1AY&SY", "packed with bzip2", _UNPACK),
    (rb"\xfd7zXZ\0", "packed with xz", _UNPACK),
    (rb"\x28\xb5\x2f\xfd", "packed with Zstandard", _UNPACK),
    (rb"7z\xbc\xaf", "a 7-Zip archive", _UNPACK),
    (rb"ARROW1\0", "an Arrow (Feather) file", "save it as Parquet"),
    (rb"SQLite format 3\0", "a packed or piped SQLite database", "give the path of its own file"),
    (rb"%PDF-", "a PDF document", _EXPORT),
)
# In these, a record's first cell gives its type, and one record holds many times.
_METER_FILES = {
    "NEM12": r'"?100"?,"?NEM12\b|200,\w+,.*\s+300,\d{8},',
    "NEM13": r'"?100"?,"?NEM13\b',
    "CMEP": r'"?MEPMD0[12]"?,',
    "EDIFACT": r"UNA:\+|UNB\+UNO",
}
_JSON_START = r'\{\s*["}]|\[\s*[-\d"\[{\]]'
_TAG = r"<[?!/]?[A-Za-z-][^<>]*>"


def refuse_binary(head: bytes) -> None:
    """Raise if a file's first bytes are those of a binary format."""
    for pattern, what, cure in _BINARY:
        if re.match(pattern, head):
            raise DataError(f"this is {what}, which is not read; {cure}")


def refuse_other_text(head: str) -> None:
    """Raise if a file's first characters are those of a text format that is no table."""
    head = head.lstrip("\ufeff").strip()
    for name, pattern in _METER_FILES.items():
        if re.match(pattern, head):
            raise DataError(
                f"this is a meter file in blocks ({name}), which is not read; {_EXPORT}"
            )
    if _is_json(head):
        raise DataError(f"this is JSON, which is not read; {_EXPORT}")
    if _is_markup(head):
        name = "HTML" if re.match(r"(?i)<(!doctype html|html|table)", head) else "XML"
        raise DataError(f"this is {name}, which is not read; {_EXPORT}")


def _is_json(head: str) -> bool:
    """Whether it is JSON or JSON Lines, and not a table under a preamble in JSON."""
    if not re.match(_JSON_START, head):
        return False
    try:
        _, end = json.JSONDecoder().raw_decode(head)
    except (ValueError, RecursionError):  # it goes on beyond the head, or is no JSON after all
        return bool(re.match(r'[\[\s]*(\{\s*"[^"]*"\s*:|\[\s*\[)', head))
    return head[end:].lstrip(", \t\r\n")[:1] in ("", "{", "[")


def _is_markup(head: str) -> bool:
    """Whether it begins and ends with tags, and so is not a table under a preamble in XML."""
    last_lines = head.rsplit("\n", 2)[-2:]  # two, as the head may end within a line
    return bool(re.match(_TAG, head) and re.search("</|/>", "".join(last_lines)))
