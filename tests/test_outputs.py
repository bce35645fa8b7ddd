"""The one rule for outputs."""

import os
import shutil
import stat

import numpy as np
import pytest

import lava_fvc
from lava_fvc import files, outputs, storage
from lava_fvc.errors import OutputError
from tests.conftest import KNOWN, NATIVE, OTHER, SAME, between


@pytest.fixture(params=["extended attributes", "hidden files"])
def folder(request, tmp_path, monkeypatch):
    if request.param == "hidden files":
        monkeypatch.delattr(os, "setxattr", raising=False)
    (tmp_path / "in").write_text("one")
    return tmp_path


def job(folder, *settings, force=False, text="result"):
    with outputs.claim([folder / "out"], [folder / "in", *settings], force=force):
        files.write(folder / "out", text)


def test_a_rerun_replaces_its_own_output_even_after_the_folder_has_moved(folder):
    job(folder, 1)
    moved = folder.rename(folder.with_name(f"{folder.name}-moved"))
    job(moved, 1, text="again")
    assert (moved / "out").read_text() == "again"


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (lambda folder: (folder / "out").write_text("resulT"), "has been changed"),
        (lambda folder: (folder / "out").chmod(0o444), "read-only"),
        (lambda folder: (folder / "in").write_text("two"), "other inputs"),
    ],
)
def test_an_output_is_kept_once_it_or_an_input_has_changed(folder, change, reason):
    job(folder)
    change(folder)
    before = (folder / "out").read_text()
    with pytest.raises(OutputError, match=reason):
        job(folder, text="again")
    assert (folder / "out").read_text() == before
    job(folder, force=True, text="again")
    assert (folder / "out").read_text() == "again"


@pytest.mark.parametrize(
    ("first", "second"),
    [(1, 2), (None, 0), ("a", "b"), (between(KNOWN, "0-5"), between(KNOWN, "0-6")), (np.float32(1), np.float32(2))],
)
def test_settings_count_as_inputs(folder, first, second):
    job(folder, first)
    job(folder, first)
    with pytest.raises(OutputError, match="other inputs"):
        job(folder, second)


def test_an_edit_made_while_the_job_runs_is_kept(folder):
    job(folder)
    with outputs.claim([folder / "out"], [folder / "in"], force=False):
        (folder / "out").write_text("reviewed")
        with pytest.raises(OutputError, match="has been changed"):
            files.write(folder / "out", "again")
    assert (folder / "out").read_text() == "reviewed"


def test_an_empty_file_is_taken_but_a_link_to_nowhere_is_not(folder):
    (folder / "out").symlink_to("unplugged/report")
    with pytest.raises(OutputError, match="not known"):
        job(folder)
    (folder / "out").unlink()
    (folder / "out").touch(0o600)
    job(folder)
    assert stat.S_IMODE((folder / "out").stat().st_mode) == 0o600


def test_force_never_replaces_an_input(tmp_path):
    evidence = shutil.copy(KNOWN, tmp_path)
    with pytest.raises(OutputError, match="is an input"):
        lava_fvc.inspect(evidence, extract=evidence, force=True, **NATIVE)


def test_a_stored_file_is_private_and_replaces_no_other(tmp_path):
    path = tmp_path / "voices"
    storage.save(path, "gallery", {"n": 1}, {})
    storage.save(path, "gallery", {"n": 1}, {})
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    with pytest.raises(OutputError, match="already exists"):
        storage.save(path, "gallery", {"n": 2}, {})
    storage.save(path, "gallery", {"n": 2}, {}, force=True)


def test_enrolment_leaves_only_a_private_gallery(tmp_path):
    (tmp_path / "exhibits").mkdir()
    shutil.copy(OTHER, tmp_path / "exhibits")
    lava_fvc.enrol(tmp_path / "exhibits", tmp_path / "g", **NATIVE)
    assert sorted(path.name for path in tmp_path.glob("[!.]*")) == ["exhibits", "g"]
    assert stat.S_IMODE((tmp_path / "g").stat().st_mode) == 0o600


def test_a_job_hashes_each_recording_once_and_still_notices_a_change(tmp_path, monkeypatch):
    folder = tmp_path / "audio"
    folder.mkdir()
    paths = [shutil.copy(each, folder) for each in (KNOWN, OTHER)]
    hashed = []
    sha256 = files.sha256
    monkeypatch.setattr(files, "sha256", lambda path, *rest: hashed.append(str(path)) or sha256(path, *rest))
    lava_fvc.enrol(folder, tmp_path / "gallery", **NATIVE)
    assert [hashed.count(str(path)) for path in paths] == [1, 1]
    lava_fvc.enrol(folder, tmp_path / "gallery", **NATIVE)
    shutil.copy(SAME, paths[1])
    with pytest.raises(OutputError, match="other inputs"):
        lava_fvc.enrol(folder, tmp_path / "gallery", **NATIVE)
