"""Finds values under which each encoding and LDS descriptor of CK's headers evaluates.

    CK_ROOT=... python benchmarks/census.py

The search is seeded. It gives values only to the open names that the reader asks for, never to what
it cannot follow, and changes them at random until the entry is live and has no error. The values
show that the code is read; they are not CK's tunings. They are saved for a test to replay.
"""

import json
import os
import random
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from cktile_engine.catalogue.patterns import Raking
from cktile_engine.cpp.parameters import LAYOUT_TAGS, Parameter, Wanted, with_warp_gemms_merged
from cktile_engine.cpp.reader import Entry, read_source
from cktile_engine.findings import Severity

TESTS = Path(__file__).parent.parent / "tests/engine/cpp"
TRIES, RESTART_EVERY = 3000, 150
TARGETS = ("gfx942", "gfx950", "gfx1100", "gfx1201")
LDS_FUNCTION = re.compile(r"Make\w*Lds\w*Desc\w*")
WARP_GEMMS = [
    f"WarpGemmMfmaF16F16F32{s}" for s in ("M16N16K16", "M32N32K8", "M16N16K32", "M32N32K16")
]
CHOICES = {
    Wanted.NUMBER: ["1", "2", "3", "0", "96", *(str(1 << power) for power in range(11))],
    Wanted.BOOL: ["true", "false"],
    Wanted.WARP_GEMM: WARP_GEMMS,
    Wanted.ENCODING: [f"{name}::CWarpDstrEncoding" for name in WARP_GEMMS[:2]],
    Wanted.SEQUENCE: ["sequence<1>", *(f"sequence<{a}, {b}>" for a in range(3) for b in range(3))],
}
# Where to start, by a name's look. Any start would do, but take longer.
FIRST_NUMBERS = {
    r"BlockSize": "256",
    r"Groups|Block$.*Impl|Impl::k\w+Block": "1",
    r"(?i)warps|wave|warpperblock|at<[12]>|repeat|iter|prefetch": "2",
    r"(?i)warptile|xdl|lane": "16",
    r"(?i)vec|pack|align": "8",
}


@dataclass(frozen=True)
class Trial:
    values: dict[str, str]
    target: str
    entry: Entry | None = None
    options: dict[str, list[str]] | None = None

    @property
    def evaluates(self) -> bool:
        entry = self.entry
        if not entry or not entry.live or any(f.code == "unsupported" for f in entry.findings):
            return False
        if encoding := entry.encoding:
            return all(length > 0 for row in (encoding.rs, *encoding.hs) for length in row)
        return entry.descriptor is not None

    @property
    def errors(self) -> list[str]:
        findings = self.entry.findings if self.entry else ()
        return [each.message for each in findings if each.severity is Severity.ERROR]

    @property
    def score(self) -> tuple[bool, bool, bool, int]:
        entry = self.entry
        has_value = bool(entry and (entry.encoding or entry.descriptor))
        return self.evaluates, has_value, bool(entry and entry.live), -len(self.errors)


def options_for(parameter: Parameter) -> list[str]:
    name = parameter.name
    if parameter.choices and parameter.choices != LAYOUT_TAGS:
        return [*parameter.choices, parameter.choices[0].split("::")[0] + "::Another"]
    if parameter.kind is Wanted.NUMBER:
        first = next((n for look, n in FIRST_NUMBERS.items() if re.search(look, name)), "128")
        return [first, *CHOICES[Wanted.NUMBER]]
    if parameter.kind is not Wanted.TYPE:
        return CHOICES[parameter.kind]
    if LDS_FUNCTION.search(name):
        return ["make_naive_tensor_descriptor_packed(make_tuple(64, 64))"]
    if "Pattern" in name:
        return list(Raking)
    return list(LAYOUT_TAGS) if "Layout" in name else ["half_t", "float", "fp8_t", "pk_int4_t"]


def complete(source: str, line: int, trial: Trial, *, is_descriptor: bool) -> Trial:
    """Answers what the reader asks until it asks no more, and keeps only the values in use."""
    values = dict(trial.values)
    while True:
        reading = read_source(source, values, trial.target, line=line)
        entry = (reading.descriptors if is_descriptor else reading.entries)[0]
        asked = [each for each in with_warp_gemms_merged(entry.parameters) if not each.reason]
        missing = [each for each in asked if each.is_missing and each.name not in values]
        if not missing:
            break
        values |= {each.name: options_for(each)[0] for each in missing}
    # A type with a default is a policy or the like, for which no data type can stand in.
    asked = [each for each in asked if not (each.default and each.kind is Wanted.TYPE)]
    options = {each.key or each.name: options_for(each) for each in asked}
    macros = [each.name for each in reading.macros]
    if entry.why_dead.startswith("#"):
        macros += re.findall(r"\b[A-Z][A-Z0-9_]+\b", entry.why_dead)
    options |= {name: ["0", "1"] for name in macros}
    return Trial({k: v for k, v in values.items() if k in options}, trial.target, entry, options)


def search(source: str, line: int, seed: str, *, is_descriptor: bool) -> Trial:
    rng, start = random.Random(seed), Trial({}, TARGETS[0])
    best = current = start = complete(source, line, start, is_descriptor=is_descriptor)
    for attempt in range(TRIES):
        if (best.evaluates and not best.errors) or is_never_live(best):
            break
        current = start if attempt % RESTART_EVERY == 0 else current
        options, values = current.options or {}, dict(current.values)
        for name in rng.sample(sorted(options), min(len(options), rng.choice([1, 1, 2, 3]))):
            values[name] = rng.choice(options[name])
        target = rng.choice(TARGETS) if rng.random() < 0.05 else current.target
        changed = replace(current, values=values, target=target)
        changed = complete(source, line, changed, is_descriptor=is_descriptor)
        current = changed if changed.score >= current.score else current
        best = current if current.score > best.score else best
    return best


def is_never_live(trial: Trial) -> bool:
    return trial.entry is not None and trial.entry.why_dead in ("#if 0 is false", "#if 1 is true")


def places(root: Path) -> Iterator[tuple[str, str, int]]:
    for text in (TESTS / "samples/census.jsonl").read_text().splitlines():
        if (row := json.loads(text))["class"] != "library_generic":
            yield "encoding", row["file"], row["line"]
    for path in sorted((root / "include/ck_tile").rglob("*.hpp")):
        if LDS_FUNCTION.search(source := path.read_text()):
            for entry in read_source(source).descriptors:
                if LDS_FUNCTION.fullmatch(entry.name):
                    yield "descriptor", path.relative_to(root).as_posix(), entry.line


def main() -> None:
    root, rows = Path(os.environ["CK_ROOT"]), []
    for kind, file, line in places(root):
        source = (root / file).read_text()
        found = search(source, line, f"{file}:{line}", is_descriptor=kind == "descriptor")
        result = "never live" if is_never_live(found) else "fails"
        result = ("has an error" if found.errors else "sound") if found.evaluates else result
        if result != "sound" and found.entry:
            why = found.entry.why_dead or "; ".join(found.errors)
            print(f"{Path(file).name}:{line} {result}: {why}", flush=True)
        place = {"kind": kind, "file": file, "line": line}
        rows.append(place | {"result": result, "target": found.target, "values": found.values})
    for kind in ("encoding", "descriptor"):
        results = [row["result"] for row in rows if row["kind"] == kind]
        counts = ", ".join(
            f"{results.count(each)} {each}" for each in sorted(set(map(str, results)))
        )
        print(f"{len(results)} {kind}s: {counts}")
    (TESTS / "census_values.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))


if __name__ == "__main__":
    main()
