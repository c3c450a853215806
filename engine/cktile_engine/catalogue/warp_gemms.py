"""CK's warp GEMMs. A name gives the shape and the form, and the encodings follow from those.

A is M × K, B is N × K and C is M × N. In an MFMA a lane holds one row of A, the lanes beyond M take
further runs of K, and C comes in runs of four rows.

>>> gemm = find_warp_gemm("WarpGemmMfmaF16F16F32M32N32K8")
>>> gemm.a.hs, gemm.c.hs
(((32,), (2, 4)), ((4, 2, 4), (32,)))
"""

import re
from dataclasses import dataclass, replace
from enum import Enum, auto
from itertools import product

from cktile_engine.findings import InputError
from cktile_engine.tile.algebra import from_roles
from cktile_engine.tile.encoding import Encoding, SourceInt

_MFMA_LANES = 64
_RUN = 4  # rows of C that a lane holds together; also the side of a multi-block MFMA's blocks
_MFMA_NAME = re.compile(
    r"WarpGemmMfma(?:(?P<types>[A-Za-z0-9]+?)M(\d+)N(\d+)K(\d+)|_[fi]32_(\d+)x(\d+)x(\d+)_\w+?)"
    r"(?P<swizzle>Swizzle[AB])?(?P<transposed>TransposedCDistribution|_CTransposed)?"
)
_WMMA_NAME = re.compile(r"WarpGemmWmma_\w+?(?:_(?P<family>gfx1[12]))?(?P<transposed>_TransC)?")


class Family(Enum):
    MFMA = auto()
    WMMA_GFX11 = auto()
    WMMA_GFX12 = auto()


@dataclass(frozen=True)
class WarpGemm:
    family: Family
    m: int
    n: int
    k: int
    instruction_k: int  # the GEMM repeats its instruction along K
    transposed: bool = False  # A and B change places, which turns C round
    swizzle: int = 1  # by how much rows are reordered so that a lane's runs of C get longer
    accesses: int = 1  # into how many pieces a lane's run of K is spread

    @property
    def a(self) -> Encoding:
        return self._operand("M", self.m, is_swizzled=self.swizzle > 1 and not self.transposed)

    @property
    def b(self) -> Encoding:
        return self._operand("N", self.n, is_swizzled=self.swizzle > 1 and self.transposed)

    @property
    def c(self) -> Encoding:
        along, across = ("N", "M") if self.transposed else ("M", "N")
        lengths = {
            f"{along}Group": self.c_groups // self.swizzle,
            f"{along}Lane": self.m // (self.c_groups * self.c_run),
            f"{along}Run": self.c_run * self.swizzle,
            f"{across}Lane": self.n,
        }
        group, lane, run, other = lengths
        axes = [[group, lane, run], [other]][:: -1 if self.transposed else 1]
        return from_roles(_named(lengths), [[], *axes], [[lane, other]], [group, run])

    @property
    def side(self) -> int:
        """Of the square blocks that the instruction computes."""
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

    def _operand(self, axis: str, length: int, *, is_swizzled: bool) -> Encoding:
        lane, copies, blocks = f"{axis}Lane", max(self.m, self.n) // self.side, f"{axis}Block"
        lengths = {lane: self.side, "KLane": self.k_lanes, "KVec": self.k // self.k_lanes}
        rs, rows, ks = list[str](), [lane], ["KLane", "KVec"]
        lanes, registers = ["KLane", lane], ["KVec"]
        if self.family is not Family.MFMA or self.accesses > 1:
            lengths |= {"KStep": self.accesses, "KVec": lengths["KVec"] // self.accesses}
            ks, registers = ["KStep", *ks], ["KStep", *registers]
        if self.family is not Family.MFMA:
            # On gfx11 the upper half of the wave repeats the lower.
            lengths["Copies"], rs = 2 // self.k_lanes, ["Copies"]
            lanes = [*rs * (self.family is Family.WMMA_GFX11), *lanes]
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


def _mfma_names() -> list[str]:
    transposed, names = "TransposedCDistribution", []
    for types in ("F16F16F32", "Bf16Bf16F32"):
        square = [
            f"{types}{shape}" for shape in ("M32N32K8", "M32N32K16", "M16N16K16", "M16N16K32")
        ]
        names += [*square, *(name + transposed for name in square)]
        names += map("".join, product(square[:2], ("SwizzleA", f"SwizzleB{transposed}")))
        names += [f"{types}M4N64K16", f"{types}M64N4K16"]
    names += [f"F32F32F32M16N16K{k}" for k in ("4", "16", f"16{transposed}")]
    names.append(f"Fp8Fp8F32M32N32K32SwizzleB{transposed}")
    pairs = [f"{a}_{b}" for a, b in product(("fp8", "bf8"), repeat=2)]
    shapes = "32x32x16", "32x32x32", "32x32x64", "16x16x32", "16x16x64", "16x16x128"
    narrow = [f"_f32_{shape}_{pair}" for shape, pair in product(shapes, pairs)]
    narrow += ["_i32_32x32x16_i8_i8", "_i32_16x16x32_i8_i8"]
    return [*names, *narrow, *(f"{name}_CTransposed" for name in narrow), "_f32_16x16x128_fp4"]


_WMMA_TYPES = ("f16_f16", "bf16_bf16", "f8_f8", "bf8_bf8", "f8_bf8", "bf8_f8")
WARP_GEMM_NAMES = (
    *(f"WarpGemmMfma{name}" for name in _mfma_names()),
    *(f"WarpGemmWmma_f32_16x16x16_{types}" for types in _WMMA_TYPES),
    "WarpGemmWmma_i32_16x16x16_i8_i8",
)


def find_warp_gemm(name: str, target: str = "gfx942") -> WarpGemm | None:
    """A WMMA's layout is the target's, unless `_gfx11` or `_gfx12` and then `_TransC` follow."""
    if match := _WMMA_NAME.fullmatch(name):
        if name.removesuffix("_TransC").removesuffix(f"_{match['family']}") not in WARP_GEMM_NAMES:
            return None
        families = {"gfx11": Family.WMMA_GFX11, "gfx12": Family.WMMA_GFX12}
        if (family := families.get(match["family"] or target[:5])) is None:
            raise InputError(
                f"{target} has no WMMA; choose an RDNA target, or add _gfx11 or _gfx12"
            )
        return WarpGemm(family, 16, 16, 16, 16, transposed=bool(match["transposed"]))
    if name not in WARP_GEMM_NAMES or not (match := _MFMA_NAME.fullmatch(name)):
        return None
    m, n, k = (int(number) for number in match.groups()[1:7] if number)
    gemm = WarpGemm(
        Family.MFMA, m, n, k, k, bool(match["transposed"]), 2 if match["swizzle"] else 1
    )
    # An instruction takes 8 bytes per lane, or one fp32. gfx950 adds forms that take more.
    per_lane = {"F32F32F32": 1, "F16F16F32": 4, "Bf16Bf16F32": 4}.get(match["types"], 8)
    is_wide = per_lane == 4 and target == "gfx950" and m == n and match["swizzle"] != "SwizzleA"
    if is_wide or k == 32 * gemm.k_lanes:
        return gemm
    return replace(gemm, instruction_k=per_lane * gemm.k_lanes)


def _named(lengths: dict[str, int]) -> dict[str, int]:
    return {name: SourceInt(length, name) for name, length in lengths.items()}
