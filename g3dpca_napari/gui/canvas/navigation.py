"""Between napari's sliders, which count in millimetres, and the workspace's subject and voxel."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import numpy as np
from qtpy.QtWidgets import QLabel, QLineEdit, QWidget

from ...workspace.scene import Space
from .orientation import indices_at, to_world

ORDERS = {2: (0, 1, 2, 3), 1: (0, 2, 1, 3), 0: (0, 3, 1, 2)}  # by the axis across the slice
NAME_STYLE = "padding: 0; min-height: 18px"  # or underscores are cut off


def set_sliders(dims: Any, space: Space, subject: int, point: tuple[int, ...], axis: int) -> bool:
    """Over our extent, and not that of the user's hidden layers. True if the plane turned."""
    lengths, steps = (len(space.names), *space.shape[::-1]), (1, *space.spacing[::-1])
    ranges = tuple((0, (n - 1) * mm, mm) for n, mm in zip(lengths, steps, strict=True))
    extra = dims.ndim - 4
    order = (*range(extra), *(extra + each for each in ORDERS[axis]))
    turned = dims.order != order
    wanted = {
        "range": (*dims.range[:extra], *ranges),
        "point": (*dims.point[:extra], *to_world(space, subject, point).tolist()),
        "order": order,
        "rollable": (False,) * (extra + 1) + (True,) * 3,
        "axis_labels": (*dims.axis_labels[:extra], space.names[subject], *["slice"] * 3),
    }
    for name, value in wanted.items():
        if getattr(dims, name) != value:
            setattr(dims, name, value)
    return bool(turned)


@contextmanager
def sliders_set_once(dims: Any) -> Iterator[None]:
    """Or napari would resize them, and slice every layer again, at each change to any layer."""
    before = {name: getattr(dims, name) for name in ("range", "point", "current_step")}
    with ExitStack() as stack:
        for name in before:
            stack.enter_context(dims.events[name].blocker())
        yield
    for name, value in before.items():
        if getattr(dims, name) != value:
            dims.events[name](value=getattr(dims, name))


def make_room_for_names(viewer: Any, window: QWidget) -> None:
    """napari sizes a slider's label when the axes are ordered, and not when it is renamed."""
    dims, camera = viewer.dims, viewer.scene.camera
    view = {"zoom": camera.zoom, "center": camera.center}
    dims.events.order(value=dims.order)
    camera.update(view)
    for counter in window.findChildren(QLabel, "slice_label"):
        counter.setIndent(0)  # or its last digit is cut off
    for name in window.findChildren(QLineEdit, "axis_label"):
        if name.styleSheet() != NAME_STYLE:
            name.setStyleSheet(NAME_STYLE)


def read_sliders(dims: Any, space: Space) -> tuple[int, tuple[int, ...], int | None]:
    """The subject, the voxel, and the axis across the slice if that is one of the volume's."""
    subject, point = voxel_at(dims.point, space)
    axis = dims.ndim - 1 - dims.order[-3]
    return subject, point, axis if axis in ORDERS else None


def voxel_at(position: Any, space: Space) -> tuple[int, tuple[int, ...]]:
    """The subject and the voxel that are nearest to a position in napari's world."""
    last = np.subtract((len(space.names), *space.shape[::-1]), 1)
    subject, *point = np.clip(indices_at(position, space).round(), 0, last).astype(int).tolist()
    return subject, tuple(point[::-1])
