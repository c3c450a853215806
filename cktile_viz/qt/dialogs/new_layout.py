"""Starting a layout from a tile's shape, or from the catalogue."""

from msgspec.structs import replace
from PySide6.QtCore import QSize, Qt, Signal
from PySide6.QtWidgets import (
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
from cktile_engine.catalogue.warp_gemms import WARP_GEMM_NAMES
from cktile_engine.document import Document, resolve
from cktile_engine.editing import starters
from cktile_engine.findings import InputError
from cktile_engine.hardware.dtypes import DTYPES
from cktile_engine.hardware.targets import TARGETS
from cktile_engine.layout import Settings
from cktile_engine.wording import whole_number, whole_numbers
from cktile_viz import describe
from cktile_viz.qt.heatmap.export import thumbnail
from cktile_viz.qt.widgets.controls import NARROW, cancel_or, drop_down, pack, rich_label
from cktile_viz.qt.widgets.gemm_search import GemmSearch, first_gemm_for, matching_gemms
from cktile_viz.qt.widgets.markup import complaint, table

_SHAPE, _WARP_GEMM = "a coalesced load", "a warp GEMM's operand"
_PATTERNS = {f"CK's {raking.replace('_', '-')} pattern": raking for raking in Raking}
_PREVIEW = QSize(240, 200)
_SUMMARY_ROWS = 6


class NewLayoutDialog(QDialog):
    made = Signal(object)  # a Document

    def __init__(self, parent: QWidget, settings: Settings) -> None:
        super().__init__(parent)
        self.setWindowTitle("New Layout")
        self._document: Document | None = None
        self._form = QFormLayout()
        self.kind = self._choice("Start from", [_SHAPE, *_PATTERNS, _WARP_GEMM], _SHAPE)
        self.lengths = self._field("Tile", "128 x 64")
        self.dtype = self._choice("Type", list(DTYPES), settings.dtype)
        self.threads = self._field("Block size", "256")
        self.gemm = self._choice("Warp GEMM", list(WARP_GEMM_NAMES), first_gemm_for(settings.dtype))
        self.operand = self._choice("Operand", ["A", "B", "C"], "A")
        self.target = self._choice("Target", list(TARGETS), settings.target)
        GemmSearch(self.gemm)
        self.picture, self.verdict = QLabel(), rich_label()
        self.picture.setFixedSize(_PREVIEW)
        self.verdict.setAlignment(Qt.AlignmentFlag.AlignTop)
        self.verdict.setMinimumHeight(124)
        buttons, self._create = cancel_or(self, "Create", self._finish)
        top = pack(QHBoxLayout(), self._form, self.picture, grows=self._form)
        pack(QVBoxLayout(self), top, self.verdict, buttons, grows=self.verdict)
        self.setMinimumWidth(760)
        self._preview()
        self.lengths.setFocus()
        self.lengths.selectAll()

    def start_from_the_catalogue(self) -> None:
        self.kind.setCurrentText(_WARP_GEMM)
        self.gemm.setFocus()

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
            typed, operand = self.gemm.currentText(), self.operand.currentText()
            name = typed if typed in WARP_GEMM_NAMES else next(iter(matching_gemms(typed)), typed)
            made = starters.catalogue_layout(name, operand, target)
            return replace(made, title=f"{operand} of {name.removeprefix('WarpGemm')}")
        lengths = whole_numbers("the tile's lengths", self.lengths.text())
        threads = whole_number("the block size", self.threads.text())
        if kind == _SHAPE:
            return starters.new_layout(lengths, dtype, threads, target)
        return starters.pattern_layout(_PATTERNS[kind], lengths, dtype, threads, target)

    def _preview(self) -> None:
        is_gemm = self.kind.currentText() == _WARP_GEMM
        for field in (self.lengths, self.dtype, self.threads, self.gemm, self.operand):
            self._form.setRowVisible(field, is_gemm == (field in (self.gemm, self.operand)))
        try:
            self._document = self._build()
        except InputError as refusal:
            self._document = None
            self.picture.clear()
            self.verdict.setText(complaint(refusal))
        if self._document and (layout := resolve(self._document).layout):
            self.picture.setPixmap(thumbnail(layout, _PREVIEW))
            self.verdict.setText(table(describe.summary_rows(layout)[:_SUMMARY_ROWS]))
        self._create.setEnabled(self._document is not None)

    def _finish(self) -> None:
        self.accept()
        self.made.emit(self._document)
