"""Opening, watching, saving and closing documents, so that no edit is lost without a question."""

import itertools
import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from msgspec.structs import replace
from PySide6.QtCore import QFileSystemWatcher, QObject, Qt, QTimer, Signal
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QFileDialog, QMenu, QWidget

from cktile_engine.document import Document
from cktile_engine.document.storage import (
    SUFFIX,
    FormNotKept,
    first_undecodable_line,
    write_document,
)
from cktile_engine.findings import InputError
from cktile_engine.layout import Settings
from cktile_engine.wording import count, listing, sentence
from cktile_viz import gallery
from cktile_viz.qt.recovery import Recovery
from cktile_viz.qt.state.preferences import OpenTab, Preferences
from cktile_viz.qt.state.snapshot import News, Snapshot
from cktile_viz.qt.state.tab import Tab
from cktile_viz.qt.state.workspace import Workspace
from cktile_viz.qt.widgets.messages import ask, message_box
from cktile_viz.runs import report_in
from cktile_viz.sources import (
    MISSING,
    FileVersion,
    WithOptions,
    launches_a_kernel,
    open_document,
    path_of,
    present_version,
)
from cktile_viz.writing import write_atomically

_READABLE = "Kernels and layouts (*.hpp *.h *.cpp *.hip *.inc *.txt *.cktile *.json);;All files (*)"
_CPP_SUFFIXES = (".hpp", ".h", ".hh", ".cpp", ".cc", ".cu", ".cuh", ".hip", ".inc")
_KEEP_MILLISECONDS = 500
_QUIET_MILLISECONDS = 150  # an editor's save is several writes


