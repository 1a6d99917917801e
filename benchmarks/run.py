"""Run every benchmark, or those named, and print one Markdown table: run.py DATA [NAME...]"""

import importlib
import os
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

NAMES = (
    "fit",
    "paper",
    "registration",
    "template",
    "deformable",
    "statistics_",
    "waits",
    "study",
    "window",
    "startup",
    "large_cohort",
    "wide",
)


def print_rows(name: str, data: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        os.environ |= {
            "G3DPCA_CACHE": f"{scratch}/cache",
            "NAPARI_CONFIG": f"{scratch}/napari.yaml",
        }
        tempfile.tempdir = scratch
        for work, beside, value, target in importlib.import_module(name).rows(data):
            print(f"| {work} | {beside} | {value:.3g} | {target} |", flush=True)


def main(data: str, *names: str) -> None:
    print("| Work | Beside | Measured | Target |\n| --- | --- | --- | --- |", flush=True)
    for name in names or NAMES:
        # A process each, so that none inherits another's threads or memory.
        with ProcessPoolExecutor(1, mp_context=get_context("spawn")) as pool:
            pool.submit(print_rows, name, Path(data).resolve()).result()


if __name__ == "__main__":
    if len(sys.argv) < 2 or not set(sys.argv[2:]) <= set(NAMES):
        sys.exit(f"{__doc__}\nThe names are {', '.join(NAMES)}.")
    main(*sys.argv[1:])
