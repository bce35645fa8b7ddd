"""Lava's stock neurons and synapses, which our processes expand into, and the models that they may run on."""

import inspect
from collections.abc import Iterable

from lava.magma.core.run_configs import AbstractLoihiSimRunCfg


def integer_models() -> dict[type, type]:
    """Each stock process that we use, with its fixed-point model for the CPU."""
    from lava.proc.dense import models as dense
    from lava.proc.lif.models import PyLifModelBitAcc

    models = [dense.PyDenseModelBitAcc, dense.PyDelayDenseModelBitAcc, dense.PyLearningDenseModelBitApproximate]
    return {model.implements_process: model for model in (PyLifModelBitAcc, *models)}


def keep_to_integers(processes: Iterable[object]) -> None:
    """Have the simulation that is being compiled run these stock processes in fixed point, whatever its tag.

    Their numbers mean something else in floating point. Lava does not pass the run configuration to a model that it
    expands, so it is taken from the compiler's call.
    """
    frame = inspect.currentframe()
    while frame and "run_cfg" not in frame.f_locals:
        frame = frame.f_back
    if frame and isinstance(configuration := frame.f_locals["run_cfg"], AbstractLoihiSimRunCfg):
        models = integer_models()
        configuration.exception_proc_model_map |= {
            each: models[type(each)] for each in processes if type(each) in models
        }
