"""Case records, and the ``verify`` job that reproduces them."""

from __future__ import annotations

import hashlib
import json
import math
import os
import platform
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timezone
from importlib import metadata
from pathlib import Path
from typing import Any

import msgspec

from lava_fvc import __version__, files, storage
from lava_fvc.audio.recording import Audio, Recording
from lava_fvc.audio.segments import Selection
from lava_fvc.casework.comparison import Comparison, compare
from lava_fvc.errors import InputError, LavaFvcError, OutputError
from lava_fvc.evidence.verbal import Scale
from lava_fvc.hardware.profiles import ProfileLike
from lava_fvc.network.model import ModelLike, load_model, maker

_KIND = "case record"
_TOLERANCE = 1e-6
# Wording, names and the profile may differ without the result differing.
_NOT_COMPARED = {"name", "profile", "meaning", "no_ratio", "conditions", "damage", "source"}


@dataclass(frozen=True)
class Verification:
    """``changes`` is empty if every file is as recorded and the result was reproduced."""

    changes: list[str]
    notes: list[str]
    log10_lr: float | None

    @property
    def verified(self) -> bool:
        return not self.changes

    def to_dict(self) -> dict[str, Any]:
        return {"verified": self.verified, **vars(self)}


def record_beside(report: files.PathLike) -> Path:
    """The examiner did not name this file, so it may replace nothing but an earlier record."""
    path = Path(report).parent / f"{Path(report).stem}.json"
    if path.is_file() and path.stat().st_size:
        with files.open_input(path) as file:
            if f'"kind": "{_KIND}"'.encode() not in file.read(100):
                raise OutputError(f"{path}: exists and is not a case record. Name the record with --record.")
    return path


def write_case(
    result: Comparison,
    path: files.PathLike,
    report: files.PathLike | None,
    case: str,
    model: Path | None,
    reference: files.PathLike | None,
) -> None:
    """Write the record, and the report if one is wanted. Neither replaces an older one unless both can."""
    folder = Path(path).resolve().parent

    def filed(file: files.PathLike | None, sha256: str | None = None) -> dict[str, str] | None:
        if file is None:
            return None
        whole = Path(file).resolve()
        relative = Path(os.path.relpath(whole, folder)).as_posix()
        return {"path": relative, "absolute": str(whole), "sha256": sha256 or files.sha256(file)}

    def exhibit(recording: Recording, sha256: str) -> dict[str, Any]:
        selection = recording.selection
        return {
            "audio": filed(recording.path, sha256),
            "labels": filed(recording.label_file),
            "noise_clip": filed(recording.noise_clip),
            "channel": recording.channel,
            "allow_damaged": recording.allow_damaged,
            "spans_s": selection and selection.spans_s,
            "speaker": selection and selection.speaker,
        }

    created = datetime.now(timezone.utc).isoformat(timespec="seconds")
    contents = {
        "kind": _KIND,
        "version": storage.VERSIONS[_KIND],
        "case": case,
        "created": created,
        "software": _software(),
        "exhibits": [
            exhibit(speech.recording, sha256)
            for side in (result.known, result.questioned)
            for speech, sha256 in zip(side.speech, side.sha256s, strict=True)
        ],
        "model": None if model and model.parent == storage.DATA else filed(model),
        "reference": filed(reference),
        "scale": result.scale,
        "result": result.to_dict(),
        "report": None,
    }
    outputs: dict[files.PathLike, str] = {}
    if report:
        from lava_fvc.casework.reports import case_report

        outputs[report] = case_report(result, case, created, Path(path).name)
        contents["report"] = filed(report, hashlib.sha256(files.encoded(outputs[report])).hexdigest())
    plain = msgspec.to_builtins(contents)
    files.write_together(outputs | {path: json.dumps(plain | {"sha256": storage.checksum(plain, {})}, indent=1)})


