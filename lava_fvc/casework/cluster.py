"""Work spread over a Dask cluster."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any, TypeVar

from lava_fvc.audio.recording import Recording
from lava_fvc.casework.engine import Engine
from lava_fvc.errors import LavaFvcError, RunError

Result = TypeVar("Result")
_BATCH = 16
_CONNECT_S = 10
_ROOM_FOR_A_MODEL = {"distributed.admin.large-graph-warning-threshold": "100MB"}


def map_on_cluster(
    function: Callable[[list[Recording], Engine], Result], recordings: Sequence[Recording], engine: Engine, address: str
) -> Iterator[Result]:
    """Results for batches of recordings, in order. Workers need lava-fvc, and the same absolute paths."""
    try:
        from dask import config
        from distributed import Client
    except ImportError:
        raise RunError("A scheduler needs the cluster extra. In a checkout, run: pip install '.[cluster]'") from None
    recordings = [replace(each, source=each.path.absolute()) if each.path else each for each in recordings]
    batches = [recordings[start : start + _BATCH] for start in range(0, len(recordings), _BATCH)]
    try:
        with config.set(_ROOM_FOR_A_MODEL), Client(address, timeout=_CONNECT_S, set_as_default=False) as client:
            client.wait_for_workers(1, timeout=_CONNECT_S)
            # As a task, the engine can be sent again if the workers that hold it die.
            shared = client.submit(_same, engine, pure=False)
            futures = [client.submit(_run, function, batch, shared, pure=False) for batch in batches]
            futures.reverse()
            while futures:
                yield _wait(futures.pop(), client)
    except LavaFvcError:
        raise
    except Exception as cause:  # Dask raises whatever its transports and workers do.
        raise RunError(f"{address}: the cluster failed ({type(cause).__name__}: {cause}).") from None


def _same(engine: Engine) -> Engine:
    return engine


def _run(function: Callable[[list[Recording], Engine], Result], batch: list[Recording], engine: Engine) -> Result:
    for recording in batch:
        if recording.path and not recording.path.exists():
            raise RunError(f"{recording.path}: a worker cannot see this file. Put it on storage that all can read.")
    return function(batch, engine)


def _wait(future: Any, client: Any) -> Any:
    """A future's result. Dask would wait for ever once every worker is gone."""
    from distributed import TimeoutError as StillRunning

    while True:
        try:
            return future.result(timeout=_CONNECT_S)
        except StillRunning:
            client.wait_for_workers(1, timeout=_CONNECT_S)
