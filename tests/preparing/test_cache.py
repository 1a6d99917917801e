import errno
import gc
import json
import os
import pickle
import shutil
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pytest
from preparing.phantoms import head, heads, save
from scan_files import listed, save_dicom, voxels

import g3dpca_napari as g3d
from g3dpca_napari.progress import Progress, finish
from g3dpca_napari.scans import LoadOptions, Work, load_steps, memory
from g3dpca_napari.scans.formats import frames
from g3dpca_napari.scans.register import members
from g3dpca_napari.scans.storage.folder import cache_folder, cache_size, clear_cache

COHORT_BYTES = 3 * 36 * 44 * 32 * 4  # and their downsampled copies take as much again


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("G3DPCA_CACHE", str(tmp_path / "cache"))


@pytest.fixture
def paths(tmp_path):
    return save(heads(3), tmp_path / "scans")


@pytest.fixture
def reads(monkeypatch):
    """The names of the scans that have been read."""
    names, read = [], frames.to_volume
    monkeypatch.setattr(frames, "to_volume", lambda *own: names.append(own[3]) or read(*own))
    return names


@pytest.fixture
def streamed(monkeypatch):
    monkeypatch.setattr(memory, "IN_MEMORY", 0)


def load(paths, **options):
    return g3d.load_cohort(paths, **{"align": "none"} | options)


def volume_files():
    gc.collect()
    return list(cache_folder().rglob("*.f32"))


def test_a_second_opening_reads_no_scan_and_gives_the_same_cohort(paths, reads):
    first = g3d.load_cohort(paths)
    reads.clear()
    second = g3d.load_cohort(paths)
    assert len(g3d.load_cohort(paths, keep_flagged=True)) == 3 and not reads
    assert np.array_equal(first, second) and first.records == second.records
    assert 1.8 * COHORT_BYTES < cache_size() < 2.4 * COHORT_BYTES


@pytest.mark.parametrize(
    "change",
    [
        {"align": "similarity"},
        {"normalize": "none"},
        {"exclude": ["s0"]},
        {"spacing": 8},
        {"shape": (20, 20, 20)},
        {"region": ((0, 0, 0), (40, 40, 40))},
    ],
)
def test_every_setting_is_in_the_key(paths, reads, change):
    load(paths)
    reads.clear()
    load(paths, **change)
    assert reads


@pytest.mark.parametrize("in_memory", [False, True])
def test_another_intensity_rule_grid_or_a_trip_without_alignment_registers_nothing(
    paths, monkeypatch, in_memory
):
    source = heads(3) if in_memory else paths
    first = g3d.load_cohort(source)
    g3d.load_cohort(source, align="none")
    monkeypatch.setattr(members, "refine", lambda *_: pytest.fail("it registered again"))
    for change in ({}, {"normalize": "none"}, {"spacing": 8}, {"shape": (20, 20, 20)}):
        for own, earlier in zip(
            g3d.load_cohort(source, **change).placements, first.placements, strict=True
        ):
            assert np.array_equal(own.transform.matrix, earlier.transform.matrix)


def test_an_index_can_make_nothing_but_a_stage_s_result(paths, reads):
    expected = np.array(load(paths))
    for index in cache_folder().rglob("index"):
        json.loads(index.read_bytes())
        index.write_text('{"class": "Popen", "args": "false"}')
    reads.clear()
    assert np.array_equal(load(paths), expected) and reads


def test_a_changed_file_is_never_served_stale_even_with_its_old_size_and_date(tmp_path):
    path = tmp_path / "scan.npy"
    np.save(path, head().data)
    load(path, normalize="none")
    status = path.stat()
    np.save(path, 2 * head().data)
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert np.array_equal(load(path, normalize="none")[0], 2 * head().data)


def test_a_header_that_changed_after_the_search_leaves_nothing_stale(tmp_path):
    save_dicom(tmp_path / "s", RescaleSlope=1)
    earlier = listed(tmp_path / "s")
    save_dicom(tmp_path / "s", RescaleSlope=25)
    load(earlier, normalize="none")
    assert np.array_equal(load(tmp_path / "s", normalize="none")[0], 25 * voxels())


def test_a_changed_template_from_outside_the_cohort_is_in_the_key(paths, tmp_path):
    [atlas] = save([head("atlas")], tmp_path)
    earlier = listed(paths)
    load(earlier, template=atlas, normalize="none")
    save([head("atlas", gain=2)], tmp_path)
    assert load(earlier, template=atlas, normalize="none").prepared("atlas").max() > 1500


def test_a_mended_sidecar_s_remark_is_not_served_again(paths):
    sidecar = paths[1].with_name("s1.json")
    sidecar.write_text("{")
    with pytest.warns(UserWarning, match="sidecar"):
        load(paths)
    sidecar.write_text("{}")
    assert not load(paths).remarks


def test_a_reading_library_s_release_and_the_code_are_in_the_key(tmp_path):
    def key(first=""):
        script = f"{first}\nfrom g3dpca_napari.scans.storage import cache; print(cache.key_of())"
        return subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path)

    copy = shutil.copytree(Path(g3d.__file__).parent, tmp_path / "g3dpca_napari")
    keys = [key(), key(), key("import importlib.metadata as m; m.version = lambda _: '99'")]
    with (copy / "scans" / "grid.py").open("a") as source:
        source.write("# the next release\n")
    assert keys[0] == keys[1] and len({*keys, key()}) == 3


def test_a_changed_mask_is_in_the_key(paths):
    mask = np.zeros((36, 44, 32), bool)
    mask[10:20, 10:20, 10:20] = True
    assert load(paths, region=mask).shape == (10, 10, 10)
    mask[25, 25, 25] = True
    assert load(paths, region=mask).shape == (16, 16, 16)


