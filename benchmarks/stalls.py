"""A real window, and how long it keeps its user waiting."""

import gc
import sys
import time
from collections.abc import Callable
from math import inf

from qtpy.QtCore import QEventLoop, QTimer

import g3dpca_napari as g3d
from g3dpca_napari.cli.window import SWITCH_SECONDS
from g3dpca_napari.gui.attachment import attached_to

TICK_MS = 5
RESULTS = {"loaded", "fitted", "lesson_fit", "scene", "baseline"}
SHOWING = 0.3  # seconds after a result or its last new panel, in which it is painted


def opened():
    """A viewer and its dock, set up as the command does it, and idle."""
    viewer = g3d.view()
    dock = viewer.window.add_plugin_dock_widget("g3dpca-napari", "G3D-PCA")[1]
    for _ in range(2):
        stalls(viewer, lambda: None)
    gc.freeze()
    sys.setswitchinterval(SWITCH_SECONDS)
    return viewer, dock


def stalls(viewer, start: Callable[[], object]) -> tuple[float, float, float]:
    """Seconds until the result shows, and a timer's longest gaps in ms: in a job, and at a result.

    It returns once the work in the background has ended too.
    """
    loop, timer, attached = QEventLoop(), QTimer(interval=TICK_MS), attached_to(viewer)
    jobs, drawing = attached.workspace.jobs, attached.canvas.drawing
    gaps: dict[bool, list[float]] = {False: [0], True: [0]}
    began = ticked = busy = awaited = time.perf_counter()
    shown = -inf

    def heard(topics: frozenset[str]) -> None:
        nonlocal shown
        shown = time.perf_counter() if topics & RESULTS else shown

    def tick() -> None:
        nonlocal ticked, shown, busy, awaited
        now = time.perf_counter()
        shown = now if drawing.is_changing else shown
        gaps[ticked < shown + SHOWING].append(1000 * (now - ticked))
        ticked = now
        awaited = now if jobs.progress or drawing.is_changing else awaited
        if jobs.busy():
            busy = now
        elif now > max(shown, busy) + SHOWING:
            loop.quit()

    attached.workspace.changed.connect(heard)
    timer.timeout.connect(tick)
    timer.start()
    QTimer.singleShot(0, start)  # within the loop, as a click is
    loop.exec()
    timer.stop()
    attached.workspace.changed.disconnect(heard)
    return awaited - began, max(gaps[False]), max(gaps[True])
