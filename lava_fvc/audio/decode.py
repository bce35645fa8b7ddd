"""Decoding of local audio by content, in blocks, with PyAV. Nothing but the given file is ever opened."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import groupby
from typing import Any

import av
import numpy as np
from av import AudioFrame, AudioStream
from av.container import InputContainer

from lava_fvc.audio.file_structure import Structure, has_header, read_structure
from lava_fvc.audio.piece import Piece
from lava_fvc.audio.stream import BLOCK_SAMPLES, Stream
from lava_fvc.audio.timeline import Timeline
from lava_fvc.errors import AudioError
from lava_fvc.files import PathLike, open_input

Raw = tuple[str, int]  # FFmpeg's name for a headerless format, and its rate.
_NO_NETWORK = {"protocol_whitelist": "none"}
_PROMPT = {"probesize": "2048", "analyzeduration": "1", "ignore_length": "1", "max_size": "1024"}
_FAR_AHEAD = {"probesize": str(256 << 20), "analyzeduration": str(10**12)}
# FFmpeg searches 16-bit WAV data for another codec's frames, for far longer than it takes to read, or to find them.
_BRIEF_PROBE = {"max_probe_packets": "4"}
# A short packet takes longer to hand over than to read. But any fault in a packet loses all of it.
_LONG_PACKETS = {"max_probe_packets": "1", "max_size": "16384"}
_ONE_SIGNAL = 0.05  # The power of two channels' difference, relative to their own.
_PLAIN = {"s16": (np.int16, 2.0**-15), "s32": (np.int32, 2.0**-31), "flt": (np.float32, 1.0)}  # With their units.
# Formats that must be converted first, by how their files start.
_NO_DECODER = {
    "SILK audio, as WeChat, QQ and Skype save it": re.compile(rb"(#!AMR\n)?\x02?#!SILK"),
    "a DS2 (DSS Pro) dictation": re.compile(rb"[\x01-\x0f]ds2"),
    "an encrypted DS2 (DSS Pro) dictation": re.compile(rb"[\x01-\x0f]enc"),
    "a Sony dictation (MSV or DVF)": re.compile(rb"MS_VOICE"),
}
_DSS_START = re.compile(rb"[\x01-\x0f]dss")  # FFmpeg decodes some of these.


@contextmanager
def decode(
    path: PathLike, *, channel: int | None = None, raw: Raw | None = None, allow_damaged: bool = False
) -> Iterator[Stream]:
    """Open the audio track that holds ``channel``."""
    name = str(path)
    with open_input(path, AudioError) as opened:
        file = Piece.whole(opened)
        _check_format(file, name, raw)
        structure = Structure([file]) if raw else read_structure(file)
        first, *later = structure.pieces
        with _open_piece(first, name, raw) as container:
            stream, track = _stream(container, name, channel, allow_damaged, may_widen=bool(later))
            stream.mends += structure.mends
            if structure.damage:
                stream.found_damage(structure.damage)
            for note in structure.notes:
                stream.note(note)
            frames = _joined_frames(stream, container, track, first, later)
            stream.blocks = _blocks(frames, stream, channel, BLOCK_SAMPLES)
            yield stream


@contextmanager
def decode_live(file: Any, name: str, *, channel: int | None = None, raw: Raw | None = None) -> Iterator[Stream]:
    """Open audio that is still arriving. ``file`` needs only ``read``, and blocks come as soon as they can."""
    with _container(file, name, raw, _PROMPT) as container:
        stream, track = _stream(container, name, channel, allow_damaged=True, may_widen=False)
        stream.endless = True
        stream.blocks = _blocks(Timeline(stream).frames(container, track, None), stream, channel, None)
        yield stream


def _check_format(file: Piece, name: str, raw: Raw | None) -> None:
    head = file.at(0, 16)
    for form, start in _NO_DECODER.items():
        if start.match(head):
            raise _needs_converting(name, form)
    if raw and (has_header(head) or _DSS_START.match(head)):
        raise AudioError(f"{name}: has a header, which gives its format. Leave out the raw format.")


def _needs_converting(name: str, form: str) -> AudioError:
    return AudioError(
        f"{name}: is {form}, which lava-fvc cannot decode. It must be converted first: save a copy as WAV with a "
        "program that plays it, and keep the original."
    )


def _open_piece(piece: Piece, name: str, raw: Raw | None) -> InputContainer:
    options = _BRIEF_PROBE if piece.at(8, 4) == b"WAVE" else {}
    try:
        container = _container(piece, name, raw, _LONG_PACKETS if piece.is_whole_pcm else options)
    except AudioError:
        if _DSS_START.match(piece.at(0, 4)):
            raise _needs_converting(name, "a DSS dictation") from None
        raise
    if len(_tracks(container)) >= piece.audio_tracks:
        return container
    # FFmpeg looks for tracks in the first seconds only.
    container.close()
    piece.seek(0)
    return _container(piece, name, raw, _FAR_AHEAD)


def _container(file: Any, name: str, raw: Raw | None, options: dict[str, str]) -> InputContainer:
    options = _NO_NETWORK | options | ({"sample_rate": str(raw[1])} if raw else {})
    try:
        return av.open(file, "r", format=raw[0] if raw else None, options=options, metadata_errors="replace")
    except MemoryError:
        raise
    except av.FFmpegError, OSError:
        raise AudioError(
            f"{name}: is not audio in a known format, or its header is damaged.",
            advice="If it has no header, give its format and rate, as in --raw-format mulaw --raw-rate 8000.",
            kind="unknown format",
        ) from None


def _stream(
    container: InputContainer, name: str, channel: int | None, allow_damaged: bool, may_widen: bool
) -> tuple[Stream, AudioStream]:
    track, first_channel = _choose_track(container, channel, name)
    channels = track.channels
    if channel == 2 and first_channel == 1 and (may_widen or container.format.name in ("mp3", "aac", "mpegts")):
        channels = max(channels, 2)  # A mono start may turn to stereo.
    codec = track.codec_context.codec.canonical_name
    later = sum(each.channels for each in _tracks(container) if each.index > track.index)
    stream = Stream(name, codec, track.rate, channels, first_channel, allow_damaged, later_channels=later)
    if container.streams.video and container.duration:
        stream.video_s = container.duration / av.time_base
    return stream, track


def _tracks(container: InputContainer) -> list[AudioStream]:
    """Return the audio tracks that can be decoded."""
    return [track for track in container.streams.audio if track.codec_context and track.channels]


def _choose_track(container: InputContainer, channel: int | None, name: str) -> tuple[AudioStream, int]:
    """Return the track that holds ``channel``, and the number of its first channel."""
    tracks = _tracks(container)
    if not tracks:
        raise AudioError(f"{name}: holds no audio that can be decoded.")
    if channel is None and len(tracks) > 1:
        raise AudioError(
            f"{name}: holds {len(tracks)} audio tracks. Choose a channel; they are numbered through all the tracks.",
            kind="channel needed",
        )
    first = 1
    for track in tracks[:-1]:
        if (channel or 1) < first + track.channels:
            return track, first
        first += track.channels
    return tracks[-1], first


def _joined_frames(
    stream: Stream, container: InputContainer, track: AudioStream, first: Piece, later: list[Piece]
) -> Iterator[AudioFrame]:
    timeline = Timeline(stream)
    tracks = len(_tracks(container))
    if first.audio_tracks > tracks:
        stream.found_damage(f"only {tracks} of its {first.audio_tracks} audio tracks can be read")
    yield from timeline.frames(container, track, first)
    for piece in later:
        try:
            following = _open_piece(piece, stream.name, None)
        except AudioError:
            stream.found_damage(f"the file that is joined on at {timeline.position_s:.1f} s cannot be read")
            break
        with following:
            if max(len(_tracks(following)), piece.audio_tracks) != tracks:
                stream.found_damage(f"its number of audio tracks changes at {timeline.position_s:.1f} s")
            if _tracks(following):
                track, _ = _choose_track(following, stream.first_channel, stream.name)
                yield from timeline.frames(following, track, piece)
    timeline.finish()


def _blocks(
    frames: Iterable[AudioFrame], stream: Stream, channel: int | None, size: int | None
) -> Iterator[np.ndarray]:
    """Gather frames of any rate and layout into blocks of the stream's own."""
    samples = 0
    widest = 0
    for (rate_hz, channels, form), run in groupby(frames, _shape):
        if samples and rate_hz != stream.rate_hz:
            stream.note(f"its rate changes to {rate_hz} Hz at {samples / stream.rate_hz:.1f} s")
        if widest and channels != widest:
            stream.note(f"its number of channels changes to {channels} at {samples / stream.rate_hz:.1f} s")
        widest = max(widest, channels)
        gathered = _in_long_frames(run, size)
        is_plain = rate_hz == stream.rate_hz and (form in _PLAIN or (channels == 1 and form[:-1] in _PLAIN))
        if not is_plain:
            # Planar frames of eight channels or more crash PyAV's conversion to arrays, so samples are interleaved.
            gathered = _resampled(gathered, av.AudioResampler(format="flt", rate=stream.rate_hz, frame_size=size))
        for frame in gathered:
            samples += frame.samples
            stream.check_duration(samples / stream.rate_hz)
            block = _as_floats(frame)
            yield block if channels == stream.channels else _with_channels(block, stream, channel)
    if 0 < widest < stream.channels:
        raise AudioError(f"{stream.name}: has no channel {channel}. Its channels are 1 to {widest}.")


