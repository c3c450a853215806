"""Opening and saving, and not closing on unsaved text."""

from pathlib import Path

from PySide6.QtCore import QObject, QSaveFile, Qt, Signal
from PySide6.QtWidgets import QFileDialog, QMessageBox, QWidget

from cktile_engine.document import SUFFIX, write_document
from cktile_engine.findings import InputError
from cktile_viz.gallery import PREFIX
from cktile_viz.qt.gallery_dialog import GalleryDialog
from cktile_viz.qt.workspace import Workspace
from cktile_viz.sources import open_document

_READABLE = "Layouts (*.hpp *.h *.cpp *.hip *.inc *.txt *.cktile *.json);;All files (*)"


class Files(QObject):
    opened = Signal()
    said = Signal(str)

    def __init__(self, window: QWidget, workspace: Workspace) -> None:
        super().__init__(window)
        self._window, self._workspace = window, workspace
        self._last_saved = f"layout{SUFFIX}"
        self.gallery: GalleryDialog | None = None

    def open(self, name: str) -> None:
        try:
            document = open_document(name)
        except InputError as refusal:
            self._box("Cannot open", str(refusal)).open()
            return
        self._workspace.open(document)
        self.opened.emit()
        self.said.emit(
            f"Opened {document.title or Path(name).name}. Undo brings back what was here."
        )

    def save(self, name: str) -> bool:
        document, file = self._workspace.document, QSaveFile(name)
        if file.open(QSaveFile.OpenModeFlag.WriteOnly):
            file.write(write_document(document))
            if file.commit():
                self._workspace.saved, self._last_saved = document, name
                self.said.emit(f"Saved {name}")
                return True
        self._box("Cannot save", f"cannot write {name}: {file.errorString()}").open()
        return False

    def ask_to_open(self) -> None:
        if name := QFileDialog.getOpenFileName(self._window, "Open", "", _READABLE)[0]:
            self.open(name)

    def ask_to_save(self) -> bool:
        dialog = QFileDialog(self._window, "Save", self._last_saved, f"Documents (*{SUFFIX})")
        dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
        dialog.setDefaultSuffix(SUFFIX)
        if not dialog.exec():
            return False
        # Under any other suffix it would replace a header, and would not open again.
        return self.save(dialog.selectedFiles()[0].removesuffix(SUFFIX) + SUFFIX)

    def show_gallery(self) -> None:
        if self.gallery is None:
            self.gallery = GalleryDialog(self._window)
            self.gallery.chosen.connect(self._open_example)
        self.gallery.open()

    def may_close(self) -> bool:
        if not self._workspace.has_unsaved_text:
            return True
        box = self._box("Unsaved edits", "The source has edits that are not saved.")
        save = box.addButton("&Save…", QMessageBox.ButtonRole.AcceptRole)
        discard = box.addButton("&Discard", QMessageBox.ButtonRole.DestructiveRole)
        box.addButton("Cancel", QMessageBox.ButtonRole.RejectRole)
        box.exec()
        return box.clickedButton() is discard or (
            box.clickedButton() is save and self.ask_to_save()
        )

    def _open_example(self, name: str) -> None:
        self.open(PREFIX + name)

    def _box(self, title: str, text: str) -> QMessageBox:
        box = QMessageBox(QMessageBox.Icon.Warning, title, text, parent=self._window)
        box.setTextFormat(Qt.TextFormat.PlainText)
        return box
