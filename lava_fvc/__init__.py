"""Forensic voice comparison with a spiking neural network on Lava.

Names load on first use, so that the command line starts quickly.
"""

from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

__version__ = "0.2.0"

# In a checkout, processes/ and hw_profiles/ lie beside this package, where an install puts them inside it.
if not (Path(__file__).parent / "processes").is_dir():
    __path__.append(str(Path(__file__).parent.parent))

_MODULES = {
    "audio.recording": ("Recording",),
    "audio.segments": ("Selection",),
    "casework.comparison": ("compare",),
    "casework.costing": ("cost", "export"),
    "casework.engine": ("shutdown",),
    "casework.gallery": ("enrol", "load_gallery", "search"),
    "casework.inspection": ("inspect", "reduce_noise"),
    "casework.record": ("verify",),
    "casework.reference": ("reference",),
    "casework.tracing": ("trace",),
    "casework.trial_scores": ("score",),
    "casework.validating": ("validate",),
    "casework.voices": ("voiceprint",),
    "corpora.layouts": ("read_corpus",),
    "errors": ("LavaFvcError",),
    "hardware.profiles": ("load_profile",),
    "network.model": ("load_model",),
    "training.trainer": ("train",),
}
_HOME = {name: module for module, names in _MODULES.items() for name in names}
__all__ = sorted(_HOME)

if TYPE_CHECKING:
    from lava_fvc.audio.recording import Recording as Recording
    from lava_fvc.audio.segments import Selection as Selection
    from lava_fvc.casework.comparison import compare as compare
    from lava_fvc.casework.costing import cost as cost
    from lava_fvc.casework.costing import export as export
    from lava_fvc.casework.engine import shutdown as shutdown
    from lava_fvc.casework.gallery import enrol as enrol
    from lava_fvc.casework.gallery import load_gallery as load_gallery
    from lava_fvc.casework.gallery import search as search
    from lava_fvc.casework.inspection import inspect as inspect
    from lava_fvc.casework.inspection import reduce_noise as reduce_noise
    from lava_fvc.casework.record import verify as verify
    from lava_fvc.casework.reference import reference as reference
    from lava_fvc.casework.tracing import trace as trace
    from lava_fvc.casework.trial_scores import score as score
    from lava_fvc.casework.validating import validate as validate
    from lava_fvc.casework.voices import voiceprint as voiceprint
    from lava_fvc.corpora.layouts import read_corpus as read_corpus
    from lava_fvc.errors import LavaFvcError as LavaFvcError
    from lava_fvc.hardware.profiles import load_profile as load_profile
    from lava_fvc.network.model import load_model as load_model
    from lava_fvc.training.trainer import train as train


def __getattr__(name: str) -> Any:
    if name not in _HOME:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return globals().setdefault(name, getattr(import_module(f"{__name__}.{_HOME[name]}"), name))


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
