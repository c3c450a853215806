"""Starting a layout from a tile's shape or the catalogue, or a whole GEMM's data path."""

from contextlib import suppress

from msgspec.structs import replace
from PySide6.QtCore import QSize, Qt, Signal
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import (
    QCheckBox,
    QComboBox,
    QDialog,
    QFormLayout,
    QHBoxLayout,
    QLabel,
    QLineEdit,
    QVBoxLayout,
    QWidget,
)

from cktile_engine.catalogue.patterns import Raking
from cktile_engine.catalogue.warp_gemms import WARP_GEMM_NAMES, locate_warp_gemm
from cktile_engine.document import Document, resolve, resolve_path
from cktile_engine.editing import starters
from cktile_engine.editing.gemm_operands import TensorOrder
from cktile_engine.editing.gemm_path import gemm_path
from cktile_engine.editing.path_fitting import warp_gemms_for
from cktile_engine.findings import InputError
from cktile_engine.hardware.dtypes import DTYPES
from cktile_engine.hardware.targets import TARGETS, USUAL_BLOCK_THREADS
from cktile_engine.layout import Settings
from cktile_engine.wording import whole_number, whole_numbers
from cktile_viz import describe
from cktile_viz.qt.heatmap.export import thumbnail
from cktile_viz.qt.path.preview import PathPreview
from cktile_viz.qt.widgets.controls import (
    NARROW,
    cancel_or,
    drop_down,
    pack,
    rich_label,
)
from cktile_viz.qt.widgets.gemm_search import GemmSearch, first_gemm_for, gemm_meant
from cktile_viz.qt.widgets.markup import complaint, table

_SHAPE, _WARP_GEMM = "a coalesced load", "a warp GEMM's operand"
_GEMM_PATH = "a whole GEMM, from the loads to the store"
_PATTERNS = {f"CK's {raking.replace('_', '-')} pattern": raking for raking in Raking}
_ORDERS = {"row-major": TensorOrder.ROW_MAJOR, "column-major": TensorOrder.COLUMN_MAJOR}
_SCALES = {"for types under 8 bits": None, "yes": True, "no": False}
_PREVIEW = QSize(240, 200)
_SUMMARY_ROWS = 6
_USUAL_DEPTH = 32


