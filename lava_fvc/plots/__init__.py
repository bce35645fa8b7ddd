"""Plots. Each function draws on ``ax``, or on new axes, and returns them."""

from lava_fvc.plots.evidence import calibration, confusion, det, ece, metric_bars, roc, threshold_sweep, tippett
from lava_fvc.plots.hardware import core_use, operations
from lava_fvc.plots.signals import amplitude_histograms, noise_reduction, spectrogram, waveform
from lava_fvc.plots.spikes import firing_rates, lateral_change, raster, voltages, weight_change

__all__ = [
    "amplitude_histograms",
    "calibration",
    "confusion",
    "core_use",
    "det",
    "ece",
    "firing_rates",
    "lateral_change",
    "metric_bars",
    "noise_reduction",
    "operations",
    "raster",
    "roc",
    "spectrogram",
    "threshold_sweep",
    "tippett",
    "voltages",
    "waveform",
    "weight_change",
]
