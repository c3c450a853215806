"""The engine against the real CK, on the gallery and on seeded random layouts."""

import random
from math import prod

import numpy as np
import pytest

from benchmarks.same_instructions import our_widths, widths
from cktile_engine import Layout, Settings, resolve
from cktile_engine.analysis.checks import check_layout
from cktile_engine.findings import Severity
from cktile_engine.hardware.dtypes import DTYPES
from cktile_engine.hardware.targets import get_target
from cktile_engine.tile.algebra import assemble
from cktile_engine.tile.encoding import DimId
from cktile_gpu import Snippet, Toolchain, Worker
from cktile_viz.gallery import gallery_document, layout_names
from tests.support import CLANG_22, needs_clang_22, needs_rocm, sample_of

# The first test waits for all the compiling, on cores that other tests are using too.
pytestmark = [needs_clang_22, needs_rocm, pytest.mark.timeout(600)]
SEEDS = range(len(sample_of(range(16), 2)))  # the first eight are varied enough
REFUSED = {"y-points-at-r", "no-y", "no-p", "too-many-p", "empty-p", "too-many-dims", "empty-x"}


def random_layout(seed):
    """One whole wave per lane dim, with replicas, odd lengths and now and then an unused H."""
    draw = random.Random(seed)
    target = draw.choice(["gfx942", "gfx1201"])
    lanes = draw.choice([[], [2], [4], [2, 4], [8, 2]])
    lanes.append(get_target(target).wave_size // prod(lanes))
    waves = draw.choices([1, 2, 3], k=draw.randint(0, 2))
    ys = [*draw.choices([1, 2, 2, 3], k=draw.randint(1, 2)), draw.choice([2, 6, 8, 8, 8])]
    parts = [
        (owner, length)
        for owner, lengths in enumerate([waves, lanes, ys, [2] * (seed % 5 == 4)])
        for length in lengths
    ]
    vector = parts.pop(len(waves) + len(lanes) + len(ys) - 1)
    draw.shuffle(parts)
    rank = draw.randint(1, min(3, len(parts)))
    along = draw.randrange(rank)
    # Every X gets an H, only a P may take an R, and the last Y is mostly a possible vector.
    majors = [*range(1, rank + 1), *(draw.randint(int(o >= 2), rank) for o, _ in parts[rank:])]
    majors.append(along + 1 if draw.random() < 0.8 else draw.randint(1, rank))
    rhs, owned = [[] for _ in range(rank + 1)], [[], [], [], []]
    for (owner, length), major in zip([*parts, vector], majors, strict=True):
        owned[owner].append(DimId(major, len(rhs[major])))
        rhs[major].append(length)
    for dims in owned:
        draw.shuffle(dims)
    settings = Settings(
        dtype=draw.choice(list(DTYPES)[:8]),  # which this CK can both load and store
        target=target,
        contiguous_dim=along,
        vector_length=draw.choice([None, 8, None, -1, 8, 4]),
        pad=draw.random() < 0.3,
    )
    return Layout(assemble(rhs, [p for p in owned[:2] if p], owned[2]), settings)


def gallery_layouts():
    names = *sample_of(layout_names(), 4), "transposing-path"  # the last is for gfx950
    layouts = {name: resolve(gallery_document(name)).layout for name in names}
    distinct = {each: name for name, each in layouts.items() if each and each.target.is_amd}
    return {name: each for each, name in distinct.items()}


GALLERY = gallery_layouts()
RANDOM = {seed: random_layout(seed) for seed in SEEDS}


@pytest.fixture(scope="module")
def reports():
    """By name or by seed. One job reads CK's headers less often than two would."""
    layouts = GALLERY | RANDOM
    judged = {}
    with Worker() as worker:
        for is_new, compiler in ((False, None), (True, CLANG_22)):
            own = {
                n: each for n, each in layouts.items() if each.target.needs_newer_clang == is_new
            }
            found = worker.judge_all([*map(Snippet.of, own.values())], Toolchain(compiler=compiler))
            judged |= dict(zip(own, found, strict=True))
    return judged


def assert_agrees(layout, report):
    """CK refuses what the findings say it will, and computes the rest as the engine does."""
    findings = check_layout(layout)
    codes = {finding.code for finding in findings}
    assert (report.mismatches, report.examples) == (0, ())
    assert bool(report.error) == bool(codes & {*REFUSED, "odd-vector", "type-refused"}), (
        report.error
    )
    is_wrong = any(finding.severity is Severity.ERROR for finding in findings)
    assert report.passed == (not (report.error or is_wrong or "lane-not-wave-size" in codes))
    if not codes & REFUSED:
        assert report.checked == layout.encoding.num_threads * layout.encoding.thread_buffer_size
        assert report.window.num_access == layout.traversal.num_access
        assert report.accesses_checked == layout.encoding.num_threads * report.window.num_access
    if not report.error:
        for stem in ("buffer_load", "buffer_store"):
            assert any(name.startswith(stem) for name in report.kernel.instructions)
        assert "s_swappc" not in report.kernel.listing, "a call would distort the kernel's figures"


@pytest.mark.parametrize("name", GALLERY)
def test_ck_agrees_on_the_gallery(reports, name):
    assert_agrees(GALLERY[name], reports[name])


@pytest.mark.parametrize("seed", SEEDS)
def test_ck_agrees_on_a_random_layout(reports, seed):
    assert_agrees(RANDOM[seed], reports[seed])


@pytest.mark.parametrize("name", [*GALLERY, *SEEDS])
def test_our_timed_kernel_has_the_loads_and_stores_of_ck_s(reports, worker, name):
    layout, kernel = (GALLERY | RANDOM)[name], reports[name].kernel
    if reports[name].passed:
        theirs = {op: widths(kernel.instructions, op) for op in ("load", "store")}
        assert our_widths(worker, layout, CLANG_22 * layout.target.needs_newer_clang) == theirs


def test_one_ck_has_one_order_and_it_shows_just_where_the_two_differ(reports):
    orders = set()
    for seed, layout in RANDOM.items():
        is_monotonic = (np.diff(layout.traversal.registers[:, 0]) > 0).all()  # of the snake
        order = reports[seed].window.order
        assert (order == "indistinguishable") == is_monotonic
        orders.add(order)
    assert orders in ({"indistinguishable", "row-major"}, {"indistinguishable", "snake"})


def test_the_random_layouts_are_varied():
    layouts = RANDOM.values()
    assert {each.traversal.scalar_per_vector for each in layouts} >= {1, 2, 4, 8}
    assert {each.traversal.vector_dim_y for each in layouts} == {0, 1, 2}
    assert {len(each.encoding.hs) for each in layouts} == {1, 2, 3}
    assert {len(each.encoding.ps) for each in layouts} == {1, 2}
    assert any(each.distribution.num_replicas > 1 for each in layouts)
    assert any(each.distribution.holes.any() for each in layouts)
