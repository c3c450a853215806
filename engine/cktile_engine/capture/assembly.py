"""A kernel's real instructions and resources, and which of its steps each instruction is from.

An instruction's location is only a hint. When the compiler merges two reads, it often gives the
result the place of whatever uses it. So an instruction goes to the step at its location only if it
is of that step's kind, and otherwise to the nearest step of its kind that is short of bytes.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from cktile_engine.capture.ir import Module, NotUnderstood
from cktile_engine.capture.rewriting import stack_at
from cktile_engine.capture.steps import Step
from cktile_engine.document.captured import Resources
from cktile_engine.hardware.memory_instructions import Operation, Space, moved_by
from cktile_engine.hardware.targets import WIDEST_ACCESS_BYTES
from cktile_engine.path.stage import StageRole

_MATRIX = re.compile(r"v_(mfma|smfmac|wmma|swmmac)")
_MEMORY = re.compile(r"(buffer|global|flat|ds|scratch|tensor)_(?!inv|wb|gl)")
_SPILL = re.compile(r"; .*(Spill|Reload)")
_RESOURCES = {
    "vgprs": "vgpr_count",
    "agprs": "agpr_count",
    "sgprs": "sgpr_count",
    "spilled_vgprs": "vgpr_spill_count",
    "spilled_sgprs": "sgpr_spill_count",
    "most_threads": "max_flat_workgroup_size",
    "scratch_bytes": "private_segment_fixed_size",
    "lds_bytes": "group_segment_fixed_size",
}


class Instruction(NamedTuple):
    name: str  # with " lds" after the mnemonic of a direct-to-LDS load
    stack: tuple[int, ...]  # innermost first, starting with its own location
    in_loop: bool
    is_spill: bool


@dataclass
class Attribution:
    by_step: dict[Step, list[Instruction]] = field(default_factory=lambda: defaultdict(list))
    strays: list[Instruction] = field(default_factory=list)
    partly_used: set[Step] = field(default_factory=set)


class Assembly:
    def __init__(self, text: str, optimised: Module) -> None:
        """`text` is compiled from `optimised`, after `numbered_by_location`."""
        self._text, self._optimised = text, optimised
        self._bodies = dict(re.findall(r"(?ms)^([\w.$]+): +; @(.*?)^\.Lfunc_end", text))

    def instructions(self, kernel: str) -> list[Instruction]:
        """The function's instructions, and those of each function that it calls, counted once."""
        if kernel not in self._bodies:
            raise NotUnderstood(f"the assembly lacks {kernel[:80]}")
        bodies = (self._bodies[name] for name in self.called_by(kernel) if name in self._bodies)
        return [each for body in bodies for each in self._read(body)]

    def called_by(self, kernel: str) -> list[str]:
        """The function itself, followed by the functions that it calls."""
        found = [kernel]
        for name in found:
            named = re.findall(r"([\w.$]+)@(?:rel32|gotpcrel32)@lo", self._bodies.get(name, ""))
            found += (each for each in dict.fromkeys(named) if each not in found)
        return found

    def resources(self, kernel: str, instructions: Sequence[Instruction]) -> Resources:
        entries = re.split(r"\n  - ", self._text.partition("amdhsa.kernels:")[2])
        own = next((each for each in entries if f" {kernel}.kd" in each.replace("'", "")), None)
        if own is None:
            raise NotUnderstood(f"the assembly's metadata lacks {kernel[:80]}")
        values = dict(re.findall(r"\.(\w+): +(\d+)\n", own))
        names = (each.name.removesuffix(" lds") for each in instructions if not each.is_spill)
        used = {name: int(values.get(key, 0)) for name, key in _RESOURCES.items()}
        return Resources(**used, instructions=dict(Counter(names).most_common()))

    def _read(self, body: str) -> Iterator[Instruction]:
        stack: tuple[int, ...] = ()
        in_loop = False
        for line in body.split("\n"):
            if found := re.match(r"\t\.loc\t\d+ (\d+)", line):
                is_known = "DILocation" in self._optimised.metadata.get(int(found[1]), "")
                stack = tuple(stack_at(self._optimised, int(found[1]))) if is_known else ()
            elif found := re.match(r"\s*([a-z]\w+)(.*)", line):
                is_direct = re.search(r"\blds\b", found[2].partition(";")[0])
                name = found[1] + " lds" * bool(is_direct and found[1].startswith("buffer"))
                yield Instruction(name, stack, in_loop, bool(_SPILL.search(found[2])))
            else:  # the compiler says under each block's label which loop it is in
                is_label = line.startswith((".LBB", "; %bb."))
                in_loop = "Loop" in line or (in_loop and not is_label)


