"""What a file's own structure says before any decoding: where its audio lies, and whether some is lost.

FFmpeg reads many truncated files without complaint, and stops early in others that are whole. It does not show the
stated lengths that tell these apart, so they are read here.
"""

import re
import struct
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Literal, NamedTuple

from lava_fvc.audio.mpeg_streams import split_at_track_changes
from lava_fvc.audio.piece import READ_BYTES, Piece

_LONGEST_OGG_PAGE = 65307
_LONGEST_END_TAG = 16384
_SMALLEST_PART = 256
_STRAY_BYTES = 1024  # Less than this after the audio is not worth calling audio.
_UNKNOWN_SIZE = 0x7FFF0000  # Programs that write to a pipe cannot know the length, and leave at least this.
_FLAC_ZEROS_KEPT = 4  # The checksum of the last frame may end in zeros.
_FLV_SLACK_S = 2  # The last picture's duration, which its tag does not state.
_ID3V2 = re.compile(rb"ID3[\x02-\x04]\x00[\x00\x10\x40\x80][\x00-\x7f]{4}")
_PCM_WAV = re.compile(rb"RIFF.{4}WAVEfmt .{4}[\x01\x03\x06\x07]\0.{10}(?P<block_bytes>..)", re.DOTALL)
_FLAC = b"fLaC"
_OGG = b"OggS"
_MATROSKA = b"\x1aE\xdf\xa3"
_ASF = b"0&\xb2u"
_FLV = b"FLV\x01"
_ASF_FILE_PROPERTIES = bytes.fromhex("a1dcab8c47a9cf118ee400c00c205365")
# How a file starts, and the mark by which another file that was joined to it is found.
_STARTS = {
    _FLAC: re.compile(rb"fLaC[\x00\x80]\x00\x00\x22"),
    b"#!AM": re.compile(rb"#!AMR(-WB)?\n"),
    _OGG: re.compile(rb"OggS\x00\x02[\x00\xff]{8}"),
    b"NIST": re.compile(rb"NIST_1A\n"),
    _MATROSKA: re.compile(rb"\x1aE\xdf\xa3.{1,8}B\x86\x81\x01", re.DOTALL),
    _ASF: re.compile(rb"0&\xb2u\x8ef\xcf\x11\xa6\xd9"),
    _FLV: re.compile(rb"FLV\x01[\x00-\x0f]\0\0\0\x09"),
}
_MIRRORED = bytes(int(f"{byte:08b}"[::-1], 2) for byte in range(256))


@dataclass(frozen=True)
class _Chunks:
    """A format made of named chunks. ``counts_header`` says that a chunk's size includes its name and itself."""

    first: int
    audio: bytes
    order: Literal["little", "big"]
    name_bytes: int = 4
    size_bytes: int = 4
    alignment: int = 2
    counts_header: bool = False


_CHUNKED = {
    b"RIFF": _Chunks(12, b"data", "little"),
    b"RF64": _Chunks(12, b"data", "little"),
    b"FORM": _Chunks(12, b"SSND", "big"),
    b"caff": _Chunks(8, b"data", "big", size_bytes=8, alignment=1),
    b"riff": _Chunks(40, b"data", "little", name_bytes=16, size_bytes=8, alignment=8, counts_header=True),
}


class Mp3Header(NamedTuple):
    """What an encoder's Xing or Info header states, with 0 for what it leaves open, and the real size."""

    frames: int
    stated_bytes: int
    real_bytes: int


@dataclass
class Structure:
    """A file's parts, and what is odd about it.

    Attributes:
        pieces: The files that were joined, or the one file.
        damage: What is lost, if anything is.
        mends: See ``Stream``.
    """

    pieces: list[Piece] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    damage: str | None = None
    mends: list[str] = field(default_factory=list)

    def check_size(self, piece: Piece, stated_bytes: int) -> None:
        if stated_bytes > piece.size:
            self.damage = self.damage or f"it is truncated, with {piece.size} of at least {stated_bytes} bytes"


def has_header(head: bytes) -> bool:
    """Tell whether a file's first 12 bytes are those of a known kind of recording."""
    return head[:4] in _STARTS or head[:4] in _CHUNKED or head[4:8] == b"ftyp" or bool(_ID3V2.match(head))


