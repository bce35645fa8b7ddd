"""Long commands that are interrupted, lose a worker or cannot write. ``enrol`` also resumes: see test_enrolment.py."""

import os
import signal
import subprocess
import sys
import time
from contextlib import suppress

import psutil
import pytest
import soundfile

import lava_fvc
from tests.conftest import RATE, assert_refused, cli, needs_lava, samples, slow

BOOT = "import signal; signal.signal(2, signal.default_int_handler); from lava_fvc.cli.main import main; main()"
PRESET = """
based_on = "som"
layers = [{ neurons = 16 }]
plastic = [{ rule = { pre = 0 }, size = 8 }]
augmentation = { speeds = [1.0], copies = 0 }
stdp = { steps = 400000 }
"""


@pytest.fixture(scope="module")
def commands(corpus, tmp_path_factory):
    """Each long command, up to the name of its output."""
    folder = tmp_path_factory.mktemp("long")
    rows = []
    for number, entry in enumerate(lava_fvc.read_corpus(corpus).entries * 6):
        soundfile.write(folder / f"{number}.wav", samples(entry.path)[number:], RATE)
        rows.append(f"{number}.wav,{entry.speaker},{entry.session}\n")
    (manifest := folder / "manifest.csv").write_text("path,speaker,session\n" + "".join(rows))
    (folder / "trials").write_text("".join(f"0.wav {number}.wav\n" for number in range(1, len(rows))))
    (folder / "small.toml").write_text(PRESET)
    return {
        "score": ["score", folder / "trials", "-o"],
        "validate": ["validate", manifest, "--report"],
        "reference": ["reference", manifest, "-o"],
        "enrol": ["enrol", manifest, "-o"],
        "train": ["train", corpus, "--preset", folder / "small.toml", "-o"],
    }


def lava_workers(job):
    """List the processes that a supervisor has forked. A supervisor is a child that leads a process group."""
    workers = []
    for child in psutil.Process(job.pid).children():
        with suppress(psutil.NoSuchProcess, ProcessLookupError):
            if os.getpgid(child.pid) == child.pid:
                workers += child.children()
    return workers


def kill_workers(job):
    """Keep killing until the job ends, since it replaces a runtime that has died while idle."""
    deadline = time.monotonic() + 60
    while job.poll() is None and time.monotonic() < deadline:
        for worker in lava_workers(job)[:1]:
            with suppress(psutil.NoSuchProcess):
                worker.kill()
        time.sleep(0.02)


@needs_lava
@pytest.mark.parametrize("command", ["score", *map(slow, ["validate", "reference", "train"])])
def test_an_interrupt_or_a_dead_worker_loses_nothing_and_a_rerun_finishes(commands, tmp_path, command):
    (output := tmp_path / "out").write_text("earlier")
    for interrupt in (True, False):
        arguments = [sys.executable, "-c", BOOT, *commands[command], output, "--force"]
        with subprocess.Popen(arguments, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as job:
            while len(lava_workers(job)) < 2:
                assert job.poll() is None
                time.sleep(0.02)
            if interrupt:
                job.send_signal(signal.SIGINT)
            else:
                kill_workers(job)
            try:
                errors = job.communicate(timeout=60)[1]
            finally:
                job.kill()
        assert job.returncode
        assert "Traceback" not in errors
        assert interrupt or "died" in errors
        assert output.read_text() == "earlier"
    assert cli(*commands[command], output, "--force").returncode == 0
    assert output.read_bytes() != b"earlier"
    assert [path.name for path in tmp_path.iterdir()] == ["out"]


@pytest.mark.parametrize("command", ["score", "validate", "reference", "enrol", "train"])
def test_an_unwritable_folder_is_refused_before_the_work(commands, tmp_path, command):
    tmp_path.chmod(0o555)
    folder = "/proc" if os.geteuid() == 0 else tmp_path  # No mode stops the superuser.
    assert_refused(cli(*commands[command], f"{folder}/out", "--profile", "native"), "out", "cannot be written to")
