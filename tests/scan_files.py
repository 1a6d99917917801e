"""Write scans with libraries other than the code under test."""

import nibabel as nib
import numpy as np
import pydicom
from pydicom.uid import CTImageStorage, ExplicitVRLittleEndian, MRImageStorage, generate_uid
from scipy import ndimage

from g3dpca_napari.progress import finish
from g3dpca_napari.scans import discover

PATIENT = {"PatientName": "Quixote^Alonso", "PatientID": "ZX81555", "PatientBirthDate": "19470929"}


def listed(source, **options):
    return finish(discover(source, **options))


def centre_mm(volume):
    weights = volume.data.astype(float) - volume.data.min()
    return nib.affines.apply_affine(volume.affine, ndimage.center_of_mass(weights))


def voxels(seed=0, shape=(6, 7, 5)):
    return np.random.default_rng(seed).integers(0, 120, shape).astype(np.int16)


def labels(shape=(6, 7, 5)):
    data = np.zeros(shape, np.uint8)
    data[1:-1, 1:-1, 1:3], data[1:-1, 1:-1, 3:-1] = 1, 2
    return data


def passed_over(listing):
    return {row.name: row.skipped for row in listing.rows if row.skipped and not row.unreadable}


def save_nifti(path, data=None, affine=None):
    path.parent.mkdir(parents=True, exist_ok=True)
    data = voxels() if data is None else data
    nib.save(nib.Nifti1Image(data, np.eye(4) if affine is None else affine), path)
    return path


def save_dicom(folder, data=None, affine=None, corners=None, name="IM{:04d}", first=1, **tags):
    """One file a slice of `data`, placed by the RAS `affine` or by each slice's RAS corner."""
    folder.mkdir(parents=True, exist_ok=True)
    data = voxels() if data is None else data
    affine = np.eye(4) if affine is None else affine
    if corners is None:
        corners = [affine[:3, 3] + k * affine[:3, 2] for k in range(data.shape[2])]
    to_lps = np.array([-1, -1, 1])
    spacing = np.linalg.norm(affine[:3, :2], axis=0)
    shared = {
        "Modality": "MR",
        "SOPClassUID": CTImageStorage if tags.get("Modality") == "CT" else MRImageStorage,
        "ImageType": ["ORIGINAL", "PRIMARY", "M"],
        "StudyInstanceUID": generate_uid(entropy_srcs=[str(tags.get("PatientID"))]),
        "SeriesInstanceUID": generate_uid(),
        "SeriesNumber": 1,
        "StudyDate": "20110317",
        "ImageOrientationPatient": decimals((affine[:3, :2] / spacing).T * to_lps),
        "PixelSpacing": decimals(spacing[::-1]),
        "SliceThickness": 1,
        **PATIENT,
        **tags,
    }
    paths = []
    for k, corner in enumerate(corners):
        image = pydicom.Dataset()
        image.update(shared)
        image.InstanceNumber = first + k
        image.ImagePositionPatient = decimals(corner * to_lps)
        image.file_meta = pydicom.dataset.FileMetaDataset()
        image.file_meta.TransferSyntaxUID = ExplicitVRLittleEndian
        image.set_pixel_data(np.ascontiguousarray(data[..., k].T, np.int16), "MONOCHROME2", 16)
        paths.append(folder / name.format(first + k))
        image.save_as(paths[-1], enforce_file_format=True)
    return paths


def decimals(values):
    return [f"{value:.6f}" for value in np.ravel(values)]
