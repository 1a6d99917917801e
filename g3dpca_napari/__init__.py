"""Generalized 3D-PCA: appearance models from a handful of medical scans.

Names load on first use, so importing the package is quick and never starts Qt or napari.
"""

from importlib import import_module
from typing import Any

import lazy_loader

_public, __dir__, _names = lazy_loader.attach_stub(__name__, __file__)
__all__ = [name for name in _names if name != "G3DPCA"]  # which needs scikit-learn


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version("g3dpca-napari")
    return _public(name)
