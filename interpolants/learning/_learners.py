"""Three ways to train one network."""

import math
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from interpolants_solvers import _validation as check
from interpolants_solvers._design import dense
from interpolants_solvers._types import Array, MatrixLike

from .._random import RandomLike, as_generator
from ..spectral import SampleSpectrum
from ._network import Network

# A loss this many times its first value means that the steps are too long.
_DIVERGED = 1e3


@dataclass(eq=False)
class _Learner:
    width: int = 200
    time: float = 20.0
    step: float = 0.1
    rng: RandomLike = field(default=0, kw_only=True)

    def fit(self, X: MatrixLike, y: ArrayLike) -> Self:
        """Train from a fresh draw. It sets `initial_`, `network_` and the steps' `losses_`."""
        points = dense(check.as_matrix(X))
        target = check.as_vector(y, "y", len(points), "row of X")
        time, generator = check.as_positive(self.time, "time", or_zero=True), as_generator(self.rng)
        steps = math.ceil(time / check.as_positive(self.step, "step") * (1 - 1e-12))
        network = initial = self._start(
            check.as_count(self.width, "width"), points.shape[1], generator
        )
        losses: list[float] = []
        for remaining in range(steps, -1, -1):
            loss, *gradient = network.loss_and_gradient(points, target)
            losses.append(loss)
            if not loss <= _DIVERGED * max(losses[0], 1.0):
                raise ArithmeticError(
                    f"Training diverged: lower step={self.step}, or scale X and y."
                )
            if remaining:
                network = self._advance(network, gradient, time / steps, generator)
        self.initial_, self.losses_ = initial, np.array(losses)
        self.network_ = self._finish(network, points, target)
        return self

    def predict(self, X: MatrixLike) -> Array:
        """The fitted function, at each row of X."""
        return self._fitted()(X)

    def features(self, X: MatrixLike) -> Array:
        """The learned feature map relu<w_j, x> / √M, of shape (N, M)."""
        network = self._fitted()
        return network.activations(X) / math.sqrt(network.outer.size)

    def _fitted(self) -> Network:
        if not hasattr(self, "network_"):
            raise ValueError(f"This {type(self).__name__} is not fitted yet; call fit first.")
        return self.network_

    def _start(self, m: int, d: int, rng: np.random.Generator) -> Network:
        """Mean-field scaling, with neurons of about unit length."""
        return Network(rng.standard_normal(m), rng.standard_normal((m, d)) / math.sqrt(d), 1 / m)

    def _advance(
        self, network: Network, gradient: list[Array], dt: float, rng: np.random.Generator
    ) -> Network:
        # In either scaling, this rate makes the function move at a speed free of the width.
        rate = dt / (network.outer.size * network.scale**2)
        return Network(
            network.outer - rate * gradient[0], network.inner - rate * gradient[1], network.scale
        )

    def _finish(self, network: Network, X: Array, y: Array) -> Network:
        return network


@dataclass(eq=False)
class NTKGradientFlow(_Learner):
    """dθ/dt = -∇ Σ (y_i - f(x_i))² / N,  for f = Σ_j a_j relu<w_j, x> / √M  and θ ~ N(0, I).

    A real finite network is trained. As M grows its neurons stop moving, and it follows the
    kernel gradient flow of `kernels.relu_ntk`, at the filter's time 2t and from f_0 ≠ 0.

    Parameters
    ----------
    width : int
        M.
    time, step : float
        The flow runs to `time` in Euler steps of at most `step`, which must be below about 5 / d.
    rng : int or Generator
    """

    def _start(self, m: int, d: int, rng: np.random.Generator) -> Network:
        return Network(rng.standard_normal(m), rng.standard_normal((m, d)), m**-0.5)


@dataclass(eq=False)
class TwoStageNetwork(_Learner):
    """Gradient flow on f = Σ_j a_j relu<w_j, x> / M, then ridge on the features that it learned.

    `ridge_time` is the t of the ridge filter; the rest is as in `NTKGradientFlow`.
    """

    time: float = 3.0
    ridge_time: float = 1000.0

    def _finish(self, network: Network, X: Array, y: Array) -> Network:
        root = math.sqrt(network.outer.size)
        times = [check.as_positive(self.ridge_time, "ridge_time")]
        coefs, _ = SampleSpectrum(network.activations(X) / root).path(y, times)
        return replace(network, outer=root * coefs[0])


@dataclass(eq=False)
class MeanFieldLangevin(_Learner):
    """dθ_j = -(M ∇_j loss + weight_decay θ_j) dt + √(2 temperature) dB_j,  for M particles.

    Their law tends to the minimiser of  loss + weight_decay E ‖θ‖² / 2 + temperature Ent⁻.
    Weight decay confines the particles, in place of the talk's compact set. The other
    parameters are as in `NTKGradientFlow`.
    """

    time: float = 100.0
    temperature: float = 1e-4
    weight_decay: float = 0.02

    def _advance(
        self, network: Network, gradient: list[Array], dt: float, rng: np.random.Generator
    ) -> Network:
        decay = dt * check.as_positive(self.weight_decay, "weight_decay", or_zero=True)
        spread = math.sqrt(
            2 * dt * check.as_positive(self.temperature, "temperature", or_zero=True)
        )
        moved = super()._advance(network, gradient, dt, rng)
        outer, inner = (
            new - decay * old + spread * rng.standard_normal(old.shape)
            for new, old in ((moved.outer, network.outer), (moved.inner, network.inner))
        )
        return Network(outer, inner, network.scale)
