"""Power spectra of many windows at once, by an FFT whose lanes are windows.

SciPy's wheels use four lanes on any processor, which made their FFT the slowest stage. Like theirs, this one rounds
alike on every processor.
"""

from typing import Any, NamedTuple

import numpy as np

from lava_fvc.jit import helper, kernel_using
from lava_fvc.network import lanes
from lava_fvc.network.lanes import aligned_empty, load, repeat, store, transpose

kernel = kernel_using(lanes.__file__)
LANES = 16
_LARGEST_ODD_FACTOR = 500  # Numba's tuples hold up to 1,000 items.
_POINT = 2 * LANES  # A complex point of the transform: its real parts, then its imaginary ones.


class Plan(NamedTuple):
    """What a transform of one length needs.

    Attributes:
        roots: The roots of unity, as a cosine and a sine in turn.
        places: The point at which the transform leaves each bin.
        last: As long as the plain DFT at its end. The length of a tuple is known to the compiler, which unrolls it.
    """

    half_taper: np.ndarray
    roots: np.ndarray
    places: np.ndarray
    last: tuple[int, ...]


def can_plan(size: int) -> bool:
    return size % LANES == 0 and size // (size & -size) <= _LARGEST_ODD_FACTOR


def plan(taper: np.ndarray) -> Plan:
    """Prepare for windows as long as ``taper``, a length that ``can_plan`` accepts."""
    size = len(taper)
    roots = np.exp(-2j * np.pi * np.arange(size) / size).astype(np.complex64).view(np.float32)
    span = size // 2
    bins = np.arange(size // 2)
    places = np.zeros(size // 2, np.int64)
    while span % 4 == 0:
        span //= 4
        places = places + bins % 4 * span
        bins = bins // 4
    return Plan(taper / 2, roots, places + bins, (0,) * span)


def as_rows(windows: np.ndarray) -> np.ndarray:
    """Give windows the layout that the kernels read: float32, with each one's samples side by side."""
    is_fit = windows.dtype == np.float32 and windows.strides[1] == windows.itemsize
    return windows if is_fit else np.ascontiguousarray(windows, np.float32)


@kernel
def power_spectra(windows: np.ndarray, plan: Plan) -> np.ndarray:
    """Compute ``abs(rfft(windows * taper)).T ** 2`` for up to ``LANES`` windows. The last fills any spare columns."""
    work, power = room_for(plan)
    fill_power(windows, plan, work, power)
    return power


@helper
def room_for(plan: Plan) -> tuple[np.ndarray, np.ndarray]:
    """Make the last two arguments of ``fill_power``."""
    points = len(plan.places)
    return aligned_empty(2 * points, LANES, np.float32), aligned_empty(points + 1, LANES, np.float32)


@helper
def fill_power(windows: np.ndarray, plan: Plan, work: np.ndarray, power: np.ndarray) -> None:
    """Do what ``power_spectra`` does, in arrays that can be used again."""
    half_taper, roots, places, last = plan
    points = len(places)
    # Even samples are the real parts, and odd ones the imaginary parts, of a transform of half the length.
    for first in range(0, len(work), LANES):
        transpose(windows, first, len(windows), work, first * LANES, LANES)
        for i in range(first, first + LANES):
            store(work, i * LANES, load(work, i * LANES, LANES) * repeat(load(half_taper, i, 1), LANES))
    _radix_4(work, roots)
    if len(last) > 1:
        _plain_dfts(work, roots, last)
    for k in range(points // 2 + 1):
        (a, b) = _point(work, places[k])
        (c, d) = _point(work, places[points - k if k else 0])
        even = (a + c, b - d)
        odd = _turned((b + d, c - a), roots, k)
        store(power, k * LANES, _squared(_sum(even, odd)))
        store(power, (points - k) * LANES, _squared(_difference(even, odd)))


@helper
def _radix_4(work: np.ndarray, roots: np.ndarray) -> None:
    """Transform in place, with decimation in frequency, for as long as four divides the length."""
    points = span = len(work) // 2
    while span % 4 == 0:
        turn = 2 * points // span
        quarter = span // 4
        for start in range(0, points, span):
            for i in range(quarter):
                at = start + i
                a = _point(work, at)
                b = _point(work, at + quarter)
                c = _point(work, at + 2 * quarter)
                d = _point(work, at + 3 * quarter)
                outer = _sum(a, c)
                inner = _sum(b, d)
                across = _difference(a, c)
                rotated = (b[1] - d[1], d[0] - b[0])
                _put(work, at, _sum(outer, inner))
                _put(work, at + quarter, _turned(_sum(across, rotated), roots, i * turn))
                _put(work, at + 2 * quarter, _turned(_difference(outer, inner), roots, 2 * i * turn))
                _put(work, at + 3 * quarter, _turned(_difference(across, rotated), roots, 3 * i * turn))
        span = quarter


@helper
def _plain_dfts(work: np.ndarray, roots: np.ndarray, last: tuple[int, ...]) -> None:
    span = len(last)
    turn = len(work) // span
    before = aligned_empty(span, _POINT, np.float32)
    for start in range(0, len(work) // 2, span):
        total = _point(work, start)
        _put(before, 0, total)
        for i in range(1, span):
            _put(before, i, _point(work, start + i))
            total = _sum(total, _point(before, i))
        _put(work, start, total)
        for k in range(1, span):
            total = _point(before, 0)
            for i in range(1, span):
                total = _sum(total, _turned(_point(before, i), roots, i * k % span * turn))
            _put(work, start + k, total)


@helper
def _squared(point: Any) -> Any:
    return point[0] * point[0] + point[1] * point[1]


@helper
def _point(work: np.ndarray, at: int) -> Any:
    return load(work, at * _POINT, LANES), load(work, at * _POINT + LANES, LANES)


@helper
def _put(work: np.ndarray, at: int, point: Any) -> None:
    store(work, at * _POINT, point[0])
    store(work, at * _POINT + LANES, point[1])


@helper
def _sum(a: Any, b: Any) -> Any:
    return a[0] + b[0], a[1] + b[1]


@helper
def _difference(a: Any, b: Any) -> Any:
    return a[0] - b[0], a[1] - b[1]


@helper
def _turned(point: Any, roots: np.ndarray, root: int) -> Any:
    cosine = repeat(load(roots, 2 * root, 1), LANES)
    sine = repeat(load(roots, 2 * root + 1, 1), LANES)
    return point[0] * cosine - point[1] * sine, point[0] * sine + point[1] * cosine
