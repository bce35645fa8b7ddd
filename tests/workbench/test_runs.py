"""Jobs, populations and reports."""

import shutil
import signal
from pathlib import Path

import pytest
import soundfile
from playwright.sync_api import expect

import lava_fvc
from lava_fvc.casework.record import read_record
from lava_fvc.network.model import load_own_model
from lava_fvc.reports.wording import ratio
from lava_fvc.workbench.worker import Worker
from tests.conftest import CALLS, KNOWN, NATIVE, OTHER, RATE, ROOT, SAME, samples
from tests.workbench.driving import interview_case, replace_in, stated, write_case

FIXTURES = ROOT / "tests" / "fixtures"
REASON = "Why it fits this case"


@pytest.fixture(scope="module")
def population(corpus, tmp_path_factory):
    path = tmp_path_factory.mktemp("population") / "wideband.reference"
    lava_fvc.reference(corpus, path, description="wideband voices", **NATIVE)
    return path


def test_a_cancelled_example_leaves_the_start_page(folder, worker, new_tab, monkeypatch):
    def submit_and_stall(*arguments):
        progress = Worker.submit(worker, *arguments)
        worker._process.send_signal(signal.SIGSTOP)
        return progress

    monkeypatch.setattr(worker, "submit", submit_and_stall)
    (folder / ".DS_Store").write_text("Left by the Finder.")
    tab = new_tab()
    tab.press("Open the example case")
    tab.press("Cancel")
    tab.page.reload()
    expect(tab.banners).to_contain_text("was cancelled")
    expect(tab.button("Open the example case")).to_be_enabled()
    tab.press("Start a new case")
    expect(tab.field("Examiner")).to_be_visible()


@pytest.mark.slow
def test_every_report_stays_listed_and_a_moved_one_can_be_made_again(folder, desk, context, new_tab):
    interview_case(folder)
    tab = new_tab()
    tab.run()
    assert tab.ratios() == [each.ratio for each in lava_fvc.case(folder / "case.toml", **NATIVE).comparisons]
    replace_in(folder / "turns.txt", "19.5", "18.5")
    reports = tab.page.get_by_role("listitem")
    expect(reports).to_contain_text(["Out of date"])
    expect(reports.get_by_role("link", name="Open")).to_be_visible()
    tab.run(2)
    (folder / "report-1.json").touch()
    (folder / "report-2.html").rename(folder.parent / "sent.html")
    expect(reports).to_contain_text(["not in the folder", "Superseded"])
    expect(tab.button("Run the case again")).to_be_enabled()
    with context.expect_page() as opened:
        reports.last.get_by_role("link", name="Open").click()
    expect(opened.value.locator("body")).to_contain_text("Superseded")
    opened.value.close()
    assert "Superseded" not in (folder / "report-1.html").read_text()
    replace_in(folder / "report-1.html", "Result", "Finding")
    assert b"Altered" in desk.runs.report("report-1.json")


