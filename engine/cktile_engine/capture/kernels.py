"""The kernels of one compiled file as documents: first their paths, and then their instructions.

A link is made where the registers or the LDS bytes of one step were seen to reach another. If our
model cannot follow the elements along it, the stage says why, and claims nothing about them.
"""

from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cached_property

from msgspec.structs import replace

from cktile_engine import limits
from cktile_engine.access.transfer import fits_in
from cktile_engine.capture.assembly import Assembly, Instruction, attribute
from cktile_engine.capture.calls import Flow
from cktile_engine.capture.ir import Function, Module, NotUnderstood
from cktile_engine.capture.makers import Makers
from cktile_engine.capture.names import kernel_name
from cktile_engine.capture.operations import find_operations
from cktile_engine.capture.rewriting import Rewriter
from cktile_engine.capture.stages import Draft, Stages
from cktile_engine.capture.steps import Step, find_steps
from cktile_engine.document import Document, PathResolution, resolve_path
from cktile_engine.document.captured import Capture, Counts, Frame, Stray, Unread
from cktile_engine.document.model import MAIN_SOURCE
from cktile_engine.document.stages import stage_document, unused_name
from cktile_engine.findings import Severity
from cktile_engine.layout import Settings
from cktile_engine.path.stage import StageRole
from cktile_engine.wording import listing

# If both buffers' addresses are certain, these findings are bugs in the kernel, not the model.
_REAL_FAULTS = ("wrong-arrival", "lds-unwritten")
_DYNAMIC_LDS = "The launch adds dynamic LDS, which the kernel's LDS and occupancy leave out."
_CKS_OWN_KERNELS = ("flush_cache",)


class CompiledFile:
    """The kernels of one file.

    Pass the optimised `rewriter.probed()` to `paths`, and the compiled `labelled()` to
    `with_instructions`.
    """

    def __init__(self, ir: str, origin: Capture) -> None:
        """`origin` has what all the file's kernels share."""
        self._module, self._origin = Module(ir), origin
        self._operations = find_operations(self._module)
        self.rewriter = Rewriter(self._module, self._operations)
        self.kernels: dict[str, Function] = {}
        for kernel in self._module.kernels:
            if (name := kernel_name(kernel)) not in _CKS_OWN_KERNELS:
                self.kernels[unused_name(name, list(self.kernels))] = kernel
        self._found: list[_Kernel] = []

    def prepare(self) -> None:
        """Do the work that does not need the optimiser, so that the two can run in parallel."""
        _ = self._makers

    def paths(self, probed: str) -> list[Document]:
        """One document per kernel. A kernel without tiles gets a document without stages."""
        optimised = Module(probed)
        operations = {each.about.id: operation for each, operation in self._operations.items()}
        for name, kernel in self.kernels.items():
            if kernel.symbol not in optimised.functions:
                raise NotUnderstood(f"the optimiser has dropped {name}")
            flow = Flow(optimised.functions[kernel.symbol], operations)
            capture = replace(self._origin, kernel=name, notes=tuple(flow.doubts))
            self._found.append(_Kernel(kernel, flow, self._makers, capture))
        return [each.document for each in self._found]

    def with_instructions(self, optimised: str, assembly: str) -> list[Document]:
        code = Assembly(assembly, Module(optimised))
        return [each.with_instructions(code) for each in self._found]

    @cached_property
    def _makers(self) -> Makers:
        return Makers(self._module)


