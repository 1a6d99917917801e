import html
import os
import pty
import re
import shlex
import shutil
import signal
import subprocess
import sys
from functools import partial
from pathlib import Path

import pandas as pd
import pytest

import g3dpca_napari as g3d

# Any attempt to load Qt or napari fails.
HEADLESS = [
    sys.executable,
    "-c",
    "import sys; sys.modules.update(napari=None, qtpy=None); import g3dpca_napari.__main__",
]


@pytest.fixture(autouse=True)
def in_an_empty_folder_with_no_display(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("DISPLAY", "WAYLAND_DISPLAY"):
        monkeypatch.delenv(name, raising=False)


def run(*arguments):
    return subprocess.run([*HEADLESS, *map(str, arguments)], capture_output=True, encoding="utf-8")


def test_fit_apply_and_report_give_pythons_numbers(scans, tmp_path):
    assert (
        run("fit", scans, "--coefficients", 300, "--spacing", "7,7,11", "-o", "m").returncode == 0
    )
    cohort = g3d.load_cohort(scans, spacing=(7, 7, 11))
    model = g3d.fit(cohort, g3d.best_ranks(cohort, coefficients=300))
    assert (g3d.load_model("m").ranks, g3d.load_model("m").rmse) == (model.ranks, model.rmse)
    assert run("apply", "m", scans, "-o", "out").returncode == 0
    expected = g3d.apply(model, scans, "python")["rmse"]
    assert list(pd.read_csv("out/results.csv")["rmse"]) == pytest.approx(list(expected))
    reported = run("report", scans, "-o", "report.html")
    assert "pictures of scans" in reported.stderr
    assert "<h2>Methods</h2>" in (tmp_path / "report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("fit missing -o m", "missing"),
        ("fit SCANS -o m --ranks 99 1 1", "Rank 99 along axis x must be from 1 to 30"),
        ("fit SCANS -o m --ranks 1 1 1 --rmse 2", "only one of"),
        ("fit SCANS -o m --spacing fine", "--spacing is 'fine'"),
        ("fit SCANS -o taken", "--overwrite"),
        ("apply taken SCANS -o out", "not a G3D-PCA model"),
        ("view", "needs a display"),
    ],
)
def test_an_error_is_one_line_and_writes_nothing(scans, tmp_path, arguments, message):
    (tmp_path / "taken").write_text("mine")
    done = run(*(scans if each == "SCANS" else each for each in arguments.split()))
    errors = [line for line in done.stderr.splitlines() if line.startswith("Error: ")]
    assert (done.returncode, done.stdout, errors) == (1, "", done.stderr.splitlines()[-1:])
    assert message in errors[0]
    assert [each.read_text() for each in tmp_path.iterdir()] == ["mine"]


def test_an_input_is_never_the_output(scans, tmp_path):
    shutil.copytree(scans, "scans")
    done = run("fit", "scans", "-o", "scans/sub-1_T1w.nii.gz", "--overwrite")
    assert "one of the scans" in done.stderr
    assert len(g3d.load_cohort("scans")) == 6


def test_one_bad_scan_fails_the_run_but_not_the_others(scans, model_file, tmp_path):
    (tmp_path / "bad_T1w.nii").write_bytes(b"")
    done = run("apply", model_file, "bad_T1w.nii", scans / "sub-1_T1w.nii.gz", "-o", "out")
    assert (done.returncode, "bad_T1w.nii" in done.stderr) == (1, True)
    assert (tmp_path / "out" / "sub-1_T1w_residual.nii.gz").exists()


def test_a_terminal_gets_a_bar_and_ctrl_c_is_clean(scans, tmp_path):
    ours, theirs = pty.openpty()
    arguments = ["report", scans, "--spacing", "1.5", "-o", "report.html"]
    environment = {**os.environ, "TERM": "xterm"}
    heed = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)  # a shell's `&` turns it off
    command = [*HEADLESS, *arguments]
    process = subprocess.Popen(command, stderr=theirs, env=environment, preexec_fn=heed)
    seen = b""
    while b"Holding out" not in seen:
        seen += os.read(ours, 4096)
        assert b"Traceback" not in seen
    process.send_signal(signal.SIGINT)
    assert process.wait(timeout=20) == 130
    assert b"Traceback" not in os.read(ours, 65536)
    assert not list(tmp_path.iterdir())


