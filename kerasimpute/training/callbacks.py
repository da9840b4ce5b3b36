"""Keras callbacks for training."""

from __future__ import annotations

from collections.abc import Callable

import keras


class Progress(keras.callbacks.Callback):
    """Reports the share of the planned epochs that is done."""

    def __init__(self, report: Callable[[float], None]) -> None:
        super().__init__()
        self.report = report

    def on_epoch_end(self, epoch: int, logs: dict[str, float] | None = None) -> None:
        self.report((epoch + 1) / self.params["epochs"])

    def on_train_end(self, logs: dict[str, float] | None = None) -> None:
        self.report(1.0)
