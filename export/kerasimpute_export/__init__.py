"""Export Keras models to ONNX."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING

from kerasimpute.core.atomic import replacing
from kerasimpute.core.backend import collector_paused, require_tensorflow
from kerasimpute.errors import ModelError

if TYPE_CHECKING:
    import keras
    import numpy as np

__all__ = ["export"]


def export(
    model: keras.Model,
    path: str | os.PathLike[str],
    *,
    sample: np.ndarray | Sequence[np.ndarray] | None = None,
) -> None:
    """Write `model` as one ONNX file, provided that onnxruntime gives what Keras gives.

    Args:
        model: A trained kerasimpute model, or a Functional or Sequential model of your own, whose
            inputs and outputs keep their shapes and types.
        path: The file to write. A failure leaves any earlier file there as it was.
        sample: Input to compare the two on, an array for each of the model's inputs. By default,
            random series with and without gaps.

    Raises:
        ModelError: If the model cannot be converted, or the converted model disagrees.
    """
    require_tensorflow()
    from kerasimpute_export.convert import convert
    from kerasimpute_export.trace import trace
    from kerasimpute_export.verify import verify

    with replacing(path) as draft, collector_paused():
        try:
            traced = trace(model)
            content = convert(traced)
            verify(traced, content, sample)
        except ModelError as error:
            raise ModelError(f"cannot export {path}: {error}") from error
        draft.write_bytes(content)
