"""The fundamental frequency (F0), which reports give as description. It takes no part in any score."""

from functools import cache

import numpy as np

RANGE_HZ = (60, 450)
_BAND_HZ = 1200
_FLATTENING_HZ = 340
_VOICED = 0.5
_OCTAVE_COST = 0.04  # Twice the period fits nearly as well as the period does.
_STEADY = 0.12  # The largest change of log F0 from one step to the next.


def pitch_hz(windows: np.ndarray, rate_hz: int) -> np.ndarray:
    """Find the F0 of the voiced ones among consecutive windows, of shape (steps, samples).

    It is Boersma's (1993) autocorrelation, of a flattened spectrum: a telephone removes a man's lowest harmonics, and
    his first formant would pass for F0. Only values that hold for three steps count.
    """
    to_bins, nearby, to_lags, lags = _plan(windows.shape[1], rate_hz)
    real, imaginary = np.hsplit((windows - windows.mean(axis=1, keepdims=True)) @ to_bins, 2)
    power = real**2 + imaginary**2
    power /= power @ nearby + 1e-3 * power.max(axis=1, keepdims=True) + 1e-30
    own = power @ to_lags
    strength = own[:, 1:] / (own[:, :1] + 1e-30)
    is_peak = (strength >= np.roll(strength, 1, axis=1)) & (strength > np.roll(strength, -1, axis=1))
    is_peak[:, [0, -1]] = False
    best = np.argmax(np.minimum(strength, 1) * is_peak - _OCTAVE_COST * np.log2(lags), axis=1)
    voiced = (strength * is_peak)[np.arange(len(best)), best] > _VOICED
    values_hz = rate_hz / lags[best]
    return values_hz[_is_steady(values_hz, voiced)]


@cache
def _plan(size: int, rate_hz: int) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Make the matrices from samples to bins, from bins to their neighbourhoods, and from bins to 0 and the lags.

    So few bins and lags are wanted that products with these are faster than FFTs. The lags themselves come last.
    """
    taper = np.hanning(size)
    bins_hz = np.arange(0, _BAND_HZ, rate_hz / (2 * size))
    angles = 2 * np.pi * np.arange(size)[:, None] * bins_hz / rate_hz
    to_bins = np.hstack([np.cos(angles), np.sin(angles)]) * taper[:, None]
    nearby = np.abs(bins_hz[:, None] - bins_hz) < _FLATTENING_HZ / 2
    lags = np.arange(rate_hz // RANGE_HZ[1], min(rate_hz // RANGE_HZ[0], size // 2))
    wanted = np.r_[0, lags]
    of_taper = np.correlate(taper, taper, "full")[size - 1 + wanted]
    # Each bin but the first stands for its negative frequency too.
    to_lags = np.cos(angles[wanted]).T / of_taper * np.where(bins_hz > 0, 2, 1)[:, None]
    smoothing = nearby / nearby.sum(axis=0)
    return to_bins.astype(np.float32), smoothing.astype(np.float32), to_lags.astype(np.float32), lags


def _is_steady(values_hz: np.ndarray, voiced: np.ndarray) -> np.ndarray:
    held = (np.abs(np.diff(np.log(values_hz))) < _STEADY) & voiced[1:] & voiced[:-1]
    steady = np.zeros(len(values_hz), bool)
    steady[np.flatnonzero(held[1:] & held[:-1])[:, None] + np.arange(3)] = True
    return steady
