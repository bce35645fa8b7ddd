"""The one way in which kernels are compiled, and one kernel that many stages use."""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import Any, cast

import llvmlite.binding as llvm
import numba
import numpy as np
from numba.core.caching import CompileResultCacheImpl, FunctionCache
from numba.core.environment import Environment
from numba.core.runtime import rtsys
from numba.extending import register_jitable

_CACHE_FORMAT = 2


class _Stored(CompileResultCacheImpl):
    """Stores a kernel so that loading it does no more than running it needs.

    Numba would import the modules that it took its array functions from, and SciPy with them, for globals that compiled
    code never reads. It would also parse each kernel's bitcode, which only the compiling of its callers needs.
    """

    def reduce(self, result: Any) -> tuple[Any, ...]:
        (name, kind, (machine_code, bitcode)), *parts, environments = super().reduce(result)
        module = result.library._get_module_for_linking()
        symbols = [each.name for each in (*module.functions, *module.global_variables) if not each.is_declaration]
        library = (name, kind, (machine_code, llvm.parse_assembly("").as_bitcode()))
        return symbols, bitcode, library, *parts, tuple(map(_without_globals, environments))

    def rebuild(self, target_context: Any, payload: tuple[Any, ...]) -> Any:
        symbols, bitcode, *parts = payload
        target_context.codegen()._engine._defined_symbols.update(symbols)
        result = super().rebuild(target_context, parts)
        result.library._get_module_for_linking = cache(partial(llvm.parse_bitcode, bitcode))
        return result

    def get_filename_base(self, fullname: str, abiflags: str) -> str:
        return super().get_filename_base(fullname, f"{abiflags}.{_CACHE_FORMAT}")


def _without_globals(environment: Environment) -> Environment:
    bare = Environment({"__name__": __name__})
    bare.env_name = environment.env_name
    bare.consts[:] = environment.consts
    return bare


class _Cache(FunctionCache):
    """Loads a compiled kernel without first importing all that Numba needs to compile one."""

    _impl_class = _Stored

    def load_overload(self, sig: object, target_context: object) -> object:
        rtsys.initialize(target_context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(sig, target_context)

    def save_overload(self, sig: object, data: object) -> None:
        """Store a compiled kernel if there is room. It runs just as well from memory."""
        try:
            super().save_overload(sig, data)
        except OSError:
            # The index is written first, and would now name the code of an earlier version of the kernel.
            with suppress(OSError):
                Path(self._cache_file._index_path).unlink()


def kernel[Function: Callable[..., object]](function: Function) -> Function:
    """Compile with Numba. Serial, because OpenMP hangs in Lava's forked workers.

    The result is cached beside the source or, if that is read-only, in the user's cache folder.
    """
    compiled = numba.njit(nogil=True, error_model="numpy", no_cfunc_wrapper=True)(function)
    # Numba would first search every installed package for its extensions, of which kernels use none.
    compiled._compilation_chain_init_hook = lambda: None
    with suppress(RuntimeError):  # Neither can be written to.
        compiled._cache = _Cache(function)
    return cast(Function, compiled)


def helper[Function: Callable[..., object]](function: Function) -> Function:
    """Let kernels call a function. It needs no entry from Python, so it loads and compiles sooner than a kernel."""
    return register_jitable(error_model="numpy")(function)


def kernel_using[Function: Callable[..., object]](*sources: str) -> Callable[[Function], Function]:
    """Make a ``kernel`` decorator for functions that inline code from the files ``sources``.

    Numba's cache watches only a function's own file, and files its results under the function's name.
    """
    digest = hashlib.sha256(b"".join(Path(source).read_bytes() for source in sources)).hexdigest()[:8]

    def compile_named(function: Function) -> Function:
        function.__qualname__ += f"_{digest}"
        return kernel(function)

    return compile_named


@kernel
def column_sums(rows: np.ndarray) -> np.ndarray:
    """Sum each column. This is several times as fast as NumPy for short rows, and free of the GIL."""
    total = np.zeros(rows.shape[1])
    for row in rows:
        for column in range(len(total)):
            total[column] += row[column]
    return total
