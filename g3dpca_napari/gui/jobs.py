"""Runs the workspace's jobs in napari's thread workers. No other part of the window has threads."""

import time
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial

from napari.qt.threading import GeneratorWorker, thread_worker
from qtpy.QtCore import QObject, QThreadPool, QTimer

from ..parallel import blas_shared_by
from ..workspace.jobs import Job, Jobs
from .canvas.drawing import Drawing
from .canvas.transition import BREAK_MS

REPORT_SECONDS = 0.15  # each report repaints the window, which is costly without a GPU
THREADS = 16  # so that a long job never holds up a short one
LAST_WAIT_MS = 5000

_pool = QThreadPool()
_pool.setMaxThreadCount(THREADS)
_workers: set[GeneratorWorker] = set()  # a worker's signals are lost once it is collected


def wait_for_workers() -> None:
    _pool.waitForDone(LAST_WAIT_MS)


class _Task(partial[Iterator[Callable[[], None]]]):
    """A generator function whose name suits napari's question.

    napari keeps it for good, so it holds only a generator, which lets go of its job as it ends.
    """

    def __new__(cls, stage: str, callbacks: Iterator[Callable[[], None]]) -> _Task:
        return super().__new__(cls, _run, stage, callbacks)

    def __repr__(self) -> str:
        return f"G3D-PCA: {self.args[0].lower()}"


def _run(_: str, callbacks: Iterator[Callable[[], None]]) -> Iterator[Callable[[], None]]:
    yield from callbacks


class Runner(QObject):
    """A job waits to start while the canvas changes its panels."""

    def __init__(self, jobs: Jobs, drawing: Drawing, parent: QObject) -> None:
        super().__init__(parent)
        self._jobs, self._drawing = jobs, drawing
        jobs.started.connect(self._start)

    def _start(self, job: Job) -> None:
        callbacks = partial(_callbacks, self._jobs, job)
        if job.progress:  # napari then asks before it closes the window
            worker = thread_worker(_Task(job.progress.stage, callbacks()))()
        else:
            worker = GeneratorWorker(callbacks)
        worker.aborted.connect(job.steps.close)
        worker.yielded.connect(self._call)
        _workers.add(worker)
        worker.finished.connect(partial(_workers.discard, worker))
        if self.thread().loopLevel():
            QTimer.singleShot(0, partial(self._start_in_turn, job, worker))
        else:
            _pool.start(worker)

    def _start_in_turn(self, job: Job, worker: GeneratorWorker, waited: bool = False) -> None:
        """Beside busy workers, napari takes up to three times as long to change its panels."""
        waits = not job.dropped and self._drawing.is_changing
        if waits or waited:  # once more, for Qt to paint them
            QTimer.singleShot(BREAK_MS, partial(self._start_in_turn, job, worker, waits))
        else:
            _pool.start(worker)

    def _call(self, callback: Callable[[], None]) -> None:
        callback()


def _callbacks(jobs: Jobs, job: Job) -> Iterator[Callable[[], None]]:
    """Run the steps, yielding what the window's thread should do about them.

    Errors are yielded too, since a worker swallows a RuntimeError without a signal.
    """
    reported = 0.0
    try:
        with blas_shared_by(1), closing(job.steps):
            while not job.dropped:
                progress = next(job.steps)
                if time.monotonic() - reported > REPORT_SECONDS:
                    reported = time.monotonic()
                    yield partial(jobs.report, job, progress)
    except StopIteration as stop:
        yield partial(jobs.complete, job, stop.value)
    except Exception as error:
        yield partial(jobs.fail, job, error)
