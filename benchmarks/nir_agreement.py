"""How closely snnTorch reproduces our spikes from the exported NIR graph.

    python benchmarks/nir_agreement.py SNNTORCH_PYTHON WORK_FOLDER

SNNTORCH_PYTHON has torch, snntorch, nir and nirtorch. This file runs again under it.
"""

import subprocess
import sys
from itertools import pairwise
from pathlib import Path

import nir
import numpy as np

work = Path(sys.argv[2])
if sys.argv[1] != "--simulate":
    import lava_fvc

    work.mkdir(exist_ok=True)
    lava_fvc.export(work / "network.nir")
    trace = lava_fvc.trace(Path(__file__).parent.parent / "examples" / "known.flac", profile="native")
    np.savez(work / "spikes.npz", **{name.replace(" ", ""): spikes for name, spikes in trace.spikes.items()})
    subprocess.run([sys.argv[1], __file__, "--simulate", work], check=True)
    again = lava_fvc.read_spikes(list(np.load(work / "theirs.npz").values()))
    ours, theirs = trace.model.scorer.whitened(np.array([trace.voiceprint, again]))
    print(f"The voiceprint of snnTorch's spikes has a cosine of {ours @ theirs:.4f} with ours.")
    sys.exit()

import torch  # noqa: E402
from snntorch.import_nir import import_from_nir  # noqa: E402

graph, ours = nir.read(work / "network.nir"), np.load(work / "spikes.npz")
populations = [theirs := ours["encoder"]]
for _, name in pairwise(ours):
    # snnTorch has no Delay node. So each layer is loaded alone, and is given its taps' delayed inputs side by side.
    taps = [a for a, b in graph.edges if b == name and "tap" in a]
    delays = [round(graph.nodes[a].delay[0] / graph.metadata["dt_s"]) for a, b in graph.edges if b in taps]
    inputs = np.hstack([np.pad(theirs, ((delay, 0), (0, 0)))[: len(theirs)] for delay in delays])
    weight, bias = np.hstack([graph.nodes[tap].weight for tap in taps]), sum(graph.nodes[tap].bias for tap in taps)
    layer = import_from_nir(nir.NIRGraph.from_list(nir.Affine(weight.astype("f"), bias.astype("f")), graph.nodes[name]))
    with torch.no_grad():
        theirs = np.array([layer(step[None])[0][0].numpy() for step in torch.tensor(inputs, dtype=torch.float32)])
    agree, recur = (theirs == ours[name]).mean(), (theirs * ours[name]).sum() / ours[name].sum()
    print(f"{name}: {agree:.2%} of neuron steps agree; {recur:.2%} of our spikes recur")
    populations.append(theirs)
np.savez(work / "theirs.npz", *populations)
