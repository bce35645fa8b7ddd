"""These run the real Lava runtime."""

import os
import signal
import subprocess
import sys
import textwrap
import threading
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import psutil
import pytest

import lava_fvc
from lava_fvc.errors import RunError
from lava_fvc.network.description import Plasticity
from lava_fvc.network.learning import ForwardLearning, LearningLayerState
from lava_fvc.network.simulation import in_blocks, simulate
from lava_fvc.network.talker_detector import TalkerDetector
from lava_fvc.processes.runtime import Runtime
from tests.builders import random_convolutional_network, random_frames, random_layer, random_network
from tests.conftest import OTHER, ROOT, SAME, needs_lava

pytestmark = needs_lava


def started(network, block_steps=32, graph="NetworkGraph", **options):
    runtime = Runtime()
    runtime.build(graph, network, block_steps, **options)
    return runtime


def assert_same_run(network, block_steps, steps=(70, 33)):
    """Two recordings go through one runtime, so the second also shows that all state was reset."""
    with started(network, block_steps, "TracedGraph") as runtime:
        for seed, count in enumerate(steps):
            frames = random_frames(network, count, seed)
            got = runtime.run(in_blocks([frames], block_steps))
            expected = simulate(network, [frames], record=True)
            assert expected.activity.spikes[1].any()
            for name in ("spikes", "currents", "voltages"):
                for ours, theirs in zip(getattr(got.activity, name), getattr(expected.activity, name), strict=True):
                    assert np.array_equal(ours, theirs), name
            assert np.array_equal(got.voiceprint, expected.voiceprint)
    return expected


def group(leader):
    def in_group(process):
        try:
            return os.getpgid(process.pid) == leader and process.status() != psutil.STATUS_ZOMBIE
        except ProcessLookupError, psutil.NoSuchProcess:
            return False

    return list(filter(in_group, psutil.process_iter()))


def assert_ends(leader):
    deadline = time.monotonic() + 20
    while group(leader):
        assert time.monotonic() < deadline
        time.sleep(0.05)


def python(code):
    finished = subprocess.run([sys.executable, "-c", textwrap.dedent(code)], capture_output=True, cwd=ROOT, timeout=240)
    assert finished.returncode == 0, finished.stderr.decode()


@pytest.mark.parametrize(
    ("encoder", "block_steps"),
    [("graded", 1), ("delta", 7), ("rate", 33), ("ttfs", 70), ("threshold", 16), ("resonate", 512)],
)
def test_lava_blocks_equal_native(encoder, block_steps):
    network = random_network(1, encoder=encoder, plasticity=Plasticity(1, 2, 8, 5, 1500))
    assert_same_run(network, block_steps)


@pytest.mark.parametrize("block_steps", [1, 16])
def test_convolutions_in_blocks_equal_native(block_steps):
    assert_same_run(random_convolutional_network(), block_steps)


@pytest.mark.parametrize("depth", [0, 2])
def test_the_fused_process_leaves_the_talkers_trail(depth):
    network = random_convolutional_network(1)
    rng = np.random.default_rng(0)
    layers = (random_layer(rng, 24, 7, graded=True), random_layer(rng, 7, 3))
    talkers = TalkerDetector(layers[:depth], source=2, pattern_shift=2)
    recordings = [random_frames(network, 1 + seed * 137 % 300, seed) for seed in range(20)]
    with started(network, 8, talkers=talkers) as runtime:
        outcomes = runtime.run_all([in_blocks([frames], 8) for frames in recordings])
    for frames, got in zip(recordings, outcomes, strict=True):
        expected = simulate(network, [frames], talkers=talkers)
        assert np.array_equal(got.voiceprint, expected.voiceprint)
        assert np.array_equal(got.counts, expected.counts)
        assert np.array_equal(got.trail.patterns, expected.trail.patterns)
        assert np.array_equal(got.trail.spikes, expected.trail.spikes)
    assert expected.trail.spikes.any() == bool(depth)


def test_stdp_trains_forward_weights_inside_the_graph():
    spikes = (np.random.default_rng(0).random((900, 10)) < 0.3).astype(np.int8)
    arguments = (ForwardLearning(eta=0.01, epoch_steps=100), 10, 4, (1, 2))
    native = LearningLayerState(*arguments, graded=False)
    before = native.layer.weights
    native(spikes)
    with Runtime() as runtime:
        runtime.build("LearningGraph", *arguments, block_steps=64)
        weights, _ = runtime.run(in_blocks([spikes], 64))
    assert np.array_equal(weights, native.layer.weights)
    assert not np.array_equal(weights, before)


@pytest.mark.slow
def test_the_documented_graphs_of_ones_own_run():
    page = (ROOT / "docs" / "lava.md").read_text()
    stages, whole = (block.split("```")[0] for block in page.split("```python\n")[1:])
    python(stages + "assert spikes.any() and change.any()")
    python(whole + "assert (voiceprint == lava_fvc.voiceprint('examples/known.flac', profile='native')).all()")


def test_a_model_that_raises_gives_an_error():
    network = random_network()
    first = network.plastic[0]
    broken = replace(network, plastic=(replace(first, projection=replace(first.projection, scale=np.ones(3))),))
    runtime = started(broken)
    with pytest.raises(RunError, match=r"model failed.*broadcast"):
        runtime.run(in_blocks([random_frames(network, 10)], 32))
    assert_ends(runtime.pid)


