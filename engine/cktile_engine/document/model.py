"""A document is source text, parameters and settings: all that the user chose.

It describes one layout, or with `stages` a whole data path.
"""

from typing import Annotated, Any

import msgspec

from cktile_engine import limits
from cktile_engine.cpp.reader import Entry, Reading, read_source
from cktile_engine.document.captured import Capture, CompiledStage
from cktile_engine.findings import InputError
from cktile_engine.layout import Settings
from cktile_engine.path.data_path import check_names, no_such_stage
from cktile_engine.path.stage import StageRole

MAIN_SOURCE = ""  # the name under which a stage means the document's `source`
Values = dict[str, str | int | bool]


class Choice(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Which encoding or descriptor is meant. Unlike a line number, it survives edits."""

    name: str
    ordinal: int = 0

    @staticmethod
    def of(entry: Entry) -> "Choice":
        return Choice(entry.name, entry.ordinal)

    def names(self, entry: Entry) -> bool:
        return (self.name, self.ordinal) == (entry.name, entry.ordinal)


class ChoiceByLine(Choice, frozen=True):
    """A choice made with `FILE:LINE`. It selects exactly that entry, even in a dead branch."""


class Run(msgspec.Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """A GPU report that the document keeps."""

    report: str  # as `verify --json` or `bench --json` prints it
    pinned: bool = False  # the next run does not replace it


class StageSettings(msgspec.Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """The `Settings` in which stages differ. The target and the order are the document's."""

    dtype: str | None = None  # the default is its input's, and the document's after a multiply
    contiguous_dim: int | None = None
    lengths: tuple[int, ...] | None = None
    strides: tuple[int, ...] | None = None
    origin: tuple[int, ...] | None = None
    vector_length: int | None = None
    vector_stride: int | None = None
    pad: bool = False
    lds_strides: tuple[int, ...] | None = None
    linear_dims: tuple[int, ...] | None = None
    swizzle: tuple[int, int, int] | None = None


class StageSpec(msgspec.Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """A stage as the document has it. Without an `encoding` it keeps that of its input."""

    name: str
    role: StageRole
    inputs: tuple[str, ...] = ()
    source: str = MAIN_SOURCE  # the text that has its encoding
    encoding: Choice | None = None
    lds: Choice | None = None  # a read without one sees the buffer as its writer does
    lds_source: str | None = None  # the text that has `lds`, if it is not the encoding's
    base: Annotated[int, msgspec.Meta(ge=0, le=limits.MAX_INDEX)] | None = None  # in bytes
    warp_gemm: str | None = None  # CK's name for it, or a parameter that holds that
    parameters: Values = {}  # where they differ from the document's
    settings: StageSettings = StageSettings()
    area: tuple[Annotated[int, msgspec.Meta(ge=1, le=limits.MAX_ELEMENTS)], ...] | None = None
    """The part of the buffer that a read's window is moved over; by default the written tile."""
    reuses: bool = False  # a write takes its memory only after the earlier buffers have been read
    unchecked: str = ""  # why its elements are not followed from its inputs
    compiled: CompiledStage | None = None


class Document(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    source: str
    parameters: Values = {}
    settings: Settings = Settings()
    encoding: Choice | None = None
    lds: Choice | None = None  # the descriptor that is the layout's LDS buffer
    title: str = ""
    about: str = ""
    runs: tuple[Run, ...] = ()
    lds_from: "Document | None" = None  # where `lds` is chosen, if not in this document
    default_dtype: str | None = None  # for plain C++, the type last shown, until one is chosen
    sources: dict[str, str] = {}  # further texts, by name
    stages: tuple[StageSpec, ...] = ()
    stage: str | None = None  # the stage on show (the selected one); the default is the first
    capture: Capture | None = None  # if the stages are a real kernel's
    role: StageRole | None = None  # of the stage that this document stands for, if it does

    def __post_init__(self) -> None:
        check_names([spec.name for spec in self.stages])
        if MAIN_SOURCE in self.sources:
            raise InputError("a text in [sources] needs a name")
        for spec in self.stages:
            for name in {spec.source, spec.lds_source} - {*self.sources, MAIN_SOURCE, None}:
                raise InputError(f"stage {spec.name!r} reads {name!r}, which is not in [sources]")

    def spec(self, name: str | None = None) -> StageSpec:
        """The stage of that name, or the one on show."""
        name = self.stage if name is None else name
        if not self.stages:
            raise InputError("the document holds one layout, and no stages")
        if found := next((each for each in self.stages if name in (each.name, None)), None):
            return found
        raise no_such_stage(str(name), (each.name for each in self.stages))

    def text(self, name: str) -> str:
        return self.source if name == MAIN_SOURCE else self.sources[name]

    def with_text(self, name: str, text: str) -> "Document":
        if name == MAIN_SOURCE:
            return msgspec.structs.replace(self, source=text)
        return msgspec.structs.replace(self, sources=self.sources | {name: text})

    def with_stage(self, name: str, /, **changes: Any) -> "Document":
        new = msgspec.structs.replace(self.spec(name), **changes)
        stages = tuple(new if each.name == name else each for each in self.stages)
        return msgspec.structs.replace(self, stages=stages)

    @property
    def follows_source_type(self) -> bool:
        """Whether nobody has chosen the tile's data type."""
        return self.settings.dtype == self.default_dtype

    def with_settings(self, **changes: Any) -> "Document":
        """A copy with these settings. Passing `dtype` pins the type, even if it is unchanged."""
        settings = msgspec.structs.replace(self.settings, **changes)
        default = None if "dtype" in changes else self.default_dtype
        return msgspec.structs.replace(self, settings=settings, default_dtype=default)

    @property
    def file_text(self) -> str | None:
        """The text in which a finding's line and column mean something to the user."""
        return self.source

    def reads_like(self, other: "Document") -> bool:
        """Whether both documents can share one reading of the source."""
        if self.source != other.source:
            return False
        mine, theirs = (
            (each._parameter_texts(), each.settings.target, each.settings.dtype)
            for each in (self, other)
        )
        return mine == theirs

    def read(self) -> Reading:
        given = self._parameter_texts()
        return read_source(self.source, given, self.settings.target, self.settings.dtype)

    def _parameter_texts(self) -> dict[str, str]:
        return {name: parameter_text(value) for name, value in self.parameters.items()}


class JsonDocument(Document, frozen=True):
    """A document generated from JSON, whose source positions do not refer to the user's file."""

    @property
    def file_text(self) -> None:
        return None


def parameter_text(value: str | int | bool) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)
