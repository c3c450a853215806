"""CK's warp GEMMs. A name gives the shape and the form, and the encodings follow from those.

A is M × K, B is N × K and C is M × N. In an MFMA a lane holds one row of A, the lanes beyond M take
further runs of K, and C comes in runs of four rows.

>>> gemm = find_warp_gemm("WarpGemmMfmaF16F16F32M32N32K8")
>>> gemm.a.hs, gemm.c.hs
(((32,), (2, 4)), ((4, 2, 4), (32,)))
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import cached_property
from itertools import product

from cktile_engine.catalogue.matrix_instructions import F8F6F4_TYPES
from cktile_engine.findings import InputError
from cktile_engine.hardware.targets import get_target
from cktile_engine.tile.algebra import from_roles
from cktile_engine.tile.encoding import Encoding, SourceInt

_MFMA_LANES = 64
_RUN = 4  # rows of C that a lane holds together; also the side of a multi-block MFMA's blocks
_MFMA_NAME = re.compile(
    r"\w+?(?P<swizzle>Swizzle[AB])?(?P<transposed>TransposedCDistribution|_CTransposed)?"
)
_WMMA_NAME = re.compile(r"WarpGemmWmma_\w+?(?:_(?P<family>gfx1[12]))?(?P<transposed>_TransC)?")
_SHAPE = re.compile(r"[M_](\d+)[Nx](\d+)[Kx](\d+)")
_NEEDS_GFX950 = re.compile(r"32x32x64|16x16x128|M16N16K32SwizzleB")
_TRANSPOSED = "TransposedCDistribution"
_SWIZZLE_B = f"SwizzleB{_TRANSPOSED}"

_Types = tuple[str, str, str]


class Family(Enum):
    MFMA = auto()
    WMMA_GFX11 = auto()
    WMMA_GFX12 = auto()


_WMMA_FAMILIES = {"gfx11": Family.WMMA_GFX11, "gfx12": Family.WMMA_GFX12}


@dataclass(frozen=True)
class WarpGemm:
    family: Family
    m: int
    n: int
    k: int
    instruction_k: int  # the GEMM repeats its instruction along K
    transposed: bool = False  # A and B are swapped, which transposes C
    swizzle: int = 0  # how many of a lane's runs of C are joined, if rows are reordered for that
    accesses: int = 1  # into how many pieces a lane's run of K is spread
    types: _Types = ("fp16", "fp16", "fp32")  # of A, B and C
    b_accesses: int | None = None  # if B's differ. An MFMA's pieces then stay side by side.

    def operand(self, which: str) -> Encoding:
        if which not in ("A", "B", "C"):
            raise InputError(f"a warp GEMM has the operands A, B and C, not {which!r}")
        return {"A": self.a, "B": self.b, "C": self.c}[which]

    @cached_property
    def a(self) -> Encoding:
        return self._input("M", self.m, is_swizzled=self.swizzle > 0 and not self.transposed)

    @cached_property
    def b(self) -> Encoding:
        return self._input("N", self.n, is_swizzled=self.swizzle > 0 and self.transposed)

    @cached_property
    def c(self) -> Encoding:
        along, across = ("N", "M") if self.transposed else ("M", "N")
        lengths = {
            f"{along}Group": self.c_groups // (self.swizzle or 1),
            f"{along}Lane": self.m // (self.c_groups * self.c_run),
            f"{along}Run": self.c_run * (self.swizzle or 1),
            f"{across}Lane": self.n,
        }
        group, lane, run, other = lengths
        axes = [[group, lane, run], [other]][:: -1 if self.transposed else 1]
        return from_roles(_named(lengths), [[], *axes], [[lane, other]], [group, run])

    @property
    def side(self) -> int:
        """The side length of the square blocks that the instruction computes."""
        return min(self.m, self.n)

    @property
    def k_lanes(self) -> int:
        if self.family is Family.MFMA:
            return _MFMA_LANES // max(self.m, self.n)
        return 1 if self.family is Family.WMMA_GFX11 else 2

    @property
    def c_lanes(self) -> int:
        return self.side // (self.c_groups * self.c_run)

    @property
    def c_run(self) -> int:
        return {Family.MFMA: _RUN, Family.WMMA_GFX11: 1, Family.WMMA_GFX12: 8}[self.family]

    @property
    def c_groups(self) -> int:
        lanes = _MFMA_LANES if self.family is Family.MFMA else 32
        return self.m * self.n // (lanes * self.c_run)

    def _input(self, axis: str, length: int, *, is_swizzled: bool) -> Encoding:
        lane, copies, blocks = f"{axis}Lane", max(self.m, self.n) // self.side, f"{axis}Block"
        lengths = {lane: self.side, "KLane": self.k_lanes, "KVec": self.k // self.k_lanes}
        rs, rows, ks = list[str](), [lane], ["KLane", "KVec"]
        lanes, registers = ["KLane", lane], ["KVec"]
        accesses = self.b_accesses if self.b_accesses and axis == "N" else self.accesses
        if self.family is not Family.MFMA or accesses > 1:
            lengths |= {"KStep": accesses, "KVec": lengths["KVec"] // accesses}
            ks.insert(1 if self.b_accesses and self.family is Family.MFMA else 0, "KStep")
            registers.insert(0, "KStep")
        if self.family is not Family.MFMA:
            # On gfx11 the upper half of the wave repeats the lower.
            lengths["Copies"], rs = 2 // self.k_lanes, ["Copies"]
            if self.family is Family.WMMA_GFX11:
                lanes = [*rs, *lanes]
        elif copies > 1:
            # The long operand is cut into blocks, and the short one is copied to each.
            name = blocks if length > self.side else "Copies"
            lengths[name], lanes = copies, [name, *lanes]
            rs, rows = ([], [name, lane]) if name == blocks else ([name], rows)
        elif is_swizzled:
            rows = [f"{axis}{digit}" for digit in range(4)]
            sizes = self.c_groups // self.swizzle, self.c_lanes, self.swizzle, _RUN
            lengths |= dict(zip(rows, sizes, strict=True))
            lanes = ["KLane", rows[0], rows[2], rows[1], rows[3]]
        return from_roles(_named(lengths), [rs, rows, ks], [lanes], registers)


def _wide_names() -> Iterator[tuple[str, _Types]]:
    """The names of the warp GEMMs for 16-bit and 32-bit types."""
    for word, dtype in (("F16", "fp16"), ("Bf16", "bf16")):
        square = ("M32N32K8", "M32N32K16", "M16N16K16", "M16N16K32")
        forms = [*square, *(shape + _TRANSPOSED for shape in square)]
        forms += map("".join, product(square[:2], ("SwizzleA", _SWIZZLE_B)))
        forms += [f"M16N16K32{_SWIZZLE_B}", "M4N64K16", "M64N4K16"]
        yield from ((f"Mfma{word}{word}F32{form}", (dtype, dtype, "fp32")) for form in forms)
    for form in ("4", "16", f"16{_TRANSPOSED}"):
        yield f"MfmaF32F32F32M16N16K{form}", ("fp32", "fp32", "fp32")
    for shape in ("M32N32K16", "M16N16K32"):  # 2:4 sparse; A's encoding is that of the dense tile
        yield f"SmfmacF16F16F32{shape}", ("fp16", "fp16", "fp32")


def _narrow_names() -> Iterator[tuple[str, _Types]]:
    pairs = [("fp8", "fp8"), ("bf8", "bf8"), ("fp8", "bf8"), ("bf8", "fp8")]
    # For how many of those pairings CK names each shape, plain and transposed.
    named = {
        "32x32x16": (4, 4),
        "32x32x32": (3, 0),
        "32x32x64": (4, 0),
        "16x16x32": (3, 2),
        "16x16x64": (2, 0),
        "16x16x128": (4, 4),
    }
    for shape, counts in named.items():
        for form, number in zip(("", "_CTransposed"), counts, strict=True):
            for a, b in pairs[:number]:
                yield f"Mfma_f32_{shape}_{a}_{b}{form}", (a, b, "fp32")
    for shape, form in product(("32x32x16", "16x16x32"), ("", "_CTransposed")):
        yield f"Mfma_i32_{shape}_i8_i8{form}", ("int8", "int8", "int32")
    yield f"MfmaFp8Fp8F32M32N32K32{_SWIZZLE_B}", ("fp8", "fp8", "fp32")
    yield "Mfma_f32_16x16x128_fp4", ("pk_fp4", "pk_fp4", "fp32")
    for a, b in [("fp16", "fp16"), ("bf16", "bf16"), *pairs]:
        yield f"Wmma_f32_16x16x16_{a}_{b}".replace("fp", "f"), (a, b, "fp32")
    yield "Wmma_i32_16x16x16_i8_i8", ("int8", "int8", "int32")


def _names_of_2026() -> Iterator[tuple[str, _Types]]:
    """An f8f6f4 GEMM takes the types of A and B as template arguments."""
    for form in ("Mfma_f32_16x16x128_f8f6f4", "Mfma_f32_16x16x128_f8f6f4_CTransposed"):
        yield form, ("fp8", "fp8", "fp32")
    yield "Mfma_f32_32x32x64_f8f6f4", ("fp8", "fp8", "fp32")
    yield "Wmma_f32_16x16x128_f8f6f4", ("fp8", "fp8", "fp32")
    yield "Wmma_f32_16x16x4_f32", ("fp32", "fp32", "fp32")
    yield "Wmma_f32_16x16x32_f16_f16", ("fp16", "fp16", "fp32")
    yield "Wmma_f32_16x16x32_bf16_bf16", ("bf16", "bf16", "fp32")
    yield "Wmma_i32_16x16x64_i8_i8", ("int8", "int8", "int32")
    for k, a, b in product((64, 128), ("fp8", "bf8"), ("fp8", "bf8")):
        yield f"Wmma_f32_16x16x{k}_{a}_{b}".replace("fp", "f"), (a, b, "fp32")


_TYPES = {
    f"WarpGemm{name}": types
    for name, types in (*_wide_names(), *_narrow_names(), *_names_of_2026())
}
WARP_GEMM_NAMES = tuple(_TYPES)


def find_warp_gemm(name: str, target: str = "gfx942") -> WarpGemm | None:
    """Look up a warp GEMM by CK's name.

    A WMMA uses the target's layout, unless the name ends in `_gfx11` or `_gfx12`, optionally
    followed by `_TransC`.
    """
    if match := _WMMA_NAME.fullmatch(name):
        types = _TYPES.get(name.removesuffix("_TransC").removesuffix(f"_{match['family']}"))
        if types is None:
            return None
        k, is_gfx1250 = _shape(name)[2], target == "gfx1250"
        if (k != 16) != is_gfx1250 and not (k == 16 and match["family"]):
            raise InputError(f"{target} has no WMMA with a K of {k}")
        if k != 16:  # CK gives a lane runs of 8 along K
            turned = bool(match["transposed"])
            gemm = WarpGemm(Family.WMMA_GFX12, 16, 16, k, k, turned, 0, max(k // 16, 1), types)
            return with_types(gemm, *types[:2]) if "f8f6f4" in name else gemm
        if (family := _WMMA_FAMILIES.get(match["family"] or target[:5])) is None:
            raise InputError(
                f"{target} has no WMMA; choose an RDNA target, or add _gfx11 or _gfx12"
            )
        if types[0] in ("fp8", "bf8"):  # only gfx12 has them
            family = Family.WMMA_GFX12
        return WarpGemm(family, 16, 16, 16, 16, bool(match["transposed"]), types=types)
    if name not in _TYPES or not (match := _MFMA_NAME.fullmatch(name)):
        return None
    (a, b, c), transposed = _TYPES[name], bool(match["transposed"])
    m, n, k = _shape(name)
    swizzle = (2 if m == 32 else 1) if match["swizzle"] else 0
    if swizzle == 1 and target != "gfx950":
        raise InputError("CK has it for gfx950 only")
    types = (b, a, c) if transposed else (a, b, c)
    gemm = WarpGemm(Family.MFMA, m, n, k, k, transposed, swizzle, types=types)
    # An instruction takes 8 bytes per lane, or one fp32. gfx950 and sparsity double that or more.
    per_lane = {"fp32": 1, "fp16": 4, "bf16": 4}.get(a, 8)
    is_wide = per_lane == 4 and target == "gfx950" and m == n and match["swizzle"] != "SwizzleA"
    if is_wide or "Smfmac" in name or k == 32 * gemm.k_lanes:
        return gemm
    return replace(gemm, instruction_k=per_lane * gemm.k_lanes)


def with_types(gemm: WarpGemm, a: str, b: str) -> WarpGemm:
    """An f8f6f4 GEMM for these types."""
    if unknown := {a, b} - set(F8F6F4_TYPES):
        raise InputError(f"it takes fp8, bf8, pk_fp4 and the 6-bit packs, not {min(unknown)}")
    if gemm.family is Family.MFMA:
        return replace(gemm, types=(b, a, "fp32") if gemm.transposed else (a, b, "fp32"))
    gemm = replace(gemm, types=(a, b, "fp32"))
    of_a, of_b = (4 if each in ("fp8", "bf8") else 2 for each in (a, b))
    return replace(gemm, accesses=of_a, b_accesses=None if of_a == of_b else of_b)


def locate_warp_gemm(name: str, wanted: str) -> tuple[WarpGemm, str]:
    """The warp GEMM and a target that has its instruction, preferring the requested target.

    >>> locate_warp_gemm("WarpGemmMfma_f32_32x32x16_fp8_fp8", "gfx90a")[1]
    'gfx942'
    """
    able = _targets_with(name)
    target = wanted if get_target(wanted).family in able else able[0]
    if (gemm := find_warp_gemm(name, target)) is None:
        raise InputError(f"{name[:80]!r} is not one of CK's warp GEMMs")
    return gemm, target


def _targets_with(name: str) -> list[str]:
    """The targets that have the instruction, the most common first."""
    if "Wmma" in name:
        if "16x16x16" not in name:
            return ["gfx1250"]
        if re.search("f8|_gfx12", name):
            return ["gfx1201"]
        return ["gfx1100"] if "_gfx11" in name else ["gfx1201", "gfx1100"]
    if _NEEDS_GFX950.search(name):
        return ["gfx950"]
    if re.search("[Ff]p8|bf8|i8|Smfmac", name):
        return ["gfx942", "gfx950"]
    return ["gfx942", "gfx950", "gfx90a", "gfx908"]


def dispatch(
    types: _Types,
    shape: tuple[int, int, int],
    target: str,
    transposed: bool,
    swizzled: bool = False,
    sparse: bool = False,
) -> str | None:
    """The name that CK's `WarpGemmDispatcher` picks.

    >>> dispatch(("bf16", "bf16", "fp32"), (32, 32, 8), "gfx942", False, True)
    'WarpGemmMfmaBf16Bf16F32M32N32K8SwizzleA'
    """
    named = (name for name in _TYPES if "f8f6f4" not in name)
    alike = [name for name in named if (_TYPES[name], _shape(name)) == (types, shape)]
    wmma = [name for name in alike if "Wmma" in name and (shape[2] != 16) == (target == "gfx1250")]
    alike = [name for name in alike if name in wmma or "Wmma" not in name]
    if wmma and (wmma == alike or target[:5] in _WMMA_FAMILIES):
        if swizzled or sparse:
            return None
        return f"{wmma[0]}_TransC" if transposed else wmma[0]
    for name in alike:
        form = "Transposed" in name, "Swizzle" in name, "Smfmac" in name
        # It offers the swizzled forms of the 16-bit 32 × 32 shapes only.
        is_offered = not swizzled or (shape[0] == 32 and types[0] != "fp8")
        if form == (transposed, swizzled, sparse) and name not in wmma and is_offered:
            return name
    if set(types[:2]) <= set(F8F6F4_TYPES) and not (swizzled or sparse or alike):
        kind = "Wmma" if target == "gfx1250" else "Mfma"
        ending = ("_TransC" if kind == "Wmma" else "_CTransposed") * transposed
        name = f"WarpGemm{kind}_f32_{'x'.join(map(str, shape))}_f8f6f4{ending}"
        return name if name.removesuffix("_TransC") in _TYPES and types[2] == "fp32" else None
    return None


def _shape(name: str) -> tuple[int, ...]:
    return tuple(map(int, _SHAPE.findall(name)[0]))


def _named(lengths: dict[str, int]) -> dict[str, int]:
    return {name: SourceInt(length, name) for name, length in lengths.items()}
