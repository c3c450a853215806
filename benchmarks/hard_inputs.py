"""Inputs that exceed a limit, and inputs that scale to any size. The tests use them too."""

from collections.abc import Callable
from typing import NamedTuple

_NEARLY_4_MIB = 4_000_000


class Refused(NamedTuple):
    text: str
    limit: str  # what the refusal must say
    suffix: str = ".hpp"


def row(length: object = 8, name: str = "Row", lanes: int = 64) -> str:
    return (
        f"using {name} = tile_distribution_encoding<sequence<>, "
        f"tuple<sequence<{lanes}, {length}>>, "
        "tuple<sequence<1>>, tuple<sequence<0>>, sequence<1>, sequence<1>>;"
    )


def tile(rows: int) -> str:
    """32 × `rows` rows of 64 elements, over 256 threads."""
    return (
        "using Tile = tile_distribution_encoding<sequence<>, "
        f"tuple<sequence<{rows}, 4, 8>, sequence<8, 8>>, tuple<sequence<1>, sequence<1, 2>>, "
        "tuple<sequence<1>, sequence<2, 0>>, sequence<1, 2>, sequence<0, 1>>;"
    )


def _times(number: int, piece: Callable[[int], str], between: str = "\n") -> str:
    return between.join(map(piece, range(number))) + between


def _doubled(name: str) -> str:
    steps = _times(60, lambda i: f"using {name}{i + 1} = tuple<{name}{i}, {name}{i}>;")
    return f"using {name}0 = tuple<int>;{steps}"


_CALLS = "constexpr int f(int n) { return n ? f(n - 1) + f(n - 1) : 1; }"
_DOCUMENT = f"format = 1\nsource = '{row('k')}'\n"
PAST_A_LIMIT = {
    "huge lengths": Refused(row("1 << 30"), "limit of 2^22"),
    "huge shift": Refused(row("1 << 2000000000"), "limit of 0 to 31 bits"),
    "huge literal": Refused(row("9" * _NEARLY_4_MIB), "limit of 64 bits"),
    "huge sequence": Refused(row("2," * (_NEARLY_4_MIB // 2) + "2"), "200000 steps"),
    "huge file": Refused(" " * (5 << 20), "limit of 4 MiB"),
    "deep parentheses": Refused(row("(" * 300 + "1" + ")" * 300), "limit of 200 levels"),
    "a flood of parentheses": Refused("(" * _NEARLY_4_MIB, "limit of 200 levels"),
    "a flood of braces": Refused("{\n" * (_NEARLY_4_MIB // 2), "limit of 200 levels"),
    "a flood of templates": Refused(row("number<" * 500_000), "limit of 200 levels"),
    "endless recursion": Refused(
        "constexpr int f(int n) { return f(n + 1); }" + row("f(1)"), "limit of 200 levels"
    ),
    "endless loop": Refused("constexpr int f() { for(;;); }" + row("f()"), "200000 steps"),
    "branching recursion": Refused(_CALLS + row("f(60)"), "200000 steps"),
    "shallow branching": Refused(
        "constexpr int g(int n) { return n ? g(n - 1) + g(n - 1) + g(n - 1) + g(n - 1) : 1; }"
        + row("g(12)"),
        "200000 steps",
    ),
    "recursion in a long file": Refused(
        "int unrelated;\n" * 5000 + _CALLS + row("f(60)"), "200000 steps"
    ),
    "branching templates": Refused(
        "template <int N> constexpr int v = N ? v<N - 1> + v<N - 1> : 0;" + row("v<60>"),
        "200000 steps",
    ),
    "doubling types": Refused(
        _doubled("A") + _doubled("B") + row("is_same_v<A60, B60>"), "200000 steps"
    ),
    "doubling macros": Refused(
        "#define D(x) x + x\n" + row("D(" * 40 + "1" + ")" * 40), "200000 more tokens"
    ),
    "doubling names": Refused(
        "#define C(x) x##x\n#define D(x) C(x)\n" + row("D(" * 40 + "a" + ")" * 40),
        "200000 more tokens",
    ),
    "countless open names": Refused(row(_times(5000, lambda i: f"k{i}", "+") + "1"), "of 500"),
    "huge descriptor": Refused(
        "auto d = make_naive_tensor_descriptor_packed(make_tuple(1 << 30, 1 << 30, 1 << 30));"
        + row("d.calculate_offset(make_tuple(1, 1, 1))"),
        "limit of 2^62",
    ),
    "countless dims": Refused('{"hs": [[' + "1," * 1_000_000 + "1]]}", "256 R and H", ".json"),
    "deep arrays": Refused(_DOCUMENT + "title = " + "[" * _NEARLY_4_MIB, "200 levels", ".cktile"),
    "deep keys": Refused(_DOCUMENT + "a." * 1_000_000 + "a = 1", "200 levels", ".cktile"),
    "huge number": Refused(
        _DOCUMENT + "[parameters]\nk = 0x" + "9" * _NEARLY_4_MIB, "64 bits", ".cktile"
    ),
}

# What each command takes besides FILE. `{}` is FILE again.
COMMANDS = {
    "list": "",
    "inspect": "",
    "render": "-o {}.png",
    "export": "--format csv",
    "transform": "--shuffle 0",
    "suggest": "",
    "swizzle": "",
    "compare": "gallery:gemm-a",
    "sweep": "--over unrelated=1..50+1",
    "verify": "--backend host",
    "bench": "",
    "compile": "",
}

# Sources of `n` parts, about 150 bytes each.
SHAPES: dict[str, Callable[[int], str]] = {
    "many encodings": lambda n: _times(n, lambda i: row(8, f"E{i}")),
    "one huge line": lambda n: _times(n, lambda i: row(8, f"E{i}"), " "),
    "many findings": lambda n: _times(n, lambda i: row(0, f"E{i}")),
    "many open names": lambda n: _times(
        n, lambda i: f"int kLength{i} = 1; {row(f'kLenght{i}', f'E{i}')}"
    ),
    "many assertions": lambda n: _times(n, lambda i: f"static_assert({i} >= 0); {row(8, f'E{i}')}"),
    "many branches": lambda n: (
        f"auto f() {{ {_times(n, lambda i: f'if constexpr({i} > 0) {{ {row()} }}')} }}"
    ),
    "one text repeated": lambda n: f"constexpr int k = 8;\n{row('k')}\n" * n,
    "a chain of constants": lambda n: (
        "constexpr int k0 = get_warp_size() / 8;"
        + _times(n, lambda i: f"constexpr int k{i + 1} = k{i} + 0; {row(f'k{i + 1}', f'E{i}')}")
    ),
    "one long constant": lambda n: (
        f"constexpr int k = 8{' + 0' * n};" + _times(n, lambda i: row("k", f"E{i}"))
    ),
    "many specializations": lambda n: (
        "template <int N> struct T;"
        + _times(n, lambda i: f"template <> struct T<{i}> {{ static constexpr int k = 8; }};")
        + _times(n, lambda i: row(f"T<{i}>::k", f"E{i}"))
    ),
    "many macros": lambda n: (
        _times(3 * n, lambda i: f"#define M{i} {i}\n#if M{i}\nint k{i} = M{i};\n#endif") + row()
    ),
    "long comments": lambda n: f"/* {'a word ' * 10 * n} */ // {'a word ' * 10 * n}\n{row()}",
    "no semicolons": lambda n: "constexpr int k = 1\nstruct S\ncase 1\n" * 4 * n + f";{row()}",
}


def arguments_for(command: str, file: object) -> list[str]:
    return [command, str(file), *(word.format(file) for word in COMMANDS[command].split())]
