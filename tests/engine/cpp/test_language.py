import random

import pytest

from cktile_engine import read_source
from tests.engine.cpp.comparison import cases, entry_for, value_of
from tests.engine.cpp.mutation import assert_explained, mutated
from tests.support import spell


@pytest.mark.parametrize("case", cases("library_cases.txt"), ids=lambda case: str(case)[:20])
def test_the_library_agrees_with_ck(case):
    before, (expression, value) = case.before, case.expression.rsplit(" == ", 1)
    assert value_of(before, expression) == int(value)


@pytest.mark.parametrize(
    ("expression", "needs"),
    [
        ("A && false ? 1 : 2", ()),
        ("A || B || 4 > 2 ? 1 : 2", ()),
        ("A && B ? 1 : 2", ("A",)),
        ("(A && false) + A", ("A",)),
        ("is_same_v<T, T>", ()),
    ],
)
def test_a_name_that_cannot_matter_is_not_asked_for(expression, needs):
    assert entry_for("", expression).needs == needs


def test_a_specialization_asks_for_the_type_that_selects_it():
    before = "template <class T> constexpr int v = 4; template <> constexpr int v<half_t> = 8;"
    assert [(p.name, p.kind) for p in entry_for(before, "v<T>").parameters] == [("T", "type")]
    assert [value_of(before, "v<T>", T=name) for name in ("fp16", "bf16")] == [8, 4]


def test_whether_an_open_type_has_a_member_is_an_open_name():
    before = """template <class T, class = void> struct has : std::false_type {};
        template <class T> struct has<T, std::void_t<decltype(T::k)>> : std::true_type {};"""
    expression = "has<P>::value ? P::k : 1"
    (finding,) = entry_for(before, expression).findings
    assert (finding.code, finding.message) == ("open-name", "has<P>::value needs a value (bool)")
    assert value_of(before, expression, **{"P::k": "8"}) == 8


def test_an_outside_template_is_another_name_for_each_argument():
    before = "template <int N> constexpr int f() { return Outside<N>::v; }"
    assert entry_for(before, "f<4>() + f<8>()").needs == ("Outside<N>::v", "Outside<8>::v")
    assert entry_for(before, "f<4>() + f<8>()", **{"Outside<N>::v": "1"}).needs == (
        "Outside<8>::v",
    )


@pytest.mark.parametrize(
    ("expression", "given", "value"),
    [
        ("K == Kind::Wide ? 8 : 2", {"K": "Kind::Wide"}, 8),
        ("K == Kind::Wide ? 8 : 2", {"K": "Slim"}, 2),
        ("K == Kind::Wide ? 8 : 2", {"K": "1"}, 8),
        ("is_same_v<L, Row> ? 8 : 2", {"L": "Row"}, 8),
        ("is_same_v<L, Row> ? 8 : 2", {"L": "my::Small"}, 2),
        ("P::k * sizeof(typename P::T)", {"P": "Small"}, 6),
        ("P::k * sizeof(typename P::T)", {"P": "my::Tile<5, float>"}, 20),
    ],
)
def test_a_given_name_means_what_the_source_declares(expression, given, value):
    before = """enum class Kind { Slim, Wide }; struct Row {};
        namespace my {
        template <int N, class U> struct Tile { static constexpr int k = N; using T = U; };
        using Small = Tile<3, half_t>;
        }"""
    assert value_of(before, expression, **given) == value


def test_an_enumerator_from_another_file_needs_no_number():
    expression = "S == GemmPipelineScheduler::Interwave ? 8 : 2"
    (asked,) = entry_for("", expression).parameters
    assert (asked.name, asked.choices) == ("S", ("GemmPipelineScheduler::Interwave",))
    assert value_of("", expression, S="Interwave") == 8
    assert entry_for("", expression, S="GemmPipelineScheduler::Intrawave").findings == ()
    assert entry_for("", expression, S="2").needs == ("GemmPipelineScheduler::Interwave",)


def test_lengths_keep_their_names_through_an_alias_of_sequence():
    before = "template <index_t... Is> using Q = sequence<Is...>; constexpr int K1 = 8;"
    source = before + spell("", "64, K1", "1", "0", "1", "1").replace("sequence", "Q")
    length = read_source(source).entries[0].encoding.hs[0][1]
    assert (length, length.name, source[slice(*length.span)]) == (8, "K1", "K1")


def test_stand_ins_for_ck_s_own_templates_are_ignored():
    before = """namespace ck_tile {
        template <int...> struct sequence {}; template <class...> struct tuple {};
        template <class, class, class, class, class, class> struct tile_distribution_encoding {};
        }"""
    assert value_of(before, "sequence<1, 2>::size()") == 2


@pytest.mark.slow
def test_damaged_code_gives_findings_and_never_a_traceback():
    rng = random.Random(0)
    whole = cases("language_cases.txt") + cases("library_cases.txt")
    for before, expression, _ in whole * 12 + cases("corner_cases.txt") + cases("ck_cases.txt"):
        encoding = spell("", "64, @", "1", "0", "1", "1").replace("@", f"({expression})")
        assert_explained(mutated(before + encoding, rng), {})


def test_a_given_number_is_converted_to_each_type_that_it_is_declared_as():
    assert (
        value_of("constexpr bool b = X; constexpr unsigned u = X;", "b + (u - 4 > 0)", X="3") == 2
    )


@pytest.mark.parametrize("mark", ["", "+", "-", "*", "/", "%", "<<", ">>", "&", "|", "^"])
def test_a_variable_that_is_assigned_again_gives_no_number(mark):
    entry = entry_for(f"int k = 16; k {mark}= 2;", "k")
    assert entry.encoding is None
    assert "assigned more than once" in entry.findings[0].message


def test_a_variable_that_is_only_shifted_keeps_its_value():
    assert value_of("int k = 16; int half = k >> 1;", "k") == 16
