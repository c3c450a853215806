"""Choosing an example layout."""

from PySide6.QtCore import QSize, Qt, Signal
from PySide6.QtGui import QIcon, QPixmap
from PySide6.QtWidgets import QDialog, QListWidget, QListWidgetItem, QVBoxLayout, QWidget

from cktile_engine.document import Document, resolve
from cktile_viz.gallery import gallery_document, gallery_names
from cktile_viz.pictures.views import OwnerPicture
from cktile_viz.qt.heatmap.export import image_of

_THUMBNAIL = QSize(64, 44)


class GalleryDialog(QDialog):
    chosen = Signal(str)

    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle("Gallery")
        self.resize(760, 660)
        self._names = gallery_names()
        self.list = QListWidget()
        self.list.setIconSize(_THUMBNAIL)
        self.list.setWordWrap(True)
        for document in map(gallery_document, self._names):
            QListWidgetItem(_thumbnail(document), f"{document.title}\n{document.about}", self.list)
        self.list.setCurrentRow(0)
        self.list.itemClicked.connect(self._choose)
        self.list.itemActivated.connect(self._choose)
        QVBoxLayout(self).addWidget(self.list)

    def _choose(self, item: QListWidgetItem) -> None:
        self.accept()
        self.chosen.emit(self._names[self.list.row(item)])


def _thumbnail(document: Document) -> QIcon:
    layout = resolve(document).layout
    assert layout is not None
    image = image_of(OwnerPicture(layout).colours)
    pixmap = QPixmap.fromImage(image.scaled(_THUMBNAIL * 2, Qt.AspectRatioMode.IgnoreAspectRatio))
    icon = QIcon(pixmap)
    icon.addPixmap(pixmap, QIcon.Mode.Selected)  # or the selection would tint it
    return icon
