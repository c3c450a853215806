import random
from math import gcd, prod

import pytest
from msgspec.structs import replace

from cktile_engine import resolve
from cktile_engine.catalogue.patterns import Pattern2D, Raking
from cktile_engine.catalogue.warp_gemms import WARP_GEMM_NAMES, find_warp_gemm
from cktile_engine.editing.apply import is_editable
from cktile_engine.editing.starters import catalogue_layout, new_layout, pattern_layout
from cktile_engine.findings import InputError, has_errors
from cktile_engine.hardware.dtypes import DTYPES
from cktile_engine.hardware.targets import TARGETS


def test_a_new_layout_reads_like_one_of_ck_s():
    document = new_layout([128, 64], "half_t", 256, "gfx942")
    assert document.source == (
        "// Lanes take neighbouring vectors.\n"
        "constexpr index_t N1 = 8;\n"
        "constexpr index_t N0 = kN / N1;\n"
        "constexpr index_t M2 = get_warp_size() / N0;\n"
        "constexpr index_t M1 = kThreads / get_warp_size();\n"
        "constexpr index_t M0 = kM / (M1 * M2);\n"
        "\n"
        "using Tile = tile_distribution_encoding<\n"
        "    sequence<>,\n"
        "    tuple<sequence<M0, M1, M2>, sequence<N0, N1>>,\n"
        "    tuple<sequence<1>, sequence<1, 2>>,\n"
        "    tuple<sequence<1>, sequence<2, 0>>,\n"
        "    sequence<1, 2>,\n"
        "    sequence<0, 1>>;\n"
    )
    assert document.parameters == {"kM": 128, "kN": 64, "kThreads": 256}
    on_rdna = resolve(replace(document, settings=replace(document.settings, target="gfx1201")))
    assert (on_rdna.layout.encoding.p_lengths, on_rdna.findings) == ((8, 32), ())


def test_any_shape_is_covered_by_all_threads_with_the_fewest_copies():
    rng = random.Random(5)
    for _ in range(150):
        rank, target = rng.randint(1, 4), TARGETS[rng.choice(list(TARGETS))]
        sizes = [1, 2, 3, 8, 12, 17, 32, 64, 96, 100, 256][: 11 if rank < 3 else 11 - rank]
        lengths = tuple(rng.choice(sizes) for _ in range(rank))
        threads = target.wave_size * rng.choice([1, 2, 3, 4])
        dtype, along = rng.choice(list(DTYPES)), rng.randrange(rank)
        pack = DTYPES[dtype].packed_size
        if lengths[along] % pack:
            with pytest.raises(InputError, match="not whole packs"):
                new_layout(lengths, dtype, threads, target.name, along)
            continue
        resolution = resolve(new_layout(lengths, dtype, threads, target.name, along))
        layout, encoding = resolution.layout, resolution.layout.encoding
        assert not has_errors(resolution.findings)
        assert is_editable(resolution)
        assert (encoding.x_lengths, layout.tensor.contiguous_dim) == (lengths, along)
        assert (encoding.num_threads, encoding.num_lanes) == (threads, target.wave_size)
        assert layout.distribution.num_held == prod(lengths)
        assert prod(encoding.rs) == threads // gcd(threads, prod(lengths) // pack)


@pytest.mark.parametrize(
    ("lengths", "along"), [((128, 96), 1), ((96, 128), 0), ((8192,), 0), ((3, 64, 64), 2)]
)
def test_neighbouring_lanes_load_neighbouring_full_vectors(lengths, along):
    resolution = resolve(new_layout(lengths, "bf16", 256, "gfx942", along))
    offsets = resolution.layout.placement.offsets
    assert resolution.findings == ()
    assert offsets[1, 0] - offsets[0, 0] == resolution.layout.traversal.scalar_per_vector == 8


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (([], "fp16", 256, "gfx942"), "1 to 32 lengths"),
        (([64, 0], "fp16", 256, "gfx942"), "each at least 1"),
        (([64, 64], "fp16", 96, "gfx942"), "whole waves of 64"),
        (([64, 64], "fp7", 256, "gfx942"), "unknown data type"),
        (([64, 64], "fp16", 256, "gfx942", 2), "contiguous dim"),
        (([4096, 4096], "fp16", 256, "gfx942"), "over the limit"),
        (([1001, 1001], "fp16", 256, "gfx942"), "256 threads cannot cover"),
    ],
)
def test_an_impossible_request_is_refused_in_words(arguments, words):
    with pytest.raises(InputError, match=words):
        new_layout(*arguments)


