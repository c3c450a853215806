"""Sources whose easy reading is wrong. Each gets the right answer, or a finding."""

import os
from pathlib import Path

import pytest
from msgspec.structs import replace

from cktile_engine.document import Choice, Document, resolve
from cktile_engine.document.following import resolve_after
from cktile_engine.editing.apply import NeedsExpansion, apply_edit, expand, is_editable
from cktile_engine.editing.edits import Resize
from cktile_engine.tile.encoding import DimId
from tests.support import NEEDS_CK_HEADERS, spell

FAULTS = Path(__file__).with_name("faults")
POLICY = Path(
    os.environ.get("CK_ROOT", ""),
    "include/ck_tile/ops/gemm/pipeline/gemm_universal_pipeline_ag_bg_cr_policy.hpp",
)


def row(length):
    return spell("", f"64, {length}", "1", "0", "1", "1")


def made(length):
    return row(length).removeprefix("using E = ").replace(">;", ">{}")


def codes(report):
    return [finding["code"] for finding in report["findings"]]


def message(report, code):
    return next(finding["message"] for finding in report["findings"] if finding["code"] == code)


@pytest.fixture
def ask(cli, tmp_path):
    """Runs a command on one of the files, or on this text."""

    def run(command, source, *flags):
        path = FAULTS / source if source.endswith(".hpp") else tmp_path / "policy.hpp"
        if not source.endswith(".hpp"):
            path.write_text(source)
        return cli(command, path, *flags, "--json").json

    return run


def failing(report):
    return [int(*case["values"].values()) for case in report["cases"] if not case["passed"]]


def test_a_sweep_fails_the_shapes_that_do_not_compile(ask):
    assert failing(ask("sweep", "assert_in_helper.hpp", "--over", "kVec=4,6,8,16")) == [6, 16]


@pytest.mark.parametrize(
    "source",
    [
        f"#if N > 8\n#error too wide\n#endif\n{row('N')}",
        f"if constexpr(N > 8) {{ static_assert(false); }}\n{row('N')}",
        f"template <int N> requires(N <= 8) auto Make() {{ return {made('N')}; }}",
        f"template <int N> auto Make() {{ constexpr int k = 1 / (N < 9); return {made('N')}; }}",
        "template <int N> struct Base { static_assert(N <= 8); };"
        f"template <int N> struct Policy : Base<N> {{ {row('N')} }};",
        "template <int N> auto Make() {"
        f"static_for<0, N, 1>{{}}([](auto i) {{ static_assert(i < 8); }}); return {made('N')}; }}",
        "template <int M> constexpr void Check() { static_assert(M <= 8); }"
        f"template <int N> auto Make() {{ Check<N>(); return {made('N')}; }}",
    ],
)
def test_so_it_does_wherever_the_check_stands(ask, source):
    assert failing(ask("sweep", source, "--over", "N=4,8,16")) == [16]


def test_a_sweep_says_which_assertions_it_could_not_check(ask):
    report = ask("sweep", f"static_assert(N <= kMost);\n{row('N')}", "--over", "N=4,8")
    assert report["passed"]
    assert "kMost" in message(report, "unchecked-assert")
    report = ask("inspect", f"static_assert(8 * 1.5 > 4);\n{row(8)}")
    assert "1.5" in message(report, "unchecked-assert")


def test_conflict_markers_are_named(ask):
    report = ask("inspect", "merge_conflict.hpp")
    assert (report["encoding"], report["findings"][0]["line"]) == (None, 3)
    assert "conflict markers" in message(report, "merge-conflict")
    cut = (FAULTS / "merge_conflict.hpp").read_text().partition("HEAD")[2]
    assert codes(ask("inspect", cut.replace("\n", "\r\n"))) == ["merge-conflict"]
    assert ask("inspect", f"/*\nTitle\n=======\n*/\n{row(8)}")["x_lengths"] == [512]


@pytest.mark.parametrize(
    ("name", "flags", "lengths"),
    [
        ("star_slash_in_string.hpp", [], [512]),
        ("family_macro.hpp", ["--target", "gfx1201"], [256]),
        ("family_macro.hpp", [], [512]),
        ("warp_gemm_member.hpp", [], [32, 8]),
        ("two_access_counts.hpp", ["--target", "gfx950"], [128, 64]),
    ],
)
def test_the_tile(ask, name, flags, lengths):
    report = ask("inspect", name, *flags)
    assert report["x_lengths"] == lengths
    assert all(finding["severity"] == "note" for finding in report["findings"])


