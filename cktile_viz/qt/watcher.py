"""Following the open files as other programs change them."""

from contextlib import suppress

from msgspec.structs import replace
from PySide6.QtCore import QFileSystemWatcher, QObject, QTimer, Signal

from cktile_engine.document import Document
from cktile_engine.findings import InputError
from cktile_viz.qt.state.tab import Tab
from cktile_viz.qt.state.workspace import Workspace
from cktile_viz.sources import open_document

_QUIET_MILLISECONDS = 150  # an editor's save is several writes


class Watcher(QObject):
    said = Signal(str)

    def __init__(self, workspace: Workspace, parent: QObject) -> None:
        super().__init__(parent)
        self._workspace = workspace
        self._watcher = QFileSystemWatcher(self)
        self._quiet = QTimer(self, singleShot=True, interval=_QUIET_MILLISECONDS)
        self._quiet.timeout.connect(self._look)
        self._watcher.fileChanged.connect(self._wait)
        self._watcher.directoryChanged.connect(self._wait)
        workspace.switched.connect(self.watch)

    def watch(self) -> None:
        """Only the tab on show is watched; another is looked at when its turn comes."""
        if watched := self._watcher.files() + self._watcher.directories():
            self._watcher.removePaths(watched)
        if path := self._workspace.tab.path:
            # The folder too, since many editors save by replacing the file.
            self._watcher.addPath(str(path.parent))
            self._wait()

    def reload(self) -> None:
        tab = self._workspace.tab
        if tab.on_disk:
            self._accept(tab, tab.on_disk)
            self._workspace.reload(tab.saved)
            self._workspace.keep_runs(tab, tab.saved.runs)
            self.said.emit(f"Reloaded {tab.name}. Undo brings back what was here.")

    def keep_edits(self) -> None:
        tab = self._workspace.tab
        if tab.on_disk:
            self._accept(tab, tab.on_disk)
            self._workspace.changed.emit()

    @staticmethod
    def _accept(tab: Tab, newer: Document) -> None:
        tab.saved = newer if tab.own_path else replace(tab.document, source=newer.source)
        tab.on_disk = None

    def _wait(self) -> None:
        self._quiet.start()

    def _look(self) -> None:
        tab = self._workspace.tab
        if tab.path is None or not tab.path.is_file():
            return
        if str(tab.path) not in self._watcher.files():
            self._watcher.addPath(str(tab.path))
        with suppress(InputError):  # half written; there will be another change
            newer = open_document(str(tab.path))
            is_same = newer == tab.saved if tab.own_path else newer.source == tab.saved.source
            held, tab.on_disk = tab.on_disk, None if is_same else newer
            if tab.on_disk and not tab.is_unsaved:
                self.reload()
            elif tab.on_disk != held:
                self._workspace.changed.emit()