def read_structure(file: Piece) -> Structure:
    """Take a file apart into the pieces that FFmpeg can read whole."""
    structure = Structure()
    if not has_header(file.at(0, 12)) and (pieces := split_at_track_changes(file)):
        structure.pieces = pieces
        if len(pieces) > 1:
            structure.notes.append(f"its audio runs on {len(pieces)} tracks in turn, and all were read")
            structure.mends.append("its audio moves to another track, which was left out")
        return structure
    rest = file
    while rest.size:
        head = rest.at(0, 12)
        if head[:4] in _CHUNKED and head[8:12] != b"AVI ":
            length = _add_chunked(rest, _CHUNKED[head[:4]], structure)
        elif head[4:8] == b"ftyp":
            length = _add_boxes(rest, structure)
        else:
            length = rest.size
            for start, end in pairwise([0, *_joins(rest), length]):
                _add_stream(rest.within(start, end), structure)
        rest = rest.within(length, rest.size)
    if len(structure.pieces) > 1:
        structure.notes.append(f"it is {len(structure.pieces)} files joined end to end, and all were read")
        if file.at(0, 4) == _FLV:
            structure.mends.append("it is several FLV files joined, of which the later ones were left out")
    structure.pieces = structure.pieces or [file]
    return structure


def ogg_is_whole(piece: Piece) -> bool:
    """Tell whether every page is present and has the right checksum, so that a gap in time is no loss."""
    offset = 0
    expected: dict[bytes, int] = {}
    while offset < piece.size:
        page = piece.at(offset, _ogg_page_length(piece.at(offset, 282)))
        if not page.startswith(_OGG):
            return offset >= piece.zeros_from
        if _ogg_checksum(page) != page[22:26]:
            return False
        serial = page[14:18]
        sequence = int.from_bytes(page[18:22], "little")
        # A recorder that joins a live stream sends the headers, and then carries on from the middle.
        if expected.get(serial, sequence) != sequence and expected[serial] > 2:
            return False
        expected[serial] = sequence + 1
        offset += len(page)
    return True


def mp3_header(piece: Piece) -> Mp3Header | None:
    start = _tag_length(piece)
    found = re.search(rb"(?:Xing|Info)\0\0\0[\x03\x07\x0b\x0f](.{4})(.{4})", piece.at(start, 64), re.DOTALL)
    return found and Mp3Header(int.from_bytes(found[1]), int.from_bytes(found[2]), piece.size - start)


def _add_chunked(file: Piece, form: _Chunks, structure: Structure) -> int:
    """Add the WAV, AIFF or CAF file with which ``file`` starts, and return its length."""
    header = form.name_bytes + form.size_bytes
    audio = next((offset for offset, name, _ in _chunks(file, form, form.first) if name == form.audio), None)
    if audio is None:
        structure.pieces.append(file)
        return file.size
    is_rf64 = file.at(0, 4) == b"RF64"
    size_at = 28 if is_rf64 else audio + form.name_bytes
    width = 8 if is_rf64 else form.size_bytes
    stated = int.from_bytes(file.at(size_at, width), form.order)
    counted_from = audio if form.counts_header else audio + header
    audio_end = counted_from + stated
    chunks_end = audio_end
    for offset, _, next_offset in _chunks(file, form, audio_end + -audio_end % form.alignment):
        if file.at(offset, 4) == file.at(0, 4) or next_offset > file.size:
            break
        chunks_end = next_offset
    for joined in (chunks_end, chunks_end + 1):
        if file.at(joined, 4) in _CHUNKED or file.at(joined, 4) in _STARTS:
            structure.pieces.append(file.within(0, joined))
            return joined
    piece = _without_tags(file, structure) if audio_end < file.size else file
    structure.pieces.append(piece)
    is_unknown = stated >= (_UNKNOWN_SIZE if width == 4 else 1 << 62)
    if audio_end > piece.size and not is_unknown:
        # Careless programs count the header as audio.
        if audio_end - piece.size > min(audio + header + 8, 2 * _STRAY_BYTES):
            structure.check_size(piece, audio_end)
        else:
            structure.notes.append(f"its header overstates its length by {audio_end - piece.size} bytes")
    elif piece.size - chunks_end > _STRAY_BYTES and piece.zeros_from > chunks_end:
        piece.patch = (size_at, min(piece.size - counted_from, 256**width - 1).to_bytes(width, form.order))
        structure.notes.append("it holds more audio than its header states, and all was read")
    elif audio_end <= piece.size and (pcm := _PCM_WAV.match(file.at(0, 34))):
        piece.is_whole_pcm = stated % max(int.from_bytes(pcm["block_bytes"], "little"), 1) == 0
    return file.size


