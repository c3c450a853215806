"""What is kept between readings never changes their results."""

import itertools
import tomllib
from concurrent.futures import ThreadPoolExecutor

from cktile_engine import read_source
from tests.support import GEMM_PATH, spell

SOURCE = f"""
#if WIDE
constexpr int kBytes = 32;
#else
constexpr int kBytes = 16;
#endif
using Alias = Problem;
constexpr int K = kBytes / sizeof(typename Alias::T) * (Deep ? N : 1);
{spell("", "get_warp_size(), K", "1", "0", "1", "1")}
auto d = transform_tensor_descriptor(make_naive_tensor_descriptor_packed(make_tuple(K)),
    make_tuple(make_pass_through_transform(8)),
    make_tuple(sequence<0>{{}}), make_tuple(sequence<0>{{}}));
"""
GIVEN = [
    {},
    {"Problem::T": "dtype", "Deep": "false"},
    {"Alias::T": "dtype", "Deep": "false"},
    {"Alias::T": "dtype", "Deep": "false", "WIDE": "1"},
    {"Alias::T": "dtype", "Deep": "true"},
    {"Alias::T": "dtype", "Deep": "true", "N": "2"},
    {"Alias::T": "dtype", "Deep": "true", "N": "3", "Problem::T": "fp8"},
]
CASES = list(itertools.product(GIVEN, ("gfx942", "gfx1100"), ("fp16", "fp32")))


def summary(source, case):
    reading = read_source(source, *case)
    return reading.entries, reading.descriptors, reading.macros


def test_readings_in_turn_and_in_threads_equal_first_readings():
    first = [summary(SOURCE + " " * n, case) for n, case in enumerate(CASES, 1)]
    assert "transform-overruns" in {f.code for _, found, _ in first for f in found[0].findings}
    assert [summary(SOURCE, case) for case in CASES] == first
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(summary, itertools.repeat(SOURCE), CASES * 10)) == first * 10


def test_the_deepest_recursion_is_refused_in_a_thread_too():
    source = "constexpr int f(int n) { return f(n + 1); }" + spell("", "f(1)", "1", "0", "", "")
    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(read_source, source).result().entries[0].findings[0].code == "limit"


def test_skipping_a_descriptors_steps_changes_nothing_else():
    source = tomllib.loads(GEMM_PATH.read_text())["source"]
    reading = read_source(source, {"kRows": "64", "kK": "32"})
    *steps, last = reading.final_descriptors
    assert [(each.is_part, each.descriptor) for each in steps] == [(True, None)] * 3
    assert (last, last.descriptor.lengths) == (reading.descriptors[-1], (64, 32))
