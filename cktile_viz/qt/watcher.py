"""Following the open files as other programs change them."""

from contextlib import suppress

from msgspec.structs import replace
from PySide6.QtCore import QFileSystemWatcher, QObject, QTimer, Signal

from cktile_engine.document import Document
from cktile_engine.findings import InputError
from cktile_viz.qt.drafts import Draft
from cktile_viz.qt.workspace import Workspace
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
        """Only the draft on show is watched; another is looked at when its turn comes."""
        if watched := self._watcher.files() + self._watcher.directories():
            self._watcher.removePaths(watched)
        if path := self._workspace.draft.path:
            # The folder too, since many editors save by replacing the file.
            self._watcher.addPath(str(path.parent))
            self._wait()

    def reload(self) -> None:
        draft = self._workspace.draft
        if draft.on_disk:
            self._accept(draft, draft.on_disk)
            self._workspace.reload(draft.saved)
            self._workspace.keep_runs(draft, draft.saved.runs)
            self.said.emit(f"Reloaded {draft.name}. Undo brings back what was here.")

    def keep_edits(self) -> None:
        draft = self._workspace.draft
        if draft.on_disk:
            self._accept(draft, draft.on_disk)
            self._workspace.changed.emit()

    @staticmethod
    def _accept(draft: Draft, newer: Document) -> None:
        draft.saved = newer if draft.own_path else replace(draft.document, source=newer.source)
        draft.on_disk = None

    def _wait(self) -> None:
        self._quiet.start()

    def _look(self) -> None:
        draft = self._workspace.draft
        if draft.path is None or not draft.path.is_file():
            return
        if str(draft.path) not in self._watcher.files():
            self._watcher.addPath(str(draft.path))
        with suppress(InputError):  # half written; there will be another change
            newer = open_document(str(draft.path))
            is_same = newer == draft.saved if draft.own_path else newer.source == draft.saved.source
            held, draft.on_disk = draft.on_disk, None if is_same else newer
            if draft.on_disk and not draft.is_unsaved:
                self.reload()
            elif draft.on_disk != held:
                self._workspace.changed.emit()
