"""What tells one person's images apart, once all that only counts their visits is taken out."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import NamedTuple

from . import vocabulary as terms
from .people import Key, Split
from .tokens import Role, Token
from .vocabulary import Words

GENERATED = 4  # digits: as in "con_0001", a program numbered its outputs


class Geometry(NamedTuple):
    spacing: Hashable
    grid: Hashable  # with its shape and place


def tails_of(splits: Sequence[Split], geometries: Sequence[Geometry]) -> list[Words]:
    """Equal for the visits of one person, and different for their kinds."""
    rests = [[each for each in dict.fromkeys(s.after) if each not in s.person] for s in splits]
    kept = _kind_numbers(splits, rests, geometries)
    rests = [[t if t in kept or not t.number else replace(t, number="") for t in r] for r in rests]
    rests = _without_visit_words(splits, rests, geometries)
    tails = []
    for split, rest in zip(splits, rests, strict=True):
        steps = [each for each in split.before if not _is_contrast(each)]
        words = [
            str(each) for each in (*rest, *steps, *split.beside) if each.role is not Role.VISIT
        ]
        tails.append(tuple(word for word in words if len(word) > 1 or word.isdigit()))
    return tails


def _kind_numbers(
    splits: Sequence[Split], rests: Sequence[list[Token]], geometries: Sequence[Geometry]
) -> set[Token]:
    """The numbers that name a kind, as in "_0000" and "L1". The rest count visits, as in "MR2"."""
    seen: dict[str, dict[Key, dict[Token, Geometry]]] = defaultdict(lambda: defaultdict(dict))
    inner = set()  # labels that a folder's end or a contrast follows
    for split, rest, geometry in zip(splits, rests, geometries, strict=True):
        for place, token in enumerate(rest):
            if token.role is Role.NUMBER:
                seen[token.label][split.person][token] = geometry
                if token.depth or any(map(_is_contrast, rest[place:])):
                    inner.add(token.label)
    kept: set[Token] = set()
    for label, people in seen.items():
        several = [own for own in people.values() if len(own) > 1]
        tokens = {token for own in people.values() for token in own}
        recurring = {
            t for t in tokens if 2 * sum(t in own for own in people.values()) > len(people)
        }
        if len(tokens) == 1:
            kept |= tokens
        if 2 * sum(len(recurring & own.keys()) > 1 for own in several) <= len(several):
            continue
        resized, moved = (
            2 * sum(len({each[part] for each in own.values()}) > 1 for own in several)
            > len(several)
            for part in (0, 1)
        )
        # Images of one visit share its grid. That says nothing where everyone has the same grid.
        unmoved = not moved and len({each.grid for own in several for each in own.values()}) > 1
        is_named = len(label) > 1 and all(len(each.number) < GENERATED for each in recurring)
        if resized or not (label in inner or moved or (is_named and not unmoved)):
            kept |= tokens
    return kept


def _without_visit_words(
    splits: Sequence[Split], rests: Sequence[list[Token]], geometries: Sequence[Geometry]
) -> list[list[Token]]:
    """Words that take each other's place before the contrast, as in "pre_T1", name visits."""
    starts = [
        next((n for n, each in enumerate(rest) if _is_contrast(each)), None) for rest in rests
    ]
    alike = defaultdict(list)
    for n, (split, rest, start) in enumerate(zip(splits, rests, starts, strict=True)):
        if start and not any(each.role is Role.DESCRIPTION for each in rest[:start]):
            alike[split.person, start, tuple(rest[start:]), geometries[n].spacing].append(n)
    visits = {
        n for group in alike.values() if len({tuple(rests[n]) for n in group}) > 1 for n in group
    }
    return [rest[starts[n] :] if n in visits else rest for n, rest in enumerate(rests)]


def _is_contrast(token: Token) -> bool:
    return token.role is Role.DESCRIPTION and bool(terms.contrast_of_word(token.label))
