"""The open documents. Every change goes one way: edit, resolve, snapshot, draw."""

import dataclasses
import time
from collections import deque
from collections.abc import Callable, Iterable
from math import inf
from pathlib import Path
from typing import Any, NamedTuple

from msgspec.structs import replace
from PySide6.QtCore import QObject, QTimer, Signal

from cktile_engine.cpp.reader import Reading
from cktile_engine.document import Choice, Document, PathResolution, Resolution, Run, resolve_path
from cktile_engine.document.captured import Capture
from cktile_engine.document.following import resolve_after
from cktile_engine.document.model import parameter_text
from cktile_engine.document.stages import with_stage_edited
from cktile_engine.document.type_parameters import with_parameter
from cktile_engine.path.changes import Change
from cktile_viz.qt.state.runner import Runner
from cktile_viz.qt.state.selection import Selection
from cktile_viz.qt.state.snapshot import News, Snapshot
from cktile_viz.qt.state.tab import ITSELF, PartnerOffer, Tab
from cktile_viz.sources import FileVersion, version_in

_LARGE_SOURCE = 16_000  # characters; past this, reading never happens on the window's thread
_INSTANT_SECONDS = 0.05  # a source that takes longer to read is read when typing pauses
_INSTANT_PATH_SECONDS = 0.1
_PAUSE_MILLISECONDS = 150


class _TimedResolution(NamedTuple):
    resolution: Resolution | PathResolution
    is_slow: bool


