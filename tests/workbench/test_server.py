"""The command, as it is installed: with no Node and no network, and serving nothing but its folders."""

import os
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import httpx
import pytest
from playwright.sync_api import expect

import lava_fvc
from tests.conftest import KNOWN, NATIVE, ROOT
from tests.workbench.driving import write_case

COLD_TIMEOUT_MS = 900_000


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    """A folder in which ``site`` holds a new wheel's files."""
    if not shutil.which("uv"):
        pytest.skip("needs uv")
    home = tmp_path_factory.mktemp("installed")
    subprocess.run(["uv", "build", "--quiet", "--wheel", "--out-dir", home, ROOT], check=True)
    shutil.unpack_archive(next(home.glob("*.whl")), home / "site", "zip")
    return home


@pytest.fixture(scope="module")
def installed(home):
    """The address and case folder of a workbench that runs from a new wheel, with nothing compiled yet."""
    environment = os.environ | {"PYTHONPATH": str(home / "site"), "PATH": str(Path(sys.executable).parent)}
    command = [sys.executable, "-m", "lava_fvc", "workbench", "case", "--no-browser", "--profile", "native"]
    with subprocess.Popen(command, cwd=home, env=environment, stdout=subprocess.PIPE, text=True) as server:
        yield server.stdout.readline().split()[-1], home / "case"
        server.terminate()


def get(address, headers=None, **query):
    return httpx.get(f"{address}api/state", params={"tab": "a", **query}, headers=headers, trust_env=False)


def post(address, **request):
    return httpx.post(f"{address}api/act?tab=a", json=request, trust_env=False, timeout=60)


def test_the_wheel_holds_every_file_of_the_workbench(home):
    def files_in(root):
        found = (root / "lava_fvc" / "workbench").rglob("*")
        return {path.relative_to(root) for path in found if path.is_file() and "__pycache__" not in path.parts}

    assert files_in(home / "site") == files_in(ROOT)


@pytest.mark.slow
def test_a_cold_install_works_the_example(installed, open_tab):
    address, folder = installed
    tab = open_tab(address)
    tab.press("Open the example case")
    expect(tab.page.locator(".ratios button")).to_have_count(3, timeout=COLD_TIMEOUT_MS)
    expect(tab.page.get_by_alt_text("Tippett plot, with this ratio marked")).to_be_visible()
    expect(tab.page.get_by_role("listitem")).to_contain_text(["Current"])
    assert tab.ratios() == [each.ratio for each in lava_fvc.case(folder / "case.toml", **NATIVE).comparisons]
    tab.listen("K1")
    expect(tab.verdict).to_contain_text("Usable")


def test_only_the_printed_address_is_served(installed):
    address, _ = installed
    assert address.startswith("http://127.0.0.1:")
    assert get(address).status_code == 200
    assert get(address[:-2] + "/").status_code == 403
    for headers in ({"Host": "other.invalid"}, {"Origin": "http://other.invalid"}):
        assert get(address, headers).status_code == 403


def test_nothing_outside_the_folders_is_read(installed, tmp_path):
    address, folder = installed
    outside = shutil.copy(KNOWN, tmp_path)
    (folder / "link.flac").symlink_to(outside)
    for path in (outside, os.path.relpath(outside, folder), "link.flac"):
        assert post(address, type="AddRecording", path=path).json()["problem"]["kind"] == "outside folders"
    write_case(folder, ("K1", folder / "link.flac"))
    assert get(address).json()["exhibits"][0]["problem"]["kind"] == "outside folders"


def test_a_request_has_only_its_own_fields(installed):
    address, _ = installed
    for request in ({"type": "RunCase", "path": "x"}, {"type": "SetRole", "exhibit": "x", "role": "judge"}, {}):
        assert post(address, **request).status_code == 400


def test_the_page_is_checked_against_the_servers_types():
    tool = runpy.run_path(ROOT / "tools" / "page_types.py")
    assert tool["declarations"]() == tool["TARGET"].read_text()
