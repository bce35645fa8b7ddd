"""Who speaks when in one recording (diarisation): cluster half-second stretches, then refine the boundaries."""

from itertools import combinations

import numpy as np

from lava_fvc.errors import InputError
from lava_fvc.extraction.clustering import halves, in_two, posteriors, priors, talker_models, vbx
from lava_fvc.extraction.guard import examine, is_heard_whole, judge
from lava_fvc.extraction.segmentation import Segmentation, SegmentationModel
from lava_fvc.extraction.talker_patterns import LEAST_STRETCHES, STRETCH_STEPS, Group, Patterns
from lava_fvc.extraction.talker_space import load_talker_space
from lava_fvc.labels.formats import Segment
from lava_fvc.labels.segments import DOUBTFUL, MARKED, OVERLAP
from lava_fvc.labels.selection import Selection
from lava_fvc.network.model import load_own_model
from lava_fvc.speech.finding import Speech

MAX_TALKERS = 20
_NO_ONE = -1
_SEVERAL = -2
_FINE_STEPS = 5
_STAY_IN_SPEECH = 0.998
_STAY_OVER_PAUSE = 0.9
_PAUSE_STEPS = 10
_BLUR_STEPS = 6
_SURE = 0.7
_OVERLAP_BAR = 2.5
_OVERLAP_PRIOR = np.array([0.9, 0.1])
_OVERLAP_STAY = 0.9
_SLIVER_STEPS = 15
_BRIDGE_S = 0.6
_MARGIN_S = 0.05  # The detector misses the faint start and end of a turn.


