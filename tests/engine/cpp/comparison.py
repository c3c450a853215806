"""Asks a real compiler and the reader for the values of the same constant expressions."""

import re
import subprocess
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from cktile_engine import read_source
from cktile_gpu import Toolchain
from cktile_gpu.real_ck.toolchain import find_compiler
from tests.support import spell

_REFUSALS = ("unsupported", "open-name", "preprocessor")
_HEADERS = "algorithm array bit climits concepts cstdint limits numeric tuple type_traits utility"


class Case(NamedTuple):
    before: str
    expression: str
    may_be_refused: bool = False

    def __str__(self):
        return f"{self.before} => {self.expression}".strip()


def cases(name):
    """The file has declarations, and then `=>` and expressions with `;;` between them."""
    text = re.sub(r"(?m)^# .*\n", "", Path(__file__).with_name(name).read_text())
    return [
        Case(before.strip(), expression.strip(" ?"), expression.strip().startswith("?"))
        for before, expressions in re.findall(r"(?s)(.*?)(?<!<)=> ([^\n]*)", text)
        for expression in expressions.split(";;")
    ]


def entry_for(before, expression, target="gfx942", **given):
    source = f"{before}\n{spell('', '64, @', '1', '0', '1', '1').replace('E', 'Shown')}"
    reading = read_source(source.replace("@", f"({expression})"), given, target)
    entry = next(each for each in reading.entries if each.name == "Shown")
    return replace(entry, findings=reading.findings + entry.findings)


def value_of(before, expression, **given):
    entry = entry_for(before, expression, **given)
    assert entry.encoding, entry.findings
    return entry.encoding.hs[0][1]


def disagreement(case, value):
    """What is wrong with the reader's answer, if anything is."""
    entry = entry_for(case.before, case.expression)
    codes = {finding.code for finding in entry.findings}
    if entry.encoding and "preprocessor" not in codes:
        found = entry.encoding.hs[0][1]
        is_right = found == value and "static-assert" not in codes
        return None if is_right else f"{case}\n  is {value}, not {found} {codes}"
    is_refused = case.may_be_refused and not codes.isdisjoint(_REFUSALS)
    return None if is_refused else f"{case}\n  is {value}, but {entry.findings[0].message}"


def compiled(all_cases, target=None):
    """Each value, or None if the case does not compile. With a target, CK is there too.

    The values are read from the compiler's complaints about an undefined template, so that one
    run answers for all cases, whichever of them are wrong.
    """
    lines = [f"#include <{header}>" for header in _HEADERS.split()]
    command = ["c++", "-std=c++20", "-w", "-fno-diagnostics-show-caret", "-x", "c++"]
    if target:
        command = [*find_compiler(Toolchain()).for_target(target), "-xhip", "--cuda-device-only"]
        lines.append('#include "ck_tile/core.hpp"\nusing namespace ck_tile;')
    lines.append("template <int Case, long Value> struct Answer;")
    for index, (before, expression, _) in enumerate(all_cases):
        question = f"Answer<{index}, static_cast<long>({expression})> answer;"
        question = f"__device__ void ask() {{ {question} }}" if target else question
        lines.append(f'#line 1 "case{index}"\nnamespace case{index} {{\n{before}\n{question} }}')
        lines += (f"#undef {macro}" for macro in re.findall(r"#define (\w+)", before))
    text = "\n".join(lines)
    run = subprocess.run(
        [*command, "-fsyntax-only", "-"], input=text, text=True, capture_output=True
    )
    values, broken = {}, set()
    for line in run.stderr.splitlines():
        answer = re.search(r"error: .*?Answer<(\d+), (-?\d+)L?>", line)
        if answer:
            values[int(answer[1])] = int(answer[2])
        elif place := re.match(r"case(\d+):[\d:]+ +(error|required|note: in inst)", line):
            broken.add(int(place[1]))
    assert values, run.stderr[:2000]
    return [None if index in broken else values.get(index) for index in range(len(all_cases))]
