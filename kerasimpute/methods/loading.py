"""Open model files. Keras is imported only when a file or a job needs it."""

from __future__ import annotations

import importlib
import io
import json
import os
import zipfile
import zlib
from pathlib import Path
from typing import TYPE_CHECKING, Any

from kerasimpute.core.backend import require_tensorflow
from kerasimpute.core.metadata import Metadata
from kerasimpute.core.migrations import METADATA_KEY
from kerasimpute.core.predictor import Predictor
from kerasimpute.errors import ModelError
from kerasimpute.methods.runtime import OnnxModel, read_model_file

if TYPE_CHECKING:
    import keras

_TRUSTED_PACKAGES = {"keras", "kerasimpute"}
# Keras' own classes that call whichever function, pickle or saved graph the file names.
_CODE_CARRIERS = {
    "Lambda",
    "__lambda__",
    "TFSMLayer",
    "TorchModuleWrapper",
    "JaxLayer",
    "FlaxLayer",
}


def load_predictor(path: str | os.PathLike[str]) -> Predictor:
    """Open a `.keras` or `.onnx` file that kerasimpute wrote."""
    if model_format(path) == ".onnx":
        return OnnxModel(path)
    return load_keras_model(path, needs_metadata=True)


def model_format(path: str | os.PathLike[str]) -> str:
    """`.keras` or `.onnx`. Call it before training, to refuse a bad name at once."""
    suffix = Path(path).suffix
    if suffix not in (".keras", ".onnx"):
        raise ModelError(f"{path} is not a model's name; it must end in .keras or .onnx")
    return suffix


def load_keras_model(path: str | os.PathLike[str], *, needs_metadata: bool = False) -> keras.Model:
    """Open a `.keras` file made of Keras' and our own layers, without running code from it."""
    content = read_model_file(path)
    try:
        config = _checked_config(content)
        metadata = config["config"].get(METADATA_KEY)
        if metadata or needs_metadata:
            Metadata.from_strings(metadata or {})
    except ModelError as error:
        raise ModelError(f"cannot load {path}: {error}") from None
    except (
        *(zipfile.BadZipFile, zlib.error, EOFError, RuntimeError),
        *(ValueError, KeyError, TypeError, AttributeError),
    ) as error:
        raise _damaged(path, error) from None

    require_tensorflow()
    import keras

    # Importing a class is what registers it with Keras.
    for module in ("kerasimpute.layers", "kerasimpute.models"):
        importlib.import_module(module)
    try:
        # An absolute path, because Keras would download a name that looks like an address.
        return keras.saving.load_model(Path(path).absolute(), compile=False, safe_mode=True)
    except Exception as error:  # Keras passes on whatever a layer or h5py raises
        raise _damaged(path, error) from error


def _checked_config(content: bytes) -> Any:
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return json.loads(archive.read("config.json"), object_hook=_refuse_code)


def _refuse_code(part: dict[str, Any]) -> dict[str, Any]:
    """Keras' safe mode alone would still import some packages, and call any Keras function."""
    kind, module = part.get("class_name"), part.get("module")
    is_foreign = module not in (None, "builtins") and module.split(".")[0] not in _TRUSTED_PACKAGES
    if kind is not None and (is_foreign or kind in _CODE_CARRIERS):
        raise ModelError(
            f"it would run code ({kind}, from {module}) that is not part of a kerasimpute model; "
            "if you trust the file, open it with keras.saving.load_model"
        )
    return part


def _damaged(path: str | os.PathLike[str], error: Exception) -> ModelError:
    cause = str(error).strip().partition("\n")[0][:200]
    return ModelError(
        f"cannot load {path}: it is damaged or not a Keras model; copy or train it again ({cause})"
    )
