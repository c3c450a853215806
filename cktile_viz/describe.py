"""Layouts and GPU results in words, the same in the window and in the terminal."""

from collections.abc import Mapping
from math import prod

from cktile_engine.layout import Layout
from cktile_engine.path.changes import Change
from cktile_engine.path.stage import Stage
from cktile_engine.reports.phrases import instruction_text, occupancy_text
from cktile_engine.tile.encoding import Dim, Encoding
from cktile_engine.tile.placement import Bounds
from cktile_engine.tile.transforms import UNKNOWN
from cktile_engine.wording import count, listing, point, shape, size
from cktile_gpu.messages import CkOrder, JudgeReport
from cktile_gpu.reports import Bandwidth, CompileReport, LdsTiming, VerifyReport, op_names

Rows = list[tuple[str, str]]
BOUNDS = {
    Bounds.MASKED: "masked: loads give 0, stores skip",
    Bounds.STRADDLING: "straddling: past the edge, in a vector that starts inside",
    Bounds.OVERRUN: "overrun: outside the tensor and unchecked",
}
_ORDERS = {
    CkOrder.EITHER: "indistinguishable: snake and row-major are the same for this layout",
    CkOrder.NEITHER: "neither snake nor row-major",
}
_CHANGED = {
    "vgprs": "VGPRs",
    "lds_bytes": "LDS bytes",
    "waves_per_simd": "waves per SIMD",
    "used": "used of each line",
}
_MEMORY_INSTRUCTIONS = ("global_", "buffer_", "flat_", "scratch_", "ds_", "ld.global", "st.global")


def summary_rows(layout: Layout, stage: Stage | None = None) -> Rows:
    """The summary of a layout. For a stage, only the rows that apply to its role."""
    encoding, tensor = layout.encoding, layout.tensor
    n_bytes = layout.dtype.bytes_of(prod(encoding.x_lengths))
    held = count(encoding.thread_buffer_size, "element")
    rows = [
        ("Tile", f"{shape(encoding.x_lengths)} {layout.dtype.name}, {size(n_bytes)}"),
        ("Threads", f"{count(encoding.num_waves, 'wave')} × {count(encoding.num_lanes, 'lane')}"),
        ("Per thread", f"{held}, {count(layout.num_vgprs, 'VGPR')}"),
    ]
    if accesses := stage.accesses if stage else layout.loads:
        traversal, length = (
            accesses.transfer.traversal,
            accesses.transfer.traversal.scalar_per_vector,
        )
        vector = f"{length} × {layout.dtype.name} = {accesses.transfer.vector_bytes} B"
        if length > 1:
            vector += f", along {encoding.labels[encoding.ys[traversal.vector_dim_y]]}"
        rows.append(("Vector", vector))
        if stage is None:
            rows += [
                ("Load", instruction_text(layout.loads)),
                ("Store", instruction_text(layout.stores)),
            ]
        rows.append(("Accesses", f"{traversal.num_access} per thread, {traversal.order} order"))
    rows.append(("Owners", _coverage(layout)))
    if stage and not stage.role.in_global_memory:
        return rows
    promise = "none" if tensor.vector_length == UNKNOWN else str(tensor.vector_length)
    return [
        *rows,
        ("Tensor", f"{shape(tensor.lengths)}, strides {point(tensor.strides)}"),
        ("Guarantee", f"vector {promise}{' (assumed)' if tensor.vector_length_assumed else ''}"),
        ("Window", f"at {point(tensor.origin)}{', padded' if tensor.pad else ''}"),
    ]


def structure(encoding: Encoding) -> list[tuple[str, list[Dim]]]:
    """Which dims make up each axis, and which each owner has."""
    groups = [(f"X{x}", encoding.h_dims(x)) for x in range(len(encoding.hs))]
    if copies := [dim for dim in encoding.dims.values() if dim.x is None and dim.length > 1]:
        groups.append(("R copies", copies))
    for p, parts in enumerate(encoding.ps):
        role = "lanes" if p == len(encoding.ps) - 1 else "waves"
        groups.append((f"P{p} {role}", [encoding.dims[dim] for dim in parts]))
    return [*groups, ("Y registers", [encoding.dims[dim] for dim in encoding.ys])]


def outline(encoding: Encoding) -> str:
    axes = (encoding.h_dims(x) for x in range(len(encoding.hs)))
    return " × ".join(f"[{', '.join(f'{d.length} {d.role}' for d in dims)}]" for dims in axes)


def structure_rows(layout: Layout) -> Rows:
    return [
        (title, ", ".join(f"{dim.label} = {dim.length}" for dim in dims))
        for title, dims in structure(layout.encoding)
    ]


