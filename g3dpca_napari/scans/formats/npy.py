"""NumPy arrays, with axes (x, y, z) or (volume, x, y, z) and no geometry."""

import math
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np
from numpy.lib.format import open_memmap

from .header import COLOUR, Header, NotAVolume, Stray, require_grey


def describe(path: Path) -> Header:
    """Read the header of a `.npy` file."""
    try:
        array = _mapped(path)
        require_grey(array.dtype)
        if array.dtype == np.uint8 and array.ndim == 4 and array.shape[-1] in (3, 4):
            raise NotAVolume(COLOUR)
        load, count = partial(_load, path), math.prod(array.shape[:-3])
        return Header((path,), array.shape[-3:], np.eye(4), load, count, oriented=False)
    except NotAVolume as refusal:
        raise Stray(*refusal.args) from None


def _mapped(path: Path) -> np.ndarray:
    array: np.ndarray = open_memmap(path, mode="r")  # which never unpickles
    while array.ndim > 3 and array.shape[-1] == 1:
        array = array[..., 0]
    return array


def _load(path: Path, indices: Sequence[int]) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    array = _mapped(path)
    for index in indices:
        frame = np.unravel_index(index, array.shape[:-3]) if array.ndim > 3 else ()
        yield np.array(array[frame], np.float32, order="F"), np.eye(4)
