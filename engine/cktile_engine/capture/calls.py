"""The calls of tile operations that are left in a kernel, read from its optimised, probed IR."""

import re
from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from math import prod
from typing import NamedTuple

from cktile_engine.capture.ir import SYMBOL, Function, Module, Node, split_list
from cktile_engine.capture.operations import Operation, reachable
from cktile_engine.capture.rewriting import PROBE, count_words, stack_at
from cktile_engine.capture.tile_types import Field, Window

_NAME = r"%[-\w.$]+"
_INSTRUCTION = re.compile(rf"  (?:({_NAME}) = )?(?:(?:tail|musttail|notail) )?(\w+)(.*)")
_PROBE_CALL = re.compile(rf"@{re.escape(PROBE)}(\d+)\((.*)")
_POINTER_TYPE = r"(?:ptr(?: addrspace\(\d+\))?|i64)"
_ATTRIBUTES = r"(?: (?:nonnull|noundef|align \d+|dereferenceable\w*\(\d+\)))*"
_TYPE_BYTES = {"half": 2, "bfloat": 2, "float": 4, "double": 8}
# These only move bits about, as packing two halves into a register does.
_COPIES = {"phi", "bitcast", "freeze", "trunc", "zext", "shl", "lshr", "and", "or", "shufflevector"}
_COPIES |= {"extractelement", "insertelement", "extractvalue", "insertvalue"}


class Pointer(NamedTuple):
    root: str  # a `__shared__` array's symbol, an argument, or `root+offset` for one loaded there
    offset: int | None  # in bytes


class WindowState(NamedTuple):
    window: Window
    pointers: frozenset[Pointer]  # several if the kernel chooses at run time
    values: dict[Field, int]


@dataclass(eq=False)
class Call:
    operation: Operation
    stack: tuple[int, ...]  # the locations of the calls that lead to it, innermost first
    block: str
    in_loop: bool
    state: WindowState | None = None
    lds_state: WindowState | None = None  # of whichever window is in LDS
    sources: list[dict["Call", int]] = field(default_factory=list)
    """Per input: the calls whose results reach it, each with the number of operations between."""


class _Instruction(NamedTuple):
    block: str
    result: str | None
    opcode: str
    rest: str
    operands: list[str]


