"""The command line and the window resolve a document alike, and flags beat the document."""

import pytest

from cktile_engine import Document, Settings, resolve
from cktile_engine.document import Choice
from cktile_engine.document.storage import write_document
from tests.support import SAMPLES, spell

ROWS = spell("", "64 | 8", "1", "0", "2", "0")
WIDE = """
constexpr auto MakeWide() {
    return make_naive_tensor_descriptor(
        make_tuple(64, 8), make_tuple(64, 1), number<8>{}, number<1>{});
}
"""


@pytest.fixture
def saved(tmp_path):
    def save(document):
        (path := tmp_path / "a.cktile").write_bytes(write_document(document))
        return path

    return save


@pytest.mark.parametrize("is_apart", [False, True])
def test_the_flag_gives_the_findings_that_the_document_s_buffer_does(
    cli, saved, tmp_path, is_apart
):
    (rows := tmp_path / "rows.hpp").write_text(ROWS + WIDE)
    (wide := tmp_path / "wide.hpp").write_text(WIDE)
    flagged = cli("inspect", rows, "--lds-descriptor", wide if is_apart else rows, "--json").json
    assert (
        flagged
        == cli("inspect", saved(Document(ROWS + WIDE, lds=Choice("MakeWide"))), "--json").json
    )
    assert "lds-conflict" in [finding["code"] for finding in flagged["findings"]]


def test_lds_strides_beat_the_document_s_descriptor(cli, saved):
    path = saved(Document(ROWS + WIDE, lds=Choice("MakeWide")))
    lds = cli("inspect", path, "--lds-strides", "8,1", "--json").json["lds"]
    assert (lds["strides"], lds["write"]["ways"]) == ([8, 1], 1)


def test_a_descriptor_beats_the_document_s_lds_strides(cli, saved):
    path = saved(Document(ROWS + WIDE, settings=Settings(lds_strides=(8, 1))))
    lds = cli("inspect", path, "--lds-descriptor", path, "--json").json["lds"]
    assert (lds["strides"], lds["write"]["ways"]) == (None, 8)


def test_a_saved_choice_in_a_dead_branch_opens_but_a_dead_line_does_not(cli, saved):
    source = (SAMPLES / "if_constexpr_chain.hpp").read_text()
    document = Document(source, {"Cols": 512}, encoding=Choice("MakeRowLayout", 0))
    path, shown = saved(document), resolve(document)
    run = cli("inspect", path, "--json")
    assert (run.status, run.json["line"], run.json["x_lengths"]) == (0, shown.entry.line, [512])
    dead = cli("inspect", f"{path}:{shown.reading.entries[0].line}", "--json")
    assert (dead.status, dead.json["findings"][0]["code"]) == (1, "dead-branch")
