"""Finding the steps in which a channel holds another channel's talker, as echo or crosstalk.

Bleed follows the other channel's band levels at a fixed delay and gain, whatever codec or line it came through. So
those two are estimated, and a step is bleed where it holds little more than they predict.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import scipy
import soxr

from lava_fvc.audio.stream import bounded
from lava_fvc.jit import kernel

STEP_S = 0.02
_RATE_HZ = 8000
_HOP = 160
_WINDOW = 320
_TAPER = np.hanning(_WINDOW).astype(np.float32)
_BAND_EDGES = np.array([250, 450, 700, 1000, 1400, 1900, 2600, 3400]) * _WINDOW // _RATE_HZ
_PART_STEPS = 6000  # The delay and gain are estimated anew for each part of a long recording.
_AT_ONCE = range(-2, 2)  # Delays, in steps, that say nothing of which channel is the origin.
_LATER = range(2, 51)
_LARGEST_CHANGE_DB = 12
_FAINT_CHANGE_DB = 4
_FROM_BAND_BELOW = 0.85
_ACTIVE_RANGE_DB = 25
_ABOVE_FLOOR_DB = 10
_FEWEST_STEPS = 25
_LEAST_CORRELATION = 0.12
_LEAST_STRENGTH = 3.0  # The correlation times the root of the steps. Unrelated speech measures up to 2.
_TOGETHER = 0.35
_QUIETER_DB = 4.5  # Without a delay, bleed is at least this far below its origin.
_SAME_GAIN_DB = 4
_DECAY_DB = 2.0  # In a step: that of a room which rings for 0.6 s.
_MARGIN_DB = 5
_CLEARLY_OWN_DB = 10
_OWN_RANGE_DB = 3  # A talker is at most this much quieter than the bleed.
_SHORTEST_WORD_STEPS = 5
_WORD_REACH_STEPS = 10
_EXACT_DB = 0.5


class BandLevels:
    """Gathers coarse band levels of all of a track's channels while it is decoded."""

    def __init__(self, rate_hz: int, channels: int) -> None:
        is_at_rate = rate_hz == _RATE_HZ
        self._resampler = None if is_at_rate else soxr.ResampleStream(rate_hz, _RATE_HZ, channels, quality="LQ")
        self._waiting = np.zeros((channels, (_WINDOW - _HOP) // 2), np.float32)
        self._blocks = [np.empty((channels, 0, len(_BAND_EDGES) - 1), np.float16)]

    def add(self, rows: np.ndarray) -> None:
        """Take samples of shape (channels, samples)."""
        rows = bounded(rows)
        if self._resampler:
            rows = self._resampler.resample_chunk(np.ascontiguousarray(rows.T)).T
        samples = np.concatenate([self._waiting, rows], axis=1)
        steps = max(samples.shape[1] - _WINDOW + _HOP, 0) // _HOP
        self._waiting = samples[:, steps * _HOP :]
        if steps:
            windows = np.lib.stride_tricks.sliding_window_view(samples, _WINDOW, axis=1)[:, ::_HOP]
            spectra = scipy.fft.rfft(windows * _TAPER)[..., : _BAND_EDGES[-1]]
            power = np.add.reduceat(spectra.real**2 + spectra.imag**2, _BAND_EDGES[:-1], axis=2)
            self._blocks.append(_decibels(power).astype(np.float16))

    def levels_db(self) -> np.ndarray:
        """Return the levels so far, of shape (channels, steps, bands)."""
        return np.concatenate(self._blocks, axis=1)


@dataclass(frozen=True)
class Bleed:
    """Another channel's sound in this one.

    Attributes:
        steps: Marks the steps that hold little else.
        clearly_own: Marks the steps that are far louder than it.
        is_delayed: It comes later than sound would to a second microphone.
        gain_db: Its level against its origin's.
        is_exact: This channel is the other at another gain, with no delay and no sound of its own.
    """

    steps: np.ndarray
    clearly_own: np.ndarray
    is_delayed: bool
    gain_db: float
    is_exact: bool


def find_bleed(own_db: np.ndarray, other_db: np.ndarray) -> Bleed | None:
    """Compare two channels' band levels, each of shape (steps, bands)."""
    length = min(len(own_db), len(other_db))
    steps = np.zeros(len(own_db), bool)
    clearly_own = np.zeros(len(own_db), bool)
    delays = []
    gains_db = []
    is_exact = True
    for part in _parts(length):
        own = own_db[part].astype(np.float32)
        other = other_db[part].astype(np.float32)
        predicted = np.zeros(len(own))
        for delay, band_gains_db, gain_db in _paths(own, other):
            predicted += _predicted_power(_delayed(other, delay) + band_gains_db)
            delays.append(delay)
            gains_db.append(gain_db)
        if predicted.any():
            steps[part], clearly_own[part] = _judged(_power(own), predicted, _active(other))
            is_exact &= bool(np.std((own - other)[_active(other)]) < _EXACT_DB)
        else:
            clearly_own[part] = _active(own)
    if not delays:
        return None
    return Bleed(steps, clearly_own, min(delays) in _LATER, float(np.median(gains_db)), is_exact)


def _judged(power: np.ndarray, predicted: np.ndarray, active: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the masks ``steps`` and ``clearly_own`` of a ``Bleed``."""
    floor = np.percentile(power, 5)
    excess_db = _decibels(power) - _decibels(predicted + floor)
    above = _long_runs(excess_db > _CLEARLY_OWN_DB)
    # A little more than was predicted is a room's ringing, unless it belongs to a word.
    is_own = _long_runs(excess_db > _MARGIN_DB) & (_count_near(above, _WORD_REACH_STEPS) > 0)
    usual_db = _decibels(np.percentile(predicted, 100 - 50 * active.mean()))
    return ~is_own & (predicted > floor / 4), _long_runs(above & (_decibels(power) > usual_db - _OWN_RANGE_DB))


def _parts(length: int) -> Iterator[slice]:
    count = max(round(length / _PART_STEPS), 1) if length > _LATER.stop else 0
    for index in range(count):
        yield slice(length * index // count, length * (index + 1) // count)


def _paths(own: np.ndarray, other: np.ndarray) -> Iterator[tuple[int, np.ndarray, float]]:
    """Yield the delay, the gain in each band and the whole gain of each way by which ``other`` reaches ``own``."""
    active = _active(other)
    if active.sum() < _FEWEST_STEPS:
        return
    own_changes = _changes(own)
    other_changes = _changes(other)
    correlations = _correlations(own_changes, other_changes, active, _AT_ONCE.start, _LATER.stop)
    by_delay = dict(enumerate(correlations, _AT_ONCE.start))
    least = max(_LEAST_CORRELATION, _LEAST_STRENGTH / np.sqrt(active.sum()))
    for delays in (_AT_ONCE, _LATER):
        delay = max(delays, key=by_delay.__getitem__)
        is_peak = by_delay[delay] >= max(by_delay.get(delay - 1, -1), by_delay.get(delay + 1, -1))
        if by_delay[delay] < least or not is_peak:
            continue
        origin = _delayed(other, delay)
        heard = _delayed(active, delay) & _move_together(own_changes, _delayed(other_changes, delay))
        if not heard.any():
            continue
        gains_db = _decibels(_power(own)) - _decibels(_power(origin))
        # The two also move together where this channel bleeds into the other, and there the gain seems higher.
        gain_db = float(np.percentile(gains_db[heard], 20, method="nearest"))
        if delay in _LATER or gain_db < -_QUIETER_DB:
            alone = heard & (np.abs(gains_db - gain_db) < _SAME_GAIN_DB)
            yield delay, _band_gains_db(own[alone], origin[alone]), float(np.median(gains_db[alone]))


def _move_together(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Mark the steps around which two channels' levels change alike."""
    product, first_energy, second_energy = (
        _count_near(np.einsum("ij,ij->i", a, b), _SHORTEST_WORD_STEPS)
        for a, b in ((first, second), (first, first), (second, second))
    )
    return product > _TOGETHER * np.sqrt(first_energy * second_energy)


def _band_gains_db(own: np.ndarray, origin: np.ndarray) -> np.ndarray:
    """Measure each band where it is loud, since elsewhere noise hides the bleed."""
    is_loud = origin >= np.median(origin, axis=0)
    return np.nanmedian(np.where(is_loud, own - origin, np.nan), axis=0)


def _active(levels_db: np.ndarray) -> np.ndarray:
    """Mark the steps in which a channel is loud."""
    total_db = _decibels(_power(levels_db))
    ordered = np.sort(total_db)
    floor_db = ordered[len(ordered) // 20]
    loud_db = ordered[-max(_FEWEST_STEPS, len(ordered) // 10)]
    return total_db > max(loud_db - _ACTIVE_RANGE_DB, floor_db + _ABOVE_FLOOR_DB)


def _changes(levels_db: np.ndarray) -> np.ndarray:
    """Return how the spectrum's shape changes. Any two talkers' syllables may rise and fall together for a while."""
    changes = (levels_db - _delayed(levels_db, 2)).clip(-_LARGEST_CHANGE_DB, _LARGEST_CHANGE_DB)
    changes[:, 1:] -= _FROM_BAND_BELOW * changes[:, :-1]
    changes[:, 0] *= 0.4
    return changes / (np.sqrt(np.einsum("ij,ij->i", changes, changes))[:, None] + _FAINT_CHANGE_DB)


def _delayed(levels_db: np.ndarray, steps: int) -> np.ndarray:
    return levels_db[(np.arange(len(levels_db)) - steps).clip(0, len(levels_db) - 1)]


def _predicted_power(levels_db: np.ndarray) -> np.ndarray:
    """Return the most that bleed may hold, given a delay that falls between two steps and a room that rings."""
    total_db = _decibels(_power(levels_db))
    total_db = np.maximum(total_db, _delayed(total_db, -1))
    slope_db = _DECAY_DB * np.arange(len(total_db))
    return 10 ** ((np.maximum.accumulate(total_db + slope_db) - slope_db) / 10)


def _long_runs(marks: np.ndarray) -> np.ndarray:
    """Keep only the runs of marks that are as long as a word."""
    reach = _SHORTEST_WORD_STEPS // 2
    return _count_near(_count_near(marks, reach) == _SHORTEST_WORD_STEPS, reach) > 0


def _count_near(values: np.ndarray, reach: int) -> np.ndarray:
    """Add up the values within ``reach`` steps of each step."""
    return np.convolve(values, np.ones(2 * reach + 1), "same")


def _power(levels_db: np.ndarray) -> np.ndarray:
    return np.exp(levels_db * np.float32(np.log(10) / 10)).sum(axis=1)


def _decibels(power: np.ndarray) -> np.ndarray:
    return 10 * np.log10(power + np.float32(1e-12))


@kernel
def _correlations(own: np.ndarray, other: np.ndarray, active: np.ndarray, first: int, end: int) -> np.ndarray:
    """Correlate ``own`` with the active steps of ``other``, for each delay from ``first`` up to ``end``."""
    delays = end - first
    padded = np.zeros((own.shape[1], len(own) + delays), np.float32)
    padded[:, -first : len(own) - first] = own.T
    products = np.zeros(delays, np.float32)
    own_energies = np.ones(delays, np.float32)
    other_energy = 1.0
    for step in np.flatnonzero(active):
        for band in range(own.shape[1]):
            value = other[step, band]
            later = padded[band, step : step + delays]
            other_energy += value * value
            for delay in range(delays):
                products[delay] += value * later[delay]
                own_energies[delay] += later[delay] * later[delay]
    return products / np.sqrt(own_energies * other_energy)
