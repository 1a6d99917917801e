"""Saved work, figures, the contact sheet, and the Python for a tool's picture."""

import shutil
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from driving import Driven
from PIL import Image
from preparing.phantoms import heads, with_data
from scan_files import save_dicom
from window.painted import save_marked

from g3dpca_napari.core.baselines import BASELINES
from g3dpca_napari.workspace.experiment import Experiment
from g3dpca_napari.workspace.explore import Explore
from g3dpca_napari.workspace.groups import Groups
from g3dpca_napari.workspace.inspection import Inspection
from g3dpca_napari.workspace.lesson import Lesson
from g3dpca_napari.workspace.outputs import Outputs
from g3dpca_napari.workspace.panels import save_panel, save_picture
from g3dpca_napari.workspace.parts import Parts
from g3dpca_napari.workspace.readout import readout
from g3dpca_napari.workspace.resume import open_work, save_work
from g3dpca_napari.workspace.script import script
from g3dpca_napari.workspace.sources import synthetic_sample

LIMITS = {"Original": (0, 1), "Reconstruction": (0, 1), "Residual": (-0.1, 0.1)}


@pytest.fixture
def workspace():
    return Driven()


@pytest.fixture
def study(workspace, scans, tmp_path):
    """A folder of scans and a table, loaded and fitted."""
    folder = tmp_path / "étude"
    shutil.copytree(scans, folder / "scans")
    workspace.load(folder / "scans", then_fit=True)
    names = workspace.settle().state.cohort.names
    people = {"id": names, "Age": range(len(names)), "Sex": ["F", "M"] * (len(names) // 2)}
    pd.DataFrame(people).to_csv(folder / "people.csv", index=False)
    workspace.tool(Groups).open(folder / "people.csv")
    workspace.settle().tool(Groups).choose("Sex")
    return folder


def on_screen(workspace):
    state = workspace.settle().state
    place = state.subject, state.axis, state.point, state.ranks, state.held_out
    return readout(state, workspace.comparison), place, state.cohort.names, state.cohort.persons


def after_other_work(workspace, path):
    workspace.settle().close_model()
    workspace.settle().load([np.random.default_rng(n).random((8, 8, 8)) for n in range(3)])
    open_work(workspace.settle(), path)
    return workspace.settle().state


def test_work_moves_with_its_study_and_gives_the_same_numbers(workspace, study):
    names = workspace.state.cohort.names
    workspace.tick(names[1], False)
    workspace.settle().fit(frozenset([names[3]]))
    workspace.settle().tool(Experiment).run()
    workspace.settle().tool(Explore).find_modes()
    workspace.settle().show(subject=2, axis=0, point=(5, 6, 7), ranks=(4, 5, 3))
    before, table = on_screen(workspace), workspace.tool(Experiment).study.table
    scores, groups = workspace.tool(Explore).modes.variation.scores, workspace.tool(Groups).groups
    save_work(workspace, study / "monday.g3dwork")
    assert workspace.settle().state.error == ""
    assert (study / "monday.g3dwork").stat().st_size < 20_000
    moved = study.rename(study.with_name("elsewhere"))
    shutil.copy(next((moved / "scans").iterdir()), moved / "scans" / "added.nii.gz")
    assert after_other_work(workspace, moved / "monday.g3dwork").error == ""
    assert on_screen(workspace) == before and workspace.tool(Groups).groups == groups
    pd.testing.assert_frame_equal(workspace.tool(Experiment).study.table, table)
    np.testing.assert_allclose(workspace.tool(Explore).modes.variation.scores, scores, atol=1e-3)


def test_a_missing_and_a_changed_scan_are_named(workspace, study):
    workspace.tool(Experiment).run()
    save_work(workspace.settle(), study / "work.g3dwork")
    gone, changed, other = workspace.settle().state.cohort.files[:3]
    gone.unlink()
    shutil.copy(other, changed)
    state = after_other_work(workspace, study / "work.g3dwork")
    assert f"Missing since this work was saved: scans/{gone.name}." in state.error
    assert f"Changed since this work was saved: scans/{changed.name}." in state.error
    assert state.fitted and workspace.tool(Experiment).study is None


def test_a_painted_region_comes_back(workspace, study):
    mask = np.zeros(workspace.state.shape, bool)
    mask[8:-8, 8:-8, 6:-6] = True
    workspace.tool(Inspection).use_painting({1: mask})
    before = on_screen(workspace)
    save_work(workspace, study / "work.g3dwork")
    assert after_other_work(workspace, study / "work.g3dwork").error == ""
    assert on_screen(workspace) == before


def test_an_opened_model_is_kept_in_the_work(workspace, study, model_file):
    workspace.open_model(copy := Path(shutil.copy(model_file, study)))
    before = on_screen(workspace)
    save_work(workspace, study / "work.g3dwork")
    workspace.settle()
    copy.unlink()
    assert after_other_work(workspace, study / "work.g3dwork").opened
    assert on_screen(workspace) == before


def test_work_in_format_1_opens(workspace):
    open_work(workspace, Path(__file__).parents[1] / "data" / "format-1.g3dwork")
    state = workspace.settle().state
    assert state.error == "" and state.fitted.ranks == (6, 7, 5) and len(state.held_out) == 1
    assert state.request.source.python == synthetic_sample().python


@pytest.mark.parametrize("content", [b"", b"PK\3\4 cut short", None])
def test_a_damaged_or_newer_file_loses_nothing(workspace, study, content):
    path, before = study / "bad.g3dwork", on_screen(workspace)
    with path.open("wb") as stream:
        np.savez(stream, format_version=99) if content is None else stream.write(content)
    open_work(workspace, path)
    assert on_screen(workspace) == before
    assert ("Upgrade" if content is None else "damaged") in workspace.state.error


def test_copied_python_gives_a_mode(workspace, study):
    workspace.toggle_hold_out()
    explore = workspace.settle().tool(Explore)
    explore.find_modes()
    workspace.settle()
    explore.walk(1, -2.0)
    exec(script(workspace.state), names := {})
    expected = workspace.scene.views[2].volume(0)
    np.testing.assert_allclose(names["difference"], expected, atol=2e-3 * abs(expected).max())


def test_copied_python_gives_each_baseline_and_the_parts_of_a_model(workspace, study):
    workspace.toggle_hold_out()
    parts = workspace.settle().tool(Parts)
    cases = [(partial(workspace.show, baseline=name), "baseline", 2) for name in BASELINES]
    cases += [(parts.show_mean, "difference", 2)]
    cases += [(partial(parts.show_basis_volume, (2, 1, 3)), "basis_volume", 0)]
    for show, name, panel in cases:
        show()
        exec(script(workspace.settle().state), names := {})
        expected = workspace.scene.views[panel].whole(0, workspace.state.shape)
        np.testing.assert_allclose(names[name], expected, atol=2e-3 * abs(expected).max())


@pytest.mark.parametrize("random", [False, True])
def test_copied_python_gives_each_step_of_the_lesson(workspace, study, random):
    workspace.toggle_hold_out()
    lesson = workspace.settle().tool(Lesson)
    lesson.reset(random)
    for _ in range(5):
        lesson.step()
        exec(script(workspace.settle().state), names := {})
        expected = workspace.scene.views[1].volume(0)
        np.testing.assert_allclose(names["reconstruction"], expected, atol=2e-3)


@pytest.mark.parametrize("axis", [0, 1, 2])
def test_a_figure_has_the_sides_that_its_letters_say(workspace, tmp_path, axis):
    workspace.load(save_marked(tmp_path), align="none", normalize="none")
    workspace.settle().update(axis=axis)
    for name in ("figure.png", "figure.svg"):
        save_picture(workspace, tmp_path / name, {"Original": (0, 1.3)}, all_planes=False)
    workspace.settle()
    grey = np.asarray(Image.open(tmp_path / "figure.png").convert("L"))
    rows, columns = (np.flatnonzero((grey < 230).mean(axis=n) > 0.35) for n in (1, 0))
    rows = rows[rows > rows[-1] - 1.3 * np.ptp(columns)]
    (top, bottom), (left, right) = (
        np.quantile(each, [0.25, 0.75]).astype(int) for each in (rows, columns)
    )
    assert grey[top, left] > grey[top, right] + 20 > grey[bottom, right] + 40
    text = (tmp_path / "figure.svg").read_text()
    first, second = ("AP", "RL", "RL")[axis]
    assert text.index(f"<!-- {first} -->") < text.index(f"<!-- {second} -->")


def test_a_figure_names_the_subject_the_ranks_and_the_error(workspace, study):
    for name in ("figure.svg", "figure.pdf"):
        save_picture(workspace, study / name, LIMITS, all_planes=True)
    words, state = on_screen(workspace)[0], workspace.state
    text = (study / "figure.svg").read_text()
    ranks = "×".join(map(str, state.ranks))
    for part in (state.cohort.names[0], ranks, words.headline, "Sagittal", " mm -->"):
        assert part in text
    assert (study / "figure.pdf").read_bytes().startswith(b"%PDF")


def test_a_panel_never_replaces_a_scan(workspace, study):
    before = (scan := workspace.state.cohort.files[0]).read_bytes()
    save_panel(workspace, workspace.scene.views[2], scan)
    assert "one of the scans" in workspace.settle().state.error and scan.read_bytes() == before


def test_the_sheet_has_an_outlined_tile_for_each_scan(workspace, study, monkeypatch):
    from g3dpca_napari.export import picture

    draw, titles = picture.contact_sheet, []

    def noted(tiles, *rest):
        titles.extend(each.title for each in tiles)
        return draw(tiles, *rest)

    monkeypatch.setattr(picture, "contact_sheet", noted)
    workspace.tool(Inspection).show_sheet()
    pixels = workspace.settle().scene.picture.astype(int)
    matches = [title.split()[-1] for title in titles]
    assert len(titles) == len(workspace.state.cohort) and matches == sorted(matches)
    assert (pixels[..., 0] > pixels[..., 2] + 150).mean() > 0.01


def test_a_result_is_shown_and_the_loaded_scans_stay(workspace, study, scans):
    cohort, outputs = workspace.state.cohort, workspace.tool(Outputs)
    outputs.apply(sorted(scans.iterdir())[:2], study / "out", "model")
    workspace.settle()
    outputs.show_result(1)
    scene, row = workspace.settle().scene, outputs.results.iloc[1]
    assert scene.subject == row["volume"] and workspace.state.cohort is cohort
    assert np.sqrt(np.mean(scene.views[2].volume(0) ** 2)) == pytest.approx(row["rmse"], rel=1e-3)
    exec(script(workspace.state), names := {})
    np.testing.assert_allclose(names["residual"], scene.views[2].volume(0), atol=1e-4)


def test_work_on_dicom_series_comes_back_and_holds_no_identity(workspace, tmp_path):
    for number, head in enumerate(heads(3)):
        (folder := tmp_path / f"case{number}").mkdir()
        save_dicom(folder, 1000 * head.data, head.affine, PatientID=f"secret{number}")
    workspace.load(tmp_path, then_fit=True)
    before = on_screen(workspace)
    save_work(workspace, tmp_path / "work.g3dwork")
    assert after_other_work(workspace, tmp_path / "work.g3dwork").error == ""
    assert on_screen(workspace) == before
    assert b"secret" not in np.load(tmp_path / "work.g3dwork")["work"].tobytes()


def test_a_figure_takes_any_name_and_hatches_what_was_filled_in(workspace, tmp_path):
    scans = heads(5)
    scans[0] = replace(with_data(scans[0], scans[0].data[:, :, :19]), name=r"$\x^$")
    workspace.load(scans, then_fit=True)
    workspace.settle().update(axis=1)
    for name in ("figure.svg", "figure.png"):
        save_picture(workspace, tmp_path / name, LIMITS, all_planes=False)
    assert workspace.settle().state.error == ""
    text = (tmp_path / "figure.svg").read_text()
    assert scans[0].name in text and "Hatched" in text and "<pattern" in text
