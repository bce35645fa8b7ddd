"""The researcher's commands."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import lava_fvc
from lava_fvc.cli import options as o
from lava_fvc.cli.output import show, table


def score(
    trials: Annotated[Path, Argument(help="Lines of 'known questioned', with a VoxCeleb or Kaldi label or none.")],
    output: o.Output,
    root: Annotated[Path | None, Option(help="Paths are relative to this. Default: the list's folder.")] = None,
    reference: o.Reference = None,
    scheduler: o.Scheduler = None,
    model: o.Model = None,
    profile: o.Profile = None,
    as_json: o.Json = False,
) -> None:
    """Write 'known questioned score log10_lr' for each trial of a list."""
    o.start_lava_early("native" if scheduler else profile)
    values = lava_fvc.score(
        trials, output, root=root, reference=reference, scheduler=scheduler, model=model, profile=profile
    ).to_dict()
    show(as_json, values, [f"Wrote {values['trials']} trials to {output}; {values['without_ratio']} have no ratio."])


def validate(
    manifest: o.Manifest,
    scores: Annotated[Path | None, Option(help="Another system's lines of 'known questioned score'.")] = None,
    report: o.Report = None,
    threshold: o.Threshold = 0.0,
    split: o.Split = None,
    split_seed: o.SplitSeed = 0,
    allow_trained_speakers: o.AllowTrained = False,
    scheduler: o.Scheduler = None,
    model: o.Model = None,
    profile: o.Profile = None,
    as_json: o.Json = False,
) -> None:
    """Measure a system on a labelled corpus, with cross-validated calibration."""
    o.start_lava_early("native" if scheduler or scores else profile)
    result = lava_fvc.validate(
        o.corpus(manifest, split, split_seed),
        scores=scores,
        report=report,
        threshold=threshold,
        allow_trained_speakers=allow_trained_speakers,
        scheduler=scheduler,
        model=model,
        profile=profile,
    )
    shares = ", ".join(f"{name.replace('_', ' ')} {share:.1%}" for name, share in vars(result.confusion).items())
    screening = f"Screening at log10 LR > {threshold:g}, class-balanced: {shares}."
    show(as_json, result.to_dict(), [f"{result.summary}.", *table(result.rows()), screening, *result.notes])


def train(
    manifest: o.Manifest,
    output: o.Output,
    preset: Annotated[str, Option(help="default, paper, som, ann or a TOML file.")] = "default",
    steps: Annotated[int | None, Option(min=1, help="Overrides the preset's gradient steps.")] = None,
    seed: o.Seed = 0,
    noise: Annotated[Path | None, Option(help="A folder of noise recordings, for augmentation.")] = None,
    rooms: Annotated[Path | None, Option(help="A folder of impulse responses, for augmentation.")] = None,
    init: Annotated[str | None, Option(help="A model of the same shape, for initial weights.")] = None,
    work: Annotated[Path | None, Option(help="Keep prepared speech and checkpoints in this folder.")] = None,
    split: o.Split = None,
    split_seed: o.SplitSeed = 0,
    profile: o.Profile = None,
    as_json: o.Json = False,
) -> None:
    """Train a model. Run it again to resume."""
    from lava_fvc.parallel import keep_freed_memory

    keep_freed_memory()
    corpus = o.corpus(manifest, split, split_seed)
    model = lava_fvc.train(
        corpus,
        output,
        preset=preset,
        steps=steps,
        seed=seed,
        noise=noise,
        rooms=rooms,
        init=init,
        work=work,
        profile=profile,
    )
    lines = [f"Wrote {output}. It gives ratios once it has a population from `lava-fvc reference`."]
    show(as_json, {"name": model.name, "sha256": model.sha256, "speakers": len(corpus.speakers)}, lines)


def cost(
    audio: Annotated[Path, Argument(help="A recording to run.")],
    profile: Annotated[str, Option(help="A bundled profile or a TOML file.")] = "loihi2",
    report: o.Report = None,
    channel: o.Channel = None,
    model: o.Model = None,
    as_json: o.Json = False,
) -> None:
    """Count operations, map the network onto a chip and estimate energy."""
    result = lava_fvc.cost(lava_fvc.Recording(audio, channel=channel), profile=profile, report=report, model=model)
    values = result.to_dict()
    show(as_json, values, [*table(result.stage_rows()), "", *table(result.summary_rows()), "", values["note"]])


def export(output: o.Output, model: o.Model = None, as_json: o.Json = False) -> None:
    """Write the LIF layers as a NIR graph."""
    lost = lava_fvc.export(output, model=model)
    show(as_json, {"not_expressed": lost}, [f"Wrote {output}. NIR cannot express:", *(f"- {each}" for each in lost)])
