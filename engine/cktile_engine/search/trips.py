"""A trip through LDS (one write and its reads), and the result of applying a cure to it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Generic, TypeVar

from cktile_engine.access.lds_schemes import LdsBuffer
from cktile_engine.access.wave_blocks import WaveBlocks
from cktile_engine.analysis.banks import LdsCost
from cktile_engine.findings import Finding, InputError, Severity, has_errors
from cktile_engine.hardware.occupancy import blocks_by_registers
from cktile_engine.hardware.targets import Target
from cktile_engine.path.data_path import DataPath
from cktile_engine.path.stage import Stage, StageRole
from cktile_engine.search.writers import Writer


@dataclass(frozen=True, eq=False)
class LdsTrip:
    """A stage that writes LDS, with all the stages that read its buffer."""

    path: DataPath
    name: str  # of the write

    @property
    def write(self) -> Stage:
        return self.path[self.name]

    @cached_property
    def reads(self) -> list[Stage]:
        return [stage for stage in self.path.users(self.name) if stage.role.reads_lds]

    @property
    def stages(self) -> list[Stage]:
        return [self.write, *self.reads]

    @cached_property
    def feeders(self) -> list[Stage]:
        """The stages from a global load to the write, if only they use its encoding."""
        chain = [self.write]
        while chain[0].role in (StageRole.LDS_WRITE, StageRole.REGISTERS):
            source = next(iter(self.path.sources(chain[0].name)), None)
            if not (source and source.layout and source.held == self.write.held):
                return []
            if len(self.path.users(source.name)) > 1:
                return []
            chain.insert(0, source)
        return chain if chain[0].role is StageRole.GLOBAL_LOAD else []

    @property
    def load(self) -> Stage | None:
        """The global load that a cure may change."""
        return self.feeders[0] if self.feeders else None

    @property
    def costs(self) -> list[LdsCost]:
        """The known LDS costs of the stages, starting with the write's."""
        return [stage.lds_cost for stage in self.stages if stage.lds_cost]

    @property
    def cycles(self) -> int:
        return sum(cost.total_cycles for cost in self.costs)

    @property
    def conflict_cycles(self) -> int:
        return sum(cost.total_conflict_cycles for cost in self.costs)

    @property
    def is_misplaced(self) -> bool:
        """Whether the lanes of a direct-to-LDS load land elsewhere than its descriptor says."""
        return any(each.code == "async-lds-ignored" for each in self.path.findings(self.name))

    @property
    def n_bytes(self) -> int:
        assert self.write.buffer
        return self.write.buffer.n_bytes

    @property
    def target(self) -> Target:
        assert self.write.layout
        return self.write.layout.target

    @property
    def blocks(self) -> int:
        """Resident blocks per CU, limited by the path's LDS and a compiled kernel's registers."""
        by_lds, compiled = self.target.blocks_by_lds(self.path.lds_bytes), self.write.compiled
        if not (compiled and compiled.vgprs):
            return by_lds
        threads = self.write.held.encoding.num_threads
        return min(by_lds, blocks_by_registers(self.target.name, compiled.vgprs, threads))


@dataclass(frozen=True, eq=False)
class PathCure:
    before: LdsTrip
    after: LdsTrip
    writer: Writer | None  # the new layout of the load and of all `feeders`
    buffer: LdsBuffer | None
    views: dict[str, LdsBuffer]  # the new buffer, as each read sees it
    blocks: WaveBlocks | None = field(default=None, kw_only=True)  # for a direct-to-LDS load

    @property
    def extra_bytes(self) -> int:
        """The extra LDS that the cure needs, which is negative if it saves LDS."""
        return self.after.n_bytes - self.before.n_bytes

    @property
    def coalescing_gain(self) -> float:
        """The increase in the fraction of fetched bytes that the load uses."""
        old, new = (trip.load and trip.load.coalescing for trip in (self.before, self.after))
        return new.used - old.used if old and new else 0

    @property
    def rank(self) -> tuple[float, ...]:
        """Lower is better. Among equals, wider accesses come first, and then the smaller change."""
        after, changes = self.after, bool(self.writer) + bool(self.buffer)
        instructions = sum(cost.instructions for cost in after.costs)
        merits = after.cycles, self.extra_bytes, -after.blocks, -self.coalescing_gain
        return *merits, instructions, changes


_Cure_co = TypeVar("_Cure_co", bound=PathCure, covariant=True)


@dataclass(frozen=True, eq=False)
class PathCures(Generic[_Cure_co]):
    present: LdsTrip
    cures: Sequence[_Cure_co] = ()  # the best first
    obstacle: str = ""  # why nothing was tried, or no other buffer


def find_trip(path: DataPath, stage: str | None = None) -> LdsTrip:
    if stage is not None:
        if (write := path.lds_trip(stage)[0]) is None:
            raise InputError(
                f"{stage} does not write or read LDS, and does not lead to a stage that does"
            )
        return LdsTrip(path, write.name)
    if not (trips := [LdsTrip(path, each.name) for each in path if each.role.writes_lds]):
        raise InputError("no stage of this path writes LDS")
    return max(
        trips, key=lambda trip: (trip.is_misplaced, trip.conflict_cycles * path.repeats(trip.name))
    )


def trip_on_show(path: DataPath, stage: str) -> LdsTrip:
    """The stage's own trip, or the costliest one if it has none or only that one has conflicts."""
    costliest, write = find_trip(path), path.lds_trip(stage)[0]
    own = LdsTrip(path, write.name) if write else costliest
    return (
        costliest
        if costliest.conflict_cycles and not (own.conflict_cycles or own.is_misplaced)
        else own
    )


def is_sound(before: LdsTrip, after: LdsTrip) -> bool:
    """Whether a cure is safe: it fixes a misplaced load, or else changes no arrival."""
    if not before.is_misplaced:
        return _is_harmless(before.path, after.path)
    return not any(has_errors(after.path.findings(each.name)) for each in after.stages)


def _is_harmless(before: DataPath, after: DataPath) -> bool:
    """Whether every element arrives as before, and no stage gains an error or a warning."""
    for name in (stage.name for stage in before):
        old, new = (path.arrival(name) for path in (before, after))
        if (old and (old.verdict, old.axes)) != (new and (new.verdict, new.axes)):
            return False
        if serious_codes(after.findings(name)) - serious_codes(before.findings(name)):
            return False
    return True


def serious_codes(findings: Iterable[Finding]) -> set[str]:
    """The codes of errors and warnings, plus misalignment, which makes the cycles unknown."""
    found = (f for f in findings if f.severity is not Severity.NOTE or f.code == "lds-misaligned")
    return {finding.code for finding in found}
