"""The examiner's commands."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Exit, Option

import lava_fvc
from lava_fvc.cli import options as o
from lava_fvc.cli.output import show, table
from lava_fvc.errors import InputError

if TYPE_CHECKING:
    from lava_fvc.casework.comparison import Comparison

_EACH = "With several known recordings, give it once for each, or - for none."
_CONDITION = "Simulate a condition, such as band=300-3400,codec=gsm,noise=babble,snr=15,room=0.4,duration=10."


def compare(
    known: Annotated[list[Path], Argument(help="One or more recordings of the known speaker, which are pooled.")],
    questioned: Annotated[Path, Argument(help="The questioned recording.")],
    reference: o.Reference = None,
    report: Annotated[Path | None, Option(help="Write an HTML report, with the case record beside it.")] = None,
    record: Annotated[Path | None, Option(help="Write the JSON case record here.")] = None,
    case: Annotated[str, Option(help="A case name or number for the report.")] = "",
    threshold: o.Threshold = 0.0,
    scale: Annotated[Path | None, Option(help="A TOML file of verbal equivalents.")] = None,
    known_channel: Annotated[list[str] | None, Option(help=f"The channel, counting from 1. {_EACH}")] = None,
    known_segments: Annotated[list[str] | None, Option(help=f"A TextGrid, Audacity or RTTM file. {_EACH}")] = None,
    known_speaker: Annotated[list[str] | None, Option(help=f"The label or tier in the segments. {_EACH}")] = None,
    known_times: Annotated[list[str] | None, Option(help=f"Time ranges, such as 12-24,1:05-1:30. {_EACH}")] = None,
    known_noise_clip: Annotated[list[str] | None, Option(help=f"Noise alone, for noise reduction. {_EACH}")] = None,
    questioned_channel: o.Channel = None,
    questioned_segments: o.Segments = None,
    questioned_speaker: o.Speaker = None,
    questioned_times: o.Times = None,
    questioned_noise_clip: o.NoiseClip = None,
    allow_damaged: o.AllowDamaged = False,
    model: o.Model = None,
    profile: o.Profile = None,
    as_json: o.Json = False,
) -> None:
    """Give a likelihood ratio for a known and a questioned recording."""
    o.start_lava_early(profile)
    given = {"channel": known_channel, "segments": known_segments, "speaker": known_speaker, "times": known_times}
    columns = [
        _one_each(name, values, len(known)) for name, values in (given | {"noise-clip": known_noise_clip}).items()
    ]
    recordings: list[Any] = []
    for path, channel, segments, speaker, times, clip in zip(known, *columns, strict=True):
        if channel is not None and not channel.isdecimal():
            raise InputError(f"{path}: {channel!r} is not a channel. Channels count from 1.")
        number = None if channel is None else int(channel)
        recordings.append(
            o.recording(path, number, segments, speaker, times, allow_damaged, Path(clip) if clip else None)
        )
    choices = (questioned_channel, questioned_segments, questioned_speaker, questioned_times)
    result = lava_fvc.compare(
        recordings,
        o.recording(questioned, *choices, allow_damaged, questioned_noise_clip),
        reference=reference,
        report=report,
        record=record,
        threshold=threshold,
        scale=scale,
        case=case,
        model=model,
        profile=profile,
    )
    show(as_json, result.to_dict(), _comparison_lines(result))


def _one_each(name: str, values: list[str] | None, count: int) -> list[str | None]:
    if values and len(values) != count:
        raise InputError(f"Give --known-{name} once for each of the {count} known recordings, with - for none.")
    return [None if value == "-" else value for value in values or ["-"] * count]


def _comparison_lines(result: "Comparison") -> Iterator[str]:
    rows = []
    if result.log10_lr is not None and result.interval:
        low, high = result.interval
        held = "; held at the limit of what the reference data can support" if result.bounded else ""
        interval = f"95% interval {low:+.2f} to {high:+.2f}"
        yield f"Likelihood ratio {result.ratio} (log10 LR {result.log10_lr:+.2f}, {interval}{held})"
        rows.append(["In words", f"{result.verbal}"])
    yield from (result.meaning, "")
    rows.append(["Population", result.basis or "none"])
    for role, side in (("Known", result.known), ("Questioned", result.questioned)):
        for speech in side.speech:
            damage = f"; damaged: {speech.source.damage}" if speech.source.damage else ""
            rows.append([role, f"{speech.recording.name}: {speech.quality}{damage}"])
    rows.append(["Score", f"{result.score:.3f}, from the model {result.model.name} on {result.profile}"])
    if result.decision is not None:
        rows.append(["Screening", f"{result.decision} at log10 LR > {result.threshold:g}; an aid, not a finding"])
    yield from table(rows)


def inspect(
    audio: Annotated[Path, Argument(help="The recording.")],
    picture: Annotated[
        Path | None, Option("--picture", "-o", help="Draw waveform, spectrogram and rasters (PNG, PDF, SVG).")
    ] = None,
    textgrid: Annotated[Path | None, Option(help="Write the detected speech as a TextGrid.")] = None,
    cleaned: Annotated[Path | None, Option(help="Write a WAV file after noise reduction.")] = None,
    strength: Annotated[float, Option(min=0, max=1, help="The strength of that noise reduction.")] = 1.0,
    noise_clip: o.NoiseClip = None,
    channel: o.Channel = None,
    segments: o.Segments = None,
    speaker: o.Speaker = None,
    times: o.Times = None,
    allow_damaged: o.AllowDamaged = False,
    model: o.Model = None,
    profile: o.Profile = None,
    as_json: o.Json = False,
) -> None:
    """Show a recording's quality and the speech that would be used."""
    o.start_lava_early(profile)
    recording = o.recording(audio, channel, segments, speaker, times, allow_damaged, noise_clip)
    result = lava_fvc.inspect(
        recording, picture=picture, textgrid=textgrid, cleaned=cleaned, strength=strength, model=model, profile=profile
    )
    usable = f"no: {result.problem}" if result.problem else "yes"
    show(as_json, result.to_dict(), table([("SHA-256", result.sha256), *result.speech.rows(), ("Usable", usable)]))


