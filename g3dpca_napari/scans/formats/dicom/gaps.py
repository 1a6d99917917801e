"""Tell missing slices from a series that was scanned with uneven spacing."""

from collections.abc import Sequence

import numpy as np

from ..header import Refused

_LONGEST_BRIDGE = 3  # missing slices in a row that are still filled in by interpolation


def remarks_on_gaps(heights: np.ndarray, numbers: Sequence[int]) -> tuple[str, ...]:
    """What to say of slices at these rising heights, with these instance numbers."""
    missing = _missing(np.diff(heights), np.diff(numbers))
    if missing.max(initial=0) > _LONGEST_BRIDGE:
        raise Refused(
            f"{missing.max()} slices in a row are missing. Copy or export the series again."
        )
    if not missing.any():
        return ()
    count = "1 missing slice was" if missing.sum() == 1 else f"{missing.sum()} missing slices were"
    return (f"{count} filled in by interpolation.",)


def _missing(gaps: np.ndarray, steps: np.ndarray) -> np.ndarray:
    """How many slices each gap lacks, given the `steps` of the numbering across them."""
    if len(gaps) < 2:
        return np.zeros(len(gaps), int)
    # Exports may number the slices afresh, but no protocol has one gap far wider than the next.
    beside = np.pad(gaps, 1)
    # In steps, since mypy takes minutes over nested numpy calls.
    neighbours: np.ndarray = np.maximum(beside[:-2], beside[2:])
    spans: np.ndarray = np.floor(gaps / neighbours + 0.25)
    if (steps > 0).all() or (steps < 0).all():
        numbered = abs(steps) // abs(steps).min()  # the volumes of a series may take turns
        measured: np.ndarray = np.round(gaps / float(np.median(gaps)))
        both: np.ndarray = np.minimum(numbered, measured)
        spans = np.maximum(spans, both)
    return np.maximum(spans - 1, 0).astype(int)
