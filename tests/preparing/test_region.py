from dataclasses import replace

import numpy as np
import pytest
from nibabel.affines import apply_affine
from preparing.phantoms import blob, head, heads, move, points_of, save, with_data

import g3dpca_napari as g3d

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

BOX = ((2.5, -17.5, -17.5), (42.5, 37.5, 22.5))
ORGAN = (22, 14, 0)
DISPLACED = [(0, 0, 0), (0, 7, 0), (-3, -5, 5)]
MOVES = [move(), move((9, -6, 4), (0, 0, 7)), move((-8, 5, 0), (6, 0, 0))]


@pytest.fixture(scope="module")
def organs():
    """Heads in any place, whose organ also lies elsewhere within each head."""
    size = {"shape": (60, 72, 52), "spacing": 3}
    return [head(f"s{n}", MOVES[n], seed=n, organ=DISPLACED[n], **size) for n in range(3)]


def organ_mask(scan, n=0):
    points = points_of(scan.data.shape, np.linalg.inv(MOVES[n]) @ scan.affine)
    return blob(points - DISPLACED[n], (22, 9, 2), (19, 28, 20)) > 0.5


def organ_on_grid(cohort):
    places = [apply_affine(MOVES[n], np.add(ORGAN, DISPLACED[n])) for n in range(3)]
    return np.array(
        [each.transform.inverse(p) for each, p in zip(cohort.placements, places, strict=True)]
    )


@pytest.mark.parametrize("form", ["box", "array", "volume", "file on another grid"])
def test_one_region_lies_on_the_first_scan_and_refines_the_alignment(organs, form, tmp_path):
    finer = head("mask", shape=(70, 70, 70), spacing=1.5)
    region = {
        "box": lambda: BOX,
        "array": lambda: organ_mask(organs[0]),
        "volume": lambda: with_data(organs[0], 7 * organ_mask(organs[0])),
        "file on another grid": lambda: save(
            [with_data(finer, organ_mask(finer))], tmp_path, "LPS"
        )[0],
    }[form]()
    cohort = g3d.load_cohort(organs, region=region)
    corners = apply_affine(cohort.affine, [(0, 0, 0), np.array(cohort.shape) - 1])
    np.testing.assert_allclose(corners, BOX, atol=3.1)
    assert np.linalg.norm(organ_on_grid(cohort) - ORGAN, axis=1).max() < 1.5
    mask = cohort.preparation.region.mask
    assert mask.shape == cohort.shape and "region" in cohort.notes[0]
    assert mask.all() == (form == "box") and not np.array(cohort)[:, ~mask].any()


@pytest.mark.parametrize("form", ["folder", "some", "volumes", "by name", "in order"])
def test_subjects_own_masks_agree_on_a_region(organs, form, tmp_path):
    masks = [
        replace(with_data(s, 3 * organ_mask(s, n)), name=f"organ_{n}") for n, s in enumerate(organs)
    ]
    paths = save([*masks, replace(masks[0], name="organ_10")], tmp_path / "masks", "LIA")
    region = {
        "folder": tmp_path / "masks",
        "some": paths[:0:-1],
        "volumes": masks[::-1],
        "by name": {"s2": paths[2], "s1": masks[1]},
        "in order": [replace(each, name=name) for each, name in zip(masks, "xyz", strict=True)],
    }[form]
    cohort = g3d.load_cohort(save(organs, tmp_path / "scans"), region=region)
    places, agreed = organ_on_grid(cohort), cohort.preparation.region.mask
    assert cohort.template == "average" and np.ptp(places, axis=0).max() < 2
    for n, mask in enumerate(masks):
        own = cohort.carry(n, mask, labels=True) > 0
        assert 2 * (own & agreed).sum() / (own.sum() + agreed.sum()) > 0.85
    assert not np.array(cohort)[:, ~agreed].any() and np.array(cohort)[:, agreed].mean() > 0.3


def test_real_labels_give_the_brain_and_not_the_jaw(data):
    paths = sorted((data / "heads").iterdir())[:6]
    cohort = g3d.load_cohort(paths, region=data / "heads-labels")
    brain = cohort.preparation.region.mask
    assert len(cohort) == 6 and 1.1e6 < brain.sum() * np.prod(cohort.spacing) < 1.8e6
    for n, path in enumerate(paths):
        own = cohort.carry(n, data / "heads-labels" / path.name, labels=True) > 0
        assert 2 * (own & brain).sum() / (own.sum() + brain.sum()) > 0.88
        assert not cohort[n][~brain].any()


def test_a_region_of_aligned_maps_is_cut_bit_for_bit():
    scans = [head(f"s{n}", seed=n) for n in range(3)]
    mask = np.zeros(scans[0].data.shape, bool)
    mask[16:28, 14:32, 10:22] = True
    cohort = g3d.load_cohort(scans, region=mask, normalize="none")
    assert np.array_equal(cohort, [each.data[16:28, 14:32, 10:22] for each in scans])


def test_a_box_follows_the_axes_of_an_oblique_template():
    scan = head()
    scan = replace(scan, affine=move(degrees=(0, 0, 20)) @ scan.affine)
    corners = apply_affine(scan.affine, [(25, 9, 5), (10, 30, 20)])
    cohort = g3d.load_cohort([scan], region=corners, normalize="none")
    assert np.array_equal(cohort[0], scan.data[10:26, 9:31, 5:21])


@pytest.mark.parametrize(
    ("region", "message"),
    [
        (((500, 500, 500), (600, 600, 600)), "holds no voxel of the template"),
        (np.zeros((36, 44, 32)), "holds no voxel of the template"),
        (np.ones((5, 5, 5)), r"shape \(5, 5, 5\), and the template has \(36, 44, 32\)"),
        (((0, 0, 0), (30, 30, 6)), "at least 4 along each axis"),
        ("no-such-mask.nii.gz", "no-such-mask.nii.gz"),
        ([head("nobody")], "None of the region's 1 masks is named like a scan"),
        ([head("s1_liver"), head("s1_kidney"), head("s0_x")], "Both s1_liver and s1_kidney"),
        ({"s1": np.zeros((36, 44, 32))}, "mask of s1 is empty"),
        ({"s7": BOX}, "names s7"),
    ],
)
def test_a_useless_region_is_refused(region, message):
    with pytest.raises(g3d.InputError, match=message):
        g3d.load_cohort(heads(2), region=region)
