"""Event-driven integer kernels in Loihi's fixed-point arithmetic.

Each takes a block of time steps and carries its state in arrays, so block size never changes a result.
"""

from typing import Any

import numpy as np

from lava_fvc.jit import helper, kernel_using
from lava_fvc.network import lanes, synapses
from lava_fvc.network.lanes import aligned_zeros, copy, filled, load, narrow, store, where_above, widen
from lava_fvc.network.synapses import CHUNK, TILE, add_weighted, list_events

kernel = kernel_using(lanes.__file__, synapses.__file__)
UNITY = 4096  # Decays are fractions of this.
STATE_SHIFT = 6  # Input and threshold are shifted left by this many bits.
STATE_LIMIT = 1 << 23
GROUP = 16  # Neurons that advance at once.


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

    ``tiles`` holds half of each weight, with all taps side by side. Row ``k`` of ``pending`` is the input that
    arrives ``k`` steps after the block begins. The traces are filled if they have rows.
    """
    steps = len(inputs)
    neurons = len(u)
    depth = len(pending)
    width = neurons + -neurons % GROUP
    # The last group of neurons reads and writes past the end of its row, so each array has room for that.
    spikes = np.empty(steps * neurons + GROUP, np.int8)
    totals = aligned_zeros(CHUNK + 1, len(tiles) * TILE, np.int32)
    arriving = aligned_zeros(depth + CHUNK, width, np.int32)
    state = aligned_zeros(3, width, np.int32)
    for row in range(depth):
        copy(pending[row], arriving[row], neurons)
    copy(u, state[0], neurons)
    copy(v, state[1], neurons)
    copy(bias, state[2], neurons)
    threshold = min(vth << STATE_SHIFT, STATE_LIMIT)
    # A winner is chosen among the voltages that no threshold has reset.
    bar = STATE_LIMIT if winner_take_all else threshold
    stride = 1 if winner_take_all or len(u_trace) else CHUNK
    for start in range(0, steps, CHUNK):
        count = min(CHUNK, steps - start)
        add_weighted(inputs[start : start + count], tiles, totals)
        _deliver(totals, count, neurons, delays, weight_exp, arriving)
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
    for row in range(depth):
        copy(arriving[row], pending[row], neurons)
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
        _advance_trace(pre_trace, keep, potentiation, pre[step - delay])
        for event in range(list_events(post, step, events, 0)):
            row = events[event]
            for i in range(0, whole, GROUP):
                at = row * width + i
                store(change, at, load(change, at, GROUP) + widen(load(pre_trace, i, GROUP), np.int64))
            for i in range(whole, width):
                change[row, i] += pre_trace[i]
        if depression:
            _advance_trace(post_trace, keep, depression, post[step - delay])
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
def _deliver(
    totals: np.ndarray, steps: int, neurons: int, delays: np.ndarray, weight_exp: int, arriving: np.ndarray
) -> None:
    """Move each tap's sums from ``totals`` to the step at which they arrive."""
    left = filled(1 + max(weight_exp, 0), GROUP)
    right = filled(max(-weight_exp, 0), GROUP)
    width = arriving.shape[1]
    for tap in range(len(delays)):
        for step in range(steps):
            source = step * totals.shape[1] + tap * neurons
            target = (step + delays[tap]) * width
            for j in range(0, width, GROUP):
                weighted = load(totals, source + j, GROUP) << left >> right
                store(arriving, target + j, load(arriving, target + j, GROUP) + weighted)
    totals.ravel()[:] = 0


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
def _advance_trace(trace: np.ndarray, keep: int, impulse: int, spikes: np.ndarray) -> None:
    for i in range(len(trace)):
        kept = _decayed(trace[i], keep, UNITY - 1, 12) if keep else 0
        trace[i] = kept + impulse * spikes[i]
