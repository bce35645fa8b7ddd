"""Our speed beside Resemblyzer 0.1.4's, on the same FLAC files and cores, as ratios. Linux only.

python benchmarks/speed.py RESEMBLYZER_PYTHON WORK_FOLDER [commands] [samples] [lava] [cores]
"""

import os
import subprocess
import sys
import time
from functools import partial
from itertools import product
from pathlib import Path
from timeit import timeit

os.environ["OPENBLAS_NUM_THREADS"] = os.environ["OMP_NUM_THREADS"] = "1"

import numpy as np
import soundfile
from common import COMMAND, lossless_copy, markdown, run

import lava_fvc
from lava_fvc.extraction.engine import Engine

PEER = [sys.argv[1], Path(__file__).with_name("resemblyzer_peer.py")]
work = Path(sys.argv[2])
work.mkdir(exist_ok=True)
paths = lossless_copy(work)
two = sorted(os.sched_getaffinity(0))[:2]
one = two[:1]
CORES = {"one core": one, "two cores": two}
PROFILES = ("lava-cpu", "native")


def best(job, repeats=3):
    job()
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        job()
        times.append(time.perf_counter() - start)
    return min(times)


def best_run(command, cores, repeats=3):
    return np.min([run(command, cores) for _ in range(repeats)], axis=0)


def in_turn(peer, ours):
    """Give the median times of two runs of the peer's, and of three of ours around them."""
    times = [each() for each in (ours, peer, ours, peer, ours)]
    return np.median(times[1::2]), np.median(times[::2], axis=0)


def on(cores):
    lava_fvc.shutdown()
    os.sched_setaffinity(0, cores)


rows = [["Job", "Ours", "Against", "Ratio"]]


def report(job, ours_s, other, other_s):
    ratio = f"{float(f'{other_s / ours_s:.3g}'):,g} x as fast"
    rows.append([job, f"{ours_s:.3g} s", f"{other}, {other_s:.3g} s", ratio])


def commands():
    long_ones = [path for path in paths if path.stem.endswith("-k")][:2]
    each = [[*PEER, "compare", *long_ones], *([*COMMAND, "compare", *long_ones, "--profile", one] for one in PROFILES)]
    # In turn, so that a slow minute on the machine weighs on all alike.
    peer_s, *own_s = np.median([[run(command, two)[0] for command in each] for _ in range(7)], axis=0)
    for profile, ours_s in zip(PROFILES, own_s, strict=True):
        report(f"`compare`, two 30 s files, whole process, `{profile}`", ours_s, "Resemblyzer", peer_s)
    peer = [*PEER, "score", work / "trials.txt", work / "peer.txt"]
    score = [*COMMAND, "score", work / "trials.txt", "-o", work / "ours.txt", "--force"]
    ways = list(product(PROFILES, CORES))

    def score_each_way():
        return [run([*score, "--profile", profile], CORES[name])[1] for profile, name in ways]

    peer_s, own_s = in_turn(lambda: run(peer, two)[1], score_each_way)
    for (profile, name), ours_s in zip(ways, own_s, strict=True):
        report(f"`score`, {len(paths)} files, CPU time, `{profile}`, {name}", ours_s, "Resemblyzer", peer_s)


def from_samples(files, hearers):
    """Report each of ``hearers``, which are functions by the name of their job."""
    decoded = [soundfile.read(path, dtype="float32") for path in files]

    def peer():
        return float(subprocess.run([*PEER, "samples", *files], capture_output=True, check=True).stdout)

    def hear_each_way():
        return [timeit(partial(list, map(hear, decoded)), number=1) for hear in hearers.values()]

    hear_each_way()
    peer_s, own_s = in_turn(peer, hear_each_way)
    for job, ours_s in zip(hearers, own_s, strict=True):
        report(job, ours_s, "Resemblyzer", peer_s)


def samples():
    on(one)
    whole = paths[:100]
    short = [work / f"short-{number}.wav" for number in range(len(whole))]
    for source, path in zip(whole, short, strict=True):
        signal, rate_hz = soundfile.read(source)
        soundfile.write(path, signal[: 6 * rate_hz], rate_hz)
    checked = lava_fvc.Extractor(profile="native")
    hearers = {
        "Samples to a checked voiceprint, clips of 10 and 30 s, `native`": checked,
        "The same without the talker guard and the hash": partial(lava_fvc.voiceprint, profile="native"),
    }
    from_samples(whole, hearers)
    from_samples(short, {"Samples to a checked voiceprint, the first 6 s of each": checked})
    on(two)


def lava():
    on(two)
    frames = np.concatenate(list(lava_fvc.inspect(paths[0], profile="native").speech.frames()))
    per_step_s = []
    for profile, block, repeats in (("lava-cpu", np.tile(frames, (20, 1)), 3), ("loihi2-sim", frames, 1)):
        engine = Engine(profile=profile)
        engine.run([block[:5]])
        # The stock graph's reset between recordings is slow, and is no part of a time step.
        whole_s, reset_s = (best(partial(engine.run, [part]), repeats) for part in (block, block[:1]))
        per_step_s.append((whole_s - reset_s) / (len(block) - 1))
    report("1,000 time steps on `lava-cpu`", 1000 * per_step_s[0], "stock Lava processes", 1000 * per_step_s[1])
    lava_fvc.shutdown()


def more_cores():
    command = [*COMMAND, "enrol", work / "clean", "-o", work / "gallery", "--force"]
    one_s, two_s = (best_run(command, cores, 2)[0] for cores in (one, two))
    report(f"`enrol`, {len(paths)} files, two cores", two_s, "one core", one_s)


PARTS = {"commands": commands, "samples": samples, "cores": more_cores, "lava": lava}
for part in sys.argv[3:] or PARTS:
    PARTS[part]()
markdown(rows)
