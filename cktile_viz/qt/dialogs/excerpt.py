"""A place in a captured kernel's own sources, with the compiler's values beside its constants."""

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QKeySequence, QShortcut
from PySide6.QtWidgets import QDialog, QHBoxLayout, QListWidget, QVBoxLayout, QWidget

from cktile_engine.document.captured import (
    Capture,
    CompiledStage,
    Frame,
    Maker,
    source_text,
)
from cktile_engine.findings import Span
from cktile_engine.reports.kernel import calls_text
from cktile_viz.qt.editor.code_edit import CodeEdit
from cktile_viz.qt.editor.find_bar import FindBar
from cktile_viz.qt.widgets.controls import button, pack, plain_label

_PLACE = Qt.ItemDataRole.UserRole


class ExcerptDialog(QDialog):
    def __init__(self, parent: QWidget, capture: Capture, facts: CompiledStage, at: Frame) -> None:
        super().__init__(parent)
        self.setWindowTitle("In the Kernel's Source")
        self.resize(QSize(1200, 680).boundedTo(parent.size()))
        self._capture, self._places = capture, list[Maker]()
        self.places, self.code, self.heading = QListWidget(), CodeEdit(), plain_label()
        self.code.setReadOnly(True)
        self.places.setFixedWidth(330)
        self.places.setSpacing(3)
        self.places.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        for title, maker in (("LAYOUT", facts.layout_from), ("BUFFER", facts.buffer_from)):
            self._add(title, [maker] if maker else [])
        for site in facts.sites:
            self._add(calls_text(site).upper().rstrip(","), list(map(Maker, site.stack)))
        self.find_bar = FindBar(self.code)
        QShortcut(QKeySequence.StandardKey.Find, self).activated.connect(self.find_bar.take_out)
        right = pack(QVBoxLayout(), self.heading, self.find_bar, self.code, grows=self.code)
        both = pack(QHBoxLayout(), self.places, right, grows=right)
        row = pack(QHBoxLayout(), None, button("Close", self.reject))
        pack(QVBoxLayout(self), both, row, grows=both)
        self.places.currentRowChanged.connect(self._show)
        rows = (row for row in range(self.places.count()) if (m := self._at(row)) and m.at == at)
        self.places.setCurrentRow(next(rows, 0))

    def showEvent(self, event: object) -> None:
        self._show(self.places.currentRow())  # only now has the text its height

    def _add(self, title: str, makers: list[Maker]) -> None:
        if makers:
            self.places.addItem(title)
            self.places.item(self.places.count() - 1).setFlags(Qt.ItemFlag.NoItemFlags)
        for each in makers:
            self.places.addItem(f"{each.at.function}\n{str(each.at).rpartition('/')[2]}")
            self.places.item(self.places.count() - 1).setData(_PLACE, len(self._places))
            self._places.append(each)

    def _at(self, row: int) -> Maker | None:
        index = self.places.item(row).data(_PLACE) if row >= 0 else None
        return None if index is None else self._places[index]

    def _show(self, row: int) -> None:
        if (place := self._at(row)) is None:
            return
        text = source_text(self._capture.path_of(place.at.file))
        is_moved = bool(self._capture.changed_files(only=place.at.file))
        remark = " has changed since the capture, so the line may have moved" * is_moved
        self.heading.setText(f"{place.at}{remark if text else ' is not on this machine'}")
        self.code.follow(text := with_values(text or "", place))
        start = sum(len(line) + 1 for line in text.split("\n")[: place.at.line - 1])
        start, end = min(start, len(text)), text.find("\n", start)
        self.code.show_place(Span(start, start))
        self.code.select(Span(max(end, start), start))


def with_values(source: str, maker: Maker) -> str:
    """Each of the function's constants gets its value as a comment, if its line still has it."""
    lines = source.split("\n")
    for (name, value), line in zip(maker.values.items(), maker.lines, strict=False):
        if 0 < line <= len(lines) and name in lines[line - 1]:
            lines[line - 1] += f"  // {name} = {value}"
    return "\n".join(lines)
