"""The talker guard, which refuses speech that clearly holds more than one voice. It misses some."""

from dataclasses import dataclass
from itertools import islice
from typing import Literal

import numpy as np

from lava_fvc.errors import AudioError, SeveralTalkersError
from lava_fvc.extraction.segmentation import Segmentation, SegmentationModel
from lava_fvc.extraction.talker_patterns import LEAST_STRETCHES, STRETCH_STEPS, Patterns
from lava_fvc.extraction.talker_space import load_talker_space
from lava_fvc.network.model import Model, ModelLike, load_own_model
from lava_fvc.network.talker_detector import Trail
from lava_fvc.speech.finding import Speech

_LONGEST_S = 600  # Of speech. From more, the guard hears an even sample.
_TIMES = 3
_BAR_IF_SECONDED = -3.0  # Alone, a segmentation model takes one actor's emotions for two people too often.


@dataclass(frozen=True)
class Finding:
    """``listen_at_s`` has some times for each of two voices, if there clearly are two."""

    female_log_odds: float = 0.0
    listen_at_s: tuple[tuple[float, ...], tuple[float, ...]] | None = None
    outcome: Literal["passed", "failed", "not run"] = "not run"

    @property
    def advice(self) -> str:
        assert self.listen_at_s
        first, second = (", ".join(map(clock, times_s)) for times_s in self.listen_at_s)
        return f"holds more than one talker: compare the voice at {first} with the one at {second}"


def check_talkers(
    speech: Speech, model: Model, trail: Trail | None = None, segmentation: SegmentationModel | None = None
) -> Finding:
    """Refuse several talkers, unless the recording says ``one_speaker``."""
    finding = examine(speech, model, trail, segmentation(speech) if segmentation else None)
    if finding.listen_at_s and not speech.recording.one_speaker:
        raise SeveralTalkersError(
            f"{speech.recording.name}: {finding.advice}.",
            advice="Label the turns with `lava-fvc speakers` and choose one, or give times. "
            "If you have listened and it is one person, pass --one-speaker.",
            kind="several talkers",
        )
    return finding


def is_heard_whole(speech: Speech) -> bool:
    return speech.quality.net_speech_s < _LONGEST_S


def examine(
    speech: Speech, model: ModelLike = None, trail: Trail | None = None, segmented: Segmentation | None = None
) -> Finding:
    """Listen for a second talker, with a bundled model that has talker readouts.

    ``trail`` is from that model's pass over speech that ``is_heard_whole``, if there has been one.
    """
    model = load_own_model(model)
    try:
        speech = speech.through(model.network.front_end)
    except AudioError:
        return Finding()
    stride = int(speech.quality.net_speech_s // _LONGEST_S) + 1
    times_s = speech.times_s
    if stride > 1:
        lengths = [len(block) for block in speech.levels]
        times_s = np.concatenate(np.split(times_s, np.cumsum(lengths)[:-1])[::stride])
    frames = islice(speech.frames(), 0, None, stride)
    return judge(Patterns(frames, model, load_talker_space(model.sha256), trail), times_s, segmented)


def judge(patterns: Patterns, times_s: np.ndarray, segmented: Segmentation | None = None) -> Finding:
    """Decide between one talker and several. ``times_s`` has the time of each step."""
    if len(times_s) < STRETCH_STEPS:
        return Finding()
    if len(patterns.stretches) < 3 * LEAST_STRETCHES:
        return Finding(patterns.female_log_odds)
    bar = _BAR_IF_SECONDED if segmented and segmented.hears_two else 0.0
    for division in patterns.divisions():
        if patterns.are_two(*division.groups, bar):
            first, second = (_longest_turns(share, times_s[::STRETCH_STEPS]) for share in division.shares.T)
            return Finding(patterns.female_log_odds, (first, second), "failed")
    return Finding(patterns.female_log_odds, outcome="passed")


def clock(time_s: float) -> str:
    """Write a time as a player shows it."""
    minutes, seconds = divmod(int(time_s), 60)
    return f"{minutes}:{seconds:02}" if minutes < 60 else f"{minutes // 60}:{minutes % 60:02}:{seconds:02}"


def _longest_turns(share: np.ndarray, starts_s: np.ndarray) -> tuple[float, ...]:
    """Find the middle of each of a talker's longest turns."""
    turns = np.flatnonzero(np.diff(np.r_[0, share > 0.5, 0])).reshape(-1, 2)
    longest = turns[np.argsort(turns[:, 0] - turns[:, 1], kind="stable")[:_TIMES]]
    middles = longest.sum(axis=1) // 2 - 1 + (longest[:, 1] - longest[:, 0] == 1)
    return tuple(np.sort(starts_s[middles]).round(1).tolist())
