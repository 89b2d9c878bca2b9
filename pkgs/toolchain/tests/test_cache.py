"""The disk cache: its keys, its privacy and its size."""

import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from togsim_target import Error
from togsim_toolchain import Cache, digest


def test_values_that_differ_have_different_keys():
    values = [0, 0.0, -0.0, False, None, "0", b"0", (0,), [0], {0: 0}, np.zeros(1), np.zeros(1, np.int64), ((0,),)]
    assert len({digest(value) for value in values}) == len(values)
    assert digest({"a": (1, 2.5)}) == digest({"a": (1, 2.5)})
    with pytest.raises(TypeError, match="no plain value"):
        digest(object())


def test_a_result_is_kept_under_its_function_and_arguments(tmp_path):
    cache = Cache(tmp_path)
    assert cache.entry(digest, 1).load() is None
    assert cache.call(digest, 1) == digest(1) == Cache(tmp_path).entry(digest, 1).load()
    assert cache.entry(digest, 1.0).load() is None


def test_the_folder_is_private_and_entries_that_others_can_write_are_ignored(tmp_path):
    folder = tmp_path / "cache"
    folder.mkdir(0o777)
    entry = Cache(folder).entry(digest, 1)
    entry.store("kept")
    assert [path.stat().st_mode & 0o777 for path in (folder, folder / entry.key)] == [0o700, 0o600]
    (folder / entry.key).chmod(0o666)
    assert entry.load() is None


def test_the_least_recently_used_entries_go_and_other_files_stay(tmp_path):
    (tmp_path / ("f" * 64)).write_text("a file of another tool")
    entries = [Cache(tmp_path, limit_bytes=4500).entry(digest, number) for number in range(5)]
    for age, entry in enumerate(entries[:4]):
        entry.store(bytes(1000))
        os.utime(tmp_path / entry.key, (age + 1, age + 1))
    entries[0].load()
    entries[4].store(bytes(1000))
    assert [entry.load() is not None for entry in entries] == [True, False, False, True, True]
    assert (tmp_path / ("f" * 64)).exists()


def test_writers_may_share_a_folder(tmp_path):
    def store_and_load(number):
        entry = Cache(tmp_path).entry(digest, number % 3)
        entry.store(bytes([number % 3]) * 100_000)
        return entry.load() == bytes([number % 3]) * 100_000

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(store_and_load, range(60)))
    assert len(list(tmp_path.iterdir())) == 3


def test_a_limit_that_is_no_number_is_refused(monkeypatch):
    monkeypatch.setenv("TOGSIM_CACHE_MB", "2GB")
    with pytest.raises(Error, match="TOGSIM_CACHE_MB is '2GB'"):
        Cache.from_environment()
