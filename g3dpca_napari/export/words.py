"""Numbers as the dock, the command and the report write them."""

import numpy as np


def figure(value: float | None, digits: int = 4) -> str:
    """A measured number, never with an exponent. None is one that is still being computed."""
    if value is None:
        return "…"
    text = np.format_float_positional(value, digits, unique=False, fractional=False)
    return text.rstrip(".") if value else "0"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def share(part: float, whole: float) -> str:
    percent = 100 * part / whole
    return f"{percent:.1f} %" if percent >= 0.1 else "under 0.1 %"


def memory(size: float) -> str:
    power = min(3, int(np.log2(max(size, 1)) // 10))
    value = size / 1024**power
    number = f"{value:,.0f}" if value >= 10 or not power else f"{value:.1f}"
    return f"{number} {('B', 'KiB', 'MiB', 'GiB')[power]}"
