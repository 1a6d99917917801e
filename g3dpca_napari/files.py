"""Outputs are written whole or not at all."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from .errors import InputError


@contextmanager
def written_whole(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """Open a hidden file beside `path`, which takes its place only once it is complete."""
    target = Path(path).expanduser()
    draft = target.parent / f".{secrets.token_hex(8)}.part"
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with draft.open("xb") as stream:
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        draft.replace(target)
    except OSError as error:
        raise InputError(
            f"Could not write {target}: {error.strerror or error}. "
            "Make room or choose another place."
        ) from error
    finally:
        with suppress(OSError):
            draft.unlink()