class _Kernel:
    def __init__(self, kernel: Function, flow: Flow, makers: Makers, capture: Capture) -> None:
        self._symbol, self._steps, self._capture = kernel.symbol, find_steps(flow), capture
        self._has_raw_stores = flow.has_raw_lds_stores
        self._stages = stages = Stages(kernel, self._steps, makers, capture)
        self._drafts, beyond = (
            stages.drafts[: limits.MAX_STAGES],
            stages.drafts[limits.MAX_STAGES :],
        )
        too_many = f"a path has at most {limits.MAX_STAGES} stages"
        stages.unread |= {each.step: too_many for each in beyond if each.step}
        self.document = self._settled() if self._drafts else self._document()

    def with_instructions(self, code: Assembly) -> Document:
        instructions = code.instructions(self._symbol)
        found, document = attribute(instructions, self._steps), self.document
        for draft in self._drafts:
            if draft.step and (facts := document.spec(draft.spec.name).compiled):
                own = found.by_step[draft.step]
                is_partly_used = draft.step in found.partly_used
                facts = replace(facts, instructions=_counts(own), is_partly_used=is_partly_used)
                facts = facts.in_real_loop() if any(each.in_loop for each in own) else facts
                document = document.with_stage(draft.spec.name, compiled=facts)
        strays = Counter(
            Stray(each.name, 0, self._place_of(each), each.in_loop, each.is_spill)
            for each in found.strays
        )
        is_dynamic = any(d.facts.bases and not d.facts.array_bytes for d in self._drafts)
        capture = replace(
            self._capture,
            resources=code.resources(self._symbol, instructions),
            unread=self._unread(found.by_step),
            strays=tuple(replace(stray, count=number) for stray, number in strays.items()),
            notes=(
                *self._capture.notes,
                *_about_calls(code.called_by(self._symbol)),
                *[_DYNAMIC_LDS] * is_dynamic,
            ),
        )
        return replace(document, capture=capture)

    def _place_of(self, instruction: Instruction) -> Frame | None:
        """An instruction's source location. A spill only has that of a neighbouring instruction."""
        frames = () if instruction.is_spill else self._stages.frames_at(instruction.stack)
        return next(iter(frames), None)

    def _unread(self, instructions: dict[Step, list[Instruction]]) -> tuple[Unread, ...]:
        return tuple(
            Unread(
                step.operation.op,
                why,
                self._stages.sites_of(step),
                _counts(instructions.get(step, ())),
            )
            for step, why in self._stages.unread.items()
        )

    def _settled(self) -> Document:
        resolved, by_name = resolve_path(self._document()), {d.spec.name: d for d in self._drafts}

        def change(draft: Draft, **fields: object) -> PathResolution:
            draft.change(**fields)
            return resolve_path(self._document(), resolved.without_history())

        for draft in self._drafts:
            stage, codes = resolved.path[name := draft.spec.name], resolved.path.findings(name)
            if (
                draft.area
                and stage.area
                and draft.area != stage.area
                and fits_in(draft.area, stage.area)
            ):
                resolved = change(draft, area=draft.area)
            clashes = draft.step and draft.step.clashes and draft.is_placed
            if any(each.code == "buffers-overlap" for each in codes) and not clashes:
                resolved = change(draft, reuses=True)
        for draft in self._drafts:
            if reason := _why_unchecked(draft, by_name, resolved, self._has_raw_stores):
                resolved = change(draft, unchecked=reason)
        resolved = _simplified(resolved, by_name)
        document = _with_types_inherited(resolved.document)
        for stage in resolved.path:
            facts = replace(by_name[stage.name].facts, fingerprint=stage.fingerprint)
            document = document.with_stage(stage.name, compiled=facts)
        return document

    def _document(self) -> Document:
        drafts = self._drafts
        texts = {name: text for draft in drafts for name, text in draft.texts.items()}
        specs = [each.spec for each in drafts]
        first = texts.pop(specs[0].source) if specs else ""
        specs[:1] = [replace(each, source=MAIN_SOURCE) for each in specs[:1]]
        order = next(filter(None, (each.facts.order for each in drafts)), Settings().order)
        dtype = drafts[0].tile.dtype if drafts else Settings().dtype
        return Document(
            first,
            settings=Settings(dtype, self._capture.target, order),
            title=self._capture.kernel,
            sources=texts,
            stages=tuple(specs),
            capture=replace(self._capture, unread=self._unread({})),
        )


def _why_unchecked(
    draft: Draft, drafts: dict[str, Draft], resolved: PathResolution, has_raw_stores: bool
) -> str:
    spec, findings = draft.spec, resolved.path.link_findings(draft.spec.name)
    faults = [each for each in findings if each.severity is not Severity.NOTE]
    if spec.unchecked or not (faults and spec.inputs):
        return ""
    if spec.role is StageRole.MULTIPLY:
        return "the kernel picks its operands' registers in a way that is not modelled"
    if not spec.role.reads_lds:
        return f"the kernel computes or rearranges its registers after {spec.inputs[0]}"
    writer = drafts[spec.inputs[0]]
    is_certain = draft.is_placed and writer.is_placed and _has_shape_of(draft, writer)
    is_only_writer = draft.step and len(draft.step.sources[0]) == 1
    is_spoiled = any(each.code == "buffers-overlap" for each in resolved.findings)
    if has_raw_stores and any(each.code == "lds-unwritten" for each in faults):
        return "it also reads bytes that the kernel may fill through a plain pointer"
    if is_certain and faults[0].code in _REAL_FAULTS and (is_only_writer or is_spoiled):
        return ""
    return f"it views the buffer of {spec.inputs[0]} in a way that is not modelled"


def _has_shape_of(read: Draft, write: Draft) -> bool:
    """A reader that gives the buffer another shape may mean any order of its elements."""
    mine, theirs = (
        sorted(d.step.lds[0].described.descriptor.lengths) for d in (read, write) if d.step
    )
    return mine == theirs


def _simplified(resolved: PathResolution, drafts: dict[str, Draft]) -> PathResolution:
    """Drop bases and descriptors that equal the path's defaults, so that later edits propagate."""
    described = {
        name: d.step.lds[0].described for name, d in drafts.items() if d.step and d.step.lds
    }
    for name in described:
        document, spec = resolved.document, resolved.document.spec(name)
        if spec.role.reads_lds and (spec.unchecked or not spec.inputs):
            continue
        if spec.role.reads_lds and described[name] == described[spec.inputs[0]]:
            texts = {key: text for key, text in document.sources.items() if key != spec.lds_source}
            document = replace(document.with_stage(name, lds=None, lds_source=None), sources=texts)
        placed = resolve_path(document.with_stage(name, base=None), resolved.without_history())
        is_same = all(placed.path[each.name].base == each.base for each in resolved.path)
        resolved = placed if is_same else resolve_path(document, resolved.without_history())
    return resolved


def _with_types_inherited(document: Document) -> Document:
    """A stage names its type only where that changes, so that --dtype reaches the others."""
    for spec in document.stages:
        bare = document.with_stage(spec.name, settings=replace(spec.settings, dtype=None))
        if stage_document(bare, spec.name).settings.dtype == spec.settings.dtype:
            document = bare
    return document


def _about_calls(functions: list[str]) -> Iterator[str]:
    if missing := [name for name in functions if name.startswith(("__ocml", "__ockl"))]:
        yield (
            f"ROCm's device library was not found, so the kernel calls {listing(missing)}. That "
            "takes registers which the real kernel does not need."
        )


def _counts(instructions: Iterable[Instruction]) -> Counts:
    return dict(Counter(each.name for each in instructions).most_common())
