"""Random actions on the real window. G3DPCA_STEPS makes the round longer."""

import os

import numpy as np
import pandas as pd
from driving import first_number
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)
from napari.layers._layer_actions import _duplicate_layer
from qtpy.QtWidgets import QApplication
from window.painted import assert_marks_lie_as_the_letters_say

import g3dpca_napari as g3d
from g3dpca_napari.analysis.effect import Question
from g3dpca_napari.workspace.deviations import Deviations
from g3dpca_napari.workspace.explore import Explore
from g3dpca_napari.workspace.inspection import Inspection
from g3dpca_napari.workspace.lesson import Lesson
from g3dpca_napari.workspace.parts import Parts
from g3dpca_napari.workspace.prediction import Prediction
from g3dpca_napari.workspace.regression import Regression
from g3dpca_napari.workspace.warping import Warping

STEPS_AN_EXAMPLE = 50
MOST_LAYERS = 6
AS_STORED = {"align": "none", "normalize": "none"}
number = st.integers(0, 999)
any_layer = precondition(lambda self: len(self.viewer.layers))
room = precondition(lambda self: 0 < len(self.viewer.layers) < MOST_LAYERS)


class Use(RuleBasedStateMachine):
    def __init__(self, open_window, scans, people, model_file):
        super().__init__()
        self.people = people
        self.window, self.scans, self.model_file = open_window(), scans, model_file
        self.viewer, self.workspace = self.window.viewer, self.window.workspace
        self.workspace.load(scans, then_fit=True, **AS_STORED)
        self.window.settle()

    def teardown(self):
        self.window.close()

    def pick(self, which):
        return self.viewer.layers[which % len(self.viewer.layers)]

    @rule(action=st.integers(0, 20), wait=st.booleans())
    def act(self, action, wait):
        workspace = self.workspace
        chosen = [
            workspace.fit,
            workspace.toggle_hold_out,
            workspace.jobs.cancel,
            lambda: workspace.load(self.scans, then_fit=True, **AS_STORED),
            lambda: workspace.reload(spacing=11),
            lambda: workspace.tick(workspace.state.cohort.names[-1], False),
            lambda: workspace.open_model(self.model_file),
            lambda: workspace.show(baseline=None if workspace.state.baseline else "PCA"),
            workspace.tool(Lesson).step,
            workspace.tool(Explore).find_modes,
            workspace.tool(Parts).show_unfoldings,
            lambda: workspace.tool(Inspection).show_scan(workspace.state.cohort.names[0]),
            workspace.show,
            workspace.close_model,
            self.load_people,
            lambda: workspace.tool(Warping).show_subject(before=wait),
            lambda: workspace.show(volume_change=not workspace.state.volume_change),
            lambda: workspace.tool(Deviations).switch(not workspace.state.norm),
            lambda: workspace.tool(Regression).test(Question("age", permutations=99)),
            lambda: workspace.tool(Regression).slide(40.0),
            lambda: workspace.tool(Prediction).run("age", (3, 3, 3)),
        ][action]
        self.window.within_the_loop(chosen)
        if wait:
            self.window.settle()

    @rule(milliseconds=st.integers(1, 400))
    def wait_a_moment(self, milliseconds):
        self.window.qtbot.wait(milliseconds)

    def load_people(self):
        self.workspace.load(self.people, then_fit=True, align="deformable", normalize="none")

    @rule(rank=number)
    def move_a_rank(self, rank):
        control = self.window.dock.rank_y
        control.value = rank % control.max + 1

    @rule(axis=number, step=number)
    def move_a_slider(self, axis, step):
        dims = self.viewer.dims
        dims.set_current_step(axis % dims.ndim, step % dims.nsteps[axis % dims.ndim])

    @rule(turn=st.sampled_from(["roll", "transpose"]))
    def turn_as_napari_does(self, turn):
        getattr(self.viewer.dims, turn)()

    @rule(axis=st.integers(0, 2))
    def change_plane(self, axis):
        self.workspace.update(axis=axis)

    @rule(tab=st.integers(0, 5))
    def change_tab(self, tab):
        self.window.dock.tabs.setCurrentIndex(tab)

    @any_layer
    @rule()
    def switch_3d(self):
        self.viewer.dims.ndisplay = 5 - self.viewer.dims.ndisplay

    @any_layer
    @rule(which=number, edit=st.sampled_from(["delete", "rename", "reorder", "hide"]))
    def edit_a_layer(self, which, edit):
        layers, layer = self.viewer.layers, self.pick(which)
        if edit == "delete":
            layers.remove(layer)
        elif edit == "rename":
            layer.name = "Original" if layer.name == "mine" else "mine"
        elif edit == "reorder":
            layers.move(layers.index(layer), 0)
        else:
            layer.visible = not layer.visible

    @room
    @rule(which=number)
    def duplicate_a_layer(self, which):
        self.viewer.layers.selection.active = self.pick(which)
        _duplicate_layer(self.viewer.layers)

    @room
    @rule(axes=st.integers(2, 3))
    def add_a_layer(self, axes):
        self.viewer.add_image(np.ones((9,) * axes), scale=(40,) * axes, units=("mm",) * axes)

    @room
    @rule()
    def open_a_scan(self):
        self.viewer.open(self.scans / "sub-1.nii", plugin="g3dpca-napari")

    @room
    @rule()
    def add_labels(self):
        self.viewer.add_labels(np.zeros((20, 28, 24), "u1"), scale=(8, 6, 6), units=("mm",) * 3)

    @rule()
    def reopen_the_dock(self):
        self.window.close_dock()
        self.window.open_dock()

    @invariant()
    def the_rmse_is_that_of_the_pixels(self):
        QApplication.processEvents()
        state, window = self.workspace.state, self.window
        assert "fault" not in state.error
        if window.drawing.is_behind:
            return
        if state.scene or state.covered or not state.shown:
            assert first_number(window.dock.rmse.value) is None
        elif all(map(window.layer, ("Original", "Reconstruction", "Residual"))):
            window.assert_rmse_is_that_of_the_pixels()

    @invariant()
    def every_panel_has_its_mark_on_the_side_that_the_letters_say(self):
        state, viewer = self.workspace.state, self.viewer
        shown = [layer for layer in viewer.layers if layer.visible]
        ours = [self.window.layer(name) for name in ("Original", "Reconstruction", "Residual")]
        is_comparison = shown and all(layer in ours for layer in shown) and not state.pending
        is_marked = state.loaded.request.source is not self.people
        if (
            is_marked
            and is_comparison
            and viewer.dims.ndisplay == 2
            and shown != ours[2:]
            and not state.covered
        ):
            self.window.qtbot.wait(150)  # for the zoom to follow the layout
            still_shown = [layer for layer in viewer.layers if layer.visible]
            is_still = self.workspace.state is state and not self.window.drawing.is_changing
            if is_still and still_shown == shown:
                assert_marks_lie_as_the_letters_say(viewer)


def test_the_window_survives_and_stays_true(open_window, marked, ageing, tmp_path):
    people = g3d.find_scans(ageing / "scans").join(pd.read_csv(ageing / "people.csv")["age"])
    scans, model_file = marked, tmp_path / "marked.g3dpca"
    g3d.fit(g3d.load_cohort(scans, **AS_STORED), (5, 5, 5)).save(model_file)
    examples = int(os.environ.get("G3DPCA_STEPS", 150)) // STEPS_AN_EXAMPLE
    # Threads make a run unrepeatable, so there is nothing to shrink.
    limits = settings(
        max_examples=examples, stateful_step_count=STEPS_AN_EXAMPLE, phases=[Phase.generate]
    )
    run_state_machine_as_test(lambda: Use(open_window, scans, people, model_file), settings=limits)
