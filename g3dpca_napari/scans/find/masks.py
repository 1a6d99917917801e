"""Find which mask is whose."""

import os
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ...errors import InputError
from ...progress import Steps
from ..formats.canonical import VoxelSize
from ..scan import Scan
from ..volume import Volume
from .clues import gather
from .entries import read_entries
from .rows import rows_of
from .search import Search, shared_folder
from .tokens import Role, Token, tokens_of


def masks_of(
    scans: Sequence[Scan], source: Any, voxel_size: VoxelSize
) -> Steps[dict[str, Scan | Volume]]:
    """Each subject's mask in a folder or a list, by the subject's name."""
    items = source if isinstance(source, list) else [source]
    search, own = Search(), {file for scan in scans for file in scan.files}
    yield from search.add(each for each in items if not isinstance(each, Volume))
    entries = yield from read_entries({p: c for p, c in search.files.items() if p not in own})
    if errors := [str(each.error) for each in entries if each.error and not each.stray]:
        raise InputError(" ".join(errors))
    picked = [(c, 0, c.entry.stem) for c in gather([each for each in entries if each.header])]
    masks: list[Any] = [row.scan for row in rows_of("", picked, voxel_size, frames=False)]
    masks += [each for each in items if isinstance(each, Volume)]
    pairs = _paired(scans, masks) if masks else {}
    if not pairs and isinstance(source, list) and len(items) == len(masks) == len(scans):
        place = {os.path.abspath(e): n for n, e in enumerate(items) if not isinstance(e, Volume)}  # noqa: PTH100
        masks.sort(
            key=lambda each: (
                place.get(str(each.files[0]), 0) if isinstance(each, Scan) else items.index(each)
            )
        )
        pairs = {scan.name: mask for scan, mask in zip(scans, masks, strict=True)}
    if not pairs:
        raise InputError(
            f"None of the region's {len(masks)} masks is named like a scan, such as "
            f"{scans[0].name}. Give each the name or number of its scan."
        )
    return pairs


def _paired(scans: Sequence[Scan], masks: Sequence[Scan | Volume]) -> dict[str, Scan | Volume]:
    """A mask is of the scan whose numbers it starts with, and with which it shares most words."""
    files = [each.files[0] for each in (*scans, *masks) if isinstance(each, Scan) and each.files]
    root = len(shared_folder(each.parent for each in files))
    theirs, by_first = _telling(scans, root), defaultdict(list)
    for n, tokens in enumerate(theirs):
        by_first[tuple(_numbers(tokens)[:1])].append(n)
    claims = defaultdict(list)
    for mask, tokens in zip(masks, _telling(masks, root), strict=True):
        shape = mask.data.shape if isinstance(mask, Volume) else mask.shape
        scores = {}
        for n in by_first[tuple(_numbers(tokens)[:1])]:
            numbers = list(zip(_numbers(tokens), _numbers(theirs[n]), strict=False))
            words = len({t.label for t in tokens} & {t.label for t in theirs[n]})
            if all(a == b for a, b in numbers) and (numbers or words):
                scores[n] = len(numbers), words, shape == scans[n].shape
        if scores:
            claims[n := max(scores, key=scores.__getitem__)].append((scores[n], mask))
    pairs = {}
    for n, own in claims.items():
        first, *rivals = [mask for score, mask in own if score == max(score for score, _ in own)]
        if rivals:
            raise InputError(
                f"Both {first.name} and {rivals[0].name} could be the mask of {scans[n].name}. "
                "Give the region a list or a pattern with one mask for each scan."
            )
        pairs[scans[n].name] = first
    return pairs


def _telling(images: Sequence[Scan | Volume], root: int) -> list[list[Token]]:
    """The tokens of each path, without those that all of them have."""

    def path(image: Scan | Volume) -> tuple[str, ...]:
        files: Sequence[Path] = getattr(image, "files", ())
        return (*(files[0].parts[root:-1] if files else ()), image.name)

    paths = [
        [t for t in own if t.role is not Role.DESCRIPTION]
        for own in tokens_of([*map(path, images)])
    ]
    common = set(paths[0]).intersection(*paths) if len(paths) > 1 else set()
    return [[each for each in dict.fromkeys(own) if each not in common] for own in paths]


def _numbers(tokens: Sequence[Token]) -> list[str]:
    return [each.number.lstrip("0") for each in tokens if each.number]
