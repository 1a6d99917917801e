"""What napari's menus and drag and drop call: the samples, the readers and the writer."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import napari
import numpy as np
from napari.utils.notifications import show_warning

from ..errors import InputError
from ..progress import finish
from .launch import open_dock

Paths = str | list[str]
Reader = Callable[[Paths], list[Any]]
NO_LAYER = [(None,)]  # napari's word for "read, and nothing to add"
FILES = "g3dpca files"  # in the metadata of a layer that was read from several


def open_synthetic_heads() -> list[Any]:
    from ..samples.synthetic import synthetic_heads
    from ..workspace.sources import synthetic_sample
    from .layers import layer_of

    heads = synthetic_heads()
    if viewer := napari.current_viewer():
        open_dock(viewer).load(synthetic_sample(lambda: heads))
    return [layer_of(heads, "Synthetic heads")]


def open_public_brains() -> list[Any]:
    """Download in the dock's worker. napari insists on a layer at once, so it gets one briefly."""
    from qtpy.QtCore import QTimer

    from ..workspace.sources import public_sample
    from .canvas.canvas import PLACEHOLDER

    if (viewer := napari.current_viewer()) is None:
        raise InputError("The brains open in a viewer. In a script, use g3d.public_brains().")

    def remove_placeholder() -> None:
        for layer in [each for each in viewer.layers if PLACEHOLDER in each.metadata]:
            viewer.layers.remove(layer)

    open_dock(viewer).load(public_sample())
    QTimer.singleShot(0, remove_placeholder)
    return [(np.zeros((1, 1)), {"visible": False, "metadata": {PLACEHOLDER: True}}, "image")]


def _each(paths: Paths) -> list[str]:
    return paths if isinstance(paths, list) else [paths]


def scan_reader(path: Paths) -> Reader | None:
    from ..scans import can_read

    return _read_scans if all(map(can_read, _each(path))) else None


def _read_scans(paths: Paths) -> list[Any]:
    from ..scans import discover
    from .layers import layer_of

    layers, viewer = [], napari.current_viewer()
    # napari asks once for each dropped file, and every slice of a series stands for all of it.
    shown = {
        file for each in getattr(viewer, "layers", ()) for file in each.metadata.get(FILES, ())
    }
    for path in _each(paths):
        if Path(path).resolve() in shown:
            continue
        listing = finish(discover(path))
        if listing.problems:
            raise InputError(" ".join(listing.problems.values()))
        frames = [scan for scan in listing.scans if scan.frame]
        for scans in [frames] if frames else [[scan] for scan in listing.scans]:
            name = scans[0].name.rpartition("_")[0] if frames else scans[0].name
            volumes = [scan.volume() for scan in scans]
            layers.append(layer := layer_of(volumes, name))
            if len(files := {file.resolve() for scan in scans for file in scan.files}) > 1:
                layer[1]["metadata"][FILES] = files
                shown |= files
            for remark in volumes[0].remarks:
                show_warning(f"Check this scan.\n{name}: {remark}")  # a plain line, so no markup
    return layers or NO_LAYER


def model_reader(path: Paths) -> Reader | None:
    return _read_model if len(_each(path)) == 1 and napari.current_viewer() else None


def _read_model(paths: Paths) -> list[Any]:
    from ..workspace.resume import open_file

    open_file(open_dock(napari.current_viewer()), Path(_each(paths)[0]))
    return NO_LAYER


def write_nifti(path: str, data: Any, attributes: dict[str, Any]) -> list[str]:
    """Of a layer with a slider for subjects, the one that is showing."""
    from napari.layers import Image

    from ..workspace.panels import write_panel
    from ..workspace.state import State
    from .attachment import attached_to
    from .canvas.view_layer import GRID
    from .layers import scans_in

    viewer = napari.current_viewer()
    shown = viewer.dims.current_step[-4] if viewer and viewer.dims.ndim > 3 else 0
    if grid := attributes["metadata"].get(GRID):
        volume = data[min(shown, len(data) - 1)].T
    elif scans := scans_in([Image(data, **attributes)]):
        scan = scans[min(shown, len(scans) - 1)].volume()
        volume, grid = scan.data, (scan.affine, scan.oriented)
    else:
        raise InputError("Only a grey layer with three or four axes can be saved as NIfTI.")
    write_panel(
        attached_to(viewer).workspace.state if viewer else State(), Path(path), volume, *grid
    )
    return [path]
