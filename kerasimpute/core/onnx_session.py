"""Starting onnxruntime, and sharing it among threads."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

import onnxruntime

from kerasimpute.errors import ModelError

# The key under which an ONNX tensor names another file to read, after its length's last byte.
_EXTERNAL_DATA = re.compile(rb"location(?<=[\x00\x08]location)")
_CONVOLUTION = b'"\x04Conv'  # a node's operator, as the file spells it
_ONLY_FATAL_LOGS = 4
# With its fallback, onnxruntime would print an error and try the same provider again.
ON_CPU: dict[str, Any] = {"providers": ["CPUExecutionProvider"], "enable_fallback": False}

# Opening a session costs about as much as filling one window, which a short job would not win back.
SHARED_RUNS = 8


class SessionPool:
    """One graph, for any number of threads. In a long job each gets a session of its own.

    Threads that share a session share its scratch memory. That then moves between the cores'
    caches, which can take a third of the time.
    """

    def __init__(self, content: bytes, threads: int = 1) -> None:
        self._open = partial(open_session, content, threads)
        self.first = self._open()
        self._idle, self._shared_runs = [self.first], 0

    def run(self, outputs: Sequence[str], inputs: Mapping[str, Any]) -> dict[str, Any]:
        """The `outputs`, or all of them, by name."""
        names = outputs or [output.name for output in self.first.get_outputs()]
        with self._session() as session:
            return dict(zip(names, session.run(names, inputs), strict=True))

    @contextmanager
    def _session(self) -> Iterator[onnxruntime.InferenceSession]:
        try:
            session = self._idle.pop()
        except IndexError:
            self._shared_runs += 1
            session = self._open() if self._shared_runs > SHARED_RUNS else None
        try:
            yield session or self.first
        finally:
            if session:
                self._idle.append(session)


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