def _chunks(file: Piece, form: _Chunks, offset: int) -> Iterator[tuple[int, bytes, int]]:
    """Yield the offset and name of each chunk from ``offset`` on, and the offset after it."""
    length = form.name_bytes + form.size_bytes
    while len(header := file.at(offset, length)) == length and re.match(rb"[\w ]{4}", header):
        size = int.from_bytes(header[form.name_bytes :], form.order)
        end = offset + max(size if form.counts_header else size + length, length)
        yield offset, header[:4], end
        offset = end + -end % form.alignment


def _add_boxes(file: Piece, structure: Structure) -> int:
    """Add the MP4 file with which ``file`` starts, and return its length."""
    offset = 0
    length = file.size
    is_fragmented = False
    while len(header := file.at(offset, 16)) >= 8:
        name = header[4:8]
        if offset and name == b"ftyp":
            length = offset
            break
        size = int.from_bytes(header[:4])
        if size == 1:
            size = int.from_bytes(header[8:])
        if size < 8:
            break
        offset += size
        # A fragmented file states no duration by which to notice a cut.
        is_fragmented |= name == b"moof"
        if is_fragmented and name in (b"moof", b"mdat"):
            structure.check_size(file, offset)
    structure.pieces.append(file.within(0, length))
    return length


def _joins(file: Piece) -> Iterator[int]:
    """Yield the offsets at which further files start."""
    last = _tag_length(file)
    head = file.at(last, 4)
    mark = _STARTS.get(head) or (_ID3V2 if last or head[:1] == b"\xff" else None)
    if mark is None:
        return
    for start in range(last, file.size, READ_BYTES):
        for found in mark.finditer(file.at(start, READ_BYTES + 32)):
            # The tracks of one Ogg file each start with a mark, one right after another.
            if start + found.start() > last + _SMALLEST_PART:
                last = start + found.start()
                yield last


def _add_stream(file: Piece, structure: Structure) -> None:
    piece = _without_tags(file, structure)
    start = _tag_length(piece)
    if start >= piece.size:
        return
    # FFmpeg takes padding for a part of the last frame, and drops that frame.
    if piece.at(start, 4) == _FLAC and piece.size - piece.zeros_from > _FLAC_ZEROS_KEPT:
        piece = piece.within(0, piece.zeros_from + _FLAC_ZEROS_KEPT)
        structure.notes.append("zeros pad its end")
    if piece.at(0, 4) == _OGG and piece.zeros_from < piece.size:
        piece = _without_ogg_padding(piece, structure)
    structure.pieces.append(piece)
    structure.check_size(piece, _stated_size(piece))
    if piece.at(0, 4) == _FLV:
        _check_flv(piece, structure)


def _stated_size(piece: Piece) -> int:
    """Return the least size that a file's header or last page implies, or 0."""
    head = piece.at(0, 128)
    if head.startswith(b"RIFF"):
        size = int.from_bytes(head[4:8], "little")
        return size if size < _UNKNOWN_SIZE else 0
    if head.startswith(_OGG):
        return _last_ogg_page(piece, piece.size)[1]
    if head.startswith(_MATROSKA) and 0 < (segment := head.find(b"\x18S\x80g")) < len(head) - 12:
        width = 9 - head[segment + 4].bit_length()
        unknown = 128**width - 1
        size = int.from_bytes(head[segment + 4 :][:width]) & unknown
        return 0 if size == unknown else segment + 4 + width + size
    if head.startswith(_ASF):
        return _asf_size(piece)
    if (mp3 := mp3_header(piece)) and not mp3.frames:
        return int(0.95 * mp3.stated_bytes)  # Encoders differ in which tags they count.
    return 0


def _asf_size(piece: Piece) -> int:
    """Return where the last data packet should end. The index after it is not needed."""
    header_bytes = int.from_bytes(piece.at(16, 8), "little")
    header = piece.at(0, min(header_bytes, READ_BYTES))
    properties = header.find(_ASF_FILE_PROPERTIES)
    if not 0 <= properties < len(header) - 104 or header[properties + 88] & 1:  # A broadcast has no known length.
        return 0
    return header_bytes + int.from_bytes(piece.at(header_bytes + 16, 8), "little")


