from dataclasses import replace

import numpy as np
import pytest

from cktile_engine import Document, Encoding, Layout, Settings, export_ck, resolve
from cktile_engine.access.lds_schemes import LdsBuffer, Padding, XorSwizzle
from cktile_engine.analysis.banks import lds_read_cost, lds_write_cost
from cktile_engine.codegen.lds_descriptor import descriptor_name, export_lds_descriptor
from cktile_engine.editing.additions import with_lds_buffer
from cktile_engine.editing.starters import new_layout
from cktile_engine.hardware.dtypes import get_dtype
from cktile_engine.hardware.targets import TARGETS
from cktile_engine.search.swizzle import find_cures
from cktile_gpu import Toolchain, Worker
from tests.support import GEMM_A, needs_real_ck

FP16 = get_dtype("fp16")
MFMA_READ = Layout(Encoding([], [[16], [4, 8]], [[2, 1]], [[0, 0]], [2], [1]))
BUFFERS = [
    LdsBuffer(tile, along, FP16, scheme)
    for tile, along, scheme in [
        ((64, 64), 1, None),
        ((64, 64), 1, Padding(64, 16)),
        ((64, 32), 0, Padding(64, 4)),
        ((64, 32), 1, Padding(64, 16)),
        ((2, 16, 32), 1, Padding(8, 2)),
        ((2, 16, 32), 2, Padding(512, 8)),
        ((64, 32), 1, XorSwizzle(64, 8, 8)),
        ((64, 96), 1, XorSwizzle(192, 4, 8)),
        ((32, 48), 0, XorSwizzle(64, 2, 16)),
        ((1024,), 0, XorSwizzle(64, 16, 2)),
    ]
]


def load(tile, target="gfx942", dtype="fp16", along=None):
    return resolve(new_layout(tile, dtype, 128, target, along)).layout


def every_index(tile):
    return np.moveaxis(np.indices(tile), 0, -1)


def expected_offsets(buffer):
    """From the definitions, with no descriptor."""
    order = [*(x for x in range(len(buffer.tile)) if x != buffer.along), buffer.along]
    index = np.indices(buffer.tile)
    packed = np.ravel_multi_index(tuple(index[order]), [buffer.tile[x] for x in order])
    if (scheme := buffer.scheme) is None:
        return packed
    run, place = np.divmod(packed, scheme.run)
    if isinstance(scheme, Padding):
        return run * (scheme.run + scheme.gap) + place
    pack, element = np.divmod(place, scheme.pack)
    return run * scheme.run + (pack ^ run % scheme.packs) * scheme.pack + element


def test_the_worked_example_needs_32_bytes_of_padding_or_a_free_xor():
    cures = find_cures(Layout(GEMM_A), MFMA_READ)
    assert (cures.write.ways, cures.read.ways) == (1, 4)
    assert (cures.padding.buffer.strides, cures.padding.is_free) == ((80, 1), True)
    assert cures.padding.buffer.extra_bytes == 63 * 32
    assert (cures.xor.is_free, cures.xor.buffer.extra_bytes) == (True, 0)
    assert cures.best is cures.xor


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("tile", [(64, 32), (64, 64), (32, 96), (32, 128)])
def test_a_cure_keeps_the_vectors_and_no_smaller_row_padding_does_as_well(target, tile):
    writer, chunks = load(tile, target), TARGETS[target].wave_size // 16
    reader = Layout(Encoding([], [[16], [chunks, 8]], [[2, 1]], [[0, 0]], [2], [1]))
    cures = find_cures(writer, reader)
    assert cures.xor.is_free
    for cure in (cures.padding, cures.xor):
        offsets = cure.buffer.descriptor.calculate_offset(every_index(tile))
        assert len(np.unique(offsets)) == offsets.size
        assert offsets.max() < cure.buffer.n_bytes // 2
        assert (cure.write.bytes_per_lane, cure.read.bytes_per_lane) == (16, 16)
    for gap in range(0, 128, 8):
        padded = Layout(writer.encoding, Settings(target=target, lds_strides=(tile[1] + gap, 1)))
        cycles = (
            lds_write_cost(padded).conflict_cycles + lds_read_cost(padded, reader).conflict_cycles
        )
        found = cures.padding.conflict_cycles, cures.padding.buffer.extra_bytes
        assert found <= (cycles, (tile[0] - 1) * gap * 2)


def test_a_transpose_of_words_is_cured_by_one_word_per_row():
    rows = Layout(Encoding([], [[32], [32]], [[2]], [[0]], [1], [0]), Settings("fp32", "sm_90"))
    columns = Layout(Encoding([], [[32], [32, 1]], [[1]], [[0]], [2, 2], [0, 1]))
    cures = find_cures(rows, columns)
    assert (cures.read.ways, cures.padding.buffer.strides) == (32, (33, 1))
    assert cures.xor.buffer.scheme == XorSwizzle(32, 32, 1)


