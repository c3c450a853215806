"""A captured kernel in words: what costs most, what it takes, and where each stage comes from."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from cktile_engine.document import PathResolution
from cktile_engine.document.captured import RUN_TIME_STRIDES, Capture, Maker, Site
from cktile_engine.findings import Finding, Severity, note, warning
from cktile_engine.hardware.memory_instructions import moved_by
from cktile_engine.hardware.occupancy import Occupancy, occupancy
from cktile_engine.path.data_path import DataPath
from cktile_engine.reports.phrases import occupancy_text
from cktile_engine.wording import count, listing, point, sentence, shape, size

_MOST_FILES_NAMED = 3
_WRONG_DATA_WARNINGS = ("async-offset-not-packed", "offset-splits-pack", "store-emits-nothing")
_SLOW_NOTES = ("lds-conflict", "uncoalesced", "lds-misaligned")


class Concern(NamedTuple):
    finding: Finding
    stage: str | None  # None for the kernel as a whole
    in_loop: bool
    cycles: float  # a rough count of the cycles that one block loses per iteration

    @property
    def matters(self) -> bool:
        return self.finding.severity is not Severity.NOTE or self.finding.code in _SLOW_NOTES

    @property
    def subject(self) -> str:
        return (self.stage or "The kernel") + ", in the loop" * self.in_loop


def ranked(resolved: PathResolution) -> list[Concern]:
    """All findings, ranked: data corruption, slow code in loops, other slow code, and notes."""
    found = [
        Concern(each, spec.name, in_loop, _cycles_lost(resolved, spec.name, each))
        for spec in resolved.document.stages
        for in_loop in [is_in_loop(resolved, spec.name)]
        for each in resolved.own_findings(spec.name)
    ]
    found += capture_concerns(capture := resolved.document.capture)
    threads = count_threads(resolved.path) or 0
    if capture and capture.resources and threads > (most := capture.resources.most_threads):
        message = f"The layouts need {threads} threads, but the kernel's launch bounds allow {most}"
        found.append(Concern(warning("launch-bounds", message), None, True, float("inf")))

    def rank(each: Concern) -> tuple[float, ...]:
        is_error = each.finding.severity is Severity.ERROR
        spoils_data = each.finding.code in _WRONG_DATA_WARNINGS
        return not is_error, not spoils_data, not each.matters, not each.in_loop, -each.cycles

    return sorted(found, key=rank)


def nothing_found(resolved: PathResolution) -> str:
    path = resolved.path
    unknown = sum(not path.arrival(each.name) for each in path if each.role.num_inputs)
    but = f", but {count(unknown, 'link')} could not be followed" * bool(unknown)
    return f"Nothing wrong or slow was found{but}"


def is_in_loop(resolved: PathResolution, name: str) -> bool:
    """Whether the stage runs in a loop. A cast or a slice does if its consumer does."""
    if (facts := resolved.document.spec(name).compiled) is None:
        return False
    users = () if facts.sites else resolved.path.users(name)
    return bool(facts.calls_in_loop) or any(is_in_loop(resolved, each.name) for each in users)


def capture_concerns(capture: Capture | None) -> Iterator[Concern]:
    if capture is None:
        return
    for each in capture.unread:
        message = f"The {each.op} at {place_text(each.sites)} is not read, because {each.reason}"
        in_loop = any(site.calls_in_loop for site in each.sites)
        yield Concern(warning("access-unread", message), None, in_loop, 0)
    if (resources := capture.resources) and resources.spilled_vgprs and resources.scratch_bytes:
        spills = [each for each in capture.strays if each.is_spill]
        total = sum(each.count for each in spills)
        inside = sum(each.count for each in spills if each.in_loop)
        finding = warning(
            "spills",
            f"{count(resources.spilled_vgprs, 'VGPR')} spill to scratch memory, with "
            f"{count(total, 'instruction')}, {inside} of them in a loop",
            fix="Use a smaller tile or more waves, or allow fewer blocks per CU.",
        )
        yield Concern(finding, None, bool(inside), float("inf"))
    yield from (
        Concern(note("capture", each.rstrip(".")), None, False, 0) for each in capture.notes
    )


def sources_changed(changed: Sequence[str]) -> Finding | None:
    if not changed:
        return None
    named = [*changed[:_MOST_FILES_NAMED]]
    named += [count(len(changed) - len(named), "more file")] * (len(changed) > len(named))
    message = f"{listing(named)} {'have' if len(changed) > 1 else 'has'} changed since the capture"
    return warning("sources-changed", message, fix="Compile the kernel again.")


def count_threads(path: DataPath) -> int | None:
    return max((each.layout.encoding.num_threads for each in path if each.layout), default=None)


def occupancy_of(resolved: PathResolution) -> Occupancy | None:
    capture, threads = resolved.document.capture, count_threads(resolved.path)
    if not (capture and capture.resources and threads):
        return None
    return occupancy(capture.target, capture.resources.vgprs, threads, capture.resources.lds_bytes)


def resource_phrases(resolved: PathResolution) -> list[str]:
    """Describe the resources of the kernel as compiled, ignoring later edits."""
    capture = resolved.document.capture
    assert capture
    phrases = [capture.target, count(count_threads(resolved.path) or 0, "thread")]
    if (used := capture.resources) is None:
        return [*phrases, "instructions not known yet"]
    spills = count(used.spilled_vgprs, "VGPR") + " spilled" if used.spilled_vgprs else "no spills"
    phrases += [count(used.vgprs, "VGPR"), f"{size(used.lds_bytes)} of LDS", spills]
    return phrases + [f"{size(used.scratch_bytes)} of scratch"] * bool(used.scratch_bytes)


def kernel_rows(resolved: PathResolution) -> Iterator[tuple[str, str]]:
    capture = resolved.document.capture
    assert capture
    yield "Kernel", f"{capture.kernel}: {', '.join(resource_phrases(resolved))}"
    if found := occupancy_of(resolved):
        yield "Occupancy", occupancy_text(found)
    host = f" on {capture.host}" if capture.host else ""
    yield "Compiled", f"{capture.source}, with {capture.compiler}{host}. Nothing ran on a GPU."
    if edited := what_ifs(resolved):
        yield "What-if", f"{listing(edited)}: edited since, so the instructions are predicted"
    if strays := [
        f"{each.count} × {each.instruction}"
        + (" for spills" if each.is_spill else f" at {each.at}" if each.at else "")
        + ", in a loop" * each.in_loop
        for each in capture.strays
    ]:
        yield "In no stage", "\n".join(strays)


def what_ifs(resolved: PathResolution) -> list[str]:
    is_captured = resolved.document.capture is not None
    return [each.name for each in resolved.path if is_captured and not each.is_as_compiled]


def assumptions(resolved: PathResolution, name: str) -> Iterator[str]:
    stage, facts = resolved.path[name], resolved.document.spec(name).compiled
    for each in facts.assumed if facts else ():
        if each == RUN_TIME_STRIDES and stage.layout:
            tensor = stage.layout.tensor
            each += f", here {shape(tensor.lengths)} with strides {point(tensor.strides)}"
        yield each


def origin_rows(resolved: PathResolution, name: str) -> Iterator[tuple[str, str]]:
    """Where a captured stage is in the kernel's source, and what the compiler made of it."""
    if (facts := resolved.document.spec(name).compiled) is None:
        return
    if not facts.sites:
        yield "Called", f"nowhere: this {facts.op} is inferred from the neighbouring stages"
        return
    yield from (("Layout", _maker_text(each)) for each in [facts.layout_from] if each)
    yield from (("Buffer", _maker_text(each)) for each in [facts.buffer_from] if each)
    yield "Called", "\n".join(f"{calls_text(each)} at {each.stack[0]}" for each in facts.sites)
    yield "Stack", "\n".join(f"{each.function}, {each}" for each in main_site(facts.sites).stack)
    if facts.instructions:
        yield "Compiled to", counts_text(facts.instructions) + _shortfall(resolved, name)
    if facts.bases:
        yield "In LDS", f"at byte {listing(map(str, facts.bases))} of {facts.array or 'an array'}"
    yield from (("Assumed", sentence(each)) for each in assumptions(resolved, name))


