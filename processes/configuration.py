"""Lava run configurations for our graphs."""

from typing import Any

from lava.magma.core import run_configs
from lava.magma.core.model.py.model import AbstractPyProcessModel

from lava_fvc.errors import RunError
from lava_fvc.processes import detector, encoder, lateral, lif, probes, readout, stdp
from lava_fvc.processes.stock import integer_models


class _ByType(dict[type, type]):
    """Lava skips its slow search for models only for process instances that it finds in this map."""

    def __contains__(self, process: object) -> bool:
        return super().__contains__(type(process))

    def __getitem__(self, process: Any) -> type:
        return super().__getitem__(type(process))


class _OnlyOnChip(run_configs.Loihi2HwCfg):
    """Lava's own configuration would run a process that has no model for the chip on the CPU, in floating point."""

    def select(self, process: Any, proc_models: list[type]) -> type:
        if type(process) not in integer_models():
            return super().select(process, proc_models)
        if not (for_chip := [model for model in proc_models if not issubclass(model, AbstractPyProcessModel)]):
            raise RunError(
                f"Intel's extension for Lava has no model that places {type(process).__name__} on Loihi 2, and this "
                "profile never falls back to the CPU. The loihi2-sim profile simulates the same graph."
            )
        return super().select(process, for_chip)


def run_config(runs: str) -> run_configs.RunConfig:
    """``blocks`` runs our kernels, ``steps`` simulates stock processes, and ``chip`` places those on Loihi 2."""
    models: list[Any] = [
        detector.DetectorEncoderModel,
        encoder.SpikeEncoderModel,
        lateral.LateralLayerModel,
        lif.LearningLayerModel,
        readout.ReadoutModel,
        stdp.STDPLayerModel,
        stdp.ChipSTDPLayerModel,
        probes.TapModel,
        probes.StateProbeModel,
        lif.LIFLayerModel if runs == "blocks" else lif.StockLIFLayerModel,
    ]
    if runs == "steps":
        models += integer_models().values()
    chosen = _ByType({model.implements_process: model for model in models})
    if runs == "chip":
        return _OnlyOnChip(exception_proc_model_map=chosen)
    return run_configs.Loihi2SimCfg(select_tag="fixed_pt", exception_proc_model_map=chosen)


def chip_adapters() -> tuple[type, type]:
    """Intel's processes that carry spikes onto a chip and off it."""
    try:
        from lava.proc.embedded_io.spike import NxToPyAdapter, PyToNxAdapter
    except ImportError:
        raise RunError(
            "This profile needs a Loihi 2 and Intel's extension for Lava (lava-loihi), which Intel gives to "
            "members of its Neuromorphic Research Community, and lava.proc.embedded_io is missing. "
            "The loihi2-sim profile simulates the same graph."
        ) from None
    return PyToNxAdapter, NxToPyAdapter
