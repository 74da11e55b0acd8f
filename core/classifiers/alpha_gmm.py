"""Training an α-integrated Gaussian mixture (Vieira §3.1) as a scikit-learn estimator."""

from numbers import Integral
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, DensityMixin
from sklearn.cluster import kmeans_plusplus
from sklearn.metrics import pairwise_distances_argmin
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from ..arrays import Float32, Float64, Ints
from ..errors import TimbrelError
from .alpha_mixture import AlphaMixture, moments

_BLOCK = 2048
_SEEDING_ROWS = 10_000


class AlphaGMM(DensityMixin, BaseEstimator):  # type: ignore[misc]
    """A diagonal mixture with density ∝ (Σ πᵢ bᵢ(x)^β)^(1/β), where β = (1 - α) / 2.

    The adapted EM is ordinary EM with responsibilities ∝ πᵢ bᵢ(x)^β. It stops when the mean
    log-likelihood gains less than `tol`. No variance falls below `min_variance` times that of the
    data, so repeated rows cannot collapse a component.

    Fitted attributes: `weights_`, `means_`, `covariances_` (the diagonals), `converged_`,
    `n_iter_`, and `lower_bounds_`, the mean log-likelihood before each step.
    """

    def __init__(
        self,
        n_components: int = 32,
        *,
        alpha: float = -4.0,
        max_iter: int = 100,
        tol: float = 1e-3,
        min_variance: float = 1e-3,
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        self.n_components = n_components
        self.alpha = alpha
        self.max_iter = max_iter
        self.tol = tol
        self.min_variance = min_variance
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: None = None) -> Self:
        self._check_settings()
        rows = validate_data(
            self, X, dtype=np.float64, ensure_min_samples=max(2, self.n_components)
        )
        spread = rows.var(axis=0)
        spread[spread < 1e-30] = 1
        floor = self.min_variance * spread
        statistics = moments(rows)
        self._maximize(self._seed(rows / np.sqrt(spread), statistics), floor)

        self.lower_bounds_: list[float] = []
        self.converged_ = False
        while not self.converged_ and len(self.lower_bounds_) < self.max_iter:
            mixture, total = self._mixture(), 0.0
            sums = np.zeros((self.n_components, statistics.shape[1]))
            for start in range(0, len(rows), _BLOCK):
                block = statistics[start : start + _BLOCK]
                likelihood, shares = mixture.expect(block)
                total += likelihood.sum()
                sums += shares[0].astype(np.float64) @ block
            self._maximize(sums, floor)
            previous = self.lower_bounds_[-1] if self.lower_bounds_ else -np.inf
            self.lower_bounds_.append(total / len(rows))
            self.converged_ = bool(abs(self.lower_bounds_[-1] - previous) < self.tol)
        self.n_iter_ = len(self.lower_bounds_)
        return self

    def score_samples(self, X: ArrayLike) -> Float64:
        """Each row's log-likelihood, which is a normalised density only for α = -1."""
        rows = self._checked(X)
        return self._mixture().log_likelihood(rows)[:, 0]

    def score(self, X: ArrayLike, y: None = None) -> float:
        return float(self.score_samples(X).mean())

    def predict_proba(self, X: ArrayLike) -> Float32:
        """Each component's responsibility for each row."""
        rows = self._checked(X)
        return np.asarray(self._mixture().expect(moments(rows))[1][0].T)

    def predict(self, X: ArrayLike) -> Ints:
        return np.asarray(self.predict_proba(X).argmax(axis=1))

    def _check_settings(self) -> None:
        for name in ("n_components", "max_iter"):
            if not isinstance(value := getattr(self, name), Integral) or value < 1:
                raise TimbrelError(f"{name} must be a whole number of at least 1, not {value!r}")
        if not -np.inf < self.alpha < 1:
            raise TimbrelError(f"alpha must be below 1, not {self.alpha!r}")
        if not self.min_variance > 0:
            raise TimbrelError(f"min_variance must be above 0, not {self.min_variance!r}")

    def _checked(self, X: ArrayLike) -> Float64:
        check_is_fitted(self)
        return np.asarray(validate_data(self, X, dtype=np.float64, reset=False))

    def _mixture(self) -> AlphaMixture:
        return AlphaMixture([self.weights_], [self.means_], [self.covariances_], self.alpha)

    def _seed(self, scaled: Float64, statistics: Float64) -> Float64:
        """Sums of moments over the rows nearest to each k-means++ seed."""
        random = check_random_state(self.random_state)
        sample = random.permutation(len(scaled))[: max(_SEEDING_ROWS, self.n_components)]
        seeds, _ = kmeans_plusplus(scaled[sample], self.n_components, random_state=random)
        nearest = pairwise_distances_argmin(scaled, seeds)
        return np.column_stack(
            [np.bincount(nearest, column, self.n_components) for column in statistics.T]
        )

    def _maximize(self, sums: Float64, floor: Float64) -> None:
        counts = np.maximum(sums[:, :1], 1e-300)
        self.means_, squares = np.hsplit(sums[:, 1:] / counts, 2)
        self.covariances_ = np.maximum(squares - self.means_**2, floor)
        self.weights_ = counts[:, 0] / counts.sum()
