"""Every command refuses what it cannot take in one line, and ends quietly when it is cut off."""

import os
import signal
import subprocess
import sys

import pytest

from benchmarks.hard_inputs import COMMANDS, PAST_A_LIMIT, arguments_for, row, tile
from tests.support import needs_qt

PROGRAM = [sys.executable, "-m", "cktile_viz"]
BUFFERED = {name: value for name, value in os.environ.items() if name != "PYTHONUNBUFFERED"}
DOCUMENT = f"format = 1\nsource = '''\n{row('kVec')}\n'''\n[parameters]\nkVec = 8\n"


@pytest.mark.parametrize("command", COMMANDS)
@pytest.mark.parametrize("case", ["huge lengths", "endless recursion", "huge file", "deep keys"])
@pytest.mark.slow
def test_every_command_names_the_limit(cli, tmp_path, command, case):
    text, limit, suffix = PAST_A_LIMIT[case]
    (file := tmp_path / f"past{suffix}").write_text(text)
    run = cli(*arguments_for(command, file))
    assert run.status in (1, 2)
    assert limit in run.out + run.err


@pytest.mark.parametrize("command", COMMANDS)
def test_an_unreadable_file_gets_one_line(cli, tmp_path, command):
    (tmp_path / "folder").mkdir()
    for name, data, words in [
        ("empty.cktile", b"", "no format line"),
        ("empty.json", b"", "truncated"),
        ("binary.hpp", bytes(range(256)), "binary"),
        ("cut.cktile", DOCUMENT[:60].encode(), "not a valid"),
        ("newer.cktile", b"format = 3\nnovelty = 1", "has format 3"),
        ("folder", None, "Is a directory"),
        ("missing.hpp", None, "No such file"),
    ]:
        if data is not None:
            (tmp_path / name).write_bytes(data)
        run = cli(*arguments_for(command, tmp_path / name))
        (line,) = run.err.splitlines()
        assert (run.status, run.out, name in line, words in line) == (2, "", True, True)


def test_evaluate_keeps_a_flood_from_the_compiler(cli, tmp_path):
    (file := tmp_path / "deep.hpp").write_text("(" * 100_000)
    assert cli("evaluate", file, "1").err.endswith("over the limit of 200 levels\n")


def test_a_parameter_that_the_source_never_mentions_is_named(cli, tmp_path):
    (file := tmp_path / "a.cktile").write_text(DOCUMENT + "dtype = 'fp8'\n")
    (finding,) = cli("inspect", file, "--json").json["findings"]
    assert finding["message"].startswith("dtype in [parameters] has no effect")


def test_endless_input_is_refused():
    command = [*PROGRAM, "inspect", "-"]
    with subprocess.Popen(command, 0, stdin=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        with pytest.raises(BrokenPipeError):
            while True:
                process.stdin.write(b"int more;\n" * 1000)
        assert process.stderr.read() == b"error: -: the source is over the limit of 4 MiB\n"
    assert process.returncode == 2


@pytest.mark.parametrize("words", ["gallery", "gallery --json", "export gallery:gemm-a"])
@pytest.mark.slow
def test_a_closed_pipe_is_quiet(words):
    reader, writer = os.pipe()
    os.close(reader)
    command = [*PROGRAM, *words.split()]
    run = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE, env=BUFFERED)
    os.close(writer)
    assert (run.returncode, run.stderr) == (141, b"")


@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full")
def test_output_to_a_full_disk_gets_one_line():
    with open("/dev/full", "w") as full:  # noqa: PTH123
        command = [*PROGRAM, "gallery", "--json"]
        run = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, env=BUFFERED)
    assert run.stderr == b"error: cannot write the output: No space left on device\n"
    assert run.returncode == 2


def test_a_console_without_unicode_still_gets_the_report():
    env = os.environ | {"PYTHONIOENCODING": "ascii"}
    run = subprocess.run([*PROGRAM, "inspect", "gallery:gemm-a"], capture_output=True, env=env)
    assert (run.returncode, run.stderr) == (0, b"")


@pytest.mark.parametrize("command", [["inspect"], []])
@pytest.mark.slow
def test_ctrl_c_is_quiet_while_a_file_is_read(tmp_path, command):
    os.mkfifo(slow := tmp_path / "slow.hpp")
    with (
        subprocess.Popen(
            [*PROGRAM, *command, slow],
            stderr=subprocess.PIPE,
            # A shell starts its background jobs with the signal ignored.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        ) as process,
        slow.open("w"),  # returns once the program has opened it
    ):
        process.send_signal(signal.SIGINT)
        assert (process.stderr.read(), process.wait()) == (b"", 130)


def test_nothing_slow_is_imported_before_ctrl_c_is_handled():
    code = "import sys, cktile_viz.cli; print({'numpy', 'typer', 'msgspec'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code]) == b"set()\n"


def run_restricted(restriction, *arguments):
    code = f"""
import os, resource, sys
from cktile_viz.cli import main
from cktile_viz import writing
write = writing.write_atomically
def restricted(*given):
    {restriction}
    return write(*given)
writing.write_atomically = restricted
main()
"""
    # Without -B, a limit on the size of files could leave half-written bytecode behind.
    command = [sys.executable, "-B", "-c", code, *arguments]
    return subprocess.run(command, capture_output=True, text=True)


@needs_qt
def test_render_leaves_no_half_file_on_a_full_disk(tmp_path):
    (out := tmp_path / "tile.svg").write_text("before")
    fill = "resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))"
    run = run_restricted(fill, "render", "gallery:gemm-a", "-o", out)
    assert (run.returncode, run.stderr) == (2, f"error: cannot write {out}: File too large\n")
    assert [file.read_text() for file in tmp_path.iterdir()] == ["before"]


@pytest.mark.parametrize("kind", ["csv", "hip"])
def test_export_leaves_no_half_file_on_a_full_disk(tmp_path, kind):
    (out := tmp_path / "tile").write_text("before")
    fill = "resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))"
    run = run_restricted(fill, "export", "gallery:gemm-a", "--format", kind, "-o", out)
    assert (run.returncode, run.stderr) == (2, f"error: cannot write {out}: File too large\n")
    assert [file.read_text() for file in tmp_path.iterdir()] == ["before"]


@needs_qt
def test_render_into_a_read_only_folder_gets_one_line(tmp_path):
    (file := tmp_path / "tile.hpp").write_text(tile(1))
    (folder := tmp_path / "closed").mkdir(0o555)
    # Root may write anywhere, and the message needs Python's own files again.
    as_a_user = (
        "os.getuid() or os.seteuid(65534); "
        "said = write(*given); os.seteuid(os.getuid()); return said"
    )
    run = run_restricted(as_a_user, "render", file, "-o", folder / "tile.png")
    assert run.stderr == f"error: cannot write {folder}/tile.png: Permission denied\n"
    assert run.returncode == 2


def test_the_window_does_not_take_line_0_for_no_line(cli):
    run = cli("gallery:gemm-a:0")
    assert (run.status, "no encoding starts on line 0" in run.err) == (2, True)
