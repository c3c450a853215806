"""A kernel's steps as the stages of a document, each with C++ that gives its layout."""

from dataclasses import dataclass, field
from math import prod
from typing import Any

from msgspec.structs import replace

from cktile_engine.capture.buffers import Lds
from cktile_engine.capture.descriptors import tensor_settings
from cktile_engine.capture.ir import Function, Node, NotUnderstood
from cktile_engine.capture.makers import Makers, PolicyFunction, is_in_core
from cktile_engine.capture.multiplies import block_tile, warp_gemm_name
from cktile_engine.capture.names import Names, function_title
from cktile_engine.capture.steps import Step, inputs_first
from cktile_engine.capture.tile_types import Tile
from cktile_engine.codegen.policy import descriptor_function, encoding_function, function_name
from cktile_engine.document import Choice, StageSettings, StageSpec
from cktile_engine.document.captured import Capture, CompiledStage, Frame, Maker, Site
from cktile_engine.findings import InputError
from cktile_engine.hardware.dtypes import DTYPES, SCALE_DTYPES
from cktile_engine.hardware.targets import get_target
from cktile_engine.layout import Layout
from cktile_engine.path.data_path import DataPath
from cktile_engine.path.stage import Stage, StageRole
from cktile_engine.tile.validation import blocking_errors
from cktile_engine.wording import point

_UNCHECKED_SCALES = "its scales are not checked, since they are not tiles of single bytes"


@dataclass(eq=False)
class Draft:
    """A stage that is being worked out."""

    spec: StageSpec
    facts: CompiledStage
    tile: Tile  # as its registers hold it
    step: Step | None = None  # None for a cast or a slice, which the kernel does in line
    texts: dict[str, str] = field(default_factory=dict)
    has_doubt: bool = False  # about its place in LDS
    is_placed: bool = True  # whether its LDS addresses are known for certain
    area: tuple[int, ...] | None = None  # that its window is moved over

    def change(self, **fields: Any) -> None:
        self.spec = replace(self.spec, **fields)

    def note(self, **facts: Any) -> None:
        self.facts = replace(self.facts, **facts)


