"""Scanner exports: grouping, geometry, damage and privacy."""

import locale
import logging
import shutil
import tempfile
from functools import partial

import nibabel as nib
import numpy as np
import pydicom
import pytest
import SimpleITK as sitk
from scan_files import PATIENT, listed, passed_over, save_dicom, voxels

from g3dpca_napari import InputError, load_cohort, read_volume
from g3dpca_napari.scans import can_read

CT = {"Modality": "CT", "ImageType": ["ORIGINAL", "PRIMARY", "AXIAL"]}


def blob(points):
    return 1000 * np.exp(-np.sum(((points - [3, -4, 21]) / [6, 7, 8]) ** 2, axis=-1))


@pytest.mark.parametrize("tilt", [0, 20, -20])
@pytest.mark.parametrize("order", ["up", "down", "shuffled"])
@pytest.mark.parametrize(
    "heights", [np.arange(0, 44, 2), np.r_[0:20:1, 20:44:2]], ids=["even", "uneven"]
)
def test_tilted_and_uneven_slices_land_where_they_were_scanned(tmp_path, tilt, order, heights):
    angle, affine = np.radians(tilt), np.eye(4)
    affine[:3, :2] = np.transpose([[-1, 0, 0], [0, -np.cos(angle), np.sin(angle)]]) * [1.0, 1.25]
    shuffled = np.random.default_rng(0).permutation(heights)
    heights = {"up": heights, "down": heights[::-1], "shuffled": shuffled}[order]
    corners = [np.array([24, 0, z]) - 20 * affine[:3, 1] for z in heights]
    plane = np.moveaxis(np.indices((48, 44)), 0, -1) @ affine[:3, :2].T
    data = np.stack([blob(plane + corner) for corner in corners], -1).round()
    save_dicom(tmp_path, data, affine, corners, GantryDetectorTilt=tilt, **CT)
    volume = read_volume(tmp_path)
    axes = volume.affine[:3, :3]
    np.testing.assert_allclose(axes.T @ axes, np.diag(np.diag(axes.T @ axes)), atol=1e-4)
    indices = np.moveaxis(np.indices(volume.data.shape), 0, -1)
    truth = blob(nib.affines.apply_affine(volume.affine, indices))
    assert truth.max() > 950 and not volume.remarks
    assert abs(volume.data - truth).max() < 25


def test_ct_has_hounsfield_units_and_its_padding(tmp_path):
    save_dicom(tmp_path, RescaleSlope=2, RescaleIntercept=-1024, **CT)
    for path in tmp_path.iterdir():
        image = pydicom.dcmread(path)
        image.add_new("PixelPaddingValue", "US", 2**16 - 1000)
        image.save_as(path)
    [scan] = listed(tmp_path).of_kind("ct")
    assert (scan.calibrated, scan.unit, scan.read().padding) == (True, "HU", -3024)
    np.testing.assert_array_equal(scan.read().data, 2 * voxels() - 1024)


def save_report(path, sop_class):
    report = pydicom.Dataset()
    report.SOPClassUID, report.SOPInstanceUID = sop_class, pydicom.uid.generate_uid()
    report.save_as(path, implicit_vr=True, enforce_file_format=True)


def test_an_export_of_many_series_in_one_folder(tmp_path):
    for n in range(3):
        who = {"PatientID": f"P{n}"}
        for number, text in enumerate(["t1_mprage_sag", "AX T2 FSE", "AAHead_Scout"], start=1):
            name, data = f"{n}{number}{{:03d}}", voxels(10 * n + number)
            save_dicom(
                tmp_path, data, name=name, SeriesNumber=number, SeriesDescription=text, **who
            )
        save_dicom(tmp_path, voxels()[..., :1], name=f"{n}9{{:03d}}", SeriesNumber=9, **who)
    save_report(tmp_path / "SR1", pydicom.uid.BasicTextSRStorage)
    save_report(tmp_path / "DICOMDIR", pydicom.uid.MediaStorageDirectoryStorage)
    (tmp_path / "README").write_text("Viewer notes")
    listing = listed(tmp_path)
    assert (listing.kinds, listing.problems) == ({"T1w": 3, "T2w": 3}, {})
    assert len(passed_over(listing)) == 6
    for n, scan in enumerate(listing.of_kind("T2w")):
        np.testing.assert_array_equal(scan.read().data, voxels(10 * n + 2))
    assert not can_read(tmp_path)
    with pytest.raises(InputError, match="9 DICOM series"):
        read_volume(tmp_path)


