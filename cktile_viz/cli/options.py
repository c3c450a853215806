"""The options that every layout command shares."""

import functools
import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Annotated, Any

import msgspec
import typer

from cktile_engine.document import Document
from cktile_engine.document.stages import stage_document, with_own_or_shared, with_stage_edited
from cktile_engine.findings import InputError
from cktile_engine.hardware.dtypes import DTYPES, get_dtype
from cktile_engine.hardware.targets import TARGETS, get_target
from cktile_engine.layout import Settings
from cktile_engine.tile.traversal import Order
from cktile_engine.wording import whole_numbers
from cktile_viz.cli.completion import complete_file

File = Annotated[
    str,
    typer.Argument(
        metavar="FILE",
        help="A C++ file, a .cktile document, JSON, gallery:NAME, or - for standard input. "
        "FILE:LINE picks the encoding that starts on that line.",
        autocompletion=complete_file,
    ),
]
Formulas = Annotated[
    bool,
    typer.Option("--formulas", help="Keep formulas in the C++, for use in a templated policy."),
]
Json = Annotated[bool, typer.Option("--json", help="Print the result as one JSON object.")]
_PER_DIM = ("lengths", "strides", "origin", "lds_strides", "linear_dims")


def options_in(panel: str) -> Callable[..., Any]:
    """Returns a factory for options that --help lists under the title `panel`."""

    def option(
        text: str, default: str | bool = False, metavar: str | None = None, *names: str
    ) -> Any:
        return typer.Option(
            *names, help=text, show_default=default, metavar=metavar, rich_help_panel=panel
        )

    return option


_option = options_in("Layout")
_lds = options_in("LDS")
Reader = Annotated[str | None, _lds("The layout that reads the tile from LDS.", False, "FILE")]
LdsDescriptor = Annotated[
    str | None, _lds("The C++ descriptor of the LDS buffer.", False, "FILE:LINE")
]
ReaderSet = Annotated[
    list[str] | None,
    _lds("Like --set, but for the reader only. Repeatable.", False, "NAME=VALUE"),
]


@dataclass(frozen=True)
class LayoutOptions:
    """Options that override the document's settings. One that is None overrides nothing."""

    assignments: Annotated[
        list[str] | None,
        _option(
            "Set a name that the source leaves undefined, such as a template parameter. "
            "Repeatable.",
            False,
            "NAME=VALUE",
            "--set",
        ),
    ] = None
    dtype: Annotated[
        str | None,
        _option(
            f"The element type: {', '.join(DTYPES)}, or CK's name for it.", "the source's, or fp16"
        ),
    ] = None
    target: Annotated[
        str | None, _option(f"The GPU architecture: {', '.join(TARGETS)}.", "gfx942")
    ] = None
    order: Annotated[Order | None, _option("The order of a thread's accesses.", "snake")] = None
    contiguous_dim: Annotated[
        int | None, _option("The X dim that is contiguous in memory.", "the last", "N")
    ] = None
    lengths: Annotated[
        str | None, _option("The tensor's lengths.", "the tile's, 4096 wide", "N,N")
    ] = None
    strides: Annotated[
        str | None, _option("The tensor's strides, in elements.", "packed", "N,N")
    ] = None
    origin: Annotated[
        str | None, _option("The tile window's origin in the tensor.", "0", "N,N")
    ] = None
    vector_length: Annotated[
        int | None, _option("The view's guaranteed vector length; -1 for none.", "widest", "N")
    ] = None
    vector_stride: Annotated[
        int | None, _option("The view's guaranteed stride; -1 for none.", "the true one", "N")
    ] = None
    pad: Annotated[
        bool | None, _option("Pad the view to whole tiles.", "off", None, "--pad/--no-pad")
    ] = None
    lds_strides: Annotated[str | None, _option("The LDS buffer's strides.", "packed", "N,N")] = None
    linear_dims: Annotated[
        str | None, _option("Use tile_window_linear, with these dims linear.", False, "0,1")
    ] = None
    stage: Annotated[
        str | None,
        _option(
            "The stage to use, if FILE is a data path.",
            "the one selected when it was saved",
            "NAME",
        ),
    ] = None

    def parameters(self) -> dict[str, str]:
        return assigned("--set", self.assignments)

    def refuse_lds_strides(self) -> None:
        """Refuses --lds-strides. Call it when --lds-descriptor was given."""
        if self.lds_strides:
            raise InputError("give --lds-strides or --lds-descriptor, not both")

    def for_another_tile(self) -> "LayoutOptions":
        """These options without the tensor's, which fit only one tile shape."""
        return LayoutOptions(self.assignments, self.dtype, self.target, self.order)

    def beside(self, settings: Settings) -> "LayoutOptions":
        """The options for a reader or a descriptor of the same kernel, which shares its target."""
        return replace(self.for_another_tile(), target=settings.target)

    def with_values(self, values: Mapping[str, str]) -> "LayoutOptions":
        """These options with the values of one case of a sweep."""
        named = [f"{n}={value}" for n, value in values.items() if n not in ("dtype", "target")]
        return replace(
            self,
            assignments=[*(self.assignments or ()), *named],
            dtype=values.get("dtype", self.dtype),
            target=values.get("target", self.target),
        )

    def apply(self, document: Document) -> Document:
        """In a data path, the tensor's options go to one stage, and the rest to all."""
        if not document.stages:
            return self._applied_to_layout(document)
        document = (
            msgspec.structs.replace(document, stage=document.spec(self.stage).name)
            if self.stage
            else document
        )
        name, shared = document.spec().name, self.for_another_tile()
        if self.stage:  # which may have values of its own
            for key, value in self.parameters().items():
                document = with_own_or_shared(document, name, key, value)
            shared = replace(shared, assignments=None)
        own = replace(self, assignments=None, dtype=None)._applied_to_layout(
            stage_document(document, name)
        )
        return shared._applied_to_layout(with_stage_edited(document, name, own))

    def _applied_to_layout(self, document: Document) -> Document:
        changes = {
            name: whole_numbers(f"--{name.replace('_', '-')}", value) if name in _PER_DIM else value
            for name, value in vars(self).items()
            if value is not None and name not in ("assignments", "stage")
        }
        settings = msgspec.structs.replace(document.settings, **changes)
        settings = msgspec.structs.replace(
            settings, dtype=get_dtype(settings.dtype).name, target=get_target(settings.target).name
        )
        parameters = document.parameters | self.parameters()
        lds = None if self.lds_strides else document.lds
        default = None if self.dtype else document.default_dtype
        return msgspec.structs.replace(
            document, settings=settings, parameters=parameters, lds=lds, default_dtype=default
        )


