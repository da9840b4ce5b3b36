"""Run an exported model on onnxruntime, without Keras or TensorFlow."""

from __future__ import annotations

import json
import os
import re
import zlib
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime

from kerasimpute.core.metadata import Metadata
from kerasimpute.core.predictor import Outputs, Predictor
from kerasimpute.errors import ModelError

# The key under which an ONNX tensor names another file to read, after its length's last byte.
_EXTERNAL_DATA = re.compile(rb"location(?<=[\x00\x08]location)")
_CONVOLUTION = b'"\x04Conv'  # a node's operator, as the file spells it
_ONLY_FATAL_LOGS = 4
# With its fallback, onnxruntime would print an error and try the same provider again.
ON_CPU: dict[str, Any] = {"providers": ["CPUExecutionProvider"], "enable_fallback": False}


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
            self._session = open_session(self.content, threads)
            metadata = self._session.get_modelmeta().custom_metadata_map
            self.metadata = Metadata.from_strings(metadata)
            _check_intact(self.content, metadata)
        except (ModelError, UnicodeDecodeError) as error:
            name = "the model" if isinstance(source, bytes) else source
            raise ModelError(f"cannot load {name}: {error}") from None

    def infer(self, readings: np.ndarray, clock: np.ndarray | None = None) -> Outputs:
        names = [output.name for output in self._session.get_outputs()]
        inputs = {"readings": np.ascontiguousarray(readings, np.float64)}
        if clock is not None:
            inputs["clock"] = np.ascontiguousarray(clock, np.float64)
        try:
            return dict(zip(names, self._session.run(names, inputs), strict=True))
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


def open_session(content: bytes, threads: int = 1) -> onnxruntime.InferenceSession:
    """A silent CPU session that reads nothing but `content`."""
    if _EXTERNAL_DATA.search(content):
        raise ModelError("it refers to data in other files, which a kerasimpute model never does")
    options = session_options(threads)
    if _CONVOLUTION not in content:
        # Export simplified the graph. More would slow the start, and help only convolutions.
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    try:
        return onnxruntime.InferenceSession(content, options, **ON_CPU)
    except Exception as error:  # onnxruntime's errors share no narrower base
        raise ModelError(
            "it is damaged, not an ONNX model, or too new for this onnxruntime; "
            f"copy or export it again ({str(error).strip()})"
        ) from None


def session_options(threads: int = 1) -> onnxruntime.SessionOptions:
    options = onnxruntime.SessionOptions()
    options.log_severity_level = _ONLY_FATAL_LOGS
    options.intra_op_num_threads = threads
    options.enable_mem_pattern = False  # sizes follow the gaps, so no plan fits a second time
    options.add_session_config_entry("session.load_model_format", "ONNX")
    return options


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
