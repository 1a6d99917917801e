"""Every example in the docs runs, on synthetic heads saved as the files that it names."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import nbclient
import nbformat
import nibabel
import pytest

import g3dpca_napari as g3d

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
# The real command, with a window that closes once its work is done.
COMMAND = """
import napari
from g3dpca_napari.cli import main

def run_until_idle():
    from qtpy.QtWidgets import QApplication
    from g3dpca_napari.gui.launch import open_dock
    workspace = open_dock(napari.current_viewer())
    while workspace.jobs.busy():
        QApplication.processEvents()
    assert workspace.state.loaded, workspace.state.error
    assert bool(workspace.state.fitted) == ("demo" in __import__("sys").argv)
    napari.current_viewer().close()

napari.run = run_until_idle
main()
"""


def examples(page):
    blocks = re.findall(
        r"^```(python|sh)\n(.*?)^```", page.read_text(encoding="utf-8"), re.S | re.M
    )
    commands = (line for kind, code in blocks if kind == "sh" for line in code.splitlines())
    python = [code for kind, code in blocks if kind == "python"]
    return python, [
        shlex.split(line, comments=True)[1:] for line in commands if line.startswith("g3dpca ")
    ]


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for number, head in enumerate(g3d.synthetic_heads()[:5], 1):
        (place := Path("scans" if number < 5 else "new-scans")).mkdir(exist_ok=True)
        image = nibabel.Nifti1Image(head.data * 100 * number, head.affine)
        image.to_filename(place / f"sub-{number:02}_T1w.nii.gz")
    return tmp_path


@pytest.mark.parametrize("page", [p for p in PAGES if any(examples(p))], ids=lambda p: p.name)
def test_the_examples_run(page, folder):
    python, commands = examples(page)
    (folder / "example.py").write_text("\n".join(python), encoding="utf-8")
    for arguments in [["example.py"], *(["-c", COMMAND, *each] for each in commands)]:
        done = subprocess.run([sys.executable, *arguments], capture_output=True, encoding="utf-8")
        assert done.returncode == 0, (arguments[2:], done.stderr)


def test_the_notebook_runs(tmp_path):
    notebook = nbformat.read(ROOT / "examples" / "bids-cohort.ipynb", 4)
    nbclient.execute(notebook, cwd=tmp_path)
    assert "sub-05_T1w" in str(notebook.cells[3].outputs)
    assert "7 T1w scans" in (tmp_path / "report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    links = re.findall(r"]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8"))
    for name, anchor in links:
        target = page.parent / name if name else page
        assert target.exists(), name
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
