"""The expected values are counted address by address, with sets."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cktile_engine import Encoding, Layout, Settings, check_layout
from cktile_engine.analysis.coalescing import NO_LINE, coalescing, line_map
from cktile_engine.hardware.targets import FAMILIES
from tests.support import GEMM_A, encodings

ROW_PER_LANE = Encoding([], [[64], [8, 8]], [[1]], [[0]], [2, 2], [0, 1])
UNITS = {  # line and sector
    "gfx908": (64, 32),
    "gfx90a": (64, 32),
    "gfx942": (128, 64),
    "gfx950": (128, 64),
    "gfx1100": (128, 64),
    "gfx1201": (128, 64),
    "gfx1250": (128, 64),
    "sm_90": (128, 32),
}


@st.composite
def layouts(draw):
    encoding = draw(
        encodings().filter(lambda each: np.prod(each.x_lengths) * np.prod(each.rs) < 4e3)
    )
    tile = encoding.x_lengths
    chosen = Settings(
        dtype=draw(st.sampled_from(["fp8", "fp16", "fp32", "fp64"])),
        target=draw(st.sampled_from(list(FAMILIES))),
        contiguous_dim=draw(st.integers(0, len(tile) - 1)),
        lengths=tuple(draw(st.sampled_from([n, n + 1, 4 * n, max(n - 2, 1)])) for n in tile),
        origin=tuple(draw(st.sampled_from([0, 0, 1, 4, -4])) for _ in tile),
        vector_length=draw(st.sampled_from([None, 12, 16])),
        pad=draw(st.booleans()),
    )
    return Layout(encoding, chosen)


def instructions(layout):
    """For each (wave, issue), the address of each (thread, register) that it moves."""
    placement, found = layout.placement, {}
    valid = placement.valid[:, layout.traversal.access_of_register]
    for thread, offsets in enumerate(placement.accessed_offsets.tolist()):
        for issue, registers in enumerate(layout.loads.registers.tolist()):
            if valid[thread, registers].any():
                moved = found.setdefault((thread // layout.target.wave_size, issue), {})
                moved |= {(thread, r): offsets[r] * layout.dtype.size for r in registers}
    return found


@settings(max_examples=150, deadline=None)
@given(layouts())
def test_the_summary_and_the_map_equal_a_count_of_every_address(layout):
    line, sector = UNITS[layout.target.name]
    summary, detail, moves = coalescing(layout), line_map(layout), instructions(layout)
    access_of = layout.traversal.access_of_register
    by_access = np.zeros((3, *detail.lines.shape), int)
    line_of, counts = np.full(detail.line_of.shape, NO_LINE), [(0, 0, 0)]
    for (wave, _), moved in moves.items():
        touched = sorted({address // line for address in moved.values()})
        sectors = {address // sector for address in moved.values()}
        counts.append((len(touched), len(sectors), len(set(moved.values())) * layout.dtype.size))
        for access in {access_of[register] for _, register in moved}:
            by_access[:, wave, access] += counts[-1]
        for (thread, register), address in moved.items():
            if layout.placement.valid[thread, access_of[register]]:
                line_of[thread, register] = touched.index(address // line)

    def used(lines, sectors, n_bytes):
        fetched = sectors * sector if layout.target.name == "sm_90" else lines * line
        return n_bytes / np.maximum(fetched, 1)

    totals = np.sum(counts, axis=0).tolist()
    assert (summary.instructions, summary.worst_lines) == (len(moves), max(counts)[0])
    assert [summary.lines, summary.sectors, summary.bytes_used] == totals
    assert summary.used == pytest.approx(used(*totals))
    assert np.array_equal(detail.lines, by_access[0])
    assert np.array_equal(detail.sectors, by_access[1])
    assert np.array_equal(detail.line_of, line_of)
    assert np.allclose(detail.used, used(*by_access))


def test_a_misaligned_load_stays_whole_and_touches_one_more_line():
    # Rows of 128 B that start 2 B later each, so that all but the first lie in two lines.
    found = coalescing(Layout(GEMM_A, Settings(strides=(4097, 1), vector_length=8)))
    assert (found.instruction, found.instructions) == ("buffer_load_dwordx4", 4 * 2)
    assert (found.lines, found.bytes_used) == (2 * 64 - 1, 64 * 128)


def test_a_32_byte_vector_is_two_instructions_that_each_use_half_a_sector():
    wide = Encoding([], [[32, 16]], [[1]], [[0]], [1], [1])
    found = coalescing(Layout(wide, Settings(target="sm_90", vector_length=16)))
    assert (found.instructions, found.sectors, found.lines, found.used) == (2, 64, 16, 0.5)


def test_unconfirmed_facts_are_named():
    assert coalescing(Layout(GEMM_A)).confirmed
    assert "cache line" in coalescing(Layout(GEMM_A, Settings(target="gfx1201"))).doubts[0]
    split = Layout(GEMM_A, Settings("fp32", "gfx950", vector_length=8))
    assert "wider than 16 B" in coalescing(split).doubts[0]


def scatter(encoding, **chosen):
    found = check_layout(Layout(encoding, Settings(**chosen)))
    return next((each for each in found if each.code == "uncoalesced"), None)


def test_the_finding_names_the_dim_that_scatters_the_lanes():
    finding = scatter(ROW_PER_LANE)
    assert "64 cache lines where 8 would do" in finding.message
    assert "H1.0 puts lanes 8 KiB apart" in finding.message


def test_whole_lines_and_broadcasts_get_no_finding():
    assert scatter(GEMM_A) is None
    assert scatter(Encoding([64], [[8]], [[0]], [[0]], [1], [0])) is None


def test_the_cure_fits_the_cause():
    assert "only 16 B" in scatter(Encoding([], [[64], [8]], [[1]], [[0]], [2], [0])).fix
    assert "its stride is 64" in scatter(GEMM_A, strides=(1, 64)).fix
    long = Encoding([], [[64, 64]], [[1]], [[0]], [1], [1])
    assert "Shorten the vector" in scatter(long, vector_length=64).fix
