"""Seeded C++ programs whose one constant depends on as many of the language's rules as possible.

Some do not compile, and the comparison leaves those out.
"""

import itertools
import random

from tests.engine.cpp.comparison import Case

INTEGERS = (
    *("int", "int", "unsigned", "long", "size_t", "bool", "short", "uint8_t", "int8_t", "char"),
    *("long long", "unsigned long", "std::uint16_t"),
)
LITERALS = ("0", "1", "2", "3", "7", "16", "200", "300", "-1", "-5", "1u", "8u", "2L", "true")
OPERATORS = (*"+-*/%&|^<>", "+", "-", "==", "!=", ">=", "<=", "&&", "||", "<<", ">>")
# Each passes the value @v through a construct. @t is a type, @w a second value and @n a new name.
CARRIERS = (
    ("constexpr @t @n = @v;", "@n"),
    ("constexpr auto @n = @v;", "@n"),
    ("static const @t @n(@v);", "@n"),
    ("using @n_t = const @t; constexpr @n_t @n = @v;", "@n"),
    ("constexpr decltype(@w) @n = @v;", "@n"),
    ("constexpr @t @n(@t x) { return x; }", "@n(@v)"),
    ("constexpr auto @n(const auto& x) -> @t { return x; }", "@n(@v)"),
    ("template <class T> constexpr T @n(T x, @t y = @w) { return x + y; }", "@n(@v)"),
    ("template <class T> constexpr auto @n(T x) { x += @w; return x; }", "@n(@v)"),
    ("template <auto V> struct @n { static constexpr auto v = V; };", "@n<(@v)>::v"),
    ("template <class T, T V> constexpr T @n = V;", "@n<@t, static_cast<@t>(@v)>"),
    ("struct @n { using type = @t; static constexpr type v = @v; };", "@n::v"),
    ("struct @n_s { @t a = @w; @t b = a; }; constexpr @n_s @n{(@t)(@v)};", "@n.b"),
    ("constexpr @t @n[2] = {(@t)(@v)};", "@n[0] + @n[1]"),
    ("constexpr std::array<@t, 2> @n{(@t)(@v)};", "@n[0]"),
    ("enum @n : @t { @n_a = (@t)(@v) };", "@n_a"),
    ("constexpr auto @n = [](auto x) -> @t { return x; };", "@n(@v)"),
    ("template <class... T> constexpr auto @n(T... x) { return (x - ...); }", "@n(@v, @w)"),
    ("", "std::integral_constant<@t, (@t)(@v)>{}"),
    ("", "std::get<1>(std::make_tuple(@w, @v))"),
    ("", "std::max<@t>(@v, @w)"),
    ("", "(@t)(@v)"),
    ("", "sizeof(@v)"),
    ("", "((@w) ? @v : @w)"),
    ("", "(!(@w) ? @w : @v)"),
    ("", "-(@v)"),
    ("", "~(@v)"),
)
CK_CARRIERS = (
    ("", "number<(int)(@v)>{}"),
    ("", "constant<(@v)>{}"),
    ("", "bool_constant<!(@v)>{}"),
    ("", "long_number<(int)(@v)>::value"),
    ("", "sequence<(int)(@v), 2>::at(number<0>{})"),
    ("", "sequence<(int)(@v), 2>{}[0]"),
    ("", "sequence<1, (int)(@v)>{}.reverse().front()"),
    ("", "make_tuple(@v, @w)[number<0>{}]"),
    ("", "make_tuple(@v, @w).size()"),
    ("constexpr array<@t, 3> @n{(@t)(@w), (@t)(@v)};", "@n[2]"),
    ("", "container_reduce(make_tuple(@v, @w), [](auto a, auto b) { return a * 2 - b; }, 1)"),
    ("", "reduce_on_sequence(sequence<(int)(@v), 3>{}, minus{}, number<1>{})"),
    ("", "integer_divide_ceil(@v, @w)"),
    ("", "integer_least_multiple(@v, @w)"),
    ("", "ck_tile::min<@t>(@v, @w)"),
    ("", "ck_tile::max(number<3>{}, @v)"),
    ("", "ck_tile::gcd(@v, @w)"),
    ("", "ck_tile::lcm(@v, @w)"),
    (
        "template <auto V> constexpr int @n(constant<V>) { return 1; } "
        "constexpr int @n(int) { return 2; }",
        "@n(@v)",
    ),
)
# Each makes a type of the type @t.
TYPE_MAKERS = (
    ("using @n = const @t;", "@n"),
    ("using @n = @t&;", "@n"),
    ("typedef @t @n;", "@n"),
    ("constexpr std::remove_cvref_t<@t> @n{};", "decltype(@n)"),
    ("struct @n { using type = @t; };", "typename @n::type"),
    ("template <class T> using @n = T const;", "@n<@t>"),
    ("template <class T> struct @n {};", "@n<@t>"),
    ("template <class T> struct @n { using type = T; };", "@n<@t>::type"),
    (
        "template <class T> struct @n { using type = T; }; "
        "template <class T> struct @n<const T> { using type = T; };",
        "@n<@t>::type",
    ),
    (
        "template <class T> struct @n { using type = T; }; "
        "template <class T> struct @n<T&> { using type = T; };",
        "@n<@t>::type",
    ),
    (
        "template <class T> constexpr T @n(T x) { return x; }",
        "decltype(@n(std::remove_cvref_t<@t>{}))",
    ),
    *(("", f"std::{trait}_t<@t>") for trait in ("remove_cv", "remove_const", "remove_reference")),
    *(("", f"std::{trait}_t<@t>") for trait in ("remove_cvref", "decay")),
    ("", "std::conditional_t<true, @t, void>"),
    ("", "std::tuple_element_t<1, std::tuple<void, @t>>"),
)
OVERLOADS = (
    *(f"constexpr int f({kind})" for kind in ("int", "long", "unsigned", "bool", "A", "B", "E")),
    "template <class T> constexpr int f(T)",
    "template <class T> requires(sizeof(T) > 2) constexpr int f(T)",
    "template <std::integral T> constexpr int f(T)",
    "template <class T> constexpr auto f(T) -> std::enable_if_t<sizeof(T) == 8, int>",
    "template <class T, class = typename T::type> constexpr int f(T)",
    "template <int N> constexpr int f(W<N>)",
    "constexpr int f(const W<1>&)",
    "template <class... T> constexpr int f(T...)",
    "template <int N> constexpr int f(std::integral_constant<int, N>)",
)
ARGUMENTS = (
    *("1", "1u", "1L", "true", "short(1)", "A{}", "B{}", "C{}", "e", "W<1>{}", "W<2>{}", "D{}"),
    "std::integral_constant<int, 1>{}",
)
CLASSES = """struct A {}; struct B : A { using type = int; }; struct C : B {}; enum E { e };
template <int> struct W {}; struct D : W<1> {};"""


