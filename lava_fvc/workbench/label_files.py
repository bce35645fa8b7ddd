"""Reading anyone's label files as turns, and writing the workbench's own.

One of its own is named by its contents, and is never changed. So a file that a person has made or edited is told
apart by its name alone, and the case file switches from one version of the turns to the next in one write.
"""

import hashlib
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from lava_fvc import files
from lava_fvc.casework.labelling import keep_model_labels, model_labels_path
from lava_fvc.errors import InputError
from lava_fvc.labels.formats import Segment, parse_labels, textgrid_text
from lava_fvc.labels.segments import MARKED
from lava_fvc.labels.selection import LabelledRecording, Selection, merge
from lava_fvc.workbench import folder
from lava_fvc.workbench import turns as turn
from lava_fvc.workbench.folder import LABELS, plain_name, sha256, subfolder
from lava_fvc.workbench.turns import Turns

_TALKER_TIERS = ("speaker", "speakers", "talker", "talkers", "turn", "turns")
_HASH_DIGITS = 10


@dataclass(frozen=True)
class OwnLabels:
    """The text of a label file, with the model's turns from which it began, if it did."""

    text: str
    model_text: str | None

    @classmethod
    def of(cls, turns: Turns, duration_s: float, model_text: str | None) -> OwnLabels:
        return cls(textgrid_text(turns, duration_s), model_text)

    @classmethod
    def read(cls, path: Path) -> OwnLabels | None:
        """Read a file, if the workbench wrote it and it is unchanged."""
        return cls(files.read_text(path), model_text_of(path)) if is_own(path) else None

    def write(self, case_folder: Path, recording: str) -> Path:
        """Write the file for a recording. A version that a person has since edited keeps its name."""
        digest = hashlib.sha256(files.encoded(self.text)).hexdigest()
        stem = plain_name(Path(recording).stem)
        while True:
            path = subfolder(case_folder, LABELS) / f"{stem}.{digest[:_HASH_DIGITS]}.TextGrid"
            if not path.exists(follow_symlinks=False):
                files.write(path, self.text)
            if sha256(path) == digest:
                break
            stem += "_"
        if self.model_text:
            keep_model_labels(path, self.model_text)
        return path


def inside(case_folder: Path, source: Path) -> Path:
    """Return a label file's path in the case folder. A copy from elsewhere is still known as a model's, if it is."""
    path = folder.inside(case_folder, source, LABELS)
    if path != source and (model_text := model_text_of(source)):
        keep_model_labels(path, model_text)
    return path


def is_own(path: Path) -> bool:
    digest = sha256(path)
    return bool(digest and path.parent.name == LABELS and path.name.endswith(f".{digest[:_HASH_DIGITS]}.TextGrid"))


def discard(path: Path) -> None:
    """Delete a file, if the workbench wrote it and it is unchanged."""
    if is_own(path):
        path.unlink()
        model_labels_path(path).unlink(missing_ok=True)


def model_text_of(path: Path) -> str | None:
    with suppress(InputError):
        return files.read_text(model_labels_path(path))
    return None


def check_made_for(path: Path, audio: Path, duration_s: float) -> None:
    """Refuse another recording's labels, as a run would."""
    labels = parse_labels(files.read_bytes(path), path)
    if labels.segments:
        made_for = LabelledRecording(labels.recording, labels.duration_s, max(each.end_s for each in labels.segments))
        whole = Selection(((0, duration_s),), str(path), made_for=made_for)
        whole.check_name(audio)
        whole.check_duration(str(audio), duration_s)


def plain_choice(segments: list[Segment]) -> str:
    """Name the talker whom a file plainly means: the one that was marked, or the only one."""
    talkers = [] if tiers_of(segments) else turn.talkers(segments)
    if MARKED in talkers:
        return MARKED
    return talkers[0] if len(talkers) == 1 else ""


def name_channels(segments: list[Segment]) -> bool:
    """Tell whether labels say which channel they are for. Programs that know of no channels write 0 or 1."""
    return any((each.channel or 0) > 1 for each in segments)


def tiers_of(segments: list[Segment]) -> list[str]:
    """List the tiers, if there are several to choose from."""
    tiers = list(dict.fromkeys(each.tier for each in segments))
    return tiers if len(tiers) > 1 else []


def likely_tier(segments: list[Segment], label: str) -> str:
    """Guess which tier names the talkers, given the ``label`` in use. An empty name means that each tier is one."""
    by_tier = defaultdict(list)
    for each in segments:
        by_tier[each.tier].append(each)
    names = {tier: {files.folded(each.label) for each in own} for tier, own in by_tier.items()}
    stated = [tier for tier in names if files.folded(tier) in _TALKER_TIERS]
    stated = [tier for tier in names if files.folded(label) in names[tier]] or stated
    if len(by_tier) < 2 or (files.folded(label) in map(files.folded, by_tier) and not stated):
        return ""
    if stated:
        return stated[0]
    # Talkers take turns, where a transcript runs alongside them and has many more labels.
    apart_s = sum(turn.length_s(merge(own)) for own in by_tier.values())
    alongside = apart_s > 1.3 * turn.length_s(merge(segments))
    return min(names, key=lambda tier: len(names[tier])) if alongside else ""


def as_turns(segments: list[Segment], tier: str) -> Turns:
    """Take one tier's labels as the talkers or, with none named, each tier as a talker."""
    if not tiers_of(segments):
        return turn.separated(segments)
    if tier:
        return turn.separated(each for each in segments if each.tier == tier)
    return turn.separated(each._replace(label=each.tier) for each in segments)
