"""Find the scans in what the user chose, from names and headers alone."""

import os
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from ..errors import InputError
from ..progress import Progress, Steps
from . import formats
from . import vocabulary as terms
from .canonical import VoxelSize, ras_grid
from .clues import Clues, gather
from .entries import Entry, is_second_copy, read_entries
from .formats.suffixes import split_suffix
from .frames import read_alone, read_in_turn
from .kinds import sort_into_kinds
from .listing import AmbiguousVolume, Listing
from .names import distinct, natural_key, short_names
from .reading import checked_index, index_error
from .scan import Scan
from .search import Search, shared_folder
from .volume import Volume

__all__ = ["AmbiguousVolume", "Listing", "Source", "discover"]

Source: TypeAlias = str | os.PathLike[str] | Iterable[str | os.PathLike[str] | Scan | Volume]

_ROLES = {"mask": "a mask or label map", "localiser": "a localiser"}
_BESIDE_RAW = ("derivatives", "sourcedata")  # BIDS's folders for other versions of the raw scans


def discover(
    source: Source, *, index: int | None = None, voxel_size: float | Sequence[float] | None = None
) -> Steps[Listing]:
    """List the scans in a folder, a file, a pattern, or a list of these or of volumes.

    `index` picks a volume from each file that holds several. `voxel_size`, in mm, is for files
    that state none.
    """
    index, spacing = checked_index(index), _checked_voxel_size(voxel_size)
    single = isinstance(source, str | os.PathLike) or not isinstance(source, Iterable)
    items: list[Any] = [source] if single else list(source)  # type: ignore[arg-type]
    if items and all(isinstance(item, Scan | Volume) for item in items):
        return _as_given(items)
    if not items or not all(isinstance(item, str | os.PathLike) for item in items):
        given = " and ".join(sorted({type(item).__name__ for item in items})) or "an empty list"
        raise InputError(
            f"Scans must be a folder, a file, a pattern or a list of them, not {given}."
        )

    search = Search()
    yield from search.add(items)
    files, passed_over = _without_derivatives(search.files)
    entries = yield from read_entries(files)
    entries += [Entry(path, error=InputError(text)) for path, text in search.problems.items()]
    if not entries:
        where = os.fspath(items[0]) if len(items) == 1 else f"the {len(items)} paths given"
        raise InputError(
            f"No scans were found in {where}. Choose a folder that holds 3-D scans, such as "
            "NIfTI files or DICOM series."
        )
    yield Progress("Sorting scans")
    root = Path(*shared_folder(path.parent for path in [*files, *search.problems]))
    clues = gather(entries)
    yield Progress("Sorting scans")
    reasons = _reasons_to_pass_over(clues, files)
    passed_over |= {_label(c.entry, root): reason for c, reason in reasons.items()}
    kept = [c for c in clues if c not in reasons]
    bad = {_label(c.entry, root): c for c in kept if c.entry.error}
    problems = {label: str(c.entry.error) for label, c in bad.items()}

    good = [c for c in kept if c.entry.header]
    scans: list[Scan] = []
    kinds, ambiguous = {}, {}
    for kind, members in (sort_into_kinds(good) if good else {}).items():
        found = []
        named = zip(members, short_names([c.entry for c in members]), _people(members), strict=True)
        for c, name, person in named:
            yield Progress("Sorting scans")
            if error := index_error(c.entry, index, lenient=True):
                problems[_label(c.entry, root)] = str(error)
            else:
                found += _scans(c, name, kind, person, index, spacing, alone=len(members) == 1)
        if found:
            scans += found
            kinds[kind] = len(found)
        counts = [c.entry.header.count for c in members if c.entry.header]
        if index is None and len(counts) > 1 and max(counts) > 1:
            ambiguous[kind] = (
                f"{members[0].entry.label} and the others of its kind hold {min(counts)} or more "
                f"volumes each. Choose one with `index`, from 0 to {min(counts) - 1}.",
                min(counts),
            )
    scans.sort(key=lambda scan: natural_key(scan.name))
    contrasts = {
        label: c.contrast.name
        for label, c in bad.items()
        if c.contrast not in (None, terms.MR) and c.contrast
    }
    return Listing(tuple(scans), problems, passed_over, kinds, ambiguous, contrasts)


def _checked_voxel_size(voxel_size: float | Sequence[float] | None) -> VoxelSize:
    if voxel_size is None:
        return None
    sizes = np.ravel(voxel_size)
    if (
        sizes.dtype.kind not in "iuf"
        or len(sizes) not in (1, 3)
        or not all(0 < s < np.inf for s in sizes)
    ):
        raise InputError(f"voxel_size is {voxel_size!r}. Give one or three positive lengths in mm.")
    return tuple(np.broadcast_to(sizes, 3).astype(float).tolist())