SWITCHED = "#if {}\nconstexpr int k = 8;\n#else\nconstexpr int k = 16;\n#endif\n"


def test_an_unknown_macro_is_named_and_can_be_set(ask):
    source = SWITCHED.format("defined(NARROW)") + row("k")
    assert "NARROW" in message(ask("inspect", source), "unknown-macro")
    for value, length in (("1", 512), ("undefined", 1024)):
        report = ask("inspect", source, "--set", f"NARROW={value}")
        assert (report["x_lengths"], "unknown-macro" in codes(report)) == ([length], False)


@pytest.mark.parametrize(
    "source",
    [
        SWITCHED.format("defined(__gfx9__) || NARROW") + row("k"),
        SWITCHED.format("defined(__gfx1250__) || defined(_MSC_VER)") + row("k / 2"),
        SWITCHED.format("__clang_major__ >= 20") + row(8),
        "#ifndef K\n#define K 8\n#endif\n" + row("K"),
        "void log() {\n#if VERBOSE\nprint();\n#endif\n}\n" + row(8),
    ],
)
def test_a_macro_that_cannot_matter_is_not_mentioned(ask, source):
    report = ask("inspect", source)
    assert (report["x_lengths"], codes(report)) == ([512], [])


def test_trying_values_for_an_unknown_macro_reports_nothing(ask):
    report = ask("inspect", SWITCHED.format("1 << SHIFT") + row("k"))
    assert (report["x_lengths"], codes(report)) == ([512], ["unknown-macro"])


def test_a_macro_of_the_toolchain_must_be_given(ask):
    source = SWITCHED.format("HIP_VERSION_MAJOR >= 7") + row("k")
    report = ask("inspect", source)
    assert (report["encoding"], report["needs"]) == (None, ["HIP_VERSION_MAJOR"])
    assert ask("inspect", source, "--set", "HIP_VERSION_MAJOR=7")["x_lengths"] == [512]


def test_the_tile_has_the_type_that_its_lengths_depend_on(ask):
    report = ask("inspect", "type_in_source.hpp")
    assert (report["dtype"], report["instruction_bytes"], codes(report)) == ("fp32", 16, [])
    chosen = ask("inspect", "type_in_source.hpp", "--dtype", "fp16")
    assert (chosen["dtype"], "type-differs" in codes(chosen)) == ("fp16", True)
    assert ask("inspect", row("16 / sizeof(T)"), "--set", "T=fp8_t")["dtype"] == "fp8"
    assert ask("inspect", row("4 * sizeof(int32_t) / 2"))["dtype"] == "fp16"
    cases = ask("sweep", "type_in_source.hpp", "--over", "dtype=fp16,fp32")["cases"]
    assert [case["vector_bytes"] for case in cases] == [8, 16]


def test_a_document_keeps_its_type(cli, tmp_path):
    path = tmp_path / "old.cktile"
    path.write_text(f"format = 1\nsource = '''{(FAULTS / 'type_in_source.hpp').read_text()}'''")
    report = cli("inspect", path, "--json").json
    assert (report["dtype"], "type-differs" in codes(report)) == ("fp16", True)


def test_a_truncation_shows_through_max(ask):
    report = ask("inspect", "truncation_in_max.hpp", "--dtype", "fp64")
    assert "256 of 768 are not covered" in message(report, "truncated-length")


@pytest.mark.parametrize(
    ("length", "is_truncated"),
    [
        ("max(12 / 8, 1)", True),
        ("clamp(12 / 8, 1, 4)", True),
        ("(12 / 8 > 1 ? 12 / 8 : 1)", True),
        ("17 / 2 / 2", True),
        ("max(1, 4 / 8)", False),
        ("min(12 / 8, 1)", False),
        ("(12 / 8 < 1 ? 12 / 8 : 1)", False),
        ("integer_divide_ceil(12, 8)", False),
        ("(12 + 8 - 1) / 8", False),
        ("(12 + 7) / 8", False),
        ("(12 + 1) / 8", True),
    ],
)
def test_a_truncation_counts_where_it_decides_the_length(ask, length, is_truncated):
    assert ("truncated-length" in codes(ask("inspect", row(length)))) == is_truncated


