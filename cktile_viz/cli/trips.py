"""Builds a data path from FILE and the LDS options, and selects one trip through LDS in it.

A *trip* is a write of a tile to LDS together with the read that takes it out again.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import msgspec

from cktile_engine.document import (
    Choice,
    Document,
    PathResolution,
    Resolution,
    StageSpec,
    resolve,
    resolve_path,
)
from cktile_engine.document.model import ChoiceByLine, parameter_text
from cktile_engine.document.resolution import explicit_choice
from cktile_engine.document.stages import as_path, own_values, with_source
from cktile_engine.findings import Finding, InputError, Severity, worst_first
from cktile_engine.path.stage import Stage, StageRole
from cktile_gpu.case import Case
from cktile_gpu.paths import stage_that_moves
from cktile_viz.cli import loading, output
from cktile_viz.cli.options import LayoutOptions, LdsRead, LdsWrite, TripOptions


@dataclass(frozen=True)
class Trip:
    """The layout that the user named and, in a data path, the LDS write and read that it feeds."""

    resolution: Resolution  # with the findings of that write and read too
    path: PathResolution | None = None
    write: Stage | None = None
    read: Stage | None = None
    is_one_layout: bool = True  # FILE is a single layout, and --stage chose no other

    @property
    def stage(self) -> Stage | None:
        return self.path.path[self.path.document.spec().name] if self.path else None

    def case(self, name: str, *, whole: bool = False) -> Case:
        """The case for a GPU job; the layout must exist.

        `whole` includes every stage of the path.
        """
        layout, stage = self.resolution.layout, self.stage
        assert layout
        if not (self.path and stage):
            return Case(layout, name=name)
        case = Case.of_stage(self.path.path, stage.name, name)
        if self.is_one_layout and case.layout.lds:
            return Case(layout, case.reader, name)
        return replace(case, path=self.path.path) if whole else case

    def remark_on_kernels(self) -> list[str]:
        """Refuses a stage without memory accesses, and says if the kernels use another's layout."""
        if not (self.path and self.stage) or self.is_one_layout:
            return []
        if not (self.write or self.stage.role.in_global_memory):
            raise InputError(f"{self.stage.name} makes no memory access; choose another --stage")
        moved = stage_that_moves(self.path.path, self.stage.name)
        if moved is self.stage and moved.role.in_global_memory:
            return []
        return [f"The kernels move the layout of {moved.name} to and from global memory."]

    def with_all_findings(self) -> "Trip":
        """This trip with the findings of every stage, for a job on the whole path."""
        if not (self.path and self.stage) or self.is_one_layout:
            return self
        names = (stage.name for stage in self.path.path)
        unused = (each for each in self.resolution.findings if each.code == "unused-parameter")
        findings = worst_first([*self.path.findings_seen_from(self.stage.name, names), *unused])
        return replace(self, resolution=replace(self.resolution, findings=findings))


def load_trip(
    spec: str,
    options: LayoutOptions,
    lds: TripOptions,
    as_json: bool = False,
    *,
    quiet: bool = False,
) -> Trip:
    """Exits if `--reader` names something that gives no layout. `quiet` is as for `load`."""
    document, reading = loading.load_chosen(spec, options, lds)
    if not (document.stages or lds.has_reader or options.stage):
        return Trip(
            loading.resolve_loaded(
                spec, document, reading, options, lds.lds_descriptor, quiet=quiet
            )
        )
    resolved = resolve_path(with_trip(spec, document, options, lds))
    if lds.reader and resolved.stage("read").layout is None:
        output.require_layout(resolved.stage("read"), lds.reader, as_json)
    _refuse_bad_usage(resolved, lds)
    name = resolved.document.spec().name
    write, read = resolved.path.lds_trip(name)
    shown, others = resolved.stage(), [each.name for each in (write, read) if each]
    findings = resolved.findings_seen_from(name, others)
    if name == "load" and not document.stages:  # a layout that may also be stored, as it is alone
        shown = loading.resolve_loaded(
            spec, document, reading, options, lds.lds_descriptor, quiet=True
        )
        findings = (*shown.findings, *_news(findings, shown))
    unused = [] if quiet else loading.unused_in_path(resolved, options, lds.reader_values())
    shown = replace(shown, findings=worst_first([*findings, *unused]))
    return Trip(shown, resolved, write, read, not (document.stages or options.stage))


