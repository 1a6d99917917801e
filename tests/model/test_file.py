import os
from pathlib import Path

import numpy as np
import pytest
from preparing.phantoms import ageing_head, head, move
from reference import textured

import g3dpca_napari as g3d

KEPT = Path(__file__).parents[1] / "data"


def rewritten(source, target, **changes):
    with np.load(source) as archive, target.open("wb") as stream:
        entries = {**archive, **changes}
        np.savez(stream, **{key: each for key, each in entries.items() if each is not None})
    return target


def test_a_saved_model_opens_whole(scans, tmp_path):
    cohort = g3d.load_cohort(scans, region=((-50, -60, -40), (50, 60, 40)))
    model = g3d.fit(cohort, (5, 6, 4))
    model.save(tmp_path / "modèle ü.g3dpca")
    opened = g3d.load_model(tmp_path / "modèle ü.g3dpca")
    for name in ("ranks", "rmse", "error_range", "match_range", "people"):
        assert getattr(opened, name) == getattr(model, name)
    assert all(map(np.array_equal, opened.bases, model.bases, strict=True))
    np.testing.assert_equal(opened.preparation.to_arrays(), model.preparation.to_arrays())
    assert np.array_equal(opened.reconstruct(cohort[0]), model.reconstruct(cohort[0]))


def test_a_model_of_bare_arrays_opens_but_prepares_nothing(scans, tmp_path):
    g3d.fit(textured(), (2, 3, 4)).save(tmp_path / "bare.g3dpca")
    model = g3d.load_model(tmp_path / "bare.g3dpca")
    assert (model.ranks, model.preparation) == ((2, 3, 4), None)
    with pytest.raises(g3d.InputError, match="bare arrays"):
        model.prepare(scans)


def test_numpy_alone_reads_it_and_it_names_nobody(model_file):
    with np.load(model_file, allow_pickle=False) as archive:
        assert archive["format_version"] == 3
        assert archive["basis_0"].shape == (archive["mean"].shape[0],) * 2
        texts = [str(each) for each in archive.values() if each.dtype.kind in "US"]
    assert sorted(texts) == ["", "T1w"]
    assert b"sub-" not in model_file.read_bytes()


def test_format_1_still_opens_and_applies(tmp_path):
    """The kept file's results must never change. Add a file for each new format."""
    model = g3d.load_model(KEPT / "format-1.g3dpca")
    with np.load(KEPT / "format-1.g3dpca") as stored:
        assert all(np.array_equal(model.bases[n], stored[f"basis_{n}"]) for n in range(3))
        assert np.array_equal(model.mean, stored["mean"])
        assert (model.ranks, model.rmse) == ((5, 6, 4), stored["rmse"])
        assert np.array_equal(model.preparation.region.mask, stored["preparation_region"])
    assert (model.preparation.kind, model.preparation.scaled) == ("T1w", True)
    table = g3d.apply(model, g3d.synthetic_heads()[12:13], tmp_path)
    assert table["match"][0] == pytest.approx(0.958, abs=0.005)  # as release 0.2.0 gave
    assert table["rmse"][0] == pytest.approx(0.0581, rel=0.02)
    assert not (model.preparation.filled or model.preparation.masked or table["flag"][0])
    model.save(tmp_path / "again.g3dpca")
    again = g3d.load_model(tmp_path / "again.g3dpca")
    assert g3d.apply(again, g3d.synthetic_heads()[12:13], tmp_path / "again").equals(table)


def test_format_2_still_opens_and_applies(tmp_path):
    model = g3d.load_model(KEPT / "format-2.g3dpca")
    with np.load(KEPT / "format-2.g3dpca") as stored:
        assert np.array_equal(model.mean, stored["mean"])
        arrays = model.arrays()
        assert all(
            np.array_equal(arrays[key], stored[key]) for key in {*stored} - {"format_version"}
        )
    assert (model.ranks, model.people, model.preparation.masked) == ((5, 6, 4), 6, True)
    table = g3d.apply(model, [head("new", move((6, -5, 4), (3, 0, 5)), seed=9)], tmp_path)
    assert table["rmse"][0] == pytest.approx(0.02959, rel=0.02) and not table["flag"][0]


def test_format_3_still_opens_and_applies(tmp_path):
    model = g3d.load_model(KEPT / "format-3.g3dpca")
    with np.load(KEPT / "format-3.g3dpca") as stored:
        np.testing.assert_equal(model.arrays(), dict(stored))
    (row,) = g3d.apply(model, [ageing_head("new", 70, 99, move((6, -5, 4)))], tmp_path).itertuples()
    assert (row.rmse, row.peak) == pytest.approx((0.03251, 5.05), rel=0.03) and not row.flag


@pytest.mark.parametrize(
    "changes",
    [
        {"mean": None},
        {"mean": np.array("text")},
        {"ranks": np.array([999, 1, 1])},
        {"basis_1": np.ones((36, 36), "f4")},
        {"rmse": np.array(np.nan)},
        {"preparation_shape": np.array([2, 2, 2])},
        {"ranks": np.array([{}], object)},
    ],
)
def test_a_wrong_entry_gets_a_plain_message(model_file, tmp_path, changes):
    with pytest.raises(g3d.InputError, match=r"bad\.g3dpca is damaged"):
        g3d.load_model(rewritten(model_file, tmp_path / "bad.g3dpca", **changes))


def test_damage_anywhere_is_noticed_or_harmless(model_file, tmp_path):
    whole, good, path = model_file.read_bytes(), g3d.load_model(model_file), tmp_path / "m.g3dpca"
    for place in np.random.default_rng(0).integers(len(whole), size=40):
        path.write_bytes(whole[:place])
        with pytest.raises(g3d.InputError, match="damaged"):
            g3d.load_model(path)
        path.write_bytes(whole[:place] + bytes([whole[place] ^ 4]) + whole[place + 1 :])
        try:
            opened = g3d.load_model(path)
        except g3d.InputError:
            continue
        assert np.array_equal(opened.reconstruct(good.mean + 1), good.reconstruct(good.mean + 1))


def test_a_newer_or_missing_file_is_named(model_file, tmp_path):
    newer = rewritten(model_file, tmp_path / "new.g3dpca", format_version=np.array(99), mean=None)
    with pytest.raises(g3d.InputError, match=r"newer .* format 99"):
        g3d.load_model(newer)
    with pytest.raises(g3d.InputError, match=r"nowhere\.g3dpca"):
        g3d.load_model(tmp_path / "nowhere.g3dpca")


def test_a_full_disk_leaves_the_old_file_and_no_other(model_file, tmp_path, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    (tmp_path / "m.g3dpca").write_text("old")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(g3d.InputError, match="No space left"):
        g3d.load_model(model_file).save(tmp_path / "m.g3dpca")
    assert [each.read_text() for each in tmp_path.iterdir()] == ["old"]
