"""What is shown, played and confirmed is what a run uses."""

import re
import threading

import numpy as np
import pytest
from playwright.sync_api import expect
from praatio import textgrid

import lava_fvc
from lava_fvc.casework.labelling import turns_of
from lava_fvc.labels.formats import Segment
from tests.conftest import INTERVIEW, KNOWN, NATIVE
from tests.workbench.driving import (
    INTERVIEW_S,
    OFFICER_S,
    SUSPECT_S,
    interview_case,
    replace_in,
    stated,
    used_s,
    write_case,
    write_labels,
    write_two_party_call,
)

CONFIRM = "I have listened: confirm this selection"


@pytest.fixture
def finder(monkeypatch):
    """The talker analysis, held back until a test lets it go, and giving the turns that the test sets."""

    class Finder:
        turns = ()
        released = threading.Event()

    def speakers(*_, **__):
        Finder.released.wait()
        return Finder

    monkeypatch.setattr(lava_fvc, "speakers", speakers)
    yield Finder
    Finder.released.set()


def turns(**spans_s):
    return sorted(Segment(*span, name) for name, spans in spans_s.items() for span in spans)


def test_all_that_is_used_is_played_wherever_the_cursor_is_and_whoever_was_chosen_before(folder, new_tab):
    write_labels(folder / "turns.txt", [(0, 4, "officer"), (7, 8.5, "suspect"), (26, 27.8, "suspect")])
    write_case(folder, ("K1", INTERVIEW, {"segments": "turns.txt", "label": "officer"}))
    tab = new_tab("listen")
    tab.ready()
    tab.select(27, 27)
    tab.choose("Talker to use", "suspect")
    heard = tab.hear("Play what is used")
    speech = lava_fvc.inspect(stated(folder).exhibits[0].recording(folder), **NATIVE).speech
    assert len(heard) == pytest.approx(1000 * speech.quality.net_speech_s, abs=25)
    tab.select(7, 8.5)
    first_turn = tab.hear("Play suspect")[:1500]
    assert max(np.corrcoef(heard[:200], first_turn[lag : lag + 200])[0, 1] for lag in range(500)) > 0.99


@pytest.mark.parametrize("changer", ["tab", "editor"])
def test_a_selection_that_changed_elsewhere_is_not_confirmed_unheard(folder, new_tab, changer):
    interview_case(folder, examiner="A. Examiner")
    tab = new_tab("listen")
    tab.ready()
    if changer == "tab":
        other = new_tab("listen")
        other.choose("Talker to use", "officer")
        tab.page.bring_to_front()
    else:
        replace_in(folder / "case.toml", '"suspect"', '"officer"')
    expect(tab.chosen("Talker to use")).to_have_text("officer")
    tab.page.reload()
    tab.ready()
    tab.press(CONFIRM)
    expect(tab.banners.locator("[data-kind=conflict]")).to_be_visible()
    assert not stated(folder).exhibits[0].confirmed_by
    tab.button("Play what is used").click()
    tab.press(CONFIRM)
    assert stated(folder).exhibits[0].confirmed_by == "A. Examiner"


def test_a_confirmation_lasts_as_long_as_the_speech_that_was_heard(folder, new_tab):
    interview_case(folder)
    tab = new_tab("listen")
    tab.ready()
    tab.press(CONFIRM)
    tab.select(21, 22)
    tab.press("Exclude")
    expect(tab.verdict).to_contain_text("Confirmed by")
    tab.select(8, 9)
    tab.press("Exclude")
    expect(tab.verdict).not_to_contain_text("Confirmed by")
    tab.press("Undo")
    expect(tab.verdict).to_contain_text("Confirmed by")
    replace_in(folder / stated(folder).exhibits[0].segments, "19.5", "18.5")
    expect(tab.verdict).not_to_contain_text("Confirmed by")
    assert not lava_fvc.case(folder / "case.toml", **NATIVE).exhibits[0].confirmed_by


def test_nobody_takes_the_place_of_a_talker_whose_turns_are_gone(folder, new_tab):
    interview_case(folder)
    tab = new_tab("listen")
    tab.ready()
    tab.select(0, 40)
    tab.press("1 officer")
    expect(tab.chosen("Talker to use")).to_have_text("Not chosen")
    expect(tab.button(CONFIRM)).to_be_disabled()
    with pytest.raises(lava_fvc.InputError):
        used_s(folder)


def test_finding_talkers_again_keeps_to_the_person_or_asks(folder, new_tab, finder):
    interview_case(folder)
    finder.released.set()
    tab = new_tab("listen")
    tab.ready()
    for names in (("speaker1", "speaker2"), ("speaker2", "speaker1")):
        finder.turns = turns(**dict(zip(names, (SUSPECT_S, OFFICER_S), strict=True)))
        tab.press("Find talkers")
        expect(tab.chosen("Talker to use")).to_have_text(names[0])
        assert used_s(folder) == SUSPECT_S
    finder.turns = turns(speaker2=[(0, 33)])
    tab.press("Find talkers")
    expect(tab.banners).to_contain_text("choose again")
    expect(tab.chosen("Talker to use")).to_have_text("Not chosen")
    for name in ("speaker2", "speaker1", "suspect"):
        tab.press("Undo")
        expect(tab.chosen("Talker to use")).to_have_text(name)
        assert used_s(folder) == SUSPECT_S


