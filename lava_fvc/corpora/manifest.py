"""CSV manifests, as people and spreadsheets save them."""

from __future__ import annotations

import csv
import io
import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from lava_fvc import files
from lava_fvc.corpora.corpus import Corpus, Entry
from lava_fvc.errors import InputError

_COLUMNS = {
    "path": ("path", "file", "filename", "filepath"),
    "speaker": ("speaker", "speakerid"),
    "session": ("session", "sessionid", "occasion"),
    "sex": ("sex", "gender"),
    "role": ("role",),
    "corpus": ("corpus",),
    "channel": ("channel",),
}
_BLANKS = ("", "-", "?", "na", "n/a", "#n/a", "nan", "none", "null", "unknown")
_CHOICES = {
    "sex": {"f": "F", "female": "F", "m": "M", "male": "M", "u": "", "x": "", "other": ""},
    "role": {"known": "known", "k": "known", "questioned": "questioned", "q": "questioned", "unused": "unused"},
}
_HEADER_WITHIN = 30


def listed_path(name: str, root: Path) -> Path:
    """A path from a list. Backslashes separate folders, unless a file really has them in its name."""
    return root / name if "\\" in name and os.path.exists(root / name) else root / name.replace("\\", "/")  # noqa: PTH110


def read_manifest(path: Path) -> Corpus:
    """Read a table with the columns ``path`` and ``speaker``, and perhaps the other fields of ``Entry``."""
    entries: list[Entry] = []
    listed: dict[tuple[str, int | None], Entry] = {}
    for line, row in _rows(path):
        place = f"{path}, row {line}"
        for column in ("path", "speaker"):
            if not row[column]:
                raise InputError(f"{place}: has no {column}.")
        for column, choices in _CHOICES.items():
            value = row.get(column, "").casefold()
            if value not in choices and value not in _BLANKS:
                raise InputError(f"{place}: {row[column]!r} is not a {column}. Use one of: {', '.join(choices)}.")
            row[column] = choices.get(value, "")
        if row.get("session", "").casefold() in _BLANKS:
            row["session"] = ""
        name, channel = row.pop("path"), row.pop("channel", "")
        if channel and not (channel.isdecimal() and int(channel)):
            raise InputError(f"{place}: {channel!r} is not a channel. Channels count from 1.")
        entry = Entry(listed_path(name, path.parent), name, place, channel=int(channel) if channel else None, **row)
        if (first := listed.setdefault((os.path.normpath(entry.path), entry.channel), entry)) is not entry:
            raise InputError(f"{place}: {name} is a duplicate of {first.place}.")
        entries.append(entry)
    if not entries:
        raise InputError(f"{path}: lists no recording.")
    return Corpus(path, _consistent(entries))


def _rows(path: Path) -> Iterator[tuple[int, dict[str, str]]]:
    text = files.read_text(path)
    try:
        separator, header_line, header = _find_header(text, path)
        reader = csv.reader(io.StringIO(text, newline=None), delimiter=separator, skipinitialspace=True)
        for cells in reader:
            cells = [cell.strip() for cell in cells]
            if reader.line_num <= header_line or not any(cells) or _columns(cells) == header:
                continue
            if any(cells[len(header) :]):
                raise InputError(f"{path}, row {reader.line_num}: has more cells than the header has.")
            cells += [""] * len(header)
            yield (reader.line_num, {column: cell for column, cell in zip(header, cells, strict=False) if column})
    except csv.Error as cause:
        raise InputError(f"{path}: is not a table that can be read ({cause}).") from None


def _find_header(text: str, path: Path) -> tuple[str, int, list[str]]:
    for number, line in enumerate(text[:100_000].splitlines()[:_HEADER_WITHIN], 1):
        for separator in ",;\t|":
            header = _columns(next(csv.reader([line], delimiter=separator, skipinitialspace=True), []))
            if "path" in header and "speaker" in header:
                if twice := [column for column in _COLUMNS if header.count(column) > 1]:
                    raise InputError(f"{path}, row {number}: has two {twice[0]} columns.")
                return separator, number, header
    raise InputError(f"{path}: has no header row with the columns path and speaker.")


def _columns(cells: list[str]) -> list[str]:
    keys = ["".join(filter(str.isalnum, cell)).casefold() for cell in cells]
    return [next((column for column, names in _COLUMNS.items() if key in names), "") for key in keys]


def _consistent(entries: list[Entry]) -> tuple[Entry, ...]:
    """Two spellings of one id would put one voice, or one occasion, on both sides of a trial."""
    spellings: dict[tuple[str, ...], Entry] = {}
    sexes: dict[str, Entry] = {}
    for entry in entries:
        for column, scope in (("speaker", ""), ("session", entry.speaker)):
            value = getattr(entry, column)
            key = files.folded(value).removesuffix(".0").lstrip("0") or value[:1]
            first = spellings.setdefault((column, scope, key), entry)
            if getattr(first, column) != value:
                raise InputError(
                    f"{entry.place}: {column} {value!r} is spelt {getattr(first, column)!r} in {first.place}. "
                    "Use one spelling, or ids that clearly differ."
                )
        if entry.sex and (first := sexes.setdefault(entry.speaker, entry)).sex != entry.sex:
            raise InputError(f"{entry.place}: gives speaker {entry.speaker!r} another sex than {first.place} does.")
    return tuple(replace(entry, sex=sexes.get(entry.speaker, entry).sex) for entry in entries)
