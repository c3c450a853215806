"""The exchange against the rules as AMD's sources state them, and the traits against real CK."""

import random

import numpy as np
import pytest

from cktile_engine import Encoding, InputError, TileDistribution
from cktile_engine.hardware.dtypes import DTYPES
from cktile_engine.hardware.transposing_reads import transposing_read, transposing_read_of
from cktile_engine.tile.algebra import assemble
from cktile_engine.tile.encoding import DimId
from cktile_engine.tile.transposing import (
    Misfit,
    delivered_by_transposing_read,
    window_for_transposing_read,
)
from tests.engine.cpp.comparison import Case, compiled, disagreement
from tests.support import needs_real_ck

# The lane, among 16, from which lane i gets slot j.
SOURCES = {
    ("gfx950", 16): lambda i, j: 4 * j + i // 4,
    ("gfx950", 8): lambda i, j: 2 * j + i // 8,
    ("gfx950", 4): lambda _, j: j,
    ("gfx1250", 16): lambda i, j: i - i % 8 + j,
    ("gfx1250", 8): lambda i, j: 4 * (i // 8) + j % 4 + 8 * (j // 4),
}
HALF = transposing_read("gfx950", 16)


def random_operand(rng, read):
    outer = [rng.choices([1, 2, 3], k=rng.randint(0, 2)) for _ in range(2)]
    owners = [[], [], []]
    for major, lengths in enumerate([[2], *outer]):
        for minor in range(len(lengths)):
            rng.choice(owners[: 2 + bool(major)]).append(DimId(major, minor))
    waves, lanes, ys = owners
    ps = [p for p in (waves, [*lanes, DimId(1, len(outer[0]))]) if p]
    hs = [[*outer[0], rng.choice(read.groups)], [*outer[1], read.run]]
    return assemble([[2], *hs], ps, [*ys, DimId(2, len(outer[1]))])


def spoilt(rng, encoding):
    """With two owners exchanged, or one length doubled. CK may still take the result."""
    rhs = [list(row) for row in encoding.rhs]
    dims = [claim.dim for claim in encoding.claims]
    first, second = rng.sample([at for at, dim in enumerate(dims) if dim.major], 2)
    if rng.random() < 0.3:
        rhs[dims[first].major][dims[first].minor] *= 2
    else:
        dims[first], dims[second] = dims[second], dims[first]
    taken = iter(dims)
    return assemble(rhs, [[next(taken) for _ in parts] for parts in encoding.ps], list(taken))


@pytest.mark.parametrize(("target", "bits"), SOURCES)
def test_exchanging_what_the_window_fetches_gives_the_operand(target, bits):
    read, rng = transposing_read(target, bits), random.Random(bits)
    lane, slot = np.indices((16, read.run))
    sources = SOURCES[target, bits](lane, slot)
    assert (read.source_lanes == sources).all()
    for _ in range(30):
        operand = random_operand(rng, read)
        window = window_for_transposing_read(operand, read)
        fetched, held = (
            TileDistribution(each).coords.reshape(operand.num_threads // 16, 16, -1, read.run, 2)
            for each in (window, operand)
        )
        dealt = fetched.swapaxes(1, 2)[:, :, sources, lane % read.run].swapaxes(1, 2)
        assert (dealt[..., ::-1] == held).all()
        assert delivered_by_transposing_read(window, read) == operand


def spelled(encoding):
    def written(items):
        if items and isinstance(items[0], list):
            return f"tuple<{', '.join(map(written, items))}>"
        return f"sequence<{', '.join(map(str, items))}>"

    return f"tile_distribution_encoding<{', '.join(map(written, encoding.to_dict().values()))}>"


@needs_real_ck
def test_real_ck_takes_and_rejects_the_same_encodings_and_gives_the_same_results():
    rng, cases, expected = random.Random(0), [], []
    for dtype, bits in [("half_t", 16), ("fp8_t", 8)] * 8:
        read = transposing_read("gfx950", bits)
        operand = random_operand(rng, read)
        for trait, ours, sound in (
            ("Input", window_for_transposing_read, operand),
            ("Output", delivered_by_transposing_read, window_for_transposing_read(operand, read)),
        ):
            for given in (sound, spoilt(rng, sound)):
                before = f"using Given = {spelled(given)};"
                try:
                    wanted = ours(given, read)
                except Misfit:
                    turned = "true" if trait == "Input" else "false"
                    check = f"DefaultTranspose<{dtype}>::ValidationTraits<Given, {turned}>::value"
                    cases, expected = [*cases, Case(before, check)], [*expected, 0]
                else:
                    result = f"{trait}TileDistributionTraits<Given, {dtype}>::TransposedDstrEncode"
                    case = Case(before, f"std::is_same_v<{result}, {spelled(wanted)}>")
                    assert disagreement(case, 1) is None
                    cases, expected = [*cases, case], [*expected, 1]
    assert expected.count(0) > 20
    assert compiled(cases, "gfx942") == expected


@pytest.mark.parametrize(
    ("window", "rule", "words"),
    [
        (Encoding([], [[64, 4]], [[1]], [[0]], [1], [1]), 1, "has 1 X dim"),
        (
            Encoding([], [[4, 4], [4, 4]], [[1, 1, 2]], [[0, 1, 0]], [2], [1]),
            2,
            r"X1 must end in .*\[1, 4, 4\], but are \[4, 4\]",
        ),
        (
            Encoding([], [[4, 4], [1, 4, 4]], [[1, 2, 2, 1]], [[0, 0, 1, 1]], [2], [2]),
            3,
            "the lane, must end in",
        ),
        (
            Encoding([], [[2, 4, 4], [1, 4, 4]], [[1, 2, 1, 2]], [[1, 0, 2, 1]], [2, 1], [2, 0]),
            4,
            "the last Y dim",
        ),
    ],
)
def test_a_rejection_names_the_rule_and_an_encoding_that_keeps_it(window, rule, words):
    with pytest.raises(Misfit, match=f"rule {rule} of 4: .*{words}") as caught:
        delivered_by_transposing_read(window, HALF)
    nearest = caught.value.nearest
    assert (nearest is None) == (rule == 1)
    if nearest:
        assert (nearest.x_lengths, nearest.p_lengths) == (window.x_lengths, window.p_lengths)
        assert delivered_by_transposing_read(nearest, HALF).x_lengths == window.x_lengths[::-1]
        assert caught.value.is_same_layout == (rule != 3)


def test_every_fix_that_is_offered_is_taken():
    rng, offered = random.Random(1), 0
    for _ in range(200):
        given = spoilt(rng, random_operand(rng, HALF))
        try:
            window_for_transposing_read(given, HALF)
        except Misfit as misfit:
            nearest = misfit.nearest
        else:
            continue
        if nearest:
            offered += 1
            assert (nearest.x_lengths, nearest.num_lanes) == (given.x_lengths, given.num_lanes)
            window = window_for_transposing_read(nearest, HALF)
            assert TileDistribution(window).num_held == np.prod(given.x_lengths)
    assert offered > 50


@pytest.mark.parametrize("dtype", ["fp32", "pk_fp6x16", "pk_int4"])
def test_other_types_have_no_transposing_read(dtype):
    with pytest.raises(InputError, match="transposing read"):
        transposing_read_of("gfx950", DTYPES[dtype])
