"""The ways in which a column could name the subjects."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

Key = tuple[str, ...]

_FILE = re.compile(
    r"(?i)^.*[/\\](?=[^/\\]+\.[a-z])|\.(nii|nii\.gz|nrrd|mha|mhd|mgz|mnc|img|hdr|npy|tiff?)$"
)
_CONTRAST = re.compile(r"(?i)(?<![a-z0-9])t[12]w?(?![0-9])")
_NOT_A_PERSON = re.compile(_CONTRAST.pattern + r"|(?<![a-z])(ses|run)-[^\W_]+")
_SESSION = re.compile(r"(?i)(?<![a-z])ses-([^\W_]+)")
_PLAIN_LABELS = ("sub", "subj", "subject")


@dataclass(frozen=True)
class Reading:
    """One way to read a column: for each subject, the rows that it then has."""

    column: str
    rows: tuple[tuple[int, ...], ...]
    by_number: bool  # by bare numbers, which a count or an age can match by chance

    @property
    def matched(self) -> int:
        return sum(map(bool, self.rows))

    @property
    def told_apart(self) -> int:
        """How many rows are the only one of some subject."""
        return len({rows for rows in self.rows if len(rows) == 1})

    def contests(self, best: Reading) -> bool:
        """Whether it could as well be meant, and gives some subject another row."""
        if self.column == best.column:
            is_likely = self.by_number == best.by_number and self.matched >= best.matched
        elif self.by_number:
            is_likely = best.by_number and 2 * self.matched >= best.matched
        else:
            is_likely = True
        pairs = zip(self.rows, best.rows, strict=True)
        return is_likely and any(mine and theirs and mine != theirs for mine, theirs in pairs)


def key_of(text: str) -> Key:
    """Words and numbers, so that `SUB-01`, `sub_1` and `sub01` are one."""
    text = re.sub(r"^(\d+)[.,]0+$", r"\1", unicodedata.normalize("NFKC", text).strip())
    parts = re.findall(r"\d+|[^\W\d_]+", _FILE.sub("", text).casefold())
    return tuple(part.lstrip("0") or "0" for part in parts)


def readings(
    column: str, cells: Sequence[str], names: Sequence[Sequence[str]]
) -> Iterator[Reading]:
    """`names` holds what each subject is called: its name first, and then its person's key."""
    by_key, by_number = defaultdict(list), defaultdict(list)
    for row, key in enumerate(map(key_of, cells)):
        bare = key[1:] if key[:1] and key[0] in _PLAIN_LABELS else key
        if len(bare) == 1 and bare[0].isdigit():
            by_number[bare[0]].append(row)
        if key and not (len(key) == 1 and key[0].isdigit()):
            by_key[key].append(row)

    def longest(own: Sequence[str]) -> tuple[int, ...]:
        spans = [
            (k, a, b)
            for k in map(key_of, own)
            for a in range(len(k))
            for b in range(a + 1, len(k) + 1)
        ]
        found = [key[a:b] for key, a, b in spans if key[a:b] in by_key]
        return tuple(by_key[max(found, key=len)]) if found else ()

    yield Reading(column, tuple(map(longest, names)), by_number=False)
    numbers = [
        [part for part in key_of(_NOT_A_PERSON.sub("", own[0])) if part.isdigit()] for own in names
    ]
    for place in range(max(map(len, numbers))):
        own = [each[place] if place < len(each) else "" for each in numbers]
        if len(names) == 1 or len(set(own)) > 1:  # a digit that every name has names nobody
            yield Reading(column, tuple(tuple(by_number.get(each, ())) for each in own), True)


def in_session(reading: Reading, sessions: Sequence[str], names: Sequence[str]) -> Reading:
    """Keep, of each subject's rows, those of the session that its name gives."""
    keys = [key_of(re.sub(r"(?i)^ses-", "", each)) for each in sessions]

    def own(rows: tuple[int, ...], name: str) -> tuple[int, ...]:
        if session := _SESSION.search(name):
            return tuple(row for row in rows if keys[row] in (key_of(session[1]), ()))
        ending = f" {' '.join(key_of(_CONTRAST.sub('', name))[2:])} "
        return tuple(row for row in rows if f" {' '.join(keys[row])} " in ending) or rows

    return Reading(
        reading.column, tuple(map(own, reading.rows, names, strict=True)), reading.by_number
    )
