"""Reference populations: the voices that turn a score into a likelihood ratio, and the file that holds them."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from functools import lru_cache
from operator import attrgetter
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from lava_fvc import files, storage
from lava_fvc.audio.quality import Quality
from lava_fvc.errors import InputError
from lava_fvc.evidence.calibration import Calibrator
from lava_fvc.evidence.scoring import Prepared, score_pairs
from lava_fvc.evidence.trials import Labels, Trials, pair
from lava_fvc.network.model import Model, ModelLike, maker
from lava_fvc.settings import Settings

Range = tuple[float, float | None]
_MEASURES = {
    "net_speech_s": ("net speech", "{:.1f} s"),
    "bandwidth_hz": ("bandwidth", "{:.0f} Hz"),
    "snr_db": ("SNR", "{:.0f} dB"),
    "clipped": ("clipping", "{:.1%}"),
}
_measures_of = attrgetter(*_MEASURES)


class Stratum(Settings, frozen=True):
    """Reference recordings of one kind, and the range of each quality measure that they stand for.

    ``role`` is ``known``, ``questioned`` or, for either side, empty. A range includes its lower end only.
    """

    role: str
    net_speech_s: Range
    bandwidth_hz: Range
    snr_db: Range
    clipped: Range

    def misses(self, quality: Quality) -> list[str]:
        """The measures that lie outside their ranges."""
        ranges = zip(_MEASURES, _measures_of(self), _measures_of(quality), strict=True)
        return [name for name, (low, high), value in ranges if not low <= value < (high or math.inf)]

    def span(self, measure: str) -> str:
        (low, high), shown = getattr(self, measure), _MEASURES[measure][1].format
        return f"{shown(low)} or more" if high is None else f"{shown(low)} to {shown(high)}"

    def __str__(self) -> str:
        return ", ".join(
            f"{_MEASURES[name][0]} {self.span(name)}" for name in ("net_speech_s", "bandwidth_hz", "snr_db")
        )


@dataclass(frozen=True, eq=False)
class Population:
    """A reference population, tied to one model.

    A general one sorts its recordings into strata by quality, and calibrates on the two strata that a pair of
    recordings falls into. One made for a case has a stratum for each side, adapts scoring to them by
    ``centres``, and stores its cross-validated ``trials``.

    Attributes:
        stratum: The stratum of each recording, as ``labels`` and ``voiceprints`` list them.
        details: How it was made and, for a case, how it validated.
    """

    description: str
    model_sha256: str
    strata: tuple[Stratum, ...]
    stratum: np.ndarray
    labels: Labels
    voiceprints: np.ndarray
    details: dict[str, Any]
    centres: np.ndarray | None = None
    trials: Trials | None = None
    sha256: str = ""
    _cache: dict[Any, Any] = field(default_factory=dict, repr=False)

    @property
    def case_specific(self) -> bool:
        return self.centres is not None

    @property
    def speakers(self) -> int:
        return len(np.unique(self.labels.speaker))

    def place(self, quality: Quality, role: str) -> int | str:
        """The stratum that covers a recording, or why none does."""
        candidates = [(s.misses(quality), index) for index, s in enumerate(self.strata) if s.role in (role, "")]
        misses, index = min(candidates, key=lambda candidate: len(candidate[0]))
        if not misses:
            return index
        name, shown = _MEASURES[misses[0]]
        covered = f", which covers {self.strata[index].span(misses[0])}" if self.case_specific else ""
        return (
            f"the {role} recording's {name} of {shown.format(getattr(quality, misses[0]))} lies outside the "
            f"reference population{covered}. Build one for these conditions with `lava-fvc reference`"
        )

    def centre(self, role: str) -> np.ndarray | None:
        return None if self.centres is None else self.centres[int(role == "questioned")]

    def calibrator(self, model: Model, known: int | str, questioned: int | str) -> Calibrator | str:
        """The calibrator for two results of ``place``, or why they have none."""
        if isinstance(known, str) or isinstance(questioned, str):
            return str(known if isinstance(known, str) else questioned)
        key = (min(known, questioned), max(known, questioned))
        if key not in self._cache:
            trials = self.trials or self._trials(model, *key)
            cause = trials.shortfall()
            self._cache[key] = f"in these conditions the reference has {cause}" if cause else Calibrator(trials)
        return self._cache[key]

    def save(self, path: files.PathLike) -> None:
        fields = {name: getattr(self, name) for name in ("description", "model_sha256", "strata", "details")}
        arrays = {"stratum": self.stratum, "voiceprints": self.voiceprints, **vars(self.labels)}
        if self.trials and self.centres is not None:
            arrays |= {name: getattr(self.trials, name) for name in _TRIAL_ARRAYS} | {"centres": self.centres}
        storage.save(path, "reference", fields, arrays)

    def _trials(self, model: Model, *strata: int) -> Trials:
        members = [np.flatnonzero(self.stratum == index) for index in strata]
        first, second = pair(self.labels, *members)
        sides = [self._prepared(model, index) for index in strata]
        scores = score_pairs(
            sides[0], sides[1], np.searchsorted(members[0], first), np.searchsorted(members[1], second)
        )
        return Trials(scores, self.labels.speaker[first], self.labels.speaker[second])

    def _prepared(self, model: Model, stratum: int) -> Prepared:
        if stratum not in self._cache:
            self._cache[stratum] = model.scorer.prepare(self.voiceprints[self.stratum == stratum])
        return self._cache[stratum]


_TRIAL_ARRAYS = ("scores", "known_speaker", "questioned_speaker")
ReferenceLike = files.PathLike | Population | None


def bundled_reference(model: Model) -> Path:
    return storage.DATA / f"{model.sha256[:12]}.reference"


def load_reference(reference: ReferenceLike, model: Model) -> Population | None:
    """Open a reference made with ``model``. By default it is the bundled one, which only bundled models have."""
    if reference is None:
        reference = bundled_reference(model)
        if not reference.is_file():
            return None
    population = _opened(reference)
    if population.model_sha256 != model.sha256:
        name = "The reference" if isinstance(reference, Population) else reference
        raise InputError(f"{name}: was made with another model than {model.name}. Use that model, or rebuild it.")
    return population


def model_for(reference: ReferenceLike, chosen: ModelLike) -> ModelLike:
    return chosen if reference is None else maker(_opened(reference).model_sha256, chosen)


def _opened(reference: files.PathLike | Population) -> Population:
    return reference if isinstance(reference, Population) else _read(Path(reference), files.version_of(reference))


@lru_cache(maxsize=4)
def _read(path: Path, version: object) -> Population:
    with storage.load(path, "reference") as stored:
        fields, arrays = stored.fields, stored.arrays
        return Population(
            fields["description"],
            fields["model_sha256"],
            msgspec.convert(fields["strata"], tuple[Stratum, ...]),
            arrays["stratum"],
            Labels(arrays["speaker"], arrays["occasion"], arrays["sex"]),
            arrays["voiceprints"],
            details=fields["details"],
            centres=arrays.get("centres"),
            trials=Trials(*(arrays[name] for name in _TRIAL_ARRAYS)) if "centres" in arrays else None,
            sha256=stored.sha256,
        )
