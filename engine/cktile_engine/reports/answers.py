"""The results for a layout or a stage, as short rows whose explanations are computed lazily."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from math import prod

from cktile_engine.access.accesses import Accesses
from cktile_engine.analysis.banks import LdsCost, lds_cost
from cktile_engine.analysis.coalescing import Coalescing, coalescing
from cktile_engine.analysis.matrix_operands import matrix_operands, operand_matches
from cktile_engine.analysis.reduction import reduction_cost, reduction_reach
from cktile_engine.findings import Finding, Severity, Tone
from cktile_engine.hardware.memory_instructions import Support
from cktile_engine.layout import Layout
from cktile_engine.path.arrival import Verdict
from cktile_engine.path.data_path import DataPath
from cktile_engine.path.links import first_wrong_text
from cktile_engine.path.multiply import gemm_title, instruction_of
from cktile_engine.path.stage import Stage, StageRole
from cktile_engine.reports.conflicts import conflict_cause
from cktile_engine.reports.phrases import coalescing_text, instruction_text, lds_text
from cktile_engine.tile.transforms import Xor
from cktile_engine.wording import count, listing, sentence, shape, size, unless_confirmed

_TOLERATED_USE = 0.5  # the next step along K uses the other half of each line


@dataclass(frozen=True)
class Answer:
    title: str
    verdict: str
    tone: Tone = Tone.PLAIN
    explain: Callable[[], str] | None = field(default=None, compare=False)


def layout_answers(layout: Layout) -> list[Answer]:
    """The rows for a layout without a role. LDS reads appear only once a stage makes them."""
    answers = [_coalescing("Coalescing", coalescing(layout))]
    loads, stores = layout.loads, layout.stores
    if stores.bytes_per_lane != loads.bytes_per_lane or stores.support is Support.DROPS:
        answers.append(_coalescing("Store coalescing", coalescing(layout, store=True)))
    if layout.lds_problem:
        answers.append(Answer("LDS", f"not known, since {layout.lds_problem}"))
    else:
        answers.append(_conflict("LDS write", layout.lds_writes, lds_cost(layout.lds_writes)))
    return [*answers, _operand(layout), *_reductions(layout)]


def stage_answers(path: DataPath, name: str) -> list[Answer]:
    """The rows that apply to the stage's role."""
    stage = path[name]
    if stage.layout is None:
        return []
    answers = list(_instruction(path, stage))
    if stage.coalescing:
        answers.append(_coalescing("Coalescing", stage.coalescing))
    if stage.role.in_lds:
        answers += _lds(stage)
    answers += arrival_answers(path, name)
    if stage.role is StageRole.REGISTERS and (arrival := path.arrival(name)) and not arrival.wrong:
        origin = listing(stage.inputs)
        answers.append(
            Answer(
                "Moves",
                f"nothing: each thread keeps its own elements of {origin}, so no LDS is needed",
                Tone.GOOD,
            )
        )
    if stage.role is StageRole.MULTIPLY:
        answers += _reductions(stage.layout)
    return sorted(answers, key=lambda each: each.tone is not Tone.WRONG)


def headline(path: DataPath, name: str, findings: Sequence[Finding] | None = None) -> Answer:
    """The one verdict that matters most about the stage, under its title.

    `findings` are all of the stage's, where those about its text and layout are known too.
    """
    stage, title = path[name], stage_title(path[name])
    findings = path.findings(name) if findings is None else findings
    if errors := [each for each in findings if each.severity is Severity.ERROR]:
        verdict = _ERRORS.get(errors[0].code, "has an error" if stage.layout else "no layout")
        return Answer(title, verdict, Tone.WRONG, partial(str, errors[0].message))
    if stage.layout is None:
        return Answer(title, "no layout", Tone.WRONG)
    if stage.accesses and stage.lds_cost:
        return _conflict(title, stage.accesses, stage.lds_cost)
    if stage.role.in_lds:
        return Answer(title, "no buffer", explain=partial(str, "It has no write to read from."))
    if stage.coalescing:
        return _coalescing(title, stage.coalescing)
    found = next(arrival_answers(path, name), Answer(title, "not known"))
    return Answer(title, found.verdict, found.tone, found.explain)


_ERRORS = {
    "link-misfit": "does not fit",
    "wrong-arrival": "wrong elements",
    "lds-unwritten": "reads unwritten",
    "lds-written-twice": "written twice",
    "buffers-overlap": "buffers overlap",
    "lds-overrun": "past its array",
    "k-mismatch": "k does not pair",
    "accumulator-mismatch": "C is misplaced",
    "no-such-instruction": "not on this target",
    "operand-type": "wrong type",
    "not-an-operand": "not an operand",
    "scale-mismatch": "wrong scales",
}


