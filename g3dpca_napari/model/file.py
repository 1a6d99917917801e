"""The `.g3dpca` file: a NumPy `.npz` archive with no pickle, as docs/models.md describes."""

import os
import zipfile
import zlib
from collections.abc import Mapping
from math import prod
from pathlib import Path

import numpy as np

from ..core.ranks import checked_ranks
from ..errors import InputError
from ..files import require_own_sort, written_whole
from ..scans import Preparation, upgraded_from_format_1
from .model import Model

FORMAT_VERSION = 2
SUFFIX = ".g3dpca"
PREPARATION = "preparation_"
MAX_BYTES = 10 * 2**30


def save_model(model: Model, path: str | os.PathLike[str]) -> None:
    require_own_sort(path, "a model", b"PK\x03\x04", SUFFIX)
    with written_whole(path) as stream:
        np.savez(stream, allow_pickle=False, **arrays_of(model))


def arrays_of(model: Model) -> dict[str, np.ndarray]:
    arrays = {
        "format_version": np.array(FORMAT_VERSION),
        "mean": model.mean,
        "ranks": np.array(model.ranks),
        "rmse": np.array(model.rmse),
        "people": np.array(model.people),
        "error_range": np.array(model.error_range),
        **{f"basis_{axis}": basis for axis, basis in enumerate(model.bases)},
    }
    if model.preparation is not None:
        arrays["match_range"] = np.array(model.match_range)
        arrays |= {PREPARATION + key: each for key, each in model.preparation.to_arrays().items()}
    return arrays


def load_model(path: str | os.PathLike[str]) -> Model:
    """Open a model that `Model.save` wrote."""
    file = Path(path).expanduser()
    try:
        with file.open("rb") as stream, np.lib.npyio.NpzFile(stream) as archive:
            assert archive.zip is not None
            version = int(archive["format_version"])
            if version <= FORMAT_VERSION:
                if sum(entry.file_size for entry in archive.zip.infolist()) > MAX_BYTES:
                    raise ValueError(f"it unpacks to more than {MAX_BYTES // 2**30} GiB")
                return model_from(archive)
    except (FileNotFoundError, IsADirectoryError, PermissionError) as error:
        raise InputError(f"Could not open {file}: {error.strerror}.") from error
    except (
        *(ValueError, TypeError, LookupError, OSError, EOFError, MemoryError),
        *(RuntimeError, zipfile.BadZipFile, zlib.error),
    ) as error:
        raise InputError(
            f"{file.name} is damaged or is not a G3D-PCA model ({error}). "
            "Use another copy, or fit and save it again."
        ) from error
    raise InputError(
        f"{file.name} was saved by a newer g3dpca-napari, in format {version}; "
        f"this one reads up to format {FORMAT_VERSION}. Upgrade to open it."
    )


def model_from(archive: Mapping[str, np.ndarray]) -> Model:
    mean = _numbers(archive, "mean")
    bases = [_numbers(archive, f"basis_{n}", side, side) for n, side in enumerate(mean.shape)]
    if not all(np.allclose(each.T @ each, np.eye(len(each)), atol=1e-3) for each in bases):
        raise ValueError("its bases are not orthonormal")
    prepared = {
        key.removeprefix(PREPARATION): archive[key]
        for key in archive
        if key.startswith(PREPARATION)
    }
    if archive["format_version"] == 1:
        preparation = upgraded_from_format_1(prepared, mean) if prepared else None
        people = preparation.subjects if preparation else 0
    else:
        preparation = Preparation.from_arrays(prepared) if prepared else None
        people = int(archive["people"])
    if preparation is not None and tuple(preparation.shape) != mean.shape:
        raise ValueError("its mean is not on its grid")
    return Model(
        mean,
        tuple(bases),
        checked_ranks(archive["ranks"], mean.shape),
        rmse=float(_numbers(archive, "rmse", 1).item()),
        error_range=_range(archive, "error_range"),
        match_range=_range(archive, "match_range") if prepared else None,
        preparation=preparation,
        people=people,
    )


def _numbers(archive: Mapping[str, np.ndarray], key: str, *shape: int) -> np.ndarray:
    array = archive[key]
    if array.dtype.kind != "f" or not np.isfinite(array).all():
        raise ValueError(f"its {key} is not finite numbers")
    if shape and array.size != prod(shape):
        raise ValueError(f"its {key} has the wrong size")
    return array.reshape(shape or array.shape)


def _range(archive: Mapping[str, np.ndarray], key: str) -> tuple[float, float]:
    least, greatest = _numbers(archive, key, 2).tolist()
    return least, greatest
