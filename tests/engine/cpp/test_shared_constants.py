"""What encodings have in common is worked out once, and each still gets its own answers."""

import pytest

from benchmarks.hard_inputs import row
from cktile_engine import read_source

CONSTANTS = """
constexpr int kBytes = 4 * Width;
constexpr int kVector = kBytes / 2;
constexpr int kOther = 3 * Depth;
constexpr int kBroken = 1 / (kBytes - kBytes);
constexpr int kFirst = kSecond; constexpr int kSecond = kFirst;
"""
USES = ("kVector", "kOther", "kBytes", "kBroken", "kVector * kOther", "kBroken", "kFirst", "kFirst")
SOURCE = CONSTANTS + "\n".join(row(use, f"E{index}") for index, use in enumerate(USES))

TABLE = (
    "template <int M, int N, typename T = int> struct Tile { static constexpr int k = 1; };"
    "template <int N, typename T> struct Tile<99, N, T> { static constexpr int k = N; };"
    "template <> struct Tile<4 + 4, 1> { static constexpr int k = 7; };"
    "template <> struct Tile<0x2, 2u, float> { static constexpr int k = 5; };"
) + "".join(
    f"template <> struct Tile<{m}, {n}> {{ static constexpr int k = {10 * m + n}; }};"
    for m in range(1, 5)
    for n in range(1, 5)
)


def length(entry):
    return entry.encoding and entry.encoding.hs[0][1]


def test_each_encoding_asks_only_for_what_it_uses():
    needs = [entry.needs for entry in read_source(SOURCE).entries[:5]]
    assert needs == [("Width",), ("Depth",), ("Width",), ("Width",), ("Width", "Depth")]


def test_each_encoding_gets_the_values_the_errors_and_the_constants():
    entries = read_source(SOURCE, {"Width": "4", "Depth": "1"}).entries
    assert [length(entry) for entry in entries] == [8, 3, 16, None, 24, None, None, None]
    assert [entries[i].findings[0].code for i in (3, 5)] == ["division-by-zero"] * 2
    assert [entries[i].findings[0].code for i in (6, 7)] == ["cycle"] * 2
    constants = [sorted(entries[i].constants.values()) for i in (0, 1, 2, 4)]
    assert constants == [[8, 16], [3], [16], [3, 8, 16]]


def test_a_changed_value_reaches_every_encoding_that_shares_it():
    read_source(SOURCE, {"Width": "4", "Depth": "1"})
    entries = read_source(SOURCE, {"Width": "2", "Depth": "1"}).entries
    assert [length(entries[i]) for i in (0, 1, 2, 4)] == [4, 3, 8, 12]


@pytest.mark.parametrize("head", ["", "template <typename Shape>"])
@pytest.mark.parametrize("use", ["kAlias + kTwice", "kTwice + kAlias"])
def test_a_value_given_under_an_alias_serves_in_any_order(head, use):
    constants = "static constexpr int kAlias = Shape::k, kTwice = 2 * Shape::k;"
    source = f"{head} struct Policy {{ {constants} {row(use)} }};"
    assert length(read_source(source, {"kAlias": "2"}).entries[0]) == 6


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("3, 2", 32),
        ("1 + 1, 4, int", 24),
        ("Given, 1", 41),
        ("5, 5", 1),
        ("3, 2, float", 1),
        ("99, 6", 6),
        ("8, 1", 7),
        ("2, 2, float", 5),
        ("50, Open", 1),
        ("3, Open", None),
    ],
)
def test_a_long_table_of_specializations_gives_its_row(arguments, expected):
    (entry,) = read_source(TABLE + row(f"Tile<{arguments}>::k"), {"Given": "4"}).entries
    assert length(entry) == expected
    assert entry.needs == (() if expected else ("Open",))