class Flow:
    """The control and data flow of one fully inlined kernel."""

    def __init__(self, kernel: Function, operations: Mapping[int, Operation]) -> None:
        self._module, self._operations = kernel.module, operations
        self.successors: dict[str, list[str]] = {}  # by block; the first is the entry
        self._reach: dict[str, set[str]] = {}
        self._instructions = list(self._read(kernel.body))
        self._by_result = {each.result: each for each in self._instructions if each.result}
        probes = [each for each in self._live() if PROBE in each.rest]
        made = [(each, list(self._calls_at(each))) for each in probes]
        self._made_by = {each.result: calls for each, calls in made if each.result}
        for instruction, calls in made:
            for call in calls:
                call.sources = [self._traced(each) for each in self._inputs(instruction, call)]
        order = {block: place for place, block in enumerate(self._blocks_in_order())}
        self.calls = sorted((c for _, calls in made for c in calls), key=lambda c: order[c.block])
        self.has_raw_lds_stores = any(map(_may_write_lds, self._instructions))
        self.doubts = [
            "The kernel calls a function through a pointer or recursively. The accesses in that "
            "function are not stages, and are listed with the instructions outside any stage."
        ] * any(PROBE in each.body for each in reachable([kernel])[1:])

    def _read(self, body: str) -> Iterator[_Instruction]:
        block = ""
        for line in body.lstrip("\n").split("\n"):
            if label := re.match(r'([-\w.$]+|"[^"]*"):', line):
                block = label[1]
            self.successors.setdefault(block, []).extend(re.findall(r"label %([-\w.$]+)", line))
            if found := _INSTRUCTION.match(line):
                yield _Instruction(block, found[1], found[2], found[3], re.findall(_NAME, found[3]))

    def _blocks_in_order(self) -> list[str]:
        """Order the blocks so that each follows its predecessors; the optimiser reorders them."""
        finished, seen = [], set[str]()
        waiting = [(block, False) for block in reversed(self.successors)]
        while waiting:
            block, is_finished = waiting.pop()
            if is_finished:
                finished.append(block)
            elif block not in seen:
                seen.add(block)
                # A loop's exit is entered first, so that it finishes first and comes last.
                onward = sorted(self.successors[block], key=lambda b: block not in self._after(b))
                waiting += [(block, True), *((each, False) for each in onward)]
        return finished[::-1]

    def _after(self, block: str) -> set[str]:
        if block not in self._reach:
            found, waiting = set[str](), [block]
            while waiting:
                new = set(self.successors[waiting.pop()]) - found
                found |= new
                waiting += new
            self._reach[block] = found
        return self._reach[block]

    def _live(self) -> list[_Instruction]:
        """The live instructions. The optimiser keeps an unused probe, unlike a real load."""
        waiting = [
            each
            for each in self._instructions
            if each.result is None or (each.opcode == "call" and "asm sideeffect" in each.rest)
        ]
        waiting += (each for each in self._instructions if each.opcode in ("atomicrmw", "cmpxchg"))
        needed = {each.result for each in waiting}
        while waiting:
            new = {each for each in waiting.pop().operands if each in self._by_result} - needed
            needed |= new
            waiting += map(self._by_result.__getitem__, new)
        return [each for each in self._instructions if each.result in needed]

    def _calls_at(self, instruction: _Instruction) -> Iterator[Call]:
        """One for each window of a tuple that is loaded together."""
        operation, arguments = self._probe(instruction)
        location = re.search(r"!dbg !(\d+)", instruction.rest)
        stack = tuple(stack_at(self._module, int(location[1])))[1:] if location else ()
        states = []
        for window in operation.windows:
            pointer, *numbers = (arguments.pop(0) for _ in range(1 + len(window.fields)))
            texts = (each.rpartition(" ")[2] for each in numbers)
            pairs = zip(window.fields, texts, strict=True)
            values = {place: int(text) for place, text in pairs if text.lstrip("-").isdecimal()}
            states.append(WindowState(window, frozenset(self._pointers(pointer, {})), values))
        in_lds = states.pop() if operation.lds_window else None
        choices: list[WindowState | None] = [*states] or [None]
        for state in choices:
            is_lds = operation.role and operation.role.in_lds
            in_loop = instruction.block in self._after(instruction.block)
            lds_state = in_lds or (state if is_lds else None)
            yield Call(operation, stack, instruction.block, in_loop, state, lds_state)

    def _probe(self, instruction: _Instruction) -> tuple[Operation, list[str]]:
        found = _PROBE_CALL.search(instruction.rest)
        assert found
        return self._operations[int(found[1])], split_list(found[2])

    def _inputs(self, instruction: _Instruction, call: Call) -> Iterator[list[str]]:
        at = sum(1 + len(window.fields) for window in call.operation.windows)
        arguments = self._probe(instruction)[1]
        for number in map(count_words, call.operation.inputs):
            yield re.findall(_NAME, " ".join(arguments[at : (at := at + number)]))

    def _traced(self, names: Iterable[str]) -> dict[Call, int]:
        found, seen = dict[Call, int](), set[str]()
        waiting = deque((name, 0) for name in names)
        while waiting:
            name, steps = waiting.popleft()
            if name in seen or (instruction := self._by_result.get(name)) is None:
                continue
            seen.add(name)
            if name in self._made_by:
                found |= dict.fromkeys(self._made_by[name], steps)
            elif instruction.opcode in _COPIES:
                waiting.extendleft((each, steps) for each in instruction.operands)
            elif instruction.opcode != "load":
                waiting.extend((each, steps + 1) for each in instruction.operands)
        return found

    def _pointers(
        self, typed: str, seen: dict[str, int | None], by: int | None = 0
    ) -> set[Pointer]:
        """The pointers that an operand may hold, advanced by `by` bytes."""
        value = re.sub(rf"^{_POINTER_TYPE}{_ATTRIBUTES} ", "", typed)
        if value in seen and seen[value] in (by, None):
            return set()
        by = None if value in seen else by  # a loop moves it
        if instruction := self._by_result.get(value):
            opcode, rest, seen = instruction.opcode, instruction.rest, seen | {value: by}
        elif constant := re.fullmatch(r"(\w+)[\w ]*(?:inrange\([^)]*\) )?\((.*)\)", value):
            opcode, rest = constant[1], constant[2]
        else:
            return set() if value in ("null", "undef", "poison") else {Pointer(value, by)}
        parts = split_list(re.sub(r"^(?: (?:inbounds|nuw|nusw))* ", "", rest))
        parts = [each for each in parts if not each.startswith("!")]
        match opcode:
            case "addrspacecast" | "bitcast" | "freeze" | "inttoptr" | "ptrtoint":
                return self._pointers(re.sub(rf" to {_POINTER_TYPE}$", "", parts[0]), seen, by)
            case "getelementptr":
                step = _distance(parts[0], parts[2:])
                moved = None if by is None or step is None else by + step
                return self._pointers(parts[1], seen, moved)
            case "select" | "phi":
                phi = (split_list(each.partition("[")[2])[0] for each in parts)
                choices = phi if opcode == "phi" else parts[1:]
                return {each for choice in choices for each in self._pointers(choice, seen, by)}
            case "load":
                places = self._pointers(parts[1], dict.fromkeys(seen))
                return {Pointer(f"{each.root}+{each.offset}", by) for each in places}
        return {Pointer(value, by)}


def _may_write_lds(instruction: _Instruction) -> bool:
    """Whether LDS may be written without a tile window: by pointer, intrinsic or assembly."""
    opcode, rest = instruction.opcode, instruction.rest
    if opcode == "call" and PROBE not in rest:
        return bool(re.search(r"addrspace\(3\)|ds_write|ds_store| lds\b|@_Z", rest))
    is_elsewhere = re.search(r", ptr addrspace\([15]\)", rest)  # a plain pointer can reach LDS
    return opcode in ("store", "atomicrmw", "cmpxchg") and not is_elsewhere


def _distance(element: str, indices: list[str]) -> int | None:
    """The byte offset of a `getelementptr` into scalars or arrays of scalars."""
    *lengths, scalar = element.replace("[", "").replace("]", "").split(" x ")
    size = _TYPE_BYTES.get(scalar) or (int(scalar[1:]) // 8 if scalar[1:].isdecimal() else None)
    numbers = [each.rpartition(" ")[2] for each in indices]
    if size is None or not all(each.lstrip("-").isdecimal() for each in (*numbers, *lengths)):
        return None
    return sum(int(n) * size * prod(map(int, lengths[i:])) for i, n in enumerate(numbers))


def shared_array(module: Module, root: str) -> Node | None:
    """The variable's debug information."""
    if found := re.fullmatch(SYMBOL, root):
        line = next((each for each in module.declarations if each.startswith(f"@{found[1]} =")), "")
        if described := re.search(r"!dbg !(\d+)$", line):
            return module.node(int(described[1])).get("var")
    return None
