import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from cktile_engine import Document, Settings, export_ck, resolve
from cktile_engine.document.model import ChoiceByLine
from cktile_engine.editing.fixes import quick_fixes
from cktile_engine.tile.algebra import assemble
from cktile_viz.gallery import gallery_document, layout_names
from tests.support import SAMPLES, encodings, spell

LOAD = gallery_document("gemm-a")


def load(parameters=None, **chosen):
    return replace(
        LOAD, parameters=LOAD.parameters | (parameters or {}), settings=Settings(**chosen)
    )


def spelled(*lists, **chosen):
    return Document(spell(*lists), settings=Settings(**chosen))


def codes(resolution, severity=None):
    return [each.code for each in resolution.findings if severity in (None, each.severity)]


def cured(document, code=None):
    """Each fix's title and result, once it has been held to its promise."""
    before, results = resolve(document), {}
    for finding in (each for each in before.findings if code in (None, each.code)):
        for fix in quick_fixes(before, finding):
            after = results[fix.title] = resolve(fix.apply())
            if finding.code == "narrow-vector":
                assert after.layout.vector_bytes > before.layout.vector_bytes
                assert fix.title.endswith(f" {after.layout.traversal.scalar_per_vector}")
                assert after.layout.encoding.x_lengths == before.layout.encoding.x_lengths
            elif fix.title.startswith("Move the window to the edge"):  # it shows, and does not cure
                assert "vector-straddles-edge" in codes(after)
                continue
            else:
                assert codes(after).count(finding.code) < codes(before).count(finding.code)
            assert set(codes(after, "error")) <= set(codes(before, "error"))
    return results


WRONG_MINOR = spelled("", "2, 2, 64 | 8", "1 | 1", "1 | 2", "1, 2", "1, 0")
CASES = [
    ("h-unused", gallery_document("mistake-hole"), "Give M0 to the registers"),
    ("h-unused", WRONG_MINOR, "Point Y0 at H1.0 instead of H1.1"),
    ("h-used-twice", WRONG_MINOR, "Point Y0 at H1.0 instead of H1.1"),
    ("h-used-twice", gallery_document("mistake-used-twice"), "Leave M1 to P0 alone"),
    ("r-unused", spelled("2", "64, 8", "1", "0", "1", "1"), "Give R0 to the wave"),
    ("r-used-twice", spelled("2", "32, 8", "0 | 0, 1", "0 | 0, 0", "1", "1"), "Leave R0 to P1"),
    ("y-points-at-r", spelled("1", "64, 8", "1", "0", "0, 1", "0, 1"), "Remove Y0"),
    ("no-y", spelled("", "64", "1", "0", "", ""), "Add a Y"),
    ("empty-p", spelled("", "64, 8", " | 1", " | 0", "1", "1"), "Give P0 an R"),
    ("empty-x", spelled("", " | 64, 8", "2", "0", "2", "1"), "Give X0 an H"),
    ("narrow-vector", gallery_document("mistake-lost-vector"), "Put K0 last in X1"),
    ("narrow-vector", gallery_document("mfma-c"), "Make X0 the contiguous dim"),
    ("narrow-vector", spelled("", "2, 64, 4", "1", "1", "1, 1", "0, 2"), "Merge H1.0 and H1.2"),
    (
        "narrow-vector",
        spelled("", "4, 2 | 32, 2", "1, 2", "1, 0", "1, 2", "0, 1"),
        "Trade a factor",
    ),
    (
        "uncoalesced",
        spelled("", "64, 8, 8", "1", "0", "1, 1", "1, 2"),
        "Put H1.0 right before H1.2",
    ),
    ("narrow-vector", load(vector_length=-1), "Guarantee the widest"),
    ("lane-not-wave-size", gallery_document("mistake-wave64-on-wave32"), "Write get_warp_size()"),
    ("lane-not-wave-size", spelled("", "4, 8, 4, 8", "1 | 1, 1", "0 | 1, 2", "1", "3"), "Move a"),
    ("lane-not-wave-size", spelled("", "16, 8", "1", "0", "1", "1"), "Fill the wave with 4"),
    ("too-many-threads", load({"kThreads": 4096, "kM": 512}), "Move a factor of 4 from the wave"),
    ("too-many-registers", load({"kM": 8192}), "Move a factor of 2 from the registers"),
    ("vector-straddles-edge", load(lengths=(64, 60), vector_length=8, pad=True), "Guarantee vec"),
    ("false-alignment-guarantee", load(lengths=(64, 100), vector_length=8), "Guarantee vectors"),
    (
        "false-stride-guarantee",
        load(strides=(1, 64), vector_length=8, vector_stride=1),
        "Guarantee",
    ),
    ("odd-vector", spelled("", "64, 6", "1", "0", "1", "1", vector_length=6), "Guarantee vectors"),
    *(
        (
            code,
            spelled("", f"64, {n}", "1", "0", "1", "1", vector_length=n),
            "Guarantee vectors of only 8",
        )
        for code, n in (("store-emits-nothing", 16), ("vector-refused", 64))
    ),
    ("window-overrun", load(lengths=(50, 64)), "Pad the view to whole tiles"),
    ("window-overrun", load(origin=(-8, 0)), "Move the window inside"),
    ("overlapping-strides", load(strides=(8, 1)), "Use packed strides"),
    ("settings", load(lengths=(64,)), "Reset the tensor"),
    ("input", load(target="gfx924"), "Set the target to gfx942"),
    (
        "wrong-target",
        Document(spell("", "32, WarpGemmWmma_f32_16x16x16_f16_f16::kK", "1", "0", "1", "1")),
        "Switch to gfx1201",
    ),
    ("type-differs", load({"DataType": "float"}), "Change the tile's type to fp32"),
    (
        "open-name",
        replace(LOAD, source=LOAD.source.replace("get_warp_size", "get_wrap_size")),
        "Replace get_wrap_size with get_warp_size",
    ),
    (
        "unknown-type",
        Document(
            "constexpr int n = std::is_same_v<L, RowMajor> ? 8 : 1;"
            + spell("", "64, n", "1", "0", "1", "1"),
            {"L": "RowMajr"},
        ),
        "Set L to RowMajor",
    ),
    (
        "bad-parameter",
        Document(
            spell("", "64, WG::kK", "1", "0", "1", "1"), {"WG": "WarpGemmMfmaF16F16F32M32N32K"}
        ),
        "Set WG to WarpGemmMfmaF16F16F32M32N32K8",
    ),
    (
        "dead-branch",
        Document(
            (SAMPLES / "if_constexpr_chain.hpp").read_text(),
            {"Cols": 64},
            encoding=ChoiceByLine("MakeRowLayout", 1),
        ),
        "Show the live branch",
    ),
]


