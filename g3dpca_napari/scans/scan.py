"""A scan as its header describes it, before any voxel is read."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from nibabel.affines import voxel_sizes

from .volume import Volume


@dataclass(frozen=True, eq=False)
class Scan:
    """One volume that could become a subject. It pickles, so another process can read it."""

    name: str  # short, distinct within its kind, free of DICOM patient details
    read: Callable[[], Volume]  # raises InputError, naming the file, if the data is damaged
    shape: tuple[int, ...]  # in RAS order; for DICOM, an estimate until it is read
    spacing: tuple[float, ...]  # in mm, likewise
    files: tuple[Path, ...] = ()  # every file that `read` depends on; none for arrays in memory
    stamp: str = ""  # of those files when their headers were read, since `read` relies on that
    part: str = ""  # whatever else decides what `read` returns, such as the volume's index
    kind: str = ""  # the contrast, such as "T1w" or "CT"; empty where nothing tells
    calibrated: bool | None = None  # whether its numbers carry meaning; None where nothing tells
    unit: str = ""  # of those numbers, such as "HU"
    person: str = ""  # a key that one person's scans share; empty if unknown
    stated: bool = False  # whether the user's table gave that key, so that nothing overrules it
    gain: float = 1.0  # by which `read` has multiplied the file's numbers, to change their unit
    frame: bool = False  # one of several volumes of one series, all of which are in the listing

    @classmethod
    def of(cls, volume: Volume) -> Scan:
        """A scan that is already in memory."""
        spacing = tuple(voxel_sizes(volume.affine).tolist())
        told = {name: getattr(volume, name) for name in _TOLD}
        return cls(volume.name, partial(_itself, volume), volume.data.shape, spacing, **told)

    def converted(self, unit: str, gain: float) -> Scan:
        """The same scan, read in another unit."""
        read = partial(_converted, self.read, gain, f"It was converted from {self.unit} to {unit}.")
        if gain == 1:
            return replace(self, unit=unit)
        return replace(self, read=read, unit=unit, gain=gain, part=f"{self.part} {gain}")

    def volume(self) -> Volume:
        """What `read` gives, with all that is known of the scan."""
        return replace(self.read(), name=self.name, **{name: getattr(self, name) for name in _TOLD})


_TOLD = ("kind", "calibrated", "unit", "person")


def _itself(volume: Volume) -> Volume:
    return volume


def _converted(read: Callable[[], Volume], gain: float, remark: str) -> Volume:
    volume = read()
    padding = None if volume.padding is None else volume.padding * gain
    remarks = (*volume.remarks, remark)
    return replace(volume, data=volume.data * gain, padding=padding, remarks=remarks)


def stamp_of(files: Sequence[Path]) -> str:
    """A digest that changes when any of the files does."""
    digest = hashlib.sha256()
    for path in files:
        try:
            status = path.stat()
            state = status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino
        except OSError:  # which reading it will report
            state = None
        digest.update(ascii((str(path), state)).encode())
    return digest.hexdigest()
