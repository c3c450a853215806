"""Damaging C++ as typing does, and what must hold of the result."""

import re

from cktile_engine import read_source
from cktile_engine.findings import has_errors

SCRAPS = [*"<>(){}[],;:#'\"\\0-/=&*.\n", "::", "...", "<>", "()", "++", "-1", "1<<31"]
SCRAPS += ["if constexpr", "template", "struct", "for", "case", "requires", "operator", "return"]


def mutated(text, rng):
    words = re.findall(r"\w+|\s+|.", text)
    for _ in range(rng.choice([1, 1, 2, 3])):
        start = rng.randrange(len(words))
        end = start + rng.choice([0, 0, 1, 1, 1, rng.randrange(9), len(words)])
        words[start:end] = [rng.choice(["", rng.choice(words), rng.choice(SCRAPS)])]
    return "".join(words)


def assert_explained(source, parameters):
    reading = read_source(source, parameters)
    for entry in (*reading.entries, *reading.descriptors):
        has_value = entry.encoding or entry.descriptor
        assert has_value or entry.live is False or has_errors(entry.findings), source
