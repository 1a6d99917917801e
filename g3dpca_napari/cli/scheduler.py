"""Preparing and fitting on a Dask cluster whose workers share this machine's files."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from ..core.stack import Stack, as_stack
from ..errors import InputError
from ..scans.cohort import Cohort

CONNECT_SECONDS = 10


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
        yield Cluster(client)
