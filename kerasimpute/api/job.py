"""The steps that every job shares: reading, judging, learning, and guarding the inputs."""

from __future__ import annotations

import os
from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, TypeAlias

from kerasimpute.api.observer import Observer
from kerasimpute.api.reading import read_data
from kerasimpute.api.settings import Settings
from kerasimpute.columns.judging import judged
from kerasimpute.columns.kind_doubts import learnt_amounts
from kerasimpute.core.panel import Panel
from kerasimpute.core.predictor import Predictor
from kerasimpute.core.profile import Kind
from kerasimpute.errors import Setting, UsageError
from kerasimpute.evaluation import summary
from kerasimpute.evaluation.series import find_series
from kerasimpute.methods.fitting import learn
from kerasimpute.tables.opening import paths_in

Data: TypeAlias = Any  # whatever `Imputer` takes
Model: TypeAlias = Any  # a fitted `Imputer`, a `Predictor`, or the path of a model's file
MethodName: TypeAlias = str | Callable[..., Any]


class Job:
    """Some data, its settings and any trained model. Each step is taken once, when first needed.

    Args:
        columns: The readings to look for. By default the model's, or else all that are found.

    Attributes:
        inputs: Every file and folder that is read, and so must not be written.
    """

    def __init__(
        self,
        data: Data,
        settings: Settings,
        model: Model | None = None,
        observer: Observer | None = None,
        columns: Sequence[str] = (),
    ) -> None:
        self.data, self.settings, self.observer = data, settings, observer or Observer()
        self.rules, self._model, self._columns = settings.rules(), model, columns
        others = settings.read_options().others
        self.inputs = [Path(path) for one in (data, model, *others) for path in paths_in(one)]

    @cached_property
    def model(self) -> Predictor | None:
        """The trained model that was given."""
        return None if self._model is None else open_model(self._model)

    @property
    def model_name(self) -> str | None:
        if isinstance(self._model, str | os.PathLike):
            return Path(self._model).name
        return self.model.metadata.method if self.model else None

    @property
    def title(self) -> str | None:
        """What the data is called, if it is in files."""
        if not (paths := paths_in(self.data)):
            return None
        more = f" and {len(paths) - 1:,} more" if len(paths) > 1 else ""
        return Path(paths[0]).resolve().name + more

    @property
    def fills_a_folder(self) -> bool:
        """Whether the filled table is several files. A resampled one is always one."""
        paths = paths_in(self.data)
        return not self.settings.resample and (len(paths) > 1 or any(map(os.path.isdir, paths)))

    @cached_property
    def table(self) -> Any:
        options, metadata = (
            self.settings.read_options(self.model),
            self.model and self.model.metadata,
        )
        if options.resample:  # the steps must be summed or averaged as they were in training
            options = replace(options, kinds={**self._learnt_amounts, **options.kinds})
        columns, step = (metadata.columns, metadata.step) if metadata else ((), None)
        with self.observer.step("Reading"):
            return read_data(self.data, options, self._columns or columns, step)

    @cached_property
    def panel(self) -> Panel:
        """The table's readings, with their kinds and faults."""
        panel = self.table.panel
        amounts = {name: kind for name, kind in self._learnt_amounts.items() if kind == Kind.AMOUNT}
        panel = judged(replace(panel, kinds={**amounts, **panel.kinds}), self.rules)
        self.observer.tell(summary.what_was_read(self.table.description))
        return panel

    @cached_property
    def _learnt_amounts(self) -> dict[str, Kind]:
        if self.model is None:
            return {}
        metadata = self.model.metadata
        return learnt_amounts(dict(zip(metadata.columns, metadata.known_profiles, strict=True)))

    @cached_property
    def predictor(self) -> Predictor:
        """What fills the table: the given model, or one that is learnt from it."""
        return self.model or self.learn(only_for_gaps=True)

    def learn(self, **when: bool) -> Predictor:
        """`when` is passed to `methods.fitting.learn`."""
        panel, method, effort = self.panel, self.settings.method, self.settings.effort
        with self.observer.step("Learning") as progress:
            predictor = learn(
                panel, method, self.rules, self.settings.seed, effort, progress, **when
            )
        self.observer.tell(summary.what_was_learnt(predictor.metadata, method, effort))
        return predictor

    def charted(self, report: object, series: Hashable | list[Hashable]) -> list[int]:
        """The places of the series that a report must chart. Ask before the long work."""
        names = series if isinstance(series, list) else [] if series is None else [series]
        if names and report is None:
            raise UsageError(Setting("report_series"), " needs ", Setting("report", "report.html"))
        return find_series(self.table.panel, names)


def open_model(model: Model) -> Predictor:
    if isinstance(model, str | os.PathLike):
        from kerasimpute.methods.loading import load_predictor  # `describe` needs no onnxruntime

        return load_predictor(model)
    return model.fitted() if hasattr(model, "fitted") else model


def settings_for(model: Model | None, method: MethodName, given: dict[str, Any]) -> Settings:
    """The keywords of a call, on top of the settings of an `Imputer` that is its model."""
    keywords = model.keywords() if isinstance(model, Settings) else {}
    keywords.update(given, method=method)
    return Settings(**keywords)