def verify(record: files.PathLike, *, model: ModelLike = None, profile: ProfileLike = None) -> Verification:
    """Check a case record's hashes, run its comparison again, and say what differs.

    Files are sought relative to the record, then where they were. ``model`` supplies one that has moved.
    """
    try:
        contents = json.loads(files.read_text(record))
        storage.check_format(record, _KIND, contents["kind"], contents["version"])
        return _verify(Path(record), contents, model, profile)
    except (KeyError, TypeError, ValueError, AttributeError, RecursionError, msgspec.ValidationError) as cause:
        raise InputError(f"{record}: is corrupt, or is not a lava-fvc case record ({cause!r}).") from None


def _verify(record: Path, contents: dict[str, Any], model: ModelLike, profile: ProfileLike) -> Verification:
    changes, notes, recorded = list[str](), list[str](), contents["result"]
    if contents.pop("sha256") != storage.checksum(contents, {}):
        changes.append(f"{record}: the record was edited after it was written.")

    def locate(file: dict[str, str] | None, *, needed: bool = True) -> Path | None:
        if file is None:
            return None
        present = [path for path in (record.resolve().parent / file["path"], Path(file["absolute"])) if path.is_file()]
        if not present:
            (changes if needed else notes).append(f"{file['path']}: is missing.")
            return Path(file["absolute"])
        if not present[0].stat().st_size or files.sha256(present[0]) != file["sha256"]:
            changes.append(f"{file['path']}: has changed; its SHA-256 is not the recorded one.")
        return present[0]

    locate(contents["report"], needed=False)
    recordings: list[Audio] = []
    for exhibit in contents["exhibits"]:
        locate(exhibit["labels"])
        if (audio := locate(exhibit["audio"])) is None:
            raise InputError(f"{record}: was made from samples in memory, so there is no file to check.")
        selection = (
            Selection(tuple(map(tuple, exhibit["spans_s"])), None, exhibit["speaker"]) if exhibit["spans_s"] else None
        )
        options = {name: exhibit[name] for name in ("channel", "allow_damaged")}
        recordings.append(Recording(audio, selection=selection, noise_clip=locate(exhibit["noise_clip"]), **options))
    model = maker(recorded["model"]["sha256"], model or locate(contents["model"])) or recorded["model"]["name"]
    reference = locate(contents["reference"])
    notes += [
        f"{k} was {v}, and is now {_software().get(k)}."
        for k, v in contents["software"].items()
        if _software().get(k) != v
    ]
    scale = msgspec.convert(contents["scale"], Scale)
    try:
        if load_model(model).sha256 != recorded["model"]["sha256"]:
            raise InputError("the model is not the recorded one. Pass that one with --model.")
        again = compare(
            recordings[:-1],
            recordings[-1],
            reference=reference,
            threshold=recorded["threshold"],
            scale=scale,
            model=model,
            profile=profile,
        )
    except LavaFvcError as error:
        return Verification([*changes, f"The comparison cannot be repeated: {error}"], notes, None)
    changes += _differences(recorded, json.loads(json.dumps(again.to_dict())), "")
    return Verification(changes, notes, again.log10_lr)


def _differences(old: Any, new: Any, where: str) -> Iterator[str]:
    if isinstance(old, dict) and isinstance(new, dict):
        for key in (key for key in old if key not in _NOT_COMPARED):
            yield from _differences(old[key], new.get(key), f"{where}.{key}".lstrip("."))
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        for index, item in enumerate(old):
            yield from _differences(item, new[index], f"{where}[{index}]")
    elif old != new and not (
        isinstance(old, float)
        and isinstance(new, float)
        and math.isclose(old, new, rel_tol=_TOLERANCE, abs_tol=_TOLERANCE)
    ):
        yield f"{where} was {old}, and is now {new}."


def _software() -> dict[str, str]:
    libraries = {name: metadata.version(name) for name in ("av", "numba", "numpy", "scipy", "soxr")}
    return {"lava-fvc": __version__, "python": platform.python_version(), "machine": platform.machine(), **libraries}
