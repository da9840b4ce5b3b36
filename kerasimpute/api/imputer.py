"""A model to keep: `Imputer` and `load`."""

from __future__ import annotations

from collections.abc import Iterable
from copy import copy
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

from kerasimpute.api.estimator import Transformer
from kerasimpute.api.impute import filled_panel, is_dask, warn_of
from kerasimpute.api.reading import read_frame, suits_dask, warn_of_absent, whole_table_settings
from kerasimpute.api.saving import save_predictor
from kerasimpute.api.settings import PathName, Settings
from kerasimpute.core.metadata import Metadata
from kerasimpute.core.predictor import Predictor
from kerasimpute.core.rules import Rules
from kerasimpute.draws.sampler import check_draws, sample_fills
from kerasimpute.errors import DataError, ModelError, Setting
from kerasimpute.methods.fitting import learn
from kerasimpute.methods.loading import load_predictor
from kerasimpute.pipeline.counts import FillCounts
from kerasimpute.pretrained.method import as_keras
from kerasimpute.tables import ReadOptions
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
        method: `pretrained`, `bridge`, `ratai`, `ratai-two-way`, `cda`, or a baseline: `linear`,
            `last`, `mean`. Or a Keras network of your own; see `docs/layers.md`.
        seed: The same seed gives the same model.
        effort: Multiplies the training time. Above 1, the pretrained model is fine-tuned.
        time, series, columns, ignore, missing, real, timezone, time_format, step: How to read it.
        tag, value, hold, resample, others: Long form, logs of changes, a new step, and drivers.
        delimiter, decimal, encoding, header_row, skip_rows, sheet: How to read a file.
        kinds, max_gap, edges, bounds, circular, interval, flags, clean, gap_lengths: The rules
            for fills.
        add_rows: Whether to return the rows that the time step calls for and the table lacks. By
            default, only for long form and for files.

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
        if is_dask(X):
            raise DataError("fit needs rows in memory: give it X.partitions[0].compute(), say")
        data, rules = self._checked(X), self.rules()
        table = read_frame(data, self.read_options())
        panel = table.panel
        self._predictor = learn(panel, self.method, rules, self.seed, self.effort)
        self._readings = panel.columns
        plain = isinstance(data, pd.DataFrame | np.ndarray)
        self._remember_columns(
            data if plain else pd.DataFrame(columns=table.grid.reader.source.names)
        )
        return self

    def transform(self, X: Any) -> Any:
        """A copy of `X` with its gaps filled. A Dask DataFrame gives a Dask DataFrame."""
        if is_dask(X):
            from kerasimpute.api.distributed import plan_fill

            lazy = plan_fill(X.to_delayed(), *self._for_parts())
            warn_of_absent(lazy.absent)
            return lazy.to_frame(X.divisions)
        return self._filled(X)[0]

    def sample(self, X: Any, n: int) -> list[Any]:
        """`n` copies of `X`, each filled with a draw: what the readings might have been.

        A draw is as rough as the readings. What differs between draws is what is not known.
        """
        check_draws(n, "n")
        if is_dask(X):
            raise DataError("sample needs rows in memory: give it X.compute()")
        without_interval = copy(self)
        without_interval.interval = None
        return without_interval._filled(X, n)

    def stream(self, rows: Iterable[Any] = (), *, delay: int | None = None) -> LiveFill:
        """Fill live rows: iterate over the result, or `push` rows into it. See `LiveFill`."""
        from kerasimpute.api.live import LiveFill

        return LiveFill(*self._for_parts(), rows, delay)

    def fill_folder(self, source: PathName, target: PathName) -> FillCounts:
        """Fill a folder's files, as one record, into another. Dask fills Parquet files."""
        self._check_fitted()
        options, about = self.read_options(self._predictor), self._predictor.metadata
        if not suits_dask(Path(source), options, about.columns):
            table = read_frame(source, options, about.columns, about.step)
            fills, counts = filled_panel(table, self._predictor, rules := self.rules())
            table.save(fills, target, rules.flags)
            return counts

        from kerasimpute.api.distributed import fill_folder

        counts, absent = fill_folder(Path(source), Path(target), *self._for_parts())
        warn_of_absent(absent)
        warn_of(counts)
        return counts

    def save(self, path: PathName) -> None:
        """Write the model as `.keras` or `.onnx`. It keeps the limits, but no other setting."""
        self._check_fitted()
        if self._predictor.metadata.method == "linear" != self.method:
            raise ModelError(
                f"there is no model to save: there were too few rows to train {self.method}, "
                "so fills are by linear interpolation; fit on more rows"
            )
        save_predictor(self._predictor, path)

    def _filled(self, X: Any, draws: int = 0) -> list[Any]:
        """So many draws, or else the fill."""
        model, data, rules = self.fitted(), self._checked(X), self.rules()
        readings, renamed = self._readings, None
        if isinstance(data, pd.DataFrame | np.ndarray) and not self._finds_by_name(data):
            if isinstance(data, pd.DataFrame):
                renamed = [*data.columns, *self._added_names([*map(str, data.columns)])]
                data = data.set_axis(self._labels, axis=1)
            elif self.time is None and self.series is None:
                readings = tuple(self._labels)
        table = read_frame(data, self.read_options(model), readings, model.metadata.step)
        fills, counts, drawn = sample_fills(table.panel, model, rules, draws, self.seed)
        warn_of(counts)
        frames = (
            table.to_frame(one, rules.flags, self.add_rows) for one in (drawn if draws else [fills])
        )
        return [frame.set_axis(renamed, axis=1) if renamed else frame for frame in frames]

    def _for_parts(self) -> tuple[Predictor, Rules, ReadOptions]:
        self._check_fitted()
        options = self.read_options(self._predictor)
        for setting in [Setting("add_rows")] * bool(self.add_rows) + whole_table_settings(options):
            raise DataError(setting, " needs a whole table in memory; leave it out")
        return self._predictor, self.rules(), options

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
        ).new_names


def load(path: PathName, **settings: Any) -> Imputer:
    """A fitted `Imputer` with the model in a `.keras` or `.onnx` file, and these settings."""
    model = load_predictor(path)
    imputer = Imputer(model.metadata.method, **settings)
    imputer._predictor, imputer._readings = model, model.metadata.columns
    imputer._remember_columns(pd.DataFrame(columns=model.metadata.columns))
    return imputer
