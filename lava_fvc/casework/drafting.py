"""Drafting a case file from a folder of exhibits."""

import os
import re
from contextlib import suppress
from pathlib import Path

import tomlkit
from tomlkit.items import Comment

from lava_fvc import files, storage
from lava_fvc.corpora.case_file import CaseFile, read_case_file
from lava_fvc.corpora.folders import list_folder
from lava_fvc.errors import InputError
from lava_fvc.labels.formats import LABEL_SUFFIXES, read_segments
from lava_fvc.labels.segments import DOUBTFUL, MARKED, OVERLAP
from lava_fvc.outputs import claim

_KNOWN = re.compile(r"(?<![a-z])(known|interviews?|suspect|reference|k\d+)(?![a-z])", re.IGNORECASE)
_HINTS = {
    "case": "The case's name or number.",
    "laboratory": "",
    "examiner": "",
    "reviewer": "",
    "requester": "",
    "request": "What the requester asked.",
    "information": "What you were told about the case, and relied on.",
    "same_speaker_proposition": "Leave both propositions empty for the usual wording.",
    "different_speaker_proposition": "",
    "population": "A file from `lava-fvc reference`. Without one, the result is preliminary.",
    "population_reason": "Why its speakers and conditions fit this case.",
    "sex": "F or M narrows the population.",
    "scale": "A TOML file with the laboratory's verbal scale.",
}


def draft(folder: Path, output: Path, *, force: bool) -> CaseFile:
    """Write a case file for the recordings under a folder.

    Roles are guessed from names, label files go with the audio of the same name, and a lone population is taken.
    """
    if not folder.is_dir():
        raise InputError(f"{folder}: is not a folder.")
    contents = list_folder(folder)
    paths = [folder / name for name in contents.recordings]
    populations = sorted(folder.glob("*.reference"))
    with claim([output], [paths, populations], force=force):
        document = new_document()
        if len(populations) == 1:
            document["population"] = relative(populations[0], output.parent)
        for reason in contents.left_out:
            document.add(_comment(f"Left out {reason}"))
        for words in contents.others_in_words():
            document.add(_comment(f"Not audio, so not an exhibit: {words}"))
        for name in sorted(contents.recordings, key=lambda name: not _KNOWN.search(str(name))):
            add_exhibit(document, folder / name, output.parent, known=bool(_KNOWN.search(str(name))))
        files.write(output, tomlkit.dumps(document))
    return read_case_file(output)


def new_document() -> tomlkit.TOMLDocument:
    document = tomlkit.document()
    document.add(
        tomlkit.comment("A lava-fvc case file. Check each exhibit's role and speaker: the draft only guesses.")
    )
    document["version"] = storage.VERSIONS["case file"]
    for key, hint in _HINTS.items():
        document[key] = tomlkit.string("").comment(hint) if hint else ""
    return document


def add_exhibit(document: tomlkit.TOMLDocument, path: Path, folder: Path, *, known: bool) -> None:
    exhibits = document.setdefault("exhibits", tomlkit.aot())
    taken = {str(each.get("number", "")).casefold() for each in exhibits}
    letter = "K" if known else "Q"
    exhibit = tomlkit.table()
    exhibit["number"] = next(f"{letter}{n}" for n in range(1, len(taken) + 2) if f"{letter}{n}".casefold() not in taken)
    exhibit["file"] = relative(path, folder)
    exhibit["role"] = tomlkit.string("known" if known else "questioned").comment("known, questioned or unused")
    # Known recordings are pooled only when the examiner gives them one name.
    exhibit["speaker"] = f"Known speaker {exhibit['number'][1:]}" if known else ""  # type: ignore[index]
    exhibit.update(_labels_beside(path, folder))
    exhibit["notes"] = ""
    exhibit["confirmed_by"] = tomlkit.string("").comment("Who listened, and heard only this speaker in the selection.")
    exhibit["sha256"] = files.sha256(path) if path.stat().st_size else ""
    exhibits.append(exhibit)


def relative(path: Path, folder: Path) -> str:
    name = Path(os.path.relpath(path, folder)).as_posix()
    if name.encode(errors="replace").decode() != name:
        raise InputError(f"{path}: its name is not valid Unicode, so a case file cannot hold it. Rename a copy.")
    return name


def _comment(text: str) -> Comment:
    """Make a comment that no character in a file's name can end."""
    return tomlkit.comment("".join(each if each.isprintable() else "?" for each in text))


def _labels_beside(path: Path, folder: Path) -> dict[str, str]:
    for other in sorted(path.parent.iterdir()):
        if other.stem == path.stem and other.suffix.lower() in LABEL_SUFFIXES:
            with suppress(InputError):
                if labels := {segment.label for segment in read_segments(other)} - {DOUBTFUL, OVERLAP}:
                    if MARKED in labels:
                        labels = {MARKED}
                    return {"segments": relative(other, folder), "label": labels.pop() if len(labels) == 1 else ""}
    return {}
