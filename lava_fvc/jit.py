"""The one way in which kernels are compiled, and one kernel that many stages use."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys

Function = TypeVar("Function", bound=Callable[..., object])

# Once glibc has freed a block this large, it reuses the memory of smaller ones. Until then it maps and faults in
# every working array afresh, which takes a tenth of the time.
np.empty(16 << 20, np.uint8)


class _Cache(FunctionCache):
    """Numba readies its whole compiler before it loads a cached kernel, which takes a fifth of a comparison."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        rtsys.initialize(target_context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(sig, target_context)


def kernel(function: Function) -> Function:
    """Compile with Numba. Serial, because OpenMP hangs in Lava's forked workers.

    The result is cached beside the source or, if that is read-only, in the user's cache folder.
    """
    compiled = numba.njit(nogil=True, error_model="numpy")(function)
    with suppress(RuntimeError):  # Neither can be written to.
        compiled._cache = _Cache(function)
    return cast(Function, compiled)


@kernel
def column_sums(rows: np.ndarray) -> np.ndarray:
    """Several times as fast as NumPy's sum down short rows, and free of the GIL."""
    total = np.zeros(rows.shape[1])
    for row in rows:
        for column in range(len(total)):
            total[column] += row[column]
    return total
