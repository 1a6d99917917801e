"""Sort DICOM images into series, and describe a series as a stack of slices."""

import os
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from nibabel.affines import from_matvec

from ..header import COLOUR, LPS_TO_RAS, Header, Loader, NotAVolume, Refused, Stray
from ..tags import Tags, declared_map
from .gaps import remarks_on_gaps
from .images import Acquisition, Image
from .packed import unpack
from .stacking import Slice, stack

# Words of ImageType that tell apart the images which one acquisition gives.
_PARTS = {
    **dict.fromkeys(("P", "PHASE"), "phase"),
    **dict.fromkeys(("R", "REAL"), "real"),
    **dict.fromkeys(("I", "IMAGINARY"), "imaginary"),
    **dict.fromkeys(("W", "WATER"), "water"),
    **dict.fromkeys(("F", "FAT"), "fat"),
    **dict.fromkeys(("OP", "OUT_PHASE", "OPP_PHASE"), "opposed"),
    "LOCALIZER": "localiser",
}
_OVERLAP = 0.25  # of the planes: up to so many repeat where two runs of the table overlap
_SAME_PLANE = 0.05  # of a pixel
_SAME_SIZE = 0.002  # of a pixel
_SAME_DIRECTION = 0.01  # in direction cosines


@dataclass(frozen=True)
class Series:
    """Images of one contrast in parallel planes: one volume, or several at the same place."""

    images: tuple[Image, ...]

    @property
    def acquisition(self) -> Acquisition:
        return self.images[0].acquisition

    @property
    def folder(self) -> Path:
        """The folder that holds all of it."""
        return Path(os.path.commonpath(list({image.path.parent for image in self.images})))

    @property
    def part(self) -> str:
        """Such as "phase" or "fat", and empty for an ordinary magnitude image."""
        return _part(self.acquisition)

    @property
    def tags(self) -> Tags:
        told, unit = self.acquisition, self.images[0].scaling.unit
        return Tags(told.modality, told.image_type, unit, description=told.description)

    @property
    def is_one_slice(self) -> bool:
        """Whether it is a single slice that has a place, and so may belong to a volume."""
        told, placed = self.acquisition, bool(self.images[0].positions)
        return placed and not told.colour and len(self.images) == told.frames == told.tiles == 1


def group(images: Sequence[Image]) -> list[Series]:
    """Split `images` by series, echo and direction, whatever their folders and names."""
    by_folder: dict[Any, list[list[Image]]] = defaultdict(list)
    studies, series = (_used_once(images, uid) for uid in ("study", "series"))
    for image in images:
        told = image.acquisition
        uids = told.study, told.series
        # Some anonymisers give each slice identifiers of its own, and those then tell nothing.
        if told.series in series and image.positions and told.frames == told.tiles == 1:
            uids = "" if told.study in studies else told.study, told.description
        piles = by_folder[(uids, _identity(told)), image.path.parent]
        if pile := next((s for s in piles if _parallel(s[0], image)), None):
            pile.append(image)
        else:
            piles.append([image])
    # Folders that complete each other hold one series. Those that overlap hold different
    # scans, since copying and anonymising can leave them the same identifiers.
    joined: dict[Any, list[tuple[list[Image], set[Any]]]] = defaultdict(list)
    for (identity, _), piles in by_folder.items():
        for pile in piles:
            marks = {mark for i in pile for mark in (i.uid, i.instance, *i.positions) if mark}
            for whole, taken in joined[identity]:
                if _parallel(whole[0], pile[0]) and pile[0].positions and not marks & taken:
                    whole += pile
                    taken |= marks
                    break
            else:
                joined[identity].append((pile, marks))
    return [Series(_once_each(whole)) for wholes in joined.values() for whole, _ in wholes]


