"""Which channel to use when nobody has chosen one. Channels are never mixed."""

from dataclasses import replace

import numpy as np

from lava_fvc.audio.recording import Recording
from lava_fvc.audio.source import Source, read_channel
from lava_fvc.audio.stream import Stream, bounded
from lava_fvc.errors import AudioError
from lava_fvc.network.detector import FRONT_END
from lava_fvc.speech.detection import choose_steps
from lava_fvc.speech.survey import survey

_EMPTY = 1e-5  # Power, relative to the strongest channel.
_COPY = 0.999  # The correlation of two copies of a waveform, in every block.
_ALIKE = 0.9  # The correlation of two envelopes over all the speech,
_BRIEFLY_ALIKE = 0.5  # and over any stretch.
_STRETCH_STEPS = 150
_LEAST_SPEECH_STEPS = 25


def only_channel(recording: Recording, stream: Stream) -> int:
    """Choose the strongest channel, if all that hold speech hold the same speech. ``stream`` is used up."""
    power, all_copies = _power_and_copies(stream)
    used = np.flatnonzero(power > _EMPTY * power.max())
    if all_copies or len(used) < 2:
        return int(np.argmax(power)) + 1
    # Envelopes, because the waveforms at two spaced microphones differ even for one talker.
    envelopes = {int(row) + 1: _speech_envelope(recording, int(row) + 1) for row in used}
    spoken = {number: each for number, each in envelopes.items() if each[1].sum() >= _LEAST_SPEECH_STEPS}
    if not spoken:
        return int(np.argmax(power)) + 1
    strongest = max(spoken, key=lambda number: power[number - 1])
    envelope, speech = spoken[strongest]
    if not all(_alike(envelope[speech | own], other[speech | own]) for other, own in spoken.values()):
        raise AudioError(
            f"{stream.name}: its {stream.channels} channels carry different speech, and are never mixed. "
            f"Choose a channel from 1 to {stream.channels}.",
            kind="channel needed",
        )
    return strongest


def _power_and_copies(stream: Stream) -> tuple[np.ndarray, bool]:
    """Return each channel's power, and whether all are one waveform throughout."""
    power = np.zeros(stream.channels)
    all_copies = True
    for block in stream.blocks:
        # In short blocks, so that a loud tone on every channel cannot outweigh quiet speech.
        for part in np.array_split(block, block.shape[1] // stream.rate_hz + 1, axis=1):
            centred = part.astype(float, order="C")
            centred -= centred.mean(axis=1, keepdims=True)
            centred = bounded(centred)
            own = np.einsum("ij,ij->i", centred, centred)
            shared = np.abs(centred @ centred[np.argmax(own)])
            all_copies &= bool((shared >= _COPY * np.sqrt(own * own.max())).all() and own.min() >= _EMPTY * own.max())
            power += own
    return power, all_copies


def _speech_envelope(recording: Recording, channel: int) -> tuple[np.ndarray, np.ndarray]:
    """Return each step's amplitude in the voice band, and whether it is speech."""
    whole = replace(recording, channel=channel, selection=None)
    with whole.open() as stream:
        found = survey(read_channel(stream, channel, FRONT_END.rate_hz, Source()), whole, FRONT_END)
    return np.sqrt(found.features[:, 0]), choose_steps(found.features, found.detected, FRONT_END.step_s).speech


def _alike(first: np.ndarray, second: np.ndarray) -> bool:
    stretches = max(len(first) // _STRETCH_STEPS, 1)
    pairs = zip(np.array_split(first, stretches), np.array_split(second, stretches), strict=True)
    return _correlation(first, second) >= _ALIKE and all(_correlation(*pair) >= _BRIEFLY_ALIKE for pair in pairs)


def _correlation(first: np.ndarray, second: np.ndarray) -> float:
    first = first - first.mean(dtype=float)
    second = second - second.mean(dtype=float)
    return float(first @ second / (np.linalg.norm(first) * np.linalg.norm(second) + 1e-30))
