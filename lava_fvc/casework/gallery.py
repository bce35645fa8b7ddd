"""The ``enrol`` and ``search`` jobs: one voice against many."""

from __future__ import annotations

import csv
import io
import time
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from lava_fvc import files, storage
from lava_fvc.audio.recording import Audio, as_recording
from lava_fvc.audio.speech import find_speech
from lava_fvc.casework.engine import Engine
from lava_fvc.casework.voices import Voice, hear_all, listen
from lava_fvc.corpora.corpus import Corpus, Entry
from lava_fvc.corpora.layouts import read_corpus
from lava_fvc.errors import AudioError, InputError
from lava_fvc.evidence.scoring import Prepared, score_pairs
from lava_fvc.hardware.profiles import ProfileLike
from lava_fvc.network.model import Model, ModelLike, maker
from lava_fvc.parallel import cores, map_in_threads

INVESTIGATIVE = "Investigative only: a rank is a lead, not evidence. Someone always ranks first."
_SAVE_EVERY_S = 1.0
_CHUNK = 256
_COLUMNS = ("name", "speaker", "sha256", "net_speech_s")


@dataclass(frozen=True, eq=False)
class Gallery:
    """Enrolled recordings. ``rows`` has each one's name, speaker, sha256 and net speech; ``unusable`` the rest."""

    model_sha256: str
    rows: list[list[Any]]
    prepared: Prepared
    unusable: list[str]

    def save(self, path: files.PathLike) -> None:
        fields = {"model_sha256": self.model_sha256, "unusable": self.unusable}
        # Rows go in as bytes, because safetensors limits its header to 100 MB.
        arrays = {"rows": storage.json_array(self.rows), **vars(self.prepared)}
        storage.save(path, "gallery", fields, arrays)

    def to_dict(self) -> dict[str, Any]:
        return {"enrolled": len(self.rows), "unusable": self.unusable}


@dataclass(frozen=True)
class Candidate:
    """``same_file`` marks the questioned file itself."""

    rank: int
    score: float
    name: str
    speaker: str
    sha256: str
    net_speech_s: float
    same_file: bool


@dataclass(frozen=True)
class Ranking:
    candidates: list[Candidate]
    searched: int

    def to_dict(self) -> dict[str, Any]:
        return {"purpose": INVESTIGATIVE, **asdict(self)}


def enrol(
    source: files.PathLike | Corpus,
    output: files.PathLike,
    *,
    scheduler: str | None = None,
    model: ModelLike = None,
    profile: ProfileLike = None,
) -> Gallery:
    """Enrol a manifest's or a folder's recordings in a gallery file. Run the same call again to resume."""
    corpus, engine = read_corpus(source, any_names=True), Engine(model, profile)
    files.check_outputs([output], [*corpus.inputs, *engine.inputs])
    keys = [_key(entry) for entry in corpus.entries]
    with files.work_folder(output) as work:
        journal, unusable = _Journal(work, engine.model), []
        todo = [index for index, key in enumerate(keys) if key not in journal.done]
        recordings = [corpus.entries[index].recording for index in todo]
        try:
            for index, result in zip(todo, hear_all(recordings, engine, scheduler), strict=True):
                if isinstance(result, Voice):
                    journal.add(keys[index], result)
                else:
                    unusable.append(str(result))
        finally:
            journal.flush()
        found = [
            (entry, *journal.done[key]) for entry, key in zip(corpus.entries, keys, strict=True) if key in journal.done
        ]
        if found:
            rows = [[entry.name, entry.speaker, *facts] for entry, facts, _ in found]
            prepared = _prepare([voiceprint for *_, voiceprint in found], engine.model)
            gallery = Gallery(engine.model.sha256, rows, prepared, unusable)
            gallery.save(output)
    if not found:
        raise AudioError(f"{corpus.source}: none of its recordings can be used. The first: {unusable[0]}")
    return gallery


def _prepare(voiceprints: list[np.ndarray], model: Model) -> Prepared:
    def prepare(start: int) -> Prepared:
        return model.scorer.prepare(np.array(voiceprints[start : start + _CHUNK])).single()

    chunks = map_in_threads(prepare, range(0, len(voiceprints), _CHUNK), cores())
    return Prepared(*map(np.concatenate, zip(*(vars(chunk).values() for chunk in chunks), strict=True)))


