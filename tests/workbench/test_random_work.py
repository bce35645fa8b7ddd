"""Random edits from two tabs and an editor, with reloads between. Screens, files and report must agree throughout."""

import json
import random
from itertools import groupby

import pytest
import tomlkit
from playwright.sync_api import expect

from tests.conftest import CALLS, KNOWN
from tests.workbench.driving import SCREEN_MARGIN, stated, used_s, write_case, write_labels

SECONDS = 14
TALKERS = ("ann", "bea")
STEPS = 30
# Whether the lane of turns is filled, as the chosen talker's are, in the middle of each second.
FILLED = """([margin, expected]) => {
  const canvas = document.querySelector("canvas");
  const length = Number(canvas?.dataset.shown?.split("-")[1]);
  return length && expected.every((filled, second) => {
    const x = margin + ((second + 0.5) / length) * (canvas.width - margin);
    return canvas.getContext("2d").getImageData(x, canvas.height - 9, 1, 1).data[3] > 128 === filled;
  });
}"""


class Expected:
    """What the case must hold, kept apart from the workbench: who has each second, and who is chosen."""

    def __init__(self):
        self.seconds = [TALKERS[second // 2 % 2] for second in range(SECONDS)]
        self.talker = TALKERS[0]
        self.speaker = ""
        self.earlier = []

    def change(self, seconds, talker):
        self.earlier.append((self.seconds, self.talker))
        self.seconds = seconds
        self.talker = talker

    def runs(self):
        groups = [list(run) for _, run in groupby(range(SECONDS), self.seconds.__getitem__)]
        return [(run[0], run[-1] + 1, self.seconds[run[0]]) for run in groups if self.seconds[run[0]]]

    def used_s(self):
        return [(start_s, end_s) for start_s, end_s, talker in self.runs() if talker == self.talker]

    def relabelled(self, chance):
        """Draw a second and a new owner for it. Each talker keeps enough speech to be compared."""
        while True:
            second = chance.randrange(SECONDS)
            owner = chance.choice([None, *TALKERS])
            seconds = [owner if index == second else each for index, each in enumerate(self.seconds)]
            if seconds != self.seconds and min(map(seconds.count, TALKERS)) >= 5:
                return second, owner, seconds


def relabel(tab, expected, chance, _):
    second, owner, seconds = expected.relabelled(chance)
    tab.select(second, second + 1)
    tab.canvas.press(str(TALKERS.index(owner) + 1) if owner else "Delete")
    expected.change(seconds, expected.talker)


def choose_the_other(tab, expected, *_):
    expected.change(expected.seconds, TALKERS[1 - TALKERS.index(expected.talker)])
    tab.choose("Talker to use", expected.talker)


def undo(tab, expected, *_):
    tab.canvas.press("Control+z")
    if expected.earlier:
        expected.seconds, expected.talker = expected.earlier.pop()


def type_and_reload(tab, expected, chance, _):
    letter = chance.choice("12u+é<")
    tab.field("Speaker").press("End")
    tab.page.keyboard.type(letter)
    tab.page.reload()
    expected.speaker += letter


def visit_the_other_exhibit(tab, *_):
    tab.field("Exhibit").select_option(index=1)
    expect(tab.chosen("Talker to use")).to_have_text("The whole recording")
    tab.field("Exhibit").select_option(index=0)


def edit_in_an_editor(_, expected, chance, folder):
    expected.seconds = expected.relabelled(chance)[2]
    name = f"edited-{chance.random()}.txt"
    write_labels(folder / name, expected.runs())
    document = tomlkit.parse((folder / "case.toml").read_text("utf-8"))
    document["exhibits"][0].update(segments=name, number=f"K{chance.randrange(99)}")
    (folder / "saving").write_text(tomlkit.dumps(document), "utf-8")
    (folder / "saving").replace(folder / "case.toml")


ACTIONS = [*[relabel] * 3, choose_the_other, undo, undo, type_and_reload, visit_the_other_exhibit, edit_in_an_editor]


def assert_shows(tab, expected, folder):
    tab.page.evaluate("import('./session.js').then(({ refresh }) => refresh())")
    tab.saved()
    exhibit = stated(folder).exhibits[0]
    assert (used_s(folder), exhibit.speaker) == (expected.used_s(), expected.speaker)
    expect(tab.chosen("Exhibit")).to_contain_text(f"{exhibit.number},")
    expect(tab.chosen("Talker to use")).to_have_text(expected.talker)
    expect(tab.field("Speaker")).to_have_value(expected.speaker)
    tab.page.wait_for_function(FILLED, arg=[SCREEN_MARGIN, [each == expected.talker for each in expected.seconds]])


@pytest.mark.slow
@pytest.mark.parametrize("seed", [1])
def test_screens_files_and_report_agree(folder, new_tab, seed):
    chance = random.Random(seed)
    expected = Expected()
    write_labels(folder / "turns.txt", expected.runs())
    write_case(folder, ("K1", KNOWN, {"segments": "turns.txt", "label": expected.talker}), ("Q1", CALLS[0]))
    tabs = [new_tab("listen"), new_tab("listen")]
    for tab in tabs:
        tab.ready()
    for _ in range(STEPS):
        tab, other = chance.sample(tabs, 2)
        chance.choice(ACTIONS)(tab, expected, chance, folder)
        assert_shows(tab, expected, folder)
        assert_shows(other, expected, folder)

    tab.ready()
    tab.button("Play what is used").click()
    tab.press("I have listened: confirm this selection")
    other.run()
    record = json.loads((folder / "report-1.json").read_text("utf-8"))
    (known,) = record["result"]["comparisons"][0]["known"]["recordings"]
    assert list(map(tuple, known["selection"]["spans_s"])) == expected.used_s()
    assert known["confirmed_by"] == "the examiner"
    ratios = other.ratios()
    other.page.goto(other.page.get_by_role("link", name="Open the report to print").evaluate("link => link.href"))
    expect(other.page.get_by_text(ratios[0], exact=True).first).to_be_visible()
    expect(other.page.locator("body")).to_contain_text(expected.speaker)
