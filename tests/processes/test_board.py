"""Stock processes against our kernels, here and on unchanged Lava under Python 3.10."""

import os
import signal
import subprocess
import sys
import threading
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import psutil
import pytest

import lava_fvc
from lava_fvc import RunError
from lava_fvc.network.simulation import simulate
from lava_fvc.processes.board import Board
from lava_fvc.processes.bundle import checked_bundle
from tests.builders import random_convolutional_network, random_frames, random_network, random_talkers
from tests.conftest import KNOWN, ROOT, SAME, assert_refused, between, cli, needs_lava, samples

pytestmark = needs_lava
BOARD_PYTHON = os.environ.get("LAVA_FVC_BOARD_PYTHON")
needs_board_python = pytest.mark.skipif(not BOARD_PYTHON, reason="LAVA_FVC_BOARD_PYTHON names no Python 3.10 with Lava")
STAND_IN = Path(__file__).with_name("stand_in_extension.py")
SIMULATED = Board(hardware=False)


def assert_same_run(network, steps, board=SIMULATED, talkers=None):
    frames = random_frames(network, steps)
    got = board.run(network, [frames], record=True, talkers=talkers)
    expected = simulate(network, [frames], record=True, talkers=talkers)
    assert all(spikes.any() for spikes in expected.activity.spikes[:2])
    for name in ("spikes", "currents", "voltages"):
        for ours, theirs in zip(getattr(got.activity, name), getattr(expected.activity, name), strict=True):
            assert np.array_equal(ours, theirs), name
    assert np.array_equal(got.voiceprint, expected.voiceprint)
    return got, expected


def run_py(python, folder, *options):
    command = [*python, folder / "run.py", *options]
    return subprocess.run(command, capture_output=True, text=True, cwd="/", timeout=240)


@pytest.fixture(scope="module")
def small_model():
    return replace(lava_fvc.load_model(), network=random_convolutional_network(), path=None)


@pytest.fixture
def bundle(small_model, tmp_path):
    lava_fvc.export(tmp_path / "bundle", to="lava", check_with=between(KNOWN, "0-3"), model=small_model)
    return tmp_path / "bundle"


@pytest.mark.parametrize(("seed", "encoder"), [(0, "graded"), (1, "rate")])
def test_kernels_equal_stock_dense_and_lif(seed, encoder):
    assert_same_run(random_network(seed, encoder=encoder), 70)


def test_kernels_equal_stock_processes_in_saturation():
    activity = assert_same_run(random_network(3, du=20, dv=1, weight_exp=0, vth=131_000), 120)[0].activity
    assert activity.voltages[0].min() == 1 - 2**23
    assert np.abs(np.diff(activity.currents[0], axis=0)).max() > 2**23, "no current wrapped"


def test_convolutions_and_a_talker_detector_equal_stock_processes():
    network = random_convolutional_network(2)
    got, expected = assert_same_run(network, 50, talkers=random_talkers(network, source=2))
    assert got.trail.spikes.any()
    assert np.array_equal(got.trail.spikes, expected.trail.spikes)
    assert np.array_equal(got.trail.patterns, expected.trail.patterns)


@pytest.mark.slow
def test_chip_plasticity_is_read_before_it_saturates():
    network = random_network(0, bias_exp=5)
    frames = random_frames(network, 420)
    expected = simulate(network, [frames])
    assert expected.counts.max() > 255
    assert np.array_equal(SIMULATED.run(network, [frames], learns=True).voiceprint, expected.voiceprint)


@pytest.mark.slow
@needs_board_python
def test_a_profile_runs_in_the_boards_python(tmp_path):
    (tmp_path / "environment").symlink_to(Path(BOARD_PYTHON).parent.parent)
    (profile := tmp_path / "board.toml").write_text('based_on = "loihi2-sim"\npython = "environment/bin/python"')
    clip = between(SAME, "0-3")
    assert np.array_equal(lava_fvc.voiceprint(clip, profile=profile), lava_fvc.voiceprint(clip, profile="native"))


@needs_board_python
def test_a_bundle_runs_on_unchanged_lava(bundle):
    probe = "import sys; print(sys.version_info[:2], '_lava_fvc_adapter' in sys.modules)"
    assert subprocess.check_output([BOARD_PYTHON, "-I", "-c", probe], text=True).strip() == "(3, 10) False"
    finished = run_py([BOARD_PYTHON, "-I"], bundle)
    assert (finished.returncode, finished.stderr) == (0, "")


def test_a_bundle_checks_a_talker_detector_too(tmp_path):
    network = random_network()
    inputs = simulate(network, [random_frames(network, 30)], record=True).activity.spikes[0]
    for name, content in checked_bundle(network, inputs, random_talkers(network, source=1)).items():
        (tmp_path / name).write_bytes(content)
    assert np.load(tmp_path / "spikes.npz")["spikes_5"].any()
    assert run_py([BOARD_PYTHON or sys.executable], tmp_path).returncode == 0


