"""Matplotlib figures of gaps, of fills, and of what RATAI and CDA do inside.

Each function takes `Imputer`'s settings for reading a table, such as `time` and `series`, and
returns a figure to show, change or save.
"""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.dates import ConciseDateFormatter
from matplotlib.figure import Figure

from kerasimpute.api.job import Data, Job, Model, open_model
from kerasimpute.api.settings import Settings
from kerasimpute.core.limits import angle_limits
from kerasimpute.errors import DataError, ModelError
from kerasimpute.evaluation.timeline import unrolled_band
from kerasimpute.tables import Panel
from kerasimpute.tables.options import find_columns

READING, FILL, BAND = "#2166ac", "#d95f02", "#f6c9a3"
MAP_POINTS = 600  # across the gap map: about one a pixel, so that no gap is drawn too thin to see
MOST_LABELS = 40  # on an axis, before they would overlap
MOST_PANELS = 12  # in a figure that still fits a page
MAP_COLOURS = LinearSegmentedColormap.from_list("missing", [BAND, FILL, "#7f2704"]).with_extremes(
    under="#eef2f6"
)


def plot_gaps(data: Data, **settings: Any) -> Figure:
    """A map of the gaps: a line for each column, with time across and the series side by side."""
    table = Job(data, Settings(**settings)).table
    panel = table.panel
    missing = np.isnan(panel.values[:])
    rows, width = missing.shape
    edges = np.unique(np.linspace(0, rows, MAP_POINTS + 1).astype(int))
    shares = np.add.reduceat(missing, edges[:-1], dtype=float) / np.diff(edges)[:, None]

    figure, axes = plt.subplots(
        figsize=(10, 1.5 + min(width, MOST_LABELS) / 5), layout="constrained"
    )
    if len(panel.series) == 1:
        times = table.time_axis().at(np.arange(rows), panel.edges)
        x = np.append(times, times[-1] + (times[-1] - times[0]) / max(rows - 1, 1))[edges]
    else:
        x = edges
        _label(axes.xaxis, (panel.edges[:-1] + panel.edges[1:]) / 2, panel.series, most=12)
        if len(panel.series) <= MOST_LABELS:
            axes.vlines(panel.edges[1:-1], 0, width, color="black", linewidth=0.8)
    mesh = axes.pcolormesh(x, np.arange(width + 1), shares.T, cmap=MAP_COLOURS, vmin=1e-9, vmax=1)
    _label(axes.yaxis, np.arange(width) + 0.5, panel.columns)
    axes.invert_yaxis()
    _shorten_dates(axes, x)
    figure.colorbar(mesh, label="share missing")
    return figure


def plot_fills(
    data: Data,
    filled: Data,
    columns: str | Sequence[str] = (),
    *,
    series_id: Hashable = None,
    **settings: Any,
) -> Figure:
    """Each column's readings and fills over time, with the interval if `filled` has one.

    Args:
        data: The table with its gaps.
        filled: What `impute` or `transform` made of it.
        columns: The columns to draw. By default, the twelve with the most gaps.
        series_id: The series to draw. By default, the first.
    """
    table = Job(data, Settings(**settings)).table
    panel = table.panel
    rows = _series_rows(panel, series_id)
    times, readings = (
        table.time_axis().at(np.arange(rows.start, rows.stop), panel.edges),
        panel.values[rows],
    )
    chosen = find_columns(
        [columns] if isinstance(columns, str) else columns, panel.columns, "columns"
    )
    gappiest = np.argsort(-np.isnan(readings).sum(axis=0), kind="stable")[:MOST_PANELS]
    chosen = chosen or sorted(gappiest)
    results = _results(filled, [panel.columns[at] for at in chosen], settings, panel, rows)

    size = (10, 0.6 + 1.7 * len(chosen))
    figure, grid = plt.subplots(
        len(chosen), sharex=True, squeeze=False, figsize=size, layout="constrained"
    )
    for axes, column in zip(grid[:, 0], chosen, strict=True):
        name = panel.columns[column]
        band = [results[end] for end in (f"{name}_lower", f"{name}_upper") if end in results]
        _draw_fills(axes, times, readings[:, column], results[name], band)
        axes.set_ylabel(name, parse_math=False)
    _shorten_dates(grid[-1, 0], times)
    figure.legend(*grid[0, 0].get_legend_handles_labels(), loc="outside upper right", ncols=3)
    return figure


def plot_attention(
    model: Model, data: Data, *, series_id: Hashable = None, **settings: Any
) -> Figure:
    """How much RATAI's attention weighs each row that it reads, on average."""
    ratai, readings = _model_and_readings(
        model, "attention_map", "ratai", data, series_id, settings
    )
    weights, (asking, attended) = ratai.attention_map(readings), ratai.attention_labels()
    figure, axes = plt.subplots(figsize=(5.5, 4.5), layout="constrained")
    drawn = axes.imshow(weights, vmin=0, cmap="Blues", aspect="auto")
    figure.colorbar(drawn, label="mean attention weight")
    for axis, rows in ((axes.xaxis, attended), (axes.yaxis, asking)):
        _label(axis, np.arange(len(rows)), rows, most=8)
    axes.set(xlabel="row attended to", ylabel="query")
    return figure


