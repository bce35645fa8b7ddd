"""Event-driven integer kernels in Loihi's fixed-point arithmetic.

Each takes a block of time steps and carries its state in arrays, so block size never changes a result.
"""

from typing import Any

import numpy as np

from lava_fvc.jit import helper, kernel_using
from lava_fvc.network import lanes, synapses
from lava_fvc.network.lanes import (
    add_to,
    aligned_zeros,
    copy,
    copy_rows,
    filled,
    load,
    narrow,
    store,
    where_above,
    widen,
)
from lava_fvc.network.synapses import CHUNK, GROUP, TILE, add_weighted, list_events

kernel = kernel_using(lanes.__file__, synapses.__file__)
UNITY = 4096  # Decays are fractions of this.
STATE_SHIFT = 6  # Input and threshold are shifted left by this many bits.
STATE_LIMIT = 1 << 23


@kernel
def run_lif(
    inputs: np.ndarray,
    tiles: np.ndarray,
    delays: np.ndarray,
    weight_exp: int,
    bias: np.ndarray,
    du: int,
    dv: int,
    vth: int,
    winner_take_all: bool,
    pending: np.ndarray,
    u: np.ndarray,
    v: np.ndarray,
    u_trace: np.ndarray,
    v_trace: np.ndarray,
) -> np.ndarray:
    """Advance a layer of synapses and neurons; see ``Layer`` for the equations.

    ``tiles`` holds half of each weight, with all taps side by side, each padded to whole groups. Row ``k`` of
    ``pending`` is the input that arrives ``k`` steps after the block begins. The traces are filled if they have rows.
    """
    steps = len(inputs)
    neurons = len(u)
    depth = len(pending)
    width = neurons + -neurons % GROUP
    # The last group of neurons reads and writes past the end of its row, so each array has room for that.
    spikes = np.empty(steps * neurons + GROUP, np.int8)
    arriving = aligned_zeros(depth + CHUNK, width, np.int32)
    state = aligned_zeros(3, width, np.int32)
    copy_rows(pending, arriving, neurons)
    copy(u, state[0], neurons)
    copy(v, state[1], neurons)
    copy(bias, state[2], neurons)
    places = _places(tiles, delays, width)
    threshold = min(vth << STATE_SHIFT, STATE_LIMIT)
    # A winner is chosen among the voltages that no threshold has reset.
    bar = STATE_LIMIT if winner_take_all else threshold
    stride = 1 if winner_take_all or len(u_trace) else CHUNK
    for start in range(0, steps, CHUNK):
        count = min(CHUNK, steps - start)
        add_weighted(inputs[start : start + count], tiles, weight_exp + 1, places, arriving)
        for step in range(start, start + count, stride):
            now = arriving[step - start : min(step - start + stride, count)]
            integrate_and_fire(now, neurons, UNITY - 1 - du, UNITY - dv, bar, state, spikes[step * neurons :])
            if winner_take_all:
                winner = np.argmax(state[1, :neurons])
                if state[1, winner] > threshold:
                    spikes[step * neurons + winner] = 1
                    state[1] = 0
            if len(u_trace):
                copy(state[0], u_trace[step], neurons)
                copy(state[1], v_trace[step], neurons)
        for at in range(0, depth * width, GROUP):
            store(arriving, at, load(arriving, count * width + at, GROUP))
        arriving.ravel()[depth * width :] = 0
    copy_rows(arriving[:depth], pending, neurons)
    copy(state[0], u, neurons)
    copy(state[1], v, neurons)
    return spikes[: steps * neurons].reshape(steps, neurons)


@kernel
def run_stdp(
    pre: np.ndarray,
    post: np.ndarray,
    delay: int,
    potentiation: int,
    depression: int,
    decay: int,
    pre_trace: np.ndarray,
    post_trace: np.ndarray,
    change: np.ndarray,
) -> None:
    """Add to ``change``, of shape (post, pre); see ``Plasticity`` for the rule.

    ``pre`` and ``post`` begin with the ``delay`` steps that came before the block.
    """
    events = np.empty(post.shape[1] + 8, np.int32)
    keep = UNITY - decay
    width = len(pre_trace)
    whole = width - width % GROUP
    for step in range(delay, len(pre)):
        _advance_trace(pre_trace, keep, potentiation, pre, step - delay)
        for event in range(list_events(post, step, events, 0)):
            row = events[event]
            for i in range(0, whole, GROUP):
                add_to(change, row * width + i, widen(load(pre_trace, i, GROUP), np.int64))
            for i in range(whole, width):
                change[row, i] += pre_trace[i]
        if depression:
            _advance_trace(post_trace, keep, depression, post, step - delay)
            for k in range(len(post_trace)):
                trace = post_trace[k]
                for i in range(width if trace else 0):
                    change[k, i] -= trace * pre[step, i]


@helper
def _decayed(value: Any, keep: Any, fraction: Any, bits: Any) -> Any:
    """Compute value * keep / 4096 toward zero, split so that no product needs more than 32 bits.

    It takes integers or lanes, in which ``fraction`` is 4095 and ``bits`` is 12.
    """
    toward_zero = (value >> bits >> bits >> bits) & fraction  # Only the sign survives the shifts.
    return (value >> bits) * keep + (((value & fraction) * keep + toward_zero) >> bits)


@helper
def _places(tiles: np.ndarray, delays: np.ndarray, width: int) -> np.ndarray:
    """Find where each group of the tiles' columns arrives, from the row of the step that sent it."""
    places = np.zeros(len(tiles) * TILE // GROUP, np.int64)
    groups = width // GROUP
    for group in range(len(delays) * groups):
        places[group] = delays[group // groups] * width + group % groups * GROUP
    return places


@helper
def integrate_and_fire(
    arriving: np.ndarray,
    neurons: int,
    keep_u: int,
    keep_v: int,
    threshold: int,
    state: np.ndarray,
    spikes: np.ndarray,
) -> None:
    """Integrate and fire, once for each row of ``arriving``. The rows of ``state`` are u, v and the bias."""
    width = arriving.shape[1]
    zero = filled(0, GROUP)
    one = filled(1, GROUP)
    fraction = filled(UNITY - 1, GROUP)
    bits = filled(12, GROUP)
    shift = filled(STATE_SHIFT, GROUP)
    limit = filled(STATE_LIMIT, GROUP)
    bar = filled(threshold, GROUP)
    u_kept = filled(keep_u, GROUP)
    v_kept = filled(keep_v, GROUP)
    span = limit + limit
    for step in range(len(arriving)):
        for j in range(0, width, GROUP):
            u = _decayed(load(state, j, GROUP), u_kept, fraction, bits) if keep_u else zero
            u += load(arriving, step * width + j, GROUP) << shift
            u = where_above(u, limit, u - span, where_above(u, zero - limit, u, u + span))
            v = _decayed(load(state, width + j, GROUP), v_kept, fraction, bits)
            v += u + load(state, 2 * width + j, GROUP)
            v = where_above(limit, v, where_above(v, zero - limit, v, one - limit), limit - one)
            store(state, j, u)
            store(state, width + j, where_above(v, bar, zero, v))
            store(spikes, step * neurons + j, narrow(where_above(v, bar, one, zero), np.int8))


@helper
def _advance_trace(trace: np.ndarray, keep: int, impulse: int, spikes: np.ndarray, step: int) -> None:
    for i in range(len(trace)):
        kept = _decayed(trace[i], keep, UNITY - 1, 12) if keep else 0
        trace[i] = kept + np.int32(impulse) * np.int32(spikes[step, i])
