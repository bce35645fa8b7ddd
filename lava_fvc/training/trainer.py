"""The ``train`` job: from a corpus and a preset to a model file."""

from __future__ import annotations

import importlib.util
from pathlib import Path

import msgspec
import numpy as np

from lava_fvc import files, storage
from lava_fvc.corpora.corpus import Corpus
from lava_fvc.corpora.layouts import read_corpus
from lava_fvc.errors import InputError, RunError
from lava_fvc.hardware.profiles import Profile, ProfileLike, load_profile
from lava_fvc.network.description import Synapses
from lava_fvc.network.model import Model, ModelLike, load_model, model_path
from lava_fvc.training.augment import load_surroundings
from lava_fvc.training.back_end import complete
from lava_fvc.training.batches import Sampler
from lava_fvc.training.hebbian import learn_layers
from lava_fvc.training.pool import build_pool
from lava_fvc.training.preset import Preset, load_preset
from lava_fvc.training.quantise import Trained, quantise


def train(
    manifest: files.PathLike | Corpus,
    output: files.PathLike,
    *,
    preset: files.PathLike | Preset = "default",
    steps: int | None = None,
    seed: int = 0,
    noise: files.PathLike | None = None,
    rooms: files.PathLike | None = None,
    init: ModelLike = None,
    work: files.PathLike | None = None,
    profile: ProfileLike = None,
) -> Model:
    """Train a model and write it to ``output``. Run the same call again to resume.

    Args:
        preset: ``default``, ``paper``, ``som``, ``ann`` or a TOML file.
        steps: Overrides the preset's number of gradient steps.
        noise: A folder of noise recordings, for augmentation.
        rooms: A folder of impulse responses, for augmentation.
        init: A model of the same shape, such as one from ``ann``, whose layers give the initial weights.
        work: A folder for prepared speech and checkpoints, which is kept and which runs may share. By default
            they go beside ``output``, and are removed at the end.
        profile: Where STDP on forward weights runs.
    """
    if not all(map(importlib.util.find_spec, ("jax", "optax", "sklearn"))):
        raise RunError("Training needs the train extra. In a checkout, run: pip install '.[train]'")
    corpus, plan, target = read_corpus(manifest), load_preset(preset), load_profile(profile)
    if seed < 0 or (steps is not None and steps < 1):
        raise InputError("The seed cannot be negative, and steps must be at least 1.")
    if steps is not None:
        plan = msgspec.structs.replace(plan, gradient=msgspec.structs.replace(plan.gradient, steps=steps))
    donor = _donor(init, plan)
    corpus.check_files()
    sounds = [path for folder in (noise, rooms) if folder for path in Path(folder).rglob("*")]
    files.check_outputs([output], [*corpus.inputs, *sounds, preset, init and model_path(init), profile])
    surroundings = load_surroundings(*(Path(folder) if folder else None for folder in (noise, rooms)))
    with files.work_folder(output, work) as folder:
        sampler = Sampler(build_pool(corpus, plan, surroundings, seed, folder), corpus, plan, surroundings)
        if plan.gradient.steps:
            trained = _by_gradient(plan, sampler, donor, target, seed, folder)
        else:
            trained = Trained([*learn_layers(plan, sampler, target, seed)])
        training = {"preset": msgspec.to_builtins(plan), "seed": seed, "init": donor and donor.sha256}
        model = Model(plan.name, *complete(plan, trained, sampler, seed), corpus.identities(), training)
        model.save(output)
    return model


def _donor(init: ModelLike, plan: Preset) -> Model | None:
    if init is None:
        return None
    donor = load_model(init)
    shapes = [(len(layer.delays), *plan.sizes[index : index + 2]) for index, layer in enumerate(plan.layers)]
    if [layer.weights.shape for layer in donor.network.layers] != shapes or not plan.gradient.steps:
        raise InputError(f"{model_path(init) or donor.name}: its layers do not fit the preset {plan.name}.")
    return donor


def _by_gradient(
    plan: Preset, sampler: Sampler, donor: Model | None, profile: Profile, seed: int, work: Path
) -> Trained:
    from lava_fvc.training.descent import descend, settled_statistics
    from lava_fvc.training.surrogate import initial_parameters

    parameters = initial_parameters(plan, sampler.voices, np.random.default_rng([seed, 0]))
    layers: list[Synapses] = list(donor.network.layers) if donor else []
    if plan.stdp.steps and not donor:
        layers = list(learn_layers(plan, sampler, profile, seed))
    for index, layer in enumerate(layers):
        if (name := f"weights{index}") in parameters:
            # Batch normalisation makes a neuron's scale irrelevant, except to the learning rate.
            weights = layer.weights.reshape(-1, layer.neurons).astype(np.float32)
            parameters[name] = weights / (np.linalg.norm(weights, axis=0) + np.float32(1e-9))
    pool = sampler.pool
    # The back end can change without the descent starting again.
    first = plan.plastic[0]
    recipe = {
        name: getattr(plan, name)
        for name in ("layers", "unit", "readout", "encoder", "augmentation", "stdp", "gradient")
    }
    recipe |= {"plastic": (first.rule, first.size, first.rank), "seed": seed, "init": donor and donor.sha256}
    recipe["lateral"] = [(i, each.size, each.rank, each.doublings) for i, each in plan.trained_laterals.items()]
    key = storage.checksum(recipe, {"length": pool.length, "voice": sampler.voice, "rows": pool.rows[::997]})[:16]
    parameters = descend(plan, sampler, parameters, seed, work / f"checkpoint-{key}.safetensors")
    statistics = settled_statistics(plan, sampler, parameters, seed)
    storage.save(work / f"float-{plan.name}.safetensors", "checkpoint", recipe, parameters | statistics)
    return quantise(plan, parameters, statistics)
