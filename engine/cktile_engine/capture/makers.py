"""The policy functions that made a kernel's encodings and descriptors.

A function that the kernel calls at run time is found by the type that it returns. One that only
initialises a `constexpr` variable leaves no trace, so its name is read from the variable's line.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import NamedTuple

from cktile_engine.capture.ir import Function, Module, Node
from cktile_engine.capture.operations import reachable
from cktile_engine.capture.rewriting import leading_to
from cktile_engine.catalogue.patterns import PATTERN_TEMPLATE, RAKING_ARGUMENT, Pattern2D, Raking
from cktile_engine.codegen.policy import encoding_function, pattern_function
from cktile_engine.document.captured import function_text, source_text
from cktile_engine.findings import InputError
from cktile_engine.tile.encoding import DimId, Encoding

_MAKER_CALL = re.compile(r"(?:(\w+)\s*::\s*(?:template\s+)?)?\b((?:Make|Get)\w+)\s*[<(]")
_MADE = ("tile_distribution", "tensor_descriptor")


@dataclass(frozen=True, eq=False)
class PolicyFunction:
    name: str
    path: str
    line: int
    user: Function = field(repr=False)  # the function itself, or the one that has the variable
    is_compiled: bool


class Constant(NamedTuple):
    value: int
    line: int


class Makers:
    def __init__(self, module: Module) -> None:
        self._module = module
        self._text = cache(lambda path: source_text(Path(path)) or "")
        self._callers = cache(lambda function: leading_to(module, {function}))
        self._returning = defaultdict[Node, list[Function]](list)
        self._holding = defaultdict[Node, list[tuple[Node, Function]]](list)
        for function in reachable(module.kernels):
            if (about := function.described) and not is_in_core(about.path):
                self._index(function, about)

    def of(self, made: Node, frames: Sequence[Node], tensor: str) -> PolicyFunction | None:
        """`frames` are the functions on the way to the access, innermost first.

        A's and B's tiles may have the same type, and then the `tensor`'s name decides.
        """
        found = [*self._compiled(made), *self._named(made)]
        for frame in frames:
            near = [f for f in found if frame in (each.about for each in self._callers(f.user))]
            own = [f for f in near if re.search(f"[a-z]{re.escape(tensor)}[A-Z]", f.name)]
            if near:
                return (own or near)[0] if len({each.name for each in own or near}) == 1 else None
        return None

    def policy_of(self, maker: PolicyFunction, frames: Sequence[Node]) -> str:
        """The template argument through which the kernel reaches the function."""
        for owner in (each for frame in frames for each in _owners(frame)):
            for name, given in owner.named_arguments.items():
                if "Policy" not in name or not isinstance(given, Node):
                    continue
                if (place := self._definition(maker.name, given)) and place[0] == maker.path:
                    return _spelled(given)
        return ""

    def constants_in(self, maker: PolicyFunction) -> dict[str, Constant]:
        """Clang stores each constant of a function in a variable, until it optimises."""
        body = maker.user.body if maker.is_compiled else ""
        casts = dict(re.findall(r"(%[\w.]+) = addrspacecast ptr addrspace\(5\) (%[\w.]+)", body))
        stores = re.findall(r"store i(?:32|64) (-?\d+), ptr (?:addrspace\(5\) )?(%[\w.]+)", body)
        stored = {casts.get(place, place): int(value) for value, place in stores}
        declared = re.findall(r"dbg.declare\(\D*(?:\(5\) )?(%[\w.]+), (?:metadata )?!(\d+)", body)
        variables = ((casts.get(at, at), self._module.node(int(node))) for at, node in declared)
        known = ((each, stored[at]) for at, each in variables if at in stored and each.name)
        return {each.name: Constant(value, each.number("line")) for each, value in known}

    def as_function(self, maker: PolicyFunction, encoding: Encoding) -> str:
        """The policy function as C++, with the compiler's values and its own dim names."""
        for callee in maker.user.callees if maker.is_compiled else ():
            about, owner = callee.described, callee.described and callee.about.get("scope")
            if (
                about
                and owner
                and owner.name == PATTERN_TEMPLATE
                and about.result is maker.user.about.result
            ):
                sizes = {k: v for k, v in owner.named_arguments.items() if isinstance(v, int)}
                raking = list(Raking)[sizes.pop(list(sizes)[RAKING_ARGUMENT]) % len(Raking)]
                threads, rows, columns, vector, groups = [*sizes.values(), 1][:5]
                pattern = Pattern2D(
                    raking, threads, rows, columns, vector, groups, encoding.num_lanes
                )
                if _is_made_by(pattern, encoding):
                    return pattern_function(maker.name, sizes, raking, about.name)
        return encoding_function(maker.name, encoding, self._dim_names(maker, encoding))

    def _dim_names(self, maker: PolicyFunction, encoding: Encoding) -> dict[DimId, str]:
        """Take dim names from an encoding in the function's text that has the same structure."""
        text = function_text(self._text(maker.path), maker.line)
        spelled = re.findall(r"(?s)tile_distribution_encoding<(.*?)(?:\{\}|;)", text)
        values = {name: each.value for name, each in self.constants_in(maker).items()}
        found = [names for each in spelled if (names := _names_in(each, encoding, values))]
        return found[0] if found and all(each == found[0] for each in found) else {}

    def _index(self, function: Function, about: Node) -> None:
        if (
            (made := about.result)
            and made.name in _MADE
            and not about.parameters
            and about.name != "operator()"
        ):
            self._returning[made].append(function)
        constants = (each for owner in _owners(about)[1:2] for each in owner.all("elements"))
        for each in (*about.all("retainedNodes"), *constants):
            kind = each.type_of("baseType") if each.kind == "DIDerivedType" else each.type_of()
            if kind and kind.name in _MADE and not each.number("arg"):
                self._holding[kind].append((each, function))

    def _compiled(self, made: Node) -> Iterator[PolicyFunction]:
        """Find the compiled makers. A function that forwards another's result represents both."""
        functions = self._returning[made]
        for each in (f for f in functions if not any(f in other.callees for other in functions)):
            about = each.about
            yield PolicyFunction(about.name, about.path, about.number("line"), each, True)

    def _named(self, made: Node) -> Iterator[PolicyFunction]:
        for variable, user in self._holding[made]:
            lines = self._text(variable.path).split("\n")[variable.number("line") - 1 :][:6]
            if not (called := _MAKER_CALL.search(" ".join(lines).partition(";")[0])):
                continue
            owners = _owners(user.about)
            given = (each.named_arguments.get(called[1]) for each in owners)
            places = (self._definition(called[2], each) for each in (*given, *owners))
            if place := next(filter(None, places), None):
                yield PolicyFunction(called[2], *place, user, False)

    def _definition(self, name: str, owner: Node | int | None) -> tuple[str, int] | None:
        """Find a function in a class or its bases, or by file if the class is only declared."""
        if not (isinstance(owner, Node) and owner.kind == "DICompositeType"):
            return None
        for each in owner.bases():
            lines = self._text(each.path).split("\n")
            start = each.number("line") if each.get("elements") else 0
            for number, line in enumerate(lines[start:], start + 1):
                if start and line.startswith("};"):
                    break
                if re.search(rf"(\bauto |^\s*){name}\s*\([^;]*$", line):
                    return each.path, number
        return None


