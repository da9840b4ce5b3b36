"""Settings of the whole process, which a command may choose and a library may not."""

from __future__ import annotations

import atexit
import gc
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

# Keras imports these if it can, for parts that no command uses. They are a third of its start.
UNUSED = ("matplotlib", "scipy", "sklearn")


@contextmanager
def tuned() -> Iterator[None]:
    # Imports and tracing make millions of lasting objects, which are not worth searching often.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    # Our operations are too small to share out. Cores take whole windows instead.
    os.environ.setdefault("TF_NUM_INTRAOP_THREADS", "1")
    hidden = [name for name in UNUSED if name not in sys.modules]
    sys.modules.update(dict.fromkeys(hidden))  # type: ignore[arg-type]
    try:
        yield
    finally:
        for name in hidden:
            del sys.modules[name]
