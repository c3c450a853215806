"""What the LDS view shows, without a window. Addresses are worked out by hand."""

import os
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cktile_engine import Document, Encoding, InputError, Layout, Settings, ck, resolve
from cktile_engine.access.lowering import lower
from cktile_engine.document import Choice
from cktile_engine.path.stage import Stage
from cktile_viz.picks import ElementPick, SlotPick
from cktile_viz.pictures.folding import folded
from cktile_viz.pictures.lds_view import OUTSIDE, PADDING, LdsPicture
from cktile_viz.pictures.memory_views import BankPicture
from tests.engine.analysis.test_phases import ROW_PER_LANE, THREAD_RAKED, XOR, strided
from tests.support import GEMM_A, NEEDS_CK_HEADERS, encodings, gallery_layout

POLICY = "include/ck_tile/ops/gemm/pipeline/gemm_universal_pipeline_ag_bg_cr_policy.hpp"


def cells(picture, row):
    start = picture.start + row * picture.row_bytes
    addresses = range(start, start + picture.row_bytes, picture.cell_bytes)
    return list(map(picture.element_at, addresses))


def test_an_xor_shuffles_the_hues_of_each_row_and_a_packed_tile_has_stripes():
    packed, swizzled = (LdsPicture(Layout(THREAD_RAKED, lds=lds).lds_writes) for lds in (None, XOR))
    assert cells(swizzled, 1)[:5] == [(2, 8), (2, 0), (2, 24), (2, 16), (3, 8)]
    stripes, shuffled = (each.colours(each.held[:, ::16]) for each in (packed, swizzled))
    assert len(set(stripes[0])) == 4
    for row in range(128):
        assert (stripes[row] == stripes[0]).all()
        assert (shuffled[row] == stripes[0, np.arange(8) ^ row % 8]).all()


@pytest.mark.skipif(not os.environ.get("CK_ROOT"), reason=NEEDS_CK_HEADERS)
def test_cks_own_descriptor_is_that_xor():
    source = (Path(os.environ["CK_ROOT"]) / POLICY).read_text()
    values = {
        "std::tuple_element_t<number<0>{},remove_cvref_t<Problem::AsLayoutTuple>>": "RowMajor",
        "has_a_tile_access_pattern<Derived>::value": "false",
        "BlockGemm::Traits::KPack": 8,
        "Problem::ADataType": "fp16",
        "Problem::BlockGemmShape::kM": 256,
        "Problem::BlockGemmShape::kK": 32,
        "Problem::kBlockSize": 256,
        "Problem::NumWaveGroups": 1,
        "Problem::FixedVectorSize": "true",
        "Problem::VectorSizeA": 8,
    }
    layout = resolve(Document(source, values, lds=Choice("MakeALdsBlockDescriptor"))).layout
    picture = LdsPicture(layout.lds_writes)
    assert picture.is_like(LdsPicture(Layout(THREAD_RAKED, lds=XOR).lds_writes))


def test_padding_is_empty_and_rows_start_at_the_bases_row():
    writes = strided(ROW_PER_LANE, 24, 1).lds_writes
    buffer = replace(writes.transfer.buffer, base=1024 + 32)
    picture = LdsPicture(lower(replace(writes.transfer, buffer=buffer), writes.target))
    assert picture.start == 1024
    assert cells(picture, 0) == [None, None, (0, 0), None, None, (1, 0), None, None]
    assert picture.held[0, [0, 48]].tolist() == [OUTSIDE, PADDING]
    assert picture.colours(picture.held[0, [0, 48]]).tolist() == [0, 0]
    assert picture.phase(0).addresses[1] == 1024 + 32 + 48


def test_a_misaligned_access_runs_on_into_the_next_row():
    picture = LdsPicture(strided(ROW_PER_LANE, 10, 1).lds_writes)
    of_lane_6 = [piece[:2] for piece in picture.pieces(picture.phase(0)) if piece.lanes == [6]]
    assert (picture.cell_bytes, of_lane_6) == (4, [(120, 8), (128, 8)])
    assert "the accesses are misaligned" in picture.legend[1]


def test_lanes_under_a_word_wide_share_a_cell_without_a_conflict():
    picture = LdsPicture(Layout(Encoding([], [[64]], [[1]], [[0]], [], [])).lds_writes)
    phase = picture.phase(0)
    assert (picture.cell_bytes, picture.pieces(phase)[1]) == (4, (2, 2, [1]))
    assert phase.words.tolist() == [1] * 16 + [0] * 16


