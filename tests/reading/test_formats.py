"""Whatever way a volume is stored, the same voxels come back in the same place."""

import gzip
import os
import pickle
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import nibabel as nib
import numpy as np
import pytest
import SimpleITK as sitk
import tifffile
from hypothesis import given, settings
from hypothesis import strategies as st
from scan_files import listed, save_dicom, save_nifti, voxels
from scipy.io import netcdf_file
from scipy.spatial.transform import Rotation
from zlib_ng import gzip_ng

from g3dpca_napari import InputError, read_volume
from g3dpca_napari.scans import can_read

NIBABEL = {
    "a.nii": nib.Nifti1Image,
    "a.nii.gz": nib.Nifti1Image,
    "a.nii.bz2": nib.Nifti1Image,
    "two.nii": nib.Nifti2Image,
    "pair.hdr": nib.Nifti1Pair,
    "pair.img.gz": nib.Nifti1Pair,
    "spm.img": nib.Spm2AnalyzeImage,
    "a.mgz": nib.MGHImage,
    "a.mgh": nib.MGHImage,
}
ITK = ["a.nrrd", "a.nhdr", "a.mha", "a.mhd", "itk.nii.gz"]


def save_itk(path, data, affine, compress=False):
    image = sitk.GetImageFromArray(np.ascontiguousarray(data.T))
    lps = np.diag([-1, -1, 1, 1]) @ affine
    spacing = np.linalg.norm(lps[:3, :3], axis=0)
    image.SetSpacing(spacing)
    image.SetOrigin(lps[:3, 3])
    image.SetDirection((lps[:3, :3] / spacing).ravel())
    sitk.WriteImage(image, str(path), compress)
    return path


@settings(max_examples=150)
@given(
    name=st.sampled_from([*NIBABEL, *ITK, "dicom", "dicom"]),
    order=st.permutations(range(3)),
    flips=st.tuples(*[st.sampled_from([1, -1])] * 3),
    dtype=st.sampled_from(["u1", "i2", "i4", "f4"]),
    seed=st.integers(0, 99),
)
def test_one_volume_however_it_is_stored(name, order, flips, dtype, seed):
    rng = np.random.default_rng(seed)
    data, affine = voxels(seed).astype(dtype), np.eye(4)
    affine[:3, :3] = Rotation.from_rotvec(rng.uniform(-0.2, 0.2, 3)).as_matrix() * [0.8, 1.1, 2.5]
    affine[:3, 3] = rng.uniform(-80, 80, 3)
    image = nib.Nifti1Image(data, affine).as_reoriented(np.column_stack([order, flips]))
    stored = np.asarray(image.dataobj)
    with tempfile.TemporaryDirectory(suffix=" é") as folder:
        path = Path(folder, name)
        if name in NIBABEL:
            nib.save(NIBABEL[name](stored, image.affine), path)
        elif name in ITK:
            save_itk(path, stored, image.affine, compress=bool(seed % 2))
        else:
            save_dicom(path, stored, image.affine)
        volume = read_volume(path)
        [scan] = listed(folder).of_kind(None)
        np.testing.assert_array_equal(pickle.loads(pickle.dumps(scan)).read().data, data)
    np.testing.assert_array_equal(volume.data, data)
    np.testing.assert_allclose(volume.affine, affine, atol=2e-3)
    assert volume.oriented and volume.data.flags.f_contiguous and volume.data.flags.writeable
    assert scan.shape == data.shape
    np.testing.assert_allclose(scan.spacing, [0.8, 1.1, 2.5], atol=1e-3)


@pytest.mark.parametrize("name", ["a.nii.gz", "pair.hdr", "a.mgz", "a.nrrd", "a.mha"])
def test_upper_case_suffixes(tmp_path, name):
    if name in NIBABEL:
        nib.save(NIBABEL[name](voxels(), np.eye(4)), tmp_path / name)
    else:
        save_itk(tmp_path / name, voxels(), np.eye(4))
    for path in list(tmp_path.iterdir()):
        path.rename(path.with_name(path.name.upper()))
    [scan] = listed(tmp_path).of_kind(None)
    np.testing.assert_array_equal(scan.read().data, voxels())


def test_scaling_and_values_that_are_not_numbers(tmp_path):
    data = np.random.default_rng(0).normal(500, 90, (70, 80, 60))
    image = nib.Nifti1Image(data, np.eye(4), dtype=np.int16)
    nib.save(image, tmp_path / "scaled.nii.gz")
    expected = nib.load(tmp_path / "scaled.nii.gz").get_fdata().astype(np.float32)
    np.testing.assert_array_equal(read_volume(tmp_path / "scaled.nii.gz").data, expected)
    data[0, 0, :3] = np.nan, np.inf, -np.inf
    volume = read_volume(save_nifti(tmp_path / "masked.nii", data))
    assert volume.nonfinite == 3 and not volume.data[0, 0, :3].any()


