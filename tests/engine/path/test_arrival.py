"""Arrival against slow simulations, one element at a time, and against cases worked by hand."""

from dataclasses import replace
from itertools import product
from math import prod

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cktile_engine import DataPath, Encoding, InputError, Layout, Settings, Stage, ck
from cktile_engine.access.lds_schemes import LdsBuffer, XorSwizzle
from cktile_engine.hardware.dtypes import DTYPES
from cktile_engine.hardware.transposing_reads import transposing_read
from cktile_engine.tile.algebra import assemble
from cktile_engine.tile.transposing import window_for_transposing_read
from tests.support import GEMM_A, encodings

ROWS = Encoding([], [[64], [8]], [[1]], [[0]], [2], [0])  # lane l holds row l
COLUMNS = Encoding([], [[8], [64]], [[2]], [[0]], [1], [0])
naive = ck.make_naive_tensor_descriptor


def trip(writer, reader, written=None, read=None, roles=("lds-write", "lds-read"), **settings):
    writer, reader = (Layout(each, Settings(**settings)) for each in (writer, reader))
    load = [Stage("load", "global-load", writer)] * (roles[0] == "lds-write")
    write = Stage("write", roles[0], writer, [each.name for each in load], written)
    return DataPath([*load, write, Stage("read", roles[1], reader, ["write"], read)])


def codes(path, name):
    return [each.code for each in path.findings(name) if each.severity != "note"]


@st.composite
def redealt(draw, encoding):
    """The same tile and threads, with owners exchanged between digits of equal length."""
    dims = [claim.dim for claim in encoding.claims]
    for length in set(map(encoding.length_of, dims)):
        places = [
            at for at, dim in enumerate(dims) if encoding.length_of(dim) == length and dim.major
        ]
        for at, dim in zip(places, draw(st.permutations([dims[at] for at in places])), strict=True):
            dims[at] = dim
    taken = iter(dims)
    ps = [[next(taken) for _ in parts] for parts in encoding.ps]
    return assemble(encoding.rhs, ps, list(taken))


@given(st.data(), encodings())
def test_through_lds_it_is_what_a_simulation_finds(data, writer):
    reader, tile = data.draw(redealt(writer)), writer.x_lengths
    packed = [prod(tile[x + 1 :]) for x in range(len(tile))]
    slips = st.lists(st.sampled_from([0, 0, 0, 1, 2]), min_size=len(tile), max_size=len(tile))
    strides = [np.add(packed, data.draw(slips)).tolist() for _ in "wr"]
    path = trip(writer, reader, *(naive(tile, each) for each in strides), dtype="fp32")
    memory = {}
    for element in product(*map(range, tile)):
        memory.setdefault(int(np.dot(element, strides[0])), set()).add(element)
    found = [
        (thread, register, tuple(wanted), memory.get(int(np.dot(wanted, strides[1]))))
        for thread, held in enumerate(path["read"].layout.distribution.coords.tolist())
        for register, wanted in enumerate(held)
    ]
    wrong = [each for each in found if each[3] != {each[2]}]
    arrival = path.arrival("read")
    assert ("lds-unwritten" in codes(path, "read")) == any(got is None for *_, got in found)
    assert ("lds-written-twice" in codes(path, "write")) == any(len(s) > 1 for s in memory.values())
    assert (arrival.verdict == "same") == (not wrong)
    if wrong and list(arrival.axes) == sorted(arrival.axes):
        first = arrival.first
        assert (arrival.wrong, first.thread, first.register, first.wanted) == (
            len(wrong),
            *wrong[0][:3],
        )
        assert first.got in (wrong[0][3] or {None}) - {first.wanted}


@given(st.data(), encodings())
def test_in_registers_it_arrives_just_if_every_thread_has_its_elements(data, source):
    layouts = Layout(source), Layout(data.draw(redealt(source)))
    path = DataPath(
        [Stage("a", "global-load", layouts[0]), Stage("b", "registers", layouts[1], ["a"])]
    )
    have, want = (each.distribution.elements for each in layouts)
    arrival = path.arrival("b")
    assert (arrival.verdict == "same") == (np.sort(have) == np.sort(want)).all()
    if arrival.verdict == "same":
        assert (have.ravel()[arrival.slots[0]] == want).all()


