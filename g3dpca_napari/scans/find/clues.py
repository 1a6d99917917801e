"""Gather what an entry's header and path tell of its contrast and its person."""

import hashlib
import re
import secrets
from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field, replace

from ..formats.tags import declared_map
from . import vocabulary as terms
from .entry import Entry
from .people import Split, split_paths
from .search import shared_folder
from .tokens import Role, Token, tokens_of
from .visits import Geometry, tails_of
from .vocabulary import Contrast, Words

PATIENT = "patient:"  # starts the key of a person whom DICOM names

_BIDS_VISIT = ("sub", "ses", "run")
_BIDS_OPTIONAL = ("acq", "rec", "dir", "task")  # which sites name as they please
_BIDS_FOLDERS = ("anat", "func", "dwi", "fmap", "perf", "pet")
_SPM_PREFIX = re.compile(r"[swrmu]{1,4}|(?:s?m?w|r)?[cp]\d")
_NOBODY = re.compile(r"|anon(ym[a-z]*)?|unknown|none|n/?a|0+|x+|patient|removed|redacted", re.I)
_SALT = secrets.token_bytes(16)  # so that no list of patients' IDs can be tried against a key


@dataclass(frozen=True, eq=False)
class Clues:
    """What is known of one entry."""

    entry: Entry
    contrast: Contrast | None
    leading: bool  # the contrast is named before the person, where a group's name could stand
    person: str
    visit: Hashable = field(repr=False)  # shared by the different images of one person or visit
    tail: Words = field(repr=False)  # what tells those images apart; free text for DICOM
    variant: str  # what sets it apart even from other people's images, such as its space
    sure: bool  # that `visit` is one visit, since a standard says so


def gather(entries: Sequence[Entry]) -> list[Clues]:
    """The clues of each entry. Of the folders that all of them share, only the last counts."""
    root = shared_folder(entry.folder for entry in entries)
    stems = {entry.stem for entry in entries}
    prefixes = [_prefix(entry.stem, stems) for entry in entries]
    paths = [
        (*entry.folder.parts[len(root) :], entry.stem.removeprefix(prefix) or _study(entry))
        for entry, prefix in zip(entries, prefixes, strict=True)
    ]
    geometries = [_geometry(entry) for entry in entries]
    splits = split_paths(tokens_of(paths), [each.grid for each in geometries])
    people = _people(entries, splits)
    contrasts = _contrasts(entries, splits, people, root[-1] if root else "")
    found = []
    for n, (entry, tail) in enumerate(zip(entries, tails_of(splits, geometries), strict=True)):
        variant = " ".join(filter(None, [*_version(entry, splits[n]), prefixes[n]]))
        clues = Clues(entry, *contrasts[n], people[n], splits[n].person, tail, variant, False)
        found.append(_by_standard(clues))
    return found


def people_named(names: Sequence[str]) -> list[str]:
    """Whose scans these are, from their names alone."""
    splits = split_paths(tokens_of([[name] for name in names]), [None] * len(names))
    return informative([_spelt(each.person) for each in splits])


def informative(people: Sequence[str]) -> list[str]:
    """Anonymisers often give everyone the same details, and then those identify nobody."""
    patients = {each for each in people if each.startswith(PATIENT)}
    return ["" if len(patients) == 1 and each in patients else each for each in people]


def stated_person(entry: Entry) -> str:
    """Whose scan it is by its own name or header, with no other scan to compare."""
    if bids := terms.bids_parts(entry.stem):
        return f"sub-{bids.entities['sub']}"
    if entry.series:
        patient_id, name, born = entry.series.acquisition.patient
        if not _NOBODY.fullmatch(patient_id) or (born and not _NOBODY.fullmatch(name)):
            details = born if _NOBODY.fullmatch(patient_id) else patient_id, terms.words(name)
            return (
                PATIENT
                + hashlib.blake2s(ascii(details).encode(), key=_SALT, digest_size=8).hexdigest()
            )
    return ""


def _people(entries: Sequence[Entry], splits: Sequence[Split]) -> list[str]:
    patients = informative([stated_person(entry) for entry in entries])
    numbers = {key: n for n, key in enumerate(dict.fromkeys(filter(None, patients)), start=1)}
    people = []
    for entry, patient, split in zip(entries, patients, splits, strict=True):
        is_bids = any(each.label == "sub" and each.number for each in split.person)
        by_header = entry.series and patient and not is_bids
        people.append(
            f"person-{numbers[patient]}" if by_header else _spelt(split.person) or patient
        )
    return people


def _spelt(person: Sequence[Token]) -> str:
    return "_".join("-".join(filter(None, [each.label, each.number])) for each in person)


def _study(entry: Entry) -> str:
    """Series that share a folder have no path of their own, and so stand for themselves."""
    return f"series{entry.number}" if entry.number else ""


def _geometry(entry: Entry) -> Geometry:
    if not (header := entry.header):
        return Geometry(None, entry)
    spacing = (header.affine[:3, :3] ** 2).sum(axis=0) ** 0.5
    return Geometry(tuple(sorted(spacing.round(1))), entry.grid)


