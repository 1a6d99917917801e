"""Read the headers of the files that a search found, so that each file or series is one entry."""

from pathlib import Path

from ...errors import InputError
from ...progress import Progress, Steps
from .. import formats
from ..formats import dicom
from ..formats.header import Refused, blamed_on
from ..formats.sidecar import with_sidecar
from ..formats.suffixes import partner, split_suffix
from .dicom_entries import dicom_entries
from .entry import Entry
from .search import files_beside
from .unread import way_out

_COMPANIONS = (".json", ".bval", ".bvec", ".raw", ".zraw", ".raw.gz", ".mat")
# Files with any other suffix are opened, since DICOM files are called anything at all.
_DOCUMENTS = (".txt", ".md", ".csv", ".tsv", ".xml", ".html", ".pdf", ".log", ".png", ".jpg", ".py")
_NOT_DICOM = frozenset(_COMPANIONS + _DOCUMENTS)
_NAMES = ", ".join(each.name for each in formats.FORMATS)
_UNKNOWN_FORMAT, _CHOOSE = "it is not in a format that can be read.", f"Choose {_NAMES} or DICOM."


def read_entries(files: dict[Path, bool]) -> Steps[list[Entry]]:
    """Describe the scans among `files`, each marked with whether it was chosen by name.

    A DICOM slice that was chosen with no other of its series stands for that whole series.
    """
    entries = yield from _entries_of(files)
    slices = {
        entry.series.images[0].path: entry
        for entry in entries
        if entry.series and entry.series.is_one_slice and files[entry.series.images[0].path]
    }
    beside = {path: False for chosen in slices for path in files_beside(chosen)}
    whole = {
        slices[image.path]: entry
        for entry in (yield from _entries_of(beside))
        for image in (entry.series.images if entry.series else ())
        if image.path in slices
    }
    return [whole.get(entry, entry) for entry in entries]


def _entries_of(files: dict[Path, bool]) -> Steps[list[Entry]]:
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
                    header = with_sidecar(formats.describe(path), path)
                    entries.append(Entry(path, header))
                    taken.update(header.files)
                elif _is_dicom(path):
                    dicoms.append(path)
                elif suffix in dicom.SUFFIXES or not files[path]:
                    unknown.append(path)
                elif alone or suffix not in _COMPANIONS:
                    raise Refused(f"{_UNKNOWN_FORMAT} {way_out([path]) or _CHOOSE}")
        except InputError as error:
            if files[path] or suffix in formats.SUFFIXES:
                entries.append(Entry(path, error=error))
                taken.update(filter(None, [partner(path, formats.OTHER_HALVES.get(suffix, ()))]))
            else:
                unknown.append(path)
    return entries + (yield from dicom_entries(dicoms, [p for p in unknown if p not in taken]))


def _is_dicom(path: Path) -> bool:
    formats.require_file(path)
    return dicom.is_dicom(path)
