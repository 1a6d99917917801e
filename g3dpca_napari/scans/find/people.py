"""Whose scan each path is, from the structure that the paths have together.

Paths are read from the left, and grouped for as long as what differs next still tells people apart.
What recurs from one person to the next does not: it is a kind or a visit.
"""

import statistics
from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from typing import NamedTuple

from .tokens import Role, Token

Key = tuple[Token, ...]


class Split(NamedTuple):
    person: Key
    before: list[Token]  # descriptions and visits that came before the person's last token
    after: list[Token]
    beside: list[Token]  # folders that only hold another version of the same scans


def split_paths(paths: Sequence[list[Token]], grids: Sequence[Hashable]) -> list[Split]:
    """`grids` are equal for scans whose headers give the same voxels in the same place."""
    beside = _version_folders(paths, grids)
    plain = [_identifying(tokens, own) for tokens, own in zip(paths, beside, strict=True)]
    cuts = [0] * len(paths)
    while _extend(cuts, plain):
        pass
    splits = []
    for tokens, own, cut, folders in zip(paths, plain, cuts, beside, strict=True):
        end = next((n + 1 for n, each in enumerate(tokens) if cut and each is own[cut - 1]), 0)
        before = [each for each in tokens[:end] if each.role in (Role.DESCRIPTION, Role.VISIT)]
        splits.append(Split(tuple(own[:cut]), before, tokens[end:], folders))
    return splits


def _identifying(tokens: list[Token], beside: list[Token]) -> list[Token]:
    """What could name a person. A folder's word that the file repeats after its number cannot."""
    numbers = [n for n, each in enumerate(tokens) if each.role is Role.NUMBER and not each.depth]
    ending = tokens[numbers[-1] + 1 :] if numbers else []
    return [
        each
        for each in tokens
        if each.role in (Role.WORD, Role.NUMBER) and not (each.depth and each in (*ending, *beside))
    ]


def _version_folders(paths: Sequence[list[Token]], grids: Sequence[Hashable]) -> list[list[Token]]:
    """The folders of files that plainly have namesakes of the same people in other folders.

    "ill/01" and "well/01" share only a count. Other numbers, or equal headers, tell more.
    """
    names = [tuple(each for each in tokens if not each.depth) for tokens in paths]
    folders = [
        [each for each in tokens if each.depth and each.role is Role.WORD] for tokens in paths
    ]
    places, grids_of, owners = defaultdict(set), defaultdict(set), defaultdict(set)
    for name, own, grid in zip(names, folders, grids, strict=True):
        if number := next((each.number for each in name if each.role is Role.NUMBER), ""):
            places[name].add(tuple(own))
            grids_of[name].add(grid)
            owners[grid].add(number)
    shared = {name for name, where in places.items() if len(where) > 1}
    if len(shared) < max(2, len({each for name in shared for each in places[name]})):
        return [[] for _ in paths]
    numbers = {next(each.number for each in name if each.role is Role.NUMBER) for name in shared}
    counts = [int(each) for each in numbers if each.isdecimal()]
    is_count = len(counts) == len(numbers) and max(counts) - min(counts) < 3 * len(counts)
    same = all(
        len(grids_of[name]) == 1 == len(owners[next(iter(grids_of[name]))]) for name in shared
    )
    linked = len(numbers) > 1 and (same or not is_count)
    return [
        own if linked and name in places else [] for name, own in zip(names, folders, strict=True)
    ]


def _extend(cuts: list[int], paths: Sequence[list[Token]]) -> bool:
    """Move each group's cut past its next fork, if that fork parts people. True if any moved."""
    groups: dict[Key, list[int]] = defaultdict(list)
    for n, (tokens, cut) in enumerate(zip(paths, cuts, strict=True)):
        groups[tuple(tokens[:cut])].append(n)
    rests = {key: [paths[n][len(key) :] for n in group] for key, group in groups.items()}
    spread = Counter(token for own in rests.values() for token in {t for rest in own for t in rest})
    forks = {key: fork for key, own in rests.items() if (fork := _fork(own)) is not None}
    branches = {key: {r[at] for r in rests[key] if len(r) > at} for key, at in forks.items()}
    widths = [sum(each.role is Role.NUMBER for each in own) for own in branches.values()]
    usual_width = statistics.median(widths or [0])

    def parts_people(key: Key, at: int) -> bool:
        if len(groups) == 1:
            return not any(each.label == "sub" and each.number for each in rests[key][0][:at])
        if any(each.counts_people for each in key):
            return False
        firsts = [
            next((t for t in rest[at:] if t.role is Role.NUMBER), None) for rest in rests[key]
        ]
        numbered = {each for each in firsts if each}
        if len({each.number for each in numbered}) > 1:
            # People outnumber sites, and are not counted from 0 as channels are.
            are_many = usual_width >= 2 * len(groups) and all(t.number.strip("0") for t in numbered)
            if are_many or any(each.counts_people for each in numbered):
                return True
            if not any(each.role is Role.NUMBER for each in key):  # as "AD" is before "01"
                is_outnumbered = len(groups) >= max(4, 2 * len(numbered))
                return not (is_outnumbered and key[-1].depth and all(t.label for t in numbered))
        own = branches[key]
        if len(own) < 2 or any(spread[each] > 1 for each in own):
            return False
        has_folder = key[-1].role is Role.NUMBER and all(t.depth < key[-1].depth for t in own)
        return not has_folder or len(own) >= len(groups)

    moved = [key for key, at in forks.items() if parts_people(key, at)]
    for key in moved:
        for n in groups[key]:
            cuts[n] = min(len(key) + forks[key] + 1, len(paths[n]))
    return bool(moved)


def _fork(paths: Sequence[list[Token]]) -> int | None:
    """The first place at which the paths differ."""
    places = range(max(map(len, paths)))
    return next(
        (at for at in places if len({tuple(each[at : at + 1]) for each in paths}) > 1), None
    )
