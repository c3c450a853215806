"""The limit on nesting holds at Python's usual recursion limit, wherever the reader is called."""

import itertools
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from benchmarks.hard_inputs import row
from cktile_engine import read_source

F = "constexpr int f"
TURNS = itertools.count()


def chain(n, link):
    return "".join(link.format(next=i + 1, last=i) for i in range(n))


# Each gives an encoding with a length of 8, from n levels.
NESTED = {
    "parentheses": lambda n: row("(0 + 1 * " * n + "8" + ")" * n),
    "templates": lambda n: row("number<" * n + "8" + ">" * n),
    "signs": lambda n: row("+ " * n + "8"),
    "conditionals": lambda n: row("0 ? 1 : " * n + "8"),
    "members": lambda n: (
        "struct A { using B = A; static const int k = 8; };" + row(f"A{'::B' * n}::k")
    ),
    "arguments": lambda n: row("max(1, " * n + "8" + ")" * n),
    "recursion": lambda n: f"{F}(int n) {{ return n ? f(n - 1) : 8; }}" + row(f"f({n})"),
    "constants": lambda n: (
        "const int k0 = 8;" + chain(n, "const int k{next} = k{last} + 0;") + row(f"k{n}")
    ),
    "bases": lambda n: (
        "struct B0 { static const int k = 8; };"
        + chain(n, "struct B{next} : B{last} {{}};")
        + row(f"B{n}::k")
    ),
    "blocks": lambda n: f"{F}() {'{' * n} return 8; {'}' * n}" + row("f()"),
    "branches": lambda n: f"auto f() {{ {'if constexpr(1) ' * n} {row()} return 0; }}",
    "lambdas": lambda n: f"const int k = {'[] { return ' * n} 8 {'; }()' * n};" + row("k"),
    "macros": lambda n: "#define I(x) x\n" + row("I(" * n + "8" + ")" * n),
    "tuples": lambda n: f"using T = {'tuple<' * n} int {'>' * n};" + row("8 * is_same_v<T, T>"),
}


def read(source):
    """Each text differs, so that nothing is kept from an earlier reading."""
    reading = read_source(source + " " * next(TURNS))
    findings = [*reading.findings, *(f for entry in reading.entries for f in entry.findings)]
    return findings[0] if findings else reading.entries[0].encoding.hs[0][1]


def with_frames_left(frames, work):
    def descend(levels):
        return descend(levels - 1) if levels else work()

    with ThreadPoolExecutor(1) as pool:
        return pool.submit(descend, sys.getrecursionlimit() - frames).result()


@pytest.mark.parametrize("kind", NESTED)
@pytest.mark.parametrize("frames", [950, 40])
def test_nesting_is_read_up_to_the_limit_and_refused_past_it(kind, frames):
    limit = sys.getrecursionlimit()
    assert with_frames_left(frames, lambda: read(NESTED[kind](190))) == 8
    refusal = with_frames_left(frames, lambda: read(NESTED[kind](700)))
    assert refusal.code == "limit"
    assert "limit of 200" in refusal.message
    assert sys.getrecursionlimit() == limit


def test_descriptors_are_read_for_a_deep_caller_too():
    length = "number<" * 100 + "8" + ">" * 100
    reading = read_source(
        f"auto d = make_naive_tensor_descriptor_packed(make_tuple({length}{{}}));"
    )
    (entry,) = with_frames_left(40, lambda: reading.descriptors)
    assert entry.descriptor.lengths == (8,)


def test_several_kinds_of_deep_nesting_at_once_are_refused_and_leave_no_thread():
    before = threading.active_count()
    refusal = read(f"{F}(int n) {'{' * 190} return f(n + 1); {'}' * 190}" + row("f(1)"))
    assert "limit of 200" in refusal.message
    assert threading.active_count() <= before


def test_deep_nesting_is_refused_if_no_thread_can_be_started(monkeypatch):
    def fail(thread):
        raise RuntimeError("can't start new thread")

    monkeypatch.setattr(threading.Thread, "start", fail)
    assert read(NESTED["templates"](5)) == 8
    assert read(NESTED["templates"](190)).code == "limit"


@pytest.mark.slow
def test_work_at_any_depth_starts_few_threads(monkeypatch):
    started, start = [], threading.Thread.start
    monkeypatch.setattr(threading.Thread, "start", lambda t: (started.append(t), start(t)))
    calls = f"{F}(int n) {{ return n ? f(n - 1) + f(n - 1) : 1; }}"
    for depth in range(16, 26, 3):
        started.clear()
        assert "steps" in read(calls + row(f"f({depth})")).message
        assert len(started) < 300
