from itertools import count

import pytest

from cktile_engine import Layout, Settings
from cktile_gpu import Worker
from cktile_gpu.backends import code_cache
from tests.support import GEMM_A, needs_compiler, needs_hip_python

pytestmark = pytest.mark.usefixtures("empty_cache")


@pytest.fixture
def build():
    numbers = count()
    return lambda: b"%d" % next(numbers)


def test_each_part_of_the_key_counts(build):
    keys = [("v1", "gfx942", "a"), ("v2", "gfx942", "a"), ("v1", "gfx90a", "a"), ("v1", "gfx942a")]
    assert [code_cache.cached(build, *key) for key in keys * 2] == [b"0", b"1", b"2", b"3"] * 2


def test_a_damaged_file_is_built_again(build):
    code_cache.cached(build, "key")
    (path,) = code_cache.cache_folder().iterdir()
    path.write_bytes(path.read_bytes()[:-1])
    assert [code_cache.cached(build, "key") for _ in range(2)] == [b"1", b"1"]


@pytest.mark.parametrize("folder", ["", "/dev/null/cache"])
def test_without_a_folder_everything_is_built(build, monkeypatch, folder):
    monkeypatch.setenv("CKTILE_CACHE_DIR", folder)
    assert [code_cache.cached(build, "key") for _ in range(2)] == [b"0", b"1"]


def test_the_folder_stays_small_and_keeps_other_files(build, monkeypatch):
    monkeypatch.setattr(code_cache, "MOST_FILES", 3)
    (code_cache.cache_folder() / "notes").touch()
    for key in "abcdef":
        code_cache.cached(build, key)
    suffixes = sorted(path.suffix for path in code_cache.cache_folder().iterdir())
    assert suffixes == ["", *[".kernel"] * 3]


@needs_compiler
@needs_hip_python
def test_another_worker_compiles_only_what_changed(calls):
    for dtype, compiles in (("fp16", 1), ("fp16", 1), ("fp32", 2)):
        with Worker() as worker:
            assert worker.verify(Layout(GEMM_A, Settings(dtype)), "hip").passed
        assert calls()["hiprtcCreateProgram"] == compiles


@needs_compiler
def test_a_new_version_of_the_compiler_is_used(monkeypatch, tmp_path):
    script = tmp_path / "cxx"
    script.write_text('#!/bin/sh\n[ "$1" = --version ] && exec echo $VERSION\nexec c++ "$@"\n')
    script.chmod(0o755)
    monkeypatch.setenv("CXX", str(script))
    for version, files in (("1", 1), ("1", 1), ("2", 2)):
        monkeypatch.setenv("VERSION", version)
        with Worker() as worker:
            assert worker.verify(Layout(GEMM_A), "host", ["load"]).passed
        assert len(list(code_cache.cache_folder().iterdir())) == files
