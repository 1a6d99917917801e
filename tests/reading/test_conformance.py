"""Files written by other software and by scanners, against values from other readers."""

import csv
import os
from pathlib import Path

import numpy as np
import pydicom
import pytest
from scan_files import centre_mm, listed, passed_over
from scipy.ndimage import map_coordinates

from g3dpca_napari import InputError, read_volume
from g3dpca_napari.scans import can_read

FORMATS = Path(os.environ.get("G3DPCA_TEST_DATA", "")) / "formats"
TABLE = FORMATS / "expected.tsv"
ROWS = (
    list(csv.DictReader(TABLE.read_text().splitlines(), delimiter="\t")) if TABLE.exists() else []
)
CAUSES = {
    "colour pixels": "colour",
    "one slice, not a volume": "single slice",
    "a connectivity matrix, not a volume": "connectivity matrix",
    "its .img is missing": r"\.img, is missing",
    "a 2-D image": "2-D image",
}


@pytest.mark.parametrize("row", ROWS, ids=lambda row: row["path"])
def test_expected(row):
    path = FORMATS / row["path"]
    if row["outcome"] == "refuse":
        with pytest.raises(InputError, match=CAUSES[row["note"]]) as refusal:
            read_volume(path)
        assert path.name in str(refusal.value)
        return
    assert path.is_dir() or can_read(path)
    scans = listed(path).of_kind(None)
    assert len(scans) == int(row["volumes"])
    volume = read_volume(path, index=0)
    assert volume.data.dtype == np.float32
    assert volume.oriented
    np.testing.assert_array_equal(scans[0].read().data, volume.data)
    if row["outcome"] == "regrid":
        assert_slices_lie_where_their_headers_say(path, volume)
        return
    assert "x".join(map(str, volume.data.shape)) == row["shape"]
    spacing = np.linalg.norm(volume.affine[:3, :3], axis=0)
    np.testing.assert_allclose(spacing, np.array(row["spacing_mm"].split(), float), rtol=1e-3)
    assert volume.data.mean(dtype=float) == pytest.approx(float(row["mean"]), rel=1e-5)
    centre = np.array(row["centre_mm"].split(), float)
    np.testing.assert_allclose(centre_mm(volume), centre, atol=0.011)


def assert_slices_lie_where_their_headers_say(folder, volume):
    axes = volume.affine[:3, :3]
    np.testing.assert_allclose(axes.T @ axes, np.diag(np.diag(axes.T @ axes)), atol=1e-4)
    for file in folder.iterdir():
        image = pydicom.dcmread(file)
        values = pydicom.pixels.apply_rescale(image.pixel_array, image)[::4, ::4].ravel()
        rows, columns = np.mgrid[: image.Rows : 4, : image.Columns : 4].reshape(2, -1, 1)
        across, down = np.reshape(image.ImageOrientationPatient, (2, 3))
        points = np.array(image.ImagePositionPatient) + rows * down * image.PixelSpacing[0]
        points = (points + columns * across * image.PixelSpacing[1]) * [-1, -1, 1]
        places = np.linalg.solve(axes, (points - volume.affine[:3, 3]).T)
        read = map_coordinates(volume.data, places, order=1, mode="nearest")
        # The pixels are noise, so interpolating costs a little, and a shift nearly all.
        assert np.corrcoef(read, values)[0, 1] > 0.8


def test_every_orientation_gives_one_array(data):
    first, *others = (read_volume(path) for path in (data / "formats/orientations").iterdir())
    for other in others:
        np.testing.assert_array_equal(other.data, first.data)


@pytest.mark.parametrize(
    ("folder", "kinds"), [("brains", {"T1w": 18}), ("heads", {"T1w": 30}), ("hippocampi", {"": 40})]
)
def test_real_cohorts_are_one_kind(data, folder, kinds):
    listing = listed(data / folder)
    assert (listing.kinds, listing.problems, passed_over(listing)) == (kinds, {}, {})
