"""One open document: where it came from, its history, and what was last worked out from it."""

import time
from dataclasses import dataclass, field
from pathlib import Path

from msgspec.structs import replace

from cktile_engine.cpp.reader import Reading
from cktile_engine.document import Document, Resolution
from cktile_engine.layout import Layout
from cktile_engine.storage import SUFFIX
from cktile_viz.picks import Pick

_TYPING_PAUSE_SECONDS = 1.0  # keystrokes closer together than this are one undo step
_MOST_UNDO_STEPS = 1000
UNREAD = Resolution(Document(""), Reading(()), None, None, ())


@dataclass(eq=False)
class Tab:
    document: Document
    saved: Document  # as it was opened or last saved
    path: Path | None = None
    on_disk: Document | None = None  # a newer version, held back because it would discard edits
    resolution: Resolution = UNREAD
    layout: Layout | None = None  # the last good one, which outlasts a half-typed edit
    is_slow: bool = False
    pinned: Pick | None = None
    past: list[Document] = field(default_factory=list)
    future: list[Document] = field(default_factory=list)
    _last_edit: tuple[str | None, float] = None, 0.0

    @staticmethod
    def of(document: Document, path: Path | None = None) -> "Tab":
        return Tab(document, document, path and path.absolute())

    @property
    def name(self) -> str:
        return self.path.name if self.path else self.document.title or "Untitled"

    @property
    def own_path(self) -> Path | None:
        """Where it may be saved without asking. A C++ file is never written."""
        return self.path if self.path and self.path.suffix.lower() == SUFFIX else None

    @property
    def is_unsaved(self) -> bool:
        """A header's parameters are remembered apart from it, so only its text can be lost."""
        if self.own_path:
            return self.document != self.saved
        return self.document.source != self.saved.source

    @property
    def is_disposable(self) -> bool:
        return self.path is None and self.document == self.saved

    def record(self, document: Document, typing: str | None = None) -> None:
        """Changes in quick succession with the same `typing` are one undo step."""
        now, (typed, then) = time.monotonic(), self._last_edit
        if typing is None or typing != typed or now - then > _TYPING_PAUSE_SECONDS:
            self.past.append(self.document)
            del self.past[:-_MOST_UNDO_STEPS]
        self.document, self._last_edit = self._with_my_runs(document), (typing, now)
        self.future.clear()

    def undo(self) -> None:
        self._travel(self.past, self.future)

    def redo(self) -> None:
        self._travel(self.future, self.past)

    def _travel(self, towards: list[Document], away: list[Document]) -> None:
        if towards:
            away.append(self.document)
            self.document, self._last_edit = self._with_my_runs(towards.pop()), (None, 0.0)

    def _with_my_runs(self, document: Document) -> Document:
        """A run is no edit, so neither undo nor an edit takes one away."""
        return replace(document, runs=self.document.runs)
