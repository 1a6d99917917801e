"""The `.g3dpca` file: a NumPy `.npz` archive with no pickle, as docs/models.md describes."""

import os
from collections.abc import Mapping

import numpy as np

from ..files import require_own_sort, written_whole

FORMAT_VERSION = 3
SUFFIX = ".g3dpca"
PREPARATION, NORM = "preparation_", "norm_"  # that begin the names of those parts' arrays
MAX_BYTES = 10 * 2**30


def write_archive(arrays: Mapping[str, np.ndarray], path: str | os.PathLike[str]) -> None:
    require_own_sort(path, "a model", b"PK\x03\x04", SUFFIX)
    with written_whole(path) as stream:
        np.savez(stream, allow_pickle=False, **arrays)
