"""Outputs are written whole or not at all, and never over an input."""

import errno
import os
import secrets
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from .errors import InputError


@contextmanager
def written_whole(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """Open a hidden file beside `path`, which takes its place only once it is complete."""
    target = Path(path).expanduser()
    draft = _draft_in(target.parent)
    try:
        with writing_to(target):
            target.parent.mkdir(parents=True, exist_ok=True)
            with draft.open("xb") as stream:
                with suppress(OSError):  # there may be no old file, or no permissions on this drive
                    shutil.copymode(target, draft)
                yield stream
                stream.flush()
                os.fsync(stream.fileno())
            draft.replace(target)
    finally:
        with suppress(OSError):
            draft.unlink()


@contextmanager
def written_together(folder: Path) -> Iterator[Path]:
    """Give a hidden folder, whose files move into `folder` only once all are complete."""
    drafts = _draft_in(folder)
    try:
        with writing_to(folder):
            drafts.mkdir(mode=0o700)
        yield drafts
        for draft in sorted(drafts.iterdir(), key=lambda each: each.suffix != ".csv"):
            with writing_to(target := folder / draft.name):  # tables first: they may be open
                with suppress(OSError):
                    shutil.copymode(target, draft)
                draft.replace(target)
    finally:
        shutil.rmtree(drafts, ignore_errors=True)


@contextmanager
def writing_to(path: Path) -> Iterator[None]:
    """Turn the system's refusal into a message that names `path`."""
    try:
        yield
    except OSError as error:
        way_out = "Choose another place."
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            way_out = "Make room or choose another place."
        elif isinstance(error, PermissionError) and os.access(path, os.F_OK) and path.is_file():
            way_out = "Close any program that has it open, or choose another place."
        raise InputError(f"Could not write {path}: {error.strerror or error}. {way_out}") from error


def require_writable(folder: Path) -> None:
    """On Windows, `os.access` ignores the rights, and `tempfile` retries almost for ever."""
    with writing_to(folder):
        folder.mkdir(parents=True, exist_ok=True)
        (draft := _draft_in(folder)).open("xb").close()
        draft.unlink()


def require_own_sort(
    path: str | os.PathLike[str], sort: str, mark: bytes, ending: str = ""
) -> None:
    """Refuse to replace a file that has neither this ending nor this mark near its start."""
    target, start = Path(path).expanduser(), b""
    with suppress(OSError):
        if target.is_file() and target.suffix.lower() != (ending or None):
            with target.open("rb") as stream:
                start = stream.read(len(mark) + 16)
    if start and mark not in start:
        raise InputError(f"{target} is not {sort}, and would be overwritten. Choose another name.")


def require_no_input(outputs: Iterable[Path], inputs: Iterable[Path]) -> None:
    """Refuse an output that is an input, by whatever name or link."""
    present = {_identity(path): path for path in outputs if os.access(path, os.F_OK)}
    for identity in map(_identity, inputs) if present else ():
        if identity in present:
            raise InputError(
                f"{present[identity]} is one of the scans, and would be overwritten. "
                "Choose another place."
            )


def _identity(path: Path) -> object:
    with suppress(OSError):
        if (status := path.stat()).st_ino:  # some drives give every file 0
            return status.st_dev, status.st_ino
    return os.path.normcase(os.path.realpath(path))


def _draft_in(folder: Path) -> Path:
    return folder / f".{secrets.token_hex(8)}.part"
