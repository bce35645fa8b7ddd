"""The ``reference`` job: a reference population from the examiner's own recordings."""

from __future__ import annotations

from dataclasses import replace
from itertools import compress

import numpy as np

from lava_fvc import files
from lava_fvc.audio.channel import RATE_HZ
from lava_fvc.audio.conditions import Condition
from lava_fvc.audio.recording import Recording
from lava_fvc.audio.speech import find_speech, load_samples
from lava_fvc.casework.engine import Engine
from lava_fvc.casework.general import general_population, talkers
from lava_fvc.casework.population import Population, Stratum, load_reference
from lava_fvc.casework.voices import Voice, check_population, hear, sort_out
from lava_fvc.corpora.corpus import Corpus, Entry
from lava_fvc.corpora.layouts import read_corpus
from lava_fvc.errors import AudioError, InputError
from lava_fvc.evidence.adaptation import condition_centre, held_out_scores
from lava_fvc.evidence.trials import Trials
from lava_fvc.evidence.validation import validate_trials
from lava_fvc.hardware.profiles import ProfileLike
from lava_fvc.network.model import ModelLike
from lava_fvc.parallel import map_in_threads
from lava_fvc.progress import progress

ROLES = ("known", "questioned")
MAX_SIMULATED_S = 1800


def reference(
    manifest: files.PathLike | Corpus,
    output: files.PathLike,
    *,
    known_condition: str | None = None,
    questioned_condition: str | None = None,
    description: str | None = None,
    general: bool = False,
    seed: int = 0,
    allow_trained_speakers: bool = False,
    model: ModelLike = None,
    profile: ProfileLike = None,
) -> Population:
    """Build a reference population, write it to ``output`` and return it.

    Args:
        known_condition: What the known side's recordings go through first; see ``Condition``.
        questioned_condition: The same for the questioned side.
        description: Who the population is, in words for reports.
        general: Make strata over many simulated conditions, as the bundled population has, and not a
            population for one case.
    """
    corpus, engine = read_corpus(manifest), Engine(model, profile)
    conditions = [Condition(text) if text else None for text in (known_condition, questioned_condition)]
    if general and any(conditions):
        raise InputError("A general reference draws its own conditions. Leave out --general or the conditions.")
    if seed < 0:
        raise InputError("The seed cannot be negative.")
    sounds = [name for condition in conditions if condition for name in condition.files]
    files.check_outputs([output], [*corpus.inputs, *engine.inputs, *sounds])
    corpus.pairs()
    notes = [*corpus.notes, *check_population(corpus, engine.model, allow_trained=allow_trained_speakers)]
    description = description or f"the speakers listed in {corpus.source.name}"
    if general:
        population = general_population(corpus, engine, description, seed)
    else:
        population = _case_population(corpus, engine, conditions, description, seed)
    population.details["notes"] = notes + population.details.get("notes", [])
    population.save(output)
    return load_reference(output, engine.model) or population


def _case_population(
    corpus: Corpus, engine: Engine, conditions: list[Condition | None], description: str, seed: int
) -> Population:
    entries = [replace(corpus.entries[index], role=role) for role in ROLES for index in corpus.side(role)]
    babble = talkers(corpus, seed) if any(c and c.stated.noise == "babble" for c in conditions) else {}

    def hear_entry(numbered: tuple[int, Entry]) -> Voice | AudioError:
        number, entry = numbered
        recording, condition = (entry.recording, conditions[ROLES.index(entry.role)])
        if condition is None:
            return hear(recording, engine)
        others = [voice for speaker, voice in babble.items() if speaker != entry.speaker]
        try:
            return hear(_simulated(recording, condition, others, engine, np.random.default_rng([seed, number])), engine)
        except AudioError as error:
            return error

    results = map_in_threads(hear_entry, enumerate(entries), engine.workers)
    voices, usable, notes = sort_out(progress("Voiceprints", results, total=len(entries)))
    kept = replace(corpus, entries=tuple(compress(entries, usable)))
    (known, questioned), labels = kept.pairs(), kept.labels()
    if conditions[0] == conditions[1]:
        # A recording with no role stands on both sides, and each pair of them is one trial, not two.
        source = np.unique([f"{entry.path} {entry.channel}" for entry in kept.entries], return_inverse=True)[1]
        once = np.unique(np.sort([source[known], source[questioned]], axis=0), axis=1, return_index=True)[1]
        known, questioned = known[once], questioned[once]
    voiceprints, scorer = np.array([voice.voiceprint for voice in voices]), engine.model.scorer
    scores = held_out_scores(scorer, voiceprints, labels.speaker, known, questioned)
    trials = Trials(scores, labels.speaker[known].astype(np.int32), labels.speaker[questioned].astype(np.int32))
    sides = [kept.side(role) for role in ROLES]
    details = {
        "conditions": {role: condition and condition.text for role, condition in zip(ROLES, conditions, strict=True)},
        "seed": seed,
        "validation": validate_trials(trials).to_dict(),
        "notes": notes,
    }
    return Population(
        description,
        engine.model.sha256,
        tuple(_stratum(role, [voices[index] for index in side]) for role, side in zip(ROLES, sides, strict=True)),
        np.array([ROLES.index(entry.role) for entry in kept.entries]),
        labels,
        voiceprints,
        details,
        centres=np.array([condition_centre(scorer, voiceprints[side], labels.speaker[side]) for side in sides]),
        trials=trials,
    )


def _simulated(
    recording: Recording, condition: Condition, voices: list[np.ndarray], engine: Engine, rng: np.random.Generator
) -> Recording:
    samples = load_samples(recording, RATE_HZ, limit_s=MAX_SIMULATED_S)
    # This also refuses a file without speech, which added babble would pass off as a voice.
    speech = find_speech(Recording(samples, RATE_HZ, label=recording.name), engine.model.network.front_end)
    if condition.stated.duration:
        samples = samples[round(speech.spans_s()[0][0] * RATE_HZ) :][: round(condition.stated.duration * RATE_HZ)]
    return Recording(condition.draw(len(samples), voices, rng).apply(samples, rng), RATE_HZ, label=recording.name)


def _stratum(role: str, voices: list[Voice]) -> Stratum:
    """The range of the recordings' qualities, less stray ones, with a margin. More speech or less noise is allowed."""
    measures = [[v.quality.net_speech_s, v.quality.bandwidth_hz, v.quality.snr_db, v.quality.clipped] for v in voices]
    (speech_s, low_hz, snr_db, _), (_, high_hz, _, clipped) = np.quantile(measures, [0.02, 0.98], axis=0).tolist()
    return Stratum(role, (0.6 * speech_s, None), (0.7 * low_hz, 1.3 * high_hz), (snr_db - 6, None), (0, clipped + 0.05))
