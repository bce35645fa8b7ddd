"""Telling talkers apart."""

import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st
from praatio import textgrid

import lava_fvc
from lava_fvc import InputError, OutputError, Selection, SeveralTalkersError
from lava_fvc.extraction import guard
from lava_fvc.extraction.clustering import moments, posteriors
from lava_fvc.extraction.talker_features import run_features
from tests.conftest import INTERVIEW, KNOWN, NATIVE, OTHER, RATE, SAME, between, samples, through

ENDS_S = [6.9, 20.0, 26.0, 36.8, 42.5, 48.7]  # Of the turns in the example interview.


def is_answer(times_s):
    return np.searchsorted(ENDS_S, times_s) % 2 == 1


@pytest.mark.parametrize(
    "audio", [INTERVIEW, through(INTERVIEW, band_hz=(300, 3400), codec="gsm")], ids=["wide", "gsm"]
)
@pytest.mark.parametrize(
    ("options", "label"), [({}, "speaker2"), ({"count": 2}, "speaker2"), ({"like": "7-12"}, "marked")]
)
def test_the_interviewee_is_found(audio, options, label):
    talkers = lava_fvc.speakers(audio, **options)
    times_s = talkers.speech.times_s
    assert talkers.count == 2
    assert (talkers.selection(label).covers(times_s, times_s) == is_answer(times_s)).mean() > 0.93


def test_clean_turns_leave_nothing_in_doubt():
    assert [turn.label for turn in lava_fvc.speakers(INTERVIEW).turns] == ["speaker1", "speaker2"] * 3


def test_one_and_three_talkers_are_counted():
    assert lava_fvc.speakers(KNOWN).count == 1
    assert lava_fvc.speakers((np.r_[samples(INTERVIEW), samples(OTHER)], RATE)).count == 3
    with pytest.raises(InputError, match="too little speech for 9"):
        lava_fvc.speakers(SAME, count=9)


def test_overlap_stays_out_of_either_talkers_turns():
    both = samples(INTERVIEW)
    both[10 * RATE : 15 * RATE] += both[: 5 * RATE]
    talkers = lava_fvc.speakers((both, RATE), count=2)
    times_s = np.arange(10, 15, 0.1)
    assert talkers.selection("overlap").covers(times_s, times_s).mean() > 0.3


@pytest.mark.parametrize("name", ["a.TextGrid", "a.rttm", "a.txt"])
def test_labels_are_read_back_and_corrections_are_kept(tmp_path, name):
    talkers = lava_fvc.speakers(INTERVIEW, path := tmp_path / name, picture=tmp_path / "a.png")
    read = Selection.from_file(path, "speaker2").spans_s
    assert np.array(read) == pytest.approx(np.array(talkers.selection("speaker2").spans_s), abs=0.002)
    if name == "a.TextGrid":
        assert len(textgrid.openTextgrid(str(path), False).tiers[0].entries) == len(talkers.turns)
    path.write_text(path.read_text().replace("speaker2", "suspect"))
    with pytest.raises(OutputError, match="has been changed"):
        lava_fvc.speakers(INTERVIEW, path)


def test_the_guard_refuses_gives_times_and_can_be_overruled(corpus, tmp_path):
    with pytest.raises(SeveralTalkersError, match=r"at 0:\d\d.*--one-speaker"):
        lava_fvc.compare(INTERVIEW, SAME, **NATIVE)
    speech = lava_fvc.inspect(INTERVIEW, **NATIVE).speech
    first, second = (set(is_answer(times_s)) for times_s in guard.examine(speech).listen_at_s)
    assert first ^ second == {True, False}
    assert np.isnan(lava_fvc.score([(KNOWN, SAME), (INTERVIEW, SAME)], **NATIVE).scores).tolist() == [False, True]
    (tmp_path / "m.csv").write_text(
        corpus.read_text().replace("\nvoice", f"\n{corpus.parent}/voice") + f"{INTERVIEW},x,1,F"
    )
    assert (
        "more than one talker" in lava_fvc.reference(tmp_path / "m.csv", tmp_path / "a", **NATIVE).details["notes"][0]
    )
    lava_fvc.compare(INTERVIEW, SAME, one_speaker=True, report=tmp_path / "a.html", **NATIVE)
    assert "the examiner overruled it" in (tmp_path / "a.html").read_text()
    lava_fvc.compare(between(INTERVIEW, "7-20"), SAME, report=tmp_path / "b.html", **NATIVE)
    assert "Nobody has confirmed" in (tmp_path / "b.html").read_text()


def test_the_extract_is_the_speech_that_is_used(tmp_path):
    speech = lava_fvc.inspect(between(KNOWN, "3-9"), extract=tmp_path / "a.wav", **NATIVE).speech
    written = soundfile.read(tmp_path / "a.wav", dtype="float32")[0]
    first = speech.steps[0] * 320 + 160
    assert len(written) == round(speech.quality.net_speech_s * RATE)
    assert written[:320] == pytest.approx(samples(KNOWN)[first : first + 320], abs=1e-4)


@given(st.integers(0, 1000))
def test_posteriors_equal_a_sum_over_all_paths(seed):
    rng = np.random.default_rng(seed)
    log_likelihood = rng.normal(0, 3, (4, 3))
    prior = rng.dirichlet(np.ones(3))
    stay = rng.random(4)
    expected = np.zeros((4, 3))
    for path in np.ndindex(3, 3, 3, 3):
        moves = [stay[t] * (path[t] == path[t - 1]) + (1 - stay[t]) * prior[path[t]] for t in range(1, 4)]
        expected[range(4), path] += prior[path[0]] * np.prod(moves) * np.exp(log_likelihood[range(4), path].sum())
    assert posteriors(log_likelihood, prior, stay) == pytest.approx(expected / expected.sum(axis=1, keepdims=True))


@given(st.integers(1, 40), st.integers(1, 40), st.integers(0, 40), st.sampled_from([5, 25]), st.integers(0, 99))
def test_features_are_means_over_runs_of_steps(bands, rank, outputs, steps, seed):
    rng = np.random.default_rng(seed)
    levels = rng.integers(-127, 128, (3 * steps, bands)).astype(np.int8)
    patterns = rng.integers(-32767, 32768, (3 * steps, rank)).astype(np.int16)
    spikes = rng.integers(0, 2, (3 * steps, outputs)).astype(np.int8)
    scale = rng.random(bands + rank)
    values = np.hstack([levels, patterns]) * scale * steps
    expected = np.hstack([values, np.abs(values), spikes]).reshape(3, steps, -1).mean(axis=1)
    assert run_features(levels, patterns, spikes, steps, scale) == pytest.approx(expected, abs=1e-6)


def test_moments_are_those_of_the_marked_stretches():
    stretches = np.random.default_rng(0).normal(3, 2, (30, 7))
    marked = np.arange(30) % 3 > 0
    count, centre, scatter = moments(stretches, marked)
    assert count == 20
    assert centre == pytest.approx(stretches[marked].mean(axis=0))
    assert scatter == pytest.approx(20 * stretches[marked].var(axis=0).sum())
