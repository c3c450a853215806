"""Expected addresses are those of the window, which `tests/reference` holds to real CK."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cktile_engine import Encoding, Layout, Settings, advice, check_layout
from cktile_engine.access.lowering import in_aligned_pieces, lower
from cktile_engine.access.strided import StridedAccesses
from cktile_engine.hardware.dtypes import DataType
from cktile_engine.hardware.targets import TARGETS
from cktile_engine.tile.descriptor import make_naive_tensor_descriptor
from cktile_engine.tile.digits import weighted_digits
from tests.support import GEMM_A, encodings


@st.composite
def any_accesses(draw):
    encoding = draw(encodings().filter(lambda e: e.num_threads * e.thread_buffer_size < 4e3))
    tile = encoding.x_lengths
    chosen = Settings(
        dtype=draw(st.sampled_from(["fp8", "bf16", "fp32", "fp64"])),
        target=draw(st.sampled_from(list(TARGETS))),
        contiguous_dim=draw(st.integers(0, len(tile) - 1)),
        lengths=tuple(draw(st.sampled_from([n, n + 1, 4 * n])) for n in tile),
        origin=tuple(draw(st.sampled_from([0, 0, 1, -4])) for _ in tile),
        vector_length=draw(st.sampled_from([None, -1, 2, 8])),
        pad=draw(st.booleans()),
    )
    layout = Layout(encoding, chosen)
    if draw(st.booleans()):
        promise = draw(st.sampled_from([-1, 1, 2]))
        layout = replace(
            layout, lds=make_naive_tensor_descriptor(tile, layout.tensor.strides, promise)
        )
    accesses = draw(st.sampled_from([layout.loads, layout.stores, layout.lds_writes]))
    origins = accesses.transfer.origins + np.array(draw(st.sampled_from([[[0]], [[0], [8]]])))
    return lower(replace(accesses.transfer, origins=origins), layout.target)


@settings(max_examples=200)
@given(any_accesses())
def test_every_register_meets_the_memory_that_its_window_gives_it(accesses):
    size, issues = accesses.transfer.buffer.dtype.size, accesses.issues_per_window
    registers = accesses.registers
    assert sorted(registers.ravel()) == list(range(registers.size))
    addresses, active = map(accesses.by_thread, (accesses.addresses, accesses.active))
    assert accesses.active.sum() == active.sum()
    for window, placement in enumerate(accesses.transfer.placements):
        own = window * issues + accesses.issue_of_register
        found = addresses[:, own] + accesses.byte_of_register
        assert np.array_equal(found, placement.accessed_offsets * size)
        valid = placement.valid[:, placement.traversal.access_of_register]
        assert np.array_equal(
            active[:, window * issues :][:, :issues], valid[:, registers].any(axis=2)
        )


@settings(max_examples=100)
@given(any_accesses(), st.sampled_from([16, 128]))
def test_the_quick_ways_agree_with_every_address(accesses, period):
    addresses, active = accesses.addresses, accesses.active
    kinds = accesses.kinds(period)
    shifts = addresses - kinds.addresses[:, kinds.of_issue]
    assert np.array_equal(kinds.active[:, kinds.of_issue], active)
    assert not (shifts % period).any()
    assert not np.ptp(shifts, axis=2).any()
    waves, issues = np.indices(addresses.shape[:2])
    assert all(map(np.array_equal, accesses.sample(waves, issues), (addresses, active)))
    assert accesses.alignment == np.gcd.reduce([16, *addresses[active]])
    pieces = in_aligned_pieces(accesses, TARGETS["sm_90"])
    assert not (pieces.addresses[pieces.active] % pieces.bytes_per_lane).any()


@pytest.mark.parametrize("vector_length", [-1, 2, 8, 16])
def test_strides_alone_give_the_same_addresses(vector_length):
    two_ys = Encoding(
        [], [[2, 2, 16], [4, 2, 8]], [[1], [1, 2]], [[1], [2, 0]], [2, 1, 2], [2, 0, 1]
    )
    loads = Layout(two_ys, Settings("fp32", origin=(1, 16), vector_length=vector_length)).loads
    width, start, lanes, waves, repeats = StridedAccesses.of(loads)
    firsts = start + np.add.outer(weighted_digits(waves), np.sort(weighted_digits(repeats)))
    assert width == 16
    assert np.array_equal(
        firsts[..., None] + weighted_digits(lanes), np.sort(loads.addresses, axis=1)
    )


def test_sizes_go_through_the_data_type():
    halves = Layout(GEMM_A).lds_writes
    buffer = replace(halves.transfer.buffer, dtype=DataType("fp4", 1, (), packed_size=2), base=64)
    nibbles = lower(replace(halves.transfer, buffer=buffer), halves.target)
    assert (nibbles.bytes_per_lane, buffer.n_bytes) == (4, 64 * 64 // 2)
    assert np.array_equal(nibbles.addresses, 64 + halves.addresses // 4)
    assert nibbles.byte_of_register[:8].tolist() == [0, 0, 1, 1, 2, 2, 3, 3]


def row_of(length):
    return Encoding([], [[64], [length]], [[1]], [[0]], [2], [0])


def messages(layout):
    return {each.code: f"{each.severity}: {each.message}" for each in check_layout(layout)}


@pytest.mark.parametrize(
    ("dtype", "length", "code", "words"),
    [
        ("fp16", 16, "store-emits-nothing", "warning: NOTHING IS STORED"),
        ("bf16", 16, "store-emits-nothing", "16 × bf16"),
        ("fp16", 32, "vector-refused", "global store of 32 × fp16"),
        ("fp16", 64, "vector-refused", "warning: CK does not compile a global load or store"),
        ("fp16", 6, "odd-vector", "only for powers of two"),
    ],
)
def test_a_vector_that_ck_cannot_move_is_a_warning(dtype, length, code, words):
    assert words in messages(Layout(row_of(length), Settings(dtype, vector_length=length)))[code]
    assert code not in messages(Layout(row_of(8), Settings(dtype, vector_length=8)))


def test_doubtful_lds_instructions_are_named():
    def in_lds(length, pitch, promise=-1, target="gfx942"):
        buffer = make_naive_tensor_descriptor([64, length], [pitch, 1], promise, 1)
        return messages(Layout(row_of(length), Settings(target=target), buffer))

    assert "ds_write_b128, and clang 22 with ds_write2_b64" in in_lds(8, 68)["compilers-differ"]
    assert "16 B at a time" in in_lds(8, 68)["lds-misaligned"]
    assert "6 × fp16" in in_lds(6, 72, 6)["lds-vector-refused"]
    assert not {"compilers-differ", "lds-misaligned"} & {
        *in_lds(8, 72),
        *in_lds(8, 68, -1, "gfx950"),
    }


def test_merged_loads_are_not_called_scalar():
    found = messages(Layout(row_of(4), Settings("fp32", vector_length=-1)))["narrow-vector"]
    assert "merges their loads into buffer_load_dwordx4" in found
    assert "scalar" not in found


@pytest.mark.parametrize(("dtype", "length", "vector"), [("fp32", 3, 1), ("fp16", 6, 2)])
def test_a_run_of_12_bytes_is_one_instruction_as_with_clang_19(dtype, length, vector):
    layout = Layout(row_of(length), Settings(dtype, vector_length=vector))
    assert (layout.loads.instruction, layout.loads.doubt) == ("buffer_load_dwordx3", None)
    assert layout.stores.instruction == "buffer_store_dwordx3"


def test_a_run_that_takes_unequal_instructions_is_marked_and_not_blamed():
    layout = Layout(row_of(6), Settings("fp32", vector_length=2))
    assert "run of 24 B" in advice.coalescing(layout).doubts[0]
    assert "uncoalesced" not in messages(layout)
