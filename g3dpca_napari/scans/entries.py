"""Read the headers of the files that a search found, so that each file or series is one entry."""

import json
import os
import re
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from ..errors import InputError
from ..progress import Progress, Steps
from . import formats
from .formats import dicom
from .formats.header import Header, NotAVolume, Refused, Stray, blamed_on
from .formats.suffixes import partner, split_suffix

if TYPE_CHECKING:
    from .formats.dicom.series import Series

_COMPANIONS = (".json", ".bval", ".bvec", ".raw", ".zraw", ".raw.gz", ".mat")
# Files with any other suffix are opened, since DICOM files are called anything at all.
_DOCUMENTS = (".txt", ".md", ".csv", ".tsv", ".xml", ".html", ".pdf", ".log", ".png", ".jpg", ".py")
_NOT_DICOM = frozenset(_COMPANIONS + _DOCUMENTS)
_UNKNOWN_FORMAT = (
    "it is not in a format that can be read. Choose NIfTI, Analyze, MGZ, MINC, AFNI, NRRD, "
    "MetaImage, DICOM, a TIFF stack or .npy."
)


@dataclass(frozen=True, eq=False)
class Entry:
    """A file or DICOM series, with its header or the reason that it has none."""

    path: Path  # of the file, or of the series' folder
    header: Header | None = None
    error: InputError | None = None
    series: "Series | None" = None
    number: str = ""  # of a series that shares its folder with others
    modality: str = ""  # in DICOM's terms, such as "CT"
    unit: str = ""
    description: str = field(default="", repr=False)  # free text, to be matched and never shown

    @property
    def stem(self) -> str:
        """The file's name without its suffix; empty for a series."""
        return "" if self.series else split_suffix(self.path.name)[0]

    @property
    def folder(self) -> Path:
        return self.path if self.series else self.path.parent

    @property
    def count(self) -> int:
        """How many volumes it holds."""
        return self.header.count if self.header else 0

    @property
    def label(self) -> str:
        """What messages call it."""
        return f"{self.path} (series {self.number})" if self.number else str(self.path)

    @property
    def stray(self) -> bool:
        """Whether it is a picture, table or the like, of a sort that lies beside scans."""
        return bool(self.error and isinstance(self.error.__cause__, Stray))

    @property
    def flat(self) -> bool:
        """Whether it is sound, but no grey 3-D volume."""
        return bool(self.error and isinstance(self.error.__cause__, NotAVolume))


def read_entries(files: dict[Path, bool]) -> Steps[list[Entry]]:
    """Describe the scans among `files`, each marked with whether it was chosen by name."""
    entries, dicoms, unknown = [], [], []
    taken: set[Path] = set()
    alone = len(files) == 1
    for done, path in enumerate(sorted(files, key=str)):
        suffix = split_suffix(path.name)[1]
        if path in taken or (suffix in _NOT_DICOM and not files[path]):
            continue
        yield Progress("Reading headers", done, len(files))
        try:
            with blamed_on(path):
                if suffix in formats.SUFFIXES and not (suffix == ".img" and _is_dicom(path)):
                    entries.append(_file_entry(path))
                    taken.update(entries[-1].header.files if entries[-1].header else ())
                elif _is_dicom(path):
                    dicoms.append(path)
                elif suffix in dicom.SUFFIXES or not files[path]:
                    unknown.append(path)
                elif alone or suffix not in _COMPANIONS:
                    raise Refused(_UNKNOWN_FORMAT)
        except InputError as error:
            if files[path] or suffix in formats.SUFFIXES:
                entries.append(Entry(path, error=error))
                taken.update(filter(None, [partner(path, formats.OTHER_HALVES.get(suffix, ()))]))
            else:
                unknown.append(path)
    return entries + (yield from _dicom_entries(dicoms, [p for p in unknown if p not in taken]))


def is_second_copy(entry: Entry, first: Entry) -> bool:
    """Whether the two are one file, compressed and not."""
    a, b = entry.header, first.header
    if not (a and b and _uncompressed(entry.path) == _uncompressed(first.path)):
        return False
    return (a.shape, a.count) == (b.shape, b.count) and np.allclose(a.affine, b.affine)


def _uncompressed(path: Path) -> str:
    return re.sub(r"\.(gz|bz2)$", "", str(path), flags=re.IGNORECASE)


def _is_dicom(path: Path) -> bool:
    formats.require_file(path)
    return dicom.is_dicom(path)


def _file_entry(path: Path) -> Entry:
    header = formats.describe(path)
    told = {}
    if sidecar := partner(path, [".json"]):
        with suppress(OSError, ValueError, TypeError):  # a broken sidecar spoils no scan
            told = dict(json.loads(sidecar.read_bytes()))
    return Entry(
        path,
        header,
        modality=str(told.get("Modality", "")),
        unit=str(told.get("Units", "")),
        description=f"{told.get('SeriesDescription', '')} {_localiser(told.get('ImageType'))}",
    )


def _localiser(image_type: object) -> str:
    return "localiser" if "LOCALIZER" in str(image_type) else ""


def _dicom_entries(paths: list[Path], unknown: list[Path]) -> Steps[list[Entry]]:
    damaged = [path for path in unknown if path.suffix.lower() in dicom.SUFFIXES]
    if not paths:
        return [_damaged_entry(path) for path in damaged]

    from .formats.dicom.images import ImageReader
    from .formats.dicom.series import group

    reader, images = ImageReader(), []
    for done, path in enumerate(paths):
        yield Progress("Reading DICOM headers", done, len(paths))
        try:
            images.append(reader.read(path))
        except Refused:
            damaged.append(path)
    by_folder, by_pattern = defaultdict(list), defaultdict(list)
    for series in group(filter(None, images)):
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


def _numbers(neighbours: list["Series"]) -> Iterable[str]:
    """The scanner's numbers for the series of one folder, if they differ, or else a count."""
    if len(neighbours) == 1:
        return [""]
    numbers = [str(series.acquisition.number) for series in neighbours]
    return numbers if len(set(numbers)) == len(numbers) else map(str, range(1, len(numbers) + 1))


def _series_entry(series: "Series", number: str, damaged: Path | None) -> Entry:
    from .formats.dicom.series import describe

    told = series.acquisition
    entry = Entry(
        series.folder,
        series=series,
        number=number,
        modality=told.modality,
        unit={"BQML": "Bq/mL", "GML": "g/mL"}.get(told.unit, ""),
        description=" ".join(
            [told.description, _localiser(told.image_type), *{"ADC", "FA"} & {*told.image_type}]
        ),
    )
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