def main_site(sites: Sequence[Site]) -> Site:
    return max(sites, key=lambda each: bool(each.calls_in_loop))


def place_text(sites: Sequence[Site]) -> str:
    return str(main_site(sites).stack[0]) if sites and main_site(sites).stack else ""


def calls_text(site: Site) -> str:
    inside = site.calls_in_loop
    where = " in a loop" if inside == site.calls else f", {inside} in a loop," * bool(inside)
    return count(site.calls, "call") + where


def counts_text(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{number} × {name}" for name, number in counts.items())


def _maker_text(maker: Maker) -> str:
    return f"{maker.at.function}, {maker.at}"


def _shortfall(resolved: PathResolution, name: str) -> str:
    """Explain missing instructions: the compiler drops repeated and unused reads."""
    stage, facts = resolved.path[name], resolved.document.spec(name).compiled
    if not (facts and stage.layout and stage.accesses and stage.is_as_compiled):
        return ""
    moves = ((moved_by(each), number) for each, number in facts.instructions.items())
    moved = sum(each.bytes_per_access * each.accesses * number for each, number in moves if each)
    asked = facts.calls * stage.layout.dtype.bytes_of(stage.layout.encoding.thread_buffer_size)
    return f", which move {moved} B of a thread's {asked} B" * (moved < asked)


def _cycles_lost(resolved: PathResolution, name: str, finding: Finding) -> float:
    """Estimate the cycles lost, counting a needlessly fetched cache line as one cycle."""
    stage, facts = resolved.path[name], resolved.document.spec(name).compiled
    times: float = resolved.path.repeats(name)
    if facts and facts.sites and stage.layout:
        # A window of one wave is used by every wave.
        waves = (count_threads(resolved.path) or 1) / stage.layout.encoding.num_threads
        times = waves * (facts.calls_in_loop or facts.calls) / len(stage.origins)
    if finding.code == "lds-conflict" and stage.lds_cost:
        return times * stage.lds_cost.total_conflict_cycles
    if finding.code == "uncoalesced" and stage.coalescing:
        return times * (stage.coalescing.lines - stage.coalescing.fewest_lines)
    return 0
