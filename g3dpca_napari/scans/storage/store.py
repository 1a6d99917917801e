"""Where a stage's arrays live: in memory, on disk, or both."""

import math
import secrets
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from weakref import WeakSet

import numpy as np

from ...errors import InputError
from .. import memory
from . import folder

MOST_MAPS = 64  # each keeps a file open, and macOS allows a program 256
_maps: WeakSet[Any] = WeakSet()


@dataclass(eq=False)
class Stored:
    """An array in a file. `np.asarray` gives it, and it pickles as little but a path."""

    path: Path
    shape: tuple[int, ...]
    dtype: np.dtype
    resident: bool = False  # read once and kept, rather than mapped afresh each time
    array: np.ndarray | None = field(default=None, repr=False)
    lease: folder.Lease | None = field(default=None, repr=False)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        array = self.array
        if array is None:
            array = self._opened()
            if self.resident:
                array = self.array = _read_only(np.array(array, order="F"))
        return np.array(array, dtype=dtype, copy=copy)

    def __reduce__(self) -> tuple[Any, ...]:
        return Stored, (self.path, self.shape, self.dtype)

    @property
    def nbytes(self) -> int:
        return math.prod(self.shape) * self.dtype.itemsize

    @property
    def is_whole(self) -> bool:
        with suppress(OSError):
            return self.path.stat().st_size == self.nbytes
        return False

    def _opened(self) -> np.ndarray:
        try:
            if len(_maps) >= MOST_MAPS:
                return _read_only(np.fromfile(self.path, self.dtype).reshape(self.shape, order="F"))
            array = np.memmap(self.path, self.dtype, "r", shape=self.shape, order="F")
        except (FileNotFoundError, ValueError) as error:
            raise InputError(
                f"A prepared volume is gone from {self.path.parent}. Load the scans again."
            ) from error
        except OSError as error:
            raise InputError(f"Could not read {self.path}: {error.strerror}.") from error
        _maps.add(array.base)
        return array


type Kept = Any  # an array, or a Stored one


@dataclass(frozen=True)
class Store:
    """Takes arrays, in any process that sees `folder`."""

    folder: Path | None = None
    resident: bool = True
    may_hold: bool = True  # whether memory can stand in for a disk that fails

    def put(self, array: np.ndarray) -> Kept:
        array = _read_only(np.asfortranarray(array))
        if self.folder is None:
            return array
        path = self.folder / f"{secrets.token_hex(8)}.{array.dtype.kind}{8 * array.itemsize}"
        try:
            path.write_bytes(array.T.data)
        except OSError as error:
            with suppress(OSError):
                path.unlink()
            if self.may_hold:
                return array
            raise _no_room(error) from error
        return Stored(
            path, array.shape, array.dtype, self.resident, array if self.resident else None
        )


def open_store(key: str | None, size: int) -> tuple[Store, folder.Lease | None]:
    """A place for `size` bytes. With a `key`, they go to disk even if they fit in memory."""
    resident, may_hold = memory.is_resident(size), size <= memory.available_memory() / 2
    if resident and (key is None or size >= folder.cache_cap()):
        return Store(), None
    try:
        lease = folder.reserve(key, size)
    except OSError as error:
        if may_hold:
            return Store(), None
        raise _no_room(error, size) from error
    return Store(lease.folder, resident, may_hold), lease


def _read_only(array: np.ndarray) -> np.ndarray:
    array.flags.writeable = False
    return array


def _no_room(error: OSError, size: int = 0) -> InputError:
    amount = f" ({size / 1e9:.3g} GB)" if size else ""
    return InputError(
        f"The cohort{amount} is too large for memory, and cannot be kept in "
        f"{folder.cache_folder()}: {error.strerror or error}. Make room, set G3DPCA_CACHE to "
        "another folder, or choose a larger spacing."
    )
