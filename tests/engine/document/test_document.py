import io
import json

import pytest

from cktile_engine import InputError, resolve
from cktile_engine.document.storage import read_document
from tests.support import GEMM_A, spell

SOURCE = "// café\n" + spell("1", "kM / 32, 4, 8 | 8, 8", "1 | 1, 2", "1 | 2, 0", "1, 2", "0, 1")
TOML = f"format = 1\nsource = '''\n{SOURCE}\n'''\n[parameters]\nkM = 64\n"
JSON = json.dumps(GEMM_A.to_dict(), indent=2)


def encoding_in(data, name):
    return resolve(read_document(io.BytesIO(data), name)).entry.encoding


@pytest.mark.parametrize(
    ("text", "name"),
    [
        (SOURCE.replace("kM", "64"), "a.hpp"),
        (TOML, "a.cktile"),
        (TOML, ""),
        (JSON, "a.json"),
        (JSON, ""),
    ],
)
@pytest.mark.parametrize(
    ("newline", "codec"),
    [("\n", "utf-8"), ("\r\n", "utf-8-sig"), ("\r", "utf-8"), ("\n", "cp1252")],
)
def test_a_file_reads_the_same_however_it_was_saved(text, name, newline, codec):
    assert encoding_in(text.replace("\n", newline).encode(codec), name) == GEMM_A


@pytest.mark.parametrize(
    ("data", "name", "words"),
    [
        (SOURCE.encode("utf-16"), "a.hpp", "UTF-16"),
        (b" " * (5 << 20), "a.hpp", "4 MiB"),
        (TOML.replace("format = 1", "format = 3").encode(), "a.cktile", "has format 3"),
        (TOML.replace("format = 1", "format = true").encode(), "a.cktile", "has format True"),
        (b"", "a.cktile", "no format line"),
        (TOML.encode() + b"[settings]\ndtpye = 'fp8'", "a.cktile", "dtpye"),
        (TOML[:40].encode(), "a.cktile", "not a valid"),
        (JSON.replace("ys_minor", "y_minor").encode(), "a.json", "y_minor"),
        (JSON[:50].encode(), "a.json", "truncated"),
    ],
    ids=lambda value: str(value)[:16],
)
def test_unreadable_files_name_their_cause(data, name, words):
    with pytest.raises(InputError, match=words):
        read_document(io.BytesIO(data), name)
