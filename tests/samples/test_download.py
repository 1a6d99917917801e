import csv
import hashlib
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from g3dpca_napari import InputError
from g3dpca_napari.progress import finish
from g3dpca_napari.samples.download import download_brains, published_checksums

FILES = {f"sub-0{n}/anat/sub-0{n}_T1w.nii.gz": bytes([n]) * 400_000 for n in (1, 2)}
CHECKSUMS = {path: hashlib.sha256(content).hexdigest() for path, content in FILES.items()}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.path)
        content = FILES[self.path[1:]]
        self.send_response(200)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        try:
            for start in range(0, len(content), 40_000):
                self.wfile.write(content[start : start + 40_000])
                time.sleep(self.server.pause)
        except ConnectionError:
            pass

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.asked, server.pause = [], 0
        server.options = {
            "address": f"http://127.0.0.1:{server.server_port}/",
            "checksums": CHECKSUMS,
        }
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def test_files_are_fetched_once_and_mended_when_damaged(server, tmp_path):
    seen = []
    paths = finish(download_brains(tmp_path, **server.options), seen.append)
    assert [path.read_bytes() for path in paths] == list(FILES.values())
    assert {(step.done, step.total) for step in seen} == {(0, 2), (1, 2)}
    paths[1].write_bytes(b"damaged")
    assert finish(download_brains(tmp_path, **server.options)) == paths
    assert len(server.asked) == 3
    assert [path.read_bytes() for path in paths] == list(FILES.values())


def test_a_wrong_checksum_leaves_nothing(server, tmp_path):
    options = server.options | {"checksums": dict.fromkeys(FILES, "0" * 64)}
    with pytest.raises(InputError, match=r"sub-01_T1w.*checksum"):
        finish(download_brains(tmp_path, **options))
    assert not list(tmp_path.iterdir())


def test_offline_is_said_plainly(server, tmp_path):
    server.shutdown()
    server.server_close()
    with pytest.raises(InputError, match="offline"):
        finish(download_brains(tmp_path, **server.options))


def test_cancelling_stops_the_transfer_and_leaves_nothing(server, tmp_path):
    server.pause = 0.1
    steps = download_brains(tmp_path, **server.options)
    while not server.asked:
        next(steps)
    steps.close()
    deadline = time.monotonic() + 5
    while list(tmp_path.iterdir()) and time.monotonic() < deadline:
        time.sleep(0.02)
    assert not list(tmp_path.iterdir())
    assert len(server.asked) == 1


def test_checksums_are_those_of_the_public_files(data):
    rows = csv.DictReader((data / "sources.tsv").read_text().splitlines(), delimiter="\t")
    brains = {row["path"]: row["sha256"] for row in rows if row["file"].startswith("brains/")}
    assert published_checksums() == brains