@pytest.mark.parametrize(("unit", "mm"), [("meter", 1000), ("micron", 0.001), ("unknown", 1)])
def test_nifti_units(tmp_path, unit, mm):
    affine = nib.affines.from_matvec(np.diag([2.0, 3, 4]), [5, 6, 7])
    image = nib.Nifti1Image(voxels(), affine)
    image.header.set_xyzt_units(unit)
    nib.save(image, tmp_path / "a.nii")
    np.testing.assert_allclose(read_volume(tmp_path / "a.nii").affine[:3], affine[:3] * mm)


def test_nifti_with_a_qform_alone_or_no_form(tmp_path):
    image = nib.Nifti1Image(voxels(), None)
    image.header.set_zooms((2, 3, 4))
    nib.save(image, tmp_path / "none.nii")
    image.set_qform(np.diag([2, -3, 4, 1]), 1)
    nib.save(image, tmp_path / "q.nii")
    nib.save(nib.AnalyzeImage(voxels(), np.diag([2, 3, 4, 1])), tmp_path / "old.hdr")
    np.testing.assert_array_equal(read_volume(tmp_path / "q.nii").data, voxels()[:, ::-1])
    assert read_volume(tmp_path / "q.nii").oriented
    for name in ("none.nii", "old.hdr"):
        volume = read_volume(tmp_path / name)
        assert not volume.oriented
        reference = nib.as_closest_canonical(nib.load(tmp_path / name))
        np.testing.assert_array_equal(volume.data, reference.get_fdata())
        np.testing.assert_allclose(volume.affine, reference.affine)


def save_nrrd(path, data, *lines):
    sizes = " ".join(map(str, data.shape))
    head = ["NRRD0005", "type: short", "endian: little", "encoding: raw"]
    head += [f"dimension: {data.ndim}", f"sizes: {sizes}", *lines, "", ""]
    path.write_bytes("\n".join(head).encode() + data.astype("<i2").tobytes("F"))
    return path


def test_nrrd_units_lists_and_missing_space(tmp_path):
    data = voxels(shape=(2, 6, 7, 5))
    path = save_nrrd(
        tmp_path / "list.nrrd",
        data,
        "kinds: list domain domain domain",
        "space: right-anterior-superior",
        "space directions: none (20,0,0) (0,30,0) (0,0,40)",
        'space units: "microns" "microns" "microns"',
    )
    volume = read_volume(path, index=1)
    np.testing.assert_array_equal(volume.data, data[1])
    np.testing.assert_allclose(np.diag(volume.affine), [0.02, 0.03, 0.04, 1])
    bare = read_volume(save_nrrd(tmp_path / "bare.nrrd", data[0], "spacings: 2 3 4"))
    assert volume.oriented and not bare.oriented
    np.testing.assert_allclose(np.diag(bare.affine), [2, 3, 4, 1])


@pytest.mark.parametrize("name", ["a.nrrd", "a.mha"])
@pytest.mark.parametrize("as_channels", [False, True])
def test_itk_series(tmp_path, name, as_channels):
    data = voxels(shape=(6, 7, 5, 2))
    stored = np.moveaxis(data.T, 0, -1) if as_channels else data.T
    sitk.WriteImage(sitk.GetImageFromArray(stored, isVector=as_channels), str(tmp_path / name))
    np.testing.assert_array_equal(
        read_volume(tmp_path / name, index=1).data, data[::-1, ::-1, :, 1]
    )


def test_headers_that_say_their_numbers_mean_something(tmp_path):
    image = nib.Nifti1Image(voxels(), np.eye(4))
    image.header.set_intent("estimate")
    nib.save(image, tmp_path / "a.nii")
    save_nrrd(tmp_path / "b.nrrd", voxels(), "sample units: ms")
    save_metaimage(tmp_path / "c.mha", "Modality = MET_MOD_CT", "ElementDataFile = LOCAL")
    told = [(scan.calibrated, scan.unit) for scan in listed(tmp_path).of_kind("all")]
    assert told == [(True, ""), (True, "ms"), (True, "HU")]


def save_metaimage(path, *lines):
    head = ["ObjectType = Image", "NDims = 3", "DimSize = 6 7 5", "ElementType = MET_SHORT"]
    local = voxels().tobytes("F") if path.suffix == ".mha" else b""
    path.write_bytes("\n".join([*head, *lines, ""]).encode() + local)
    return path


