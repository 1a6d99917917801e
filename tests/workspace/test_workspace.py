import shutil

import nibabel
import numpy as np
import pandas as pd
import pytest
from driving import Driven, first_number
from reference import rmse

import g3dpca_napari as g3d
from g3dpca_napari.workspace import cores
from g3dpca_napari.workspace.experiment import Experiment
from g3dpca_napari.workspace.explore import Explore
from g3dpca_napari.workspace.groups import Groups
from g3dpca_napari.workspace.inspection import Inspection
from g3dpca_napari.workspace.lesson import Lesson
from g3dpca_napari.workspace.outputs import Outputs
from g3dpca_napari.workspace.readout import baseline_summary, cohort_summary
from g3dpca_napari.workspace.script import script
from g3dpca_napari.workspace.tour import GIVEN_BACK, Tour
from g3dpca_napari.workspace.tours.method import STOPS


def fitted_on(source):
    workspace = Driven()
    workspace.load(source, then_fit=True)
    return workspace.settle()


@pytest.fixture
def workspace(scans):
    return fitted_on(scans)


@pytest.fixture
def bids(scans, tmp_path):
    """Five people with T1, T2 and a mask. The first came twice."""
    for n, path in enumerate(sorted(scans.iterdir())):
        stem = f"sub-{max(n, 1)}_ses-{2 if n == 1 else 1}"
        folder = tmp_path.joinpath(*stem.split("_"), "anat")
        folder.mkdir(parents=True)
        shutil.copy(path, folder / f"{stem}_T1w.nii.gz")
        image = nibabel.load(path)
        others = {"T2w": np.sqrt(abs(image.get_fdata())), "mask": image.get_fdata() > 99}
        for kind, values in others.items():
            other = nibabel.Nifti1Image(values.astype("f4"), image.affine)
            other.to_filename(folder / f"{stem}_{kind}.nii.gz")
    return tmp_path


def test_a_late_result_never_replaces_a_newer_one(workspace):
    for ranks in ((2, 2, 2), (5, 5, 5)):
        workspace.set_ranks(ranks)
        workspace.fit()
    workspace.advance(job=1)
    assert workspace.settle().state.model.ranks == (5, 5, 5)


def test_an_error_or_a_cancel_keeps_what_was_loaded(workspace, scans, tmp_path):
    before = workspace.state
    (tmp_path / "broken.nii").write_bytes(b"not a scan")
    workspace.load(tmp_path)
    assert "broken.nii" in workspace.settle().state.error
    workspace.load(scans, spacing=9)
    workspace.advance(steps=1)
    workspace.jobs.cancel()
    state = workspace.settle().state
    assert (state.loaded, state.fitted, state.request) == (
        before.loaded,
        before.fitted,
        before.request,
    )


def test_kinds_are_offered_and_one_person_is_held_out_whole(bids):
    workspace = fitted_on(bids)
    assert workspace.state.request.listing.kinds == {"T1w": 6, "T2w": 6}
    assert cohort_summary(workspace.state).startswith("6 T1w scans of 5 people, 12 not loaded")
    workspace.toggle_hold_out()
    assert workspace.settle().state.fitted.training.subjects == (2, 3, 4, 5)
    workspace.choose_kind("T2w")
    assert all("T2w" in name for name in workspace.settle().state.cohort.names)


def test_the_copied_python_gives_the_number_on_screen(bids, model_file, capsys):
    workspace = fitted_on(bids)

    def check():
        exec(script(workspace.settle().state), {})
        shown = first_number(workspace.words.headline)
        assert float(capsys.readouterr().out) == pytest.approx(shown, rel=1e-3)

    workspace.tick(workspace.state.cohort.names[3], False)
    check()
    workspace.toggle_hold_out()
    workspace.settle().set_ranks((3, 9, 4))
    check()
    workspace.open_model(model_file)
    check()


def test_an_opened_model_claims_no_more_than_it_knows(workspace, model_file):
    workspace.open_model(model_file)
    words = workspace.settle().words
    assert "training set unknown" in words.headline
    assert first_number(words.details.split("training")[1]) == pytest.approx(
        g3d.load_model(model_file).rmse, rel=1e-3
    )
    workspace.set_ranks((2, 2, 2))
    assert "training" not in workspace.words.details


def test_large_subjects_show_true_slices_while_their_core_is_fetched(workspace, monkeypatch):
    monkeypatch.setattr(cores, "INSTANT_VOXELS", 0)
    workspace.set_ranks((3, 3, 3))
    workspace.update(subject=4)
    waiting = workspace.words
    assert first_number(waiting.headline) is None
    assert first_number(workspace.settle().words.headline) > 0
    assert workspace.words.details == waiting.details
    assert workspace.state.fitted.cores.peek(5) is not None


@pytest.mark.parametrize("baseline", ["PCA", "DCT", "mean"])
def test_a_baseline_shows_its_own_error_and_the_experiments(workspace, baseline):
    experiment = workspace.tool(Experiment)
    experiment.run()
    table = workspace.settle().tool(Experiment).study.table
    result = table[table["method"] == baseline].iloc[-1]
    experiment.show_result(result["volume"], baseline, result["ranks"])
    state, (original, _, other, _) = workspace.settle().state, workspace.scene.views
    pixels = np.stack([other.slice(state.subject, 2, z) for z in range(state.shape[2])], axis=2)
    stated = first_number(baseline_summary(state, workspace.comparison).splitlines()[1])
    assert stated == pytest.approx(rmse(original.volume(state.subject), pixels), rel=1e-3)
    assert stated == pytest.approx(result["rmse"], rel=1e-3)


