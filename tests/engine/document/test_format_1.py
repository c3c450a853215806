"""Every version must open `format-1.cktile`, and read the same from it."""

import io
import tomllib
from pathlib import Path

import pytest

from cktile_engine import Document, InputError, Order, Settings, resolve
from cktile_engine.document import Choice, Run
from cktile_engine.document.storage import read_document, write_document
from cktile_viz.runs import report_of

DATA = (Path(__file__).parent / "format-1.cktile").read_bytes()
FIELDS = tomllib.loads(DATA.decode())
TABLES = {
    "document": (Document, FIELDS),
    "settings": (Settings, FIELDS["settings"]),
    "encoding": (Choice, FIELDS["encoding"]),
    "lds": (Choice, FIELDS["lds"]),
    "runs": (Run, FIELDS["runs"][0]),
}


def opened(data=DATA):
    return read_document(io.BytesIO(data), "a.cktile")


@pytest.mark.parametrize("table", TABLES)
def test_the_fixture_has_every_field(table):
    struct, fields = TABLES[table]
    saved = set(struct.__struct_encode_fields__) - {"lds_from", "default_dtype", "role"}
    saved -= {"sources", "stages", "stage", "capture", "swizzle"}  # format 2
    assert saved - set(fields) == set(), "add it to the fixture"


def test_a_descriptor_from_another_file_is_no_key_of_it():
    with pytest.raises(InputError, match="unknown field `lds_from`"):
        opened(b'format = 1\nsource = ""\n[lds_from]\nsource = ""')


def test_it_means_what_it_always_did():
    document = opened()
    assert document.title == "Every field"
    assert document.parameters == {"DataType": "dtype", "kIsWide": False, "kNarrow": 2}
    settled = {
        "dtype": "bf16",
        "target": "gfx90a",
        "order": Order.ROW_MAJOR,
        "contiguous_dim": 0,
        "lengths": (10, 100),
        "strides": (1, 16),
        "origin": (2, 0),
        "vector_length": 2,
        "vector_stride": 1,
        "pad": True,
        "lds_strides": (1, 4),
        "linear_dims": (1, 0),
    }
    assert {name: getattr(document.settings, name) for name in settled} == settled
    layout = resolve(document).layout
    assert layout.encoding.hs == ((1, 2), (64,))
    assert layout.lds_descriptor.calculate_offset((1, 3)) == 75
    (run,) = document.runs
    assert (run.pinned, report_of(run).backend, report_of(run).passed) == (True, "host", True)


def test_it_survives_saving_here_and_on_windows():
    assert opened(write_document(opened())) == opened()
    assert opened(b"\xef\xbb\xbf" + DATA.replace(b"\n", b"\r\n")) == opened()


@pytest.mark.parametrize("key", ["title", "dtype", "ordinal", "pinned", "[lds"])
def test_a_mistyped_key_is_named(key):
    with pytest.raises(InputError, match=f"unknown field `{key.lstrip('[')}x`"):
        opened(DATA.replace(f"\n{key}".encode(), f"\n{key}x".encode(), 1))
