"""The ``export`` job."""

import io
from pathlib import Path
from typing import Literal

import numpy as np

from lava_fvc import checks, examples, files
from lava_fvc.audio.recording import Audio, Recording, as_recording
from lava_fvc.errors import InputError, OutputError
from lava_fvc.extraction.models import own_model, talker_detector
from lava_fvc.extraction.trace import MAX_TRACE_S
from lava_fvc.extras import require
from lava_fvc.hardware.nir_export import NOT_EXPRESSED, to_nir
from lava_fvc.network.encoders import EncoderState
from lava_fvc.network.model import Model, ModelLike
from lava_fvc.outputs import claim
from lava_fvc.processes import bundle
from lava_fvc.speech.finding import find_speech

_EXAMPLE = Path(examples.__file__).with_name("known.flac")
_GZIP_LEVEL = 1
_NOT_BUNDLED = (
    "The filter bank, the speech detector and the spike encoder: input.npy holds the encoder's spikes.",
    "The plastic synapses and the readouts: lava_fvc.read_spikes makes a voiceprint of the spikes.",
)


def export(
    output: files.PathLike,
    *,
    to: Literal["nir", "lava"] = "nir",
    check_with: Audio | None = None,
    model: ModelLike = None,
    force: bool = False,
) -> tuple[str, ...]:
    """Write the layers for another simulator or a board, and return what is left out.

    Args:
        to: ``nir`` writes one file. ``lava`` writes a folder, whose ``run.py`` needs only NumPy and Lava.
        check_with: For ``lava``, the recording whose spikes ``run.py`` must reproduce. By default it is an example.
        force: Replace an existing output, whoever made or changed it.

    Example:
        >>> any("forward Euler" in each for each in export("network.nir"))
        True
    """
    path = files.as_path(output)
    loaded = own_model(model)
    if checks.choice("to", to, ("nir", "lava")) == "lava":
        _write_bundle(path, loaded, as_recording(_EXAMPLE if check_with is None else check_with), force=force)
        return _NOT_BUNDLED
    if check_with is not None:
        raise InputError("Only an export to lava is checked with a recording. Add --to lava.")
    require("nir", "An export to NIR")
    import nir

    with claim([path], [loaded, to], force=force):
        nir.write(buffer := io.BytesIO(), to_nir(loaded.network, talker_detector(loaded)), compression_opts=_GZIP_LEVEL)
        files.write(path, buffer.getvalue())
    return NOT_EXPRESSED


def _write_bundle(folder: Path, model: Model, recording: Recording, *, force: bool) -> None:
    network = model.network
    speech = find_speech(recording, network.front_end)
    if speech.quality.net_speech_s > MAX_TRACE_S:
        raise InputError(f"{recording.name}: a bundle holds up to {MAX_TRACE_S} s of speech. Give a shorter recording.")
    encode = EncoderState(network.encoder, network.front_end)
    inputs = np.concatenate(list(map(encode, speech.frames())))
    contents = bundle.checked_bundle(network, inputs, talker_detector(model))
    try:
        folder.mkdir(exist_ok=True)
    except OSError as cause:
        raise OutputError(f"{folder}: cannot be made a folder ({cause.strerror}).") from None
    with claim([folder / name for name in contents], [model, recording], force=force):
        for name, content in contents.items():
            files.write(folder / name, content, private=name in ("input.npy", "spikes.npz"))
