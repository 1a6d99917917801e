"""Gather what an entry's name, folders and header tell of its contrast and its subject."""

import re
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from pathlib import Path

from . import vocabulary as terms
from .entries import Entry
from .search import shared_folder
from .vocabulary import Contrast

_BIDS_VISIT = ("sub", "ses", "run")
_BIDS_OPTIONAL = ("acq", "rec", "dir", "task")  # which sites name as they please
_SPM_PREFIX = re.compile(r"[swrmu]{1,4}|(?:s?m?w|r)?[cp]\d")
_NOBODY = re.compile(r"|anon(ym[a-z]*)?|unknown|none|n/?a|0+|x+|patient|removed|redacted", re.I)


@dataclass(frozen=True, eq=False)
class Clues:
    """What is known of one entry."""

    entry: Entry
    folders: tuple[str, ...]  # from the folder that all entries share, down to this one's
    contrast: Contrast | None
    role: str  # "mask", "localiser", or empty for a scan
    subject: Hashable  # shared by the different images of one subject
    tail: tuple[str, ...]  # what tells those images apart; free text for DICOM
    variant: str = ""  # what sets it apart even from other subjects' images, such as its space
    sure: bool = False  # that `subject` is one, since a standard says so
    person: Hashable = None


def gather(entries: Sequence[Entry]) -> list[Clues]:
    """The clues of each entry. Folders that all of them share tell nothing apart."""
    root = shared_folder(entry.folder for entry in entries)
    names = {(entry.folder, entry.stem) for entry in entries}
    places = [entry.folder.parts[len(root) :] for entry in entries]
    # Beside "t0" or "t3", "t1" and "t2" are times.
    timed = any(
        re.fullmatch(r"t[03-9]", word)
        for entry, folders in zip(entries, places, strict=True)
        for name in (entry.stem, *folders)
        for word in terms.words(name)
    )
    return [
        _clues(entry, folders, names, timed) for entry, folders in zip(entries, places, strict=True)
    ]


def _clues(
    entry: Entry, folders: tuple[str, ...], names: set[tuple[Path, str]], timed: bool
) -> Clues:
    def words(name: str) -> tuple[str, ...]:
        return tuple(w for w in terms.words(name) if not (timed and re.fullmatch(r"t\d", w)))

    bids = terms.bids_parts(entry.stem)
    own = words(bids[1] if bids else entry.stem)
    described = terms.words(entry.description)
    by_folder = [words(folder) for folder in reversed(folders)]
    contrast = _contrast(entry, own, described, by_folder, bids[1] if bids else "")
    role = _role(entry, own, described, by_folder)
    person = _person(entry, folders)

    if entry.series:
        told = entry.series.acquisition
        echo = (
            (f"echo {told.echo[0]:.0f} {told.echo[1]}",) if told.echo[0] > 1 or entry.number else ()
        )
        visit = tuple(folder for folder in folders if folder.startswith("sub-"))
        subject = (told.patient, told.study, visit)
        tail = (*described, *echo)
        return Clues(entry, folders, contrast, role, subject, tail, entry.series.part, True, person)
    if bids:
        entities = {key: f"{key}-{value}" for key, value in bids[0].items()}
        tail = (*(entities.pop(key) for key in _BIDS_OPTIONAL if key in entities), *own)
        visit = tuple(entities.pop(key, "") for key in _BIDS_VISIT)
        variant = " ".join([*_pipeline(entry), *entities.values()])
        tail = tuple(word for word in tail if not terms.REPEAT.fullmatch(word))
        return Clues(
            entry, folders, contrast, role, (person, visit[:2]), tail, variant, True, person
        )
    prefix, stem = _split_prefix(entry, names)
    subject_words, tail = _split_name(words(stem), entry.folder.name)
    tail = tuple(word for word in tail if not any(word in folder for folder in by_folder))
    variant = " ".join([*_pipeline(entry), *prefix])
    return Clues(
        entry, folders, contrast, role, (entry.folder, subject_words), tail, variant, person=person
    )


