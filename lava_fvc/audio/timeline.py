"""A track's decoded frames, each at the time that a player shows for it.

Damage is speech that is lost or cannot be placed in time. A late start or a gap in a sound file is neither: silence
keeps its place.
"""

from collections.abc import Iterator

import av
from av import AudioCodecContext, AudioFrame, AudioStream, Packet
from av.container import InputContainer

from lava_fvc.audio.file_structure import mp3_header, ogg_is_whole
from lava_fvc.audio.piece import Piece
from lava_fvc.audio.stream import BLOCK_SAMPLES, Stream

# FFmpeg's own AMR decoders stop at the silence frames that phones write.
_BETTER_DECODERS = {"amrnb": "libopencore_amrnb", "amrwb": "libopencore_amrwb"}
# In other containers FFmpeg guesses the duration from the bit rate.
_STATE_DURATION = {"flac", "nistsphere", "mov", "matroska", "asf", "aiff", "au", "caf", "ogg", "wv", "rm", "mxf"}
_START_AT_ZERO = {"matroska", "mov", "ogg"}  # The clocks of other containers start anywhere.
_COUNT_SAMPLES = {"wav", "w64", "aiff", "au", "caf", "nistsphere", "mp3", "aac", "amr"}  # These have no clock.
_SPLICED = {"mpegts", "mpeg"}  # Their clocks may be set anew at any point.
_CODEC_DELAY_S = 0.1
_JUMP_BACK_S = 0.25
_LATEST_START_S = 60
_OTHER_CLOCK_S = 600  # A wait this long, in which no other track plays, is a difference of clocks.
_LONGEST_PICTURE_S = 60
_ON_TIME_S = 1e-6
_LEAST_GAP_S = 0.015
_MOST_AHEAD_S = 0.1  # How far the samples may run ahead of the clock.
_MOST_DROPPED = 0.2  # The share of the samples that may be left out to keep to the clock.
_JITTER_S = {"vorbis": 0.14, "wmav1": 0.25, "wmav2": 0.25, "wmapro": 0.25, "wmavoice": 0.25}
_FRAMING_BYTES = {"matroska": 512, "aac": 256}  # More than this between two packets was skipped as corrupt.
# How much of the last frame these formats' parsers lump together with any padding.
_LAST_FRAME_BYTES = {"ac3": 4096, "eac3": 4096, "nut": 16384, "wv": 256}


