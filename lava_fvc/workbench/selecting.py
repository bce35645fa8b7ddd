"""The requests that change which speech an exhibit selects."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import msgspec

import lava_fvc
from lava_fvc import files
from lava_fvc.casework.cases import case_segmentation
from lava_fvc.errors import InputError, LavaFvcError
from lava_fvc.labels.formats import Segment
from lava_fvc.labels.segments import MARKED
from lava_fvc.labels.selection import Selection
from lava_fvc.workbench import label_files, requests
from lava_fvc.workbench import turns as turn
from lava_fvc.workbench.checking import Check
from lava_fvc.workbench.folder import sha256
from lava_fvc.workbench.history import NO_LABELS, NO_TALKER, History, Snapshot
from lava_fvc.workbench.jobs import Job, Jobs
from lava_fvc.workbench.label_files import OwnLabels
from lava_fvc.workbench.problems import RefusedError
from lava_fvc.workbench.reading import Reading, read
from lava_fvc.workbench.store import Author, Entry, Store
from lava_fvc.workbench.track import Track, Tracks
from lava_fvc.workbench.turns import Turns

_TurnEdit = requests.Assign | requests.Split | requests.MoveBoundary | requests.ChooseTalker | requests.RenameTalker


class Selector:
    """``check`` gives what is known of an exhibit's speech."""

    def __init__(
        self, store: Store, history: History, tracks: Tracks, jobs: Jobs, check: Callable[[Entry], Check]
    ) -> None:
        self._store = store
        self._history = history
        self._tracks = tracks
        self._jobs = jobs
        self._check = check

    def edit(self, request: requests.SelectionEdit, tab: str) -> str:
        """Do what a tab asks, if it has seen the selection as it is. Returns a note for the examiner."""
        self._wait_for_sound(request)
        with self._store.held(Author(tab)):
            entry = self._store.entry(request.exhibit)
            entry.check_revision(request.revision, tab)
            return self._edit(request, entry, read(entry, self._store.folder), tab) or ""

    def _edit(self, request: requests.SelectionEdit, entry: Entry, reading: Reading, tab: str) -> str | None:
        match request:
            case requests.SetChannel(channel=channel):
                return self._set_channel(entry, reading, channel)
            case requests.SetRawFormat(raw_format=raw_format, rate_hz=rate_hz):
                self._history.change(
                    entry, Snapshot({"raw_format": raw_format, "raw_rate": rate_hz if raw_format else None})
                )
            case requests.AllowDamaged(allow=allow):
                self._history.change(entry, Snapshot({"allow_damaged": allow}))
            case requests.UseLabels(path=path):
                self._history.use_labels(entry, path)
            case requests.ReadTier(tier=tier):
                self._history.change(entry, Snapshot({"label": NO_TALKER} if entry.exhibit.segments else {}, tier=tier))
            case requests.ChooseTalker(talker=talker):
                self._choose(entry, reading, talker)
            case requests.RenameTalker(talker=talker, name=name):
                self._rename(entry, reading, talker, name)
            case requests.Assign():
                return self._assign(entry, reading, request)
            case requests.Split(times_s=times_s):
                turns = self._turns_or_whole(entry, reading)
                for time_s in times_s:
                    turns = turn.split(turns, time_s)
                self._set_turns(entry, reading, turns, reading.talker if reading.turns else turn.UNNAMED)
            case requests.MoveBoundary(from_s=from_s, to_s=to_s):
                self._set_turns(entry, reading, turn.moved(reading.turns, from_s, to_s), reading.talker)
            case requests.Undo():
                self._history.undo(entry)
            case requests.Redo():
                self._history.redo(entry)
            case requests.Confirm():
                self._confirm(entry, reading, request)
            case requests.FindTalkers():
                self._find_talkers(entry, reading, request, tab)
        return None

    def _wait_for_sound(self, request: requests.SelectionEdit) -> None:
        """Wait for the recording's length, which turns are written with, before the store is held."""
        if isinstance(request, _TurnEdit):
            with self._store.held():
                reading = read(self._store.entry(request.exhibit), self._store.folder)
            self._sound(reading)

    def _sound(self, reading: Reading) -> Track:
        track = self._tracks.of(reading.whole) if reading.whole else None
        if not (track and track.done.wait() and track.samples and not track.abandoned):
            raise RefusedError("other", "Its turns cannot be edited until the recording can be read.")
        return track

    def _heard_channel(self, entry: Entry, reading: Reading) -> int | None:
        """Name the channel on the screen, to which any turns that are made now belong."""
        return self._sound(reading).channel if reading.channels > 1 else entry.exhibit.channel

    def _set_channel(self, entry: Entry, reading: Reading, channel: int) -> str | None:
        if channel > reading.channels:
            raise InputError(f"{entry.exhibit.file}: has no channel {channel}.")
        before = entry.exhibit.channel
        if before == channel or (before is None and not reading.by_channel):
            self._history.change(entry, Snapshot({"channel": channel}))
            return None
        self._history.switch_channel(entry, channel)
        left_behind = before and reading.turns and not entry.exhibit.segments
        return f"The turns belong to channel {before}, and come back with it." if left_behind else None

    def _choose(self, entry: Entry, reading: Reading, talker: str) -> None:
        """Leave the examiner's own file in use if a run would read it as it is shown, and else copy the turns."""
        talker = turn.spelt(reading.turns, talker)
        if talker not in turn.talkers(reading.turns):
            raise InputError(f"{entry.exhibit.number}: has no talker {talker!r}.")
        # Labels that name no channel do not say which one this talker is on, so that stays a question.
        channel = self._heard_channel(entry, reading) if reading.by_channel else entry.exhibit.channel
        keys: dict[str, Any] = {"label": talker, "channel": channel}
        with suppress(LavaFvcError):
            used = msgspec.structs.replace(entry.exhibit, **keys).recording(self._store.folder)
            as_shown = used.selection and used.selection.spans_s == turn.spans_of(reading.turns, talker)
            if as_shown and (used.channel or 1) == (channel or 1):
                self._history.change(entry, Snapshot(keys, tier=entry.tier))
                return
        self._history.change(entry, Snapshot(keys, self._own_labels(entry, reading, reading.turns)))

    def _rename(self, entry: Entry, reading: Reading, talker: str, name: str) -> None:
        others = [each for each in reading.turns if each.label != talker]
        name = turn.spelt(others, name)
        if files.folded(name) in (*turn.NOBODY, NO_TALKER, ""):
            raise InputError(f"{name!r} cannot be a talker's name.")
        chosen = name if reading.talker == talker else reading.talker
        self._set_turns(entry, reading, turn.renamed(reading.turns, talker, name), chosen)

    def _assign(self, entry: Entry, reading: Reading, request: requests.Assign) -> str | None:
        span = (request.start_s, min(request.end_s, self._sound(reading).duration_s))
        if span[1] <= span[0]:
            raise InputError("That stretch is empty, or lies after the end of the recording.")
        if request.talker:
            name = turn.spelt(reading.turns, request.talker)
            chosen = reading.talker if entry.exhibit.segments or entry.exhibit.times else name
            self._set_turns(entry, reading, turn.assigned(reading.turns, [span], name), chosen)
            return None
        before = self._turns_or_whole(entry, reading)
        after = turn.assigned(before, [span], None)
        if after == before:
            return "That stretch is in no turn, so it was left out already."
        self._set_turns(entry, reading, after, reading.talker if reading.turns else turn.UNNAMED)
        return None

    def _turns_or_whole(self, entry: Entry, reading: Reading) -> Turns:
        """Return the turns. An exhibit without any uses all of its recording, which is then one turn."""
        if entry.exhibit.segments or entry.exhibit.times:
            return reading.turns
        return [Segment(0, self._sound(reading).duration_s, turn.UNNAMED)]

    def _set_turns(self, entry: Entry, reading: Reading, turns: Turns, talker: str) -> None:
        keys = {"times": "", "label": talker or NO_TALKER, "channel": self._heard_channel(entry, reading)}
        labels = self._own_labels(entry, reading, turns)
        if turn.differ_in_time(turns, reading.turns) and (labels.model_text or entry.exhibit.labelled_by):
            keys["corrected_by"] = self._examiner()
        self._history.change(entry, Snapshot(keys, labels))

    def _own_labels(self, entry: Entry, reading: Reading, turns: Turns) -> OwnLabels:
        """Copy turns for a file of the workbench's own, unless they come from another recording's labels."""
        duration_s = self._sound(reading).duration_s
        if not entry.exhibit.segments:
            return OwnLabels.of(turns, duration_s, None)
        source = self._store.located(entry.exhibit.segments)
        if not label_files.is_own(source):
            label_files.check_made_for(source, self._store.located(entry.exhibit.file), duration_s)
        return OwnLabels.of(turns, duration_s, label_files.model_text_of(source))

    def _confirm(self, entry: Entry, reading: Reading, request: requests.Confirm) -> None:
        if not request.confirmed:
            self._store.set(entry, confirmed_by="", confirmed_selection="")
            return
        if request.revision != entry.revision:
            raise RefusedError("conflict", "The selection has changed since you listened. Play it, and confirm again.")
        check = self._check(entry)
        if check.problem or not reading.recording:
            raise RefusedError("other", f"{entry.exhibit.number} has no usable selection to confirm yet.")
        if not check.done:
            raise RefusedError("busy", "The selected speech is still being checked. Confirm it once that is done.")
        self._store.set(entry, sha256=entry.exhibit.sha256 or sha256(self._store.located(entry.exhibit.file)))
        digest = entry.exhibit.selection_digest(reading.recording)
        self._store.set(entry, confirmed_by=self._examiner(), confirmed_selection=digest)

    def _examiner(self) -> str:
        return self._store.case.examiner.strip() or "the examiner"

    def _find_talkers(self, entry: Entry, reading: Reading, request: requests.FindTalkers, tab: str) -> None:
        revision = entry.revision
        sample = Selection((request.like_s,)) if request.like_s else None

        def work(job: Job) -> str:
            channel = self._heard_channel(entry, reading)
            duration_s = self._sound(reading).duration_s
            heard = msgspec.structs.replace(entry.exhibit, times="", segments="", label="", channel=channel)
            recording = heard.recording(self._store.folder)
            segmentation = case_segmentation(self._store.case, self._store.folder)
            found = lava_fvc.speakers(recording, count=request.count, like=sample, segmentation=segmentation).turns
            with self._store.held(Author(tab, through_job=True)):
                job.commit()
                if self._store.entry(entry.id).revision != revision:
                    raise RefusedError("conflict", "The selection was changed meanwhile, and that change was kept.")
                talker, note = (MARKED, "") if sample else _talker_among(found, reading)
                text = OwnLabels.of(found, duration_s, None).text
                keys = NO_LABELS | {"label": talker or NO_TALKER, "channel": channel}
                self._history.change(entry, Snapshot(keys, OwnLabels(text, model_text=text)))
            return note

        self._jobs.start("Finding the talkers", work, entry.id)


def _talker_among(found: Turns, before: Reading) -> tuple[str, str]:
    """Keep to the person who was chosen, whatever the model calls them now. Returns a talker and a note."""
    talkers = turn.talkers(found)
    if not before.talker:
        return (talkers[0], "") if len(talkers) == 1 else ("", "")
    if same := turn.same_person(before.turns, before.talker, found):
        return same, "" if same == before.talker else f"The talker in use, who was {before.talker}, is now {same}."
    return "", f"None of the new talkers is plainly {before.talker}, who was in use. Listen, and choose again."
