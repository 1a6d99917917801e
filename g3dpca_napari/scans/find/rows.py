"""Make the rows of the table of scans."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache, partial

from nibabel.affines import voxel_sizes

from ..formats.canonical import VoxelSize, ras_grid
from ..formats.frames import read_alone, read_in_turn
from ..scan import Scan, stamp_of
from .clues import Clues
from .listing import Row
from .names import short_names


def rows_of_kind(
    kind: str, members: Sequence[Clues], index: int | None, voxel_size: VoxelSize
) -> list[Row]:
    """A row an entry; but a series with no others of its kind is a cohort of its volumes."""
    names = short_names([each.entry for each in members])
    count = members[0].entry.count
    if len(members) == 1 and count > 1 and index is None:
        digits = len(str(count - 1))
        frames = [(members[0], n, f"{names[0]}_{n:0{digits}d}") for n in range(count)]
        return rows_of(kind, frames, voxel_size, True)
    picked = [
        (each, index if each.entry.count > 1 else None, name)
        for each, name in zip(members, names, strict=True)
    ]
    return rows_of(kind, picked, voxel_size, False)


def rows_of(
    kind: str, picked: Sequence[tuple[Clues, int | None, str]], voxel_size: VoxelSize, frames: bool
) -> list[Row]:
    """`picked` holds each scan's clues, the index of its volume, and its name."""
    rows, stamp = [], cache(stamp_of)  # the frames of a series share its files
    for clues, index, name in picked:
        entry, scan = clues.entry, scan_of(clues, index or 0, name, voxel_size, frames)
        scan = replace(
            scan, kind=kind, person="" if frames else clues.person, stamp=stamp(scan.files)
        )
        volumes = entry.count if index is None else 1
        rows.append(
            Row(name, entry.path, scan, kind, series=entry.number, index=index, volumes=volumes)
        )
    return rows


def scan_of(clues: Clues, index: int, name: str, voxel_size: VoxelSize, frame: bool) -> Scan:
    entry, header, contrast = clues.entry, clues.entry.header, clues.contrast
    assert header
    shape, affine = ras_grid(header.shape, header.affine, header.oriented, voxel_size)
    unit = entry.tags.unit or (contrast.unit if contrast else "")
    return Scan(
        name,
        partial(
            read_in_turn if frame else read_alone, header, entry.label, index, name, voxel_size
        ),
        shape,
        tuple(voxel_sizes(affine).tolist()),
        header.files,
        part=f"{entry.number} {index} {None if header.oriented else voxel_size} {header.remarks}",
        calibrated=bool(unit or entry.tags.calibrated)
        or (contrast.calibrated if contrast else None),
        unit=unit,
        frame=frame,
    )
