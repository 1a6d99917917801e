"""A regression at every voxel, tested by permuting the column. All of it is matrix products."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from ..progress import Progress, Steps
from .stack import Slab, Stack

SLAB_VALUES = 8_000_000  # over all people
BLOCK = 256, 512  # permutations and voxels whose products stay in the processor's cache
TIE = 1e-5  # a permutation that repeats the column must count as reaching it, despite rounding
EXPLAINED = 1e-4  # of a column's or a voxel's length: with less left, the rest is rounding


@dataclass(frozen=True, eq=False)
class Test:
    t: np.ndarray  # 0 where not tested
    p: np.ndarray  # corrected for the whole map; 1 where not tested
    tested: np.ndarray
    p_overall: float


def unexplained(values: np.ndarray, adjusting: np.ndarray) -> np.ndarray:
    """What orthonormal `adjusting` columns leave of `values`, which have a row a person."""
    return values - adjusting @ (adjusting.T @ values)


def permutation_test(
    stack: Stack,
    people: Sequence[Sequence[int]],
    column: np.ndarray,
    adjusting: np.ndarray,
    testable: np.ndarray,
    permutations: int,
    seed: int,
) -> Steps[Test]:
    """`people` lists each person's subjects, and `adjusting` is orthonormal, with the constant."""
    random, order = np.random.default_rng(seed), stack.order
    copies = np.vstack([column, random.permuted(np.tile(column, (permutations, 1)), axis=1)])
    # Each copy is adjusted anew, or with few people far too many null runs would find something.
    copies = unexplained(copies.T, adjusting).T
    lengths = np.linalg.norm(copies, axis=1, keepdims=True)
    usable = lengths[:, 0] > EXPLAINED * lengths[0]
    copies = (copies[usable] / lengths[usable]).astype(np.float32)
    adjusting = adjusting.astype(np.float32)

    def test(slab: Slab, parts: Iterable[np.ndarray]) -> tuple[np.ndarray, ...]:
        wanted, each_part = testable[slab].ravel(order), iter(parts)
        rows = np.empty((len(people), np.count_nonzero(wanted)), np.float32)
        for row, own in zip(rows, people, strict=True):
            scans = [next(each_part).ravel(order)[wanted] for _ in own]
            row[:] = scans[0] if len(own) == 1 else np.mean(scans, axis=0)
        rows -= rows.mean(axis=0)
        before = np.sqrt(np.einsum("pv,pv->v", rows, rows))
        rows = unexplained(rows, adjusting)
        gram, after = rows @ rows.T, np.sqrt(np.einsum("pv,pv->v", rows, rows))
        varies = after > EXPLAINED * before
        rows /= np.where(varies, after, np.inf)
        return np.where(varies, copies[0] @ rows, np.nan), _greatest(copies, rows), gram

    correlations = np.full(stack.shape, np.nan, np.float32, order)
    greatest, gram = np.zeros(len(copies)), np.zeros((len(people),) * 2)
    slabs = [each for each in stack.slabs(SLAB_VALUES // len(people)) if testable[each].any()]
    subjects = [subject for own in people for subject in own]
    for done, (own, peaks, part) in enumerate(stack.map_slabs(test, slabs, subjects)):
        flat = correlations[slabs[done]].ravel(order)  # a view, since a slab is contiguous
        flat[testable[slabs[done]].ravel(order)] = own
        greatest, gram = np.maximum(greatest, peaks), gram + part
        yield Progress("Permuting", done + 1, len(slabs))

    tested = ~np.isnan(correlations)
    r = correlations[tested].astype(np.float64)
    t, p = np.zeros_like(correlations), np.ones_like(correlations, np.float64)
    freedom = len(people) - adjusting.shape[1] - 1
    t[tested] = r * np.sqrt(freedom / np.maximum(1 - r**2, np.finfo(np.float32).eps))
    p[tested] = _share_reaching(greatest, np.abs(r))
    energies = np.einsum("kp,kp->k", copies @ gram, copies)
    return Test(t, p, tested, float(_share_reaching(energies, energies[:1])[0]))


def _greatest(copies: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Each copy's largest correlation, of either sign, with any voxel."""
    many, wide = BLOCK
    greatest, memory = np.zeros(len(copies), np.float32), np.empty(many * wide, np.float32)
    for start in range(0, rows.shape[1], wide):
        voxels = np.ascontiguousarray(rows[:, start : start + wide])
        for first in range(0, len(copies), many):
            some, peaks = copies[first : first + many], greatest[first : first + many]
            block = memory[: len(some) * voxels.shape[1]].reshape(len(some), -1)
            np.matmul(some, voxels, out=block)
            np.maximum(peaks, np.abs(block, out=block).max(axis=1), out=peaks)
    return greatest


def _share_reaching(null: np.ndarray, values: np.ndarray) -> np.ndarray:
    """The observed value is among `null`, so the share is never 0."""
    return 1 - np.searchsorted(np.sort(null), values * (1 - TIE)) / len(null)
