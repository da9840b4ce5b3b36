"""Sparse Bayesian regression of each channel on the past of its group."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

# The effective sample size of one row: consecutive sensor rows are far from independent.
EFFECTIVE_ROW = 0.35
PRIOR_COUNT = 0.3  # a pseudo-count, which keeps a prior variance from collapsing to 0


class LagRegression:
    """One group's autoregression, shrunk towards a random walk.

    Each channel is regressed on the group's past and on the present errors of the channels before
    it. So a tight relation, such as one column being the sum of two, is learnt as tight.

    A weight's prior variance is a factor for its pair of channels times one for its lag, both
    learnt from the data (MacKay's relevance updates). Unrelated channels thus drop out.

    Args:
        effective_share: For each channel, the share of the rows that count as evidence. The
            others hold draws from the model itself.
    """

    def __init__(self, lags: Sequence[int], effective_share: np.ndarray) -> None:
        self.lags, self.effective_share = lags, effective_share + 1e-3
        size = self.size = len(effective_share)
        self.own = np.eye(size, dtype=bool)[:, None, :].repeat(len(lags), axis=1)
        self.past_prior = (
            np.where(self.own, 0.3, 0.03 / size) / np.arange(1, len(lags) + 1)[:, None]
        )
        self.present_prior = np.full((size, size), 0.3 / np.sqrt(size))
        # Each channel's error variance given the past, and given the present too.
        self.variances: np.ndarray | None = None

    def fit(self, moments: np.ndarray, *, learn_prior: bool) -> list[np.ndarray]:
        """A group's kernel and bias, from sums of products of `[x_t, lags, 1]`."""
        size, rows = self.size, moments[-1, -1] + 1
        means = moments[-1, :-1] / rows
        centred = moments[:-1, :-1] - rows * np.outer(means, means)
        past = len(self.lags) * size
        walk = np.eye(size, past)  # the weights of a random walk, which are the prior's mean
        floor = 1e-7 + rows**-2  # keeps exact sums of columns, and tiny tables, well posed

        def variance(filters: np.ndarray) -> np.ndarray:
            return np.maximum((filters @ centred * filters).sum(axis=-1), 0) / rows + floor

        if self.variances is None:
            self.variances = np.tile(variance(np.hstack([np.eye(size), -walk])), (2, 1))
        weights, used, errors = self._regress_in_turn(centred, walk, self.variances, learn_prior)

        kernel = (np.eye(size) - weights[:, past:]) @ errors
        total = variance(errors)
        # The second term is the optimism of a fit: it does worse on new rows than on its own.
        unexplained = variance(kernel) + total * 2 * size / rows
        if learn_prior:
            self.variances = np.stack([total, unexplained])
            self._learn_past_prior(weights[:, :past] - walk, used[:, :past])
            self._learn_present_prior(
                weights[:, past:] ** 2 * total / total[:, None], used[:, past:]
            )
        kernel /= np.sqrt(unexplained)[:, None]
        return [kernel.T, (kernel @ means)[None, None]]

    def _regress_in_turn(
        self, centred: np.ndarray, walk: np.ndarray, variances: np.ndarray, learn_prior: bool
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Ridge regressions, in which each channel's error is a regressor for the later ones.

        Returns:
            The `[channel, regressor]` weights; each weight's effective degrees of freedom, if
            `learn_prior`; and each channel's error given the past, as a filter over `[x_t, lags]`.
        """
        size, past = walk.shape
        total, unexplained = variances
        errors = np.hstack([np.eye(size), -walk])
        products = np.zeros((past + size, past + size))  # of the regressors: lags, then errors
        products[:past, :past] = centred[size:, size:]
        targets = np.vstack([centred[size:, :size], np.zeros((size, size))])
        weights, used = np.zeros((2, size, past + size))
        for at in range(size):
            count = past + at
            prior = np.append(
                self.past_prior[at] * EFFECTIVE_ROW,
                self.present_prior[at, :at] * total[at] / total[:at],
            )
            penalty = unexplained[at] / (prior * self.effective_share[at])
            system = products[:count, :count] + np.diag(penalty)
            target = targets[:count, at] + penalty * np.append(walk[at], np.zeros(at))
            if learn_prior:
                inverse = np.linalg.inv(system)
                weights[at, :count] = inverse @ target
                used[at, :count] = np.clip(1 - penalty * np.diag(inverse), 0, 1)
            else:
                weights[at, :count] = np.linalg.solve(system, target)
            errors[at, size:] = -weights[at, :past]
            with_error = centred @ errors[at]
            targets[count] = with_error[:size]
            products[count] = products[:, count] = np.append(with_error[size:], errors @ with_error)
        return weights, used, errors

    def _learn_past_prior(self, weights: np.ndarray, used: np.ndarray) -> None:
        """Rescale the prior variances by lag, own and other channels apart, and then by pair."""
        squares, used = weights.reshape(self.own.shape) ** 2, used.reshape(self.own.shape)

        def factor(axes: tuple[int, ...], among: np.ndarray | bool) -> np.ndarray:
            found, expected = (
                (term * among).sum(axes, keepdims=True) + PRIOR_COUNT
                for term in (squares / self.past_prior, used)
            )
            return found / expected

        self.past_prior *= np.where(self.own, factor((0, 2), self.own), factor((0, 2), ~self.own))
        self.past_prior = (self.past_prior * factor((1,), True)).clip(1e-9, 10)

    def _learn_present_prior(self, squares: np.ndarray, used: np.ndarray) -> None:
        """Re-estimate each pair's prior variance, shrunk towards the mean of its channel's."""
        earlier = np.maximum(np.arange(self.size), 1)[:, None]
        usual = np.tril(self.present_prior, -1).sum(axis=1, keepdims=True) / earlier
        self.present_prior = (squares + PRIOR_COUNT * usual) / (used + PRIOR_COUNT) + 1e-9
