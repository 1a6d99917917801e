"""Files as other programs really write them, beside the clean file or an independent reader."""

import gzip
import shutil
import sys
from pathlib import Path
from types import ModuleType

import nibabel as nib
import numpy as np
import pydicom
import pytest
import SimpleITK as sitk
from pydicom.uid import generate_uid
from scan_files import listed, save_dicom, voxels

from g3dpca_napari import InputError, fit, load_cohort, read_volume

NIBABELS = Path(nib.__file__).parent / "tests" / "data"


def item(**tags):
    data = pydicom.Dataset()
    data.update(tags)
    return [data]


def edit(paths, change):
    for path in paths:
        image = pydicom.dcmread(path)
        change(image)
        image.save_as(path)


@pytest.mark.parametrize(
    ("name", "fields"),
    [
        ("plain.nii.gz", {}),
        ("a.nii", {"vox_offset": 0}),
        ("a.nii", {"vox_offset": 348}),
        ("a.nii", {"dim": [4, 6, 7, 5, 0, 0, 0, 0]}),
        ("a.nii", {"scl_slope": 1, "scl_inter": np.nan}),
        ("a.nii", {"sform_code": 0, "qform_code": 1, "quatern_d": 1.000002}),
    ],
)
def test_nifti_that_the_standard_s_library_reads(tmp_path, name, fields):
    content = bytearray(nib.Nifti1Image(voxels(), np.eye(4)).to_bytes())
    header = np.frombuffer(content, nib.Nifti1Header.template_dtype, 1)
    for field, value in fields.items():
        header[field] = value
    (tmp_path / name).write_bytes(content)
    expected = voxels()[::-1, ::-1] if "quatern_d" in fields else voxels()
    np.testing.assert_array_equal(read_volume(tmp_path / name).data, expected)


def test_nifti_that_is_compressed_under_a_plain_name(tmp_path):
    (tmp_path / "a.nii").write_bytes(gzip.compress(nib.Nifti1Image(voxels(), np.eye(4)).to_bytes()))
    np.testing.assert_array_equal(read_volume(tmp_path / "a.nii").data, voxels())


def test_metaimage_s_intensity_function(tmp_path):
    sitk.WriteImage(sitk.GetImageFromArray(voxels().T), tmp_path / "a.mhd")
    plain = read_volume(tmp_path / "a.mhd").data
    added = "ElementToIntensityFunctionSlope = 2\nElementToIntensityFunctionOffset = -1024\n"
    text = (tmp_path / "a.mhd").read_text().replace("ElementType", f"{added}ElementType")
    (tmp_path / "a.mhd").write_text(text)
    np.testing.assert_array_equal(read_volume(tmp_path / "a.mhd").data, 2 * plain - 1024)


@pytest.mark.parametrize(
    ("spelling", "numbers"),
    [
        ("s%02d.raw 1 5 1", range(1, 6)),
        ("s%02d.raw 8 0 -2 2", range(8, -1, -2)),
        ("LIST\n" + "".join(f"s0{n}.raw\n" for n in (3, 1, 4, 5, 9)), (3, 1, 4, 5, 9)),
    ],
)
def test_nrrd_with_a_file_a_slice(tmp_path, spelling, numbers):
    for number, plane in zip(numbers, voxels().T, strict=True):
        (tmp_path / f"s{number:02d}.raw").write_bytes(plane.astype("<i2").tobytes())
    (tmp_path / "a.nhdr").write_text(
        "NRRD0004\ntype: short\ndimension: 3\nsizes: 6 7 5\nendian: little\nencoding: raw\n"
        f"space: RAS\nspace directions: (1,0,0) (0,1,0) (0,0,1)\ndata file: {spelling}\n"
    )
    [scan] = listed(tmp_path).scans
    np.testing.assert_array_equal(scan.read().data, voxels())
    assert len(scan.files) == 6


@pytest.mark.parametrize("name", ["phantom_EPI_asc_CLEAR_2_1", "phantom_varscale"])
def test_par_rec_as_nibabel_reads_it(tmp_path, name):
    for half in ("PAR", "REC"):
        shutil.copy(NIBABELS / f"{name}.{half}", tmp_path / f"Zoë.{half}")
    theirs = nib.as_closest_canonical(nib.load(tmp_path / "Zoë.PAR", strict_sort=True))
    ours = read_volume(tmp_path / "Zoë.REC", index=1)
    np.testing.assert_allclose(ours.data, theirs.get_fdata()[..., 1], rtol=1e-5, atol=1e-3)
    np.testing.assert_allclose(ours.affine, theirs.affine, atol=1e-4)
    assert len(listed(tmp_path).scans) == theirs.shape[3]