def describe(series: Series) -> Header:
    """The series' volumes. Their size is exact only for evenly spaced slices, one a frame."""
    images, acquisition = series.images, series.acquisition
    first = images[0]
    if acquisition.colour:
        raise (NotAVolume if first.positions else Stray)(COLOUR)
    if cut := next((image for image in images if image.truncated), None):
        raise Refused(f"its file {cut.path.name} is truncated. Copy or export the series again.")
    placed = all(image.positions and image.orientations for image in images)
    if not placed and not (acquisition.frames > 1 and acquisition.slice_gap):
        raise Stray("it is a 2-D picture with no position in space. Choose a 3-D series.")
    if placed and np.ptp(first.orientations, axis=0).max() > _SAME_DIRECTION:
        raise Stray("its frames are not parallel, as in a localiser. Choose a 3-D series.")
    pixel_sizes = [image.pixel_size for image in images]
    if np.ptp(pixel_sizes, axis=0).max() > _SAME_SIZE * first.pixel_size[0]:
        raise Refused("its slices differ in pixel size. Export each field of view on its own.")

    across, down = np.reshape(first.orientations[0] if placed else np.eye(3)[:2], (2, 3))
    normal = np.cross(across, down) / np.linalg.norm(np.cross(across, down))
    to_ras = LPS_TO_RAS[:3, :3]
    axes = to_ras @ np.column_stack([across, down, normal]) * [*first.pixel_size, 1]
    padding = None
    if acquisition.padding:
        padding = acquisition.padding[0] * first.scaling.slopes[0] + first.scaling.intercepts[0]
    files = tuple(image.path for image in images)
    load: Loader
    remarks: tuple[str, ...] = ()
    if placed and acquisition.tiles == 1 and len(first.positions) == acquisition.frames:
        volumes, corners = _volumes(images, normal)
        load = partial(stack, volumes, acquisition.size, axes, corners @ to_ras, padding)
        slices, gap = len(corners), np.ptp(corners @ normal) / max(1, len(corners) - 1)
        count = len(volumes)
        numbers = {image.path: image.instance for image in images}
        remarks = remarks_on_gaps(corners @ normal, [numbers[each.path] for each in volumes[0]])
    else:
        load, count = partial(unpack, files), len(files)
        slices, gap = acquisition.tiles**2 * acquisition.frames, acquisition.slice_gap
    return Header(
        files,
        (*(side // acquisition.tiles for side in acquisition.size), slices),
        from_matvec(axes * [1, 1, gap or 1]),
        load,
        count,
        oriented=placed,
        padding=padding,
        remarks=remarks,
    )


def _volumes(images: tuple[Image, ...], normal: np.ndarray) -> tuple[list[list[Slice]], np.ndarray]:
    """Each volume's slices, and each plane's first corner, in rising order along `normal`."""
    frames = [(image, k) for image in images for k in range(image.acquisition.frames)]
    frames.sort(key=lambda frame: frame[0].times[frame[1]])
    corners = np.array([image.positions[k] for image, k in frames])
    order = np.argsort(corners @ normal)
    pixel = min(images[0].pixel_size)
    starts = np.flatnonzero(np.diff(corners[order] @ normal) > _SAME_PLANE * pixel) + 1
    planes = [np.sort(plane) for plane in np.split(order, starts)]
    repeats = np.array([len(plane) for plane in planes])
    if repeats.min() != repeats.max() and np.mean(repeats > 1) > _OVERLAP:
        raise Refused(
            "its volumes do not all have the same slices, so files are missing. "
            "Copy or export the series again."
        )
    volumes = [[frames[plane[n]] for plane in planes] for n in range(repeats.min())]
    corners = corners[[plane[0] for plane in planes]]
    return [[_slice(*frame) for frame in volume] for volume in volumes], corners


def _slice(image: Image, frame: int) -> Slice:
    slope, intercept = image.scaling.slopes[frame], image.scaling.intercepts[frame]
    return Slice(image.path, image.frames[frame], slope, intercept, image.acquisition.padding)


def _identity(acquisition: Acquisition) -> tuple[Any, ...]:
    a = acquisition
    sort = a.echo, a.size, a.colour, _part(a), declared_map(a.image_type)
    return a.patient, a.number, *sort


def _used_once(images: Sequence[Image], uid: str) -> set[str]:
    slices = {(getattr(i.acquisition, uid), i.instance, i.positions) for i in images}
    return {each for each, count in Counter(each for each, *_ in slices).items() if count == 1}


def _part(acquisition: Acquisition) -> str:
    return next((_PARTS[word] for word in acquisition.image_type[2:] if word in _PARTS), "")


def _parallel(one: Image, other: Image) -> bool:
    a, b = one.orientations[:1], other.orientations[:1]
    return a == b or (len(a) == len(b) and np.allclose(a, b, rtol=0, atol=_SAME_DIRECTION))


def _once_each(images: list[Image]) -> tuple[Image, ...]:
    """In the order of acquisition, and without second copies of a file."""
    distinct = {(i.instance, i.uid or str(i.path), i.frames, i.positions): i for i in images[::-1]}
    return tuple(distinct[key] for key in sorted(distinct))
