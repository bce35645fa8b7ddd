"""The readout as a Lava process."""

import numpy as np
from lava.magma.core.decorator import implements, requires
from lava.magma.core.process.ports.ports import InPort, OutPort
from lava.magma.core.resources import CPU
from lava.magma.core.sync.protocols.loihi_protocol import LoihiProtocol

from lava_fvc.network.description import Projection
from lava_fvc.network.state import read_out
from lava_fvc.processes.blocks import BlockModel, BlockProcess, in_port, out_port


class Readout(BlockProcess):
    """Takes an ``STDPLayer``'s ``dw_in`` and ``counts_in`` and sends ``voiceprint_out``."""

    def __init__(self, projection: Projection, *, block_steps: int = 1, only_at_end: bool = False) -> None:
        super().__init__(block_steps=block_steps, only_at_end=only_at_end, projection=projection)
        self.dw_in = InPort(shape=projection.change_shape)
        self.counts_in = InPort(shape=projection.change_shape[:1])
        self.voiceprint_out = OutPort(shape=(projection.size,))


@implements(proc=Readout, protocol=LoihiProtocol)
@requires(CPU)
class ReadoutModel(BlockModel):
    dw_in = in_port(np.int64)
    counts_in = in_port(np.int64)
    voiceprint_out = out_port(np.float32)

    def report(self) -> None:
        self.voiceprint_out.send(read_out(self.proc_params["projection"], self.dw_in.recv(), self.counts_in.recv()))
