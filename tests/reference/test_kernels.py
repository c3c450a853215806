"""CK's own kernels are correct, so every element must arrive, by their real instructions."""

from dataclasses import replace

import pytest

from cktile_engine import DataPath, Encoding, Layout, Settings, Stage
from cktile_engine.catalogue.warp_gemms import find_warp_gemm
from cktile_engine.ck import (
    make_embed_tile_distribution_encoding,
    make_naive_tensor_descriptor,
    transform_tensor_descriptor,
)
from cktile_engine.findings import has_errors
from cktile_engine.tile.transforms import Guarantee, Merge, PassThrough, Unmerge, Xor
from tests.reference.rows import each_row


def descriptor_of(recorded):
    first, *others = recorded["descriptor"]["transforms"]
    made, dims = (
        make_naive_tensor_descriptor(first["up_lengths"], first["coefficients"]),
        first["up"],
    )
    for step in others:
        kind = {"xor_t": Xor, "unmerge": Unmerge, "merge": Merge}.get(step["kind"].split("_v")[0])
        lengths = tuple(step.get("low_lengths") or step["up_lengths"])
        kept = [dim for dim in dims if dim not in step["low"]]
        after = recorded["descriptor"]["top"] if step is others[-1] else kept + step["up"]
        made = transform_tensor_descriptor(
            made,
            [kind(lengths) if kind else PassThrough(*lengths)]
            + [PassThrough(made.lengths[dims.index(dim)]) for dim in kept],
            [list(map(dims.index, each)) for each in (step["low"], *([dim] for dim in kept))],
            [list(map(after.index, each)) for each in (step["up"], *([dim] for dim in kept))],
        )
        dims = after
    along = recorded["encoding"]["ys_major"][recorded["vector_dim_y"]] - 1
    promises = (Guarantee(recorded["vector"], 1) if x == along else Guarantee() for x in (0, 1))
    return replace(made, guarantees=tuple(promises))


def stage(row, name, role, *inputs, **settings):
    recorded = row["stages"][name]
    settings = Settings(recorded["dtype"], row["target"], **settings)
    descriptor = descriptor_of(recorded) if "descriptor" in recorded else None
    return Stage(name, role, Layout(Encoding(**recorded["encoding"]), settings), inputs, descriptor)


def trip(row, operand, read="lds-read"):
    load, write = f"{operand} load", f"{operand} write"
    return [
        stage(row, load, "global-load"),
        stage(row, write, "lds-write", load),
        stage(row, f"{operand} read", read, write),
    ]


def multiply(row, name, gemm, rows, columns, *inputs):
    """The kernel's block GEMM repeats the recorded warp GEMM: `rows` is (repeats, waves)."""
    grid = Encoding([], [rows, columns], [[1, 2]], [[1, 1]], [1, 2], [0, 0])
    whole = make_embed_tile_distribution_encoding(grid, Encoding(**row["stages"][name]["encoding"]))
    layout = Layout(whole, Settings("fp32", row["target"]))
    return Stage(name, "multiply", layout, inputs, warp_gemm=find_warp_gemm(gemm, row["target"]))


def gemm(row):
    k16 = "WarpGemmMfmaF16F16F32M32N32K16"
    return [
        *trip(row, "A"),
        *trip(row, "B"),
        multiply(row, "multiply", k16, [4, 2], [2, 2], "A read", "B read"),
        replace(stage(row, "C write", "registers", "multiply"), name="slice", descriptor=None),
        stage(row, "C write", "lds-write", "slice"),
        stage(row, "C read", "lds-read", "C write"),
        stage(row, "C store", "global-store", "C read"),
    ]


def transposing_gemm(row):
    k16 = "WarpGemmMfmaF16F16F32M32N32K16"
    both = *trip(row, "A", "transposing-read"), *trip(row, "B")
    return [*both, multiply(row, "multiply", k16, [2, 2], [2, 2], "A read", "B read")]


def attention(row):
    stem = "WarpGemmMfmaF16F16F32M32N32K16"
    operand = Encoding(
        [1], [[1, 4, 32], [2, 2, 8]], [[1, 0], [2, 1]], [[1, 0], [1, 2]], [1, 2, 2], [0, 0, 2]
    )
    return [
        stage(row, "Q load", "global-load"),
        *trip(row, "K"),
        multiply(
            row, "S", f"{stem}SwizzleBTransposedCDistribution", [1, 4], [4, 1], "Q load", "K read"
        ),
        Stage("P", "registers", Layout(operand), ["S"]),
        stage(row, "V load", "global-load", contiguous_dim=0),
        stage(row, "V shuffle", "registers", "V load"),
        stage(row, "V write", "lds-write", "V shuffle"),
        stage(row, "V read", "lds-read", "V write"),
        multiply(row, "O", f"{stem}TransposedCDistribution", [1, 4], [4, 1], "P", "V read"),
        stage(row, "O store", "global-store", "O"),
    ]


def transpose(row):
    return [
        stage(row, "load", "global-load"),
        stage(row, "write", "lds-write", "load"),
        stage(row, "read", "lds-read", "write"),
        stage(row, "store", "global-store", "read"),
    ]


BUILDERS = {
    "gemm": gemm,
    "gemm-tr-gfx950": transposing_gemm,
    "fmha": attention,
    "transpose": transpose,
}
TRANSPOSED = {"gemm-tr-gfx950": ["A read"], "transpose": ["read"]}


@pytest.fixture
def path(row):
    return DataPath(BUILDERS[row["id"]](row))


@each_row("kernels")
def test_every_element_arrives(row, path):
    assert [each.name for each in path if has_errors(path.findings(each.name))] == []
    turned = [s.name for s in path if s.inputs and path.arrival(s.name).verdict == "transposed"]
    assert path.verdict == ("transposed" if turned else "same")
    assert turned == TRANSPOSED.get(row["id"], [])


@each_row("kernels")
def test_buffers_lie_where_the_compiler_put_them(row, path):
    bases = {each.name: [each.base] for each in path if each.role.in_lds}
    assert bases == {name: row["stages"][name]["lds_base_bytes"] for name in bases}
    assert row["lds_bytes"] - 16 <= path.lds_bytes <= row["lds_bytes"]  # CK rounds the last one up


@each_row("kernels")
def test_the_instructions_and_conflicts_are_the_kernels(row, path):
    for each in (s for s in path if s.accesses):
        recorded = row["stages"][each.name]
        ((mnemonic, number),) = recorded["isa"].items()
        found = path.instructions(each.name)
        calls = path.repeats(each.name) * len(each.origins)
        assert (found.mnemonic, found.number / calls) == (mnemonic, number / recorded["calls"]), (
            each.name
        )
    for op, ways in (row["worst_ways"] or {}).items():
        same = (s for s in path if s.role.in_lds and s.role.reads_lds == (op == "load"))
        assert max(each.lds_cost.ways for each in same) == ways


@each_row("kernels", "gemm")
def test_a_step_along_k_has_the_kernels_matrix_instructions(row, path):
    assert [tuple(path.instructions("multiply"))[::-1]] == [
        (name, number // 2)  # each kernel has two steps written out
        for name, number in row["stages"]["multiply"]["isa"].items()
    ]