@pytest.mark.parametrize("pattern", ["*.f32", "index"])
def test_a_damaged_entry_is_prepared_again(paths, pattern):
    expected = np.array(load(paths))
    next(cache_folder().rglob(pattern)).write_bytes(b"torn")
    assert np.array_equal(load(paths), expected)


@pytest.mark.skipif(os.name != "posix", reason="modes are POSIX")
def test_it_is_private_and_clearing_touches_nothing_else(paths):
    load(paths)
    assert cache_folder().stat().st_mode & 0o077 == 0
    bystander = cache_folder() / "thesis"
    bystander.mkdir()
    gc.collect()
    clear_cache()
    assert list(cache_folder().iterdir()) == [bystander] and cache_size() == 0


def test_the_least_recently_used_cohort_makes_way_under_the_cap(paths, reads, monkeypatch):
    monkeypatch.setenv("G3DPCA_CACHE_GB", str(3.6 * COHORT_BYTES / 1e9))
    for spacing in (5.01, 5.02, 5.01, 5.03):
        load(paths, spacing=spacing)
    assert cache_size() <= 3.6 * COHORT_BYTES
    reads.clear()
    load(paths, spacing=5.01)
    assert not reads
    load(paths, spacing=5.02)
    assert reads


def test_a_cap_of_zero_writes_nothing(paths, monkeypatch):
    monkeypatch.setenv("G3DPCA_CACHE_GB", "0")
    assert len(load(paths)) == 3 and not cache_folder().exists()


def test_a_cohort_too_large_for_memory_is_mapped_afresh_and_fits_the_same(paths, monkeypatch):
    in_memory = load(heads(3))
    monkeypatch.setattr(memory, "IN_MEMORY", 0)
    on_disk = load(paths)
    assert not np.shares_memory(on_disk[0], on_disk[0]) and not on_disk[0].flags.writeable
    assert on_disk[0].flags.f_contiguous and np.array_equal(on_disk, in_memory)
    assert g3d.fit(on_disk, (5, 5, 5)).rmse == pytest.approx(g3d.fit(in_memory, (5, 5, 5)).rmse)


def test_clearing_spares_an_open_cohort_until_it_is_closed(paths, streamed):
    cohort = load(paths)
    expected = np.array(cohort)
    volumes = cohort.volumes
    del cohort
    clear = "from g3dpca_napari.scans.storage.folder import clear_cache; clear_cache()"
    subprocess.run([sys.executable, "-c", clear], check=True)
    clear_cache()
    assert cache_size() == 0 and np.array_equal(volumes, expected)
    del volumes
    assert not volume_files()


def test_cancelling_leaves_only_the_stages_that_were_finished(paths):
    steps = load_steps(paths, LoadOptions(), work=Work(map))
    while next(steps) != Progress("Resampling scans", 2, 3):
        pass
    assert len(volume_files()) >= 5
    steps.close()
    assert len(volume_files()) == 3


def killed_load(paths):
    script = (
        "import os, sys, g3dpca_napari as g3d; from g3dpca_napari.scans.storage import cache\n"
        "cache.keep = lambda *_: os._exit(9); g3d.load_cohort(sys.argv[1:], align='none')"
    )
    assert subprocess.run([sys.executable, "-c", script, *paths]).returncode == 9


def test_what_a_killed_load_leaves_is_never_served_and_is_swept_away(paths, reads):
    killed_load(paths)
    orphans = volume_files()
    load(paths)
    assert orphans and reads and not any(each.exists() for each in orphans)


def test_a_load_that_the_cache_serves_sweeps_too(paths):
    load(paths, spacing=8)
    before = set(volume_files())
    killed_load(paths)
    assert set(volume_files()) > before
    load(paths, spacing=8)
    assert set(volume_files()) == before


def test_two_loads_at_once_do_not_disturb_each_other(paths, streamed):
    paused = load_steps(paths, LoadOptions(align="none"))
    while next(paused).stage != "Filling the cache":
        pass
    other = load(paths)
    assert np.array_equal(finish(paused), other) and np.array_equal(load(paths), other)


@pytest.fixture(params=["full", "unwritable"])
def bad_disk(request, paths, tmp_path, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    if request.param == "full":
        monkeypatch.setattr(Path, "write_bytes", full)
    else:
        (tmp_path / "cache").touch()


def test_a_bad_disk_only_means_no_caching_if_the_cohort_fits_in_memory(paths, bad_disk):
    assert np.array_equal(load(paths), load(heads(3))) and cache_size() == 0


def test_a_bad_disk_gets_a_plain_message_if_it_does_not(paths, bad_disk, monkeypatch):
    monkeypatch.setattr(memory, "available_memory", lambda: COHORT_BYTES)
    with pytest.raises(g3d.InputError, match=r"too large for memory.*G3DPCA_CACHE"):
        load(paths, skip_bad=True)


def test_a_grid_of_which_not_one_volume_fits_is_refused(paths, monkeypatch):
    monkeypatch.setattr(memory, "available_memory", lambda: 10**9)
    with pytest.raises(g3d.InputError, match="One volume of 1000×1000×1000 takes 4 GB"):
        load(paths, shape=(1000, 1000, 1000))


def test_other_processes_prepare_the_same_cohort_and_send_back_no_volume(tmp_path):
    scans = heads(3, shape=(72, 88, 64), spacing=2.5)
    sizes = []

    def mapper(function, items):
        for result in pool.map(function, items):
            sizes.extend([len(pickle.dumps(result))] * hasattr(result, "volume"))
            yield result

    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        cohort = finish(
            load_steps(save(scans, tmp_path / "scans"), LoadOptions(), work=Work(mapper))
        )
    assert np.array_equal(cohort, g3d.load_cohort(scans))
    assert len(sizes) == 3 and max(sizes) < 1000
