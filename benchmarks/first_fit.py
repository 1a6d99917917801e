"""Print the window's longest stall in ms, from pressing Fit until the new panels are painted.

It uses only names that release 0.2.0 has too, and the package of the folder that it starts in.
"""

import sys
import time
from itertools import pairwise

sys.path.insert(0, "")

from qtpy.QtCore import QEventLoop, QTimer

import g3dpca_napari as g3d

IDLE_SECONDS = 3


def longest_stall(jobs, start) -> float:
    loop, timer, ticks = QEventLoop(), QTimer(interval=5), [time.perf_counter()]
    busy = ticks[0]

    def tick() -> None:
        nonlocal busy
        ticks.append(now := time.perf_counter())
        busy = now if jobs.busy() else busy
        if now > busy + IDLE_SECONDS:
            loop.quit()

    timer.timeout.connect(tick)
    timer.start()
    QTimer.singleShot(0, start)
    loop.exec()
    timer.stop()
    return max(b - a for a, b in pairwise(ticks))


viewer = g3d.view(sys.argv[1])
dock = viewer.window.add_plugin_dock_widget("g3dpca-napari", "G3D-PCA")[1]
longest_stall(dock.workspace.jobs, lambda: None)
stall = longest_stall(dock.workspace.jobs, dock.fit.native.click)
assert sum(layer.visible for layer in viewer.layers) == 3
print(1000 * stall)
viewer.close()
