"""Short, distinct names for scans, and their natural order."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from .entry import Entry


def short_names(entries: Sequence[Entry]) -> list[str]:
    """Files' stems where those differ, and otherwise the parts of the paths that do."""
    stems = [entry.stem.casefold() for entry in entries if entry.stem]
    by_stem = len(set(stems)) == len(stems)
    paths = [
        (
            *entry.folder.parts,
            *filter(None, [entry.stem, entry.number and f"series-{entry.number}"]),
        )
        for entry in entries
    ]
    branches = defaultdict(set)
    for path in paths:
        for depth, part in enumerate(path):
            branches[path[:depth]].add(part)
    names = []
    for entry, path in zip(entries, paths, strict=True):
        telling = [part for depth, part in enumerate(path) if len(branches[path[:depth]]) > 1]
        names.append(entry.stem if by_stem and entry.stem else "_".join(telling) or path[-1])
    # What is left alike differs in its format.
    times = Counter(names)
    return distinct(
        name + entry.path.name[len(entry.stem) :] if times[name] > 1 and entry.stem else name
        for name, entry in zip(names, entries, strict=True)
    )


def distinct(names: Iterable[str]) -> list[str]:
    """Number the repeats. Case does not count, since outputs are named after scans."""
    result, times = [], Counter[str]()
    for name in names:
        # A name that is not valid Unicode could be neither shown nor saved.
        name = candidate = name.encode(errors="replace").decode()
        while times[candidate.casefold()]:
            times[name.casefold()] += 1
            candidate = f"{name}-{times[name.casefold()]}"
        times[candidate.casefold()] += 1
        result.append(candidate)
    return result


def natural_key(name: str) -> tuple[list[str | int], str]:
    """Sorts "scan2" before "scan10"."""
    parts = re.split(r"(\d+)", name.casefold())
    return [int(part) if place % 2 else part for place, part in enumerate(parts)], name
