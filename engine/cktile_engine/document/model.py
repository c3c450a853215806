"""A document is source text, parameters and settings: all that the user chose."""

from typing import Any

import msgspec

from cktile_engine.cpp.reader import Entry, Reading, read_source
from cktile_engine.layout import Settings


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
    """As `FILE:LINE` makes it. It means that very entry, even in a dead branch."""


class Run(msgspec.Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """A GPU report that the document keeps."""

    report: str  # as `verify --json` or `bench --json` prints it
    pinned: bool = False  # the next run does not replace it


class Document(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    source: str
    parameters: dict[str, str | int | bool] = {}
    settings: Settings = Settings()
    encoding: Choice | None = None
    lds: Choice | None = None  # the descriptor that is the layout's LDS buffer
    title: str = ""
    about: str = ""
    runs: tuple[Run, ...] = ()
    lds_from: "Document | None" = None  # where `lds` is chosen, if not in this document
    default_dtype: str | None = None  # for plain C++, the type last shown, until one is chosen

    @property
    def follows_source_type(self) -> bool:
        """Whether nobody has chosen the tile's data type."""
        return self.settings.dtype == self.default_dtype

    def with_settings(self, **changes: Any) -> "Document":
        """A `dtype` among them is a choice, even if it is the type that the tile has already."""
        settings = msgspec.structs.replace(self.settings, **changes)
        default = None if "dtype" in changes else self.default_dtype
        return msgspec.structs.replace(self, settings=settings, default_dtype=default)

    @property
    def file_text(self) -> str | None:
        """The text in which a finding's line and column mean something to the user."""
        return self.source

    def read(self) -> Reading:
        given = {name: parameter_text(value) for name, value in self.parameters.items()}
        return read_source(self.source, given, self.settings.target, self.settings.dtype)


class JsonDocument(Document, frozen=True):
    """Its source was written from JSON, so places in it are not places in the user's file."""

    @property
    def file_text(self) -> None:
        return None


def parameter_text(value: str | int | bool) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)
