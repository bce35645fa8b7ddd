"""Many recordings to voiceprints, on all cores or on a Dask cluster."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path

import numpy as np

from lava_fvc.audio.recording import Recording
from lava_fvc.cluster import map_on_cluster
from lava_fvc.errors import AudioError, RunError
from lava_fvc.evidence.voice import Voice
from lava_fvc.extraction.extractor import Extractor
from lava_fvc.outputs import note_sha256
from lava_fvc.parallel import can_fork, cores, map_in_forks, map_in_threads
from lava_fvc.progress import progress

_WORTH_FORKING = 64
_BATCH = 10
_CLUSTER_BATCH = 16


@dataclass(frozen=True)
class Extracted:
    """``usable`` marks the recordings that gave one of ``voices``, and ``errors`` has the reason for each other one."""

    voices: list[Voice]
    usable: np.ndarray
    errors: list[AudioError]

    @classmethod
    def of(cls, results: Iterable[Voice | AudioError]) -> Extracted:
        """Gather results, and log each recording that is left out."""
        listed = list(results)
        extracted = cls(
            [each for each in listed if isinstance(each, Voice)],
            np.array([isinstance(each, Voice) for each in listed], bool),
            [each for each in listed if isinstance(each, AudioError)],
        )
        for note in extracted.notes:
            logging.getLogger(__name__).warning(note)
        return extracted

    @property
    def notes(self) -> list[str]:
        return [f"Left out {error.problem}" for error in self.errors]

    @property
    def position(self) -> np.ndarray:
        """For each usable recording, the index of its voice."""
        return np.cumsum(self.usable) - 1


def extract_all(
    recordings: Sequence[Recording], extractor: Extractor, scheduler: str | None = None
) -> Iterator[Voice | AudioError]:
    """Yield each recording's voice in order, or the error that refuses it."""
    # ONNX Runtime is not safe across a fork.
    only_ours = len(extractor.engines) == len(extractor.models) and not extractor.segmentation
    if scheduler:
        results = _on_cluster(recordings, extractor, scheduler)
    elif len(recordings) >= _WORTH_FORKING and cores() > 1 and only_ours and can_fork():
        results = _in_forks(recordings, extractor)
    else:
        results = map_in_threads(extractor.voices, _batches(recordings, extractor), extractor.workers)
    voices = progress("Voiceprints", chain.from_iterable(results), total=len(recordings))
    for recording, voice in zip(recordings, voices, strict=True):
        if isinstance(voice, Voice) and not isinstance(recording.source, np.ndarray):
            note_sha256(recording.source, voice.sha256)
        yield voice


def _in_forks(recordings: Sequence[Recording], extractor: Extractor) -> Iterator[list[Voice | AudioError]]:
    yield extractor.voices(recordings[:1])  # The workers inherit the libraries and kernels that this loads.
    with ExitStack() as stack:
        for engine in extractor.engines.values():
            stack.enter_context(engine.shared_with_forks(extractor.talker_detector(engine.model)))
        yield from map_in_forks(extractor.voices, _batches(recordings[1:], extractor), cores())


def _batches(recordings: Sequence[Recording], extractor: Extractor) -> list[Sequence[Recording]]:
    size = min(max(len(recordings) // (4 * extractor.workers), 1), _BATCH)
    return [recordings[start : start + size] for start in range(0, len(recordings), size)]


def _on_cluster(
    recordings: Sequence[Recording], extractor: Extractor, address: str
) -> Iterator[list[Voice | AudioError]]:
    sent = [replace(each, source=each.path.absolute()) if each.path else each for each in recordings]
    parts = [sent[start : start + _CLUSTER_BATCH] for start in range(0, len(sent), _CLUSTER_BATCH)]
    batches = [(part, [each.path for each in part if each.path and each.path.exists()]) for part in parts]
    return map_on_cluster(_on_worker, batches, extractor, address)


def _on_worker(batch: tuple[list[Recording], list[Path]], extractor: Extractor) -> list[Voice | AudioError]:
    recordings, present = batch
    for path in present:
        if not path.exists():
            raise RunError(f"{path}: a worker cannot see this file. Mount it under the same path on every worker.")
    return extractor.voices(recordings)
