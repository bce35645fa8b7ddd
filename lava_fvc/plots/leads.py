"""Plots of who speaks: within a recording, and across a series."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Rectangle

from lava_fvc.labels.segments import DOUBTFUL, OVERLAP
from lava_fvc.plots.style import DIFFERENT, NEUTRAL, TALKERS, axes, drawable
from lava_fvc.results.leads import Series
from lava_fvc.results.recordings import Talkers

_MOST_NAMES = 40
_NOBODY = {OVERLAP: "several at once", DOUBTFUL: "doubtful"}


def turns(talkers: Talkers, ax: Axes | None = None) -> Axes:
    """Draw a row of turns for each talker. Overlapping and doubtful speech get grey rows below them."""
    people = [label for label in talkers.seconds if label not in _NOBODY]
    labels = people + [label for label in _NOBODY if label in talkers.seconds]
    ax = axes(ax, xlabel="Time (s)", xlim=(0, talkers.speech.source.duration_s), ylim=(len(labels) - 0.5, -0.5))
    for row, label in enumerate(labels):
        spans = [(turn.start_s, turn.end_s - turn.start_s) for turn in talkers.turns if turn.label == label]
        colour = NEUTRAL if label in _NOBODY else TALKERS[row % len(TALKERS)]
        hatch = "////" if label == OVERLAP else None
        ax.broken_barh(spans, (row - 0.4, 0.8), facecolor=colour, hatch=hatch, hatchcolor="white", lw=0)
    if len(people) < len(labels):
        ax.axhline(len(people) - 0.5, color=NEUTRAL, linewidth=0.5)
    ax.set_yticks(range(len(labels)), [_NOBODY.get(label, label) for label in labels])
    return ax


def score_matrix(series: Series, ax: Axes | None = None) -> Axes:
    """Draw each recording's score against each other one, with the groups outlined."""
    ax = axes(ax)
    scores = series.scores.astype(np.float32)
    np.fill_diagonal(scores, np.nan)
    shown = ax.imshow(scores, cmap="Blues", vmin=float(np.nanmedian(scores)), vmax=1.5 * max(series.threshold, 1))
    ax.figure.colorbar(shown, ax=ax, label="Score", shrink=0.7).ax.axhline(series.threshold, color=DIFFERENT)
    start = -0.5
    for size in map(len, series.groups):
        width = 1.5 if len(scores) < 200 else 0.2
        ax.add_patch(Rectangle((start, start), size, size, fill=False, color=DIFFERENT, linewidth=width))
        start += size
    if len(scores) <= _MOST_NAMES:
        names = [drawable(name if len(name) <= 28 else f"...{name[-25:]}") for name in series.names]
        ax.set_yticks(range(len(names)), names, fontsize="x-small", parse_math=False)
        ax.set_xticks(range(len(names)), names, fontsize="x-small", parse_math=False, rotation=90)
    return ax
