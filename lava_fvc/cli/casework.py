"""The commands that weigh evidence."""

from pathlib import Path
from typing import Annotated, Any

import lava_fvc
from lava_fvc.cli import options as o
from lava_fvc.cli.output import console, show
from lava_fvc.cli.signatures import Argument, Option
from lava_fvc.errors import InputError

_EACH = "With several known recordings, give it once for each, or - for none."
_CONDITION = "Simulate a condition, such as band=300-3400,codec=amr@4.75k+mp3,noise=babble,snr=15,room=0.4,duration=10."
_Each = list[str] | None


def compare(
    known: Annotated[list[Path], Argument(help="One or more recordings of the known speaker, which are pooled.")],
    questioned: Annotated[Path, Argument(help="The questioned recording.")],
    reference: o.Reference = None,
    sex: o.Sex = None,
    report: o.CaseReport = None,
    record: o.Record = None,
    force: o.Force = False,
    case: Annotated[str, Option(help="A case name or number for the report.")] = "",
    population_reason: Annotated[str, Option(help="Why the population fits. Without it a report is a draft.")] = "",
    confirmed_by: Annotated[str, Option(help="Who listened to the selected speech, for the report.")] = "",
    threshold: Annotated[float | None, Option(help="Add a screening decision, which is 1 above this log10 LR.")] = None,
    scale: Annotated[Path | None, Option(help="A TOML file of verbal equivalents.")] = None,
    template: Annotated[Path | None, Option(help="A laboratory's own Jinja template for the report.")] = None,
    known_channel: Annotated[_Each, Option(help=f"The channel, counting from 1. {_EACH}")] = None,
    known_segments: Annotated[_Each, Option(help=f"A label file. {_EACH}")] = None,
    known_speaker: Annotated[_Each, Option(help=f"The label or tier in the segments. {_EACH}")] = None,
    known_times: Annotated[_Each, Option(help=f"Time ranges, such as 12-24,1:05-1:30. {_EACH}")] = None,
    known_raw_format: Annotated[_Each, Option(help=f"The format of a file with no header. {_EACH}")] = None,
    known_raw_rate: Annotated[_Each, Option(help=f"The rate of a file with no header. {_EACH}")] = None,
    known_noise_clip: Annotated[_Each, Option(help=f"Noise alone, for noise reduction. {_EACH}")] = None,
    questioned_channel: o.Channel = None,
    questioned_segments: o.Segments = None,
    questioned_speaker: o.Speaker = None,
    questioned_times: o.Times = None,
    questioned_raw_format: o.RawFormat = None,
    questioned_raw_rate: o.RawRate = None,
    questioned_noise_clip: o.NoiseClip = None,
    allow_damaged: o.AllowDamaged = False,
    one_speaker: o.OneSpeaker = False,
    different_speech: o.DifferentSpeech = False,
    segmentation: o.Segmentation = None,
    model: o.Models = None,
    profile: o.Profile = None,
    as_json: o.Json = False,
) -> None:
    """Give a likelihood ratio for a known and a questioned recording."""
    options = o.given(locals())
    o.start_lava_early(profile)
    columns = {name: _one_each(name, values, len(known)) for name, values in o.take_choices(options, "known_").items()}
    both = o.take_choices(options)
    options["known"] = [
        o.recording(path, **{name: values[index] for name, values in columns.items()}, **both)
        for index, path in enumerate(known)
    ]
    options["questioned"] = o.recording(questioned, **o.take_choices(options, "questioned_"), **both)
    result = lava_fvc.compare(**options)
    show(as_json, result.to_dict(), console().comparison(result, screening=threshold is not None))


def _one_each(name: str, values: _Each, count: int) -> list[Any]:
    option = f"--known-{name.replace('_', '-')}"
    if values and len(values) != count:
        raise InputError(f"Give {option} once for each of the {count} known recordings, with - for none.")
    given = [None if value == "-" else value for value in values or ["-"] * count]
    if name not in ("channel", "raw_rate"):
        return given
    if wrong := [value for value in given if value is not None and not value.isdecimal()]:
        raise InputError(f"{option}: {wrong[0]!r} is not a whole number. Channels count from 1.")
    return [None if value is None else int(value) for value in given]


