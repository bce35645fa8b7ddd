"""Turns: sorted stretches of one channel, none overlapping, each with a talker's name."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import pairwise

from lava_fvc import files
from lava_fvc.labels.formats import Segment
from lava_fvc.labels.segments import DOUBTFUL, OVERLAP
from lava_fvc.labels.selection import Span, merge, subtract

Turns = list[Segment]
UNNAMED = "selected"
NOBODY = (DOUBTFUL, OVERLAP)
_SHORTEST_S = 0.02
_SAME_TIME_S = 0.001
_SAME_PERSON = 0.8


def talkers(turns: Turns) -> list[str]:
    """List the people, in an order that edits of their times do not change."""
    return sorted({turn.label for turn in turns if files.folded(turn.label) not in NOBODY}, key=files.folded)


def spans_of(turns: Turns, talker: str) -> tuple[Span, ...]:
    return merge(turn for turn in turns if turn.label == talker)


def differ_in_time(first: Turns, second: Turns) -> bool:
    """Tell whether anyone speaks at other times. A new name or a split changes nobody's."""
    return {spans_of(first, name) for name in talkers(first)} != {spans_of(second, name) for name in talkers(second)}


def length_s(spans: Iterable[Span]) -> float:
    return sum(end_s - start_s for start_s, end_s in spans)


def shared_s(first: Sequence[Span], second: Sequence[Span]) -> float:
    return length_s(first) - length_s(subtract(first, second))


def spelt(turns: Turns, name: str) -> str:
    """Return a name as the turns already have it, whatever its letter case."""
    return next((turn.label for turn in turns if files.folded(turn.label) == files.folded(name)), name.strip())


def separated(segments: Iterable[Segment]) -> Turns:
    """Make turns as a selection would take them: letter case names nobody new, and what overlaps is nobody's."""
    names: dict[str, str] = {}
    named = [
        Segment(each.start_s, each.end_s, names.setdefault(files.folded(each.label), each.label or UNNAMED))
        for each in sorted(segments, key=lambda each: each.start_s)
    ]
    if all(first.end_s <= second.start_s for first, second in pairwise(named)):
        return named
    by_name = defaultdict(list)
    for each in named:
        by_name[each.label].append(each)
    merged = sorted(span for own in by_name.values() for span in merge(own))
    overlaps = []
    reached_s = 0.0
    for start_s, end_s in merged:
        overlaps.append((start_s, min(end_s, reached_s)))
        reached_s = max(reached_s, end_s)
    crowded = merge(span for span in overlaps if span[1] > span[0])
    alone = [Segment(*span, name) for name, own in by_name.items() for span in subtract(merge(own), crowded)]
    return sorted([*alone, *(Segment(*span, OVERLAP) for span in crowded)])


def assigned(turns: Turns, spans: Sequence[Span], talker: str | None) -> Turns:
    """Give sorted, separate spans to a talker, or with None to nobody."""
    rest = [Segment(*span, turn.label) for turn in turns for span in subtract([turn[:2]], spans)]
    return sorted(rest + [Segment(*span, talker) for span in spans if talker])


def renamed(turns: Turns, talker: str, name: str) -> Turns:
    return [turn._replace(label=name) if turn.label == talker else turn for turn in turns]


def split(turns: Turns, time_s: float) -> Turns:
    """Cut the turn that a time lies in."""
    result = []
    for turn in turns:
        if turn.start_s + _SHORTEST_S < time_s < turn.end_s - _SHORTEST_S:
            result += [turn._replace(end_s=time_s), turn._replace(start_s=time_s)]
        else:
            result.append(turn)
    return result


def moved(turns: Turns, from_s: float, to_s: float) -> Turns:
    """Move a boundary, no further than the next one on either side."""

    def is_moved(time_s: float) -> bool:
        return abs(time_s - from_s) < _SAME_TIME_S

    earliest_s = 0.0
    latest_s = math.inf
    for turn in turns:
        if is_moved(turn.end_s):
            earliest_s = max(earliest_s, min(turn.start_s + _SHORTEST_S, from_s))
        elif is_moved(turn.start_s):
            latest_s = min(latest_s, max(turn.end_s - _SHORTEST_S, from_s))
        elif turn.end_s < from_s:
            earliest_s = max(earliest_s, turn.end_s)
        elif turn.start_s > from_s:
            latest_s = min(latest_s, turn.start_s)
    place_s = min(max(to_s, earliest_s), latest_s)
    return [
        Segment(place_s if is_moved(start_s) else start_s, place_s if is_moved(end_s) else end_s, label)
        for start_s, end_s, label, *_ in turns
    ]


def same_person(before: Turns, talker: str, after: Turns) -> str | None:
    """Find a talker in new turns by the times at which they speak, or return None if that is not plain."""
    own = spans_of(before, talker)
    others = merge(turn for turn in before if turn.label != talker and turn.label not in NOBODY)
    kept_s = {name: shared_s(own, spans_of(after, name)) for name in talkers(after)}
    best = max(kept_s, key=kept_s.__getitem__, default=None)
    if best is None or kept_s[best] < length_s(own) / 2:
        return None
    lost_s = sum(kept_s.values()) - kept_s[best]
    gained_s = shared_s(others, spans_of(after, best))
    return best if kept_s[best] >= _SAME_PERSON * (kept_s[best] + lost_s + gained_s) else None
