"""The integer kernel of a layer that shares its weights across frequency. ``ConvLayer`` gives the equations."""

from typing import Any

import numpy as np

from lava_fvc.jit import helper, kernel_using
from lava_fvc.network import kernels, lanes, synapses
from lava_fvc.network.kernels import STATE_LIMIT, STATE_SHIFT, UNITY, integrate_and_fire
from lava_fvc.network.lanes import (
    add_pair_products,
    aligned,
    aligned_zeros,
    copy,
    copy_rows,
    filled,
    load,
    narrow,
    repeat_pair,
    store,
    where_above,
    zeros,
)
from lava_fvc.network.synapses import GROUP

kernel = kernel_using(lanes.__file__, kernels.__file__, synapses.__file__)
GRADED_SPIKE_LIMIT = (1 << 15) - 1
_CHUNK = 16  # Steps whose inputs and sums stay in the cache.
_TOGETHER = 4  # Steps that share each load of weights. Their sums fill the registers.
_PAIRED = 2 * GROUP


def paired(weights: np.ndarray) -> np.ndarray:
    """Lay out weights of shape (taps, inputs, channels) as int16 of shape (groups, taps, pairs, ``GROUP``, 2)."""
    taps, inputs, channels = weights.shape
    padded = np.pad(weights, ((0, 0), (0, inputs % 2), (0, -channels % GROUP)))
    blocks = padded.reshape(taps, -1, 2, padded.shape[2] // GROUP, GROUP).transpose(3, 0, 1, 4, 2)
    return aligned(blocks.astype(np.int16))


@kernel
def run_convolution(
    inputs: np.ndarray,
    tiles: np.ndarray,
    delays: np.ndarray,
    geometry: tuple[int, int, int, int],
    weight_exp: int,
    bias: np.ndarray,
    neuron: tuple[int, int, int],
    sends_graded: bool,
    past: np.ndarray,
    u: np.ndarray,
    v: np.ndarray,
    u_trace: np.ndarray,
    v_trace: np.ndarray,
) -> np.ndarray:
    """Advance a layer by a block of int16 spikes, and give its own as int16.

    ``geometry`` is the input's bands, the stride, the padding and the output's bands. ``neuron`` is du, dv and vth.
    ``past`` holds the inputs of the steps before the block. The traces are filled if they have rows.
    """
    bands, stride, padding, output_bands = geometry
    steps, size = inputs.shape
    depth = len(past)
    neurons = len(u)
    edge = padding * (size // bands)
    # The last group of neurons, or pair of inputs, reads and writes past the end of its row, so each has room for that.
    heard = np.zeros((depth + _CHUNK, size + 2 * edge + 2), np.int16)
    arriving = aligned_zeros(_CHUNK, neurons + -neurons % GROUP + GROUP, np.int32)
    state = aligned_zeros(3, arriving.shape[1], np.int32)
    spikes = np.empty(steps * neurons + 2 * GROUP, np.int16)
    copy(u, state[0], neurons)
    copy(v, state[1], neurons)
    copy(bias, state[2], neurons)
    _indent_rows(past, heard, edge)
    for start in range(0, steps, _CHUNK):
        count = min(_CHUNK, steps - start)
        _indent_rows(inputs[start : start + count], heard[depth:], edge)
        for band in range(output_bands):
            for group in range(len(tiles)):
                for step in range(0, count, _TOGETHER):
                    source = (depth + step) * heard.shape[1] + band * stride * (size // bands)
                    target = step * arriving.shape[1] + band * (neurons // output_bands) + group * GROUP
                    _convolve(heard, source, tiles, group, delays, weight_exp, arriving, target)
        # Traces need the state after each step.
        together = 1 if len(u_trace) else count
        for step in range(0, count, together):
            _fire(
                arriving[step : step + together],
                neurons,
                neuron,
                sends_graded,
                state,
                spikes[(start + step) * neurons :],
            )
            if len(u_trace):
                copy(state[0], u_trace[start + step], neurons)
                copy(state[1], v_trace[start + step], neurons)
        copy_rows(heard[count : count + depth], heard, heard.shape[1])
    copy_rows(heard[:depth, edge:], past, size)
    copy(state[0], u, neurons)
    copy(state[1], v, neurons)
    return spikes[: steps * neurons].reshape(steps, neurons)


@helper
def _indent_rows(source: np.ndarray, target: np.ndarray, first_column: int) -> None:
    for row in range(len(source)):
        copy(source[row], target[row, first_column:], source.shape[1])


@helper
def _convolve(
    heard: np.ndarray,
    source: int,
    tiles: np.ndarray,
    group: int,
    delays: np.ndarray,
    weight_exp: int,
    arriving: np.ndarray,
    target: int,
) -> None:
    """Find the input of one group of channels in one band, for four steps."""
    taps, pairs = tiles.shape[1:3]
    row = heard.shape[1]
    width = arriving.shape[1]
    left = filled(1 + max(weight_exp, 0), GROUP)
    right = filled(max(-weight_exp, 0), GROUP)
    for tap in range(taps):
        a = b = c = d = zeros(GROUP, np.int32)
        for pair in range(pairs):
            weights = load(tiles, ((group * taps + tap) * pairs + pair) * _PAIRED, _PAIRED)
            at = source - delays[tap] * row + 2 * pair
            a = add_pair_products(a, weights, repeat_pair(heard, at, _PAIRED))
            b = add_pair_products(b, weights, repeat_pair(heard, at + row, _PAIRED))
            c = add_pair_products(c, weights, repeat_pair(heard, at + 2 * row, _PAIRED))
            d = add_pair_products(d, weights, repeat_pair(heard, at + 3 * row, _PAIRED))
        _add_tap(arriving, target, a << left >> right, tap)
        _add_tap(arriving, target + width, b << left >> right, tap)
        _add_tap(arriving, target + 2 * width, c << left >> right, tap)
        _add_tap(arriving, target + 3 * width, d << left >> right, tap)


@helper
def _add_tap(arriving: np.ndarray, at: int, sums: Any, tap: int) -> None:
    store(arriving, at, load(arriving, at, GROUP) + sums if tap else sums)


@helper
def _fire(
    arriving: np.ndarray,
    neurons: int,
    neuron: tuple[int, int, int],
    sends_graded: bool,
    state: np.ndarray,
    spikes: np.ndarray,
) -> None:
    """Give the spikes for each row of ``arriving``. The rows of ``state`` are u, v and the bias."""
    du, dv, vth = neuron
    width = arriving.shape[1]
    if not sends_graded:
        binary = np.empty(len(arriving) * neurons + 2 * GROUP, np.int8)
        threshold = min(vth << STATE_SHIFT, STATE_LIMIT)
        integrate_and_fire(arriving, neurons, UNITY - 1 - du, UNITY - dv, threshold, state, binary)
        for i in range(len(arriving) * neurons):
            spikes[i] = binary[i]
        return
    zero = filled(0, GROUP)
    bar = filled(vth, GROUP)
    limit = filled(GRADED_SPIKE_LIMIT, GROUP)
    for step in range(len(arriving)):
        for j in range(0, neurons, GROUP):
            value = load(arriving, step * width + j, GROUP) + load(state, 2 * width + j, GROUP)
            value = where_above(value, bar, where_above(value, limit, limit, value), zero)
            store(spikes, step * neurons + j, narrow(value, np.int16))
