"""Finding and removing mains hum, and any other tone that lasts through a recording."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache

import numpy as np
import scipy.fft

from lava_fvc.network.simulation import in_blocks

STRETCH_S = 0.5  # Long enough to part the harmonics of the mains, and for no voice to hold its pitch.
_MIN_STRETCHES = 5
_NEIGHBOURS = 20  # Bins that give the level around a tone.
_PROMINENCE = 10 ** (15 / 10)
_LOWEST_HZ = 40
_AUDIBLE_DB, _FAINTEST_TONE_DB = -30.0, -65.0  # Relative to the speech.
_TAPS = 1 << 15


@dataclass(frozen=True)
class Hum:
    """Steady tones, and their total power relative to the speech."""

    tones_hz: tuple[float, ...]
    level_db: float


def find_hum(stretches: np.ndarray, speech_power: float, rate_hz: int) -> Hum | None:
    """Tones that stand out in all but one of some ``stretches`` of samples, if they are loud enough to matter."""
    if len(stretches) < _MIN_STRETCHES:
        return None
    spectra = scipy.fft.rfft(stretches * taper(stretches.shape[1]))[:, :-1]
    lowest = second = np.full(spectra.shape[1], np.inf, np.float32)
    for power in spectra.real**2 + spectra.imag**2:
        lowest, second = np.minimum(lowest, power), np.minimum(second, np.maximum(lowest, power))
    around = np.sort(second.reshape(-1, _NEIGHBOURS))[:, _NEIGHBOURS // 2]
    # The higher of two neighbourhoods, so that the edge of a band is no tone.
    around = np.maximum(around, np.minimum(np.r_[around[1:], 0], np.r_[0, around[:-1]])).repeat(_NEIGHBOURS)
    before, middle, after = second[:-2], second[1:-1], second[2:]
    least = np.maximum(_PROMINENCE * around[1:-1], speech_power * 10 ** (_FAINTEST_TONE_DB / 10))
    bins = np.flatnonzero((middle > least) & (middle > before) & (middle >= after))
    bins = bins[bins + 1 >= _LOWEST_HZ * STRETCH_S]
    level_db = float(10 * np.log10((before + middle + after)[bins].sum() / speech_power + 1e-30))
    if level_db < _AUDIBLE_DB:
        return None
    left, top, right = (np.log(each[bins] + 1e-37) for each in (before, middle, after))
    between_bins = (left - right) / (left - 2 * top + right) / 2
    return Hum(tuple(((bins + 1 + between_bins) * rate_hz / stretches.shape[1]).round(2).tolist()), level_db)


def remove_hum(blocks: Iterable[np.ndarray], hum: Hum, rate_hz: int) -> Iterator[np.ndarray]:
    """The same samples, at the same times, with a notch at each tone. Higher tones drift more, and get wider ones."""
    hz = np.fft.rfftfreq(_TAPS, 1 / rate_hz)
    gain = np.ones(len(hz), np.float32)
    for tone_hz in hum.tones_hz:
        gain[slice(*np.searchsorted(hz, tone_hz + np.array([-1, 1]) * (1.5 + tone_hz / 2000)))] = 0
    taps = np.fft.fftshift(scipy.fft.irfft(gain)) * taper(_TAPS) * np.float32(_TAPS)
    response = scipy.fft.rfft(taps, 3 * _TAPS)
    tail, delay = np.zeros(_TAPS, np.float32), _TAPS // 2
    for block, _ in in_blocks(blocks, 2 * _TAPS):
        filtered = scipy.fft.irfft(scipy.fft.rfft(block, 3 * _TAPS) * response, overwrite_x=True)
        filtered[:_TAPS] += tail
        tail = filtered[len(block) : len(block) + _TAPS]
        yield filtered[min(delay, len(block)) : len(block)]
        delay = max(delay - len(block), 0)
    yield tail[delay : _TAPS // 2]


@cache
def taper(size: int) -> np.ndarray:
    """A Hann window, over its length."""
    return (np.hanning(size) / size).astype(np.float32)