def path_answers(path: DataPath, headlines: Mapping[str, Answer] | None = None) -> list[Answer]:
    """The whole path in two or three phrases. `headlines` are by stage, if they are at hand."""
    headlines = headlines or {stage.name: headline(path, stage.name) for stage in path}
    broken = [name for name, answer in headlines.items() if answer.tone is Tone.WRONG]
    if len(broken) > 2:
        broken[1:] = [count(len(broken) - 1, "more stage")]
    if broken:
        arrival = Answer("Arrival", f"something is wrong at {listing(broken)}", Tone.WRONG)
    elif path.verdict is None:
        unknown = sum(not path.arrival(each.name) for each in path if each.role.num_inputs)
        arrival = Answer("Arrival", f"no wrong element, but {count(unknown, 'link')} not followed")
    else:
        arrivals = ((stage.name, path.arrival(stage.name)) for stage in path)
        turned = [name for name, each in arrivals if each and each.verdict is Verdict.TRANSPOSED]
        where = f" (transposed at {listing(turned)})" if turned else ""
        arrival = Answer("Arrival", f"every element arrives{where}", Tone.GOOD)
    if not (costs := [stage.lds_cost for stage in path if stage.lds_cost]):
        return [arrival]
    slow = sum(cost.ways > 1 for cost in costs)
    conflicts = f"{count(slow, 'stage')} with conflicts" if slow else "no bank conflicts"
    return [
        arrival,
        Answer("Conflicts", conflicts, Tone.SLOW if slow else Tone.GOOD),
        Answer("LDS", f"{size(path.lds_bytes)} of LDS"),
    ]


def stage_title(stage: Stage) -> str:
    if stage.warp_gemm and stage.role is StageRole.MULTIPLY:
        return gemm_title(stage.warp_gemm)
    return "Registers" if stage.role is StageRole.REGISTERS else sentence(stage.role.label)


def work_text(path: DataPath, name: str) -> str:
    """What each thread executes for the stage, such as `4 × ds_write_b128`."""
    stage = path[name]
    if found := path.instructions(name):
        return f"{found.number} × {found.mnemonic}"
    if stage.layout is None or stage.role is not StageRole.REGISTERS:
        return ""
    tile, slices = shape(stage.layout.encoding.x_lengths), len(stage.origins)
    return f"{slices} slices of {tile}" if slices > 1 else f"{tile} {stage.layout.dtype.name}"


def buffer_kind(stage: Stage) -> str:
    assert stage.buffer
    descriptor, is_swizzled = stage.buffer.descriptor, bool(stage.layout and stage.layout.swizzle)
    is_padded = descriptor.element_space_size > prod(descriptor.lengths)
    kinds = [*["XOR"] * descriptor.has(Xor), *["global XOR"] * is_swizzled, *["padded"] * is_padded]
    return ", ".join(kinds) or "packed"


def arrival_answers(path: DataPath, name: str) -> Iterator[Answer]:
    """The rows on what arrives, unless the stage has no inputs or keeps its input's registers."""
    stage, arrival, sources = path[name], path.arrival(name), path.sources(name)
    is_multiply = stage.role is StageRole.MULTIPLY
    title = "Operands" if is_multiply else "Arrival"
    problems = [each.message for each in path.findings(name) if each.severity is Severity.ERROR]
    problems += [f"It is not followed, because {stage.unchecked}."] * bool(stage.unchecked)
    explain = partial("\n".join, problems) if problems else None
    if arrival is None:
        yield from [Answer(title, "not known", Tone.PLAIN, explain)] * bool(stage.role.num_inputs)
    elif arrival.first and is_multiply:
        yield Answer(title, "wrong", Tone.WRONG, explain)
    elif arrival.first:
        verdict = f"wrong in {count(arrival.wrong, 'register')}: {first_wrong_text(arrival.first)}"
        yield Answer(title, verdict, Tone.WRONG, explain)
    elif is_multiply:
        yield Answer(
            title,
            "A and B pair up"
            + ", with their scales" * (len(sources) > 2)
            + unless_confirmed(_is_pairing_sure(stage, sources)),
            Tone.GOOD,
            partial(_pairing_text, *sources),
        )
    elif stage.role.fills_registers or stage.held != sources[0].held:
        is_same = arrival.verdict is Verdict.SAME
        verdict = "every element arrives" if is_same else "arrives transposed"
        yield Answer(title, verdict, Tone.GOOD, partial(_arrival_text, sources[0], stage, is_same))


def _is_pairing_sure(product: Stage, sources: Sequence[Stage]) -> bool:
    """The instruction's order of k matters only with scales, or if the types differ in width."""
    assert product.warp_gemm
    assert product.layout
    instruction = instruction_of(product.warp_gemm, product.layout.target.name)
    widths = {each.layout.dtype.bits for each in sources[:2] if each.layout}
    return not instruction or instruction.is_k_order_known or (len(sources), len(widths)) == (2, 1)