class Workspace(QObject):
    """Hands each snapshot to `draw`, its one subscriber. Nothing else can publish one."""

    said = Signal(str)  # for the status bar, by whatever has acted on the documents
    catalogue_wanted = Signal()  # to choose a partner from

    def __init__(self, draw: Callable[[Snapshot], None], parent: QObject | None = None) -> None:
        super().__init__(parent)
        self.tab = Tab.of(Document(""))
        self.tabs = [self.tab]
        self.selection = Selection(self)
        self.snapshot = Snapshot.of(self.tabs, self.tab)
        """The last one, without its news, so that a view may draw it again at any time."""
        self._draw = draw
        self._undrawn = deque[Snapshot]()
        self._news_when_read = News.FIRST_READ
        self._runner = Runner(self)
        self._runner.finished.connect(self._adopt)
        self._pause = QTimer(self, singleShot=True, interval=_PAUSE_MILLISECONDS)
        self._pause.timeout.connect(self._read_in_background)

    def has_layout(self) -> bool:
        """Whether the document gives a layout as it is now."""
        return self.snapshot.resolution.layout is not None

    def show(self, tab: Tab) -> None:
        if tab not in self.tabs:
            self.tabs.append(tab)
        self.tab.pinned = self.selection.pinned
        self.tab, self._news_when_read = tab, News.FIRST_READ
        self._update(news=News.TAB)

    def step_tab(self, by: int) -> None:
        if (tab := self.tabs[(self.tabs.index(self.tab) + by) % len(self.tabs)]) is not self.tab:
            self.show(tab)

    def move_tab(self, old: int, new: int) -> None:
        self.tabs.insert(new, self.tabs.pop(old))
        self._publish()

    def arrange_tabs(self, first: list[Tab]) -> None:
        """Puts these tabs first, and adds those that are new. A tab is read when it is shown."""
        if (tabs := list(dict.fromkeys([*first, *self.tabs]))) != self.tabs:
            self.tabs[:] = tabs
            self._publish()

    def close(self, tab: Tab) -> None:
        place = self.tabs.index(tab)
        self.tabs.remove(tab)
        news = self._replace_partner(tab, ITSELF)
        if tab is self.tab:
            self.show((self.tabs[place:] or self.tabs[-1:] or [Tab.of(Document(""))])[0])
        else:
            self._publish(news)

    def shut_down(self) -> None:
        self._pause.stop()
        self._runner.close()

    def settle(self) -> None:
        """Waits until the snapshot is up to the last keystroke."""
        if self._pause.isActive():
            self._read_in_background()
        self._runner.wait()

    def note_saved(self, path: Path, data: bytes) -> None:
        tab, reading = self.tab, self.tab.reusable_reading()
        tab.note_saved(path, version_in(data, path))
        self._update(reading, news=self._replace_partner(tab, tab.as_partner()))

    def note_on_disk(self, tab: Tab, found: FileVersion) -> None:
        """A version that differs is loaded at once, unless that would discard edits."""
        held = tab.on_disk
        tab.note_on_disk(found)
        if tab.on_disk and found.document and not tab.has_edits:
            self._reload(tab)
        elif tab.on_disk != held:
            self._publish()

    def reload(self) -> None:
        self._reload(self.tab)

    def keep_edits(self) -> None:
        self.tab.accept_disk()
        self._publish()

    def keep_runs(self, tab: Tab, runs: tuple[Run, ...]) -> None:
        tab.document = replace(tab.document, runs=runs)
        self._publish()

    def replace_document(self, tab: Tab, document: Document, *, is_undoable: bool) -> None:
        """Puts a capture's result into a tab, which need not be the current one."""
        if is_undoable:
            tab.record(document)
        tab.document, tab.is_read, tab.changed_sources = tab.with_my_runs(document), False, ()
        tab.forget_choices()
        self._update() if tab is self.tab else self._publish()

    def note_changes(self, tab: Tab, capture: Capture, changes: Iterable[Change]) -> None:
        tab.changes = capture, tuple(changes)
        self._publish(News.CHANGES if tab is self.tab else News.NONE)

    def note_changed_sources(self, files: Iterable[str]) -> None:
        if (changed := tuple(files)) != self.tab.changed_sources:
            self.tab.changed_sources = changed
            self._publish()

    def show_stage(self, name: str) -> None:
        """Selects a stage. That is not an edit, though a save keeps the selection."""
        tab = self.tab
        if tab.data_path and tab.is_read:
            self._adopt(_TimedResolution(tab.data_path.showing(name), tab.is_slow))
        else:
            tab.document = replace(tab.document, stage=name)
            self._update()

    def choose_partner(self, offer: PartnerOffer) -> None:
        self.tab.partner = offer
        self._publish(News.PARTNER)

    def choose_partner_document(self, document: Document) -> None:
        self.choose_partner(PartnerOffer(document.title or "a new layout", document))

    def edit(
        self, document: Document, typing: str | None = None, reading: Reading | None = None
    ) -> None:
        """Edits the layout or stage that is shown. Pass its `reading` if that is at hand."""
        if (whole := self.tab.document).stages:
            document, reading = with_stage_edited(whole, whole.spec().name, document), None
        self.edit_whole(document, typing, reading)

    def edit_whole(
        self, document: Document, typing: str | None = None, reading: Reading | None = None
    ) -> None:
        """Puts another document in the tab's place, whether or not either has stages."""
        before = self.tab.document
        if self.tab.with_my_runs(document) != before:
            if typing is None and (document.source, document.sources) != (
                before.source,
                before.sources,
            ):
                self.tab.forget_choices()  # a command that writes text says what it chooses
            self.tab.record(document, typing)
            self._update(reading, is_typing=typing is not None)

    def set_source(self, source: str) -> None:
        if self.snapshot.shows_buffer and (holder := self.tab.shown.lds_from):
            self._change("buffer", lds_from=replace(holder, source=source))
        else:
            self._change("source", source=source)

    def show_buffer_text(self, is_wanted: bool) -> None:
        if bool(is_wanted) != self.tab.shows_buffer:
            self.tab.shows_buffer = bool(is_wanted)
            self._publish(News.TEXT)

    def set_parameter(self, name: str, value: str) -> None:
        saved = self.tab.saved.parameters.get(name, value)  # typing 64 again is no change
        same = (saved if parameter_text(saved) == value else value) if value.strip() else None
        self.edit_whole(with_parameter(self.tab.document, name, same), typing=name)

    def set_settings(self, typing: str | None = None, /, **changes: Any) -> None:
        self.edit(self.tab.shown.with_settings(**changes), typing)

    def reset_tensor(self) -> None:
        self._change(settings=self.tab.shown.settings.without_tensor())

    def choose(self, choice: Choice) -> None:
        self.tab.forget_choices()
        if choice != self.tab.shown.encoding:
            self._change(encoding=choice)
        elif self.tab.resolution.entry is None:  # it has come to name the lost one's neighbour
            self._update()

    def choose_lds(self, choice: Choice | None) -> None:
        self._change(lds=choice)

    def undo(self) -> None:
        self.tab.undo()
        self._update()

    def redo(self) -> None:
        self.tab.redo()
        self._update()

    def _reload(self, tab: Tab) -> None:
        if not tab.accept_disk():
            return
        if tab.with_my_runs(tab.saved) != tab.document:
            tab.record(tab.saved)
        tab.document = tab.saved  # with its runs
        if tab.own_path:  # a document says what it chooses
            tab.forget_choices()
        if tab is self.tab:
            self._news_when_read = News.FIRST_READ
            self._update()
        else:
            self._publish()
        self.said.emit(f"Reloaded {tab.name}. Undo brings back what was here.")

    def _replace_partner(self, old: Tab, new: PartnerOffer) -> News:
        """Replaces it in every tab, and returns the news for the current tab."""
        concerned = [tab for tab in self.tabs if tab.partner.origin is old]
        for tab in concerned:
            tab.partner = new
        return News.PARTNER if self.tab in concerned else News.NONE

    def _change(self, typing: str | None = None, **changes: Any) -> None:
        self.edit(replace(self.tab.shown, **changes), typing)

    def _update(
        self, reading: Reading | None = None, *, is_typing: bool = False, news: News = News.NONE
    ) -> None:
        self._pause.stop()
        self._runner.stop()
        tab, reading = self.tab, reading or self.tab.reusable_reading()
        length = sum(map(len, (tab.document.source, *tab.document.sources.values())))
        is_slow = length > _LARGE_SOURCE or (is_typing and tab.is_slow)
        if reading or not is_slow:
            answer = _work_out(tab.followed, tab.data_path, tab.document, reading)
            self._adopt(answer._replace(is_slow=tab.is_slow) if reading else answer, news)
            return
        if is_typing:
            self._pause.start()
        else:
            self._read_in_background()
        self._publish(news)

    def _read_in_background(self) -> None:
        self._pause.stop()
        known = self.tab.followed, self.tab.data_path, self.tab.document
        self._runner.start(lambda _: _work_out(*known, None))

    def _adopt(self, answer: _TimedResolution | Exception, news: News = News.NONE) -> None:
        if isinstance(answer, Exception):
            raise answer  # bad input gives findings, so this is a fault of ours
        was_at = self.tab.stage and self.tab.stage.name
        self.tab.adopt(answer.resolution, is_slow=answer.is_slow)
        if was_at != (self.tab.stage and self.tab.stage.name):
            news |= News.STAGE
        if self.tab.drop_stale_choices():
            self._update(news=news)
            return
        news, self._news_when_read = news | self._news_when_read, News.NONE
        self._publish(news)

    def _publish(self, news: News = News.NONE) -> None:
        tab, selection = self.tab, self.selection
        self.snapshot = Snapshot.of(self.tabs, tab)
        selection.fit(tab.layout, tab.pinned if News.TAB in news else selection.pinned)
        stage = tab.stage.name if tab.stage else ""
        selection.follow(self.snapshot.path, stage, is_new_tab=News.TAB in news)
        self._undrawn.append(dataclasses.replace(self.snapshot, news=news))
        if len(self._undrawn) > 1:  # a view edited as it drew, and the others must not go back
            return
        while self._undrawn:
            try:
                self._draw(self._undrawn[0])
            finally:
                self._undrawn.popleft()


def _work_out(
    before: Resolution | None,
    path_before: PathResolution | None,
    document: Document,
    reading: Reading | None,
) -> _TimedResolution:
    start = time.thread_time()
    path = resolve_path(document, path_before) if document.stages else None
    shown = path.stage() if path else resolve_after(before, document, reading)
    if shown.document.role is None or shown.document.role.in_lds:
        _ = shown.reading.final_descriptors  # the picker lists them, and must not wait for them
    # An edit leaves most stages as they are, so the first reading of a path says little.
    allowed = (_INSTANT_PATH_SECONDS if path_before else inf) if path else _INSTANT_SECONDS
    return _TimedResolution(path or shown, time.thread_time() - start > allowed)
