import shutil

import numpy as np
import pytest
import soundfile

import lava_fvc
from lava_fvc import Extractor
from tests.conftest import KNOWN, NATIVE, OTHER, RATE, SAME, samples


def test_score_hears_each_recording_once_and_marks_what_has_no_ratio(tmp_path, monkeypatch):
    for path in (KNOWN, SAME, OTHER):
        shutil.copy(path, tmp_path)
    soundfile.write(tmp_path / "short.wav", samples(SAME)[:RATE], RATE)
    names = ["same-voice.flac", "./other-voice.flac", "short.wav", "known.flac", "other-voice.flac"]
    (tmp_path / "trials").write_text("".join(f"1 known.flac {name}\n" for name in names))
    heard = []
    extract = Extractor.voices
    monkeypatch.setattr(Extractor, "voices", lambda extractor, some: heard.extend(some) or extract(extractor, some))
    result = lava_fvc.score(tmp_path / "trials", tmp_path / "out", **NATIVE)
    rows = [line.split() for line in (tmp_path / "out").read_text().splitlines()]
    assert len(heard) == 4
    assert [row[1] for row in rows] == names
    assert [row[3] == "nan" for row in rows] == [False, False, True, True, False]
    assert "short.wav" in result.notes[0]


@pytest.mark.slow
def test_a_cluster_gives_the_same_results(corpus, tmp_path):
    from distributed import LocalCluster

    with LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as cluster:
        remote = {"scheduler": cluster.scheduler_address}
        assert lava_fvc.validate(corpus, **remote).measures == lava_fvc.validate(corpus, **NATIVE).measures
        assert lava_fvc.score([(KNOWN, SAME)], **remote).scores[0] == lava_fvc.compare(KNOWN, SAME, **NATIVE).score
        here = lava_fvc.enrol(corpus, tmp_path / "a", **NATIVE)
        there = lava_fvc.enrol(corpus, tmp_path / "b", **remote)
        assert np.array_equal(here.prepared.vectors, there.prepared.vectors)