def test_work_done_while_talkers_are_being_found_is_kept(folder, new_tab, finder):
    interview_case(folder)
    finder.turns = turns(speaker1=[(0, 33)])
    tab = new_tab("listen")
    tab.ready()
    tab.press("Find talkers")
    tab.select(8, 9)
    tab.press("Exclude")
    tab.field("Speaker").click()
    tab.page.keyboard.type("Mr 1 ")
    finder.released.set()
    expect(tab.banners.locator("[data-kind=conflict]")).to_be_visible()
    tab.page.keyboard.type("2 u+")
    tab.saved()
    assert stated(folder).exhibits[0].speaker == "Mr 1 2 u+"
    assert used_s(folder) == [(6.8, 8), (9, 19.5), SUSPECT_S[1]]


def test_a_models_turns_are_known_as_such_until_they_are_corrected(folder, new_tab):
    write_case(folder, ("K1", INTERVIEW))
    tab = new_tab("listen")
    tab.ready()
    tab.drag(7.5, 13, 0.3)
    tab.press("Find and use this voice")
    expect(tab.chosen("Talker to use")).to_have_text("marked")
    assert turns_of(stated(folder).exhibits[0].recording(folder).selection) == "model"
    end_s = used_s(folder)[-1][1]
    tab.drag(end_s, end_s - 1, 0.95)
    assert used_s(folder)[-1][1] == pytest.approx(end_s - 1, abs=0.1)
    assert turns_of(stated(folder).exhibits[0].recording(folder).selection) == "corrected"
    expect(tab.page.locator("#labelled")).to_contain_text("Model-labelled, and corrected by the examiner")


def test_overlap_is_shown_and_is_never_a_talker(folder, new_tab, finder):
    write_case(folder, ("K1", INTERVIEW))
    finder.turns = turns(speaker1=OFFICER_S, speaker2=SUSPECT_S, overlap=[(34, 37)], doubtful=[(38, 39)])
    finder.released.set()
    tab = new_tab("listen")
    tab.ready()
    tab.press("Find talkers")
    expect(tab.field("Talker to use").locator("option")).to_have_text(["Not chosen", "speaker1", "speaker2"])
    expect(tab.page.locator("#labelled")).to_have_text("Model-labelled · left out: 3.0 s overlap, 1.0 s doubtful")
    tab.select(35, 35)
    expect(tab.page.get_by_role("status", name="Turn")).to_have_text("overlap")
    replace_in(folder / "case.toml", "(not chosen)", "Overlap")
    tab.go("Results")
    expect(tab.page.locator("[data-kind='talker needed']")).to_be_visible()


def test_a_tabs_own_edits_can_be_confirmed_after_a_reload(folder, new_tab):
    interview_case(folder)
    tab = new_tab("listen")
    tab.ready()
    tab.choose("Talker to use", "officer")
    tab.page.reload()
    tab.ready()
    tab.press(CONFIRM)
    assert stated(folder).exhibits[0].confirmed_by


def test_labels_from_another_folder_are_copied(folder, elsewhere, new_tab):
    write_labels(elsewhere / "turns.txt", [(*SUSPECT_S[0], "suspect")])
    write_case(folder, ("K1", INTERVIEW))
    tab = new_tab("listen")
    tab.choose("Label file", "…/elsewhere/turns.txt")
    (elsewhere / "turns.txt").unlink()
    assert used_s(folder) == SUSPECT_S[:1]


def test_a_stretch_is_left_out_where_there_are_no_turns(folder, new_tab):
    write_case(folder, ("K1", KNOWN))
    tab = new_tab("listen")
    tab.ready()
    tab.select("0:02", "3,5")
    tab.press("Exclude")
    assert used_s(folder)[0] == (0, 2) and used_s(folder)[1][0] == 3.5


def test_turns_belong_to_their_channel(folder, tmp_path, new_tab):
    write_case(folder, ("K1", write_two_party_call(tmp_path / "call.wav")))
    tab = new_tab("listen")
    tab.ready()
    expect(tab.verdict.locator("[data-kind='channel needed']")).to_be_visible()
    tab.select(1, 5)
    tab.press("New talker")
    tab.choose("Channel", "2")
    assert (stated(folder).exhibits[0].channel, used_s(folder)) == (2, None)
    tab.ready()
    tab.select(2, 3.5)
    assert np.abs(tab.hear(re.compile("^Play$"))).max() == 0
    tab.choose("Channel", "1")
    assert (stated(folder).exhibits[0].channel, used_s(folder)) == (1, [(1, 5)])


