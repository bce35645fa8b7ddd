"""Lateral plastic synapses and their readout as a Lava process."""

from typing import Any

import numpy as np
from lava.magma.core.decorator import implements, requires
from lava.magma.core.model.py.type import LavaPyType
from lava.magma.core.process.ports.ports import InPort, OutPort
from lava.magma.core.process.variable import Var
from lava.magma.core.resources import CPU
from lava.magma.core.sync.protocols.loihi_protocol import LoihiProtocol

from lava_fvc.network.description import MAX_AMONG, Lateral
from lava_fvc.network.lateral import LateralState, read_lateral
from lava_fvc.processes.blocks import BlockModel, BlockProcess, in_port, out_port


class LateralLayer(BlockProcess):
    """A ``Lateral``, among populations of the given ``sizes``. ``inputs`` lists a port for each.

    The Var ``dw`` adds up the weight change in the readout's basis. ``voiceprint_out``
    sends its readout. ``graded_input`` says that the encoder's spikes carry a value.
    """

    def __init__(
        self,
        layer: Lateral,
        sizes: list[int],
        *,
        graded_input: bool = False,
        block_steps: int = 1,
        only_at_end: bool = False,
    ) -> None:
        super().__init__(block_steps=block_steps, only_at_end=only_at_end, layer=layer, graded_input=graded_input)
        # Lava cannot concatenate ports, and a model's ports are fixed, so some stay unused.
        ports = [InPort(shape=self.shape(size)) for size in [*sizes, *[1] * (MAX_AMONG - len(sizes))]]
        self.a_in, self.b_in, self.c_in, self.d_in = ports
        self.inputs = ports[: len(sizes)]
        self.voiceprint_out = OutPort(shape=(layer.size,))
        self.dw = Var(shape=(layer.rank, layer.rank), init=0)


@implements(proc=LateralLayer, protocol=LoihiProtocol)
@requires(CPU)
class LateralLayerModel(BlockModel):
    a_in = in_port(np.int8)
    b_in = in_port(np.int8)
    c_in = in_port(np.int8)
    d_in = in_port(np.int8)
    voiceprint_out = out_port(np.float32)
    dw = LavaPyType(np.ndarray, np.int64)

    def __init__(self, proc_params: Any) -> None:
        super().__init__(proc_params)
        self._state = LateralState(proc_params["layer"], graded_input=proc_params["graded_input"])

    def advance(self) -> None:
        self._state.change = self.dw
        ports = (self.a_in, self.b_in, self.c_in, self.d_in)[: len(self._state.layer.among)]
        self._state([self.receive(port) for port in ports])

    def report(self) -> None:
        if self.voiceprint_out.csp_ports:
            self.voiceprint_out.send(read_lateral(self._state.layer, self.dw))

    def finish(self) -> None:
        self._state.reset()
        self.dw = self._state.change