def test_series_that_only_free_text_tells_apart_are_not_mixed(tmp_path):
    for n, texts in enumerate([("soft", "bone"), ("soft", "bone"), ("abdomen",)]):
        for text in texts:
            data = voxels(shape=(6, 7, 4 if text == "bone" else 5))
            save_dicom(
                tmp_path / f"p{n}" / text, data, SeriesDescription=text, PatientID=f"P{n}", **CT
            )
    listing = listed(tmp_path)
    assert listing.kinds == {"CT": 3, "CT 2": 2}
    assert [scan.name for scan in listing.of_kind("CT")] == ["p0", "p1", "p2"]


def test_echoes_and_phase_are_kinds(tmp_path):
    uid = pydicom.uid.generate_uid()
    for n, (echo, part) in enumerate([(1, "M"), (2, "M"), (2, "P")]):
        tags = {
            "EchoNumbers": echo,
            "EchoTime": 5 * echo,
            "ImageType": ["ORIGINAL", "PRIMARY", part],
        }
        save_dicom(tmp_path, voxels(n), first=1 + 5 * n, SeriesInstanceUID=uid, **tags)
    listing = listed(tmp_path)
    assert list(listing.kinds) == ["MR", "MR echo 2", "MR echo 2 phase"]
    for n, kind in enumerate(listing.kinds):
        np.testing.assert_array_equal(listing.of_kind(kind)[0].read().data, voxels(n))


def test_one_series_over_folders_and_copies_of_a_series(tmp_path):
    paths = save_dicom(tmp_path / "a" / "part1")
    shutil.copytree(tmp_path / "a" / "part1", tmp_path / "b")
    shutil.copy(paths[0], tmp_path / "b" / "copy of a slice")
    (tmp_path / "a" / "part2").mkdir()
    for path in paths[3:]:
        path.rename(tmp_path / "a" / "part2" / path.name)
    scans = listed(tmp_path).of_kind(None)
    assert [scan.name for scan in scans] == ["a", "b"]
    for scan in scans:
        np.testing.assert_array_equal(scan.read().data, voxels())


def test_shuffled_numbers_and_no_preamble(tmp_path):
    for path, number in zip(save_dicom(tmp_path), [3, 1, 5, 2, 4], strict=True):
        image = pydicom.Dataset(pydicom.dcmread(path))
        image.InstanceNumber = number
        image.save_as(path, implicit_vr=True)
    np.testing.assert_array_equal(read_volume(tmp_path).data, voxels())


def test_a_series_of_several_volumes(tmp_path):
    uid = pydicom.uid.generate_uid()
    for n in range(3):
        paths = save_dicom(tmp_path, voxels(n), first=1 + 5 * n, SeriesInstanceUID=uid)
    scans = listed(tmp_path).of_kind(None)
    np.testing.assert_array_equal([scan.read().data for scan in scans], [*map(voxels, range(3))])
    paths[2].unlink()
    with pytest.raises(InputError, match="files are missing"):
        read_volume(tmp_path, index=0)


def item(**fields):
    dataset = pydicom.Dataset()
    dataset.update(fields)
    return [dataset]


def real_world(unit):
    return item(
        RealWorldValueSlope=2.0,
        RealWorldValueIntercept=-5.0,
        MeasurementUnitsCodeSequence=item(CodeValue=unit),
    )


@pytest.mark.parametrize(
    ("tags", "told", "line"),
    [
        ({"ImageType": ["DERIVED", "PRIMARY", "T2_STAR MAP"]}, ("T2starmap", True, ""), (1, 0)),
        ({"RescaleType": "ms", "RescaleSlope": 3}, ("MR", True, "ms"), (3, 0)),
        ({"RescaleType": "US", "RescaleSlope": 0}, ("MR", False, ""), (1, 0)),
        ({"RealWorldValueMappingSequence": real_world("ms")}, ("MR", True, "ms"), (2, -5)),
        (
            {"RealWorldValueMappingSequence": real_world("1"), "RescaleSlope": 3},
            ("MR", False, ""),
            (3, 0),
        ),
        (
            {"RealWorldValueMappingSequence": real_world("1"), "Modality": "PT", "Units": "BQML"},
            ("PET", True, "Bq/mL"),
            (1, 0),
        ),
    ],
)
def test_what_the_tags_say_of_the_numbers(tmp_path, tags, told, line):
    save_dicom(tmp_path, **tags)
    [scan] = listed(tmp_path).of_kind(None)
    assert (scan.kind, scan.calibrated, scan.unit) == told
    np.testing.assert_array_equal(scan.read().data, np.polyval(line, voxels()))