@pytest.mark.parametrize(("code", "document", "title"), CASES, ids=[case[0] for case in CASES])
def test_the_obvious_cure_comes_first_and_removes_the_finding(code, document, title):
    first, after = next(iter(cured(document, code).items()))
    assert first.startswith(title)
    assert code not in codes(after)


@pytest.mark.parametrize("name", layout_names())
def test_every_fix_in_the_gallery_keeps_its_promise_and_each_mistake_has_one(name):
    assert cured(gallery_document(name)) or not name.startswith("mistake")


@settings(max_examples=40)
@given(encodings(), st.data())
def test_so_does_every_fix_of_a_damaged_encoding(encoding, data):
    ys = data.draw(st.lists(st.sampled_from(list(encoding.dims)), min_size=1, max_size=3))
    document = Document(export_ck(assemble(encoding.rhs, encoding.ps, ys)))
    assert cured(document) or not {"h-unused", "h-used-twice"} & set(codes(resolve(document)))


def test_rebalancing_lanes_and_waves_moves_no_element():
    document = gallery_document("mistake-wave64-on-wave32")
    results, before = cured(document), resolve(document).layout.distribution.coords
    after = results["Move a factor of 2 from the lane to the wave"].layout
    assert after.distribution.coords.tolist() == before.tolist()
    assert list(results)[-1] == "Switch to gfx942"


def test_the_64_that_sizes_the_tile_is_not_taken_for_the_wave_size():
    document = spelled("", "64, 8", "1", "0", "1", "1", target="gfx1201")
    assert {each.layout.encoding.x_lengths for each in cured(document).values()} == {(512,)}


def test_padding_comes_with_the_vector_that_it_needs():
    results = cured(load(lengths=(64, 60), vector_length=8, origin=(8, 0)), "window-overrun")
    after = results["Pad the view, and guarantee vectors of only 4"]
    assert codes(after, "warning") == []


def test_no_fix_spoils_a_matrix_operand_for_a_wider_vector():
    assert list(cured(gallery_document("mfma-c"))) == [
        "Make X0 the contiguous dim, for vectors of 4"
    ]


def test_a_composed_layout_is_fixed_in_a_copy():
    document = gallery_document("gemm-a-registers")
    (title, after), *_ = cured(document, "narrow-vector").items()
    assert "in an expanded copy" in title
    assert after.document.source.startswith(document.source.rstrip())


def test_a_layout_of_three_p_dims_is_offered_no_trade_with_the_first():
    document = spelled("", "2, 64, 8 | 8", "2 | 1 | 1", "0 | 0 | 1", "1", "2")
    assert not any(title.startswith("Trade") for title in cured(document, "narrow-vector"))


def test_no_fix_widens_a_vector_until_its_store_is_dropped():
    def titles(vector_length):
        before = resolve(
            spelled("", "64 | 32, 2", "1", "0", "2, 2", "0, 1", vector_length=vector_length)
        )
        (narrow,) = (each for each in before.findings if each.code == "narrow-vector")
        return [fix.title for fix in quick_fixes(before, narrow)]

    assert any("for vectors of 8" in title for title in titles(8))
    assert not any("for vectors of 16" in title for title in titles(16))
