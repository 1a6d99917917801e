"""Serve a stage's result from the cache, if nothing that went into it has changed."""

import hashlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, fields, is_dataclass
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from ...progress import Steps
from ..memory import is_resident
from ..scan import Scan, stamp_of
from ..waiting import called
from . import folder, records
from .store import Store, Stored, open_store

# Those whose next release could read or place a scan differently.
_LIBRARIES = ("dcm2niix", "imagecodecs", "nibabel", "pydicom", "pynrrd", "SimpleITK", "tifffile")
RECENT = 4

recent: dict[str, Any] = {}


def key_of(*inputs: object) -> str:
    """A digest of the inputs and of this code. A scan counts by its files, and not by its name."""
    digest = hashlib.sha256(_code_digest())
    for chunk in _chunks(inputs, cache(stamp_of)):  # the frames of a series share its files
        digest.update(chunk)
    return digest.hexdigest()[:32]


@dataclass(frozen=True)
class Cache:
    classes: tuple[type, ...]  # that results are made of
    keeps: bool  # anything for later loads

    def cached[T](
        self,
        inputs: Sequence[object],
        size: int,
        make: Callable[[Store], Steps[T]],
        still_holds: Callable[[T], bool] = lambda _: True,
    ) -> Steps[T]:
        """The result for these inputs, or else `make` it with a store of about `size` bytes."""
        stage = "Looking in the cache"
        key = (yield from called(stage, key_of, *inputs)) if self.keeps else None
        if key and (found := (yield from called(stage, self._reused, key, still_holds))):
            return found[0]
        store, lease = yield from called(stage, open_store, key, size)
        try:
            result = yield from make(store)
            if lease:
                yield from called("Filling the cache", keep, result, lease, key, inputs)
        except BaseException:
            if lease:
                lease.release()
            raise
        return result

    def remembered[T](
        self, inputs: Sequence[object], make: Callable[[Store], Steps[T]]
    ) -> Steps[T]:
        """The same for a small result. If nothing is kept on disk, the last few stay in memory."""
        if self.keeps and folder.cache_cap():
            return (yield from self.cached(inputs, 0, make))
        key = yield from called("Looking in the cache", key_of, *inputs)
        result = recent.pop(key) if key in recent else (yield from make(Store()))
        recent[key] = result
        for old in list(recent)[:-RECENT]:
            recent.pop(old, None)
        return result

    def _reused(self, key: str, still_holds: Callable[[Any], bool]) -> tuple[Any] | None:
        if (found := folder.find(key)) is None:
            return None
        lease, index = found
        with suppress(ValueError, LookupError, TypeError):  # a torn index is simply made again
            result, files = records.loads(index, self.classes, lease.folder)
            _adopt(files, lease)
            if all(each.is_whole for each in files) and still_holds(result):
                return (result,)
        folder.forget(lease)
        return None


def keep(result: object, lease: folder.Lease, key: str | None, inputs: Iterable[object]) -> None:
    """Tie a result to its folder, and offer it to later loads. Failing to loses nothing."""
    index, files, on_disk = records.dumps(result)
    _adopt(files, lease)
    fits = len(index) + sum(each.nbytes for each in files) <= folder.cache_cap()
    if key and on_disk and fits and key == key_of(*inputs):  # no file changed meanwhile
        with suppress(OSError):
            lease.publish(index)


def _adopt(files: Sequence[Stored], lease: folder.Lease) -> None:
    resident = is_resident(sum(each.nbytes for each in files))
    for each in files:
        each.lease, each.resident = lease, resident


def _chunks(value: Any, stamp: Callable[[Sequence[Path]], str]) -> Iterator[bytes | memoryview]:
    if isinstance(value, np.ndarray):
        yield repr((value.shape, value.dtype)).encode()
        yield np.asfortranarray(value).T.data
    elif isinstance(value, Stored):
        yield value.path.name.encode()  # which is random, and never used again
    elif isinstance(value, Scan):
        yield from _chunks([value.part, value.unit, value.stamp, stamp(value.files)], stamp)
    elif is_dataclass(value):
        yield from _chunks([getattr(value, each.name) for each in fields(value)], stamp)
    elif isinstance(value, list | tuple):
        yield b"["
        for item in value:
            yield from _chunks(item, stamp)
        yield b"]"
    else:
        yield f"{value.item() if isinstance(value, np.generic) else value!a},".encode()


@cache
def _code_digest() -> bytes:
    """Any change to how scans are read or prepared is a new version, with no number to forget."""
    digest = hashlib.sha256(" ".join(map(version, _LIBRARIES)).encode())
    scans = Path(__file__).parents[1]
    for path in sorted([*scans.rglob("*.py"), *(scans.parent / "core").glob("*.py")]):
        digest.update(path.read_bytes())
    return digest.digest()
