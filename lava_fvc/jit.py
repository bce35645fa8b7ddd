"""The one way in which kernels are compiled, and one kernel that many stages use."""

from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar, cast

import numba
import numpy as np

Function = TypeVar("Function", bound=Callable[..., object])

# Once glibc has freed a block this large, it reuses the memory of smaller ones. Until then it maps and faults in
# every working array afresh, which takes a tenth of the time.
np.empty(16 << 20, np.uint8)


def kernel(function: Function) -> Function:
    """Compile with Numba. Serial, because OpenMP hangs in Lava's forked workers.

    The result is cached beside the source or, if that is read-only, in the user's cache folder.
    """
    compiled = numba.njit(nogil=True, error_model="numpy")(function)
    with suppress(RuntimeError):  # Neither can be written to.
        compiled.enable_caching()
    return cast(Function, compiled)


@kernel
def column_sums(rows: np.ndarray) -> np.ndarray:
    """Several times as fast as NumPy's sum down short rows, and free of the GIL."""
    total = np.zeros(rows.shape[1])
    for row in rows:
        for column in range(len(total)):
            total[column] += row[column]
    return total
