"""The real window on full-size brains: painted steps beside napari's own, and stalls."""

import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median

import napari
import numpy as np
from common import Rows, seconds
from qtpy.QtWidgets import QApplication
from stalls import opened, stalls

from g3dpca_napari.analysis.effect import Question
from g3dpca_napari.gui.attachment import attached_to
from g3dpca_napari.workspace.deviations import Deviations
from g3dpca_napari.workspace.experiment import Experiment
from g3dpca_napari.workspace.explore import Explore
from g3dpca_napari.workspace.groups import Groups
from g3dpca_napari.workspace.lesson import Lesson
from g3dpca_napari.workspace.outputs import Outputs
from g3dpca_napari.workspace.prediction import Prediction
from g3dpca_napari.workspace.regression import Regression

STEPS = 40


def rows(data: Path) -> Rows:
    viewer, dock = opened()
    workspace, scratch = dock.workspace, Path(tempfile.mkdtemp())

    def stall(name: str, start: Callable[[], object]) -> Rows:
        taken, during, at_end = stalls(viewer, start)
        assert not workspace.state.error, workspace.state.error
        yield f"{name} ({taken:.1f} s): longest stall, ms", "", during, "at most 100"
        yield f"{name}: showing its result, ms", "", at_end, "at most 200"

    yield from stall("Load brains", lambda: workspace.load(data / "brains"))
    yield from stall("First fit", workspace.fit)
    yield from stall("Hold out and refit", workspace.toggle_hold_out)

    yield from stall("A fourth panel", partial(workspace.show, baseline="DCT"))
    yield from stall("Three again", partial(workspace.show, baseline=None))

    def rank_step(n: int) -> None:
        dock.rank_x.value = workspace.state.model.ranks[0] + 1 + n

    for subject in (1, 0):
        stalls(viewer, lambda subject=subject: viewer.dims.set_current_step(0, subject))
    ours = _painted(viewer, rank_step)
    subjects = _painted(viewer, lambda n: viewer.dims.set_current_step(0, 1 - n % 2))
    plain = _plain_slice_step(viewer)
    beside = f"napari's slice step, {1000 * plain:.0f} ms"
    yield "One rank step, painted", beside, ours / plain, "at most 1.25×"
    yield "One subject step, painted", beside, subjects / plain, "at most 2×"

    yield "napari adding two plain layers to one: stall, ms", "", _plain_new_layers(viewer), ""

    yield from stall("Modes of variation", workspace.tool(Explore).find_modes)
    yield from stall("Algorithm 1 for the lesson", workspace.tool(Lesson).step)
    yield from stall("Load and fit heads", lambda: workspace.load(data / "heads", then_fit=True))
    yield from stall("Experiment on heads", workspace.tool(Experiment).run)
    yield from stall(
        "Report", lambda: workspace.tool(Experiment).write_report(scratch / "r.html", None)
    )
    yield from stall("Export", lambda: workspace.tool(Outputs).apply(None, scratch, "scan"))

    workspace.reload(align="deformable")
    yield from stall("Warp heads and fit", lambda: None)
    yield from stall("Open the table", lambda: workspace.tool(Groups).open(data / "heads.csv"))
    explore, regression = workspace.tool(Explore), workspace.tool(Regression)
    sliders = {
        "mode": (partial(explore.find_modes, show=True), lambda n: explore.walk(0, n / 15)),
        "age": (partial(regression.test, Question("Age")), lambda n: regression.slide(20 + n)),
    }
    for name, (start, step) in sliders.items():
        yield from stall(f"Find the {name}'s picture", start)
        ours, plain = _painted(viewer, step), _plain_slice_step(viewer)
        beside = f"napari's slice step, {1000 * plain:.0f} ms"
        yield f"One step of the {name} slider, painted", beside, ours / plain, "at most 1.25×"
    yield from stall("Predict", partial(workspace.tool(Prediction).run, "Age", (20, 20, 20)))
    yield from stall("Learn what is usual", partial(workspace.tool(Deviations).switch, True))
    viewer.close()


def _painted(viewer, step: Callable[[int], object], steps: int = STEPS) -> float:
    def once(n: int) -> None:
        step(n)
        QApplication.processEvents()

    return median(seconds(lambda n=n: once(n)) for n in range(steps))


def _plain_copies(ours, viewer) -> list[Callable[[], object]]:
    """For each of our layers, a call that adds its first volume to `viewer` as a plain array."""
    return [
        partial(
            viewer.add_image,
            np.ascontiguousarray(layer.data[0]),
            scale=layer.scale[1:],
            colormap=layer.colormap,
            contrast_limits=layer.contrast_limits,
        )
        for layer in ours.layers
    ]


def _plain_new_layers(ours) -> float:
    """What a first fit's two new panels cost napari itself, even with no title or colour bar."""
    viewer = napari.Viewer()
    viewer.canvas.grid.update({"enabled": True, "shape": (1, -1)})
    first, *others = _plain_copies(ours, viewer)
    for add in (first, lambda: None, lambda: [each() for each in others]):
        taken = _painted(viewer, lambda _, add=add: add(), steps=1)
    viewer.close()
    return 1000 * taken


def _plain_slice_step(ours) -> float:
    """The same three volumes as plain arrays, side by side at the same size and zoom."""
    viewer = napari.Viewer()
    for add in _plain_copies(ours, viewer):
        add()
    viewer.canvas.grid.update({"enabled": True, "shape": (1, -1)})
    window = attached_to(viewer).window
    for _ in range(3):
        stalls(viewer, lambda: None)
        taller, wider = np.subtract(ours.canvas.size, viewer.canvas.size).tolist()
        window.resize(window.width() + wider, window.height() + taller)
    viewer.reset_view()
    viewer.scene.camera.zoom = ours.scene.camera.zoom
    middle = viewer.dims.current_step[0]
    taken = _painted(viewer, lambda n: viewer.dims.set_current_step(0, middle + 1 + n))
    viewer.close()
    return taken
