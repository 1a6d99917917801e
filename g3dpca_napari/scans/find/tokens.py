"""A path as words and labelled numbers, each with the part that it could play."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum, auto

from . import vocabulary as terms

_COUNTER = re.compile(r"(\D*)(\d+)(?:(ses|visit|run|tp|v)(\d+)|(\D*))")
_TIME = re.compile(r"t\d")


class Role(Enum):
    WORD = auto()
    NUMBER = auto()
    VISIT = auto()
    DESCRIPTION = auto()  # of the image: its contrast, or how it was processed


@dataclass(frozen=True)
class Token:
    label: str
    number: str = ""
    role: Role = field(default=Role.WORD, compare=False)
    depth: int = field(default=0, compare=False)  # 0 in the file's name, 1 in its folder's, ...

    def __str__(self) -> str:
        return self.label + self.number

    @property
    def counts_people(self) -> bool:
        return self.role is Role.NUMBER and bool(terms.COUNTS_PEOPLE.fullmatch(self.label))


def tokens_of(paths: Sequence[Sequence[str]]) -> list[list[Token]]:
    """Each path is its folders and then its file's name, which may be empty."""
    timed = [
        _counts_time({path[-1] for path in paths}),
        _counts_time({f for p in paths for f in p[:-1]}),
    ]
    tokenised = []
    for path in paths:
        depths = range(len(path) - 1, -1, -1)
        parts = zip(path, depths, strict=True)
        tokenised.append(
            [t for part, depth in parts for t in _split(part, depth, timed[depth > 0])]
        )
    visits = _visit_labels(tokenised)
    return [
        [replace(t, role=Role.VISIT) if t.number and t.label in visits else t for t in tokens]
        for tokens in tokenised
    ]


def _counts_time(names: set[str]) -> bool:
    """Beside "t0" or "t3", "t1" and "t2" are times, unless a name has two such words."""
    times = [[word for word in terms.words(name) if _TIME.fullmatch(word)] for name in names]
    others = {word for own in times for word in own} - {"t1", "t2"}
    return bool(others) and max(map(len, times)) == 1


def _split(name: str, depth: int, timed: bool) -> list[Token]:
    tokens: list[Token] = []
    if bids := terms.bids_parts(name):  # whose label is a whole, whatever it is made of
        tokens.append(Token("sub", bids.entities["sub"], Role.NUMBER, depth))
        if session := bids.entities.get("ses"):
            tokens.append(Token("ses", session, Role.VISIT, depth))
        name = bids.suffix
    elif re.fullmatch(r"ses-[^\W_]+", name):
        return [Token("ses", name[4:], Role.VISIT, depth)]
    for word in terms.words(name):
        for label, number, role in _pieces(word, timed):
            before = tokens[-1] if tokens else None
            if (
                number
                and not label
                and before
                and not before.number
                and before.role is not Role.DESCRIPTION
            ):
                label = tokens.pop().label
            is_group = number and terms.COUNTS_GROUPS.fullmatch(label)
            tokens.append(Token(label, number, Role.WORD if is_group else role, depth))
    return tokens


def _pieces(word: str, timed: bool) -> Iterator[tuple[str, str, Role]]:
    describes = terms.contrast_of_word(word) or terms.PROCESSED.fullmatch(word)
    if (describes or terms.TECHNICAL.fullmatch(word)) and not (timed and _TIME.fullmatch(word)):
        yield word, "", Role.DESCRIPTION
    elif not any(map(str.isdigit, word)):
        yield word, "", Role.VISIT if terms.REPEAT.fullmatch(word) else Role.WORD
    elif match := _COUNTER.fullmatch(word):
        yield match[1], match[2], Role.NUMBER
        if match[3]:
            yield match[3], match[4], Role.NUMBER
        elif match[5]:
            yield from _pieces(match[5], timed)
    else:
        yield "", word, Role.NUMBER  # a code such as "a3f9c2"


def _visit_labels(paths: Sequence[Sequence[Token]]) -> set[str]:
    """The labels that count visits here. With only "scan01" to "scan20", it is people."""
    numbers, before, after = (defaultdict[str, set](set) for _ in range(3))
    certain = set()
    for tokens in paths:
        plain = [each for each in tokens if each.role in (Role.WORD, Role.NUMBER)]
        for place, token in enumerate(plain):
            label = token.label
            is_plain = terms.COUNTS_VISITS.fullmatch(label)
            if token.number and (is_plain or terms.MAY_COUNT_VISITS.fullmatch(label)):
                numbers[label].add(token.number)
                before[label].add(tuple(each for each in plain[:place] if each != token))
                after[label].add(tuple(each for each in plain[place:] if each != token))
                if is_plain or label == "date" or any(each.counts_people for each in plain):
                    certain.add(label)
    others = {label: max(len(before[label]), len(after[label])) for label in numbers}
    return {
        label
        for label, count in others.items()
        if count > 1 and (label in certain or count >= len(numbers[label]))
    }
