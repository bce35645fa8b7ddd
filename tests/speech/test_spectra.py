import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lava_fvc.network.front_end import FrontEnd
from lava_fvc.speech.filterbank import band_power, filters
from lava_fvc.speech.spectra import plan, power_spectra


@given(st.sampled_from([16, 48, 400, 512, 640, 8192]), st.integers(1, 16), st.integers(0, 10_000))
def test_power_spectra_are_numpys(size, windows, seed):
    rng = np.random.default_rng(seed)
    samples = rng.normal(size=(windows, size)).astype(np.float32)
    taper = rng.random(size, np.float32)
    expected = np.abs(np.fft.rfft(samples.astype(float) * taper)).T ** 2
    assert np.abs(power_spectra(samples, plan(taper))[:, :windows] - expected).max() < 1e-5 * expected.max()


@given(
    st.sampled_from([400, 401, 640]), st.integers(1, 90), st.integers(0, 40), st.sampled_from(["energy", "spiking-1"])
)
def test_band_power_is_the_filters_on_the_spectra(size, bands, steps, detector):
    front_end = FrontEnd(window=size, bands=bands, detector=detector)
    windows = np.random.default_rng(steps).normal(size=(size, steps)).astype(np.float32).T
    taper = np.hanning(size + 1)[:-1] / size
    expected = np.abs(np.fft.rfft(windows * taper)) ** 2 @ filters(front_end).T
    assert band_power(windows, front_end) == pytest.approx(expected, rel=1e-3, abs=1e-8)
