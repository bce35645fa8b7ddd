"""Finding speech that two recordings share, even after trimming, added noise, a room or another codec.

Their spectral changes are correlated at every lag, over the steps at which both hold speech. A copy keeps one lag for
as long as it lasts, where a speaker who says the same words again drifts. So a weak correlation counts if it is long.
"""

from collections.abc import Sequence
from functools import cache

import numpy as np

from lava_fvc.jit import helper, kernel_using
from lava_fvc.network import lanes
from lava_fvc.network.front_end import FrontEnd
from lava_fvc.network.lanes import load, repeat, store
from lava_fvc.parallel import cores, map_in_threads
from lava_fvc.speech.finding import Speech

kernel = kernel_using(lanes.__file__)
_BAND_HZ = (350, 3200)  # What a telephone leaves.
_GROUPS = 10
_CHANGE_STEPS = 3
_LARGEST_CHANGE = 25
_PROBE_STEPS = 100
_PROBES = 24
# The shares of a change that the group below and the step before predict. What all speech shares is no sign of a copy.
_FROM_GROUP_BELOW = 0.85
_FROM_STEP_BEFORE = 0.5
_FAINT_CHANGE = 6
_BLOCK_STEPS = 25
_FEWEST_BLOCKS = 3
_FEWEST_STEPS = 40
_LAGS_AT_ONCE = 256
_LANES = 64
# A match's strength is its correlation times the root of its steps of speech. docs/inputs.md gives the margin.
COPY_STRENGTH = 4.2
_LEAST_CORRELATION = 0.15
_PAIRS_AT_ONCE = 64
_ENERGY = _GROUPS  # The rows that follow the groups in a table of changes.
_IS_SPEECH = _GROUPS + 1


def fingerprint(speech: Speech, *, limit_s: float = np.inf) -> np.ndarray:
    """Return how the spectrum's shape changes across three steps, for each step from the first of speech to the last.

    It is zero outside speech. References store parts of it, so its definition cannot change.
    """
    edges = _group_edges(speech.front_end)
    all_steps = speech.steps - speech.steps[0]
    changes = np.zeros((all_steps[-1] + 1, _GROUPS), np.int8)
    done = 0
    for block in speech.levels:
        _fill_changes(block, edges, all_steps[done : done + len(block)], changes)
        done += len(block)
    return changes[: int(min(limit_s / speech.front_end.step_s, len(changes)))].copy()


def shared_steps(first: np.ndarray, second: np.ndarray, most: int = _PROBES) -> tuple[int, int] | None:
    """Return a step in each of two fingerprints at which they hold the same utterance, if one is found.

    Up to ``most`` stretches of two seconds, spread over the one with less speech, are sought throughout the other.
    """
    strength, step, other_step = strongest_match(first, second, most)
    return (step, other_step) if strength > COPY_STRENGTH else None


def strongest_match(first: np.ndarray, second: np.ndarray, most: int = _PROBES) -> tuple[float, int, int]:
    """Return the strength of the best match between two fingerprints, and a step in each that it covers."""
    if np.count_nonzero(first) > np.count_nonzero(second):
        strength, step, other_step = strongest_match(second, first, most)
        return strength, other_step, step
    return _strongest_match(_table(first), _spread(np.flatnonzero(first.any(axis=1)), most), _table(second))


def are_copies(fingerprints: Sequence[np.ndarray], pairs: np.ndarray) -> np.ndarray:
    """Tell for each row of ``pairs``, which holds two indices of ``fingerprints``, whether they share an utterance."""

    def search(some: np.ndarray) -> list[bool]:
        return [shared_steps(fingerprints[first], fingerprints[second]) is not None for first, second in some]

    distinct, position = np.unique(np.sort(pairs, axis=1), axis=0, return_inverse=True)
    parts = [distinct[start : start + _PAIRS_AT_ONCE] for start in range(0, len(distinct), _PAIRS_AT_ONCE)]
    return np.array([found for part in map_in_threads(search, parts, cores()) for found in part], bool)[position]


