"""The ``lava-fvc`` command."""

import gc
import io
import logging
import os
import sys
from typing import NoReturn

import click

from lava_fvc import __version__
from lava_fvc.cli import casework, evaluation, hardware, recordings, research
from lava_fvc.cli.output import printable
from lava_fvc.cli.signatures import command
from lava_fvc.errors import LavaFvcError

# How libraries say that memory has run out, where they raise no MemoryError.
_NO_MEMORY = ("allocate", "out of memory", "can't start new thread", "failed to map segment", "bad_alloc")
_JOBS = (
    casework.compare,
    casework.case,
    casework.workbench,
    recordings.inspect,
    recordings.speakers,
    casework.reference,
    casework.verify,
    recordings.enrol,
    recordings.search,
    recordings.link,
    evaluation.score,
    evaluation.validate,
    research.monitor,
    research.train,
    hardware.cost,
    hardware.export,
)


class _InGivenOrder(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)


@click.group(cls=_InGivenOrder, commands=[command(job) for job in _JOBS])
@click.version_option(__version__, message="lava-fvc %(version)s", help="Show the version.")
def app() -> None:
    """Forensic voice comparison with a spiking neural network on Lava."""


class _Warnings(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        print(printable(record.getMessage()), file=sys.stderr)


def main() -> NoReturn:
    # Our threads already use the cores, and idle BLAS threads would spin on them.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Most of a short command is imports, in which the collector finds nothing to free.
    gc.set_threshold(200_000)
    logging.getLogger("lava_fvc").addHandler(_Warnings())
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    status = 0
    try:
        app(prog_name="lava-fvc")
    except SystemExit as finished:
        status = finished.code if isinstance(finished.code, int) else 0
    except Exception as error:
        expected = isinstance(error, LavaFvcError)
        no_memory = isinstance(error, MemoryError) or any(words in str(error).lower() for words in _NO_MEMORY)
        if not (expected or no_memory or isinstance(error, OSError)):
            raise
        cause = (
            "The machine is out of memory. Free some, or use smaller inputs."
            if no_memory and not expected
            else str(error)
        )
        print(f"Error: {printable(cause)}", file=sys.stderr)
        status = 1
    try:
        sys.stdout.flush()
    except OSError:
        status = 1
    # Outputs are complete by now. A normal exit would wait for any thread that is still deep in a long file.
    if runtime := sys.modules.get("lava_fvc.processes.runtime"):
        runtime.close_all()
    os._exit(status)