def test_help_loads_no_heavy_library():
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "g3dpca_napari", "--help"],
        capture_output=True,
        encoding="utf-8",
    )
    assert all(name in done.stdout for name in ("view", "demo", "fit", "apply", "report"))
    assert "numpy" not in done.stderr


def test_list_gives_the_table_of_scans_and_fit_takes_it(scans, tmp_path):
    shown = run("list", scans)
    assert "sub-6_T1w" in shown.stdout and "Found 6 scans of 6 people: T1w (6)." in shown.stderr
    assert run("list", scans, "-o", "scans.csv").returncode == 0
    table = pd.read_csv("scans.csv", keep_default_na=False)
    pd.testing.assert_frame_equal(table.iloc[:, 1:], g3d.find_scans(scans).iloc[:, 1:])
    table.assign(person=[*"aabbcd"], skipped=[""] * 5 + ["moved"]).to_csv("scans.csv", index=False)
    done = run("fit", "scans.csv", "--region=-50,-60,-40,50,60,40", "-o", "m")
    assert (
        "Loaded 5 scans of 3 people. Not loaded, 1 file: skipped in the table (1)." in done.stderr
    )
    assert "picture of only 3 people" in done.stderr
    box = (-50, -60, -40), (50, 60, 40)
    assert g3d.load_model("m").shape == g3d.load_cohort(scans, region=box).shape


def test_modes_regress_and_predict_give_pythons_numbers(ageing, warped):
    scans = ageing / "scans", "--align", "deformable", "--ranks", 6, 7, 5
    age = *scans, "--table", ageing / "people.csv", "--column", "age"
    assert run("modes", *scans, "--count", 1, "-o", "modes").returncode == 0
    scores = g3d.modes(g3d.fit(warped, (6, 7, 5)), warped).scores
    assert list(pd.read_csv("modes/scores.csv").mode_1) == pytest.approx(list(scores.mode_1))
    effect = g3d.regress(warped.volume_change, "age", adjust=["sex"], ranks=(6, 7, 5))
    done = run("regress", *age, "--adjust", "sex", "--volume-change", "-o", "effect")
    assert done.stdout.strip() == effect.sentence
    assert g3d.read_volume("effect/p.nii.gz").data == pytest.approx(effect.p)
    guesses = g3d.predict(warped, "age", ranks=(6, 7, 5))
    assert run("predict", *age, "-o", "age.csv").stdout.strip() == guesses.attrs["sentence"]
    assert list(pd.read_csv("age.csv").predicted) == pytest.approx(list(guesses.predicted))


def test_the_reports_command_makes_it_again(ageing, warped):
    model = g3d.fit(warped.including(warped.names[1:]), (6, 7, 5), norm=True)
    g3d.report(
        warped,
        "first.html",
        effect=g3d.regress(warped, "site", groups=("b", "a"), adjust=["age"], seed=4),
        predictions=g3d.predict(warped, "sex", ranks=(5, 5, 5)),
        modes=g3d.modes(g3d.fit(warped, (6, 7, 5)), warped),
        deviations={warped.names[0]: model.deviation(warped[0], warped.covered(0))},
    )
    page = Path("first.html").read_text(encoding="utf-8")
    words = shlex.split(html.unescape(re.search(r"g3dpca (report [^<]*)", page)[1]))
    paths = {"SCANS": ageing / "scans", "TABLE": ageing / "people.csv"}
    done = run(*(paths.get(word, word) for word in words))
    assert done.returncode == 0, done.stderr
    assert Path("report.html").read_text(encoding="utf-8") == page
