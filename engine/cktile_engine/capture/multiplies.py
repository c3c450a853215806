"""Finds a compiled warp GEMM in the catalogue, and the block tiles that its operands come from."""

import re
from collections.abc import Iterable
from itertools import product

import numpy as np

from cktile_engine.capture.ir import Node, NotUnderstood
from cktile_engine.capture.operations import Operation
from cktile_engine.capture.tile_types import TENSOR_CLASS, Tile
from cktile_engine.catalogue.warp_gemms import WARP_GEMM_NAMES
from cktile_engine.cpp.parameters import read_warp_gemm
from cktile_engine.findings import InputError
from cktile_engine.hardware.dtypes import DTYPES
from cktile_engine.hardware.targets import Target
from cktile_engine.tile.distribution import TileDistribution

_FIRST_ARGUMENTS = ("", "<1>", "<2>", "<4>")  # a count of accesses, a swizzle, or TransC


def warp_gemm_name(operation: Operation, target: Target) -> str:
    """The first catalogue name with the same operands; CK's own alias is lost in compilation."""
    assert operation.tile
    tiles = [*operation.operands, operation.tile]
    (m, k), (n, _) = (each.encoding.x_lengths for each in operation.operands)
    named = (each for each in WARP_GEMM_NAMES if re.search(rf"{m}\D{n}\D{k}(\D|$)", each))
    owner = operation.function.about.get("scope")
    is_sparse = bool(owner and "Smfmac" in owner.name)
    types = "<{}, {}>".format(*(DTYPES[each.dtype].ck_names[0] for each in operation.operands))
    for name in map("".join, product(named, (*_FIRST_ARGUMENTS, types))):
        try:
            gemm = read_warp_gemm(name, target, DTYPES[tiles[0].dtype])
        except InputError:
            continue
        own = map(Tile, gemm.types, (gemm.a, gemm.b, gemm.c))
        if ("Smfmac" in name) == is_sparse and all(map(_hold_alike, own, tiles)):
            return name
    raise NotUnderstood(f"the catalogue lacks this {m} × {n} × {k} warp GEMM of {tiles[0].dtype}")


def block_tile(frames: Iterable[Node], warp: Tile) -> Tile | None:
    """The nearest variable of the callers that holds such warp tiles for the whole block."""
    kinds = (each.type_of() for frame in frames for each in frame.all("retainedNodes"))
    tiles = (Tile.of(each) for each in kinds if each and each.name == TENSOR_CLASS)
    return next((each for each in tiles if _embeds(each, warp)), None)


def _embeds(block: Tile, warp: Tile) -> bool:
    outer, inner = block.encoding, warp.encoding
    if block.dtype != warp.dtype or len(outer.ps) < 2 or len(outer.hs) != len(inner.hs):
        return False
    return all(big[-len(small) :] == small for big, small in zip(outer.hs, inner.hs, strict=True))


def _hold_alike(one: Tile, other: Tile) -> bool:
    a, b = (TileDistribution(each.encoding).elements for each in (one, other))
    return one.dtype == other.dtype and np.array_equal(a, b)
