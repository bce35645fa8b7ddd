"""One channel of a recording as samples at a chosen rate."""

from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace

import numpy as np

from lava_fvc.audio.recording import Recording
from lava_fvc.audio.source import Source, read_channel
from lava_fvc.speech.channel_choice import only_channel

_KEPT_BYTES = 64 << 20  # A recording that fits is decoded once, for both the choice of its channel and its use.


def read_samples(recording: Recording, rate_hz: int, source: Source | None = None) -> Iterator[np.ndarray]:
    """Yield blocks of the chosen channel, or of the only one that holds speech. ``source`` is filled in on the way."""
    with_levels = source is not None and recording.channel is not None
    source = source or Source()
    selection = recording.selection
    notes = selection.check_name(recording.path) if selection and recording.path else []
    with ExitStack() as stack:
        stream = stack.enter_context(recording.open())
        channel = 1 if recording.channel is None else recording.channel
        if recording.channel is None and stream.channels > 1:
            kept: list[np.ndarray] = []
            stream.blocks = _kept_if_few(stream.blocks, kept)
            channel = only_channel(recording, stream)
            if kept:
                stream.blocks = iter(kept)
            else:
                stream = stack.enter_context(replace(recording, channel=channel).open())
        yield from read_channel(stream, channel, rate_hz, source, with_levels=with_levels)
    if selection and not source.damage:
        notes += selection.check_duration(recording.name, max(source.duration_s, stream.video_s))
    source.notes += notes


def load_samples(recording: Recording, rate_hz: int, *, limit_s: float = np.inf) -> np.ndarray:
    """Return one channel at ``rate_hz``, up to ``limit_s``. The spans of a selection are joined."""
    blocks = [np.empty(0, np.float32)]
    length = 0
    done = 0
    for block in read_samples(recording, rate_hz):
        first = done
        done += len(block)
        if recording.selection:
            times_s = np.arange(first, done) / rate_hz
            block = block[recording.selection.covers(times_s, times_s)]
        blocks.append(block)
        length += len(block)
        if length >= limit_s * rate_hz:
            return np.concatenate(blocks)[: round(limit_s * rate_hz)]
    return np.concatenate(blocks)


def _kept_if_few(blocks: Iterator[np.ndarray], kept: list[np.ndarray]) -> Iterator[np.ndarray]:
    """Yield the blocks, and leave in ``kept`` either all of them or none."""
    size = 0
    for block in blocks:
        size += block.nbytes
        kept.append(block)
        if size > _KEPT_BYTES:
            kept.clear()
        yield block
