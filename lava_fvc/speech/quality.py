"""Measuring a recording's noise, band and clipping."""

import numpy as np

from lava_fvc.jit import kernel_using
from lava_fvc.network import lanes
from lava_fvc.network.front_end import FrontEnd
from lava_fvc.network.lanes import count_equal, filled, load, narrow
from lava_fvc.speech.hum import taper

kernel = kernel_using(lanes.__file__)
_MAX_SNR_DB = 60.0
_AUDIBLE = 1e-5  # Of the strongest band's power.
_SOURCE_RATES_HZ = (6000, 8000, 11025, 12000)
IMAGE_WINDOWS = 16
_IMAGE_OFFSETS_HZ = (200, 1900)  # From half of the source's rate.
_COHERENT = 0.36  # Speech that was never resampled measures about 0.15.
_LEAKAGE = 5e-5
_CLIFF_DB = 14.0
_CLIFF_BANDS = 6
_LOWEST_EDGE_HZ = 1200
_AMPLITUDE_BINS = 12
_AT_ONCE = 64
_SIGN_BIT = -(1 << 31)


def quietest(energy: np.ndarray, around_speech: np.ndarray) -> np.ndarray:
    """Mark the quietest tenth of the steps in and around speech."""
    candidates = energy[around_speech]
    return around_speech & (energy <= np.partition(candidates, len(candidates) // 10)[len(candidates) // 10])


def snr_db(speech_energy: np.ndarray, noise_energy: np.ndarray) -> float:
    speech = float(speech_energy.mean())
    noise = float(noise_energy.mean())
    return min(_MAX_SNR_DB, float(10 * np.log10(max(speech - noise, 1e-3 * noise) / max(noise, 1e-30))))


def highest_speech_hz(speech_spectrum: np.ndarray, noise_spectrum: np.ndarray, centres_hz: np.ndarray) -> float:
    """Find the highest band in which speech stands above the pauses: the bandwidth under the ``energy`` detector."""
    excess = speech_spectrum - noise_spectrum
    carried = (excess > _AUDIBLE * excess.max()) & (excess > noise_spectrum)
    # Two neighbours, so that one whistle does not count.
    pairs = np.flatnonzero(carried[1:] & carried[:-1])
    return float(centres_hz[pairs[-1] + 1]) if len(pairs) else 0.0


def band_edge_hz(mean_db: np.ndarray, centres_hz: np.ndarray) -> float:
    """Find where the mean level of speech falls off a cliff and stays down, or else return the top band.

    A mean of decibels hardly moves with a few more words, as the strength of the odd fricative would.
    """
    highest_above = np.maximum.accumulate(mean_db[::-1])[::-1]
    drop_db = mean_db[:-_CLIFF_BANDS] - highest_above[_CLIFF_BANDS:]
    drop_db[centres_hz[:-_CLIFF_BANDS] < _LOWEST_EDGE_HZ] = 0
    if not len(drop_db) or drop_db.max() < _CLIFF_DB:
        return float(centres_hz[-1])
    foot = int(np.argmax(drop_db))
    halfway_db = mean_db[foot] - drop_db[foot] / 2
    return float(centres_hz[np.flatnonzero(mean_db > halfway_db)[-1]])


def mirror_hz(windows: np.ndarray, front_end: FrontEnd) -> float | None:
    """Return half the rate that the audio had before a cheap resampler raised it, if one did.

    Such a resampler mirrors the spectrum at that frequency, so a bin times its mirror bin has one phase throughout
    a window. In sound that was really there, those phases are random.
    """
    if not len(windows):
        return None
    chosen = windows[:: -(-len(windows) // IMAGE_WINDOWS)]
    spectra = np.fft.rfft(chosen * taper(front_end.window))
    phases = _phases(spectra)
    bin_hz = front_end.rate_hz / front_end.window
    for rate_hz in _SOURCE_RATES_HZ:
        total = round(rate_hz / bin_hz)
        nearest, furthest = (total // 2 - round(offset_hz / bin_hz) for offset_hz in _IMAGE_OFFSETS_HZ)
        if _coherence(phases, total, furthest + 1, nearest + 1) > _COHERENT:
            return rate_hz / 2
    return None


def clipped_share(windows: np.ndarray) -> float:
    """Measure the share of samples that pile up below a ceiling.

    Larger amplitudes of speech are ever rarer. Clipping breaks that rule, and the pile survives the ripple that a
    resampler or codec adds to flat tops. Each polarity has its own ceiling, which a few stray peaks do not move.
    """
    if not len(windows):
        return 0.0
    ceilings = np.sort(_peaks(windows))[:, int(0.9 * (len(windows) - 1))]
    if not (ceilings > 0).all():
        return 0.0
    counts = _amplitude_counts(windows, np.float32(_AMPLITUDE_BINS - 0.5) / ceilings)[:, _AMPLITUDE_BINS // 2 :]
    expected = np.minimum.accumulate(counts, axis=1)
    excess = counts - expected
    # Samples come in runs, so small piles arise by chance.
    return float(excess[excess > 8 * np.sqrt(expected + 1)].sum() / windows.size)


@kernel
def _phases(spectra: np.ndarray) -> np.ndarray:
    """Scale each bin to unit size. An empty one holds only leakage, whose phase is not random, and gives 0."""
    phases = np.empty_like(spectra)
    sizes = np.empty(spectra.shape[1], np.float32)
    for row in range(len(spectra)):
        parts = spectra[row].view(np.float32)
        scaled = phases[row].view(np.float32)
        for k in range(len(sizes)):
            sizes[k] = np.sqrt(parts[2 * k] * parts[2 * k] + parts[2 * k + 1] * parts[2 * k + 1])
        least = _LEAKAGE * sizes.max()
        for k in range(len(sizes)):
            scale = 1 / sizes[k] if sizes[k] > least else 0.0
            scaled[2 * k] = parts[2 * k] * scale
            scaled[2 * k + 1] = parts[2 * k + 1] * scale
    return phases


@kernel
def _coherence(phases: np.ndarray, total: int, first: int, end: int) -> float:
    """Measure how nearly, from 0 to 1, the products of bins ``k`` and ``total - k`` share one phase in a window."""
    agreement = 0.0
    for row in phases:
        products = 0j
        for k in range(first, end):
            products += row[k] * row[total - k]
        agreement += abs(products)
    return agreement / len(phases) / (end - first)


@kernel
def _peaks(windows: np.ndarray) -> np.ndarray:
    """Return the size of each window's largest positive and negative sample, of shape (2, windows)."""
    # Magnitudes order as their bit patterns do, and an integer maximum vectorises.
    bits = windows.view(np.int32)
    peaks = np.empty((2, len(windows)), np.int32)
    for row in range(len(bits)):
        positive = negative = np.int32(0)
        for i in range(bits.shape[1]):
            positive = max(positive, bits[row, i])
            negative = max(negative, np.int32(bits[row, i] ^ _SIGN_BIT))
        peaks[0, row] = positive
        peaks[1, row] = negative
    return peaks.view(np.float32)


@kernel
def _amplitude_counts(windows: np.ndarray, bins_per_unit: np.ndarray) -> np.ndarray:
    """Make histograms of the positive and of the negative samples. Only their upper halves are filled."""
    counts = np.zeros((2, _AMPLITUDE_BINS + 2))
    half = _AMPLITUDE_BINS // 2
    (positive, negative) = bins_per_unit
    samples = windows.ravel()
    top = np.float32(127)
    bins = np.zeros(len(samples) + _AT_ONCE, np.int8)
    for i in range(len(samples)):
        bins[i] = np.int32(min(max(samples[i] * (positive if samples[i] > 0 else negative), -top), top))
    # A pass for each bin vectorises, where adding each sample to its bin would not.
    for side, sign in enumerate((1, -1)):
        for number in range(half, _AMPLITUDE_BINS + 2):
            wanted = narrow(filled(sign * number, _AT_ONCE), np.int8)
            count = 0
            for i in range(0, len(samples), _AT_ONCE):
                count += count_equal(load(bins, i, _AT_ONCE), wanted)
            counts[side, number] = count
    return counts