def test_an_rttm_file_gives_each_channel_its_own_turns(folder, tmp_path, new_tab):
    rows = ["1 0.5 5 <NA> <NA> agent", "2 6.5 5 <NA> <NA> caller"]
    (folder / "call.rttm").write_text("".join(f"SPEAKER call {row} <NA> <NA>\n" for row in rows))
    write_case(folder, ("K1", write_two_party_call(tmp_path / "call.wav"), {"segments": "call.rttm"}))
    tab = new_tab("listen")
    tab.choose("Talker to use", "agent")
    tab.select(1, 2)
    tab.press("Exclude")
    tab.choose("Channel", "2")
    expect(tab.field("Talker to use").locator("option")).to_have_text(["Not chosen", "caller"])
    tab.choose("Talker to use", "caller")
    assert used_s(folder) == [(6.5, 11.5)]


def test_labels_for_a_whole_call_leave_the_channel_a_question(folder, tmp_path, new_tab):
    write_labels(folder / "call.txt", [(0.5, 5.5, "agent"), (6.5, 11.5, "caller")])
    write_case(folder, ("K1", write_two_party_call(tmp_path / "call.wav"), {"segments": "call.txt"}))
    tab = new_tab("listen")
    tab.choose("Talker to use", "caller")
    expect(tab.verdict.locator("[data-kind='channel needed']")).to_be_visible()
    tab.choose("Channel", "2")
    expect(tab.verdict).to_contain_text("Usable")
    tab.choose("Channel", "1")
    expect(tab.field("Talker to use").locator("option")).to_have_text(["Not chosen", "agent", "caller"])


def test_the_examiners_textgrid_is_read_by_its_talker_tier_and_never_changed(folder, new_tab):
    grid = textgrid.Textgrid()
    talkers = [(*OFFICER_S[0], "Officer"), (*SUSPECT_S[0], "Suspect"), (*SUSPECT_S[1], "suspect ")]
    grid.addTier(textgrid.IntervalTier("words", [(n, n + 0.9, f"w{n}") for n in range(33)], 0, INTERVIEW_S))
    grid.addTier(textgrid.IntervalTier("who", talkers, 0, INTERVIEW_S))
    grid.addTier(textgrid.PointTier("events", [(3, "door")], 0, INTERVIEW_S))
    (folder / "labels").mkdir()
    own = folder / "labels" / "interview.TextGrid"
    grid.save(str(own), "long_textgrid", True)
    before = own.read_bytes()
    write_case(folder, ("K1", INTERVIEW, {"segments": "labels/interview.TextGrid"}))
    tab = new_tab("listen")
    expect(tab.field("Talker to use").locator("option")).to_have_text(["Not chosen", "Officer", "Suspect"])
    tab.choose("Talker to use", "Suspect")
    assert used_s(folder) == SUSPECT_S
    for start_s in (8, 10):
        tab.select(start_s, start_s + 1)
        tab.press("Exclude")
    assert own.read_bytes() == before
    assert len(list(own.parent.iterdir())) == 2


@pytest.mark.slow
def test_undo_outlives_a_reload_and_a_visit_to_another_exhibit(folder, new_tab):
    interview_case(folder)
    tab = new_tab("listen")
    tab.ready()
    expect(tab.canvas).to_be_focused()
    for key in ("ArrowDown", "ArrowDown", "Delete", "ArrowDown", "2"):
        tab.page.keyboard.press(key)
    tab.saved()
    assert used_s(folder) == [OFFICER_S[1], SUSPECT_S[1]]
    tab.listen("Q1")
    tab.page.reload()
    tab.listen("K1")
    tab.press("Undo")
    tab.press("Undo")
    assert (used_s(folder), stated(folder).exhibits[0].segments) == (SUSPECT_S, "turns.txt")


def test_keys_alone_reach_each_exhibit_channel_and_talker(folder, tmp_path, new_tab):
    write_labels(folder / "call.txt", [(0.5, 5.5, "agent"), (6.5, 11.5, "caller")])
    call = write_two_party_call(tmp_path / "call.wav")
    write_case(folder, ("K1", KNOWN), ("Q1", call, {"segments": "call.txt"}))
    tab = new_tab("listen")
    tab.ready()
    tab.page.keyboard.press("p")
    expect(tab.chosen("Channel")).to_have_text("Not chosen (1 is shown)")
    for key in ("c", "ArrowDown", "ArrowDown", "t"):
        tab.ready()
        tab.page.keyboard.press(key)
    expect(tab.verdict).to_contain_text("Usable")
    assert (stated(folder).exhibits[1].channel, used_s(folder, 1)) == (2, [(6.5, 11.5)])


def test_tab_leaves_the_screen_and_times_carry_into_the_minutes(folder, new_tab):
    write_case(folder, ("K1", KNOWN))
    tab = new_tab("listen")
    tab.ready()
    tab.canvas.press("Tab")
    expect(tab.field("Talker to use")).to_be_focused()
    times = "import('./listen/times.js').then(({ clock }) => [clock(959.999, 2), clock(3599.6), clock(5.25, 2)])"
    assert tab.page.evaluate(times) == ["16:00.00", "1:00:00", "0:05.25"]
