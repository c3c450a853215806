"""Choosing an example layout."""

from PySide6.QtCore import QSize, Qt, Signal
from PySide6.QtGui import QIcon
from PySide6.QtWidgets import QDialog, QListWidget, QListWidgetItem, QVBoxLayout, QWidget

from cktile_engine.document import resolve
from cktile_viz.gallery import PREFIX, SECTIONS, gallery_document
from cktile_viz.qt.heatmap.export import thumbnail
from cktile_viz.qt.widgets import theme

_THUMBNAIL = QSize(72, 44)
_NAME = Qt.ItemDataRole.UserRole


class GalleryDialog(QDialog):
    chosen = Signal(str)  # as FILE would name it

    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle("Gallery")
        self.resize(780, min(720, parent.height() - 60))
        self.list = QListWidget()
        self.list.setIconSize(_THUMBNAIL)
        self.list.setWordWrap(True)
        for section, names in SECTIONS.items():
            heading = QListWidgetItem(section.upper(), self.list)
            heading.setFlags(Qt.ItemFlag.NoItemFlags)
            heading.setFont(theme.text_font(11))
            for name in names:
                document = gallery_document(name)
                layout = resolve(document).layout
                assert layout is not None
                pixmap = thumbnail(layout, _THUMBNAIL)
                icon = QIcon(pixmap)
                icon.addPixmap(pixmap, QIcon.Mode.Selected)  # or the selection would tint it
                item = QListWidgetItem(icon, f"{document.title}\n{document.about}", self.list)
                item.setData(_NAME, PREFIX + name)
        self.list.setCurrentRow(1)
        self.list.itemClicked.connect(self._choose)
        self.list.itemActivated.connect(self._choose)
        QVBoxLayout(self).addWidget(self.list)

    def _choose(self, item: QListWidgetItem) -> None:
        if self.isVisible() and (name := item.data(_NAME)):
            self.accept()
            self.chosen.emit(name)
