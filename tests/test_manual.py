"""The examples in docstrings and pages run, and the API reference is up to date."""

import doctest
import re
import runpy
import shlex
import shutil

import pytest

import lava_fvc
from lava_fvc.cli.main import app
from lava_fvc.evidence import bounds, metrics
from lava_fvc.workbench import workbench
from tests.conftest import KNOWN, OTHER, ROOT, SAME, cli

TINY = """based_on = "som"
layers = [{ neurons = 16 }]
plastic = [{ rule = { pre = 0 }, size = 8 }]
augmentation = { speeds = [1.0], copies = 0 }
stdp = { steps = 2000 }
"""
PUBLIC = {name: getattr(lava_fvc, name) for name in lava_fvc.__all__} | {"workbench": workbench}
MEASURES = {each.__name__: each for each in (metrics.cllr, metrics.cllr_min, metrics.eer, metrics.auc, metrics.ece)}
DOCUMENTED = {name: each for name, each in (PUBLIC | MEASURES | {"elub": bounds.elub}).items() if "Error" not in name}
# The worked case of the 0.2.0 manual.
EARLIER_COMMANDS = """
inspect examples/same-voice.flac --picture questioned.png --textgrid questioned.TextGrid
reference population/manifest.csv -o case.reference --questioned-condition codec=mp3,noise=pink,snr=35
compare examples/known.flac examples/same-voice.flac --known-times 0-14 --questioned-segments questioned.TextGrid \
    --reference case.reference --case 2027/001 --report report.html
verify report.json
enrol population/manifest.csv -o voices.gallery
search examples/same-voice.flac voices.gallery --top 5 -o leads.csv
"""


@pytest.fixture
def folder(corpus, tmp_path, monkeypatch):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    (tmp_path / "population").symlink_to(corpus.parent)
    (tmp_path / "exhibits").mkdir()
    for path in (KNOWN, SAME, OTHER):
        shutil.copy(path, tmp_path / "exhibits")
    (tmp_path / "tiny.toml").write_text(TINY)
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.mark.parametrize("name", DOCUMENTED)
def test_each_docstring_has_an_example_that_runs(folder, name):
    examples = doctest.DocTestParser().get_doctest(DOCUMENTED[name].__doc__, dict(DOCUMENTED), name, None, None)
    failed, attempted = doctest.DocTestRunner().run(examples)
    assert attempted and not failed


def test_the_api_reference_is_made_from_the_docstrings():
    assert runpy.run_path(ROOT / "docs" / "make_api.py")["page"]() == (ROOT / "docs" / "api.md").read_text()


def test_each_command_is_a_function_of_the_same_name():
    assert len(names := {command.callback.__name__ for command in app.commands.values()}) == 16
    assert [name for name in names if not callable(getattr(lava_fvc, name, None))] == []


def test_the_examples_of_the_python_page_run(folder, capsys):
    for code in re.findall(r"```python\n(.*?)```", (ROOT / "docs" / "python.md").read_text(), re.DOTALL):
        exec(code, {})
        assert capsys.readouterr().out


@pytest.mark.slow
def test_the_commands_of_the_earlier_manual_still_run(folder):
    for line in EARLIER_COMMANDS.strip().splitlines():
        finished = cli(*shlex.split(line), "--profile", "native")
        assert finished.returncode == 0, (line, finished.stderr)


@pytest.mark.parametrize("wrong", [None, 3.5, [], b"a", {"a": 1}], ids=repr)
@pytest.mark.parametrize(
    "call",
    [
        lambda wrong: lava_fvc.compare(wrong, SAME, profile="native"),
        lambda wrong: lava_fvc.compare(KNOWN, SAME, sex=wrong or "x", profile="native"),
        lambda wrong: lava_fvc.compare(KNOWN, SAME, reference=wrong or 7, profile="native"),
        lambda wrong: lava_fvc.compare(KNOWN, SAME, report=wrong or 7, profile="native"),
        lambda wrong: lava_fvc.voiceprint(KNOWN, model=wrong or 7),
        lambda wrong: lava_fvc.voiceprint(KNOWN, profile=wrong or 7),
        lambda wrong: lava_fvc.speakers(KNOWN, count=wrong or 0),
        lambda wrong: lava_fvc.speakers(KNOWN, like=wrong or 7),
        lambda wrong: lava_fvc.search(KNOWN, wrong),
        lambda wrong: lava_fvc.Monitor(KNOWN, wrong),
        lambda wrong: lava_fvc.Selection(wrong),
        lambda wrong: list(lava_fvc.monitor(KNOWN, wrong)),
        *(PUBLIC[name] for name in ("case", "cost", "export", "frames", "inspect", "link", "load_gallery", "score")),
        *(PUBLIC[name] for name in ("read_corpus", "read_spikes", "reduce_noise", "speakers", "trace", "validate")),
        *(PUBLIC[name] for name in ("verify", "voiceprint")),
    ],
)
def test_wrong_arguments_get_our_own_error(call, wrong):
    with pytest.raises(lava_fvc.LavaFvcError):
        call(wrong)
