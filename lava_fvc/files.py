"""Reading inputs and writing outputs safely."""

from __future__ import annotations

import hashlib
import os
import stat
import tempfile
import unicodedata
import uuid
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from lava_fvc.errors import InputError, LavaFvcError, OutputError

PathLike = str | os.PathLike[str]
MAX_TEXT_BYTES = 256 << 20


def open_input(path: PathLike, error: type[LavaFvcError] = InputError) -> BinaryIO:
    """Open a regular file for reading. The file object has no name, so a decoder can only go by content."""
    try:
        status = Path(path).stat()
        if not stat.S_ISREG(status.st_mode):
            raise error(f"{path}: is a folder, pipe or device. Give a regular file.")
        if not status.st_size:
            raise error(f"{path}: the file is empty.")
        return os.fdopen(os.open(path, os.O_RDONLY | getattr(os, "O_BINARY", 0)), "rb")
    except FileNotFoundError:
        raise error(f"{path}: no such file.") from None
    except (OSError, ValueError) as cause:
        raise error(f"{path}: cannot be read ({getattr(cause, 'strerror', cause)}).") from None


def read_bytes(path: PathLike, limit: int = MAX_TEXT_BYTES) -> bytes:
    with open_input(path) as file:
        if os.fstat(file.fileno()).st_size > limit:
            raise InputError(f"{path}: is larger than the limit of {limit >> 20} MB for this kind of file.")
        return file.read()


def read_text(path: PathLike, limit: int = MAX_TEXT_BYTES) -> str:
    try:
        return read_bytes(path, limit).decode("utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(f"{path}: is not UTF-8 text. Save it as UTF-8.") from None


def sha256(path: PathLike, error: type[LavaFvcError] = InputError) -> str:
    digest = hashlib.sha256()
    with open_input(path, error) as file:
        while chunk := file.read(1 << 20):
            digest.update(chunk)
    return digest.hexdigest()


def check_outputs(outputs: Iterable[PathLike | None], inputs: Iterable[object]) -> None:
    """Refuse, before any work is done, an output that is an input, another output, or unwritable.

    Inputs that are not paths, such as loaded objects, are passed over.
    """
    paths = [Path(output) for output in outputs if output is not None]
    for index, path in enumerate(paths):
        if path.resolve() in [earlier.resolve() for earlier in paths[:index]]:
            raise OutputError(f"{path}: is named for two outputs. Give each its own name.")
        if path.exists() and not path.is_file():
            raise OutputError(f"{path}: is a folder, pipe or device. Give a file name.")
        try:
            tempfile.TemporaryFile(dir=path.parent).close()
        except OSError:
            raise OutputError(f"{path}: its folder does not exist or cannot be written to.") from None
    existing = [path for path in paths if path.exists()]
    for source in inputs if existing else ():
        for path in existing:
            if isinstance(source, str | os.PathLike) and Path(source).exists() and path.samefile(source):
                raise OutputError(f"{path}: is an input, and inputs are never overwritten. Choose another name.")


@contextmanager
def atomic(path: PathLike) -> Iterator[Path]:
    """Yield a temporary path, which replaces ``path`` only once it has been written whole."""
    target = Path(path)
    temporary = target.with_name(f".{uuid.uuid4().hex}.part{target.suffix}")
    try:
        yield temporary
        with temporary.open("rb+") as file:
            os.fsync(file.fileno())
        temporary.replace(target)
    except OSError as cause:
        raise OutputError(f"{path}: cannot be written ({cause.strerror or cause}).") from None
    finally:
        with suppress(OSError):
            temporary.unlink()


def write(path: PathLike, content: str | bytes) -> None:
    write_together({path: content})


def write_together(contents: Mapping[PathLike, str | bytes]) -> None:
    """Write every file in full before any of them replaces an older one."""
    with ExitStack() as stack:
        for path, content in contents.items():
            stack.enter_context(atomic(path)).write_bytes(encoded(content))


def encoded(content: str | bytes) -> bytes:
    # File names need not be valid Unicode.
    return content.encode(errors="backslashreplace") if isinstance(content, str) else content


def version_of(path: PathLike, error: type[LavaFvcError] = InputError) -> tuple[int, int, int]:
    """Something that changes whenever the file does."""
    with open_input(path, error) as file:
        status = os.fstat(file.fileno())
    return status.st_ino, status.st_size, status.st_ctime_ns


@contextmanager
def work_folder(output: PathLike, chosen: PathLike | None = None) -> Iterator[Path]:
    """A folder for a long job's partial results, which a rerun finds. Unless chosen, success removes them."""
    folder = Path(chosen or f"{os.fspath(output)}.work")
    try:
        folder.mkdir(exist_ok=True)
    except OSError as cause:
        raise OutputError(f"{folder}: cannot be made ({cause.strerror}).") from None
    yield folder
    if not chosen:
        with suppress(OSError):
            for pattern in ("pool-*", "checkpoint-*", "float-*", "batch-*", ".*.part"):
                for path in folder.glob(f"{pattern}.safetensors"):
                    path.unlink()
            folder.rmdir()


def folded(name: str) -> str:
    """What is left of a typed name without its letter case, spacing, Unicode form and closing full stop."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split()).rstrip(".")
