"""The commands that train a network and watch it live."""

import json
from pathlib import Path
from typing import Annotated

import lava_fvc
from lava_fvc.cli import options as o
from lava_fvc.cli.output import console, show
from lava_fvc.cli.signatures import Argument, Option


def train(
    manifest: o.Manifest,
    output: o.Output,
    preset: Annotated[str, Option(help="default, paper, som, ann or a TOML file.")] = "default",
    steps: Annotated[int | None, Option(min=1, help="Overrides the preset's gradient steps.")] = None,
    seed: o.Seed = 0,
    noise: Annotated[Path | None, Option(help="A folder of noise recordings, for augmentation.")] = None,
    rooms: Annotated[Path | None, Option(help="A folder of impulse responses, for augmentation.")] = None,
    music: Annotated[Path | None, Option(help="A folder of music, to put behind speech.")] = None,
    init: Annotated[str | None, Option(help="A model of the same shape, for initial weights.")] = None,
    work: Annotated[Path | None, Option(help="Keep prepared speech and checkpoints in this folder.")] = None,
    split: o.Split = None,
    split_seed: o.SplitSeed = 0,
    scheduler: o.Scheduler = None,
    force: o.Force = False,
    profile: o.Profile = None,
    as_json: o.Json = False,
) -> None:
    """Train a model. Run it again to resume."""
    options = o.given(locals())
    from lava_fvc.parallel import keep_freed_memory

    keep_freed_memory()
    o.take_split(options)
    corpus = lava_fvc.read_corpus(options.pop("manifest"))
    model = lava_fvc.train(corpus, **options)
    lines = [f"Wrote {output}. It gives ratios once it has a population from `lava-fvc reference`."]
    show(as_json, {"name": model.name, "sha256": model.sha256, "speakers": len(corpus.speakers)}, lines)


def monitor(
    known: Annotated[Path, Argument(help="A recording of the known voice.")],
    source: Annotated[Path, Argument(help="A pipe, a file that may be growing, or - for standard input.")],
    every: Annotated[float, Option(help="Seconds of audio between two scores.")] = 0.1,
    window: Annotated[float | None, Option(help="Score only about the last so many seconds of speech.")] = None,
    wait: Annotated[float, Option(help="A file has ended once it has not grown for so many seconds.")] = 3.0,
    channel: o.Channel = None,
    raw_format: o.RawFormat = None,
    raw_rate: o.RawRate = None,
    known_channel: o.Channel = None,
    known_segments: o.Segments = None,
    known_speaker: o.Speaker = None,
    known_times: o.Times = None,
    model: o.OwnModel = None,
    as_json: Annotated[bool, Option("--json", help="Print one JSON object on each line.")] = False,
) -> None:
    """Give running scores of a live source against a known voice. They are not likelihood ratios."""
    options = o.given(locals())
    voice = o.take_recording(options, "known", "known_")
    live = o.take_recording(options, "source")
    for update in lava_fvc.monitor(voice, live, every_s=every, window_s=window, wait_s=wait, model=model):
        print(json.dumps(update.to_dict()) if as_json else console().update(update), flush=True)
