"""Finding and removing mains hum, and any other tone that lasts through a recording."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache

import numpy as np

from lava_fvc.audio.stream import BLOCK_SAMPLES
from lava_fvc.jit import kernel
from lava_fvc.network.simulation import in_blocks
from lava_fvc.speech import spectra

STRETCH = 8192  # Samples. Half a second parts the harmonics of the mains, and no voice holds its pitch that long.
_MIN_STRETCHES = 5
_NEIGHBOURS = 20  # Bins that give the level around a tone.
_PROMINENCE = 10 ** (15 / 10)
_LOWEST_HZ = 40
_AUDIBLE_DB = -30.0  # Both are relative to the speech.
_FAINTEST_TONE_DB = -65.0
_HOP = 128  # A tone is measured in each hop of samples,
_REACH = 128  # and smoothed over this many hops to either side.
OPS_PER_TONE = 4 + 4 * (2 * _REACH + 1) / _HOP  # To remove it from one sample.


@dataclass(frozen=True)
class Hum:
    """Steady tones, and their total power relative to the speech."""

    tones_hz: tuple[float, ...]
    level_db: float


def find_hum(stretches: np.ndarray, speech_power: float, rate_hz: int) -> Hum | None:
    """Find tones that stand out in all but one of some ``stretches`` of samples, and are loud enough to matter."""
    if len(stretches) < _MIN_STRETCHES:
        return None
    power = spectra.power_spectra(stretches, _plan())
    second = _second_lowest(power[: len(power) - len(power) % _NEIGHBOURS], len(stretches))
    around = np.sort(second.reshape(-1, _NEIGHBOURS))[:, _NEIGHBOURS // 2]
    # The higher of two neighbourhoods, so that the edge of a band is no tone.
    around = np.maximum(around, np.minimum(np.r_[around[1:], 0], np.r_[0, around[:-1]])).repeat(_NEIGHBOURS)
    before = second[:-2]
    middle = second[1:-1]
    after = second[2:]
    least = np.maximum(_PROMINENCE * around[1:-1], speech_power * 10 ** (_FAINTEST_TONE_DB / 10))
    bins = np.flatnonzero((middle > least) & (middle > before) & (middle >= after))
    bins = bins[bins + 1 >= _LOWEST_HZ * STRETCH / rate_hz]
    level_db = float(10 * np.log10((before + middle + after)[bins].sum() / speech_power + 1e-30))
    if level_db < _AUDIBLE_DB:
        return None
    left, top, right = (np.log(each[bins] + 1e-37) for each in (before, middle, after))
    between_bins = (left - right) / (left - 2 * top + right) / 2
    return Hum(tuple(((bins + 1 + between_bins) * rate_hz / STRETCH).round(2).tolist()), level_db)


def remove_hum(blocks: Iterable[np.ndarray], hum: Hum, rate_hz: int) -> Iterator[np.ndarray]:
    """Yield the samples, at the same times, with a notch at each tone. Higher tones drift more, and get wider ones."""
    tones = np.array(hum.tones_hz) / rate_hz
    widths = 1.5 / rate_hz + tones / 2000
    angles = 2 * np.pi * np.arange(_HOP)[:, None] * tones
    carriers = np.hstack([np.cos(angles), np.sin(angles)]).astype(np.float32)
    lags = np.arange(-_REACH, _REACH + 1) * _HOP
    low_pass = np.sinc(2 * widths[:, None] * lags) * np.hanning(len(lags))
    turning = np.exp(2j * np.pi * tones[:, None] * lags)
    taps = (low_pass / low_pass.sum(axis=1, keepdims=True) * turning * 2 / _HOP).astype(np.complex64)
    silence = held = np.zeros(_REACH * _HOP, np.float32)
    for block, last in in_blocks(blocks, BLOCK_SAMPLES):
        spare = -len(block) % _HOP
        held = np.concatenate([held, block, silence[:spare], silence] if last else [held, block])
        cleaned = _without_tones(held.reshape(-1, _HOP), carriers, taps).ravel()
        held = held[len(cleaned) :]
        yield cleaned[: len(cleaned) - spare]


@cache
def _plan() -> spectra.Plan:
    return spectra.plan(taper(STRETCH))


@cache
def taper(size: int) -> np.ndarray:
    """Return a Hann window, divided by its length."""
    return (np.hanning(size) / size).astype(np.float32)


@kernel
def _second_lowest(rows: np.ndarray, columns: int) -> np.ndarray:
    """Return the second lowest of each row's first ``columns``."""
    second = np.empty(len(rows), np.float32)
    for row in range(len(rows)):
        lowest = next_lowest = np.float32(np.inf)
        for column in range(columns):
            next_lowest = min(next_lowest, max(lowest, rows[row, column]))
            lowest = min(lowest, rows[row, column])
        second[row] = next_lowest
    return second


@kernel
def _without_tones(hops: np.ndarray, carriers: np.ndarray, taps: np.ndarray) -> np.ndarray:
    """Measure, smooth and subtract each tone's cosine and sine, in the hops that lie ``_REACH`` from both ends.

    Inner loops run along hops or samples: that vectorises, and sums in one order on every processor.
    """
    tones = len(taps)
    cleaned = hops[_REACH:-_REACH].copy()
    measured = np.zeros((2 * tones, len(hops)), np.float32)
    across = hops.T.copy()
    smooth = np.zeros((2 * tones, len(cleaned)), np.float32)
    for row in range(2 * tones):
        for sample in range(_HOP):
            _add_scaled(measured[row], carriers[sample, row], across[sample])
    for cosine in range(tones):
        sine = tones + cosine
        for lag, tap in enumerate(taps[cosine]):
            _add_scaled(smooth[cosine], tap.real, measured[cosine, lag:])
            _add_scaled(smooth[cosine], -tap.imag, measured[sine, lag:])
            _add_scaled(smooth[sine], tap.real, measured[sine, lag:])
            _add_scaled(smooth[sine], tap.imag, measured[cosine, lag:])
    waves = carriers.T.copy()
    for hop in range(len(cleaned)):
        for row in range(2 * tones):
            for sample in range(_HOP):
                cleaned[hop, sample] -= smooth[row, hop] * waves[row, sample]
    return cleaned


@kernel
def _add_scaled(total: np.ndarray, factor: float, values: np.ndarray) -> None:
    for i in range(len(total)):
        total[i] += factor * values[i]
