"""Time every command and its Python function, on a small and a large input from the mobile set. Linux only.

    python benchmarks/commands.py WORK_FOLDER [EARLIER_CHECKOUT]

With a checkout of an earlier release, its commands are timed too, in turn with ours.
"""

import os
import shutil
import sys
import time
from collections.abc import Iterator
from contextlib import chdir
from pathlib import Path

os.environ["OPENBLAS_NUM_THREADS"] = "1"

import numpy as np
import soundfile
import soxr
import tomlkit
from common import COMMAND, MOBILE, markdown, run

import lava_fvc

LONG_S = 1200
LONG_RATE_HZ = 44100
FLAGS = {"picture": "-o", "wait_s": "--wait"}
work = Path(sys.argv[1]).resolve()
earlier = [Path(each).resolve() for each in sys.argv[2:]]
occasions = lava_fvc.read_corpus(MOBILE / "occasions.csv").entries
men = [entry for entry in occasions if entry.sex == "M"]
known = men[-1].path


def long_recording():
    """Join other speakers' occasions into an MP3 file."""
    if not (path := work / "long.mp3").exists():
        samples = np.concatenate([soundfile.read(entry.path, dtype="float32")[0] for entry in men[:-5]])
        with soundfile.SoundFile(path, "w", LONG_RATE_HZ, 1) as file:
            for second in soxr.resample(samples[: LONG_S * 16000], 16000, LONG_RATE_HZ).reshape(-1, LONG_RATE_HZ):
                file.write(second)
    return path


def manifest(name, entries):
    rows = (f"{entry.path},{entry.speaker},{entry.session},{entry.sex}\n" for entry in entries)
    (path := work / f"{name}.csv").write_text("path,speaker,session,sex\n" + "".join(rows))
    return path


def trial_list(name, entries):
    rows = (f"{a.path} {b.path}\n" for index, a in enumerate(entries) for b in entries[:index])
    (path := work / f"{name}.txt").write_text("".join(rows))
    return path


def case_file(name, speakers, questioned):
    first = list({entry.speaker: entry for entry in men}.values())[:speakers]
    others = [entry for entry in men if entry not in first][:questioned]
    exhibits = [
        {"number": f"{role} {number}", "file": str(each.path), "role": role, "one_speaker": True}
        | ({"speaker": each.speaker} if role == "known" else {})
        for role, entries in (("known", first), ("questioned", others))
        for number, each in enumerate(entries, 1)
    ]
    (path := work / f"{name}.toml").write_text(tomlkit.dumps({"exhibits": exhibits}))
    return path


def jobs(size, audio, entries, exhibits):
    """List each job's name, arguments and options. Some read what an earlier one wrote."""
    corpus = manifest(size, entries)
    one = {"one_speaker": True}
    return [
        ("compare", [known, audio], {"record": "record.json", **one}),
        ("verify", ["record.json"], {}),
        ("case", [case_file(size, *exhibits)], {"report": "case.html"}),
        ("inspect", [audio], {"picture": "audio.png"}),
        ("speakers", [audio], {}),
        ("monitor", [known, audio], {"wait_s": 0}),
        ("cost", [audio], {}),
        ("export", [], {"output": "network.nir"}),
        ("enrol", [corpus], {"output": "gallery", **one}),
        ("search", [known, "gallery"], one),
        ("link", [corpus], one),
        ("score", [trial_list(size, entries)], {"output": "scores.txt", **one}),
        ("validate", [corpus], {"report": "validation.html"}),
        ("reference", [corpus], {"output": "mobile.reference", **one}),
    ]


def folder_for(runner, name):
    """Give a job a folder with only what ``verify`` or ``search`` reads."""
    folder = work / runner
    if name not in ("verify", "search"):
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
    return folder


def command_s(checkout, name, arguments, options):
    flags = [(FLAGS.get(key, f"--{key.replace('_', '-')}"), value) for key, value in options.items()]
    words = [word for flag, value in flags for word in ([flag] if value is True else [flag, value])]
    with chdir(folder_for(checkout.name, name)):
        return run(["env", f"PYTHONPATH={checkout}", *COMMAND, name, *arguments, *words])[0]


def function_s(name, arguments, options):
    with chdir(folder_for("function", name)):
        start = time.perf_counter()
        result = getattr(lava_fvc, name)(*arguments, **options)
        if isinstance(result, Iterator):
            list(result)
        return time.perf_counter() - start


work.mkdir(exist_ok=True)
few = list(dict.fromkeys(entry.speaker for entry in men))[:12]
small = jobs("small", men[0].path, [entry for entry in men if entry.speaker in few], (1, 1))
large = jobs("large", long_recording(), lava_fvc.read_corpus(MOBILE / "files.csv").entries, (5, 20))
checkouts = [Path(__file__).resolve().parent.parent, *earlier]
# The commands come first: they wait for all of this process's children, and Lava's would never end.
commands = [
    [np.min([[command_s(each, *job) for each in checkouts] for _ in range(repeats)], axis=0) for job in size]
    for size, repeats in ((small, 2), (large, 1))
]
# The first round warms up. The large case holds the small one's exhibits, so the small one is timed as a rerun.
functions = [[function_s(*job) for job in size] for size in (small, large, small)][:0:-1]
rows = [["Job", *(f"{size} {how}" for size in ("Small:", "Large:") for how in ("function", "command"))]]
for number, (name, _, _) in enumerate(small):
    rows.append([f"`{name}`"])
    for function, command in zip(functions, commands, strict=True):
        ours_s, *earlier_s = command[number]
        gains = "".join(f" ({each_s / ours_s:.1f} x)" for each_s in earlier_s)
        rows[-1] += [f"{function[number]:.2f} s", f"{ours_s:.1f} s{gains}"]
markdown(rows)
