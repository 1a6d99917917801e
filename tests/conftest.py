import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    """The folder of real scans."""
    if "G3DPCA_TEST_DATA" not in os.environ:
        pytest.skip("G3DPCA_TEST_DATA is not set")
    return Path(os.environ["G3DPCA_TEST_DATA"])


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("G3DPCA_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield
