"""The two versions of the front end's IR that are compiled further.

Both keep debug information only for the functions that lead to a tile operation, and there each
location's line is the number of the node that it stands for. So after inlining, the chain of
`inlinedAt` lines is an exact call stack, and the optimiser is not slowed down by the rest.

The *labelled* version is otherwise unchanged, and gives the real instructions. In the *probed*
version each operation is replaced by a call of an opaque function, which is given the window's
fields and the registers that go in, and returns those that come out. The optimiser then works out
which fields are constants, which calls are dead, and where every register comes from.
"""

import re
from collections.abc import Iterator, Mapping
from math import gcd

from cktile_engine.capture.ir import Function, Module
from cktile_engine.capture.operations import RESULT, Argument, Operation, reachable
from cktile_engine.hardware.targets import REGISTER_BYTES

PROBE = "cktile.probe."
_MOVES_COORDINATES = 'name: "move_window_adaptor_and_bottom_tensor_thread_coordinate'
_VARIABLE = re.compile(r"\n +(?:#dbg_|(?:tail )?call void @llvm\.dbg\.).*")
_LOCATION = re.compile(r",? !dbg !(\d+)")
_ANY_LOCATION = re.compile(r", !dbg !\d+")  # much faster, as it starts with a literal
_ABOUT_TYPES = re.compile(r", !(?:heapallocsite|DIAssignID) !\d+")
_REFERENCE = re.compile(r"!(\d+)")
_RETURN_TYPE = re.compile(r'(%"[^"]*"|%[\w.]+|<[^>]*>|\[.*\]|\{.*\}|\w+) $')


class Rewriter:
    def __init__(self, module: Module, operations: Mapping[Function, Operation]) -> None:
        self._module, self._operations = module, operations
        self.callers = leading_to(module, set(operations)) | set(module.kernels)
        """The operations, and all that calls them."""
        self._spare = max(module.metadata, default=0) + 1
        self._texts = {each: self._text_of(each) for each in module.functions.values()}

    def labelled(self) -> str:
        return self._module_of(self._texts)

    def probed(self) -> str:
        """The probed IR. Functions that only the operations called are emptied, to save time."""
        texts = {each: f"{self._head_of(each)}\n  unreachable\n}}" for each in self._texts}
        replaced = {each for each, operation in self._operations.items() if operation.role}
        idle = {each for each in self._texts if _only_moves_coordinates(each)}
        kept = reachable(self._module.kernels, replaced | idle)
        texts |= {each: self._texts[each] for each in kept}
        texts |= {each: f"{self._head_of(each)}\n  ret void\n}}" for each in idle}
        texts |= {each: self._probed(operation) for each, operation in self._operations.items()}
        return self._module_of(texts, is_all_inlined=True)

    def _head_of(self, function: Function) -> str:
        return function.head if function in self.callers else _LOCATION.sub("", function.head)

    def _text_of(self, function: Function) -> str:
        body = _ABOUT_TYPES.sub("", _VARIABLE.sub("", function.body))
        kept = body if function in self.callers else _ANY_LOCATION.sub("", body)
        return f"{self._head_of(function)}{kept}\n}}"

    def _probed(self, operation: Operation) -> str:
        """The arguments of a probe are each window's pointer and fields, and then the inputs."""
        function, body = operation.function, _Body()
        for window, holder in operation.windows.items():
            pointer = "ptr" if window.pointer.size == 8 else "ptr addrspace(3)"
            body.pass_on(pointer, holder, window.pointer.offset)
            for field in window.fields:
                body.pass_on(f"i{8 * field.size}", holder, field.offset)
        for tensor in operation.inputs:
            for kind, offset in _words(tensor):
                body.pass_on(kind, tensor.name, offset)
        words = _words(operation.output) if operation.output else []
        result = f"<{len(words)} x {words[0][0]}>" if words else "void"
        call = f"{result} @{PROBE}{function.about.id}"
        kinds = ", ".join(each.rpartition(" ")[0] for each in body.passed)
        declaration = (
            f"\ndeclare {call}({kinds}) nomerge nounwind memory(inaccessiblemem: readwrite)"
        )
        location = _LOCATION.search(function.body)
        place = f", !dbg !{location[1]}" if location else ""
        body.add(f"{'%made = ' * bool(words)}call {call}({', '.join(body.passed)}){place}")
        if operation.role is None:  # it is only counted, and does its work as before
            head, _, rest = self._texts[function].partition("\n")
            label = re.match(r"\S+:.*\n", rest)
            return f"{head}\n{body.text}\n{rest[label.end() if label else 0 :]}{declaration}"
        body.give_back(operation, result, words)
        return f"{function.head}\n{body.text}\n}}{declaration}"

    def _module_of(self, texts: Mapping[Function, str], *, is_all_inlined: bool = False) -> str:
        file, unit, signature = range(self._spare, self._spare + 3)
        nodes = {
            file: '!DIFile(filename: "kernel", directory: "")',
            unit: f"distinct !DICompileUnit(language: DW_LANG_C, file: !{file}, "
            "isOptimized: true, emissionKind: LineTablesOnly)",
            signature: "!DISubroutineType(types: !{})",
        }
        for function in self.callers:
            own = function.about.id
            for number in map(int, _LOCATION.findall(texts[function])):
                nodes[number] = f"!DILocation(line: {number}, scope: !{own})"
            nodes[own] = (
                f'distinct !DISubprogram(name: "f", file: !{file}, line: {own}, '
                f"type: !{signature}, unit: !{unit}, spFlags: DISPFlagDefinition)"
            )
        outside = (
            f"!llvm.dbg.cu = !{{!{unit}}}" if line.startswith("!llvm.dbg.cu") else line
            for line in self._module.declarations
        )
        declarations = re.sub(
            r"(,|declare) !dbg !\d+", lambda m: m[1].strip(","), "\n".join(outside)
        )
        if is_all_inlined:
            declarations = declarations.replace(" noinline ", " ").replace(" optnone ", " ")
        code = "\n".join([declarations, *texts.values()])
        self._add_other_nodes(code, nodes)
        return "\n".join([code, *(f"!{number} = {text}" for number, text in nodes.items()), ""])

    def _add_other_nodes(self, text: str, nodes: dict[int, str]) -> None:
        """Copy other metadata, such as aliasing and loop hints, without the loops' locations."""
        known = self._module.metadata

        def without_location(found: re.Match[str]) -> str:
            return "" if "!DILocation" in known[int(found[1])] else found[0]

        for number in map(int, set(_REFERENCE.findall(text))):
            if number not in nodes and number in known:
                nodes[number] = re.sub(r", !(\d+)", without_location, known[number])
                self._add_other_nodes(nodes[number], nodes)


