"""Fill the gaps in multivariate time series.

`impute` fills a DataFrame or array in one call, and `run` tells all about that fill. `Imputer`
keeps what it learns, and `load` opens a saved model.

Each name is imported when first used, so importing this package is instant.
"""

from __future__ import annotations

import sys
from importlib import import_module
from typing import TYPE_CHECKING, Any

from kerasimpute.errors import (
    CheckError,
    DataError,
    KerasImputeError,
    MissingDependencyError,
    ModelError,
)

if TYPE_CHECKING:
    from kerasimpute.api.evaluation import describe, evaluate
    from kerasimpute.api.impute import impute, run
    from kerasimpute.api.imputer import Imputer, load
    from kerasimpute.api.result import Result
    from kerasimpute.api.totals import totals

__all__ = [
    "CheckError",
    "DataError",
    "Imputer",
    "KerasImputeError",
    "MissingDependencyError",
    "ModelError",
    "Result",
    "describe",
    "evaluate",
    "impute",
    "load",
    "run",
    "totals",
]
_HOMES = {
    "Imputer": "api.imputer",
    "impute": "api.impute",
    "run": "api.impute",
    "Result": "api.result",
    "load": "api.imputer",
    "describe": "api.evaluation",
    "evaluate": "api.evaluation",
    "totals": "api.totals",
}


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    if name in ("datasets", "layers", "models", "plots"):
        return import_module(f"{__name__}.{name}")
    if name == "__version__":
        return import_module("importlib.metadata").version(__name__)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})


if sys.modules.get("keras"):
    # It costs little by now, and lets `keras.saving.load_model` find our classes.
    import_module("kerasimpute.layers")
    import_module("kerasimpute.models")
