"""Rows computed by real CK. CKTILE_REFERENCE_DIR names another folder of the same files."""

import hashlib
import json
import os
from pathlib import Path

import numpy as np
import pytest

from cktile_engine.ck import make_naive_tensor_descriptor, make_naive_tensor_descriptor_packed

FOLDER = Path(os.environ.get("CKTILE_REFERENCE_DIR") or Path(__file__).parent / "data")


def each_row(name, prefix="", **wanted):
    rows = map(json.loads, (FOLDER / f"{name}.jsonl").read_text().splitlines())
    chosen = [row for row in rows if wanted.items() <= row.items() and row["id"].startswith(prefix)]
    return pytest.mark.parametrize("row", chosen, ids=[row["id"] for row in chosen])


def plain(value):
    return json.loads(json.dumps(value, default=np.ndarray.tolist))


def assert_array(actual, row, name):
    if name in row:
        assert np.ravel(actual).tolist() == np.ravel(row[name]).tolist()
    digest = hashlib.sha256(np.ascontiguousarray(actual, "<i4").tobytes()).hexdigest()
    assert digest == row[f"{name}_sha256"]


def descriptor_of(tensor, static=False):
    if tensor.get("packed"):
        return make_naive_tensor_descriptor_packed(
            tensor["lengths"],
            tensor["guaranteed_vector_length"],
            static=tensor.get("static_lengths", static),
        )
    return make_naive_tensor_descriptor(
        tensor["lengths"],
        tensor["strides"],
        tensor["guaranteed_vector_length"],
        tensor["guaranteed_vector_stride"],
    )