def _prefix(stem: str, stems: set[str]) -> str:
    """SPM and CAT12 mark each step by letters before the name of the file that it started from."""
    if bids := terms.bids_parts(stem):
        return bids.prefix
    for cut in range(min(5, len(stem) - 3), 0, -1):
        tissue = terms.tissue_of(stem) and stem[cut - 1].isdigit()
        if _SPM_PREFIX.fullmatch(stem[:cut]) and (tissue or stem[cut:] in stems):
            return stem[:cut]
    return ""


def _contrasts(
    entries: Sequence[Entry], splits: Sequence[Split], people: Sequence[str], root: str
) -> list[tuple[Contrast | None, bool]]:
    """Each entry's contrast, and whether it is only named before the person."""
    named = [_contrasts_in([each for each in split.after if not each.depth]) for split in splits]
    times, images = Counter(each for own in named for each in set(own)), Counter(people)
    found = []
    for entry, split, own, person in zip(entries, splits, named, people, strict=True):
        if images[person] == 1:  # in "03_MD_T1", among other T1 scans, "MD" is somebody's initials
            own = [each for each in own if 2 * times[each] > times[own[-1]]]
        told = _told(entry, min(own, key=terms.CONTRASTS.index, default=None))
        later = _contrasts_in([each for each in reversed(split.after) if each.depth])
        earlier = [*_contrasts_in(split.before[::-1]), *_whole_name(root)]
        # "PD" before a number is a disease, and the MRI of a "PET-MR" study is not PET.
        earlier = [each for each in earlier if each.name != "PDw"]
        is_mr = entry.tags.modality == "MR"
        choices = [
            each
            for each in (*later, *earlier)
            if not (is_mr and each in terms.BY_MODALITY.values())
        ]
        contrast = told or next(iter(choices), terms.MR if is_mr else None)
        found.append((contrast, not told and contrast in earlier and contrast not in later))
    return found


def _contrasts_in(tokens: Sequence[Token]) -> list[Contrast]:
    found = (terms.contrast_of_word(each.label) for each in tokens if each.role is Role.DESCRIPTION)
    return [each for each in found if each]


def _whole_name(folder: str) -> list[Contrast]:
    words = terms.words(folder)
    return [each for each in map(terms.contrast_of_word, words) if each and len(words) == 1]


def _told(entry: Entry, named: Contrast | None) -> Contrast | None:
    """The contrast that the header, the sidecar or the end of the name tells."""
    modality = terms.BY_MODALITY.get(entry.tags.modality)
    if modality and modality is not terms.MR:
        return modality
    declared = terms.contrast_of(terms.words(declared_map(entry.tags.image_type)))
    if contrast := declared or terms.tissue_of(entry.stem) or named:
        return contrast
    suffix = bids.suffix if (bids := terms.bids_parts(entry.stem)) else ""
    quantitative = suffix.endswith("map")  # how BIDS names every such map
    if quantitative or (suffix and entry.folder.name in _BIDS_FOLDERS):
        return Contrast(suffix, "", quantitative or None)
    described = terms.contrast_of(terms.words(entry.tags.description))
    return None if modality and described in terms.BY_MODALITY.values() else described


def _version(entry: Entry, split: Split) -> Words:
    """What marks a program's output: its folder under `derivatives`, or a folder's telling word."""
    parts = entry.folder.parts
    below = parts[parts.index("derivatives") + 1 :] if "derivatives" in parts else ()
    pipeline = [part for part in below[:1] if not part.startswith("sub-")]
    steps = [each.label for each in split.before if each.depth]
    return tuple(dict.fromkeys([*pipeline, *filter(terms.PROCESSED.fullmatch, steps)]))


def _by_standard(clues: Clues) -> Clues:
    """DICOM and BIDS say what a visit is, and what sets its images apart."""
    entry = clues.entry
    if entry.series:
        told = entry.series.acquisition
        number, time = told.echo
        visit = (
            told.patient,
            told.study,
            [each for each in entry.folder.parts if each[:4] == "sub-"],
        )
        variant = [clues.variant, f"echo {number:.0f}" * (number > 1), entry.series.part]
        tail = (*terms.words(entry.tags.description), f"{time:08.1f}")
        return replace(clues, visit=repr(visit), tail=tail, variant=_joined(variant), sure=True)
    if bids := terms.bids_parts(entry.stem):
        entities = {key: f"{key}-{value}" for key, value in bids.entities.items()}
        optional = [entities[key] for key in _BIDS_OPTIONAL if key in entities]
        rest = [text for key, text in entities.items() if key not in _BIDS_VISIT + _BIDS_OPTIONAL]
        return replace(
            clues,
            visit=(clues.visit, entities.get("ses")),
            tail=(*optional, *clues.tail),
            variant=_joined([clues.variant, *rest]),
            sure=bool(optional) or entry.folder.name in _BIDS_FOLDERS,
        )
    return clues


def _joined(words: Sequence[str]) -> str:
    return " ".join(filter(None, words))
