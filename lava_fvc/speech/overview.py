"""What pictures of a recording show. It comes from one pass, so that length costs no memory."""

from collections.abc import Iterable
from dataclasses import dataclass
from weakref import WeakKeyDictionary

import numpy as np

from lava_fvc.network.front_end import UNITS_PER_DB
from lava_fvc.speech import filterbank
from lava_fvc.speech.finding import Speech
from lava_fvc.speech.pitch import RANGE_HZ, pitch_hz
from lava_fvc.speech.spool import Spool

COLUMNS = 1000
RANGE_DB = 70
TICKS_HZ = (250, 1000, 2000, 4000, 7000)
_PITCH_STEPS = 3000
_PITCH_RUN = 25
_PITCH_BINS = 39


@dataclass(frozen=True)
class Overview:
    """A recording in about ``COLUMNS`` columns.

    Attributes:
        envelope: Rows of times in seconds, of the lowest samples and of the highest.
        spectrogram_db: Of shape (bands, columns), from ``-RANGE_DB`` to 0.
        pitch_hz: The F0 of voiced steps, from runs that are spread over the speech.
    """

    envelope: np.ndarray
    spectrogram_db: np.ndarray
    pitch_hz: np.ndarray

    def pitch_histogram(self) -> tuple[np.ndarray, np.ndarray]:
        """Give the share of voiced steps in each bin, and the bins' edges in Hz."""
        counts, edges_hz = np.histogram(self.pitch_hz, _PITCH_BINS, RANGE_HZ)
        return counts / max(len(self.pitch_hz), 1), edges_hz


# By a speech's levels, which its copies share, and which end with the last of them.
_overviews: WeakKeyDictionary[Spool, Overview] = WeakKeyDictionary()


def overview(speech: Speech) -> Overview:
    """Gather what a recording's pictures show, without noise reduction. It is read again once for all of them."""
    if speech.levels not in _overviews:
        _overviews[speech.levels] = _read(speech)
    return _overviews[speech.levels]


def _read(speech: Speech) -> Overview:
    front_end = speech.front_end
    stride = int(speech.source.duration_s / front_end.step_s) // COLUMNS + 1
    runs = np.arange(len(speech.steps)) // _PITCH_RUN
    pitch_steps = speech.steps[runs % (len(speech.steps) // _PITCH_STEPS + 1) == 0]
    envelopes = []
    powers = []
    pitches = [np.empty(0)]
    done = 0
    for windows in filterbank.windows(speech.samples(noise_reduction=0), front_end):
        steps = done + np.arange(len(windows))
        hops = windows[:, : front_end.hop].ravel()
        envelopes.append(_envelope(hops, done * front_end.hop, speech))
        powers.append(filterbank.band_power(windows[-done % stride :: stride], front_end))
        if (chosen := np.isin(steps, pitch_steps)).any():
            pitches.append(pitch_hz(windows[chosen], front_end.rate_hz))
        done += len(windows)
    level_db = 10 * np.log10(np.concatenate(powers).T + 1e-20)
    return Overview(np.hstack(envelopes), (level_db - level_db.max()).clip(-RANGE_DB), np.concatenate(pitches))


def envelope(blocks: Iterable[np.ndarray], speech: Speech) -> np.ndarray:
    """Give an ``Overview.envelope`` of blocks of a recording's samples."""
    parts = []
    done = 0
    for block in filter(len, blocks):
        parts.append(_envelope(block, done, speech))
        done += len(block)
    return np.hstack(parts)


def used_spans_s(speech: Speech) -> list[tuple[float, float]]:
    """List the stretches of speech that are used, joined across pauses too short to draw."""
    return speech.spans_s(bridge_s=speech.source.duration_s / COLUMNS)


def mean_spectrum_db(speech: Speech) -> np.ndarray:
    """Give the speech's mean level in each band, below that of the strongest."""
    return (speech.mean - speech.mean.max()) / UNITS_PER_DB


def _envelope(samples: np.ndarray, offset: int, speech: Speech) -> np.ndarray:
    rate_hz = speech.front_end.rate_hz
    starts = np.arange(0, len(samples), int(speech.source.duration_s * rate_hz) // COLUMNS + 1)
    times_s = (offset + starts) / rate_hz
    return np.array([times_s, np.minimum.reduceat(samples, starts), np.maximum.reduceat(samples, starts)])
