import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from lava_fvc.speech.spectra import plan, power_spectra


@given(st.sampled_from([16, 48, 400, 512, 640, 8192]), st.integers(1, 16), st.integers(0, 10_000))
def test_power_spectra_are_numpys(size, windows, seed):
    rng = np.random.default_rng(seed)
    samples = rng.normal(size=(windows, size)).astype(np.float32)
    taper = rng.random(size, np.float32)
    expected = np.abs(np.fft.rfft(samples.astype(float) * taper)).T ** 2
    assert np.abs(power_spectra(samples, plan(taper))[:, :windows] - expected).max() < 1e-5 * expected.max()
