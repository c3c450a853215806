"""A GEMM's data path as a whole C++ file: a policy with a function for each stage, and a kernel.

The kernel is as plain as it can be, with one buffer and no prefetch. It is there to be compiled and
captured, and to show how the policy's functions are used.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from importlib.resources import files
from math import prod
from typing import Any

import jinja2

from cktile_engine.catalogue.matrix_instructions import f8f6f4_format
from cktile_engine.catalogue.warp_gemms import Family, dispatch
from cktile_engine.codegen.encoding import dim_names, make_tuple
from cktile_engine.codegen.policy import descriptor_function, encoding_function, swizzle_function
from cktile_engine.findings import InputError, has_errors
from cktile_engine.hardware.dtypes import DTYPES
from cktile_engine.layout import Layout
from cktile_engine.path.data_path import DataPath
from cktile_engine.path.multiply import instruction_of
from cktile_engine.path.stage import Stage, StageRole
from cktile_engine.tile.encoding import Encoding

_WAYS_INTO_LDS = [StageRole.GLOBAL_LOAD, StageRole.LDS_WRITE], [StageRole.DIRECT_TO_LDS]
_INPUTS = ("A", "a", "m"), ("B", "b", "n"), ("AScale", "a_scale", "m"), ("BScale", "b_scale", "n")
_NEED_NEWER_CK = {"needs-newer-ck", "async-offset-not-packed"}
_WINDOW_OF_OPERAND = """\
CK_TILE_HOST_DEVICE static constexpr auto
Make{0}ReadDistribution()
{{
  using Traits = InputTileDistributionTraits<
      decltype(Make{0}OperandEncoding()), {0}Type>;
  return make_static_tile_distribution(
      typename Traits::TransposedDstrEncode{{}});
}}
"""


@dataclass(frozen=True)
class _Feed:
    """The stages that bring one input of the multiply, from its tensor on."""

    title: str  # in the names of types and functions
    name: str  # of its variables
    rows: str  # the kernel's argument that counts them
    stages: list[Stage]
    is_turned: bool  # its tensor is K × rows
    instructions: list[str]

    @property
    def load(self) -> Layout:
        assert self.stages[0].layout
        return self.stages[0].layout

    @property
    def in_lds(self) -> list[Stage]:
        return [each for each in self.stages if each.role.in_lds]

    @property
    def is_direct(self) -> bool:
        return self.stages[0].role is StageRole.DIRECT_TO_LDS

    @property
    def is_transposing(self) -> bool:
        return self.stages[-1].role is StageRole.TRANSPOSING_READ

    @property
    def step(self) -> int:
        """The tile's length along K."""
        return self.stages[-1].held_area[1]

    def in_tensor_order(self, rows: object, k: object) -> tuple[object, object]:
        return (k, rows) if self.is_turned else (rows, k)

    def descriptor_name(self, stage: Stage) -> str:
        is_own = stage.descriptor != self.in_lds[0].descriptor
        return f"Make{self.title}Lds{'Read' * is_own}Descriptor"

    def functions(self) -> Iterator[str]:
        title, held = self.title, self.stages[-1].held.encoding
        yield _encoding(f"Make{title}DramDistribution", self.load.encoding)
        if swizzle := self.load.swizzle:
            yield swizzle_function(f"Swizzle{title}View", swizzle, self.load.tensor.contiguous_dim)
        descriptors = {self.descriptor_name(each): each.descriptor for each in self.in_lds}
        yield from (descriptor_function(name, each) for name, each in descriptors.items() if each)
        if self.is_transposing:
            yield _encoding(f"Make{title}OperandEncoding", held)
            yield _WINDOW_OF_OPERAND.format(title)
        elif self.in_lds:
            yield _encoding(f"Make{title}ReadDistribution", held)


def export_kernel(path: DataPath) -> str:
    """Export the path as a C++ kernel. The epilogue is omitted: the accumulator is stored as is."""
    if len(products := [each for each in path if each.role is StageRole.MULTIPLY]) != 1:
        raise InputError("a kernel is written for a data path with exactly one multiply")
    (product,) = products
    stages = [each for each in path if each.name in path.upstream(product.name)]
    for name in (each.name for each in stages if each.role.num_inputs or each.role.in_lds):
        if has_errors(path.findings(name)) or (
            path[name].role.num_inputs and not path.arrival(name)
        ):
            raise InputError(f"{name} has an error or cannot be traced, so no kernel is written")
    assert product.layout
    c, target = product.layout.encoding, product.layout.target.name
    feeds = [_feed(path, *pair) for pair in zip(path.sources(product.name), _INPUTS, strict=False)]
    if feeds[0].step != feeds[1].step:
        raise InputError("a kernel is written only if A and B are equally long along K")
    codes = {finding.code for each in stages for finding in path.findings(each.name)}
    buffers = (each.buffer for each in stages if each.buffer)
    multiply = _multiply(product, feeds)
    environment = jinja2.Environment(
        undefined=jinja2.StrictUndefined, keep_trailing_newline=True, trim_blocks=True
    )
    environment.filters["numbers"] = lambda ns: make_tuple(f"number<{n}>{{}}" for n in ns)
    template = files(__package__).joinpath("gemm_kernel.cpp.jinja").read_text("utf-8")
    return environment.from_string(template).render(
        tile=(*c.x_lengths, feeds[0].step),
        target=target,
        threads=c.num_threads,
        feeds=feeds,
        needs_newer_ck=bool(codes & _NEED_NEWER_CK) or target == "gfx1250",
        misplaces_packs="async-offset-not-packed" in codes,
        types={each.title: each.load.dtype.ck_names[0] for each in feeds}
        | {"C": product.layout.dtype.ck_names[0]},
        functions=[
            *(f for each in feeds for f in each.functions()),
            _encoding("MakeCDistribution", c),
            *multiply.pop("own_functions"),
        ],
        lds_bytes=max((each.base + each.n_bytes for each in buffers), default=0),
        **multiply,
    )