@pytest.mark.parametrize(
    ("target", "row_bytes", "steps"), [("gfx942", 128, 8), ("gfx950", 256, 4), ("sm_90", 128, 4)]
)
def test_rows_and_phases_follow_the_target(target, row_bytes, steps):
    pairs = Encoding([2], [[32], [8]], [[1, 0]], [[0, 0]], [2], [0])
    picture = LdsPicture(Layout(pairs, Settings(target=target)).lds_reads())
    assert (picture.row_bytes, picture.num_steps) == (row_bytes, steps)
    assert picture.pieces(picture.phase(0))[0].lanes == [0, 1]


@given(encodings(), st.data())
def test_a_cell_leads_to_its_element_and_to_a_lane_that_moves_it(encoding, data):
    layout = Layout(encoding)
    picture = LdsPicture(layout.lds_writes)
    element = tuple(data.draw(st.integers(0, n - 1)) for n in encoding.x_lengths)
    address = 2 * int(np.ravel_multi_index(element, encoding.x_lengths))
    pick, window = picture.pick_at(address, picture.phase(0))
    assert (pick.element, picture.address_of(pick, window)) == (element, address)
    use, owner = picture.use_of(pick, layout, 0, window), pick.owner(layout)
    phase = picture.phase(use.step)
    assert phase.wave * 64 + use.lane == owner.wave * encoding.num_lanes + owner.lane
    assert 0 <= address - phase.addresses[use.lane] < layout.lds_writes.bytes_per_lane


def test_an_element_lies_once_in_each_window():
    reader = gallery_layout("mfma-a")  # 32 × 8, so there are 2 × 8 windows
    picture = LdsPicture(Layout(GEMM_A).lds_reads(reader))
    pick, window = picture.pick_at(33 * 128 + 20 * 2, picture.phase(0))
    assert (pick, window) == (ElementPick((1, 4)), 10)
    use = picture.use_of(pick, reader, 0, window)
    assert (picture.phase(use.step).issue, use.lane) == (10, 33)
    lit = picture.in_buffer(picture.elements_of(SlotPick(0, 33), reader))
    assert (np.flatnonzero(lit.any(axis=1)).tolist(), lit.sum()) == ([1, 33], 16 * 8)


@pytest.mark.parametrize(
    ("lengths", "strides", "second_wave"),
    [((4, 2, 64), (136, 68, 1), 68 * 4), ((64, 8), (9, 1), 8 * 9 * 4)],
    ids=["issues × waves × lanes", "rows whose padding the hardware ignores"],
)
def test_a_direct_load_is_drawn_where_the_hardware_puts_it(lengths, strides, second_wave):
    words = Encoding([], [[4, 2, 8], [8]], [[1], [1, 2]], [[1], [2, 0]], [1], [0])
    layout = Layout(words, Settings("fp32"))
    descriptor = ck.make_naive_tensor_descriptor(lengths, strides)
    picture = LdsPicture(Stage("load", "direct-to-lds", layout, (), descriptor).accesses)
    assert [picture.element_at(at) for at in (32, second_wave)] == [(1, 0), (8, 0)]
    assert picture.element_at(256) is None
    use = picture.use_of(ElementPick((9, 1)), layout, 0, 0)
    assert (picture.phase(use.step).wave, use.lane) == (1, 9)
    assert picture.legend[0][0].text == "X1 = 0, 1 … 7"


def test_a_buffer_that_no_card_has_room_for_is_refused():
    with pytest.raises(InputError, match=r"spans 126 MiB.*gfx942 has 64 KiB"):
        LdsPicture(strided(ROW_PER_LANE, 1 << 20, 1).lds_writes)


@given(st.sets(st.integers(0, 499), min_size=1, max_size=64), st.floats(1, 900))
def test_folding_keeps_every_wanted_row_in_the_room(wanted, room):
    bands = folded(wanted, 500, 10, room, 27)
    assert [row for band in bands for row in band.rows] == list(range(500))
    assert not any(wanted.intersection(band.rows) for band in bands if band.is_fold)
    assert all(10 <= band.top < band.bottom <= 10 + room + 1e-6 for band in bands)


def test_the_banks_keep_their_hues_when_every_element_conflicts():
    clashing = BankPicture(Layout(THREAD_RAKED, lds=XOR))
    assert {clashing.label(slot, 3) for slot in clashing.slots.flat} == {"!"}
    assert "all elements conflict (× or !), up to 2 ways" in clashing.legend[1]
    assert len(np.unique(clashing.colours)) == 32
    assert (clashing.colours[0, :8] == clashing.colours[2, 8:16]).all()  # both in banks 0–3


def test_the_banks_of_a_moving_window_fill_its_own_tile():
    reader = gallery_layout("mfma-a")
    picture = BankPicture(reader, lds=Layout(GEMM_A).lds_reads(reader))
    assert picture.label(int(picture.slots[5, 4]), 0) == "bank 2 ×16"
