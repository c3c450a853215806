"""The reader is right or refuses. `CKTILE_SEEDS=50` compares on that many seeds instead of one."""

import json
import os

import pytest

from cktile_engine.cpp.text.macros import predefined
from cktile_engine.hardware.targets import get_target
from tests.engine.cpp.comparison import Case, cases, compiled, disagreement, entry_for
from tests.engine.cpp.random_programs import KINDS, random_cases
from tests.support import SAMPLES, needs_compiler, needs_real_ck

SEEDS = range(int(os.environ.get("CKTILE_SEEDS", "1")))
RECORDED = [json.loads(line) for line in (SAMPLES / "expressions.jsonl").read_text().splitlines()]


def assert_agreement(all_cases, values):
    problems = [disagreement(case, value) for case, value in zip(all_cases, values, strict=True)]
    assert not any(problems), "\n".join(filter(None, problems))


@pytest.mark.parametrize(
    ("name", "target"),
    [
        pytest.param("language_cases.txt", None, marks=needs_compiler),
        pytest.param("corner_cases.txt", None, marks=needs_compiler),
        pytest.param("ck_cases.txt", "gfx942", marks=needs_real_ck),
    ],
)
def test_written_cases(name, target):
    written = cases(name)
    values = compiled(written, target)
    assert None not in values, written[values.index(None)]
    assert_agreement(written, values)


@pytest.mark.parametrize("row", RECORDED, ids=lambda row: row["id"])
def test_recorded_cases(row):
    items = (f"sequence<{row['expressions']}>::at({i})" for i in range(len(row["values"])))
    assert_agreement(
        [Case(row["declarations"], x, row["may_refuse"]) for x in items], row["values"]
    )


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize(
    ("kind", "target"),
    [
        *(pytest.param(kind, None, marks=needs_compiler) for kind in KINDS),
        pytest.param("arithmetic", "gfx942", marks=needs_real_ck),
    ],
)
def test_random_programs(kind, target, seed):
    made = random_cases(kind, seed, 200, with_ck=bool(target))
    pairs = zip(made, compiled(made, target), strict=True)
    valid = {case: value for case, value in pairs if value is not None and is_fair(case)}
    assert_agreement(valid, valid.values())
    # Refusing everything would be no way to pass.
    answered = sum(entry_for(case.before, case.expression).encoding is not None for case in valid)
    assert answered > max(0.9 * len(valid), 20)


def is_fair(case):
    """C++ allows a division by zero in `sizeof` and `decltype`, but the reader reports it."""
    codes = {finding.code for finding in entry_for(case.before, case.expression).findings}
    is_unevaluated = "decltype" in case.before or str(case).count("sizeof") > 1
    return not (is_unevaluated and codes & {"division-by-zero", "overflow"})


@needs_compiler
def test_what_does_not_compile_fails():
    written = cases("assertion_cases.txt")
    for case, value in zip(written, compiled(written), strict=True):
        findings = entry_for(case.before, case.expression).findings
        codes = {finding.code for finding in findings} - {"type-differs"}
        assert codes <= {"static-assert", "division-by-zero"}, (case.expression, findings)
        assert bool(codes) == (value is None), (case.expression, findings)


@needs_real_ck
@pytest.mark.parametrize("target", ["gfx90a", "gfx1201"])
def test_the_macros_are_those_of_a_device_compile(target):
    built_in, defaults = predefined(get_target(target))
    # CK of November 2025 lacks the one for RDNA 4.
    names = [name for name in built_in | defaults if name != "__gfx120__"]
    names += ["__gfx9__", "__gfx94__", "__gfx11__", "__gfx12__", "__CUDA_ARCH__", "_MSC_VER"]
    tests = [f"defined({name})" for name in names]
    numbers = (built_in | defaults).items()
    tests += [f"{name} == {value}" for name, value in numbers if name in defaults or value != "1"]
    made = [
        Case(f"#if {test}\nconstexpr int a = 1;\n#else\nconstexpr int a = 2;\n#endif", "a")
        for test in tests
    ]
    for case, value in zip(made, compiled(made, target), strict=True):
        entry = entry_for(case.before, "a", target)
        assert (entry.encoding.hs[0][1], entry.findings) == (value, ()), case