def save_slices(folder, spelling):
    for k in range(5):
        (folder / f"s{k + 1}.raw").write_bytes(voxels()[..., k].tobytes("F"))
    return save_metaimage(folder / "a.mhd", f"ElementDataFile = {spelling}")


LISTED = "".join(f"\ns{k}.raw" for k in range(1, 6))


@pytest.mark.parametrize(
    "spelling", [f"LIST{LISTED}", f"LIST 2D{LISTED}", "s%d.raw 1 5 1", "s%d.raw"]
)
def test_metaimage_with_a_file_a_slice_knows_its_files(tmp_path, spelling):
    path = save_slices(tmp_path, spelling)
    [scan] = listed(tmp_path).of_kind(None)
    np.testing.assert_array_equal(scan.read().data, voxels()[::-1, ::-1])
    assert set(scan.files) == set(tmp_path.iterdir())
    (tmp_path / "s4.raw").unlink()
    with pytest.raises(InputError, match=r"s4\.raw, is missing"):
        read_volume(path)


@pytest.mark.parametrize(
    "spelling", ["s%d.raw 1 5", "s%d.raw 5 1 -1", "s%d.raw 1 3 1", "LIST\ns1.raw"]
)
def test_metaimage_slices_that_itk_would_misread_are_refused(tmp_path, spelling):
    with pytest.raises(InputError, match="one file for each of its 5 slices"):
        read_volume(save_slices(tmp_path, spelling))


@pytest.mark.skipif(sys.platform != "linux", reason="other systems allow no such name")
def test_a_metaimage_opens_under_a_name_that_itk_cannot_open(tmp_path):
    path = save_itk(tmp_path / "a.mha", voxels(), np.eye(4))
    path = path.rename(tmp_path / os.fsdecode(b"Jos\xe9.mha"))
    np.testing.assert_array_equal(read_volume(path).data, voxels())


def test_a_detached_nrrd_with_an_accent_in_its_name(tmp_path):
    path = save_itk(tmp_path / "a.nhdr", voxels(), np.eye(4))
    (tmp_path / "a.raw").rename(tmp_path / "José.raw")
    path.write_bytes(path.read_bytes().replace(b"a.raw", "José.raw".encode()))
    np.testing.assert_array_equal(read_volume(path).data, voxels())


def test_files_whose_sides_are_only_a_library_s_guess(tmp_path):
    directions = "space directions: (1,0,0) (0,1,0) (0,0,1)"
    assert not read_volume(
        save_nrrd(tmp_path / "a.nrrd", voxels(), "space: scanner-xyz", directions)
    ).oriented
    image = nib.MGHImage(voxels(), np.eye(4))
    image.header["goodRASFlag"] = 0
    nib.save(image, tmp_path / "a.mgz")
    assert not read_volume(tmp_path / "a.mgz").oriented


def test_nifti_forms_that_mirror_each_other_are_remarked_on(tmp_path):
    image = nib.Nifti1Image(voxels(), np.eye(4))
    image.set_qform(np.diag([-1, -1, 1, 1]), 1)
    nib.save(image, tmp_path / "turned.nii")
    assert not read_volume(tmp_path / "turned.nii").remarks
    image.set_qform(np.diag([-1, 1, 1, 1]), 1)
    nib.save(image, tmp_path / "mirrored.nii")
    with pytest.warns(UserWarning, match="disagree on left and right"):
        np.testing.assert_array_equal(read_volume(tmp_path / "mirrored.nii").data, voxels())


def test_minc_with_time_first(tmp_path):
    data = voxels(shape=(6, 7, 5, 2)).astype(np.float32)
    axes = ("time", "zspace", "yspace", "xspace")
    with netcdf_file(tmp_path / "a.mnc", "w") as file:
        for axis, size in zip(axes, data.T.shape, strict=True):
            file.createDimension(axis, size)
            variable = file.createVariable(axis, "d", ())
            variable.spacing, variable.step = "regular__", 2.0
        file.createVariable("image", "f", axes)[:] = data.T
        for name in ("image-min", "image-max"):
            file.createVariable(name, "d", ())
    np.testing.assert_array_equal(read_volume(tmp_path / "a.mnc", index=1).data, data[..., 1])


IMAGEJ = {"imagej": True, "resolution": (1 / 20, 1 / 30)}
SIZES = {"PhysicalSizeX": 20, "PhysicalSizeY": 30, "PhysicalSizeZ": 40}


