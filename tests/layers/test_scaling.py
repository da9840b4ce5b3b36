import numpy as np
import pytest

from kerasimpute.core.limits import Limits
from kerasimpute.layers.scaling import Scaling


def adapted(limits, readings=(1.0, 2.0, 3.0)):
    scaling = Scaling([limits], look_ahead=True)
    scaling.adapt(np.array(readings)[:, None])
    return scaling


def encode(scaling, readings):
    return scaling.encode(np.array(readings, float)[None, :, None])


def decode(scaling, estimates, line=None):
    channels = encode(scaling, estimates)[0]
    return np.ravel(
        scaling.decode(channels, channels if line is None else encode(scaling, line)[0])
    )


def test_fine_detail_survives_float32():
    readings = [101325.113, 101325.123, 101325.134]
    np.testing.assert_allclose(decode(adapted(Limits(), readings), readings), readings, 0, 1e-8)


@pytest.mark.parametrize("low", [0.0, -180.0])
def test_angles_come_back_in_their_own_turn(low):
    angles = low + np.array([0.5, 10, 90, 180, 270, 359.5])
    scaling = adapted(Limits(low, low + 360, circular=True), angles)
    np.testing.assert_allclose(decode(scaling, angles), angles, atol=0.01)


def test_a_lone_far_reading_is_hidden_but_a_new_level_is_believed():
    scaling = adapted(Limits())
    assert np.ravel(encode(scaling, [1, 900, 3, np.inf, np.nan])[1]).tolist() == [1, 0, 1, 0, 0]
    assert np.ravel(encode(scaling, [900, 901, 1e9, 902])[1]).tolist() == [1, 1, 0, 1]


@pytest.mark.parametrize(("stated", "beside_frost"), [(False, -3), (True, 0)])
def test_only_a_stated_limit_holds_against_the_readings(stated, beside_frost):
    scaling = adapted(Limits(low=0.0, stated=stated))
    assert decode(scaling, [-3, -3], line=[0, -2]) == pytest.approx([0, beside_frost], abs=1e-5)
