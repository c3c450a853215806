"""The C++ of a data path's stages, with formulas in place of numbers so that it can be swept.

Each function writes one piece. The pieces declare different names, so they can share a text.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from cktile_engine.catalogue.patterns import Raking
from cktile_engine.codegen.encoding import spell_alias
from cktile_engine.tile.algebra import from_roles
from cktile_engine.tile.encoding import DimId, Encoding


class Axis(NamedTuple):
    """One X dim of a tile."""

    letter: str  # the prefix of its H dims' names
    length: str  # a C++ expression


class WaveGrid(NamedTuple):
    """How a block GEMM deals its warp tiles out to the waves. Pairs are along M and along N."""

    gemm: str = "WarpGemm"  # the parameters' names
    waves: tuple[str, str] = ("kMWaves", "kNWaves")
    runs: tuple[int, int] = (1, 1)  # how many neighbouring warp tiles go to one wave
    m_is_fastest: bool = False  # wave 1 is below wave 0, and not beside it

    @property
    def num_waves(self) -> str:
        return " * ".join(self.waves)

    @property
    def wave_dim(self) -> list[str]:
        return [*self.waves][:: -1 if self.m_is_fastest else 1]

    def digits(self, x: int) -> list[str]:
        letter = "MN"[x]
        return [f"{letter}Iter", self.waves[x], *[f"{letter}Run"] * (self.runs[x] > 1)]

    def step(self, x: int) -> str:
        """What all waves cover together."""
        return " * ".join([*self.digits(x)[1:], f"{self.gemm}::k{'MN'[x]}"])


def coalesced(
    alias: str,
    rows: Axis,
    columns: Axis,
    waves: str,
    raking: Raking = Raking.WARP,
    n_bytes: int = 16,
    is_packed: bool = False,
) -> str:
    """Vectors and then lanes run along a row. A thread-raked lane takes neighbouring rows."""
    widest = f"{n_bytes} / sizeof(DataType)"
    widest += " * kPer" * is_packed
    packing = "constexpr index_t kPer =\n    numeric_traits<DataType>::PackedSize;\n" * is_packed
    r, c = rows.letter, columns.letter
    down = [f"{r}Wave", f"{r}Repeat", f"{r}Lane"]
    remark = f"// Neighbouring lanes take up to {n_bytes} bytes along {c}"
    if raking is Raking.THREAD:
        down = [f"{r}Wave", f"{r}Lane", f"{r}Repeat"]
        remark += ",\n// and each keeps to rows that follow each other"
    encoding = _alias(
        alias,
        [[], down, [f"{c}Repeat", f"{c}Lane", f"{c}Vec"]],
        [[f"{r}Wave"], [f"{r}Lane", f"{c}Lane"]],
        [f"{r}Repeat", f"{c}Repeat", f"{c}Vec"],
    )
    return f"""\
{remark}.
constexpr index_t {r}Wave = {waves};
constexpr index_t kShare =
    {rows.length} * {columns.length} / ({r}Wave * get_warp_size());
{packing}constexpr index_t {c}Vec =
    gcd(gcd({widest}, {columns.length}), kShare);
constexpr index_t {c}Lane =
    gcd({columns.length} / {c}Vec, get_warp_size());
constexpr index_t {c}Repeat = {columns.length} / ({c}Lane * {c}Vec);
constexpr index_t {r}Lane = get_warp_size() / {c}Lane;
constexpr index_t {r}Repeat = {rows.length} / ({r}Wave * {r}Lane);
static_assert({rows.length} % ({r}Wave * {r}Lane) == 0,
    "the threads must share the tile evenly");