def _contrast(
    entry: Entry,
    own: tuple[str, ...],
    described: tuple[str, ...],
    by_folder: list[tuple[str, ...]],
    bids_suffix: str,
) -> Contrast | None:
    modality = terms.BY_MODALITY.get(entry.modality)
    if modality and modality is not terms.MR:
        return modality
    if contrast := terms.tissue_of(entry.stem) or terms.contrast_of(own):
        return contrast
    if re.fullmatch(r"\w+map", bids_suffix):  # how BIDS names every quantitative map
        return Contrast(bids_suffix, "", True)
    if contrast := terms.contrast_of(described):
        return contrast if contrast not in terms.BY_MODALITY.values() else modality
    # A folder called "PD" or "GM" is as likely a group or a person's initials.
    in_folders = (terms.contrast_of(folder) for folder in by_folder)
    return next((found for found in in_folders if found and not found.late), modality)


def _role(
    entry: Entry, own: tuple[str, ...], described: tuple[str, ...], by_folder: list[tuple[str, ...]]
) -> str:
    # A folder is named for what it holds by its last word, unless it is one series' own.
    ends = tuple(folder[-1] for folder in by_folder if folder)
    series_folder = by_folder[0] if entry.series and by_folder else ()
    if any(map(terms.LOCALISER.fullmatch, (*own, *described, *ends, *series_folder))):
        return "localiser"
    declared = entry.header and entry.header.labels
    probabilities = terms.contrast_of(own) is terms.BY_NAME["probseg"]
    named = any(map(terms.MASK.fullmatch, (*own, *ends))) and not probabilities
    return "mask" if declared or named else ""


def _person(entry: Entry, folders: tuple[str, ...]) -> Hashable:
    for depth, name in enumerate((*folders, entry.stem)):
        if match := re.match(r"sub-[^\W_]+(?=_|$)", name):
            # Two sites or groups may each have a sub-01.
            return (*(f for f in folders[:depth] if not terms.VISIT.fullmatch(f)), match[0])
    if entry.series:
        patient_id, name, born = entry.series.acquisition.patient
        if not _NOBODY.fullmatch(patient_id):
            return ("DICOM", patient_id, tuple(terms.words(name)))
        if born and not _NOBODY.fullmatch(name):
            return ("DICOM", name, born)
    return None


def _pipeline(entry: Entry) -> tuple[str, ...]:
    """The program's folder under BIDS's `derivatives`."""
    parts = entry.folder.parts
    below = parts[parts.index("derivatives") + 1 :] if "derivatives" in parts else ()
    return tuple(part for part in below[:1] if not part.startswith("sub-"))


def _split_prefix(entry: Entry, names: set[tuple[Path, str]]) -> tuple[tuple[str, ...], str]:
    """SPM marks each step by a letter before the name of the file that it started from."""
    stem = entry.stem
    for cut in range(min(5, len(stem) - 3), 0, -1):
        if _SPM_PREFIX.fullmatch(stem[:cut]) and (
            (terms.tissue_of(stem) and stem[cut - 1].isdigit())
            or (entry.folder, stem[cut:]) in names
        ):
            return (stem[:cut],), stem[cut:]
    return (), stem


def _split_name(words: tuple[str, ...], folder: str) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The words up to a name's last number are the subject's, and the rest the image's."""
    numbers = [place for place, word in enumerate(words, start=1) if terms.is_number(word)]
    if len(numbers) > 1 and folder.startswith("images") and re.fullmatch(r"000\d", words[-1]):
        numbers.pop()  # nnU-Net's channel
    contrasts = [place for place, word in enumerate(words) if terms.contrast_of_word(word)]
    cut = numbers[-1] if numbers else min(contrasts, default=0)
    return words[:cut], tuple(word for word in words[cut:] if not terms.REPEAT.fullmatch(word))
