import io

import pytest

from benchmarks.hard_inputs import PAST_A_LIMIT, SHAPES, row
from cktile_engine import (
    Document,
    Encoding,
    InputError,
    Layout,
    TileDistribution,
    read_source,
    resolve,
)
from cktile_engine.document.storage import read_document
from cktile_engine.findings import Span


@pytest.mark.parametrize("case", PAST_A_LIMIT)
@pytest.mark.slow
def test_the_limit_is_named(case):
    text, limit, suffix = PAST_A_LIMIT[case]
    try:
        said = resolve(read_document(io.BytesIO(text.encode()), suffix)).findings[0].message
    except InputError as refusal:
        said = str(refusal)
    assert limit in said


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.slow
def test_a_long_source_stays_within_the_steps(shape):
    reading = read_source(SHAPES[shape](400))
    found = [*reading.findings, *(each for entry in reading.entries for each in entry.findings)]
    assert reading.entries
    assert "limit" not in {finding.code for finding in found}


@pytest.mark.parametrize("make", [Layout, TileDistribution])
@pytest.mark.parametrize("dims", [1, 250])
def test_a_huge_encoding_is_refused_before_any_array(make, dims):
    with pytest.raises(InputError, match=r"limit of 2\^22"):
        make(Encoding([], [[64, *[1 << 60] * dims]], [[1]], [[0]], [1], [1]))


def test_a_huge_parameter_is_refused():
    (finding,) = resolve(Document(row("k"), {"k": "1+" * (3 << 20)})).findings
    assert "limit of 4 MiB" in finding.message


def test_a_reading_past_the_limit_gives_the_same_again():
    source = "constexpr int f() { for(;;); }" + row("f()", "Endless") + row(8, "After")
    first = read_source(source).entries
    assert [entry.findings[0].code for entry in first] == ["limit", "limit"]
    assert read_source(source).entries == first


def test_a_crowded_scope_follows_the_parameters():
    crowd = "static_assert(true); if constexpr(false) {}" * 40
    source = f"auto f() {{ {crowd} static_assert(k < 4); if constexpr(k) {{ on; }} {row()} }}"
    arm = Span(source.index("{ on"), source.index("on; }") + 5)
    for k, codes in ((0, []), (8, ["static-assert"])):
        (entry,) = read_source(source, {"k": str(k)}).entries
        assert [finding.code for finding in entry.findings] == codes
        assert [parameter.key for parameter in entry.parameters] == ["k"]
        assert entry.branches[arm] is bool(k)


def test_each_use_takes_the_latest_of_many_definitions():
    source = "".join(f"constexpr int k = {k}; {row('k')}" for k in range(1, 9))
    assert [entry.encoding.hs[0][1] for entry in read_source(source).entries] == [*range(1, 9)]
