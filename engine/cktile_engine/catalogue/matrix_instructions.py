"""Each target's dense MFMA and WMMA instructions, and their operands' layouts, from rules.

As in CK, A is M × K, B is N × K and C is M × N. A lane holds one row of A, and the lanes beyond M
take further runs of K. It holds one column of C, and the lanes beyond N take further runs of rows.

>>> mfma = next(each for each in instructions_of("gfx942") if each.name.endswith("32x32x8_f16"))
>>> [encoding.hs for operand in "AC" for encoding in mfma.encodings(Matrix(operand))]
[((1, 32), (1, 2, 4)), ((1, 4, 2, 4), (32,))]
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import cache
from itertools import product

from cktile_engine.hardware.dtypes import DTYPES, SCALE_DTYPES
from cktile_engine.hardware.targets import TARGETS
from cktile_engine.tile.algebra import from_roles
from cktile_engine.tile.encoding import Encoding

_MFMA_LANES = 64
_WMMA_LANES = 32
_TYPES = {"f64": "fp64", "f32": "fp32", "f16": "fp16", "i32": "int32"}
_TYPES |= {"i8": "int8", "bf16_1k": "bf16"}
_FP8S = ("fp8", "bf8")
F8F6F4_TYPES = (*_FP8S, *(name for name, each in DTYPES.items() if each.bits == 6), "pk_fp4")
SCALE_BLOCK = 32  # elements along K that share one scale
_FP8_PAIRS = [f"{a}_{b}" for a, b in product(("fp8", "bf8"), repeat=2)]


class Matrix(StrEnum):
    A = "A"
    B = "B"
    C = "C"


@dataclass(frozen=True)
class Instruction:
    name: str
    side: int  # M and N
    k: int
    a_types: tuple[str, ...]
    b_types: tuple[str, ...]
    c_type: str
    lanes: int = _MFMA_LANES
    blocks: int = 1  # independent products that it computes at once
    copies: int = 1  # of A and B within the wave
    k_runs: int = 1  # into how many runs a lane's part of K is spread
    c_run: int = 4  # rows of C that a lane holds together
    confirmed: bool = True
    is_k_order_known: bool = True

    @property
    def has_scales(self) -> bool:
        return self.name.endswith("f8f6f4")

    @property
    def scaled_name(self) -> str:
        return self.name.replace("_f32_", "_scale_f32_", 1)

    @property
    def scales(self) -> "Instruction":
        """Its scale operands, as the A and B of an instruction whose K counts blocks.

        In an MFMA a lane has one block of its row. In a WMMA it has them all, twice in the wave.
        """
        return replace(
            self,
            name=self.scaled_name,
            k=self.k // SCALE_BLOCK,
            a_types=SCALE_DTYPES,
            b_types=SCALE_DTYPES,
            copies=1 if self.lanes == _MFMA_LANES else 2,
            k_runs=1,
            is_k_order_known=True,
        )

    def for_type(self, dtype: str) -> "Instruction":
        """The instruction for one input type. f8f6f4 gives a lane runs of at least 16 bytes."""
        if not (self.has_scales and dtype in _FP8S):
            return self
        return replace(self, k_runs=2 * self.k_runs)

    def types_of(self, operand: Matrix) -> tuple[str, ...]:
        return {"A": self.a_types, "B": self.b_types, "C": (self.c_type,)}[operand]

    def encodings(self, operand: Matrix) -> tuple[Encoding, ...]:
        """The operand's encoding, or for a multi-block instruction its two block layouts."""
        ways = (self._accumulator if operand is Matrix.C else self._input)()
        return tuple(ways)[: 1 + (self.blocks > 1)]

    def _input(self) -> Iterator[Encoding]:
        k_lanes = self.lanes // (self.side * self.blocks * self.copies)
        lengths = {"copy": self.copies, "block": self.blocks, "row": self.side}
        lengths |= {"run": self.k_runs, "k_lane": k_lanes, "k": self.k // (k_lanes * self.k_runs)}
        ks, lanes = ["run", "k_lane", "k"], ["copy", "k_lane", "block", "row"]
        # The blocks take further rows, or else all take the same ones.
        for rs, rows in ((["copy"], ["block", "row"]), (["copy", "block"], ["row"])):
            yield from_roles(lengths, [rs, rows, ks], [lanes], ["run", "k"])

    def _accumulator(self) -> Iterator[Encoding]:
        # Blocks too small to fill the wave lie side by side in it; others follow in the registers.
        are_in_lanes = self.side**2 < self.lanes * self.c_run
        row_lanes = self.lanes // (self.side * (self.blocks if are_in_lanes else 1))
        lengths = {"block": self.blocks, "column": self.side, "row_lane": row_lanes}
        lengths |= {"run": self.c_run, "group": self.side // (row_lanes * self.c_run)}
        lanes = ["row_lane", *(["block"] if are_in_lanes else []), "column"]
        registers = [*([] if are_in_lanes else ["block"]), "group", "run"]
        rows = ["group", "row_lane", "run"]
        for axes in ((["block", *rows], ["column"]), (rows, ["block", "column"])):
            yield from_roles(lengths, [[], *axes], [lanes], registers)


def f8f6f4_format(dtype: str) -> int:
    """The format code that selects an operand's type in an f8f6f4 instruction."""
    return next(n for n, word in enumerate(("fp8", "bf8", "fp6", "bf6", "fp4")) if word in dtype)


@cache
def instructions_of(target: str) -> tuple[Instruction, ...]:
    """A target's instructions.

    Confirmed ones come from AMD's Matrix Instruction Calculator or CK.
    """
    match TARGETS[target].family:
        case "gfx908":
            older = (i for i in _cdna2() if not i.name.endswith(("_1k", "f64")))
            return tuple(replace(each, confirmed=False) for each in older)
        case "gfx90a":
            return tuple(_cdna2())
        case "gfx942":
            return tuple(_cdna3())
        case "gfx950":
            return tuple(_cdna4())
        case "gfx1100":
            return tuple(_wmma(["iu8"], copies=2, c_run=1))
        case "gfx1201":
            return tuple(_wmma(["iu8", *_FP8_PAIRS], copies=1, c_run=8))
        case "gfx1250":
            return tuple(_of_gfx1250())
    return ()


def _cdna2() -> Iterator[Instruction]:
    for inputs, per_lane in {"f32": 1, "f16": 4, "bf16_1k": 4, "bf16": 2, "i8": 4}.items():
        yield from _mfmas(inputs, per_lane, is_old=True, has_blocks=True)
    yield from _fp64_mfmas(is_old=True)


def _cdna3() -> Iterator[Instruction]:
    for inputs, per_lane in {"f32": 1, "f16": 4, "bf16": 4}.items():
        yield from _mfmas(inputs, per_lane, has_blocks=True)
    yield from _mfmas("xf32", 2)
    for inputs in ("i8", *_FP8_PAIRS):
        yield from _mfmas(inputs, 8)
    yield from (each for each in _mfmas("i8", 4, has_blocks=True) if each.blocks > 1)
    yield from _fp64_mfmas(is_old=False)


def _cdna4() -> Iterator[Instruction]:
    yield from (*_mfmas("f16", 8), *_mfmas("bf16", 8), *_mfmas("f8f6f4", 32))
    kept = (each for each in _cdna3() if not each.name.endswith("xf32"))
    yield from (replace(each, confirmed=False) for each in (*_mfmas("i8", 16), *kept))


def _of_gfx1250() -> Iterator[Instruction]:
    """The instructions of gfx1250. Sources disagree on the order of k, so this follows CK."""
    forms = [("f32", "f32", 4), ("f32", "f16", 32), ("f32", "bf16", 32), ("f16", "f16", 32)]
    forms += [("bf16", "bf16", 32), ("i32", "iu8", 64), ("f32", "f8f6f4", 128)]
    forms += product(("f32", "f16"), _FP8_PAIRS, (64, 128))
    for output, inputs, k in forms:
        yield Instruction(
            f"v_wmma_{output}_16x16x{k}_{inputs}",
            16,
            k,
            *_input_types(inputs),
            _TYPES.get(output, output),
            lanes=_WMMA_LANES,
            k_runs=2 if inputs == "f8f6f4" else max(k // 16, 1),
            c_run=8,
            is_k_order_known=False,
        )


def _mfmas(
    inputs: str, per_lane: int, *, is_old: bool = False, has_blocks: bool = False
) -> Iterator[Instruction]:
    for side in (32, 16):
        yield _mfma(inputs, side, per_lane * _MFMA_LANES // side, 1, is_old)
    for side in (32, 16, 4) if has_blocks else ():
        # The calculator's data has single blocks only, but CK has warp GEMMs of the fp16 4x4x4.
        in_ck = side == 4 and inputs == "f16"
        yield replace(_mfma(inputs, side, per_lane, _MFMA_LANES // side, is_old), confirmed=in_ck)


def _fp64_mfmas(*, is_old: bool) -> Iterator[Instruction]:
    yield replace(_mfma("f64", 16, 4, 1, is_old), c_run=1)
    yield replace(_mfma("f64", 4, 4, 4, is_old), c_run=1, confirmed=False)


def _mfma(inputs: str, side: int, k: int, blocks: int, is_old: bool) -> Instruction:
    output = {"i8": "i32", "f64": "f64"}.get(inputs, "f32")
    joint = "" if is_old else f"_{blocks}b_" if blocks > 1 else "_"
    name = f"v_mfma_{output}_{side}x{side}x{k}{joint}{inputs}"
    return Instruction(name, side, k, *_input_types(inputs), _TYPES[output], blocks=blocks)


def _wmma(narrow: list[str], copies: int, c_run: int) -> Iterator[Instruction]:
    forms = [("f32", "f16"), ("f32", "bf16"), ("f16", "f16"), ("bf16", "bf16")]
    forms += (("i32" if inputs == "iu8" else "f32", inputs) for inputs in narrow)
    for output, inputs in forms:
        yield Instruction(
            f"v_wmma_{output}_16x16x16_{inputs}",
            16,
            16,
            *_input_types(inputs),
            _TYPES.get(output, output),
            lanes=_WMMA_LANES,
            copies=copies,
            k_runs=1 if inputs in narrow or copies > 1 else 2,
            c_run=c_run,
        )


def _input_types(inputs: str) -> tuple[tuple[str, ...], tuple[str, ...]]:
    several = {"f8f6f4": F8F6F4_TYPES, "xf32": ("fp32", "tf32"), "iu8": ("int8", "uint8")}
    if inputs in several:
        return several[inputs], several[inputs]
    words = _TYPES.get(inputs, inputs).split("_")
    return (words[0],), (words[-1],)
