"""Cures for a buffer that direct loads fill. Each is held to the hardware's rule, read afresh."""

import pytest

from cktile_engine import Encoding, resolve_path
from cktile_engine.advice import document_cures, path_cures
from cktile_engine.editing.gemm_path import gemm_path
from cktile_engine.findings import has_errors
from tests.engine.path.test_arrival import naive, trip
from tests.engine.search.test_cures import reopened, ways

MFMA = "WarpGemmMfmaF16F16F32M32N32K16"
PAIRS = Encoding([], [[16, 2], [32, 2]], [[1, 2]], [[1, 0]], [1, 2], [0, 1])
OPERAND = Encoding([], [[32], [4, 2, 8]], [[2, 1]], [[1, 0]], [2, 2], [0, 2])
ROLES = "direct-to-lds", "lds-read"


@pytest.mark.parametrize("target", ["gfx942", "gfx950"])
def test_a_swizzle_of_the_global_side_cures_the_read_and_keeps_the_lanes_in_a_row(target):
    document = gemm_path((128, 128, 64), (2, 2), MFMA, target, direct=True, epilogue=False)
    found = document_cures(document, "A read")
    assert resolve_path(document).path["A read"].lds_cost.ways > 1
    assert (found.cures[0].extra_bytes, found.cures[0].blocks.gap) == (0, 0)
    for cure in found.cures:
        cured = reopened(cure.document)
        assert (cured.path.verdict, has_errors(cured.findings)) == ("same", False)
        assert ways(cured.path) == ways(cure.after.path)
    assert reopened(found.cures[0].document).path["A read"].lds_cost.ways == 1


def test_a_raw_load_is_cured_in_its_own_form():
    path = trip(
        PAIRS, OPERAND, naive([16, 1, 128], [128, 128, 1]), naive([32, 64], [64, 1], 8, 1), ROLES
    )
    found = path_cures(path)
    assert found.cures
    for cure in found.cures:
        assert cure.after.cycles < found.present.cycles
        assert cure.after.path["write"].descriptor.lengths == (16, 1, 128)
        assert cure.after.path.verdict == "same"


def test_padding_that_the_hardware_ignores_is_replaced_by_a_buffer_that_it_fills():
    path = trip(PAIRS, OPERAND, naive([32, 64], [72, 1], 8, 1), roles=ROLES)
    assert "async-lds-ignored" in {each.code for each in path.findings("write")}
    best = path_cures(path).cures[0].after.path
    assert (path.verdict, best.verdict) == ("wrong", "same")
    assert not has_errors(best.findings("write"))