{encoding}"""


def swizzled_buffer(function: str, rows: Axis, columns: Axis, is_packed: bool = False) -> str:
    """For rows of 128 bytes or less, this is where CK's universal GEMM puts the elements."""
    m, k, per = rows.length, columns.length, " * kPer" * is_packed
    packing = (
        "\n  constexpr index_t kPer =\n      numeric_traits<DataType>::PackedSize;" * is_packed
    )
    joint = "\n      " if is_packed else " "
    return f"""\
// Short rows share a line as wide as the banks, whose
// packs of 16 bytes change places from line to line.
constexpr auto {function}()
{{
  constexpr index_t kSize = sizeof(DataType);{packing}
  constexpr index_t kWide ={joint}get_n_lds_banks() * 4{per};
  constexpr index_t kPack ={joint}gcd(16 / kSize{per}, {k});
  constexpr index_t kFit =
      integer_divide_ceil(kWide, {k} * kSize);
  constexpr index_t kLine = {k} * gcd({m}, kFit);
  constexpr index_t kGroup = gcd(kLine, kWide / kSize);
  constexpr auto lines = number<{m} * {k} / kLine>{{}};
  constexpr auto groups = number<kLine / kGroup>{{}};
  constexpr auto packs = number<kGroup / kPack>{{}};
  constexpr auto pack = number<kPack>{{}};

  constexpr auto stored = make_naive_tensor_descriptor(
      make_tuple(lines, packs, groups, pack),
      make_tuple(number<kLine>{{}}, pack,
                 number<kGroup>{{}}, number<1>{{}}),
      pack, number<1>{{}});
  constexpr auto mixed = transform_tensor_descriptor(
      stored,
      make_tuple(
          make_xor_transform(make_tuple(lines, packs)),
          make_pass_through_transform(groups),
          make_pass_through_transform(pack)),
      make_tuple(sequence<0, 1>{{}}, sequence<2>{{}},
                 sequence<3>{{}}),
      make_tuple(sequence<0, 2>{{}}, sequence<1>{{}},
                 sequence<3>{{}}));
  constexpr auto flat = transform_tensor_descriptor(
      mixed,
      make_tuple(make_merge_transform_v3_division_mod(
          make_tuple(lines, groups, packs, pack))),
      make_tuple(sequence<0, 1, 2, 3>{{}}),
      make_tuple(sequence<0>{{}}));
  return transform_tensor_descriptor(
      flat,
      make_tuple(make_unmerge_transform(
          make_tuple(number<{m}>{{}}, number<{k}>{{}}))),
      make_tuple(sequence<0>{{}}),
      make_tuple(sequence<0, 1>{{}}));
}}
"""


def wave_blocks(function: str, rows: Axis, columns: Axis) -> str:
    """The LDS descriptor for a direct load through `coalesced`. It must come after that text."""
    r, c = rows.letter, columns.letter
    return f"""\
// A direct load writes each wave's lanes in a row.
constexpr auto {function}()
{{
  constexpr index_t kBlock = {r}Lane * {c}Lane * {c}Vec;
  constexpr index_t kWidest = 16 / sizeof(DataType) *
      numeric_traits<DataType>::PackedSize;
  constexpr auto blocks = number<{r}Wave * {r}Repeat>{{}};
  constexpr auto rows = number<{r}Lane>{{}};
  constexpr auto repeats = number<{c}Repeat>{{}};
  constexpr auto run = number<{c}Lane * {c}Vec>{{}};
  constexpr auto down = make_tuple(blocks, rows);
  constexpr auto across = make_tuple(repeats, run);
  constexpr auto stored = make_naive_tensor_descriptor(
      make_tuple(blocks, rows, repeats, run),
      make_tuple(number<{c}Repeat * kBlock>{{}}, run,
                 number<kBlock>{{}}, number<1>{{}}),
      number<gcd(kWidest, {c}Lane * {c}Vec)>{{}},
      number<1>{{}});
  return transform_tensor_descriptor(
      stored,
      make_tuple(
        make_merge_transform_v3_division_mod(down),
        make_merge_transform_v3_division_mod(across)),
      make_tuple(sequence<0, 1>{{}}, sequence<2, 3>{{}}),
      make_tuple(sequence<0>{{}}, sequence<1>{{}}));
}}
"""


def packed_view(function: str, rows: str, columns: str, is_by_columns: bool) -> str:
    """The transposed view of a tile that is written without a descriptor."""
    slow, fast = (columns, rows) if is_by_columns else (rows, columns)
    stored = (
        "make_naive_tensor_descriptor_packed(\n"
        f"      make_tuple(number<{slow}>{{}}, number<{fast}>{{}}))"
    )
    if not is_by_columns:
        return transposed_view(function, stored)
    remark = "// The tile lies by columns, which are the rows here."
    return f"{remark}\nconstexpr auto {function}()\n{{\n  return {stored};\n}}\n"


def transposed_view(function: str, buffer: str, head: str = "") -> str:
    """`buffer` is an expression for a descriptor of two dims. `head` goes before `constexpr`."""
    return f"""\
// The same memory, with the two dims exchanged.
{head}constexpr auto {function}()
{{
  constexpr auto buffer = {buffer};
  return transform_tensor_descriptor(
      buffer,
      make_tuple(
          make_pass_through_transform(
              buffer.get_length(number<0>{{}})),
          make_pass_through_transform(
              buffer.get_length(number<1>{{}}))),
      make_tuple(sequence<0>{{}}, sequence<1>{{}}),
      make_tuple(sequence<1>{{}}, sequence<0>{{}}));
}}
"""


