"""Download the benchmarks' tables, cut them, and check them against manifest.toml.

A table that is already in FOLDER is only checked. Downloads are kept in FOLDER/downloads; if an
address has moved, put the file there by hand.
"""

from __future__ import annotations

import argparse
import hashlib
import sys
import tomllib
from pathlib import Path
from typing import Any
from urllib.request import urlopen

import pandas as pd

from benchmarks.data import recipes

MANIFEST = tomllib.loads(Path(__file__).with_name("manifest.toml").read_text("utf-8"))


def digest(table: pd.DataFrame) -> str:
    """The sha256 of the names and values, however a file spells its numbers or is compressed."""
    numbers = table.select_dtypes("number").astype(float) + 0.0  # and −0 becomes 0
    text = table.assign(**numbers).to_csv(index=False, float_format="%.9g", lineterminator="\n")
    return hashlib.sha256(text.encode()).hexdigest()


def download(url: str, folder: Path) -> Path:
    path = folder / url.rsplit("/", 1)[1]
    if not path.exists():
        with urlopen(url, timeout=120) as response:
            content = response.read()
        folder.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
    return path


def cut(entry: dict[str, Any], downloads: Path) -> pd.DataFrame:
    files = [download(url, downloads) for url in entry["urls"]]
    return getattr(recipes, entry["recipe"])(*files, **entry.get("options", {}))[: entry["rows"]]


def main(arguments: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, metavar="FOLDER")
    parser.add_argument("--tables", nargs="+", choices=list(MANIFEST), default=list(MANIFEST))
    options, faults = parser.parse_args(arguments), 0
    for name in options.tables:
        entry, path = MANIFEST[name], options.folder / f"{name}.csv.gz"
        try:
            if not path.exists():
                cut(entry, options.folder / "downloads").to_csv(path, index=False)
            same = digest(pd.read_csv(path)) == entry["sha256"]
            print(f"{name}: {'matches' if same else 'differs from'} the table that we scored")
        except OSError as error:
            same = False
            print(f"{name}: {error}. It comes from {' and '.join(entry['urls'])}")
        faults += not same
    return min(faults, 1)


if __name__ == "__main__":
    sys.exit(main())
