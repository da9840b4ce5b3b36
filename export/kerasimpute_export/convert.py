"""Turn a traced model into the bytes of an ONNX file."""

from __future__ import annotations

import tempfile
from pathlib import Path

import onnx
import onnxruntime
import tensorflow as tf
from onnx import TensorProto, helper
from tf2onnx import tf_loader, tfonnx
from tf2onnx.graph import Graph, Node
from tf2onnx.optimizer import IdentityOptimizer

from kerasimpute.core.backend import native_stderr_silenced
from kerasimpute.core.onnx_session import ON_CPU, session_options
from kerasimpute.errors import ModelError
from kerasimpute_export.broadcasts import quicken_broadcasts
from kerasimpute_export.convolutions import quicken_convolutions
from kerasimpute_export.gathers import quicken_gathers
from kerasimpute_export.interface import declare
from kerasimpute_export.loops import hoist_invariants
from kerasimpute_export.trace import Traced

# Well behind the newest, so that older runtimes and onnxruntime-web open the files.
OPSET = 17
IR_VERSION = 8
_FLOATS = (TensorProto.FLOAT, TensorProto.DOUBLE)


def convert(traced: Traced) -> bytes:
    model = _translate(traced)
    hoist_invariants(model.graph)
    model = _simplify(model)
    quicken_convolutions(model.graph)
    model.ir_version = IR_VERSION
    model.producer_name, model.producer_version = "kerasimpute", ""
    # Both tools also declare operator sets that the graph does not use.
    del model.opset_import[:]
    model.opset_import.append(helper.make_opsetid("", OPSET))
    if traced.metadata:
        declare(model, traced.metadata, traced.outputs)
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
                    custom_rewriter=[_keep_where, quicken_gathers, quicken_broadcasts],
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
            # Moving transposes would put our short axes last, where its kernels are slow.
            onnxruntime.InferenceSession(
                model.SerializeToString(),
                options,
                disabled_optimizers=["TransposeOptimizer"],
                **ON_CPU,
            )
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
