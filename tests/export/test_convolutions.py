import numpy as np
import onnx
import onnxruntime
import pytest

from kerasimpute_export.convolutions import quicken_convolutions

# The bias is also used after the loop, so it must stay in the outer graph too.
MODEL = """
<ir_version: 8, opset_import: ["": 17]>
twice (float[1, 2, 5, 2] start) => (float[1, 2, 5, 2] end) <int64 turns = {2}> {
    last = Loop(turns, "", start) <
        body = turn (int64 count, bool going, float[1, 2, 5, 2] before)
            => (bool still_going, float[1, 2, 5, 2] after) {
            still_going = Identity(going)
            after = ConvTranspose <group = 1, dilations = [1, 1], strides = [1, 1],
                kernel_shape = [3, 3], pads = PADS, auto_pad = "NOTSET"> (before, kernel, bias)
        }>
    end = Add(last, bias)
}
"""


@pytest.mark.parametrize(
    ("pads", "operator"), [([1, 1, 1, 1], "Conv"), ([0, 0, 2, 2], "ConvTranspose")]
)
def test_a_loop_holds_its_own_kernels_and_gives_what_it_gave(pads, operator):
    rng = np.random.default_rng(0)
    model = onnx.parser.parse_model(MODEL.replace("PADS", str(pads)))
    for name, shape in (("kernel", (2, 2, 3, 3)), ("bias", (2,))):
        model.graph.initializer.append(onnx.numpy_helper.from_array(rng.random(shape, "f"), name))
    inputs = {"start": rng.random((1, 2, 5, 2), "f")}

    def run():
        return onnxruntime.InferenceSession(model.SerializeToString()).run(None, inputs)

    expected = run()
    quicken_convolutions(model.graph)
    assert model.graph.node[0].attribute[0].g.node[-1].op_type == operator
    assert [tensor.name for tensor in model.graph.initializer] == ["turns", "bias"]
    np.testing.assert_allclose(run(), expected, rtol=1e-5)
