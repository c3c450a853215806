"""Expected values are published MI300X counters, AMD's worked examples, or counted word by word."""

from collections import defaultdict
from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cktile_engine import Encoding, InputError, Layout, Settings
from cktile_engine.analysis.banks import (
    lds_read_cost,
    lds_read_map,
    lds_write_cost,
    lds_write_map,
    serve,
)
from cktile_engine.hardware.targets import TARGETS
from cktile_engine.tile.descriptor import make_naive_tensor_descriptor, transform_tensor_descriptor
from cktile_engine.tile.transforms import Merge, Pad, PassThrough, Unmerge, Xor
from cktile_gpu import Case
from cktile_gpu.kernels import timing_notes
from tests.support import encodings

MEASURED_CYCLES = {
    4: {4: 0, 8: 2, 16: 6, 32: 14, 64: 30, 128: 62, 256: 62},
    8: {8: 0, 16: 4, 32: 12, 64: 28, 128: 60, 256: 60},
    16: {16: 0, 32: 8, 64: 24, 128: 56, 256: 56},
}
MFMA_READ = Encoding([], [[16], [4, 8]], [[2, 1]], [[0, 0]], [2], [1])


def row_wise(chunks):
    return Encoding(
        [], [[chunks, 64 // chunks], [chunks, 8]], [[1], [1, 2]], [[0], [1, 0]], [2], [1]
    )


def strided(columns, stride):
    return make_naive_tensor_descriptor([64, columns], [stride, 1], 8, 1)


def swizzled(columns):
    """Rows are gathered into lines of 8 chunks, and a chunk is XORed with its line's number."""
    lines, same = columns, [[0, 1], [2]]
    stored = make_naive_tensor_descriptor([lines, 8, 8], [64, 8, 1], 8, 1)
    turned = transform_tensor_descriptor(stored, [Xor((lines, 8)), PassThrough(8)], same, same)
    flat = transform_tensor_descriptor(turned, [Merge((lines, 8, 8))], [[0, 1, 2]], [[0]])
    return transform_tensor_descriptor(flat, [Unmerge((64, columns))], [[0]], [[0, 1]])


# The byte address of row m and chunk c; then the ways of a gfx942 write, a gfx942 read, a gfx950
# read, and a read whose phases were runs of 8 lanes.
WORKED_EXAMPLES = {
    "B": (strided(32, 32), lambda m, c: 64 * m + 16 * c, (1, 2, 2, 4)),
    "B with XOR": (
        swizzled(32),
        lambda m, c: 128 * (m // 2) + 16 * ((4 * (m % 2) + c) ^ (m // 2 % 8)),
        (1, 1, 1, 1),
    ),
    "C": (strided(64, 64), lambda m, c: 128 * m + 16 * c, (1, 4, 4, 8)),
    "C with XOR": (swizzled(64), lambda m, c: 128 * m + 16 * (c ^ m % 8), (1, 1, 1, 1)),
    "C padded by 16 B": (strided(64, 72), lambda m, c: 144 * m + 16 * c, (1, 2, 2, 1)),
    "C padded by 32 B": (strided(64, 80), lambda m, c: 160 * m + 16 * c, (1, 1, 1, 2)),
}


@pytest.mark.parametrize(
    ("width", "stride"), [(width, s) for width, row in MEASURED_CYCLES.items() for s in row]
)
def test_strided_reads_match_the_hardware_counters(width, stride):
    row_per_lane = Encoding([], [[64], [width // 4]], [[1]], [[0]], [2], [0])
    cost = lds_read_cost(Layout(row_per_lane, Settings("fp32", lds_strides=(stride // 4, 1))))
    assert (cost.bytes_per_lane, cost.conflict_cycles) == (width, MEASURED_CYCLES[width][stride])
    assert cost.confirmed


@pytest.mark.parametrize("case", WORKED_EXAMPLES)
def test_the_worked_examples(case):
    descriptor, address, ways = WORKED_EXAMPLES[case]
    chunks, reader = descriptor.lengths[1] // 8, Layout(MFMA_READ)
    m, c = np.indices((64, chunks))
    assert np.array_equal(2 * descriptor.calculate_offset(np.stack([m, 8 * c], -1)), address(m, c))
    gfx942, gfx950 = (
        Layout(row_wise(chunks), Settings(target=name), descriptor) for name in ("gfx942", "gfx950")
    )
    lanes = np.arange(64)[None]
    assert ways == (
        lds_write_cost(gfx942).ways,
        lds_read_cost(gfx942, reader).ways,
        lds_read_cost(gfx950, reader).ways,
        serve(address(lanes % 16, lanes // 16), 16, gfx942.target.lds_writes[16]).ways.max(),
    )


def test_the_lanes_that_collide_are_not_neighbours_on_gfx942():
    first, second = lds_read_map(Layout(row_wise(8)), Layout(MFMA_READ)).collisions(0, 0)[:2]
    assert (first.phase, first.bank, first.banks, first.lanes) == (0, 0, 4, (0, 1, 2, 3))
    assert (second.phase, second.bank, second.ways, second.lanes) == (0, 4, 4, (20, 21, 22, 23))


@st.composite
def buffered_layouts(draw):
    encoding = draw(
        encodings().filter(lambda each: np.prod(each.x_lengths) * np.prod(each.rs) < 4e3)
    )
    tile, strides = encoding.x_lengths, [1]
    for length in tile[:0:-1]:
        strides.insert(0, strides[0] * length + draw(st.sampled_from([0, 0, 1, 4, 28, 32])))
    buffer = make_naive_tensor_descriptor(tile, strides, draw(st.sampled_from([1, 4, 12])), 1)
    if len(tile) == 3 and draw(st.booleans()):
        same = [[0, 1], [2]]
        buffer = transform_tensor_descriptor(
            buffer, [Xor(tile[:2]), PassThrough(tile[2])], same, same
        )
    dtype = draw(st.sampled_from(["fp8", "fp16", "fp32", "fp64"]))
    return Layout(
        encoding, Settings(dtype, draw(st.sampled_from(sorted(set(TARGETS) - {"sm_90"})))), buffer
    )


@settings(max_examples=150, deadline=None)
@given(buffered_layouts(), st.booleans())
def test_the_cost_and_the_map_equal_a_count_of_every_word(layout, is_read):
    cost = (lds_read_cost if is_read else lds_write_cost)(layout)
    banks = (lds_read_map if is_read else lds_write_map)(layout)
    rule = (layout.target.lds_reads if is_read else layout.target.lds_writes)[
        max(cost.bytes_per_lane, 4)
    ]
    phase_of = {lane: phase for phase, lanes in enumerate(rule.phases) for lane in lanes}
    size, places = layout.dtype.size, defaultdict(list)
    accesses = layout.lds_reads() if is_read else layout.lds_writes
    offsets = accesses.transfer.placement.accessed_offsets.tolist()
    words = defaultdict(lambda: defaultdict(set))  # by (wave, issue, phase), then by bank
    for thread, of_registers in enumerate(offsets):
        wave, lane = divmod(thread, layout.target.wave_size)
        for issue, registers in enumerate(accesses.registers.tolist()):
            phase = wave, issue, phase_of[lane]
            for register, byte in product(registers, range(size)):
                word = (of_registers[register] * size + byte) // 4
                words[phase][word % rule.banks].add(word)
                places[thread, register].append((phase, word % rule.banks))
    cycles, extra = 0, defaultdict(int)
    for phase, asked in words.items():
        cycles += max(map(len, asked.values()))
        extra[phase[:2]] += max(map(len, asked.values())) - 1
    assert (cost.instructions, cost.total_cycles) == (len(extra), cycles)
    assert cost.conflict_cycles == max(extra.values())
    assert cost.total_conflict_cycles == sum(extra.values())
    issues_of = accesses.issues_of_access.tolist()
    for (wave, access), found in np.ndenumerate(banks.conflict_cycles):
        assert found == sum(extra[wave, issue] for issue in issues_of[access])
    for (thread, register), ((_, first_bank), *_) in places.items():
        together = accesses.registers[accesses.issue_of_register[register]]
        ways = max(len(words[p][bank]) for r in together for p, bank in places[thread, r])
        assert (banks.bank_of[thread, register], banks.ways_of[thread, register]) == (
            first_bank,
            ways,
        )
    wave, access = banks.worst
    listed = {
        (issues_of[access][each.piece], each.phase, bank)
        for each in banks.collisions(wave, access)
        for bank in range(each.bank, each.bank + each.banks)
    }
    assert listed == {
        (*phase[1:], bank)
        for phase, asked in words.items()
        for bank, those in asked.items()
        if phase[0] == wave and phase[1] in issues_of[access] and len(those) > 1
    }


def test_cshuffle_s_scalar_reads_are_merged_and_free():
    # The epilogue of CK's stock GEMM, which compiles to ds_write_b16 and ds_read_b128.
    accumulator = Encoding(
        [], [[2, 4, 2, 4], [2, 32]], [[1, 2], [1, 2]], [[0, 0], [2, 1]], [1, 1], [1, 3]
    )
    rows = Encoding([1], [[4, 8, 2], [8, 8]], [[1], [1, 2]], [[0], [1, 0]], [1, 2], [2, 1])
    layout = Layout(accumulator, lds=make_naive_tensor_descriptor([64, 64], [64, 1]))
    write, read = lds_write_cost(layout), lds_read_cost(layout, Layout(rows))
    assert (write.instruction, read.instruction) == ("ds_write_b16", "ds_read_b128")
    assert (read.vector_bytes, read.ways) == (2, 1)


def test_the_transposing_kernel_s_pairs_of_halves_are_merged():
    # CK's batched transpose reads its tile with ds_read2_b32, under clang 19 too.
    columns = Encoding([1], [[4, 8, 2], [8, 8]], [[1], [1, 2]], [[0], [1, 0]], [1, 2], [2, 1])
    read = lds_read_cost(Layout(columns, lds=make_naive_tensor_descriptor([64, 64], [1, 64])))
    assert (read.instruction, read.ways) == ("ds_read2_b32", 8)
    assert "in your kernel" in read.doubts[0]


def test_a_small_reader_is_judged_where_its_window_fares_worst():
    # A flat tile, stored as rows of 48 words that lie 64 apart.
    rows = make_naive_tensor_descriptor([32, 48], [64, 1])
    flat = transform_tensor_descriptor(rows, [Merge((32, 48))], [[0, 1]], [[0]])
    writer = Layout(
        Encoding([], [[24, 64]], [[1]], [[1]], [1], [0]), Settings("fp32", "sm_90"), flat
    )
    reader = Layout(Encoding([], [[1, 32]], [[1]], [[1]], [1], [0]))
    # Elements 32 to 63 are words 32 to 47 and 64 to 79, which share banks 0 to 15.
    assert lds_read_cost(writer, reader).ways == 2
    assert lds_read_map(writer, reader).origin == (32,)


def test_a_reader_larger_than_the_tile_is_refused():
    with pytest.raises(InputError, match="does not fit"):
        lds_read_cost(Layout(MFMA_READ), Layout(row_wise(8)))


def test_lanes_in_a_descriptor_s_padding_take_no_part():
    rows = make_naive_tensor_descriptor([2], [32])
    padded = transform_tensor_descriptor(rows, [Pad(2, 3, 59)], [[0]], [[0]])
    layout = Layout(Encoding([], [[64, 1]], [[1]], [[0]], [1], [1]), Settings("fp32"), padded)
    assert [each.lanes for each in lds_read_map(layout).collisions(0, 0)] == [(3, 4)]


@pytest.mark.parametrize(
    ("target", "stride", "width"), [("gfx950", 4, 12), ("gfx950", 3, 12), ("sm_90", 4, 4)]
)
def test_12_bytes_are_one_write_only_on_amd_and_a_kernel_that_splits_them_says_so(
    target, stride, width
):
    triples = Encoding([], [[64], [3]], [[1]], [[0]], [2], [0])
    buffer = make_naive_tensor_descriptor([64, 3], [stride, 1], 3, 1)
    layout = Layout(triples, Settings("fp32", target), buffer)
    assert lds_write_cost(layout).bytes_per_lane == width
    notes = " ".join(timing_notes(Case(layout), "sm_90", with_lds=True))
    assert ("timed at 4 B per lane" in notes and "ds_write_b96" in notes) == (width == 12)


def test_lanes_that_share_a_word_do_not_conflict():
    assert serve(np.zeros((1, 64), int), 4, TARGETS["gfx942"].lds_reads[4]).worst() == (1, 0)


def test_unconfirmed_facts_are_named():
    assert lds_read_cost(Layout(MFMA_READ)).confirmed
    assert "gfx90a" in lds_read_cost(Layout(MFMA_READ, Settings(target="gfx90a"))).doubts[0]
    copies = Layout(
        Encoding([2], [[16, 8]], [[1, 0]], [[0, 0]], [1], [1]), Settings(target="gfx1100")
    )
    assert "share a word" in lds_read_cost(copies).doubts[0]
