"""Eighteen public T1-weighted brains, fetched once and checked against their checksums."""

import threading
from collections.abc import Mapping
from concurrent.futures import CancelledError, ThreadPoolExecutor, wait
from importlib.resources import files
from pathlib import Path, PurePosixPath

import platformdirs

from ..errors import InputError
from ..progress import Progress, Steps, finish

CREDIT = (
    "18 skull-stripped T1 scans by Bezmaternykh et al., OpenNeuro ds002748, "
    "doi:10.18112/openneuro.ds002748.v1.0.5, CC0"
)
ADDRESS = "https://s3.amazonaws.com/openneuro.org/ds002748/"

_PATIENCE = 15  # seconds of silence from the server


def public_brains() -> list[Path]:
    """The files of the eighteen brains (56 MB), downloaded on first use. See `CREDIT`.

    Returns:
        Their paths, for `load_cohort`.

    Example:
        >>> len(g3d.public_brains())  # doctest: +SKIP
        18
    """
    return finish(download_brains())


def download_brains(
    folder: Path | None = None,
    *,
    address: str = ADDRESS,
    checksums: Mapping[str, str] | None = None,
) -> Steps[list[Path]]:
    """Fetch those of the brains that `folder` lacks, by default into the user's cache.

    `checksums` maps each path below `address` to its SHA-256.
    """
    folder = folder or platformdirs.user_cache_path("g3dpca-napari", appauthor=False) / "brains"
    checksums = published_checksums() if checksums is None else checksums
    paths: list[Path] = []
    # pooch blocks, so it runs aside while this thread reports progress and hears a cancel.
    switch, pool = _Switch(), ThreadPoolExecutor(1, thread_name_prefix="g3dpca")
    try:
        for remote, checksum in checksums.items():
            job = pool.submit(_fetch, address + remote, checksum, Path(folder), switch)
            while True:
                yield Progress("Downloading brains", len(paths), len(checksums))
                if wait([job], timeout=0.2).done:
                    break
            paths.append(job.result())
    finally:
        switch.off.set()
        pool.shutdown(wait=False)
    return paths


def published_checksums() -> dict[str, str]:
    """The SHA-256 of each brain, by its path in the data set."""
    lines = (files(__package__) / "brains.sha256").read_text().splitlines()
    return {path: checksum for checksum, path in map(str.split, lines)}


class _Switch:
    """Stands in for pooch's progress bar, which is called often enough to stop a transfer."""

    total = 0

    def __init__(self) -> None:
        self.off = threading.Event()

    def update(self, _: int) -> None:
        if self.off.is_set():
            raise CancelledError

    def reset(self) -> None:
        pass

    def close(self) -> None:
        pass


def _fetch(url: str, checksum: str, folder: Path, switch: _Switch) -> Path:
    import pooch
    from requests import RequestException

    name = PurePosixPath(url).name
    downloader = pooch.HTTPDownloader(progressbar=switch, chunk_size=1 << 15, timeout=_PATIENCE)
    try:
        return Path(pooch.retrieve(url, f"sha256:{checksum}", name, folder, downloader=downloader))
    except RequestException as error:
        raise InputError(
            f"Could not download {name} from {url}. This computer may be offline, or the server "
            "down. Try again later, or use the synthetic sample, which needs no network."
        ) from error
    except ValueError as error:
        raise InputError(
            f"{name} did not arrive as it was published: its checksum differs. Try again."
        ) from error
    except OSError as error:
        raise InputError(
            f"Could not save {name} in {folder}: {error.strerror or error}. Make room."
        ) from error