def test_pca_is_said_to_be_exact_only_on_scans_that_it_has_seen(workspace):
    workspace.show(baseline="PCA")
    assert "has seen this scan" in baseline_summary(workspace.settle().state, workspace.comparison)


@pytest.mark.parametrize("random", [False, True])
def test_the_lesson_descends_to_the_fit(workspace, random):
    lesson = workspace.tool(Lesson)
    lesson.reset(random)
    while not lesson.finished:
        lesson.step()
        workspace.settle()
    assert (np.diff(lesson.curve) <= 1e-7).all()
    assert lesson.curve[-1] == pytest.approx(workspace.state.model.rmse, rel=2e-3)
    assert (lesson.curve[1] > 1.5 * lesson.curve[-1]) == random


def test_the_tour_quotes_the_data_and_gives_the_state_back(workspace):
    workspace.show(ranks=(3, 4, 5), subject=2, axis=1, baseline="mean")
    before, tour = workspace.settle().state, workspace.tool(Tour)
    tour.start()
    for stop in STOPS:
        workspace.settle()
        assert tour.stop.title == stop.title
        assert "{" not in tour.stop.text + tour.stop.question
        if "{ours}" in stop.text:
            assert "held out" in workspace.words.headline
            assert f"{first_number(workspace.words.headline):.3g}" in tour.stop.text
        tour.move(1)
    assert tour.stop is None
    assert all(getattr(workspace.state, name) == getattr(before, name) for name in GIVEN_BACK)


def test_a_table_gives_groups_and_the_modes_save_their_scores(workspace, tmp_path):
    (tmp_path / "people.csv").write_text("ID;arm\n1;a\n2;A\n3;b\n4;b\n5;b\n9;b\n")
    explore, groups = workspace.tool(Explore), workspace.tool(Groups)
    explore.find_modes()
    groups.open(tmp_path / "people.csv")
    state = workspace.settle().state
    volumes = np.array([state.model.reconstruct(each) for each in state.cohort])
    assert groups.groups == {"a": [0, 1], "b": [2, 3, 4]}
    assert groups.mismatch == "The table has no row for sub-6_T1w. In the table but not loaded: 9."
    explore.save(tmp_path, overwrite=False)
    workspace.settle()
    scores = pd.read_csv(tmp_path / "scores.csv")
    assert list(scores["rmse"]) == pytest.approx(
        list(map(rmse, volumes, state.cohort, strict=True)), rel=1e-3
    )
    assert scores["mode_1"].std() == pytest.approx(1, rel=1e-3)


def test_a_drawn_box_becomes_the_grid(workspace):
    inspection, whole = workspace.tool(Inspection), workspace.state.cohort
    inspection.draw_box()
    workspace.scene.drag((22, 5.2, 8), (4, 27, 8))
    inspection.use_box()
    cohort = workspace.settle().state.cohort
    assert cohort.shape == (19, 23, 9)
    np.testing.assert_allclose(cohort.affine[:, 3], whole.affine @ [4, 5, 4, 1], atol=1e-3)
    assert workspace.state.model.preparation.region is not None


def test_the_memory_of_a_grid_is_known_before_loading(workspace):
    shape, size = workspace.tool(Inspection).grid_estimate(12)
    workspace.reload(spacing=12)
    cohort = workspace.settle().state.cohort
    assert (shape, size) == (cohort.shape, sum(each.nbytes for each in cohort))


def test_results_are_replaced_only_on_request(workspace, tmp_path):
    outputs, table = workspace.tool(Outputs), tmp_path / "results.csv"
    table.write_text("mine")
    for replace in (False, True):
        outputs.apply(None, tmp_path, "scan")
        assert workspace.settle().tool(Outputs).clash
        outputs.answer_clash(replace)
        workspace.settle()
        assert (table.read_text() == "mine") != replace
    assert outputs.results["rmse"][0] == pytest.approx(first_number(workspace.words.headline), 1e-3)


def test_scans_that_are_left_out_are_named_and_a_tick_keeps_one(scans, tmp_path):
    shutil.copytree(scans, tmp_path, dirs_exist_ok=True)
    shutil.copy(tmp_path / "sub-2_T1w.nii.gz", tmp_path / "sub-7_T1w.nii.gz")
    (tmp_path / "sub-8_T1w.nii.gz").write_bytes(b"")
    workspace = fitted_on(tmp_path)
    assert "sub-7_T1w was left out" in workspace.state.notice
    assert "sub-8_T1w.nii.gz" in workspace.state.notice
    assert "Not loaded, 2 files: a duplicate (1), unreadable (1)." in workspace.state.notice
    assert cohort_summary(workspace.state).startswith("6 T1w scans of 6 people, 2 not loaded")
    workspace.tick("sub-7_T1w", True)
    workspace.settle().update(subject=1)
    workspace.toggle_hold_out()
    assert workspace.settle().state.fitted.training.subjects == (0, 2, 3, 4, 5)


def test_an_opened_model_is_never_lost_unasked(workspace, scans, model_file):
    workspace.open_model(model_file)
    workspace.advance()  # it is read, and the loaded scans are being prepared for it
    workspace.load(sorted(scans.iterdir())[:4], then_fit=True)
    opened = workspace.settle().state.opened
    assert opened.path == model_file and len(workspace.state.cohort) == 4
    workspace.toggle_hold_out()
    workspace.fit()
    assert workspace.settle().state.model is opened.model and not workspace.can_fit
    workspace.close_model()
    assert workspace.settle().can_fit
