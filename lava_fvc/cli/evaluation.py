"""The commands that score and measure lists of trials."""

from pathlib import Path
from typing import Annotated

import lava_fvc
from lava_fvc.cli import options as o
from lava_fvc.cli.output import console, show
from lava_fvc.cli.signatures import Argument, Option


def score(
    trials: Annotated[Path, Argument(help="Lines of 'known questioned', with a VoxCeleb or Kaldi label or none.")],
    output: o.Output,
    root: Annotated[Path | None, Option(help="Paths are relative to this. Default: the list's folder.")] = None,
    reference: o.Reference = None,
    sex: o.Sex = None,
    one_speaker: o.OneSpeaker = False,
    different_speech: o.DifferentSpeech = False,
    scheduler: o.Scheduler = None,
    force: o.Force = False,
    model: o.Models = None,
    profile: o.Profile = None,
    as_json: o.Json = False,
) -> None:
    """Write 'known questioned score log10_lr' for each trial of a list."""
    o.start_lava_early("native" if scheduler else profile)
    values = lava_fvc.score(**o.given(locals())).to_dict()
    show(as_json, values, [f"Wrote {values['trials']} trials to {output}; {values['without_ratio']} have no ratio."])


def validate(
    manifest: Annotated[Path | None, Argument(help="A CSV manifest, a corpus folder or a stored population.")] = None,
    trials: Annotated[Path | None, Option(help="A labelled trial list, such as VoxCeleb's, in its place.")] = None,
    root: Annotated[Path | None, Option(help="Its paths are relative to this. Default: the list's folder.")] = None,
    reference: Annotated[
        str | None, Option(help="Test the ratios of this population, or of the 'bundled' one.")
    ] = None,
    sex: o.Sex = None,
    scores: Annotated[Path | None, Option(help="Another system's lines of 'known questioned score'.")] = None,
    report: o.Report = None,
    threshold: Annotated[float, Option(help="The log10 LR above which the screening decision is 1.")] = 0.0,
    split: o.Split = None,
    split_seed: o.SplitSeed = 0,
    allow_trained_speakers: o.AllowTrained = False,
    scheduler: o.Scheduler = None,
    force: o.Force = False,
    model: o.Models = None,
    profile: o.Profile = None,
    as_json: o.Json = False,
) -> None:
    """Measure a system on a labelled corpus or trial list, or give the validation of a stored population."""
    options = o.given(locals())
    o.start_lava_early("native" if scheduler or scores else profile)
    o.take_split(options)
    result = lava_fvc.validate(**options)
    show(as_json, result.to_dict(), console().validation(result))
