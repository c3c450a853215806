"""Cures along a path: each is held to what the cured document, read afresh, really costs."""

import io

import pytest
from msgspec.structs import replace

from benchmarks.random_paths import KINDS, random_path
from cktile_engine import InputError, resolve_path
from cktile_engine.advice import document_cures, path_cures
from cktile_engine.document.storage import read_document, write_document
from cktile_engine.editing import path_steps as steps
from cktile_engine.findings import has_errors
from cktile_engine.reports.cures import cure_title, effect_text, verdict_text
from cktile_viz.gallery import gallery_document
from tests.support import GEMM_PATH

GEMM = gallery_document("gemm-path")
IN_ONE_TEXT = read_document(io.BytesIO(GEMM_PATH.read_bytes()), ".cktile")


def reopened(document):
    return resolve_path(read_document(io.BytesIO(write_document(document)), ".cktile"))


def ways(path):
    return {stage.name: stage.lds_cost.ways for stage in path if stage.lds_cost}


@pytest.mark.parametrize("document", [GEMM, IN_ONE_TEXT], ids=["gallery", "shared text"])
def test_for_ck_s_a_tile_a_warp_raked_load_comes_before_padding(document):
    raked, *others = document_cures(document, "A write").cures
    assert (cure_title(raked), effect_text(raked)) == (
        "Load A warp-raked",
        "write and read free · no extra LDS",
    )
    padded = next(each for each in others if cure_title(each) == "Pad the rows")
    assert padded.extra_bytes == 255 * 16
    for cure in (raked, padded):
        found = reopened(cure.document)
        assert ways(found.path) == ways(resolve_path(document).path) | {"A write": 1}
        assert (found.path.verdict, has_errors(found.findings)) == ("same", False)


def test_a_cured_load_still_follows_the_parameters():
    cured = document_cures(GEMM, "A write").cures[0].document
    path = resolve_path(replace(cured, parameters=cured.parameters | {"kM": 128})).path
    assert (path["A load"].covered, ways(path)["A write"], path.verdict) == ((128, 32), 1, "same")


def test_a_new_buffer_is_written_beside_the_old_one():
    cure = next(each for each in document_cures(GEMM, "A write").cures if each.buffer)
    assert cure.document.source == GEMM.source
    assert cure.code.strip() in cure.document.sources["A LDS"]


def test_without_a_stage_the_costliest_trip_is_cured():
    found = document_cures(replace(GEMM, stage="multiply"))
    assert found.present.name == "A write"
    assert document_cures(found.cures[0].document).present.name == "B write"


def test_a_transposed_reader_gets_a_matching_descriptor():
    written = steps.write_to_lds(gallery_document("gemm-a"))
    document = steps.read_back(written, steps.Generated.ROWS, steps.Turn.VIEW)
    found = document_cures(document)
    cure = next(each for each in found.cures if each.buffer)
    path = reopened(cure.document).path
    assert path.arrival("read").verdict == "transposed"
    assert sum(s.lds_cost.total_cycles for s in path if s.lds_cost) < found.present.cycles


def test_a_wrong_path_gets_no_cure():
    found = document_cures(gallery_document("mistake-path"))
    assert verdict_text(found) == "No cure is offered, as A read has an error."


def test_a_stage_without_lds_is_refused():
    with pytest.raises(InputError, match="C store does not write or read LDS"):
        document_cures(GEMM, "C store")


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["through_lds", "direct_to_lds", "transposing_read"])
def test_on_random_paths_cures_save_cycles_in_order_and_keep_arrival(kind):
    seeds, offered = range([each.__name__ for each in KINDS].index(kind), 150, len(KINDS)), 0
    for path in (random_path(seed).path for seed in seeds):
        found = path_cures(path)
        ranks = [(each.after.cycles, each.extra_bytes) for each in found.cures]
        assert ranks == sorted(ranks)
        for cure in found.cures:
            before, after = (each.arrival("read").verdict for each in (path, cure.after.path))
            assert after != "wrong"
            if not found.present.is_misplaced:  # such a buffer is mended at any price
                assert (cure.after.cycles < found.present.cycles, after) == (True, before)
        offered += len(found.cures)
    assert offered
