"""C++ with formulas must follow its parameters as the source that it came from does."""

import pytest
from msgspec.structs import replace

from cktile_engine import Document, resolve, resolve_path
from cktile_engine.editing.templated import export_formulas
from cktile_engine.search.document_cures import document_cures
from cktile_engine.search.requests import Request
from cktile_engine.search.suggest import suggest
from cktile_viz.gallery import gallery_document, layout_names
from tests.support import spell

POLICY = """
struct Policy {
    static constexpr index_t kPack = 8, kUnused = 3;
    template <typename Problem> static constexpr index_t GetRows() { return Problem::kM; }
    template <typename Problem> static constexpr auto MakeADramTileDistribution() {
#if defined(__gfx950__)
        constexpr index_t K1 = 2 * kPack;
#else
        constexpr index_t K1 = kPack;
#endif
        using Shape = typename Problem::Shape;
        if constexpr(Shape::kK < 16) { constexpr index_t K0 = 1; return K0; }
        else {
            constexpr index_t K0 = Shape::kK / K1; // across
            constexpr index_t M1 = get_warp_size() / K0;
            return make_static_tile_distribution(tile_distribution_encoding<sequence<>,
                tuple<sequence<M1, GetRows<Problem>() / M1>, sequence<K0, K1>>,
                tuple<sequence<1, 2>>, tuple<sequence<0, 0>>, sequence<1, 2>, sequence<1, 1>>{});
        }
    }
};
"""
VALUES = {"Problem::kM": 64, "Problem::Shape::kK": 32}


def doubled(document):
    lengths = {name: 2 * n for name, n in document.parameters.items() if name in ("kM", "kN", "kK")}
    return replace(document, parameters=document.parameters | lengths)


@pytest.mark.parametrize("name", layout_names())
def test_an_export_follows_the_parameters_as_its_source_does(name):
    document = gallery_document(name)
    code = export_formulas(resolve(document))
    assert "These are numbers" not in code
    for each in (document, doubled(document)):
        copy = replace(each, source=code, encoding=None, lds=None)
        assert resolve(copy).entry.encoding == resolve(each).entry.encoding


def test_only_the_live_definitions_of_a_policy_are_copied():
    code = export_formulas(resolve(Document(POLICY, VALUES)))
    assert [line for line in code.splitlines() if " = " in line and line[0] != "/"] == [
        "constexpr index_t kPack = 8, kUnused = 3;",
        "constexpr index_t K1 = kPack;",
        "using Shape = typename Problem::Shape;",
        "constexpr index_t K0 = Shape::kK / K1;",
        "constexpr index_t M1 = get_warp_size() / K0;",
        "using ADramTileEncoding = tile_distribution_encoding<",
    ]
    assert "GetRows<Problem>() / M1" in code
    assert "only the branch that gfx942 takes" in code.replace("\n// ", " ")


def errors(code, **values):
    return [
        each.code for each in resolve(Document(code, values)).findings if each.severity == "error"
    ]


def test_a_copy_refuses_values_for_which_its_source_would_return_something_else():
    source = f"""template <int kK, bool kWide = false> constexpr auto MakeRow() {{
        constexpr int K = [&]() {{ if constexpr(kWide) return 2 * kK; else return kK; }}();
        static_assert(kK > 1, "too short");
        {spell("", "64, K", "1", "0", "1", "1")}
        if constexpr((kK & (kK - 1)) == 0) return E{{}}; else return 0;
    }}"""
    code = export_formulas(resolve(Document(source, {"kK": 4})), function=True)
    assert code.startswith("template <int kK, bool kWide = false>\n")
    assert resolve(Document(code, {"kK": 8, "kWide": True})).encoding.hs == ((64, 16),)
    assert errors(code, kK=6) == errors(code, kK=1) == ["static-assert"]


@pytest.mark.parametrize(("tile", "threads"), [((1, 5120), 128), ((32, 64), 256)])
def test_a_suggestions_formulas_refuse_a_tile_that_they_do_not_cover(tile, threads):
    document = suggest(Request(tile, threads)).candidates[0].document
    code = export_formulas(resolve(document))
    assert errors(code, **document.parameters) == []
    assert "static-assert" in errors(code, **document.parameters | {"kM": 2 * tile[0]})


def test_a_function_is_a_template_over_the_open_names():
    assert export_formulas(resolve(Document(POLICY, VALUES)), function=True).startswith(
        "template <typename Problem>\n"
    )
    code = export_formulas(resolve(gallery_document("gemm-a")), function=True)
    called = code + "using Used = decltype(MakeATileDistribution<fp32_t, 16, 128, 256>());"
    assert Document(called).read().entries[-1].encoding.hs == ((8, 2, 16), (4, 4))


def test_two_constants_of_one_name_give_numbers_and_say_so():
    encoding = spell("", "kLanes, k", "1", "0", "1", "1")
    source = f"constexpr int k = 32, kLanes = 2 * k; auto f() {{ constexpr int k = 4; {encoding} }}"
    code = export_formulas(resolve(Document(source)))
    assert "These are numbers" in code
    assert resolve(Document(code)).encoding.hs == ((64, 4),)


@pytest.mark.parametrize("in_a_policy", [False, True])
def test_a_cured_buffer_follows_the_tile(in_a_policy):
    columns = spell("", "kM|kK", "1", "0", "2", "0").replace("kM", "64, kM / 64", 1)
    columns = columns.replace("sequence<2>, sequence<0>>", "sequence<1, 2>, sequence<1, 0>>")
    function = "template <int kM, int kK> constexpr auto MakeRows() {{\n{}\nreturn E{{}};\n}}\n"
    source = function.format(columns) if in_a_policy else columns
    cures = document_cures(Document(source, {"kM": 64, "kK": 64}), keep_writer=True, formulas=True)
    assert len(cures.cures) >= 2
    for cure in cures.cures:
        layout = resolve(doubled(cure.document)).layout
        assert layout.lds.lengths == (128, 128)
        offsets = {layout.lds.offset_at([m, k]) for m in (0, 1, 127) for k in range(128)}
        assert len(offsets) == 3 * 128


def test_a_cure_in_a_data_path_follows_the_shared_parameters():
    cures = document_cures(gallery_document("gemm-path"), "A write", formulas=True).cures
    padded = next(each for each in cures if each.extra_bytes)
    path = resolve_path(doubled(padded.document)).path
    assert (path["A write"].descriptor.lengths, path.verdict) == ((512, 64), "same")