def _check_flv(piece: Piece, structure: Structure) -> None:
    offset = int.from_bytes(piece.at(5, 4)) + 4
    last_s = 0.0
    codec = None
    while len(tag := piece.at(offset, 12)) == 12 and tag[0] in (8, 9, 18):
        size = int.from_bytes(tag[1:4])
        structure.check_size(piece, offset + 11 + size)
        last_s = max(last_s, int.from_bytes(tag[7:8] + tag[4:7]) / 1000)
        if tag[0] == 8 and size:
            if codec not in (None, tag[11] >> 4):
                structure.damage = structure.damage or f"its audio changes to another codec at {last_s:.1f} s"
            codec = tag[11] >> 4
        offset += size + 15
    stated_s = _flv_number(piece, b"duration")
    if stated_s > last_s + _FLV_SLACK_S and not 0 < _flv_number(piece, b"filesize") <= offset:
        structure.damage = f"it is truncated, with {last_s:.2f} s of {stated_s:.2f} s"


def _flv_number(piece: Piece, name: bytes) -> float:
    """Return a number from an FLV file's metadata, or 0."""
    found = re.search(re.escape(len(name).to_bytes(2) + name) + rb"\0(.{8})", piece.at(0, 4096), re.DOTALL)
    return struct.unpack(">d", found[1])[0] if found else 0.0


def _tag_length(file: Piece) -> int:
    """Return the length of the ID3v2 tags with which a file starts."""
    length = 0
    while _ID3V2.match(header := file.at(length, 10)):
        size = sum(byte << 7 * place for place, byte in enumerate(reversed(header[6:])))
        footer = 10 if header[5] == 0x10 else 0
        length += 10 + size + footer
    return length


def _without_tags(file: Piece, structure: Structure) -> Piece:
    """Return a file without the ID3 and APE tags that players append to any kind of file."""
    end = file.size
    if file.at(end - 128, 3) == b"TAG":
        end -= 128
    if (footer := file.at(end - 32, 32)).startswith(b"APETAGEX"):
        header_bytes = 32 if footer[23] & 0x80 else 0
        end -= min(int.from_bytes(footer[12:16], "little") + header_bytes, end)
    tags_are_odd = file.at(0, 4) in _STARTS  # In an MP3 file, they are not.
    start = max(end - _LONGEST_END_TAG, 1)
    if tags_are_odd and (found := _ID3V2.search(file.at(start, end - start))):
        tag = file.within(start + found.start(), end)
        if _tag_length(tag) == tag.size:
            end -= tag.size
    if end == file.size:
        return file
    if tags_are_odd:
        structure.notes.append("a tag follows its audio")
    return file.within(0, end)


def _without_ogg_padding(piece: Piece, structure: Structure) -> Piece:
    """Return an Ogg file up to the end of its last page. Zeros that reach into that page have replaced audio."""
    start, end = _last_ogg_page(piece, piece.zeros_from)
    if not piece.zeros_from <= end < piece.size:
        return piece
    page = piece.at(start, end - start)
    if _ogg_checksum(page) == page[22:26]:
        structure.notes.append("zeros pad its end")
    else:
        structure.damage = structure.damage or f"it is truncated, with only zeros after {piece.zeros_from} bytes"
    return piece.within(0, end)


def _last_ogg_page(piece: Piece, before: int) -> tuple[int, int]:
    """Return the start and the stated end of the last page that starts before an offset, or zeros."""
    first = max(0, before - _LONGEST_OGG_PAGE)
    found = piece.at(first, before - first).rfind(b"OggS\0")
    if found < 0:
        return 0, 0
    start = first + found
    return start, start + _ogg_page_length(piece.at(start, 282))


def _ogg_page_length(header: bytes) -> int:
    segments = header[26] if len(header) > 26 else 0
    return 27 + segments + sum(header[27 : 27 + segments])


def _ogg_checksum(page: bytes) -> bytes:
    """Compute Ogg's checksum, which is zlib's with the bits of each byte, and of the result, mirrored."""
    unsigned = page[:22] + bytes(4) + page[26:]
    mirrored = zlib.crc32(unsigned.translate(_MIRRORED), 0xFFFFFFFF) ^ 0xFFFFFFFF
    return mirrored.to_bytes(4).translate(_MIRRORED)
