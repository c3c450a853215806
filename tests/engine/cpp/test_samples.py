import json
import random

import pytest

from cktile_engine import Document, read_source, resolve
from tests.support import SAMPLES

EXPECTED = json.loads((SAMPLES / "expected.json").read_text())
GOOD = [name for name, answer in EXPECTED.items() if "encodings" in answer]


def text_of(name):
    return (SAMPLES / name).read_bytes().decode()


def as_text(params):
    return {
        k: value if isinstance(value, str) else json.dumps(value) for k, value in params.items()
    }


@pytest.mark.parametrize("name", GOOD)
def test_samples_give_the_compiler_s_encodings(name):
    answer = EXPECTED[name]
    for params in (answer["params"], answer.get("params_resolved", answer["params"])):
        entries = read_source(text_of(name), as_text(params)).entries
        assert [entry.encoding.to_dict() for entry in entries if entry.live] == answer["encodings"]


@pytest.mark.parametrize("name", GOOD)
def test_exactly_the_names_that_matter_are_asked_for(name):
    params, given = as_text(EXPECTED[name]["params"]), {}
    while needs := {n for entry in read_source(text_of(name), given).entries for n in entry.needs}:
        given |= {need: params[need] for need in needs}
    assert given == params


@pytest.mark.parametrize(
    ("name", "severity", "words"),
    [
        ("error_h_used_twice.hpp", "error", "(major 1, minor 1) is used by both P0 and Y1"),
        ("error_minor_out_of_range.hpp", "error", "Y1 has minor 2, but major 2 has only 2 dims"),
        ("error_y_points_at_r.hpp", "error", "Y0 points at R (major 0)"),
        ("error_y_length_mismatch.hpp", "error", "Y major has 2 entries and Y minor has 3"),
        ("error_division_gives_zero.hpp", "error", "kSteps is 0 because 16 / 32 truncates"),
        ("error_five_arguments.hpp", "error", "6 are needed; the R lengths are missing"),
        ("error_missing_tuple.hpp", "error", "P major must be a tuple of sequences, not a bare"),
        ("error_unclosed.hpp", "error", "tile_distribution_encoding on line 1 is never closed"),
        ("warning_h_unused.hpp", "warning", "(major 1, minor 0), of length 2, is used by no P"),
    ],
)
def test_mistakes_are_explained_and_placed(name, severity, words):
    (finding,) = read_source(text_of(name)).entries[0].findings
    assert finding.severity == severity
    assert words in finding.message
    assert finding.span is not None


@pytest.mark.parametrize("name", EXPECTED)
@pytest.mark.slow
def test_half_typed_text_always_gives_a_layout_or_an_error(name):
    text, params = text_of(name), as_text(EXPECTED[name].get("params", {}))
    rng = random.Random(name)
    scraps = [*"<>(){}[],;:#'\"\\0-/", "::", "if constexpr", "template", "struct", "...", "1<<31"]
    for _ in range(60):
        start = rng.randrange(len(text))
        end = rng.choice([start, start + 1, start + rng.randrange(30), len(text)])
        edited = text[:start] + rng.choice(["", rng.choice(scraps)]) + text[end:]
        resolution = resolve(Document(edited, params))
        assert resolution.layout or resolution.findings[0].severity == "error", edited
