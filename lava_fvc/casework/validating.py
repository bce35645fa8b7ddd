"""The ``validate`` job: a system's performance on a labelled corpus."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from lava_fvc import files
from lava_fvc.casework.engine import Engine
from lava_fvc.casework.voices import check_population, hear_all, sort_out
from lava_fvc.corpora.corpus import Corpus
from lava_fvc.corpora.layouts import read_corpus
from lava_fvc.corpora.trial_lists import read_scores
from lava_fvc.errors import InputError
from lava_fvc.evidence.metrics import auc
from lava_fvc.evidence.scoring import score_pairs
from lava_fvc.evidence.trials import Trials
from lava_fvc.evidence.validation import Validation, validate_trials
from lava_fvc.hardware.profiles import ProfileLike
from lava_fvc.network.model import ModelLike

_REVERSED_AUC = 0.3


def validate(
    manifest: files.PathLike | Corpus,
    *,
    scores: files.PathLike | None = None,
    report: files.PathLike | None = None,
    threshold: float = 0.0,
    allow_trained_speakers: bool = False,
    scheduler: str | None = None,
    model: ModelLike = None,
    profile: ProfileLike = None,
) -> Validation:
    """Validate our system on a manifest or corpus folder, or another system from its ``scores`` file.

    Trials cross recording occasions and stay within sex. ``threshold`` is the log10 LR above which the
    screening decision is 1. ``report`` is where to write an HTML report.
    """
    corpus = read_corpus(manifest)
    if not math.isfinite(threshold):
        raise InputError("The threshold must be finite.")
    engine = None if scores else Engine(model, profile)
    files.check_outputs([report], [*corpus.inputs, *(engine.inputs if engine else [scores])])
    known, questioned = corpus.pairs()
    if scores:
        # Scores need no audio, but a manifest that has lost only some of its files is wrong.
        if any(entry.path.exists() for entry in corpus.entries):
            corpus.check_files()
        system, notes = f"the scores in {scores}", []
        values = read_scores(scores, corpus, known, questioned)
    else:
        assert engine is not None
        system = f"lava-fvc's model {engine.model.name} ({engine.model.sha256[:12]})"
        notes = check_population(corpus, engine.model, allow_trained=allow_trained_speakers)
        values = _own_scores(corpus, known, questioned, engine, scheduler, notes)
    speaker, scored = corpus.labels().speaker, ~np.isnan(values)
    trials = Trials(values, speaker[known], speaker[questioned])[scored]
    if not scored.all():
        notes.append(f"{(~scored).sum()} of {len(scored)} trials have no score, and are left out.")
    if cause := trials.shortfall():
        raise InputError(f"{scores or corpus.source}: among the trials that have a score, {cause}.")
    if scores and auc(trials.scores, trials.same) < _REVERSED_AUC:
        raise InputError(
            f"{scores}: same-speaker trials score lower than the others. If these are distances, negate them."
        )
    validation = replace(validate_trials(trials, threshold=threshold), notes=(*corpus.notes, *notes))
    if report:
        from lava_fvc.casework.reports import validation_report

        first = np.argmax(scored & (speaker[known] == speaker[questioned]))
        examples = [corpus.entries[side[first]].recording for side in (known, questioned)] if engine else []
        files.write(report, validation_report(validation, system, corpus.source.name, examples))
    return validation


def _own_scores(
    corpus: Corpus, known: np.ndarray, questioned: np.ndarray, engine: Engine, scheduler: str | None, notes: list[str]
) -> np.ndarray:
    used = np.union1d(known, questioned)
    voices, heard, left_out = sort_out(hear_all([corpus.entries[index].recording for index in used], engine, scheduler))
    notes += left_out
    voiceprints = np.zeros((len(corpus.entries), engine.model.network.voiceprint_size))
    for index, voice in zip(used[heard], voices, strict=True):
        voiceprints[index] = voice.voiceprint
    prepared, usable = engine.model.scorer.prepare(voiceprints), voiceprints.any(axis=1)
    return np.where(usable[known] & usable[questioned], score_pairs(prepared, prepared, known, questioned), np.nan)
