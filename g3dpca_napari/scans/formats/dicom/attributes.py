"""The values of a DICOM header's attributes, which may be absent, empty or kept frame by frame."""

from typing import Any

from pydicom.multival import MultiValue

Vector = tuple[float, ...]


def holders(data: Any, group: str, classic: Any) -> list[Any]:
    """What holds a functional group's attributes in enhanced DICOM, or else `classic`."""
    found = [classic]
    for groups in ("SharedFunctionalGroupsSequence", "PerFrameFunctionalGroupsSequence"):
        found = [item[group][0] for item in data.get(groups) or () if item.get(group)] or found
    return found


def by_frame(data: Any, group: str, keyword: str, classic: Any) -> tuple[Vector, ...]:
    """An attribute of each frame, or just one where the frames share it."""
    found = (values(holder.get(keyword)) for holder in holders(data, group, classic))
    return tuple(tuple(map(float, each)) for each in found if each)


def one_a_frame(found: tuple[Vector, ...], frames: int, default: Vector) -> tuple[Vector, ...]:
    return found if len(found) == frames else (found[0] if found else default,) * frames


def picked(each_frame: tuple[Any, ...], frames: tuple[int, ...]) -> tuple[Any, ...]:
    """The values of some frames, or the one value that all share."""
    return tuple(each_frame[n] for n in frames) if len(each_frame) > 1 else each_frame


def values(value: Any) -> list[Any]:
    if value is None or value == "":
        return []
    return list(value) if isinstance(value, list | MultiValue) else [value]


def number(data: Any, keyword: str) -> float:
    return float(next(iter(values(data.get(keyword))), 0))


def text(data: Any, keyword: str) -> str:
    return str(data.get(keyword) or "").strip()
