"""A view as the array that a napari layer reads."""

from math import prod
from types import EllipsisType
from typing import Any

import numpy as np

from ...workspace.scene import View


class ViewArray:
    """Axes (subject, z, y, x). Only what is asked for is computed."""

    dtype = np.dtype(np.float32)
    ndim = 4

    def __init__(self, view: View, subjects: int, grid: tuple[int, ...]) -> None:
        self.view = view
        self.shape = (subjects, *grid[::-1])
        self.size = prod(self.shape)

    def __len__(self) -> int:
        return self.shape[0]

    def __deepcopy__(self, _: object) -> ViewArray:
        """A duplicated layer keeps the view it had, which never changes."""
        return ViewArray(self.view, len(self), self.shape[:0:-1])

    def __array__(self, dtype: Any = None, copy: Any = None) -> np.ndarray:
        return np.asarray(self[:], dtype)

    def __getitem__(self, key: Any) -> np.ndarray:
        key = key if isinstance(key, tuple) else (key,)
        if not all(isinstance(each, int | np.integer | slice | EllipsisType) for each in key):
            return self[:][key]
        np.broadcast_to(0, self.shape)[key]  # raises as an array would
        gap = key.index(...) if ... in key else len(key)
        before, after = list(key[:gap]), list(key[gap + 1 :])
        first, *within = before + [slice(None)] * (4 - len(before + after)) + after
        subjects = range(len(self))[first]
        if isinstance(subjects, int):
            return self._part(subjects, within)
        shape = np.broadcast_to(0, self.shape[1:])[tuple(within)].shape
        parts = np.empty((len(subjects), *shape), np.float32)
        for place, subject in enumerate(subjects):
            parts[place] = self._part(subject, within)
        return parts

    def _part(self, subject: int, key: list[Any]) -> np.ndarray:
        for position, length in enumerate(self.shape[1:]):
            wanted = range(length)[key[position]]
            indices = [wanted] if isinstance(wanted, int) else wanted
            if len(indices) == 1:
                plane = np.expand_dims(
                    self.view.slice(subject, 2 - position, indices[0]).T, position
                )
                key = [
                    *key[:position],
                    0 if isinstance(wanted, int) else slice(None),
                    *key[position + 1 :],
                ]
                return np.asarray(plane[tuple(key)], np.float32)
        return np.asarray(self.view.whole(subject, self.shape[:0:-1]).T[tuple(key)], np.float32)
