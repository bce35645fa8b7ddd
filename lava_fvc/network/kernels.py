"""Event-driven integer kernels in Loihi's fixed-point arithmetic.

Each takes a block of time steps and carries its state in arrays, so block size never changes a result.
"""

from __future__ import annotations

import numpy as np

from lava_fvc.jit import kernel_using
from lava_fvc.network import lanes
from lava_fvc.network.lanes import load, pair_sums, repeat, store, widen, zeros

kernel = kernel_using(lanes.__file__)
UNITY = 4096  # Decays are fractions of this.
STATE_SHIFT = 6  # Input and threshold are shifted left by this many bits.
STATE_LIMIT = 1 << 23
_SHORT_SUM = 256  # This many 8-bit weights cannot overflow a 16-bit sum.
TILE = 64  # Columns of weights that are summed at once. In bytes, it is a cache line.
_PAIRED = 2 * TILE
_CHUNK = 16  # Steps that use a tile while it is in the level 1 cache.
_GRAM_ROWS, _GRAM_COLUMNS, _GRAM_DEPTH = 4, 32, 256


def tiled(weights: np.ndarray, *, graded: bool) -> np.ndarray:
    """The kernels' layout of 8-bit weights of shape (inputs, columns): tiles of ``TILE`` columns, padded with zeros.

    For graded spikes, the weights of each two inputs alternate.
    """
    together = 1 + graded
    padded = np.pad(weights, ((0, -len(weights) % together), (0, -weights.shape[1] % TILE)))
    blocks = padded.reshape(len(padded) // together, together, -1, TILE).transpose(2, 0, 3, 1)
    room = np.empty(blocks.size + TILE, np.int8)
    tiles = room[-room.ctypes.data % TILE :][: blocks.size].reshape(blocks.shape)
    tiles[:] = blocks
    return tiles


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
    steps, neurons, depth = len(inputs), len(u), len(pending)
    spikes = np.empty((steps, neurons), np.int8)
    totals = np.empty((_CHUNK, len(tiles) * TILE), np.int32)
    left, right, now = np.int32(1 + max(weight_exp, 0)), np.int32(max(-weight_exp, 0)), 0
    for step in range(steps):
        if step % _CHUNK == 0:
            totals[:] = 0
            add_weighted(inputs[step : step + _CHUNK], tiles, totals)
        arriving = pending[now]
        _integrate(arriving, bias, UNITY - 1 - du, UNITY - dv, u, v)
        arriving[:] = 0
        _fire(v, np.int32(vth << STATE_SHIFT), winner_take_all, spikes[step])
        if len(u_trace):
            u_trace[step], v_trace[step] = u, v
        for tap in range(len(delays)):
            target, part = pending[_wrapped(now + delays[tap], depth)], totals[step % _CHUNK, tap * neurons :]
            for j in range(neurons):
                target[j] += np.int32(part[j] << left) >> right
        now = _wrapped(now + 1, depth)
    ring = pending.copy()
    for row in range(depth):
        pending[row] = ring[(steps + row) % depth]
    return spikes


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
    events, keep = np.empty(post.shape[1] + 1, np.int32), UNITY - decay
    for step in range(delay, len(pre)):
        _advance_trace(pre_trace, keep, potentiation, pre[step - delay])
        for k in events[: _list_events(post[step], events)]:
            row = change[k]
            for i in range(len(row)):
                row[i] += pre_trace[i]
        if depression:
            _advance_trace(post_trace, keep, depression, post[step - delay])
            for k in range(len(post_trace)):
                row, now, trace = change[k], pre[step], post_trace[k]
                for i in range(len(row) if trace else 0):
                    row[i] -= trace * now[i]


@kernel
def add_weighted(spikes: np.ndarray, tiles: np.ndarray, totals: np.ndarray) -> None:
    """``totals += spikes @ weights``. ``totals`` is int32, and as wide as the tiles."""
    for start in range(0, len(spikes), _CHUNK):
        if tiles.shape[3] == 2:
            _add_graded(spikes[start : start + _CHUNK], tiles, totals[start:])
        else:
            _add_binary(spikes[start : start + _CHUNK], tiles, totals[start:])


@kernel
def gram(rows: np.ndarray, width: int) -> np.ndarray:
    """``part.T @ part`` in float64, where ``part`` is the first ``width`` columns of ``rows``.

    Unlike BLAS, it rounds alike on every processor and starts no threads.
    """
    size = -(-width // _GRAM_COLUMNS) * _GRAM_COLUMNS
    result, part = np.zeros((size, size)), np.zeros((min(len(rows), _GRAM_DEPTH), size))
    for start in range(0, len(rows), _GRAM_DEPTH):
        count = min(_GRAM_DEPTH, len(rows) - start)
        for row in range(count):
            source, target = rows[start + row], part[row]
            for j in range(width):
                target[j] = source[j]
        for i in range(0, size, _GRAM_ROWS):
            for j in range(0, i + 1, _GRAM_COLUMNS):
                _add_gram_block(part, count, i, j, result)
    whole = np.empty((width, width))
    for i in range(width):
        for j in range(i + 1):
            whole[i, j] = whole[j, i] = result[i, j]
    return whole


@kernel
def level(change: np.ndarray, scale: np.ndarray, prior: float, doublings: int) -> np.ndarray:
    """The upper triangle of the mean of all ``Y``; see ``Lateral``."""
    rank = len(scale)
    matrix, triangle, squares = np.empty((rank, rank)), np.zeros(rank * (rank + 1) // 2), 0.0
    for i in range(rank):
        for j in range(rank):
            matrix[i, j] = change[i, j] * (scale[i] * scale[j]) + prior * (i == j)
            squares += matrix[i, j] * matrix[i, j]
    flat = matrix.ravel()
    flat /= np.sqrt(squares) if squares else 1.0
    for done in range(doublings + 1):
        at = 0
        for i in range(rank):
            source, target = matrix[i, i:], triangle[at:]
            for j in range(len(source)):
                target[j] += source[j]
            at += len(source)
        if done < doublings:
            square = gram(matrix, rank).ravel()
            for i in range(len(flat)):
                flat[i] = 2 * flat[i] - square[i]
    return triangle / (doublings + 1)


@kernel
def project(values: np.ndarray, scale: float, weights: np.ndarray) -> np.ndarray:
    """``round(values * scale) @ weights`` in integers, so that a voiceprint is the same on every processor."""
    rows = np.zeros(len(values) + 3, np.int16)
    for i in range(len(values)):
        rows[i] = min(max(np.rint(values[i] * scale), -32767), 32767)
    result, partial = np.zeros(weights.shape[1], np.int64), np.empty(weights.shape[1], np.int32)
    last = len(values) - 1
    for start in range(0, len(values), _SHORT_SUM):
        partial[:] = 0
        for i in range(start, min(start + _SHORT_SUM, len(values)), 4):
            a, b, c, d = weights[i], weights[min(i + 1, last)], weights[min(i + 2, last)], weights[min(i + 3, last)]
            w, x, y, z = rows[i], rows[i + 1], rows[i + 2], rows[i + 3]
            for j in range(len(partial)):
                partial[j] += w * a[j] + x * b[j] + y * c[j] + z * d[j]
        result += partial
    return result


@kernel
def _add_gram_block(part: np.ndarray, count: int, i: int, j: int, result: np.ndarray) -> None:
    size = len(result)
    at = i * size + j
    a, b = load(result, at, _GRAM_COLUMNS), load(result, at + size, _GRAM_COLUMNS)
    c, d = load(result, at + 2 * size, _GRAM_COLUMNS), load(result, at + 3 * size, _GRAM_COLUMNS)
    for row in range(0, count * size, size):
        line = load(part, row + j, _GRAM_COLUMNS)
        a += line * repeat(load(part, row + i, 1), _GRAM_COLUMNS)
        b += line * repeat(load(part, row + i + 1, 1), _GRAM_COLUMNS)
        c += line * repeat(load(part, row + i + 2, 1), _GRAM_COLUMNS)
        d += line * repeat(load(part, row + i + 3, 1), _GRAM_COLUMNS)
    store(result, at, a)
    store(result, at + size, b)
    store(result, at + 2 * size, c)
    store(result, at + 3 * size, d)


@kernel
def _decayed(value: np.int32, keep: int) -> np.int32:
    """value * keep / 4096 toward zero, split so that no product needs more than 32 bits."""
    size, factor = np.int32(abs(value)), np.int32(keep)
    low = np.int32(np.int32(size & 4095) * factor) >> 12
    kept = np.int32(np.int32(size >> 12) * factor + low)
    return kept if value >= 0 else np.int32(-kept)


@kernel
def _integrate(arriving: np.ndarray, bias: np.ndarray, keep_u: int, keep_v: int, u: np.ndarray, v: np.ndarray) -> None:
    for j in range(len(u)):
        current = np.int32(_decayed(u[j], keep_u) + (arriving[j] << STATE_SHIFT))
        if current > STATE_LIMIT:
            current = np.int32(current - 2 * STATE_LIMIT)
        elif current <= -STATE_LIMIT:
            current = np.int32(current + 2 * STATE_LIMIT)
        u[j] = current
        voltage = np.int32(_decayed(v[j], keep_v) + current + bias[j])
        v[j] = min(max(voltage, np.int32(1 - STATE_LIMIT)), np.int32(STATE_LIMIT - 1))


@kernel
def _fire(v: np.ndarray, threshold: np.int32, winner_take_all: bool, spikes: np.ndarray) -> None:
    if winner_take_all:
        winner = np.argmax(v)
        spikes[:] = 0
        if v[winner] > threshold:
            spikes[winner] = 1
            v[:] = 0
        return
    for j in range(len(v)):
        fired = v[j] > threshold
        spikes[j] = fired
        v[j] = 0 if fired else v[j]


@kernel
def _wrapped(row: int, depth: int) -> int:
    return row - depth if row >= depth else row


@kernel
def _add_graded(spikes: np.ndarray, tiles: np.ndarray, totals: np.ndarray) -> None:
    steps, pairs, width = len(spikes), tiles.shape[1], totals.shape[1]
    values = np.zeros((steps + 1, 2 * pairs), np.int16)
    for step in range(steps):
        source, target = spikes[step], values[step]
        for i in range(len(source)):
            target[i] = source[i]
    for tile in range(len(tiles)):
        # Two steps at once share the widening of the weights.
        for step in range(0, steps, 2):
            first, second = zeros(TILE, np.int32), zeros(TILE, np.int32)
            for pair in range(pairs):
                weights = widen(load(tiles, (tile * pairs + pair) * _PAIRED, _PAIRED), np.int32)
                at = 2 * (step * pairs + pair)
                first += pair_sums(weights * widen(repeat(load(values, at, 2), _PAIRED), np.int32))
                second += pair_sums(weights * widen(repeat(load(values, at + 2 * pairs, 2), _PAIRED), np.int32))
            at = step * width + tile * TILE
            store(totals, at, load(totals, at, TILE) + first)
            if step + 1 < steps:
                store(totals, at + width, load(totals, at + width, TILE) + second)


@kernel
def _add_binary(spikes: np.ndarray, tiles: np.ndarray, totals: np.ndarray) -> None:
    (steps, inputs), width = spikes.shape, totals.shape[1]
    events, counts = np.empty((steps, inputs + 1), np.uint32), np.empty(steps, np.int64)
    for step in range(steps):
        counts[step] = _list_events(spikes[step], events[step])
    for tile in range(len(tiles)):
        for step in range(steps):
            for start in range(0, counts[step], _SHORT_SUM):
                short = zeros(TILE, np.int16)
                for event in range(start, min(start + _SHORT_SUM, counts[step])):
                    row = tile * inputs + events[np.uint64(step), np.uint64(event)]
                    short += widen(load(tiles, row * TILE, TILE), np.int16)
                at = step * width + tile * TILE
                store(totals, at, load(totals, at, TILE) + widen(short, np.int32))


@kernel
def _list_events(values: np.ndarray, events: np.ndarray) -> int:
    count = np.uint64(0)
    for i in range(len(values)):
        events[count] = i
        count += np.uint64(values[i] != 0)
    return np.int64(count)  # type: ignore[return-value]


@kernel
def _advance_trace(trace: np.ndarray, keep: int, impulse: int, spikes: np.ndarray) -> None:
    for i in range(len(trace)):
        trace[i] = _decayed(trace[i], keep) + impulse * spikes[i]
