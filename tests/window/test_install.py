"""The plugin as a user gets it: from each kind of package, into a fresh environment."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PROGRAM = """
import sys, napari
from qtpy.QtWidgets import QApplication
viewer = napari.Viewer()
(action,) = (each for each in viewer.window.plugins_menu.actions() if "G3D-PCA" in each.text())
action.trigger()
(dock,) = viewer.window.dock_widgets.values()
dock.workspace.load(sys.argv[1:], then_fit=True)
while dock.workspace.jobs.busy():
    QApplication.processEvents()
import g3dpca_napari as g3d
g3d.report(dock.workspace.state.cohort, "report.html")
print(g3d.__file__, dock.rmse.value)
viewer.close()
"""

pytestmark = pytest.mark.skipif(not shutil.which("uv"), reason="needs uv, as scripts/test provides")


def uv(*arguments):
    subprocess.run(["uv", "-q", *arguments], check=True)


@pytest.fixture(scope="module")
def packages(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    uv("build", ROOT, "--out-dir", folder)
    (wheel,), (sdist,) = folder.glob("*.whl"), folder.glob("*.tar.gz")
    return {"wheel": wheel.as_uri(), "sdist": sdist.as_uri(), "git": f"git+{ROOT.as_uri()}"}


@pytest.mark.parametrize("kind", ["wheel", "sdist", "git"])
def test_it_is_in_the_menu_and_fits_real_scans(packages, kind, data, tmp_path):
    if kind == "git" and not (ROOT / ".git").exists():
        pytest.skip("not a git checkout")
    venv = tmp_path / "venv"
    uv("venv", "--python", sys.executable, venv)
    uv("pip", "install", "--python", venv, f"g3dpca-napari[pyqt6] @ {packages[kind]}")
    scans = sorted((data / "hippocampi").iterdir())[:5]
    command = [venv / "bin" / "python", "-c", PROGRAM, *scans]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, encoding="utf-8", timeout=600)
    assert f"{venv}/lib" in done.stdout, done.stderr
    assert "RMSE 0." in done.stdout
