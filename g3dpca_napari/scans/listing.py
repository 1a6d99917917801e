"""What a search found: scans by kind, and what is not among them."""

from dataclasses import dataclass, field

from ..errors import InputError
from . import limits
from .scan import Scan
from .vocabulary import MR, contrast_of, words

EVERY_KIND = "all"


class AmbiguousVolume(InputError):
    """Files hold several volumes, and nothing says which. `count` is the fewest that any has."""

    def __init__(self, message: str, count: int) -> None:
        super().__init__(message, count)
        self.count = count

    def __str__(self) -> str:
        return str(self.args[0])


@dataclass(frozen=True)
class Listing:
    """The result of `discover`. Names are distinct within a kind."""

    scans: tuple[Scan, ...]  # of every kind
    problems: dict[str, str]  # a short label for each bad file, and the full message
    passed_over: dict[str, str]  # masks, localisers and the like, and why
    kinds: dict[str, int]  # with their counts, likeliest first
    ambiguous: dict[str, tuple[str, int]] = field(default_factory=dict)  # kinds that need an index
    problem_contrasts: dict[str, str] = field(default_factory=dict)  # where a bad file's is known

    def of_kind(self, kind: str | None) -> tuple[Scan, ...]:
        """The scans of one kind. None will do if there is only one, and "all" mixes them."""
        chosen = self._chosen(kind)
        for name in chosen:
            if name in self.ambiguous:
                raise AmbiguousVolume(*self.ambiguous[name])
        scans = tuple(scan for scan in self.scans if len(self.kinds) == 1 or scan.kind in chosen)
        if len(scans) > limits.MAX_SCANS:
            raise InputError(
                f"There are {len(scans):,} scans, and the limit of a cohort is "
                f"{limits.MAX_SCANS:,}. Choose fewer."
            )
        return scans

    def problems_of(self, kind: str | None) -> dict[str, str]:
        """`problems`, without the files whose names show them to be of another contrast."""
        contrasts = {name.partition(" ")[0] for name in self._chosen(kind)}
        if kind is None or kind.lower() == EVERY_KIND or contrasts & {"", MR.name}:
            return self.problems
        return {
            label: message
            for label, message in self.problems.items()
            if self.problem_contrasts.get(label, "") in ("", *contrasts)
        }

    def _chosen(self, kind: str | None) -> list[str]:
        listed = ", ".join(f"{name or 'unnamed'} ({n})" for name, n in self.kinds.items())
        if kind is None and len(self.kinds) > 1:
            raise InputError(
                f"These scans are of several kinds: {listed}. "
                f'Choose one, as in kind="{next(iter(self.kinds))}".'
            )
        if kind is None or kind.lower() == EVERY_KIND or not self.kinds:
            return list(self.kinds)
        # "T1" and "mprage" are other words for "T1w".
        synonym = contrast_of(words(kind)) if len(words(kind)) == 1 else None
        for wanted in (kind, synonym.name if synonym else kind):
            if found := [name for name in self.kinds if name.lower() == wanted.lower()]:
                return found
        raise InputError(
            f'No scan is of kind "{kind}". These are: {listed}. '
            + ("Choose one of them." if len(self.kinds) > 1 else "Leave `kind` out.")
        )