class NewLayoutDialog(QDialog):
    made = Signal(object)  # a Document

    def __init__(self, parent: QWidget, settings: Settings) -> None:
        super().__init__(parent)
        self.setWindowTitle("New")
        self._document: Document | None = None
        self._form = QFormLayout()
        self.kind = self._choice("Start from", [_SHAPE, *_PATTERNS, _WARP_GEMM, _GEMM_PATH], _SHAPE)
        self.lengths = self._field("Tile", "128 x 64")
        self.block = self._field("Tile, M × N × K", "256 x 128 x 32")
        self.waves = self._field("Waves, M × N", "2 x 2")
        self.dtype = self._choice("Type", list(DTYPES), settings.dtype)
        self.threads = self._field("Block size", "")
        self.gemm = self._choice("Warp GEMM", list(WARP_GEMM_NAMES), first_gemm_for(settings.dtype))
        self.orders = [
            self._choice(f"Tensor {x}", list(_ORDERS), usual)
            for x, usual in zip("AB", _ORDERS, strict=True)
        ]
        self.loads = self._choice("Loads", ["through registers", "directly to LDS"], "")
        self.scales = self._choice("MX scales", list(_SCALES), "")
        self.operand = self._choice("Operand", ["A", "B", "C"], "A")
        self.target = self._choice("Target", list(TARGETS), settings.target)
        GemmSearch(self.gemm)
        self.picture, self.verdict = QLabel(), rich_label()
        self.picture.setFixedSize(_PREVIEW)
        self.verdict.setAlignment(Qt.AlignmentFlag.AlignTop)
        self.verdict.setMinimumHeight(124)
        self.path = PathPreview()
        self.cures = QCheckBox("Cure its bank conflicts. A cured buffer fits only these sizes.")
        buttons, self._create = cancel_or(self, "Create", self._finish)
        top = pack(QHBoxLayout(), self._form, self.picture, grows=self._form)
        pack(QVBoxLayout(self), top, self.verdict, self.path, self.cures, buttons, grows=self.path)
        self.setMinimumWidth(760)
        for box in (self.kind, self.dtype, self.target):
            box.activated.connect(self._fit_warp_gemm)
        self.gemm.currentTextChanged.connect(self._deepen)
        self._preview()
        self.lengths.setFocus()
        self.lengths.selectAll()

    def start_from_the_catalogue(self) -> None:
        self.kind.removeItem(self.kind.findText(_GEMM_PATH))
        self.kind.setCurrentText(_WARP_GEMM)
        self.gemm.setFocus()

    def resizeEvent(self, event: QResizeEvent) -> None:
        """A GEMM has more fields than a layout, and they must not push the buttons off screen."""
        below = self.frameGeometry().bottom() - self.screen().availableGeometry().bottom()
        if self.isVisible() and below > 0:
            self.move(self.x(), max(self.y() - below, 0))

    def _choice(self, title: str, items: list[str], current: str) -> QComboBox:
        box = drop_down(items, width=NARROW)
        box.setCurrentText(current)
        box.currentTextChanged.connect(self._preview)
        self._form.addRow(title, box)
        return box

    def _field(self, title: str, text: str) -> QLineEdit:
        field = QLineEdit(text)
        field.textChanged.connect(self._preview)
        self._form.addRow(title, field)
        return field

    def _build(self) -> Document:
        kind, dtype, target = (box.currentText() for box in (self.kind, self.dtype, self.target))
        if kind == _WARP_GEMM:
            name, operand = gemm_meant(self.gemm), self.operand.currentText()
            made = starters.catalogue_layout(name, operand, target)
            return replace(made, title=f"{operand} of {name.removeprefix('WarpGemm')}")
        if kind == _GEMM_PATH:
            tile = whole_numbers("the tile's lengths", self.block.text())
            waves = whole_numbers("the waves", self.waves.text())
            return gemm_path(
                tile,
                waves,
                gemm_meant(self.gemm),
                target,
                dtype,
                orders=[_ORDERS[box.currentText()] for box in self.orders],
                direct=self.loads.currentIndex() == 1,
                scales=_SCALES[self.scales.currentText()],
            )
        lengths = whole_numbers("the tile's lengths", self.lengths.text())
        typed = self.threads.text().strip()
        threads = whole_number("the block size", typed) if typed else None
        if kind == _SHAPE:
            return starters.new_layout(lengths, dtype, threads, target)
        threads = USUAL_BLOCK_THREADS if threads is None else threads
        return starters.pattern_layout(_PATTERNS[kind], lengths, dtype, threads, target)

    def _fit_warp_gemm(self) -> None:
        """A GEMM path gets the most usual warp GEMM for its type, and a target that has one."""
        dtype, is_a_path = self.dtype.currentText(), self.kind.currentText() == _GEMM_PATH
        if is_a_path and self.sender() is not self.target:  # fp4, say, needs gfx950
            targets = self.target.currentText(), *TARGETS
            self.target.setCurrentText(
                next((t for t in targets if warp_gemms_for(dtype, t)), targets[0])
            )
        usable = warp_gemms_for(dtype, self.target.currentText())
        is_kept = self.sender() is not self.kind and self.gemm.currentText() in usable
        if is_a_path and usable and not is_kept:
            self.gemm.setCurrentText(usable[0])

    def _deepen(self) -> None:
        """An fp4 instruction is deeper than the usual tile, so K grows unless the user typed it."""
        with suppress(InputError):
            gemm, _ = locate_warp_gemm(self.gemm.currentText(), self.target.currentText())
            if not self.block.isModified():
                depth = max(gemm.operand("A").x_lengths[1], _USUAL_DEPTH)
                self.block.setText(f"256 x 128 x {depth}")

    def _preview(self) -> None:
        kind, of_tile = self.kind.currentText(), (self.lengths, self.dtype, self.threads)
        of_path = (
            self.block,
            self.waves,
            self.dtype,
            self.gemm,
            *self.orders,
            self.loads,
            self.scales,
        )
        asked = {_WARP_GEMM: (self.gemm, self.operand), _GEMM_PATH: of_path}.get(kind, of_tile)
        usual = "the best for this tile" if kind == _SHAPE else str(USUAL_BLOCK_THREADS)
        self.threads.setPlaceholderText(usual)
        for field in (*of_tile, *of_path, self.operand):
            self._form.setRowVisible(field, field in asked)
        for widget in (self.picture, self.verdict, self.path, self.cures):
            widget.setVisible((widget in (self.path, self.cures)) == (kind == _GEMM_PATH))
        try:
            self._document = self._build()
        except InputError as refusal:
            self._document = None
            self.picture.clear()
            self.verdict.setText(complaint(refusal))
            self.path.refuse(refusal)
        if self._document and self._document.stages:
            self.path.show_path(resolve_path(self._document))
        elif self._document and (layout := resolve(self._document).layout):
            self.picture.setPixmap(thumbnail(layout, _PREVIEW))
            self.verdict.setText(table(describe.summary_rows(layout)[:_SUMMARY_ROWS]))
        self._create.setEnabled(self._document is not None)

    def _finish(self) -> None:
        from cktile_engine.search.solve import (
            with_conflicts_cured,
        )  # the start does not wait for it

        document = self._document
        if document and document.stages and self.cures.isChecked():
            self.setCursor(Qt.CursorShape.WaitCursor)
            document = with_conflicts_cured(document)
            self.unsetCursor()
        self.accept()
        self.made.emit(document)
