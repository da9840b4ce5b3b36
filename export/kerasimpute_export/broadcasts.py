"""Spare onnxruntime from broadcasting along a short last axis, where it makes a call a row."""

from __future__ import annotations

from tf2onnx.graph import Graph, Node

_ELEMENTWISE = {"AddV2", "Sub", "Mul", "RealDiv", "Minimum", "Maximum", "Greater", "Less"}
_FREE = -1  # the size of an axis that is not fixed, as the columns are in a graph for any table
# A scalar has its own fast path, and a long row outweighs its call.
SHORT_AXIS = (_FREE, *range(2, 24))


def quicken_broadcasts(graph: Graph, nodes: list[Node]) -> list[Node]:
    """Give a value for each column the whole `[batch, time, column]` shape first. That is quick."""
    for node in nodes:
        for at in (0, 1) if node.type in _ELEMENTWISE else ():
            row, whole = node.input[at], node.input[1 - at]
            *leading, last = graph.get_shape(row) or [1]
            has_rows = graph.get_rank(whole) == 3 and graph.get_shape(whole)[1] == _FREE
            if set(leading) <= {1} and last in SHORT_AXIS and has_rows:
                shape = graph.make_node("Shape", [whole]).output[0]
                graph.replace_input(
                    node, row, graph.make_node("Expand", [row, shape]).output[0], at
                )
                break
    return graph.get_nodes()
