"""What can be said against a scan, or about it. This is the one place where it becomes words."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import Enum


class Code(Enum):
    """Each value is a reason to leave the scan out, or "" for a mere note, and then its words."""

    BLANK = "blank", "It is blank: every voxel has the same value."
    DUPLICATE = "a duplicate", "It is a duplicate of {}."
    LABELS = "a mask or label map", "It is a mask or label map: whole numbers in flat patches."
    MISSING = "mostly missing", "It is mostly missing: it covers {:.0%} of what is modelled."
    MISALIGNED = (
        "misaligned or of another kind",
        "Its alignment failed, or it is of another kind: its match in detail is {:z.2f}, where "
        "{:.2f} is usual.",
    )
    OUTLINE = (
        "of another kind",
        "It is of another kind, as a stripped brain is among heads: its outline's match is {:.2f}, "
        "where {:.2f} is usual.",
    )
    SIZE = "misaligned", "Its alignment may have failed: it seems {:.2f} times the model's size."
    KIND = "of another kind", "It is a {} scan, and the model is of {} scans."
    UNIT = "in other units", "It is in other units: {}, where the rest are in {}."
    SUV = (
        "in other units",
        "It is in other units: {}, where the rest are in {}. SUV is not computed.",
    )
    LEVELS = (
        "in other units",
        "It seems to be in other units: its dark and bright tissue are at {:.3g} and {:.3g}, where "
        "{:.3g} and {:.3g} are usual.",
    )
    PARTIAL = "", "It covers only {:.0%} of what is modelled, and the rest is filled in."
    UNUSUAL = "", "It is well aligned, but unusual: its match is {:z.2f}, where {:.2f} is usual."
    REPEAT = "", "It counts as one person with {}, since their fine detail matches by {:.2f}."
    LIKENESS = (
        "",
        "Its fine detail matches that of {} by {:.2f}, as one person's would, but the table says "
        "that they are two people.",
    )
    MIRRORED = "", "Its file does not tell left from right, so it may be mirrored."

    def __init__(self, reason: str, words: str) -> None:
        self.reason, self.words = reason, words


@dataclass(frozen=True)
class Flag:
    code: Code
    figures: tuple[float | str, ...] = ()

    @property
    def leaves_out(self) -> bool:
        return bool(self.code.reason)

    def __str__(self) -> str:
        return self.code.words.format(*self.figures)


def in_words(flags: Iterable[Flag]) -> str:
    return " ".join(map(str, flags))
