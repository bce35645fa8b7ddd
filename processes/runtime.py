"""A Lava graph that runs under a supervisor in another process, and serves any number of recordings."""

import gc
import importlib.util
import os
import signal
import subprocess
import sys
import weakref
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import cache, partial
from itertools import chain, islice
from multiprocessing.connection import Connection, Pipe
from typing import TYPE_CHECKING, Any

from lava_fvc.errors import RunError
from lava_fvc.parallel import can_fork

if TYPE_CHECKING:
    import numpy as np

# The caller's import path goes along, so that the supervisor runs the very same code.
_BOOT = "import sys; sys.path[:] = sys.argv[2:]; from lava_fvc.processes.supervisor import main; main()"
ONE_THREAD = {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1", "MKL_NUM_THREADS": "1"}
_BLOCKS_AT_ONCE = 12
INSTALL_LAVA = "pip install --no-deps --ignore-requires-python lava-nc==0.10.0"
_alive: weakref.WeakSet[Runtime] = weakref.WeakSet()
_spare: list[Runtime] = []


@cache
def lava_available() -> bool:
    return os.name == "posix" and importlib.util.find_spec("lava") is not None


class Runtime:
    """Starts a supervisor at once. ``build`` tells it which graph to run, and ``run`` feeds that graph.

    A model that raises, a worker that dies and an interrupt all end the whole process group. So does the end
    of the calling process, however it comes.

    Args:
        fork: Fork the supervisor, which then shares the libraries that this process has loaded. That is safe only
            before this process has threads or has imported Lava. By default it is a fresh interpreter.

    Attributes:
        pid: The supervisor, which leads the process group.
    """

    def __init__(self, *, fork: bool = False) -> None:
        self._connection, theirs = Pipe()
        watched, self._lifeline = Pipe(duplex=False)
        with theirs, watched:
            self.pid, wait = self._fork(theirs, watched) if fork else _spawn(theirs, watched)
        self._finalizer = weakref.finalize(self, _end, self.pid, wait, self._connection, self._lifeline)
        self._graph: tuple[Any, ...] | None = None
        self.built = False
        self.lent = False
        _alive.add(self)

    def _fork(self, host: Connection, lifeline: Connection) -> tuple[int, Callable[[], object]]:
        from lava_fvc.processes import supervisor

        supervisor.load_numba()
        gc.freeze()  # The collector would otherwise touch, and so copy, every shared page.
        if pid := os.fork():
            return pid, partial(os.waitpid, pid, 0)
        try:
            os.setsid()
            self._connection.close()
            self._lifeline.close()
            os.dup2(lifeline.fileno(), 0)
            nowhere = os.open(os.devnull, os.O_WRONLY)
            os.dup2(nowhere, 1)
            os.dup2(nowhere, 2)
            supervisor.serve(host)
        finally:
            os._exit(1)

    @property
    def alive(self) -> bool:
        # An idle supervisor speaks only to say that it has failed.
        return self._finalizer.alive and not self._connection.poll()

    def build(self, graph: str, *arguments: Any, warm_up: Callable[[], object] | None = None, **options: Any) -> None:
        """Name a class of ``processes.graph`` and its arguments. They travel with the first recording."""
        self._graph = (graph, arguments, options, warm_up)
        self.built = True

    def run(self, blocks: Iterable[tuple[np.ndarray, bool]]) -> Any:
        """Feed one recording, as blocks that each say whether they are the last, and wait for its result."""
        return self.run_all([blocks])[0]

    def run_all(self, recordings: Sequence[Iterable[tuple[np.ndarray, bool]]]) -> list[Any]:
        """Feed several recordings. Together they cost fewer switches between processes."""
        blocks = chain.from_iterable(recordings)
        try:
            with suppress(ConnectionError):
                if self._graph:
                    self._connection.send(self._graph)
                    self._graph = None
                self._connection.send(len(recordings))
                while some := list(islice(blocks, _BLOCKS_AT_ONCE)):
                    self._connection.send(some)
            try:
                result = self._connection.recv()
            except EOFError, OSError:
                result = "The Lava runtime died, perhaps killed for lack of memory."
            if isinstance(result, str):
                raise RunError(result)
        except BaseException:
            self.close()
            raise
        return result

    def close(self) -> None:
        if self.lent:  # Or the next borrower would carry on from the middle of this one's recording.
            _kill(self.pid)
        self._finalizer()

    def __enter__(self) -> Runtime:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def start_spares(count: int) -> None:
    """Start supervisors ahead of need, so that they load Lava while the caller does something else.

    Call this only at the start of a program, when a fork is safe.
    """
    while lava_available() and len(_spare) < count:
        _spare.append(Runtime(fork=can_fork() and "lava" not in sys.modules))


def take_spare() -> Runtime:
    """Return a spare runtime if there is one, and else a new one."""
    spare = _spare.pop() if _spare else None
    return spare if spare and spare.alive else Runtime()


def close_all() -> None:
    for runtime in list(_alive):
        runtime.close()


def _spawn(host: Connection, lifeline: Connection) -> tuple[int, Callable[[], object]]:
    process = subprocess.Popen(
        [sys.executable, "-c", _BOOT, str(host.fileno()), *sys.path],
        stdin=lifeline.fileno(),
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        pass_fds=[host.fileno()],
        start_new_session=True,
        env=os.environ | ONE_THREAD,
    )
    return process.pid, process.wait


def _kill(group: int) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(group, signal.SIGKILL)


def _end(pid: int, wait: Callable[[], object], connection: Connection, lifeline: Connection) -> None:
    _kill(pid)
    lifeline.close()  # For a supervisor that has no group yet.
    with suppress(ChildProcessError):
        wait()
    connection.close()


def _disown() -> None:
    """Keep a forked child from holding its parent's runtimes open, from ending them, and from using any not lent."""
    for runtime in list(_alive):
        if runtime._finalizer.detach():
            runtime._lifeline.close()
            if not runtime.lent:
                runtime._connection.close()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_disown)
