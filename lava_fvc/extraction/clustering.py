"""Grouping a sequence of short stretches by talker: a Bayesian hidden Markov model, after VBx (Landini et al. 2022).

Stretches lie in a space where one talker's vary by 1 in each dimension, and talkers' means by ``between``.
"""

import numpy as np

from lava_fvc import jit
from lava_fvc.jit import column_sums, kernel_using

kernel = kernel_using(jit.__file__)
# VBx's Fa and Fb. Neighbouring stretches are not independent. The prior is weak, since it need not choose the count.
EVIDENCE = 0.5
_PRIOR = 0.1
_STAY = 0.85
_SMOOTHED = 4


def halves(stretches: np.ndarray, between: np.ndarray) -> list[np.ndarray]:
    """Guess two divisions into two, as masks, along the directions in which the talker seems to change most."""
    smooth = _smoothed(stretches, between)
    if len(smooth) < smooth.shape[1]:  # The smaller matrix gives the same directions.
        positions = np.linalg.eigh(smooth @ smooth.T)[1][:, -2:]
    else:
        positions = smooth @ np.linalg.eigh(smooth.T @ smooth)[1][:, -2:]
    return [each > (each.max() + each.min()) / 4 for each in positions.T[::-1]]


def in_two(stretches: np.ndarray, between: np.ndarray, half: np.ndarray, rounds: int) -> np.ndarray:
    """Refine one of ``halves`` into each stretch's shares in two talkers."""
    return vbx(stretches, between, np.where(half[:, None], [1.0, 0.0], [0.0, 1.0]), rounds, np.empty(0, int))


@kernel
def _smoothed(stretches: np.ndarray, between: np.ndarray) -> np.ndarray:
    """Centre the stretches, weigh each dimension by how much talkers differ in it, and sum over neighbours."""
    count, size = stretches.shape
    mean = column_sums(stretches) / count
    weights = np.sqrt(between / (1 + 3 * between))
    smooth = np.zeros((count, size))
    for row in range(count):
        for near in range(max(row - _SMOOTHED // 2, 0), min(row + _SMOOTHED // 2, count)):
            for k in range(size):
                smooth[row, k] += (stretches[near, k] - mean[k]) * weights[k]
    return smooth


@kernel
def vbx(stretches: np.ndarray, between: np.ndarray, shares: np.ndarray, rounds: int, pinned: np.ndarray) -> np.ndarray:
    """Refine ``shares``, of shape (stretches, talkers). The stretches listed in ``pinned`` are the first talker's."""
    stay = np.full(len(stretches), _STAY)
    log_likelihood = np.empty(shares.shape)
    for _ in range(rounds):
        weights, offsets = talker_models(stretches, between, shares)
        for row in range(len(stretches)):
            for talker in range(len(offsets)):
                total = offsets[talker]
                for k in range(len(between)):
                    total += stretches[row, k] * weights[talker, k]
                log_likelihood[row, talker] = total
        for row in pinned:
            log_likelihood[row, 1:] = -np.inf
        shares = posteriors(log_likelihood, priors(shares), stay)
    return shares


@kernel
def talker_models(stretches: np.ndarray, between: np.ndarray, shares: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Fit each talker's row of weights and offset, which give a stretch's log likelihood but for a constant."""
    counts = column_sums(shares)
    weights = np.zeros((len(counts), len(between)))
    offsets = np.zeros(len(counts))
    for talker in range(len(counts)):
        own = weights[talker]
        for row in range(len(stretches)):
            share = shares[row, talker]
            for k in range(len(own)):
                own[k] += share * stretches[row, k]
        for k in range(len(own)):
            doubt = between[k] / (1 + EVIDENCE / _PRIOR * counts[talker] * between[k])
            mean = EVIDENCE / _PRIOR * doubt * own[k]
            own[k] = EVIDENCE * mean
            offsets[talker] -= EVIDENCE * (doubt + mean**2) / 2
    return weights, offsets


@kernel
def priors(shares: np.ndarray) -> np.ndarray:
    counts = column_sums(shares) + 1
    return counts / counts.sum()


@kernel
def posteriors(log_likelihood: np.ndarray, prior: np.ndarray, stay: np.ndarray) -> np.ndarray:
    """Run the forward-backward algorithm, for talkers who either stay or give way to one drawn from ``prior``."""
    steps, talkers = log_likelihood.shape
    likelihood = np.empty((steps, talkers))
    result = np.empty((steps, talkers))
    belief = prior.copy()
    for step in range(steps):
        top = log_likelihood[step].max()
        total = 0.0
        for k in range(talkers):
            likelihood[step, k] = np.exp(max(log_likelihood[step, k] - top, -300.0))
            belief[k] = likelihood[step, k] * (stay[step] * belief[k] + (1 - stay[step]) * prior[k])
            total += belief[k]
        for k in range(talkers):
            belief[k] = result[step, k] = belief[k] / total
    belief[:] = 1
    for step in range(steps - 1, -1, -1):
        total = 0.0
        changed = 0.0
        for k in range(talkers):
            result[step, k] *= belief[k]
            total += result[step, k]
            belief[k] *= likelihood[step, k]
            changed += prior[k] * belief[k]
        for k in range(talkers):
            result[step, k] /= total
            belief[k] = stay[step] * belief[k] / changed + 1 - stay[step]
    return result


@kernel
def moments(stretches: np.ndarray, marked: np.ndarray) -> tuple[int, np.ndarray, float]:
    """Give the number of ``marked`` stretches, their centre, and the sum of their squared distances from it."""
    count = 0
    centre = np.zeros(stretches.shape[1])
    squares = np.zeros(len(centre))
    for row in range(len(stretches)):
        if marked[row]:
            count += 1
            for k in range(len(centre)):
                change = stretches[row, k] - centre[k]
                centre[k] += change / count
                squares[k] += change * (stretches[row, k] - centre[k])
    return count, centre, squares.sum()
