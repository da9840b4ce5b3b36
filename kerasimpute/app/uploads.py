"""Keeps the files that the page sends."""

from __future__ import annotations

import re
import shutil
import tempfile
from collections.abc import Collection
from pathlib import Path
from typing import BinaryIO

MOST_BYTES = 500 * 10**6  # in one upload; the command line has no limit
_LONGEST_NAME = 180  # bytes: file systems allow 255, and outputs add to a name
_DEVICES = r"(?i)(con|prn|aux|nul|com\d|lpt\d)(\.|$)"  # names that Windows reserves


def store(folder: Path, name: str, content: BinaryIO, taken: Collection[str]) -> Path:
    """Write a file in a new folder under `folder`, by a safe form of `name` that is not `taken`."""
    path = Path(tempfile.mkdtemp(prefix="upload-", dir=folder), safe_name(name, taken))
    with path.open("xb") as file:
        shutil.copyfileobj(content, file)
    return path


def safe_name(name: str, taken: Collection[str] = ()) -> str:
    """A plain file name, which is neither hidden nor like an option. It keeps its suffix."""
    name = re.split(r"[/\\]", name)[-1]
    name = "".join(one if one.isprintable() and one not in '<>:"|?*' else "_" for one in name)
    name = name.encode()[-_LONGEST_NAME:].decode(errors="ignore").lstrip(".-~ ").rstrip(". ")
    name = f"_{name}" if re.match(_DEVICES, name) else name or "data"
    used, free, number = {one.casefold() for one in taken}, name, 1
    while free.casefold() in used:
        number += 1
        free = with_ending(name, f"-{number}")
    return free


def with_ending(name: str, ending: str) -> str:
    """For `data.csv.gz` and `-filled`: `data-filled.csv.gz`."""
    suffix = "".join(Path(name).suffixes[-2 if name.lower().endswith(".gz") else -1 :])
    return name.removesuffix(suffix) + ending + suffix
