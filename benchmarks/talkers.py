"""Telling talkers apart: the tables of docs/talkers.md.

    python benchmarks/talkers.py [guard] [turns] [speed] [--segmentation MODEL] [--most COUNT]

The part `turns` needs pyannote.metrics. `--most` limits the recordings of each kind that `guard` hears.
"""

import argparse
import os
import tempfile
from pathlib import Path

import numpy as np
import soundfile
import talker_sets
from common import COMMAND, markdown, run

import lava_fvc
from lava_fvc import AudioError, Extractor, Recording, Selection, SeveralTalkersError
from lava_fvc.conditions.codecs import RATE_HZ
from lava_fvc.extraction.bulk import extract_all
from lava_fvc.extraction.segmentation import load_segmentation
from lava_fvc.labels.segments import DOUBTFUL, OVERLAP


def guard():
    extractor = Extractor(profile="native", segmentation=segmentation)
    rows = [["Recordings", "Talkers", "Count", "Refused"]]
    for title, is_two, items in talker_sets.sets():
        results = extract_all([Recording(samples, RATE_HZ) for samples, _ in items[: arguments.most]], extractor)
        # A recording with too little speech is refused for that, and says nothing of the guard.
        refused = [isinstance(each, SeveralTalkersError) for each in results if type(each) is not AudioError]
        rows.append([title, 1 + is_two, len(refused), f"{np.mean(refused):.1%}"])
    markdown(rows)


def found_turns(samples):
    try:
        return lava_fvc.speakers((samples, RATE_HZ), segmentation=segmentation).turns
    except AudioError:
        return []


def others_share(found, truth, duration_s):
    """Measure the seconds in talkers' selections at which someone else speaks, and all seconds in them."""
    times_s = np.arange(0, duration_s, 0.01)

    def masks(turns):
        labels = {turn.label for turn in turns} - {DOUBTFUL, OVERLAP}
        selections = [Selection([turn[:2] for turn in turns if turn.label == label]) for label in labels]
        return np.array([each.covers(times_s, times_s) for each in selections], bool).reshape(-1, len(times_s))

    speaking = masks(truth)
    seconds = np.zeros(2)
    for selected in masks(found):
        own = np.argmax((speaking & selected).sum(axis=1))
        seconds += [(np.delete(speaking, own, axis=0).any(axis=0) & selected).sum() / 100, selected.sum() / 100]
    return seconds


def turns():
    from pyannote.core import Annotation, Segment, Timeline
    from pyannote.metrics.diarization import DiarizationErrorRate

    def annotation(turns):
        result = Annotation()
        for number, (start_s, end_s, label, *_) in enumerate(turns):
            if label not in (DOUBTFUL, OVERLAP):
                result[Segment(start_s, end_s), number] = label
        return result

    rows = [["Recordings", "Diarisation error", "Missed", "False alarm", "Confused", "Others in a selection"]]
    for title, items in (("Real calls", talker_sets.calls()), ("AMI meetings", talker_sets.meetings())):
        rate = DiarizationErrorRate()
        seconds = np.zeros(2)
        for samples, truth in items:
            found = found_turns(samples)
            duration_s = len(samples) / RATE_HZ
            rate(annotation(truth), annotation(found), uem=Timeline([Segment(0, duration_s)]))
            seconds += others_share(found, truth, duration_s)
        parts = [rate[part] / rate["total"] for part in ("missed detection", "false alarm", "confusion")]
        rows.append([title, *(f"{share:.1%}" for share in (abs(rate), *parts, seconds[0] / seconds[1]))])
    markdown(rows)


def speed():
    call, _ = next(talker_sets.calls())
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "hour.flac"
        soundfile.write(path, np.resize(call, 3600 * RATE_HZ), RATE_HZ)
        _, cpu_s, megabytes = run([*COMMAND, "speakers", path], sorted(os.sched_getaffinity(0))[:1], watch=True)
    print(f"`speakers` on an hour: {3600 / cpu_s:.0f} x real time, {megabytes:.0f} MB")


if __name__ == "__main__":
    parts = {"guard": guard, "turns": turns, "speed": speed}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", choices=parts)
    parser.add_argument("--segmentation", type=load_segmentation)
    parser.add_argument("--most", type=int)
    arguments = parser.parse_args()
    segmentation = arguments.segmentation
    for part in arguments.parts or parts:
        parts[part]()