class Timeline:
    """Reads one file, or each of some joined ones in turn. ``position_s`` is the time reached."""

    def __init__(self, stream: Stream) -> None:
        self.stream = stream
        self.position_s = 0.0
        self._gaps = _Tally()
        self._dropped = _Tally()
        self._form = ""
        self._piece: Piece | None = None
        self._offset_s: float | None = None  # From the track's clock to ours.
        self._behind_s = 0.0  # How far the clock was behind after the last frame.
        self._catching_up = False
        self._others = _OtherTracks()
        self._skipped_bytes = False
        self._known_whole = False

    def frames(self, container: InputContainer, track: AudioStream, piece: Piece | None) -> Iterator[AudioFrame]:
        """Yield the track's frames, and silence wherever it has none."""
        self._form = form = _form(container)
        self._piece = piece
        self._skipped_bytes = False
        self._known_whole = form != "ogg" or piece is None
        if form not in _SPLICED:
            self._offset_s = None
        start_s = self.position_s
        stated_s = self._stated_s(container, track)
        self.stream.check_duration(start_s + (stated_s or 0) - _origin_s(container, 0.0))
        tick_s = float(track.time_base or 0)
        has_clock = form not in _COUNT_SAMPLES
        for frame in self._decoded(container, track):
            length_s = frame.samples / frame.rate
            clock_s = frame.pts * tick_s if has_clock and frame.pts is not None else None
            if clock_s is not None and not self._is_on_time(clock_s):
                yield from self._silence(frame, self._wait_s(container, clock_s, length_s))
                if self._is_dropped(clock_s, length_s):
                    continue
            self.position_s += length_s
            frame.pts = None
            yield frame
        if stated_s:
            self._check_length(self.position_s - start_s, stated_s)

    def finish(self) -> None:
        """Note what was done to keep to the clock."""
        if self._gaps.count and not self.stream.damage:
            gaps = "a gap" if self._gaps.count == 1 else f"{self._gaps.count} gaps"
            self.stream.note(
                f"it has {gaps} of {self._gaps.total_s:.2f} s in all, from {self._gaps.first_s:.1f} s, "
                "and silence keeps that place"
            )
        if self._dropped.count:
            self.stream.note(
                f"its clock runs behind its samples, so {self._dropped.total_s:.2f} s in all are left out, from "
                f"{self._dropped.first_s:.1f} s, to keep the times that a player shows"
            )
            self.stream.mends.append("its clock runs behind its samples, which shifted all later times")

    def _stated_s(self, container: InputContainer, track: AudioStream) -> float | None:
        """Return the track's duration, where the file states one."""
        if self._form == "mp3":
            header = self._piece and mp3_header(self._piece)
            # In these two cases FFmpeg guesses the duration from the bit rate.
            if header and header.real_bytes > 1.05 * header.stated_bytes:
                self.stream.note("it is longer than its header states, and all was read")
                return None
            if header and not header.frames:
                return None
            if not track.start_time:  # Only an encoder's header gives the start padding.
                return None
        elif self._form not in _STATE_DURATION:
            return None
        if self._form in ("asf", "matroska"):
            return container.duration / av.time_base if container.duration and len(container.streams) == 1 else None
        return float(track.duration * track.time_base) if track.duration and track.time_base else None

    def _check_length(self, found_s: float, stated_s: float) -> None:
        # Some programs count a late start into the duration, and some do not.
        reached_s = found_s + self._dropped.total_s
        if self._offset_s is not None:
            reached_s = max(reached_s, self.position_s - self._offset_s)
        tolerance_s = 1e-3 if self._form in ("flac", "nistsphere") else 0.4
        if reached_s < stated_s - tolerance_s:
            self.stream.found_damage(f"it is truncated, with {found_s:.2f} s of {stated_s:.2f} s")
        elif found_s > stated_s + 1 and self._form not in _START_AT_ZERO:
            self.stream.note("it holds more audio than its header states, and all was read")

    def _is_on_time(self, clock_s: float) -> bool:
        """Tell whether a frame and the one before it keep to the clock, as nearly all do."""
        if self._offset_s is None or self._others.played_s:
            return False
        return abs(clock_s + self._offset_s - self.position_s) + abs(self._behind_s) < _ON_TIME_S

    def _wait_s(self, container: InputContainer, clock_s: float, length_s: float) -> float:
        """Return how much silence belongs before a frame that the track's clock puts at ``clock_s``."""
        others_played_s = self._others.take_played_s()
        if self._offset_s is None:
            late_s = self._late_start_s(clock_s - _origin_s(container, clock_s), others_played_s)
            self._offset_s = self.position_s + late_s - clock_s
            self._behind_s = 0.0
            return late_s
        gap_s = clock_s + self._offset_s - self.position_s
        if gap_s + self._behind_s < -_JUMP_BACK_S:
            self.stream.note(f"its clock goes back at {self.position_s:.1f} s, and later times count on from there")
            self._offset_s -= gap_s
        elif self._form in _SPLICED and gap_s - others_played_s > _OTHER_CLOCK_S:
            self.stream.note(f"its clock jumps ahead at {self.position_s:.1f} s, and later times count on from there")
            self.stream.mends.append("its clock jumps far ahead, which was filled with silence")
            self._offset_s -= gap_s
        elif gap_s > _JITTER_S.get(self.stream.codec, _LEAST_GAP_S) and gap_s > 0.75 * length_s:
            self._found_gap(gap_s)
            return gap_s
        return 0.0

    def _late_start_s(self, late_s: float, others_played_s: float) -> float:
        if late_s - others_played_s > _OTHER_CLOCK_S:
            self.stream.note(f"its audio's clock is {late_s:.0f} s from the rest, so times count from its first sound")
            self.stream.mends.append("its audio has a clock of its own, which was taken for a late start")
            return 0.0
        if late_s > _CODEC_DELAY_S:
            self.stream.note(f"its audio starts {late_s:.2f} s late, and silence keeps that place")
            return late_s
        return 0.0

    def _is_dropped(self, clock_s: float, length_s: float) -> bool:
        """Tell whether to leave out a frame, so that the clock catches up. Resampling would change the voice."""
        assert self._offset_s is not None
        self._behind_s = self.position_s - clock_s - self._offset_s
        most_s = _JUMP_BACK_S if self.stream.codec in _JITTER_S else _MOST_AHEAD_S
        self._catching_up = self._behind_s > max(length_s / 2, 0 if self._catching_up else most_s)
        if not self._catching_up or self.stream.endless:
            return False
        if self._dropped.total_s > _MOST_DROPPED * (self.position_s + self._dropped.total_s) + 1:
            self.stream.found_damage("its clock runs far behind its samples, so its times cannot be trusted")
            self._offset_s += self._behind_s
            self._behind_s = 0.0
            return False
        self._dropped.add(self.position_s, length_s)
        self._behind_s -= length_s
        return True

    def _decoded(self, container: InputContainer, track: AudioStream) -> Iterator[AudioFrame]:
        decoder = _decoder(track)
        form = self._form
        index = track.index
        room = _FRAMING_BYTES.get(form)
        read_to = 0
        try:
            for packet in _packets(container):
                offset = packet.pos
                size = packet.size
                if offset is not None:
                    if room and 0 < read_to < offset - room:
                        self._skipped_bytes = True
                    read_to = max(read_to, offset) + size if room else offset + size
                if self._skipped_bytes and form == "aac":
                    self._found_corruption()
                if packet.stream.index != index:
                    self._others.add(packet)
                    continue
                try:
                    frames = decoder.decode(packet)
                except av.error.MemoryError, av.error.ExitError:
                    raise
                except av.FFmpegError:
                    self._found_unreadable(offset)
                    continue
                if (form == "mpegts" and packet.is_corrupt) or (form == "mp3" and _was_erased(packet)):
                    self._found_corruption()
                self.stream.coded_bytes += size
                yield from frames
        except MemoryError:
            raise
        except av.FFmpegError, OSError:
            self._found_unreadable(read_to)

    def _found_unreadable(self, offset: int | None) -> None:
        piece = self._piece
        slack = _LAST_FRAME_BYTES.get(self._form, 0)
        if (
            piece
            and offset
            and piece.zeros_from - slack <= offset < piece.size
            and piece.at(piece.size - 8, 8) == bytes(8)
        ):
            self.stream.note("zeros pad its end")
        else:
            self._found_corruption()

    def _found_corruption(self) -> None:
        self.stream.found_damage(f"it is truncated or corrupt at {self.position_s:.1f} s")

    def _found_gap(self, gap_s: float) -> None:
        if not self._known_whole and self._piece and not self.stream.damage:
            self._known_whole = ogg_is_whole(self._piece)
        if self._skipped_bytes or not self._known_whole or self._form == "flac":
            self.stream.found_damage(f"{gap_s:.1f} s are missing at {self.position_s:.1f} s")
        self._gaps.add(self.position_s, gap_s)

    def _silence(self, like: AudioFrame, duration_s: float) -> Iterator[AudioFrame]:
        if not duration_s:
            return
        samples = round(duration_s * like.rate)
        self.position_s += samples / like.rate
        self.stream.check_duration(self.position_s)
        zero = b"\x80" if like.format.name.startswith("u8") else b"\0"
        for start in range(0, samples, BLOCK_SAMPLES):
            frame = AudioFrame(like.format.name, like.layout.name, min(BLOCK_SAMPLES, samples - start))
            frame.rate = like.rate
            for plane in frame.planes:
                plane.update(zero * plane.buffer_size)
            yield frame


