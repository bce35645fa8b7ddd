"""Lava run configurations for our graphs."""

from typing import Any

from lava.magma.core import run_configs

from lava_fvc.errors import RunError
from lava_fvc.processes import encoder, lateral, lif, probes, readout, stdp


class _ByType(dict[type, type]):
    """Lava skips its slow search for models only for process instances that it finds in this map."""

    def __contains__(self, process: object) -> bool:
        return super().__contains__(type(process))

    def __getitem__(self, process: Any) -> type:
        return super().__getitem__(type(process))


def run_config(runs: str) -> run_configs.RunConfig:
    """``blocks`` runs our kernels, ``steps`` simulates stock processes, and ``chip`` places those on Loihi 2."""
    models = [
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
        from lava.proc.dense import models as dense
        from lava.proc.lif.models import PyLifModelBitAcc

        models += [PyLifModelBitAcc, dense.PyDenseModelBitAcc, dense.PyDelayDenseModelBitAcc]
        models += [dense.PyLearningDenseModelBitApproximate]
    chosen = _ByType({model.implements_process: model for model in models})
    if runs == "chip":
        return run_configs.Loihi2HwCfg(exception_proc_model_map=chosen)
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
