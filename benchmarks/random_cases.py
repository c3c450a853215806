"""Seeded random combinations of layout, type, operation and tensor, all of which should pass."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import count
from math import gcd, prod
from random import Random

from cktile_engine import Encoding, InputError, Layout, Order, Settings
from cktile_engine.access.lds_schemes import LdsBuffer, Padding, XorSwizzle
from cktile_engine.hardware.dtypes import DTYPES
from cktile_engine.hardware.targets import TARGETS
from cktile_engine.tile import transforms as t
from cktile_engine.tile.algebra import assemble
from cktile_engine.tile.descriptor import (
    TensorDescriptor,
    make_naive_tensor_descriptor_packed,
    transform_and_check,
)
from cktile_engine.tile.digits import memory_order
from cktile_engine.tile.encoding import DimId
from cktile_engine.tile.hazards import check_placement
from cktile_engine.tile.placement import Bounds
from cktile_gpu import Case, Op
from cktile_gpu.refusals import why_not

_LENGTHS = {1: (256, 384, 1024, 2560), 2: (8, 16, 24, 32, 64, 96), 3: (2, 3, 4, 8, 16, 32)}
_ADDABLE = ("fp32", "int32", "fp16", "bf16")
_FALSE_PROMISES = {"false-stride-guarantee", "false-linear-dim", "offset-splits-pack"}
Tile = tuple[int, ...]


def random_case(seed: int) -> tuple[Case, Op]:
    """Cycles through the operations. A case that is refused or has a false guarantee is redrawn."""
    op = list(Op)[seed % len(Op)]
    for attempt in count():
        # Packed types are refused most often, so a type keeps its turn for a while.
        dtype = Random(f"{seed} {attempt // 100}").choice(
            _ADDABLE if op is Op.UPDATE else [*DTYPES]
        )
        try:
            case = _draw(Random(f"{seed} {attempt}"), op, dtype)
        except InputError:
            continue
        codes = {each.code for placement in case.placements for each in check_placement(placement)}
        if not (codes & _FALSE_PROMISES or why_not(case, op)):
            return replace(case, name=f"seed {seed}"), op
    raise AssertionError


def traits(case: Case, op: Op) -> Iterator[str]:
    """What a case exercises, so that a run can show its coverage."""
    layout = case.layout
    yield from (f"op {op}", f"type {layout.dtype.name}", f"{len(layout.encoding.hs)} X dims")
    bounds = {kind for each in case.placements for kind, n in each.census().items() if n}
    yield from (kind.name.lower() for kind in bounds - {Bounds.INSIDE})
    chains = [case.descriptor, *([layout.lds_descriptor] if op is Op.LDS else [])]
    links = (link for chain in chains for step in chain.steps for link in step)
    yield from {f"transform {type(link.transform).__name__}" for link in links}
    vector = case.placements[0].traversal.scalar_per_vector
    flags = {
        "replicated": layout.distribution.num_replicas > 1,
        "moved": case.moves,
        "linear": layout.settings.linear_dims,
        "descriptor chain": case.view,
        "another reader": case.reader,
        "vector": vector > 1,
        "split vector": case.piece_length < vector,
    }
    yield from (name for name, is_set in flags.items() if is_set)


def _draw(rng: Random, op: Op, dtype: str) -> Case:
    rank, target = rng.choice([1, 2, 2, 2, 3]), rng.choice(list(TARGETS.values()))
    tile, along = tuple(rng.choice(_LENGTHS[rank]) for _ in range(rank)), rng.randrange(rank)
    plain = Settings(
        dtype,
        target.name,
        rng.choice(list(Order)),
    )
    has_chain = rng.random() < 0.3
    along = rank - 1 if has_chain else along
    pack = DTYPES[plain.dtype].packed_size
    tile = tuple(
        n * (pack // gcd(n, 4) if x == along and pack > 2 else 1) for x, n in enumerate(tile)
    )
    encoding = random_encoding(rng, tile, along, target.wave_size, pack)
    settings, moves = _tensor(rng, plain, tile, along, may_be_linear=not has_chain)
    assert settings.lengths
    view = _chain(rng, settings.lengths) if has_chain else None
    case = Case(Layout(encoding, settings), moves=moves, view=view)
    if op is Op.LDS:
        part = tuple(n // rng.choice([1, 1, 2]) if n % 2 == 0 else n for n in tile)
        inner = rng.choice([along, along, rng.randrange(rank)])
        reader = Layout(random_encoding(rng, part, inner, target.wave_size, pack), plain)
        layout = replace(case.layout, lds=random_buffer(rng, case.layout, inner))
        case = replace(case, layout=layout, reader=rng.choice([reader, reader, None]))
    if op is Op.ASYNC and rng.random() < 0.6:
        issues, waves, run = case.issues.lengths
        run += rng.choice([0, 1, 8])
        case = case.with_async_strides(*rng.choice([(waves * run, run), (run, issues * run)]))
    used = case.lds_bytes if op is Op.LDS else case.issues.element_space_size * 8 * (op is Op.ASYNC)
    if used > 64 << 10:
        raise InputError("not every card has that much LDS")
    return case


def random_encoding(rng: Random, tile: Tile, along: int, wave_size: int, pack: int = 1) -> Encoding:
    """Hands the tile's factors to the vector, the lanes and the waves, and the rest to Ys."""
    left, owned = list(tile), list[tuple[int, int, str]]()  # major, length, owner

    def take(x: int, length: int, owner: str) -> None:
        is_replica = left[x] % length or (owner != "y" and rng.random() < 0.1)
        if owner != "y" or not is_replica:
            left[x] //= 1 if is_replica else length
            owned.append((0 if is_replica else x + 1, length, owner))

    take(along, rng.choice([1, 2, 4, 8, 8, 16, 3] if pack == 1 else [pack, 2 * pack, 32]), "y")
    vector, lanes = owned[:], wave_size
    while lanes > 1:
        part = min(rng.choice([2, 4, 8, 16]), lanes)
        take(rng.choices(range(len(tile)), left)[0], part, "lane")
        lanes //= part
    for _ in range(rng.randrange(3)):
        take(rng.randrange(len(tile)), rng.choice([2, 2, 3]), "wave")
    for x in range(len(tile)):
        take(x, rng.choice([2, 3, 4]), "y")
        take(x, left[x], "y")
    if prod(length for _, length, owner in owned if owner == "y") > 256:
        raise InputError("too many registers")
    others = rng.sample(owned[len(vector) :], len(owned) - len(vector))
    lengths: list[list[int]] = [[] for _ in range(len(tile) + 1)]
    dims: dict[str, list[DimId]] = {"wave": [], "lane": [], "y": []}
    for major, length, owner in (*others, *vector):
        is_last = pack > 1 and owner == "y"  # a pack must lie along the last Y
        dims[owner].insert(
            len(dims[owner]) if is_last else rng.randint(0, len(dims[owner])),
            DimId(major, len(lengths[major])),
        )
        lengths[major].append(length)
    return assemble(lengths, [p for p in (dims["wave"], dims["lane"]) if p], dims["y"])


