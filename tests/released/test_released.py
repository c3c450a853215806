"""A program written against a release keeps working: things may be added, and nothing changed."""

import pytest

from tests.released import surface

ANSWERS = surface.recorded("answers")


def breaks(old, new, where=""):
    if where.endswith(".call") and old is not None and new is not None:
        return [] if accepts_every_call(old, new) else [f"{where}: {old} became {new}"]
    if isinstance(old, dict) and isinstance(new, dict):
        gone = [f"{where}.{key} is gone" for key in old if key not in new]
        kept = (key for key in old if key in new)
        return gone + [
            line for key in kept for line in breaks(old[key], new[key], f"{where}.{key}")
        ]
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        pairs = enumerate(zip(old, new, strict=True))
        return [line for i, pair in pairs for line in breaks(*pair, f"{where}[{i}]")]
    is_same = new == pytest.approx(old, rel=1e-9) if isinstance(old, float) else new == old
    return [] if is_same else [f"{where}: {old!r} became {new!r}"]


def accepts_every_call(old, new):
    """Parameters are (name, kind, default). New ones need a default, and must shift none."""
    positional = [each for each in old if each[1] != "KEYWORD_ONLY"]
    return (
        new[: len(positional)] == positional
        and all(each in new for each in old)
        and all(each[2] is not None for each in new if each not in old)
    )


def test_python_names_and_signatures():
    released = surface.recorded("python")
    assert breaks(released, {path: surface.describe(path) for path in released}) == []
    assert {path for path in released if "/" not in path} <= set(surface.python_api())


def test_flags():
    released, now = surface.recorded("flags"), surface.flags()
    assert breaks(released, now) == []
    for command, flags in released.items():
        assert not [f for f, facts in now[command].items() if facts["required"] and f not in flags]


@pytest.mark.parametrize("command", ANSWERS)
def test_json(command):
    assert breaks(ANSWERS[command], surface.answer(command)) == []


A, B = (["a", "POSITIONAL_OR_KEYWORD", None], ["b", "POSITIONAL_OR_KEYWORD", "1"])


@pytest.mark.parametrize(
    ("old", "new", "is_break"),
    [
        ({"x": 1}, {"x": 1, "y": 2}, False),
        ({"x": 1}, {"y": 1}, True),
        ({"x": [{"y": 1}]}, {"x": [{"y": 2}]}, True),
        ({"x": [1]}, {"x": [1, 2]}, True),
        ({"call": [A]}, {"call": [A, B]}, False),
        ({"call": [A]}, {"call": [B, A]}, True),
        ({"call": [B]}, {"call": [B, A]}, True),
        ({"call": [A, B]}, {"call": [A]}, True),
        ({"call": [A]}, {"call": None}, True),
    ],
)
def test_a_break_is_told_from_an_addition(old, new, is_break):
    assert bool(breaks(old, new)) == is_break
