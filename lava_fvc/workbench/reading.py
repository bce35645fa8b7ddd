"""What an exhibit selects. The page's picture of it comes from the same call that a run of the case makes."""

from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path

import msgspec

from lava_fvc import files
from lava_fvc.audio.recording import Recording
from lava_fvc.casework import labelling
from lava_fvc.corpora.case_file import Exhibit
from lava_fvc.corpora.manifest import listed_path
from lava_fvc.errors import LavaFvcError
from lava_fvc.labels.formats import Segment, read_segments
from lava_fvc.labels.segments import OVERLAP
from lava_fvc.labels.selection import Selection
from lava_fvc.workbench import label_files
from lava_fvc.workbench import turns as turn
from lava_fvc.workbench.problems import problem_of
from lava_fvc.workbench.state import Problem
from lava_fvc.workbench.store import Entry
from lava_fvc.workbench.turns import Turns

_TALKER_NEEDED = Problem("talker needed", "No talker is chosen among its turns.")


@dataclass(frozen=True)
class Reading:
    """An exhibit, as far as it can be known without decoding it.

    Attributes:
        recording: What a run would use. It is None where there is a ``problem``.
        whole: The same without a selection, to draw and play. It is None if the file cannot be opened.
        by_channel: Whether the labels say which channel each turn is on. ``turns`` are those of ``whole``.
        talker: Whose turns are used, if anyone's are.
        origin: Where those turns come from, as the report will state it.
    """

    recording: Recording | None = None
    problem: Problem | None = None
    whole: Recording | None = None
    channels: int = 1
    by_channel: bool = False
    turns: Turns = field(default_factory=list)
    talker: str = ""
    origin: labelling.Turns = "whole"
    tiers: list[str] = field(default_factory=list)
    tier: str = ""


def read(entry: Entry, folder: Path) -> Reading:
    """Read an exhibit, once for each version of its files."""
    untitled = msgspec.structs.replace(entry.exhibit, number="", role="unused", speaker="", notes="", confirmed_by="")
    return _read(untitled, folder, entry.tier, entry.seen)


@lru_cache(maxsize=1024)
def _read(exhibit: Exhibit, folder: Path, tier: str | None, versions: object) -> Reading:
    try:
        whole = msgspec.structs.replace(exhibit, times="", segments="", label="").recording(folder)
        files.open_input(whole.name).close()
    except LavaFvcError as error:
        return Reading(problem=problem_of(error, folder))
    reading = Reading(whole=whole, channels=_channels(whole))
    try:
        segments = _segments(exhibit, folder)
    except LavaFvcError as error:
        return replace(reading, problem=Problem("unreadable labels", problem_of(error, folder).text))
    try:
        recording = exhibit.recording(folder)
    except LavaFvcError as error:
        reading = replace(reading, problem=_labels_problem(exhibit, segments, problem_of(error, folder)))
    else:
        if recording.selection and not _is_a_talkers(recording.selection, reading.channels):
            reading = replace(reading, problem=_TALKER_NEEDED)
        else:
            whole = replace(whole, channel=recording.channel)
            reading = replace(reading, recording=recording, whole=whole)
    if reading.channels > 1 and label_files.name_channels(segments):
        whole = replace(whole, channel=whole.channel or 1)
        segments = [each for each in segments if each.channel == whole.channel]
        reading = replace(reading, whole=whole, by_channel=True)
    tiers = label_files.tiers_of(segments)
    if tier is None or tier not in ("", *tiers):
        tier = label_files.likely_tier(segments, exhibit.label)
    reading = replace(reading, tiers=tiers, tier=tier, turns=label_files.as_turns(segments, tier))
    if reading.recording and reading.recording.selection:
        reading = _showing(reading, reading.recording.selection)
    elif exhibit.segments and label_files.model_text_of(listed_path(exhibit.segments, folder)):
        reading = replace(reading, origin="model")
    return reading


def _is_a_talkers(selection: Selection, channels: int) -> bool:
    """Tell whether labels select a person, on a channel that the recording has."""
    return files.folded(selection.speaker or "") not in turn.NOBODY and (selection.channel or 1) <= channels


def _labels_problem(exhibit: Exhibit, segments: list[Segment], problem: Problem) -> Problem:
    """Tell labels that only lack a choice from those that cannot be used with any."""
    return _TALKER_NEEDED if segments and not exhibit.times else Problem("unreadable labels", problem.text)


def _segments(exhibit: Exhibit, folder: Path) -> list[Segment]:
    if exhibit.segments:
        return read_segments(listed_path(exhibit.segments, folder))
    spans_s = Selection.from_ranges(exhibit.times).spans_s if exhibit.times else ()
    return [Segment(*span, turn.UNNAMED) for span in spans_s]


def _channels(whole: Recording) -> int:
    with suppress(LavaFvcError), replace(whole, channel=1, allow_damaged=True).open() as stream:
        return stream.all_channels
    return 1


def _showing(reading: Reading, selection: Selection) -> Reading:
    """Make the chosen talker's turns exactly the selection, which other tiers of the file may have cut."""
    turns = reading.turns
    talker = turn.spelt(turns, selection.speaker) if selection.speaker else turns[0].label
    if turn.spans_of(turns, talker) != selection.spans_s:
        turns = turn.assigned(turn.renamed(turns, talker, OVERLAP), selection.spans_s, talker)
    return replace(reading, turns=turns, talker=talker, origin=labelling.turns_of(selection))
