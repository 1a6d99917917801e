from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from driving import Driven

from g3dpca_napari.analysis.effect import Question
from g3dpca_napari.workspace.deviations import Deviations
from g3dpca_napari.workspace.experiment import Experiment
from g3dpca_napari.workspace.explore import Explore
from g3dpca_napari.workspace.groups import Groups
from g3dpca_napari.workspace.prediction import Prediction
from g3dpca_napari.workspace.regression import Regression
from g3dpca_napari.workspace.resume import open_work, save_work
from g3dpca_napari.workspace.script import script


@pytest.fixture
def workspace(ageing):
    workspace = Driven()
    workspace.load(ageing / "scans", align="deformable", then_fit=True)
    workspace.settle().tool(Groups).open(ageing / "people.csv")
    return workspace.settle()


def test_where_nothing_passes_it_says_so_and_overlays_nothing(workspace):
    workspace.tool(Regression).test(Question("site", ("age",), ("a", "b")))
    scene = workspace.settle().scene
    assert "no voxel passes" in scene.caption and "possibly chance" in scene.views[0].name
    assert not scene.views[1].volume(0).any()


def test_copied_python_gives_the_expected_scan(workspace):
    workspace.tool(Regression).test(Question("age", ("sex",), ranks=(6, 7, 5)))
    workspace.settle().tool(Regression).slide(33.0)
    exec(script(workspace.state), names := {})
    np.testing.assert_allclose(names["expected"], workspace.scene.views[0].volume(0), atol=1e-4)


def test_findings_go_when_the_cohort_changes_and_a_refusal_loses_none(workspace):
    regression = workspace.tool(Regression)
    regression.test(Question("age"))
    workspace.settle().tool(Prediction).run("age", (5, 5, 5))
    regression.test(Question("site"))
    assert "3 groups" in workspace.settle().state.error and regression.effect
    workspace.tick(workspace.state.cohort.names[0], False)
    assert workspace.settle().tool(Prediction).table is None and regression.effect is None


def test_findings_come_back_with_the_work_and_go_into_the_report(workspace, tmp_path):
    workspace.tool(Deviations).switch(True)
    workspace.settle().toggle_hold_out()
    workspace.settle().tool(Regression).test(Question("age", ("sex",), seed=3), volume_change=True)
    workspace.tool(Prediction).run("age", (5, 5, 5))
    save_work(workspace.settle(), tmp_path / "work.g3dwork")
    effect, guesses = workspace.settle().tool(Regression).effect, workspace.tool(Prediction).table
    open_work(again := Driven(), tmp_path / "work.g3dwork")
    assert again.settle().state.error == "" and again.state.fitted.norm
    assert again.tool(Regression).effect.sentence == effect.sentence
    pd.testing.assert_frame_equal(again.tool(Prediction).table, guesses)
    again.tool(Experiment).write_report(tmp_path / "report.html", None)
    assert again.settle().state.error == ""
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert all(
        part in page for part in ("--volume-change", "--seed 3", "--predict age", "--unusual")
    )


def test_work_in_format_2_opens():
    open_work(workspace := Driven(), Path(__file__).parents[1] / "data" / "format-2.g3dwork")
    state = workspace.settle().state
    assert state.error == "" and state.cohort.deformable and state.fitted.norm
    assert workspace.tool(Regression).effect.question == Question("age", ("coin",), ranks=(6, 7, 5))
    assert workspace.tool(Prediction).table.attrs["column"] == "age"


def test_no_listener_is_told_anything_while_a_tool_holds_a_stale_result(workspace, scans):
    tools = [workspace.tool(each) for each in (Experiment, Regression, Explore)]
    tools[1].test(Question("age"))
    tools[2].find_modes()
    workspace.settle().load(scans)

    def check():
        results = filter(None, [tools[1].effect, tools[2].modes])
        assert all(each.cohort.names == workspace.state.cohort.names for each in results)

    workspace.changed.connect(check)
    assert workspace.settle().state.error == "" and len(workspace.state.cohort) == 6
