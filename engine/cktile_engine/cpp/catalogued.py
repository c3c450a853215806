"""The catalogue as C++ sees it: types whose members are constants and encodings."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from cktile_engine.catalogue.patterns import Pattern2D, Raking
from cktile_engine.catalogue.warp_gemms import Family, WarpGemm, find_warp_gemm
from cktile_engine.cpp.encodings import PATTERN_CALLS
from cktile_engine.cpp.errors import CppError
from cktile_engine.cpp.parameters import Wanted
from cktile_engine.cpp.uses import Use
from cktile_engine.cpp.values import Int, Members, Tag, Value
from cktile_engine.findings import InputError
from cktile_engine.tile.encoding import Encoding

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
    return Members(use.name.text, members.get)


def warp_gemm(use: Use) -> Members | None:
    name = use.name.text
    try:
        gemm = find_warp_gemm(name, use.evaluator.program.target.name)
    except InputError as refusal:
        raise CppError("wrong-target", f"{name} cannot be used: {refusal}", use.span) from None
    if gemm and use.arguments:
        gemm = _with_argument(gemm, use)
    return Members(name, _members(gemm).get) if gemm else None


def _with_argument(gemm: WarpGemm, use: Use) -> WarpGemm:
    (argument,) = use.exactly(1)
    number = use.evaluator.number(argument)
    if gemm.family is not Family.MFMA:
        return replace(gemm, transposed=bool(number.value))
    whole = gemm.c_groups if gemm.swizzle > 1 else gemm.k // gemm.k_lanes
    if number.value < 1 or whole % number.value:
        raise use.evaluator.mismatch(argument, f"a divisor of {whole}", number)
    if gemm.swizzle > 1:
        return replace(gemm, swizzle=number.value)
    return replace(gemm, accesses=number.value)


def _members(gemm: WarpGemm) -> dict[str, Value]:
    instruction = {
        "kM": gemm.m,
        "kN": gemm.n,
        "kK": gemm.instruction_k,
        "kAMBlock": gemm.m // gemm.side,
        "kBNBlock": gemm.n // gemm.side,
        "kAMLane": gemm.side,
        "kBNLane": gemm.side,
        "kABKLane": gemm.k_lanes,
        "kABKPerLane": gemm.instruction_k // gemm.k_lanes,
        "kCMLane": gemm.c_lanes,
        "kCNLane": gemm.side,
        "kCM0PerLane": gemm.c_groups,
        "kCM1PerLane": gemm.c_run,
    }
    sizes = {name: instruction[name] for name in ("kM", "kN", "kCMLane")}
    sizes |= {"kK": gemm.k, "kKPerThread": gemm.k // gemm.k_lanes}
    operands: dict[str, Encoding] = {"A": gemm.a, "B": gemm.b, "C": gemm.c}
    members: dict[str, Value] = {name: Int(size) for name, size in sizes.items()}
    for operand, encoding in operands.items():
        members |= dict.fromkeys((f"{operand}WarpDstr", f"{operand}WarpDstrEncoding"), encoding)
    members["Impl"] = Members("Impl", {name: Int(size) for name, size in instruction.items()}.get)
    members["WarpGemmAttribute"] = Members("WarpGemmAttribute", members.get)
    return members
