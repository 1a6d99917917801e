"""Sort scans into kinds, so that a cohort never mixes contrasts or versions of one scan."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from itertools import count, permutations
from typing import TypeVar

from . import vocabulary as terms
from .clues import Clues

Key = TypeVar("Key", bound=Hashable)
Tail = tuple[str, ...]

OTHER = "other"


def sort_into_kinds(scans: Sequence[Clues]) -> dict[str, list[Clues]]:
    """Each kind's name and scans, likeliest first."""
    kinds: list[tuple[str, str, list[Clues]]] = []
    for contrast, members in _by_contrast(scans).items():
        variants = _grouped(members, lambda scan: scan.variant)
        for variant, versions in sorted(variants.items(), key=lambda pair: len(pair[0])):
            for place, images in enumerate(_by_tail(versions)):
                detail = [variant if len(variants) > 1 else ""]
                if place or not contrast:
                    detail.append(_tail_name(images, place))
                named = contrast if any(map(_contrast_name, images)) else ""
                for series, kind in sorted(_grouped(images, _is_series).items()):
                    mixed = series and len(kind) < len(images)
                    kinds.append((named, " ".join(filter(None, detail + ["4-D"] * mixed)), kind))
    if len(kinds) == 1:
        return {kinds[0][0]: kinds[0][2]}

    most = max(len(kind) for *_, kind in kinds)

    def unlikeliness(item: tuple[str, str, list[Clues]]) -> tuple[int, ...]:
        contrast, _, kind = item
        favourites = (*terms.FAVOURITES, contrast)
        return _is_series(kind[0]), 2 * len(kind) < most, favourites.index(contrast)

    result: dict[str, list[Clues]] = {}
    for contrast, suffix, kind in sorted(kinds, key=unlikeliness):
        name = f"{contrast} {suffix}".strip() or OTHER
        names = (f"{name} {n}" if n > 1 else name for n in count(1))
        result[next(n for n in names if n.lower() not in map(str.lower, result))] = kind
    return result


def _by_contrast(scans: Sequence[Clues]) -> dict[str, list[Clues]]:
    """Scans that tell no contrast join the others, if those all have the same one."""
    groups = _grouped(scans, _contrast_name)
    for vague in (terms.MR.name, ""):
        hosts = [
            name
            for name, members in groups.items()
            if name not in (vague, "")
            and {*map(_is_series, members)} & {*map(_is_series, groups.get(vague, ()))}
            and not (vague and members[0].contrast and members[0].contrast.calibrated)
            and name not in ("bold", "dwi", "asl", "sbref", "fieldmap")
        ]
        if len(hosts) == 1:
            groups[hosts[0]] += groups.pop(vague)
    return groups


def _by_tail(scans: list[Clues]) -> list[list[Clues]]:
    """Part the images that subjects have side by side, such as "01_arterial" and "01_venous".

    Tails that no subject has together, such as "_male" and "_female", stay in one kind.
    """
    by_tail = _grouped(scans, lambda scan: scan.tail)
    subjects = _grouped(scans, lambda scan: scan.subject).values()
    spread = Counter(tail for own in subjects for tail in {scan.tail for scan in own})
    rivals: dict[Tail, set[Tail]] = defaultdict(set)
    for own in subjects:
        tails = {scan.tail for scan in own}
        # Words after a number may be anything, such as first names, until they recur.
        settled = tails if own[0].sure else {tail for tail in tails if spread[tail] > 1}
        for one, other in permutations(settled, 2):
            rivals[one].add(other)
        for tail in tails:
            plain = tuple(word for word in tail if not terms.PROCESSED.fullmatch(word))
            if plain != tail and plain in tails:
                rivals[tail].add(plain)
                rivals[plain].add(tail)

    def plainness(tail: Tail) -> tuple[object, ...]:
        first = by_tail[tail][0]
        vague = _contrast_name(first) in ("", terms.MR.name)
        processed = any(map(terms.PROCESSED.fullmatch, tail))
        slices = first.entry.header.shape[2] if first.entry.series and first.entry.header else 0
        return vague, processed, -spread[tail], -slices, len(tail), tail

    places: dict[Tail, int] = {}
    for tail in sorted(by_tail, key=plainness):
        taken = {places.get(rival) for rival in rivals[tail]}
        places[tail] = next(place for place in count() if place not in taken)
    kinds = _grouped(scans, lambda scan: places[scan.tail])
    return [kinds[place] for place in sorted(kinds)]


def _tail_name(scans: list[Clues], place: int) -> str:
    """The words that set a kind apart. Those of a DICOM description are never shown."""
    tails = Counter(scan.tail for scan in scans if not scan.entry.series)
    tail, times = tails.most_common(1)[0] if tails else ((), 0)
    words = [word for word in tail if not terms.contrast_of_word(word)]
    if words and 2 * times > len(scans):
        return " ".join(words)
    return str(place + 1) if place else ""


def _contrast_name(scan: Clues) -> str:
    return scan.role or (scan.contrast.name if scan.contrast else "")


def _is_series(scan: Clues) -> bool:
    return bool(scan.entry.header and scan.entry.header.count > 1)


def _grouped(scans: Iterable[Clues], key: Callable[[Clues], Key]) -> dict[Key, list[Clues]]:
    groups: dict[Key, list[Clues]] = {}
    for scan in scans:
        groups.setdefault(key(scan), []).append(scan)
    return groups