def plot_gasf(
    model: Model,
    data: Data,
    start: int | None = None,
    *,
    series_id: Hashable = None,
    **settings: Any,
) -> Figure:
    """A segment's GASF image, a square for each column, before and after CDA repairs it.

    `start` is the segment's first row in its series. By default it lies around the first gap.
    """
    cda, readings = _model_and_readings(model, "images", "cda", data, series_id, settings)
    size, names = cda.segment, cda.metadata.columns[:MOST_PANELS]
    if start is None:
        first_gap = int(np.isnan(readings[:, : len(names)]).any(axis=1).argmax())
        start = max(0, min(first_gap - size // 2, len(readings) - size))
    if not 0 <= start <= len(readings) - size:
        raise DataError(f"no segment of {size} rows starts at {start}: there are {len(readings)}")
    images = cda.images(readings[start : start + size])

    figsize = (2 + 1.3 * len(names), 3.6)
    figure, grid = plt.subplots(2, len(names), squeeze=False, figsize=figsize, layout="constrained")
    for row, image, label in zip(grid, images, ("before", "after"), strict=True):
        for axes, square in zip(row, image.reshape(-1, size, size), strict=False):
            drawn = axes.imshow(square, vmin=-1, vmax=1, cmap="RdBu_r")
            axes.set(xticks=[], yticks=[])
        row[0].set_ylabel(label)
    for axes, name in zip(grid[0], names, strict=True):
        axes.set_title(name, fontsize="medium", parse_math=False)
    figure.colorbar(drawn, ax=grid, label="cos(φᵢ + φⱼ)")
    figure.suptitle(f"Rows {start} to {start + size - 1}")
    return figure


def _draw_fills(
    axes: Axes, times: np.ndarray, readings: np.ndarray, filled: np.ndarray, band: list[np.ndarray]
) -> None:
    gaps = np.isnan(readings)
    if band:
        ends = unrolled_band(filled, band[0], band[1], angle_limits(readings).turn)
        lower, upper = (np.where(gaps, end, readings) for end in ends)
        # Pinned to the readings on either side, so that a gap of one row has a band too.
        near = np.convolve(gaps, np.ones(3))[1:-1] > 0
        axes.fill_between(times, lower, upper, where=near, color=BAND, label="interval")
    axes.plot(times, readings, ".-", color=READING, linewidth=0.8, markersize=2, label="reading")
    axes.plot(times[gaps], filled[gaps], ".", color=FILL, label="fill")


def _results(
    filled: Data, names: list[str], settings: dict[str, Any], panel: Panel, rows: slice
) -> dict[str, np.ndarray]:
    """The named columns of `filled` and any intervals' ends, on the same grid as `panel`."""
    labels = set(map(str, getattr(filled, "columns", ())))
    ends = [end for name in names for end in (f"{name}_lower", f"{name}_upper") if end in labels]
    settings = settings | {"columns": [*names, *ends]}
    result = Job(filled, Settings(**settings)).table.panel
    if not np.array_equal(result.edges, panel.edges):
        raise DataError("`filled` does not have the rows of `data`; slice both in the same way")
    return dict(zip(result.columns, result.values[rows].T, strict=True))


def _model_and_readings(
    model: Model, view: str, method: str, data: Data, series_id: Hashable, settings: dict[str, Any]
) -> tuple[Any, np.ndarray]:
    predictor = open_model(model)
    if not hasattr(predictor, view):
        raise ModelError(
            f"this plot looks inside a Keras model of method {method!r}; train one, or load it "
            "from a .keras file"
        )
    panel = Job(data, Settings(**settings), predictor).table.panel
    return predictor, panel.values[_series_rows(panel, series_id)]


def _series_rows(panel: Panel, series_id: Hashable) -> slice:
    ids = [str(name) for name in panel.series]
    if series_id is not None and str(series_id) not in ids:
        raise DataError(f"there is no series {series_id!r}; try {', '.join(ids[:5])}")
    index = 0 if series_id is None else ids.index(str(series_id))
    return slice(*panel.edges[index : index + 2])


def _shorten_dates(axes: Axes, x: np.ndarray) -> None:
    if x.dtype.kind == "M":
        axes.xaxis.set_major_formatter(ConciseDateFormatter(axes.xaxis.get_major_locator()))


def _label(
    axis: Any, places: np.ndarray, names: Sequence[Hashable], most: int = MOST_LABELS
) -> None:
    every = -(-len(names) // most)
    axis.set_ticks(places[::every], [str(name) for name in names[::every]], parse_math=False)
