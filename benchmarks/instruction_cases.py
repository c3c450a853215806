"""Seeded random loads and stores, as the C++ and the options that `inspect` takes."""

from collections.abc import Iterator, Sequence
from itertools import product
from math import prod
from random import Random
from typing import Any

from cktile_engine import Encoding, export_ck
from cktile_engine.hardware.dtypes import DTYPES
from cktile_engine.hardware.targets import get_target

THREADS = 256
_TYPES = ("fp16", "fp16", "bf16", "bf16", "fp32", "fp32", "fp8", "fp8", "int8", "int32", "fp64")
_LDS_BUFFERS = ("packed", "padded", "padded", "padded", "column", "xor", "xor-rows", "k-pack")
_EDGES = (
    *(("global", dtype, (16, 32)) for dtype in ("fp32", "bf16", "fp8", "int8")),
    ("global", "int32", (8, 16, 32)),
    ("global", "fp16", (6, 16, 32, 64)),
    ("global", "fp64", (4, 8, 16)),
    ("lds", "fp32", (3, 6, 32)),
    ("lds", "fp16", (3, 6, 12, 64)),
    ("lds", "int8", (12, 16, 32)),
    ("lds", "fp8", (64,)),
    ("global", "e8m0", (1, 16)),
    ("global", "int16", (8,)),
    ("global", "pk_fp4", (2, 32, 64)),
    ("global", "pk_int4", (8, 64, 128)),
    *(("lds", dtype, (2, 8, 32, 64)) for dtype in ("pk_fp4", "pk_int4")),
    *(("lds", dtype, (4, 32)) for dtype in ("uint8", "e8m0", "int16")),
)
_MOST_REGISTERS, _MOST_TILE_BYTES = 64, 32 << 10


def random_case(seed: int, target: str) -> dict[str, Any]:
    rng = Random(seed)
    dtype, space = rng.choice(_TYPES), rng.choice(["lds", "lds", "global"])
    size = DTYPES[dtype].size
    while True:
        encoding = _encoding(rng, get_target(target).wave_size)
        fits = prod(encoding.x_lengths) * size <= _MOST_TILE_BYTES
        if fits and encoding.thread_buffer_size <= _MOST_REGISTERS:
            break
    source, op = export_ck(encoding, "Tile"), rng.choice(["load", "store"])
    case = {"id": f"{target}-{seed}", "space": space, "op": op, "dtype": dtype, "target": target}
    if space == "global":
        return case | {"source": source, "options": _tensor_options(rng, encoding, size)}
    buffer = rng.choice(_LDS_BUFFERS)
    function = _lds_function(_descriptor(rng, buffer, encoding, size))
    return case | {"source": source + function, "buffer": buffer}


