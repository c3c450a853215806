"""A kernel's calls, merged into the steps that an engineer would name, and linked.

Calls are one step when they do the same to tiles that come from the same steps. That joins the
copies in a prologue, a loop and a tail, and keeps A's LDS write apart from B's, although the two
may share a line and all their types.
"""

from collections.abc import Hashable
from dataclasses import dataclass, field
from functools import cached_property
from itertools import cycle

from cktile_engine.capture.calls import Call, Flow, Pointer
from cktile_engine.capture.ir import Node, NotUnderstood
from cktile_engine.capture.lds_contents import InLds, follow_lds, in_lds_of
from cktile_engine.capture.operations import Operation
from cktile_engine.capture.tile_types import Tile, distribution_of
from cktile_engine.path.stage import StageRole


@dataclass(eq=False)
class Step:
    calls: list[Call]
    lds: list[InLds]  # by call, if it is in LDS
    problem: str  # why it cannot be a stage
    sources: list[dict["Step", int]] = field(default_factory=list)
    """Like `Call.sources`. For an LDS read, these are the writes whose bytes it may read."""
    unwritten: int = 0  # the bytes of a read that no write can have reached
    clashes: bool = False  # whether a write overlaps another's tile before that is read

    @property
    def operation(self) -> Operation:
        return self.calls[0].operation

    @property
    def role(self) -> StageRole | None:
        return self.operation.role

    @property
    def tile(self) -> Tile:
        assert self.operation.tile
        return self.operation.tile

    @property
    def distribution(self) -> Node | None:
        """The type that a policy function would have made for it."""
        state, output = self.calls[0].state, self.operation.output
        if state or self.role is not StageRole.REGISTERS or output is None:
            return state.window.distribution if state else None
        return distribution_of(output.kind)

    @cached_property
    def inputs(self) -> list["Step | None"]:
        """The one step that each input comes from, where that is clear."""
        if self.role and self.role.reads_lds:
            return [_writer(self)]
        tiles = self.operation.operands or [self.operation.tile]
        return [_nearest_step(*each) for each in zip(self.sources, cycle(tiles))]

    @cached_property
    def places(self) -> list[Pointer]:
        """Its LDS buffers. A double buffer has two."""
        return list(dict.fromkeys(place for each in self.lds for place in each.places))


def find_steps(flow: Flow) -> list[Step]:
    """Merge the calls into steps, ordered by their first calls."""
    problems = {call: call.operation.problem for call in flow.calls}
    in_lds: dict[Call, InLds] = {}
    for call in (each for each in flow.calls if each.lds_state):
        try:
            in_lds[call] = in_lds_of(call)
        except NotUnderstood as failure:
            problems[call] = str(failure)
    # An accumulator, which is left out, follows the operands and their scales.
    sources = {call: call.sources[: 2 + 2 * call.operation.has_scales] for call in flow.calls}
    kinds = _numbered({call: _kind(call, in_lds.get(call), problems[call]) for call in flow.calls})
    contents = follow_lds(flow, in_lds)
    met = _without_strangers(contents.met, kinds)
    sources |= {read: [dict.fromkeys(writes, 0)] for read, writes in met.items()}
    while True:
        finer = {
            call: (kind, *(_nearest(each, kinds) for each in sources[call]))
            for call, kind in kinds.items()
        }
        if len(set(finer.values())) == len(set(kinds.values())):
            break
        kinds = _numbered(finer)
    steps = {kind: Step([], [], problems[call]) for call, kind in kinds.items()}
    for call, kind in kinds.items():
        step = steps[kind]
        step.calls.append(call)
        step.unwritten = max(step.unwritten, contents.unwritten.get(call, 0))
        step.clashes |= call in contents.clashing
        step.lds += [in_lds[call]] if call in in_lds else []
        step.sources = step.sources or [{} for _ in sources[call]]
        for merged, own in zip(step.sources, sources[call], strict=True):
            for source, distance in own.items():
                merged[steps[kinds[source]]] = min(
                    merged.get(steps[kinds[source]], distance), distance
                )
    return list(steps.values())


def inputs_first(steps: list[Step]) -> list[Step]:
    """Sort the steps topologically, keeping each chain together and ignoring loop back edges."""
    ordered, seen = list[Step](), set[Step]()

    def visit(step: Step) -> None:
        if step not in seen:
            seen.add(step)
            others = sorted(
                {each for reaching in step.sources for each in reaching}, key=steps.index
            )
            for source in filter(None, (*step.inputs, *others)):
                visit(source)
            ordered.append(step)

    used = {source for step in steps for reaching in step.sources for source in reaching}
    for step in (*(each for each in steps if each not in used), *steps):
        visit(step)
    return ordered


def _nearest_step(reaching: dict[Step, int], tile: Tile | None) -> Step | None:
    """The closest step whose registers reach the input, preferring one with the same tile rank."""
    rank = tile and len(tile.encoding.hs)
    alike = [
        each for each in reaching if each.operation.tile and len(each.tile.encoding.hs) == rank
    ]
    return min(alike or reaching, key=lambda s: (reaching[s], s.calls[0].stack[::-1]), default=None)


def _writer(read: Step) -> Step | None:
    """The only write that reaches a read, or the one among several that has its descriptor."""
    writes = list(read.sources[0]) if read.sources else []
    alike = [w for w in writes if w.lds[0].described.descriptor == read.lds[0].described.descriptor]
    here = [w for w in alike if set(w.places) & set(read.places)]
    return next((each[0] for each in (writes, alike, here) if len(each) == 1), None)


def _without_strangers(
    met: dict[Call, list[Call]], kinds: dict[Call, int]
) -> dict[Call, list[Call]]:
    """Drop writes that reach a read only along control flow that the kernel never takes.

    An example is a skipped prefetch followed by the loop. If a read may see several kinds of write,
    keep the kinds that are the only source of a read of its kind elsewhere.
    """
    pairs = ({(kinds[read], kinds[write]) for write in writes} for read, writes in met.items())
    certain = {pair for each in pairs if len(each) == 1 for pair in each}
    return {
        read: [each for each in writes if (kinds[read], kinds[each]) in certain] or writes
        for read, writes in met.items()
    }


def _kind(call: Call, lds: InLds | None, problem: str) -> Hashable:
    operation, state = call.operation, call.state
    if operation.role is None:
        return operation
    is_global = state and operation.role.in_global_memory
    roots = frozenset(each.root for each in state.pointers) if state and is_global else None
    own = operation.role, operation.op, operation.tile, operation.operands, operation.vector
    window = state and (state.window.kind.name, state.window.linear_dims)
    return *own, window, roots, lds and lds.described.descriptor, problem


def _nearest(sources: dict[Call, int], kinds: dict[Call, int]) -> frozenset[int]:
    """Keep only the closest sources. Others (a softmax's earlier rows) vary between iterations."""
    least = min(sources.values(), default=0)
    return frozenset(kinds[call] for call, distance in sources.items() if distance == least)


def _numbered(kinds: dict[Call, Hashable] | dict[Call, tuple[Hashable, ...]]) -> dict[Call, int]:
    numbers: dict[Hashable, int] = {}
    return {call: numbers.setdefault(kind, len(numbers)) for call, kind in kinds.items()}
