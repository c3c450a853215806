"""CK's own headers, from the folder that CK_ROOT names. `.ci/run` fetches them.

`real_policies.jsonl` has what the compiler made of some of their functions, and `census.jsonl`
every place that spells an encoding out.
"""

import json
import os
from collections import defaultdict
from pathlib import Path

import numpy as np
import pytest

from cktile_engine import read_source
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
