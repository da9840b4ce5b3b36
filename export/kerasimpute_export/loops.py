"""Take out of ONNX loops whatever is the same on each turn."""

from __future__ import annotations

from onnx import GraphProto, NodeProto, helper

_RANDOM = ("Random", "Bernoulli", "Dropout", "Multinomial")


def hoist_invariants(graph: GraphProto) -> None:
    """tf2onnx makes a loop carry all that it reads, so onnxruntime copies it on every turn."""
    nodes = []
    for node in graph.node:
        if node.op_type == "Loop":
            body = node.attribute[0].g
            hoist_invariants(body)
            graph.initializer.extend(body.initializer)
            del body.initializer[:]
            nodes += _stop_carrying(node, body) + _take_invariants(body)
        nodes.append(node)
    del graph.node[:]
    graph.node.extend(nodes)


def _stop_carrying(loop: NodeProto, body: GraphProto) -> list[NodeProto]:
    """Drop the variables that never change, and return nodes that define them before the loop."""
    copies = {node.output[0]: node.input[0] for node in body.node if node.op_type == "Identity"}
    definitions = []
    # The inputs begin with a count and a condition; the body's outputs, with a condition.
    for at in reversed(range(len(loop.input) - 2)):
        before, after = body.input[at + 2].name, body.output[at + 1].name
        if copies.get(after, after) == before:
            for name in filter(None, (before, loop.output[at])):
                definitions.append(helper.make_node("Identity", [loop.input[at + 2]], [name]))
            del loop.input[at + 2], loop.output[at], body.input[at + 2], body.output[at + 1]
    return definitions


def _take_invariants(body: GraphProto) -> list[NodeProto]:
    changing = {value.name for value in (*body.input, *body.output)}
    outside, inside = [], []
    for node in body.node:
        has_graph = any(attribute.HasField("g") for attribute in node.attribute)
        varies = has_graph or node.op_type.startswith(_RANDOM)
        if varies or changing.intersection([*node.input, *node.output]):
            changing.update(node.output)
            inside.append(node)
        else:
            outside.append(node)
    del body.node[:], body.value_info[:]
    body.node.extend(inside)
    return outside
