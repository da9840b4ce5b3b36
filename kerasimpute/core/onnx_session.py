"""Starting onnxruntime."""

from __future__ import annotations

import re
from typing import Any

import onnxruntime

from kerasimpute.errors import ModelError

# The key under which an ONNX tensor names another file to read, after its length's last byte.
_EXTERNAL_DATA = re.compile(rb"location(?<=[\x00\x08]location)")
_CONVOLUTION = b'"\x04Conv'  # a node's operator, as the file spells it
_ONLY_FATAL_LOGS = 4
# With its fallback, onnxruntime would print an error and try the same provider again.
ON_CPU: dict[str, Any] = {"providers": ["CPUExecutionProvider"], "enable_fallback": False}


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
