"""Opening a model file of any released format."""

import os
import zipfile
import zlib
from collections.abc import Mapping
from dataclasses import replace
from math import prod
from pathlib import Path

import numpy as np

from ..core.ranks import checked_ranks
from ..errors import InputError
from ..scans import Preparation, upgraded_from_format_1
from .archive import FORMAT_VERSION, MAX_BYTES, NORM, PREPARATION
from .model import Model
from .norm import Norm, map_shape


def load_model(path: str | os.PathLike[str]) -> Model:
    """Open a model that `Model.save` wrote, in this release or an earlier one.

    Args:
        path: A `.g3dpca` file.

    Returns:
        The model.

    Example:
        >>> model.save("heads.g3dpca")
        >>> g3d.load_model("heads.g3dpca").ranks
        (10, 12, 9)
    """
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
    model = Model(
        mean,
        tuple(bases),
        checked_ranks(archive["ranks"], mean.shape),
        rmse=float(_numbers(archive, "rmse", 1).item()),
        error_range=_range(archive, "error_range"),
        match_range=_range(archive, "match_range") if prepared else None,
        preparation=preparation,
        people=people,
    )
    if f"{NORM}peaks" not in archive:
        return model
    shape = map_shape(model.grid)
    means, precisions = (_numbers(archive, NORM + key, *shape) for key in ("means", "precisions"))
    weights, peaks = (
        _numbers(archive, f"{NORM}weights", 1, *shape[1:]),
        _numbers(archive, f"{NORM}peaks"),
    )
    return replace(model, norm=Norm(weights, means, precisions, peaks.ravel()))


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
