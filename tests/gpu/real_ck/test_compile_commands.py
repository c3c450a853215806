import json

import pytest

from cktile_engine import InputError
from cktile_gpu.real_ck.compile_commands import build_command

CMAKES = """/usr/bin/ccache /opt/rocm/bin/hipcc -DUSE_PROF_API=1 '-DNAME="a b"' -I../include
    -isystem /x -O3 -std=c++20 -Wall -Werror -fPIC -fgpu-flush-denormals-to-zero
    -mllvm -amdgpu-early-inline-all=true -x hip --offload-arch=gfx1030 --offload-arch=gfx90a:xnack-
    -MD -MT k.o -MF k.d -o k.o -c ../src/k.cpp"""


@pytest.fixture
def source(tmp_path):
    (tmp_path / "build").mkdir()
    return tmp_path / "src/k.cpp"


def write(source, encoding="utf-8", **entry):
    build = source.parent.parent / "build"
    entries = [{"directory": str(build), "file": "../other/k.cpp", "command": "cc -DOTHER"}]
    entries += [{"directory": str(build), "file": "../src/k.cpp", **entry}]
    (build / "compile_commands.json").write_text(json.dumps(entries), encoding)
    return build


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_the_flags_that_shape_device_code_are_found_above_the_source(source, encoding):
    build = write(source, encoding, command=CMAKES)
    found = build_command(source, None)
    assert found == build_command(source, str(build))
    assert (found.compiler, found.target) == ("/opt/rocm/bin/hipcc", "gfx90a")
    assert found.flags == (
        *("-DUSE_PROF_API=1", '-DNAME="a b"', "-I", f"{build}/../include", "-isystem", "/x"),
        *("-O3", "-std=c++20", "-fgpu-flush-denormals-to-zero"),
        *("-mllvm", "-amdgpu-early-inline-all=true"),
    )


def test_nothing_that_runs_or_writes_is_kept(source):
    risky = "-fplugin=x.so -fpass-plugin=x.so -Xclang -load -Xclang x.so -B/x @more -save-temps"
    write(source, arguments=["clang++", *risky.split(), "-mllvm", "-load=x.so", "-D", "KEPT"])
    assert build_command(source, None).flags == ("-D", "KEPT")


def test_a_database_that_was_named_must_have_the_source(source):
    build = write(source, command=CMAKES)
    assert build_command(source.with_name("new.cpp"), None) is None
    with pytest.raises(InputError, match=r"has no command for .*new.cpp"):
        build_command(source.with_name("new.cpp"), str(build))
    (build / "compile_commands.json").write_text("{}")
    with pytest.raises(InputError, match="is not a compilation database"):
        build_command(source, str(build))
    with pytest.raises(InputError, match="cannot read"):
        build_command(source, str(build / "lost.json"))
