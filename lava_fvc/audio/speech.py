"""The front end: from a recording to frames of its chosen speech."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass, field, replace
from typing import Any

import numpy as np
import soxr

from lava_fvc.audio import filterbank, quality
from lava_fvc.audio.detection import detect_speech, step_features
from lava_fvc.audio.filterbank import FrontEnd
from lava_fvc.audio.gate import gate
from lava_fvc.audio.recording import Recording
from lava_fvc.audio.segments import Span
from lava_fvc.audio.spool import Spool
from lava_fvc.errors import AudioError
from lava_fvc.jit import column_sums

MIN_SPEECH_S = 2.0
_MAX_NOISE_S = 20
_LABEL_OVERRUN_S = 0.5


@dataclass
class Source:
    """What reading a recording showed. ``peaks`` has each block's peak and its count of samples at that peak."""

    codec: str = ""
    rate_hz: int = 1
    channel: int = 1
    samples: int = 0
    damage: str | None = None
    peaks: list[tuple[float, int]] = field(default_factory=list)

    @property
    def duration_s(self) -> float:
        return self.samples / self.rate_hz

    @property
    def peak(self) -> float:
        return max((peak for peak, _ in self.peaks), default=0.0)

    @property
    def clipped(self) -> float:
        limit = 0.999 * self.peak
        return sum(count for peak, count in self.peaks if peak >= limit) / self.samples


@dataclass(frozen=True)
class Speech:
    """A recording's speech, ready for the network.

    Attributes:
        steps: The index, in the whole recording, of each time step that holds speech.
        noise_steps: The same for the quietest steps around the speech.
        levels: Blocks of band levels (see ``filterbank.to_levels``), one row for each of ``steps``.
        mean: The mean of ``levels``.
    """

    recording: Recording
    front_end: FrontEnd
    source: Source
    quality: quality.Quality
    steps: np.ndarray
    noise_steps: np.ndarray
    levels: Spool
    mean: np.ndarray

    def frames(self) -> Iterator[np.ndarray]:
        """The encoder's input: int16 blocks of shape (steps, ``front_end.width``)."""
        if not self.front_end.waveform:
            return (filterbank.centre(block, self.mean) for block in self.levels)
        scale = 32767 / self.source.peak
        hops = _hops(self.samples(), self.steps, self.front_end)
        return (np.clip(block * scale, -32767, 32767).astype(np.int16) for block in hops if len(block))

    def samples(self, *, noise_reduction: float | None = None) -> Iterator[np.ndarray]:
        """The whole recording again, at the front end's rate and through its noise gate."""
        strength = self.front_end.noise_reduction if noise_reduction is None else noise_reduction
        blocks = read_samples(self.recording, self.front_end.rate_hz)
        return gate(blocks, self._noise(), self.front_end.rate_hz, strength=strength) if strength else blocks

    @property
    def times_s(self) -> np.ndarray:
        """The centre of each step, in the original recording."""
        return self.steps * self.front_end.step_s + self.front_end.window / 2 / self.front_end.rate_hz

    def spans_s(self, *, bridge_s: float = 0.2) -> list[Span]:
        """The stretches of speech, joined across pauses shorter than ``bridge_s``."""
        times, half = self.times_s, self.front_end.window / 2 / self.front_end.rate_hz
        breaks = np.flatnonzero(np.diff(times) > max(bridge_s, 2 * half) + 1e-6)
        starts, ends = times[np.r_[0, breaks + 1]] - half, times[np.r_[breaks, -1]] + half
        return list(zip(np.abs(starts).round(4).tolist(), ends.round(4).tolist(), strict=True))

    def rows(self) -> list[tuple[str, str]]:
        source = self.source
        return [
            ("Audio", f"{source.codec}, {source.rate_hz} Hz, channel {source.channel}, {source.duration_s:.1f} s"),
            ("Quality", f"{self.quality}, {self.quality.clipped:.2%} of samples clipped"),
            *([("Damage", f"Used in part, as asked: {source.damage}")] if source.damage else []),
        ]

    def to_dict(self) -> dict[str, Any]:
        facts = {name: getattr(self.source, name) for name in ("codec", "rate_hz", "channel", "duration_s", "damage")}
        selection = self.recording.selection
        return {
            "name": self.recording.name,
            **facts,
            **asdict(self.quality),
            "selection": selection and asdict(selection),
        }

    def _noise(self) -> np.ndarray:
        rate_hz = self.front_end.rate_hz
        if self.recording.noise_clip is not None:
            noise = load_samples(Recording(self.recording.noise_clip), rate_hz, limit_s=_MAX_NOISE_S)
            if len(noise) < rate_hz / 10:
                raise AudioError(f"{self.recording.noise_clip}: a noise clip needs at least 0.1 s.")
            return noise
        steps = self.noise_steps[: round(_MAX_NOISE_S / self.front_end.step_s)]
        return np.concatenate(list(_hops(read_samples(self.recording, rate_hz), steps, self.front_end))).ravel()


def read_samples(recording: Recording, rate_hz: int, source: Source | None = None) -> Iterator[np.ndarray]:
    """Blocks of one channel at ``rate_hz``. ``source`` is filled in along the way."""
    source = source or Source()
    with recording.open_channel() as stream:
        source.codec, source.rate_hz, source.channel = stream.codec, stream.rate_hz, stream.first_channel
        resampler = soxr.ResampleStream(stream.rate_hz, rate_hz, 1) if stream.rate_hz != rate_hz else None
        for block in stream.blocks:
            source.peaks.append(quality.peak_and_count(block))
            if not source.peaks[-1][0] < 1e12:
                raise AudioError(f"{recording.name}: has samples that are not finite, or absurdly large.")
            source.samples += len(block)
            yield resampler.resample_chunk(block) if resampler else block
        if resampler:
            yield resampler.resample_chunk(np.empty(0, np.float32), last=True)
        source.damage = stream.damage


