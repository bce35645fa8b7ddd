"""One given channel of a recording, as samples at a chosen rate."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
import soxr

from lava_fvc.audio.bleed import BandLevels
from lava_fvc.audio.stream import LARGEST_SAMPLE, Stream
from lava_fvc.errors import AudioError
from lava_fvc.jit import kernel


@dataclass
class Source:
    """What reading a recording showed; see ``Stream``.

    Attributes:
        peaks: Each block's peak, and its count of samples at that peak.
        levels_db: Coarse band levels by channel, if one of several was chosen; see ``bleed``.
    """

    codec: str = ""
    rate_hz: int = 1
    channel: int = 1
    channels: int = 1
    samples: int = 0
    coded_bytes: int = 0
    damage: str | None = None
    notes: list[str] = field(default_factory=list)
    mends: list[str] = field(default_factory=list)
    peaks: list[tuple[float, int]] = field(default_factory=list, repr=False)
    levels_db: dict[int, np.ndarray] = field(default_factory=dict, repr=False, compare=False)

    @property
    def duration_s(self) -> float:
        return self.samples / self.rate_hz

    @property
    def peak(self) -> float:
        return max((peak for peak, _ in self.peaks), default=0.0)

    @property
    def share_at_peak(self) -> float:
        limit = 0.999 * self.peak
        return sum(count for peak, count in self.peaks if peak >= limit) / self.samples


def channel_row(stream: Stream, channel: int) -> int:
    last = stream.first_channel + stream.channels - 1
    if not stream.first_channel <= channel <= last:
        raise AudioError(f"{stream.name}: has no channel {channel}. Its channels are 1 to {last}.")
    return channel - stream.first_channel


def read_channel(
    stream: Stream, channel: int, rate_hz: int, source: Source, *, with_levels: bool = False
) -> Iterator[np.ndarray]:
    """Yield blocks of samples. ``source`` is filled in along the way, and gets ``levels_db`` if ``with_levels``."""
    row = channel_row(stream, channel)
    source.codec = stream.codec
    source.rate_hz = stream.rate_hz
    source.channel = channel
    source.channels = stream.all_channels
    resampler = soxr.ResampleStream(stream.rate_hz, rate_hz, 1) if stream.rate_hz != rate_hz else None
    levels = BandLevels(stream.rate_hz, stream.channels) if with_levels and stream.all_channels > 1 else None
    for rows in stream.blocks:
        block = np.ascontiguousarray(rows[row])
        source.peaks.append(_peak_and_count(block))
        if not source.peaks[-1][0] < LARGEST_SAMPLE:
            raise AudioError(f"{stream.name}: has samples that are not finite, or absurdly large.")
        source.samples += len(block)
        if levels:
            levels.add(rows)
        yield resampler.resample_chunk(block) if resampler else block
    if resampler:
        yield resampler.resample_chunk(np.empty(0, np.float32), last=True)
    if levels:
        source.levels_db = dict(enumerate(levels.levels_db(), stream.first_channel))
    source.damage = stream.damage
    source.notes = stream.notes
    source.mends = list(dict.fromkeys(stream.mends))
    source.coded_bytes = stream.coded_bytes // stream.channels


@kernel
def _peak_and_count(samples: np.ndarray) -> tuple[float, int]:
    """Return the largest magnitude (not finite if any sample is not), and how many samples are within 0.1% of it."""
    # Magnitudes order as their bit patterns do, and an integer maximum vectorises.
    bits = samples.view(np.int32)
    top = np.zeros(1, np.int32)
    largest = np.int32(0)
    for i in range(len(bits)):
        largest = max(largest, np.int32(bits[i] & 0x7FFFFFFF))
    top[0] = largest
    peak = top.view(np.float32)[0]
    limit = np.float32(0.999) * peak
    count = 0
    for i in range(len(samples)):
        count += abs(samples[i]) >= limit
    return peak, count