def case(
    file: Annotated[Path | None, Argument(help="A TOML case file.")] = None,
    report: o.CaseReport = None,
    record: o.Record = None,
    from_folder: Annotated[Path | None, Option("--from", help="Draft a case file for this folder of exhibits.")] = None,
    output: Annotated[Path | None, Option("--output", "-o", help="Where the draft goes.")] = None,
    force: o.Force = False,
    model: o.Models = None,
    profile: o.Profile = None,
    as_json: o.Json = False,
) -> None:
    """Run a whole case from its file, or draft that file."""
    o.start_lava_early(profile if file else "native")
    result = lava_fvc.case(**o.given(locals()))
    from lava_fvc.results.comparison import Case

    if isinstance(result, Case):
        show(as_json, result.to_dict(), console().case(result))
        return
    exhibits = [{name: getattr(each, name) for name in ("number", "role", "file", "label")} for each in result.exhibits]
    lines = [
        f"Wrote {output}. Check each role, and fill in the case's fields.",
        *console().table([[*each.values()] for each in exhibits]),
    ]
    show(as_json, {"exhibits": exhibits}, lines)


def reference(
    manifest: o.Manifest,
    output: o.Output,
    like_known: Annotated[Path | None, Option(help="Propose the known side's condition from this exhibit.")] = None,
    like_questioned: Annotated[Path | None, Option(help="The same for the questioned side.")] = None,
    known_condition: Annotated[str | None, Option(help=_CONDITION)] = None,
    questioned_condition: Annotated[str | None, Option(help="The same for the questioned side.")] = None,
    description: Annotated[str | None, Option(help="Who the population is, in words for reports.")] = None,
    general: Annotated[bool, Option("--general", help="Cover many simulated conditions, not one case's.")] = False,
    known_channel: o.Channel = None,
    known_segments: o.Segments = None,
    known_speaker: o.Speaker = None,
    known_times: o.Times = None,
    known_raw_format: o.RawFormat = None,
    known_raw_rate: o.RawRate = None,
    questioned_channel: o.Channel = None,
    questioned_segments: o.Segments = None,
    questioned_speaker: o.Speaker = None,
    questioned_times: o.Times = None,
    questioned_raw_format: o.RawFormat = None,
    questioned_raw_rate: o.RawRate = None,
    seed: o.Seed = 0,
    allow_trained_speakers: o.AllowTrained = False,
    one_speaker: o.OneSpeaker = False,
    force: o.Force = False,
    model: o.Models = None,
    profile: o.Profile = None,
    as_json: o.Json = False,
) -> None:
    """Build a reference population for a case. Channels, segments and times are those of the two exhibits."""
    options = o.given(locals())
    o.start_lava_early(profile)
    for side in ("known", "questioned"):
        choices = o.take_choices(options, f"{side}_")
        if path := options[f"like_{side}"]:
            options[f"like_{side}"] = o.recording(path, **choices)
        elif any(choices.values()):
            raise InputError(f"A channel, segments or times choose from the exhibit of --like-{side}.")
    population = lava_fvc.reference(**options)
    values = {"speakers": population.speakers, "sha256": population.sha256, **population.details}
    show(as_json, values, console().population(population))


def verify(
    record: Annotated[Path, Argument(help="A case record.")],
    model: Annotated[list[str] | None, Option(help="A recorded model, if it has moved.")] = None,
    profile: o.Profile = None,
    as_json: o.Json = False,
) -> None:
    """Check a case record's hashes and reproduce its result."""
    o.start_lava_early(profile)
    result = lava_fvc.verify(record, model=model, profile=profile)
    show(as_json, result.to_dict(), console().verification(result))
    if not result.verified:
        raise SystemExit(1)


def workbench(
    folder: Annotated[Path, Argument(help="The case folder. An empty one offers an example.")] = Path(),
    also: Annotated[list[Path] | None, Option(help="Another folder that may be read, such as a corpus.")] = None,
    port: Annotated[int, Option(min=0, max=65535, help="Default: any free one.")] = 0,
    browser: Annotated[bool, Option(help="Open the page in the browser.")] = True,
    profile: o.Profile = None,
) -> None:
    """Work a case on a local page in the browser."""
    from lava_fvc.workbench import workbench

    workbench(folder, also=also or [], port=port, browser=browser, profile=profile)
