"""A `DataPath` links stages, places their LDS buffers, and follows every element along.

Here a wave writes a tile by rows, and reads it back by columns:

>>> from cktile_engine import Encoding, Layout
>>> rows = Layout(Encoding([], [[64], [64]], [[1]], [[0]], [2], [0]))
>>> columns = Layout(Encoding([], [[64], [64]], [[2]], [[0]], [1], [0]))
>>> path = DataPath([
...     Stage("load", "global-load", rows),
...     Stage("write", "lds-write", rows, ["load"]),
...     Stage("read", "lds-read", columns, ["write"]),
... ])
>>> path.arrival("read").verdict.value, path["write"].lds_cost.ways, path.lds_bytes
('same', 8, 8192)
"""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from itertools import combinations
from math import prod
from typing import Any, NamedTuple

import numpy as np

from cktile_engine import limits
from cktile_engine.access.transfer import fits_in
from cktile_engine.findings import Finding, InputError, error, note, warning, worst_first
from cktile_engine.hardware.targets import WIDEST_ACCESS_BYTES
from cktile_engine.path.arrival import Arrival, Verdict, axis_orders, written_places
from cktile_engine.path.links import (
    Link,
    check_lds_stage,
    follow,
    misfit_in_buffer,
    wrong_kind_of_input,
)
from cktile_engine.path.multiply import instruction_of, instructions_per_wave
from cktile_engine.path.stage import Stage, StageRole
from cktile_engine.tile.descriptor import TensorDescriptor
from cktile_engine.tile.digits import Ints
from cktile_engine.tile.transposing import Misfit, window_for_transposing_read
from cktile_engine.wording import a_or_an, count, sentence, shape, size

_RAW_ASYNC_RANK = 3  # issues × waves × lanes


class Instructions(NamedTuple):
    number: int
    mnemonic: str