class Files(QObject):
    report_opened = Signal(object)
    kernel_opened = Signal()  # a source that has a kernel to compile, and no encoding of its own

    def __init__(self, window: QWidget, workspace: Workspace, preferences: Preferences) -> None:
        super().__init__(window)
        self._window, self._workspace, self.preferences = window, workspace, preferences
        self._recovery = Recovery(preferences.folder / "recovery")
        self._kept_tabs: object = None
        self.recent = QMenu("Open &Recent", window)
        self.recent.aboutToShow.connect(self._list_recent)
        self.recent.triggered.connect(self._open_recent)
        self._keeping = QTimer(self, singleShot=True, interval=_KEEP_MILLISECONDS)
        self._keeping.timeout.connect(self._keep)
        self._quiet = QTimer(self, singleShot=True, interval=_QUIET_MILLISECONDS)
        self._quiet.timeout.connect(self._look_at_the_files)
        self._watcher = QFileSystemWatcher(self)
        self._watcher.fileChanged.connect(self.look_soon)
        self._watcher.directoryChanged.connect(self.look_soon)

    def draw(self, snapshot: Snapshot) -> None:
        """Draws nothing. It updates the recovery copies and the list of watched files."""
        if News.TAB in snapshot.news:
            self.look_soon()
        if not self._keeping.isActive():  # or steady typing would put it off for ever
            self._keeping.start()

    def open(self, name: str) -> None:
        path = path_of(name)
        if tab := self._tab_of(path):
            self._workspace.show(tab)
            return
        try:
            if path and (report := report_in(path)):
                self.report_opened.emit(report)
            else:
                self.add(Tab.of(open_document(name), path))
        except InputError as refusal:
            self.complain("Cannot open", str(refusal))

    def start(self, tab: Tab, with_options: WithOptions | None, *, is_asked_for: bool) -> None:
        """Opens this tab, the tabs of the last window, and any that a crash left unsaved."""
        workspace, earlier, lost = self._workspace, dict[Tab, OpenTab](), []
        for each in self.preferences.read().tabs:
            try:
                earlier[self._reopened(each)] = each
            except InputError:
                lost.append(Path(each.name).name)
        if is_asked_for or not earlier:
            self.add(tab, with_options)
        else:
            tab = next((old for old, each in earlier.items() if each.is_shown), next(iter(earlier)))
            blank = workspace.tab
            workspace.show(tab)
            workspace.close(blank)
        self.recover(with_options)
        workspace.arrange_tabs(
            [self._tab_of(old.path) or old for old in earlier if old.path or not is_asked_for]
        )
        if lost:
            workspace.said.emit(f"Could not open {listing(lost)} again.")

    def add(self, tab: Tab, with_options: WithOptions | None = None) -> None:
        """Opens the tab. It replaces the current one if that is an untouched example."""
        if tab.path:
            self.preferences.note_recent(tab.path)
        before = self._workspace.tab
        self._workspace.show(self._as_remembered(tab, with_options))
        if before is not tab and before.is_disposable:
            self._workspace.close(before)
        source = tab.document.source
        if tab.is_header and launches_a_kernel(source) and "distribution_encoding" not in source:
            self.kernel_opened.emit()

    def _as_remembered(self, tab: Tab, with_options: WithOptions | None = None) -> Tab:
        """Applies a header's saved choices, and the user's access order unless it has its own."""
        if tab.path and tab.is_header:
            tab.document = tab.saved = tab.remembered = self.preferences.recall(
                tab.path, tab.document
            )
            tab.is_just_recalled = True
        order = self.preferences.read().order
        if order != Settings().order and not (tab.own_path or tab.document.capture):
            ordered = tab.document.with_settings(order=order)
            if not with_options or with_options(ordered).settings.order == order:
                tab.saved, tab.document = tab.saved.with_settings(order=order), ordered
        if tab.path:
            tab.note_on_disk(present_version(tab.path, tab.original))
        return tab

    def _reopened(self, remembered: OpenTab) -> Tab:
        document = open_document(remembered.name)
        tab = self._as_remembered(Tab.of(document, path_of(remembered.name)))
        if any(spec.name == remembered.stage for spec in document.stages):
            tab.document = replace(tab.document, stage=remembered.stage)
        return tab

    def _tab_of(self, path: Path | None) -> Tab | None:
        tabs = self._workspace.tabs
        return next((tab for tab in tabs if path and _is_same_file(path, tab.path)), None)

    def _open_tabs(self) -> Iterator[OpenTab]:
        for tab in self._workspace.tabs:
            if name := str(tab.path or "") or gallery.name_of(tab.saved):
                yield OpenTab(name, tab.document.stage, tab is self._workspace.tab)

    def add_unsaved(self, document: Document) -> None:
        self.add(Tab(document, Document("")))

    def add_blank(self) -> None:
        self._workspace.show(self._as_remembered(Tab.of(Document(""))))

    def recover(self, with_options: WithOptions | None) -> None:
        """`with_options` is what the command line asked for the tab on show, if anything."""
        shown = self._workspace.tab
        if not (tabs := self._recovery.left_behind()):
            return
        for tab in tabs:
            self._workspace.show(tab)
        message = f"Recovered {count(len(tabs), 'document')} with unsaved edits."
        if twins := [tab for tab in tabs if tab.path and _is_same_file(tab.path, shown.path)]:
            self._workspace.close(shown)
            self._workspace.show(twins[-1])
            try:
                if with_options:
                    self._workspace.edit_whole(with_options(twins[-1].document))
            except InputError as refusal:
                message += f" The options were not applied: {refusal}."
        elif shown.path or with_options:
            self._workspace.show(shown)
        elif shown.is_disposable:
            self._workspace.close(shown)
        self._workspace.said.emit(message)

    def ask_to_open(self) -> None:
        names, _ = QFileDialog.getOpenFileNames(self._window, "Open", self._folder(), _READABLE)
        for name in names:
            self.open(name)

    def save(self) -> bool:
        tab = self._workspace.tab
        return self.save_to(tab.own_path) if tab.own_path else self.save_as()

    def save_as(self) -> bool:
        path = self.ask_where("Save As", SUFFIX, "Documents")
        return path is not None and self.save_to(path)

    def save_to(self, path: Path) -> bool:
        """Asks first if the save would lose anything that is in a file."""
        self._workspace.settle()
        tab, path = self._workspace.tab, path.absolute()
        if (real := Path(os.path.realpath(path))).suffix.lower() in _CPP_SUFFIXES:
            self.complain("Cannot save", f"{real} is a C++ file, which the window never writes")
            return False
        while True:
            seen = self._look_at(tab)
            self._workspace.settle()  # it may have been reloaded
            if (data := self._bytes_for(tab, tab.as_shown())) is None:
                return False
            is_over_its_file = _is_same_file(path, tab.path)
            target = self._past_conflict(tab, path) if is_over_its_file else path
            if target is None:
                return False
            # A question can stay open for a long time, and the answer was about what was seen.
            if not (is_over_its_file and target == path) or self._look_at(tab) == seen:
                break
        if not self.write(target, data):
            return False
        self._remember(tab)
        self._workspace.note_saved(target, data)
        self.preferences.note_recent(target)
        self.look_soon()
        return True

    def write(self, path: Path, data: bytes | Iterable[bytes]) -> bool:
        if problem := write_atomically(path, data):
            self.complain("Cannot save", problem)
        else:
            self._workspace.said.emit(f"Saved {path}")
        return problem is None

    def ask_where(self, title: str, suffix: str, kind: str) -> Path | None:
        tab = self._workspace.tab
        named = tab.path or Path(tab.document.capture.source if tab.document.capture else "layout")
        start = Path(self._folder(), named.stem + suffix)
        dialog = QFileDialog(self._window, title, str(start), f"{kind} (*{suffix})")
        dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
        dialog.setDefaultSuffix(suffix)
        if not dialog.exec():
            return None
        typed = dialog.selectedFiles()[0]
        path = Path(typed.removesuffix(suffix) + suffix)  # any other could replace a header
        # The dialog has asked only about the name as it was typed.
        return path if path == Path(typed) or self._may_replace(path) else None

    def close(self, index: int) -> None:
        if self._may_drop(tab := self._workspace.tabs[index]):
            self._remember(tab)
            self._workspace.close(tab)
            self._keep()

    def close_all(self) -> bool:
        if not all(map(self._may_drop, list(self._workspace.tabs))):
            return False
        self._kept_tabs = None  # of several windows, the last to close decides
        self._keep()
        self._keeping.stop()
        self._recovery.keep([])
        # Or a later change on disk would wake it, to keep copies of what has been discarded.
        self._watcher.blockSignals(True)
        self._quiet.stop()
        return True

    def complain(self, title: str, text: str) -> None:
        box = message_box(self._window, title, sentence(text))
        box.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        box.open()

    def _bytes_for(self, tab: Tab, document: Document) -> bytes | None:
        """None if it cannot be saved, or the user would rather not."""
        original, losses = tab.original.data, []
        try:
            try:
                data = write_document(document, original)
            except FormNotKept as loss:
                data = write_document(document)
                losses.append(f"{tab.name} will be written afresh: {loss}.")
        except InputError as refusal:
            self.complain("Cannot save", str(refusal))
            return None
        if "\ufffd".encode() in data and (line := first_undecodable_line(original)):
            losses.append(
                f"{tab.name} has bytes that are not UTF-8, the first on line {line}. "
                "The saved document will have \ufffd in their place."
            )
        text = "\n\n".join(losses)
        may_go_on = not losses or ask(self._window, "Save with a loss?", text, risky="&Save Anyway")
        return data if may_go_on else None

    def _past_conflict(self, tab: Tab, path: Path) -> Path | None:
        """Where to save, given what has become of the tab's file."""
        if tab.on_disk is None or tab.on_disk is MISSING:
            return path
        problem, beside = tab.on_disk.problem, _free_name_beside(path)
        text = (
            f"{path.name} has changed on disk since it was read here"
            + (f", and cannot be read now: {problem}." if problem else ".")
            + f"\n\nKeep Both leaves it as it is, and saves this tab as {beside.name}."
        )
        both, overwrite = "&Keep Both", "&Overwrite"
        answer = ask(self._window, "Changed on disk", text, safe=both, risky=overwrite)
        return _free_name_beside(path) if answer == both else path if answer else None

    def _may_drop(self, tab: Tab) -> bool:
        self._look_at(tab)
        if not tab.is_unsaved:
            return True
        self._workspace.show(tab)
        if tab.on_disk is MISSING:
            text = f"{tab.name} has been deleted or moved, so this may be its only copy."
        elif tab.on_disk and tab.on_disk.document is None:
            text = f"{tab.name} can no longer be read, so this may be its only good copy."
        else:
            text = f"{tab.name} has edits that are not saved."
        answer = ask(self._window, "Unsaved edits", text, safe="&Save", risky="&Discard")
        return self.save() if answer == "&Save" else answer is not None

    def _may_replace(self, path: Path) -> bool:
        if not os.path.lexists(path):
            return True
        text = f"{path.name} already exists."
        return bool(ask(self._window, "Replace the file?", text, risky="&Replace"))

    def look_soon(self) -> None:
        self._quiet.start()

    def _look_at_the_files(self) -> None:
        tabs = [tab for tab in self._workspace.tabs if tab.path]
        files = {name for tab in tabs for name in (str(tab.path), os.path.realpath(str(tab.path)))}
        capture = self._workspace.tab.document.capture
        self._workspace.note_changed_sources(capture.changed_files() if capture else ())
        files |= {capture.source} if capture and Path(capture.source).is_absolute() else set()
        # The folders too, since many editors save by replacing the file.
        wanted = files | {str(Path(name).parent) for name in files}
        watched = {*self._watcher.files(), *self._watcher.directories()}
        for name in watched - wanted:
            self._watcher.removePath(name)
        for name in filter(os.path.exists, wanted - watched):
            self._watcher.addPath(name)
        for tab in tabs:
            self._look_at(tab)

    def _look_at(self, tab: Tab) -> FileVersion:
        found = tab.on_disk or tab.original
        if tab.path:
            self._workspace.note_on_disk(tab, found := present_version(tab.path, found))
        return found

    def _keep(self) -> None:
        tabs = self._workspace.tabs
        for tab in tabs:
            self._remember(tab)
        if self._kept_tabs != (
            now := [
                (t.path, t.saved.title, t.document.stage, t is self._workspace.tab) for t in tabs
            ]
        ):
            self._kept_tabs = now
            self.preferences.change(tabs=list(self._open_tabs()))
        if problem := self._recovery.keep([tab for tab in tabs if tab.is_unsaved]):
            self._workspace.said.emit(f"Cannot keep a recovery copy: {problem}")

    def _remember(self, tab: Tab) -> None:
        if tab.path and tab.is_header and (document := tab.to_remember()) != tab.remembered:
            self.preferences.remember(tab.path, document, tab.remembered)
            tab.remembered = document

    def _folder(self) -> str:
        paths = [self._workspace.tab.path, *map(Path, self.preferences.read().recent)]
        return next((str(path.parent) for path in paths if path), "")

    def _list_recent(self) -> None:
        self.recent.clear()
        for name in self.preferences.read().recent:
            self.recent.addAction(name.replace("&", "&&")).setData(name)
        if self.recent.isEmpty():
            self.recent.addAction("No files yet").setEnabled(False)

    def _open_recent(self, action: QAction) -> None:
        self.open(action.data())


def _is_same_file(path: Path, other: Path | None) -> bool:
    return other is not None and os.path.realpath(path) == os.path.realpath(other)


def _free_name_beside(path: Path) -> Path:
    names = (path.with_stem(f"{path.stem}-{number}") for number in itertools.count(2))
    return next(name for name in names if not os.path.lexists(name))
