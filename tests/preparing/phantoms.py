"""Scans that are painted from a formula, so that their true place is known exactly."""

from dataclasses import replace

import nibabel as nib
import numpy as np
from nibabel.affines import apply_affine
from scipy.spatial.transform import Rotation

from g3dpca_napari.scans import Volume

STILL = np.eye(4)
VENTRICLE = (14, -28, 10)


def move(shift=(0, 0, 0), degrees=(0, 0, 0), size=1.0):
    """A similarity transform from the anatomy's millimetres to a scan's."""
    matrix = np.eye(4)
    matrix[:3, :3] = size * Rotation.from_rotvec(degrees, degrees=True).as_matrix()
    matrix[:3, 3] = shift
    return matrix


def centred(shape, spacing):
    affine = np.diag([*np.broadcast_to(spacing, 3), 1.0])
    affine[:3, 3] = -affine[:3, :3] @ (np.array(shape) - 1) / 2
    return affine


def points_of(shape, affine):
    return apply_affine(affine, np.moveaxis(np.indices(shape), 0, -1))


def blob(points, centre, radii, edge=2.0):
    """1 inside an ellipsoid and exactly 0 outside, with a ramp of a few mm between."""
    depth = (1 - np.linalg.norm((points - centre) / radii, axis=-1)) * min(radii)
    return np.clip(0.5 + depth / (2 * edge), 0, 1)


def head_at(points, seed=0, organ=(0, 0, 0)):
    """A lopsided head. `seed` varies its texture a little, and `organ` displaces one part."""
    rng = np.random.default_rng(seed)
    inside = blob(points, (0, 0, 0), (52, 68, 46))
    texture = sum(np.sin(points @ rng.normal(0, 0.12, 3) + rng.uniform(0, 6)) for _ in range(4))
    image = inside * (500 + 12 * texture)
    image += 400 * blob(points, (0, 62, -18), (12, 16, 14))
    image -= 350 * blob(points, (-16, -8, 14), (8, 26, 10))
    image += 250 * blob(points, (-12, -38, -18), (20, 14, 11))
    image += 450 * blob(points - organ, (22, 14, 0), (9, 13, 8))
    image -= 300 * blob(points - organ, (26, -2, 6), (6, 6, 6))
    return image


def head(name="head", transform=STILL, *, seed=0, gain=1.0, shape=(36, 44, 32), spacing=5, **own):
    affine = centred(shape, spacing)
    points = points_of(shape, np.linalg.inv(transform) @ affine)
    return volume(name, gain * head_at(points, seed, **own), affine)


def heads(count=4, **options):
    """Heads that share a header, and of which only the first is in place."""
    rng = np.random.default_rng(count)
    moves = [STILL] + [
        move(rng.choice([-8, 8], 3), rng.uniform(-8, 8, 3), rng.uniform(0.94, 1.06))
        for _ in range(count - 1)
    ]
    return [
        head(f"s{number}", each, seed=number, gain=1 + number, **options)
        for number, each in enumerate(moves)
    ]


def ageing_head(name, age, seed, transform=STILL):
    """Its ventricle, at VENTRICLE, widens with age."""
    rng, affine = np.random.default_rng(seed), centred((36, 44, 32), 5)
    points = points_of((36, 44, 32), np.linalg.inv(transform) @ affine)
    image = head_at(points, seed) * (1 - 0.8 * blob(points, VENTRICLE, (7 + age / 8,) * 3, 3))
    return volume(name, np.abs(image + rng.normal(0, 6, image.shape)), affine)


def trunk(name, bottom, top, *, seed=0, offset=(0, 0, 0), padding=None, spacing=8):
    """A body CT in Hounsfield units between two heights, with the table at any position."""
    shape = (44, 44, round((top - bottom) / spacing))
    affine = centred(shape, spacing)
    affine[2, 3] = bottom + spacing / 2
    points = points_of(shape, affine)
    flat = points * (1, 1, 0)
    image = -1000 + 1040 * blob(flat, (0, 0, 0), (140, 100, 100), 4)
    for centre, radii, contrast in [
        ((-60, 0, 130), (45, 60, 110), -850),
        ((65, 5, 140), (42, 55, 100), -850),
        ((50, 10, -20), (60, 55, 45), 90),
        ((-50, 30, -60), (25, 25, 30), -700),
        ((-80, -30, -150), (18, 35, 45), 700),
        ((80, -30, -150), (18, 35, 45), 700),
    ]:
        image += contrast * blob(points, centre, radii, 4)
    image += 600 * blob(flat, (0, -65, 0), (18, 18, 18), 4)
    image += np.random.default_rng(seed).normal(0, 8, shape)
    if padding is not None:
        image[np.linalg.norm(flat, axis=-1) > 170] = padding
    return volume(name, image, move(offset) @ affine)


def volume(name, data, affine=STILL):
    return Volume(np.asfortranarray(data, dtype=np.float32), affine, name)


def with_data(scan, data):
    return replace(scan, data=np.asfortranarray(data, dtype=np.float32))


def save(scans, folder, axes=None):
    """Write NIfTI files, stored along `axes` such as "PSR", and return their paths."""
    folder.mkdir(parents=True, exist_ok=True)
    paths = [folder / f"{scan.name}.nii.gz" for scan in scans]
    for scan, path in zip(scans, paths, strict=True):
        image = nib.Nifti1Image(scan.data, scan.affine)
        if axes:
            wanted = nib.orientations.axcodes2ornt(tuple(axes))
            own = nib.io_orientation(image.affine)
            image = image.as_reoriented(nib.orientations.ornt_transform(own, wanted))
        image.to_filename(path)
    return paths


def error_of(found, true, reach=45):
    """The furthest that two transforms put a point of the anatomy apart, in mm."""
    points = np.vstack([np.eye(3), -np.eye(3)]) * reach
    return np.linalg.norm(found(points) - apply_affine(true, points), axis=1).max()


def pearson(first, second):
    return np.corrcoef(np.ravel(first), np.ravel(second))[0, 1]
