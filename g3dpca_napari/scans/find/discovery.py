"""Find the scans in what the user chose."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from ...errors import InputError
from ...progress import Steps
from ..formats.canonical import VoxelSize
from ..options import checked_index, checked_lengths
from ..scan import Scan
from ..volume import Volume
from ..waiting import called
from . import screening
from .clues import gather, informative, people_named
from .entries import read_entries
from .entry import Entry
from .kinds import sort_into_kinds
from .listing import Listing, Row
from .names import natural_key
from .rows import rows_of_kind
from .search import Search, shared_folder
from .table import is_table, listing_of_table
from .unread import what_is_there
from .vocabulary import MR


def discover(
    source: Any, *, index: int | None = None, voxel_size: float | Sequence[float] | None = None
) -> Steps[Listing]:
    """List the scans in a folder, a file, a pattern, a list of these or of volumes, or a table.

    `index` picks a volume from each file that holds several. `voxel_size`, in mm, is for files
    that state none.
    """
    index, spacing = checked_index(index), checked_lengths("voxel_size", voxel_size)
    if isinstance(source, Listing):
        return source
    items = _checked_items(source)
    if len(items) == 1 and is_table(items[0]):
        return (yield from listing_of_table(items[0], index, spacing))
    if isinstance(items[0], Scan | Volume):
        return _as_given(items)

    search = Search()
    yield from search.add(items)
    derived = dict.fromkeys(screening.derivatives_among(search.files))
    files = {path: chosen for path, chosen in search.files.items() if path not in derived}
    entries = yield from read_entries(files)
    entries += [Entry(path, error=InputError(text)) for path, text in search.problems.items()]
    if not entries:
        where = os.fspath(items[0]) if len(items) == 1 else f"the {len(items)} paths given"
        raise InputError(f"No scans were found in {where}. {what_is_there(files)}")
    unread = [Entry(path) for path in derived if screening.is_scan_file(path)]
    reasons = yield from screening.reasons_to_pass_over(entries, files)
    reasons |= dict.fromkeys(unread, screening.DERIVED)
    return (yield from _listing([*entries, *unread], reasons, index, spacing))


def _listing(
    entries: list[Entry], reasons: dict[Entry, str], index: int | None, voxel_size: VoxelSize
) -> Steps[Listing]:
    root = shared_folder(entry.path.parent for entry in entries)
    clues = yield from called(
        "Sorting scans", gather, [each for each in entries if each not in reasons]
    )
    reasons |= {each.entry: "a localiser" for each in screening.localisers_among(clues)}
    clues = yield from screening.without_false_ct([c for c in clues if c.entry not in reasons])
    others, sound = [], []
    for each in clues:
        if error := each.entry.error or each.entry.index_error(
            index if each.entry.count > 1 else None
        ):
            kind = each.contrast.name if each.contrast and each.contrast != MR else ""
            others.append(
                replace(_skipped(each.entry, root, str(error)), kind=kind, unreadable=True)
            )
        else:
            sound.append(each)
    others += [_skipped(entry, root, reason) for entry, reason in reasons.items()]

    rows: list[Row] = []
    kinds = {}
    for kind, members in (yield from called("Sorting scans", sort_into_kinds, sound)).items():
        own = yield from called("Listing scans", rows_of_kind, kind, members, index, voxel_size)
        rows, kinds[kind] = rows + own, len(own)
    rows.sort(key=lambda row: natural_key(row.name))
    return Listing((*rows, *others), kinds)


def _checked_items(source: Any) -> list[Any]:
    if is_table(source):
        return [source]
    single = isinstance(source, str | os.PathLike) or not isinstance(source, Iterable)
    items = [source] if single else list(source)
    for sort in (str | os.PathLike, Scan | Volume):
        if items and all(isinstance(item, sort) for item in items):
            return items
    given = " and ".join(sorted({type(item).__name__ for item in items})) or "an empty list"
    raise InputError(f"Scans must be a folder, a file, a pattern or a list of them, not {given}.")


def _as_given(items: list[Scan | Volume]) -> Listing:
    scans = [item if isinstance(item, Scan) else Scan.of(item) for item in items]
    told, named = informative([s.person for s in scans]), people_named([s.name for s in scans])
    scans = [replace(scan, person=a or b) for scan, a, b in zip(scans, told, named, strict=True)]
    return Listing.given([Row(scan.name, scan=scan, kind=scan.kind) for scan in scans])


def _skipped(entry: Entry, root: tuple[str, ...], reason: str) -> Row:
    path = Path(*entry.path.parts[len(root) :]).as_posix()
    name = f"{path} (series {entry.number})" if entry.number else path
    return Row(name, entry.path, skipped=reason, series=entry.number)