@pytest.mark.parametrize("victim", [0, 1, -1])
def test_a_killed_process_gives_an_error_and_leaves_nothing(victim):
    network = random_network()
    runtime = started(network)
    frames = random_frames(network, 32)
    runtime.run([(frames, True)])
    members = sorted(group(runtime.pid), key=lambda process: process.create_time())
    mapped = [region.path for member in members for region in member.memory_maps() if "/dev/shm" in region.path]
    assert not [path for path in mapped if Path(path).exists()], "shared memory with a name could be left behind"
    threading.Timer(0.2, members[victim].kill).start()
    with pytest.raises(RunError, match="died"):
        runtime.run(iter(lambda: (frames, False), None))
    assert_ends(runtime.pid)


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_the_end_of_the_caller_ends_the_graph(how):
    code = """
        from lava_fvc.processes.runtime import Runtime
        from tests.builders import random_frames, random_network
        runtime, network = Runtime(), random_network()
        runtime.build("NetworkGraph", network, 32)
        frames = random_frames(network, 32)
        runtime.run([(frames, True)])
        print(runtime.pid, flush=True)
        runtime.run(iter(lambda: (frames, False), None))
    """
    command = [
        sys.executable,
        "-c",
        "import signal; signal.signal(2, signal.default_int_handler)\n" + textwrap.dedent(code),
    ]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, cwd=ROOT) as caller:
        leader = int(caller.stdout.readline())
        assert len(group(leader)) >= 3
        caller.send_signal(how)
        assert caller.wait(20)
    assert_ends(leader)


@pytest.mark.slow
def test_many_comparisons_beside_threads_forks_and_other_libraries():
    python(
        f"""
        import multiprocessing, os, psutil, numpy as np, jax.numpy as jnp, lava_fvc
        from concurrent.futures import ThreadPoolExecutor
        from sklearn.cluster import KMeans

        def run(profile="lava-cpu"):
            return lava_fvc.compare({str(SAME)!r}, {str(OTHER)!r}, profile=profile).score

        def footprint():
            return len(psutil.Process().children(recursive=True)), psutil.Process().num_fds()

        expected = run("native")
        assert run() == expected
        with multiprocessing.get_context("fork").Pool(1) as pool:
            assert pool.apply(run) == expected
        KMeans(2, n_init=1).fit(np.random.rand(500, 4)), (jnp.ones((9, 9)) @ jnp.ones(9)).block_until_ready()
        lava_fvc.shutdown()
        with ThreadPoolExecutor(4) as threads:
            assert set(threads.map(lambda _: run(), range(20))) == {{expected}}
            before = footprint()
            assert {{run() for _ in range(80)}} == {{expected}}
            assert footprint() == before
        """
    )


def test_a_runtime_that_died_while_idle_is_replaced():
    lava_fvc.shutdown()
    expected = lava_fvc.voiceprint(SAME, profile="lava-cpu")
    (leader,) = [child for child in psutil.Process().children() if "supervisor" in " ".join(child.cmdline())]
    leader.children()[0].kill()
    assert_ends(leader.pid)
    assert np.array_equal(lava_fvc.voiceprint(SAME, profile="lava-cpu"), expected)


def test_forked_workers_share_a_runtime_and_never_inherit_half_a_recording():
    python(
        """
        import numpy as np, psutil, pytest
        from lava_fvc.extraction.engine import Engine
        from lava_fvc.errors import RunError
        from lava_fvc.parallel import map_in_forks
        from tests.builders import random_frames

        engine, native = Engine(profile="lava-cpu"), Engine(profile="native")
        recordings = [random_frames(engine.model.network, 50 + 90 * seed, seed) for seed in range(24)]

        def run(frames):
            return engine.run([frames]).voiceprint, psutil.Process().children()

        with engine.shared_with_forks():
            for frames, (voiceprint, started) in zip(recordings, map_in_forks(run, recordings, 3), strict=True):
                assert np.array_equal(voiceprint, native.run([frames]).voiceprint) and not started

        def broken_off():
            yield recordings[-1]
            raise OSError

        def run_after_a_failure(frames):
            with pytest.raises(OSError):
                engine.run(broken_off())
            return engine.run([frames])

        with pytest.raises(RunError, match="died"), engine.shared_with_forks():
            list(map_in_forks(run_after_a_failure, recordings[:1], 1))
        assert np.array_equal(engine.run(recordings[:1]).voiceprint, native.run(recordings[:1]).voiceprint)
        """
    )


@pytest.mark.parametrize(("graph", "count"), [("NetworkGraph", 40), ("TracedGraph", 3)])
def test_recordings_that_go_through_together_stay_apart(graph, count):
    network = random_network(4)
    recordings = [random_frames(network, 1 + seed * 37 % 100, seed) for seed in range(count)]
    with started(network, 32, graph) as runtime:
        for _ in range(2):
            outcomes = runtime.run_all([in_blocks([frames], 32) for frames in recordings])
            for frames, outcome in zip(recordings, outcomes, strict=True):
                assert np.array_equal(outcome.voiceprint, simulate(network, [frames]).voiceprint)
