"""Numbers as the dock, the command and the report write them."""

from math import floor, log2, log10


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