def is_in_core(path: str) -> bool:
    return "/ck_tile/core/" in path


def _owners(function: Node) -> list[Node]:
    """The function and its enclosing classes and namespaces."""
    scope = function.get("scope")
    is_named = scope and scope.kind in ("DICompositeType", "DISubprogram", "DILexicalBlock")
    return [function, *(_owners(scope) if scope and is_named else [function])]


def _spelled(policy: Node) -> str:
    """Empty unless its template arguments are all plain numbers or truth values."""
    parameters = policy.all("templateParams")
    values = [re.fullmatch(r"i\d+ (\S+)", each.fields.get("value", "")) for each in parameters]
    kinds = (each.type_of() for each in parameters)
    if not all(values) or any(kind and kind.kind != "DIBasicType" for kind in kinds):
        return ""
    listed = ", ".join(each[1] for each in values if each)
    return f"{policy.qualified_name}<{listed}>" if listed else policy.qualified_name


def _is_made_by(pattern: Pattern2D, encoding: Encoding) -> bool:
    """Whether our pattern gives this encoding. Another CK version may rake differently."""
    try:
        return encoding in (pattern.encoding(), pattern.encoding(shuffled=True))
    except InputError:
        return False


def _names_in(spelled: str, encoding: Encoding, values: dict[str, int]) -> dict[DimId, str]:
    rows = re.findall(r"sequence<([^<>]*)>", re.sub(r"//.*", "", spelled))
    words = [re.findall(r"[^,\s][^,]*", row) for row in rows]
    digits = [*encoding.ps_major, *encoding.ps_minor, encoding.ys_major, encoding.ys_minor]
    wanted = [*encoding.rhs, *digits]
    if list(map(len, words)) != list(map(len, wanted)):
        return {}
    known, names = dict(values), {}
    for major, (row, numbers) in enumerate(zip(words, wanted, strict=True)):
        for minor, (word, number) in enumerate(zip(map(str.strip, row), numbers, strict=True)):
            if word.isidentifier() and known.setdefault(word, number) != number:
                return {}
            if word.isdecimal() and int(word) != number:
                return {}
            if word.isidentifier() and major < len(encoding.rhs):
                names[DimId(major, minor)] = word
    return names
