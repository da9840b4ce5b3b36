"""The steps that every job shares: reading, judging, learning, and guarding the inputs."""

from __future__ import annotations

import os
from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, TypeAlias

from kerasimpute.api.config import read_config
from kerasimpute.api.databases import (
    is_table_name,
    names_database,
    previous_of,
    refuse_urls,
    source_of,
)
from kerasimpute.api.observer import Observer
from kerasimpute.api.overrides import Overrides
from kerasimpute.api.reading import read_data
from kerasimpute.api.settings import KEYWORDS, PathName, Settings
from kerasimpute.columns.judging import judged
from kerasimpute.columns.kind_doubts import learnt_amounts
from kerasimpute.core.panel import Panel
from kerasimpute.core.predictor import Predictor
from kerasimpute.core.profile import Kind
from kerasimpute.core.rules import Rules
from kerasimpute.errors import Setting, UsageError
from kerasimpute.evaluation import summary
from kerasimpute.evaluation.series import find_series
from kerasimpute.methods.fitting import learn
from kerasimpute.methods.holidays.dates import parse_holidays
from kerasimpute.tables.database.address import TableAddress
from kerasimpute.tables.opening import paths_in

Data: TypeAlias = Any  # whatever `Imputer` takes
Model: TypeAlias = Any  # a fitted `Imputer`, a `Predictor`, or the path of a model's file
MethodName: TypeAlias = str | Callable[..., Any]


class Job:
    """Some data, its settings and any trained model. Each step is taken once, when first needed.

    Args:
        columns: The readings to look for. By default the model's, or else all that are found.
        config: The file that the settings came from.

    Attributes:
        read_files: The files and folders that the fills depend on, but for the previous output.
        inputs: Those, the configuration and a SQLite file, none of which may be written.
    """

    def __init__(
        self,
        data: Data,
        settings: Settings,
        model: Model | None = None,
        observer: Observer | None = None,
        columns: Sequence[str] = (),
        config: PathName | None = None,
    ) -> None:
        refuse_urls(model=model, **settings.keywords())
        self.settings, self.observer = settings, observer or Observer()
        self.data = source_of(data, settings)
        self._rules, self.model_source, self._columns = settings.rules(), model, columns
        self.overrides = Overrides(settings, previous_of(self.data, settings.previous))
        parse_holidays(settings.holidays)
        read = (
            self.data,
            model,
            *settings.read_options().others,
            settings.exclude,
            settings.holidays,
        )
        self.read_files = [
            Path(path) for one in read for path in paths_in(one) if Path(path).exists()
        ]
        self.inputs = [*self.read_files, *map(Path, paths_in(config))]
        if isinstance(self.data, TableAddress) and self.data.database.path:
            self.inputs.append(self.data.database.path)

    @cached_property
    def rules(self) -> Rules:
        """A flagged table keeps its flags, or its new fills would pass for readings."""
        flags = self._rules.flags or bool(self.table.description.flagged)
        return replace(self._rules, flags=flags)

    @cached_property
    def model(self) -> Predictor | None:
        """The trained model that was given."""
        return None if self.model_source is None else open_model(self.model_source)

    @property
    def model_name(self) -> str | None:
        if isinstance(self.model_source, str | os.PathLike):
            return Path(self.model_source).name
        return self.model.metadata.method if self.model else None

    @property
    def title(self) -> str | None:
        """What the data is called, if it is in files or a database."""
        if isinstance(self.data, TableAddress):
            return self.data.name or "a query"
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
        panel = self.overrides.take_out(self.table, self.rules)
        amounts = {name: kind for name, kind in self._learnt_amounts.items() if kind == Kind.AMOUNT}
        panel = judged(replace(panel, kinds={**amounts, **panel.kinds}), self.rules)
        self.overrides.compare(panel, self.rules)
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


def job_for(
    data: Data,
    model: Model | None,
    given: dict[str, Any],
    observer: Observer | None = None,
    learns: bool = False,
) -> Job:
    """The job for a call's keywords. They win over those of its `config`, and those over the
    settings of an `Imputer` that is its model. A `method` of None is not given. A job that
    always `learns` takes no model from its `config`.
    """
    given = {name: value for name, value in given.items() if name != "method" or value}
    config = given.pop("config", None)
    configured = {} if config is None else _configured(config, data, given)
    if model is None and "method" not in given and not learns:
        model = configured.get("model")
    keywords = model.keywords() if isinstance(model, Settings) else {}
    keywords.update({name: configured[name] for name in configured if name in KEYWORDS}, **given)
    return Job(data, Settings(**keywords), model, observer, config=config)


def _configured(config: PathName, data: Data, given: dict[str, Any]) -> dict[str, Any]:
    """A configuration's settings, less those that the data or a keyword has overruled."""
    configured, is_database = read_config(config), names_database(data)
    if not is_database or given.keys() & {"table", "query"}:
        configured.pop("table", None)
        configured.pop("query", None)
    if is_database and is_table_name(configured.get("previous")):  # and no path beside the file
        configured["previous"] = os.path.relpath(configured["previous"], Path(config).parent)
    return configured
