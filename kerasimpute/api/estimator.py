"""What scikit-learn asks of a transformer. A slim install has no scikit-learn, and needs none."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from kerasimpute.errors import DataError, ModelError

try:
    import sklearn
    from sklearn.base import BaseEstimator, TransformerMixin
    from sklearn.exceptions import NotFittedError
except ImportError:
    sklearn = None
    if not TYPE_CHECKING:
        BaseEstimator, TransformerMixin, NotFittedError = (
            type(name, (), {}) for name in ("BaseEstimator", "TransformerMixin", "NotFittedError")
        )


class UnfittedError(ModelError, NotFittedError):
    """An imputer was used before `fit`."""


class Transformer(TransformerMixin, BaseEstimator):
    """Checks inputs, and keeps track of their columns."""

    n_features_in_: int
    feature_names_in_: np.ndarray

    def get_feature_names_out(self, input_features: Sequence[str] | None = None) -> np.ndarray:
        """The columns that `transform` returns: those seen in `fit`, then flags and intervals."""
        self._check_fitted()
        seen = getattr(self, "feature_names_in_", None)
        unnamed = [f"x{at}" for at in range(self.n_features_in_)]
        names = list(next(one for one in (input_features, seen, unnamed) if one is not None))
        if seen is not None and names != list(seen):
            raise DataError("input_features is not equal to feature_names_in_")
        if len(names) != self.n_features_in_:
            raise DataError(f"input_features should have length equal to {self.n_features_in_}")
        return np.array([*names, *self._added_names(names)], object)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.three_d_array = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def _added_names(self, names: list[str]) -> list[str]:
        raise NotImplementedError

    def _check_fitted(self) -> None:
        if not hasattr(self, "n_features_in_"):
            raise UnfittedError("this imputer is not fitted; call fit, or use kerasimpute.load")

    def _checked(self, data: Any) -> pd.DataFrame | np.ndarray:
        if isinstance(data, pd.DataFrame | np.ma.MaskedArray):
            return data
        if sklearn is None:
            return np.asarray(data)
        return sklearn.utils.check_array(data, ensure_all_finite=False, allow_nd=True)

    def _remember_columns(self, data: pd.DataFrame | np.ndarray) -> None:
        self.n_features_in_ = data.shape[-1]
        self._labels = [str(label) for label in getattr(data, "columns", range(data.shape[-1]))]
        self.__dict__.pop("feature_names_in_", None)
        if isinstance(data, pd.DataFrame) and all(isinstance(name, str) for name in data.columns):
            self.feature_names_in_ = data.columns.to_numpy(object)

    def _finds_by_name(self, data: pd.DataFrame | np.ndarray) -> bool:
        """Whether columns are found by name. If not, they must be those of `fit`, in order."""
        labels = [str(label) for label in getattr(data, "columns", ())]
        if labels and (hasattr(self, "feature_names_in_") or set(labels) & set(self._labels)):
            # `set_output` would label the result with the names from `fit`, whatever it holds.
            if self._relabels() and labels != self._labels:
                raise DataError("with set_output, give the columns seen in fit, in the same order")
            return True
        if data.shape[-1] != self.n_features_in_:
            raise DataError(
                f"X has {data.shape[-1]} features, but {type(self).__name__} is expecting "
                f"{self.n_features_in_} features as input"
            )
        return False

    def _relabels(self) -> bool:
        everywhere = sklearn.get_config()["transform_output"] if sklearn else "default"
        return getattr(self, "_sklearn_output_config", {}).get("transform", everywhere) != "default"
