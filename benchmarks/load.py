"""What commands.py leaves out, at its usual size and at ten times that; then the long and the many. Linux only.

python benchmarks/load.py WORK_FOLDER [scaling] [large] [soak] [live]
"""

import os
import sys
import time
from dataclasses import replace
from pathlib import Path

os.environ["OPENBLAS_NUM_THREADS"] = "1"

import numpy as np
import psutil
import soundfile
from common import COMMAND, family, lossless_copy, markdown, run

import lava_fvc
from lava_fvc.evidence.scoring import Prepared
from lava_fvc.extraction.engine import Engine
from lava_fvc.network.encoders import Encoder, EncoderState
from lava_fvc.network.front_end import FrontEnd
from lava_fvc.speech.finding import find_speech

work = Path(sys.argv[1])
parts = sys.argv[2:] or ["scaling", "large", "soak", "live"]
work.mkdir(exist_ok=True)
paths = lossless_copy(work)
rng = np.random.default_rng(0)
clips = [path for path in paths if path.stem.endswith("-k")]


def seconds(job):
    start = time.perf_counter()
    job()
    return time.perf_counter() - start


def long_file(count):
    """``count`` times 30 s, of other speakers than the first clip's."""
    if not (path := work / f"long{count}.flac").exists():
        with soundfile.SoundFile(path, "w", 16000, 1) as file:
            for index in range(count):
                file.write(soundfile.read(clips[5 + index % 60], dtype="int16")[0])
    return path


def manifest(count):
    (path := work / f"first{count}.csv").write_text(
        "".join((work / "manifest.csv").read_text().splitlines(True)[: count + 1])
    )
    return path


def gallery(size):
    small = lava_fvc.enrol(manifest(34), work / "gallery", force=True, profile="native")
    picks = rng.integers(len(small.rows), size=size)
    prepared = Prepared(*(array[picks] for array in vars(small.prepared).values()))
    return replace(small, rows=[small.rows[pick] for pick in picks], prepared=prepared)


def encoding(kind, count):
    encoder = Encoder(kind)
    front_end = FrontEnd(waveform=encoder.needs_waveform)
    frames = np.concatenate(list(find_speech(lava_fvc.Recording(long_file(count)), front_end).frames()))
    return lambda: EncoderState(encoder, front_end)(frames)


def training_step(scale):
    import jax

    from lava_fvc.training import losses, surrogate
    from lava_fvc.training.preset import load_preset

    preset = load_preset("default")
    parameters = surrogate.initial_parameters(preset, 10_000, rng)
    spikes = rng.integers(-40, 40, (150, 16 * scale, 80)).astype(np.int8)
    voices = np.arange(16 * scale)
    step = jax.jit(
        jax.grad(lambda p, x: losses.batch_loss(preset.gradient, p, surrogate.forward(preset, p, x)[0], voices, 0))
    )
    return lambda: jax.block_until_ready(step(parameters, spikes))


def scaling():
    jobs = {
        "`reduce_noise`, 30 s": lambda n: lambda: lava_fvc.reduce_noise(long_file(n)),
        "`trace`, 30 s": lambda n: lambda: lava_fvc.trace(long_file(n)),
        "`search`, 10,000 voiceprints": lambda n: (g := gallery(10_000 * n), lambda: lava_fvc.search(clips[0], g))[1],
        **{
            f"{kind} encoder, 30 s": lambda n, kind=kind: encoding(kind, n)
            for kind in ("graded", "delta", "rate", "ttfs", "threshold", "resonate")
        },
        "Gradient of a batch, 16 crops": training_step,
    }
    rows = [["Job and usual size", "Usual", "Ten times", "Ratio"]]
    for title, prepare in jobs.items():
        times = [min(seconds(job) for _ in range(3)) for job in map(prepare, (1, 10))]
        rows.append(
            [
                title,
                *(f"{each * 1e3:,.3g} ms" if each < 1 else f"{each:.2f} s" for each in times),
                f"{times[1] / times[0]:.1f}",
            ]
        )
    markdown(rows)


def large():
    speaker = np.arange(2000) // 4
    lines = (f"{n}.wav,s{speaker[n]},{n % 4},{('known', 'questioned')[n % 2]}\n" for n in range(2000))
    (work / "million.csv").write_text("path,speaker,session,role\n" + "".join(lines))
    scores = rng.normal(3.0 * (speaker[::2, None] == speaker[1::2]))
    (work / "million.txt").write_text(
        "".join(f"{2 * k}.wav {2 * q + 1}.wav {s:.5f}\n" for (k, q), s in np.ndenumerate(scores))
    )
    gallery(100_000).save(work / "large", force=True)
    rows = [["Command", "Time", "Peak memory"]]
    for title, arguments in {
        "`validate --scores`, a million trials": ["validate", work / "million.csv", "--scores", work / "million.txt"],
        "`search`, 100,000 voiceprints, with loading": ["search", clips[0], work / "large"],
        "`compare`, 24 minutes": ["compare", clips[0], long_file(48), "--one-speaker"],
        "`compare`, 4 hours": ["compare", clips[0], long_file(480), "--one-speaker"],
    }.items():
        wall_s, _, megabytes = run([*COMMAND, *arguments], watch=True)
        rows.append([title, f"{wall_s:.1f} s", f"{megabytes:.0f} MB"])
    markdown(rows)


def soak():
    engine = Engine(profile="lava-cpu")
    rows = [["Recordings", "Memory", "Descriptors", "Processes"]]
    frames = [list(lava_fvc.inspect(path, profile="native").speech.frames()) for path in paths[:20]]
    expected = [Engine(profile="native").run(each).voiceprint for each in frames]
    for done in range(1, 10_001):
        if not np.array_equal(engine.run(frames[done % 20]).voiceprint, expected[done % 20]):
            raise SystemExit(f"Recording {done} gave another voiceprint.")
        if done in (100, 10_000):
            processes = family(psutil.Process())
            memory = sum(each.memory_full_info().pss for each in processes) / 1e6
            rows.append([f"{done:,}", f"{memory:.0f} MB", sum(each.num_fds() for each in processes), len(processes)])
    markdown(rows)


def live():
    """A day of audio, with a score each second of the last minute's speech."""
    monitor = lava_fvc.Monitor(clips[0], 16000, every_s=1, window_s=60)
    hour = [soundfile.read(path, dtype="float32")[0] for path in clips[:60]] * 2
    rows = [["Hours", "Memory", "Speed"]]
    for hours in range(1, 25):
        taken_s = seconds(lambda: [monitor.feed(each) for each in hour])
        if hours in (1, 24):
            speed = sum(map(len, hour)) / 16000 / taken_s
            rows.append([hours, f"{psutil.Process().memory_info().rss / 1e6:.0f} MB", f"{speed:.0f} x real time"])
    markdown(rows)


for part in parts:
    {"scaling": scaling, "large": large, "soak": soak, "live": live}[part]()
    lava_fvc.shutdown()
