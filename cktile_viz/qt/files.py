"""Opening, watching, saving and closing documents, so that no edit is lost without a question."""

import os
from contextlib import suppress
from pathlib import Path

from PySide6.QtCore import QFileSystemWatcher, QObject, Qt, QTimer, Signal
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QFileDialog, QMenu, QMessageBox, QWidget

from cktile_engine.document import Document
from cktile_engine.document.storage import SUFFIX, write_document
from cktile_engine.findings import InputError
from cktile_engine.wording import count, sentence
from cktile_viz.qt.recovery import Recovery, write_atomically
from cktile_viz.qt.state.preferences import Preferences
from cktile_viz.qt.state.snapshot import News, Snapshot
from cktile_viz.qt.state.tab import Tab
from cktile_viz.qt.state.workspace import Workspace
from cktile_viz.runs import report_in
from cktile_viz.sources import open_document, path_of

_READABLE = "Layouts (*.hpp *.h *.cpp *.hip *.inc *.txt *.cktile *.json);;All files (*)"
_KEEP_MILLISECONDS = 500
_QUIET_MILLISECONDS = 150  # an editor's save is several writes


class Files(QObject):
    report_opened = Signal(object)

    def __init__(self, window: QWidget, workspace: Workspace, preferences: Preferences) -> None:
        super().__init__(window)
        self._window, self._workspace, self.preferences = window, workspace, preferences
        self._recovery = Recovery(preferences.folder / "recovery")
        self.recent = QMenu("Open &Recent", window)
        self.recent.aboutToShow.connect(self._list_recent)
        self.recent.triggered.connect(self._open_recent)
        self._keeping = QTimer(self, singleShot=True, interval=_KEEP_MILLISECONDS)
        self._keeping.timeout.connect(self._keep)
        self._quiet = QTimer(self, singleShot=True, interval=_QUIET_MILLISECONDS)
        self._quiet.timeout.connect(self._look_at_the_file)
        self._watcher = QFileSystemWatcher(self)
        self._watcher.fileChanged.connect(self._look_soon)
        self._watcher.directoryChanged.connect(self._look_soon)

    def draw(self, snapshot: Snapshot) -> None:
        """What it keeps up to date is on disk: the recovery copies, and which file is watched."""
        if News.TAB in snapshot.news:
            self._watch(snapshot.tab.path)
        if not self._keeping.isActive():  # or steady typing would put it off for ever
            self._keeping.start()

    def open(self, name: str) -> None:
        path = path_of(name)
        for tab in self._workspace.tabs:
            if path and tab.path == path:
                self._workspace.show(tab)
                return
        try:
            if path and (report := report_in(path)):
                self.report_opened.emit(report)
            else:
                self.add(Tab.of(open_document(name), path))
        except InputError as refusal:
            self.complain("Cannot open", str(refusal))

    def add(self, tab: Tab) -> None:
        """In a tab of its own, unless the one on show is an example that nobody has touched."""
        if tab.path:
            self.preferences.note_recent(tab.path)
            if not tab.own_path:
                tab.document = tab.saved = self.preferences.recall(tab.path, tab.document)
        before = self._workspace.tab
        self._workspace.show(tab)
        if before is not tab and before.is_disposable:
            self._workspace.close(before)

    def add_unsaved(self, document: Document) -> None:
        self.add(Tab(document, Document("")))

    def add_blank(self) -> None:
        self._workspace.show(Tab.of(Document("")))

    def recover(self) -> None:
        shown = self._workspace.tab
        if tabs := self._recovery.left_behind():
            for tab in tabs:
                self._workspace.show(tab)
            if shown.is_disposable or shown.path in {tab.path for tab in tabs} - {None}:
                self._workspace.close(shown)
            elif shown.path:
                self._workspace.show(shown)
            documents = count(len(tabs), "document")
            self._workspace.said.emit(f"Recovered {documents} with unsaved edits.")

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
        try:
            data = write_document(self._workspace.tab.document)
        except InputError as refusal:
            self.complain("Cannot save", f"{refusal}, with its GPU runs")
            return False
        if not self.write(path, data):
            return False
        self._workspace.note_saved(path := path.absolute())
        self.preferences.note_recent(path)
        self._watch(path)
        return True

    def write(self, path: Path, data: bytes) -> bool:
        if problem := write_atomically(path, data):
            self.complain("Cannot save", problem)
        else:
            self._workspace.said.emit(f"Saved {path}")
        return problem is None

    def ask_where(self, title: str, suffix: str, kind: str) -> Path | None:
        tab = self._workspace.tab
        start = Path(self._folder(), (tab.path.stem if tab.path else "layout") + suffix)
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
            self._keep()
            self._workspace.close(tab)

    def close_all(self) -> bool:
        if not all(map(self._may_drop, list(self._workspace.tabs))):
            return False
        self._keep()
        self._keeping.stop()
        self._recovery.keep([])
        return True

    def complain(self, title: str, text: str) -> None:
        box = self._box(title, sentence(text))
        box.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        box.open()

    def _may_drop(self, tab: Tab) -> bool:
        if not tab.is_unsaved:
            return True
        self._workspace.show(tab)
        box = self._box("Unsaved edits", f"{tab.name} has edits that are not saved.")
        save = box.addButton("&Save", QMessageBox.ButtonRole.AcceptRole)
        discard = box.addButton("&Discard", QMessageBox.ButtonRole.DestructiveRole)
        box.addButton("Cancel", QMessageBox.ButtonRole.RejectRole)
        box.exec()
        return box.clickedButton() is discard or (box.clickedButton() is save and self.save())

    def _may_replace(self, path: Path) -> bool:
        if not os.path.lexists(path):
            return True
        box = self._box("Replace the file?", f"{path.name} already exists.")
        replace = box.addButton("&Replace", QMessageBox.ButtonRole.DestructiveRole)
        box.addButton("Cancel", QMessageBox.ButtonRole.RejectRole)
        box.exec()
        return box.clickedButton() is replace

    def _watch(self, path: Path | None) -> None:
        """Only the tab on show is watched; another is looked at when its turn comes."""
        if watched := self._watcher.files() + self._watcher.directories():
            self._watcher.removePaths(watched)
        if path:
            # The folder too, since many editors save by replacing the file.
            self._watcher.addPath(str(path.parent))
            self._look_soon()

    def _look_soon(self) -> None:
        self._quiet.start()

    def _look_at_the_file(self) -> None:
        if (path := self._workspace.tab.path) and path.is_file():
            if str(path) not in self._watcher.files():
                self._watcher.addPath(str(path))
            with suppress(InputError):  # half written; there will be another change
                self._workspace.note_on_disk(open_document(str(path)))

    def _keep(self) -> None:
        tabs = self._workspace.tabs
        for tab in tabs:
            if tab.path and not tab.own_path:
                self.preferences.remember(tab.path, tab.document)
        if not self._recovery.keep([tab for tab in tabs if tab.is_unsaved]):
            self._workspace.said.emit(f"Cannot keep a recovery copy in {self.preferences.folder}")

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

    def _box(self, title: str, text: str) -> QMessageBox:
        box = QMessageBox(QMessageBox.Icon.Warning, title, text, parent=self._window)
        box.setTextFormat(Qt.TextFormat.PlainText)
        return box
