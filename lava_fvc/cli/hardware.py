"""The commands that cost and export the network."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import lava_fvc
from lava_fvc.cli import options as o
from lava_fvc.cli.output import show
from lava_fvc.cli.signatures import Argument, Option


class Target(StrEnum):
    nir = "nir"
    lava = "lava"


def cost(
    audio: Annotated[Path, Argument(help="A recording to run.")],
    profile: Annotated[str, Option(help="A bundled profile or a TOML file.")] = "loihi2",
    report: o.Report = None,
    channel: o.Channel = None,
    allow_damaged: o.AllowDamaged = False,
    model: o.OwnModel = None,
    force: o.Force = False,
    as_json: o.Json = False,
) -> None:
    """Count operations, map the network onto a chip and estimate energy."""
    from lava_fvc.reports.cost import lines

    recording = lava_fvc.Recording(audio, channel=channel, allow_damaged=allow_damaged)
    result = lava_fvc.cost(recording, profile=profile, report=report, model=model, force=force)
    show(as_json, result.to_dict(), lines(result))


def export(
    output: Annotated[Path, Option("--output", "-o", help="The file to write, or for lava the folder.")],
    to: Annotated[Target, Option(help="A NIR graph, or a bundle for unchanged Lava.")] = Target.nir,
    check_with: Annotated[
        Path | None, Option(help="The recording whose spikes the bundle must give. Default: an example.")
    ] = None,
    channel: o.Channel = None,
    allow_damaged: o.AllowDamaged = False,
    model: o.OwnModel = None,
    force: o.Force = False,
    as_json: o.Json = False,
) -> None:
    """Write the layers as a NIR graph, or as a bundle that runs on Lava alone."""
    recording = lava_fvc.Recording(check_with, channel=channel, allow_damaged=allow_damaged) if check_with else None
    lost = lava_fvc.export(output, to=to.value, check_with=recording, model=model, force=force)
    heading = "NIR cannot express:" if to == Target.nir else "Its run.py checks every spike. It leaves out:"
    show(as_json, {"not_expressed": lost}, [f"Wrote {output}. {heading}", *(f"- {each}" for each in lost)])
