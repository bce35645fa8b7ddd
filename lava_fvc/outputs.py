"""The one rule for every output, so that no input and nobody's work is lost.

Without ``force``, an existing file is replaced only if lava-fvc wrote it, it is unchanged since, and the inputs are
the same. An input is never replaced.
"""

import hashlib
import os
import re
import stat
import tempfile
from collections.abc import Collection, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from functools import cached_property
from pathlib import Path
from typing import Any

import msgspec

from lava_fvc import files, receipts
from lava_fvc.errors import InputError, OutputError

Hashes = dict[str, str]
_running: ContextVar[_Job] = ContextVar("running job")
_HEAD_BYTES = 600
# How the start of each kind of file that holds someone's work names that kind. Quotes are escaped in safetensors.
_KIND = re.compile(
    rb'kind\\?": \\?"(model|reference|gallery|case record)\\?"|<meta name="lava-fvc" content="(case report)'
)
_REPORT_OF_0_2 = b"<title>Forensic voice comparison"


@contextmanager
def claim(
    outputs: Iterable[files.PathLike | None],
    inputs: Iterable[object],
    *,
    force: bool = False,
    makes: Collection[str] = (),
    remedy: str = "Choose another name",
) -> Iterator[None]:
    """Apply the rule to a job's outputs before its work starts, and again as ``files.write`` writes each.

    An output that is an input, another output, unwritable or being written by another run is always refused.

    Args:
        inputs: All that the outputs depend on. A path counts by its file's content, and a plain value as it is. An
            object such as a ``Recording``, ``Corpus``, ``Extractor``, model or population counts as a whole.
        makes: The kinds of stored work that the job writes. Not even ``force`` replaces one of another kind.
        remedy: What a refusal advises, before it offers ``--force``.
    """
    paths = [files.as_path(output) for output in outputs if output is not None]
    job = _Job(list(inputs), force, remedy)
    _check_names(paths)
    _check_not_inputs(paths, job.inputs)
    with ExitStack() as stack:
        for path in paths:
            stack.enter_context(_locked(path))
            if (kind := kind_of(path)) and kind not in makes:
                raise OutputError(f"{path}: is a {kind}, and this would replace it. Choose another name.")
            job.check(path)
            files.claims[files.place_of(path)] = job
            stack.callback(files.claims.pop, files.place_of(path))
        with _running.set(job):
            yield


def note_sha256(path: files.PathLike, sha256: str) -> None:
    """Give the running job, if there is one, the hash of an input, so that it need not read that again."""
    if job := _running.get(None):
        job.sha256s[os.fspath(path)] = sha256


class _Job:
    """One run of a job, as the ``files.Claim`` on its outputs."""

    def __init__(self, inputs: list[object], force: bool, remedy: str) -> None:
        self.inputs = inputs
        self.sha256s: Hashes = {}
        self._force = force
        self._remedy = remedy

    @cached_property
    def _inputs_sha256(self) -> str:
        return hashlib.sha256(msgspec.msgpack.encode(_identity(self.inputs, self.sha256s))).hexdigest()

    def check(self, target: Path) -> None:
        if self._force:
            return
        why = _why_kept(target)
        if not why and files.holds_something(target):
            receipt = receipts.read(target)
            if not receipt or receipt.inputs_sha256 != self._inputs_sha256:
                why = "was made from other inputs or settings"
        if why:
            raise OutputError(
                f"{target}: already exists, and {why}.",
                advice=f"{self._remedy}, or replace it with --force.",
                kind="output exists",
            )

    def sign(self, temporary: Path, target: Path) -> None:
        receipts.attach(temporary, target, self._inputs_sha256)


def _why_kept(path: Path) -> str | None:
    """Return the reason, if any, why a file may not be replaced whatever the inputs are."""
    if path.is_file() and not path.stat().st_mode & stat.S_IWUSR:
        return "is read-only"
    if not files.holds_something(path):
        return None
    receipt = receipts.read(path)
    if receipt is None:
        return "is not known as an earlier output of lava-fvc"
    if not receipts.matches(path, receipt):
        return "has been changed since lava-fvc wrote it"
    return None


def _identity(value: object, sha256s: Hashes) -> object:
    """Return plain data that differs whenever an input does, and stays the same when its files are moved."""
    if isinstance(value, files.PATH_TYPES):
        with suppress(InputError):
            return sha256s.get(os.fspath(value)) or files.sha256(value)
        return os.fsencode(value)
    if isinstance(value, list | tuple):
        return [_identity(each, sha256s) for each in value]
    if isinstance(value, dict):
        return _identity(list(value.items()), sha256s)
    for name in ("identity", "sha256s", "sha256"):
        if hasattr(value, name):
            return _identity(getattr(value, name), sha256s)
    return repr(msgspec.to_builtins(value, enc_hook=_plain))


def _plain(value: Any) -> object:
    """Convert what msgspec does not know: paths, and NumPy's numbers and arrays."""
    if isinstance(value, os.PathLike):
        return _identity(value, {})
    return value.tolist()


def _input_files(value: object) -> Iterator[files.PathLike]:
    if isinstance(value, files.PATH_TYPES):
        yield value
    elif isinstance(value, list | tuple):
        for each in value:
            yield from _input_files(each)
    elif value is not None:
        yield from _input_files(getattr(value, "inputs", None) or getattr(value, "path", None))


def kind_of(path: files.PathLike) -> str | None:
    """Return the kind of stored work that a file holds, if it exists and holds any."""
    head = b""
    with suppress(InputError), files.open_input(path) as file:
        head = file.read(_HEAD_BYTES)
    if found := _KIND.search(head):
        return (found[1] or found[2]).decode()
    return "case report" if _REPORT_OF_0_2 in head else None


def _check_names(paths: list[Path]) -> None:
    for index, path in enumerate(paths):
        try:
            tempfile.TemporaryFile(dir=path.parent).close()
            is_other = path.exists() and not path.is_file()
        except OSError, ValueError:
            raise OutputError(f"{path}: its folder does not exist or cannot be written to.") from None
        if is_other:
            raise OutputError(f"{path}: is a folder, pipe or device. Give a file name.")
        if path.resolve() in [earlier.resolve() for earlier in paths[:index]]:
            raise OutputError(f"{path}: is named for two outputs. Give each its own name.")


def _check_not_inputs(paths: list[Path], inputs: list[object]) -> None:
    existing = [path for path in paths if path.exists()]
    for source in _input_files(inputs) if existing else ():
        for path in existing:
            if os.path.exists(source) and path.samefile(source):  # noqa: PTH110 - a name can be too long to look up
                raise OutputError(f"{path}: is an input, and inputs are never overwritten. Choose another name.")


@contextmanager
def _locked(path: Path) -> Iterator[None]:
    """Keep other runs from an output.

    The system frees the lock if the run is killed, so a file that is left behind blocks nobody.
    """
    from filelock import FileLock, Timeout

    name = hashlib.sha256(os.fsencode(path.name)).hexdigest()[:16]
    lock = FileLock(path.with_name(f".{name}.lock"), blocking=False)
    try:
        lock.acquire()
    except Timeout:
        raise OutputError(f"{path}: another run is writing it. Wait for that one, or choose another name.") from None
    try:
        yield
    finally:
        with suppress(OSError):
            Path(lock.lock_file).unlink()
        lock.release()