def verdict(report: VerifyReport) -> str:
    if report.passed and not report.touches_memory:
        return "Placement not tested: the window is wholly masked, so only the masking was checked"
    if report.passed and (open_ := [link.stage for link in report.links if not link.verdict]):
        return f"Path verified only in part: what reaches {listing(open_)} was not followed"
    if report.passed and report.links:
        return f"Path verified: every element arrives, in {count(len(report.links), 'stage')}"
    if wrong := [link.stage for link in report.links if link.mismatches]:
        return f"Path differs: something is wrong at {listing(wrong)}"
    if report.passed:
        registers = report.layout.build().distribution.elements.size
        return f"Placement verified: all {registers} registers match for the {op_names(report.ops)}"
    ops = op_names(dict.fromkeys(example.op for example in report.examples) or report.ops)
    if report.elements:
        return f"Placement differs: {count(len(report.elements), 'element')} misplaced by the {ops}"
    # A document saves a large report without its list of elements.
    if any(example.element is not None for example in report.examples):
        return (
            f"Placement differs: {count(report.mismatches, 'mismatch', 'mismatches')} in the {ops}"
        )
    if report.mismatches:
        strays = count(report.mismatches, "stray access", "stray accesses")
        return f"Placement differs: {strays} in the {ops}"
    return "Not a pass: the kernel ran as predicted, but the layout itself is faulty"


def link_rows(report: VerifyReport) -> list[tuple[str, str, str]]:
    """Each stage, how many of its registers were checked, and what was found."""
    return [
        (link.stage, str(link.checked), "\n".join(link.faults) or link.verdict or "not followed")
        for link in report.links
    ]


def ck_verdict(report: JudgeReport) -> str:
    if report.passed:
        return f"CK agrees: all {report.checked} registers, the vector, the offsets and the masks"
    if report.mismatches:
        return f"CK differs: {count(report.mismatches, 'mismatch', 'mismatches')}"
    if report.error:
        return f"CK refuses {'to load or store ' if report.window else ''}this layout"
    return "Not a pass: CK agrees with the prediction, but the layout itself is faulty"


def ck_origin(report: JudgeReport) -> str:
    return f"Compiled for {report.target} with {report.compiler}. Nothing ran on a GPU."


def ck_rows(report: JudgeReport) -> Rows:
    rows = [("Headers", report.ck_include)]
    if report.error:
        rows.append(("Error", report.error))
    if window := report.window:
        accesses = count(window.num_access, "access", "accesses")
        rows.append(
            ("Vector", f"{window.scalar_per_vector} along Y{window.vector_dim_y}, in {accesses}")
        )
        rows.append(("Order", _ORDERS.get(window.order, window.order)))
    if kernel := report.kernel:
        usage = f"{kernel.vgprs} VGPRs, {kernel.sgprs} SGPRs, {kernel.scratch_bytes} B of scratch"
        rows += [
            (
                "Kernel",
                f"load_tile and store_tile, {sum(kernel.instructions.values())} instructions",
            ),
            ("Registers", usage),
            ("Memory", memory_instructions(kernel.instructions)),
        ]
    rows += (("Mismatch", example) for example in report.examples)
    return [*rows, *(("Note", note) for note in report.notes)]


def memory_instructions(instructions: Mapping[str, int]) -> str:
    moves = (name for name in instructions if name.startswith(_MEMORY_INSTRUCTIONS))
    return "\n".join(f"{instructions[name]} × {name}" for name in moves)


def cycles_rows(result: Bandwidth) -> Rows:
    timings = {"LDS write": result.lds_write, "LDS read": result.lds_read}
    rows = [
        (title, f"{result.name}: {cycles_text(each)}") for title, each in timings.items() if each
    ]
    return rows + [("Note", note) for note in result.notes]


def cycles_text(timing: LdsTiming) -> str:
    predicted = f" ({timing.predicted_ways} predicted)" if timing.predicted_ways is not None else ""
    cycles = f"{timing.bytes_per_lane:2} B in {timing.cycles:4.1f} cycles"
    return f"{cycles}: {timing.ways:.1f}-way{predicted}"


def usage_text(report: CompileReport) -> str:
    facts = [count(report.vgprs, "VGPR"), *([count(report.sgprs, "SGPR")] if report.sgprs else [])]
    facts += [f"{size(report.scratch_bytes)} of scratch", f"{size(report.lds_bytes)} of LDS"]
    if report.occupancy:
        facts.append(occupancy_text(report.occupancy))
    moves = memory_instructions(report.instructions).replace("\n", ", ")
    return f"{report.target}, with {report.compiler}: {', '.join(facts)}.\n{moves}"


def change_row(change: Change) -> tuple[str, ...]:
    """Two encodings with the same lengths differ in who owns them."""
    before, after = map(_value_text, (change.before, change.after))
    after = after if before != after else "the same lengths, with other owners"
    what = _CHANGED.get(change.what, change.what.replace("_", " "))
    return change.stage or "all stages", what, before, after, change.effect


def _value_text(value: object) -> str:
    if isinstance(value, dict):
        return " × ".join(map(point, value["hs"]))
    return f"{value:.0%}" if isinstance(value, float) else "" if value is None else str(value)


def _coverage(layout: Layout) -> str:
    distribution = layout.distribution
    holes = distribution.first_slots.size - distribution.num_held
    each = f"{distribution.num_replicas} per element"
    return f"{each}, but none for {holes}" if holes else each
