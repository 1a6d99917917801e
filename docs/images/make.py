"""Drive the real window on the synthetic sample, and save the pictures beside this file."""

import time
from pathlib import Path

from PIL import Image, ImageQt
from qtpy.QtWidgets import QApplication

import g3dpca_napari as g3d
from g3dpca_napari.analysis.effect import Question
from g3dpca_napari.gui.attachment import attached_to
from g3dpca_napari.workspace.regression import Regression
from g3dpca_napari.workspace.sources import synthetic_sample
from g3dpca_napari.workspace.tour import Tour

HERE = Path(__file__).parent
SIZE = (1366, 768)
ANIMATION_SIZE = (1024, 576)

viewer = g3d.view(synthetic_sample())
window, workspace = attached_to(viewer).window, attached_to(viewer).workspace
window.resize(*SIZE)
workspace.update(wide=True)


def picture() -> Image.Image:
    """Once the window has been idle for a while: new panels take a few turns to settle."""
    idle_turns = 0
    while idle_turns < 40:
        QApplication.processEvents()
        time.sleep(0.01)
        idle_turns = 0 if workspace.jobs.busy() else idle_turns + 1
    return ImageQt.fromqimage(window.grab().toImage()).convert("RGB")


picture().save(HERE / "viewer.png", optimize=True)

fitted, frames = workspace.state.ranks, []
for rank in (1, 2, 3, 4, 6, 8, 11, 15, 20, 27, fitted[0]):
    workspace.set_ranks((rank, *fitted[1:]))
    frames.append(picture().resize(ANIMATION_SIZE, Image.Resampling.LANCZOS))
there_and_back = frames[1:] + frames[::-1]
frames[0].save(HERE / "drag.webp", append_images=there_and_back, duration=220, loop=0, quality=55)

tour = workspace.tool(Tour)
workspace.update(tab="Learn")
tour.start()
picture()
tour.move(4)
picture().save(HERE / "tour.png", optimize=True)
tour.end()

workspace.update(tab="Statistics", wide=True)
workspace.set_ranks((16, 20, 14))
workspace.tool(Regression).test(Question("age", ranks=workspace.state.ranks))
picture().save(HERE / "effect.png", optimize=True)
viewer.close()
