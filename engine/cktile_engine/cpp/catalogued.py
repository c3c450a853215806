"""The catalogue as C++ sees it: types whose members are constants and encodings."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from math import prod
from typing import Any

from cktile_engine.catalogue.patterns import Pattern2D, Raking
from cktile_engine.catalogue.warp_gemms import Family, WarpGemm, dispatch, find_warp_gemm
from cktile_engine.cpp.encodings import PATTERN_CALLS
from cktile_engine.cpp.parameters import Wanted
from cktile_engine.cpp.scopes import Lazy
from cktile_engine.cpp.text.errors import CppError, Undecided
from cktile_engine.cpp.uses import Use
from cktile_engine.cpp.values import SCALARS, Int, Members, Scalar, Tag, Tup, Value
from cktile_engine.findings import InputError
from cktile_engine.tile.encoding import Encoding
from cktile_engine.tile.validation import blocking_errors

ENUMS = {
    "tile_distribution_pattern": Members("tile_distribution_pattern", Tag),
    "WGAttrNumAccessEnum": Members(
        "WGAttrNumAccessEnum", {"Single": Int(1), "Double": Int(2), "Quad": Int(4)}.get
    ),
}


def pattern(use: Use) -> Members:
    evaluator = use.evaluator
    if len(use.arguments) not in (5, 6):
        raise CppError("arguments", f"{use.name.text} takes 5 or 6 arguments", use.span)
    kind, sizes = use.arguments[4], (*use.arguments[:4], *use.arguments[5:])
    tasks: list[Callable[[], Any]] = [
        partial(evaluator.numbers, sizes),
        partial(evaluator.known, kind, Wanted.TYPE),
    ]
    numbers, raking = evaluator.every(tasks)
    if not (isinstance(raking, Tag) and raking.name in list(Raking)):
        raise evaluator.mismatch(kind, "thread_raked, warp_raked or block_raked", raking)
    made = Pattern2D(Raking(raking.name), *(number.value for number in numbers))
    made = replace(made, wave_size=evaluator.program.target.wave_size)
    try:
        members: dict[str, Value] = {name: Int(length) for name, length in made.lengths.items()}
    except InputError as refusal:
        raise CppError("static-assert", f"The pattern does not fit: {refusal}", use.span) from None
    members |= {name: made.encoding(shuffled=turned) for name, turned in PATTERN_CALLS.items()}
    return Members(use.name.text, members.get, made)


def warp_gemm(use: Use) -> Members | None:
    gemm = _find(use, use.name.text)
    if gemm and use.arguments:
        (argument,) = use.exactly(1)
        gemm = _with_argument(gemm, use, argument)
    return _as_type(use.name.text, gemm) if gemm else None


def dispatched(use: Use) -> Members | None:
    """While an argument is open it stays one open name, as picking a GEMM is less to ask."""
    if not 7 <= len(use.arguments) <= 10:
        return None
    evaluator = use.evaluator
    try:
        types = evaluator.every(partial(evaluator.known, x, Wanted.TYPE) for x in use.arguments[:3])
        m, n, k, *flags = (number.value for number in evaluator.numbers(use.arguments[3:]))
    except Undecided:
        return None
    a, b, c = (kind.name if isinstance(kind, Scalar) else "" for kind in types)
    name = dispatch((a, b, c), (m, n, k), evaluator.program.target.name, *map(bool, flags[:3]))
    gemm = _find(use, name) if name else None
    if gemm and flags[3:] not in ([], [1]):
        gemm = _with_argument(gemm, use, use.arguments[-1])
    return _as_type(name.removesuffix("_TransC"), gemm) if name and gemm else None


def tensor(encoding: Encoding, dtype: Value) -> Members:
    """A `static_distributed_tensor`. Calling a member that is no function gives that member."""
    members = {"DataType": dtype}
    members |= dict.fromkeys(("get_tile_distribution", "StaticTileDistribution"), encoding)
    if not blocking_errors(encoding):
        members["get_lengths"] = Tup(tuple(map(Int, encoding.x_lengths)))
        if isinstance(dtype, Scalar):
            members["get_thread_buffer_size"] = Int(prod(encoding.y_lengths) // dtype.packed)
    return Members("static_distributed_tensor", members.get, (encoding, dtype))


def _find(use: Use, name: str) -> WarpGemm | None:
    try:
        return find_warp_gemm(name, use.evaluator.program.target.name)
    except InputError as refusal:
        raise CppError("wrong-target", f"{name} cannot be used: {refusal}", use.span) from None


def _with_argument(gemm: WarpGemm, use: Use, argument: Lazy) -> WarpGemm:
    number = use.evaluator.number(argument)
    if gemm.family is not Family.MFMA:
        return replace(gemm, transposed=bool(number.value))
    whole = gemm.c_groups if gemm.swizzle else gemm.k // gemm.k_lanes
    if number.value < 1 or whole % number.value:
        raise use.evaluator.mismatch(argument, f"a divisor of {whole}", number)
    if gemm.swizzle:
        return replace(gemm, swizzle=number.value)
    return replace(gemm, accesses=number.value)


@cache
def _as_type(name: str, gemm: WarpGemm) -> Members:
    instruction = {
        "kM": gemm.m,
        "kN": gemm.n,
        "kK": gemm.instruction_k,
        "kAMBlock": gemm.m // gemm.side,
        "kBNBlock": gemm.n // gemm.side,
        "kAMLane": gemm.side,
        "kBNLane": gemm.side,
        "kABKLane": gemm.k_lanes,
        "kCMLane": gemm.c_lanes,
        "kCNLane": gemm.side,
        "kCM0PerLane": gemm.c_groups,
        "kCM1PerLane": gemm.c_run,
    }
    per_lane = gemm.instruction_k // gemm.k_lanes
    if gemm.family is Family.MFMA:
        instruction["kABKPerLane"] = per_lane
    else:
        instruction |= {"kABK0PerLane": 1, "kABK1PerLane": per_lane, "kRepeat": 2 // gemm.k_lanes}
    sizes = {name: instruction[name] for name in ("kM", "kN", "kCMLane")}
    sizes |= {"kK": gemm.k, "kKPerThread": gemm.k // gemm.k_lanes}
    sizes["get_num_of_access"] = gemm.k // gemm.instruction_k
    members: dict[str, Value] = {name: Int(size) for name, size in sizes.items()}
    operands = zip("ABC", (gemm.a, gemm.b, gemm.c), gemm.types, strict=True)
    for operand, encoding, dtype in operands:
        members |= dict.fromkeys((f"{operand}WarpDstr", f"{operand}WarpDstrEncoding"), encoding)
        members[f"{operand}DataType"] = kind = SCALARS[f"{dtype}_t"]
        members[f"{operand}WarpTensor"] = tensor(encoding, kind)
    members["Impl"] = Members("Impl", {name: Int(size) for name, size in instruction.items()}.get)
    members["WarpGemmAttribute"] = Members("WarpGemmAttribute", members.get)
    return Members(name, members.get, gemm)
