"""Plots of audio. Each streams its recording, so that length costs no memory."""

import numpy as np
from matplotlib.axes import Axes

from lava_fvc.audio.recording import Audio, as_recording
from lava_fvc.network.front_end import FrontEnd
from lava_fvc.plots.style import DIFFERENT, MARK, NEUTRAL, SAME, axes, legend_above
from lava_fvc.speech.finding import Speech, find_speech
from lava_fvc.speech.overview import RANGE_DB, TICKS_HZ, envelope, mean_spectrum_db, overview, used_spans_s
from lava_fvc.speech.pitch import RANGE_HZ


def waveform(audio: Audio | Speech, ax: Axes | None = None) -> Axes:
    """Draw the waveform, with the speech that is used shaded."""
    speech = _speech(audio)
    ax = axes(ax, xlabel="Time (s)", ylabel="Amplitude", xlim=(0, speech.source.duration_s))
    spans = [(start, end - start) for start, end in used_spans_s(speech)]
    ax.broken_barh(spans, (0, 1), transform=ax.get_xaxis_transform(), facecolor=SAME, alpha=0.2, label="Speech used")
    _envelope(ax, overview(speech).envelope, "#333333", None)
    return legend_above(ax)


def spectrogram(audio: Audio | Speech, ax: Axes | None = None) -> Axes:
    """Draw the filter bank's output over the whole recording."""
    speech = _speech(audio)
    ax = axes(ax, xlabel="Time (s)", ylabel="Frequency (Hz)")
    extent = (0, speech.source.duration_s, 0, speech.front_end.bands)
    level_db = overview(speech).spectrogram_db
    ax.imshow(level_db, origin="lower", aspect="auto", cmap="Greys", vmin=-RANGE_DB, extent=extent)
    ax.set(yticks=np.searchsorted(speech.front_end.centres_hz, TICKS_HZ), yticklabels=TICKS_HZ)
    return ax


def long_term_spectrum(audio: Audio | Speech, ax: Axes | None = None) -> Axes:
    """Draw the mean level of the speech in each band of the filter bank, below that of the strongest."""
    speech = _speech(audio)
    ax = axes(ax, xlabel="Frequency (Hz)", ylabel="Mean level (dB)", xlim=(0, speech.front_end.high_hz))
    ax.plot(speech.front_end.centres_hz, mean_spectrum_db(speech), color=SAME)
    return ax


def pitch(audio: Audio | Speech, ax: Axes | None = None) -> Axes:
    """Draw the distribution of the fundamental frequency (F0) over the voiced speech."""
    found = overview(_speech(audio))
    ax = axes(ax, xlabel="F0 (Hz)", ylabel="Share of voiced steps", xlim=RANGE_HZ)
    if not len(found.pitch_hz):
        return ax
    ax.stairs(*found.pitch_histogram(), fill=True, color=SAME)
    median_hz = float(np.median(found.pitch_hz))
    ax.axvline(median_hz, color=MARK, linestyle=":", label=f"Median {median_hz:.0f} Hz")
    return legend_above(ax)


def noise_reduction(audio: Audio | Speech, ax: Axes | None = None, *, strength: float = 1.0) -> Axes:
    """Draw the waveform before and after the paper's Algorithm 1."""
    speech = _speech(audio)
    ax = axes(ax, title="Noise reduction", xlabel="Time (s)", ylabel="Amplitude")
    _envelope(ax, envelope(speech.samples(noise_reduction=0), speech), NEUTRAL, "Before")
    _envelope(ax, envelope(speech.samples(noise_reduction=strength), speech), SAME, "After")
    return legend_above(ax)


def amplitude_histograms(known: Audio | Speech, questioned: Audio | Speech, ax: Axes | None = None) -> Axes:
    """Draw the distribution of each recording's samples."""
    ax = axes(ax, title="Amplitude histograms", xlabel="Amplitude", ylabel="Share of samples", yscale="log")
    both = _speech(known), _speech(questioned)
    peak = max(speech.source.peak for speech in both)
    for speech, colour, style, label in zip(both, (SAME, DIFFERENT), ("-", "--"), ("Known", "Questioned"), strict=True):
        counts = np.sum([np.histogram(b, 101, (-peak, peak))[0] for b in speech.samples(noise_reduction=0)], axis=0)
        ax.stairs(counts / counts.sum(), np.linspace(-peak, peak, 102), color=colour, linestyle=style, label=label)
    return legend_above(ax)


def _speech(audio: Audio | Speech) -> Speech:
    return audio if isinstance(audio, Speech) else find_speech(as_recording(audio), FrontEnd(), min_speech_s=0)


def _envelope(ax: Axes, rows: np.ndarray, colour: str, label: str | None) -> None:
    times_s, low, high = rows
    ax.fill_between(times_s, low, high, color=colour, linewidth=0.3, label=label)