def _tensor(
    rng: Random, plain: Settings, tile: Tile, along: int, may_be_linear: bool
) -> tuple[Settings, tuple[Tile, ...]]:
    pad, unit = rng.random() < 0.4, rng.choice([1, 8, 16])
    origin = tuple(rng.randrange(3) * (unit if x == along else 1) for x in range(len(tile)))
    steps = [rng.randrange(len(tile)) for _ in range(rng.choice([0, 0, 1, 2]))]
    moves = tuple(tuple(n * (x == step) for x, n in enumerate(tile)) for step in steps)
    lengths = [
        start + n * (1 + steps.count(x))
        for x, (start, n) in enumerate(zip(origin, tile, strict=True))
    ]
    if pad:
        lengths = [
            n - rng.randrange(min(size, 12)) * (rng.random() < 0.6)
            for n, size in zip(lengths, tile, strict=True)
        ]
    lengths = [n + rng.choice([0, 0, 16]) * (not pad or rng.random() < 0.5) for n in lengths]
    promised = rng.choice([None, None, None, -1, 2, 8, 48, 32])
    if pad and rng.random() < 0.4:  # so that a vector straddles the edge, inside the allocation
        promised, lengths = (
            8,
            [n - n % 8 - 3 if x == along else n + 16 for x, n in enumerate(lengths)],
        )
    strides, reach = [0] * len(tile), rng.choice([1, 1, 1, 1, 1, 2])
    for x in reversed(memory_order(len(tile), along)):
        strides[x] = reach
        reach = reach * lengths[x] + rng.choice([0, 0, 1, 16])
    linear = rng.choice([[1] * len(tile), [int(x == len(tile) - 1) for x in range(len(tile))]])
    settings = Settings(
        plain.dtype,
        plain.target,
        plain.order,
        along,
        tuple(lengths),
        tuple(strides),
        origin,
        vector_length=promised,
        pad=pad,
        linear_dims=tuple(linear) if may_be_linear and rng.random() < 0.25 else None,
    )
    return settings, moves + tuple(tuple(-n for n in step) for step in moves[:1])


def _chain(rng: Random, lengths: Tile) -> TensorDescriptor:
    """A descriptor of these lengths, in which each dim is reached by a transform of its own."""
    stored: list[int] = []
    links: list[tuple[t.Transform, range, list[int]]] = []

    def add(transform: t.Transform, below: list[int], upper: list[int]) -> None:
        links.append((transform, range(len(stored), len(stored) + len(below)), upper))
        stored.extend(below)

    if rng.random() < 0.3:
        add(t.Freeze(1), [2], [])
    is_xor = len(lengths) > 1 and rng.random() < 0.2
    for x, n in enumerate(lengths[: -2 if is_xor else None]):
        kind = rng.randrange(5)
        if kind == 0 and n > 3:
            add(t.Pad(n - 3, 2, 1), [n - 3], [x])
        elif kind == 1:
            add(t.Slice(n + 8, 8, n + 8), [n + 8], [x])
        elif kind == 2 and x < len(lengths) - 1:
            add(t.Replicate((n,)), [], [x])
        elif kind >= 3 and n % 2 == 0:
            add(t.Merge((2, n // 2)), [2, n // 2], [x])
        else:
            add(t.PassThrough(n), [n], [x])
    if is_xor:
        rows, columns = lengths[-2], 1 << (lengths[-1] - 1).bit_length()
        add(t.Xor((rows, columns)), [rows, columns], [len(lengths) - 2, len(lengths) - 1])
    packed = make_naive_tensor_descriptor_packed(stored, static=not is_xor)
    return transform_and_check(packed, *zip(*links, strict=True))[0]


def random_buffer(rng: Random, layout: Layout, along: int) -> TensorDescriptor | None:
    tile = layout.encoding.x_lengths
    row, pack = tile[along], rng.choice([1, 2, 4, 8])
    packs = min(row // pack & -(row // pack), 8)
    schemes: list[Padding | XorSwizzle | None] = [None, Padding(row, rng.choice([1, 2, 8]))]
    if row % pack == 0 and packs > 1:
        schemes += [XorSwizzle(row, packs, pack)] * 2
    scheme = rng.choice(schemes)
    return LdsBuffer(tile, along, layout.dtype, scheme).descriptor if scheme else None
