"""Starting TensorFlow, which only the jobs that need it pay for."""

from __future__ import annotations

import gc
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path

from kerasimpute.errors import MissingDependencyError, ModelError


def require_tensorflow() -> None:
    """Import Keras on TensorFlow without its start-up chatter, or say what stands in the way."""
    if not sys.modules.get("keras"):
        _import_quietly()
    if (backend := sys.modules["keras"].config.backend()) != "tensorflow":
        raise ModelError(
            f"kerasimpute's Keras models and export need the TensorFlow backend, and Keras is on "
            f"{backend}; set KERAS_BACKEND=tensorflow before Keras is imported, or fill with an "
            ".onnx model"
        )


def _import_quietly() -> None:
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    try:
        with native_stderr_silenced(), collector_paused():
            # Looking for a GPU is the other thing that prints.
            import_module("tensorflow").config.list_physical_devices()
            import_module("keras")
    except ModuleNotFoundError as error:
        raise MissingDependencyError(
            f"training a network, exporting and .keras files need TensorFlow, and {error.name} is "
            "not installed; run `pip install tensorflow keras tf2onnx`, or fill with an .onnx model"
        ) from None


@contextmanager
def native_stderr_silenced() -> Iterator[None]:
    """C++ code writes to the descriptor itself, past `sys.stderr` and every log level."""
    saved = os.dup(2)
    try:
        with Path(os.devnull).open("wb") as nowhere:
            os.dup2(nowhere.fileno(), 2)
        yield
    finally:
        os.dup2(saved, 2)
        os.close(saved)


@contextmanager
def collector_paused() -> Iterator[None]:
    """Importing TensorFlow and converting a graph make a million objects, and little garbage."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