def find_turns(
    speech: Speech,
    *,
    count: int | None = None,
    like: Selection | None = None,
    segmentation: SegmentationModel | None = None,
) -> list[Segment]:
    """Find turns in order of time, labelled ``speaker1`` and so on by first appearance, ``overlap`` or ``doubtful``.

    The talker whose sample ``like`` marks is labelled ``marked``. With neither that nor a ``count``, there are several
    talkers exactly where the guard would refuse the speech.
    """
    model = load_own_model()
    speech = speech.through(model.network.front_end)
    patterns = Patterns(speech.frames(), model, load_talker_space(model.sha256))
    marked = like.covers(speech.times_s, speech.times_s) if like else np.zeros(len(speech.steps), bool)
    pinned = _in_runs(marked, STRETCH_STEPS) > 0.7
    if like and pinned.sum() < 2:
        raise InputError(f"{speech.recording.name}: the sample at {like} holds under a second of speech. Mark more.")
    if count and count > max(len(pinned) // LEAST_STRETCHES, 1):
        raise InputError(f"{speech.recording.name}: has too little speech for {count} talkers. Each needs 2 s.")
    segmented = segmentation(speech) if segmentation else None
    if is_heard_whole(speech):
        finding = judge(patterns, speech.times_s, segmented)
    else:
        finding = examine(speech, segmented=segmented)
    least = count or (2 if finding.outcome == "failed" else 1)
    most = count or (MAX_TALKERS if least > 1 or like else 1)
    talker = np.zeros(len(speech.steps), int)
    if most > 1 and len(pinned) >= LEAST_STRETCHES:
        talker = _talker_at_each_step(patterns, _cluster(patterns, least, most, pinned if like else None), speech)
    talker[marked] = 0
    order = [number for number in dict.fromkeys(talker.tolist()) if number >= 0 and not (like and number == 0)]
    names = {number: f"speaker{place}" for place, number in enumerate(order, 2 if like else 1)}
    steps, labels = _with_segmentation(speech, talker, segmented) if segmented else _with_faint_speech(speech, talker)
    return _turns(speech, steps, labels, {_NO_ONE: DOUBTFUL, _SEVERAL: OVERLAP, 0: MARKED} | names)


def _cluster(patterns: Patterns, least: int, most: int, pinned: np.ndarray | None) -> np.ndarray:
    """Give each stretch's share in each talker. Too many groups are made, and those that are alike are joined."""
    stretches = patterns.stretches - patterns.stretches.mean(axis=0)
    between = patterns.space.between
    trial_count = min(len(stretches) // (3 * LEAST_STRETCHES), 10 if len(stretches) > 1000 else 6)
    groups = _divided(stretches, between, max(trial_count, least + 1))
    if pinned is not None:
        groups = [pinned, *(group & ~pinned for group in groups)]
    shares = np.column_stack(groups).astype(float)
    pinned_rows = np.flatnonzero([] if pinned is None else pinned)
    while True:
        refined = vbx(stretches, between, np.ascontiguousarray(shares), 4, pinned_rows)
        kept = (refined > 0.5).sum(axis=0) >= LEAST_STRETCHES
        kept[0 if pinned is not None else np.argmax(refined.sum(axis=0))] = True
        if kept.sum() < least:  # That many talkers stand, even where these groups give no sign of them.
            kept[np.argsort(-refined.sum(axis=0))[:least]] = True
            refined = refined if (refined > 0.5).any(axis=0)[kept].all() else shares
        shares = refined[:, kept]
        if not kept.all():
            continue
        if shares.shape[1] <= least:
            return shares
        voices = [Group(patterns, own >= min(0.8, own.max() / 2)) for own in shares.T]
        apart = {
            (a, b): patterns.contrast(voices[a], voices[b]) @ patterns.space.two_talkers
            for a, b in combinations(range(len(voices)), 2)
        }
        first, second = min(apart, key=lambda pair: apart[pair])
        if apart[first, second] > 0 and len(voices) <= most:
            return shares
        shares[:, first] += shares[:, second]
        shares = np.delete(shares, second, axis=1)


def _divided(stretches: np.ndarray, between: np.ndarray, most: int) -> list[np.ndarray]:
    """Make masks of up to ``most`` groups, by dividing the largest one again and again."""
    groups = [np.ones(len(stretches), bool)]
    for _ in range(most - 1):
        groups.sort(key=np.count_nonzero)
        members = np.flatnonzero(groups[-1])
        if len(members) < LEAST_STRETCHES:
            break
        own = stretches[members] - stretches[members].mean(axis=0)
        half = halves(own, between)[0]
        refined = in_two(own, between, half, rounds=3)[:, 0] > 0.5
        part = np.zeros(len(stretches), bool)
        part[members[refined if 0 < refined.sum() < len(members) else half]] = True
        groups[-1:] = [part, groups[-1] & ~part]
    return groups


def _talker_at_each_step(patterns: Patterns, shares: np.ndarray, speech: Speech) -> np.ndarray:
    """Decide who speaks every tenth of a second. That may be no one clearly, or several at once."""
    if shares.shape[1] == 1:
        return np.zeros(len(speech.steps), int)
    space = patterns.space
    centre = patterns.stretches.mean(axis=0)
    weights, offsets = talker_models(patterns.stretches - centre, space.between, shares)
    fine = patterns.read_out(np.column_stack([space.projection @ weights.T, space.overlap]), _FINE_STEPS)
    share = _FINE_STEPS / STRETCH_STEPS
    paused = _in_runs(np.diff(speech.steps, prepend=0) > _PAUSE_STEPS, _FINE_STEPS) > 0
    stay = np.where(paused | np.roll(paused, 1), _STAY_OVER_PAUSE, _STAY_IN_SPEECH)
    talkers = posteriors((fine[:, :-1] - weights @ centre + offsets) * share, priors(shares), stay)
    likeliest = talkers.argmax(axis=1)
    odds = fine[:, -1] - _OVERLAP_BAR
    for number in np.unique(likeliest):  # Against each talker's own usual value, since voices differ in it.
        odds[likeliest == number] -= np.median(fine[likeliest == number, -1])
    overlap = posteriors(
        np.column_stack([0 * odds, odds * share]), _OVERLAP_PRIOR, np.full(len(odds), _OVERLAP_STAY**share)
    )
    talker = np.select([overlap[:, 1] > 0.5, talkers.max(axis=1) > _SURE], [_SEVERAL, likeliest], _NO_ONE)
    talker = talker[np.minimum(np.arange(len(speech.steps)) // _FINE_STEPS, len(talker) - 1)]
    return _without_slivers(_up_to_pauses(talker, speech.steps), speech.steps)


def _up_to_pauses(talker: np.ndarray, steps: np.ndarray) -> np.ndarray:
    """Carry each label out to the pause beside it. The network hears no pauses, so it blurs the turns around one."""
    talker = talker.copy()
    for run in _between_pauses(talker, steps):
        if len(run) > 2 * _BLUR_STEPS:
            run[:_BLUR_STEPS] = run[_BLUR_STEPS]
            run[-_BLUR_STEPS:] = run[-_BLUR_STEPS - 1]
    return talker


def _between_pauses(values: np.ndarray, steps: np.ndarray) -> list[np.ndarray]:
    return np.split(values, np.flatnonzero(np.diff(steps) > _PAUSE_STEPS) + 1)


def _without_slivers(talker: np.ndarray, steps: np.ndarray) -> np.ndarray:
    """Call a scrap of one talker doubtful, unless pauses set it apart. It is most likely the edge of another turn."""
    talker = talker.copy()
    for run in _between_pauses(talker, steps):
        parts = np.split(run, np.flatnonzero(np.diff(run)) + 1)
        for part in parts if len(parts) > 1 else ():
            if len(part) < _SLIVER_STEPS and part[0] >= 0:
                part[:] = _NO_ONE
    return talker


def _in_runs(values: np.ndarray, steps: int) -> np.ndarray:
    return values[: len(values) // steps * steps].reshape(-1, steps).mean(axis=1)


def _with_faint_speech(speech: Speech, talker: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Give all detected steps and their talkers. What the network does not hear goes with the nearest that it does."""
    steps = speech.detected_steps
    return steps, talker[np.searchsorted((speech.steps[1:] + speech.steps[:-1]) / 2, steps)]


def _with_segmentation(speech: Speech, talker: np.ndarray, segmented: Segmentation) -> tuple[np.ndarray, np.ndarray]:
    """Give the steps at which the model hears speech, and their talkers. It marks overlap, and fills our gaps."""
    named = np.full(len(segmented.steps), _NO_ONE)
    _, rows, own = np.intersect1d(segmented.steps, speech.steps, return_indices=True)
    named[rows] = np.maximum(talker[own], _NO_ONE)
    labels = segmented.completed(named) if named.max() >= 0 else named
    labels[segmented.talker_count > 1.5] = _SEVERAL
    is_speech = (segmented.talker_count >= 0.5) | (named >= 0)
    return segmented.steps[is_speech], _without_slivers(labels[is_speech], segmented.steps[is_speech])


def _turns(speech: Speech, steps: np.ndarray, labels: np.ndarray, names: dict[int, str]) -> list[Segment]:
    """Join labelled steps into turns."""
    times_s = speech.front_end.times_s(steps)
    breaks = np.flatnonzero((np.diff(labels) != 0) | (np.diff(times_s) > _BRIDGE_S)) + 1
    firsts = np.r_[0, breaks]
    lasts = np.r_[breaks, len(steps)] - 1
    limits_s = np.r_[0, (times_s[breaks - 1] + times_s[breaks]) / 2, speech.source.duration_s]
    starts_s = np.maximum(times_s[firsts] - _MARGIN_S, limits_s[:-1]).round(3)
    ends_s = np.minimum(times_s[lasts] + _MARGIN_S, limits_s[1:]).round(3)
    return [
        Segment(float(start_s), float(end_s), names[label])
        for start_s, end_s, label in zip(starts_s, ends_s, labels[firsts], strict=True)
    ]
