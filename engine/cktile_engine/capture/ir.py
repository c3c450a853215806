"""LLVM IR as clang prints it: functions, and the debug metadata that describes their types.

A kernel's IR has tens of megabytes, so a node is parsed only when it is asked for.

>>> module = Module('''
... define amdgpu_kernel void @copy() !dbg !1 {
...   ret void
... }
... !1 = distinct !DISubprogram(name: "copy<float>", line: 7)
... ''')
>>> [(each.about.name, each.about.number("line")) for each in module.kernels]
[('copy', 7)]
"""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

SYMBOL = r'@([-\w.$]+|"[^"]*")'
_DEFINITION = re.compile(rf"define [^@]*{SYMBOL}\((.*)\)(?:[^()]|\(\d+\))*\{{")
_SYMBOL = re.compile(SYMBOL)
_FIELD = re.compile(r'(\w+): ("[^"]*"|[^,]*)')
_TOKEN = re.compile(r'"[^"]*"|[(\[{<]|[)\]}>]|,')
_TRANSPARENT = ("typedef", "const_type", "volatile_type", "restrict_type", "reference_type")


class NotUnderstood(Exception):
    """The compiler's output has an unknown form. The message is written to follow "because"."""


@dataclass(eq=False)
class Node:
    """One `!12 = ...` line."""

    module: "Module" = field(repr=False)
    id: int
    text: str

    @cached_property
    def kind(self) -> str:
        return self.text.removeprefix("distinct ").partition("(")[0].removeprefix("!")

    @cached_property
    def fields(self) -> dict[str, str]:
        return dict(_FIELD.findall(self.text.removesuffix(")")))

    @property
    def tag(self) -> str:
        return self.fields.get("tag", "").removeprefix("DW_TAG_")

    @cached_property
    def name(self) -> str:
        """The name without its template arguments."""
        return re.sub(r"(?<=[\w)])<.*", "", self.string("name"))

    @property
    def qualified_name(self) -> str:
        scope = self.get("scope")
        return f"{scope.qualified_name}::{self.name}" if scope and scope.name else self.name

    def string(self, key: str) -> str:
        escaped = self.fields.get(key, "").strip('"').encode()
        return os.fsdecode(re.sub(rb"\\(\w\w)", lambda m: bytes.fromhex(m[1].decode()), escaped))

    def number(self, key: str) -> int:
        last = self.fields.get(key, "0").rpartition(" ")[2]
        return int({"true": "1", "false": "0"}.get(last, last))

    def get(self, key: str) -> "Node | None":
        value = self.fields.get(key, "")
        return (
            self.module.node(int(value[1:])) if value[1:].isdecimal() and value[0] == "!" else None
        )

    def each(self, key: str) -> list["Node | None"]:
        listed = self.get(key)
        items = re.findall(r"null|!(\d+)", listed.text) if listed else ()
        return [self.module.node(int(item)) if item else None for item in items]

    def all(self, key: str) -> list["Node"]:
        return [item for item in self.each(key) if item]

    @cached_property
    def plain(self) -> "Node":
        """The type behind its aliases, qualifiers and references."""
        base = self.get("baseType") if self.tag.endswith(_TRANSPARENT) else None
        return base.plain if base else self

    def type_of(self, key: str = "type") -> "Node | None":
        return (found := self.get(key)) and found.plain

    @cached_property
    def arguments(self) -> list["Node | int | None"]:
        """A template's arguments, with packs expanded."""
        return list(_arguments(self.all("templateParams")))

    @cached_property
    def named_arguments(self) -> dict[str, "Node | int | None"]:
        parameters = self.all("templateParams")
        return {each.name: next(_arguments([each]), None) for each in parameters}

    @property
    def parameters(self) -> list["Node"]:
        """The types of a function's parameters, as declared, and with `this` if it has one."""
        signature = self.get("type")
        return [each for each in signature.each("types")[1:] if each] if signature else []

    @property
    def result(self) -> "Node | None":
        signature = self.get("type")
        first = next(iter(signature.each("types")), None) if signature else None
        return first and first.plain

    def parts(self, tag: str) -> list[tuple["Node", "Node", int]]:
        """A struct's `member`s or `inheritance`s: each with its type, and its offset in bytes."""
        own = (each for each in self.all("elements") if each.tag == tag)
        stored = (each for each in own if "StaticMember" not in each.fields.get("flags", ""))
        typed = ((each, each.type_of("baseType")) for each in stored)
        return [(each, kind, each.number("offset") // 8) for each, kind in typed if kind]

    def members(self) -> Iterator[tuple[str, "Node", int]]:
        """A struct's members, including those of its bases."""
        for _, base, start in self.parts("inheritance"):
            yield from ((name, kind, start + offset) for name, kind, offset in base.members())
        yield from ((each.name, kind, offset) for each, kind, offset in self.parts("member"))

    def bases(self) -> Iterator["Node"]:
        """The struct itself, followed by its bases."""
        yield self
        for _, base, _ in self.parts("inheritance"):
            yield from base.bases()

    @property
    def function(self) -> "Node":
        """The function that contains a location or a local variable."""
        scope = self.get("scope")
        return self if self.kind == "DISubprogram" or scope is None else scope.function

    @cached_property
    def path(self) -> str:
        if file := self.get("file"):
            return os.path.normpath(os.path.join(file.string("directory"), file.string("filename")))  # noqa: PTH118
        scope = self.get("scope")
        return scope.path if scope else ""


@dataclass(eq=False)
class Function:
    module: "Module" = field(repr=False)
    symbol: str
    head: str = field(repr=False)  # the `define` line
    arguments: list[str] = field(repr=False)  # each with its type and attributes
    body: str = field(repr=False)

    @cached_property
    def described(self) -> Node | None:
        found = re.search(r"!dbg !(\d+)", self.head[-40:])
        return self.module.node(int(found[1])) if found else None

    @property
    def about(self) -> Node:
        if self.described is None:
            raise NotUnderstood(f"{self.symbol[:80]} has no debug information")
        return self.described

    @property
    def is_kernel(self) -> bool:
        return " amdgpu_kernel " in self.head.partition("@")[0]

    @cached_property
    def callees(self) -> list["Function"]:
        """The functions that it calls or passes on, as `cast_tile` passes on its conversion."""
        known = self.module.functions
        return [known[name] for name in dict.fromkeys(_SYMBOL.findall(self.body)) if name in known]


class Module:
    def __init__(self, text: str) -> None:
        self.functions: dict[str, Function] = {}
        self.declarations: list[str] = []  # the lines outside functions, but for numbered metadata
        self.metadata: dict[int, str] = {}
        self._nodes: dict[int, Node] = {}
        start = 0
        while (at := text.find("\ndefine ", start)) >= 0:
            self._add_lines(text[start:at])
            head_end, end = text.find("\n", at + 1), text.find("\n}", at)
            found = _DEFINITION.fullmatch(head := text[at + 1 : head_end])
            if found is None or end < 0:
                raise NotUnderstood(f"a function starts with {head[:80]!r}")
            body, start = text[head_end:end], end + 2
            self.functions[found[1]] = Function(self, found[1], head, split_list(found[2]), body)
        self._add_lines(text[start:])

    @property
    def kernels(self) -> list[Function]:
        return [each for each in self.functions.values() if each.is_kernel]

    @cached_property
    def callers(self) -> dict[Function, list[Function]]:
        found: dict[Function, list[Function]] = {each: [] for each in self.functions.values()}
        for function in found:
            for callee in function.callees:
                found[callee].append(function)
        return found

    def node(self, number: int) -> Node:
        if number not in self._nodes:
            if number not in self.metadata:
                raise NotUnderstood(f"the metadata lacks node {number}")
            self._nodes[number] = Node(self, number, self.metadata[number])
        return self._nodes[number]

    def nodes_with(self, text: str) -> list[Node]:
        return [self.node(number) for number, line in self.metadata.items() if text in line]

    def _add_lines(self, text: str) -> None:
        for line in text.split("\n"):
            if line[:1] == "!" and line[1:2].isdecimal():
                number, _, node = line.partition(" = ")
                self.metadata[int(number[1:])] = node
            elif line and line[0] != ";":
                self.declarations.append(line)


def split_list(text: str) -> list[str]:
    """Split at top-level commas, stopping at an unmatched closing bracket.

    >>> split_list("i32 1, ptr byref({ i8, i8 }) %0) #2, !dbg !7")
    ['i32 1', 'ptr byref({ i8, i8 }) %0']
    """
    items, start, end, depth = [], 0, len(text), 0
    for token in _TOKEN.finditer(text):
        depth += (token[0] in "([{<") - (token[0] in ")]}>")
        if depth < 0:
            end = token.start()
            break
        if token[0] == "," and not depth:
            items.append(text[start : token.start()].strip())
            start = token.end()
    return [*items, last] if (last := text[start:end].strip()) else items


def _arguments(parameters: list[Node]) -> Iterator[Node | int | None]:
    for each in parameters:
        if each.tag.endswith("pack"):
            yield from _arguments(each.all("value"))
        elif each.kind == "DITemplateTypeParameter":
            yield each.type_of()
        else:
            yield each.number("value") if re.match(r"i\d+ ", each.fields.get("value", "")) else None
