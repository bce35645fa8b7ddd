"""A layer of LIF neurons with delayed synapses, as a Lava process."""

from typing import Any

import numpy as np
from lava.magma.core.decorator import implements, requires, tag
from lava.magma.core.model.py.type import LavaPyType
from lava.magma.core.model.sub.model import AbstractSubProcessModel
from lava.magma.core.process.ports.ports import InPort, OutPort
from lava.magma.core.process.variable import Var
from lava.magma.core.resources import CPU
from lava.magma.core.sync.protocols.loihi_protocol import LoihiProtocol

from lava_fvc.errors import InputError
from lava_fvc.network.description import Layer
from lava_fvc.network.learning import ForwardLearning, LearningLayerState
from lava_fvc.network.state import LayerState
from lava_fvc.processes.blocks import BlockModel, BlockProcess, in_port, out_port, refuse_loops
from lava_fvc.processes.probes import StateProbe
from lava_fvc.processes.stock import keep_to_integers


class LIFLayer(BlockProcess):
    """A ``Layer``: spikes arrive on ``s_in`` and leave on ``s_out``.

    The Vars ``u`` and ``v`` hold each neuron's current and voltage. With ``record``, ``u_out`` and ``v_out``
    send them for every step. By default the layer runs in an event-driven kernel. Under a run configuration
    with ``select_sub_proc_model=True`` it expands into stock Dense, DelayDense and LIF processes; that needs
    ``block_steps=1``, and ``control`` is then not read.
    """

    def __init__(self, layer: Layer, *, block_steps: int = 1, record: bool = False) -> None:
        super().__init__(block_steps=block_steps, layer=layer, record=record)
        self.s_in = InPort(shape=self.shape(layer.inputs))
        if block_steps > 1:
            refuse_loops(self.s_in)
        self.s_out = OutPort(shape=self.shape(layer.neurons))
        self.u_out = OutPort(shape=self.shape(layer.neurons))
        self.v_out = OutPort(shape=self.shape(layer.neurons))
        self.u = Var(shape=(layer.neurons,), init=0)
        self.v = Var(shape=(layer.neurons,), init=0)


@implements(proc=LIFLayer, protocol=LoihiProtocol)
@requires(CPU)
@tag("fixed_pt", "floating_pt")  # Always integers, but it must be found in a graph of either kind.
class LIFLayerModel(BlockModel):
    s_in = in_port(np.int8)
    s_out = out_port(np.int8)
    u_out = out_port(np.int32)
    v_out = out_port(np.int32)
    u = LavaPyType(np.ndarray, np.int32)
    v = LavaPyType(np.ndarray, np.int32)

    def __init__(self, proc_params: Any) -> None:
        super().__init__(proc_params)
        self._state = LayerState(proc_params["layer"], record=proc_params["record"])

    def advance(self) -> None:
        state = self._state
        state.u, state.v = self.u, self.v
        # Like a stock Dense, it sends before it receives, so that layers can form a loop.
        sends_first = self._block_steps == 1 and self._steps == 1
        self.send(self.s_out, state.next_spikes() if sends_first else state(self.receive(self.s_in)))
        if state.record:
            self.send(self.u_out, state.currents)
            self.send(self.v_out, state.voltages)
        if sends_first:
            state(self.receive(self.s_in))

    def finish(self) -> None:
        self._state.reset()


@implements(proc=LIFLayer, protocol=LoihiProtocol)
class StockLIFLayerModel(AbstractSubProcessModel):
    def __init__(self, proc: LIFLayer) -> None:
        # Imported here because the block graph has no use for them, and starts sooner without.
        from lava.proc.dense.process import DelayDense, Dense
        from lava.proc.lif.process import LIF
        from lava.utils.weightutils import SignMode

        layer = proc.proc_params["layer"]
        if proc.block_steps != 1 or layer.winner_take_all:
            raise InputError("Stock Lava processes take one step at a time, and have no winner-take-all.")
        self.lif = LIF(
            shape=(layer.neurons,),
            **{name: getattr(layer, name) for name in ("du", "dv", "vth", "bias_mant", "bias_exp")},
        )
        common = {"weight_exp": layer.weight_exp, "sign_mode": SignMode.MIXED, "num_message_bits": 16 * layer.graded}
        for tap, (delay, weights) in enumerate(zip(layer.delays, layer.weights.astype(np.int32), strict=True)):
            # Dense is itself one step late.
            synapses = (
                Dense(weights=weights.T, **common)
                if delay == 1
                else DelayDense(weights=weights.T, delays=delay - 1, **common)
            )
            setattr(self, f"tap_{tap}", synapses)
            proc.s_in.connect(synapses.s_in)
            synapses.a_out.connect(self.lif.a_in)
        self.lif.s_out.connect(proc.s_out)
        proc.u.alias(self.lif.u)
        proc.v.alias(self.lif.v)
        keep_to_integers(vars(self).values())
        if proc.proc_params["record"]:
            self.probe = StateProbe(self.lif)
            self.probe.u_out.connect(proc.u_out)
            self.probe.v_out.connect(proc.v_out)


class LearningLayer(BlockProcess):
    """A winner-take-all layer whose forward weights STDP trains as it runs; see ``ForwardLearning``.

    ``weights_out`` sends the weights, of shape (taps, inputs, neurons), and ``bias_out`` the bias mantissas.
    """

    def __init__(
        self,
        learning: ForwardLearning,
        inputs: int,
        neurons: int,
        delays: tuple[int, ...],
        *,
        graded: bool = False,
        block_steps: int = 1,
        only_at_end: bool = False,
    ) -> None:
        super().__init__(
            block_steps=block_steps,
            only_at_end=only_at_end,
            arguments=(learning, inputs, neurons, delays),
            graded=graded,
        )
        self.s_in = InPort(shape=self.shape(inputs))
        self.s_out = OutPort(shape=self.shape(neurons))
        self.weights_out = OutPort(shape=(len(delays), inputs, neurons))
        self.bias_out = OutPort(shape=(neurons,))


@implements(proc=LearningLayer, protocol=LoihiProtocol)
@requires(CPU)
class LearningLayerModel(BlockModel):
    s_in = in_port(np.int8)
    s_out = out_port(np.int8)
    weights_out = out_port(np.int16)
    bias_out = out_port(np.int16)

    def __init__(self, proc_params: Any) -> None:
        super().__init__(proc_params)
        self._state = LearningLayerState(*proc_params["arguments"], graded=proc_params["graded"])

    def advance(self) -> None:
        self.send(self.s_out, self._state(self.receive(self.s_in)))

    def report(self) -> None:
        self.weights_out.send(self._state.layer.weights)
        self.bias_out.send(self._state.layer.bias_mant)

    def finish(self) -> None:
        self._state.reset()
