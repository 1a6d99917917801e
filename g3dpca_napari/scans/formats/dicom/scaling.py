"""How a DICOM file's stored numbers become values, and in what unit."""

from typing import Any, NamedTuple

from ..units import UNSPECIFIED, known_unit
from .attributes import Vector, by_frame, holders, number, one_a_frame, picked, text

_RESCALE = "PixelValueTransformationSequence"
_REAL_WORLD = "RealWorldValueMappingSequence"


class Scaling(NamedTuple):
    slopes: Vector  # of each frame
    intercepts: Vector
    unit: str

    def of(self, frames: tuple[int, ...]) -> Scaling:
        return Scaling(picked(self.slopes, frames), picked(self.intercepts, frames), self.unit)


def scaling_of(data: Any, frames: int) -> Scaling:
    """The file's rescaling, or if that does nothing, its mapping to real-world values."""

    def each(group: str, keyword: str, classic: Any, default: float) -> Vector:
        found = one_a_frame(by_frame(data, group, keyword, classic), frames, (default,))
        return tuple(own[0] for own in found)

    slopes = tuple(slope or 1.0 for slope in each(_RESCALE, "RescaleSlope", data, 1.0))
    intercepts = each(_RESCALE, "RescaleIntercept", data, 0.0)
    unit = text(data, "Units") or text(holders(data, _RESCALE, data)[0], "RescaleType")
    [mapping, *_] = holders(data, _REAL_WORLD, _first(data, _REAL_WORLD))
    # PET stays in its `Units`, or the slices whose slope happens to be 1 would turn to SUV.
    as_stored = {*slopes} == {1} and not any(intercepts) and "Units" not in data
    if as_stored and "RealWorldValueSlope" in mapping:
        slopes = each(_REAL_WORLD, "RealWorldValueSlope", mapping, 1.0)
        intercepts = each(_REAL_WORLD, "RealWorldValueIntercept", mapping, 0.0)
        unit = text(_first(mapping, "MeasurementUnitsCodeSequence"), "CodeValue")
    modality = text(data, "Modality").upper()
    unit = known_unit(unit) or (UNSPECIFIED if unit and modality == "CT" else "")
    # MONOCHROME1 shows low numbers as white. Numbers that measure something stay as they are.
    is_measured = unit or modality in ("CT", "PT", "NM")
    if text(data, "PhotometricInterpretation") == "MONOCHROME1" and not is_measured:
        top = -1 if number(data, "PixelRepresentation") else 2 ** number(data, "BitsStored") - 1
        intercepts = tuple(b + a * top for a, b in zip(slopes, intercepts, strict=True))
        slopes = tuple(-slope for slope in slopes)
    return Scaling(slopes, intercepts, unit)


def _first(data: Any, sequence: str) -> Any:
    return (data.get(sequence) or [{}])[0]
