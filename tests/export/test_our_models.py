import numpy as np
import onnx
import onnxruntime
import pytest

from kerasimpute.errors import ModelError
from kerasimpute.models import RATAI
from kerasimpute_export import export
from kerasimpute_export.trace import trace
from kerasimpute_export.verify import verify


def test_the_file_declares_what_the_docs_say(bridge_onnx):
    onnx.checker.check_model(bridge_onnx)
    session = onnxruntime.InferenceSession(bridge_onnx)
    (readings, clock), outputs = session.get_inputs(), session.get_outputs()
    assert (clock.name, clock.type) == ("clock", "optional(tensor(double))")
    assert [value.name for value in (readings, *outputs)] == ["readings", "filled", "spread"]
    for value in (readings, *outputs):
        assert (value.type, value.shape[:2]) == ("tensor(double)", ["batch", "time"])


def test_the_clock_is_used_if_given_and_nan_means_none(bridge_onnx):
    session = onnxruntime.InferenceSession(bridge_onnx)
    readings = np.full((2, 24, session.get_inputs()[0].shape[2]), np.nan)

    def filled(**clock):
        return session.run(["filled"], {"readings": readings, **clock})[0]

    np.testing.assert_array_equal(filled(), filled(clock=np.full((1, 1), np.nan)))
    assert (filled() != filled(clock=3600.0 * np.arange(48).reshape(2, 24))).any()


def test_an_untrained_model_is_refused(tmp_path):
    with pytest.raises(ModelError, match="not been trained"):
        export(RATAI(), tmp_path / "model.onnx")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(("output", "factor"), [("filled", 1 + 1e-9), ("spread", 1.1)])
def test_a_slightly_wrong_conversion_is_caught(trained, ratai_onnx, output, factor):
    model = onnx.load(ratai_onnx)
    [last] = (node for node in model.graph.node if output in node.output)
    last.output[0] = "right"
    model.graph.initializer.append(onnx.numpy_helper.from_array(np.array(factor), "factor"))
    model.graph.node.append(onnx.helper.make_node("Mul", ["right", "factor"], [output]))
    with pytest.raises(ModelError, match=f"disagrees with Keras on `{output}`"):
        verify(trace(trained("ratai")), model.SerializeToString())