@pytest.mark.parametrize("shuffled", [False, True])
@pytest.mark.parametrize("raking", Raking)
def test_a_pattern_is_the_catalogue_s(raking, shuffled):
    resolution = resolve(pattern_layout(raking, (128, 64), "fp16", 256, "gfx942", shuffled))
    assert resolution.layout.encoding == Pattern2D(raking, 256, 128, 64, 8).encoding(
        shuffled=shuffled
    )
    assert is_editable(resolution)


def test_a_pattern_that_does_not_fit_says_why():
    with pytest.raises(InputError, match="does not fit a 128 × 96 tile: 64 lanes are not"):
        pattern_layout(Raking.WARP, (128, 96), "fp16", 256, "gfx942")


@pytest.mark.parametrize("target", ["gfx908", "gfx1100"])
def test_every_warp_gemm_opens_on_a_target_that_has_it(target):
    for name, operand in zip(WARP_GEMM_NAMES, "ABC" * len(WARP_GEMM_NAMES), strict=False):
        resolution = resolve(catalogue_layout(name, operand, target))
        gemm = find_warp_gemm(name, resolution.document.settings.target)
        assert resolution.layout.encoding == getattr(gemm, operand.lower())
        assert {finding.severity for finding in resolution.findings} <= {"note"}, name
        assert is_editable(resolution)


@pytest.mark.parametrize(
    ("name", "wanted", "types", "target"),
    [
        ("WarpGemmMfmaBf16Bf16F32M16N16K16", "gfx90a", "bf16 bf16 fp32", "gfx90a"),
        ("WarpGemmMfmaF32F32F32M16N16K4", "gfx1100", "fp32 fp32 fp32", "gfx942"),
        ("WarpGemmMfma_f32_32x32x16_fp8_bf8", "gfx90a", "fp8 bf8 fp32", "gfx942"),
        # CK's transposed attribute has `ADataType = Impl::BDataType`.
        ("WarpGemmMfma_f32_32x32x16_fp8_bf8_CTransposed", "gfx942", "bf8 fp8 fp32", "gfx942"),
        # CK's sparse instructions are under an `#if` for gfx94 and gfx95.
        ("WarpGemmSmfmacF16F16F32M32N32K16", "gfx90a", "fp16 fp16 fp32", "gfx942"),
        ("WarpGemmMfma_f32_16x16x128_fp4", "gfx942", "pk_fp4 pk_fp4 fp32", "gfx950"),
        ("WarpGemmWmma_i32_16x16x16_i8_i8", "gfx1100", "int8 int8 int32", "gfx1100"),
        ("WarpGemmWmma_f32_16x16x16_bf8_f8", "gfx1100", "bf8 fp8 fp32", "gfx1201"),
    ],
)
def test_an_operand_has_its_own_type_and_a_target_that_fits(name, wanted, types, target):
    settings = [catalogue_layout(name, operand, wanted).settings for operand in "ABC"]
    assert [each.dtype for each in settings] == types.split()
    assert {each.target for each in settings} == {target}


def test_an_unknown_warp_gemm_is_refused():
    with pytest.raises(InputError, match="not one of CK's warp GEMMs"):
        catalogue_layout("WarpGemmMfmaF16F16F32M7N7K7", "A", "gfx942")
