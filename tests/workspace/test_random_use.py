"""Random actions on a workspace. G3DPCA_STEPS makes the round longer."""

import os

import numpy as np
import pandas as pd
from driving import Driven, assert_training_status_is_true, assert_true_of
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

import g3dpca_napari as g3d
from g3dpca_napari.analysis.effect import Question
from g3dpca_napari.core.baselines import BASELINES
from g3dpca_napari.workspace.deviations import Deviations
from g3dpca_napari.workspace.explore import Explore
from g3dpca_napari.workspace.inspection import Inspection
from g3dpca_napari.workspace.lesson import Lesson
from g3dpca_napari.workspace.parts import Parts
from g3dpca_napari.workspace.prediction import Prediction
from g3dpca_napari.workspace.regression import Regression
from g3dpca_napari.workspace.script import script
from g3dpca_napari.workspace.tour import Tour
from g3dpca_napari.workspace.warping import Warping

STEPS_AN_EXAMPLE = 50
number = st.integers(0, 999)
loaded = precondition(lambda self: self.workspace.state.loaded)


class Use(RuleBasedStateMachine):
    def __init__(self, sources, model_file):
        super().__init__()
        self.workspace, self.sources, self.model_file = Driven(), sources, model_file

    @initialize(fitted=st.booleans(), align=st.sampled_from(["auto", "deformable"]))
    def start(self, fitted, align):
        if fitted:
            self.workspace.load(self.sources[0], then_fit=True, align=align)
            self.workspace.settle()

    @rule(which=number, then_fit=st.booleans())
    def load(self, which, then_fit):
        self.workspace.load(self.sources[which % len(self.sources)], then_fit=then_fit)

    @precondition(lambda self: self.workspace.running)
    @rule(job=number, steps=st.sampled_from([1, 5, 10**9]))
    def advance(self, job, steps):
        self.workspace.advance(job, steps)

    @rule(
        action=st.sampled_from(["fit", "toggle_hold_out", "close_model", "show", "settle"]),
        wait=st.booleans(),
    )
    def press(self, action, wait):
        getattr(self.workspace, action)()
        if wait:
            self.workspace.settle()

    @rule()
    def cancel(self):
        self.workspace.jobs.cancel()

    @rule()
    def open_model(self):
        self.workspace.open_model(self.model_file)

    @rule(tab=st.sampled_from(["Scans", "Experiment", "Learn", "Explore", "Statistics", "Model"]))
    def change_tab(self, tab):
        self.workspace.update(tab=tab)

    @rule(
        option=st.sampled_from(
            [{"normalize": "none"}, {"spacing": 12}, {"spacing": None}, {"align": "deformable"}]
        )
    )
    def reload(self, option):
        self.workspace.reload(**option)

    @loaded
    @rule(ranks=st.tuples(number, number, number))
    def move_ranks(self, ranks):
        self.workspace.set_ranks(tuple(np.mod(ranks, self.workspace.state.shape) + 1))

    @loaded
    @rule(subject=number, axis=st.integers(0, 2), index=number)
    def move(self, subject, axis, index):
        self.workspace.update(subject=subject % len(self.workspace.state.cohort), axis=axis)
        self.workspace.go_to_slice(index % 40)

    @loaded
    @rule(which=number)
    def tick(self, which):
        records = [each for each in self.workspace.state.cohort.records if each.available]
        record = records[which % len(records)]
        self.workspace.tick(record.name, not record.included)

    @rule(on=st.booleans())
    def show_volume_change(self, on):
        self.workspace.show(volume_change=on)

    @rule(baseline=st.sampled_from([None, *BASELINES]))
    def choose_baseline(self, baseline):
        self.workspace.show(baseline=baseline)

    @rule(
        action=st.sampled_from(
            [
                (Lesson, "step"),
                (Lesson, "reset", True),
                (Tour, "start"),
                (Tour, "move", 1),
                (Tour, "move", 3),
                (Tour, "end"),
                (Explore, "find_modes"),
                (Explore, "walk", 0, 1.5),
                (Parts, "show_mean"),
                (Parts, "show_basis_volume", (1, 2, 1)),
                (Inspection, "draw_box"),
                (Warping, "show_subject", True),
                (Regression, "test", Question("age", ("sex",), permutations=99)),
                (Regression, "test", Question("sex", ranks=(3, 3, 3), permutations=99), True),
                (Regression, "slide", 40.0),
                (Regression, "go_to_cluster", 0),
                (Prediction, "run", "age", (3, 3, 3)),
                (Deviations, "switch", True),
                (Deviations, "switch", False),
                (Deviations, "score"),
            ]
        ),
        wait=st.booleans(),
    )
    def use_a_tab(self, action, wait):
        tool, method, *arguments = action
        if self.workspace.state.loaded:
            getattr(self.workspace.tool(tool), method)(*arguments)
        if wait:
            self.workspace.settle()

    @invariant()
    def words_describe_pixels(self):
        workspace, state = self.workspace, self.workspace.state
        assert "fault" not in state.error
        compile(script(state), "script", "exec")
        views = {view.name: view for view in workspace.scene.views}
        for view in views.values():
            plane = view.slice(state.subject, state.axis, state.index)
            assert plane.shape == tuple(np.delete(state.shape, state.axis))
        words = workspace.words
        if state.scene or not state.shown:
            assert words.headline == "RMSE –"
            return
        original, reconstruction = (
            views[name].volume(state.subject) for name in ("Original", "Reconstruction")
        )
        assert np.array_equal(original, state.cohort[state.subject])
        assert_true_of(
            words.headline, words.details, original, reconstruction, state.axis, state.index
        )
        assert_training_status_is_true(words.headline, state)


def test_the_words_stay_true_of_the_pixels(ageing, scans, model_file):
    people = g3d.find_scans(ageing / "scans").join(
        pd.read_csv(ageing / "people.csv")[["age", "sex"]]
    )
    paths = sorted(scans.iterdir())
    sources = [people, scans, paths[:3], scans / "missing", paths[:1]]
    examples = int(os.environ.get("G3DPCA_STEPS", 1000)) // STEPS_AN_EXAMPLE
    run_state_machine_as_test(
        lambda: Use(sources, model_file),
        settings=settings(max_examples=examples, stateful_step_count=STEPS_AN_EXAMPLE),
    )