def reference(
    manifest: o.Manifest,
    output: o.Output,
    known_condition: Annotated[str | None, Option(help=_CONDITION)] = None,
    questioned_condition: Annotated[str | None, Option(help="The same for the questioned side.")] = None,
    description: Annotated[str | None, Option(help="Who the population is, in words for reports.")] = None,
    general: Annotated[bool, Option("--general", help="Cover many simulated conditions, not one case's.")] = False,
    seed: o.Seed = 0,
    allow_trained_speakers: o.AllowTrained = False,
    model: o.Model = None,
    profile: o.Profile = None,
    as_json: o.Json = False,
) -> None:
    """Build a reference population for a case."""
    o.start_lava_early(profile)
    population = lava_fvc.reference(
        manifest,
        output,
        known_condition=known_condition,
        questioned_condition=questioned_condition,
        description=description,
        general=general,
        seed=seed,
        allow_trained_speakers=allow_trained_speakers,
        model=model,
        profile=profile,
    )
    lines = [f"Wrote {output}: {population.speakers} speakers, {len(population.voiceprints)} voiceprints."]
    if measures := population.details.get("validation"):
        lines += [f"It covers {stratum.role} recordings with {stratum}." for stratum in population.strata]
        lines.append("Cross-validated: EER {eer:.1%}, Cllr {cllr:.3f}, Cllr_min {cllr_min:.3f}.".format(**measures))
    show(as_json, {"speakers": population.speakers, "sha256": population.sha256, **population.details}, lines)


def verify(
    record: Annotated[Path, Argument(help="A case record.")],
    model: Annotated[str | None, Option(help="The recorded model, if it has moved.")] = None,
    profile: o.Profile = None,
    as_json: o.Json = False,
) -> None:
    """Check a case record's hashes and reproduce its result."""
    o.start_lava_early(profile)
    result = lava_fvc.verify(record, model=model, profile=profile)
    verdict = "Verified: the hashes agree and the result was reproduced." if result.verified else "Not verified:"
    show(
        as_json,
        result.to_dict(),
        [verdict, *(f"- {each}" for each in result.changes), *(f"Note: {each}" for each in result.notes)],
    )
    if not result.verified:
        raise Exit(1)


def enrol(
    source: o.Manifest,
    output: o.Output,
    scheduler: o.Scheduler = None,
    model: o.Model = None,
    profile: o.Profile = None,
    as_json: o.Json = False,
) -> None:
    """Enrol recordings in a gallery. Run it again to resume."""
    o.start_lava_early("native" if scheduler else profile)
    gallery = lava_fvc.enrol(source, output, scheduler=scheduler, model=model, profile=profile)
    summary = f"Enrolled {len(gallery.rows)} recordings in {output}; {len(gallery.unusable)} could not be used."
    show(as_json, gallery.to_dict(), [summary, *(f"- {each}" for each in gallery.unusable)])


def search(
    questioned: Annotated[Path, Argument(help="The questioned recording.")],
    gallery: Annotated[Path, Argument(help="A gallery from enrol.")],
    top: Annotated[int, Option(min=1, help="How many candidates to list.")] = 20,
    output: Annotated[Path | None, Option("--output", "-o", help="Write the list as CSV.")] = None,
    channel: o.Channel = None,
    segments: o.Segments = None,
    speaker: o.Speaker = None,
    times: o.Times = None,
    allow_damaged: o.AllowDamaged = False,
    model: o.Model = None,
    profile: o.Profile = None,
    as_json: o.Json = False,
) -> None:
    """Rank a gallery against one voice, as an investigative lead."""
    o.start_lava_early(profile)
    recording = o.recording(questioned, channel, segments, speaker, times, allow_damaged)
    values = (
        result := lava_fvc.search(recording, gallery, top=top, output=output, model=model, profile=profile)
    ).to_dict()
    rows = [
        [
            str(each.rank),
            f"{each.score:.2f}",
            each.speaker,
            each.name + " (the questioned file itself)" * each.same_file,
        ]
        for each in result.candidates
    ]
    show(as_json, values, [values["purpose"], *table([["Rank", "Score", "Speaker", "Recording"], *rows])])
