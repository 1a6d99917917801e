"""Read one volume."""

import os
from pathlib import Path

from . import formats
from .canonical import read_frame
from .formats.header import blamed_on
from .formats.suffixes import split_suffix
from .volume import Volume


def read_volume(path: str | os.PathLike[str], *, index: int | None = None) -> Volume:
    """Read a file as float32 with axes x, y, z in RAS order."""
    path = Path(path).expanduser()
    with blamed_on(path):
        return read_frame(formats.describe(path), index or 0, split_suffix(path.name)[0])


def can_read(path: str | os.PathLike[str]) -> bool:
    """Whether `path` looks like something for `read_volume`."""
    return split_suffix(Path(path).name)[1] in formats.SUFFIXES
