"""Make an entry of each DICOM series, and blame damaged files on the series they belong to."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from ...errors import InputError
from ...progress import Progress, Steps
from ..formats import dicom
from ..formats.header import Refused, blamed_on
from .entry import Entry

if TYPE_CHECKING:
    from ..formats.dicom.series import Series


def dicom_entries(paths: list[Path], unknown: list[Path]) -> Steps[list[Entry]]:
    """`paths` start as DICOM does. The `unknown` files do not, but may be slices gone bad."""
    damaged = [path for path in unknown if path.suffix.lower() in dicom.SUFFIXES]
    if not paths:
        return [_damaged_entry(path) for path in damaged]

    from ..formats.dicom.images import ImageReader
    from ..formats.dicom.series import group

    reader, images = ImageReader(), []
    for done, path in enumerate(paths):
        yield Progress("Reading DICOM headers", done, len(paths))
        try:
            images += reader.read(path)
        except Refused:
            damaged.append(path)
    by_folder, by_pattern = defaultdict(list), defaultdict(list)
    for series in group(images):
        by_folder[series.folder].append(series)
        for pattern in {_pattern(image.path) for image in series.images}:
            by_pattern[pattern].append(series)

    # A file that is named like a series' slices, but is not DICOM, is one of them gone bad.
    damaged += [path for path in unknown if _pattern(path) in by_pattern]
    entries, spoilt = [], {}
    for path in dict.fromkeys(damaged):
        if len(owners := by_pattern.get(_pattern(path), [])) == 1:
            spoilt[id(owners[0])] = path
        else:
            entries.append(_damaged_entry(path))
    for neighbours in by_folder.values():
        for series, number in zip(neighbours, _numbers(neighbours), strict=True):
            yield Progress("Reading DICOM headers", len(paths), len(paths))
            entries.append(_series_entry(series, number, spoilt.get(id(series))))
    return entries


def _pattern(path: Path) -> tuple[str, str]:
    return os.path.dirname(path), re.sub(r"\d+", "0", path.name)  # noqa: PTH120 (much faster)


def _damaged_entry(path: Path) -> Entry:
    return Entry(path, error=InputError(f"Cannot read {path}: {dicom.DAMAGED}"))


def _numbers(neighbours: list[Series]) -> Iterable[str]:
    """The scanner's numbers for the series of one folder, if they differ, or else a count."""
    if len(neighbours) == 1:
        return [""]
    numbers = [str(series.acquisition.number) for series in neighbours]
    return numbers if len(set(numbers)) == len(numbers) else map(str, range(1, len(numbers) + 1))


def _series_entry(series: Series, number: str, damaged: Path | None) -> Entry:
    from ..formats.dicom.series import describe

    entry = Entry(series.folder, series=series, number=number)
    try:
        with blamed_on(entry.label):
            if damaged:
                raise Refused(
                    f"its file {damaged.name} is empty, damaged or unreadable. "
                    "Copy or export the series again."
                )
            return replace(entry, header=describe(series))
    except InputError as error:
        return replace(entry, error=error)
