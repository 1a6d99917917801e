"""Scans that cannot be read: find them early, and list them all in one error."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np

from ...errors import InputError
from ...progress import Steps
from ...wording import counted
from ..memory import threads_for
from ..scan import Scan
from ..waiting import mapped

BRIEF_LOOK = 1.0  # seconds


@contextmanager
def blamed_on_scan(name: str) -> Iterator[None]:
    """Turn what SimpleITK and the allocator raise into a message about one scan."""
    try:
        yield
    except MemoryError as error:
        raise InputError(
            f"There is not enough memory to prepare {name}. Choose a larger spacing."
        ) from error
    except (RuntimeError, np.linalg.LinAlgError) as error:
        cause = str(error).strip().splitlines() or ["no cause given"]
        raise InputError(
            f"{name} could not be prepared ({cause[-1]}). Check its size and geometry."
        ) from error


class Unreadable(InputError):
    """Scans could not be read. `errors` has the message for each, by its name."""

    def __init__(self, errors: dict[str, str], others: bool) -> None:
        super().__init__(errors, others)
        self.errors, self.others = errors, others

    def __str__(self) -> str:
        some = (
            f"{counted(len(self.errors), 'scan')} could not be read. Use skip_bad to load the rest."
        )
        return str(
            listed(some if self.others else "No scan could be read:", [*self.errors.values()])
        )


def listed(heading: str, messages: Sequence[str]) -> InputError:
    """One error that lists them all."""
    return InputError("\n".join([heading, *(f"- {message}" for message in messages)]))


def read_error_of(scan: Scan) -> str:
    """Why the scan cannot be read, if it cannot."""
    try:
        scan.read()
    except InputError as error:
        return str(error)
    return ""


def damage_in(scans: Sequence[Scan]) -> Steps[dict[str, str]]:
    """The damaged data that a brief look finds, so that one error can list it with the headers'.

    Truncated files are the smallest, and are read first.
    """
    deadline = time.monotonic() + BRIEF_LOOK

    def fault(scan: Scan) -> str:
        return read_error_of(scan) if time.monotonic() < deadline else ""

    ordered = sorted(scans, key=_bytes_on_disk)
    mapper = threads_for(scan.shape for scan in scans)
    errors = yield from mapped("Checking the other files", mapper, fault, ordered)
    return {scan.name: each for scan, each in zip(ordered, errors, strict=True) if each}


def _bytes_on_disk(scan: Scan) -> int:
    try:
        return sum(path.stat().st_size for path in scan.files)
    except OSError:
        return 0
