"""Finding and removing mains hum, and any other tone that lasts through a recording."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache

import numpy as np

from lava_fvc.audio.stream import BLOCK_SAMPLES
from lava_fvc.jit import helper, kernel_using
from lava_fvc.network import lanes
from lava_fvc.network.lanes import filled, larger, load, smaller, store, transpose
from lava_fvc.network.simulation import in_blocks
from lava_fvc.speech import spectra
from lava_fvc.speech.spectra import LANES

kernel = kernel_using(lanes.__file__)
STRETCH = 8192  # Samples. Half a second parts the harmonics of the mains, and no voice holds its pitch that long.
_MIN_STRETCHES = 5
_NEIGHBOURS = 20  # Bins that give the level around a tone.
_PROMINENCE = 10 ** (15 / 10)
_LOWEST_HZ = 40
_INFINITE_BITS = 0x7F800000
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
    """Find tones that stand out in all but one of up to 16 ``stretches`` of samples, and are loud enough to matter."""
    assert len(stretches) <= LANES
    if len(stretches) < _MIN_STRETCHES:
        return None
    second = _second_lowest(spectra.power_spectra(spectra.as_rows(stretches), _plan()), len(stretches))
    around = np.sort(second.reshape(-1, _NEIGHBOURS))[:, _NEIGHBOURS // 2].copy()
    faintest = np.float32(speech_power * 10 ** (_FAINTEST_TONE_DB / 10))
    bins = _tones(second, around, faintest, _LOWEST_HZ * STRETCH / rate_hz)
    if not len(bins):
        return None
    before, middle, after = second[bins + np.array([[-1], [0], [1]])]
    level_db = float(10 * np.log10((before + middle + after).sum() / speech_power + 1e-30))
    if level_db < _AUDIBLE_DB:
        return None
    left, top, right = (np.log(each + 1e-37) for each in (before, middle, after))
    between_bins = (left - right) / (left - 2 * top + right) / 2
    return Hum(tuple(((bins + between_bins) * rate_hz / STRETCH).round(2).tolist()), level_db)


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
def _second_lowest(power: np.ndarray, columns: int) -> np.ndarray:
    """Return the second lowest of each row's first ``columns``, for as many rows as make whole neighbourhoods."""
    rows = len(power) - len(power) % _NEIGHBOURS
    second = np.empty(rows + LANES, np.float32)
    # Powers order as their bit patterns do.
    bits = power.view(np.int32)
    second_bits = second.view(np.int32)
    square = np.empty((LANES, LANES), np.int32)
    for row in range(0, rows, LANES):
        transpose(bits, row * LANES, len(power) - row, square, 0, LANES)
        lowest = next_lowest = filled(_INFINITE_BITS, LANES)
        for column in range(columns):
            values = load(square, column * LANES, LANES)
            next_lowest = smaller(next_lowest, larger(lowest, values))
            lowest = smaller(lowest, values)
        store(second_bits, row, next_lowest)
    return second[:rows]


@kernel
def _tones(power: np.ndarray, around: np.ndarray, faintest: np.float32, lowest_bin: float) -> np.ndarray:
    """List the peaks that stand out from ``around``, which has the level of each neighbourhood of bins."""
    bins = np.empty(len(power), np.int64)
    count = 0
    for place in range(len(around)):
        # The higher of two neighbourhoods, so that the edge of a band is no tone.
        beside = min(around[place - 1], around[place + 1]) if 0 < place < len(around) - 1 else np.float32(0)
        least = max(np.float32(_PROMINENCE) * max(around[place], beside), faintest)
        for k in range(max(place * _NEIGHBOURS, 1), min((place + 1) * _NEIGHBOURS, len(power) - 1)):
            if power[k] > least and k >= lowest_bin and power[k - 1] < power[k] >= power[k + 1]:
                bins[count] = k
                count += 1
    return bins[:count]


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


@helper
def _add_scaled(total: np.ndarray, factor: float, values: np.ndarray) -> None:
    for i in range(len(total)):
        total[i] += factor * values[i]
