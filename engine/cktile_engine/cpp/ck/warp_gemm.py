"""The catalogue's warp GEMMs as C++ types, whose members are constants and encodings."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import cache, partial

from msgspec import structs

from cktile_engine.catalogue import warp_gemms
from cktile_engine.catalogue.warp_gemms import Family, WarpGemm
from cktile_engine.cpp.ck import tile_distribution
from cktile_engine.cpp.ck.calls import LibraryCall
from cktile_engine.cpp.evaluation.arithmetic import INT, SCALARS, Int, Scalar
from cktile_engine.cpp.evaluation.errors import Undecided, gather
from cktile_engine.cpp.evaluation.open_names import Wanted
from cktile_engine.cpp.evaluation.values import Lazy, LibraryType, Open, Tag, Value
from cktile_engine.cpp.text.errors import CppError, Unsupported, did_you_mean
from cktile_engine.findings import InputError

_ACCESS_COUNT = structs.replace(INT, name="WGAttrNumAccessEnum", underlying=INT)
_ACCESS_COUNTS = {"Invalid": -1, "Default": 0, "Single": 1, "Double": 2, "Quad": 4}
ACCESS_COUNTS = LibraryType(
    _ACCESS_COUNT.name, {name: Int(n, _ACCESS_COUNT) for name, n in _ACCESS_COUNTS.items()}.get
)
_WARP_GEMM_MEMBER = re.compile(r"(.+?)::(?:[ABC]WarpDstr|WarpGemmAttribute)|(WG|WarpGemm\d?)::k")


def named(call: LibraryCall) -> LibraryType | None:
    gemm = _find(call, call.name.text)
    arguments = call.arguments
    if gemm and arguments and "f8f6f4" in call.name.text:
        types, arguments = arguments[:2] if arguments[1:] else call.exactly(2), arguments[2:]
        gemm = _with_types(gemm, call, *_type_names(call, types))
    if gemm and arguments:
        first, *others = arguments if len(arguments) < 4 else call.exactly(2)
        gemm = _with_accesses(_with_argument(gemm, call, first), call, others)
    return _as_type(call.name.text, gemm) if gemm else None


def dispatched(call: LibraryCall) -> LibraryType | None:
    """`WarpGemmDispatcher`. If an argument is open, ask for the GEMM itself, which is simpler."""
    if not 7 <= len(call.arguments) <= 11:
        return None
    evaluator = call.evaluator
    try:
        a, b, c = _type_names(call, call.arguments[:3])
        m, n, k, *flags = (number.value for number in evaluator.numbers(call.arguments[3:]))
    except Undecided:
        return None
    target = evaluator.program.target.name
    name = warp_gemms.dispatch((a, b, c), (m, n, k), target, *map(bool, flags[:3]))
    gemm = _find(call, name) if name else None
    if gemm and name and "f8f6f4" in name:
        gemm = _with_types(gemm, call, a, b)
    if gemm and (counts := call.arguments[9:]):
        if gemm.family is Family.MFMA and not gemm.swizzle:
            gemm, counts = _with_argument(gemm, call, counts[0]), counts[1:]
        gemm = _with_accesses(gemm, call, counts)
    return _as_type(name.removesuffix("_TransC"), gemm) if name and gemm else None


def warp_gemm_of(name: str) -> str | None:
    """The warp GEMM type that owns this member, if the member's or the type's name reveals one.

    >>> warp_gemm_of("Mma::CWarpDstrEncoding"), warp_gemm_of("WG::kM"), warp_gemm_of("Shape::kM")
    ('Mma', 'WG', None)
    """
    match = _WARP_GEMM_MEMBER.match(name)
    return match and (match[1] or match[2])


def refuse_unknown(given: Tag, owner: Open, member: Open) -> None:
    """A type that is given for a warp GEMM must be in the catalogue."""
    if given.name.startswith("WarpGemm") or warp_gemm_of(member.name):
        message = f"{owner.prefix} is {given.name}, which is not in the catalogue"
        fix = did_you_mean(given.name, warp_gemms.WARP_GEMM_NAMES)
        raise CppError("bad-parameter", message, owner.span, fix)


def _find(call: LibraryCall, name: str) -> WarpGemm | None:
    try:
        return warp_gemms.find_warp_gemm(name, call.evaluator.program.target.name)
    except InputError as refusal:
        raise CppError("wrong-target", f"{name} cannot be used: {refusal}", call.span) from None


def _type_names(call: LibraryCall, arguments: Sequence[Lazy]) -> list[str]:
    types = gather(partial(call.evaluator.resolve, each, Wanted.TYPE) for each in arguments)
    return [kind.name if isinstance(kind, Scalar) else "an unknown type" for kind in types]


def _with_types(gemm: WarpGemm, call: LibraryCall, a: str, b: str) -> WarpGemm:
    try:
        return warp_gemms.with_types(gemm, a, b)
    except InputError as refusal:
        raise call.refusal(refusal) from None


def _with_argument(gemm: WarpGemm, call: LibraryCall, argument: Lazy) -> WarpGemm:
    number = call.evaluator.number(argument)
    if gemm.family is not Family.MFMA:
        return replace(gemm, transposed=bool(number.value))
    if number.type == _ACCESS_COUNT and number.value == 0:
        return gemm
    whole = gemm.c_groups if gemm.swizzle else gemm.k // gemm.k_lanes
    if number.value < 1 or whole % number.value:
        raise call.evaluator.mismatch(argument, f"a divisor of {whole}", number)
    if gemm.swizzle:
        return replace(gemm, swizzle=number.value)
    return replace(gemm, accesses=number.value)


def _with_accesses(gemm: WarpGemm, call: LibraryCall, counts: Sequence[Lazy]) -> WarpGemm:
    """Apply the access counts that CK of 2026 takes after the first argument; the last is B's."""
    default = 1 if gemm.family is Family.MFMA else gemm.accesses
    numbers = {max(each.value, 0) or default for each in call.evaluator.numbers(counts)}
    if numbers <= {gemm.accesses}:
        return gemm
    if gemm.family is not Family.MFMA or gemm.swizzle or gemm.transposed or len(counts) > 1:
        raise Unsupported(f"{call.name.text} with these access counts", call.span)
    return replace(
        gemm, b_accesses=_with_argument(replace(gemm, accesses=1), call, counts[0]).accesses
    )


@cache
def _as_type(name: str, gemm: WarpGemm) -> LibraryType:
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
        members[f"{operand}WarpTensor"] = tile_distribution.tensor(encoding, kind)
    impl = {name: Int(size) for name, size in instruction.items()}
    members["Impl"] = LibraryType("Impl", impl.get)
    members["WarpGemmAttribute"] = LibraryType("WarpGemmAttribute", members.get)
    return LibraryType(name, members.get, gemm)