class Program:
    def __init__(self, rng, with_ck):
        self.rng, self.with_ck = rng, with_ck
        self.lines = []
        self.numbers = itertools.count(1)

    def filled(self, pair, **parts):
        parts["n"] = f"n{next(self.numbers)}"
        for mark, text in parts.items():
            pair = [each.replace(f"@{mark}", text) for each in pair]
        self.lines += filter(None, pair[:1])
        return pair[1]

    def value(self, depth):
        pick = self.rng.choice
        if depth == 0:
            return pick(LITERALS)
        if self.rng.random() < 0.3:
            return f"({self.value(depth - 1)} {pick(OPERATORS)} {self.value(depth - 1)})"
        carriers = CK_CARRIERS if self.with_ck and self.rng.random() < 0.7 else CARRIERS
        v, w = self.value(depth - 1), self.value(self.rng.randrange(depth))
        return f"({self.filled(pick(carriers), v=v, w=w, t=pick(INTEGERS))})"

    def arithmetic(self):
        """Its size and its sign show a type that went wrong on the way."""
        value = self.value(3)
        return f"long({value} % 1000) * 100 + int(sizeof({value} + 0)) * 10 + ({value} * 0 - 1 < 0)"

    def types(self):
        def made(kind):
            for _ in range(self.rng.randrange(4)):
                kind = self.filled(self.rng.choice(TYPE_MAKERS), t=kind)
            return kind

        first = self.rng.choice(INTEGERS)
        second = first if self.rng.random() < 0.8 else self.rng.choice(INTEGERS)
        return f"std::is_same_v<{made(first)}, {made(second)}> + 1"

    def overloads(self):
        heads = self.rng.sample(OVERLOADS, self.rng.randint(2, 4))
        self.lines += [CLASSES, *(f"{h} {{ return {n}; }}" for n, h in enumerate(heads, 1))]
        return f"f({self.rng.choice(ARGUMENTS)})"

    def statements(self):
        pick = self.rng.choice

        def term(depth=2):
            if depth == 0:
                return pick(("a", "b", "c", "v[a & 1]", pick(LITERALS)))
            if self.rng.random() < 0.15:
                return f"({term(0)} ? {term(depth - 1)} : {term(depth - 1)})"
            return f"{term(depth - 1)} {pick(('+', '-', '*', '&', '|', '>', '&&'))} {term(0)}"

        def statement(depth):
            name, inner = pick("abc"), lambda: block(depth - 1)
            simple = (
                lambda: f"{name} {pick(('=', '+=', '-=', '*=', '^=', '|='))} {term()};",
                lambda: f"v[{term(0)} & 1] {pick(('=', '+='))} {term(1)};",
                lambda: f"{pick(('++', '--'))}{name};",
                lambda: f"{name} = twice({term(1)}), v[0]++;",
                lambda: f"if ({term(1)}) return {term(1)};",
            )
            nested = (
                lambda: f"if ({term()}) {inner()} else {inner()}",
                lambda: f"for (int i = 0; i < 3; ++i) {{ if ({term(1)}) continue; {inner()} }}",
                lambda: f"for ({pick(INTEGERS)} {name} : {{1, 300}}) {inner()}",
                lambda: f"{{ {pick(INTEGERS)} {name} = {pick(LITERALS)}; {inner()} }}",
                lambda: (
                    f"switch ({name} & 3) {{ case 0: {inner()} "
                    f"case 2: {inner()} break; default: {inner()} }}"
                ),
                lambda: f"[&]() -> long {{ {inner()} return 0; }}();",
            )
            return pick(simple + nested * (depth > 0))()

        def block(depth):
            return f"{{ {' '.join(statement(depth) for _ in range(self.rng.randint(1, 3)))} }}"

        self.lines.append(
            f"constexpr {pick(INTEGERS)} twice({pick(INTEGERS)} x) {{ x *= 2; return x; }}\n"
            f"constexpr long f({pick(INTEGERS)} a) {{ {pick(INTEGERS)} b = 2, c = 3; "
            f"{pick(INTEGERS)} v[2] = {{1}}; {block(2)} "
            f"return a + 3L * b + 5L * c + v[0] - v[1]; }}"
        )
        return f"f({pick(LITERALS)}) % 100000"

    def scopes(self):
        """Many scopes may declare N, and the innermost code names it."""
        pick = self.rng.choice

        def maybe(head="static constexpr int"):
            return pick(("", "", f"{head} N = {next(self.numbers)};"))

        base = pick(("", ": Plain", ": Of<K>", ": Of<1>", ": Alias", ": Outer", ": used::Base"))
        self.lines.append(f"""namespace used {{ {maybe()} struct Base {{ {maybe()} }}; }}
namespace outer {{ constexpr int N = 99; {pick(("", "using namespace used;", "using used::Base;"))}
struct Plain {{ {maybe()} }}; template <int> struct Of {{ {maybe()} }};
namespace inner {{ {maybe()} {pick(("", "using namespace used;"))}
template <int K, int {pick("NMMMM")} = 50> struct S {{
using Alias = {pick(("Plain", "Of<K>", "Of<2>"))}; struct Outer {{ {maybe()} }}; {maybe()}
struct I {base} {{ static constexpr int f(int {pick("NMM")} = 60) {{
{pick(("", "", "using namespace used;"))} {{ {maybe("constexpr int")} }} const int a = N;
{{ {maybe("constexpr int")}
return a * 100 + {pick(("N",) * 5 + ("I::N", "inner::N"))}; }} }} {maybe()} }}; }};
{maybe()} }} }}""")
        return "outer::inner::S<3>::I::f()"

    def directives(self):
        def term(depth):
            if depth == 0:
                wide = ("0x7FFFFFFF", "0xFFFFFFFF", "4294967296", "defined(A)", "!defined B")
                return self.rng.choice((*LITERALS, *wide, "A", "F(2)", "F(A)"))
            mark = self.rng.choice(OPERATORS[:3] + OPERATORS[5:-2])  # none that may fail
            return f"({term(depth - 1)} {mark} {term(depth - 1)})"

        self.lines.append(
            f"#define A 1 + 2\n#undef B\n#define F(x) x * -3\n#if {term(2)} > {term(1)}\n"
            f"constexpr int a = 1;\n#elif {term(1)}\nconstexpr int a = 2;\n"
            "#else\nconstexpr int a = 3;\n#endif"
        )
        return "a"


KINDS = ("arithmetic", "types", "overloads", "statements", "scopes", "directives")


def random_cases(kind, seed, number, *, with_ck=False):
    rng, found = random.Random(f"{kind} {seed}"), []
    for _ in range(number):
        program = Program(rng, with_ck)
        expression = getattr(program, kind)()
        found.append(Case("\n".join(program.lines), expression, may_be_refused=True))
    return found