def _shape(frame: AudioFrame) -> tuple[int, int, str]:
    return frame.rate, frame.layout.nb_channels, frame.format.name


def _in_long_frames(frames: Iterable[AudioFrame], size: int | None) -> Iterator[AudioFrame]:
    """Join frames of one shape. Converting a codec's short ones singly costs as much as decoding them."""
    if not size:
        yield from frames
        return
    waiting = av.AudioFifo()
    for frame in frames:
        waiting.write(frame)
        while joined := waiting.read(size):
            joined.pts = None
            yield joined
    if joined := waiting.read():
        joined.pts = None
        yield joined


def _as_floats(frame: AudioFrame) -> np.ndarray:
    """Give interleaved samples in the shape (channels, samples). Setting up FFmpeg's converter takes far longer."""
    kind, unit = _PLAIN[frame.format.packed.name]
    channels = frame.layout.nb_channels
    samples = np.frombuffer(frame.planes[0], kind, frame.samples * channels)
    return np.multiply(samples, unit, dtype=np.float32).reshape(-1, channels).T


def _resampled(frames: Iterable[AudioFrame], resampler: av.AudioResampler) -> Iterator[AudioFrame]:
    for frame in frames:
        yield from resampler.resample(frame)
    yield from resampler.resample(None)


def _with_channels(block: np.ndarray, stream: Stream, channel: int | None) -> np.ndarray:
    """Give a block the stream's number of channels. Channels are never mixed."""
    if len(block) == 1:
        return block.repeat(stream.channels, axis=0)
    if channel is None and np.square(block - block[0]).sum() > _ONE_SIGNAL * np.square(block).sum():
        raise AudioError(
            f"{stream.name}: part of it has {len(block)} channels that differ. Choose a channel.", kind="channel needed"
        )
    fitted = np.zeros((stream.channels, block.shape[1]), np.float32)
    fitted[: len(block)] = block[: stream.channels]
    return fitted