def vector_cases(target: str) -> Iterator[dict[str, Any]]:
    """Odd and long vectors of every type, which CK may refuse."""
    lanes = get_target(target).wave_size
    for (space, dtype, lengths), op in product(_EDGES, ("load", "store")):
        for length in lengths:
            hs = [[THREADS // lanes, lanes], [length]]
            source = export_ck(Encoding([], hs, [[1], [1]], [[0], [1]], [2], [0]), "Tile")
            case = {"id": f"{target}-{space}-{op}-{length}x{dtype}", "space": space, "op": op}
            case |= {"dtype": dtype, "target": target}
            if space == "global":
                options = [
                    "--strides",
                    "6144,1",
                    "--vector-length",
                    str(length),
                    "--vector-stride",
                    "1",
                ]
                yield case | {"source": source, "options": options}
            else:
                body = f"return make_naive_tensor_descriptor_packed({_numbers([THREADS, length])});"
                yield case | {"source": source + _lds_function(body)}


def _lds_function(body: str) -> str:
    return f"CK_TILE_HOST_DEVICE constexpr auto MakeLds() {{ {body} }}\n"


def _encoding(rng: Random, lanes: int) -> Encoding:
    """Rows dealt out to lanes, or an operand or the accumulator of a matrix instruction."""
    waves, kind = THREADS // lanes, rng.choice(["rows", "rows", "operand", "accumulator"])
    m, n = rng.choice([1, 2, 4]), rng.choice([1, 1, 2])
    run = [rng.choice([1, 2, 4, 4, 8, 8, 16])]
    if rng.random() < 0.3:
        run = [rng.choice([2, 4]), rng.choice([1, 2, 4, 8])]
    ys = [(2, minor) for minor in range(2, 2 + len(run))]
    if kind == "rows":
        across = rng.choice([2, 4, 8, 16, 32])
        order = rng.choice([(0, 1, 2), (2, 0, 1), (1, 0, 2)])  # of the repeat, wave and lane
        down = [(m, waves, lanes // across)[order.index(place)] for place in range(3)]
        rs, hs = [1], [down, [n, across, *run]]
        ps = [[(1, order[1])], [(1, order[2]), (2, 1)]]
        ys = [(1, order[0]), (2, 0), *ys]
    elif kind == "operand":
        rows = rng.choice([16, 32])
        rs, hs = [2], [[m, waves // 2, rows], [n, lanes // rows, *run]]
        ps, ys = [[(1, 1), (0, 0)], [(2, 1), (1, 2)]], [(1, 0), (2, 0), *ys]
    else:
        columns, groups = rng.choice([(16, 1), (32, 4), (32, 2)])
        held, other = rng.choice([(1, 2), (2, 1)])
        sides = {held: [m, 2, groups, lanes // columns, 4], other: [n, waves // 2, columns]}
        rs, hs = [], [sides[1], sides[2]]
        ps = [[(1, 1), (2, 1)], [(held, 3), (other, 2)]]
        ys = [(1, 0), (2, 0), (held, 2), (held, 4)]
    majors, minors = ([[dim[i] for dim in p] for p in ps] for i in (0, 1))
    return Encoding(rs, hs, majors, minors, [y[0] for y in ys], [y[1] for y in ys])


def _tensor_options(rng: Random, encoding: Encoding, size: int) -> list[str]:
    vector = rng.choice([-1, 1, 2, 4, 16 // size, 16 // size, encoding.hs[1][-1]])
    is_padded = rng.random() < 0.35
    lengths = f"1000,{4096 - 3 * max(vector, 1)}" if is_padded else "1024,4096"
    options = ["--lengths", lengths, "--strides", f"{rng.choice([4096, 4096, 4100, 4098, 4097])},1"]
    options += ["--vector-length", str(vector), "--vector-stride", "1" if vector > 0 else "-1"]
    return [*options, "--pad"] if is_padded else options


def _descriptor(rng: Random, buffer: str, encoding: Encoding, size: int) -> str:
    rows, columns = encoding.x_lengths
    pack = min(rng.choice([16, 16, 8, 4]) // size or 1, columns)
    packs, gap = columns // pack, rng.choice([0, 16, 16, 8, 4, 2]) // size
    vector = rng.choice([None, None, 1, 2, pack, pack, pack])

    def naive(lengths: Sequence[int], strides: Sequence[int], most: int = 16) -> str:
        promise = f", number<{min(vector, most)}>{{}}, number<1>{{}}" if vector else ""
        return f"make_naive_tensor_descriptor({_numbers(lengths)}, {_numbers(strides)}{promise})"

    if buffer == "packed":
        return f"return make_naive_tensor_descriptor_packed({_numbers([rows, columns])});"
    if buffer == "padded":
        return f"return {naive([rows, columns], [columns + gap, 1])};"
    if buffer == "column":
        turn = [("pass_through", [columns], [0], [1]), ("pass_through", [rows], [1], [0])]
        return f"return {_transformed(naive([columns, rows], [rows + gap, 1]), turn)};"
    merge = rng.choice(["merge", "merge_v3"])
    unpack = [("pass_through", [rows], [1], [0]), (merge, [packs, pack], [0, 2], [1])]
    if buffer == "k-pack":
        stored = naive([packs, rows, pack], [(rows + rng.choice([0, 1])) * pack, pack, 1], pack)
        return f"return {_transformed(stored, unpack)};"
    layers = 2 if buffer == "xor-rows" else 1  # rows of the tile in one row of LDS
    high, wide = rows // layers, packs * layers
    stored = naive([wide, high, pack], [pack, columns * layers, 1], pack)
    keep = ("pass_through", [pack], [2], [2])
    swizzled = _transformed(stored, [("xor", [high, wide], [1, 0], [1, 0]), keep])
    if layers == 1:
        return f"return {_transformed(swizzled, unpack)};"
    split = [("unmerge", [layers, packs], [0], [0, 2]), ("pass_through", [high], [1], [1])]
    split.append(("pass_through", [pack], [2], [3]))
    joined = [(merge, [high, layers], [1, 0], [0]), (merge, [packs, pack], [2, 3], [1])]
    return f"return {_transformed(_transformed(swizzled, split), joined)};"


def _transformed(below: str, links: Sequence[tuple[str, list[int], list[int], list[int]]]) -> str:
    def made(kind: str, lengths: list[int]) -> str:
        name = "merge_transform_v3_division_mod" if kind == "merge_v3" else f"{kind}_transform"
        is_single = kind == "pass_through"
        return f"make_{name}({f'number<{lengths[0]}>{{}}' if is_single else _numbers(lengths)})"

    def dims(sides: list[list[int]]) -> str:
        return ", ".join(f"sequence<{', '.join(map(str, side))}>{{}}" for side in sides)

    transforms = ", ".join(made(kind, lengths) for kind, lengths, _, _ in links)
    lower, upper = dims([link[2] for link in links]), dims([link[3] for link in links])
    return (
        f"transform_tensor_descriptor({below}, make_tuple({transforms}), "
        f"make_tuple({lower}), make_tuple({upper}))"
    )


def _numbers(numbers: Sequence[int]) -> str:
    return f"make_tuple({', '.join(f'number<{number}>{{}}' for number in numbers)})"
