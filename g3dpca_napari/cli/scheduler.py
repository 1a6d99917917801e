"""Preparing and fitting on a Dask cluster whose workers share this machine's files."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.metadata import version
from typing import Any

from ..core.inputs import as_stack
from ..core.stack import Stack
from ..errors import InputError
from ..scans import Cohort
from .terminal import say

CONNECT_SECONDS = 10
PACKAGE = "g3dpca-napari"


@dataclass(frozen=True)
class Cluster:
    client: Any

    def map(self, function: Callable[[Any], Any], items: Sequence[Any]) -> Iterator[Any]:
        futures = self.client.map(function, items, pure=False)
        return (future.result() for future in futures)

    def stack(self, cohort: Cohort) -> Stack:
        from ..core.cluster import ClusterStack

        as_stack(cohort)  # the same checks as on one machine
        return ClusterStack.of_cohort(cohort)


@contextmanager
def connected(address: str) -> Iterator[Cluster]:
    try:
        from distributed import Client
    except ImportError:
        raise InputError('--scheduler needs Dask. Install it with: pip install ".[dask]"') from None
    try:
        client = Client(address, timeout=CONNECT_SECONDS)
    except (OSError, ValueError) as error:
        raise InputError(f"Could not reach a Dask scheduler at {address}: {error}") from error
    with client:
        _check_workers(client)
        yield Cluster(client)


def _check_workers(client: Any) -> None:
    """Tasks name this package's functions, so every worker needs this very release."""
    if not client.nthreads():
        say("Waiting for a worker to join the scheduler.")
        client.wait_for_workers(1)
    ours = version(PACKAGE)
    for worker, theirs in client.run(version, PACKAGE, on_error="return").items():
        if theirs != ours:
            raise InputError(f"The worker at {worker} lacks {PACKAGE} {ours}. Install it there.")
