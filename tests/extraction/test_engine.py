"""Each Lava profile that a CPU can run, against the native one."""

from functools import cache

import numpy as np
import pytest

import lava_fvc
from lava_fvc import Recording, Selection
from tests.conftest import KNOWN, OTHER, SAME, SHARED, needs_lava, needs_shared, slow

pytestmark = needs_lava
profiles = pytest.mark.parametrize("profile", ["lava-cpu", "loihi2-sim"])


def start_of(path, seconds=4):
    return Recording(path, selection=Selection.from_ranges(f"0-{seconds}"))


@cache
def native_trace():
    return lava_fvc.trace(SAME, speech_s=1.5, profile="native")


@pytest.mark.parametrize("profile", ["lava-cpu", slow("loihi2-sim")])
def test_a_voice_is_more_like_itself_whatever_ran_before(profile):
    pairs = [(start_of(KNOWN), start_of(each)) for each in (SAME, OTHER)]
    same, other = (lava_fvc.compare(*pair, profile=profile) for pair in pairs)
    assert same.profile == profile
    assert same.score > other.score
    assert other.score == lava_fvc.compare(*pairs[1], profile="native").score


@needs_shared
@profiles
def test_real_speech_scores_the_same_to_the_last_bit(profile):
    pair = [start_of(SHARED / "formats" / name, 6) for name in ("same-speaker.flac", "voice-gsm.wav")]
    got = lava_fvc.compare(*pair, profile=profile)
    expected = lava_fvc.compare(*pair, profile="native")
    assert (got.score, got.log10_lr) == (expected.score, expected.log10_lr)
    assert np.array_equal(got.questioned.voiceprint, expected.questioned.voiceprint)


@profiles
def test_recording(profile):
    got = lava_fvc.trace(SAME, speech_s=1.5, profile=profile)
    expected = native_trace()
    assert len(got.times_s) == 75
    assert (np.diff(got.times_s) > 0).all()
    assert list(got.spikes) == ["encoder", *got.voltages]
    for name in got.voltages:
        assert got.spikes[name].any()
        assert not got.voltages[name][got.spikes[name] == 1].any()
        for part in ("spikes", "currents", "voltages"):
            assert np.array_equal(getattr(got, part)[name], getattr(expected, part)[name])
    times_s, changes = got.weight_changes(every=25)
    rule = got.model.network.plastic[0].rule
    pre = list(got.spikes.values())[rule.pre]
    delay = rule.delay
    assert times_s[-1] == got.times_s[-1]
    assert np.array_equal(changes[-1], got.spikes["post"][delay:].T.astype(int) @ pre[:-delay])
