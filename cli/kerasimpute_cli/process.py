"""Settings of the whole process, which a command may choose and a library may not."""

from __future__ import annotations

import atexit
import gc
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

# On TensorFlow, Keras imports these only for parts that no command uses: a third of its start.
UNUSED = ("matplotlib", "scipy", "sklearn")


@contextmanager
def tuned() -> Iterator[None]:
    # Imports and tracing make millions of lasting objects, which are not worth searching often.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    # Our operations are too small to share out. Cores take whole windows instead.
    for threads in ("TF_NUM_INTRAOP_THREADS", "OPENBLAS_NUM_THREADS"):
        os.environ.setdefault(threads, "1")
    # Whichever backend the user's own programs choose, our models need this one.
    os.environ["KERAS_BACKEND"] = "tensorflow"
    hidden = [name for name in UNUSED if name not in sys.modules]
    sys.modules.update(dict.fromkeys(hidden))  # type: ignore[arg-type]
    try:
        yield
    finally:
        for name in hidden:
            del sys.modules[name]