class Stages:
    def __init__(
        self, kernel: Function, steps: list[Step], makers: Makers, capture: Capture
    ) -> None:
        self._module, self._makers, self._capture = kernel.module, makers, capture
        self._names, self._lds = Names(kernel, steps), Lds(kernel.module)
        self.drafts: list[Draft] = []
        self.unread: dict[Step, str] = {}
        self._of_step: dict[Step | None, Draft] = {}
        for step in inputs_first(steps):
            try:
                self._of_step[step] = self._draft_of(step)
                self.drafts.append(self._of_step[step])
            except (NotUnderstood, InputError) as failure:
                self.unread[step] = str(failure)

    def sites_of(self, step: Step) -> tuple[Site, ...]:
        found: dict[tuple[Frame, ...], list[bool]] = {}
        for call in step.calls:
            found.setdefault(self.frames_at(call.stack), []).append(call.in_loop)
        return tuple(Site(stack, len(loops), sum(loops)) for stack, loops in found.items())

    def frames_at(self, stack: tuple[int, ...]) -> tuple[Frame, ...]:
        places = [self._module.node(each) for each in stack if each]
        outside = [each for each in places if not is_in_core(each.path)] or places[-1:]
        short = self._capture.short_name
        return tuple(
            Frame(short(p.path), p.number("line"), function_title(p.function)) for p in outside
        )

    def _draft_of(self, step: Step) -> Draft:
        if step.problem or step.role is None:
            raise NotUnderstood(step.problem)
        operation, state, role = step.operation, step.calls[0].state, step.role
        for each in (step.tile, *operation.operands):
            if each.dtype not in DTYPES:
                raise NotUnderstood(f"its data type, {each.dtype}, is not supported")
            if errors := blocking_errors(each.encoding):
                raise NotUnderstood(f"its encoding is not valid ({errors[0].message})")
        settings, assumed = StageSettings(step.tile.dtype), tuple[str, ...]()
        if state and role.in_global_memory:
            settings, assumed = tensor_settings(state, operation.vector, is_direct=role.in_lds)
        gemm, tile = None, step.tile
        if role is StageRole.MULTIPLY:
            gemm = warp_gemm_name(operation, get_target(self._capture.target))
            tile = block_tile(self._functions(step), tile) or tile
        facts = CompiledStage(
            operation.op,
            self.sites_of(step),
            window=tuple(n for n in state.window.lengths if isinstance(n, int)) if state else (),
            order=operation.vector.order if operation.vector else None,
            assumed=assumed,
        )
        sources = self._sources_of(step)
        if operation.has_scales:
            scales = [each for each in map(self._of_step.get, step.inputs[2:]) if each]
            if len(sources) == len(scales) == 2 and all(
                s.tile.dtype in SCALE_DTYPES for s in scales
            ):
                sources += scales
            else:
                facts = replace(facts, assumed=(*facts.assumed, _UNCHECKED_SCALES))
        names = tuple(each.spec.name for each in sources)
        spec = StageSpec(self._names.of(step), role, names, warp_gemm=gemm, settings=settings)
        draft = Draft(spec, facts, tile, step)
        if 0 < len(sources) < role.num_inputs:
            draft.change(unchecked="only one of its operands comes from another stage")
        self._write_encoding(draft, sources)
        if role.in_lds:
            self._write_buffer(draft, step, sources)
        if role is StageRole.TRANSPOSING_READ and operation.output:
            draft.tile = Tile.of(operation.output.kind)
        return draft

    def _sources_of(self, step: Step) -> list[Draft]:
        """A stage's inputs, with a cast or slice stage inserted where the kernel makes one."""
        assert step.role
        found = []
        for tile, before in zip(step.operation.operands or [step.tile], step.inputs, strict=False):
            if (source := self._of_step.get(before)) is None:
                continue
            is_product = source.spec.role is StageRole.MULTIPLY
            if step.role is StageRole.MULTIPLY and (is_product or source.tile.dtype != tile.dtype):
                cast = block_tile(self._functions(step), tile) or Tile(
                    tile.dtype, source.tile.encoding
                )
                source = self._between(source, cast)
            elif step.role is not StageRole.MULTIPLY and not step.role.reads_lds:
                source = self._between(source, tile) if _is_slice(tile, source.tile) else source
            found.append(source)
        return found

    def _between(self, source: Draft, tile: Tile) -> Draft:
        assert source.step
        inputs, op = (source.spec.name,), "slice" if _is_slice(tile, source.tile) else "cast"
        for draft in self.drafts:
            if (draft.step, draft.spec.inputs, draft.tile) == (None, inputs, tile):
                return draft
        name, settings = self._names.after(source.step, op), StageSettings(tile.dtype)
        spec = StageSpec(name, StageRole.REGISTERS, inputs, settings=settings)
        self.drafts.append(draft := Draft(spec, CompiledStage(op), tile))
        self._write_encoding(draft, [source])
        return draft

    def _write_encoding(self, draft: Draft, sources: list[Draft]) -> None:
        """Write the encoding as C++, unless it is the input's: then an edit reaches both stages."""
        role, encoding = draft.spec.role, draft.tile.encoding
        can_keep = role is not StageRole.MULTIPLY and not role.reads_lds
        for source in sources if can_keep else ():
            if (
                source.tile.encoding == encoding
                and source.spec.role is not StageRole.TRANSPOSING_READ
            ):
                draft.note(layout_from=source.facts.layout_from)
                return
        maker = self._maker(draft, draft.step.distribution if draft.step else None)
        name = maker.name if maker else function_name(draft.spec.name, "Distribution")
        text = (
            self._makers.as_function(maker, encoding)
            if maker
            else encoding_function(name, encoding, {})
        )
        draft.texts[draft.spec.name] = text
        draft.change(source=draft.spec.name, encoding=Choice(name))
        draft.note(layout_from=self._described(maker, draft))

    def _write_buffer(self, draft: Draft, step: Step, sources: list[Draft]) -> None:
        state, described = step.calls[0].lds_state, step.lds[0].described
        assert state
        array, bases, area, is_moved, doubt, corner = self._lds.place_of(step)
        draft.note(
            array=array.name, array_start=array.start, array_bytes=array.n_bytes, bases=bases
        )
        if doubt:
            remark = f"{doubt}, so the figures are for a plain window at the start of its buffer"
            draft.note(assumed=(*draft.facts.assumed, remark))
        if draft.spec.role.reads_lds and sources:
            unknown = f"it is not known where {sources[0].spec.name} writes" * sources[0].has_doubt
            draft.change(unchecked=doubt or unknown)
        if corner:
            remark = f"its window is at {point(corner)}, but is drawn at the start of the tile"
            draft.note(assumed=(*draft.facts.assumed, remark))
        draft.note(unwritten_bytes=step.unwritten)
        draft.has_doubt = bool(doubt)
        draft.is_placed, draft.area = not (doubt or is_moved), area
        maker = self._maker(draft, state.window.descriptor[0])
        name = maker.name if maker else function_name(draft.spec.name, "Descriptor")
        source = f"{draft.spec.name} buffer"
        draft.texts[source] = descriptor_function(name, described.descriptor, described.guarantee)
        draft.change(base=array.start + max(bases[0], 0), lds=Choice(name), lds_source=source)
        draft.note(buffer_from=self._described(maker, draft))

    def _maker(self, draft: Draft, made: Node | None) -> PolicyFunction | None:
        if not (made and draft.step):
            return None
        return self._makers.of(made, self._functions(draft.step), self._names.tensor_of(draft.step))

    def _described(self, maker: PolicyFunction | None, draft: Draft) -> Maker | None:
        if not (maker and draft.step):
            return None
        at = Frame(self._capture.short_name(maker.path), maker.line, maker.name)
        policy = self._makers.policy_of(maker, self._functions(draft.step))
        constants = self._makers.constants_in(maker)
        values = {name: each.value for name, each in constants.items()}
        return Maker(at, policy, values, tuple(each.line for each in constants.values()))

    def _functions(self, step: Step) -> list[Node]:
        """The functions on the call stack, innermost first."""
        return [self._module.node(each).function for each in step.calls[0].stack if each]


def _is_slice(part: Tile, whole: Tile) -> bool:
    """A smaller tile may also be computed from a larger one, as a row's maximum is."""
    if prod(part.encoding.x_lengths) >= prod(whole.encoding.x_lengths):
        return False
    source = Stage("whole", StageRole.GLOBAL_LOAD, Layout(whole.encoding))
    taken = Stage("part", StageRole.REGISTERS, Layout(part.encoding), (source.name,))
    arrival = DataPath([source, taken]).arrival(taken.name)
    return arrival is not None and not arrival.wrong