def test_a_conflict_that_the_vectors_force_is_said_plainly():
    # 32 lanes each read word 0 of another 16-byte vector, so they have only 8 banks.
    columns = Layout(Encoding([], [[64], [32, 1]], [[1]], [[0]], [2, 2], [0, 1]))
    cures = find_cures(load((64, 32), dtype="fp32"), columns)
    assert (cures.read.ways, cures.best.read.ways, cures.best.is_free) == (32, 4, False)
    assert "No padding or XOR that keeps the vectors frees both" in cures.verdict


def test_a_free_tile_is_left_alone_and_a_large_one_does_not_fit():
    cures = find_cures(load((256, 256)))
    assert (cures.padding.buffer.scheme, cures.xor.buffer.scheme) == (None, None)
    assert "already free" in cures.verdict
    assert not cures.best.fits


@pytest.mark.parametrize("buffer", BUFFERS, ids=lambda buffer: buffer.summary)
def test_the_code_reads_back_as_the_buffer(buffer):
    document = new_layout(buffer.tile, "fp16", 64, "gfx942", buffer.along)
    resolution = resolve(with_lds_buffer(document, buffer))
    assert resolution.document.source.startswith(document.source)
    assert resolution.findings == resolve(document).findings
    for descriptor in (buffer.descriptor, resolution.layout.lds):
        offsets = descriptor.calculate_offset(every_index(buffer.tile))
        assert np.array_equal(offsets, expected_offsets(buffer))
        length, stride = descriptor.guarantees[buffer.along]
        vectors = np.moveaxis(offsets, buffer.along, -1).reshape(-1, length)
        assert stride == 1
        assert not ((vectors - np.arange(length)) != vectors[:, :1] // length * length).any()


@pytest.mark.parametrize("ending", ["", "\r\n", "\n#if 0\n", "\nvoid f() {"])
def test_a_second_cure_takes_over_whatever_the_text_ends_in(ending):
    document = Document(export_ck(GEMM_A) + ending, settings=Settings(lds_strides=(72, 1)))
    cures = find_cures(resolve(document).layout, MFMA_READ)
    twice = with_lds_buffer(with_lds_buffer(document, cures.padding.buffer), cures.xor.buffer)
    layout = resolve(twice).layout
    assert layout.lds.element_space_size == 64 * 64
    assert lds_read_cost(layout, MFMA_READ).ways == 1
    assert lds_read_cost(replace(layout, lds=None), MFMA_READ).ways == 4


@needs_real_ck
def test_the_real_ck_gives_the_same_offsets_and_sizes():
    source, expressions, expected = "", [], []
    for number, buffer in enumerate(BUFFERS):
        source += export_lds_descriptor(buffer, f"Make{number}")
        expressions.append(f"Make{number}().get_element_space_size()")
        expected.append(buffer.n_bytes // 2)
        for index in np.random.default_rng(number).integers(
            buffer.tile, size=(3, len(buffer.tile))
        ):
            point = ", ".join(map(str, index))
            expressions.append(f"Make{number}().calculate_offset(make_multi_index({point}))")
            expected.append(expected_offsets(buffer)[tuple(index)])
    with Worker() as worker:
        results = worker.evaluate_all(source, expressions, Toolchain())
    assert [each.error or each.number for each in results] == expected


@pytest.mark.parametrize("target", ["gfx942", "gfx950"])
def test_a_cure_keeps_the_width_of_merged_accesses(target):
    pairs = Encoding([], [[64], [32, 2]], [[1]], [[0]], [2, 2], [0, 1])
    cures = find_cures(Layout(pairs, Settings("fp8", target)))
    assert (cures.write.bytes_per_lane, cures.write.vector_bytes, cures.write.ways) == (16, 2, 4)
    assert cures.best.is_free
    assert {
        c.bytes_per_lane for each in (cures.padding, cures.xor) for c in (each.write, each.read)
    } == {16}


@pytest.mark.parametrize(
    ("encoding", "function"),
    [
        ("Lds", "MakeLdsBlockDescriptor"),
        ("a_lds_tile", "MakeALdsBlockDescriptor"),
        ("MakeBLdsBlockDistribution", "MakeBLdsBlockDescriptor"),
        ("MakeLDSReadTileDistribution", "MakeReadLdsBlockDescriptor"),
        ("Fields", "MakeFieldsLdsBlockDescriptor"),
    ],
)
def test_the_function_says_lds_once(encoding, function):
    assert descriptor_name(encoding) == function
