"""Turn a traced model into the bytes of an ONNX file."""

from __future__ import annotations

import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
import tensorflow as tf
from onnx import TensorProto, helper, numpy_helper
from tf2onnx import tf_loader, tfonnx
from tf2onnx.graph import Graph, Node
from tf2onnx.optimizer import IdentityOptimizer

from kerasimpute.core.backend import native_stderr_silenced
from kerasimpute.errors import ModelError
from kerasimpute.methods.runtime import ON_CPU, checksum, session_options
from kerasimpute_export.broadcasts import expand_short_constants
from kerasimpute_export.convolutions import quicken_convolutions
from kerasimpute_export.gathers import quicken_gathers
from kerasimpute_export.loops import hoist_invariants
from kerasimpute_export.trace import Traced

OPSET = 17
IR_VERSION = 8
AXES = ("batch", "time")
_FLOATS = (TensorProto.FLOAT, TensorProto.DOUBLE)


def convert(traced: Traced) -> bytes:
    model = _translate(traced)
    hoist_invariants(model.graph)
    model = _simplify(model)
    expand_short_constants(model.graph)
    quicken_convolutions(model.graph)
    model.ir_version = IR_VERSION
    model.producer_name, model.producer_version = "kerasimpute", ""
    # Both tools also declare operator sets that the graph does not use.
    del model.opset_import[:]
    model.opset_import.append(helper.make_opsetid("", OPSET))
    if traced.metadata:
        _declare_interface(model.graph, len(traced.metadata.columns), traced.outputs)
        metadata = traced.metadata.to_strings() | {"checksum": checksum(model.SerializeToString())}
        helper.set_model_props(model, metadata)
    return model.SerializeToString()


def _translate(traced: Traced) -> onnx.ModelProto:
    """The steps of `tf2onnx.convert.from_function`, less its slow optimisers."""
    function = traced.function
    inputs = [tensor.name for tensor in function.inputs[: len(traced.inputs)]]
    outputs = [tensor.name for tensor in function.outputs]
    names = [spec.name for spec in traced.inputs] + traced.outputs
    try:
        with native_stderr_silenced(), tf.device("/cpu:0"):
            frozen = tf_loader.from_function(function, inputs, outputs)
            with tf.Graph().as_default() as tf_graph:
                tf.import_graph_def(frozen, name="")
                graph = tfonnx.process_tf_graph(
                    tf_graph,
                    opset=OPSET,
                    custom_rewriter=[_keep_where, quicken_gathers],
                    input_names=inputs,
                    output_names=outputs,
                    tensors_to_rename=dict(zip(inputs + outputs, names, strict=True)),
                )
            # This one is needed: a converted RNN has `Identity` nodes with a second input.
            return IdentityOptimizer().optimize(graph, 0).make_model("")
    except Exception as error:  # tf2onnx passes on whatever one of its handlers raises
        raise ModelError(f"tf2onnx cannot convert it ({error})") from error


def _simplify(model: onnx.ModelProto) -> onnx.ModelProto:
    """onnxruntime's basic optimisations, which keep to standard operators, made in advance."""
    options = session_options()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    with tempfile.TemporaryDirectory() as folder:
        options.optimized_model_filepath = path = str(Path(folder, "simpler.onnx"))
        try:
            onnxruntime.InferenceSession(model.SerializeToString(), options, **ON_CPU)
        except Exception as error:  # onnxruntime's errors share no narrower base
            raise ModelError(f"onnxruntime rejects the converted model ({error})") from error
        model = onnx.load(path)
    del model.graph.value_info[:]
    return model


def _keep_where(graph: Graph, nodes: list[Node]) -> list[Node]:
    """Stop tf2onnx from writing `where(c, a, b)` as `c·a + (1 − c)·b`, which lets NaN through."""
    for node in nodes:
        is_float = node.output and graph.get_dtype(node.output[0]) in _FLOATS
        if node.type in ("Select", "SelectV2") and is_float:
            node.set_attr("handles_nan", True)
    return nodes


def _declare_interface(graph: onnx.GraphProto, columns: int, outputs: list[str]) -> None:
    """Name the free axes, and put an optional `clock` in front of the graph's required one.

    An initialiser as the input's default would also do, but onnxruntime warns of it at each load.
    """

    def tensor(name: str, *shape: str | int | None) -> onnx.ValueInfoProto:
        return helper.make_tensor_value_info(name, TensorProto.DOUBLE, shape)

    def branch(name: str, operation: str, *inputs: str, **attributes: Any) -> onnx.GraphProto:
        node = helper.make_node(operation, inputs, [name], **attributes)
        return helper.make_graph([node], name, [], [tensor(name, None, None)])

    _rename_input(graph, "clock", "clock_or_none")
    no_clock = numpy_helper.from_array(np.full((1, 1), np.nan))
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


def _rename_input(graph: onnx.GraphProto, old: str, new: str) -> None:
    for node in graph.node:
        node.input[:] = [new if name == old else name for name in node.input]
        for attribute in node.attribute:
            if attribute.HasField("g"):
                _rename_input(attribute.g, old, new)