def load_gallery(path: files.PathLike) -> Gallery:
    with storage.load(path, "gallery") as stored:
        fields, arrays = stored.fields, stored.arrays
        prepared = Prepared(arrays["vectors"], arrays["mean"], arrays["deviation"])
        rows = storage.from_json_array(arrays["rows"])
        return Gallery(fields["model_sha256"], rows, prepared, fields["unusable"])


def search(
    questioned: Audio,
    gallery: files.PathLike | Gallery,
    *,
    top: int = 20,
    output: files.PathLike | None = None,
    model: ModelLike = None,
    profile: ProfileLike = None,
) -> Ranking:
    """The ``top`` gallery recordings by score. ``output`` gets them as CSV. This is a lead, not evidence."""
    path, enrolled = (None, gallery) if isinstance(gallery, Gallery) else (gallery, load_gallery(gallery))
    engine, recording = Engine(maker(enrolled.model_sha256, model), profile), as_recording(questioned)
    if enrolled.model_sha256 != engine.model.sha256:
        raise InputError(f"{path or 'The gallery'}: was made with another model than {engine.model.name}. Enrol again.")
    if top < 1:
        raise InputError("The number of candidates must be at least 1.")
    files.check_outputs([output], [*recording.inputs, path, *engine.inputs])
    voiceprint = listen(find_speech(recording, engine.model.network.front_end), engine)
    probe, everyone = engine.model.scorer.prepare(voiceprint[None]).single(), np.arange(len(enrolled.rows))
    scores, sha256 = (score_pairs(enrolled.prepared, probe, everyone, np.zeros_like(everyone)), recording.sha256())
    candidates = []
    for rank, index in enumerate(np.argsort(-scores, kind="stable")[:top], 1):
        row = dict(zip(_COLUMNS, enrolled.rows[index], strict=True))
        candidates.append(Candidate(rank, float(scores[index]), **row, same_file=row["sha256"] == sha256))
    if output:
        files.write(output, _csv(candidates))
    return Ranking(candidates, len(everyone))


def _csv(candidates: list[Candidate]) -> str:
    def as_text(cell: object) -> object:
        # A spreadsheet would run a name that looks like a formula.
        return f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@")) else cell

    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow([*asdict(candidates[0]), "purpose"])
    writer.writerows([*map(as_text, asdict(each).values()), "investigative only"] for each in candidates)
    return text.getvalue()


def _key(entry: Entry) -> str:
    with suppress(InputError):
        return f"{entry.path.absolute()} {entry.channel} {files.version_of(entry.path)}"
    return ""


class _Journal:
    """Finished voiceprints, saved in small batches so that a kill loses about a second of work."""

    def __init__(self, folder: Path, model: Model) -> None:
        self._folder, self._prefix, self._saved_at = folder, f"batch-{model.sha256[:12]}", time.monotonic()
        self._new: list[str] = []
        self.done: dict[str, tuple[list[Any], np.ndarray]] = {}
        for path in folder.glob(f"{self._prefix}-*.safetensors"):
            with suppress(InputError), storage.load(path, "checkpoint") as stored:
                for (key, facts), voiceprint in zip(stored.fields["facts"], stored.arrays["voiceprints"], strict=True):
                    self.done[key] = facts, voiceprint

    def add(self, key: str, voice: Voice) -> None:
        self.done[key] = [voice.sha256, voice.quality.net_speech_s], voice.voiceprint
        self._new.append(key)
        if time.monotonic() - self._saved_at > _SAVE_EVERY_S:
            self.flush()

    def flush(self) -> None:
        new, self._new = self._new, []
        if new:
            facts, voiceprints = (
                [(key, self.done[key][0]) for key in new],
                np.array([self.done[key][1] for key in new]),
            )
            path = self._folder / f"{self._prefix}-{time.time_ns()}.safetensors"
            storage.save(path, "checkpoint", {"facts": facts}, {"voiceprints": voiceprints})
        self._saved_at = time.monotonic()
