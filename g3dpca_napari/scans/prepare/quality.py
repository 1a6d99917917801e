"""Which scans cannot be modelled, and which only deserve a note."""

from collections.abc import Sequence

from ..find.vocabulary import contrast_of
from ..formats.units import SUV
from ..register.agreement import is_far_below
from ..register.members import Registration
from ..scan import Scan
from .flags import Code, Flag
from .measure import Measurement
from .preparation import Preparation
from .scaling import levels_of, unit_of

ODD_SIZE = 0.62  # beside a model; a scan of something else tends to shrink or grow to fit
# Units differ by a factor of ten or more, and a tracer's uptake between people by about three.
OTHER_GAIN = 5.0
OTHER_OFFSET = 0.6  # of the step from dark to bright tissue, which for CT is about 1,000 HU
MOSTLY = 0.5


def redundant(scans: Sequence[Scan], measurements: Sequence[Measurement]) -> dict[int, Flag]:
    """Scans that their own voxels rule out: blanks, duplicates, and label maps among images."""
    has_images = any(each.intensity.resembles not in ("labels", "blank") for each in measurements)
    flags = {}
    originals: dict[str, int] = {}
    for n, each in enumerate(measurements):
        original = originals.setdefault(each.digest, n)
        if each.intensity.resembles == "blank":
            flags[n] = Flag(Code.BLANK)
        elif each.intensity.resembles == "labels" and has_images:
            flags[n] = Flag(Code.LABELS)
        elif original != n:
            flags[n] = Flag(Code.DUPLICATE, (scans[original].name,))
    return flags


def misplaced(found: Registration, like: Preparation) -> Flag | None:
    """Why the scan does not fit the template, if it does not."""
    own, usual = found.agreement, like.usual
    if own.lacks_coverage(usual):
        return Flag(Code.MISSING, (own.coverage,))
    if like.registered and found.lacks_detail(usual):
        return Flag(Code.MISALIGNED, (own.detail, usual.detail))
    if like.registered and own.lacks_outline(usual):
        return Flag(Code.OUTLINE, (own.outline, usual.outline))
    return None


def in_other_units(scan: Scan, measurement: Measurement, like: Preparation) -> Flag | None:
    unit = unit_of(scan, measurement.intensity)
    if unit and like.unit and unit.casefold() != like.unit.casefold():
        return Flag(Code.SUV if SUV in (unit, like.unit) else Code.UNIT, (unit, like.unit))
    if scan.frame or not like.levels:  # the frames of a series may well brighten
        return None
    own, usual = levels_of(measurement.intensity, like.scaled)[1:], like.levels[1:]
    shifts = [(a - b) / (usual[1] - usual[0]) for a, b in zip(own, usual, strict=True)]
    is_shifted = min(shifts) > OTHER_OFFSET or max(shifts) < -OTHER_OFFSET
    gain = max(map(abs, own)) / max(map(abs, usual))
    is_multiplied = not 1 / OTHER_GAIN < gain < OTHER_GAIN
    # With no background in view, a gain cannot be told from a shift; and CT has no gain.
    if (like.unit == "HU" and is_shifted) or (
        like.unit != "HU" and (is_multiplied or (is_shifted and measurement.intensity.surrounded))
    ):
        return Flag(Code.LEVELS, (*own, *usual))
    return None


def unlike_model(scan: Scan, found: Registration, like: Preparation) -> Flag | None:
    own, usual = (kind.partition(" ")[0] for kind in (scan.kind, like.kind))
    if own != usual and contrast_of((own.lower(),)) and contrast_of((usual.lower(),)):
        return Flag(Code.KIND, (own, usual))
    size = found.transform.size
    return None if ODD_SIZE < size < 1 / ODD_SIZE else Flag(Code.SIZE, (size,))


def notes_on(found: Registration, like: Preparation) -> list[Flag]:
    """For a scan that stays."""
    own, usual, notes = found.agreement, like.usual, []
    if own.coverage < MOSTLY:
        notes.append(Flag(Code.PARTIAL, (own.coverage,)))
    if like.registered and is_far_below(own.correlation, usual.correlation):
        notes.append(Flag(Code.UNUSUAL, (own.correlation, usual.correlation)))
    return notes
