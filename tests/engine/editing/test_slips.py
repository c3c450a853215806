"""One wrong number is marked, and changing it is the first quick fix."""

import pytest
from msgspec.structs import replace

from cktile_engine import Document, resolve
from cktile_engine.editing.fixes import SHORT_SOURCE, quick_fixes
from cktile_viz.gallery import gallery_document
from tests.engine.editing.slips import in_the_catalogue, in_the_gallery, outcome, slips_of
from tests.support import spell

LOAD = """return make_static_tile_distribution(
    tile_distribution_encoding<sequence<1>,
                               tuple<sequence<4, 4, 16>, sequence<4, 8>>,
                               tuple<sequence<1>, sequence<1, 2>>,
                               tuple<sequence<1>, sequence<2, {}>>,
                               sequence<1, 2>,
                               sequence<0, 1>>{{}});
"""


def marked(resolution):
    source, (start, end) = resolution.document.source, resolution.findings[0].span
    return f"{source[:start]}[{source[start:end]}]{source[end:]}"


def first_fix(resolution):
    return quick_fixes(resolution, resolution.findings[0])[0]


def test_one_fix_comes_first_for_all_three_findings():
    before = resolve(Document(LOAD.format(1)))
    assert marked(before) == LOAD.format("[1]")
    assert len(before.findings) == 3
    for finding in before.findings:
        fix = quick_fixes(before, finding)[0]
        assert fix.title == "Point P1 at H2.0 instead of H2.1"
        assert fix.apply().source == LOAD.format(0)


@pytest.mark.parametrize("rest", ["", "// " + "x" * SHORT_SOURCE], ids=["short", "long"])
@pytest.mark.parametrize("wrong", ["1", "7", "-1", "2 - 1", "0x1u"])
def test_however_the_number_is_written_and_however_long_the_source(wrong, rest):
    before = resolve(Document(LOAD.format(wrong) + rest))
    assert marked(before) == LOAD.format(f"[{wrong}]") + rest
    assert first_fix(before).apply().source == LOAD.format(0) + rest


@pytest.mark.parametrize("majors", ["{}1{}", "{}0{}", "{}3{}"])
def test_a_slip_in_a_part_is_fixed_in_that_part(majors):
    block, right = gallery_document("gemm-c-block"), "    sequence<1, 2>,\n"
    wrong = block.source.replace(right, f"    sequence<1, {majors}>,\n")
    shown, plain = (wrong.replace(majors, majors.format(*ends)) for ends in ("[]", ["", ""]))
    before = resolve(replace(block, source=plain))
    assert marked(before) == shown
    assert first_fix(before).apply().source == block.source


def test_a_number_that_two_places_share_is_not_changed():
    # One Y major should be 2, but the same alias gives the minors, which are right.
    source = spell("", "64, 2 | 1, 8", "1, 2", "0, 0", "1, 1", "1, 1")
    aliased = "using S = sequence<1, 1>;" + source.replace("sequence<1, 1>", "S")
    after = resolve(first_fix(resolve(Document(aliased))).apply())
    assert sorted(after.layout.encoding.ys) == [(1, 1), (2, 1)]


def test_a_fix_that_breaks_the_wave_explains_nothing():
    before = resolve(Document(spell("1", "8, 8", "1, 1", "0, 1", "1", "0")))
    assert first_fix(before).title.startswith("Leave H1.0 to P0")


@pytest.mark.parametrize("originals", [in_the_gallery, in_the_catalogue])
def test_a_sample_of_all_slips(originals):
    slips = [(original, slip) for original in originals() for slip in slips_of(original)]
    for original, slip in slips[::13]:
        found = outcome(original, slip)
        assert found.is_sound and found.changes_one_number and found.is_marked, slip
        assert found.is_the_original or not found.has_no_rival, slip
