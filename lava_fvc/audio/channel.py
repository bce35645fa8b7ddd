"""Simulated recording conditions: room, noise, band limits, clipping and codecs."""

from __future__ import annotations

import io
from dataclasses import dataclass

import av
import numpy as np
import scipy.fft
import soundfile
import soxr

RATE_HZ = 16000
NOISE_SLOPES = {"white": 0.0, "pink": 1.0, "brown": 2.0}
# Name: (rate, libsndfile format, subtype).
_SNDFILE_CODECS = {
    "alaw": (8000, "WAV", "ALAW"),
    "mulaw": (8000, "WAV", "ULAW"),
    "gsm": (8000, "WAV", "GSM610"),
    "adpcm": (8000, "WAV", "IMA_ADPCM"),
}
# Name: (rate, FFmpeg encoder, decoder, bit rate, encoder options).
_FFMPEG_CODECS = {
    "amr": (8000, "libopencore_amrnb", "libopencore_amrnb", 7400, {}),
    "mp3": (16000, "libmp3lame", "mp3float", 24000, {"compression_level": "7"}),
    "opus": (16000, "libopus", "libopus", 12000, {"compression_level": "0", "application": "voip"}),
    "aac": (16000, "aac", "aac", 20000, {"aac_coder": "fast"}),
    "g722": (16000, "g722", "g722", 64000, {}),
}
CODECS = (*_SNDFILE_CODECS, *_FFMPEG_CODECS)


@dataclass(frozen=True)
class Channel:
    """What happens to speech on its way to a file, in the order of the fields. All audio is at 16 kHz.

    Attributes:
        room: An impulse response.
        noise: Noise samples, looped from a random start and added at ``snr_db``.
        band_hz: The edges of the pass band.
        clipped: The fraction of samples that clip.
        codec: One of ``CODECS``.
    """

    room: np.ndarray | None = None
    noise: np.ndarray | None = None
    snr_db: float = 20.0
    band_hz: tuple[float, float] | None = None
    clipped: float = 0.0
    codec: str | None = None

    def apply(self, samples: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        if self.room is not None:
            size = scipy.fft.next_fast_len(len(samples) + len(self.room), real=True)
            wet = scipy.fft.irfft(scipy.fft.rfft(samples, size) * scipy.fft.rfft(self.room, size), size)
            samples = wet[: len(samples)]
        if self.noise is not None:
            noise = looped(self.noise, len(samples), rng)
            samples = samples + noise * np.float32(rms(samples) / rms(noise) * 10 ** (-self.snr_db / 20))
        if self.band_hz:
            samples = _band_pass(samples, *self.band_hz)
        if self.clipped:
            limit = np.float32(np.quantile(np.abs(samples[::7]), 1 - self.clipped))
            samples = np.clip(samples, -limit, limit)
        samples = samples * np.float32(0.7 / max(np.abs(samples).max(), 1e-9))
        return _transcode(samples, self.codec) if self.codec else samples


def rms(samples: np.ndarray) -> float:
    return float(np.sqrt(np.mean(np.square(samples)))) + 1e-12


def looped(samples: np.ndarray, length: int, rng: np.random.Generator) -> np.ndarray:
    """``length`` samples from a random start, wrapping round."""
    start = int(rng.integers(len(samples)))
    head = samples[start : start + length]
    return np.concatenate([head, np.resize(samples[: length - len(head)], length - len(head))])


def coloured_noise(slope: float, rng: np.random.Generator, *, duration_s: float = 8.192) -> np.ndarray:
    """Noise whose power falls as 1 / f**slope above 50 Hz."""
    white = rng.standard_normal(round(duration_s * RATE_HZ), np.float32)
    gain = np.maximum(np.fft.rfftfreq(len(white), 1 / RATE_HZ), 50) ** (-slope / 2)
    return scipy.fft.irfft(scipy.fft.rfft(white) * gain.astype(np.float32), len(white))


def babble(voices: list[np.ndarray], length: int, rng: np.random.Generator) -> np.ndarray:
    """The voices at one level, all talking at once."""
    return np.sum([looped(voice, length, rng) / np.float32(rms(voice[::5])) for voice in voices], axis=0)


def crowd(voices: list[np.ndarray], length: int, rng: np.random.Generator) -> np.ndarray:
    """Babble from six of the voices."""
    return babble([voices[index] for index in rng.permutation(len(voices))[:6]], length, rng)


def simulated_room(rt60_s: float, rng: np.random.Generator, *, direct_db: float = 0.0) -> np.ndarray:
    """A direct path and a diffuse tail, ``direct_db`` weaker, in which high frequencies die sooner."""
    time_s = np.arange(round(rt60_s * RATE_HZ) + 64) / RATE_HZ
    noise = rng.standard_normal(len(time_s))
    low = np.convolve(noise, np.hanning(7) / 3, "same")
    tail = low * 10 ** (-3 * time_s / rt60_s) + (noise - low) * 10 ** (-4.5 * time_s / rt60_s)
    tail[: rng.integers(8, 60)] = 0
    tail *= 10 ** (-direct_db / 20) / np.linalg.norm(tail)
    tail[0] = 1
    return tail.astype(np.float32)


def _band_pass(samples: np.ndarray, low_hz: float, high_hz: float) -> np.ndarray:
    """Butterworth magnitudes: order 4 below and order 12 above."""
    size = scipy.fft.next_fast_len(len(samples) + 512, real=True)
    hz = np.linspace(1e-3, RATE_HZ / 2, size // 2 + 1, dtype=np.float32)
    gain = ((1 + np.minimum(low_hz / hz, 1e3) ** 8) * (1 + np.minimum(hz / high_hz, 3) ** 24)) ** -0.5
    return scipy.fft.irfft(scipy.fft.rfft(samples, size) * gain, size)[: len(samples)]


def _transcode(samples: np.ndarray, codec: str) -> np.ndarray:
    rate_hz = (_SNDFILE_CODECS.get(codec) or _FFMPEG_CODECS[codec])[0]
    samples = np.clip(soxr.resample(samples, RATE_HZ, rate_hz), -1, 1)
    if codec in _SNDFILE_CODECS:
        file = io.BytesIO()
        soundfile.write(file, samples, rate_hz, _SNDFILE_CODECS[codec][2], format=_SNDFILE_CODECS[codec][1])
        file.seek(0)
        return soxr.resample(soundfile.read(file, dtype="float32")[0], rate_hz, RATE_HZ)
    _, encoder_name, decoder_name, bit_rate, options = _FFMPEG_CODECS[codec]
    encoder, decoder = av.CodecContext.create(encoder_name, "w"), av.CodecContext.create(decoder_name, "r")
    assert isinstance(encoder, av.AudioCodecContext) and isinstance(decoder, av.AudioCodecContext)
    for context in (encoder, decoder):
        context.sample_rate, context.layout = rate_hz, "mono"
    encoder.format = (encoder.codec.audio_formats or [])[0]
    encoder.bit_rate, encoder.options = bit_rate, dict(options)
    frame = av.AudioFrame.from_ndarray(samples[None], format="flt", layout="mono")
    frame.sample_rate, frame.pts = rate_hz, 0
    packets = encoder.encode(frame) + encoder.encode(None)
    decoder.extradata = encoder.extradata
    frames = [decoded for packet in packets for decoded in decoder.decode(packet)]
    decoded = np.concatenate([decoded.to_ndarray()[0] for decoded in frames])
    scale = np.float32(1 / 32768 if decoded.dtype == np.int16 else 1)
    return soxr.resample(decoded.astype(np.float32) * scale, frames[0].sample_rate, RATE_HZ)
