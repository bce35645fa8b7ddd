"""What one pass of a network tells of who speaks in each half second of a recording.

A lateral weight change adds up over steps, so that pass also gives the voiceprint of any set of stretches.
"""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lava_fvc.evidence.scoring import unit
from lava_fvc.extraction.clustering import halves, in_two, moments
from lava_fvc.extraction.talker_features import run_features
from lava_fvc.extraction.talker_space import TalkerSpace
from lava_fvc.network.encoders import EncoderState
from lava_fvc.network.lateral import LateralState, read_lateral
from lava_fvc.network.model import Model
from lava_fvc.network.simulation import Simulation
from lava_fvc.network.talker_detector import Trail

STRETCH_STEPS = 25
LEAST_STRETCHES = 4  # Of one talker.
LEVEL_UNIT = 32
_MOST_STRETCHES = 60  # More makes a difference between two groups no surer, since one talker's moods differ too.
_SAMPLED_STRETCHES = 480
_SURE = 0.8
_LEAST_SPREAD = 0.1
_EMPTY_BANDS = 8
_CHUNK_STEPS = 50_000


@dataclass(frozen=True, eq=False)
class Group:
    """The ``marked`` stretches of a recording, which may be one talker's."""

    patterns: Patterns
    marked: np.ndarray

    @cached_property
    def moments(self) -> tuple[int, np.ndarray, float]:
        return moments(self.patterns.stretches, self.marked)

    @cached_property
    def voiceprint(self) -> np.ndarray:
        return self.patterns.voiceprint(self.marked)


@dataclass(frozen=True)
class Division:
    """Each stretch's share in each of two talkers, and the stretches that are surely either's."""

    shares: np.ndarray
    groups: tuple[Group, Group]


class Patterns:
    """One recording's frames, with the ``trail`` that they left in ``model``. Without one, the network runs here.

    For each step, ``levels`` has the encoder's spikes, ``patterns`` a lateral layer's, and ``spikes`` the detector's.
    """

    def __init__(
        self, frames: Iterable[np.ndarray], model: Model, space: TalkerSpace, trail: Trail | None = None
    ) -> None:
        self.model = model
        self.space = space
        network = model.network
        if trail:
            self.levels = np.concatenate(list(map(EncoderState(network.encoder, network.front_end), frames)))
        else:
            simulation = Simulation(network, talkers=space.detector)
            self.levels = np.concatenate([simulation.advance(block).spikes[0] for block in frames])
            trail = Trail.join(simulation.trails)
        self.patterns = np.ascontiguousarray(trail.patterns, np.int16)
        self.spikes = _earlier(np.ascontiguousarray(trail.spikes, np.int8), space.lag_steps)

    def features(self, steps: int = STRETCH_STEPS) -> Iterator[np.ndarray]:
        """Yield blocks with a row for each whole run of ``steps``.

        A row has the means of the levels and patterns, then the means of their sizes, and then the firing rates.
        """
        pattern_scale = self.model.network.lateral[0].basis_scale * 2**self.space.detector.pattern_shift
        scale = np.concatenate([np.full(self.levels.shape[1], 1 / LEVEL_UNIT), pattern_scale]) / steps
        whole = len(self.levels) // steps * steps
        for first in range(0, whole, _CHUNK_STEPS):
            rows = slice(first, min(first + _CHUNK_STEPS, whole))
            yield run_features(self.levels[rows], self.patterns[rows], self.spikes[rows], steps, scale)

    def read_out(self, weights: np.ndarray, steps: int = STRETCH_STEPS) -> np.ndarray:
        """Apply a linear readout to each run of ``steps``."""
        return np.concatenate([block @ weights for block in self.features(steps)])

    @cached_property
    def stretches(self) -> np.ndarray:
        """Each stretch as a point in the talker space."""
        return self._readouts[:, :-1].copy()

    @property
    def female_log_odds(self) -> float:
        return round(float(self._readouts[:, -1].mean() + self.space.female[-1]), 3)

    @cached_property
    def _readouts(self) -> np.ndarray:
        return self.read_out(self.space.readouts)

    @cached_property
    def _is_narrow(self) -> bool:
        """Whether the top bands are empty, as on a telephone."""
        return bool(np.abs(self.levels[:_CHUNK_STEPS:4, -_EMPTY_BANDS:]).mean() < 3)

    def voiceprint(self, marked: np.ndarray) -> np.ndarray:
        """Give the marked stretches' whitened voiceprint, from the first lateral layer and any on the encoder."""
        chosen = np.flatnonzero(marked)
        chosen = chosen[:: len(chosen) // _SAMPLED_STRETCHES + 1]
        steps = (chosen[:, None] * STRETCH_STEPS + np.arange(STRETCH_STEPS)).ravel()
        rows = self.patterns[steps].astype(np.float32)
        changes = {0: (rows.T @ rows).astype(np.int64) << 2 * self.space.detector.pattern_shift}
        lateral = self.model.network.lateral
        for index, layer in enumerate(lateral):
            if layer.among == (0,):
                state = LateralState(layer, graded_input=True)
                state([self.levels[steps]])
                changes[index] = state.change
        whitened = self.model.scorer.whitened_part
        parts = [unit(whitened(read_lateral(lateral[index], change), index)) for index, change in changes.items()]
        return unit(np.concatenate(parts))

    def outline(self, first: Group, second: Group) -> np.ndarray:
        """Give what can be said of two groups without their voiceprints, which take far longer."""
        count, centre, scatter = first.moments
        other_count, other_centre, other_scatter = second.moments
        fewer, more = sorted(min(each, _MOST_STRETCHES) for each in (count, other_count))
        # Each direction counts as far as talkers differ in it by more than groups of this size do by chance.
        trust = self.space.between / (self.space.between + (2 / fewer + 2 / more))
        distance = math.log(trust @ (centre - other_centre) ** 2 + 1e-9)
        # A lively or acting talker varies more within a group, and so between two of their own.
        freedom = max(count + other_count - 2, 1)
        spread = math.log((scatter + other_scatter) / freedom / len(trust) + _LEAST_SPREAD)
        return np.array([fewer**-0.5, more**-0.5, self._is_narrow, 1.0, distance, spread])

    def contrast(self, first: Group, second: Group) -> np.ndarray:
        """Give what decides whether two groups are two people: their voiceprints' cosine, and their outline."""
        return np.append(first.voiceprint @ second.voiceprint, self.outline(first, second))

    def are_two(self, first: Group, second: Group, bar: float = 0.0) -> bool:
        """Tell whether two groups are clearly two people. A lower ``bar`` asks for less."""
        may_be = self.outline(first, second) @ self.space.may_be_two > bar
        return bool(may_be and self.contrast(first, second) @ self.space.two_talkers > bar)

    def divisions(self) -> Iterator[Division]:
        """Yield the likeliest divisions into two talkers."""
        between = self.space.between
        centred = self.stretches - self.stretches.mean(axis=0)
        tried: list[np.ndarray] = []
        for half in halves(centred, between):
            shares = in_two(centred, between, half, rounds=4)
            first, second = (shares > _SURE).T.copy()
            is_new = all(0.1 < np.abs(shares - earlier).mean() < 0.9 for earlier in tried)
            if min(first.sum(), second.sum()) >= LEAST_STRETCHES and is_new:
                tried.append(shares)
                yield Division(shares, (Group(self, first), Group(self, second)))


def _earlier(rows: np.ndarray, steps: int) -> np.ndarray:
    """Move rows back to the steps that caused them. The last ones stand in for those that never came."""
    return np.concatenate([rows[steps:], rows[-steps:]]) if 0 < steps <= len(rows) else rows
