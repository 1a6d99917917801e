"""The folder of prepared volumes.

Each entry is a folder of volumes. Its index is written last, so an entry with no index is never
served. Whoever uses an entry holds a lock beside it, which a kill releases. A reader locks and
then looks for the index; a remover deletes the index and then looks for locks. So neither needs to
wait for the other, and the volumes of an open cohort stay until it is closed.
"""

import math
import os
import re
import secrets
import shutil
import weakref
from contextlib import suppress
from pathlib import Path

from ...errors import InputError

INDEX = "index"
DEFAULT_CAP_GB = 20.0

_ENTRY = re.compile(r"[0-9a-f]{32}-[0-9a-f]{16}")
_own_locks: set[Path] = set()  # on some network drives, a process cannot see its own locks


class Lease:
    """Keeps an entry's volumes on disk for as long as this object lives."""

    def __init__(self, folder: Path) -> None:
        from filelock import FileLock

        self.folder = folder
        path = folder.with_name(f"{folder.name}.{secrets.token_hex(8)}.lock")
        lock = FileLock(path, thread_local=False)
        lock.acquire(timeout=10)
        _own_locks.add(path)
        owner = os.getpid()

        def release() -> None:
            if os.getpid() == owner:
                with suppress(OSError):
                    lock.release()
                    _own_locks.discard(path)
                    path.unlink(missing_ok=True)
                    _remove_if_abandoned(folder)

        self.release = weakref.finalize(self, release)

    def publish(self, index: bytes) -> None:
        """Make the entry available to later loads."""
        draft = self.folder / "draft"
        draft.write_bytes(index)
        draft.replace(self.folder / INDEX)


def cache_folder() -> Path:
    """Where prepared volumes are kept."""
    if chosen := os.environ.get("G3DPCA_CACHE"):
        return Path(chosen).expanduser().absolute() / "prepared"
    from platformdirs import user_cache_path

    return user_cache_path("g3dpca-napari", appauthor=False) / "prepared"


def cache_cap() -> int:
    """The most bytes that are kept for later."""
    text = os.environ.get("G3DPCA_CACHE_GB") or DEFAULT_CAP_GB
    with suppress(ValueError):
        if 0 <= float(text) < math.inf:
            return int(float(text) * 1e9)
    raise InputError(f"G3DPCA_CACHE_GB is {text!r}, and must be a number of at least 0.")


def cache_size() -> int:
    """The bytes that `clear_cache` would give up."""
    return sum(_size(entry) for entry in _entries() if _is_whole(entry) or not _is_in_use(entry))


def clear_cache() -> int:
    """Delete all prepared volumes and return their bytes. An open cohort's go when it is closed."""
    size = cache_size()
    for entry in _entries():
        _evict(entry)
    return size


def find(key: str) -> tuple[Lease, bytes] | None:
    """The entry for `key` and its index, if there is one."""
    _sweep()
    for entry in _entries():
        if entry.name.startswith(key) and _is_whole(entry):
            with suppress(OSError):
                _make_private(entry.parent)
                lease = Lease(entry)
                index = (entry / INDEX).read_bytes()
                os.utime(entry / INDEX)
                return lease, index
    return None


def forget(lease: Lease) -> None:
    """Drop an entry that turned out to be of no use."""
    _evict(lease.folder)
    lease.release()


def reserve(key: str | None, size: int) -> Lease:
    """A new, empty entry with room for `size` bytes. Raises OSError if there can be none."""
    root = cache_folder()
    root.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    root.mkdir(mode=0o700, exist_ok=True)
    _make_private(root)
    _make_room(root, size)
    lease = Lease(root / f"{key or secrets.token_hex(16)}-{secrets.token_hex(8)}")
    lease.folder.mkdir(mode=0o700)
    return lease


def _make_private(root: Path) -> None:
    if hasattr(os, "getuid"):
        if root.stat().st_uid != os.getuid():
            raise PermissionError(0, "it belongs to another user")
        root.chmod(0o700)


def _make_room(root: Path, size: int) -> None:
    """Evict the least recently used entries until `size` fits under the cap and on the disk."""
    _sweep()
    sizes = {entry: _size(entry) for entry in _entries() if _is_whole(entry)}
    if shutil.disk_usage(root).free + sum(sizes.values()) < size:
        raise OSError(0, "the disk is full")
    cap = cache_cap()
    allowed = cap - size if size <= cap else cap  # what is over the cap is never kept for later
    for entry in sorted(sizes, key=_last_used):
        if sum(sizes.values()) <= allowed and shutil.disk_usage(root).free >= size:
            break
        _evict(entry)
        del sizes[entry]


def _sweep() -> None:
    """Remove what killed programs left unfinished."""
    for entry in _entries():
        _remove_if_abandoned(entry)


def _entries() -> list[Path]:
    try:
        return [each for each in cache_folder().iterdir() if _ENTRY.fullmatch(each.name)]
    except OSError:
        return []


def _is_whole(entry: Path) -> bool:
    return os.access(entry / INDEX, os.F_OK)


def _last_used(entry: Path) -> float:
    try:
        return (entry / INDEX).stat().st_mtime
    except OSError:
        return 0.0


def _size(entry: Path) -> int:
    try:
        return sum(each.stat().st_size for each in entry.iterdir())
    except OSError:  # another process is removing it
        return 0


def _locks(entry: Path) -> list[Path]:
    return list(entry.parent.glob(f"{entry.name}.*.lock"))


def _is_in_use(entry: Path) -> bool:
    from filelock import FileLock

    for path in _locks(entry):
        if path in _own_locks:
            return True
        try:
            with FileLock(path, timeout=0):
                pass
        except OSError:  # which a timeout is
            return True
    return False


def _evict(entry: Path) -> None:
    with suppress(OSError):
        (entry / INDEX).unlink()
    _remove_if_abandoned(entry)


def _remove_if_abandoned(entry: Path) -> None:
    # The index is looked for twice, since a load may finish and let go between the two tests.
    if not _is_whole(entry) and not _is_in_use(entry) and not _is_whole(entry):
        shutil.rmtree(entry, ignore_errors=True)
        for path in _locks(entry):
            with suppress(OSError):
                path.unlink()