class _Body:
    def __init__(self) -> None:
        self._lines: list[str] = []
        self.passed: list[str] = []

    @property
    def text(self) -> str:
        return "\n".join(self._lines)

    def add(self, line: str) -> None:
        self._lines.append(f"  {line}")

    def pass_on(self, kind: str, holder: str, offset: int) -> None:
        self.passed.append(f"{kind} {self._load(kind, self._address(holder, offset))}")

    def give_back(self, operation: Operation, made: str, words: list[tuple[str, int]]) -> None:
        output, function = operation.output, operation.function
        returned = _RETURN_TYPE.findall(function.head.partition("@")[0])[0]
        holder = output.name if output else ""
        if holder == RESULT:
            holder = self._value(f"alloca {returned}, addrspace(5)")
        if holder and ((output and output.name == RESULT) or _is_private(function, holder)):
            holder = self._value(f"addrspacecast ptr addrspace(5) {holder} to ptr")
        for index, (kind, offset) in enumerate(words):
            word = self._value(f"extractelement {made} %made, i32 {index}")
            address = self._address(holder, offset)
            if operation.is_one_access:  # the other accesses' registers stay
                word = self._value(f"xor {kind} {word}, {self._load(kind, address)}")
            self.add(f"store {kind} {word}, ptr {address}, align 1")
        if output and output.name == RESULT:
            self.add(f"ret {returned} {self._load(returned, holder)}")
        else:
            self.add("ret void" if returned == "void" else f"ret {returned} poison")

    def _value(self, instruction: str) -> str:
        self.add(f"{(name := f'%own{len(self._lines)}')} = {instruction}")
        return name

    def _address(self, holder: str, offset: int) -> str:
        return self._value(f"getelementptr inbounds i8, ptr {holder}, i64 {offset}")

    def _load(self, kind: str, address: str) -> str:
        return self._value(f"load {kind}, ptr {address}, align 1")


def _only_moves_coordinates(function: Function) -> bool:
    """Each thread's coordinates in a window are used only by the operations, which are replaced."""
    is_void = function.head.partition("@")[0].endswith(" void ")
    return is_void and bool(function.described and _MOVES_COORDINATES in function.about.text[:120])


def count_words(tensor: Argument) -> int:
    return len(_words(tensor))


def _words(tensor: Argument) -> list[tuple[str, int]]:
    step = gcd(tensor.size, REGISTER_BYTES)
    return [(f"i{8 * step}", offset) for offset in range(0, tensor.size, step)]


def _is_private(function: Function, name: str) -> bool:
    own = (each for each in function.arguments if each.endswith(f" {name}"))
    return any(each.startswith("ptr addrspace(5)") for each in own)


def leading_to(module: Module, ends: set[Function]) -> set[Function]:
    found, waiting = set(ends), list(ends)
    while waiting:
        new = {each for each in module.callers[waiting.pop()] if each.described} - found
        found |= new
        waiting += new
    return found


def numbered_by_location(optimised: str) -> str:
    """Set each location's line to its node number, since the assembly keeps only the line."""
    return re.sub(r"(?m)^(!(\d+) = (?:distinct )?!DILocation\(line: )\d+", r"\1\2", optimised)


def stack_at(optimised: Module, location: int) -> Iterator[int]:
    """The nodes of the original IR that an optimised location stands for, innermost first.

    The first is 0 where the optimiser has merged two locations.
    """
    node = optimised.node(location)
    yield node.number("line")
    if caller := node.get("inlinedAt"):
        yield from stack_at(optimised, caller.id)
