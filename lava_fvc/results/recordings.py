"""The results of the jobs on one recording, and of ``verify``."""

from dataclasses import dataclass, field
from typing import Any

from lava_fvc.errors import InputError
from lava_fvc.evidence.quality import Quality
from lava_fvc.labels.formats import Segment
from lava_fvc.labels.segments import DOUBTFUL, OVERLAP
from lava_fvc.labels.selection import Selection
from lava_fvc.results.comparison import speech_facts
from lava_fvc.speech.finding import Speech


@dataclass(frozen=True, repr=False)
class Inspection:
    """``problem`` says why the recording would get no ratio with default settings, if it would not."""

    speech: Speech
    sha256: str
    problem: str | None

    def __repr__(self) -> str:
        return f"Inspection({self.speech.recording.name}: {self.quality}; {self.problem or 'usable'})"

    @property
    def quality(self) -> Quality:
        return self.speech.quality

    def to_dict(self) -> dict[str, Any]:
        own = {"sha256": self.sha256, "problem": self.problem, "speech_s": self.speech.spans_s(detected=True)}
        return speech_facts(self.speech) | own


@dataclass(frozen=True, repr=False)
class Talkers:
    """Who speaks when. Each of ``turns`` has ``start_s``, ``end_s`` and a ``label``, which a model gave it."""

    speech: Speech
    turns: list[Segment]

    def __repr__(self) -> str:
        return f"Talkers({self.speech.recording.name}: {self.count} in {len(self.turns)} turns)"

    @property
    def seconds(self) -> dict[str, float]:
        """The length of each label's turns, in order of first appearance."""
        totals: dict[str, float] = {}
        for turn in self.turns:
            totals[turn.label] = totals.get(turn.label, 0) + turn.end_s - turn.start_s
        return totals

    @property
    def count(self) -> int:
        return len(self.seconds.keys() - {DOUBTFUL, OVERLAP})

    def selection(self, label: str) -> Selection:
        """Select one talker's turns, for a ``Recording``."""
        if label not in self.seconds:
            raise InputError(f"{self.speech.recording.name}: has no talker {label!r}, but {', '.join(self.seconds)}.")
        spans_s = tuple((turn.start_s, turn.end_s) for turn in self.turns if turn.label == label)
        return Selection(spans_s, None, label, model_labelled=True)

    def to_dict(self) -> dict[str, Any]:
        turns = [{"start_s": turn.start_s, "end_s": turn.end_s, "speaker": turn.label} for turn in self.turns]
        return {"count": self.count, "channel": self.speech.source.channel, "turns": turns}


@dataclass(frozen=True)
class Verification:
    """``changes`` is empty if every file is as recorded and the result was reproduced.

    ``log10_lr`` is that of the first comparison, as it is reproduced. ``superseded`` gives both values and the reason
    for each result of an earlier release that a mended fault changes. They are among the ``notes`` too.
    """

    changes: list[str]
    notes: list[str]
    log10_lr: float | None
    superseded: list[str] = field(default_factory=list)

    @property
    def verified(self) -> bool:
        return not self.changes

    def to_dict(self) -> dict[str, Any]:
        return {"verified": self.verified, **vars(self)}