WINDOW = "make_tile_window(view, make_tuple(number<32>{}, number<128>{}), {0, 0}, dist)"


@pytest.mark.parametrize(
    ("window", "words"),
    [
        (WINDOW, "columns 64 to 127 are not loaded"),
        (
            WINDOW.replace("<32>", "<16>").replace("128", "64"),
            "rows 16 to 31 are loaded from beyond",
        ),
        (f"make_tile_window({WINDOW.replace(', dist', '')}, dist)", "columns 64 to 127"),
        (WINDOW.replace("128", "64"), None),
    ],
)
def test_a_window_is_compared_with_its_distribution(ask, window, words):
    report = ask("inspect", (FAULTS / "window_wider.hpp").read_text().replace(WINDOW, window))
    assert words in message(report, "window-lengths-differ") if words else not codes(report)


def test_the_instances_of_a_template_are_listed(ask):
    listed = {e["name"]: e["encoding"] for e in ask("list", "alias_template.hpp")["encodings"]}
    assert (listed["Narrow"]["hs"], listed["Wide"]["hs"]) == ([[32], [2, 4]], [[16], [4, 8]])


@pytest.mark.parametrize(
    "source",
    [
        f"template <int N> {row('N')} using Eight = E<8>;",
        f"template <int N> struct P {{ {row('N')} }}; using Eight = P<8>::E;",
        f"template <int N> constexpr auto Make() {{ return {made('N')}; }} auto d = Make<8>();",
    ],
)
def test_an_instance_stands_in_for_its_template_until_that_has_values(ask, source):
    assert ask("inspect", source)["x_lengths"] == [512]
    assert ask("inspect", source, "--set", "N=4")["x_lengths"] == [256]


def test_a_wide_pattern_repeats_along_the_row(ask):
    report = ask("inspect", "wide_pattern.hpp")
    assert report["encoding"] == {
        **{"rs": [1], "hs": [[4, 1, 8], [64, 2, 2]]},
        **{"ps_major": [[1], [1, 2]], "ps_minor": [[0], [1, 0]]},
        **{"ys_major": [1, 2, 2], "ys_minor": [2, 2, 1]},
    }
    assert "mid-2026" in message(report, "needs-newer-ck")


@pytest.mark.parametrize(
    ("counts", "a", "b"),
    [
        ("Double Single", [4, 2, 4], [4, 8]),
        ("Single Double", [4, 8], [4, 2, 4]),
        ("Double Double", [2, 4, 4], [2, 4, 4]),
        ("Default Default", [4, 8], [4, 8]),
    ],
)
@pytest.mark.parametrize(
    "gemm",
    [
        "WarpGemmMfmaBf16Bf16F32M16N16K32<{}>",
        "WarpGemmDispatcher<bf16_t, bf16_t, float, 16, 16, 32, false, false, false, {}>",
    ],
)
def test_a_and_b_have_access_counts_of_their_own(ask, gemm, counts, a, b):
    gemm = gemm.format(", ".join(f"WGAttrNumAccessEnum::{each}" for each in counts.split()))
    source = f"using A = {gemm}::AWarpDstrEncoding; using B = {gemm}::BWarpDstrEncoding;"
    listed = ask("list", source, "--target", "gfx950")["encodings"]
    assert [each["encoding"]["hs"][1] for each in listed] == [a, b]


def test_a_wave_level_distribution_has_no_lane_dim(ask):
    report = ask("inspect", "wave_level.hpp", "--target", "gfx1201")
    assert (report["p_lengths"], report["y_lengths"]) == ([4], [24, 48])
    assert (report["dims"][0]["role"], codes(report)) == ("wave", ["wave-level"])
    source = (FAULTS / "wave_level.hpp").read_text()
    assert "lane-not-wave-size" in codes(ask("inspect", source.replace("true", "false")))
    assert ask("inspect", source.replace("true", "kByWaves"))["needs"] == ["kByWaves"]


