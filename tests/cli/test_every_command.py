"""What must hold for every command, including any that is added later."""

import hashlib
import shutil
import stat
from pathlib import Path

import pytest

import lava_fvc
from lava_fvc import OutputError
from lava_fvc.cli.main import app
from tests.cli.test_interruptions import PRESET
from tests.conftest import KNOWN, OTHER, SAME

# Each parameter that takes a path is either named here as an input, or is an output with a row in WRITERS.
INPUTS = {
    *("audio", "known", "questioned", "file", "from_folder", "source", "manifest", "trials", "root", "scores"),
    *("gallery", "reference", "scale", "template", "noise_clip", "questioned_noise_clip", "check_with"),
    *("like_known", "like_questioned", "noise", "rooms", "music"),
}
NO_OUTPUTS = {("verify", "record"), ("workbench", "folder"), ("workbench", "also"), ("train", "work")}
# The arguments up to the output's name, and that name. Each run reads heard.flac.
WRITERS = {
    ("compare", "report"): "compare heard.flac exhibits/q.flac --report out.html",
    ("compare", "record"): "compare heard.flac exhibits/q.flac --record out.json",
    ("case", "report"): "case case.toml --report out.html",
    ("case", "record"): "case case.toml --record out.json",
    ("case", "output"): "case --from exhibits -o out.toml",
    ("inspect", "picture"): "inspect heard.flac --picture out.png",
    ("inspect", "textgrid"): "inspect heard.flac --textgrid out.TextGrid",
    ("inspect", "extract"): "inspect heard.flac --extract out.wav",
    ("inspect", "cleaned"): "inspect heard.flac --cleaned out.wav",
    ("speakers", "output"): "speakers heard.flac -o out.rttm",
    ("speakers", "picture"): "speakers heard.flac --picture out.png",
    ("reference", "output"): "reference corpus.csv -o out.reference",
    ("enrol", "output"): "enrol exhibits -o out.gallery",
    ("search", "output"): "search heard.flac voices.gallery -o out.csv",
    ("link", "report"): "link exhibits --report out.html",
    ("score", "output"): "score trials.txt -o out.txt",
    ("validate", "report"): "validate corpus.csv --report out.html",
    ("train", "output"): "train corpus.csv --preset small.toml -o out.safetensors",
    ("cost", "report"): "cost heard.flac --report out.html",
    ("export", "output"): "export --to lava --check-with heard.flac -o out",
}
WITH_VOICEPRINTS = ("reference", "enrol", "train")
CASE = """exhibits = [
    { number = "K1", file = "heard.flac", role = "known" },
    { number = "Q1", file = "exhibits/q.flac", role = "questioned" },
]"""


def run(line, *more):
    arguments = [*line.split(), *more]
    if arguments[0] != "cost" and any(each.name == "profile" for each in app.commands[arguments[0]].params):
        arguments += ["--profile", "native"]
    app.main(arguments, standalone_mode=False)


@pytest.fixture
def folder(corpus, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("exhibits").mkdir()
    shutil.copyfile(KNOWN, "heard.flac")
    shutil.copyfile(SAME, "exhibits/q.flac")
    shutil.copyfile(OTHER, "exhibits/other.flac")
    Path("exhibits/heard.flac").symlink_to("../heard.flac")
    Path("case.toml").write_text(CASE)
    Path("trials.txt").write_text("heard.flac exhibits/q.flac\n")
    Path("small.toml").write_text(PRESET.replace("400000", "2000"))
    rows = [f"{each.path},{each.speaker},{each.session}\n" for each in lava_fvc.read_corpus(corpus).entries]
    Path("corpus.csv").write_text("path,speaker,session\nheard.flac,one more,1\n" + "".join(rows))
    return tmp_path


def contents(folder):
    return {path: hashlib.sha256(path.read_bytes()).digest() for path in folder.rglob("*") if path.is_file()}


def test_every_path_is_an_input_or_is_tested_as_an_output():
    taking_paths = {
        (command.callback.__name__, name)
        for command in app.commands.values()
        for name, kind in command.callback.__annotations__.items()
        if "Path" in str(kind) and name not in INPUTS
    }
    assert taking_paths - NO_OUTPUTS == set(WRITERS)


@pytest.mark.parametrize("line", WRITERS.values())
def test_an_output_is_replaced_only_if_it_is_ours_unchanged_and_from_the_same_inputs(folder, line):
    command, *_, name = line.split()
    output = Path(name, "input.npy") if command == "export" else Path(name)
    if command == "search":
        run("enrol exhibits -o voices.gallery")

    def assert_kept(reason):
        before = contents(folder)
        with pytest.raises(OutputError, match=reason):
            run(line)
        assert contents(folder) == before

    output.parent.mkdir(exist_ok=True)
    shutil.copyfile(OTHER, output)
    assert_kept("not known as an earlier output")
    run(line, "--force")
    assert output.read_bytes() != OTHER.read_bytes()
    if command in WITH_VOICEPRINTS:
        assert stat.S_IMODE(output.stat().st_mode) == 0o600
        assert not list(folder.glob("*.work"))
    else:  # Those three are slow, and the rule is the same.
        run(line)

    written = output.read_bytes()
    output.write_bytes(written + b"\n")
    assert_kept("has been changed")
    output.write_bytes(written)
    shutil.copyfile(SAME if command != "compare" else OTHER, "heard.flac")
    assert_kept("other inputs")


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        (
            "compare a b c --known-channel 2 --known-channel - --questioned-times 1-5 --allow-damaged",
            {"known": "[Recording(a, channel 2), Recording(b)]", "questioned": "Recording(c, 1.00-5.00 s)"},
        ),
        (
            "reference m -o r --like-known a --like-questioned b --known-times 1-5 --questioned-channel 2",
            {"like_known": "Recording(a, 1.00-5.00 s)", "like_questioned": "Recording(b, channel 2)"},
        ),
        (
            "search a b g --channel 2 --top 3",
            {"questioned": "[Recording(a, channel 2), Recording(b, channel 2)]", "top": "3"},
        ),
    ],
)
def test_choices_reach_the_recording_that_they_are_for(monkeypatch, line, expected):
    def stop(**options):
        raise LookupError(options)

    monkeypatch.setattr(lava_fvc, line.split()[0], stop)
    with pytest.raises(LookupError) as stopped:
        run(line)
    assert {name: repr(stopped.value.args[0][name]) for name in expected} == expected
