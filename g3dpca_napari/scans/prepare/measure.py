"""Measure: from one scan's voxels to a downsampled copy, and a summary of its numbers."""

import hashlib
from dataclasses import dataclass, replace

import numpy as np

from ...core.tensor import Box
from ...errors import InputError
from ..grid import Grid, box_between
from ..intensity import Intensity, survey
from ..register.downsampled import FINE, Downsampled
from ..register.members import Member
from ..scan import Scan
from ..storage.store import Store
from ..volume import Volume
from ..waiting import stop_if_abandoned
from .unreadable import blamed_on_scan

COPY_BYTES = 4 * FINE
SCANNED_PLANE = 0.25  # a plane counts as scanned if this share of it is not padding


@dataclass(frozen=True, eq=False)
class Measurement:
    member: Member
    intensity: Intensity
    digest: str  # of its voxels
    padded: bool
    oriented: bool
    nonfinite: int
    remarks: tuple[str, ...]


def measure(store: Store, scan: Scan) -> Measurement | str:
    """The scan's measurement, or else what is wrong with it."""
    stop_if_abandoned()
    try:
        with blamed_on_scan(scan.name):
            found = measured(scan.read(), scan.unit)
    except InputError as error:
        return str(error)
    # A full disk is not this scan's fault, and ends the whole job.
    return replace(found, member=replace(found.member, copy=stored(store, found.member.copy)))


def measured(volume: Volume, unit: str) -> Measurement:
    data, padding, intensity = survey(volume, unit)
    grid = Grid.of(volume)
    return Measurement(
        Member(copy_of(data, grid, padding, intensity), grid, grid.cut(_scanned(padding, grid))),
        intensity,
        hashlib.sha1(data.T.data, usedforsecurity=False).hexdigest(),
        padding is not None,
        volume.oriented,
        volume.nonfinite,
        volume.remarks,
    )


def copy_of(
    data: np.ndarray, grid: Grid, padding: np.ndarray | None, told: Intensity
) -> Downsampled:
    """With dark tissue at 0 and bright tissue at 1, so that scans in any units can be averaged."""
    copy = Downsampled.of(data, grid, told.background if told.surrounded else None, padding)
    gain = 1 / (told.bright - told.dark)
    return copy.rescaled(gain, -told.dark * gain)


def stored(store: Store, copy: Downsampled) -> Downsampled:
    return Downsampled(store.put(copy.data), copy.grid, copy.background)


def _scanned(padding: np.ndarray | None, grid: Grid) -> Box:
    if padding is None:
        return grid.box
    shares = [1 - padding.mean(axis=others) for others in ((1, 2), (0, 2), (0, 1))]
    planes = [np.flatnonzero(each >= SCANNED_PLANE * each.max()) for each in shares]
    return box_between([each[0] for each in planes], [each[-1] + 1 for each in planes])
