"""Counts, lists and numbers as the dock, the command and the report write them."""

from collections.abc import Sequence
from math import floor, log2, log10
from typing import Any

LISTED = 5  # names in a sentence


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def census(persons: Sequence[str], noun: str = "scan") -> str:
    """Such as "6 scans of 3 people", from each scan's person."""
    return f"{counted(len(persons), noun)} of {counted(len(set(persons)), 'person', 'people')}"


def some_of(names: Sequence[str]) -> str:
    more = f" and {len(names) - LISTED:,} more" if len(names) > LISTED else ""
    return ", ".join(names[:LISTED]) + more


def times(numbers: Any) -> str:
    """Ranks or a shape as people write them: 50×50×15."""
    return "×".join(
        f"{number:.3g}" if isinstance(number, float) else str(number) for number in numbers
    )


def figure(value: float | None, digits: int = 4) -> str:
    """A measured number, never with an exponent. None is one that is still being computed."""
    if value is None:
        return "…"
    if not value:
        return "0"
    return f"{value:.{max(0, digits - 1 - floor(log10(abs(value))))}f}"


def share(part: float, whole: float) -> str:
    percent = 100 * part / whole
    return f"{percent:.1f} %" if percent >= 0.1 else "under 0.1 %"


def memory(size: float) -> str:
    power = min(3, int(log2(max(size, 1)) // 10))
    value = size / 1024**power
    number = f"{value:,.0f}" if value >= 10 or not power else f"{value:.1f}"
    return f"{number} {('B', 'KiB', 'MiB', 'GiB')[power]}"


def p_value(p: float) -> str:
    return f"p = {figure(p, 2)}"


def group_name(group: object) -> str:
    return f"{group:g}" if isinstance(group, float) else str(group)
