"""Who is who, once the voxels have checked what the names said."""

from collections.abc import Sequence

from ..register.repeats import Repeat
from ..scan import Scan
from .flags import Code, Flag


def persons_of(
    scans: Sequence[Scan], digests: Sequence[str], repeats: Sequence[Repeat]
) -> tuple[list[str], list[tuple[int, Flag]]]:
    """A key for each scan's person, and a note on each scan that its voxels tie to another."""
    joined: dict[str, str] = {}

    def key(n: int) -> str:
        own = scans[n].person or scans[n].name
        while own in joined:
            own = joined[own]
        return own

    stated = {scan.person for scan in scans if scan.stated}

    def join(first: int, second: int) -> None:
        kept, dropped = sorted((key(first), key(second)), key=lambda each: each not in stated)
        if kept != dropped:
            joined[dropped] = kept

    originals: dict[str, int] = {}
    for n, digest in enumerate(digests):
        join(originals.setdefault(digest, n), n)
    notes = []
    ordered = sorted((min(a, b), max(a, b), score) for a, b, score in repeats)
    for first, second, likeness in ordered:
        if key(first) != key(second):
            are_apart = {key(first), key(second)} <= stated
            code = Code.LIKENESS if are_apart else Code.REPEAT
            notes.append((second, Flag(code, (scans[first].name, likeness))))
            if not are_apart:
                join(first, second)
    return [key(n) for n in range(len(scans))], notes
