"""What is passed over: neither a subject nor a problem. Voxels check what only a name suggests."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from ...errors import InputError
from ...progress import Steps
from .. import formats
from ..formats.frames import read_alone
from ..formats.suffixes import split_suffix
from ..intensity import is_label_map, resembles_ct, subsample
from ..waiting import called
from . import vocabulary as terms
from .clues import Clues
from .entry import Entry
from .search import shared_folder

DERIVED = "another version of a scan, as BIDS keeps them"
MOST_GLANCES = 16  # at sorts of file that no word makes suspect
LOCALISER_FLATNESS = 8  # its slices are this many times wider than they are many

_BESIDE_RAW = ("derivatives", "sourcedata")
_RESULT = re.compile(r".*_(reconstruction|residual|prepared)|cores")


def derivatives_among(files: dict[Path, bool]) -> list[Path]:
    """The files of a BIDS tree's other versions, if its raw scans are there too."""
    depth = len(shared_folder(path.parent for path in files))
    derived = {
        path: None
        for path, chosen in files.items()
        if not chosen and not set(path.parts[depth:-1]).isdisjoint(_BESIDE_RAW)
    }
    return list(derived) if any(is_scan_file(p) for p in files if p not in derived) else []


def is_scan_file(path: Path) -> bool:
    return split_suffix(path.name)[1] in formats.SUFFIXES


def reasons_to_pass_over(
    entries: Sequence[Entry], files: dict[Path, bool]
) -> Steps[dict[Entry, str]]:
    """Pictures, copies, our own results and label maps, each unless nothing else is there."""
    reasons: dict[Entry, str] = {}

    def pass_over(found: dict[Entry, str]) -> list[Entry]:
        rest = [each for each in entries if each not in reasons and each not in found]
        if rest:
            reasons.update(found)
        return [each for each in entries if each not in reasons]

    with_volumes = {
        each.series.acquisition.study for each in entries if each.series and each.header
    }
    pictures = [
        each
        for each in entries
        if each.stray
        or (each.flat and each.series and each.series.acquisition.study in with_volumes)
    ]
    rest = pass_over(
        {each: "not a grey 3-D volume" for each in pictures if not files.get(each.path)}
    )
    rest = pass_over(_second_copies(rest))
    results = [each for each in rest if _is_result(each) and not files.get(each.path)]
    rest = pass_over(
        {each: "the cores that this program wrote" for each in results if each.count > 1}
    )
    rest = pass_over({each: "a result of this program" for each in results if each in rest})
    pass_over(dict.fromkeys((yield from _label_maps(rest)), "a mask or label map"))
    return reasons


def localisers_among(clues: Sequence[Clues]) -> list[Clues]:
    """By the header; or by a word, if it is flat or its person has another scan."""

    def is_named(each: Clues) -> bool:
        words = terms.words(
            f"{each.entry.stem or each.entry.path.name} {each.entry.tags.description}"
        )
        return any(map(terms.LOCALISER.fullmatch, words))

    def is_flat(each: Clues) -> bool:
        shape = each.entry.header.shape if each.entry.header else (1, LOCALISER_FLATNESS)
        return LOCALISER_FLATNESS * min(shape) <= max(shape)

    named = dict.fromkeys(filter(is_named, clues))
    scanned = {each.person for each in clues if each not in named}
    found = [
        each
        for each in clues
        if "LOCALIZER" in each.entry.tags.image_type
        or (each in named and (each.entry.series or each.person in scanned or is_flat(each)))
    ]
    return found if len(found) < len(clues) else []


def without_false_ct(clues: Sequence[Clues]) -> Steps[list[Clues]]:
    """In "CT_01", the letters may stand for controls."""
    named = [c for c in clues if c.contrast is terms.BY_NAME["ct"] and not c.entry.tags.modality]
    among_others = not all(each.contrast for each in clues)
    doubted = [each.entry for each in named if each.leading or among_others]
    is_ct = yield from _glance(
        doubted[:1], lambda data: resembles_ct(subsample(data).ravel()), True
    )
    wrong = set() if is_ct else set(doubted)
    return [
        replace(each, contrast=None, leading=False) if each.entry in wrong else each
        for each in clues
    ]


def _second_copies(entries: Sequence[Entry]) -> dict[Entry, str]:
    """Files that are another one, compressed."""
    firsts: dict[object, Entry] = {}
    copies = {}
    for entry in entries:
        uncompressed = re.sub(r"\.(gz|bz2)$", "", str(entry.path), flags=re.IGNORECASE)
        first = firsts.setdefault((uncompressed, entry.grid, entry.count), entry)
        if first is not entry and entry.stem:
            copies[entry] = f"a compressed copy of {first.path.name}"
    return copies


def _is_result(entry: Entry) -> bool:
    """Marked as ours, or named as `apply` names its results and lying beside their table."""
    return entry.tags.ours or bool(
        _RESULT.fullmatch(entry.stem) and (entry.folder / "results.csv").is_file()
    )


def _label_maps(entries: Sequence[Entry]) -> Steps[list[Entry]]:
    """Look at a few files of each sort that is named like a mask, or lies on another's grid."""
    depth = len(shared_folder(entry.folder for entry in entries))
    sorts: dict[str, list[Entry]] = defaultdict(list)
    for entry in entries:
        if entry.count == 1 and not (entry.header and entry.header.labels):
            path = "/".join([*entry.folder.parts[depth:], entry.stem, entry.tags.description])
            words = (re.sub(r"\d+", "#", w) if terms.is_number(w) else w for w in terms.words(path))
            sorts[" ".join(words)].append(entry)
    sharers = Counter(grid for own in sorts.values() for grid in {each.grid for each in own})
    named = [
        sort for sort in sorts if any(map(terms.MASK.fullmatch, re.findall(r"[^\W\d_]+", sort)))
    ]
    beside = [sort for sort, own in sorts.items() if sort not in named and sharers[own[0].grid] > 1]
    found = [entry for entry in entries if entry.header and entry.header.labels]
    for sort in (*named, *sorted(beside, key=lambda sort: -len(sorts[sort]))[:MOST_GLANCES]):
        own = sorts[sort]
        test = _is_mask if sort in named else is_label_map
        if (yield from _glance([*dict.fromkeys([*own[:2], own[-1]])], test, sort in named)):
            found += own
    return found


def _is_mask(data: np.ndarray) -> bool:
    return is_label_map(data) or not data.any()  # somebody has no lesion


def _glance(
    entries: Sequence[Entry], test: Callable[[np.ndarray], bool], unread: bool
) -> Steps[bool]:
    """Whether the voxels of all these pass the test. `unread` answers for a damaged file."""

    def passes(entry: Entry) -> bool:
        try:
            return test(read_alone(entry.header, "", 0, "", None).data) if entry.header else unread
        except InputError:
            return unread

    return (yield from called("Looking at the files", all, map(passes, entries)))
