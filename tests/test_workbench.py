"""The page, on a server that each test starts for itself."""

import json
import shutil
import subprocess
import sys

import httpx
import pytest
from playwright.sync_api import expect

import lava_fvc
from lava_fvc.corpora.case_file import read_case_file
from tests.conftest import CALLS, INTERVIEW, KNOWN, NATIVE, needs_chromium

MARKUP = "<img src=x onerror=document.title='run'>"
expect.set_options(timeout=40_000)


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "case"


@pytest.fixture
def address(folder, corpus):
    options = ["--no-browser", "--also", corpus.parent, "--profile", "native"]
    with subprocess.Popen(
        [sys.executable, "-m", "lava_fvc", "workbench", folder, *options], stdout=subprocess.PIPE
    ) as server:
        yield server.stdout.readline().split()[-1].decode()
        server.kill()


@pytest.fixture
def page(browser, address):
    page, problems = browser.new_page(viewport={"width": 1280, "height": 720}), []
    page.on("pageerror", lambda error: problems.append(error))
    page.on("request", lambda request: request.url.startswith((address, "data:")) or problems.append(request.url))
    page.goto(address)
    yield page
    page.close()
    assert problems == []


def ask(address, action, headers=None, **fields):
    return httpx.post(f"{address}api/{action}", json=fields, headers=headers, timeout=60, trust_env=False)


def drag(page, from_s, to_s, height):
    """Across the interview, which is shown whole."""
    box = page.locator("canvas").bounding_box()
    for time_s, then in ((from_s, page.mouse.down), (to_s, page.mouse.up)):
        page.mouse.move(box["x"] + 64 + (box["width"] - 64) * time_s / 48.7, box["y"] + height * box["height"])
        then()


@needs_chromium
def test_a_whole_case(page, address, folder, tmp_path):
    page.get_by_text("Start a new case").click()
    page.get_by_label("Case name or number").fill(MARKUP)
    page.get_by_role("link", name="2 Exhibits").click()
    (tmp_path / f"{MARKUP}.wav").write_text("This is no recording.")
    page.locator("input[type=file]").set_input_files([INTERVIEW, *CALLS[:2], tmp_path / f"{MARKUP}.wav"])
    expect(page.get_by_label("Exhibit K1")).to_contain_text("more than one talker")
    expect(page.get_by_label("Exhibit Q3")).to_contain_text("is not audio")
    page.get_by_label("Exhibit Q3").get_by_label("Role").select_option(label="Not used")

    page.get_by_label("Exhibit K1").get_by_text("Listen", exact=True).click()
    expect(page.locator("canvas")).to_have_attribute("data-whole", "true")
    drag(page, 7.5, 13, 0.3)
    page.get_by_text("Find the selected voice").click()
    expect(page.get_by_text("Usable")).to_be_visible()
    proposed = ask(address, "turns", number="K1").json()["turns"]
    drag(page, 44, 48.6, 0.3)
    with page.expect_response("**/set-turns"):
        page.keyboard.press("Delete")
    assert max(end_s for _, end_s, _ in ask(address, "turns", number="K1").json()["turns"]) < 44.2
    with page.expect_response("**/set-turns"):
        page.keyboard.press("Control+z")
    assert ask(address, "turns", number="K1").json()["turns"] == proposed
    page.get_by_text("Play what is used").click()
    expect(page.locator("canvas")).to_have_attribute("data-playing", "true")
    page.get_by_text("confirm this selection").click()
    expect(page.get_by_text("Confirmed by")).to_be_visible()
    page.reload()
    expect(page.get_by_text("Confirmed by")).to_be_visible()

    page.get_by_role("link", name="4 Population").click()
    page.get_by_role("button", name="Build").click()
    expect(page.get_by_alt_text("Zoo plot")).to_be_visible()
    page.get_by_role("link", name="5 Results").click()
    page.get_by_text("Run the case").click()
    expect(page.get_by_alt_text("Tippett plot, with this ratio marked")).to_be_visible()
    shown = page.locator("table.ratios button").all_inner_texts()
    assert shown == [each.ratio for each in lava_fvc.case(folder / "case.toml", **NATIVE).comparisons]
    assert lava_fvc.verify(folder / "report-1.json", **NATIVE).verified
    assert "Signature" in httpx.get(f"{address}report", trust_env=False).text
    assert (page.title(), page.inner_text("#where")) == ("lava-fvc workbench", MARKUP)

    with (folder / read_case_file(folder / "case.toml").exhibits[0].segments).open("a") as labels:
        labels.write("\n")
    expect(page.get_by_text("This result is stale")).to_be_visible()
    assert (folder / "exhibits" / INTERVIEW.name).read_bytes() == INTERVIEW.read_bytes()


@needs_chromium
def test_an_empty_folder_offers_the_example(page, folder):
    page.get_by_text("Open the example case").click()
    expect(page.locator("table.ratios button")).to_have_count(3)
    comparisons = json.loads((folder / "report-1.json").read_text())["result"]["comparisons"]
    assert [each["log10_lr"] > 0 for each in comparisons] == [True, False, True]


def test_only_the_printed_address_is_served(address):
    assert address.startswith("http://127.0.0.1:")
    assert ask(address, "state").status_code == 200
    assert ask(address[:-2] + "/", "state").status_code == 403
    for headers in ({"Host": "other.invalid"}, {"Origin": "http://other.invalid"}):
        assert ask(address, "state", headers).status_code == 403


def test_nothing_outside_the_folders_is_read(address, folder, tmp_path):
    outside = shutil.copy(KNOWN, tmp_path)
    (folder / "link.flac").symlink_to(outside)
    for path in (outside, "../known.flac", "link.flac"):
        assert "outside" in ask(address, "add", path=path).json()["error"]
    (folder / "case.toml").write_text('exhibits = [{ number = "K1", file = "../known.flac", role = "known" }]')
    assert "outside" in ask(address, "facts", number="K1").json()["problem"]


def test_an_edit_made_elsewhere_is_not_overwritten(address, folder):
    ask(address, "add", path=shutil.copy(KNOWN, folder))
    (file := folder / "case.toml").write_text("# Mine.\n" + file.read_text().replace('examiner = ""', 'examiner = "B"'))
    assert ask(address, "change", key="examiner", was="", value="A").status_code == 409
    assert ask(address, "change", key="reviewer", was="", value="C").status_code == 200
    assert (read_case_file(file).examiner, read_case_file(file).reviewer, file.read_text()[:7]) == ("B", "C", "# Mine.")
    version = ask(address, "turns", number="K1").json()["version"]
    codes = [ask(address, "set-turns", number="K1", version=version, turns=[[1, s, "a"]]).status_code for s in (5, 6)]
    assert codes == [200, 409]
