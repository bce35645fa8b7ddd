"""Decoded audio on its way from a file or an array, with what was learnt of the source so far."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from lava_fvc.errors import AudioError

MAX_DURATION_S = 24 * 3600
RATES_HZ = (4000, 768000)
BLOCK_SAMPLES = 1 << 17
LARGEST_SAMPLE = 1e12


def bounded(samples: np.ndarray) -> np.ndarray:
    """Give samples that can be squared and summed, even if a channel that nobody uses holds nonsense."""
    if samples.min(initial=0) > -LARGEST_SAMPLE and samples.max(initial=0) < LARGEST_SAMPLE:
        return samples
    return np.nan_to_num(samples).clip(-LARGEST_SAMPLE, LARGEST_SAMPLE)


@dataclass
class Stream:
    """``blocks`` yields float32 arrays of shape (channels, samples), at the times that a player shows.

    Attributes:
        first_channel: The number of the first row. Channels count from 1, through all of a file's tracks.
        damage: Speech that is lost or cannot be placed in time. It is an error unless ``allow_damaged`` is set.
        notes: What is odd about the file, and lost nothing.
        mends: Why releases up to 0.3.0 heard something else in this file, for ``verify`` to say.
        later_channels: Those in the file's tracks after this one.
        coded_bytes: The size of the audio's packets so far.
        video_s: The length of any video, to which labels may run after the sound has ended.
        endless: A live source, to which the limit on length does not apply.
    """

    name: str
    codec: str
    rate_hz: int
    channels: int
    first_channel: int = 1
    allow_damaged: bool = False
    endless: bool = False
    damage: str | None = None
    coded_bytes: int = 0
    later_channels: int = 0
    video_s: float = 0.0
    notes: list[str] = field(default_factory=list)
    mends: list[str] = field(default_factory=list)
    blocks: Iterator[np.ndarray] = field(init=False)

    def __post_init__(self) -> None:
        if not RATES_HZ[0] <= self.rate_hz <= RATES_HZ[1]:
            raise AudioError(f"{self.name}: its rate of {self.rate_hz} Hz is outside {RATES_HZ[0]}-{RATES_HZ[1]} Hz.")

    @property
    def all_channels(self) -> int:
        return self.first_channel - 1 + self.channels + self.later_channels

    def check_duration(self, duration_s: float) -> None:
        if duration_s > MAX_DURATION_S and not self.endless:
            raise AudioError(f"{self.name}: is longer than the limit of 24 hours. Split it.")

    def found_damage(self, cause: str) -> None:
        if not self.allow_damaged:
            raise AudioError(
                f"{self.name}: is damaged: {cause}.",
                advice="Get a whole copy, or use what can be read with --allow-damaged.",
                kind="damaged",
            )
        self.damage = self.damage or cause

    def note(self, text: str) -> None:
        if text not in self.notes and len(self.notes) < 10:
            self.notes.append(text)
