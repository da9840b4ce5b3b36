import numpy as np
import onnx
import onnxruntime

from kerasimpute_export.loops import hoist_invariants

# Three times over: total += sqrt(step) * 2, where `step` is carried along unchanged.
MODEL = """
<ir_version: 8, opset_import: ["": 17]>
sum (float[2] start, float[2] step) => (float[2] total, float[2] last_step)
<int64 turns = {3}> {
    total, last_step = Loop(turns, "", start, step) <
        body = turn (int64 count, bool going, float[2] before, float[2] same)
            => (bool still_going, float[2] after, float[2] still_same) {
            still_going = Identity(going)
            root = Sqrt(same)
            twice = Add(root, root)
            after = Add(before, twice)
            still_same = Identity(same)
        }>
}
"""


def test_what_never_changes_is_worked_out_before_the_loop():
    model = onnx.parser.parse_model(MODEL)
    hoist_invariants(model.graph)
    loop = model.graph.node[-1]
    assert list(loop.input) == ["turns", "", "start"]
    assert [node.output[0] for node in loop.attribute[0].g.node] == ["still_going", "after"]
    session = onnxruntime.InferenceSession(model.SerializeToString())
    outputs = session.run(None, {"start": np.float32([1, 0]), "step": np.float32([4, 9])})
    np.testing.assert_array_equal(outputs, [[13, 18], [4, 9]])
