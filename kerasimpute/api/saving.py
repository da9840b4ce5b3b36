"""Training a model to keep, and writing it to a file."""

from __future__ import annotations

import os

from kerasimpute.api.job import Job
from kerasimpute.api.outputs import check_outputs
from kerasimpute.core.atomic import replacing
from kerasimpute.core.predictor import Predictor
from kerasimpute.errors import ModelError, Setting, UsageError
from kerasimpute.evaluation.summary import fact, what_was_judged
from kerasimpute.methods.loading import model_format
from kerasimpute.methods.registry import BASELINES
from kerasimpute.methods.runtime import OnnxModel
from kerasimpute.pretrained.graphs import MODEL
from kerasimpute.pretrained.method import as_keras
from kerasimpute.pretrained.predictor import OUTPUTS, FittedPretrained
from kerasimpute.statistics.weights import flatten
from kerasimpute_export import export


def train(job: Job, path: str | os.PathLike[str]) -> None:
    """Learn from the job's data, however little, and save the model."""
    if (method := job.settings.method) in BASELINES:
        raise UsageError(Setting("method", method), " has no model to save; give it to `impute`")
    model_format(path)
    check_outputs([path], job.inputs)
    predictor = job.learn(always_train=True)
    job.observer.tell(what_was_judged(job.panel))
    with job.observer.step("Saving"):
        save_predictor(predictor, path)
    job.observer.tell([fact(f"Wrote {path}")])


def save_predictor(predictor: Predictor, path: str | os.PathLike[str]) -> None:
    """Write a trained model as `.keras` or `.onnx`, whichever `path` ends in."""
    suffix = model_format(path)
    if isinstance(predictor, OnnxModel):
        if suffix != ".onnx":
            raise ModelError(f"cannot save {path}: an ONNX model can only be saved as .onnx")
        with replacing(path) as draft:
            draft.write_bytes(predictor.content)
    elif isinstance(predictor, FittedPretrained) and suffix == ".onnx":
        from kerasimpute_export.interface import bind

        arrays = flatten(predictor.fit) | predictor.network
        with replacing(path) as draft:
            draft.write_bytes(bind(MODEL.read_bytes(), arrays, predictor.metadata, OUTPUTS))
    elif not hasattr(predictor := as_keras(predictor), "save"):
        raise ModelError(f"cannot save {path}: {predictor.metadata.method} is not a trained model")
    elif suffix == ".onnx":
        export(predictor, path)
    else:
        with replacing(path) as draft:
            predictor.save(draft)
