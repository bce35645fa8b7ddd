"""Speech detection from the energy and the steadiness of each time step."""

from __future__ import annotations

import numpy as np

from lava_fvc.audio.filterbank import FrontEnd
from lava_fvc.jit import kernel

_VOICE_BAND_HZ = (120, 4000)
_SYLLABLE_DB = 8.0  # A syllable rises this far above its surroundings,
_MARGIN_DB = 3.0  # and the rest of speech this far.
_RANGE_DB = 32.0
_STEADY = 0.02  # Not even a held vowel repeats its spectrum this closely.
_FLOOR_S, _REACH_S, _TONE_S = 0.8, 0.4, 0.1


def step_features(power: np.ndarray, front_end: FrontEnd) -> np.ndarray:
    """Each step's power in the voice band, and its spectral change from the step before; shape (steps, 2).

    ``power`` has one more row than the result: first comes the step before.
    """
    low, high = np.searchsorted(front_end.centres_hz, _VOICE_BAND_HZ)
    return _energy_and_change(power, low, high)


def detect_speech(features: np.ndarray, step_s: float) -> tuple[np.ndarray, np.ndarray, float]:
    """Find speech, the pauses within it, and the power of loud speech.

    Every threshold is relative and local, so gain, long silences, steady noise and tones do not move it.
    """
    energy_db = 10 * np.log10(features[:, 0] + np.float32(1e-30))
    floor, reach, tone = (round(duration_s / step_s) for duration_s in (_FLOOR_S, _REACH_S, _TONE_S))
    # An opening follows anything that holds its level for longer than a word does.
    rise_db = energy_db - _running_max(-_running_max(-energy_db, floor), floor)
    steady = features[:, 1] < _STEADY
    steady[1:] &= steady[:-1].copy()
    free = ~_near(steady, tone)
    syllables = free & (rise_db > _SYLLABLE_DB)
    if not syllables.any():
        return syllables, syllables, 1.0
    level_db = _upper_quartile(energy_db[syllables])
    # Faint clicks in a long silence are syllables to the first estimate.
    loud_db = np.partition(energy_db[syllables], -min(syllables.sum(), floor))[-min(syllables.sum(), floor)]
    level_db = _upper_quartile(energy_db[syllables & (energy_db > max(level_db, loud_db) - _RANGE_DB)])
    audible = energy_db > level_db - _RANGE_DB
    nearby = free & _near(syllables & audible, reach)
    speech = nearby & audible & (rise_db > _MARGIN_DB)
    return speech, nearby & ~speech, float(10 ** (level_db / 10))


def _upper_quartile(values: np.ndarray) -> float:
    rank = len(values) * 3 // 4
    return float(np.partition(values, rank)[rank])


def _near(mask: np.ndarray, radius: int) -> np.ndarray:
    return _running_max(mask.astype(np.float32), radius) > 0


@kernel
def _running_max(values: np.ndarray, radius: int) -> np.ndarray:
    # Importing scipy.ndimage for this would add a tenth to the time of a whole comparison.
    result = values.copy()
    for shift in range(1, min(radius + 1, len(values))):
        early, late, early_result, late_result = (values[:-shift], values[shift:], result[:-shift], result[shift:])
        for i in range(len(early)):
            early_result[i] = max(early_result[i], late[i])
        for i in range(len(early)):
            late_result[i] = max(late_result[i], early[i])
    return result


@kernel
def _energy_and_change(power: np.ndarray, low: int, high: int) -> np.ndarray:
    features = np.empty((len(power) - 1, 2), np.float32)
    for step in range(len(features)):
        before, now = power[step, low:high], power[step + 1, low:high]
        energy, change = np.float32(0), np.float32(0)
        for band in range(len(now)):
            energy += now[band]
            change += abs(now[band] - before[band])
        features[step, 0] = energy
        features[step, 1] = change / energy if energy > 0 else 1
    return features
