"""The chosen encoding stays chosen, or is said to be missing. No other takes its place."""

import pytest

from cktile_engine import Document, resolve
from cktile_engine.document import Choice
from cktile_engine.document.following import resolve_after
from tests.support import SAMPLES


def encoding(length):
    return (
        f"tile_distribution_encoding<sequence<>, tuple<sequence<64, {length}>>,\n"
        "    tuple<sequence<1>>, tuple<sequence<0>>, sequence<1>, sequence<1>>"
    )


def function(name, length):
    return f"constexpr auto {name}()\n{{\n    return {encoding(length)}{{}};\n}}\n"


TWO = function("MakeA", 1) + function("MakeAB", 2)
IN_ONE = f"void f()\n{{\nusing A = {encoding(1)};\nusing B = {encoding(2)};\n}}\n"
CHAIN = """constexpr auto MakeLds()
{
    constexpr auto plain = make_naive_tensor_descriptor_packed(make_tuple(8, 16));
    return transform_tensor_descriptor(plain, make_tuple(make_merge_transform(make_tuple(8, 16))),
        make_tuple(sequence<0, 1>{}), make_tuple(sequence<0>{}));
}
"""


def typed(document, *sources):
    """The resolution after each text, as the window makes them."""
    before = now = resolve(document)
    for source in sources:
        chosen = now.document
        now = resolve_after(before, Document(source, encoding=chosen.encoding, lds=chosen.lds))
        before = now if now.entry else before
        yield now


def lengths(resolutions):
    return [each.layout and each.layout.encoding.hs[0][1] for each in resolutions]


@pytest.mark.parametrize(
    ("source", "choice", "length"),
    [
        (TWO, None, 1),
        (TWO, Choice("MakeA"), 1),
        (TWO, Choice("MakeAB"), 2),
        (IN_ONE, None, 1),
        (IN_ONE, Choice("f", 1), 2),
    ],
    ids=["default", "first", "second", "default of one function", "second of one function"],
)
def test_no_deleted_character_switches_to_the_other_encoding(source, choice, length):
    shown = set()
    for at in range(len(source)):
        typo = source[:at] + source[at + 1 :]
        during, after = lengths(typed(Document(source, encoding=choice), typo, source))
        assert (during in (None, length), after) == (True, length), typo
        shown.add(during)
    # Some typos break the chosen encoding, and the others must leave it on show.
    assert shown == {None, length}


def test_a_hidden_encoding_is_reported():
    (found,) = typed(Document(TWO), TWO.replace("encoding", "encodin", 1))
    assert (found.layout, found.document.encoding) == (None, Choice("MakeA"))
    assert found.findings[0].message == "The chosen encoding, MakeA, is not in the source"


def test_a_rename_is_followed_even_through_another_function_s_name():
    names = ["MakeA", "Make", "", "L", "Load"]
    steps = list(
        typed(Document(TWO, encoding=Choice("MakeAB")), *(TWO.replace("MakeAB", n) for n in names))
    )
    assert lengths(steps) == [2] * len(names)
    assert steps[-1].document.encoding == Choice("Load")


def test_an_encoding_written_above_does_not_take_over():
    assert lengths(typed(Document(TWO), function("MakeC", 4) + TWO)) == [1]


def test_another_text_starts_afresh_and_the_same_one_does_not():
    document = Document(TWO + CHAIN, encoding=Choice("MakeAB"), lds=Choice("MakeLds", 1))
    (other,) = typed(document, (SAMPLES / "literal_alias.hpp").read_text())
    assert (other.layout is not None, other.document.lds) == (True, None)
    assert lengths(typed(document, "", TWO + CHAIN)) == [None, 2]


def test_a_descriptor_is_followed_and_never_replaced_by_its_first_step():
    source = TWO + CHAIN
    document = Document(source, encoding=Choice("MakeAB"), lds=Choice("MakeLds", 1))
    typo, renamed = source.replace("transform_tensor", "transfor"), source.replace("Lds", "Smem")
    broken, mended, moved = typed(document, typo, source, renamed)
    assert (broken.layout.lds, "MakeLds" in broken.layout.lds_problem) == (None, True)
    assert mended.layout.lds.lengths == moved.layout.lds.lengths == (128,)


@pytest.mark.parametrize("choice", [Choice("MakeC"), Choice("MakeA", 1), Choice("MakeA", -1)])
def test_a_choice_that_names_nothing_has_no_layout(choice):
    found = resolve(Document(TWO, encoding=choice))
    assert (found.layout, [each.code for each in found.findings]) == (None, ["chosen-encoding"])
