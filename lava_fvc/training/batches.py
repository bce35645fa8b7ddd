"""Batches of encoded crops, drawn from the pool."""

from __future__ import annotations

import numpy as np

from lava_fvc.audio import channel, filterbank
from lava_fvc.corpora.corpus import Corpus
from lava_fvc.network.encoders import EncoderState
from lava_fvc.training.augment import Surroundings, refresh, shift_pitch
from lava_fvc.training.pool import Pool
from lava_fvc.training.preset import Preset

_MEAN_STEPS = 60  # Steps from the rest of a piece, which stand in for it in the band means.
_MASKED_SHARE = 0.125
_FULL_WEIGHT_S = 120


class Sampler:
    """Draws pieces so that a voice's weight grows with the root of its speech.

    ``voice`` labels each piece: a speaker at one speed. ``occasions`` counts its speaker's.
    """

    def __init__(self, pool: Pool, corpus: Corpus, preset: Preset, surroundings: Surroundings) -> None:
        self.pool, self.surroundings, self._preset = pool, surroundings, preset
        labels, plan, front_end = corpus.labels(), preset.augmentation, preset.front_end
        speaker = labels.speaker[pool.entry]
        self.voice = np.unique(speaker * len(plan.speeds) + pool.speed, return_inverse=True)[1]
        self.voices = int(self.voice.max()) + 1
        self.occasions = np.bincount(np.unique([labels.speaker, labels.occasion], axis=1)[0])[speaker]
        speech_s = np.bincount(self.voice, pool.length * (pool.copy == 0)) * front_end.step_s
        weight = pool.length / np.bincount(self.voice, pool.length)[self.voice]
        weight *= np.minimum(speech_s, _FULL_WEIGHT_S)[self.voice] ** 0.5
        weight *= np.array([plan.corpus_weights.get(entry.corpus, 1) for entry in corpus.entries])[pool.entry]
        self.weight = weight / weight.sum()
        self._cumulative = np.cumsum(self.weight)
        self._by_voice, self._voice_sizes = np.argsort(self.voice, kind="stable"), np.bincount(self.voice)
        sounds = [*surroundings.noises, channel.coloured_noise(1, np.random.default_rng(0))]
        powers = [filterbank.band_power(w, front_end) for s in sounds for w in filterbank.windows([s], front_end)]
        self._noise = np.concatenate([power / (power.sum(axis=1).mean() + 1e-20) for power in powers])

    def draw(self, count: int, rng: np.random.Generator) -> np.ndarray:
        return np.searchsorted(self._cumulative[:-1], rng.random(count))

    def batch(self, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """int8 spikes of shape (steps, crops, channels), and each crop's voice."""
        preset, pool = self._preset, self.pool
        crops, steps = preset.gradient.batch, preset.gradient.crop_steps
        pieces = self.draw(crops, rng)
        if preset.gradient.loss == "pairs":
            voice, sizes = self.voice[pieces[::2]], self._voice_sizes
            pieces[1::2] = self._by_voice[(np.cumsum(sizes) - sizes)[voice] + rng.integers(sizes[voice])]
        length = pool.length[pieces, None]
        first = rng.integers(np.maximum(length - steps, 0) + 1)
        rest = steps + np.arange(_MEAN_STEPS) * np.maximum(length - steps, _MEAN_STEPS) // _MEAN_STEPS
        offsets = np.hstack([np.broadcast_to(np.arange(steps), (crops, steps)), rest])
        rows = pool.rows[pool.start[pieces, None] + (first + offsets) % length]
        if preset.front_end.waveform:
            spikes = rows[:, :steps].view(np.int8)
        else:
            frames = self._frames(rows, pieces, rng).reshape(crops * steps, -1)
            spikes = EncoderState(preset.encoder, preset.front_end)(frames).reshape(crops, steps, -1)
        return np.ascontiguousarray(spikes.transpose(1, 0, 2)), self.voice[pieces]

    def spikes(self, piece: int, steps: int | None = None) -> np.ndarray:
        """One piece, or its first ``steps``, as the encoder sends it in use."""
        rows = self.pool.piece(piece)[:steps]
        if self._preset.front_end.waveform:
            return rows.view(np.int8)
        return EncoderState(self._preset.encoder, self._preset.front_end)(filterbank.centre(rows, rows.mean(axis=0)))

    def _frames(self, levels: np.ndarray, pieces: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        front_end, steps, pool = self._preset.front_end, self._preset.gradient.crop_steps, self.pool
        if self._preset.augmentation.fresh:
            power = refresh(levels, pool.rows, self._noise, pool.copy[pieces] == 0, front_end.floor_db, rng)
            levels = filterbank.to_levels(power, 10 ** (front_end.floor_db / 10), front_end)
        share = np.minimum(steps / pool.length[pieces, None], 1)
        inside, outside = (part.mean(axis=1, dtype=np.float32) for part in (levels[:, :steps], levels[:, steps:]))
        frames = filterbank.centre(levels[:, :steps], (share * inside + (1 - share) * outside)[:, None])
        if spread := self._preset.augmentation.pitch_spread:
            frames = shift_pitch(frames, rng.normal(0, spread, len(pieces)), front_end)
        low, width = rng.random((2, len(pieces), 1, 1))
        position = np.arange(front_end.bands) / front_end.bands
        return frames * ((position < low) | (position >= low + width * _MASKED_SHARE))
