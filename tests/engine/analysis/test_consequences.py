"""Findings and comparisons that say what will happen, held to what does."""

import numpy as np
import pytest
from msgspec.structs import replace

from cktile_engine import InputError, Layout, Settings, check_layout, resolve
from cktile_engine.analysis.banks import lds_write_cost
from cktile_engine.analysis.comparison import compare
from cktile_engine.editing.fixes import quick_fixes
from cktile_engine.editing.starters import catalogue_layout, new_layout
from cktile_engine.tile.placement import Bounds
from cktile_gpu import Worker
from cktile_gpu.reports import Op
from cktile_viz.gallery import gallery_document
from tests.support import GEMM_A, gallery_layout, needs_compiler


def finding(findings, code):
    return next((each for each in findings if each.code == code), None)


def load(**settings):
    return resolve(
        replace(new_layout([128, 64], "bf16", 256, "gfx942"), settings=Settings("bf16", **settings))
    )


def test_a_ragged_tensor_is_blamed_and_not_the_lanes():
    fix = finding(load(lengths=(128, 101)).findings, "uncoalesced").fix
    assert "narrowed to 2 B" in fix
    assert "pitch of 202 B" in fix
    assert finding(load(lengths=(128, 128)).findings, "uncoalesced") is None


def test_a_false_guarantee_leads_to_the_tile_that_straddles():
    first = load(lengths=(128, 100), vector_length=8, pad=True)
    false = finding(first.findings, "false-alignment-guarantee")
    edge = resolve(quick_fixes(first, false)[-1].apply()).layout
    assert (edge.tensor.origin, edge.placement.census()[Bounds.STRADDLING]) == ((0, 64), 128 * 4)
    assert "at (0, 64)" in false.message
    assert "by 4 elements" in false.message


@pytest.mark.parametrize("pitch", [64, 72, 128])
def test_a_chosen_buffer_s_write_conflict_is_a_finding(pitch):
    layout = Layout(gallery_layout("one-row-per-lane").encoding)
    layout = Layout(layout.encoding, Settings(lds_strides=(pitch, 1)))
    found = finding(check_layout(layout), "lds-conflict")
    assert (
        bool(found and found.elements.any()) == (lds_write_cost(layout).ways > 1) == (pitch != 72)
    )


@pytest.mark.parametrize("form", ["", "TransposedCDistribution"])
def test_a_block_feeds_one_wave_s_operand_as_its_warp_tile_does(form):
    name = f"WarpGemmMfmaF16F16F32M32N32K8{form}"
    c, a = (resolve(catalogue_layout(name, which, "gfx942")).layout for which in "CA")
    block = gallery_document("gemm-c-block")
    block = replace(block, source=block.source.replace("WarpGemmMfmaF16F16F32M32N32K8", name))
    found, of_warp = compare(resolve(block).layout, a), compare(c, a)
    assert found.verdict == of_warp.verdict
    assert np.array_equal(found.needs, np.tile(of_warp.needs, (4, 4)))


def test_a_refusal_names_a_next_step():
    with pytest.raises(InputError, match="resize B"):
        compare(gallery_layout("gemm-c-block"), Layout(GEMM_A))


def test_attention_s_feeds_p_in_place():
    assert compare(gallery_layout("attention-s"), gallery_layout("attention-p")).verdict == "same"


@needs_compiler
@pytest.mark.parametrize(("name", "target"), [("gemm-a", "gfx1201"), ("gemm-a-wave32", "gfx942")])
def test_the_elements_that_a_wrong_wave_size_misses_are_the_kernel_s(name, target):
    layout = Layout(gallery_layout(name).encoding, Settings(target=target))
    with Worker() as worker:
        report = worker.verify(layout, "host")
    seen = next(each for each in report.observed if each.op is Op.LOAD)
    held = layout.distribution.elements.flatten()
    held[list(seen.slots)] = seen.found
    found = finding(check_layout(layout), "lane-not-wave-size")
    missed = np.setdiff1d(np.arange(found.elements.size), held)
    assert np.array_equal(np.flatnonzero(found.elements), missed)
    assert f" {len(missed)} of the" in found.message
    assert ("run past the tile" in found.message) == (held < 0).any()
