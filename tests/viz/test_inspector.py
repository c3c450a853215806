import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cktile_engine import Encoding, InputError, Layout
from cktile_engine.wording import runs
from cktile_viz.inspector import Link, answer
from cktile_viz.picks import ElementPick, SlotPick, parse_pick
from tests.support import encodings, gallery_layout


def said(layout, pick):
    rows = answer(layout, parse_pick(pick, layout) if isinstance(pick, str) else pick)
    return {k: "".join(w.text if isinstance(w, Link) else w for w in words) for k, words in rows}


def test_it_answers_in_both_directions_with_the_arithmetic():
    layout = gallery_layout("gemm-a")
    who = said(layout, "(10, 43)")
    assert who["Held by"] == "wave 1, lane 21, register 3"
    assert who["Lane"].replace("\u00a0", " ") == "21 = 2·8 + 5  (M2, K0)"
    what = said(layout, "Wave 1, lane 21")
    assert (what["Access 0"], what["Access 1"]) == ("r0–7 ← (10, 40–47)", "r8–15 ← (42, 40–47)")
    assert said(layout, "t85") == what
    assert said(layout, "K0")["One step"] == "8 along X1, which is 16 B"


def test_every_replica_is_listed_however_many_there_are():
    few = said(gallery_layout("wmma-a"), "3, 5")["Held by"]
    assert few == "wave 0, lane 3, register 5\nwave 0, lane 19, register 5"
    many = Layout(Encoding([4, 16], [[4, 2]], [[0], [0, 1]], [[0], [1, 0]], [1], [1]))
    assert said(many, "3")["Held by"].split("\n")[1:] == [
        "waves 0–3",
        "lanes 1, 5 … 61",
        "register 1",
    ]


@given(encodings(), st.data())
def test_what_threads_hold_is_what_the_map_says(encoding, data):
    layout = Layout(encoding)
    totals = encoding.num_waves, encoding.num_lanes, 1, layout.traversal.num_access
    wave, lane, _, access = (data.draw(st.none() | st.integers(0, n - 1)) for n in totals)
    pick = SlotPick(wave, lane, None, access)
    held = layout.distribution.coords[np.ix_(pick.threads(layout), pick.registers(layout))]
    held = np.unique(held.reshape(-1, len(encoding.hs)), axis=0)
    rows = said(layout, pick)
    assert rows["Holds"].startswith(f"{len(held)} element")
    assert [rows[f"X{x}"] for x in range(len(encoding.hs))] == [runs(each) for each in held.T]
    of_element = ElementPick(tuple(held[-1])).digits(layout)
    assert all(of_element[dim] == n for dim, n in pick.digits(layout).items() if dim.major)


@pytest.mark.parametrize(
    ("question", "words"),
    [
        ("64, 0", "not in the 64 × 64 tile"),
        ("10", "not in the 64 × 64 tile"),
        ("lane 64", "the last is 63"),
        ("r3 access 1", "does not fill"),
        ("K0=8", "0 to 7"),
        (",", "type an element"),
        ("who", "type an element"),
    ],
)
def test_a_question_without_an_answer_says_why(question, words):
    with pytest.raises(InputError, match=words):
        parse_pick(question, gallery_layout("gemm-a"))