def load_samples(recording: Recording, rate_hz: int, *, limit_s: float = np.inf) -> np.ndarray:
    """One channel at ``rate_hz``, in memory, up to ``limit_s``."""
    blocks, length = [np.empty(0, np.float32)], 0
    for block in read_samples(recording, rate_hz):
        blocks.append(block)
        if (length := length + len(block)) >= limit_s * rate_hz:
            return np.concatenate(blocks)[: round(limit_s * rate_hz)]
    return np.concatenate(blocks)


def find_speech(recording: Recording, front_end: FrontEnd, *, min_speech_s: float = MIN_SPEECH_S) -> Speech:
    """Decode, keep the selection, detect its speech, measure its quality and compute its band levels."""
    source = Source()
    samples = read_samples(recording, front_end.rate_hz, source)
    power, features, chosen = _analyse(samples, recording, front_end)
    if recording.selection and (end_s := recording.selection.spans_s[-1][1]) > source.duration_s + _LABEL_OVERRUN_S:
        raise AudioError(
            f"{recording.name}: lasts {source.duration_s:.1f} s, but the selection runs to {end_s:.1f} s. "
            "Check that the times belong to this recording."
        )
    if not source.peak:
        raise AudioError(f"{recording.name}: is silent.")
    is_speech, is_pause, speech_power = detect_speech(features, front_end.step_s)
    net_speech_s = round(int(is_speech.sum()) * front_end.step_s, 6)
    if net_speech_s < max(min_speech_s, front_end.step_s):
        raise AudioError(
            f"{recording.name}: {'the selection ' * bool(recording.selection)}has too little speech: "
            f"{net_speech_s:.1f} s found, and {min_speech_s:g} s is the least that can be used."
        )
    energy = features[:, 0]
    is_noise = quality.quietest(energy, is_speech | is_pause)
    levels, mean, spectra = _levels(power, is_speech, is_noise, speech_power, front_end)
    measured = quality.Quality(
        net_speech_s,
        quality.snr_db(energy[is_speech], energy[is_noise]),
        quality.bandwidth_hz(spectra[0], spectra[1], front_end.centres_hz),
        source.clipped,
    )
    recording = replace(recording, channel=source.channel)
    speech = Speech(recording, front_end, source, measured, chosen[is_speech], chosen[is_noise], levels, mean)
    if front_end.noise_reduction and not front_end.waveform:
        power = _analyse(speech.samples(), recording, front_end)[0]
        levels, mean, _ = _levels(power, is_speech, is_noise, speech_power, front_end)
        speech = replace(speech, levels=levels, mean=mean)
    return speech


def _analyse(
    samples: Iterable[np.ndarray], recording: Recording, front_end: FrontEnd
) -> tuple[Spool, np.ndarray, np.ndarray]:
    """Band power, detection features and index of each selected step."""
    power, features, chosen = Spool(), [np.empty((0, 2), np.float32)], [np.empty(0, np.int32)]
    previous, done = np.zeros((1, front_end.bands), np.float32), 0
    for windowed in filterbank.windows(samples, front_end):
        steps = np.arange(done, done := done + len(windowed), dtype=np.int32)
        if recording.selection:
            start_s = steps * front_end.step_s
            inside = recording.selection.covers(start_s, start_s + front_end.window / front_end.rate_hz)
            windowed, steps = windowed[inside], steps[inside]
        if len(steps):
            block = filterbank.band_power(windowed, front_end)
            power.append(block)
            features.append(step_features(np.concatenate([previous, block]), front_end))
            chosen.append(steps)
            previous = block[-1:]
    joined = np.concatenate(features)
    if not np.isfinite(joined[:, 0]).all():
        raise AudioError(f"{recording.name}: its spectrum is not finite.")
    return power, joined, np.concatenate(chosen)


def _levels(
    power: Spool, is_speech: np.ndarray, is_noise: np.ndarray, speech_power: float, front_end: FrontEnd
) -> tuple[Spool, np.ndarray, np.ndarray]:
    """The speech's levels, their mean, and the mean power spectra of speech and of noise."""
    levels, total, spectra, done = Spool(), np.zeros(front_end.bands), np.zeros((2, front_end.bands)), 0
    for block in power:
        part = slice(done, done := done + len(block))
        spoken = block[is_speech[part]]
        spectra += column_sums(spoken), column_sums(block[is_noise[part]])
        if len(spoken):
            levels.append(spoken_levels := filterbank.to_levels(spoken, speech_power, front_end))
            total += column_sums(spoken_levels)
    return levels, total / is_speech.sum(), spectra / [[is_speech.sum()], [is_noise.sum()]]


def _hops(samples: Iterable[np.ndarray], steps: np.ndarray, front_end: FrontEnd) -> Iterator[np.ndarray]:
    """The samples in the middle of each of the steps."""
    start, done = (front_end.window - front_end.hop) // 2, 0
    for windowed in filterbank.windows(samples, front_end):
        first, last = np.searchsorted(steps, [done, done + len(windowed)])
        yield windowed[steps[first:last] - done, start : start + front_end.hop]
        done += len(windowed)