def attribute(instructions: Sequence[Instruction], steps: Sequence[Step]) -> Attribution:
    found, at_site = Attribution(), defaultdict[tuple[int, ...], dict[Step, None]](dict)
    for step in steps:
        for call in step.calls:
            # A function that was not inlined has only the inner part of a stack.
            for depth in range(min(1, len(call.stack)), len(call.stack) + 1):
                at_site[call.stack[:depth]][step] = None
    missing = {step: _expected_bytes(step) for step in steps}

    def give(instruction: Instruction, step: Step) -> None:
        found.by_step[step].append(instruction)
        missing[step] -= _bytes_of(instruction)

    homeless = list[Instruction]()
    for each in instructions:
        if not (_MEMORY.match(each.name) or _MATRIX.match(each.name)):
            continue
        here = {} if each.is_spill else at_site.get(each.stack[1:], {})
        if fitting := [step for step in here if _can_be_from(each, step)]:
            give(each, max(fitting, key=missing.__getitem__))
        else:
            (found.strays if each.is_spill else homeless).append(each)
    for each in homeless:
        short = (s for s in steps if 0 < _bytes_of(each) <= missing[s] and _can_be_from(each, s))
        if each.stack[1:] not in at_site and each.stack[:1] > (0,):  # it may be a raw access
            short = (s for s in short if each.name in {own.name for own in found.by_step[s]})
        if nearest := max(short, key=lambda step: _closeness(each, step), default=None):
            give(each, nearest)
        else:
            found.strays.append(each)
    for step, own in found.by_step.items():
        state, vector = step.calls[0].state, step.operation.vector
        piece = (
            min(state.window.bytes_of(vector.length), WIDEST_ACCESS_BYTES)
            if state and vector
            else 0
        )
        if missing[step] > 0 and any(0 < _bytes_of(each) < piece for each in own):
            found.partly_used.add(step)
    return found


def _can_be_from(instruction: Instruction, step: Step) -> bool:
    role, moved = step.role, moved_by(instruction.name)
    if role is None:
        return True
    if moved is None or role in (StageRole.MULTIPLY, StageRole.REGISTERS):
        return role is StageRole.MULTIPLY and bool(_MATRIX.match(instruction.name))
    if role is StageRole.DIRECT_TO_LDS:
        return moved.operation is Operation.ASYNC_LOAD
    is_update = step.operation.op.startswith("update")
    space = Space.LDS if role.in_lds else Space.GLOBAL
    return moved.space in (space, None) and (moved.operation == role.op or is_update)


def _bytes_of(instruction: Instruction) -> int:
    moved = moved_by(instruction.name)
    return moved.bytes_per_access * moved.accesses if moved else 0


def _expected_bytes(step: Step) -> int:
    operation, state = step.operation, step.calls[0].state
    if state is None:
        return 0
    elements = step.tile.encoding.thread_buffer_size
    if operation.is_one_access and operation.vector:
        elements = operation.vector.length
    return len(step.calls) * state.window.bytes_of(elements)


def _closeness(instruction: Instruction, step: Step) -> int:
    """How many outermost frames two call stacks share."""

    def shared(stack: tuple[int, ...]) -> int:
        pairs = list(zip(instruction.stack[::-1], stack[::-1], strict=False))
        return next((at for at, (a, b) in enumerate(pairs) if a != b), len(pairs))

    return max(shared(call.stack) for call in step.calls)
