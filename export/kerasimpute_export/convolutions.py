"""Give convolutions in loops the form that onnxruntime's blocked kernels take."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
from onnx import GraphProto, NodeProto, TensorProto, helper, numpy_helper

_SAME_3_BY_3 = {"group": 1, "dilations": [1, 1], "strides": [1, 1], "kernel_shape": [3, 3]}
_SAME_3_BY_3 |= {"pads": [1, 1, 1, 1], "auto_pad": b"NOTSET"}


def quicken_convolutions(graph: GraphProto) -> None:
    """Copy the weights into each loop's body, and turn `ConvTranspose` into `Conv` where equal.

    The fast kernels need a plain `Conv` whose weights are in its own graph, not an outer one.
    """
    constants = {tensor.name: tensor for tensor in graph.initializer}
    moved = set()
    for body in (node.attribute[0].g for node in graph.node if node.op_type == "Loop"):
        for node in body.node:
            if node.op_type.startswith("Conv") and constants.keys() >= set(node.input[1:]):
                moved.update(node.input[1:])
                body.initializer.extend(_take_weights(node, constants))
    for name in moved.difference(_inputs(graph)):  # or onnxruntime would warn of it at each load
        graph.initializer.remove(constants[name])


def _take_weights(node: NodeProto, constants: dict[str, TensorProto]) -> list[TensorProto]:
    weights = [numpy_helper.to_array(constants[name]) for name in node.input[1:]]
    settings = {one.name: helper.get_attribute_value(one) for one in node.attribute}
    if node.op_type == "ConvTranspose" and settings == _SAME_3_BY_3:
        node.op_type, weights[0] = "Conv", np.flip(weights[0], (2, 3)).swapaxes(0, 1)
    node.input[1:] = [f"{node.output[0]}/weights_{at}" for at in range(len(weights))]
    return list(map(numpy_helper.from_array, weights, node.input[1:]))


def _inputs(graph: GraphProto) -> Iterator[str]:
    for node in graph.node:
        yield from node.input
        for attribute in node.attribute:
            yield from _inputs(attribute.g)