def test_a_map_is_parted_from_the_images_of_its_own_series(tmp_path):
    shared = {"SeriesInstanceUID": pydicom.uid.generate_uid(), "SeriesDescription": "T2 SE"}
    save_dicom(tmp_path, voxels(0), **shared)
    save_dicom(tmp_path, voxels(1), first=6, ImageType=["ORIGINAL", "PRIMARY", "T2 MAP"], **shared)
    listing = listed(tmp_path)
    assert listing.kinds == {"T2w": 1, "T2map": 1}
    np.testing.assert_array_equal(listing.of_kind("T2map")[0].read().data, voxels(1))


def test_one_slice_stands_for_its_series_and_several_for_themselves(tmp_path):
    first, second = (
        save_dicom(tmp_path / "a", voxels(n), name=f"{'xy'[n]}{{}}.dcm", SeriesNumber=n)
        for n in range(2)
    )
    other = save_dicom(tmp_path / "b", voxels(2), PatientID="P2")
    assert can_read(second[3])
    np.testing.assert_array_equal(read_volume(second[3]).data, voxels(1))
    scans = listed([first[0], other[4]]).of_kind(None)
    np.testing.assert_array_equal([scan.read().data for scan in scans], [voxels(0), voxels(2)])
    [part] = listed(first[1:4]).of_kind(None)
    np.testing.assert_array_equal(part.read().data, voxels()[..., 1:4])
    other[0].write_bytes(b"")
    with pytest.raises(InputError, match=other[0].name):
        read_volume(other[4])


def test_slices_of_different_pixel_sizes_are_not_stacked(tmp_path):
    path = save_dicom(tmp_path)[3]
    image = pydicom.dcmread(path)
    image.PixelSpacing = [1.2, 1.2]
    image.save_as(path)
    with pytest.raises(InputError, match="differ in pixel size"):
        read_volume(tmp_path)


def test_a_slice_with_no_series_is_refused(tmp_path):
    [path] = save_dicom(tmp_path, voxels()[..., :1])
    assert not can_read(path)
    with pytest.raises(InputError, match="single slice"):
        read_volume(path)


@pytest.mark.parametrize("volumes", [1, 2])
@pytest.mark.parametrize("order", [(0, 1, 2, 3, 4), (4, 3, 2, 1, 0), (0, 2, 4, 1, 3)])
def test_enhanced(tmp_path, order, volumes):
    [path] = save_dicom(tmp_path, voxels()[..., :1], Manufacturer="SIEMENS")
    image = pydicom.dcmread(path)
    image.SOPClassUID = pydicom.uid.EnhancedMRImageStorage
    image.SharedFunctionalGroupsSequence = item(
        PlaneOrientationSequence=item(ImageOrientationPatient=image.ImageOrientationPatient),
        PixelMeasuresSequence=item(PixelSpacing=[3, 2], SliceThickness=4),
        PixelValueTransformationSequence=item(RescaleIntercept=-5, RescaleSlope=2),
    )
    frames = [(n, k) for n in range(volumes) for k in order]
    image.PerFrameFunctionalGroupsSequence = [
        item(
            PlanePositionSequence=item(ImagePositionPatient=[0, 0, 4 * k]),
            FrameContentSequence=item(
                InStackPositionNumber=k + 1,
                TemporalPositionIndex=n + 1,
                DimensionIndexValues=[1, k + 1, n + 1],
            ),
        )[0]
        for n, k in frames
    ]
    del image.ImageOrientationPatient, image.ImagePositionPatient, image.PixelSpacing
    image.set_pixel_data(np.array([voxels(n)[..., k].T for n, k in frames]), "MONOCHROME2", 16)
    image.save_as(path)
    volume = read_volume(path, index=volumes - 1)
    np.testing.assert_array_equal(volume.data, 2 * voxels(volumes - 1) - 5)
    np.testing.assert_allclose(volume.affine, np.diag([2, 3, 4, 1]), atol=1e-5)


