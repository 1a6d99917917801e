"""Sort scans into kinds, so that a cohort never mixes contrasts or versions of one scan."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from itertools import count, permutations

from . import vocabulary as terms
from .clues import Clues
from .vocabulary import Words

OTHER = "other"
_NOT_ANATOMY = ("bold", "dwi", "asl", "sbref", "fieldmap")


def sort_into_kinds(scans: Sequence[Clues]) -> dict[str, list[Clues]]:
    """Each kind's name and scans, likeliest first."""
    kinds: list[tuple[str, str, list[Clues]]] = []
    for contrast, members in _by_contrast(scans).items():
        variants = _grouped(members, lambda scan: scan.variant)
        for variant, versions in sorted(variants.items(), key=lambda pair: len(pair[0])):
            for place, images in enumerate(_by_tail(versions)):
                detail = [variant if len(variants) > 1 else ""]
                if place or not contrast:
                    detail.append(_tail_name(images, versions, place))
                named = contrast if any(map(_contrast_name, images)) else ""
                for series, kind in sorted(_grouped(images, _is_series).items()):
                    mixed = series and len(kind) < len(images)
                    kinds.append((named, " ".join(filter(None, detail + ["4-D"] * mixed)), kind))
    if len(kinds) == 1:
        return {kinds[0][0]: kinds[0][2]}

    most = max((_people(kind) for *_, kind in kinds), default=0)

    def unlikeliness(item: tuple[str, str, list[Clues]]) -> tuple[int, ...]:
        contrast, _, kind = item
        favourites = (*terms.FAVOURITES, contrast)
        return _is_series(kind[0]), 2 * _people(kind) < most, favourites.index(contrast)

    result: dict[str, list[Clues]] = {}
    for contrast, suffix, kind in sorted(kinds, key=unlikeliness):
        name = " ".join(dict.fromkeys(f"{contrast} {suffix}".split())) or OTHER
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
            if name not in (vague, "", *_NOT_ANATOMY) and _could_be(groups.get(vague, []), members)
        ]
        if len(hosts) == 1 and not _side_by_side(groups[vague], groups[hosts[0]]):
            groups[hosts[0]] += groups.pop(vague)
    return groups


def _could_be(vague: list[Clues], known: list[Clues]) -> bool:
    """Whether `vague` scans could have the contrast of the `known`."""
    if not {*map(_is_series, vague)} & {*map(_is_series, known)}:
        return False
    if all(each.leading for each in known):  # "T1/01" and "perfusion/01"
        return False
    return not (vague[0].contrast and known[0].contrast and known[0].contrast.calibrated)


def _side_by_side(vague: list[Clues], known: list[Clues]) -> bool:
    """Whether a subject has one of each, as with "01" and "01_T2"."""

    def place(scan: Clues) -> tuple[Hashable, Words]:
        return scan.visit, () if scan.sure else _without_contrast(scan.tail)

    return not {*map(place, vague)}.isdisjoint(map(place, known))


def _without_contrast(tail: Words) -> Words:
    return tuple(word for word in tail if not terms.contrast_of_word(word))


def _by_tail(scans: list[Clues]) -> list[list[Clues]]:
    """Part the images that subjects have side by side, such as "01_arterial" and "01_venous".

    Words that no subject has together, such as "_male" and "_female", stay in one kind.
    """
    by_tail = _grouped(scans, lambda scan: scan.tail)
    subjects = _grouped(scans, lambda scan: scan.visit).values()
    spread = Counter(tail for own in subjects for tail in {scan.tail for scan in own})
    rivals: dict[Words, set[Words]] = defaultdict(set)
    for own in subjects:
        tails = {scan.tail for scan in own}
        # Words after a number may be anything, such as first names, until they recur.
        settled = (
            tails
            if any(scan.sure for scan in own)
            else {tail for tail in tails if spread[tail] > 1}
        )
        for one, other in permutations(settled, 2):
            rivals[one].add(other)
        for tail in tails:
            plain = tuple(word for word in tail if not terms.PROCESSED.fullmatch(word))
            if plain != tail and plain in tails:
                rivals[tail].add(plain)
                rivals[plain].add(tail)

    def plainness(tail: Words) -> tuple[object, ...]:
        first = by_tail[tail][0]
        vague = _contrast_name(first) in ("", terms.MR.name)
        processed = any(map(terms.PROCESSED.fullmatch, tail))
        slices = first.entry.header.shape[2] if first.entry.series and first.entry.header else 0
        return vague, processed, -spread[tail], -slices, len(tail), tail

    places: dict[Words, int] = {}
    for tail in sorted(by_tail, key=plainness):
        taken = {places.get(rival) for rival in rivals[tail]}
        places[tail] = next(place for place in count() if place not in taken)
    kinds = _grouped(scans, lambda scan: places[scan.tail])
    return [kinds[place] for place in sorted(kinds)]


def _tail_name(scans: list[Clues], among: list[Clues], place: int) -> str:
    """The words that set a kind apart. Those of a DICOM description are never shown."""
    tails = Counter(scan.tail for scan in scans if not scan.entry.series)
    tail, times = tails.most_common(1)[0] if tails else ((), 0)
    words = _without_contrast(tail)
    own = [word for word in words if not all(word in scan.tail for scan in among)]
    if words and 2 * times > len(scans):
        return " ".join(own or words)
    return str(place + 1) if place else ""


def _people(scans: list[Clues]) -> int:
    return len({scan.person or scan for scan in scans})


def _contrast_name(scan: Clues) -> str:
    return scan.contrast.name if scan.contrast else ""


def _is_series(scan: Clues) -> bool:
    return scan.entry.count > 1


def _grouped[Key: Hashable](
    scans: Iterable[Clues], key: Callable[[Clues], Key]
) -> dict[Key, list[Clues]]:
    groups: dict[Key, list[Clues]] = {}
    for scan in scans:
        groups.setdefault(key(scan), []).append(scan)
    return groups
