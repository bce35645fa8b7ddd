"""The spectral envelope: band levels without the voice's harmonics.

Pitch differs between occasions, and its harmonics are the largest variation in narrow bands. Pooling power over broad
bands leaves the shape of the vocal tract. Smoothing decibels would not do: the gaps between harmonics would count.
"""

from functools import cache

import numpy as np

from lava_fvc.jit import kernel_using
from lava_fvc.network import lanes
from lava_fvc.network.front_end import FULL_SCALE, UNITS_PER_DB, FrontEnd
from lava_fvc.network.lanes import aligned_zeros
from lava_fvc.speech import filterbank
from lava_fvc.speech.filterbank import apply_filters
from lava_fvc.speech.spectra import LANES

kernel = kernel_using(lanes.__file__, filterbank.__file__)
_SPREAD_HZ = 140  # Of each band's Gaussian. It bridges the harmonics of a high voice.
_POWER = (10 ** (np.arange(FULL_SCALE + 1) / UNITS_PER_DB / 10)).astype(np.float32)


def with_envelope(levels: np.ndarray, front_end: FrontEnd) -> np.ndarray:
    """Turn band levels of shape (steps, bands) into frames' levels, with the envelope where the front end has it."""
    if not (count := front_end.envelope_bands):
        return levels
    power = _pooled(levels, _POWER, _bank(front_end))
    envelope = filterbank.to_levels(power, 10 ** (front_end.floor_db / 10), front_end)
    if front_end.paired_envelope:
        # Two bytes side by side. This is many times as fast as stacking along a last axis of two.
        return (levels | envelope.astype(np.uint16) << 8).astype("<u2", copy=False).view(np.uint8)
    return np.hstack([levels[:, :-count], envelope])


@cache
def filters(front_end: FrontEnd) -> np.ndarray:
    """Return weights of shape (envelope bands, bands), each row of which adds up to 1."""
    deviations = (front_end.envelope_hz[:, None] - front_end.centres_hz) / _SPREAD_HZ
    logs = -0.5 * deviations**2
    weights = np.exp(logs - logs.max(axis=1, keepdims=True)).round(4)
    return (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)


@cache
def _bank(front_end: FrontEnd) -> filterbank.Bank:
    return filterbank.packed(filters(front_end))


@kernel
def _pooled(levels: np.ndarray, power_of: np.ndarray, bank: filterbank.Bank) -> np.ndarray:
    """Turn levels of shape (steps, bands) into each filter's power."""
    steps, bands = levels.shape
    power = np.empty((steps, len(bank.ends)), np.float32)
    across = aligned_zeros(bands, LANES, np.float32)
    for first in range(0, steps, LANES):
        for step in range(min(LANES, steps - first)):
            for band in range(bands):
                across[band, step] = power_of[levels[first + step, band]]
        apply_filters(across, bank, power[first : first + LANES])
    return power
