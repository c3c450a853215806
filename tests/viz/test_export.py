"""The map as CSV is made piece by piece, and every format can go into a file."""

import subprocess
import sys
import tracemalloc

import pytest

from cktile_engine import Encoding, Layout, Settings
from cktile_engine.reports.tables import csv_pieces
from tests.support import GEMM_A, gallery_layout, spell

LARGEST = spell("", "8, 16, 16 | 64, 4, 8", "1 | 1, 2", "1 | 2, 1", "1, 2, 2", "0, 0, 2")


def row_by_row(layout):
    placement, traversal, coords = layout.placement, layout.traversal, layout.distribution.coords
    for thread, held in enumerate(coords.tolist()):
        for register, element in enumerate(held):
            access = traversal.access_of_register[register]
            numbers = thread, *divmod(thread, layout.encoding.num_lanes), register, access
            numbers += traversal.place_in_vector[register], *element
            numbers += placement.accessed_offsets[thread, register], placement.valid[thread, access]
            yield ",".join(str(int(number)) for number in numbers) + "\n"


@pytest.mark.parametrize(
    "layout",
    [
        *map(gallery_layout, ("batched-fp8", "replicated", "rmsnorm", "mistake-used-twice")),
        Layout(GEMM_A, Settings(lengths=(50, 60), origin=(-3, 8), pad=True)),
        Layout(GEMM_A, Settings(strides=(1 << 30, 1), origin=(1 << 20, 0))),
        Layout(GEMM_A, Settings(linear_dims=(1, 0))),
        Layout(Encoding([], [[3, 1777]], [[1]], [[0]], [1], [1])),
    ],
)
def test_the_pieces_are_the_whole_arrays_printed_row_by_row(layout):
    assert "".join(csv_pieces(layout)).splitlines(keepends=True)[1:] == list(row_by_row(layout))


def test_the_first_rows_of_the_largest_tile_need_no_array_of_its_size():
    layout = Layout(Encoding([], [[32, 64], [2048]], [[1, 1]], [[0, 1]], [2], [0]))
    pieces = csv_pieces(layout)
    tracemalloc.start()
    first = next(pieces) + next(pieces)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert first.splitlines()[2] == "0,0,0,1,0,1,0,1,1,1"
    assert peak < 1 << 22


@pytest.mark.parametrize("kind", ["ck", "json", "csv", "hip"])
def test_a_file_gets_what_is_printed(cli, tmp_path, kind):
    asked, file = ("export", "gallery:gemm-a", "--format", kind), tmp_path / "out"
    printed = cli(*asked).out
    assert cli(*asked, "-o", file)[:2] == (0, "")
    assert file.read_text("utf-8") == printed
    assert kind == "json" or cli(*asked, "--json").json == {"text": printed, "findings": []}


def test_no_file_is_lost_to_a_failed_export_or_to_its_own(cli, tmp_path):
    source, old = tmp_path / "a.hpp", tmp_path / "old.csv"
    source.write_text(text := spell("", "64, N", "1", "0", "1", "1"))
    old.write_text("kept")
    assert cli("export", source, "--format", "csv", "-o", old).status == 1
    assert cli("export", source, "--set", "N=8", "-o", source).status == 2
    assert (source.read_text(), old.read_text()) == (text, "kept")


def test_a_replaced_file_keeps_its_mode_and_its_symbolic_link(cli, tmp_path):
    (file := tmp_path / "out").touch(0o600)
    (link := tmp_path / "link").symlink_to(file)
    assert cli("export", "gallery:gemm-a", "-o", link).status == 0
    assert (link.is_symlink(), file.stat().st_mode & 0o777) == (True, 0o600)
    assert file.read_text() == cli("export", "gallery:gemm-a").out


def test_standard_output_is_not_replaced_when_it_is_a_file(cli, tmp_path):
    command = [sys.executable, "-m", "cktile_viz", "export", "gallery:gemm-a", "-o", "/dev/stdout"]
    with (tmp_path / "out").open("w+") as held:
        subprocess.run(command, stdout=held, check=True)
        assert held.read() == cli("export", "gallery:gemm-a").out


@pytest.mark.parametrize("output", [[], ["-o", "/dev/stdout"]])
def test_a_reader_that_stops_early_ends_it_quietly(tmp_path, output):
    (tmp_path / "a.hpp").write_text(LARGEST)
    command = [sys.executable, "-m", "cktile_viz", "export", tmp_path / "a.hpp", "--format", "csv"]
    command += output
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert process.stdout.readline().startswith(b"thread,wave,lane")
        process.stdout.close()
        assert b"rror" not in process.stderr.read()
    assert process.returncode == 141