@pytest.mark.slow
def test_a_bundle_says_where_spikes_differ(bundle):
    expected = dict(np.load(bundle / "spikes.npz"))
    expected["spikes_2"][7, 0] += 1
    np.savez(bundle / "spikes.npz", **expected)
    finished = run_py([sys.executable], bundle)
    assert finished.returncode == 1
    assert finished.stdout.splitlines()[1:] == ["layer 2: 1 spikes differ, the first at step 7."]


@pytest.mark.slow
def test_a_bundle_on_hardware_reads_the_probes_or_says_what_is_missing(bundle):
    refused = run_py([sys.executable], bundle, "--hardware")
    assert refused.returncode == 2 and "Intel's extension" in refused.stderr and "Traceback" not in refused.stderr
    finished = run_py([sys.executable, STAND_IN], bundle, "--hardware")
    assert finished.returncode == 0, finished.stderr
    assert finished.stdout.count("adapter of 16 bits") == 3  # The input, and two layers.
    assert all(words in finished.stdout for words in ("energy probe", "took 0.75 s", "Power: 1 W"))


def test_a_bundle_replaces_no_file_that_was_changed(bundle, small_model):
    (bundle / "run.py").write_text("mine")
    with pytest.raises(lava_fvc.OutputError, match=r"run\.py"):
        lava_fvc.export(bundle, to="lava", check_with=between(KNOWN, "0-3"), model=small_model)
    assert_refused(cli("export", "-o", bundle / "a.nir", "--check-with", KNOWN), "--to lava")
    assert_refused(cli("export", "--to", "lava", "-o", bundle / "run.py"), "run.py", "folder")


def test_a_board_has_one_runtime_at_a_time_and_its_log_is_passed_on(tmp_path, caplog):
    (python := tmp_path / "python").write_text(f'#!/bin/sh\nexec "{sys.executable}" -u "{STAND_IN}" "$@"\n')
    python.chmod(0o755)
    network = random_network()
    frames = random_frames(network, 30)
    outcomes = []
    threads = [
        threading.Thread(target=lambda: outcomes.append(Board(True, str(python)).run(network, [frames]))) for _ in "ab"
    ]
    for action in (threading.Thread.start, threading.Thread.join):
        list(map(action, threads))
    assert [np.array_equal(each.voiceprint, simulate(network, [frames]).voiceprint) for each in outcomes] == [True] * 2
    assert [line for line in caplog.messages if line.startswith("runtime")] == [
        "runtime started",
        "runtime stopped",
    ] * 2


def test_what_is_missing_is_named(tmp_path):
    clip = (samples(SAME), 16000)
    with pytest.raises(RunError, match="Intel's extension"):
        lava_fvc.voiceprint(clip, profile="loihi2")
    (profile := tmp_path / "board.toml").write_text('based_on = "loihi2"\npython = "no/python"')
    with pytest.raises(RunError, match="no/python: cannot be started"):
        lava_fvc.voiceprint(clip, profile=profile)
    profile.write_text('based_on = "loihi2-sim"\npython = "true"')
    with pytest.raises(RunError, match="true: ended without running"):
        lava_fvc.voiceprint(clip, profile=profile)
    profile.write_text('based_on = "native"\npython = "python3"')
    with pytest.raises(lava_fvc.InputError, match=r"board\.toml.*python"):
        lava_fvc.load_profile(profile)


@pytest.mark.parametrize("victim", ["worker", "caller"])
@pytest.mark.slow
def test_a_killed_process_leaves_nothing_running(victim, tmp_path):
    code = "from tests.processes.test_board import *; n = random_network(); SIMULATED.run(n, [random_frames(n, 10**5)])"
    options = {"stderr": subprocess.PIPE, "text": True, "cwd": ROOT, "env": os.environ | {"TMPDIR": str(tmp_path)}}
    with subprocess.Popen([sys.executable, "-c", code], **options) as caller:
        deadline = time.monotonic() + 100
        while not any(any(path.read_bytes()[128:2000]) for path in tmp_path.glob("*/spikes_1.npy")):
            assert time.monotonic() < deadline
            time.sleep(0.1)
        started = psutil.Process(caller.pid).children(recursive=True)
        os.kill(caller.pid if victim == "caller" else max(each.pid for each in started), signal.SIGKILL)
        assert ("was killed" in caller.communicate(timeout=100)[1]) == (victim == "worker")
    while any(each.is_running() and each.status() != psutil.STATUS_ZOMBIE for each in started):
        assert time.monotonic() < deadline
        time.sleep(0.1)
