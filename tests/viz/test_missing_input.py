"""On the command line, an answer with a missing input is absent or marked."""

import pytest
from msgspec.structs import replace

from cktile_engine.document import Choice
from cktile_engine.document.storage import write_document
from cktile_viz.gallery import gallery_document

LDS = """
constexpr auto MakeLds()
{
    return make_naive_tensor_descriptor(make_tuple(ROWS, 64), make_tuple(64 + PAD, 1), 8, 1);
}
"""
UNUSABLE = {
    "open name": LDS.replace("ROWS", "64"),
    "too small": LDS.replace("ROWS", "8").replace("PAD", "0"),
    "error": LDS.replace("ROWS", "64").replace("PAD", "1 / 0"),
    "gone": "",
}


def document_in(folder, more="", **changes):
    example = gallery_document("gemm-a")
    document = replace(example, source=example.source + more, **changes)
    (file := folder / "a.cktile").write_bytes(write_document(document))
    return file


@pytest.fixture(params=UNUSABLE)
def file(request, tmp_path):
    return document_in(tmp_path, UNUSABLE[request.param], lds=Choice("MakeLds"))


def test_inspect_says_nothing_of_a_buffer_that_cannot_be_used(cli, file):
    status, out, _ = cli("inspect", file)
    assert (status, "LDS write" in out, "not known, since" in out) == (1, False, True)
    report = cli("inspect", file, "--json", "--arrays").json
    assert (report["lds"], report["banks"], report["x_lengths"]) == (None, None, [64, 64])
    assert "lds-conflict" not in [each["code"] for each in report["findings"]]


@pytest.mark.parametrize(
    "command",
    [
        "swizzle",
        "verify --op lds",
        "bench",
        "compile",
        "suggest --reader gallery:gemm-a",
        "render --view banks -o banks.svg",
    ],
)
def test_what_depends_on_the_buffer_gives_only_findings(cli, file, command, monkeypatch):
    monkeypatch.chdir(file.parent)
    run = cli(*command.split(), file, "--json")
    assert (run.status, list(run.json)) == (1, ["findings"])


def test_suggest_answers_without_the_buffer_but_fails(cli, file):
    run = cli("suggest", file, "--json")
    assert (run.status, "error:" in run.err, len(run.json["candidates"])) == (1, True, 5)


def test_suggest_takes_a_descriptor_in_place_of_the_buffer(cli, file, tmp_path):
    (lds := tmp_path / "lds.hpp").write_text(LDS.replace("ROWS", "64").replace("PAD", "8"))
    run = cli("suggest", file, "--reader", "gallery:gemm-a", "--lds-descriptor", lds)
    assert (run.status, "error:" in run.err) == (0, False)


def test_a_sweep_fails_until_the_buffer_has_its_values(cli, tmp_path):
    file = document_in(tmp_path, UNUSABLE["open name"], lds=Choice("MakeLds"))
    assert cli("sweep", file, "--over", "kK=64").status == 1
    assert cli("sweep", file, "--over", "PAD=0,8").status == 0


@pytest.mark.parametrize("command", ["inspect", "export", "swizzle", "sweep --over kK=32,64"])
def test_a_choice_that_names_nothing_is_an_error(cli, tmp_path, command):
    run = cli(*command.split(), document_in(tmp_path, encoding=Choice("BTile")))
    assert run.status == 1
    assert "The chosen encoding, BTile, is not in the source" in run.out + run.err


def test_a_mistyped_value_is_reported_beside_a_descriptor_or_a_reader(cli, tmp_path):
    (lds := tmp_path / "lds.hpp").write_text(UNUSABLE["open name"])
    reader = document_in(tmp_path, UNUSABLE["open name"])
    for command, *other in (
        ["inspect", "--lds-descriptor", lds],
        ["inspect", "--reader", reader],
        ["compare", reader],
    ):
        run = cli(command, "gallery:gemm-a", *other, "--set", "PAD=8", "--set", "km=8", "--json")
        unused = [f["message"] for f in run.json["findings"] if f["code"] == "unused-parameter"]
        assert [message.split()[1] for message in unused] == ["km"]
