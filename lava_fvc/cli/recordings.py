"""The commands that look into recordings, and for leads among them."""

from pathlib import Path
from typing import Annotated

import lava_fvc
from lava_fvc.cli import options as o
from lava_fvc.cli.output import console, show
from lava_fvc.cli.signatures import Argument, Option


def inspect(
    audio: o.Audio,
    picture: Annotated[
        Path | None, Option("--picture", "-o", help="Draw waveform, spectrogram and rasters (PNG, PDF, SVG).")
    ] = None,
    textgrid: Annotated[Path | None, Option(help="Write the detected speech as a TextGrid.")] = None,
    extract: Annotated[Path | None, Option(help="Write a WAV file of exactly the speech that would be used.")] = None,
    cleaned: Annotated[Path | None, Option(help="Write a WAV file after noise reduction.")] = None,
    strength: Annotated[float, Option(min=0, max=1, help="The strength of that noise reduction.")] = 1.0,
    noise_clip: o.NoiseClip = None,
    channel: o.Channel = None,
    segments: o.Segments = None,
    speaker: o.Speaker = None,
    times: o.Times = None,
    raw_format: o.RawFormat = None,
    raw_rate: o.RawRate = None,
    allow_damaged: o.AllowDamaged = False,
    force: o.Force = False,
    model: o.Model = None,
    profile: o.Profile = None,
    as_json: o.Json = False,
) -> None:
    """Show a recording's quality and the speech that would be used."""
    options = o.given(locals())
    o.start_lava_early(profile, graphs=2 if picture else 1)  # Its rasters come from a graph of their own.
    recording = o.take_recording(options, "audio")
    result = lava_fvc.inspect(recording, **options)
    show(as_json, result.to_dict(), console().inspection(result))


def speakers(
    audio: o.Audio,
    output: Annotated[
        Path | None, Option("--output", "-o", help="Write labels: a .TextGrid, an .rttm or Audacity's .txt.")
    ] = None,
    count: Annotated[int | None, Option(min=1, help="The number of talkers, if it is known.")] = None,
    like: Annotated[str | None, Option(help="Times of one talker alone. That voice is labelled 'marked'.")] = None,
    picture: Annotated[Path | None, Option(help="Draw the turns (PNG, PDF, SVG).")] = None,
    segmentation: o.Segmentation = None,
    channel: o.Channel = None,
    times: o.Times = None,
    raw_format: o.RawFormat = None,
    raw_rate: o.RawRate = None,
    allow_damaged: o.AllowDamaged = False,
    force: o.Force = False,
    as_json: o.Json = False,
) -> None:
    """Find who speaks when in one recording."""
    options = o.given(locals())
    recording = o.take_recording(options, "audio")
    result = lava_fvc.speakers(recording, **options)
    show(as_json, result.to_dict(), console().talkers(result))


def enrol(
    source: o.Manifest,
    output: o.Output,
    append: Annotated[bool, Option("--append", help="Add to the gallery that the output already holds.")] = False,
    force: o.Force = False,
    one_speaker: o.OneSpeaker = False,
    scheduler: o.Scheduler = None,
    model: o.Model = None,
    profile: o.Profile = None,
    as_json: o.Json = False,
) -> None:
    """Enrol recordings in a gallery. Run it again to resume."""
    o.start_lava_early("native" if scheduler else profile)
    gallery = lava_fvc.enrol(**o.given(locals()))
    show(as_json, gallery.to_dict(), console().gallery(gallery, output))


def search(
    questioned: Annotated[list[Path], Argument(help="One or more questioned recordings.")],
    gallery: Annotated[Path, Argument(help="A gallery from enrol.")],
    top: Annotated[int, Option(min=1, help="How many candidates to list.")] = 20,
    output: Annotated[Path | None, Option("--output", "-o", help="Write the list as CSV.")] = None,
    channel: o.Channel = None,
    segments: o.Segments = None,
    speaker: o.Speaker = None,
    times: o.Times = None,
    raw_format: o.RawFormat = None,
    raw_rate: o.RawRate = None,
    allow_damaged: o.AllowDamaged = False,
    one_speaker: o.OneSpeaker = False,
    force: o.Force = False,
    model: o.Model = None,
    profile: o.Profile = None,
    as_json: o.Json = False,
) -> None:
    """Rank a gallery against each questioned voice, as an investigative lead."""
    options = o.given(locals())
    o.start_lava_early(profile)
    choices = o.take_choices(options)
    options["questioned"] = [o.recording(path, **choices) for path in questioned]
    rankings = lava_fvc.search(**options)
    assert isinstance(rankings, list)
    values = [each.to_dict() for each in rankings]
    show(as_json, values[0] if len(values) == 1 else {"searches": values}, console().rankings(rankings))


def link(
    source: o.Manifest,
    report: o.Report = None,
    false_links: Annotated[float, Option(help="How many false links to put up with. More finds more.")] = 0.5,
    one_speaker: o.OneSpeaker = False,
    force: o.Force = False,
    scheduler: o.Scheduler = None,
    model: o.Model = None,
    profile: o.Profile = None,
    as_json: o.Json = False,
) -> None:
    """Propose which recordings of a series share a voice, as investigative leads."""
    o.start_lava_early("native" if scheduler else profile)
    series = lava_fvc.link(**o.given(locals()))
    show(as_json, series.to_dict(), console().series(series))
