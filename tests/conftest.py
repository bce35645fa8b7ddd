import os
import shutil
import subprocess
import sys
from pathlib import Path

import hypothesis
import numpy as np
import pytest
import soundfile

from lava_fvc import Recording, Selection
from lava_fvc.conditions.signal_path import SignalPath
from lava_fvc.examples.make_population import make_population
from lava_fvc.processes.runtime import lava_available

os.environ.setdefault("MPLBACKEND", "Agg")
hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
hypothesis.settings.load_profile("seeded")

ROOT = Path(__file__).parent.parent
SHARED = ROOT.parent / "shared"
KNOWN, SAME, OTHER = (ROOT / "examples" / f"{name}.flac" for name in ("known", "same-voice", "other-voice"))
INTERVIEW = ROOT / "examples" / "interview.opus"
CALLS = sorted((ROOT / "examples").glob("call-*.wav"))
RATE = 16000
DENSE = "default"  # For the tests that need a model whose layers are dense.
NATIVE = {"profile": "native"}
needs_shared = pytest.mark.skipif(not SHARED.is_dir(), reason="the shared speech data is absent")
needs_chromium = pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
needs_lava = pytest.mark.skipif(not lava_available(), reason="needs Lava")


def slow(value):
    return pytest.param(value, marks=pytest.mark.slow)


def samples(path):
    return soundfile.read(path, dtype="float32")[0]


def through(path, **settings):
    return SignalPath(**settings).apply(samples(path), np.random.default_rng(0)), RATE


def between(path, ranges):
    return Recording(path, selection=Selection.from_ranges(ranges))


def cli(*arguments, cwd=None, **options):
    command = [sys.executable, "-m", "lava_fvc", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, cwd=cwd, timeout=300, **options)


def assert_refused(finished, *words):
    assert finished.returncode == 1, finished.stderr
    assert not finished.stdout
    assert "Traceback" not in finished.stderr
    message = finished.stderr.splitlines()[-1]
    assert message.startswith("Error: ")
    for word in words:
        assert str(word) in message


@pytest.fixture(scope="session")
def corpus(tmp_path_factory):
    """A manifest of eight made-up speakers in 21 recordings."""
    folder = tmp_path_factory.mktemp("corpus")
    make_population(folder)
    return folder / "manifest.csv"


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        options = ["--autoplay-policy=no-user-gesture-required", "--disable-gpu"]
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=options)


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    """Write a text file, and return its path."""
    path = tmp_path_factory.mktemp("text") / "list.txt"

    def write(text):
        path.write_bytes(text.encode() if isinstance(text, str) else text)
        return path

    return write