def with_trip(
    spec: str,
    document: Document,
    options: LayoutOptions,
    lds: TripOptions,
    *,
    any_values: bool = False,
) -> Document:
    """The document that the flags describe. Its stages are called load, write and read.

    `any_values` is for a sweep, where a descriptor need not be usable with the values at hand.
    """
    if lds == TripOptions():
        return document
    if document.stages:
        raise InputError(
            f"{spec} is a data path, which defines its own LDS stages; leave out the LDS options"
        )
    alone = resolve(document if any_values else loading.by_line(spec, document))
    document = msgspec.structs.replace(alone.document, encoding=explicit_choice(alone))
    path = as_path(loading.with_lds_descriptor(document, lds.lds_descriptor, options, any_values))
    load, *others = path.stages
    write = others[0] if others else StageSpec("write", StageRole.LDS_WRITE, (load.name,))
    stages = [load, write]
    if lds.lds_write is LdsWrite.ASYNC:
        settings = msgspec.structs.replace(load.settings, lds_strides=write.settings.lds_strides)
        both = {"role": StageRole.DIRECT_TO_LDS, "inputs": (), "encoding": load.encoding}
        stages = [msgspec.structs.replace(write, settings=settings, **both)]
    if lds.has_reader:
        path, read = _with_reader(path, options, lds, any_values)
        stages.append(read)
    path = msgspec.structs.replace(path, stages=tuple(stages), stage=options.stage)
    path.spec()
    return path


def _with_reader(
    path: Document, options: LayoutOptions, lds: TripOptions, any_values: bool
) -> tuple[Document, StageSpec]:
    is_transposing = lds.lds_read is LdsRead.TRANSPOSE
    role = StageRole.TRANSPOSING_READ if is_transposing else StageRole.LDS_READ
    read, theirs = (
        StageSpec("read", role, ("write",)),
        lds.for_reader(options.beside(path.settings)),
    )
    values: list[Document] = []
    if lds.reader:
        reader = loading.load(lds.reader, theirs, quiet=True)
        choice = reader.document.encoding or (reader.entry and Choice.of(reader.entry))
        path, source = with_source(path, reader.document.source, "reader")
        read = msgspec.structs.replace(read, source=source, encoding=choice or Choice("encoding"))
        values.append(reader.document)
    elif lds.reader_set:  # the same text, but not the writer's layout
        own = resolve(path).entry
        read = msgspec.structs.replace(read, encoding=own and Choice.of(own))
    if lds.read_descriptor:
        holder, entry = loading.choose_descriptor(
            lds.read_descriptor, theirs, path.settings, any_values
        )
        path, source = with_source(path, holder.source, "read lds")
        choice = (Choice if any_values else ChoiceByLine)(entry.name, entry.ordinal)
        read = msgspec.structs.replace(read, lds=choice, lds_source=source)
        values.append(holder)
    given = {key: value for each in values for key, value in each.parameters.items()}
    for key, value in values[0].parameters.items() if values else ():
        if parameter_text(given[key]) != parameter_text(value):
            raise InputError(f"the reader and its descriptor differ in {key}; use --reader-set")
    return path, msgspec.structs.replace(
        read, parameters=own_values(path, given) | lds.reader_values()
    )


def _news(findings: Iterable[Finding], alone: Resolution) -> Iterator[Finding]:
    """The findings to report. Notes are about conflicts, which the commands show anyway."""
    known = {each.message for each in alone.findings}
    return (f for f in findings if f.severity is not Severity.NOTE and f.message not in known)


def _refuse_bad_usage(resolved: PathResolution, lds: TripOptions) -> None:
    """Raises a usage error for a bad option, instead of reporting it as a finding."""
    refused = {"settings", *(["link-misfit"] if lds.has_reader else [])}
    for stage in resolved.path:
        is_from_a_flag = lds.read_descriptor if stage.role.reads_lds else lds.lds_descriptor
        for finding in resolved.own_findings(stage.name):
            is_about_the_shown = lds.has_reader or stage.name == resolved.document.spec().name
            if is_about_the_shown and (
                finding.code in refused or (finding.code == "lds-descriptor" and is_from_a_flag)
            ):
                fix = f". {finding.fix}" if finding.fix else ""
                raise InputError(finding.message[:1].lower() + finding.message[1:] + fix)
