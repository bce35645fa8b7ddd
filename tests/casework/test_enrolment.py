import csv
import shutil
import signal
import subprocess
import sys
import time
from contextlib import suppress

import numpy as np
import psutil
import pytest

import lava_fvc
from lava_fvc import Extractor, InputError, OutputError
from lava_fvc.casework import enrolment
from lava_fvc.extraction import bulk
from tests.conftest import CALLS, INTERVIEW, KNOWN, NATIVE, OTHER, SAME


def test_enrol_and_search(tmp_path):
    folder = tmp_path / "voices"
    folder.mkdir()
    shutil.copy(KNOWN, folder / "=cmd().flac")
    shutil.copy(OTHER, folder)
    (folder / "broken.wav").write_text("no audio here")
    gallery = lava_fvc.enrol(folder, tmp_path / "g", **NATIVE)
    assert ["broken.wav" in each for each in gallery.unusable] == [True]
    ranking = lava_fvc.search(SAME, tmp_path / "g", output=tmp_path / "a.csv", **NATIVE)
    assert [each.name for each in ranking.candidates] == ["=cmd().flac", OTHER.name]
    assert ranking.candidates[0].score == pytest.approx(lava_fvc.compare(KNOWN, SAME, **NATIVE).score, abs=1e-4)
    first = next(csv.DictReader((tmp_path / "a.csv").read_text().splitlines()))
    assert (first["name"], first["purpose"]) == ("'=cmd().flac", "investigative only")
    assert lava_fvc.search(OTHER, gallery, **NATIVE).candidates[0].same_file
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.csv", "g", "voices"]


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGINT, "worker"])
@pytest.mark.slow
def test_enrolment_resumes(tmp_path, monkeypatch, how):
    folder = tmp_path / "voices"
    folder.mkdir()
    for number in range(2000):
        (folder / f"{number}.flac").symlink_to(SAME)
    (tmp_path / "g").write_text("an earlier output")
    boot = "import signal; signal.signal(2, signal.default_int_handler); from lava_fvc.cli.main import main; main()"
    with subprocess.Popen(
        [sys.executable, "-c", boot, "enrol", folder, "-o", tmp_path / "g", "--force"], stderr=subprocess.PIPE
    ) as job:
        while not list(tmp_path.glob("g.work/batch-*")):
            assert job.poll() is None
            time.sleep(0.02)
        if how == "worker":
            while job.poll() is None:  # A runtime that dies while idle is replaced, so one kill may not do.
                with suppress(psutil.Error, IndexError):
                    psutil.Process(job.pid).children()[-1].kill()
                time.sleep(0.05)
        else:
            job.send_signal(how)
        assert b"Traceback" not in job.communicate(timeout=30)[1]
    assert job.returncode
    assert (tmp_path / "g").read_text() == "an earlier output"
    saved = enrolment._Journal(tmp_path / "g.work", lava_fvc.load_model().sha256).done
    voice = Extractor(**NATIVE)(SAME)
    heard = []
    monkeypatch.setattr(Extractor, "voices", lambda _, some: heard.extend(some) or [voice] * len(some))
    monkeypatch.setattr(bulk, "can_fork", lambda: False)
    gallery = lava_fvc.enrol(folder, tmp_path / "g", force=True, **NATIVE)
    assert len(heard) == 2000 - len(saved) < 2000
    assert np.allclose(
        gallery.prepared.vectors, lava_fvc.load_model().scorer.prepare(voice.voiceprint[None]).vectors, atol=1e-7
    )
    assert len(gallery.rows) == 2000


def test_a_gallery_ranks_people_grows_and_is_not_lost(corpus, tmp_path):
    path = tmp_path / "g"
    manifest = tmp_path / "more.csv"
    lava_fvc.enrol(corpus, path, **NATIVE)
    manifest.write_text(f"path,speaker\n{KNOWN},Lena\n{CALLS[0]},Lena\n{INTERVIEW},Lena\n")
    with pytest.raises(OutputError, match="Add to it with --append"):
        lava_fvc.enrol(manifest, path, **NATIVE)
    for _ in range(2):
        gallery = lava_fvc.enrol(manifest, path, append=True, **NATIVE)
        assert len(gallery.rows) == 23
        assert "more than one talker" in gallery.unusable[0]
    found, refused = lava_fvc.search([SAME, INTERVIEW], path, **NATIVE)
    first, *_, last = found.candidates
    assert (len(found.candidates), first.speaker, first.recordings) == (9, "Lena", 2)
    assert 0 < first.chance_if_absent < last.chance_if_absent <= 1
    assert (refused.candidates, "more than one talker" in refused.problem) == ([], True)
    manifest.write_text(f"path,speaker\n{SAME},LENA\n")
    with pytest.raises(InputError, match="Use one name"):
        lava_fvc.enrol(manifest, path, append=True, **NATIVE)
    assert len(lava_fvc.enrol(manifest, path, force=True, **NATIVE).rows) == 1
