"""A model to keep: `Imputer` and `load`."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from copy import copy
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

from kerasimpute.api.cluster import current_mapper
from kerasimpute.api.estimator import Transformer
from kerasimpute.api.impute import fill_files
from kerasimpute.api.job import Job
from kerasimpute.api.reading import refuse_whole_table_settings
from kerasimpute.api.result import Result
from kerasimpute.api.saving import save_predictor
from kerasimpute.api.settings import PathName, Settings
from kerasimpute.core.metadata import Metadata
from kerasimpute.core.predictor import Predictor
from kerasimpute.draws.sampler import check_draws
from kerasimpute.errors import ModelError
from kerasimpute.methods.loading import load_predictor
from kerasimpute.pipeline.counts import FillCounts
from kerasimpute.pretrained.method import as_keras
from kerasimpute.tables.memory import is_labelled
from kerasimpute.tables.opening import paths_in
from kerasimpute.tables.patches import Patcher, context_of

if TYPE_CHECKING:
    from kerasimpute.api.live import LiveFill


class Imputer(Settings, Transformer):
    """Learns from gappy time series and fills them. It is a scikit-learn transformer.

    It takes a frame of pandas, polars or pyarrow, an xarray object, or an array shaped
    `[time, column]` or `[series, time, column]`, and returns a filled copy. For a file, a folder or
    a list of files it returns a DataFrame. The settings are the command line's options; see
    `docs/python.md`.

    Args:
        method: `pretrained`, `bridge`, `ratai`, `ratai-two-way`, `cda`, `ratai-paper`,
            `cda-paper`, or a baseline: `linear`, `last`, `mean`. Or a Keras network of your own;
            see `docs/layers.md`.
        seed: The same seed gives the same model.
        effort: Multiplies the training time. Above 1, the pretrained model is fine-tuned.
        time, series, columns, ignore, missing, real, timezone, time_format, step: How to read it.
        tag, value, hold, resample, others: Long form, logs of changes, a new step, and drivers.
        delimiter, decimal, encoding, header_row, skip_rows, sheet: How to read a file.
        table, query: What to read of a database, whose URL or SQLite file is given as the data.
        kinds, relations, max_gap, edges, every_blank, bounds, circular, clean: The rules for fills.
        exclude, reject, fill, start, end, holidays: What the data's owner knows.
        previous: An earlier, flagged output, whose fills stand.
        interval, flags, gap_lengths, reasons, highlight: What to show beside the fills.
        add_rows: Whether to return the rows that the time step calls for and the table lacks. By
            default, only for long form, for files, and with `start` or `end`.

    Attributes:
        metadata_: The fitted model's columns, limits, time step and held-out error.
        model_: The Keras model, ONNX model or baseline that fills.
    """

    _predictor: Predictor

    def fitted(self) -> Predictor:
        """What fills: `model_`, but never importing Keras for it."""
        self._check_fitted()
        return self._predictor

    @property
    def metadata_(self) -> Metadata:
        return self.fitted().metadata

    @property
    def model_(self) -> Predictor:
        """The pretrained model imports Keras only now."""
        self._predictor = as_keras(self.fitted())
        return self._predictor

    @model_.setter
    def model_(self, predictor: Predictor) -> None:
        self._predictor = predictor

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn from `X`, which may have gaps. `y` is ignored."""
        job = Job(data := self._checked(X), self)
        self._predictor, table = job.learn(), job.table
        self._readings = table.panel.columns
        plain = isinstance(data, pd.DataFrame | np.ndarray)
        self._remember_columns(
            data if plain else pd.DataFrame(columns=table.grid.reader.source.names)
        )
        return self

    def transform(self, X: Any) -> Any:
        """A copy of `X` with its gaps filled. A Dask DataFrame gives a Dask DataFrame."""
        return self._filled(X, lambda result: [result.to_frame()])[0]

    def sample(self, X: Any, n: int) -> list[Any]:
        """`n` copies of `X`, each filled with a draw: what the readings might have been.

        A draw is as rough as the readings. What differs between draws is what is not known.
        """
        check_draws(n, "n")
        without_interval = copy(self)
        without_interval.interval = None
        return without_interval._filled(X, lambda result: result.sample(n))

    def stream(self, rows: Iterable[Any] = (), *, delay: int | None = None) -> LiveFill:
        """Fill live rows: iterate over the result, or `push` rows into it. See `LiveFill`."""
        from kerasimpute.api.live import LiveFill

        refuse_whole_table_settings(self)
        model = self.fitted()
        return LiveFill(model, self.rules(), self.read_options(model), rows, delay)

    def fill_folder(self, source: PathName, target: PathName) -> FillCounts:
        """Fill a folder's files, as one record, into another; on any current Dask client."""
        return fill_files(Job(source, self, self.fitted()), target, mapper=current_mapper()).counts

    def save(self, path: PathName) -> None:
        """Write the model as `.keras` or `.onnx`. It keeps the limits, but no other setting."""
        self._check_fitted()
        if self._predictor.metadata.method == "linear" != self.method:
            raise ModelError(
                f"there is no model to save: there were too few rows to train {self.method}, "
                "so fills are by linear interpolation; fit on more rows"
            )
        save_predictor(self._predictor, path)

    def _filled(self, X: Any, frames_of: Callable[[Result], list[Any]]) -> list[Any]:
        """The frames that are made from the result of filling `X`, under its own labels."""
        model, data = self.fitted(), self._checked(X)
        readings, renamed = self._readings, None
        if isinstance(data, pd.DataFrame | np.ndarray) and not self._finds_by_name(data):
            if isinstance(data, pd.DataFrame):
                renamed = [*data.columns, *self._added_names([*map(str, data.columns)])]
                data = data.set_axis(self._labels, axis=1)
            elif self.time is None and self.series is None:
                readings = tuple(self._labels)
        result = Result(Job(data, self, model, columns=readings))
        frames = frames_of(result)
        result.tell_summary()
        return [frame.set_axis(renamed, axis=1) if renamed else frame for frame in frames]

    def _checked(self, data: Any) -> Any:
        return data if paths_in(data) or is_labelled(data) else super()._checked(data)

    def _added_names(self, names: list[str]) -> list[str]:
        readings = [names[at] for at, label in enumerate(self._labels) if label in self._readings]
        options = self.read_options(self._predictor)
        context = context_of(options, self._readings)
        rules = self.rules()
        return Patcher(
            names,
            readings,
            context,
            rules.flags,
            bool(rules.interval),
            options.labels,
            (),
            rules.gap_lengths,
            () if self.reasons else None,
        ).new_names


def load(path: PathName, **settings: Any) -> Imputer:
    """A fitted `Imputer` with the model in a `.keras` or `.onnx` file, and these settings."""
    model = load_predictor(path)
    imputer = Imputer(model.metadata.method, **settings)
    imputer._predictor, imputer._readings = model, model.metadata.columns
    imputer._remember_columns(pd.DataFrame(columns=model.metadata.columns))
    return imputer