def _encoding(name: str, encoding: Encoding) -> str:
    return encoding_function(name, encoding, dim_names(encoding))


def _feed(path: DataPath, last: Stage, names: tuple[str, str, str]) -> _Feed:
    stages, is_turned, instructions = [last], False, []
    while sources := path.sources(stages[0].name):
        arrival = path.arrival(stages[0].name)
        is_turned ^= bool(arrival and arrival.axes == (1, 0))
        stages.insert(0, sources[0])
    for stage in stages:
        if (made := path.instructions(stage.name)) is None:
            raise InputError(
                f"{stage.name} is an access that CK does not compile, so no kernel is written"
            )
        ways = stage.lds_cost.ways if stage.lds_cost else 1
        instructions.append(f"{made.number} x {made.mnemonic}" + f" ({ways}-way)" * (ways > 1))
    feed = _Feed(*names, stages, is_turned, instructions)
    is_plain = len(stages) == 1 or [each.role for each in stages[:-1]] in _WAYS_INTO_LDS
    is_plain &= feed.load.tensor.contiguous_dim == 1 and len(feed.load.encoding.hs) == 2
    is_plain &= all(len(each.origins) == 1 for each in stages)
    is_plain &= all(each.held.encoding == feed.load.encoding for each in stages[:-1])
    is_plain &= all(each.descriptor and len(each.descriptor.lengths) == 2 for each in feed.in_lds)
    if not is_plain:
        raise InputError(
            f"no kernel can be written for the stages that lead to {last.name}. They must be a "
            "2D load that is contiguous along X1, optionally followed by one write and one read "
            "of the whole tile"
        )
    if feed.load.dtype.doubt:
        raise InputError(
            f"no kernel is written for {feed.load.dtype.name}, which CK keeps changing"
        )
    return feed


def _multiply(product: Stage, feeds: list[_Feed]) -> dict[str, Any]:
    assert product.warp_gemm
    assert product.layout
    gemm, target = product.warp_gemm, product.layout.target.name
    instruction, warps = instruction_of(gemm, target), (gemm.a, gemm.b, gemm.c)
    held = feeds[0].stages[-1], feeds[1].stages[-1], product
    (_, steps), _, (rows, columns) = map(_warp_tiles, held, warps)
    is_in_ck = gemm.types[:2] == ("pk_fp4", "pk_fp4") and gemm.m == 16
    takes_scales = len(feeds) > 2 or "pk_fp4" in gemm.types
    shape, forms = (gemm.m, gemm.n, gemm.k), (gemm.transposed, bool(gemm.swizzle))
    if takes_scales and (gemm.transposed or gemm.family is not Family.MFMA):
        raise InputError(
            "a kernel with scales is written only for an MFMA whose C is not transposed"
        )
    if not (instruction and (takes_scales or dispatch(gemm.types, shape, target, *forms))):
        raise InputError(f"CK's WarpGemmDispatcher does not offer this warp GEMM on {target}")
    return {
        "rows": rows,
        "columns": columns,
        "steps": steps,
        "sizes": [
            warp.thread_buffer_size // DTYPES[dtype].packed_size
            for warp, dtype in zip(warps, gemm.types, strict=True)
        ],
        "dispatched": [*shape, *(str(each).lower() for each in forms)],
        "takes_scales": takes_scales,
        "own_functions": [
            _encoding(f"Make{which}WarpDistribution", warp)
            for which, warp in zip("ABC", warps, strict=True)
            if takes_scales and not is_in_ck
        ],
        "formats": takes_scales and not is_in_ck and list(map(f8f6f4_format, gemm.types[:2])),
        "builtin": instruction.scaled_name.removeprefix("v_"),
    }


def _warp_tiles(stage: Stage, warp: Encoding) -> tuple[int, int]:
    """A thread's warp tiles along each X dim. Its registers must list them row by row."""
    encoding, left = stage.held.encoding, warp.thread_buffer_size
    outer = [(dim.major, encoding.length_of(dim)) for dim in encoding.ys]
    while left > 1:
        major, length = outer.pop()
        outer += [(major, length // left)] * (length > left)
        left = max(left // length, 1)
    majors = [major for major, length in outer if length > 1]
    if majors != sorted(majors):
        raise InputError(f"no kernel is written, as the Ys of {stage.name} do not start with X0's")
    down, across = (prod(length for major, length in outer if major == x) for x in (1, 2))
    return down, across