def _as_given(items: list[Scan | Volume]) -> Listing:
    scans = [item if isinstance(item, Scan) else Scan.of(item) for item in items]
    names = distinct(scan.name for scan in scans)
    named = tuple(
        scan if scan.name == name else replace(scan, name=name)
        for scan, name in zip(scans, names, strict=True)
    )
    kinds = {scan.kind for scan in scans}
    return Listing(named, {}, {}, {kinds.pop() if len(kinds) == 1 else "": len(named)})


def _without_derivatives(files: dict[Path, bool]) -> tuple[dict[Path, bool], dict[str, str]]:
    """Leave a BIDS tree's other versions unread, where its raw scans are there too."""
    depth = len(shared_folder(path.parent for path in files))
    raw, folders = {}, set()
    for path, chosen in files.items():
        if beside := [part for part in path.parts[depth:-1] if part in _BESIDE_RAW and not chosen]:
            folders.add(beside[0])
        else:
            raw[path] = chosen
    if not folders or not any(split_suffix(path.name)[1] in formats.SUFFIXES for path in raw):
        return files, {}
    reason = "other versions of the scans; choose this folder to model them"
    return raw, dict.fromkeys(sorted(folders), reason)


def _reasons_to_pass_over(clues: list[Clues], files: dict[Path, bool]) -> dict[Clues, str]:
    """Why some entries are neither subjects nor problems."""
    reasons: dict[Clues, str] = {}
    with_volumes = {c.subject for c in clues if c.entry.series and c.entry.header}
    firsts: dict[tuple[Path, str], Entry] = {}
    for c in clues:
        entry = c.entry
        first = firsts.setdefault((entry.folder, entry.stem), entry)
        if first is not entry and entry.stem and is_second_copy(entry, first):
            reasons[c] = f"a compressed copy of {first.path.name}"
        elif (entry.stray or (entry.flat and c.subject in with_volumes)) and not files.get(
            entry.path
        ):
            reasons[c] = "not a grey 3-D volume"
    if len(reasons) == len(clues):
        return {}
    for role, reason in reversed(_ROLES.items()):
        rest = [c for c in clues if c not in reasons]
        if any(c.role != role for c in rest):
            reasons |= {c: reason for c in rest if c.role == role}
    return reasons


def _label(entry: Entry, root: Path) -> str:
    path = (
        entry.path.relative_to(root).as_posix() if root in entry.path.parents else entry.path.name
    )
    return f"{path} (series {entry.number})" if entry.number else path


def _people(members: list[Clues]) -> list[str]:
    """A number for each person, which tells nothing of who they are."""
    people: list[Hashable] = [c.person for c in members]
    # Anonymisers often give everyone the same details, and then those identify nobody.
    in_dicom = Counter(c.person for c in members if c.entry.series)
    shared = next(iter(in_dicom)) if len(in_dicom) == 1 else None
    numbers = {person: n for n, person in enumerate(dict.fromkeys(people), start=1)}
    return ["" if p is None or p == shared else f"person-{numbers[p]}" for p in people]


def _scans(
    clues: Clues,
    name: str,
    kind: str,
    person: str,
    index: int | None,
    voxel_size: VoxelSize,
    alone: bool,
) -> list[Scan]:
    """An entry's one scan, or all its volumes if it is a series with no others of its kind."""
    entry, header, contrast = clues.entry, clues.entry.header, clues.contrast
    assert header
    shape, affine = ras_grid(header.shape, header.affine, header.oriented, voxel_size)
    unit = (contrast.unit if contrast else "") or entry.unit
    calibrated = True if clues.role == "mask" else contrast.calibrated if contrast else None
    frames = alone and index is None and header.count > 1

    def scan(number: int, name: str) -> Scan:
        return Scan(
            name,
            partial(
                read_in_turn if frames else read_alone,
                header,
                entry.label,
                number,
                name,
                voxel_size,
            ),
            shape,
            tuple(np.linalg.norm(affine[:3, :3], axis=0).tolist()),
            header.files,
            part=f"{number} {None if header.oriented else voxel_size}",
            kind=kind,
            calibrated=calibrated,
            unit=unit if calibrated and not clues.role else "",
            person="" if frames else person,
            frame=frames,
        )

    if not frames:
        return [scan((index or 0) if header.count > 1 else 0, name)]
    digits = len(str(header.count - 1))
    return [scan(number, f"{name}_{number:0{digits}d}") for number in range(header.count)]
