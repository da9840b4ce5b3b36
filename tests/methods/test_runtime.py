import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kerasimpute.errors import ModelError
from kerasimpute.methods.runtime import OnnxModel


def gappy(model, rows=30):
    rng = np.random.default_rng(rows)
    readings = rng.normal(size=(1, rows, len(model.metadata.columns)))
    return np.where(rng.random(readings.shape) < 0.3, np.nan, readings)


def with_metadata(path, **changes):
    model = onnx.load(path)
    metadata = {entry.key: entry.value for entry in model.metadata_props} | changes
    onnx.helper.set_model_props(model, {key: text for key, text in metadata.items() if text})
    return model.SerializeToString()


def test_a_pickled_model_gives_the_same_fills(ratai_onnx):
    model = OnnxModel(ratai_onnx)
    copy = pickle.loads(pickle.dumps(model))
    assert copy.metadata == model.metadata
    np.testing.assert_array_equal(copy.fill(gappy(model)), model.fill(gappy(model)))


@pytest.mark.parametrize("shared_runs", [0, 100], ids=["a session each", "one session"])
def test_threads_can_share_a_model(ratai_onnx, monkeypatch, shared_runs):
    monkeypatch.setattr("kerasimpute.core.onnx_session.SHARED_RUNS", shared_runs)
    model = OnnxModel(ratai_onnx)
    inputs = [gappy(model, rows) for rows in range(1, 17)]
    with ThreadPoolExecutor(4) as pool:
        for readings, result in zip(inputs, pool.map(model.fill, inputs), strict=True):
            np.testing.assert_array_equal(result, model.fill(readings))


def test_readings_of_the_wrong_width_are_refused(ratai_onnx):
    with pytest.raises(ModelError, match=r"shape \(1, 5, 99\)"):
        OnnxModel(ratai_onnx).fill(np.zeros((1, 5, 99)))


def test_a_users_own_metadata_does_no_harm(ratai_onnx):
    assert (
        OnnxModel(with_metadata(ratai_onnx, site="roof")).metadata == OnnxModel(ratai_onnx).metadata
    )


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"format_version": "99"}, "upgrade kerasimpute"),
        ({"format_version": None}, "not a kerasimpute model"),
        ({"columns": "["}, "metadata is damaged"),
        ({"checksum": None}, "damaged or changed"),
    ],
)
def test_newer_foreign_and_damaged_metadata_is_refused(ratai_onnx, changes, message):
    with pytest.raises(ModelError, match=message):
        OnnxModel(with_metadata(ratai_onnx, **changes))


@settings(derandomize=True, max_examples=20, deadline=None)
@given(share=st.floats(0, 0.95), cut=st.booleans())
def test_a_cut_file_or_a_changed_bit_is_refused(ratai_onnx, share, cut):
    content = bytearray(ratai_onnx.read_bytes())
    place = int(share * len(content))
    content[place] ^= 1
    with pytest.raises(ModelError, match="cannot load"):
        OnnxModel(bytes(content[:place] if cut else content))


def test_a_model_that_reads_other_files_is_refused(ratai_onnx, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    onnx.save(onnx.load(ratai_onnx), "split.onnx", save_as_external_data=True, size_threshold=0)
    with pytest.raises(ModelError, match="other files"):
        OnnxModel("split.onnx")
