"""Counts and lists in a sentence."""

from collections.abc import Sequence

LISTED = 5  # names in a sentence


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def census(persons: Sequence[str], noun: str = "scan") -> str:
    """Such as "6 scans of 3 people", from each scan's person."""
    return f"{counted(len(persons), noun)} of {counted(len(set(persons)), 'person', 'people')}"


def some_of(names: Sequence[str]) -> str:
    more = f" and {len(names) - LISTED:,} more" if len(names) > LISTED else ""
    return ", ".join(names[:LISTED]) + more
