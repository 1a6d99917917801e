"""scripts/environment on a machine whose Python is not the one that the project names."""

import shutil
import subprocess
from pathlib import Path

import pytest


@pytest.mark.skipif(not shutil.which("bash"), reason="the scripts need bash")
def test_a_missing_python_is_named_and_leaves_no_broken_environment(tmp_path):
    (tmp_path / "scripts").mkdir()
    shutil.copy(Path(__file__).parents[2] / "scripts" / "environment", tmp_path / "scripts")
    tools, broken = tmp_path / "bin", tmp_path / ".venv-a" / "bin"
    tools.mkdir()
    broken.mkdir(parents=True)
    for name in ("dirname", "uname", "cat", "cksum", "cut", "rm"):
        (tools / name).symlink_to(shutil.which(name))
    for path in (tools / "python3", broken / "python", broken / "uv"):
        path.write_text("#!/bin/sh\nexit 1\n")
        path.chmod(0o755)
    (tmp_path / ".python-version").write_text("3.99\n")
    for name in ("pyproject.toml", "napari.yaml"):
        (tmp_path / name).touch()
    line = [shutil.which("bash"), "-euc", "source scripts/environment; make_environment a pyqt6"]
    done = subprocess.run(line, cwd=tmp_path, env={"PATH": str(tools)}, capture_output=True)
    assert done.returncode == 1 and b"needs Python 3.99" in done.stderr
    assert not broken.exists()
