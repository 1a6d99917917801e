"""Starting up, each beside what it cannot do without."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from common import Rows

# Each prints our name once its first picture is painted.
BARE_NAPARI = """
import napari
from qtpy.QtCore import QTimer
viewer = napari.Viewer()
done = lambda: (viewer.screenshot(flash=False), print("g3dpca", flush=True), viewer.close())
QTimer.singleShot(0, done)
napari.run()
"""
DEMO = """
import sys, napari
from g3dpca_napari.cli import main
from g3dpca_napari.gui.launch import open_dock

def watch():
    from g3dpca_napari.gui.attachment import attached_to
    from qtpy.QtCore import QTimer
    viewer = napari.current_viewer()
    done = lambda: (viewer.screenshot(flash=False), print("g3dpca", flush=True), viewer.close())
    drawing = attached_to(viewer).canvas.drawing
    once_drawn = lambda: QTimer.singleShot(5, once_drawn) if drawing.is_changing else done()
    heard = lambda topics: "fitted" in topics and QTimer.singleShot(0, once_drawn)
    open_dock(viewer).changed.connect(heard)
    del napari.run  # napari finds its own again, which it had no need to load before
    napari.run()

napari.run, sys.argv[1:] = watch, ["demo"]
main()
"""


def rows(_: Path) -> Rows:
    numpy = _until_a_line("-c", "import numpy; print('g3dpca')", repeats=9)
    beside = f"`import numpy`, {numpy:.2f} s"
    importing = _until_a_line("-c", "import g3dpca_napari; print('g3dpca')", repeats=9)
    yield "Importing the package", beside, importing / numpy, "at most 3×"
    helping = _until_a_line("-m", "g3dpca_napari", "--help", repeats=9)
    yield "`g3dpca --help`", beside, helping / numpy, "at most 3×"
    bare, demo = (_until_a_line("-c", each, repeats=5) for each in (BARE_NAPARI, DEMO))
    yield (
        "`g3dpca demo`, to the first fitted picture",
        f"a bare napari, {bare:.1f} s",
        demo / bare,
        "at most 3×",
    )


def _until_a_line(*arguments: str, repeats: int) -> float:
    times = []
    for _ in range(repeats):
        environment = {**os.environ, "G3DPCA_CACHE": tempfile.mkdtemp()}
        streams = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        start = time.perf_counter()
        with subprocess.Popen([sys.executable, *arguments], env=environment, **streams) as process:
            assert any(b"g3dpca" in line for line in process.stdout)
            times.append(time.perf_counter() - start)
            process.stdout.read()
    return median(times)
