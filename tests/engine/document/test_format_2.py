"""Every version must open `format-2.cktile`, and read the same from it."""

import io
import tomllib
from pathlib import Path

import pytest

from cktile_engine import resolve_path
from cktile_engine.document import captured
from cktile_engine.document.model import StageSettings, StageSpec
from cktile_engine.document.storage import read_document, write_document

DATA = (Path(__file__).parent / "format-2.cktile").read_bytes()
FIELDS = tomllib.loads(DATA.decode())
STAGES, CAPTURE = FIELDS["stages"], FIELDS["capture"]
COMPILED = STAGES[1]["compiled"]
TABLES = {
    StageSpec: STAGES,
    StageSettings: [stage.get("settings", {}) for stage in STAGES],
    captured.CompiledStage: [COMPILED],
    captured.Site: COMPILED["sites"],
    captured.Maker: [COMPILED["layout_from"]],
    captured.Capture: [CAPTURE],
    captured.Resources: [CAPTURE["resources"]],
    captured.Unread: CAPTURE["unread"],
    captured.Stray: CAPTURE["strays"],
}


def opened(data=DATA):
    return read_document(io.BytesIO(data), "a.cktile")


@pytest.mark.parametrize("struct", TABLES, ids=lambda struct: struct.__name__)
def test_the_fixture_has_every_field(struct):
    present = {key for table in TABLES[struct] for key in table}
    assert set(struct.__struct_encode_fields__) - present == set(), "add it to the fixture"


def test_it_means_what_it_always_did():
    document = opened()
    path = resolve_path(document).path
    assert [stage.name for stage in path] == ["load", "write", "read", "direct", "multiply"]
    assert (document.spec().name, document.capture.resources.lds_bytes) == ("read", 16512)
    tensor = path["load"].layout.tensor
    assert (tensor.lengths, tensor.strides, tensor.origin) == ((100, 200), (1, 128), (8, 16))
    assert (path["write"].base, path["write"].descriptor.offset_at([2, 3])) == (128, 2 * 66 + 3)
    assert path.arrival("read").verdict == "same"
    assert path["direct"].layout.encoding.x_lengths == (64, 32)
    assert str(document.spec("write").compiled.layout_from.at) == "policy.hpp:3"


def test_saving_loses_no_key_here_or_on_windows():
    assert tomllib.loads(write_document(opened()).decode()) == FIELDS
    assert opened(b"\xef\xbb\xbf" + DATA.replace(b"\n", b"\r\n")) == opened()
