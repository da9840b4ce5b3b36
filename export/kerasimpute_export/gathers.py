"""Give gathers the ONNX form that onnxruntime runs fastest."""

from __future__ import annotations

import numpy as np
from tf2onnx import utils
from tf2onnx.graph import Graph, Node


def quicken_gathers(graph: Graph, nodes: list[Node]) -> list[Node]:
    for node in nodes:
        is_gather = node.type == "GatherV2" and not node.get_attr_value("batch_dims")
        if not is_gather:
            continue
        ranks = [graph.get_rank(name) for name in node.input[:2]]
        if ranks[0] == 1 and not node.inputs[1].is_const():
            _gather_elements(graph, node)
        elif ranks in ([2, 1], [3, 1]) and node.inputs[2].get_tensor_value() == ranks[0] - 1:
            _gather_last_axis(graph, node, ranks[0] - 1)
    return graph.get_nodes()


def _gather_elements(graph: Graph, gather: Node) -> None:
    """`Gather` calls `memcpy` for each number. From a vector, `GatherElements` does the same."""
    source, indices = gather.input[:2]
    flat = graph.make_const(utils.make_name("flat"), np.array([-1], np.int64)).output[0]
    positions = graph.make_node("Reshape", [indices, flat]).output[0]
    picked = graph.make_node("GatherElements", [source, positions]).output[0]
    shaped = graph.make_node(
        "Reshape",
        [picked, graph.make_node("Shape", [indices]).output[0]],
        shapes=gather.output_shapes,
        dtypes=gather.output_dtypes,
    )
    graph.replace_all_inputs(gather.output[0], shaped.output[0])


def _gather_last_axis(graph: Graph, gather: Node, axis: int) -> None:
    """Likewise along the last of several axes, with the indices repeated for every row."""

    def constant(*values: int) -> str:
        return graph.make_const(utils.make_name("axes"), np.array(values, np.int64)).output[0]

    source, indices = gather.input[:2]
    shape = graph.make_node("Shape", [source]).output[0]
    rows = graph.make_node("Slice", [shape, constant(0), constant(axis)]).output[0]
    rows = graph.make_node("Concat", [rows, constant(1)], {"axis": 0}).output[0]
    picked = graph.make_node(
        "GatherElements",
        [source, graph.make_node("Expand", [indices, rows]).output[0]],
        {"axis": axis},
        shapes=gather.output_shapes,
        dtypes=gather.output_dtypes,
    )
    graph.replace_all_inputs(gather.output[0], picked.output[0])