class DataPath:
    """Stages, each after its inputs. A stage that does not fit gets a finding; the rest still work.

    What `before` has worked out for the stages that did not change is used again.
    """

    def __init__(self, stages: Iterable[Stage], before: "DataPath | None" = None) -> None:
        self._asked = asked = list(stages)
        check_names([stage.name for stage in asked])
        self._stages: dict[str, Stage] = {}
        self._faults: dict[str, list[Finding]] = {}  # that keep a stage from being followed
        self._upstream = _upstream(asked)
        self._first_multiply = _first_multiplies(asked)
        for stage in asked:
            self._faults[stage.name] = faults = list(self._input_faults(stage))
            settled = self._settled(stage, faults)
            old = before._stages.get(stage.name) if before else None
            self._stages[stage.name] = old if old and old == settled else settled
        self._links: dict[str, Link] = {}
        self._own: dict[str, tuple[Finding, ...]] = {}
        if before:
            self._take_over(before)

    def __iter__(self) -> Iterator[Stage]:
        return iter(self._stages.values())

    def __len__(self) -> int:
        return len(self._stages)

    def __getitem__(self, name: str) -> Stage:
        if name not in self._stages:
            raise no_such_stage(name, self._stages)
        return self._stages[name]

    def with_changes(self, changes: Mapping[str, Mapping[str, Any]]) -> "DataPath":
        """A copy with some fields of some stages changed. Defaults are filled in again."""
        return DataPath((replace(s, **changes.get(s.name, {})) for s in self._asked), self)

    def sources(self, name: str) -> list[Stage]:
        """The inputs of the stage that exist."""
        return [self[each] for each in self[name].inputs if each in self._upstream[name]]

    def users(self, name: str) -> list[Stage]:
        return [
            stage for stage in self if name in stage.inputs and name in self._upstream[stage.name]
        ]

    def upstream(self, name: str) -> set[str]:
        """The names of the stage and of all that lead to it."""
        return self._upstream[self[name].name] | {name}

    def arrival(self, name: str) -> Arrival | None:
        """What arrives at the stage.

        None if it has no inputs, or if its findings prevent tracing.
        """
        return self._link(name).arrival

    def link_findings(self, name: str) -> tuple[Finding, ...]:
        """The subset of `findings` that concerns the link into the stage."""
        return *self._faults[name], *self._link(name).findings

    def findings(self, name: str) -> tuple[Finding, ...]:
        """Findings about the link into the stage and its use of LDS, not its layout alone."""
        if name not in self._own:
            self._own[name] = tuple(check_lds_stage(self[name]))
        found = *self.link_findings(name), *self._own[name]
        return worst_first([*found, *self._buffer_findings.get(name, ())])

    @property
    def verdict(self) -> Verdict | None:
        """The worst verdict of all links. None if no link is wrong but some could not be traced."""
        arrivals = [self.arrival(stage.name) for stage in self if stage.role.num_inputs]
        if any(each and each.wrong for each in arrivals):
            return Verdict.WRONG
        if not all(arrivals):
            return None
        is_turned = any(each and each.verdict is Verdict.TRANSPOSED for each in arrivals)
        return Verdict.TRANSPOSED if is_turned else Verdict.SAME

    @property
    def lds_bytes(self) -> int:
        return max(map(_end_of, self._writers()), default=0)

    def repeats(self, name: str) -> int:
        """How often the stage runs for one tile, as it does for each slice of an accumulator."""
        sources = self.sources(name)
        if len(sources) != 1 or sources[0].layout is None:
            return 1
        return self.repeats(sources[0].name) * len(sources[0].origins)

    def instructions(self, name: str) -> Instructions | None:
        """What each thread executes to take one tile through the stage, if that is known."""
        stage = self[name]
        if (accesses := stage.accesses) and accesses.instruction:
            number = self.repeats(name) * accesses.instructions_per_thread
            return Instructions(number, accesses.instruction)
        if not (stage.warp_gemm and stage.layout and self.arrival(name)):
            return None
        found = instruction_of(stage.warp_gemm, stage.layout.target.name)
        a, b, *scales = self.sources(name)
        if found is None:
            return None
        mnemonic = found.scaled_name if scales else found.name
        return Instructions(instructions_per_wave(a, b, stage), mnemonic)

    def lds_trip(self, name: str) -> tuple[Stage | None, Stage | None]:
        """The LDS write and read that the stage belongs to, or leads to."""
        stage = self[name]
        if stage.role.reads_lds:
            return next((s for s in self.sources(name) if s.role.writes_lds), None), stage
        if stage.role.writes_lds:
            return stage, next((s for s in self.users(name) if s.role.reads_lds), None)
        if stage.role is StageRole.MULTIPLY:
            return None, None
        onward = (s.name for s in self.users(name))
        return next((trip for trip in map(self.lds_trip, onward) if trip[0]), (None, None))

    def _take_over(self, before: "DataPath") -> None:
        kept = {name for name, stage in self._stages.items() if before._stages.get(name) is stage}

        def is_fed_alike(stage: Stage) -> bool:
            if stage.role.reads_lds and (self._lost or before._lost):
                return False
            if stage.role.reads_lds or not all(name in self._stages for name in stage.inputs):
                return kept.issuperset(stage.inputs)
            now, then = ([_in_registers(s) for s in p.sources(stage.name)] for p in (self, before))
            return now == then

        self._own = {name: found for name, found in before._own.items() if name in kept}
        self._links = {
            name: link
            for name, link in before._links.items()
            if name in kept and is_fed_alike(self[name])
            if self._faults[name] == before._faults[name]
        }

    def _link(self, name: str) -> Link:
        if name not in self._links:
            stage, sources = self[name], self.sources(name)
            is_whole = all(each.layout for each in (stage, *sources)) and not self._faults[name]
            lost = self._lost.get(sources[0].name) if sources else None
            self._links[name] = follow(stage, sources, lost) if is_whole and sources else Link()
        return self._links[name]

    def _input_faults(self, stage: Stage) -> Iterator[Finding]:
        given, wanted = len(stage.inputs), stage.role.num_inputs
        if stage.unchecked:
            message = f"The elements of {stage.name} are not followed, because {stage.unchecked}"
            yield note("link-open", message)
            return
        if wanted and not given:
            yield note("link-open", f"{stage.name} has no input, so its elements are not followed")
        elif not stage.role.takes(given):
            scales = ", or 4 with the scales of A and B" * (stage.role is StageRole.MULTIPLY)
            yield error(
                "link-misfit",
                f"{stage.name} has {count(given, 'input')}, "
                f"but {a_or_an(stage.role.label)} takes {wanted or 'none'}{scales}",
            )
        for name in stage.inputs:
            if name not in self._stages:
                message = f"{stage.name} takes its tile from {name}, which is not an earlier stage"
                yield error("link-misfit", message)
            elif fault := wrong_kind_of_input(stage, self._stages[name]):
                yield fault
        if stage.role is StageRole.MULTIPLY and stage.layout and stage.warp_gemm is None:
            yield error("warp-gemm", f"{stage.name} needs a warp GEMM")

    def _settled(self, stage: Stage, faults: list[Finding]) -> Stage:
        """Fill in the stage's descriptor, base and area. Any obstacle is added to `faults`."""
        if stage.role is not StageRole.MULTIPLY and stage.warp_gemm:
            faults.append(
                error("warp-gemm", f"{stage.name} has a warp GEMM, but is not a multiply")
            )
            stage = replace(stage, warp_gemm=None)
        if stage.layout is None:
            return stage
        if stage.layout.swizzle and stage.role is not StageRole.DIRECT_TO_LDS:
            message = f"{stage.name} has a swizzle, which only a direct-to-LDS load may have"
            faults.append(error("link-misfit", message))
        if stage.role.in_global_memory and not stage.role.in_lds:
            stage = _at_real_width(stage)
        source = self._stages[stage.inputs[0]] if stage.inputs and not faults else None
        source = source if source and source.layout else None
        if stage.role is StageRole.TRANSPOSING_READ and (fault := _transposing_fault(stage)):
            faults.append(fault)
            return replace(stage, layout=None)
        if stage.role.reads_lds:
            stage = _reading(stage, source)
        elif stage.role.writes_lds:
            base = self._free_base(stage) if stage.base is None else stage.base
            stage = replace(stage, descriptor=_own_descriptor(stage), base=base)
        if source and not stage.role.reads_lds and stage.role is not StageRole.MULTIPLY:
            stage = replace(stage, area=stage.area or _sliced_area(stage, source))
        if stage.descriptor and not _is_within(stage, stage.descriptor):
            faults.append(misfit_in_buffer(stage, stage.descriptor.lengths))
            return replace(stage, descriptor=None, area=None)
        return stage

    def _writers(self) -> list[Stage]:
        return [stage for stage in self if stage.role.writes_lds and stage.buffer]

    def _live_together(self, one: Stage, other: Stage) -> bool:
        """Whether both buffers are live: they feed one multiply, and `other` reuses nothing."""
        a, b = one.name, other.name
        is_chain = a in self._upstream[b] or b in self._upstream[a]
        return self._first_multiply[a] == self._first_multiply[b] and not (is_chain or other.reuses)

    def _free_base(self, stage: Stage) -> int:
        ends = (_end_of(s) for s in self._writers() if self._live_together(s, stage))
        end = max(ends, default=0)
        return end + -end % WIDEST_ACCESS_BYTES

    @cached_property
    def _overlaps(self) -> list[tuple[Stage, Stage, Ints]]:
        """An earlier and a later write whose buffers are in use together, and the bytes of both."""
        pairs = (p for p in combinations(self._writers(), 2) if self._live_together(*p))
        return [(*pair, both) for pair in pairs if len(both := _shared_bytes(*pair))]

    @cached_property
    def _lost(self) -> dict[str, Ints]:
        """By write: the addresses of its elements that a later one overwrites."""
        lost: dict[str, Ints] = {}
        for earlier, _, both in self._overlaps:
            assert earlier.buffer
            width = max(earlier.buffer.dtype.bits // 8, 1)
            starts = both - (both - earlier.buffer.base) % width
            lost[earlier.name] = np.union1d(lost.get(earlier.name, starts), starts)
        return lost

    @cached_property
    def _buffer_findings(self) -> dict[str, list[Finding]]:
        found: dict[str, list[Finding]] = {stage.name: [] for stage in self._writers()}
        for earlier, later, both in self._overlaps:
            overlap = error(
                "buffers-overlap",
                f"{later.name} overwrites {size(len(both))} of what {earlier.name} has written, "
                f"from byte {both[0]} on",
                fix=f"Give it a base of at least {_end_of(earlier)}, or leave the base unset.",
            )
            found[later.name].append(overlap)
        last = max(self._writers(), key=_end_of, default=None)
        if last and last.layout and self.lds_bytes > (target := last.layout.target).lds_bytes:
            message = (
                f"The buffers need {size(self.lds_bytes)} of LDS, "
                f"but a block on {target.name} can have {size(target.lds_bytes)}"
            )
            found[last.name].append(warning("lds-too-large", message, fix="Use a smaller tile."))
        return found


def check_names(names: list[str]) -> None:
    if len(names) > limits.MAX_STAGES:
        raise InputError(f"{len(names)} stages are over the limit of {limits.MAX_STAGES}")
    for name in names:
        if not name.strip():
            raise InputError("a stage needs a name")
        if names.count(name) > 1:
            raise InputError(f"two stages are called {name!r}")


def no_such_stage(name: str, names: Iterable[str]) -> InputError:
    return InputError(f"there is no stage {name!r}; choose from {', '.join(map(repr, names))}")


def _in_registers(stage: Stage) -> tuple[object, ...]:
    """What a later stage can see of this one, which excludes where in LDS it read from."""
    layout = stage.layout
    return stage.name, stage.role, stage.area, layout and (layout.encoding, layout.settings)


def _upstream(stages: list[Stage]) -> dict[str, set[str]]:
    found: dict[str, set[str]] = {}
    for stage in stages:
        inputs = [name for name in stage.inputs if name in found]
        found[stage.name] = set(inputs).union(*map(found.__getitem__, inputs))
    return found


def _first_multiplies(stages: list[Stage]) -> dict[str, str | None]:
    """The first multiply after each stage."""
    upstream = _upstream(stages)
    multiplies = [stage.name for stage in stages if stage.role is StageRole.MULTIPLY]
    return {name: next((m for m in multiplies if name in upstream[m]), None) for name in upstream}


def _at_real_width(stage: Stage) -> Stage:
    assert stage.layout
    if (real := stage.real_instruction) == stage.layout.instruction:
        return stage
    return replace(stage, layout=replace(stage.layout, instruction=real))


def _own_descriptor(stage: Stage) -> TensorDescriptor | None:
    assert stage.layout
    if stage.descriptor or stage.layout.lds_problem:
        return stage.descriptor
    return stage.layout.lds_buffer.descriptor


def _reading(stage: Stage, writer: Stage | None) -> Stage:
    assert stage.layout
    layout = stage.layout
    has_own = stage.descriptor or layout.lds or layout.lds_problem or layout.settings.lds_strides
    is_alone = has_own and (stage.unchecked or not stage.inputs)
    if not (is_alone or (writer and writer.descriptor)):
        return replace(stage, descriptor=None)  # its buffer is not known
    descriptor = writer.descriptor if writer and not has_own else _own_descriptor(stage)
    base = writer.base if writer and stage.base is None else stage.base
    area = stage.area or (_read_area(stage, descriptor, writer) if writer and descriptor else None)
    return replace(stage, descriptor=descriptor, base=base, area=area)


def _read_area(stage: Stage, descriptor: TensorDescriptor, writer: Stage) -> tuple[int, ...]:
    """The part of the descriptor that holds the written tile, or the window if that is larger."""
    assert stage.layout
    window, tile = stage.layout.encoding.x_lengths, writer.held.encoding.x_lengths
    turned = (tuple(tile[x] for x in axes) for axes in axis_orders(len(tile)))
    area = next((each for each in turned if fits_in(each, descriptor.lengths)), None)
    if area is None and prod(descriptor.lengths) <= prod(tile):
        area = descriptor.lengths
    return tuple(map(max, area, window)) if area and len(area) == len(window) else window


def _sliced_area(stage: Stage, source: Stage) -> tuple[int, ...] | None:
    """The source's tile along the stage's dims, if that is whole slices or a reshape."""
    part, tile = stage.held.encoding.x_lengths, source.held.encoding.x_lengths
    if stage.role is StageRole.REGISTERS and len(part) == len(tile):
        for axes in axis_orders(len(tile)):
            if not any(tile[x] % length for x, length in zip(axes, part, strict=True)):
                return tuple(tile[x] for x in axes)
    return part if prod(part) == prod(tile) else None


def _is_within(stage: Stage, descriptor: TensorDescriptor) -> bool:
    assert stage.layout
    is_raw = stage.role is StageRole.DIRECT_TO_LDS and len(descriptor.lengths) == _RAW_ASYNC_RANK
    return is_raw or fits_in(stage.layout.encoding.x_lengths, descriptor.lengths)


def _transposing_fault(stage: Stage) -> Finding | None:
    assert stage.layout
    try:
        _ = stage.held
    except Misfit as misfit:
        fix = misfit.fix
        with suppress(InputError):
            window = window_for_transposing_read(stage.layout.encoding, stage.exchange)
            fix = (
                "This is an encoding that the read could deliver. Give it the "
                f"{shape(window.x_lengths)} window that InputTileDistributionTraits makes of it."
            )
        message = f"CK finds no matching load_tile_transpose for this window, because {misfit}"
        return error("transposing-read", message, fix=fix)
    except InputError as refusal:
        return error("transposing-read", sentence(str(refusal)))
    return None


def _end_of(writer: Stage) -> int:
    assert writer.buffer
    return writer.buffer.base + writer.buffer.n_bytes


def _shared_bytes(earlier: Stage, later: Stage) -> Ints:
    """The bytes that both stages write, compared one by one since buffers may interleave."""
    assert earlier.accesses
    assert later.accesses
    first, second = (each.accesses.of_registers[0] for each in (earlier, later) if each.accesses)
    if first.max() + earlier.accesses.transfer.buffer.dtype.size <= second.min():
        return np.empty(0, np.int64)
    first, second = (
        np.add.outer(written_places(each)[0], np.arange(0, each.buffer.dtype.bits, 8)) // 8
        for each in (earlier, later)
        if each.buffer
    )
    return np.asarray(np.intersect1d(first, second))
