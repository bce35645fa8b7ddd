"""What the talker readouts hear of each run of steps."""

import numpy as np

from lava_fvc.jit import helper, kernel_using
from lava_fvc.network import lanes
from lava_fvc.network.lanes import filled, larger, load, store, widen

kernel = kernel_using(lanes.__file__)
_LANES = 16


@kernel
def run_features(
    levels: np.ndarray, patterns: np.ndarray, spikes: np.ndarray, steps: int, scale: np.ndarray
) -> np.ndarray:
    """Give a row for each whole run of ``steps``; see ``Patterns.features``. All arrays must be contiguous."""
    values = len(scale)
    features = np.empty((len(levels) // steps, 2 * values + spikes.shape[1]))
    sums = np.empty((2, features.shape[1]), np.int32)
    for run in range(len(features)):
        _sum_run(levels, run * steps, steps, sums, 0)
        _sum_run(patterns, run * steps, steps, sums, levels.shape[1])
        _sum_run(spikes, run * steps, steps, sums, values)
        for k in range(values):
            features[run, k] = sums[0, k] * scale[k]
            features[run, values + k] = sums[1, k] * scale[k]
        for k in range(spikes.shape[1]):
            features[run, 2 * values + k] = sums[0, values + k] / steps
    return features


@helper
def _sum_run(rows: np.ndarray, first: int, steps: int, sums: np.ndarray, at: int) -> None:
    """Put each column's sum over some rows, and that of its sizes, into the two rows of ``sums``."""
    width = rows.shape[1]
    whole = width - width % _LANES
    zero = filled(0, _LANES)
    for k in range(0, whole, _LANES):
        total = sizes = zero
        for row in range(first, first + steps):
            values = widen(load(rows, row * width + k, _LANES), np.int32)
            total += values
            sizes += larger(values, zero - values)
        store(sums, at + k, total)
        store(sums, sums.shape[1] + at + k, sizes)
    for k in range(whole, width):
        sums[:, at + k] = 0
        for row in range(first, first + steps):
            sums[0, at + k] += rows[row, k]
            sums[1, at + k] += abs(np.int64(rows[row, k]))
