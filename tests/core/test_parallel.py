import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from g3dpca_napari.parallel import CORES, VARIABLES, blas_shared_by, usable_cores


def blas_threads():
    return min(each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas")


@pytest.mark.skipif(CORES == 1, reason="one core has nothing to share")
def test_jobs_in_any_threads_set_and_lift_the_blas_limit():
    usual = blas_threads()
    with ThreadPoolExecutor(1) as first, ThreadPoolExecutor(1) as second:
        for sets, lifts in ((first, second), (second, first)):
            job = blas_shared_by(CORES)
            sets.submit(job.__enter__).result()
            assert blas_threads() == 1
            lifts.submit(job.__exit__, None, None, None).result()
            assert blas_threads() == usual


def test_a_lower_limit_is_never_raised():
    with threadpool_limits(1), blas_shared_by(1):
        assert blas_threads() == 1


@pytest.mark.parametrize("variable", VARIABLES)
def test_the_least_variable_caps_blas_and_the_pools(variable):
    code = """
import threading, numpy, threadpoolctl
from g3dpca_napari.core.inputs import as_stack
from g3dpca_napari.progress import finish
def look(*_):
    libraries = threadpoolctl.threadpool_info()
    return threading.active_count(), [each["num_threads"] for each in libraries]
seen = finish(as_stack(numpy.zeros((32, 50, 50, 50))).gather("", look, range(32)))
assert all(threads <= 2 and max(blas) == 1 for threads, blas in seen), seen
"""
    limits = dict.fromkeys(VARIABLES, "8") | {variable: "1"}
    assert subprocess.run([sys.executable, "-c", code], env=os.environ | limits).returncode == 0


@pytest.mark.parametrize(
    ("files", "limited"),
    [
        ({"cpu.max": "50000 100000\n"}, True),
        ({"cpu.max": "max 100000\n"}, False),
        ({"cpu/cpu.cfs_quota_us": "100000\n", "cpu/cpu.cfs_period_us": "100000\n"}, True),
        ({"cpu/cpu.cfs_quota_us": "-1\n", "cpu/cpu.cfs_period_us": "100000\n"}, False),
    ],
)
def test_a_container_s_limit_counts(tmp_path, files, limited):
    unlimited = usable_cores(tmp_path)
    (tmp_path / "cpu").mkdir()
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    assert usable_cores(tmp_path) == (1 if limited else unlimited)
