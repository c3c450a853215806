import shutil
import subprocess

import pytest

from cktile_engine import Document, InputError, read_source, resolve
from tests.support import SAMPLES, needs_compiler, spell


def entry_with(length, before="", **arguments):
    source = before + "\n" + spell("", "64, @", "1", "0", "1", "1").replace("@", length)
    reading = read_source(source, **arguments)
    return reading.entries[0] if reading.entries else reading


def value_of(expression, before="", **arguments):
    return entry_with(f"({expression})", before, **arguments).encoding.hs[0][1]


F = "constexpr int f"
DIAMONDS = "struct B0 {};" + "".join(f"struct B{i + 1} : B{i}, B{i} {{}};" for i in range(60))
PRELUDE = "constexpr int a = 7, b = -3; constexpr unsigned u = 5; enum E { x = 3, y, z = y * 2 };"
EXPRESSIONS = [
    "a / b",
    "a % b",
    "-a / 2",
    "1 + 2 * 3 << 1",
    "a > b ? a : b",
    "b < u",
    "(b / u) % 1000",
    "(1 - sizeof(int)) / 2 % 1000",
    "a & 3 | 8 ^ 1",
    "!a || b && 0",
    "~a + 100",
    "0x1F + 017 + 0b11 + 1'000",
    "256 >> 2 >= 64",
    "a < 9 && 9 > a",
    "(int)sizeof(long long) * static_cast<unsigned char>(300)",
    "z + y",
    "0 && 1 / 0",
    "a == 7 != 0",
    "1 ? 2 : 0 ? 3 : 4",
]


@needs_compiler
def test_arithmetic_agrees_with_a_real_compiler(tmp_path):
    prints = "".join(f'printf("%lld ", (long long)({each}));' for each in EXPRESSIONS)
    program = f"#include <cstdio>\n{PRELUDE}\nint main() {{ {prints} }}"
    command = [shutil.which("c++"), "-w", "-x", "c++", "-", "-o", tmp_path / "a"]
    subprocess.run(command, input=program.encode(), check=True)
    compiled = map(int, subprocess.check_output(tmp_path / "a").split())
    read = {each: value_of(each, PRELUDE) for each in EXPRESSIONS}
    assert read == dict(zip(EXPRESSIONS, compiled, strict=True))


@pytest.mark.parametrize(("target", "lanes"), [("gfx942", 64), ("gfx1100", 32), ("sm_90", 32)])
def test_the_target_sets_the_wave_size(target, lanes):
    assert value_of("get_warp_size()", target=target) == lanes


def test_the_target_sets_its_macros():
    before = "#if defined(__gfx950__)\n#define V 16\n#else\n#define V 4\n#endif"
    assert [value_of("V", before, target=name) for name in ("gfx950", "gfx942")] == [16, 4]


def test_open_names_are_all_asked_for_at_once_with_their_kinds():
    entry = entry_with("kA * P::kB / sizeof(typename P::T) + (kC ? 1 : kD)")
    assert entry.encoding is None
    assert [(each.name, each.kind) for each in entry.parameters] == [
        ("kA", "number"),
        ("P::kB", "number"),
        ("P::T", "type"),
        ("kC", "bool"),
    ]


@pytest.mark.parametrize(("given", "size"), [("bf16", 2), ("ck_tile::fp8_t", 1), ("dtype", 8)])
def test_a_type_is_given_by_our_name_or_ck_s_or_follows_the_tile(given, size):
    assert value_of("sizeof(T)", parameters={"T": given}, dtype="fp64") == size


def test_a_type_of_another_size_than_the_tile_s_is_pointed_out():
    entry = entry_with("sizeof(T)", parameters={"T": "fp8"})
    assert [finding.code for finding in entry.findings] == ["type-differs"]


