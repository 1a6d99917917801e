"""Choosing scans in the workspace: the table of scans, ticks, regions and the people's table."""

import numpy as np
import pytest
from driving import Driven, first_number
from preparing.phantoms import heads, save, with_data

import g3dpca_napari as g3d
from g3dpca_napari.workspace.coverage import filled_in
from g3dpca_napari.workspace.groups import Groups
from g3dpca_napari.workspace.inspection import Inspection
from g3dpca_napari.workspace.scan_table import ScanTable
from g3dpca_napari.workspace.script import script


@pytest.fixture
def study(tmp_path):
    scans = heads(6)
    scans[1] = with_data(scans[1], scans[1].data[:, :, :21])
    return save(scans, tmp_path / "study" / "scans")[0].parent


@pytest.fixture
def workspace(study):
    workspace = Driven()
    workspace.load(study, then_fit=True)
    return workspace.settle()


def assert_the_script_gives_the_number(workspace, capsys):
    exec(script(workspace.settle().state), {})
    shown = first_number(workspace.words.headline)
    assert float(capsys.readouterr().out) == pytest.approx(shown, rel=1e-3)


def test_the_table_is_there_before_any_scan_is_read_and_outlasts_a_cancel(workspace, scans):
    tool = workspace.tool(ScanTable)
    workspace.load(scans)
    while workspace.state.request.listing is None:
        workspace.advance()
    assert tool.table.name[0] == "sub-1_T1w" and workspace.state.cohort.names[0] == "s0"
    workspace.jobs.cancel()
    assert workspace.settle().tool(ScanTable).table.name[0] == "sub-1_T1w"


def test_a_corrected_table_loads_and_saves(workspace, tmp_path, capsys):
    tool = workspace.tool(ScanTable)
    tool.correct([0, 2], "person", " twins ")
    tool.tick(5, False)
    tool.save(tmp_path / "scans.csv")
    tool.load()
    cohort = workspace.settle().state.cohort
    assert cohort.persons == ["twins", "s-1", "twins", "s-3", "s-4"] and tool.corrected is None
    assert np.array_equal(g3d.load_cohort(tmp_path / "scans.csv"), cohort)
    assert_the_script_gives_the_number(workspace, capsys)
    tool.tick(5, True)
    tool.load()
    assert len(workspace.settle().state.cohort) == 6


def test_a_tick_acts_at_once_and_preparing_again_equals_exclude(workspace, study, capsys):
    before = workspace.state.cohort
    workspace.tick("s2", False)
    assert workspace.state.loaded.is_stale and np.array_equal(workspace.state.cohort[0], before[0])
    assert_the_script_gives_the_number(workspace, capsys)
    workspace.reload()
    assert not workspace.settle().state.loaded.is_stale
    assert np.array_equal(workspace.state.cohort, g3d.load_cohort(study, exclude=["s2"]))
    assert_the_script_gives_the_number(workspace, capsys)
    workspace.tick("s2", True)
    assert np.array_equal(workspace.settle().state.cohort, before)


def test_a_box_on_the_average_stays_on_its_anatomy_whoever_is_left_out(workspace, capsys):
    inspection, whole = workspace.tool(Inspection), workspace.state.cohort
    inspection.draw_box(((14, 28), (12, 32), (8, 20)))
    inspection.use_box()
    assert_the_script_gives_the_number(workspace, capsys)
    drawn = whole.placements[0].transform(whole.affine[:3] @ [21, 22, 14, 1])
    for name in [None, *sorted(set(whole.names[1:]) - {whole.typical})[:2]]:
        if name:
            workspace.tick(name, False)
            workspace.reload()
        cohort = workspace.settle().state.cohort
        middle = cohort.placements[0].transform(cohort.preparation.grid.centre)
        assert cohort.template == "average" and middle == pytest.approx(drawn, abs=5)
        assert cohort.shape == pytest.approx((15, 21, 13), abs=2)


def test_only_what_was_filled_in_is_hatched(workspace):
    workspace.update(subject=1, axis=0, point=(18, 0, 0))
    cohort = workspace.state.cohort
    assert np.array_equal(
        filled_in(workspace.state, workspace.scene, workspace.space), ~cohort.covered(1)[18]
    )
    workspace.update(subject=0)
    assert filled_in(workspace.state, workspace.scene, workspace.space) is None


def test_a_table_beside_the_scans_is_offered_and_follows_the_ticks(study):
    (study / "a-log.csv").write_text("step,seconds\nread,4\nwrite,9\n")
    rows = "".join(f"{n + 1},{(n + 1) % 6},{20 + (n + 1) % 6}\n" for n in range(6))
    (study.parent / "people.csv").write_text(f"No,ID,age\n{rows}")
    workspace = Driven()
    groups = workspace.tool(Groups)
    workspace.load(study)
    assert workspace.settle().tool(Groups).offered == study.parent / "people.csv"
    (study.parent / "people.csv").write_text(
        f"No,ID,age\n{rows}".replace("No", "Ref").replace("1,1,", "5,1,").replace("5,5,", "1,5,")
    )
    groups.open(groups.offered)
    assert set(workspace.settle().tool(Groups).id_columns) == {"Ref", "ID"} and not groups.pairing
    groups.open(groups.offered, "ID")
    workspace.settle().tick("s2", False)
    assert workspace.settle().tool(Groups).table["age"].tolist() == [20, 21, 23, 24, 25]
