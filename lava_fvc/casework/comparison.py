"""The ``compare`` job: one known voice against one questioned recording."""

from __future__ import annotations

import math
from dataclasses import asdict, dataclass, field
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np

from lava_fvc import files
from lava_fvc.audio.duplicates import shared_speech_s
from lava_fvc.audio.quality import Quality
from lava_fvc.audio.recording import Audio, as_recording
from lava_fvc.audio.speech import Speech, find_speech
from lava_fvc.casework.engine import Engine
from lava_fvc.casework.population import Population, ReferenceLike, load_reference, model_for
from lava_fvc.casework.voices import listen
from lava_fvc.errors import AudioError, InputError
from lava_fvc.evidence.calibration import Calibrator
from lava_fvc.evidence.scoring import score_pairs
from lava_fvc.evidence.verbal import Scale, load_scale
from lava_fvc.hardware.profiles import ProfileLike
from lava_fvc.network.model import Model, ModelLike, model_path

NO_REFERENCE = "this model has no bundled reference population. Make one with `lava-fvc reference`, and pass it"


@dataclass(frozen=True)
class Side:
    """The known or the questioned side: one recording, or several that are pooled."""

    speech: tuple[Speech, ...]
    sha256s: tuple[str, ...]
    voiceprint: np.ndarray

    @property
    def sha256(self) -> str:
        """Of the first recording."""
        return self.sha256s[0]

    @property
    def net_speech_s(self) -> float:
        return round(sum(speech.quality.net_speech_s for speech in self.speech), 6)

    @property
    def quality(self) -> Quality:
        """For pooled recordings: all their speech, and the worst of each other measure."""
        _, snr_db, bandwidth_hz, clipped = zip(*(asdict(s.quality).values() for s in self.speech), strict=True)
        return Quality(self.net_speech_s, min(snr_db), min(bandwidth_hz), max(clipped))

    def to_dict(self) -> dict[str, Any]:
        each = [speech.to_dict() | {"sha256": sha} for speech, sha in zip(self.speech, self.sha256s, strict=True)]
        return {"sha256": self.sha256, **asdict(self.quality), "recordings": each}


@dataclass(frozen=True)
class Comparison:
    """The result of ``compare``. Where no calibration covers the recordings, ``no_ratio`` says why."""

    known: Side
    questioned: Side
    score: float
    threshold: float
    model: Model = field(repr=False)
    profile: str
    scale: Scale = field(repr=False)
    population: Population | None = field(repr=False)
    strata: tuple[int, ...] = ()
    calibrator: Calibrator | None = None
    no_ratio: str | None = None

    @property
    def log10_lr(self) -> float | None:
        """Above 0 the evidence favours the same speaker, and below 0 different speakers."""
        return float(self.calibrator.calibration(self.score)) if self.calibrator else None

    @property
    def ratio(self) -> str | None:
        """The likelihood ratio as it is reported, such as ``240`` or ``1/31``."""
        return None if self.log10_lr is None else "1/" * (self.log10_lr < 0) + _rounded(abs(self.log10_lr))

    @property
    def bounded(self) -> bool:
        """Whether the ratio was held at a bound of what the reference data can support."""
        return bool(self.calibrator and self.calibrator.calibration.unbounded(self.score) != self.log10_lr)

    @cached_property
    def interval(self) -> tuple[float, float] | None:
        """The central 95% of ``log10_lr`` over a bootstrap of the reference speakers."""
        return self.calibrator.interval(self.score) if self.calibrator else None

    @property
    def decision(self) -> int | None:
        """The paper's 1/0 output. It is a screening aid, not a finding."""
        return None if self.log10_lr is None else int(self.log10_lr > self.threshold)

    @property
    def verbal(self) -> str | None:
        return None if self.log10_lr is None else self.scale.describe(self.log10_lr)

    @property
    def meaning(self) -> str:
        """The ratio in a sentence."""
        if self.log10_lr is None:
            return f"No likelihood ratio can be given: {self.no_ratio}."
        same, different = (
            "the speakers are the same person",
            "they are different people from the reference population",
        )
        if self.log10_lr < 0:
            same, different = different.replace("they", "the speakers"), same.replace("the speakers", "they")
        return f"The evidence is about {_rounded(abs(self.log10_lr))} times as probable if {same} as if {different}."

    @property
    def basis(self) -> str | None:
        """The population that the ratio rests on."""
        if self.population is None:
            return None
        kind = "built for this case" if self.population.case_specific else "general, and not case-specific"
        return f"{self.population.description} ({self.population.speakers} speakers; {kind})"

    def to_dict(self) -> dict[str, Any]:
        population, calibration = self.population, self.calibrator and self.calibrator.calibration
        names = ("score", "log10_lr", "interval", "bounded", "verbal", "meaning", "no_ratio", "decision", "threshold")
        return {
            **{name: getattr(self, name) for name in (*names, "profile")},
            "calibration": calibration and asdict(calibration),
            "model": {"name": self.model.name, "sha256": self.model.sha256},
            "reference": population
            and {
                **{name: getattr(population, name) for name in ("description", "speakers", "case_specific", "sha256")},
                "conditions": [str(population.strata[index]) for index in self.strata],
            },
            "known": self.known.to_dict(),
            "questioned": self.questioned.to_dict(),
        }


