"""The inputs, outputs and metadata that every kerasimpute `.onnx` file has."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from kerasimpute.core.metadata import Metadata
from kerasimpute.core.predictor import NO_CLOCK
from kerasimpute.methods.runtime import checksum

AXES = ("batch", "time")


def declare(model: onnx.ModelProto, metadata: Metadata, outputs: Sequence[str]) -> None:
    _declare_tensors(model.graph, len(metadata.columns), outputs)
    strings = metadata.to_strings() | {"checksum": checksum(model.SerializeToString())}
    helper.set_model_props(model, strings)


def bind(
    graph: bytes, arrays: Mapping[str, np.ndarray], metadata: Metadata, outputs: Sequence[str]
) -> bytes:
    """A self-contained model, from a graph that takes these arrays as further inputs."""
    model = onnx.load_from_string(graph)
    used = {name for node in _nodes(model.graph) for name in node.input}
    model.graph.initializer.extend(
        numpy_helper.from_array(array, name) for name, array in arrays.items() if name in used
    )
    declare(model, metadata, outputs)
    return model.SerializeToString()


def _declare_tensors(graph: onnx.GraphProto, columns: int, outputs: Sequence[str]) -> None:
    """Name the free axes, and put an optional `clock` in front of the graph's required one.

    An initialiser as the input's default would also do, but onnxruntime warns of it at each load.
    """

    def tensor(name: str, *shape: str | int | None) -> onnx.ValueInfoProto:
        return helper.make_tensor_value_info(name, TensorProto.DOUBLE, shape)

    def branch(name: str, operation: str, *inputs: str, **attributes: Any) -> onnx.GraphProto:
        node = helper.make_node(operation, inputs, [name], **attributes)
        return helper.make_graph([node], name, [], [tensor(name, None, None)])

    for node in _nodes(graph):
        node.input[:] = ["clock_or_none" if name == "clock" else name for name in node.input]
    no_clock = numpy_helper.from_array(NO_CLOCK)
    choice = helper.make_node(
        "If",
        ["has_clock"],
        ["clock_or_none"],
        then_branch=branch("given_clock", "OptionalGetElement", "clock"),
        else_branch=branch("no_clock", "Constant", value=no_clock),
    )
    graph.node.insert(0, choice)
    graph.node.insert(0, helper.make_node("OptionalHasElement", ["clock"], ["has_clock"]))
    optional = helper.make_optional_type_proto(tensor("clock", None, None).type)
    del graph.input[:], graph.output[:]
    graph.input.extend(
        [tensor("readings", *AXES, columns), helper.make_value_info("clock", optional)]
    )
    graph.output.extend(tensor(name, *AXES, columns) for name in outputs)


def _nodes(graph: onnx.GraphProto) -> Iterator[onnx.NodeProto]:
    """All the graph's nodes, including those in loops and branches."""
    for node in graph.node:
        yield node
        for attribute in node.attribute:
            yield from _nodes(attribute.g)