def test_a_reader_that_forgets_the_xor():
    swizzled = LdsBuffer((64, 64), 1, DTYPES["fp16"], XorSwizzle(64, 8, 8)).descriptor
    path = trip(GEMM_A, GEMM_A, swizzled, naive([64, 64], [64, 1], 8, 1))
    arrival = path.arrival("read")
    # Every eighth row has the key 0. Row 1 starts with lane 8, and its first two packs swap.
    assert (arrival.verdict, arrival.wrong, path.verdict) == ("wrong", 64 * 64 * 7 // 8, "wrong")
    first = arrival.first
    assert (first.wave, first.lane, first.register, first.wanted, first.got) == (
        0,
        8,
        0,
        (1, 0),
        (1, 8),
    )
    (finding,) = (each for each in path.findings("read") if each.severity == "error")
    assert "lane 8 in wave 0 wants (1, 0) and gets (1, 8)" in finding.message
    assert finding.elements.any(axis=1).tolist() == [row % 8 > 0 for row in range(64)]


@pytest.mark.parametrize(
    ("reader", "view", "verdict"),
    [
        (COLUMNS, naive([8, 64], [1, 8]), "transposed"),
        (COLUMNS, naive([8, 64], [64, 1]), "wrong"),  # the transposed shape, but not the strides
        (Encoding([], [[64, 8]], [[1]], [[0]], [1], [1]), naive([512], [1]), "same"),
        (
            Encoding([], [[32], [2, 8]], [[1, 2]], [[0, 0]], [2], [1]),
            naive([32, 16], [16, 1]),
            "same",
        ),
        (Encoding([], [[16], [4, 2]], [[1, 2]], [[0, 0]], [2], [1]), None, "same"),
    ],
    ids=["transposed view", "reshaped for transposed", "flat", "reshaped", "smaller window"],
)
def test_other_shapes_of_one_buffer(reader, view, verdict):
    arrival = trip(ROWS, reader, read=view).arrival("read")
    assert (arrival.verdict, arrival.slots.size) == (verdict, 512)


def test_a_vector_that_the_descriptor_promises_but_does_not_keep():
    lying = naive([64, 8], [1, 64], 8, 1)  # so the write puts a row into 8 places in a row
    path = trip(ROWS, ROWS, lying, naive([64, 8], [1, 64]))
    assert codes(path, "write") == ["lds-written-twice"]
    assert codes(path, "read") == ["wrong-arrival", "lds-unwritten"]


def test_a_reader_larger_than_what_was_written():
    twice = Encoding([], [[2, 64], [8]], [[1]], [[1]], [1, 2], [0, 0])
    path = trip(ROWS, twice, naive([128, 8], [8, 1]))
    first = path.arrival("read").first
    assert (path.arrival("read").wrong, first.wanted, first.got) == (512, (64, 0), None)


def test_windows_that_leave_rows_out():
    rows_48 = Encoding([], [[3, 16], [4, 2]], [[1, 2]], [[1, 0]], [1, 2], [0, 1])
    assert codes(trip(ROWS, rows_48), "read") == ["lds-unread"]


def test_copies_of_one_element_may_share_a_place():
    copies = Encoding([2], [[32], [8]], [[0, 1]], [[0, 0]], [2], [0])
    path = trip(copies, copies)
    assert path.verdict == "same"
    assert ("note", "lds-written-twice") in [(f.severity, f.code) for f in path.findings("write")]


def test_a_direct_load_lands_in_a_row_whatever_the_descriptor_says():
    pairs = Encoding([], [[2, 16], [4, 2]], [[1, 2]], [[1, 0]], [1, 2], [0, 1])
    roles = "direct-to-lds", "lds-read"
    assert trip(pairs, pairs, roles=roles).verdict == "same"
    padded = trip(pairs, pairs, naive([32, 8], [10, 1], 2, 1), roles=roles)
    assert codes(padded, "write") == ["async-lds-ignored"]
    # Row 1 is sought at offset 10, where the hardware has put (1, 2).
    first = padded.arrival("read").first
    assert (first.lane, first.wanted, first.got) == (4, (1, 0), (1, 2))
    between_issues = naive([2, 1, 128], [136, 128, 1])
    view = ck.transform_tensor_descriptor(
        naive([2, 16, 8], [136, 8, 1]),
        [ck.make_merge_transform((2, 16)), ck.make_pass_through_transform(8)],
        [[0, 1], [2]],
        [[0], [1]],
    )
    assert trip(pairs, pairs, between_issues, view, roles).verdict == "same"
    assert trip(pairs, pairs, between_issues, naive([32, 8], [8, 1]), roles).verdict == "wrong"


@pytest.mark.parametrize(
    ("target", "is_there"), [("gfx942", False), ("gfx950", True), ("gfx1100", False)]
)
def test_a_direct_load_of_16_bytes_needs_gfx950(target, is_there):
    path = trip(ROWS, ROWS, roles=("direct-to-lds", "lds-read"), target=target)
    assert codes(path, "write") == ([] if is_there else ["no-such-instruction"])


@pytest.mark.parametrize(("dtype", "run"), [("fp16", 4), ("fp8", 8)])
def test_a_transposing_read_delivers_cks_output_encoding(dtype, run):
    operand = Encoding([], [[16], [2, 4, run]], [[2, 1]], [[1, 0]], [2, 2], [0, 2])
    window = window_for_transposing_read(operand, transposing_read("gfx950", 64 // run))
    writer = Encoding([], [[4, 2 * run], [16]], [[1, 2]], [[0, 0]], [1], [1])
    roles, settings = ("lds-write", "transposing-read"), {"dtype": dtype, "target": "gfx950"}
    path = trip(writer, window, roles=roles, **settings)
    assert (path.arrival("read").verdict, path["read"].held.encoding) == ("transposed", operand)
    assert path.instructions("read") == (2, f"ds_read_b64_tr_b{64 // run}")
    assert not path["read"].lds_cost.confirmed
    by_columns = naive([8 * run, 16], [1, 8 * run])
    assert trip(writer, window, by_columns, roles=roles, **settings).verdict == "wrong"
    assert codes(trip(writer, window, roles=roles, dtype=dtype), "read") == ["no-such-instruction"]
    (refusal,) = trip(writer, operand, roles=roles, **settings).findings("read")
    assert (refusal.code, "InputTileDistributionTraits" in refusal.fix) == (
        "transposing-read",
        True,
    )


def two_buffers(base, dtype="fp16"):
    layout = Layout(GEMM_A, Settings(dtype))
    return DataPath(
        [
            Stage("load", "global-load", layout),
            Stage("a", "lds-write", layout, ["load"]),
            Stage("b", "lds-write", layout, ["load"], base=base),
            Stage("read", "lds-read", layout, ["b"]),
        ]
    )


def test_buffers_are_placed_apart_and_found_to_overlap():
    assert (two_buffers(None)["read"].base, two_buffers(None).lds_bytes) == (8192, 16384)
    assert codes(two_buffers(8192), "b") == []
    (overlap,) = two_buffers(8000).findings("b")
    assert "overwrites 192 B of what a has written, from byte 8000 on" in overlap.message
    assert codes(two_buffers(60000), "b") == ["lds-too-large"]


def test_a_path_that_does_not_fit_says_why_and_the_rest_goes_on():
    rows, wide = Layout(ROWS), Layout(GEMM_A)
    stages = {
        "load": ("global-load", rows, [], ""),
        "write": ("lds-write", rows, ["load"], ""),
        "large": ("lds-read", wide, ["write"], "64 × 64 tile does not fit in 64 × 8"),
        "turned": ("lds-read", Layout(COLUMNS), ["write"], "8 × 64 tile does not fit"),
        "typed": (
            "lds-read",
            Layout(ROWS, Settings("fp32")),
            ["write"],
            "reads the buffer as fp32",
        ),
        "early": ("lds-read", rows, ["load"], "needs a stage that writes LDS"),
        "lost": ("global-store", rows, ["nowhere"], "nowhere, which is not an earlier stage"),
        "threads": ("registers", wide, ["load"], "256 threads, but load has 64"),
        "one": ("multiply", rows, ["load"], "has 1 input, but a multiply takes 2"),
        "unknown": ("lds-read", None, ["write"], ""),
        "read": ("lds-read", rows, ["write"], ""),
    }
    path = DataPath(Stage(name, *fields[:3]) for name, fields in stages.items())
    for name, (*_, words) in stages.items():
        errors = [each.message for each in path.findings(name) if each.severity == "error"]
        assert words in errors[0] if words else not errors
    assert (path.verdict, path.arrival("read").verdict, path.arrival("large")) == (
        None,
        "same",
        None,
    )
    with pytest.raises(InputError, match="two stages are called 'a'"):
        DataPath([Stage("a", "global-load", rows)] * 2)


def test_what_a_later_buffer_overwrites_does_not_arrive():
    *stages, read = two_buffers(8000)
    path = DataPath([*stages, replace(read, inputs=["a"], base=None)])
    assert (path.verdict, path.arrival("read").wrong) == ("wrong", 192 // 2)
    assert codes(path, "read") == ["wrong-arrival"]
    assert path.with_changes({"b": {"base": None}}).verdict == "same"


def test_a_read_without_a_write_has_no_figures_from_a_stand_in():
    path = DataPath([Stage("read", "lds-read", Layout(ROWS))])
    assert (path["read"].lds_cost, path.verdict) == (None, None)
