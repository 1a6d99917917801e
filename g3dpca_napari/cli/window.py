"""Opening the viewer from a terminal."""

import gc
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec
from typing import Any

from ..errors import InputError
from .options import LOADING

BINDINGS = ("PyQt6", "PySide6")
SWITCH_SECONDS = 0.001  # how long the window and a job may each keep the other waiting


def open_window(source: list[str] | None, options: dict[str, Any], fit: bool) -> None:
    """With `fit` and no source, open the synthetic sample."""
    if not any(map(find_spec, BINDINGS)):
        raise InputError('The viewer needs Qt. Install it with: pip install "napari[pyqt6]"')
    if sys.platform == "linux" and not {"DISPLAY", "WAYLAND_DISPLAY"} & set(os.environ):
        raise InputError("The viewer needs a display. Without one, use fit, apply and report.")
    gc.disable()  # starting up makes many objects, and hardly any garbage
    sys.setswitchinterval(SWITCH_SECONDS)
    heads = None
    if fit and source is None:
        from ..samples.synthetic import synthetic_heads

        heads = ThreadPoolExecutor(1).submit(synthetic_heads)  # while napari starts
    import napari

    from ..gui.launch import view
    from ..workspace.sources import synthetic_sample

    given = {name: value for name, value in options.items() if value != LOADING[name][1]}
    view(synthetic_sample(heads.result) if heads else source, fit=fit, **given)
    gc.freeze()  # napari collects garbage whenever a layer goes, and need not walk all of itself
    gc.enable()
    napari.run()
