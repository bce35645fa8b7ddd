"""A stretch of a file that reads as a file of its own, so that joined or padded files can be taken apart."""

import io
import os
from functools import cached_property
from typing import BinaryIO

READ_BYTES = 1 << 20


class Piece(io.RawIOBase):
    """The bytes of ``file`` from ``start`` to ``end``.

    Attributes:
        patch: An offset, and the bytes that ``read`` gives there in place of the file's.
        audio_tracks: How many the piece was seen to hold, where its header need not list them all.
        is_whole_pcm: It is a WAV file of plain samples, as many as its header states and none cut in two.
    """

    def __init__(self, file: BinaryIO, start: int, end: int) -> None:
        self._file = file
        self._start = start
        self._position = 0
        self.size = end - start
        self.patch: tuple[int, bytes] | None = None
        self.audio_tracks = 0
        self.is_whole_pcm = False

    @classmethod
    def whole(cls, file: BinaryIO) -> Piece:
        return cls(file, 0, file.seek(0, os.SEEK_END))

    def at(self, offset: int, count: int) -> bytes:
        """Return up to ``count`` bytes from ``offset`` on."""
        if not 0 <= offset < self.size:
            return b""
        self._file.seek(self._start + offset)
        return self._file.read(min(count, self.size - offset))

    def within(self, start: int, end: int) -> Piece:
        return Piece(self._file, self._start + start, self._start + end)

    @cached_property
    def zeros_from(self) -> int:
        """The offset from which only zero bytes follow."""
        end = self.size
        count = 256
        while end:
            start = max(end - count, 0)
            if data := self.at(start, end - start).rstrip(b"\0"):
                return start + len(data)
            end = start
            count = READ_BYTES
        return 0

    def read(self, size: int = -1) -> bytes:
        data = self.at(self._position, self.size if size < 0 else size)
        if self.patch and self._position < self.patch[0] + len(self.patch[1]):
            offset, replacement = self.patch
            patched = bytearray(data)
            for index, byte in enumerate(replacement, offset - self._position):
                if 0 <= index < len(patched):
                    patched[index] = byte
            data = bytes(patched)
        self._position += len(data)
        return data

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        origin = {os.SEEK_SET: 0, os.SEEK_CUR: self._position, os.SEEK_END: self.size}[whence]
        self._position = max(0, origin + offset)
        return self._position

    def tell(self) -> int:
        return self._position

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True