def test_a_function_means_what_it_returns(ask):
    report = ask("inspect", "returns_transposed.hpp", "--target", "gfx950")
    assert report["encoding"]["hs"] == [[2, 2, 4], [2, 4, 4]]


@pytest.mark.parametrize(
    ("returned", "code"),
    [
        ("make_static_tile_distribution(typename Turned<decltype(regs)>::type{})", "open-name"),
        (
            f"make_static_tile_distribution(typename Turned<decltype({made(4)})>::type{{}})",
            "open-name",
        ),
        ("Turn(regs)", "open-name"),
        (
            "InputTileDistributionTraits<decltype(regs), half_t>::TransposedDstrEncode{}",
            "cannot-compose",
        ),
    ],
)
def test_a_local_does_not_stand_in_for_a_result_that_cannot_be_read(ask, returned, code):
    source = f"constexpr auto Make() {{ constexpr auto regs = {made(8)}; return {returned}; }}"
    report = ask("inspect", source)
    assert (report["encoding"], codes(report)) == (None, [code])


@pytest.mark.parametrize(
    "returned",
    ["make_static_tile_distribution(regs)", "make_tile_window(view, regs)", "regs.NDimX"],
)
def test_a_local_is_meant_if_nothing_else_is_returned(ask, returned):
    source = f"constexpr auto Make() {{ constexpr auto regs = {made(8)}; return {returned}; }}"
    assert [each["name"] for each in ask("list", source)["encodings"]] == ["Make"]
    assert ask("inspect", source)["x_lengths"] == [512]


@pytest.mark.skipif(not POLICY.exists(), reason=NEEDS_CK_HEADERS)
@pytest.mark.parametrize(
    "spelling",
    [
        "std::tuple_element_t<number<0>{},remove_cvref_t<Problem::AsLayoutTuple>>",
        "std::tuple_element_t<number<0>{},AsLayout>",
        "tuple_element_t<0, typename Problem::AsLayoutTuple>",
        "ALayout",
    ],
)
def test_a_name_is_set_under_any_of_its_spellings(cli, spelling):
    def needs(*flags):
        return " ".join(cli("inspect", f"{POLICY}:620", *flags, "--json").json["needs"])

    assert "Layout" in needs()
    assert "Layout" not in needs("--set", f"{spelling}=ColumnMajor")


@pytest.mark.parametrize(
    ("length", "given"),
    [
        ("CK_TILE_MAX_THREAD_PER_BLOCK / 64", "CK_TILE_MAX_THREAD_PER_BLOCK=512"),
        ("vector_traits<V>::vector_size", "vector_traits<V>::vector_size=8"),
        ("vector_traits<V>::vector_size", "V=fp16x8_t"),
        ("(std::is_integral_v<T> ? 8 : 4)", "std::is_integral_v<T>=true"),
    ],
)
def test_a_given_value_beats_what_the_reader_knows_of_ck(ask, length, given):
    report = ask("inspect", row(length), "--set", given, "--dtype", "fp16")
    assert (report["x_lengths"], "unused-parameter" in codes(report)) == ([512], False)


@pytest.mark.parametrize(
    "check",
    [
        "template <int N> auto Make() { static_assert(N <= 8); return Inner<N>(); }",
        "template <int N, int U = Checked<N>::v> auto Make() { return @; }",
        "template <int N> auto Make() { using X = typename Only8<N>::type; return @; }",
        "template <int N> auto Make() { using X = std::enable_if_t<(N <= 8)>; return @; }",
        "template <int N> auto Make() { struct Local : Checked<N> {}; return @; }",
        "template <int N> auto Make() { int x = 1; if(Get<N>(x)) {} return @; }",
        "template <int N> auto Make() { int spare[8 - N]; return @; }",
    ],
)
def test_a_sweep_sees_checks_that_give_the_encoding_nothing(ask, check):
    source = """template <int M> struct Checked { static_assert(M <= 8); enum { v }; };
        template <int M> constexpr int Get(int) { static_assert(M <= 8); return M; }
        template <int> struct Only8; template <> struct Only8<8> { using type = int; };"""
    if "Inner" in check:
        source += f"template <int N> auto Inner() {{ return {made('N')}; }}"
    source += check.replace("@", made("N"))
    assert failing(ask("sweep", source, "--over", "N=8,16")) == [16]


