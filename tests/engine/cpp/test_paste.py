"""However a text was copied, it reads as the clean text does."""

import html

import pytest

from cktile_engine import read_source

CLEAN = """\
template <typename Problem>
static constexpr auto MakeRows()
{
    constexpr index_t K1 = 16 / sizeof(half_t);

    constexpr index_t K0 = 32
        + 4 * K1
        - 56;
    constexpr index_t M1 = K0 >= 8 && K1 < 9 ? 64 / K0 :
        2 * K0;
    return make_static_tile_distribution(
        tile_distribution_encoding<sequence<1>,
                                   tuple<sequence<2, 4, M1>, sequence<K0, K1>>,
                                   tuple<sequence<1>, sequence<1, 2>>,
                                   tuple<sequence<1>, sequence<2, 0>>,
                                   sequence<1, 2>,
                                   sequence<0, 1>>{});
}"""
LINES = CLEAN.split("\n")
ONE_LINE = (
    "tile_distribution_encoding<sequence<1>, tuple<sequence<2, 4, 8>, sequence<8, 8>>, "
    "tuple<sequence<1>, sequence<1, 2>>, tuple<sequence<1>, sequence<2, 0>>, sequence<1, 2>, "
    "sequence<0, 1>>"
)
WITH_K = f"using E = {ONE_LINE.replace('8', 'K')};"
GCC = ONE_LINE.replace("sequence", "ck_tile::sequence").replace("tuple", "ck_tile::tuple")
GCC = "ck_tile::" + GCC.replace(">>", "> >")
PRINTED = (
    "tile_distribution_encoding{NDimX: 2, NDimP: 2, NDimY: 2, rs_lengths_: [1], "
    "hs_lengthss_: ([2, 4, 8], [8, 8]), ps_to_rhss_major_: ([1], [1, 2]), "
    "ps_to_rhss_minor_: ([1], [2, 0]), ys_to_rhs_major_: [1, 2], ys_to_rhs_minor_: [0, 1], "
)
NEW_PRINT = PRINTED.translate({91: "sequence<", 40: "tuple<", 93: ">", 41: ">"}) + "}"
OLD_PRINT = PRINTED.replace("2, 4, 8", "2 4 8").replace("8, 8", "8 8").replace("1, 2]", "1 2]")
OLD_PRINT = (
    OLD_PRINT.replace("2, 0", "2 0")
    .replace("0, 1]", "0 1]")
    .translate({91: "sequence{size: 2, data: [", 40: "tuple{size: 2, data: [", 93: " ]}", 41: "]}"})
)
OLD_PRINT += "detail: tile_distribution_encoding::detail{ndim_rh_major_: 3, ndim_span_major_: 2}}"


def each_line(form, first=95):
    return "\n".join(form.format(n=n, line=line) for n, line in enumerate(LINES, first))


def changed(text, old, new):
    """With an older value of K1 before the line that defines it."""
    (line,) = (line for line in text.split("\n") if "K1 = " in line)
    return text.replace(line, f"{old}    constexpr index_t K1 = 2;\n{new}{LINES[3]}")


