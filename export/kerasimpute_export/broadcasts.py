"""Spare onnxruntime from broadcasting along a short last axis, where it makes a call a row."""

from __future__ import annotations

from onnx import GraphProto, TensorProto, helper

_ELEMENTWISE = {"Add", "Sub", "Mul", "Div", "Min", "Max", "Greater", "Less"}
SHORT_AXIS = range(2, 24)  # a scalar has its own fast path, and a long row outweighs its call


def expand_short_constants(graph: GraphProto) -> None:
    """Give each column's constant the other operand's whole shape first, which is quick."""
    short = {
        tensor.name
        for tensor in graph.initializer
        if tensor.data_type in (TensorProto.FLOAT, TensorProto.DOUBLE)
        and tensor.dims
        and tensor.dims[-1] in SHORT_AXIS
    }
    nodes = []
    for node in graph.node:
        is_short = [name in short for name in node.input]
        if node.op_type in _ELEMENTWISE and sorted(is_short) == [False, True]:
            at = is_short.index(True)
            shape, expanded = (f"{node.output[0]}/{part}" for part in ("shape", "expanded"))
            nodes.append(helper.make_node("Shape", [node.input[1 - at]], [shape]))
            nodes.append(helper.make_node("Expand", [node.input[at], shape], [expanded]))
            node.input[at] = expanded
        nodes.append(node)
    del graph.node[:]
    graph.node.extend(nodes)