def test_par_rec_never_mixes_echoes_or_phase_as_subjects(tmp_path):
    shutil.copy(NIBABELS / "T1_3echo_mag_real_imag_phase.PAR", tmp_path / "a.PAR")
    with (tmp_path / "a.PAR").open() as stream:
        shape = nib.parrec.PARRECHeader.from_fileobj(stream).get_rec_shape()
    (tmp_path / "a.REC").write_bytes(bytes(2 * np.prod(shape)))
    [scan] = listed(tmp_path).scans
    assert "several echoes" in scan.read().remarks[0]


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("s1.ZIP", "zip archives.*Unpack"),
        ("1.dcm.gz", r"\.dcm\.gz file.*Unpack"),
        ("1/pdata/1/2dseq", "Bruker.*Convert"),
        ("a.xyz", r"1 other file \(\.xyz\)"),
    ],
)
def test_what_cannot_be_read_is_named(tmp_path, name, words):
    (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
    (tmp_path / name).write_bytes(b"x" * 200)
    with pytest.raises(InputError, match=words):
        load_cohort(tmp_path)


@pytest.mark.parametrize("uids", [["Series"], ["Series", "Study"]])
def test_a_series_whose_every_slice_has_uids_of_its_own(tmp_path, uids):
    for n in range(2):
        paths = save_dicom(tmp_path, voxels(n), name=f"{n}-{{}}", SeriesNumber=n + 1)
        edit(paths, lambda image: image.update({f"{u}InstanceUID": generate_uid() for u in uids}))
    found = sorted(scan.read().data.tolist() for scan in listed(tmp_path).scans)
    assert found == sorted(voxels(n).tolist() for n in range(2))


def test_monochrome1_is_its_monochrome2_twin_unless_it_measures_something(tmp_path):
    def invert(image):
        image.set_pixel_data((4095 - image.pixel_array).astype(np.uint16), "MONOCHROME1", 12)

    edit(save_dicom(tmp_path / "mr"), invert)
    np.testing.assert_array_equal(read_volume(tmp_path / "mr").data, voxels())
    edit(save_dicom(tmp_path / "ct", Modality="CT"), invert)
    np.testing.assert_array_equal(read_volume(tmp_path / "ct").data, 4095 - voxels())


def test_a_range_of_padding(tmp_path):
    data = voxels()
    data[0], data[1] = -900, -870

    def declare(image):
        image.add_new("PixelPaddingValue", "SS", -900)
        image.add_new("PixelPaddingRangeLimit", "SS", -850)

    edit(save_dicom(tmp_path, data), declare)
    volume = read_volume(tmp_path)
    assert (volume.data[:2] == volume.padding).all() and (volume.data[2:] == data[2:]).all()


@pytest.mark.parametrize("implicit", [False, True])
def test_a_united_imaging_mosaic(tmp_path, implicit):
    data = voxels(shape=(6, 7, 5))
    tiles = np.dstack([data, 0 * data[..., :1]]).T.reshape(2, 3, 7, 6).transpose(0, 2, 1, 3)
    kind = ["ORIGINAL", "PRIMARY", "M", "VFRAME"]

    def place(image):
        del image.ImagePositionPatient
        positions = [item(ImagePositionPatient=[0, 0, -3 * k])[0] for k in range(5)]
        image.private_block(0x65, "Image Private Header", create=True).add_new(
            0x51, "SQ", positions
        )
        if implicit:
            image.file_meta.TransferSyntaxUID = pydicom.uid.ImplicitVRLittleEndian

    edit(save_dicom(tmp_path, tiles.reshape(14, 18).T[..., None], ImageType=kind), place)
    volume = read_volume(tmp_path)
    np.testing.assert_array_equal(volume.data, data[..., ::-1])
    np.testing.assert_allclose(volume.affine[2], [0, 0, 3, -12], atol=1e-5)


def test_an_enhanced_file_s_echoes_and_phase_are_kinds(tmp_path):
    sorts = [(part, time) for time in (5, 10) for part in ("MAGNITUDE", "PHASE")]
    frames = [(n, k) for k in range(5) for n in range(4)]

    def enhance(image):
        image.SOPClassUID = pydicom.uid.EnhancedMRImageStorage
        image.ImageType = ["ORIGINAL", "PRIMARY", "T1", "MIXED"]
        image.PerFrameFunctionalGroupsSequence = [
            item(
                PlanePositionSequence=item(ImagePositionPatient=[0, 0, k]),
                MRImageFrameTypeSequence=item(ComplexImageComponent=sorts[n][0]),
                MREchoSequence=item(EffectiveEchoTime=sorts[n][1]),
                PixelValueTransformationSequence=item(RescaleSlope=n + 1, RescaleIntercept=0),
            )[0]
            for n, k in frames
        ]
        image.set_pixel_data(np.array([voxels(n)[..., k].T for n, k in frames]), "MONOCHROME2", 16)

    edit(save_dicom(tmp_path, voxels()[..., :1]), enhance)
    listing = listed(tmp_path)
    for n, kind in enumerate(["MR", "MR phase", "MR echo 2", "MR echo 2 phase"]):
        [scan] = listing.of_kind(kind)
        np.testing.assert_array_equal(scan.read().data, (n + 1) * voxels(n))


def test_libraries_that_another_thread_is_still_importing_do_no_harm(scans, monkeypatch):
    for name in ("pandas", "dask.array"):
        monkeypatch.setitem(sys.modules, name, ModuleType(name))
    cohort = load_cohort(scans, align="none")
    assert fit(list(cohort), (2, 2, 2)).shape == cohort.shape