@pytest.mark.parametrize("compressor", ["JPEG", "JPEG2000"])
def test_compressed_slices_with_negative_values(tmp_path, compressor, request):
    # ITK's DICOM library, used here to make the files, leaves the process in the C locale.
    request.addfinalizer(partial(locale.setlocale, locale.LC_ALL, locale.setlocale(locale.LC_ALL)))
    data = 20 * voxels(shape=(40, 36, 3)) - 1000
    for path in save_dicom(tmp_path / "plain", data, name="{}.dcm", **CT):
        writer = sitk.ImageFileWriter()
        writer.KeepOriginalImageUIDOn()
        writer.UseCompressionOn()
        writer.SetCompressor(compressor)
        writer.SetFileName(str(tmp_path / path.name))
        writer.Execute(sitk.ReadImage(path))
        assert pydicom.dcmread(tmp_path / path.name).file_meta.TransferSyntaxUID.is_compressed
    shutil.rmtree(tmp_path / "plain")
    np.testing.assert_array_equal(read_volume(tmp_path).data, data)


@pytest.mark.parametrize("renumbered", [False, True])
def test_a_short_gap_is_bridged_with_a_warning_and_a_long_one_refused(tmp_path, renumbered):
    ramp = np.broadcast_to(10 * np.arange(14), (6, 7, 14))

    def without(folder, gone):
        kept = np.delete(range(14), gone)
        if renumbered:
            save_dicom(folder, ramp[..., kept], corners=[np.array([0, 0, z]) for z in kept])
        else:
            for path in np.delete(save_dicom(folder, ramp), kept):
                path.unlink()
        return folder

    with pytest.warns(UserWarning, match="short: 3 missing slices were filled in"):
        volume = read_volume(without(tmp_path / "short", [4, 9, 10]))
    np.testing.assert_allclose(volume.data, ramp, atol=1e-3)
    with pytest.raises(InputError, match="5 slices in a row are missing"):
        read_volume(without(tmp_path / "long", range(4, 9)))


def test_a_cohort_names_the_scan_whose_slices_were_filled_in(tmp_path):
    paths = [save_dicom(tmp_path / f"s{n}", voxels(n, (6, 7, 12))) for n in range(2)]
    for path in paths[1][4:7:2]:
        path.unlink()
    remark = "2 missing slices were filled in by interpolation."
    for _ in range(2):  # the second time, from the cache
        with pytest.warns(UserWarning, match=f"^s1: {remark}$"):
            cohort = load_cohort(tmp_path, align="none")
        assert cohort.remarks == {"s1": remark}
        assert [remark in row.status for row in cohort.records] == [False, True]


@pytest.mark.filterwarnings("ignore:End of file")
@pytest.mark.parametrize("compressed", [False, True])
@pytest.mark.parametrize("keep", [0, 60, 140, 400, 700, -30])
def test_a_cut_last_slice_is_named(tmp_path, keep, compressed):
    paths = save_dicom(tmp_path)
    for path in paths if compressed else ():
        image = pydicom.dcmread(path)
        image.compress(pydicom.uid.RLELossless)
        image.save_as(path)
    paths[-1].write_bytes(paths[-1].read_bytes()[:keep])
    with pytest.raises(InputError, match=paths[-1].name):
        read_volume(tmp_path)


def test_people(tmp_path):
    for name, patient in [("a", "P1"), ("b", "P1"), ("c", "P2"), ("d", ""), ("e", "")]:
        save_dicom(tmp_path / name, PatientID=patient, PatientName="Anonymous")
    a, b, c, d, e = (scan.person for scan in listed(tmp_path).of_kind(None))
    assert a == b and len({a, c, d, e}) == 4
    # One ID on every scan is what anonymisers leave.
    assert [scan.person for scan in listed([tmp_path / "a", tmp_path / "b"]).scans] == ["a", "b"]


def test_nothing_of_the_patient_gets_out_and_nothing_is_left(tmp_path, monkeypatch, capfd, caplog):
    secrets = ["quixote", "alonso", "zx81555", "19470929", "20110317"]
    scratch, export = tmp_path / "scratch", tmp_path / "export"
    scratch.mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    for n, text in enumerate([f"T1 {PATIENT['PatientName']}", "T1 ZX81555", "20110317"]):
        paths = save_dicom(export, name=f"s{'abc'[n]}{{}}", SeriesDescription=text)
    paths[0].write_bytes(paths[0].read_bytes()[:-9])
    before = {path: path.read_bytes() for path in export.iterdir()}
    caplog.set_level(logging.INFO)
    listing = listed(export)
    volumes = [scan.read() for scan in listing.scans]
    assert (len(volumes), len(listing.problems)) == (2, 1)
    shown = f"{listing} {volumes} {capfd.readouterr()} {caplog.text}".lower()
    assert [secret for secret in secrets if secret in shown] == []
    assert not list(scratch.iterdir())
    assert {path: path.read_bytes() for path in export.iterdir()} == before
