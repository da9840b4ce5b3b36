import numpy as np
import pytest
from keras import ops

from kerasimpute.core.gaps import interpolate
from kerasimpute.errors import DataError, ModelError
from kerasimpute.layers.missing_cells import MissingCells, missing_positions
from kerasimpute.layers.time_ops import gap_edges
from kerasimpute.models import ResidualCDA, ResidualRATAI
from kerasimpute.models.residual.first_fill import FirstFill


def random_model(kind, channels=3, **options):
    model, rng = kind(**options), np.random.default_rng(0)
    model.build_network(channels)
    for weight in model.trainable_weights + [unit.cross_kernel for unit in model.first_fill.units]:
        weight.assign(rng.normal(0, 0.2, weight.shape))
    return model


def line_and_edges(values, known, look_ahead=True):
    edges = gap_edges(ops.convert_to_tensor(known), look_ahead=look_ahead)
    return edges.interpolate(values * known), edges


def estimates(model, values, known):
    line, edges = line_and_edges(values, known, model.sides == 2)
    return np.array(model.estimate_with_scale(values * known, known, None, line, edges))


def walks(shape, missing=0.3):
    rng = np.random.default_rng(1)
    values = rng.normal(0, 0.1, shape).cumsum(axis=1).astype("float32")
    return values, (rng.random(shape) > missing).astype("float32")


def fitted_first_fill(values, known, **options):
    layer = FirstFill(**options)
    layer.build(values.shape)
    line, edges = line_and_edges(values, known)
    layer.adapt(np.array(line), edges, values, 1 - known, known.sum(axis=(0, 1)))
    return layer


def test_the_first_fill_follows_a_related_column_at_any_level_and_ignores_a_stranger():
    values, known = walks((8, 200, 3))
    values[..., 1], known[..., 1] = -2 * values[..., 0], 1
    layer = fitted_first_fill(values, known)
    values += np.array([5, 1, 0], "float32")
    line, edges = line_and_edges(values, known)
    fill = np.array(layer(line, known, edges).rounds[-1])
    ratios = np.std(fill - values, axis=(0, 1))[::2] / np.std(line - values, axis=(0, 1))[::2]
    assert ratios[0] < 0.1
    assert ratios[1] == pytest.approx(1, abs=0.01)
    np.testing.assert_array_equal(fill[known > 0], values[known > 0])


@pytest.mark.parametrize(("channels", "imputation_unit"), [(1, True), (3, False)])
def test_with_no_other_column_or_no_unit_the_first_fill_is_the_line(channels, imputation_unit):
    values, known = walks((2, 50, channels))
    layer = fitted_first_fill(values, known, imputation_unit=imputation_unit)
    line, edges = line_and_edges(values, known)
    np.testing.assert_array_equal(layer(line, known, edges).rounds[-1], line)


def test_an_untrained_model_gives_the_line():
    model, (values, known) = ResidualCDA(), walks((2, 30, 2))
    model.build_network(2)
    line = interpolate(np.where(known > 0, values, np.nan))
    np.testing.assert_allclose(estimates(model, values, known)[0], line, atol=1e-6)


@pytest.mark.parametrize("two_way", [False, True])
def test_later_rows_change_a_fill_only_if_two_way(two_way):
    model, (values, known) = random_model(ResidualRATAI, two_way=two_way), walks((2, 60, 3))
    known[0, :45, 0] = 0  # a column whose first reading is yet to come
    whole, cut = estimates(model, values, known), estimates(model, values[:, :40], known[:, :40])
    assert np.allclose(whole[:, :, :40], cut, atol=1e-4) is not two_way


@pytest.mark.parametrize("attention", [True, False])
def test_only_readings_are_attended_to(attention):
    model = random_model(ResidualRATAI, 1, lags=(1, 2, 9), attention=attention)
    known = np.array([1, 1, 1, 0, 0], "float32").reshape(1, 5, 1)
    line, edges = line_and_edges(walks(known.shape)[0], known, look_ahead=False)
    cells = MissingCells(missing_positions(known)[1:], edges)
    inputs = model.inputs(model.first_fill(line, known, edges), known, cells)
    weights = np.array(model._attend(inputs, model.first_state(inputs))[2])[:, 0]
    np.testing.assert_array_equal(weights > 1e-6, [[False, True, True], [False, True, False]])
    assert np.isclose(weights[0, 1], 0.5, atol=1e-4) is not np.bool_(attention)


def test_the_image_does_not_show_a_segments_sign():
    model = random_model(ResidualCDA)
    segment, state = walks((4, model.segment, 2))[0], np.zeros((4, model.units), "float32")
    up, down, other = (
        model.encode({"segment": x}, state)[0] for x in (segment, -segment, segment**2)
    )
    np.testing.assert_allclose(up, down, atol=1e-5)
    assert not np.allclose(up, other, atol=1e-2)


@pytest.mark.parametrize("method", ["ratai", "ratai-two-way", "cda"])
def test_a_trained_method_beats_its_baseline(method, trained, complete_table):
    truth = complete_table[["temperature", "pressure"]]
    gappy = complete_table.mask(np.random.default_rng(0).random(complete_table.shape) < 0.2)
    baseline = gappy.ffill() if method == "ratai" else gappy.interpolate()
    errors = (trained(method).predict(gappy)[:, :2] - truth).std()
    assert (errors < 0.7 * (baseline[truth.columns] - truth).std()).all()


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        (ResidualRATAI, {"two_way": True, "lags": (2, 5), "attention": False, "units": 4}),
        (ResidualCDA, {"gasf": False, "imputation_unit": False}),
    ],
)
def test_options_survive_the_config(kind, options):
    copy = kind.from_config(kind(**options).get_config())
    assert {name: getattr(copy, name) for name in options} == options


@pytest.mark.parametrize("options", [{"lags": ()}, {"lags": (0, 1)}, {"units": 0}])
def test_refuses_impossible_sizes(options):
    with pytest.raises(DataError, match="1 or more"):
        ResidualRATAI(**options)


def test_the_attention_map_needs_a_gap_and_an_attention(trained, complete_table, monkeypatch):
    with pytest.raises(DataError, match="with a gap"):
        trained("ratai").attention_map(complete_table)
    monkeypatch.setattr(trained("ratai"), "attention", False)
    with pytest.raises(ModelError, match="attention=False"):
        trained("ratai").attention_map(complete_table)
