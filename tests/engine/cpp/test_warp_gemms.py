import pytest

from cktile_engine import Document, read_source, resolve
from tests.support import SAMPLES, spell

EMBED = (SAMPLES / "embed_warp_gemm.hpp").read_text()
SIZES = {"choice.at<1>()": 2, "choice.at<2>()": 4, "Problem::kRows": 96, "Problem::kCols": 320}
MAKE = "::make_2d_static_tile_distribution()"
PATTERN = "tile_distribution_encoding_pattern_2d<{}, tile_distribution_pattern::thread_raked{}>"


def test_an_open_warp_gemm_is_one_parameter_before_and_after_it_is_given():
    for given in ({}, {"Mma": "WarpGemmMfmaF16F16F32M16N16K16"}):
        resolution = resolve(Document(EMBED, SIZES | given))
        others = [
            (each.name, each.kind) for each in resolution.parameters if each.name not in SIZES
        ]
        assert others == [("Mma", "warp GEMM")]
    # What real CK gives for this sample.
    assert resolution.layout.encoding.hs == ((2, 3, 1, 4, 4), (4, 5, 16))


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("WarpGemmMfmaF16F16F32M16N16K61", "not in the catalogue"),
        ("WarpGemmWmma_f32_16x16x16_f16_f16", "gfx942 has no WMMA"),
    ],
)
def test_a_warp_gemm_that_cannot_be_is_named(name, words):
    assert words in resolve(Document(EMBED, SIZES | {"Mma": name})).findings[0].message


@pytest.mark.parametrize(("target", "per_lane"), [("gfx942", 4), ("gfx950", 8)])
def test_the_instruction_behind_a_warp_gemm_depends_on_the_target(target, per_lane):
    source = "using I = WarpGemmMfmaF16F16F32M32N32K16<>::WarpGemmAttribute::Impl;"
    source += spell("", "I::kAMLane, I::kABKLane, I::kABKPerLane", "1, 1", "1, 0", "1", "2")
    assert read_source(source, target=target).entries[0].encoding.hs == ((32, 2, per_lane),)


def test_a_pattern_with_two_wave_groups_is_replicated_as_in_ck():
    source = f"auto d = ck_tile::{PATTERN.format('256, 64, 64, 8', ', 2')}{MAKE};"
    encoding = read_source(source).entries[0].encoding
    assert (encoding.rs, encoding.hs, encoding.ps_major) == ((2,), ((8, 4), (8, 8)), ((0,), (1, 2)))


def test_a_pattern_that_does_not_fit_says_why():
    source = f"auto d = {PATTERN.format('256, 40, 64, 8', '')}{MAKE};"
    assert "40 rows are not a multiple of" in read_source(source).entries[0].findings[0].message


def test_the_dispatcher_is_one_open_name_until_its_arguments_have_values():
    source = "using WG = WarpGemmDispatcher<T, T, float, 16, 16, K, true>;"
    source += spell("", "WG::kM, WG::kKPerThread", "1", "0", "1", "1")
    assert [(p.name, p.kind) for p in resolve(Document(source)).parameters] == [("WG", "warp GEMM")]
    given = {"T": "bf16", "K": "16"}
    targets = ("gfx942", "gfx1100", "gfx1201")
    found = [read_source(source, given, target).entries[0].encoding.hs for target in targets]
    assert found == [((16, 4),), ((16, 16),), ((16, 8),)]
