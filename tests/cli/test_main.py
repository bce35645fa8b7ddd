import hashlib
import json
import os
import re
import resource
import shutil
import subprocess
import sys

import nbclient
import nbformat
import pytest

from lava_fvc.processes.runtime import lava_available
from tests.conftest import (
    INTERVIEW,
    KNOWN,
    OTHER,
    RATE,
    ROOT,
    SAME,
    assert_refused,
    cli,
    needs_chromium,
    needs_lava,
    samples,
)

MARKUP = "<img src=x onerror=document.title='run'>$\\frac$&amp;"


def test_compare_prints_one_json_object():
    values = json.loads(cli("compare", KNOWN, SAME, "--json").stdout)
    assert values["log10_lr"] > 0
    assert values["profile"] == ("lava-cpu" if lava_available() else "native")
    assert values["known"]["sha256"] == hashlib.sha256(KNOWN.read_bytes()).hexdigest()
    assert 5 < values["questioned"]["net_speech_s"] < len(samples(SAME)) / RATE


def test_help_loads_no_heavy_library():
    finished = cli("--help", env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
    assert "compare" in finished.stdout
    assert "click" in finished.stderr
    assert not re.search(r"\b(numpy|numba|lava\.magma)\b", finished.stderr)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["compare", KNOWN, "gone\x1b[2J.wav"], ["gone\\x1b[2J.wav", "no such file"]),
        (["compare", KNOWN, ROOT / "LICENSE"], ["LICENSE", "not audio"]),
        (["compare", KNOWN, OTHER, SAME, "--known-times", "0-5"], ["once for each"]),
        (["compare", KNOWN, SAME, *["--questioned-times", "0-5"] * 2], ["--questioned-times is given 2 times"]),
        (["compare", INTERVIEW, SAME], ["interview.opus", "more than one talker", "--one-speaker"]),
        (["compare", KNOWN, SAME, "--profile", "nope"], ["nope", "loihi2-sim"]),
        (["validate", ROOT / "LICENSE"], ["LICENSE", "header"]),
        (["verify", ROOT / "LICENSE"], ["LICENSE", "case record"]),
    ],
)
def test_bad_input_gets_one_clear_error(arguments, words):
    assert_refused(cli(*arguments), *words)


def test_input_past_a_limit_is_refused_under_a_memory_cap(tmp_path):
    with (tmp_path / "huge").open("wb") as file:
        file.truncate(8 << 30)
    rows = "".join(f"{n}.wav,{n // 2},{n % 2}\n" for n in range(8000))
    (tmp_path / "many.csv").write_text("path,speaker,session\n" + rows)

    def capped():
        resource.setrlimit(resource.RLIMIT_DATA, (1 << 30, 1 << 30))

    for arguments in (
        ["validate", "huge"],
        ["validate", "many.csv"],
        ["score", "huge", "-o", "out"],
        ["inspect", SAME, "--segments", "huge"],
    ):
        assert_refused(cli(*arguments, "--profile", "native", cwd=tmp_path, preexec_fn=capped), "limit")


@pytest.mark.parametrize(
    "command", ["score", "enrol", "reference", "validate", "train", "compare", "inspect", "export"]
)
def test_a_full_disk_leaves_earlier_output_intact(corpus, tmp_path, command):
    (tmp_path / "trials").write_text(f"{KNOWN}\t{SAME}\n" * 20)
    arguments = {
        "score": ["trials", "-o"],
        "validate": [corpus, "--report"],
        "compare": [KNOWN, SAME, "--report"],
        "inspect": [KNOWN, "--cleaned"],
        "export": ["-o"],
    }.get(command, [corpus, "-o"])
    (tmp_path / "out").write_text("earlier")

    def full():
        resource.setrlimit(resource.RLIMIT_FSIZE, (500, 500))

    # A cap on file size fails writes as a full disk does. It would also cut Python's bytecode files short.
    environment = os.environ | {"PYTHONDONTWRITEBYTECODE": "1"}
    profile = [] if command == "export" else ["--profile", "native"]
    finished = cli(command, *arguments, "out", "--force", *profile, cwd=tmp_path, preexec_fn=full, env=environment)
    assert_refused(finished, "cannot be written")
    assert (tmp_path / "out").read_text() == "earlier"
    assert not list(tmp_path.rglob("*.part*"))


def test_running_out_of_memory_gives_an_error():
    code = """if True:
        import resource, psutil, lava_fvc.research.validating as job, lava_fvc.cli.main as program
        job.read_corpus = lambda manifest: job.np.ones(1 << 28)
        resource.setrlimit(resource.RLIMIT_AS, (psutil.Process().memory_info().vms + (200 << 20),) * 2)
        program.main()"""
    command = [sys.executable, "-c", code, "validate", KNOWN, "--profile", "native"]
    assert_refused(subprocess.run(command, capture_output=True, text=True), "out of memory")


@needs_chromium
def test_markup_stays_text_in_a_browser(browser, tmp_path):
    known = shutil.copy(KNOWN, tmp_path / f"{MARKUP}录音.flac")
    (tmp_path / "labels").write_text(f"0\t12\t{MARKUP}\n")
    selection = ["--known-segments", "labels", "--known-speaker", MARKUP]
    assert not cli("compare", known, SAME, *selection, "--case", MARKUP, "--report", "a.html", cwd=tmp_path).returncode
    drawn = cli("inspect", known, "--picture", "a.png", "--profile", "native", cwd=tmp_path)
    assert (drawn.returncode, "Glyph" in drawn.stderr) == (0, False)
    page = browser.new_page()
    page.goto((tmp_path / "a.html").as_uri())
    assert page.inner_text("body").count(MARKUP) == 3
    assert page.locator("img").count() == page.locator("img[src^='data:']").count() >= 3
    assert not re.search(
        r"https?://|\bmatch|voiceprint|screening", re.sub('"data:[^"]+"', "", page.content()), re.IGNORECASE
    )


def test_a_preliminary_result_says_so_and_what_to_do():
    printed = cli("compare", KNOWN, SAME, "--profile", "native").stdout
    assert all(words in printed for words in ("Preliminary", "By corpus", "channel 1", "lava-fvc reference"))


@pytest.mark.slow
def test_validation_and_cost_reports(corpus, tmp_path):
    values = json.loads(cli("validate", corpus, "--report", tmp_path / "a.html", "--json").stdout)
    assert {"eer", "cllr", "cllr_min", "auc", "accuracy", "precision", "recall", "f1", "f2", "confusion"} <= set(values)
    assert (tmp_path / "a.html").read_text().count("data:image/png") == 11
    values = json.loads(cli("cost", SAME, "--profile", "loihi1", "--report", tmp_path / "b.html", "--json").stdout)
    assert values["fits"] and values["cores"] and values["synops_per_s"] and values["energy_j_per_s"]
    assert "Nothing has run on a chip" in (tmp_path / "b.html").read_text()


@needs_lava
@pytest.mark.parametrize("path", sorted((ROOT / "notebooks").glob("*.ipynb")), ids=lambda path: path.stem)
@pytest.mark.slow
def test_notebooks_run(path, monkeypatch):
    monkeypatch.delenv("MPLBACKEND")
    notebook = nbformat.read(path, 4)
    nbclient.execute(notebook, cwd=path.parent, timeout=300)
    assert any("image/png" in output.get("data", {}) for cell in notebook.cells for output in cell.get("outputs", []))
