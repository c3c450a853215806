"""The functions of CK that move or multiply a tile, and what each one takes and gives."""

import re
from collections.abc import Container, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from cktile_engine.capture.ir import Function, Module, Node, NotUnderstood
from cktile_engine.capture.tile_types import (
    TENSOR_CLASS,
    WINDOW_CLASS,
    Tile,
    Vector,
    Window,
    tuple_elements,
    vectors_by_window,
)
from cktile_engine.hardware.memory_instructions import Space
from cktile_engine.path.stage import StageRole

WARP_GEMM = "warp_gemm"
_SHUFFLES = ("shuffle_tile", "transpose_tile2d")
_MOVES = re.compile(r"(async_|tdm_)?(load|store)\w*|update(_raw)?")
_WARP_GEMM_CLASS = re.compile(r"WarpGemm(?!Attribute)\w*Impl")
_MAY_BE_ONE = re.compile(r'name: "(async_|tdm_|load|store|update|operator\(\)|shuffle_|transpose_)')
RESULT = "result"  # in place of an argument's name, for a tensor that is returned in registers


class Argument(NamedTuple):
    name: str  # in the IR
    kind: Node

    @property
    def size(self) -> int:
        return self.kind.number("size") // 8


@dataclass(eq=False)
class Operation:
    """One instantiation of a CK tile operation, with as much as could be read about it."""

    function: Function
    op: str
    role: StageRole | None = None  # None if it cannot be read
    problem: str = ""
    tile: Tile | None = None  # that it moves or makes
    operands: tuple[Tile, ...] = ()  # A and B of a multiply, or what a shuffle takes
    windows: dict[Window, str] = field(default_factory=dict)  # with the argument that holds each
    lds_window: Window | None = None  # of a direct-to-LDS load; it is the last of `windows`
    vector: Vector | None = None
    inputs: tuple[Argument, ...] = ()
    output: Argument | None = None
    has_scales: bool = False  # they follow A and B among the inputs
    is_one_access: bool = False  # a linear window can be asked for a single vector


def find_operations(module: Module) -> dict[Function, Operation]:
    """The operations that a kernel reaches.

    If one overload calls another, only the inner counts.
    """
    vectors, found = vectors_by_window(module), {}
    for function in reachable(module.kernels):
        if (op := _op_of(function)) and not any(map(_op_of, function.callees)):
            found[function] = operation = Operation(function, op)
            try:
                _read(operation, vectors)
            except NotUnderstood as failure:
                found[function] = Operation(function, op, problem=str(failure), tile=operation.tile)
    return found


def reachable(starts: list[Function], ends: Container[Function] = ()) -> list[Function]:
    """The functions reachable through calls. Those in `ends` are included but not entered."""
    seen, waiting = dict.fromkeys(starts), list(starts)
    while waiting:
        new = [each for each in waiting.pop().callees if each not in seen]
        seen |= dict.fromkeys(new)
        waiting += (each for each in new if each not in ends)
    return list(seen)


def _op_of(function: Function) -> str | None:
    about = function.described
    if not (about and _MAY_BE_ONE.search(about.text, 0, 80) and (scope := about.get("scope"))):
        return None
    if scope.kind == "DINamespace":
        return about.name if about.name in _SHUFFLES and scope.name == "ck_tile" else None
    if WINDOW_CLASS.fullmatch(scope.name) and _MOVES.fullmatch(about.name):
        return about.name.removesuffix("_linear")
    is_gemm = about.name == "operator()" and _WARP_GEMM_CLASS.fullmatch(scope.name)
    return WARP_GEMM if is_gemm else None


def _read(operation: Operation, vectors: dict[Node, Vector]) -> None:
    arguments = list(_arguments(operation.function))
    tensors = [each for each in arguments if each.kind.name == TENSOR_CLASS]
    if operation.op != WARP_GEMM and operation.op not in _SHUFFLES:
        _read_transfer(operation, arguments, tensors, vectors)
        return
    is_gemm = operation.op == WARP_GEMM
    if len(tensors) < 2 + is_gemm:
        raise NotUnderstood("its tensor arguments are not recognised")
    made, *taken = tensors[: 2 + is_gemm]
    operation.tile, operation.operands = Tile.of(made.kind), tuple(Tile.of(t.kind) for t in taken)
    accumulates = is_gemm and operation.function.about.result is None
    scales = [each for each in arguments if is_gemm and each.kind.kind == "DIBasicType"]
    operation.has_scales = len(scales) == 2
    taken += scales if operation.has_scales else []
    operation.output, operation.inputs = made, (*taken, *[made] * accumulates)
    operation.role = StageRole.MULTIPLY if is_gemm else StageRole.REGISTERS


def _read_transfer(
    operation: Operation,
    arguments: list[Argument],
    tensors: list[Argument],
    vectors: dict[Node, Vector],
) -> None:
    this, *others = [each for each in arguments if WINDOW_CLASS.fullmatch(each.kind.name)]
    window, op = Window(this.kind), operation.op
    operation.tile, operation.windows = window.tile, {window: this.name}
    if op.startswith("tdm_"):
        raise NotUnderstood("the tensor data mover is not modelled")
    # With an element-wise function, one call loads a whole tuple of windows.
    for group in (each for each in arguments if each.kind.name == "tuple"):
        items = tuple_elements(group.kind, 0)
        if items and all(WINDOW_CLASS.fullmatch(kind.name) for kind, _ in items):
            operation.windows = {Window(*each): group.name for each in items}
    is_lds, is_load = window.space is Space.LDS, op.startswith("load")
    if op.startswith("async_") and others:
        operation.lds_window = Window(others[0].kind)
        operation.windows[operation.lds_window] = others[0].name
        role = StageRole.DIRECT_TO_LDS
    elif op.startswith("async_") or not tensors:
        raise NotUnderstood("its arguments are not recognised")
    elif is_load:
        operation.output = tensors[0]
        plain = StageRole.LDS_READ if is_lds else StageRole.GLOBAL_LOAD
        role = StageRole.TRANSPOSING_READ if "transpose" in op else plain
    else:
        operation.inputs = (tensors[0],)
        role = StageRole.LDS_WRITE if is_lds else StageRole.GLOBAL_STORE
    for each in operation.windows:
        _ = each.pointer, each.fields, each.space
    operation.vector = next((vectors[each] for each in this.kind.bases() if each in vectors), None)
    chosen = operation.function.about.named_arguments.get("i_access")
    operation.is_one_access = isinstance(chosen, int) and chosen >= 0
    operation.role = role


def _arguments(function: Function) -> Iterator[Argument]:
    """The result, and then what is passed by reference, up to the first struct passed by value."""
    names = [each.rpartition(" ")[2] for each in function.arguments]
    if result := function.about.result:
        is_in_memory = function.arguments and "sret(" in function.arguments[0]
        yield Argument(names.pop(0) if is_in_memory else RESULT, result)
    for declared in function.about.parameters:
        kind, is_reference = declared.plain, _is_reference(declared)
        if kind.tag == "pointer_type" and (target := kind.type_of("baseType")):
            kind, is_reference = target, True
        if not is_reference and kind.kind == "DICompositeType":
            if any(kind.members()):
                return
        elif names:
            yield Argument(names.pop(0), kind)


def _is_reference(declared: Node) -> bool:
    base = declared.get("baseType") if declared is not declared.plain else None
    return declared.tag.endswith("reference_type") or bool(base and _is_reference(base))
