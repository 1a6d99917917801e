"""The default template: the cohort's own average."""

from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
from preparing.phantoms import error_of, head, heads, move, save, with_data
from reference import rmse

import g3dpca_napari as g3d

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


@pytest.fixture
def afresh(tmp_path, monkeypatch):
    """Load files with a cache of their own, so that nothing is served from an earlier load."""

    def load(scans, **options):
        folder = tmp_path / str(len(list(tmp_path.iterdir())))
        monkeypatch.setenv("G3DPCA_CACHE", str(folder / ".cache"))
        return g3d.load_cohort(save(scans, folder), **options)

    return load


def test_the_same_scans_under_other_names_give_the_same_volumes(afresh):
    scans = heads(5)
    renamed = [replace(each, name=f"k{(3 * n + 2) % 5}") for n, each in enumerate(scans)]
    first, second = afresh(scans), afresh(renamed)
    assert first.template == "average" and np.array_equal(first.affine, second.affine)
    for one, other in zip(scans, renamed, strict=True):
        assert np.array_equal(first.prepared(one.name), second.prepared(other.name))


@pytest.mark.parametrize("options", [{}, {"template": 0}, {"spacing": 8}])
def test_exclude_gives_the_cohort_that_would_have_loaded_without_those_files(afresh, options):
    scans = heads(5)
    scans[0] = with_data(scans[0], scans[0].data[:, :, :22])
    excluded, without = afresh(scans, exclude=["s0"], **options), afresh(scans[1:], **options)
    assert excluded.names == without.names and np.array_equal(excluded.affine, without.affine)
    assert np.array_equal(excluded, without)


def test_it_has_the_mean_size_and_a_typical_scan_s_voxels():
    sizes = [0.9, 0.95, 1.0, 1.2, 1.25]
    scans = [
        head(f"s{n}", move((3 * n, 0, 0), size=size), seed=n, shape=(40, 48, 36), spacing=5)
        for n, size in enumerate(sizes)
    ]
    scans[2] = head("s2", seed=2, shape=(60, 70, 52), spacing=3)
    cohort = g3d.load_cohort(scans)
    assert cohort.spacing == pytest.approx((5, 5, 5)) and cohort.typical != "s2"
    found = [each.size for each in cohort.placements]
    assert found == pytest.approx(np.divide(sizes, np.mean(sizes)), abs=0.02)
    relative = cohort.placements[3].transform @ cohort.placements[2].transform.inverse
    assert error_of(relative, move((9, 0, 0), size=1.2)) < 1.5


def test_on_real_heads_no_scan_stands_out_and_labels_overlap_as_well(data):
    paths = sorted((data / "more-heads").iterdir())[:10]

    def figures(**options):
        cohort = g3d.load_cohort(paths, **options)
        model = g3d.fit(cohort, (36, 48, 48))
        errors = [rmse(each, model.reconstruct(each)) for each in cohort]
        maps = [cohort.carry(n, data / "heads-labels" / p.name, True) for n, p in enumerate(paths)]
        overlaps = [((a == b) & (a > 0)).sum() / (a > 0).sum() for a, b in combinations(maps, 2)]
        return max(errors) / np.median(errors), np.mean(overlaps)

    (worst, overlap), (worst_on_one, overlap_on_one) = figures(), figures(template=0)
    assert worst < 1.15 and worst_on_one > 1.3 and overlap > 0.98 * overlap_on_one