def operand(
    which: str, rows: str, k: str, grid: WaveGrid, warp: Encoding | None = None, use: str = "Read"
) -> str:
    """C++ that declares `ARead` or `BRead`. `warp` replaces the warp GEMM's own encoding."""
    x = "AB".index(which)
    digits, others = grid.digits(x), grid.waves[1 - x]
    return (
        f"// {'Operand' if use == 'Read' else 'Scale'} {which}. "
        + f"The waves along {'NM'[x]} read the same rows.\n"
        + _iterations(x, rows, grid)
        + f"constexpr index_t KIter = {k} / {grid.gemm}::kK;\n"
        + f"static_assert({k} % {grid.gemm}::kK == 0,\n"
        + '    "K must be a multiple of the warp GEMM\'s K");\n\n'
        + (f"{spell_alias(warp, f'{which}Warp', {}, wraps=True)}\n" if warp else "")
        + _embedded(f"{which}{use}", which, grid, [[others], digits, ["KIter"]], bool(warp))
    )


def accumulator(m: str, n: str, grid: WaveGrid) -> str:
    """C++ that declares `CTile`."""
    return (
        "// The accumulator.\n"
        + _iterations(0, m, grid)
        + _iterations(1, n, grid)
        + "\n"
        + _embedded("CTile", "C", grid, [[], grid.digits(0), grid.digits(1)])
    )


def epilogue(grid: WaveGrid, raking: Raking = Raking.WARP) -> str:
    """C++ that declares `CSlice` and `CRows`."""
    hs = [[f"{letter}Step", *grid.digits(x)[1:]] for x, letter in enumerate("MN")]
    return (
        "// The epilogue takes one step of all waves at a time\n"
        "// through LDS, so that whole rows can be stored.\n"
        + "".join(_run(x, grid) for x in (0, 1))
        + "constexpr index_t MStep = 1, NStep = 1;\n"
        + f"constexpr index_t kRows = {grid.step(0)};\n"
        + f"constexpr index_t kCols = {grid.step(1)};\n\n"
        + _embedded("CSlice", "C", grid, [[], *hs])
        + "\n"
        + coalesced("CRows", Axis("M", "kRows"), Axis("N", "kCols"), grid.num_waves, raking)
    )


def transposing_window(alias: str, registers: str) -> str:
    return (
        f"// The window from which load_tile_transpose fills\n// {registers}.\n"
        f"using {alias} = InputTileDistributionTraits<\n"
        f"    {registers}, DataType>::TransposedDstrEncode;\n"
    )


def joined(*pieces: str) -> str:
    return "\n".join(pieces)


def _run(x: int, grid: WaveGrid) -> str:
    return f"constexpr index_t {'MN'[x]}Run = {grid.runs[x]};\n" if grid.runs[x] > 1 else ""


def _iterations(x: int, length: str, grid: WaveGrid) -> str:
    letter = "MN"[x]
    return (
        f"{_run(x, grid)}constexpr index_t {letter}Iter =\n    {length} / ({grid.step(x)});\n"
        f"static_assert({length} % ({grid.step(x)}) == 0,\n"
        f'    "{letter} must be whole warp tiles for every wave");\n'
    )


def _embedded(
    alias: str, which: str, grid: WaveGrid, rhs: Sequence[Sequence[str]], has_own_warp: bool = False
) -> str:
    warp = f"{which}Warp" if has_own_warp else f"typename {grid.gemm}::{which}WarpDstrEncoding"
    registers = [name for row in rhs for name in row if name not in grid.waves]
    return (
        _alias(f"{alias}Waves", rhs, [grid.wave_dim], registers)
        + f"using {alias} = decltype(\n"
        + "    detail::make_embed_tile_distribution_encoding(\n"
        + f"        {alias}Waves{{}},\n"
        + f"        {warp}{{}}));\n"
    )


def _alias(
    alias: str, rhs: Sequence[Sequence[str]], ps: Iterable[Sequence[str]], ys: Sequence[str]
) -> str:
    names = {DimId(i, j): name for i, row in enumerate(rhs) for j, name in enumerate(row)}
    shape = from_roles(dict.fromkeys(names.values(), 1), rhs, list(ps), ys)
    return spell_alias(shape, alias, names, wraps=True)