@pytest.mark.parametrize(
    ("length", "before", "parameters", "code", "words"),
    [
        ("8 / (1 / 2)", "", {}, "division-by-zero", "1 / 2 truncates"),
        ("8 / k", "constexpr int k = 1 / 2;", {}, "division-by-zero", "k is 0 because"),
        (
            "k",
            "constexpr int k = 8; constexpr int k = 4;",
            {},
            "redefinition",
            "k is defined again",
        ),
        ("1 + is_same_v<T, half_t>", "", {"T": "f16"}, "unknown-type", "T is f16"),
        ("1 + is_same_v<int*, int>", "", {}, "unsupported", "pointer"),
        (
            "f(1)",
            f"{F}(long) {{ return 4; }} {F}(char) {{ return 8; }}",
            {},
            "unsupported",
            "overload",
        ),
        ("f()", f"{F}() {{ int a = 1; int& b = a; b = 2; return a; }}", {}, "unsupported", "to b"),
        ("f()", f"{F}() {{ int a = 1; change(a); return a; }}", {}, "unsupported", "line 1"),
        ("f()", f"{F}() {{ int a; return a; }}", {}, "unsupported", "no value"),
        ("B60::v", DIAMONDS, {}, "limit", "steps"),
        (
            "g<X>()",
            "template <class T> int g() { return g<O<T, T>>() + T::v; }",
            {},
            "limit",
            "limit",
        ),
        ("sizeof(A)", "struct A { int x; };", {}, "unsupported", "size of"),
        ("k", "constexpr int k = *p;", {}, "unsupported", "pointer"),
        ("make_index_sequence<(1 << 30)>::size()", "", {}, "limit", "steps"),
        ("65536 * 65536", "", {}, "overflow", "32 bits"),
        ("(1 << 40)", "", {}, "overflow", "shift by 40"),
        ("9" * 5000, "", {}, "overflow", "64 bits"),
        ("2 +", "", {}, "syntax", "found '>'"),
        ("k", "constexpr int k = (2 * 3;", {}, "unclosed", "'(' on line 1"),
        ("k", "", {"k": "2 +"}, "bad-parameter", "value of k"),
        ("k", "", {"k": "fp16"}, "wrong-kind", "must be a number"),
        ("sizeof(T)", "", {"T": "fp61"}, "wrong-kind", "the type fp61"),
        ("S::p", "struct S { static const int p = q; static const int q = p; };", {}, "cycle", "p"),
        ("k", "int k = 2; k *= 2;", {}, "unsupported", "assigned more than once"),
        (
            "f()",
            "constexpr int f() { int s = 0; for(;;) ++s; return s; }",
            {},
            "limit",
            "steps",
        ),
        ("k", "constexpr int k = 3; static_assert(k % 2 == 0);", {}, "static-assert", "k = 3"),
        ("f(1)", "constexpr int f(int n) { return f(n + 1); }", {}, "limit", "200"),
        (
            "f(60)",
            "constexpr int f(int n) { return n ? f(n-1) + f(n-1) : 1; }",
            {},
            "limit",
            "steps",
        ),
        ("(" * 300 + "1" + ")" * 300, "", {}, "limit", "200"),
        ("number<" * 300 + "1" + ">" * 300, "", {}, "limit", "200"),
        ("D(" * 40 + "1" + ")" * 40, "#define D(x) x + x", {}, "limit", "Macros"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_errors_name_their_cause(length, before, parameters, code, words):
    finding = entry_with(length, before, parameters=parameters).findings[0]
    assert finding.code == code
    assert words in finding.message


def test_what_cannot_be_followed_can_be_given_a_value():
    assert value_of("k", "int k = 2; k *= 2;", parameters={"k": "4"}) == 4


def test_a_leading_scope_operator_means_the_file_s_own():
    assert value_of("::v * v", "constexpr int v = 8; namespace n { constexpr int v = 3;") == 24


def test_the_encoding_that_a_function_returns_is_the_one_meant():
    first, second = (spell("", f"64, {n}", "1", "0", "1", "1")[10:-1] + "{}" for n in (2, 4))
    source = f"auto f() {{ auto a = {first}; if constexpr(false) return a; else return {second}; }}"
    assert resolve(Document(source)).layout.encoding.hs == ((64, 4),)


def test_a_long_sum_is_not_deep_nesting():
    assert value_of(" + ".join("1" * 3000)) == 3000


def test_a_misspelt_name_gets_a_suggestion():
    assert entry_with("get_wrap_size()").findings[0].fix == "Did you mean get_warp_size?"


def test_code_after_a_branch_that_returns_is_dead():
    body = spell("", "64, 1", "1", "0", "1", "1").removeprefix("using E = ").rstrip(";")
    source = (
        f"template <bool B> auto f() {{ if constexpr(B) return {body}{{}}; return {body}{{}}; }}"
    )
    for given, live in (({}, [None, None]), ({"B": "true"}, [True, False])):
        assert [entry.live for entry in read_source(source, given).entries] == live


def test_the_whole_is_chosen_over_its_parts_and_the_outer_half_gets_no_p_finding():
    resolution = resolve(Document((SAMPLES / "embed_named.hpp").read_text()))
    assert resolution.entry.name == "whole"
    parts = [(entry.is_part, entry.is_outer) for entry in resolution.reading.entries]
    assert parts == [(True, False), (True, True), (False, False)]


def test_a_source_over_the_limit_is_refused():
    with pytest.raises(InputError, match="4 MiB"):
        read_source(" " * ((4 << 20) + 1))
