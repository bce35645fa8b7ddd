import numpy as np
import pytest
import soundfile

import lava_fvc
from lava_fvc import AudioError, Recording
from lava_fvc.speech.samples import load_samples
from tests.audio.making import speech_of
from tests.conftest import KNOWN, NATIVE, OTHER, RATE, SAME, assert_refused, cli, samples


def test_channels(tmp_path):
    one = samples(SAME)[:140000]
    other = samples(OTHER)[:140000]
    expected = speech_of(one).steps
    for columns in ([one, one], [one, -0.5 * one], [0 * one, one], [one, 0.7 * np.roll(one, 40)], [one] * 9):
        soundfile.write(tmp_path / "a.wav", np.stack(columns, axis=1), RATE, "FLOAT")
        assert np.array_equal(speech_of(tmp_path / "a.wav").steps, expected)
    turns = np.arange(140000) // 35000 % 2
    for columns in ([one, other], [one, 0.03 * other], [one * turns + 0.2 * other * (1 - turns), other * (1 - turns)]):
        with pytest.raises(AudioError, match="Choose a channel"):
            speech_of(np.stack(columns, axis=1))
    assert np.array_equal(speech_of(np.stack([other, one], axis=1), channel=2).steps, expected)
    for number in (0, 3):
        with pytest.raises(AudioError, match=f"no channel {number}"):
            speech_of(np.stack([other, one], axis=1), channel=number)


def test_a_tone_on_both_channels_does_not_make_them_one(tmp_path):
    ringing = np.tile(np.r_[np.sin(np.arange(2 * RATE) * 0.167), np.zeros(RATE)], 2)
    sides = [np.r_[0.8 * ringing, 0.1 * samples(path)[: 8 * RATE]] for path in (SAME, OTHER)]
    soundfile.write(tmp_path / "call.wav", np.stack(sides, axis=1), RATE)
    assert_refused(cli("compare", KNOWN, tmp_path / "call.wav", "--profile", "native"), "Choose a channel")
    only_beeps = np.stack([np.resize(ringing, len(sides[0])), sides[0]], axis=1)
    assert lava_fvc.inspect((only_beeps, RATE), **NATIVE).speech.source.channel == 2


@pytest.mark.parametrize(("kept_bytes", "decodings"), [(1 << 30, 1), (1 << 20, 2), (0, 2)])
def test_a_short_recording_is_decoded_once_and_any_gives_its_whole_channel(monkeypatch, kept_bytes, decodings):
    voice = samples(KNOWN).astype(np.float32)
    opened = []
    original = Recording.open
    monkeypatch.setattr(Recording, "open", lambda self: opened.append(self) or original(self))
    monkeypatch.setattr("lava_fvc.speech.samples._KEPT_BYTES", kept_bytes)
    assert np.array_equal(load_samples(Recording(np.column_stack([0.5 * voice, voice]), RATE), RATE), voice)
    assert len(opened) == decodings
