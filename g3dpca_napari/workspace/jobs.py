"""Long work in named lanes. A lane's new job replaces its old one, whose result is dropped."""

import logging
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from psygnal import Signal

from ..errors import InputError
from ..progress import Progress, Steps

logger = logging.getLogger(__name__)


@dataclass(eq=False)
class Job:
    lane: str
    steps: Steps[Any]
    deliver: Callable[[Any], object]
    abandon: Callable[[], object]  # called if it fails or the user cancels it
    progress: Progress | None  # None for work that needs no progress bar
    dropped: bool = field(default=False, init=False)


class Jobs:
    """The bookkeeping. Whoever hears `started` runs the steps and calls back on this thread."""

    started = Signal(Job)
    changed = Signal()
    progressed = Signal()
    failed = Signal(str)

    def __init__(self) -> None:
        self._lanes: dict[str, Job] = {}

    def start[T](
        self,
        lane: str,
        steps: Steps[T],
        deliver: Callable[[T], object],
        stage: str | None = None,
        abandon: Callable[[], object] = lambda: None,
    ) -> None:
        self._drop(lane)
        job = self._lanes[lane] = Job(
            lane, steps, deliver, abandon, Progress(stage) if stage else None
        )
        self._announce(job)
        self.started.emit(job)

    def busy(self, *lanes: str) -> bool:
        """Whether any of these lanes has a job; with none named, any lane."""
        return any(lane in self._lanes for lane in lanes or self._lanes)

    @property
    def progress(self) -> Progress | None:
        """That of the newest job that shows any."""
        return next((job.progress for job in reversed(self._lanes.values()) if job.progress), None)

    def progress_of(self, lane: str) -> Progress | None:
        return self._lanes[lane].progress if lane in self._lanes else None

    def cancel(self) -> None:
        """Stop the job whose progress is shown."""
        for job in reversed(self._lanes.values()):
            if job.progress:
                self._end(job, job.abandon)
                return

    def drop(self, *lanes: str) -> None:
        """Forget jobs whose request is no longer current; with no lane named, all."""
        for lane in lanes or list(self._lanes):
            if job := self._drop(lane):
                self._announce(job)

    def report(self, job: Job, progress: Progress) -> None:
        if job.progress and not job.dropped:
            job.progress = progress
            self.progressed.emit()

    def complete(self, job: Job, result: Any) -> None:
        if not job.dropped:
            self._end(job, lambda: job.deliver(result))

    def fail(self, job: Job, error: BaseException) -> None:
        if not job.dropped:
            self._end(job, job.abandon)
            self.failed.emit(plain_words(error))

    def _end(self, job: Job, then: Callable[[], object]) -> None:
        self._drop(job.lane)
        then()
        self._announce(job)

    def _drop(self, lane: str) -> Job | None:
        if job := self._lanes.pop(lane, None):
            job.dropped = True
        return job

    def _announce(self, job: Job) -> None:
        if job.progress:
            self.changed.emit()


def plain_words(error: BaseException) -> str:
    if isinstance(error, InputError):
        return str(error)
    if isinstance(error, MemoryError):
        return "There is not enough memory for this. Choose a coarser grid in the Scans tab."
    logger.error("A job failed", exc_info=error)
    return f"That did not work, because of a fault in this plugin: {error!r}"


def in_one_step[T](function: Callable[[], T], stage: str = "") -> Steps[T]:
    """Work that is too slow for the window's thread but has no parts to report."""
    yield Progress(stage)
    return function()
