"""CK's own headers, from the folder that CK_ROOT names. `.ci/run` fetches them.

`real_policies.jsonl` has what the compiler made of some of their functions, and `census.jsonl`
every place that spells an encoding out. `benchmarks/census.py` writes `census_values.jsonl`.
"""

import json
import os
import random
import re
from collections import defaultdict
from pathlib import Path

import numpy as np
import pytest

from cktile_engine import read_source
from cktile_engine.findings import has_errors
from tests.engine.cpp.mutation import assert_explained, mutated
from tests.reference.rows import assert_array, each_row
from tests.support import SAMPLES

CK = Path(os.environ.get("CK_ROOT", ""))
PIPELINES = "include/ck_tile/ops/gemm/pipeline"
pytestmark = pytest.mark.skipif(
    not (CK / PIPELINES).is_dir(), reason="needs CK's headers in CK_ROOT"
)


def rows(name):
    return [json.loads(line) for line in (SAMPLES / name).read_text().splitlines()]


def read(file, params):
    given = {
        k: value if isinstance(value, str) else json.dumps(value) for k, value in params.items()
    }
    return read_source((CK / file).read_text(), given)


@pytest.mark.parametrize("row", rows("real_policies.jsonl"), ids=lambda row: row["id"])
def test_a_real_policy_gives_the_compiler_s_encoding(row):
    (entry,) = (e for e in read(row["file"], row["params"]).entries if e.line == row["line"])
    assert (entry.live, entry.encoding.to_dict()) == (True, row["encoding"])


def test_every_encoding_of_the_census_is_found():
    lines = defaultdict(set)
    for row in rows("census.jsonl"):
        if row["class"] != "library_generic":
            lines[row["file"]].add(row["line"])
    found = {file: {entry.line for entry in read(file, {}).entries} for file in lines}
    assert sum(len(lines[file] & found[file]) for file in lines) == 263


@each_row("descriptors", prefix="lds_")
def test_the_gemm_policies_lds_descriptors_match_ck(row):
    expect, is_xor = row["expect"], "xor" in row["id"]
    policy = "universal_pipeline_ag_bg_cr" if is_xor else "pipeline_agmem_bgmem_creg_v1_default"
    params = {
        "Problem::BlockGemmShape::kM": expect["lengths"][0],
        "Problem::BlockGemmShape::kK": expect["lengths"][1],
        "Problem::ADataType": "half_t",
        "is_a_load_tr<Problem>": False,
        "GetSmemPackA<Problem>()": 8,
        "KPack": 8,
    }
    descriptors = read(f"{PIPELINES}/gemm_{policy}_policy.hpp", params).descriptors
    (entry,) = (
        e for e in descriptors if e.name == "MakeALdsBlockDescriptor" and e.live and not e.is_part
    )
    assert entry.findings == ()
    assert [each.length for each in entry.descriptor.guarantees] == expect["vector_lengths"]
    indices = np.moveaxis(np.indices(expect["lengths"]), 0, -1)
    assert_array(entry.descriptor.calculate_offset(indices), expect, "offsets")


FOUND = list(map(json.loads, (SAMPLES.parent / "census_values.jsonl").read_text().splitlines()))


def entry_for(row):
    source = (CK / row["file"]).read_text()
    reading = read_source(source, row["values"], row["target"], line=row["line"])
    return (reading.entries if row["kind"] == "encoding" else reading.descriptors)[0]


def test_the_census_evaluates_once_its_open_names_have_values():
    census = [
        (r["file"], r["line"]) for r in rows("census.jsonl") if r["class"] != "library_generic"
    ]
    assert [(r["file"], r["line"]) for r in FOUND if r["kind"] == "encoding"] == census
    never_live = 0
    for row in FOUND:
        entry = entry_for(row)
        if entry.why_dead == "#if 0 is false":
            never_live += 1
            continue
        assert entry.live, row
        assert entry.encoding or entry.descriptor, row
        assert not has_errors(entry.findings), row
        assert not any(parameter.reason for parameter in entry.parameters), row
    assert never_live == 5


def test_every_lds_descriptor_function_is_listed():
    listed = {(row["file"], entry_for(row).name) for row in FOUND if row["kind"] == "descriptor"}
    defined = {
        (path.relative_to(CK).as_posix(), name)
        for path in (CK / "include/ck_tile").rglob("*.hpp")
        for name in re.findall(r"auto\s+(Make\w*Lds\w*Desc\w*)\s*\(", path.read_text())
    }
    # The first is under `#if 0`, and the others give a distribution.
    assert sorted(name for _, name in defined - listed) == [
        "MakeBLdsBlockDescriptor",
        *["MakeLSEDLdsReadBlockDescriptor"] * 2,
    ]


@pytest.mark.parametrize("seed", range(4))
def test_damaged_headers_give_findings_and_never_a_traceback(seed):
    rng = random.Random(seed)
    for row in rng.sample(FOUND, 25):
        lines = (CK / row["file"]).read_text().splitlines(keepends=True)
        near = "".join(lines[max(row["line"] - 60, 0) : row["line"] + 25])
        for _ in range(4):
            assert_explained(mutated(near, rng), row["values"])


def test_every_function_of_the_census_keeps_a_whole_encoding():
    firsts = {(r["file"], entry_for(r).name): r for r in FOUND if r["kind"] == "encoding"}
    for (file, name), row in firsts.items():
        entries = read_source((CK / file).read_text(), row["values"], row["target"]).entries
        live = [each for each in entries if each.name == name and each.function and each.live]
        assert not live or not all(each.is_part or each.is_discarded for each in live), row
