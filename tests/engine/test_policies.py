"""Choosing, sweeping and writing into CK's own policy headers."""

import os
from pathlib import Path

import pytest
from msgspec.structs import replace

from cktile_engine import Document, resolve
from cktile_engine.document.resolution import candidates
from cktile_engine.document.type_parameters import follow_parameter
from cktile_engine.editing.additions import descriptor_name_in, with_lds_buffer
from cktile_engine.editing.apply import apply_edit
from cktile_engine.editing.edits import Resize
from cktile_engine.editing.fixes import quick_fixes
from cktile_engine.search.requests import Request
from cktile_engine.search.suggest import baseline, suggest
from cktile_engine.search.sweep import Sweep, parse_axis
from cktile_engine.search.swizzle import packed_buffer
from cktile_engine.tile.encoding import DimId
from cktile_gpu import Toolchain, Worker
from tests.support import needs_real_ck

OPS = Path(os.environ.get("CK_ROOT", "")) / "include/ck_tile/ops"
pytestmark = pytest.mark.skipif(not OPS.is_dir(), reason="needs CK's headers in CK_ROOT")
UNIVERSAL = "gemm/pipeline/gemm_universal_pipeline_ag_bg_cr_policy.hpp"
TYPE, ROWS = "Problem::ADataType", "Problem::BlockGemmShape::kM"


def default_policy(**changes):
    path = OPS / "gemm/pipeline/gemm_pipeline_agmem_bgmem_creg_v1_default_policy.hpp"
    given = {"Problem::ALayout": "RowMajor", TYPE: "fp16", "Problem::kBlockSize": 256, ROWS: 256}
    return Document(path.read_text(), given | {"Problem::BlockGemmShape::kK": 32} | changes)


@pytest.mark.parametrize("head", [128, 96])
def test_what_a_function_returns_stays_a_candidate(head):
    source = (OPS / "fmha/pipeline/block_fmha_bwd_pipeline_default_policy.hpp").read_text()
    given = {"Problem::kBlockSize": 256, "Problem::KDataType": "bf16"}
    given |= {"Problem::BlockFmhaShape::kN0": 128, "Problem::BlockFmhaShape::kQKHeaddim": head}
    resolution = resolve(Document(source, given))
    assert resolution.entry in candidates(resolution.reading)
    assert resolution.entry.name == "MakeKDramTileDistribution"
    assert resolution.layout.encoding.x_lengths == (128, head)


def test_the_default_choice_is_the_first_global_load():
    assert (
        resolve(Document((OPS / UNIVERSAL).read_text())).entry.name == "MakeADramTileDistribution"
    )


@needs_real_ck
def test_a_suggestion_and_a_descriptor_compile_inside_the_policy():
    before = resolve(default_policy())
    added = resolve(suggest(Request.of(before.layout), 1).candidates[0].added_to(before))
    source = with_lds_buffer(added.document, packed_buffer(added.layout)).source
    call = f"GemmPipelineAGmemBGmemCRegV1DefaultPolicy::{descriptor_name_in(added)}()"
    # The header relies on these having been included before it.
    needed = (
        "common/tensor_layout",
        "gemm/block/block_gemm_asmem_bsmem_creg_v1_custom_policy",
        "gemm/block/block_universal_gemm_as_bs_cr",
    )
    source = "".join(f'#include "ck_tile/ops/{name}.hpp"\n' for name in needed) + source
    with Worker() as worker:
        size = f"{call}.get_element_space_size()"
        (result,) = worker.evaluate_all(source, [size], Toolchain())
    assert (result.error or result.number) == 256 * 32


def test_an_applied_suggestion_follows_the_tile_and_the_wave():
    before = resolve(default_policy())
    applied = suggest(Request.of(before.layout), 1).candidates[0].added_to(before)
    moved = replace(applied, settings=replace(applied.settings, target="gfx1201"))
    encoding = resolve(follow_parameter(moved, ROWS, 512)).layout.encoding
    assert (encoding.x_lengths, encoding.p_lengths) == ((512, 32), (8, 32))
    assert {name[0] for name in encoding.names.values()} == {"M", "K"}


def test_a_suggestion_s_own_baseline_is_itself():
    found = suggest(Request.of(resolve(default_policy()).layout), 5)
    for index, each in enumerate(found.candidates):
        standing = baseline(each.layout, found)
        assert (standing.cost, standing.equals) == (pytest.approx(each.cost), index)


@pytest.mark.parametrize("axis", ["dtype", TYPE])
def test_a_sweep_keeps_the_policy_s_16_byte_vector(axis):
    rows = Sweep(default_policy(), [parse_axis(f"{axis}=fp32,fp16,fp8")])
    assert [(row.vector, row.vector_bytes) for row in rows] == [(4, 16), (8, 16), (16, 16)]


def test_the_tile_follows_a_type_parameter_unless_another_differs():
    assert follow_parameter(default_policy(), TYPE, "fp8_t").settings.dtype == "fp8"
    assert follow_parameter(default_policy(B="fp16"), TYPE, "fp8_t").settings.dtype == "fp16"
    differing = resolve(default_policy(**{TYPE: "float"}))
    (finding,) = (each for each in differing.findings if each.code == "type-differs")
    assert quick_fixes(differing, finding)[0].apply().settings.dtype == "fp32"


def test_two_spellings_of_one_type_are_one_parameter():
    document = Document((OPS / UNIVERSAL).read_text())
    (layout,) = resolve(document).parameters
    assert layout.choices == ("RowMajor", "ColumnMajor")
    given = {layout.name: "RowMajor", "Problem::FixedVectorSize": False}
    asked = resolve(replace(document, parameters=given)).parameters
    assert [each.name for each in asked if "AsLayout" in each.name] == [layout.name]
    other = replace(document, parameters={"std::tuple_element_t<number<0>{},AsLayout>": "RowMajor"})
    assert resolve(other).entry.live


def test_a_resized_derived_length_keeps_one_name():
    document, dim = default_policy(), DimId(1, 2)
    for length in (32, 8):
        document = apply_edit(resolve(document), Resize(dim, length)).document
        encoding = resolve(document).entry.encoding
        assert (encoding.names[dim], encoding.hs[0]) == ("M2b", (4, 4, length))
