"""The ``inspect`` job: a recording's quality, its detected speech, and a cleaned copy."""

from __future__ import annotations

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from lava_fvc import files
from lava_fvc.audio.filterbank import FrontEnd
from lava_fvc.audio.quality import Quality
from lava_fvc.audio.recording import Audio, as_recording
from lava_fvc.audio.segments import write_textgrid
from lava_fvc.audio.speech import MIN_SPEECH_S, Speech, find_speech
from lava_fvc.casework.engine import Engine
from lava_fvc.casework.population import load_reference
from lava_fvc.casework.voices import not_a_voice
from lava_fvc.errors import OutputError
from lava_fvc.hardware.profiles import ProfileLike
from lava_fvc.network.model import ModelLike

_PICTURE_FORMATS = (".png", ".pdf", ".svg")


@dataclass(frozen=True)
class Inspection:
    """``problem`` says why the recording would get no ratio with default settings, if it would not."""

    speech: Speech
    sha256: str
    problem: str | None

    @property
    def quality(self) -> Quality:
        return self.speech.quality

    def to_dict(self) -> dict[str, Any]:
        return self.speech.to_dict() | {
            "sha256": self.sha256,
            "problem": self.problem,
            "speech_s": self.speech.spans_s(),
        }


def inspect(
    audio: Audio,
    *,
    picture: files.PathLike | None = None,
    textgrid: files.PathLike | None = None,
    cleaned: files.PathLike | None = None,
    strength: float = 1.0,
    model: ModelLike = None,
    profile: ProfileLike = None,
) -> Inspection:
    """Measure a recording.

    Args:
        picture: A PNG, PDF or SVG of the waveform, spectrogram, selected speech and spike rasters.
        textgrid: The detected speech, to correct in Praat and pass back as a selection.
        cleaned: A WAV file after stationary noise reduction at ``strength``.
    """
    recording, engine = as_recording(audio), Engine(model, profile)
    files.check_outputs([picture, textgrid, cleaned], [*recording.inputs, *engine.inputs])
    if picture and Path(picture).suffix.lower() not in _PICTURE_FORMATS:
        raise OutputError(f"{picture}: a picture's name must end in one of {', '.join(_PICTURE_FORMATS)}.")
    speech = find_speech(recording, engine.model.network.front_end, min_speech_s=0)
    if cleaned:
        _write_cleaned(speech, strength, cleaned)
    if textgrid:
        write_textgrid(textgrid, speech.spans_s(), speech.source.duration_s)
    if picture:
        from lava_fvc.casework.reports import inspection_picture

        files.write(picture, inspection_picture(speech, engine, Path(picture).suffix.lower()[1:]))
    return Inspection(speech, recording.sha256(), _problem(speech, engine))


def reduce_noise(
    audio: Audio, *, strength: float = 1.0, noise_clip: files.PathLike | None = None
) -> tuple[np.ndarray, int]:
    """The paper's Algorithm 1. Returns cleaned samples and their rate; without a clip, the pauses give the noise."""
    recording, front_end = as_recording(audio), FrontEnd()
    speech = find_speech(replace(recording, noise_clip=noise_clip or recording.noise_clip), front_end, min_speech_s=0)
    return np.concatenate(list(speech.samples(noise_reduction=strength))), front_end.rate_hz


def _problem(speech: Speech, engine: Engine) -> str | None:
    if speech.quality.net_speech_s < MIN_SPEECH_S:
        return f"has under {MIN_SPEECH_S:g} s of speech"
    if cause := not_a_voice(engine.run(speech.frames()), speech, engine.model):
        return cause
    population = load_reference(None, engine.model)
    place = population and population.place(speech.quality, "inspected")
    return place if isinstance(place, str) else None


def _write_cleaned(speech: Speech, strength: float, path: files.PathLike) -> None:
    import soundfile

    with files.atomic(path) as temporary:
        try:
            with soundfile.SoundFile(temporary, "w", speech.front_end.rate_hz, 1, "PCM_16", format="WAV") as file:
                for block in speech.samples(noise_reduction=strength):
                    file.write(np.clip(block / max(speech.source.peak, 1), -1, 1))
        except (soundfile.LibsndfileError, AssertionError) as cause:  # A short write fails an assertion there.
            raise OSError(f"the disk may be full: {cause}") from None