@pytest.mark.parametrize("statement", ["using T = decltype(Get<N>());", "int u; u = 8 / (16 - N);"])
def test_a_sweep_passes_what_is_never_evaluated(ask, statement):
    source = "template <int M> constexpr int Get() { static_assert(M <= 8); return M; }"
    source += f"template <int N> auto Make() {{ {statement} return {made('N')}; }}"
    assert failing(ask("sweep", source, "--over", "N=8,16")) == []


def test_a_given_type_may_be_const(ask):
    source = (
        "template <class T> constexpr int k = 8; template <class T> constexpr int k<const T> = 4;"
    )
    source += row("k<typename Problem::Type>")
    assert ask("inspect", source)["needs"] == ["Problem::Type"]
    for given, length in (("half_t", 512), ("const half_t", 256)):
        assert ask("inspect", source, "--set", f"Problem::Type={given}")["x_lengths"] == [length]


def test_two_values_for_one_name_are_reported(ask):
    source = "using T = typename Problem::Type;" + row("16 / sizeof(T)")
    flags = ["--set", "T=half_t", "--set"]
    assert "conflicting-values" in codes(ask("inspect", source, *flags, "Problem::Type=float"))
    assert "conflicting-values" not in codes(ask("inspect", source, *flags, "Problem::Type=half_t"))


def test_a_transposed_encoding_inside_a_tensor_is_still_the_one_meant(ask):
    source = (FAULTS / "returns_transposed.hpp").read_text()
    source = source.replace("return make", "return make_static_distributed_tensor<half_t>(make")
    assert ask("inspect", source.replace("{});", "{}));"))["x_lengths"] == [16, 32]


@pytest.mark.parametrize("name", ["alias_template.hpp", "wave_level.hpp"])
def test_what_is_not_spelled_out_by_itself_is_expanded_before_an_edit(name):
    resolution = resolve(Document((FAULTS / name).read_text()))
    with pytest.raises(NeedsExpansion):
        apply_edit(resolution, Resize(DimId(2, 0), 4))
    expanded = resolve(expand(resolution))
    assert (is_editable(expanded), expanded.encoding) == (True, resolution.encoding)


def test_a_wave_level_distribution_is_exported_as_one(cli, ask):
    exported = cli("export", FAULTS / "wave_level.hpp").out
    assert codes(ask("inspect", exported)) == ["wave-level"]
    as_json = cli("export", FAULTS / "wave_level.hpp", "--format", "json").out
    assert ask("inspect", as_json)["p_lengths"] == [4, 64]


@pytest.mark.parametrize(
    ("name", "typo", "survives"),
    [("alias_template.hpp", "using R", False), ("returns_transposed.hpp", "()\n{", True)],
)
def test_a_typo_shows_no_other_encoding(name, typo, survives):
    source = (FAULTS / name).read_text()
    whole = resolve(Document(source, encoding=Choice("Wide") if "alias" in name else None))
    document = replace(whole.document, source=source.replace(typo, typo[:-1], 1))
    after = resolve_after(whole, document)
    assert whole.encoding is not None
    assert after.encoding == (whole.encoding if survives else None)
    assert ("chosen-encoding" in [finding.code for finding in after.findings]) != survives


def test_a_packed_type_is_counted_in_elements_and_moved_in_bytes(ask):
    report = ask("inspect", "packed_type.hpp")
    assert (report["dtype"], report["x_lengths"]) == ("pk_int4", [32, 256])
    assert (report["scalar_per_vector"], report["instruction_bytes"]) == (32, 16)
    assert (report["num_access"], report["coalescing"]["line_use"]) == (1, 1)


def test_fp8_in_two_runs_is_the_exact_operand_and_in_one_run_only_up_to_a_k_order(ask):
    def match(source):
        matches = ask("inspect", source, "--target", "gfx950", "--dtype", "fp8")["matrix"][
            "matches"
        ]
        return next(m for m in matches if m["instruction"] == "v_mfma_f32_16x16x128_f8f6f4")

    assert match("fp8_two_runs.hpp")["fit"] == "exact"
    assert match(spell("", "16 | 4, 32", "2, 1", "0, 0", "2", "1"))["fit"] == "k-order"