@pytest.mark.parametrize(
    ("options", "spacing"),
    [
        ({}, [1, 1, 1]),
        ({"compression": "lzw", "metadata": None, "resolution": (72, 72)}, [1, 1, 1]),
        (IMAGEJ | {"metadata": {"axes": "ZYX", "spacing": 40, "unit": "um"}}, [0.02, 0.03, 0.04]),
        (IMAGEJ | {"metadata": {"spacing": 40, "unit": "mm"}}, [20, 30, 40]),
        ({"ome": True, "metadata": {"axes": "ZYX", **SIZES}}, [0.02, 0.03, 0.04]),
    ],
)
def test_tiff_stacks(tmp_path, options, spacing):
    tifffile.imwrite(tmp_path / "a.tif", voxels().T, **options)
    volume = read_volume(tmp_path / "a.tif")
    np.testing.assert_array_equal(volume.data, voxels())
    np.testing.assert_allclose(np.diag(volume.affine)[:3], spacing)
    assert not volume.oriented and can_read(tmp_path / "a.tif")


def test_tiff_written_page_by_page_and_hyperstack(tmp_path):
    data = voxels(shape=(6, 7, 5, 2))
    for page in data[..., 0].T:
        tifffile.imwrite(tmp_path / "pages.tif", page, append=True)
    np.testing.assert_array_equal(read_volume(tmp_path / "pages.tif").data, data[..., 0])
    stored = data.transpose(2, 3, 1, 0)
    tifffile.imwrite(tmp_path / "two.tif", stored, imagej=True, metadata={"axes": "ZCYX"})
    np.testing.assert_array_equal(read_volume(tmp_path / "two.tif", index=1).data, data[..., 1])


def test_imagej_s_signed_numbers(tmp_path):
    values = 10 * voxels().astype(int) - 1000
    line = {"axes": "ZYX", "cf": 0, "c0": -32768.0, "c1": 1.0}
    stored = (values + 32768).astype(np.uint16).T
    tifffile.imwrite(tmp_path / "ct.tif", stored, imagej=True, metadata=line)
    np.testing.assert_array_equal(read_volume(tmp_path / "ct.tif").data, values)


def test_an_ome_stack_over_several_files_is_one_scan_and_needs_them_all(tmp_path):
    planes = "".join(
        f'<TiffData FirstZ="{k}" PlaneCount="1"><UUID FileName="z{k}.ome.tif">{k}</UUID></TiffData>'
        for k in range(5)
    )
    sizes = 'SizeX="6" SizeY="7" SizeZ="5" SizeC="1" SizeT="1"'
    pixels = f'<Pixels DimensionOrder="XYZCT" Type="int16" {sizes}>{planes}</Pixels>'
    for k, page in enumerate(voxels().T):
        xml = f'<?xml version="1.0"?><OME UUID="{k}"><Image>{pixels}</Image></OME>'
        tifffile.imwrite(tmp_path / f"z{k}.ome.tif", page, description=xml, metadata=None)
    [scan] = listed(tmp_path).of_kind(None)
    np.testing.assert_array_equal(scan.read().data, voxels())
    assert len(scan.files) == 5
    (tmp_path / "z3.ome.tif").unlink()
    with pytest.raises(InputError, match="planes are missing"):
        read_volume(tmp_path / "z0.ome.tif")


def test_a_tiff_of_several_stacks_says_that_one_was_read(tmp_path):
    for n in range(2):
        tifffile.imwrite(tmp_path / "a.tif", voxels(n).T, append=True)
    with pytest.warns(UserWarning, match="2 stacks, and only the first"):
        np.testing.assert_array_equal(read_volume(tmp_path / "a.tif").data, voxels(0))


def test_voxel_size_is_for_files_that_state_none(tmp_path):
    np.save(tmp_path / "a.npy", voxels())
    save_nifti(tmp_path / "b.nii")
    bare, placed = listed(tmp_path, voxel_size=(2, 3, 4)).of_kind(None)
    assert (bare.spacing, placed.spacing) == ((2, 3, 4), (1, 1, 1))
    np.testing.assert_array_equal(bare.read().affine, np.diag([2, 3, 4, 1]))
    np.testing.assert_array_equal(bare.read().data, voxels())
    assert bare.part != listed(tmp_path).scans[0].part
    with pytest.raises(InputError, match="voxel_size"):
        listed(tmp_path, voxel_size=(1, 0, 1))


