"""Run an exported model on onnxruntime, without Keras or TensorFlow."""

from __future__ import annotations

import json
import os
import zlib
from pathlib import Path
from typing import Any

import numpy as np

from kerasimpute.core.metadata import Metadata
from kerasimpute.core.onnx_session import SessionPool
from kerasimpute.core.predictor import Outputs, Predictor
from kerasimpute.errors import ModelError


class OnnxModel(Predictor):
    """An `.onnx` file as a `Predictor`. It can be pickled, and shared between threads.

    Args:
        source: The file's path, or its bytes.
        threads: How many threads one `fill` uses. The pipeline itself runs a `fill` on each core.
    """

    def __init__(self, source: str | os.PathLike[str] | bytes, threads: int = 1) -> None:
        self.content = source if isinstance(source, bytes) else read_model_file(source)
        self.threads = threads
        try:
            self._sessions = SessionPool(self.content, threads)
            metadata = self._sessions.first.get_modelmeta().custom_metadata_map
            self.metadata = Metadata.from_strings(metadata)
            _check_intact(self.content, metadata)
        except (ModelError, UnicodeDecodeError) as error:
            name = "the model" if isinstance(source, bytes) else source
            raise ModelError(f"cannot load {name}: {error}") from None

    def infer(self, readings: np.ndarray, clock: np.ndarray | None = None) -> Outputs:
        inputs = {"readings": np.ascontiguousarray(readings, np.float64)}
        if clock is not None:
            inputs["clock"] = np.ascontiguousarray(clock, np.float64)
        try:
            return self._sessions.run((), inputs)
        except Exception as error:  # onnxruntime's errors share no narrower base
            raise ModelError(
                f"a model of {len(self.metadata.columns)} columns cannot fill readings of shape "
                f"{np.shape(readings)} (batch, time, column): {error}"
            ) from None

    def __reduce__(self) -> tuple[Any, ...]:
        return OnnxModel, (self.content, self.threads)


def read_model_file(path: str | os.PathLike[str]) -> bytes:
    try:
        return Path(path).read_bytes()
    except OSError as error:
        raise ModelError(f"cannot load {path}: {error.strerror}") from None


def checksum(network: bytes) -> str:
    """The `checksum` metadata of a file that starts with `network`; all metadata comes after it."""
    return json.dumps({"bytes": len(network), "crc32": zlib.crc32(network)})


def _check_intact(content: bytes, metadata: dict[str, str]) -> None:
    """onnxruntime would run a file with altered weights, and give wrong fills in silence."""
    try:
        stored = metadata["checksum"]
        intact = stored == checksum(content[: json.loads(stored)["bytes"]])
    except (KeyError, TypeError, ValueError):
        intact = False
    if not intact:
        raise ModelError("it was damaged or changed after its export; copy or export it again")
