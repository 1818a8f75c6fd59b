"""Minimises a penalised log loss by L-BFGS (Nocedal and Wright 2006, algorithm 7.5). Compiled by Numba.

A study fits thousands of small regressions, on which SciPy's spends most of its time between the steps.
"""

import numpy as np

from radloom.base import Array
from radloom.compiling import kernel

MEMORY, MOST_STEPS, MOST_HALVINGS = 10, 1000, 40
FLAT = 1e-4  # it stops once no part of the gradient is larger, as scikit-learn's does
ENOUGH = 1e-4  # of the fall that the gradient promises: Armijo's condition


@kernel
def fit_softmax(X: Array, y: Array, shares: Array, penalty: float, free: int) -> Array:
    """(free, columns + 1): each class's weights, and then its offset. One free class is the second of two.

    `y` counts the classes from 0, and `shares` are the rows' weights in the loss.
    """
    point = np.zeros(free * (X.shape[1] + 1))
    loss, gradient = _loss(point, X, y, shares, penalty)
    moves, changes = np.zeros((MEMORY, len(point))), np.zeros((MEMORY, len(point)))  # of the gradient
    for step in range(MOST_STEPS):
        if np.abs(gradient).max() <= FLAT:
            break
        move = _direction(gradient, moves, changes, step)
        for _ in range(MOST_HALVINGS):
            new_loss, new_gradient = _loss(point + move, X, y, shares, penalty)
            if new_loss <= loss + ENOUGH * (gradient @ move):
                break
            move /= 2
        change = new_gradient - gradient
        if not move @ change > 0:  # only rounding is left
            break
        for at in range(len(point)):
            moves[step % MEMORY, at], changes[step % MEMORY, at] = move[at], change[at]
        point, loss, gradient = point + move, new_loss, new_gradient
    return point.reshape(free, -1)


@kernel
def _direction(gradient: Array, moves: Array, changes: Array, step: int) -> Array:
    """Downhill, by the curvature that the remembered steps have shown."""
    if not step:
        return -gradient / np.sqrt(gradient @ gradient)
    direction, parts = -gradient, np.zeros(MEMORY)
    for earlier in range(step - 1, max(step - MEMORY, 0) - 1, -1):
        at = earlier % MEMORY
        parts[at] = (moves[at] @ direction) / (moves[at] @ changes[at])
        direction -= parts[at] * changes[at]
    last = (step - 1) % MEMORY
    direction *= (moves[last] @ changes[last]) / (changes[last] @ changes[last])
    for earlier in range(max(step - MEMORY, 0), step):
        at = earlier % MEMORY
        direction += (parts[at] - (changes[at] @ direction) / (moves[at] @ changes[at])) * moves[at]
    return direction


@kernel
def _loss(point: Array, X: Array, y: Array, shares: Array, penalty: float) -> tuple[float, Array]:
    """And its gradient."""
    width = X.shape[1]
    coefficients = point.reshape(-1, width + 1)
    scores = np.zeros((max(len(coefficients), 2), len(X)))
    first = len(scores) - len(coefficients)  # of the free classes
    for at in range(len(coefficients)):
        own = coefficients[at]
        for row, score in enumerate(X @ own[:width]):
            scores[first + at, row] = score + own[width]
    loss, errors = _log_loss(scores, y, shares)
    gradient = np.empty(coefficients.shape)
    for at in range(len(coefficients)):
        own = coefficients[at]
        for column, slope in enumerate(errors[first + at] @ X):
            loss += penalty / 2 * own[column] ** 2
            gradient[at, column] = slope + penalty * own[column]
        gradient[at, width] = errors[first + at].sum()
    return loss, gradient.ravel()


@kernel
def _log_loss(scores: Array, y: Array, shares: Array) -> tuple[float, Array]:
    """And its derivative by each of the scores, which are (classes, rows)."""
    loss, errors = 0.0, np.empty(scores.shape)
    for row in range(len(y)):
        highest, total = -np.inf, 0.0
        for kind in range(len(scores)):
            highest = max(highest, scores[kind, row])
        for kind in range(len(scores)):
            errors[kind, row] = np.exp(scores[kind, row] - highest)
            total += errors[kind, row]
        loss += shares[row] * (np.log(total) + highest - scores[y[row], row])
        for kind in range(len(scores)):
            errors[kind, row] = shares[row] * (errors[kind, row] / total - (kind == y[row]))
    return loss, errors
