"""Scores tiles: a multinomial logistic regression, with one hidden layer beside it.

It takes a fixed number of steps on noisy copies of its examples, which scikit-learn's MLP cannot. A few dozen
lesions are all that many cohorts have, and without the noise they are learnt by heart.
"""

from dataclasses import dataclass

import numpy as np

from radloom.base import Array
from radloom.learning.finder.regimes import Regime


@dataclass
class TileClassifier:
    weights: Array  # (features, kinds + hidden): straight to each kind of lesion, and to the hidden units
    offsets: Array
    from_hidden: Array  # (hidden, kinds)

    def __call__(self, features: Array) -> Array:
        """(tiles, kinds): the log odds of each kind of lesion against the background."""
        return self._forward(features)[0].T

    def _forward(self, features: Array) -> tuple[Array, Array]:
        """The log odds and hidden units, with a column per tile: NumPy is quickest along long rows."""
        kinds = self.from_hidden.shape[1]
        sums = self.weights.T @ features.T
        sums += self.offsets[:, None]
        hidden = np.maximum(sums[kinds:], 0, out=sums[kinds:])
        return sums[:kinds] + self.from_hidden.T @ hidden, hidden

    def _gradients(self, features: Array, targets: Array, penalty: float) -> list[Array]:
        odds, hidden = self._forward(features)
        odds = np.exp(odds.clip(-30, 30))
        error = (odds / (1 + odds.sum(axis=0)) - targets.T) / len(features)
        spread = np.vstack([error, np.dot(self.from_hidden, error)])
        spread[len(error) :] *= hidden > 0
        return [
            (spread @ features).T + penalty * self.weights,
            spread.sum(axis=1),
            hidden @ error.T + penalty * self.from_hidden,
        ]


class Trainer:
    """Adam, in rounds that may each have other examples. `background` sets the features' scale."""

    def __init__(self, background: Array, kinds: int, regime: Regime, random: np.random.Generator) -> None:
        width, self._regime = background.shape[1], regime
        self._centre, self._scale = background.mean(axis=0), background.std(axis=0) + np.float32(1e-3)
        self._random, self._kinds, self._step, self._steps = random, kinds, 0, regime.rounds * regime.steps
        weights = random.standard_normal((width, kinds + regime.hidden), np.float32) / width**0.5
        weights[:, :kinds] = 0
        from_hidden = random.standard_normal((regime.hidden, kinds), np.float32) / 100
        self._parameters = [weights, np.zeros(weights.shape[1], np.float32), from_hidden]
        self._moments = [np.zeros((2, *each.shape), np.float32) for each in self._parameters]
        self._noise = regime.noise * random.standard_normal(2 * regime.batch * width, np.float32)

    def train(self, features: Array, kinds: Array, chances: Array) -> TileClassifier:
        """`kinds` count from 1, and 0 is the background. Each example is drawn with its chance."""
        random, regime, model = self._random, self._regime, TileClassifier(*self._parameters)
        standard = features - self._centre
        standard /= self._scale
        targets = np.eye(self._kinds + 1, dtype=np.float32)[kinds, 1:]
        for rows in random.choice(len(kinds), (regime.steps, regime.batch), p=chances / chances.sum()):
            batch = standard.take(rows, axis=0)
            start = random.integers(batch.size)  # fresh noise would cost more than the step
            batch += self._noise[start : start + batch.size].reshape(batch.shape)
            self._descend(model._gradients(batch, targets[rows], regime.penalty))
        weights = model.weights / self._scale[:, None]
        return TileClassifier(weights, model.offsets - self._centre @ weights, model.from_hidden.copy())

    def _descend(self, gradients: list[Array]) -> None:
        self._step += 1
        fading = min(1, 2 * (1 - self._step / (self._steps + 1)))
        rate = self._regime.rate * fading * (1 - 0.99**self._step) ** 0.5 / (1 - 0.9**self._step)
        for values, gradient, (mean, square) in zip(self._parameters, gradients, self._moments, strict=True):
            mean += 0.1 * (gradient - mean)
            square += 0.01 * (gradient * gradient - square)
            values -= rate * mean / (np.sqrt(square) + 1e-8)