def probes_of(changes: np.ndarray, most: int = _PROBES) -> tuple[np.ndarray, np.ndarray]:
    """Return short probes from a fingerprint, of shape (probes, steps, groups), and the step at which each starts.

    Each is the stretch with the most speech in its part of the recording.
    """
    padded = np.pad(changes, ((0, _PROBE_STEPS), (0, 0)))
    spoken = np.cumsum(np.r_[0, padded.any(axis=1)])
    in_probe = (spoken[_PROBE_STEPS:] - spoken[:-_PROBE_STEPS])[: max(len(changes) - _PROBE_STEPS, 0) + 1]
    candidates = np.flatnonzero(in_probe >= min(_FEWEST_STEPS, in_probe.max()))
    parts = np.array_split(candidates, min(most, -(-len(candidates) // _BLOCK_STEPS)))
    starts = np.array([part[np.argmax(in_probe[part])] for part in parts])
    return padded[starts[:, None] + np.arange(_PROBE_STEPS)], starts


def find_probes(probes: np.ndarray, changes: np.ndarray) -> tuple[int, int] | None:
    """Return a probe that occurs in a fingerprint and a step at which it does, if any does."""
    table = _table(changes)
    for index, probe in enumerate(probes):
        strength, _, step = _strongest_match(_table(probe), np.flatnonzero(probe.any(axis=1)), table)
        if strength > COPY_STRENGTH:
            return index, step
    return None


@cache
def _group_edges(front_end: FrontEnd) -> np.ndarray:
    """Return the first band of each group, and the band after the last."""
    bands = np.flatnonzero((front_end.centres_hz > _BAND_HZ[0]) & (front_end.centres_hz < _BAND_HZ[1]))
    return np.r_[bands[np.linspace(0, len(bands), _GROUPS, endpoint=False).astype(int)], bands[-1] + 1]


def _spread(spoken: np.ndarray, most: int) -> np.ndarray:
    """Return all of the steps, or ``most`` runs of them that are evenly spread."""
    if len(spoken) <= most * _PROBE_STEPS:
        return spoken
    starts = np.linspace(0, len(spoken) - _PROBE_STEPS, most).astype(int)
    return spoken[(starts[:, None] + np.arange(_PROBE_STEPS)).ravel()]


@kernel
def _fill_changes(levels: np.ndarray, edges: np.ndarray, steps: np.ndarray, changes: np.ndarray) -> None:
    """Fill the rows ``steps`` of a fingerprint. The order of these float32 operations is part of its definition."""
    groups = np.empty((len(levels), _GROUPS), np.float32)
    change = np.empty(_GROUPS, np.float32)
    for row in range(len(levels)):
        for group in range(_GROUPS):
            total = np.int64(levels[row, edges[group]])
            for band in range(np.uint64(edges[group] + 1), np.uint64(edges[group + 1])):
                total += levels[row, band]
            groups[row, group] = np.float32(total * _GROUPS) / np.float32(edges[-1] - edges[0])
        if row < _CHANGE_STEPS or steps[row] - steps[row - _CHANGE_STEPS] != _CHANGE_STEPS:
            continue
        for group in range(_GROUPS):
            change[group] = groups[row, group] - groups[row - _CHANGE_STEPS, group]
        low = (change[0] + change[1]) + (change[2] + change[3])
        high = (change[4] + change[5]) + (change[6] + change[7])
        mean = (low + high + change[8] + change[9]) / np.float32(_GROUPS)
        for group in range(_GROUPS):
            changes[steps[row], group] = min(max(int(change[group] - mean), -_LARGEST_CHANGE), _LARGEST_CHANGE)


@kernel
def _table(changes: np.ndarray) -> np.ndarray:
    """Whiten a fingerprint into a row for each group, one of energy and one that marks speech.

    Each step gets about the same size, so that one onset in a silence cannot pass for an utterance. The rows have a
    margin of zeros on each side.
    """
    table = np.zeros((_GROUPS + 2, len(changes) + 2 * _LAGS_AT_ONCE), np.float32)
    before = np.zeros(_GROUPS, np.float32)
    white = np.zeros(_GROUPS, np.float32)
    for step in range(len(changes)):
        is_speech = False
        energy = 0.0
        for group in range(_GROUPS):
            change = changes[step, group]
            is_speech |= change != 0
            across = change - _FROM_GROUP_BELOW * changes[step, group - 1] if group else 0.5 * change
            white[group] = across - _FROM_STEP_BEFORE * before[group]
            before[group] = across
            energy += white[group] ** 2
        if is_speech:
            scale = 1 / (np.sqrt(energy) + _FAINT_CHANGE)
            for group in range(_GROUPS):
                table[group, _LAGS_AT_ONCE + step] = white[group] * scale
            table[_ENERGY, _LAGS_AT_ONCE + step] = energy * scale**2
            table[_IS_SPEECH, _LAGS_AT_ONCE + step] = 1
    return table


@kernel
def _strongest_match(first: np.ndarray, steps: np.ndarray, second: np.ndarray) -> tuple[float, int, int]:
    """Search the table ``second`` for runs of ``steps`` of the table ``first``, at every lag."""
    best = (0.0, 0, 0)
    if len(steps) < _FEWEST_STEPS:
        return best
    blocks = -(-len(steps) // _BLOCK_STEPS)
    length = second.shape[1] - 2 * _LAGS_AT_ONCE
    sums = np.zeros((blocks + 1, 4, _LAGS_AT_ONCE), np.float32)
    strengths = np.zeros(_LAGS_AT_ONCE, np.float32)
    for lag in range(-steps[-1], length - steps[0], _LAGS_AT_ONCE):
        first_block = np.searchsorted(steps, -lag - _LAGS_AT_ONCE + 1) // _BLOCK_STEPS
        end_block = -(-np.searchsorted(steps, length - lag) // _BLOCK_STEPS)
        sums[first_block] = 0
        for block in range(first_block, end_block):
            own = steps[block * _BLOCK_STEPS : (block + 1) * _BLOCK_STEPS]
            _add_block(first, own, second, lag, sums[block], sums[block + 1])
        width = _FEWEST_BLOCKS
        while first_block < end_block:
            stride = width // _FEWEST_BLOCKS
            for start in range(first_block, max(end_block - width, first_block) + stride, stride):
                end = min(start + width, end_block)
                if start < end and _any_stronger(sums[start], sums[end], best[0], strengths):
                    shift = int(np.argmax(strengths))
                    block = start + int(np.argmax(sums[start + 1 : end + 1, 0, shift] - sums[start:end, 0, shift]))
                    step = max(steps[block * _BLOCK_STEPS], -lag - shift)
                    best = (float(np.sqrt(strengths[shift])), step, step + lag + shift)
            if width >= end_block - first_block:
                break
            width *= 2
    return best


@helper
def _add_block(
    first: np.ndarray, steps: np.ndarray, second: np.ndarray, lag: int, before: np.ndarray, sums: np.ndarray
) -> None:
    """Add to running sums, for each lag from ``lag`` on: the products, each side's energy, and the common steps."""
    width = second.shape[1]
    for shift in range(0, _LAGS_AT_ONCE, _LANES):
        products = load(before, shift, _LANES)
        own_energy = load(before, _LAGS_AT_ONCE + shift, _LANES)
        other_energy = load(before, 2 * _LAGS_AT_ONCE + shift, _LANES)
        common = load(before, 3 * _LAGS_AT_ONCE + shift, _LANES)
        for step in steps:
            own = _LAGS_AT_ONCE + step
            at = own + lag + shift
            if not _LAGS_AT_ONCE - _LANES < at < width - _LAGS_AT_ONCE:
                continue
            for group in range(_GROUPS):
                value = repeat(load(first, group * first.shape[1] + own, 1), _LANES)
                products += value * load(second, group * width + at, _LANES)
            is_speech = load(second, _IS_SPEECH * width + at, _LANES)
            own_energy += repeat(load(first, _ENERGY * first.shape[1] + own, 1), _LANES) * is_speech
            other_energy += load(second, _ENERGY * width + at, _LANES)
            common += is_speech
        store(sums, shift, products)
        store(sums, _LAGS_AT_ONCE + shift, own_energy)
        store(sums, 2 * _LAGS_AT_ONCE + shift, other_energy)
        store(sums, 3 * _LAGS_AT_ONCE + shift, common)


@helper
def _any_stronger(start: np.ndarray, end: np.ndarray, strength: float, squares: np.ndarray) -> bool:
    """Put each lag's squared strength between two running sums into ``squares``, and compare them with ``strength``."""
    least = np.float32(_LEAST_CORRELATION**2)
    to_beat = np.float32(strength**2)
    stronger = np.int32(0)
    for shift in range(_LAGS_AT_ONCE):
        product = end[0, shift] - start[0, shift]
        energies = (end[1, shift] - start[1, shift]) * (end[2, shift] - start[2, shift])
        common = end[3, shift] - start[3, shift]
        square = product * abs(product) / (energies + np.float32(1e-3))
        counts = (common >= np.float32(_FEWEST_STEPS)) & (square > least)
        squares[shift] = square * common if counts else np.float32(0)
        stronger += np.int32(squares[shift] > to_beat)
    return bool(stronger > 0)