class LdsWrite(StrEnum):
    STORE = "store"
    ASYNC = "async"


class LdsRead(StrEnum):
    LOAD = "load"
    TRANSPOSE = "transpose"


@dataclass(frozen=True)
class TripOptions:
    """How the layout's tile goes through LDS."""

    reader: Reader = None
    lds_descriptor: LdsDescriptor = None
    read_descriptor: Annotated[
        str | None,
        _lds(
            "The descriptor through which the reader sees the LDS buffer.",
            "the writer's",
            "FILE:LINE",
        ),
    ] = None
    reader_set: ReaderSet = None
    lds_write: Annotated[
        LdsWrite | None,
        _lds(
            "How LDS is filled: from registers (store), or directly from global memory (async).",
            "store",
        ),
    ] = None
    lds_read: Annotated[
        LdsRead | None,
        _lds("How LDS is read: with load_tile, or with load_tile_transpose.", "load"),
    ] = None

    @property
    def has_reader(self) -> bool:
        """Without --reader, the other options make the layout read its own tile back."""
        return replace(self, lds_descriptor=None) != TripOptions()

    def reader_values(self) -> dict[str, str]:
        return assigned("--reader-set", self.reader_set)

    def for_reader(self, options: LayoutOptions) -> LayoutOptions:
        self.reader_values()
        return replace(
            options, assignments=[*(options.assignments or ()), *(self.reader_set or ())]
        )


def assigned(flag: str, assignments: list[str] | None) -> dict[str, str]:
    given = {}
    for assignment in assignments or ():
        name, _, value = assignment.partition("=")
        if not (name.strip() and value.strip()):
            raise InputError(f"{flag} takes NAME=VALUE, not {assignment!r}")
        given[name.strip()] = value.strip()
    return given


def with_layout_options(command: Callable[..., None]) -> Callable[..., None]:
    """Expands a `LayoutOptions` or `TripOptions` parameter into one typer option per field."""
    declared = inspect.signature(command).parameters.values()
    groups = {
        p.name: p.annotation for p in declared if p.annotation in (TripOptions, LayoutOptions)
    }
    fields = {name: inspect.signature(kind).parameters for name, kind in groups.items()}

    @functools.wraps(command)
    def run(**arguments: Any) -> None:
        for name, kind in groups.items():
            arguments[name] = kind(**{field: arguments.pop(field) for field in fields[name]})
        command(**arguments)

    shown = [p for p in declared if p.name not in groups]
    shown += (field for group in fields.values() for field in group.values())
    parameters = [p.replace(kind=p.KEYWORD_ONLY) for p in shown]
    vars(run)["__signature__"] = inspect.Signature(parameters)
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run
