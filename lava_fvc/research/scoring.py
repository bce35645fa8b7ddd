"""The ``score`` job: a list of trials, with each recording heard once."""

import logging
import os
import re
from pathlib import Path

import numpy as np

from lava_fvc import checks, files
from lava_fvc.audio.recording import Audio, Recording, as_recording, overruled
from lava_fvc.corpora.manifest import listed_path
from lava_fvc.corpora.trial_lists import read_trial_list, write_scores
from lava_fvc.errors import InputError
from lava_fvc.evidence.population import predict
from lava_fvc.evidence.ratios import Ratios
from lava_fvc.evidence.references import ReferenceLike
from lava_fvc.evidence.voice import Pairs, Voice
from lava_fvc.extraction.bulk import Extracted, extract_all
from lava_fvc.extraction.models import Models
from lava_fvc.extraction.system import load_system
from lava_fvc.hardware.profiles import ProfileLike
from lava_fvc.outputs import claim
from lava_fvc.results.scores import Scores
from lava_fvc.speech.duplicates import are_copies


def score(
    trials: files.PathLike | list[tuple[Audio, Audio]],
    output: files.PathLike | None = None,
    *,
    root: files.PathLike | None = None,
    reference: ReferenceLike = None,
    sex: str | None = None,
    one_speaker: bool = False,
    different_speech: bool = False,
    scheduler: str | None = None,
    force: bool = False,
    model: Models = None,
    profile: ProfileLike = None,
) -> Scores:
    """Score a trial list file, or a list of (known, questioned) pairs such as ``compare`` takes.

    Paths in a file are relative to ``root``, else to the file. ``output`` gets ``known questioned score log10_lr``.
    ``one_speaker`` and ``different_speech`` apply to every recording. The rest is as in ``compare``.

    Example:
        >>> known = "examples/known.flac"
        >>> result = score([(known, "examples/same-voice.flac"), (known, "examples/other-voice.flac")])
        >>> (result.log10_lr > 0).tolist()
        [True, False]
    """
    sex = checks.sex(sex)
    extractor, population = load_system(reference, model, profile, fingerprints=not different_speech)
    is_list = isinstance(trials, list | tuple)
    names, recordings, index = _from_pairs(trials) if is_list else _from_file(files.as_path(trials), root)  # type: ignore[arg-type]
    recordings = [overruled(each, one_speaker=one_speaker, different_speech=different_speech) for each in recordings]
    inputs = [None if is_list else files.as_path(trials), recordings, index, population, extractor, sex]
    with claim([output], inputs, force=force):
        results = list(extract_all(recordings, extractor, scheduler))
        scored = np.array([isinstance(result, Voice) for result in results])[index].all(axis=1)
        if not scored.any():
            raise next(result for result in results if not isinstance(result, Voice))
        found = Extracted.of(results)
        pairs = Pairs(found.voices, found.voices, *found.position[index[scored]].T)
        ratios = predict(extractor.scorers, population, pairs, sex)
        vouched = np.array([each.different_speech for each in recordings])[index[scored]].any(axis=1)
        ratios = _without_copies(ratios, pairs, vouched)
        scores = np.full(len(index), np.nan)
        scores[scored] = ratios.scores
        log10_lr = np.full(len(index), np.nan)
        log10_lr[scored] = ratios.log10_lr
        for note in ratios.notes():
            logging.getLogger(__name__).warning(note)
        if output:
            write_scores(output, zip(*names, scores.tolist(), log10_lr.tolist(), strict=True))
    return Scores(names[0], names[1], scores, log10_lr, extractor.profile.name, found.notes + ratios.notes())


def _without_copies(ratios: Ratios, pairs: Pairs, vouched: np.ndarray) -> Ratios:
    """Withhold the ratio of two recordings that share an utterance. Only ratios above 1 are worth the search."""
    suspects = np.flatnonzero((ratios.log10_lr > 0) & ~vouched)
    if not len(suspects):
        return ratios
    fingerprints = [np.asarray(voice.fingerprint) for voice in pairs.known]
    copies = are_copies(fingerprints, np.column_stack([pairs.first, pairs.second])[suspects])
    return ratios.without(suspects[copies], "the two recordings hold the same utterance, so one is a copy")


_Listed = tuple[tuple[list[str], list[str]], list[Recording], np.ndarray]


def _from_file(path: Path, root: files.PathLike | None) -> _Listed:
    folder = files.as_path(root or path.parent)
    rows = read_trial_list(path, folder)
    by_name: dict[str, int] = {}
    by_path: dict[Path, int] = {}
    for known, questioned, line in rows:
        for name in (known, questioned):
            if name not in by_name:
                if (file := listed_file(name, folder)) is None:
                    raise InputError(f"{path}, line {line}: {name}: no such file under {folder}. Check --root.")
                by_name[name] = by_path.setdefault(file, len(by_path))
    index = np.array([(by_name[known], by_name[questioned]) for known, questioned, _ in rows])
    return ([row[0] for row in rows], [row[1] for row in rows]), [Recording(file) for file in by_path], index


def listed_file(name: str, folder: Path) -> Path | None:
    """Find a listed recording. VoxCeleb's lists say .wav even where its archives hold .m4a."""
    path = listed_path(name, folder)
    options = [path, path.with_suffix(".m4a")] if re.fullmatch(r"id\d{5}/.*\.wav", name) else [path]
    return next(filter(os.path.isfile, options), None)


def _from_pairs(pairs: list[tuple[Audio, Audio]]) -> _Listed:
    if not pairs or not all(isinstance(pair, list | tuple) and len(pair) == 2 for pair in pairs):
        raise InputError("The list of trials must hold at least one pair of a known and a questioned recording.")

    def key(audio: Audio) -> object:
        recording = as_recording(audio)
        return (id(audio[0]), recording.rate_hz) if isinstance(audio, tuple) else audio

    distinct = {key(audio): as_recording(audio) for pair in pairs for audio in pair}
    numbers = {each: number for number, each in enumerate(distinct)}
    recordings = list(distinct.values())
    index = np.array([[numbers[key(audio)] for audio in pair] for pair in pairs])
    known, questioned = ([recordings[number].name for number in side] for side in index.T)
    return (known, questioned), recordings, index
