"""The `.g3dwork` file: a NumPy `.npz` archive with no pickle, as docs/models.md describes."""

import hashlib
import json
import os
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from ..errors import InputError
from ..files import written_whole
from ..model.archive import MAX_BYTES
from ..scans import Volume

if TYPE_CHECKING:
    import pandas as pd

FORMAT_VERSION = 2
WORK_SUFFIX = ".g3dwork"


class WorkFile:
    """`work` is plain data for JSON. What is not plain goes through the methods, both ways."""

    def __init__(self, path: Path) -> None:
        self.path = path.expanduser().absolute()
        self.work: dict[str, Any] = {}
        self.arrays: dict[str, np.ndarray] = {}

    def write(self) -> None:
        text = np.frombuffer(json.dumps(self.work, default=str).encode(), np.uint8)
        arrays = {"format_version": np.array(FORMAT_VERSION), "work": text, **self.arrays}
        with written_whole(self.path) as stream:
            np.savez_compressed(stream, allow_pickle=False, **arrays)

    def read(self) -> WorkFile:
        with self.damage_named(), self.path.open("rb") as stream:
            archive = np.lib.npyio.NpzFile(stream)
            assert archive.zip is not None
            if sum(entry.file_size for entry in archive.zip.infolist()) > MAX_BYTES:
                raise ValueError(f"it unpacks to more than {MAX_BYTES // 2**30} GiB")
            if (version := int(archive["format_version"])) > FORMAT_VERSION:
                raise InputError(
                    f"{self.path.name} was saved by a newer g3dpca-napari, in format {version}; "
                    f"this one reads up to format {FORMAT_VERSION}. Upgrade to open it."
                )
            self.arrays = dict(archive)
            self.work = json.loads(self.arrays["work"].tobytes())
        return self

    @contextmanager
    def damage_named(self) -> Iterator[None]:
        try:
            yield
        except InputError:
            raise
        except OSError as error:
            raise InputError(f"Could not open {self.path}: {error.strerror or error}.") from error
        except (
            ValueError,
            TypeError,
            LookupError,
            EOFError,
            zipfile.BadZipFile,
            zlib.error,
        ) as error:
            raise InputError(
                f"{self.path.name} is damaged or is not saved G3D-PCA work ({error})."
            ) from error

    def relative(self, path: str | os.PathLike[str]) -> str:
        whole = Path(path).expanduser().absolute()
        with suppress(ValueError):  # on another drive
            return Path(
                os.path.relpath(whole.parent.resolve(), self._folder), whole.name
            ).as_posix()
        return str(whole)

    def located(self, path: str) -> Path:
        return Path(os.path.normpath(self._folder / path))

    @property
    def _folder(self) -> Path:
        return self.path.parent.resolve()

    def packed_region(self, region: Any) -> Any:
        if region is None or isinstance(region, tuple):
            return region and {"box": region}
        if isinstance(region, str | os.PathLike):
            return {"path": self.relative(region)}
        if isinstance(region, list):
            return {"each": [self.packed_region(each) for each in region]}
        if isinstance(region, dict):
            return {"by_name": {name: self.packed_region(each) for name, each in region.items()}}
        key = f"mask_{len(self.arrays)}"
        if not isinstance(region, Volume):
            self.arrays[key] = np.asarray(region)
            return {"mask": key}
        self.arrays[key] = region.data
        return {"volume": [key, region.affine.tolist(), region.name, region.oriented]}

    def unpacked_region(self, packed: Any) -> Any:
        match packed:
            case {"path": path}:
                return self.located(path)
            case {"each": regions}:
                return [self.unpacked_region(each) for each in regions]
            case {"by_name": regions}:
                return {name: self.unpacked_region(each) for name, each in regions.items()}
            case {"mask": key}:
                return self.arrays[key]
            case {"volume": [key, affine, name, oriented]}:
                return Volume(self.arrays[key], np.array(affine), name, oriented)
        return packed and packed["box"]


def columns_of(table: pd.DataFrame) -> dict[Any, list[Any]]:
    return table.astype(object).where(table.notna(), None).to_dict("list")


def digest(path: Path) -> str:
    """Of the content, since copying a study changes its files' dates. Empty if it has gone."""
    with suppress(OSError), path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()[:16]
    return ""