PASTES = {
    "cat -n": each_line("{n:6}\t{line}"),
    "bat": each_line("{n:4} │ {line}"),
    "numbers glued on": each_line("{n}{line}").replace("95template", "template"),
    "numbers on their own lines": each_line("{n}\n{line}"),
    "numbers before the code": each_line("{n}") + "\n" + CLEAN,
    "grep -n": each_line("{n}:{line}"),
    "grep -A": each_line("{n}-{line}").replace("95-", "95:").replace("\n99-\n", "\n--\n"),
    "grep -rn -A": each_line("./ck-tile/a_v2.hpp-{n}-{line}").replace("-96-", ":96:"),
    "grep -r -A": each_line("ops/a.hpp-{line}").replace("hpp-static", "hpp:static"),
    "grep -n, apart": f"a.hpp:7:constexpr int K = 8;\na.hpp:90:{WITH_K}",
    "two numbered lines": f"7 constexpr int K = 8;\n8 {WITH_K}",
    "diff without a header": changed(each_line(" {line}"), "-", "+"),
    "diff without indented context": changed(CLEAN, "-", "+"),
    "diff of a new file": each_line("+{line}"),
    "diff in a fence": f"```diff\n{changed(each_line(' {line}'), '-', '+')}\n```",
    "diff on a web page": changed(each_line("{n} {n}   {line}", 10), "13    -", "   13 +"),
    "coloured grep": each_line("\x1b[32m\x1b[K{n}\x1b[m\x1b[K\x1b[36m:\x1b[m{line}"),
    "coloured diff": changed(each_line(" {line}"), "\x1b[31m-", "\x1b[32m+"),
    "git blame": each_line("a1b2c3d4 (Jo Doe 2025-01-02 10:11:12 +0100 {n}) {line}"),
    "cut inside a comment": " * rows (or columns\n */\n" + "\n".join(LINES[3:]),
    "quoted mail": each_line("> {line}"),
    "prose and fences": f"Why (again)?\n```c++\n{CLEAN}\n```\nK1 = 4 isn't it; see `a`.",
    "closing fence only": f"{CLEAN}\n```\nThanks",
    "prose without fences": f"Hello (all), here's mine:\n{CLEAN}\nAny ideas?",
    "inline code": f"I use `{ONE_LINE}` for A.",
    "bullet": f"- {ONE_LINE}",
    "fence in a comment": f"/* Use:\n```\ntile_distribution_encoding<...>\n```\n*/\n{CLEAN}",
    "html": html.escape(CLEAN),
    "older CK's names": CLEAN.replace("sequence", "Sequence").replace("tuple", "Tuple"),
    "gcc": (
        f"a.cpp: In instantiation of \u2018struct {GCC}\u2019:\n"
        "a.cpp:9:3:   required from "
        "\u2018ck_tile::tile_distribution_encoding<RsLengths_, HsLengthss_>\u2019\n"
        f"a.cpp:12:5: error: cannot convert \u2018const E\u2019 "
        f"{{aka \u2018const {GCC}\u2019}} to \u2018int\u2019\n"
        "   12 |     int x = tile_distribution_encoding<sequence<1>,\n      |         ^~~~\n"
    ),
    "clang": (
        "In file included from a.cpp:1:\n"
        f"e.hpp:30:5: error: static assertion failed due to requirement '{ONE_LINE}::NDimY == 3'\n"
        "    using E = tile_distribution_encoding<sequence<1>,\n    ^         ~~~\n"
        f"a.cpp:4:1: note: in instantiation of template class '{GCC}' requested here\n"
        "1 error generated when compiling for gfx942.\n"
    ),
    "print": f"[rank 0] tile_distribution{{tile_distribution_encoding: {NEW_PRINT}, ps_ys_to_xs_: ",
    "print, wrapped": NEW_PRINT.replace(", ", ",\n  "),
    "older print": OLD_PRINT,
}


@pytest.mark.parametrize("name", PASTES)
def test_a_paste_reads_as_the_clean_text(name):
    (clean,), (pasted,) = read_source(CLEAN).entries, read_source(PASTES[name]).entries
    assert (pasted.encoding, pasted.findings) == (clean.encoding, ())
    assert PASTES[name][slice(*pasted.span)] == "tile_distribution_encoding"


def test_a_fence_may_hold_only_a_descriptor():
    code = "auto d = make_naive_tensor_descriptor_packed(make_tuple(number<K>{}, number<8>{}));"
    text = f"Mine {{isn't}} packed /* yet:\n*/ constexpr int K = 2;\n```\n{code}\n```"
    assert read_source(text, {"K": "4"}).descriptors[0].descriptor.lengths == (4, 8)


def test_lengths_on_lines_of_their_own_are_no_line_numbers():
    text = ONE_LINE.replace("2, 4, 8", "\n2\n,\n3\n,\n4\n").replace(", ", ",\n")
    assert read_source(text).entries[0].encoding.hs[0] == (2, 3, 4)
