import dataclasses
import io
import re
import shlex

import pytest

import cktile_engine
import cktile_gpu
from cktile_engine import ck, resolve, resolve_path
from cktile_engine.document.storage import read_document
from cktile_viz.cli import main
from tests.support import ROOT, needs_compiler, needs_qt


def page(name):
    return (ROOT / "docs" / name).read_text()


def blocks(name, language):
    return re.findall(rf"```{language}\n(.*?)```", page(name), re.DOTALL)


def runs_anywhere(command):
    """The others need a card, a server, or files of the reader's own, or have their own test."""
    return not re.search(
        r"\bbench\b|doctor|--measure|--remote|\.hpp|--ck-include|install|completion|\|", command
    )


PAGES = sorted(path.name for path in (ROOT / "docs").glob("*.md"))
LINES = (line for name in PAGES for block in blocks(name, "sh") for line in block.splitlines())
COMMANDS = [line for line in LINES if line.startswith("cktile-viz ") and runs_anywhere(line)]


@needs_qt
@needs_compiler
@pytest.mark.parametrize("command", COMMANDS)
def test_the_commands_run(command, tmp_path, monkeypatch, capfd):
    words = shlex.split(command.partition(">")[0], comments=True)[1:]
    monkeypatch.chdir(tmp_path)
    with pytest.raises(SystemExit) as stop:
        main(words)
    out, err = capfd.readouterr()
    if stop.value.code == 3:
        pytest.skip(err)
    assert (stop.value.code, bool(out)) == (0, True), err


@pytest.mark.parametrize(
    "path",
    [ROOT / "README.md", *(ROOT / "docs" / name for name in PAGES)],
    ids=lambda path: path.name,
)
def test_the_links_lead_somewhere(path):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", path.read_text()):
        linked = path.parent / (target or path.name)
        assert linked.exists(), target
        titles = re.findall(r"^#+ (.*)", linked.read_text(), re.MULTILINE) if anchor else [""]
        assert anchor in [re.sub(r"[^\w -]", "", t.lower()).replace(" ", "-") for t in titles]


def test_the_readme_lists_every_page_and_the_api_page_every_public_name():
    assert set(re.findall(r"docs/([\w-]+\.md)", (ROOT / "README.md").read_text())) == set(PAGES)
    public = {*cktile_engine.__all__, *cktile_engine.advice.__all__, *cktile_gpu.__all__}
    assert public - set(re.findall(r"\w+", page("python.md"))) == set()


@needs_compiler
@pytest.mark.parametrize("name", [name for name in PAGES if blocks(name, "python")])
def test_the_python_examples_run(name):
    exec("\n".join(blocks(name, "python")), {})


@pytest.mark.parametrize(("language", "suffix"), [("toml", ".cktile"), ("json", ".json")])
def test_the_example_documents_open(language, suffix):
    texts = blocks("documents.md", language)
    layout, *paths = (read_document(io.BytesIO(text.encode()), suffix) for text in texts)
    assert resolve(layout).layout.encoding.hs == ((64, 8),)
    assert [resolve_path(each).path.verdict for each in paths] == ["same"] * (language == "toml")


def test_the_header_map_names_all_of_ck_and_nothing_that_is_not_there():
    python_column = " ".join(re.findall(r"^\|.*\|(.*)\|$", page("ck-api.md"), re.MULTILINE))
    named = set(re.findall(r"`(\w+)`", python_column))
    classes = [each for each in vars(ck).values() if dataclasses.is_dataclass(each)]
    members = {name for each in classes for name in (*dir(each), *each.__dataclass_fields__)}
    assert set(ck.__all__) - named == {
        "make_static_tile_distribution",
        "InputError",
        "FindingWarning",
    }
    assert named - members - set(vars(ck)) == set()


def test_every_finding_is_documented():
    source = "".join(
        path.read_text()
        for path in (*ROOT.glob("engine/**/*.py"), *ROOT.glob("cktile_viz/**/*.py"))
    )
    codes = re.findall(r'\b(?:error|warning|note|CppError)\(\s*"([a-z-]+)"', source)
    documented = page("encodings.md") + page("paths.md") + page("kernels.md")
    assert len(codes) > 40
    assert {code for code in codes if f"`{code}`" not in documented} == set()
