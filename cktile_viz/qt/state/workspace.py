"""The open documents, and all that follows from the one on show: edit, resolve, then draw."""

import dataclasses
import time
from typing import Any, NamedTuple

from msgspec.structs import replace
from PySide6.QtCore import QObject, QTimer, Signal

from cktile_engine.cpp.reader import Reading
from cktile_engine.document import Choice, Document, Resolution, Run, resolve_live
from cktile_engine.layout import Layout
from cktile_engine.type_parameters import follow_parameter
from cktile_viz.qt.state.runner import Runner
from cktile_viz.qt.state.tab import UNREAD, Tab

_LARGE_SOURCE = 16_000  # characters; past this, reading never happens on the window's thread
_INSTANT_SECONDS = 0.05  # a source that takes longer to read is read when typing pauses
_PAUSE_MILLISECONDS = 150


class _Answer(NamedTuple):
    resolution: Resolution
    is_slow: bool


class Workspace(QObject):
    changed = Signal()
    switched = Signal()  # to another tab; `changed` follows
    first_read = Signal()  # the first resolution since a switch or a reload

    def __init__(self, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self.tab = Tab.of(UNREAD.document)
        self.tabs = [self.tab]
        self._is_new = True
        self._runner = Runner(self)
        self._pause = QTimer(self, singleShot=True, interval=_PAUSE_MILLISECONDS)
        self._pause.timeout.connect(self._read_in_background)
        self._runner.finished.connect(self._adopt)

    @property
    def document(self) -> Document:
        return self.tab.document

    @property
    def resolution(self) -> Resolution:
        return self.tab.resolution

    @property
    def layout(self) -> Layout | None:
        """The last good one."""
        return self.tab.layout

    @property
    def is_stale(self) -> bool:
        return self.resolution.layout is None and self.layout is not None

    @property
    def is_reading(self) -> bool:
        """Whether the resolution is behind the document."""
        return self.resolution.document is not self.document

    def has_layout(self) -> bool:
        """Whether the document gives one as it is now."""
        return self.resolution.layout is not None

    def has_picture(self) -> bool:
        """Even a stale one."""
        return self.layout is not None

    def show(self, tab: Tab) -> None:
        if tab not in self.tabs:
            self.tabs.append(tab)
        self.tab, self._is_new = tab, True
        self.switched.emit()
        self._update()

    def hold(self, resolution: Resolution) -> None:
        """Shows a resolution that was worked out elsewhere, and nothing else."""
        document, layout = resolution.document, resolution.layout
        self.tab = Tab(document, document, resolution=resolution, layout=layout)
        self.tabs = [self.tab]
        self.changed.emit()

    def keep_runs(self, tab: Tab, runs: tuple[Run, ...]) -> None:
        was_read = tab.resolution.document is tab.document
        tab.document = replace(tab.document, runs=runs)
        if was_read:
            tab.resolution = dataclasses.replace(tab.resolution, document=tab.document)
            self.changed.emit()
        elif tab is self.tab:
            self._update()

    def close(self, tab: Tab) -> None:
        place = self.tabs.index(tab)
        self.tabs.remove(tab)
        if tab is self.tab:
            self.show((self.tabs[place:] or self.tabs[-1:] or [Tab.of(Document(""))])[0])
        else:
            self.changed.emit()

    def shut_down(self) -> None:
        self._pause.stop()
        self._runner.close()

    def settle(self) -> None:
        """Waits until the resolution is up to the last keystroke."""
        if self._pause.isActive():
            self._read_in_background()
        self._runner.wait()

    def edit(
        self, document: Document, typing: str | None = None, reading: Reading | None = None
    ) -> None:
        """`reading` is the document's, if the caller has it already."""
        if document != self.document:
            self.tab.record(document, typing)
            self._update(reading, is_typing=typing is not None)

    def reload(self, document: Document) -> None:
        self._is_new = True
        self.edit(document)

    def set_source(self, source: str) -> None:
        self.edit(replace(self.document, source=source), typing="source")

    def set_parameter(self, name: str, value: str) -> None:
        if value.strip():
            self.edit(follow_parameter(self.document, name, value), typing=name)
        else:
            others = {key: given for key, given in self.document.parameters.items() if key != name}
            self.edit(replace(self.document, parameters=others), typing=name)

    def set_settings(self, typing: str | None = None, /, **changes: Any) -> None:
        settings = replace(self.document.settings, **changes)
        self.edit(replace(self.document, settings=settings), typing)

    def reset_tensor(self) -> None:
        self.edit(replace(self.document, settings=self.document.settings.without_tensor()))

    def choose(self, choice: Choice) -> None:
        self.edit(replace(self.document, encoding=choice))

    def choose_lds(self, choice: Choice | None) -> None:
        self.edit(replace(self.document, lds=choice))

    def undo(self) -> None:
        self.tab.undo()
        self._update()

    def redo(self) -> None:
        self.tab.redo()
        self._update()

    def _update(self, reading: Reading | None = None, *, is_typing: bool = False) -> None:
        self._pause.stop()
        self._runner.stop()
        document, reading = self.document, reading or self._reusable_reading()
        is_slow = len(document.source) > _LARGE_SOURCE or (is_typing and self.tab.is_slow)
        if reading or not is_slow:
            answer = _work_out(document, reading)
            self._adopt(answer._replace(is_slow=self.tab.is_slow) if reading else answer)
            return
        if is_typing:
            self._pause.start()
        else:
            self._read_in_background()
        self.changed.emit()

    def _reusable_reading(self) -> Reading | None:
        """The last reading, unless something that it depends on has changed."""
        now, then = (
            (each.source, each.parameters, each.settings.target, each.settings.dtype)
            for each in (self.document, self.resolution.document)
        )
        return self.resolution.reading if now == then and self.resolution.reading.entries else None

    def _read_in_background(self) -> None:
        self._pause.stop()
        document = self.document
        self._runner.start(lambda _: _work_out(document, None))

    def _adopt(self, answer: _Answer | Exception) -> None:
        if isinstance(answer, Exception):
            raise answer  # bad input gives findings, so this is a fault of ours
        tab, resolution = self.tab, answer.resolution
        if tab.saved is tab.document:
            tab.saved = resolution.document
        tab.document, tab.resolution = resolution.document, resolution
        tab.layout, tab.is_slow = resolution.layout or tab.layout, answer.is_slow
        self.changed.emit()
        if self._is_new:
            self._is_new = False
            self.first_read.emit()


def _work_out(document: Document, reading: Reading | None) -> _Answer:
    start = time.thread_time()
    resolution = resolve_live(document, reading)
    _ = resolution.reading.descriptors  # the picker lists them, and must not wait for them
    return _Answer(resolution, time.thread_time() - start > _INSTANT_SECONDS)
