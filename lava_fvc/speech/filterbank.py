"""The front end's mel filter bank."""

from collections.abc import Iterable, Iterator
from functools import cache
from typing import NamedTuple

import numpy as np
import scipy

from lava_fvc.jit import helper, kernel_using
from lava_fvc.network import lanes
from lava_fvc.network.front_end import FULL_SCALE, UNITS_PER_DB, FrontEnd, mel_spaced
from lava_fvc.network.lanes import aligned_zeros, load, repeat, store, transpose, zeros
from lava_fvc.speech import spectra
from lava_fvc.speech.spectra import LANES, fill_power, room_for

kernel = kernel_using(lanes.__file__, spectra.__file__)
_FRAMES_PER_FFT = 128  # Keeps the working set of SciPy's transform in the level 2 cache.


class Bank(NamedTuple):
    """Filters without their zeros: filter ``i`` has the ``bins`` and ``weights`` up to ``ends[i]``."""

    ends: np.ndarray
    bins: np.ndarray
    weights: np.ndarray


@cache
def filters(front_end: FrontEnd) -> np.ndarray:
    """Return the triangular filters, of shape (bands, FFT bins)."""
    edges = mel_spaced(front_end.low_hz, front_end.high_hz, front_end.bands + 2)
    bins_hz = np.fft.rfftfreq(front_end.window, 1 / front_end.rate_hz)
    return np.array(
        [np.interp(bins_hz, edges[band : band + 3], [0, 1, 0]) for band in range(front_end.bands)], np.float32
    )


def windows(blocks: Iterable[np.ndarray], front_end: FrontEnd) -> Iterator[np.ndarray]:
    """Yield overlapping windows, of shape (steps, window), over a stream of sample blocks."""
    rest = np.empty(0, np.float32)
    for block in blocks:
        samples = np.concatenate([rest, block]) if len(rest) else np.ascontiguousarray(block, np.float32)
        steps = max(0, (len(samples) - front_end.window) // front_end.hop + 1)
        if steps:
            yield np.ndarray((steps, front_end.window), np.float32, samples, strides=(4 * front_end.hop, 4))
        rest = samples[steps * front_end.hop :]


def band_power(windowed: np.ndarray, front_end: FrontEnd) -> np.ndarray:
    """Return the power in each mel band, of shape (steps, bands), for windows of shape (steps, window)."""
    taper, plan, bank = _plan(front_end)
    power = np.empty((len(windowed), front_end.bands), np.float32)
    if plan:
        _fill_band_power(spectra.as_rows(windowed), plan, bank, power)
        return power
    for start in range(0, len(windowed), _FRAMES_PER_FFT):
        part = slice(start, start + _FRAMES_PER_FFT)
        _filter_spectra(scipy.fft.rfft(np.multiply(windowed[part], taper, dtype=np.float32)), bank, power[part])
    return power


def to_levels(power: np.ndarray, speech_power: float, front_end: FrontEnd) -> np.ndarray:
    """Turn power into bytes: thirds of a decibel above the floor, which lies below ``speech_power``."""
    gain = np.float32(10 ** (front_end.floor_db / 10) / speech_power)
    return _look_up(power.ravel(), gain, _level_table()).reshape(power.shape)


def centre(levels: np.ndarray, mean: np.ndarray) -> np.ndarray:
    """Remove each band's mean, and with it any fixed response of microphone and line."""
    return levels.astype(np.int16) - np.rint(mean).astype(np.int16)


@cache
def _level_table() -> np.ndarray:
    """Tabulate the level for the top 16 bits of a float. A vectorised logarithm would differ between processors."""
    power = (np.arange(0x7F80, dtype=np.uint32) << 16 | 0x8000).view(np.float32).astype(float)
    levels = np.clip(np.rint(10 * UNITS_PER_DB * np.log10(power)), 0, FULL_SCALE)
    return np.r_[levels, np.full(0x80, FULL_SCALE), np.zeros(0x8000)].astype(np.uint8)


@cache
def _plan(front_end: FrontEnd) -> tuple[np.ndarray, spectra.Plan | None, Bank]:
    taper = (np.hanning(front_end.window + 1)[:-1] / front_end.window).astype(np.float32)
    # Models with the energy rule keep SciPy's rounding, so that their records verify to the last bit.
    is_ours = front_end.detector != "energy" and spectra.can_plan(front_end.window)
    return taper, spectra.plan(taper) if is_ours else None, packed(filters(front_end))


def packed(filters: np.ndarray) -> Bank:
    """Leave the zeros out of weights of shape (filters, bins)."""
    used = filters > 0
    return Bank(used.sum(axis=1).cumsum().astype(np.uint64), used.nonzero()[1].copy(), filters[used])


@helper
def apply_filters(squared: np.ndarray, bank: Bank, power: np.ndarray) -> None:
    """Fill up to ``LANES`` rows of ``power``, of shape (steps, filters), from power of shape (bins, ``LANES``)."""
    # Each lane is a step, so a filter sums in one order on every processor.
    ends, bins, weights = bank
    steps, filters = power.shape
    totals = np.empty((filters + LANES, LANES), np.float32)
    start = np.uint64(0)
    for band in range(filters):
        total = zeros(LANES, np.float32)
        for k in range(start, ends[band]):
            total += repeat(load(weights, k, 1), LANES) * load(squared, bins[k] * LANES, LANES)
        store(totals, band * LANES, total)
        start = ends[band]
    whole = filters - filters % LANES if steps == LANES else 0
    for band in range(0, whole, LANES):
        transpose(totals, band * LANES, LANES, power, band, LANES)
    for band in range(whole, filters):
        for step in range(steps):
            power[step, band] = totals[band, step]


@kernel
def _fill_band_power(windowed: np.ndarray, plan: spectra.Plan, bank: Bank, power: np.ndarray) -> None:
    work, squared = room_for(plan)
    for first in range(0, len(windowed), LANES):
        fill_power(windowed[first : first + LANES], plan, work, squared)
        apply_filters(squared, bank, power[first : first + LANES])


@kernel
def _filter_spectra(spectrum: np.ndarray, bank: Bank, power: np.ndarray) -> None:
    squared = aligned_zeros(spectrum.shape[1], LANES, np.float32)
    for first in range(0, len(spectrum), LANES):
        for step, row in enumerate(spectrum[first : first + LANES]):
            for k, value in enumerate(row):
                squared[k, step] = value.real * value.real + value.imag * value.imag
        apply_filters(squared, bank, power[first : first + LANES])


@kernel
def _look_up(power: np.ndarray, gain: np.float32, table: np.ndarray) -> np.ndarray:
    levels = np.empty(len(power), np.uint8)
    for i in range(len(power)):
        levels[i] = table[np.float32(power[i] * gain).view(np.uint32) >> np.uint32(16)]
    return levels