def test_index(tmp_path):
    data = voxels(shape=(6, 7, 5, 1, 3))
    path = save_nifti(tmp_path / "a.nii.gz", data)
    np.testing.assert_array_equal(read_volume(path, index=2).data, data[..., 0, 2])
    for index in (None, 3, -1, 0.5):
        with pytest.raises(InputError, match="index"):
            read_volume(path, index=index)
    assert read_volume(save_nifti(tmp_path / "b.nii", data[..., :1])).data.shape == (6, 7, 5)


def test_a_series_is_a_cohort_and_is_unpacked_once(tmp_path, monkeypatch):
    data, opened, gzip_open = voxels(shape=(6, 7, 5, 12)), [], gzip_ng.open
    monkeypatch.setattr(gzip_ng, "open", lambda *a, **k: opened.append(1) or gzip_open(*a, **k))
    for shift in (0, 1):  # the second time, the file has changed
        scans = listed(save_nifti(tmp_path / "sub-1_bold.nii.gz", data + shift)).of_kind(None)
        opened.clear()
        with ThreadPoolExecutor(3) as pool:
            frames = list(pool.map(lambda scan: scan.read().data, scans))
        np.testing.assert_array_equal(np.stack(frames, -1), data + shift)
        assert 1 <= len(opened) <= 2
    assert all(scan.frame and not scan.person for scan in scans)
    assert len({scan.part for scan in scans}) == len({scan.name for scan in scans}) == 12


BIG = voxels(shape=(40, 40, 30))
WRITERS = {
    "a.nii": lambda path: save_nifti(path, BIG),
    "a.nii.gz": lambda path: save_nifti(path, BIG),
    "a.mgz": lambda path: nib.save(nib.MGHImage(BIG, np.eye(4)), path),
    "a.nrrd": lambda path: save_itk(path, BIG, np.eye(4), compress=True),
    "a.mha": lambda path: save_itk(path, BIG, np.eye(4), compress=True),
    "plain.mha": lambda path: save_itk(path, BIG, np.eye(4)),
    "a.npy": lambda path: np.save(path, BIG),
    "a.tif": lambda path: tifffile.imwrite(path, BIG.T, compression="zlib", metadata=None),
    "plain.tif": lambda path: tifffile.imwrite(path, BIG.T),
    "imagej.tif": lambda path: tifffile.imwrite(path, BIG.T, imagej=True),
}


@pytest.mark.parametrize("name", WRITERS)
def test_damage_is_never_read_as_data(tmp_path, name):
    path = tmp_path / name
    WRITERS[name](path)
    whole = path.read_bytes()
    spoilt = [b"", b"Not a scan.\n" * 60, whole[:90], whole[: len(whole) // 2], whole[:-4000]]
    if name in ("a.nii.gz", "a.mgz", "a.nrrd", "a.mha"):
        spoilt.append(whole[:-900] + bytes([whole[-900] ^ 1]) + whole[-899:])
    for content in spoilt:
        path.write_bytes(content)
        with pytest.raises(InputError, match=name):
            read_volume(path)


@pytest.mark.parametrize(("side", "cause"), [(30_000, "limit"), (1_000, "truncated")])
def test_a_huge_header_is_refused_before_any_voxel_is_read(tmp_path, side, cause):
    header = nib.Nifti1Header()
    header.set_data_shape((side,) * 3)
    (tmp_path / "huge.nii.gz").write_bytes(gzip.compress(header.binaryblock + bytes(99)))
    assert cause in listed(tmp_path).problems["huge.nii.gz"]


def test_colour_complex_and_flat_images_are_refused_by_name(tmp_path):
    save_nifti(tmp_path / "colour.nii", np.zeros((4, 5, 6), [(c, "u1") for c in "RGB"]))
    save_nifti(tmp_path / "complex.nii", np.zeros((4, 5, 6), np.complex64))
    save_nifti(tmp_path / "2-D.nii", np.zeros((4, 5, 1), np.uint8))
    rgb = np.zeros((5, 6, 7, 3), np.uint8)
    tifffile.imwrite(tmp_path / "colour.tif", rgb[0])
    tifffile.imwrite(tmp_path / "2-D.tif", rgb[0, ..., 0])
    sitk.WriteImage(sitk.GetImageFromArray(rgb), str(tmp_path / "colour.mha"))
    sitk.WriteImage(sitk.GetImageFromArray(rgb), str(tmp_path / "colour.nrrd"))
    np.save(tmp_path / "colour.npy", rgb)
    np.save(tmp_path / "complex.npy", np.zeros((4, 5, 6), complex))
    np.save(tmp_path / "2-D.npy", np.zeros((4, 5)))
    for path in tmp_path.iterdir():
        with pytest.raises(InputError, match=f"{path.name}: .*{path.stem}"):
            read_volume(path)
        assert not can_read(path)
