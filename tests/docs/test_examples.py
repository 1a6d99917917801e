"""Every example in the docs runs, on synthetic heads saved as the files that it names."""

import doctest
import inspect
import re
import shlex
import subprocess
import sys
from pathlib import Path

import nbclient
import nbformat
import nibabel
import numpy as np
import pandas as pd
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
READERS = {
    ".g3dpca": lambda path: g3d.load_model(path).rmse > 0,
    ".csv": lambda path: len(pd.read_csv(path).columns) > 1,
    ".gz": lambda path: np.isfinite(nibabel.load(path).get_fdata()).all(),
    ".npy": lambda path: np.load(path).any(),
    ".gif": lambda path: path.read_bytes().startswith(b"GIF"),
    ".txt": lambda path: "overall p" in path.read_text(encoding="utf-8"),
    ".html": lambda path: "11 T1w scans" in path.read_text(encoding="utf-8"),
}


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
    heads = g3d.synthetic_heads()
    for number, head in enumerate([*heads[:11], heads[-1]], 1):
        (place := Path("scans" if number < 12 else "new-scans")).mkdir(exist_ok=True)
        coarse = head.data[::2, ::2, ::2] * 100 * number
        image = nibabel.Nifti1Image(coarse, head.affine @ np.diag([2, 2, 2, 1]))
        image.to_filename(place / f"sub-{number:02}_T1w.nii.gz")
    ages = g3d.synthetic_people()["age"][:11]
    people = {"id": [f"sub-{n:02}" for n in range(1, 12)], "age": ages, "sex": [*"FM" * 5, "F"]}
    pd.DataFrame(people).to_csv("people.csv", index=False)
    return tmp_path


def run(*arguments):
    done = subprocess.run([sys.executable, *arguments], capture_output=True, encoding="utf-8")
    assert done.returncode == 0, (arguments[2:], done.stderr)
    return done.stdout


@pytest.mark.parametrize("page", [p for p in PAGES if any(examples(p))], ids=lambda p: p.name)
def test_the_examples_give_what_they_say(page, folder):
    python, commands = examples(page)
    (folder / "example.py").write_text(code := "\n".join(python), encoding="utf-8")
    printed, results = run("example.py"), re.findall(r"^# → (.*)", code, re.M)
    assert results
    for result in results:
        assert re.search(f"^{re.escape(result).replace('…', '.*')}$", printed, re.M), printed
    for words in commands:
        run("-c", COMMAND, *words)
        if "-o" in words:
            output = Path(words[words.index("-o") + 1])
            files = list(output.iterdir()) if output.is_dir() else [output]
            assert files and all(READERS[each.suffix](each) for each in files), words


@pytest.mark.parametrize("name", [*g3d.__all__, "G3DPCA"])
def test_each_public_name_has_an_example_that_holds(name, sample, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    public = getattr(g3d, name)
    parts = ["Example:", *["Returns:"] * (inspect.isfunction(public) and name != "report")]
    assert all(part in public.__doc__ for part in parts)
    for test in doctest.DocTestFinder().find(public, name, module=False, globs=sample):
        assert not doctest.DocTestRunner().run(test).failed


@pytest.mark.parametrize("name", sorted({*g3d.__all__, "G3DPCA"} - {"InputError"}))
def test_each_public_signature_can_be_inspected(name):
    public = getattr(g3d, name)
    methods = [
        each for key, each in inspect.getmembers(public, inspect.isfunction) if key[0] != "_"
    ]
    for each in (public, *methods):
        assert str(inspect.signature(each)).startswith("(")


@pytest.fixture(scope="module")
def sample():
    """The names that docstrings take for granted."""
    cohort = g3d.load_cohort(g3d.synthetic_heads(), spacing=6).with_table(g3d.synthetic_people())
    return {"g3d": g3d, "cohort": cohort, "model": g3d.fit(cohort, (10, 12, 9))}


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
