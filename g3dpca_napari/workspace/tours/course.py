"""A tour is stops, and the steps that work out everything that they show."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ...progress import Steps
from ..sources import Request
from ..state import State
from ..workspace import Workspace


@dataclass(frozen=True)
class Stop:
    """Each `{name}` in its words is a number measured on the loaded scans."""

    title: str
    text: str
    question: str
    shows: str = "comparison"
    baseline: str | None = None
    few: bool = False  # at low ranks


@dataclass(frozen=True, eq=False)
class Material:
    numbers: Mapping[str, str]
    show: Callable[[Workspace, Stop], None]


@dataclass(frozen=True, eq=False)
class Course:
    stops: Sequence[Stop]
    material: Callable[[State], Steps[Material]]
    suits: Callable[[Request], bool]  # whether it can run on those scans
    sample_options: Mapping[str, Any]  # with which it loads the synthetic heads otherwise
