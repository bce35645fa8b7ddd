"""The ``score`` job: a list of trials, with each recording heard once."""

from __future__ import annotations

import logging
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from lava_fvc import files
from lava_fvc.audio.recording import Audio, Recording, as_recording
from lava_fvc.casework.comparison import NO_REFERENCE
from lava_fvc.casework.engine import Engine
from lava_fvc.casework.population import Population, ReferenceLike, load_reference, model_for
from lava_fvc.casework.voices import Voice, hear_all, sort_out
from lava_fvc.corpora.manifest import listed_path
from lava_fvc.corpora.trial_lists import read_trial_list, write_scores
from lava_fvc.errors import InputError
from lava_fvc.evidence.scoring import score_pairs
from lava_fvc.hardware.profiles import ProfileLike
from lava_fvc.network.model import Model, ModelLike


@dataclass(frozen=True)
class Scores:
    """One entry per trial, in order. ``nan`` marks a missing score or ratio, and ``notes`` says why."""

    known: list[str]
    questioned: list[str]
    scores: np.ndarray
    log10_lr: np.ndarray
    profile: str
    notes: list[str]

    def to_dict(self) -> dict[str, Any]:
        return {
            "trials": len(self.scores),
            "without_score": int(np.isnan(self.scores).sum()),
            "without_ratio": int(np.isnan(self.log10_lr).sum()),
            "profile": self.profile,
            "notes": self.notes,
        }


def score(
    trials: files.PathLike | list[tuple[Audio, Audio]],
    output: files.PathLike | None = None,
    *,
    root: files.PathLike | None = None,
    reference: ReferenceLike = None,
    scheduler: str | None = None,
    model: ModelLike = None,
    profile: ProfileLike = None,
) -> Scores:
    """Score a trial list file, or a list of (known, questioned) pairs such as ``compare`` takes.

    Paths in a file are relative to ``root``, else to the file. ``output`` gets ``known questioned score log10_lr``.
    """
    engine = Engine(model_for(reference, model), profile)
    population = load_reference(reference, engine.model)
    names, recordings, index = _from_pairs(trials) if isinstance(trials, list) else _from_file(Path(trials), root)
    files.check_outputs([output], [trials, reference, *engine.inputs, *(path for r in recordings for path in r.inputs)])

    results = list(hear_all(recordings, engine, scheduler))
    if not any(all(isinstance(results[each], Voice) for each in trial) for trial in index):
        raise next(result for result in results if not isinstance(result, Voice))
    voices, usable, notes = sort_out(results)
    scored = usable[index].all(axis=1)
    known, questioned = (np.cumsum(usable) - 1)[index[scored]].T
    voiceprints, scorer = np.array([voice.voiceprint for voice in voices]), engine.model.scorer
    centres = population.centres if population else None
    sides = [scorer.prepare(voiceprints)] * 2 if centres is None else [scorer.prepare(voiceprints, c) for c in centres]
    scores, log10_lr = np.full((2, len(index)), np.nan)
    scores[scored] = score_pairs(sides[0], sides[1], known, questioned)
    log10_lr[scored], causes = _ratios(scores[scored], voices, known, questioned, population, engine.model)
    for cause, count in causes.most_common(10):
        notes.append(f"No ratio for {count} of the trials: {cause}.")
        logging.getLogger(__name__).warning(notes[-1])
    if output:
        write_scores(output, zip(*names, scores.tolist(), log10_lr.tolist(), strict=True))
    return Scores(names[0], names[1], scores, log10_lr, engine.profile.name, notes)


_Listed = tuple[tuple[list[str], list[str]], list[Recording], np.ndarray]


def _from_file(path: Path, root: files.PathLike | None) -> _Listed:
    rows, folder = read_trial_list(path), Path(root or path.parent)
    by_name: dict[str, int] = {}
    by_path: dict[Path, int] = {}
    for known, questioned, line in rows:
        for name in (known, questioned):
            if name not in by_name:
                if not (file := listed_path(name, folder)).is_file():
                    raise InputError(f"{path}, line {line}: {name}: no such file under {folder}. Check --root.")
                by_name[name] = by_path.setdefault(file, len(by_path))
    index = np.array([(by_name[known], by_name[questioned]) for known, questioned, _ in rows])
    return ([row[0] for row in rows], [row[1] for row in rows]), [Recording(file) for file in by_path], index


def _from_pairs(pairs: list[tuple[Audio, Audio]]) -> _Listed:
    if not pairs:
        raise InputError("The list of trials is empty.")

    def key(audio: Audio) -> object:
        return (id(audio[0]), audio[1]) if isinstance(audio, tuple) else audio

    distinct = {key(audio): as_recording(audio) for pair in pairs for audio in pair}
    numbers, recordings = {each: number for number, each in enumerate(distinct)}, list(distinct.values())
    index = np.array([[numbers[key(audio)] for audio in pair] for pair in pairs])
    known, questioned = ([recordings[number].name for number in side] for side in index.T)
    return (known, questioned), recordings, index


def _ratios(
    scores: np.ndarray,
    voices: list[Voice],
    known: np.ndarray,
    questioned: np.ndarray,
    population: Population | None,
    model: Model,
) -> tuple[np.ndarray, Counter[str]]:
    """Each trial's log10 LR, and a count of the reasons why some have none."""
    log10_lr, causes = np.full(len(scores), np.nan), Counter[str]()
    if population is None:
        return log10_lr, Counter({NO_REFERENCE: len(scores)})
    contents: dict[tuple[str, bytes], int] = {}
    content = np.array([contents.setdefault((v.sha256, v.voiceprint.tobytes()), len(contents)) for v in voices])
    if (itself := content[known] == content[questioned]).any():
        causes["a recording is paired with itself"] = int(itself.sum())
    places: dict[int | str, int] = {}
    first, second = (
        np.array([places.setdefault(population.place(voice.quality, role), len(places)) for voice in voices])[side]
        for role, side in (("known", known), ("questioned", questioned))
    )
    group, listed = np.where(itself, -1, first * len(places) + second), list(places)
    order = np.argsort(group, kind="stable")
    numbers, starts = np.unique(group[order], return_index=True)
    for number, members in zip(numbers, np.split(order, starts[1:]), strict=True):
        if number >= 0:
            found = population.calibrator(model, listed[number // len(places)], listed[number % len(places)])
            if isinstance(found, str):
                causes[found] += len(members)
            else:
                log10_lr[members] = found.calibration(scores[members])
    return log10_lr, causes
