import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest

import kerasimpute
from kerasimpute import DataError, ModelError, plots

NAME = r"cost in $\nonsense$"


@pytest.fixture(autouse=True)
def drawable():
    """Every figure that a test makes must also render."""
    plt.switch_backend("agg")
    yield
    for number in plt.get_fignums():
        plt.figure(number).canvas.draw()
    plt.close("all")


@pytest.fixture
def sites():
    hours = pd.date_range("2024-01-01", periods=30, freq="h")
    values = np.random.default_rng(0).normal(size=(60, 2)).cumsum(axis=0)
    values[[3, 4, 50], 0] = np.nan
    return pd.DataFrame(values, hours.append(hours), [NAME, "flow"]).assign(
        site=np.repeat(["a", "b"], 30)
    )


def readings_for(model):
    values = np.random.default_rng(0).normal(size=(40, len(model.metadata.columns)))
    values[20, 0] = np.nan
    return values


def test_the_gap_map_marks_each_gap(sites):
    axes = plots.plot_gaps(sites, series="site").axes[0]
    np.testing.assert_array_equal(axes.collections[-1].get_array(), sites.iloc[:, :2].isna().T)
    assert [label.get_text() for label in axes.get_xticklabels()] == ["a", "b"]
    assert [label.get_text() for label in axes.get_yticklabels()] == [NAME, "flow"]


def test_a_lone_gap_shows_in_a_long_series():
    values = np.random.default_rng(0).normal(size=60_000)
    values[12_345] = np.nan
    shares = plots.plot_gaps(values).axes[0].collections[-1].get_array()
    assert np.flatnonzero(shares).tolist() == [123]


def test_fills_are_drawn_apart_from_readings_inside_their_band(sites):
    filled = kerasimpute.impute(sites, "linear", series="site", interval=0.9, flags=True)
    [axes] = plots.plot_fills(sites, filled, NAME, series="site", series_id="b").axes
    readings, fills = axes.lines
    np.testing.assert_array_equal(readings.get_ydata(), sites[NAME][30:])
    assert (fills.get_xdata()[0], *fills.get_ydata()) == (sites.index[50], filled[NAME].iloc[50])
    assert filled[f"{NAME}_upper"].iloc[50] in axes.collections[0].get_paths()[0].vertices[:, 1]


def test_fills_of_other_rows_or_of_no_such_series_are_refused(sites):
    with pytest.raises(DataError, match="slice both"):
        plots.plot_fills(sites, sites[:-5], series="site")
    with pytest.raises(DataError, match="no series 'c'; try a, b"):
        plots.plot_fills(sites, sites, series="site", series_id="c")


def test_the_attention_map_has_a_row_of_weights_for_each_head(trained):
    model = trained("ratai")
    weights = plots.plot_attention(model, readings_for(model)).axes[0].images[0].get_array()
    np.testing.assert_allclose(weights.sum(axis=1), np.ones(2), atol=1e-5)


def test_gasf_images_are_those_around_the_first_gap(trained):
    model = trained("cda")
    readings, size = readings_for(model), model.segment
    figure = plots.plot_gasf(model, readings)
    before, after = model.images(readings[20 - size // 2 :][:size])
    np.testing.assert_array_equal(figure.axes[1].images[0].get_array(), before[size : 2 * size])
    np.testing.assert_array_equal(
        figure.axes[readings.shape[1]].images[0].get_array(), after[:size]
    )
    with pytest.raises(DataError, match="no segment"):
        plots.plot_gasf(model, readings, start=39)


def test_only_a_keras_model_of_the_right_method_can_be_looked_into(sites):
    with pytest.raises(ModelError, match=r"\.keras file"):
        plots.plot_attention(kerasimpute.Imputer("linear", series="site").fit(sites), sites)


def test_a_numeric_time_is_drawn_as_it_is():
    frame = pd.DataFrame({"time": [10, 10.5, 11, 11.5], "level": [1.5, np.nan, 2.5, 2.0]})
    figure = plots.plot_fills(frame, frame.interpolate(), time="time")
    assert figure.axes[0].lines[0].get_xdata().tolist() == frame["time"].tolist()