class _Tally:
    """Counts stretches of time."""

    def __init__(self) -> None:
        self.count = 0
        self.total_s = 0.0
        self.first_s = 0.0

    def add(self, start_s: float, length_s: float) -> None:
        if not self.count:
            self.first_s = start_s
        self.count += 1
        self.total_s += length_s


class _OtherTracks:
    """Measures how long a file's other tracks play while the chosen one waits."""

    def __init__(self) -> None:
        self._clocks_s: dict[int, float] = {}
        self.played_s: dict[int, float] = {}

    def add(self, packet: Packet) -> None:
        if packet.pts is None or not packet.time_base:
            return
        index = packet.stream.index
        clock_s = packet.pts * packet.time_base.numerator / packet.time_base.denominator
        step_s = clock_s - self._clocks_s.get(index, clock_s)
        self._clocks_s[index] = clock_s
        if abs(step_s) < _LONGEST_PICTURE_S:
            self.played_s[index] = self.played_s.get(index, 0.0) + step_s

    def take_played_s(self) -> float:
        """Return the longest that any has played since the last call."""
        if not self.played_s:
            return 0.0
        played_s = max(self.played_s.values())
        self.played_s.clear()
        return played_s


def _packets(container: InputContainer) -> Iterator[Packet]:
    try:
        yield from container.demux()
    except IndexError:  # At the very end, PyAV tries to flush streams that it never listed.
        return


def _form(container: InputContainer) -> str:
    return container.format.name.split(",")[0]


def _was_erased(packet: Packet) -> bool:
    """Tell whether zeros have replaced an MP3 frame. FFmpeg's decoder passes over them without a word."""
    return packet.size > 256 and not any(memoryview(packet)[:128])


def _origin_s(container: InputContainer, first_s: float) -> float:
    """Return the time on the container's clock that a player shows as 0."""
    start_s = first_s if container.start_time is None else container.start_time / av.time_base
    if _form(container) in _START_AT_ZERO and start_s <= _LATEST_START_S:
        return 0.0
    return start_s if len(container.streams) > 1 or not first_s else first_s


def _decoder(track: AudioStream) -> AudioCodecContext:
    decoder = track.codec_context
    better = _BETTER_DECODERS.get(decoder.name)
    if better in av.codecs_available:
        replacement = av.CodecContext.create(str(better), "r")
        assert isinstance(replacement, av.AudioCodecContext)
        replacement.sample_rate = decoder.sample_rate
        replacement.layout = decoder.layout
        return replacement
    if decoder.name == "flac":
        decoder.options = {"err_detect": "crccheck+explode"}
    decoder.thread_count = 1
    return decoder