def _rounded(log10_lr: float) -> str:
    """A ratio to two significant figures."""
    return f"{float(f'{10**log10_lr:.2g}'):,.10g}"


def compare(
    known: Audio | list[Audio],
    questioned: Audio,
    *,
    reference: ReferenceLike = None,
    report: files.PathLike | None = None,
    record: files.PathLike | None = None,
    threshold: float = 0.0,
    scale: files.PathLike | Scale | None = None,
    case: str = "",
    model: ModelLike = None,
    profile: ProfileLike = None,
) -> Comparison:
    """Compare two voices. Each is a path, ``(samples, rate_hz)`` or a ``Recording``; known ones may be a list.

    Args:
        reference: A population from ``reference``. By default the bundled general one is used.
        report: Where to write an HTML report.
        record: Where to write the JSON case record. With a report, it goes beside that by default.
        threshold: The log10 LR above which the screening decision is 1.
        scale: A TOML file of verbal equivalents.
        case: A case name or number for the report.

    Example:
        >>> compare("examples/known.flac", "examples/same-voice.flac").log10_lr > 0
        True
    """
    recordings = [as_recording(audio) for audio in (*(known if isinstance(known, list) else [known]), questioned)]
    if len(recordings) < 2 or not math.isfinite(threshold):
        raise InputError("A comparison needs at least one known recording, and a finite threshold.")
    model = model_for(reference, model)
    engine, verbal_scale = Engine(model, profile), load_scale(scale)
    population = load_reference(reference, engine.model)
    reference_file = None if isinstance(reference, Population) else reference
    if report and not record:
        from lava_fvc.casework.record import record_beside

        record = record_beside(report)
    settings = [*engine.inputs, reference, scale]
    files.check_outputs([report, record], [*settings, *(path for each in recordings for path in each.inputs)])

    versions = [each.path and files.version_of(each.path, AudioError) for each in recordings]
    speech = [find_speech(each, engine.model.network.front_end) for each in recordings]
    hashes = [each.sha256() for each in recordings]
    for each, version in zip(recordings, versions, strict=True):
        if each.path and files.version_of(each.path, AudioError) != version:
            raise AudioError(f"{each.name}: changed while it was being read. Work on a copy that is complete.")
    sides = _pooled(speech[:-1], hashes[:-1], engine), _pooled(speech[-1:], hashes[-1:], engine)
    _refuse_shared_speech(speech, hashes)
    result = _weigh(sides, engine, population, threshold, verbal_scale)
    if record:
        from lava_fvc.casework.record import write_case

        write_case(result, record, report, case, model_path(model), reference_file)
    return result


def _pooled(speech: list[Speech], hashes: list[str], engine: Engine) -> Side:
    voiceprints = engine.model.scorer.directions(np.array([listen(each, engine) for each in speech]))
    pooled = np.average(voiceprints, axis=0, weights=[each.quality.net_speech_s for each in speech])
    return Side(tuple(speech), tuple(hashes), pooled)


def _refuse_shared_speech(speech: list[Speech], hashes: list[str]) -> None:
    for (first, first_hash), (second, second_hash) in combinations(zip(speech, hashes, strict=True), 2):
        names = f"{first.recording.name} and {second.recording.name}"
        same_signal = first_hash == second_hash and first.source.channel == second.source.channel
        if same_signal and len(shared := np.intersect1d(first.steps, second.steps)):
            raise AudioError(
                f"{names}: are the same recording, and overlap from {shared[0] * first.front_end.step_s:.1f} s. "
                "Speech cannot be compared with itself: choose other recordings or times."
            )
        if found := shared_speech_s(first, second):
            raise AudioError(
                f"{names}: hold the same utterance, at {found[0]:.1f} s and {found[1]:.1f} s, so they overlap or "
                "one is a copy. Speech cannot be compared with itself: choose other recordings or times."
            )


def _weigh(
    sides: tuple[Side, Side], engine: Engine, population: Population | None, threshold: float, scale: Scale
) -> Comparison:
    model, roles, only = engine.model, ("known", "questioned"), np.zeros(1, int)
    known, questioned = (
        model.scorer.prepare(side.voiceprint[None], population.centre(role) if population else None)
        for side, role in zip(sides, roles, strict=True)
    )
    score = float(score_pairs(known, questioned, only, only)[0])
    facts = (*sides, score, threshold, model, engine.profile.name, scale, population)
    if population is None:
        return Comparison(*facts, no_ratio=NO_REFERENCE)
    places = [population.place(side.quality, role) for side, role in zip(sides, roles, strict=True)]
    strata = tuple(place for place in places if isinstance(place, int))
    found = population.calibrator(model, *places)
    return Comparison(*facts, no_ratio=found) if isinstance(found, str) else Comparison(*facts, strata, found)
