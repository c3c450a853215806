import dataclasses
import io
import re

import pytest

from cktile_engine import ck, resolve
from cktile_engine.document import read_document
from tests.support import ROOT, needs_compiler


def page(name):
    return (ROOT / "docs" / name).read_text()


def blocks(name, language):
    return re.findall(rf"```{language}\n(.*?)```", page(name), re.DOTALL)


@pytest.mark.parametrize(
    "name", ["ck-api.md", "analyses.md", pytest.param("architecture.md", marks=needs_compiler)]
)
def test_the_python_examples_run(name):
    examples = blocks(name, "python")
    assert examples
    exec("\n".join(examples), {})


@pytest.mark.parametrize(("language", "suffix"), [("toml", ".cktile"), ("json", ".json")])
def test_the_example_documents_open(language, suffix):
    (text,) = blocks("documents.md", language)
    assert resolve(read_document(io.BytesIO(text.encode()), suffix)).layout.encoding.hs == (
        (64, 8),
    )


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
    assert len(codes) > 40
    assert {code for code in codes if f"`{code}`" not in page("encodings.md")} == set()
