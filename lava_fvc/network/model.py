"""A model: a network, its back end and its provenance, in one versioned file."""

from __future__ import annotations

import dataclasses
import logging
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from lava_fvc import files, storage
from lava_fvc.audio.filterbank import FrontEnd
from lava_fvc.evidence.scoring import Scorer
from lava_fvc.network.description import Lateral, Layer, Network, Plasticity, PlasticLayer, Projection, RateLayer
from lava_fvc.network.encoders import Encoder
from lava_fvc.network.speech_check import SpeechCheck
from lava_fvc.settings import bundled, bundled_or_file


@dataclass(frozen=True, eq=False)
class Model:
    """``trained_on`` has each training speaker and session, and ``training`` the preset and seed."""

    name: str
    network: Network
    scorer: Scorer
    speech_check: SpeechCheck
    trained_on: list[tuple[str, str]]
    training: dict[str, Any]

    @cached_property
    def sha256(self) -> str:
        """Identifies the model's contents. References, galleries and case records are tied to it."""
        return storage.checksum(*self._contents())

    def save(self, path: files.PathLike) -> None:
        storage.save(path, "model", *self._contents())

    def _contents(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        network, arrays = self.network, {}

        def take_apart(part: Any, prefix: str) -> dict[str, Any]:
            values = {field.name: getattr(part, field.name) for field in dataclasses.fields(part)}
            values = {key: value for key, value in values.items() if value is not None}
            arrays.update({f"{prefix}.{key}": v for key, v in values.items() if isinstance(v, np.ndarray)})
            return {key: value for key, value in values.items() if not isinstance(value, np.ndarray)}

        fields = {name: getattr(self, name) for name in ("name", "trained_on", "training")}
        fields |= {name: getattr(network, name) for name in ("front_end", "encoder", "spiking")}
        fields["layers"] = [take_apart(layer, f"layer{index}") for index, layer in enumerate(network.layers)]
        fields["plastic"] = [
            {"rule": each.rule, "projection": take_apart(each.projection, f"projection{index}")}
            for index, each in enumerate(network.plastic)
        ]
        if network.lateral:  # Without the key, a model of format 1 keeps its identity when it is saved again.
            fields["lateral"] = [take_apart(each, f"lateral{index}") for index, each in enumerate(network.lateral)]
        fields |= {name: take_apart(getattr(self, name), name) for name in ("scorer", "speech_check")}
        return fields, arrays


ModelLike = files.PathLike | Model | None


def model_path(model: ModelLike) -> Path | None:
    """The file behind a model's name."""
    if isinstance(model, Model):
        return None
    return bundled_or_file(model or "default", storage.DATA, ".safetensors", "model")


def load_model(model: ModelLike = None) -> Model:
    """A bundled model by name (``default`` or ``paper``), or a file."""
    if isinstance(model, Model):
        return model
    path = model_path(model)
    assert path is not None
    return _read(path, files.version_of(path))


def maker(sha256: str, chosen: ModelLike) -> ModelLike:
    """The model for a stored file that names ``sha256``: the chosen one, else the earlier default that made it."""
    if chosen or sha256[:12] not in bundled(storage.DATA, ".safetensors"):
        return chosen
    logging.getLogger(__name__).warning(f"Using {sha256[:12]}, the earlier default model that this file was made with.")
    return sha256[:12]


@lru_cache(maxsize=4)
def _read(path: Path, version: object) -> Model:
    with storage.load(path, "model") as stored:
        fields = stored.fields

        def build(kind: Any, prefix: str, values: dict[str, Any]) -> Any:
            arrays = {key.partition(".")[2]: v for key, v in stored.arrays.items() if key.startswith(f"{prefix}.")}
            tuples = {key: tuple(values[key]) for key in ("delays", "among") if key in values}
            return kind(**values | tuples, **arrays)

        layer_type = Layer if fields["spiking"] else RateLayer
        network = Network(
            msgspec.convert(fields["front_end"], FrontEnd),
            msgspec.convert(fields["encoder"], Encoder),
            tuple(build(layer_type, f"layer{index}", values) for index, values in enumerate(fields["layers"])),
            tuple(
                PlasticLayer(
                    msgspec.convert(each["rule"], Plasticity),
                    build(Projection, f"projection{index}", each["projection"]),
                )
                for index, each in enumerate(fields["plastic"])
            ),
            tuple(build(Lateral, f"lateral{index}", values) for index, values in enumerate(fields.get("lateral", ()))),
        )
        scorer = build(Scorer, "scorer", fields["scorer"])
        check = build(SpeechCheck, "speech_check", fields["speech_check"])
        trained_on = [(speaker, session) for speaker, session in fields["trained_on"]]
        model = Model(fields["name"], network, scorer, check, trained_on, fields["training"])
        # The stored hash, so that fields which later versions add cannot change a model's identity.
        vars(model)["sha256"] = stored.sha256
        return model
