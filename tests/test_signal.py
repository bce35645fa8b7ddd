import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lava_fvc.audio.hum import Hum, remove_hum
from lava_fvc.audio.spectra import power_spectra
from lava_fvc.network.simulation import in_blocks

RATE = 16000


@given(st.sampled_from([16, 48, 400, 512, 640, 8192]), st.integers(1, 40), st.integers(0, 10_000))
def test_power_spectra_are_numpys(size, windows, seed):
    rng = np.random.default_rng(seed)
    samples, taper = rng.normal(size=(windows, size)).astype(np.float32), rng.random(size, np.float32)
    expected = np.abs(np.fft.rfft(samples.astype(float) * taper)).T ** 2
    assert np.abs(power_spectra(samples, taper)[:, :windows] - expected).max() < 1e-5 * expected.max()


@pytest.mark.parametrize(("offset_hz", "least_db", "most_db"), [(0, -999, -60), (0.5, -999, -35), (6, -0.1, 0.1)])
@pytest.mark.parametrize("tone_hz", [50.27, 1000, 3050.3])
def test_a_notch_takes_its_tone_though_it_drifts_and_leaves_the_rest(tone_hz, offset_hz, least_db, most_db):
    tone = np.sin(2 * np.pi * (tone_hz + offset_hz) * np.arange(11 * RATE + 77) / RATE + 1).astype(np.float32)
    left = np.concatenate(list(remove_hum(np.array_split(tone, 7), Hum((tone_hz, 440), 0), RATE)))
    assert len(left) == len(tone)
    assert least_db < 20 * np.log10(left[2 * RATE : -2 * RATE].std() / tone.std()) < most_db


@given(st.lists(st.integers(0, 20), min_size=1, max_size=8), st.integers(1, 9))
def test_even_blocks_hold_the_same_rows(sizes, steps):
    rows = np.arange(sum(sizes))
    blocks, last = zip(*in_blocks(np.split(rows, np.cumsum(sizes)[:-1]), steps), strict=True)
    assert [block.tolist() for block in blocks] == [
        rows[at : at + steps].tolist() for at in range(0, len(rows) or 1, steps)
    ]
    assert last == (False,) * (len(blocks) - 1) + (True,)
