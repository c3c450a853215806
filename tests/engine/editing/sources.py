"""Documents to edit."""

import json
import os
from pathlib import Path

from cktile_engine import Document
from cktile_engine.document import Choice
from tests.support import SAMPLES

CK = Path(os.environ.get("CK_ROOT", ""))
_EXPECTED = json.loads((SAMPLES / "expected.json").read_text())
GOOD_SAMPLES = [name for name, answer in _EXPECTED.items() if "encodings" in answer]
REAL_POLICIES = list(map(json.loads, (SAMPLES / "real_policies.jsonl").read_text().splitlines()))


def sample(name):
    return Document((SAMPLES / name).read_bytes().decode(), _as_text(_EXPECTED[name]["params"]))


def real_policy(row):
    source, parameters = (CK / row["file"]).read_text(), _as_text(row["params"])
    (entry,) = (e for e in Document(source, parameters).read().entries if e.line == row["line"])
    return Document(source, parameters, encoding=Choice(entry.name, entry.ordinal))


def _as_text(params):
    return {
        k: value if isinstance(value, str) else json.dumps(value) for k, value in params.items()
    }
