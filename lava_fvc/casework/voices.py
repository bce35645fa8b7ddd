"""From recordings to voiceprints, one at a time or in bulk."""

from __future__ import annotations

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import TypeVar

import numpy as np

from lava_fvc.audio.quality import Quality
from lava_fvc.audio.recording import Audio, Recording, as_recording
from lava_fvc.audio.speech import Speech, find_speech
from lava_fvc.casework.engine import Engine
from lava_fvc.corpora.corpus import Corpus
from lava_fvc.errors import AudioError, InputError
from lava_fvc.hardware.profiles import ProfileLike
from lava_fvc.network.model import Model, ModelLike
from lava_fvc.network.simulation import Outcome
from lava_fvc.parallel import can_fork, cores, map_in_forks, map_in_threads
from lava_fvc.progress import progress

Result = TypeVar("Result")
_WORTH_FORKING = 64
_BATCH = 10


@dataclass(frozen=True)
class Voice:
    """What comparison needs of a recording. ``sha256`` is of its file."""

    voiceprint: np.ndarray
    quality: Quality
    sha256: str


def voiceprint(audio: Audio, *, model: ModelLike = None, profile: ProfileLike = None) -> np.ndarray:
    """The voiceprint of a path, a ``Recording`` or ``(samples, rate_hz)``: a float32 vector."""
    engine = Engine(model, profile)
    return listen(find_speech(as_recording(audio), engine.model.network.front_end), engine)


def listen(speech: Speech, engine: Engine) -> np.ndarray:
    """Run the network, and refuse a result that is not a voice's."""
    return _accepted(engine.run(speech.frames()), speech, engine.model)


def _accepted(outcome: Outcome, speech: Speech, model: Model) -> np.ndarray:
    if cause := not_a_voice(outcome, speech, model):
        raise AudioError(f"{speech.recording.name}: {cause}.")
    return outcome.voiceprint


def not_a_voice(outcome: Outcome, speech: Speech, model: Model) -> str | None:
    if not np.isfinite(outcome.voiceprint).all():
        return "its voiceprint is not finite"
    if not model.speech_check.passes(outcome.voiceprint, outcome.counts, len(speech.steps)):
        return "does not sound like speech: it may be music, tones or noise. Select the stretches that hold speech"
    return None


def hear(recording: Recording, engine: Engine) -> Voice | AudioError:
    """A recording's voice, or the reason why it has none."""
    return hear_some([recording], engine)[0]


def hear_some(recordings: Sequence[Recording], engine: Engine) -> list[Voice | AudioError]:
    """``hear`` for a few recordings, which go through the network together."""

    def voice(speech: Speech, outcome: Outcome) -> Voice:
        return Voice(_accepted(outcome, speech, engine.model), speech.quality, speech.recording.sha256())

    found = [_or_error(find_speech, recording, engine.model.network.front_end) for recording in recordings]
    outcomes = iter(engine.run_all([each.frames() for each in found if isinstance(each, Speech)]))
    return [_or_error(voice, each, next(outcomes)) if isinstance(each, Speech) else each for each in found]


def _or_error(function: Callable[..., Result], *arguments: object) -> Result | AudioError:
    try:
        return function(*arguments)
    except AudioError as error:
        return AudioError(str(error))  # Without the traceback, which would hold on to the audio.


def hear_all(
    recordings: Sequence[Recording], engine: Engine, scheduler: str | None = None
) -> Iterator[Voice | AudioError]:
    """``hear`` for each recording in order, on all cores or on a Dask cluster."""
    if scheduler:
        from lava_fvc.casework.cluster import map_on_cluster

        results = map_on_cluster(hear_some, recordings, engine, scheduler)
    elif len(recordings) >= _WORTH_FORKING and cores() > 1 and can_fork():
        results = _in_forks(recordings, engine)
    else:
        results = map_in_threads(partial(hear_some, engine=engine), _batches(recordings, engine), engine.workers)
    yield from progress("Voiceprints", chain.from_iterable(results), total=len(recordings))


def _in_forks(recordings: Sequence[Recording], engine: Engine) -> Iterator[list[Voice | AudioError]]:
    yield hear_some(recordings[:1], engine)  # The workers inherit the libraries and kernels that this loads.
    with engine.shared_with_forks():
        yield from map_in_forks(partial(hear_some, engine=engine), _batches(recordings[1:], engine), cores())


def _batches(recordings: Sequence[Recording], engine: Engine) -> list[Sequence[Recording]]:
    size = min(max(len(recordings) // (4 * engine.workers), 1), _BATCH)
    return [recordings[start : start + size] for start in range(0, len(recordings), size)]


def sort_out(results: Iterable[Voice | AudioError]) -> tuple[list[Voice], np.ndarray, list[str]]:
    """The voices, a mask of the results that are one, and a note on each of the others, which is logged."""
    results = list(results)
    notes = [f"Left out {result}" for result in results if isinstance(result, AudioError)]
    for note in notes:
        logging.getLogger(__name__).warning(note)
    usable = np.array([isinstance(result, Voice) for result in results])
    return [result for result in results if isinstance(result, Voice)], usable, notes


def check_population(corpus: Corpus, model: Model, *, allow_trained: bool) -> list[str]:
    """Refuse missing files, one recording under two names, and speakers whom the model was trained on."""
    corpus.check_files()
    by_size: dict[tuple[int, int | None], list[int]] = {}
    for index, entry in enumerate(corpus.entries):
        by_size.setdefault((entry.path.stat().st_size, entry.channel), []).append(index)
    for (size, _), indices in by_size.items():
        seen: dict[str, int] = {}
        for index in indices if size and len(indices) > 1 else ():
            entry = corpus.entries[index]
            if (first := seen.setdefault(entry.recording.sha256(), index)) != index:
                raise InputError(f"{entry.place}: {entry.name} is a duplicate of {corpus.entries[first].place}.")
    if not (trained := corpus.speakers_among(model.trained_on)):
        return []
    note = (
        f"{corpus.source}: the model was trained on {len(trained)} of these speakers ({', '.join(trained[:5])}"
        f"{', ...' * (len(trained) > 5)}), which makes it look better than it is."
    )
    if not allow_trained:
        raise InputError(f"{note} Remove them or, if only the ids coincide, pass --allow-trained-speakers.")
    return [note]
