"""Copies are found, and other speech is not taken for one."""

import numpy as np
import pytest

from lava_fvc import Recording
from lava_fvc.network.front_end import FrontEnd
from lava_fvc.speech import duplicates
from lava_fvc.speech.finding import find_speech
from tests.conftest import KNOWN, OTHER, RATE, SAME, samples, through


def fingerprint(voice):
    return duplicates.fingerprint(find_speech(Recording(voice, RATE), FrontEnd()))


def with_noise(voice, snr_db):
    noise = np.random.default_rng(0).standard_normal(len(voice))
    return voice + noise * voice.std() * 10 ** (-snr_db / 20)


@pytest.fixture(scope="module")
def known():
    return fingerprint(samples(KNOWN))


@pytest.mark.parametrize(
    "copy",
    [
        lambda: with_noise(samples(KNOWN)[1234:], 5),
        lambda: samples(KNOWN) + 0.5 * np.resize(samples(OTHER), len(samples(KNOWN))),
        lambda: through(KNOWN, codec="gsm")[0],
        lambda: np.r_[samples(OTHER), samples(KNOWN)[5 * RATE : 8 * RATE]],
    ],
)
def test_a_changed_copy_is_found(known, copy):
    assert duplicates.shared_steps(known, fingerprint(copy()))


def test_a_match_says_where_it_is(known):
    step, other_step = duplicates.shared_steps(known, known[200:400])
    assert step - other_step == 200
    assert 0 <= other_step < 200


def test_one_sound_in_a_silence_is_no_utterance(known):
    lone = np.zeros_like(known)
    spoken = np.flatnonzero(known.any(axis=1))[:30]
    lone[spoken] = known[spoken]
    assert duplicates.shared_steps(lone, known) is None


def test_only_the_copies_among_pairs_are_marked(known):
    prints = [known, fingerprint(samples(SAME)), fingerprint(samples(OTHER)), known[100:]]
    pairs = np.array([[0, 1], [3, 0], [0, 2], [0, 3], [1, 1]])
    assert duplicates.are_copies(prints, pairs).tolist() == [False, True, False, True, True]
    assert not len(duplicates.are_copies(prints, pairs[:0]))


def test_probes_find_a_copy_and_nothing_else(known):
    probes, _ = duplicates.probes_of(known, 12)
    assert duplicates.find_probes(probes, fingerprint(with_noise(samples(KNOWN), 15)))
    assert duplicates.find_probes(probes, fingerprint(samples(SAME))) is None


def test_a_fingerprint_is_what_references_store():
    speech = find_speech(Recording(KNOWN), FrontEnd())
    centres_hz = speech.front_end.centres_hz
    levels = np.concatenate(list(speech.levels))[:, (centres_hz > 350) & (centres_hz < 3200)].astype(np.float32)
    bands = levels.shape[1]
    groups = np.add.reduceat(levels, np.linspace(0, bands, 10, endpoint=False).astype(int), axis=1) * 10 / bands
    change = np.ascontiguousarray(groups[3:] - groups[:-3])
    change -= change.mean(axis=1, keepdims=True)
    steps = speech.steps - speech.steps[0]
    expected = np.zeros((steps[-1] + 1, 10), np.int8)
    expected[steps[3:]] = change.clip(-25, 25) * (steps[3:] - steps[:-3] == 3)[:, None]
    assert np.array_equal(duplicates.fingerprint(speech), expected)