def _pairing_text(a: Stage, b: Stage, *scales: Stage) -> str:
    return (
        f"In every lane, {a.name} and {b.name} hold the same k in the registers that are "
        "multiplied, and each product lands where the accumulator's encoding says."
    ) + " Each scale is applied to the 32 elements that it belongs to." * bool(scales)


def _arrival_text(source: Stage, stage: Stage, is_same: bool) -> str:
    how = "at the same coordinates" if is_same else "with its dims exchanged"
    way = "through LDS" if stage.role.reads_lds else "from a register of the same thread"
    return f"Every register of {stage.name} gets its element of {source.name} {way}, {how}."


def _instruction(path: DataPath, stage: Stage) -> Iterator[Answer]:
    accesses, text = stage.accesses, work_text(path, stage.name)
    if accesses and accesses.instruction is None:
        yield Answer("Instruction", instruction_text(accesses), Tone.WRONG)
    elif accesses:
        verdict = f"{text} per thread{unless_confirmed(not accesses.doubt)}"
        verdict += ", as compiled" if accesses.compiled else ", predicted" * bool(stage.compiled)
        yield Answer("Instruction", verdict, explain=partial(_vector_text, accesses))
    elif text:
        is_multiply = stage.role is StageRole.MULTIPLY
        each_step = f"{text} per wave, for one step along K"
        yield Answer("Instruction", each_step) if is_multiply else Answer("Tile", text)


def _vector_text(accesses: Accesses) -> str:
    transfer = accesses.transfer
    vector = f"{transfer.traversal.scalar_per_vector} × {transfer.buffer.dtype.name}"
    doubt = f" It is unconfirmed {accesses.doubt}." if accesses.doubt else ""
    return f"CK moves vectors of {vector}, which become {instruction_text(accesses)}.{doubt}"


def _coalescing(title: str, found: Coalescing) -> Answer:
    if not found.instructions:
        return Answer(title, coalescing_text(found), Tone.SLOW)
    unit = "sector" if found.cache.fills_sectors else "line"
    verdict = f"whole {unit}s" if found.used == 1 else f"{found.used:.0%} of each {unit}"
    tone = (
        Tone.GOOD if found.used == 1 else Tone.SLOW if found.used < _TOLERATED_USE else Tone.PLAIN
    )
    explain = partial(coalescing_text, found)
    return Answer(title, verdict + unless_confirmed(found.confirmed), tone, explain)


def _conflict(title: str, accesses: Accesses, cost: LdsCost) -> Answer:
    verdict, tone = (f"{cost.ways}-way", Tone.SLOW) if cost.ways > 1 else ("no conflict", Tone.GOOD)
    explain = partial(lds_text, accesses, in_full=True)
    return Answer(title, verdict + cost.trust, tone, explain)


def _lds(stage: Stage) -> Iterator[Answer]:
    cost, buffer = stage.lds_cost, stage.buffer
    if not (stage.accesses and cost and buffer):
        yield Answer("Conflict", "not known, since there is no usable buffer")
        return
    yield _conflict("Conflict", stage.accesses, cost)
    if cost.ways > 1:
        yield Answer("Cause", conflict_cause(stage.accesses) or "")
        least = cost.total_cycles - cost.total_conflict_cycles
        explain = partial(str, "These are the LDS cycles of all waves, for the whole tile.")
        yield Answer("Cycles", f"{cost.total_cycles} where {least} would do", explain=explain)
    yield Answer("Buffer", f"{size(buffer.n_bytes)} at byte {buffer.base}, {buffer_kind(stage)}")


def _operand(layout: Layout) -> Answer:
    best = next((match for match in operand_matches(layout) if match.is_valid), None)
    verdict = (
        f"{best.operand} of {best.instruction}{unless_confirmed(best.confirmed)}" if best else "no"
    )
    return Answer("Matrix operand", verdict, explain=partial(_operand_text, layout))


def _operand_text(layout: Layout) -> str:
    return "\n".join(matrix_operands(layout).sentences)


def _reductions(layout: Layout) -> Iterator[Answer]:
    for x in range(len(layout.encoding.hs)):
        lanes, waves = reduction_reach(layout, x)
        reach = f"across {len(lanes)} lanes" if len(lanes) > 1 else "within each thread"
        verdict = f"across {waves} waves, through LDS" if waves > 1 else reach
        yield Answer(f"Reduce X{x}", verdict, explain=partial(_reduction_text, layout, x))


def _reduction_text(layout: Layout, x: int) -> str:
    cost = reduction_cost(layout, x)
    return "\n".join([cost.sentence, cost.left, *cost.notes])
