"""Options that several commands share."""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import lava_fvc
from lava_fvc.cli.signatures import Argument, Option
from lava_fvc.errors import InputError

if TYPE_CHECKING:
    from lava_fvc.audio.recording import Recording

_CHOICES = ("channel", "segments", "speaker", "times", "raw_format", "raw_rate", "allow_damaged", "noise_clip")


class Subset(StrEnum):
    train = "train"
    test = "test"


Manifest = Annotated[Path, Argument(help="A CSV manifest, or a corpus folder.")]
Audio = Annotated[Path, Argument(help="The recording.")]
Output = Annotated[Path, Option("--output", "-o", help="The file to write.")]
Json = Annotated[bool, Option("--json", help="Print one JSON object.")]
Force = Annotated[bool, Option("--force", help="Replace an existing output, whoever made or changed it.")]
OwnModel = Annotated[str | None, Option(help="A bundled model (default, paper) or a file.")]
Model = Annotated[str | None, Option(help="A bundled model (default, paper), a file, an ONNX file or hf:OWNER/NAME.")]
Models = Annotated[
    list[str] | None,
    Option(help="A bundled model (default, paper), a file, an ONNX file or hf:OWNER/NAME. Repeat it to fuse several."),
]
Segmentation = Annotated[
    str | None, Option(help="Let pyannote's segmentation model listen for talkers too: an ONNX file or hf: name.")
]
Profile = Annotated[
    str | None, Option(help="A bundled profile or a TOML file. Default: lava-cpu, or native without Lava.")
]
Reference = Annotated[Path | None, Option(help="A reference population. Default: the bundled, general one.")]
Sex = Annotated[str | None, Option(help="F or M narrows the population. Default: the more cautious.")]
Report = Annotated[Path | None, Option(help="Write an HTML report.")]
CaseReport = Annotated[Path | None, Option(help="Write an HTML report, with the case record beside it.")]
Record = Annotated[Path | None, Option(help="Write the JSON case record here.")]
Scheduler = Annotated[str | None, Option(help="The address of a Dask scheduler to spread the work over.")]
Seed = Annotated[int, Option(min=0, help="Seeds every random choice.")]
Channel = Annotated[int | None, Option(min=1, help="The channel to use, counting from 1.")]
Segments = Annotated[str | None, Option(help="A label file: TextGrid, RTTM, Audacity's, ELAN's export or CSV.")]
Speaker = Annotated[str | None, Option(help="The label or tier to take from the segments.")]
Times = Annotated[str | None, Option(help="Time ranges to use, such as 12-24,1:05-1:30.")]
RawFormat = Annotated[str | None, Option(help="For a file with no header: mulaw, alaw, g722, gsm, s16le and so on.")]
RawRate = Annotated[int | None, Option(min=1, help="The rate of a file with no header, in Hz.")]
AllowDamaged = Annotated[bool, Option("--allow-damaged", help="Use what can be read of a damaged file.")]
OneSpeaker = Annotated[bool, Option("--one-speaker", help="You have listened: overrule the check for a second talker.")]
DifferentSpeech = Annotated[
    bool, Option("--different-speech", help="You have listened: overrule the search for a shared utterance.")
]
AllowTrained = Annotated[
    bool, Option("--allow-trained-speakers", help="Accept speaker ids that the model was trained on.")
]
NoiseClip = Annotated[Path | None, Option(help="Noise alone, for noise reduction. Default: the pauses.")]
Split = Annotated[Subset | None, Option(help="Use this side of a 70/30 split of the speakers.")]
SplitSeed = Annotated[int, Option(min=0, help="Seeds the split.")]


def start_lava_early(profile: str | None, *, graphs: int = 1) -> None:
    """Let Lava load on another core while this process loads its libraries and the audio."""
    from lava_fvc.processes.runtime import start_spares

    if lava_fvc.load_profile(profile).runs == "blocks":
        start_spares(graphs)


def given(arguments: dict[str, Any]) -> dict[str, Any]:
    """Return a command's ``locals()`` as arguments for its Python function, whose parameters have the same names."""
    return {name: value for name, value in arguments.items() if name != "as_json"}


def take_choices(options: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    """Move the options that say how to read one recording out of ``options``. Their names start with ``prefix``."""
    return {name: options.pop(prefix + name) for name in _CHOICES if prefix + name in options}


def take_recording(options: dict[str, Any], name: str, prefix: str = "") -> Recording:
    """Make a recording from the path under ``name`` and from its choices, and remove those from ``options``."""
    return recording(options.pop(name), **take_choices(options, prefix))


def recording(
    path: Path,
    *,
    channel: int | None = None,
    segments: str | None = None,
    speaker: str | None = None,
    times: str | None = None,
    raw_format: str | None = None,
    raw_rate: int | None = None,
    allow_damaged: bool = False,
    noise_clip: Path | str | None = None,
) -> Recording:
    from lava_fvc.audio.recording import chosen_selection

    if raw_rate is not None and raw_format is None:
        raise InputError(f"{path}: a raw rate needs a raw format too.")
    selection = chosen_selection(path, times=times, segments=segments, label=speaker, channel=channel)
    return lava_fvc.Recording(
        path, raw_rate, channel, selection, allow_damaged=allow_damaged, noise_clip=noise_clip, raw_format=raw_format
    )


def take_split(options: dict[str, Any]) -> None:
    """Replace the manifest in ``options`` by the side of it that they choose, if they choose one."""
    split = options.pop("split")
    seed = options.pop("split_seed")
    if split and not options["manifest"]:
        raise InputError("--split divides a manifest or a folder.")
    if split:
        options["manifest"] = lava_fvc.read_corpus(options["manifest"]).split(split.value, seed=seed)
