"""Finding things, with made-up folders and programs. No real toolchain is needed."""

import subprocess
import sys
import threading
import time
from pathlib import Path
from zipfile import ZipFile

import pytest

from cktile_engine import Layout
from cktile_gpu import BackendMissing, Cancelled, GpuError, Toolchain
from cktile_gpu.real_ck import fetch
from cktile_gpu.real_ck.toolchain import find_compiler
from tests.support import GEMM_A


@pytest.fixture(autouse=True)
def machine(tmp_path, monkeypatch):
    for header in ("ck/include/ck_tile/core.hpp", "rocm/include/hip/hip_runtime.h"):
        (tmp_path / header).parent.mkdir(parents=True)
        (tmp_path / header).touch()
    (tmp_path / "bin").mkdir()
    for name, folder in {
        "PATH": "bin",
        "ROCM_PATH": "rocm",
        "CK_ROOT": "ck",
        "XDG_DATA_HOME": "data",
    }.items():
        monkeypatch.setenv(name, str(tmp_path / folder))
    for name in ("CKTILE_COMPILER", "CKTILE_HIP_INCLUDE"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def worker(own_worker):
    return own_worker


def install(name, version="clang version 19.1.0", compiling="pass"):
    program = Path("bin", name)
    program.write_text(
        f"#!{sys.executable}\nimport os, sys, time\n"
        f"if len(sys.argv) == 2: print({version!r})\nelse: {compiling}\n"
    )
    program.chmod(0o755)


@pytest.mark.parametrize("folder", ["ck", "ck/include", "ck/include/ck_tile/"])
def test_ck_is_found_from_any_of_its_folders(folder, tmp_path):
    install("clang++")
    assert find_compiler(Toolchain(folder)).ck_include == tmp_path / "ck/include"


def test_hipcc_comes_first_and_then_the_newest_clang(monkeypatch):
    def chosen(**given):
        return Path(find_compiler(Toolchain(**given)).command[0]).name

    for name in ("clang++", "clang++-19", "clang++-20", "hipcc"):
        install(name)
        assert chosen() == name
    monkeypatch.setenv("CKTILE_COMPILER", "clang++-19")
    assert (chosen(), chosen(compiler="clang++")) == ("clang++-19", "clang++")


def test_only_plain_clang_is_told_where_hip_is(tmp_path):
    install("clang++")
    assert str(tmp_path / "rocm/include") in find_compiler(Toolchain()).command
    install("hipcc")
    assert "-nogpuinc" not in find_compiler(Toolchain(hip_include="nowhere")).command


@pytest.mark.parametrize(
    ("toolchain", "reason"),
    [
        (Toolchain("rocm"), "rocm does not hold CK's ck_tile/core.hpp; point --ck-include"),
        (Toolchain("ck/include/typo"), "typo does not hold"),
        (Toolchain(compiler="lost"), "no compiler named lost; install"),
        (Toolchain(compiler="g++"), "neither hipcc nor clang"),
        (Toolchain(hip_include="ck"), "hip_runtime.h, which is not in ck; install"),
    ],
)
def test_what_is_missing_is_named(toolchain, reason):
    install("clang++")
    install("g++", "g++ (Debian) 12.2.0")
    with pytest.raises(BackendMissing, match=reason):
        find_compiler(toolchain)


def test_with_no_compiler_the_message_says_how_to_get_one():
    with pytest.raises(BackendMissing, match=r"no hipcc or clang.* install"):
        find_compiler(Toolchain())


@pytest.mark.slow
def test_a_compiler_that_crashes_costs_only_the_job(worker):
    install("clang++", compiling="os.kill(os.getpid(), 9)")
    for _ in range(2):
        with pytest.raises(GpuError, match="no message, and status -9"):
            worker.judge(Layout(GEMM_A), Toolchain())


def test_cancel_ends_a_compiler_that_hangs(worker):
    install("clang++", compiling="open('started', 'w'); time.sleep(100)")
    started = Path("started").absolute()

    def cancel_once_started():
        while not started.exists():
            time.sleep(0.02)
        worker.cancel()

    threading.Thread(target=cancel_once_started, daemon=True).start()
    with pytest.raises(Cancelled):
        worker.evaluate("", "1", Toolchain())


def test_a_sources_own_ck_comes_before_ck_root_and_rocms_after_it(tmp_path, monkeypatch):
    for folder in ("project/3rdparty/composable_kernel", "rocm"):
        (tmp_path / folder / "include/ck_tile").mkdir(parents=True)
        (tmp_path / folder / "include/ck_tile/core.hpp").touch()
    install("clang++")

    def found(source, **given):
        return find_compiler(Toolchain(**given), source=tmp_path / source).ck_include.parent.name

    assert found("project/src/k.cpp") == "composable_kernel"
    assert found("project/src/k.cpp", ck_include="ck") == found("k.cpp") == "ck"
    monkeypatch.delenv("CK_ROOT")
    assert found("k.cpp") == "rocm"


@pytest.mark.slow
def test_output_that_is_no_ir_is_reported_as_such(worker):
    writing = (
        "[open(n, 'w').write('\\ndefine ?\\n') for n in sys.argv if n.endswith(('front', 'read'))]"
    )
    install("clang++", compiling=writing)
    Path("k.cpp").touch()
    with pytest.raises(GpuError, match=r"output of clang version 19.1.0 is not understood"):
        worker.capture("k.cpp", Toolchain())


def test_setup_fetches_only_what_is_missing(tmp_path, monkeypatch):
    def pip(command):
        fetched.append(command[-1])
        with ZipFile(Path(command[command.index("--dest") + 1], "any.whl"), "w") as wheel:
            wheel.writestr("aiter_meta/3rdparty/composable_kernel/include/ck_tile/core.hpp", "")
            wheel.writestr("aiter/kernels.py", "")

    fetched = []
    install("clang++")
    monkeypatch.delenv("CK_ROOT")
    monkeypatch.setattr(fetch, "_run", pip)
    for _ in range(2):
        list(fetch.fetch_what_is_missing())
    assert [each.partition("=")[0] for each in fetched] == ["amd-aiter"]
    kept = [path for path in (tmp_path / "data").rglob("*") if path.is_file()]
    assert kept == [find_compiler(Toolchain()).ck_include / "ck_tile/core.hpp"]


def test_a_recent_target_gets_the_first_compiler_that_knows_it():
    install("hipcc", compiling="sys.exit('--offload-arch=gfx950' in sys.argv)")
    install("clang++-22")
    for target, program in (("gfx942", "hipcc"), ("gfx950", "clang++-22")):
        assert Path(find_compiler(Toolchain(), targets=[target]).command[0]).name == program


def test_an_error_in_hip_s_headers_is_not_blamed_on_ck(worker, tmp_path):
    error = f"{tmp_path}/rocm/include/hip/amd_detail/warp.h:8:3: error: undeclared identifier"
    install("clang++", compiling=f"sys.exit({error!r})")
    with pytest.raises(BackendMissing, match=r"does not compile HIP's headers in .*rocm/include"):
        worker.judge(Layout(GEMM_A), Toolchain())


@pytest.mark.parametrize("has_cli", [True, False])
def test_setup_is_advised_only_where_it_is_installed(tmp_path, has_cli):
    hide = "" if has_cli else "import sys; sys.modules['cktile_viz'] = None; "
    code = "from cktile_gpu.real_ck.toolchain import find_program; find_program('./absent')"
    run = subprocess.run(
        [sys.executable, "-c", hide + code],
        cwd=tmp_path,
        capture_output=True,
        text=True,
        check=False,
    )
    message = run.stderr.splitlines()[-1]
    assert "there is no compiler named ./absent" in message
    assert ("cktile-viz setup" in message) == has_cli
