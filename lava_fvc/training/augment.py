"""Random recording conditions: whole channels for the stored copies, and cheap ones afresh for every crop."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from lava_fvc.audio import channel
from lava_fvc.audio.channel import Channel
from lava_fvc.audio.filterbank import FULL_SCALE, UNITS_PER_DB, FrontEnd
from lava_fvc.audio.recording import Recording
from lava_fvc.audio.speech import load_samples
from lava_fvc.corpora.layouts import audio_files
from lava_fvc.jit import kernel

# ADPCM, AAC and G.722 are left out, so that they can test conditions that training never saw.
_TELEPHONE_CODECS = {"gsm": 0.45, "amr": 0.2, "alaw": 0.15, "mulaw": 0.15, None: 0.05}
_WIDE_CODECS = {"mp3": 0.08, "opus": 0.08, None: 0.84}
_PITCH_STEP = 0.005
_ENVELOPE_HZ = 110
_RESOLVED_HZ = (1200, 2400)
_POWER = (10 ** (np.arange(FULL_SCALE + 1) / UNITS_PER_DB / 10) - 1).astype(np.float32)


@dataclass(frozen=True)
class Surroundings:
    """Real noises and impulse responses, at 16 kHz. Either list may be empty."""

    noises: list[np.ndarray]
    rooms: list[np.ndarray]


def random_channel(
    surroundings: Surroundings, voices: list[np.ndarray], length: int, rng: np.random.Generator
) -> Channel:
    """Draw a room, a noise, a line and a codec. ``voices`` supply babble."""
    room = noise = band_hz = None
    if rng.random() < 0.5:
        if surroundings.rooms and rng.random() < 0.3:
            room = surroundings.rooms[rng.integers(len(surroundings.rooms))]
        else:
            room = channel.simulated_room(rng.uniform(0.1, 0.8), rng, direct_db=rng.uniform(-8, 12))
    if (kind := rng.random()) < 0.3 and voices:
        noise = channel.babble([voices[i] for i in rng.integers(len(voices), size=rng.integers(3, 8))], length, rng)
    elif kind < 0.6 and surroundings.noises:
        noise = surroundings.noises[rng.integers(len(surroundings.noises))]
    elif kind < 0.75:
        noise = channel.coloured_noise(rng.uniform(0, 2.5), rng, duration_s=4.096)
    telephone = rng.random() < 0.45
    if telephone:
        band_hz = (rng.uniform(100, 400), rng.uniform(3000, 3900))
    elif rng.random() < 0.2:
        band_hz = (rng.uniform(50, 300), rng.uniform(4000, 7500))
    codecs = _TELEPHONE_CODECS if telephone else _WIDE_CODECS
    codec = list(codecs)[rng.choice(len(codecs), p=list(codecs.values()))]
    clipped = rng.uniform(0.001, 0.03) if rng.random() < 0.08 else 0.0
    return Channel(room, noise, rng.uniform(6, 28), band_hz, clipped, codec)


def load_surroundings(noise: Path | None, rooms: Path | None) -> Surroundings:
    """Read every audio file in two folders."""

    def read(folder: Path | None, limit_s: float) -> list[np.ndarray]:
        paths = [folder / name for name in audio_files(folder)] if folder else []
        return [load_samples(Recording(path, channel=1), channel.RATE_HZ, limit_s=limit_s) for path in paths]

    return Surroundings(read(noise, 120), read(rooms, 1))


def refresh(
    levels: np.ndarray,
    talkers: np.ndarray,
    noise: np.ndarray,
    untouched: np.ndarray,
    floor_db: float,
    rng: np.random.Generator,
) -> np.ndarray:
    """New conditions for crops of band levels, of shape (crops, steps, bands). Returns their band power.

    Band power is far cheaper to work on than waveforms. ``talkers`` holds other
    speech, for babble; ``noise`` is band power with a mean total of 1; ``untouched`` marks the crops that have
    been through no channel yet, which get noise more often.
    """
    crops, _, bands = levels.shape
    position = (np.arange(bands) + 0.5) / bands

    def uniform(low: float, high: float) -> np.ndarray:
        return rng.uniform(low, high, (crops, 1))

    def sometimes(chance: float | np.ndarray) -> np.ndarray:
        return (rng.random(crops) < chance)[:, None]

    def response(spread_db: float) -> np.ndarray:
        order = np.arange(1, 7)[:, None]
        return 10 ** (rng.normal(0, spread_db, (crops, 6)) @ (np.cos(np.pi * order * position) / order**0.5) / 10)

    noise_gain = response(5) * 10 ** ((floor_db - uniform(8, 35)) / 10) * sometimes(np.where(untouched, 0.5, 0.25))
    babble_gain = 10 ** (-uniform(12, 28) / 10) / 3 * sometimes(np.where(untouched, 0.2, 0.08))
    echo = np.hstack([uniform(0.1, 1) * sometimes(0.15), uniform(0.3, 0.75)])
    cut_db = np.clip((position - uniform(0.65, 0.98)) * 720, 0, 80) + np.clip(
        (uniform(0, 0.15) - position) * 320, 0, 36
    )
    gain = response(4) * 10 ** (uniform(-1.2, 0.3) - cut_db / 10 * sometimes(0.2))
    settings = (array.astype(np.float32) for array in (noise_gain, babble_gain[:, 0], echo, gain))
    return _mix(levels, talkers, noise, rng.integers(1 << 30, size=(crops, 4)), _POWER, *settings)


def shift_pitch(frames: np.ndarray, log_factors: np.ndarray, front_end: FrontEnd) -> np.ndarray:
    """Move the harmonics of each crop of centred frames, and leave its spectral envelope where it is."""
    maps = _pitch_maps(front_end)
    chosen = np.clip(np.rint(log_factors / _PITCH_STEP).astype(int) + len(maps) // 2, 0, len(maps) - 1)
    return np.rint(frames.astype(np.float32) @ maps[chosen]).astype(np.int16)


@cache
def _pitch_maps(front_end: FrontEnd) -> np.ndarray:
    """One (bands, bands) matrix for each factor. Harmonics are what smoothing removes, where bands resolve them."""
    hz, bands, same = front_end.centres_hz, np.arange(front_end.bands), np.eye(front_end.bands)
    smooth = np.exp(-0.5 * ((hz[:, None] - hz) / _ENVELOPE_HZ) ** 2) * np.gradient(hz)
    harmonics = np.interp(hz, _RESOLVED_HZ, (1, 0))[:, None] * (same - smooth / smooth.sum(axis=1, keepdims=True))
    maps = []
    for factor in np.exp(np.arange(-50, 51) * _PITCH_STEP):
        distance = np.interp(hz / factor, hz, bands)[:, None] - bands
        lanczos = np.sinc(distance) * np.sinc(distance / 4) * (np.abs(distance) < 4)
        maps.append((same + (lanczos / lanczos.sum(axis=1, keepdims=True) - same) @ harmonics).T)
    return np.array(maps, np.float32)


@kernel
def _mix(
    levels: np.ndarray,
    talkers: np.ndarray,
    noise: np.ndarray,
    starts: np.ndarray,
    power_of: np.ndarray,
    noise_gain: np.ndarray,
    babble_gain: np.ndarray,
    echo: np.ndarray,
    gain: np.ndarray,
) -> np.ndarray:
    crops, steps, bands = levels.shape
    power = np.empty(levels.shape, np.float32)
    for crop in range(crops):
        tail, (wet, keep) = np.zeros(bands, np.float32), echo[crop]
        for step in range(steps):
            out, hiss = power[crop, step], noise[(starts[crop, 0] + step) % len(noise)]
            for band in range(bands):
                out[band] = power_of[levels[crop, step, band]]
            for band in range(bands):
                dry = out[band]
                out[band] = dry + wet * tail[band] + noise_gain[crop, band] * hiss[band]
                tail[band] = keep * tail[band] + (np.float32(1) - keep) * dry + np.float32(1e-9)
            for start in starts[crop, 1 : 4 if babble_gain[crop] else 1]:
                talker = talkers[(start + step) % len(talkers)]
                for band in range(bands):
                    out[band] += babble_gain[crop] * power_of[talker[band]]
            for band in range(bands):
                out[band] *= gain[crop, band]
    return power
