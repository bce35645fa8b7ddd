import numpy as np
import pytest
import soxr
from hypothesis import given
from hypothesis import strategies as st

import lava_fvc
from lava_fvc.evidence.preliminary_calibration import for_sex
from tests.conftest import CALLS, KNOWN, NATIVE, OTHER, RATE, SAME, SHARED, between, needs_shared, samples, through


def test_the_ratio_follows_the_recordings():
    short_call = through(SAME, codec="gsm", band_hz=(300, 3400))[0][: 4 * RATE], RATE
    studio, call = (lava_fvc.compare(KNOWN, each, **NATIVE) for each in (SAME, short_call))
    assert studio.support.calibration != call.support.calibration
    for result in (studio, call):
        assert result.support.calibration(result.score) == pytest.approx(result.log10_lr)
    by_corpus = studio.support.by_corpus.values()
    assert len(by_corpus) > 8 and min(by_corpus) < studio.log10_lr < max(by_corpus)


def test_without_a_sex_the_more_cautious_ratio_is_given():
    either, women, men = (lava_fvc.compare(KNOWN, CALLS[0], sex=sex, **NATIVE).log10_lr for sex in (None, "F", "m"))
    assert women != men
    assert either == min(women, men, key=abs)


@given(st.floats(-5, 5), st.floats(-5, 5))
def test_the_cautious_ratio_never_says_more_than_either_sex(women, men):
    either = for_sex(np.array([women, men]), None)
    assert either == (min(women, men, key=abs) if (women > 0) == (men > 0) else 0)


@pytest.mark.parametrize(
    ("settings", "cause"), [({"band_hz": (100, 1300)}, "bandwidth"), ({"clipped": 0.3}, "clipping")]
)
def test_no_ratio_outside_the_reference(settings, cause, tmp_path):
    result = lava_fvc.compare(KNOWN, through(SAME, **settings), report=tmp_path / "a.html", **NATIVE)
    assert (result.log10_lr, result.decision) == (None, None)
    assert cause in result.no_ratio
    assert "No likelihood ratio" in (tmp_path / "a.html").read_text()


@pytest.mark.parametrize("speed", [0.5, 0.6, 1.5])
def test_speech_at_the_wrong_speed_gets_no_ratio(speed):
    pair = [(soxr.resample(samples(path), RATE * speed, RATE), RATE) for path in (KNOWN, OTHER)]
    assert "too slowly or too fast" in lava_fvc.compare(*pair, one_speaker=True, **NATIVE).no_ratio


@pytest.mark.slow
def test_a_general_reference_of_ones_own(corpus, tmp_path):
    lava_fvc.reference(corpus, tmp_path / "a.ref", general=True, **NATIVE)
    options = {"reference": tmp_path / "a.ref", "report": tmp_path / "a.html", **NATIVE}
    result = lava_fvc.compare(between(KNOWN, "0-4.5"), between(SAME, "0-4.5"), **options)
    assert result.preliminary and result.log10_lr > 0
    assert lava_fvc.verify(tmp_path / "a.json", **NATIVE).verified


@needs_shared
@pytest.mark.parametrize(("name", "above_100"), [("voxforge", 0.002), ("emodb", 0.01)])
def test_different_speakers_of_one_corpus_seldom_get_large_ratios(name, above_100):
    entries = lava_fvc.read_corpus(SHARED / "populations" / "manifest.csv").entries
    own = [each for each in entries if each.corpus == name]
    pairs = [(a.path, b.path) for a in own for b in own if a.speaker < b.speaker and a.sex == b.sex]
    log10_lr = lava_fvc.score(pairs, one_speaker=True, **NATIVE).log10_lr
    assert np.isnan(log10_lr).mean() < 0.1
    assert (log10_lr > 2).mean() <= above_100
