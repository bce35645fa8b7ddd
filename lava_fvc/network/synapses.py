"""Sums of 8-bit weights: over the events of binary spikes, or over all values of graded ones."""

from typing import Any

import numpy as np

from lava_fvc.jit import helper, kernel_using
from lava_fvc.network import lanes
from lava_fvc.network.lanes import (
    add_pair_products,
    add_to,
    aligned,
    copy_rows,
    filled,
    joined,
    load,
    narrow,
    nonzero_bits,
    quarter,
    repeat_pair,
    store,
    widen,
    zeros,
)

kernel = kernel_using(lanes.__file__)
GROUP = 16  # Neurons that advance at once.
TILE = 4 * GROUP  # Columns of weights that are summed at once.
CHUNK = 32  # Steps that use a tile while it is in the level 1 cache.
_HALF = TILE // 2
_PAIRED = 2 * TILE
_SHORT_SUM = 256  # This many 8-bit weights cannot overflow a 16-bit sum.
_LOW_BIAS = 128
# For each byte: the rows of a tile that its set bits stand for, and their number.
_BITS = np.arange(256)[:, None] >> np.arange(8) & 1
_SET_BITS = np.argsort(1 - _BITS, kind="stable").astype(np.int32)
_BIT_COUNTS = _BITS.sum(axis=1).astype(np.uint8)


def tiled(weights: np.ndarray, *, graded: bool) -> np.ndarray:
    """Lay out 8-bit weights of shape (inputs, columns) as int16, in tiles of ``TILE`` columns, padded with zeros.

    For graded spikes, the weights of each two inputs alternate. For binary ones, each word holds two columns: one
    from the tile's first half in its low byte, raised to be positive, and one from the second half in its high byte.
    """
    padded = np.pad(weights.astype(np.int16), ((0, len(weights) % 2), (0, -weights.shape[1] % TILE)))
    tiles = padded.reshape(len(padded), -1, TILE).swapaxes(0, 1)
    if graded:
        return aligned(tiles.reshape(len(tiles), -1, 2, TILE).swapaxes(2, 3).reshape(len(tiles), -1, _PAIRED))
    return aligned(tiles[..., :_HALF] + _LOW_BIAS | tiles[..., _HALF:] << 8)


@kernel
def add_weighted(spikes: np.ndarray, tiles: np.ndarray, exponent: int, places: np.ndarray, totals: np.ndarray) -> None:
    """Add ``floor(spikes @ weights * 2**exponent)`` to the int32 ``totals``.

    Each ``GROUP`` of columns goes to its own of ``places``, which count from the start of that step's row.
    """
    for start in range(0, len(spikes), CHUNK):
        if tiles.shape[2] == _PAIRED:
            _add_graded(spikes[start : start + CHUNK], tiles, exponent, places, totals[start:])
        else:
            _add_binary(spikes[start : start + CHUNK], tiles, exponent, places, totals[start:])


@helper
def list_events(spikes: np.ndarray, step: int, events: np.ndarray, count: int) -> int:
    """List the neurons that fire in a step after ``count`` earlier ``events``, which needs eight places to spare."""
    neurons = spikes.shape[1]
    whole = neurons - neurons % 8
    for i in range(0, whole, 8):
        byte = nonzero_bits(load(spikes, step * neurons + i, 8))
        store(events, count, load(_SET_BITS, 8 * byte, 8) + filled(i, 8))
        count += _BIT_COUNTS[byte]
    for i in range(whole, neurons):
        events[count] = i
        count += spikes[step, i] != 0
    return count


@helper
def _add_graded(spikes: np.ndarray, tiles: np.ndarray, exponent: int, places: np.ndarray, totals: np.ndarray) -> None:
    steps = len(spikes)
    pairs = tiles.shape[1]
    values = np.zeros((steps + 1, 2 * pairs), np.int16)
    copy_rows(spikes, values, spikes.shape[1])
    left = filled(max(exponent, 0), TILE)
    right = filled(max(-exponent, 0), TILE)
    for tile in range(len(tiles)):
        own = _places_of(tile, places)
        # Two steps at once share each load of weights.
        for step in range(0, steps, 2):
            first = zeros(TILE, np.int32)
            second = zeros(TILE, np.int32)
            for pair in range(pairs):
                weights = load(tiles, (tile * pairs + pair) * _PAIRED, _PAIRED)
                at = 2 * (step * pairs + pair)
                first = add_pair_products(first, weights, repeat_pair(values, at, _PAIRED))
                second = add_pair_products(second, weights, repeat_pair(values, at + 2 * pairs, _PAIRED))
            _add_tile(totals, step, own, first << left >> right)
            if step + 1 < steps:
                _add_tile(totals, step + 1, own, second << left >> right)


@helper
def _add_binary(spikes: np.ndarray, tiles: np.ndarray, exponent: int, places: np.ndarray, totals: np.ndarray) -> None:
    steps = len(spikes)
    events = np.empty(spikes.size + 8, np.int32)
    ends = np.zeros(steps + 1, np.int64)
    for step in range(steps):
        ends[step + 1] = list_events(spikes, step, events, ends[step])
    for event in range(ends[steps]):
        events[event] *= _HALF
    byte = narrow(filled(8, _HALF), np.int16)
    left = filled(max(exponent, 0), TILE)
    right = filled(max(-exponent, 0), TILE)
    for tile in range(len(tiles)):
        weights = tiles[tile]
        own = _places_of(tile, places)
        for step in range(steps):
            sums = zeros(TILE, np.int32)
            start = ends[step]
            while start < ends[step + 1]:
                end = min(start + _SHORT_SUM, ends[step + 1])
                # Summing whole words and their high bytes takes fewer instructions than widening both bytes.
                words = zeros(_HALF, np.int16)
                high = zeros(_HALF, np.int16)
                for event in range(np.uint64(start), np.uint64(end)):
                    row = load(weights, events[event], _HALF)
                    words += row
                    high += row >> byte
                low = words - (high << byte) - narrow(filled((end - start) * _LOW_BIAS, _HALF), np.int16)
                sums += widen(joined(low, high), np.int32)
                start = end
            _add_tile(totals, step, own, sums << left >> right)


@helper
def _places_of(tile: int, places: np.ndarray) -> tuple[int, int, int, int]:
    return places[4 * tile], places[4 * tile + 1], places[4 * tile + 2], places[4 * tile + 3]


@helper
def _add_tile(totals: np.ndarray, step: int, places: tuple[int, int, int, int], sums: Any) -> None:
    row = step * totals.shape[1]
    add_to(totals, row + places[0], quarter(sums, 0))
    add_to(totals, row + places[1], quarter(sums, 1))
    add_to(totals, row + places[2], quarter(sums, 2))
    add_to(totals, row + places[3], quarter(sums, 3))
