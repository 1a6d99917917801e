"""Progress and messages. Both go to standard error, which leaves standard output for results."""

import sys

from ..progress import Progress, Steps, finish


def plain(text: str) -> str:
    """One line, with no control character that a file's name could slip to the terminal."""
    return "".join(each if each.isprintable() else "?" for each in " ".join(text.split()))


def say(message: str) -> None:
    print(plain(message), file=sys.stderr)


def with_progress[T](steps: Steps[T]) -> T:
    """Run the steps, under a progress bar if there is a terminal to draw it on."""
    if not sys.stderr.isatty():
        return finish(steps)
    from rich.console import Console
    from rich.progress import Progress as Bars

    with Bars(console=Console(stderr=True), transient=True) as bars:
        task = bars.add_task("Starting", total=None)

        def show(progress: Progress) -> None:
            bars.update(task, description=progress.stage, completed=progress.done)
            bars.tasks[0].total = progress.total or None

        return finish(steps, show)
