"""Find the scans in what the user chose, from names and headers alone."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import InputError
from ..progress import Progress, Steps
from . import formats
from .canonical import ras_grid
from .formats.header import blamed_on
from .formats.suffixes import split_suffix
from .reading import can_read, read_volume
from .scan import Scan
from .volume import Volume


class AmbiguousVolume(InputError):
    """Files hold several volumes each. `count` is the fewest that any has."""

    count: int


@dataclass(frozen=True)
class Listing:
    """What a search found."""

    scans: tuple[Scan, ...]
    problems: dict[str, str]
    passed_over: dict[str, str]
    kinds: dict[str, int]

    def of_kind(self, kind: str | None) -> tuple[Scan, ...]:
        """The scans of one contrast."""
        return self.scans


def discover(source: Any, *, index: int | None = None, voxel_size: Any = None) -> Steps[Listing]:
    """List the scans in a folder, a file or a list."""
    scans, problems = [], {}
    for item in source if isinstance(source, list | tuple) else [source]:
        if isinstance(item, Scan | Volume):
            scans.append(item if isinstance(item, Scan) else Scan.of(item))
            continue
        for path in filter(
            can_read, sorted(Path(item).iterdir()) if Path(item).is_dir() else [Path(item)]
        ):
            yield Progress("Finding scans")
            try:
                with blamed_on(path):
                    header = formats.describe(path)
            except InputError as error:
                problems[path.name] = str(error)
                continue
            shape, affine = ras_grid(header.shape, header.affine, header.oriented, None)
            spacing = tuple(np.linalg.norm(affine[:3, :3], axis=0).tolist())
            read = partial(read_volume, path, index=index)
            scans.append(Scan(split_suffix(path.name)[0], read, shape, spacing, header.files))
    if not scans and not problems:
        raise InputError(f"No scans were found in {source}. Choose another folder.")
    return Listing(tuple(scans), problems, {}, {"": len(scans)})
