"""The open document and all that follows from it. Edit, resolve, draw: always in that order."""

import time
from typing import Any

import msgspec
from PySide6.QtCore import QObject, QTimer, Signal

from cktile_engine.cpp.reader import Reading
from cktile_engine.document import Choice, Document, resolve
from cktile_engine.layout import Layout

_TYPING_PAUSE_SECONDS = 1.0  # keystrokes closer together than this are one undo step
_INSTANT_SECONDS = 0.03  # a source that takes longer to read is read when typing pauses
_SETTLE_MILLISECONDS = 250
_MOST_UNDO_STEPS = 1000


class Workspace(QObject):
    changed = Signal()

    def __init__(self, document: Document, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self._past: list[Document] = []
        self._future: list[Document] = []
        self._last_edit: tuple[str | None, float] = None, 0.0
        self.layout: Layout | None = None
        """The last good layout, which stays on show through a half-typed edit."""
        self.document = self.saved = document
        self.resolution = resolve(Document(""))
        self._is_slow = False
        self._settling = QTimer(self, singleShot=True, interval=_SETTLE_MILLISECONDS)
        self._settling.timeout.connect(self.settle)
        self._show(document)

    @property
    def has_unsaved_text(self) -> bool:
        return self.document.source != self.saved.source

    def settle(self) -> None:
        """Brings the resolution up to the last keystroke."""
        if self.resolution.document is not self.document:
            self._show(self.document)

    @property
    def is_stale(self) -> bool:
        return self.resolution.layout is None and self.layout is not None

    @property
    def can_undo(self) -> bool:
        return bool(self._past)

    @property
    def can_redo(self) -> bool:
        return bool(self._future)

    def open(self, document: Document) -> None:
        """Undo brings the earlier document back, so opening loses nothing."""
        self.saved = document
        if document != self.document:
            self.layout = None
            self._record(document)

    def set_source(self, source: str) -> None:
        self._record(msgspec.structs.replace(self.document, source=source), typing="source")

    def set_parameter(self, name: str, value: str) -> None:
        others = {key: given for key, given in self.document.parameters.items() if key != name}
        parameters = others | {name: value} if value.strip() else others
        self._record(msgspec.structs.replace(self.document, parameters=parameters), typing=name)

    def set_settings(self, typing: str | None = None, /, **changes: Any) -> None:
        """Changes in quick succession with the same `typing` are one undo step."""
        settings = msgspec.structs.replace(self.document.settings, **changes)
        self._record(msgspec.structs.replace(self.document, settings=settings), typing)

    def reset_tensor(self) -> None:
        settings = self.document.settings.without_tensor()
        self.edit(msgspec.structs.replace(self.document, settings=settings))

    def edit(self, document: Document) -> None:
        self._record(document)

    def choose(self, choice: Choice) -> None:
        self._record(msgspec.structs.replace(self.document, encoding=choice))

    def undo(self) -> None:
        self._travel(self._past, self._future)

    def redo(self) -> None:
        self._travel(self._future, self._past)

    def _travel(self, towards: list[Document], away: list[Document]) -> None:
        if towards:
            away.append(self.document)
            self._last_edit = None, 0.0
            self._show(towards.pop())

    def _record(self, document: Document, typing: str | None = None) -> None:
        if document == self.document:
            return
        now, (typed, then) = time.monotonic(), self._last_edit
        if typing is None or typing != typed or now - then > _TYPING_PAUSE_SECONDS:
            self._past.append(self.document)
            del self._past[:-_MOST_UNDO_STEPS]
        self._last_edit = typing, now
        self._future.clear()
        if typing and self._is_slow and self._reading_for(document) is None:
            self.document = document
            self._settling.start()
        else:
            self._show(document)

    def _reading_for(self, document: Document) -> Reading | None:
        """The last reading, unless something that it depends on has changed."""
        shown = self.resolution.document
        inputs = [
            (each.source, each.parameters, each.settings.target, each.settings.dtype)
            for each in (document, shown)
        ]
        is_reusable = inputs[0] == inputs[1] and self.resolution.reading.entries
        return self.resolution.reading if is_reusable else None

    def _show(self, document: Document) -> None:
        start, reading = time.perf_counter(), self._reading_for(document)
        resolution = resolve(document, reading)
        if reading is None:
            self._is_slow = time.perf_counter() - start > _INSTANT_SECONDS
        if (entry := resolution.entry) and entry.live is False:
            # A parameter has moved an `if constexpr`: follow it to the branch that is now live.
            rivals = (e for e in resolution.reading.entries if e.name == entry.name and e.live)
            choice = next((Choice(rival.name, rival.ordinal) for rival in rivals), None)
            document = msgspec.structs.replace(document, encoding=choice)
            resolution = resolve(document, resolution.reading)
        self.document, self.resolution = document, resolution
        self.layout = resolution.layout or self.layout
        self.changed.emit()