@pytest.mark.slow
def test_a_build_follows_the_exhibits_and_is_taken_up_after_a_reload(folder, elsewhere, corpus, tmp_path, new_tab):
    shutil.copytree(corpus.parent, elsewhere / "corpus")
    soundfile.write(elsewhere / "corpus" / "voice0-0.flac", samples(KNOWN)[: RATE // 2], RATE)
    trained = load_own_model().trained_on[0][0]
    with (elsewhere / "corpus" / "manifest.csv").open("a") as manifest:
        manifest.write(f"{Path(shutil.copy(OTHER, elsewhere / 'corpus')).name},{trained},1,F\n")
    (tmp_path / "cut.flac").write_bytes(SAME.read_bytes()[:180_000])
    tab = new_tab("population")
    expect(tab.chosen("Its known side")).to_have_text("As recorded")
    tab.go("Exhibits")
    tab.upload(CALLS[0], tmp_path / "cut.flac")
    tab.press("Use what can be read")
    tab.go("Population")
    expect(tab.chosen("Its known side")).to_contain_text("Like K1")
    expect(tab.chosen("Its questioned side")).to_contain_text("Like Q1")
    tab.press("Build")
    tab.press("Build it without them")
    tab.page.reload()
    expect(tab.banners).to_contain_text("case.reference is built, and now in use")
    assert stated(folder).population == "case.reference"
    expect(tab.page.get_by_alt_text("Zoo plot")).to_be_visible()
    expect(tab.page.get_by_role("region", name="Population case.reference")).to_contain_text("voice0-0.flac")
    assert "--" not in tab.page.inner_text("main")


def test_the_reason_belongs_to_the_populations_that_it_was_given_for(folder, population, new_tab):
    for name in ("a", "b"):
        shutil.copy(population, folder / f"{name}.reference")
    write_case(folder, ("K1", KNOWN), population="a.reference", population_reason="They are local.")
    tab = new_tab("population")
    tab.field("b.reference").check()
    expect(tab.field(REASON)).to_have_value("")
    assert (list(stated(folder).population_files), stated(folder).population_reason) == (
        ["a.reference", "b.reference"],
        "",
    )
    expect(tab.page.get_by_role("region", name=".reference")).to_have_count(2)
    tab.field("b.reference").uncheck()
    expect(tab.field(REASON)).to_have_value("They are local.")


def test_a_refused_run_keeps_its_reason_until_the_examiner_overrules_it(folder, tmp_path, new_tab):
    soundfile.write(tmp_path / "copy.wav", samples(KNOWN)[2 * RATE : 9 * RATE], RATE)
    write_case(folder, ("K1", KNOWN), ("Q1", tmp_path / "copy.wav"))
    tab = new_tab("results")
    tab.press("Run the case")
    refusal = tab.banners.locator("[data-kind='same utterance']")
    expect(refusal).to_be_visible()
    tab.page.reload()
    expect(refusal.get_by_role("link")).to_have_text(["Listen to K1", "Listen to Q1"])
    assert "--" not in refusal.inner_text()
    tab.press("I have listened: the speech differs")
    tab.run()
    assert [each.different_speech for each in read_record(folder / "report-1.json")[0].exhibits] == [False, True]
    tab.listen("K1")
    tab.select(0, 1)
    tab.press("Exclude")
    assert [each.different_speech for each in stated(folder).exhibits] == [False, False]


def test_each_comparison_shows_its_population_and_its_test_of_fit(folder, corpus, population, new_tab):
    telephone = folder / "telephone.reference"
    lava_fvc.reference(corpus, telephone, like_questioned=CALLS[0], description="telephone voices", **NATIVE)
    write_case(folder, ("K1", KNOWN), ("Q1", CALLS[0]), ("Q2", SAME), population=telephone.name)
    tab = new_tab("population")
    tab.upload(population)
    tab.go("Results")
    expect(tab.page.get_by_role("region", name="Run")).to_contain_text("The report will be a draft")
    tab.run()
    expect(tab.page.locator("main")).to_contain_text("Its report is a draft")
    comparison = tab.page.get_by_role("region", name="Comparison")
    recorded = read_record(folder / "report-1.json")[0].comparisons
    for index, name in enumerate((telephone.name, population.name)):
        tab.page.locator(".ratios button").nth(index).click()
        expect(comparison).to_contain_text(name)
        expect(comparison.get_by_role("row").last).to_contain_text(
            f"{recorded[index]['fit']['questioned']['distance']:+.1f}"
        )
    expect(tab.page.get_by_alt_text("The exhibits among the population's recordings")).to_be_visible()


def test_a_released_case_opens_with_its_result(folder, new_tab):
    shutil.copytree(FIXTURES / "v1", folder.parent / "v1")
    shutil.copytree(FIXTURES / "v3", folder, dirs_exist_ok=True)
    tab = new_tab("results")
    recorded = read_record(folder / "case.json")[0].comparisons
    expect(tab.page.locator(".ratios button")).to_have_text([ratio(each["log10_lr"]) for each in recorded])
    expect(tab.page.get_by_alt_text("Tippett plot, with this ratio marked")).to_be_visible()


def test_a_missing_model_or_scale_can_be_done_without(folder, new_tab):
    write_case(folder, ("K1", KNOWN), ("Q1", SAME), models=["gone.safetensors"], scale="gone.toml")
    tab = new_tab("results")
    tab.press("Use the usual one")
    tab.go("Exhibits")
    tab.row("K1").get_by_role("button", name="Use the default model").click()
    expect(tab.page.locator("#summary")).to_have_text("1 known · 1 questioned")
    assert (stated(folder).models, stated(folder).scale) == ((), "")


def test_every_step_fits_its_window(folder, tmp_path, new_tab):
    known = []
    for number, source in enumerate((KNOWN, KNOWN, OTHER, OTHER), 1):
        half = samples(source)[number % 2 * 5 * RATE :][: 5 * RATE]
        soundfile.write(tmp_path / f"{'a-long-name-' * 4}{number}.flac", half, RATE)
        known.append((f"K{number}", next(tmp_path.glob(f"*-{number}.flac")), {"speaker": f"Known speaker {number}"}))
    write_case(folder, *known, ("Q1", CALLS[0]))
    tab = new_tab()
    tab.run()
    assert not tab.overflows()
    tab.page.locator(".ratios button").nth(3).click()
    expect(tab.page.get_by_role("region", name="Comparison")).to_contain_text("Known speaker 4")
    expect(tab.page.locator(".ratio")).to_be_in_viewport()
    tab.page.set_viewport_size({"width": 400, "height": 700})
    assert not tab.overflows()
    for step, mark in (("Case", "textarea"), ("Exhibits", ".line"), ("Listen", "canvas"), ("Population", "textarea")):
        tab.go(step)
        expect(tab.page.locator(mark).last).to_be_visible()
        assert not tab.overflows(), step
