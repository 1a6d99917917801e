"""Generalized 3D-PCA: appearance models from a handful of medical scans.

Names load on first use, so importing the package is quick and never starts Qt or napari.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from .errors import InputError as InputError

if TYPE_CHECKING:
    from .core.ranks import best_ranks as best_ranks
    from .export.report import report as report
    from .gui.launch import view as view
    from .model.apply import apply as apply
    from .model.experiment import learning_curve as learning_curve
    from .model.experiment import leave_one_out as leave_one_out
    from .model.file import load_model as load_model
    from .model.fitting import fit as fit
    from .model.model import Model as Model
    from .samples.download import public_brains as public_brains
    from .samples.synthetic import synthetic_heads as synthetic_heads
    from .scans import Cohort as Cohort
    from .scans import Volume as Volume
    from .scans import find_scans as find_scans
    from .scans import load_cohort as load_cohort
    from .scans import read_volume as read_volume

_HOMES = {
    "Cohort": "scans",
    "Model": "model.model",
    "Volume": "scans",
    "apply": "model.apply",
    "best_ranks": "core.ranks",
    "find_scans": "scans",
    "fit": "model.fitting",
    "learning_curve": "model.experiment",
    "leave_one_out": "model.experiment",
    "load_cohort": "scans",
    "load_model": "model.file",
    "public_brains": "samples.download",
    "read_volume": "scans",
    "report": "export.report",
    "synthetic_heads": "samples.synthetic",
    "view": "gui.launch",
}
__all__ = ["InputError"]
__all__ += _HOMES


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version("g3dpca-napari")
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f".{_HOMES[name]}", __name__), name)


def __dir__() -> list[str]:
    return sorted(__all__)
