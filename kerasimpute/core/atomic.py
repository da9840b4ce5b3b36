"""Write a file so that it appears whole or not at all."""

from __future__ import annotations

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from kerasimpute.errors import DataError


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a temporary path of the same name, and move it onto `path` if the block succeeds.

    An earlier file keeps its permissions, and a symbolic link keeps pointing where it did.
    """
    given = Path(path)
    if given.is_dir():
        raise DataError(f"cannot write {given}: it is a folder; name a file inside it")
    # A device or a pipe, such as /dev/null, is written to and never replaced.
    is_stream = given.exists() and not given.is_file()
    target = given.resolve()
    try:
        folder = tempfile.TemporaryDirectory(
            prefix=".kerasimpute-", dir=None if is_stream else target.parent
        )
    except OSError as error:
        raise DataError(
            f"cannot write {given}: {error.strerror}; choose a folder that exists and is writable"
        ) from None
    with folder:
        draft = Path(folder.name, given.name)
        yield draft
        with draft.open("r+b") as written:
            if is_stream:
                with given.open("wb") as stream:
                    shutil.copyfileobj(written, stream)
                return
            os.fsync(written.fileno())
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
