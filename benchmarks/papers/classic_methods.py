"""The rivals that need no neural network."""

from __future__ import annotations

import warnings

import numpy as np
import pandas as pd
from sklearn.exceptions import ConvergenceWarning
from sklearn.experimental import enable_iterative_imputer  # noqa: F401
from sklearn.impute import IterativeImputer
from sklearn.linear_model import Lasso, LinearRegression, Ridge

from benchmarks.papers.protocol import Case, Outcome
from kerasimpute.core.gaps import interpolate

# At scikit-learn's usual strength of 1, lasso fills every standardised gap with the mean.
REGRESSIONS = {"linear": LinearRegression(), "ridge": Ridge(), "lasso": Lasso(0.1)}


def linear(case: Case, effort: float) -> Outcome:
    """Its one-way counterpart is the last reading."""
    last = np.stack([pd.DataFrame(series).ffill().fillna(0) for series in case.test])
    return Outcome(interpolate(case.test), one_way=last)


def mice(case: Case, effort: float, regression: str) -> Outcome:
    train, test = (part.reshape(-1, part.shape[2]) for part in (case.train, case.test))
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        imputer = IterativeImputer(REGRESSIONS[regression], max_iter=10, random_state=0).fit(train)
    return Outcome(imputer.transform(test).reshape(case.test.shape))
