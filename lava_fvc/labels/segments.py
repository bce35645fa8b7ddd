"""What a label file holds."""

from typing import NamedTuple

# The labels that ``speakers`` gives, beside those of numbered talkers.
DOUBTFUL = "doubtful"
MARKED = "marked"
OVERLAP = "overlap"
Lines = list[tuple[str, str]]  # Where each line is, for messages, and its text.


class Segment(NamedTuple):
    """One labelled stretch. ``tier`` is Praat's or ELAN's, ``participant`` ELAN's, and ``channel`` an RTTM file's."""

    start_s: float
    end_s: float
    label: str
    tier: str = ""
    channel: int | None = None
    participant: str = ""


class Labels(NamedTuple):
    """A file's segments, with the name and the duration of their recording where it states them."""

    segments: list[Segment]
    recording: str | None = None
    duration_s: float | None = None


def listed(names: set[str]) -> str:
    """Quote some names for a message."""
    return ", ".join(map(repr, sorted(names)[:30])) + (", ..." if len(names) > 30 else "")
