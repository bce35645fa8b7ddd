"""Every example on the manual's pages runs, in order, with small stand-ins for the files that a reader would bring."""

import os
import re
import shlex
import shutil
import subprocess
import sys
import tomllib
from itertools import combinations, pairwise
from pathlib import Path

import numpy as np
import pytest
import soundfile

import lava_fvc
from lava_fvc.cli import options
from lava_fvc.cli.main import app
from lava_fvc.corpora.case_file import Exhibit, read_case_file
from lava_fvc.training.preset import load_preset
from tests.conftest import CALLS, INTERVIEW, KNOWN, OTHER, RATE, ROOT, SAME, needs_lava, samples
from tests.extraction.test_onnx_model import write_model

PAGES = sorted((ROOT / "docs").glob("*.md"))
COMMAND = re.compile(r"^(?: {4})?(?:.* \| )?(?:uv run (?:--\S+ \S+ )*)?lava-fvc ((?:.*\\\n)*.*)", re.MULTILINE)
# These take hours, serve until stopped, or read a microphone. Their own tests run them; here they must parse.
ONLY_PARSED = {"train", "workbench", "monitor"}
TRAINING_PAGES = {"training", "model-card"}  # Their other commands need what training has made.
# A tutorial shows only the lines to add to a case file.
EXHIBITS = """
[[exhibits]]
number = "K1"
file = "known.flac"
role = "known"

[[exhibits]]
number = "Q1"
file = "questioned.flac"
role = "questioned"
"""
OUTPUT_OPTIONS = {"-o", "--output", "--report", "--record", "--picture", "--textgrid"}


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.DOTALL)


def commands(page):
    """List a page's commands. Those in fenced blocks are worked examples, which tests of their own follow."""
    fenced = "".join(blocks(page, "sh"))
    found = [match for match in COMMAND.finditer(page.read_text()) if match[0].startswith(" ") or match[0] in fenced]
    return [(shlex.split(match[1].replace("\\\n", " "), comments=True), match[0] in fenced) for match in found]


def supply(path, option, arguments, corpus):
    """Make a stand-in for an input that a page only names."""
    if option in ("--scores", "--trials") or (path.suffix == ".txt" and arguments[0] == "score"):
        path.write_text("".join(trial_lines(corpus, scored=option == "--scores")))
    elif path.suffix == ".csv":
        path.write_text(corpus.read_text())
    elif path.suffix == ".onnx":
        write_model(path)
    elif path.suffix == ".reference":
        lava_fvc.reference(corpus, path)
    elif path.name == "exhibits":
        path.mkdir()
        shutil.copy(KNOWN, path)
        shutil.copy(SAME, path / "questioned.flac")
    elif path.name == "case.toml":
        supply(Path("exhibits"), option, arguments, corpus)
        app(["case", "--from", "exhibits", "-o", path.name], standalone_mode=False)
    elif path.name == "calls":
        path.mkdir()
        for call in CALLS:
            shutil.copy(call, path)
    elif path.suffix in (".wav", ".amr", ".flac", ".m4a", ".mp3"):
        soundfile.write(path, sound(path.stem, arguments), RATE, format="WAV")


def sound(name, arguments):
    if arguments[0] == "speakers":
        return np.tile(samples(INTERVIEW), 3)
    if name == "call" and any(each.endswith("-channel") for each in arguments):
        return np.column_stack([samples(OTHER)[: 8 * RATE], samples(KNOWN)[-8 * RATE :]])
    if name in ("known", "interview"):
        return samples(KNOWN)[: 9 * RATE]
    return samples(SAME)[5 * RATE :] if name.endswith("2") else samples(SAME)[: 5 * RATE]


def trial_lines(corpus, *, scored):
    rng = np.random.default_rng(0)
    for first, second in combinations(lava_fvc.read_corpus(corpus).entries, 2):
        same = int(first.speaker == second.speaker)
        pair = f"{first.name} {second.name}"
        yield f"{pair} {same + rng.normal():.3f}\n" if scored else f"{same} {pair}\n"


@pytest.mark.parametrize("page", [page for page in PAGES if commands(page)], ids=lambda page: page.stem)
def test_the_commands_of_a_page_run(page, corpus, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(options, "start_lava_early", lambda *_, **__: None)  # It forks, which pytest must not.
    shutil.copytree(corpus.parent, tmp_path, dirs_exist_ok=True)
    Path("examples").symlink_to(ROOT / "examples")
    for name, text in re.findall(r"`(\S+\.toml)`[^`]*```toml\n(.*?)```", page.read_text(), re.DOTALL):
        Path(name).write_text(text)
    for arguments, is_worked_example in commands(page):
        downloads = any(each.startswith("hf:") for each in arguments)
        if is_worked_example or downloads or arguments[0] in ONLY_PARSED or page.stem in TRAINING_PAGES:
            app.commands[arguments[0]].make_context(arguments[0], arguments[1:])
            continue
        for option, argument in pairwise(arguments):
            if option not in OUTPUT_OPTIONS and not Path(argument).exists():
                supply(Path(argument), option, arguments, corpus)
        outputs = [value for option, value in pairwise(arguments) if option in OUTPUT_OPTIONS]
        if "--append" not in arguments:  # Two lines of a page can be alternatives, with the same output.
            for each in outputs:
                Path(each).unlink(missing_ok=True)
        assert not app(arguments, standalone_mode=False), arguments
        assert all(Path(each).exists() for each in outputs), arguments


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_every_link_leads_somewhere(page):
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / name if name else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings], target


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "toml")], ids=lambda page: page.stem)
def test_the_toml_files_of_a_page_load(page, tmp_path):
    load = {"hardware": lava_fvc.load_profile, "training": load_preset}.get(page.stem, read_case_file)
    for number, text in enumerate(blocks(page, "toml")):
        if page.stem.startswith("tutorial") and "[[exhibits]]" not in text:
            is_part_of_an_exhibit = set(tomllib.loads(text)) <= set(Exhibit.__struct_fields__)
            text = f"{EXHIBITS}{text}" if is_part_of_an_exhibit else f"{text}{EXHIBITS}"
        (path := tmp_path / f"{number}.toml").write_text(text)
        assert load(path)


@needs_lava
@pytest.mark.slow
def test_the_researchers_tutorial_runs_and_draws_its_pictures(tmp_path):
    script = ROOT / "docs" / "make_researcher_pictures.py"
    finished = subprocess.run([sys.executable, script, tmp_path], capture_output=True, text=True, timeout=600)
    assert finished.returncode == 0, finished.stderr
    assert "fits: True" in finished.stdout
    assert sorted(os.listdir(tmp_path)) == sorted(os.listdir(ROOT / "docs" / "researcher"))  # noqa: PTH208
