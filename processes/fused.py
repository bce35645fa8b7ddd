"""All stages of a network in one Lava process, for jobs that need only what a recording gives."""

from typing import Any

import numpy as np
from lava.magma.core.decorator import implements, requires
from lava.magma.core.process.ports.ports import InPort, OutPort
from lava.magma.core.resources import CPU
from lava.magma.core.sync.protocols.loihi_protocol import LoihiProtocol

from lava_fvc.network.description import Network
from lava_fvc.network.simulation import Simulation
from lava_fvc.network.talker_detector import TalkerDetector
from lava_fvc.processes.blocks import BlockModel, BlockProcess, in_port, out_port


class FusedNetwork(BlockProcess):
    """From frames on ``a_in`` to each recording's voiceprint and spike counts. No spikes are copied between stages.

    With ``talkers``, ``trail_out`` lists the ports that send each block's ``Trail``.
    """

    def __init__(self, network: Network, talkers: TalkerDetector | None, *, block_steps: int) -> None:
        super().__init__(block_steps=block_steps, only_at_end=True, network=network, talkers=talkers)
        outputs = talkers.outputs if talkers else 0
        self.a_in = InPort(shape=self.shape(network.front_end.width))
        self.voiceprint_out = OutPort(shape=(network.voiceprint_size,))
        self.counts_out = OutPort(shape=(network.sizes[-1],))
        self.patterns_out = OutPort(shape=self.shape(network.lateral[0].rank if talkers else 1))
        self.s_out = OutPort(shape=self.shape(outputs or 1))
        self.trail_out = [self.patterns_out] if talkers else []
        if outputs:
            self.trail_out.append(self.s_out)


@implements(proc=FusedNetwork, protocol=LoihiProtocol)
@requires(CPU)
class FusedNetworkModel(BlockModel):
    a_in = in_port(np.int16)
    voiceprint_out = out_port(np.float32)
    counts_out = out_port(np.int64)
    patterns_out = out_port(np.int16)
    s_out = out_port(np.int8)

    def __init__(self, proc_params: Any) -> None:
        super().__init__(proc_params)
        self.finish()

    def advance(self) -> None:
        self._run.advance(self.receive(self.a_in))
        if self._run.talkers:
            trail = self._run.trails.pop()
            self.send(self.patterns_out, trail.patterns)
            if self._run.talkers.outputs:
                self.send(self.s_out, trail.spikes)

    def report(self) -> None:
        self.voiceprint_out.send(self._run.voiceprint())
        self.counts_out.send(self._run.plastic[0].counts)

    def finish(self) -> None:
        self._run = Simulation(self.proc_params["network"], talkers=self.proc_params["talkers"])
