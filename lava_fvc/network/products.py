"""The readouts' matrix products, in an order of summing that is the same on every processor."""

import numpy as np

from lava_fvc.jit import helper, kernel_using
from lava_fvc.network import lanes
from lava_fvc.network.lanes import (
    add_product,
    add_to,
    aligned_zeros,
    copy_rows,
    filled,
    load,
    prefetch,
    repeat,
    store,
    transpose,
    widen,
    zeros,
)

kernel = kernel_using(lanes.__file__)
_PROJECTED_COLUMNS = 64
_PROJECTED_ROWS = 32  # Few enough to be read as streams, and for their sums to fit 32 bits.
_GRAM_ROWS = 4
_GRAM_COLUMNS = 16
_GRAM_DEPTH = 64
_SQUARE = 8


@kernel
def gram(rows: np.ndarray, width: int) -> np.ndarray:
    """Compute ``part.T @ part`` in float64, where ``part`` is the first ``width`` columns of ``rows``.

    Unlike BLAS, it rounds alike on every processor and starts no threads.
    """
    size = -(-width // _GRAM_COLUMNS) * _GRAM_COLUMNS
    result = aligned_zeros(size, size, np.float64)
    part = aligned_zeros(min(len(rows), _GRAM_DEPTH), size, np.float64)
    for start in range(0, len(rows), _GRAM_DEPTH):
        count = min(_GRAM_DEPTH, len(rows) - start)
        copy_rows(rows[start : start + count], part, width)
        _add_gram(part, count, rows, result)
    _mirror(result)
    return result[:width, :width]


@kernel
def level(change: np.ndarray, scale: np.ndarray, prior: float, doublings: int) -> np.ndarray:
    """Give the upper triangle of the mean of all ``Y``; see ``Lateral``."""
    rank = len(scale)
    size = -(-rank // _GRAM_COLUMNS) * _GRAM_COLUMNS
    matrix = aligned_zeros(size, size, np.float64)
    square = aligned_zeros(size, size, np.float64)
    total = aligned_zeros(size, size, np.float64)
    squares = 0.0
    for i in range(rank):
        for j in range(rank):
            matrix[i, j] = change[i, j] * (scale[i] * scale[j]) + prior * (i == j)
            squares += matrix[i, j] * matrix[i, j]
    length = np.sqrt(squares) if squares else 1.0
    for i in range(rank):
        for j in range(rank):
            matrix[i, j] /= length
            total[i, j] = matrix[i, j]
    for _ in range(doublings):
        _add_gram(matrix, rank, matrix, square)
        _mirror(square)
        for at in range(0, matrix.size, _SQUARE):
            own = load(matrix, at, _SQUARE)
            doubled = own + own - load(square, at, _SQUARE)
            store(matrix, at, doubled)
            store(total, at, load(total, at, _SQUARE) + doubled)
            store(square, at, zeros(_SQUARE, np.float64))
    triangle = np.empty(rank * (rank + 1) // 2)
    at = 0
    for i in range(rank):
        for j in range(i, rank):
            triangle[at] = total[i, j] / (doublings + 1)
            at += 1
    return triangle


@kernel
def project(values: np.ndarray, scale: float, weights: np.ndarray) -> np.ndarray:
    """Compute ``round(values * scale) @ weights`` in integers, which every processor does alike."""
    weights = np.ascontiguousarray(weights)
    count, size = weights.shape
    spare = weights.shape[1] % _PROJECTED_COLUMNS
    rows = np.empty(count, np.int16)
    result = np.zeros(size, np.int64)
    for i in range(count):
        rows[i] = min(max(np.rint(values[i] * scale), -32767), 32767)
    for start in range(0, count, _PROJECTED_ROWS):
        end = min(start + _PROJECTED_ROWS, count)
        for j in range(0, size - spare, _PROJECTED_COLUMNS):
            partial = zeros(_PROJECTED_COLUMNS, np.int32)
            for i in range(start, end):
                prefetch(weights, (i + _PROJECTED_ROWS) * size + j)
                partial += widen(load(weights, i * size + j, _PROJECTED_COLUMNS), np.int32) * filled(
                    rows[i], _PROJECTED_COLUMNS
                )
            add_to(result, j, widen(partial, np.int64))
        for i in range(start, end if spare else start):
            for j in range(size - spare, size):
                result[j] += np.int64(rows[i]) * weights[i, j]
    return result


@helper
def _add_gram(part: np.ndarray, count: int, origin: np.ndarray, result: np.ndarray) -> None:
    """Add the products of the first ``count`` rows of ``part`` to at least the upper triangle of ``result``."""
    size = len(result)
    for j in range(0, size, _GRAM_COLUMNS):
        for i in range(0, j + _GRAM_COLUMNS, _GRAM_ROWS):
            at = i * size + j
            a = load(result, at, _GRAM_COLUMNS)
            b = load(result, at + size, _GRAM_COLUMNS)
            c = load(result, at + 2 * size, _GRAM_COLUMNS)
            d = load(result, at + 3 * size, _GRAM_COLUMNS)
            for row in range(0, count * size, size):
                line = load(part, row + j, _GRAM_COLUMNS)
                a = add_product(a, line, repeat(load(part, row + i, 1), _GRAM_COLUMNS), origin)
                b = add_product(b, line, repeat(load(part, row + i + 1, 1), _GRAM_COLUMNS), origin)
                c = add_product(c, line, repeat(load(part, row + i + 2, 1), _GRAM_COLUMNS), origin)
                d = add_product(d, line, repeat(load(part, row + i + 3, 1), _GRAM_COLUMNS), origin)
            store(result, at, a)
            store(result, at + size, b)
            store(result, at + 2 * size, c)
            store(result, at + 3 * size, d)


@helper
def _mirror(matrix: np.ndarray) -> None:
    """Fill the blocks that ``_add_gram`` leaves out."""
    size = len(matrix)
    for j in range(0, size, _SQUARE):
        for i in range(0, j - j % _GRAM_COLUMNS, _SQUARE):
            transpose(matrix, i * size + j, _SQUARE, matrix, j * size + i, _SQUARE)
