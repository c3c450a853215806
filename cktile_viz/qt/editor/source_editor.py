"""The text itself: line numbers, findings underlined in place, and values beside definitions."""

from collections.abc import Iterator
from html import escape

from PySide6.QtCore import QEvent, QPointF, QRect, QRectF, Qt, Signal
from PySide6.QtGui import (
    QColor,
    QHelpEvent,
    QKeyEvent,
    QKeySequence,
    QPainter,
    QPaintEvent,
    QResizeEvent,
    QTextBlock,
    QTextCharFormat,
)
from PySide6.QtWidgets import QPlainTextEdit, QTextEdit, QToolTip, QWidget

from cktile_engine.cpp.parameters import ASKS_FOR_A_VALUE
from cktile_engine.document import Resolution
from cktile_engine.findings import Finding, Severity, Span
from cktile_engine.tile.encoding import sourced
from cktile_viz.qt import theme
from cktile_viz.qt.editor.highlighter import Highlighter
from cktile_viz.qt.editor.positions import cursor_over

_INDENT = "    "


def _common_length(first: str, second: str) -> int:
    differences = (i for i, (a, b) in enumerate(zip(first, second, strict=False)) if a != b)
    return next(differences, min(len(first), len(second)))


class _Gutter(QWidget):
    def __init__(self, editor: "SourceEditor") -> None:
        super().__init__(editor)
        self._editor = editor

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            self._editor.paint_gutter(painter, self.width())


class SourceEditor(QPlainTextEdit):
    edited = Signal(str)

    def __init__(self) -> None:
        super().__init__()
        self._source = ""
        self._is_following = False
        self._underlined: list[tuple[QTextEdit.ExtraSelection, Finding]] = []
        self._line_severities: dict[int, Severity] = {}
        self._line_values: dict[int, list[int]] = {}
        self._highlighter = Highlighter(self.document())
        self._gutter = _Gutter(self)
        self.setFont(theme.mono_font())
        self.setLineWrapMode(QPlainTextEdit.LineWrapMode.NoWrap)
        self.setTabStopDistance(self.fontMetrics().horizontalAdvance(_INDENT))
        self.setUndoRedoEnabled(False)  # the workspace's one stack covers the text too
        self.setPlaceholderText("Paste a tile_distribution_encoding, or a policy function.")
        self.textChanged.connect(self._text_changed)
        self.blockCountChanged.connect(self._place_gutter)
        self.updateRequest.connect(self._repaint_gutter)
        self._place_gutter()

    def show_resolution(self, resolution: Resolution) -> None:
        self._follow(resolution.document.source)
        elsewhere = (
            finding
            for entry in resolution.reading.entries
            for finding in entry.findings
            if finding.severity is Severity.ERROR and finding.code not in ASKS_FOR_A_VALUE
        )
        findings = dict.fromkeys([*resolution.findings, *elsewhere])
        placed = [f for f in findings if f.span and f.severity is not Severity.NOTE]
        self._underlined = [(self._underline(finding), finding) for finding in placed]
        self.setExtraSelections([selection for selection, _ in reversed(self._underlined)])
        self._line_severities = {
            finding.span.line_in(self._source): finding.severity
            for finding in reversed(placed)
            if finding.span
        }
        self._line_values = {}
        entry = resolution.entry
        for span, value in sorted(entry.constants.items()) if entry else ():
            line = Span(span.end, span.end).line_in(self._source)
            self._line_values.setdefault(line, []).append(value)
        if resolution.layout:
            encoding = resolution.layout.encoding
            lengths = (sourced(length) for lengths in encoding.rhs for length in lengths)
            named = zip(lengths, encoding.dims.values(), strict=True)
            self._highlighter.set_roles({n.name: dim.role for n, dim in named if n.name})
        self.viewport().update()
        self._gutter.update()

    def select(self, span: Span) -> None:
        self.setTextCursor(cursor_over(self.document(), self._source, span))
        self.ensureCursorVisible()

    def show_place(self, span: Span) -> None:
        self.select(Span(span.start, span.start))
        self.centerCursor()
        self.horizontalScrollBar().setValue(0)

    def paint_gutter(self, painter: QPainter, width: int) -> None:
        painter.fillRect(self._gutter.rect(), QColor(theme.PANEL))
        painter.setFont(self.font())
        for block, area in self._visible_blocks():
            severity = self._line_severities.get(block.blockNumber() + 1)
            painter.setPen(QColor(theme.SEVERITY[severity] if severity else theme.FAINT))
            number = QRectF(0, area.top(), width - 6, area.height())
            painter.drawText(number, Qt.AlignmentFlag.AlignRight, str(block.blockNumber() + 1))
            if severity:
                painter.fillRect(QRectF(2, area.top(), 3, area.height()), painter.pen().color())

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        with QPainter(self.viewport()) as painter:
            painter.setPen(QColor(theme.MUTED))
            painter.setFont(theme.mono_font(11))
            for block, area in self._visible_blocks():
                if values := self._line_values.get(block.blockNumber() + 1):
                    line = block.layout().lineAt(0)
                    end = area.topLeft() + QPointF(line.naturalTextWidth() + 10, line.ascent())
                    painter.drawText(end, f"= {', '.join(map(str, values))}")

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._place_gutter()

    def event(self, event: QEvent) -> bool:
        if isinstance(event, QKeyEvent) and event.type() is QEvent.Type.ShortcutOverride:
            keys = QKeySequence.StandardKey
            if event.matches(keys.Undo) or event.matches(keys.Redo):
                return False  # the window's actions take these
        return super().event(event)

    def viewportEvent(self, event: QEvent) -> bool:
        if not (isinstance(event, QHelpEvent) and event.type() is QEvent.Type.ToolTip):
            return super().viewportEvent(event)
        at = self.cursorForPosition(event.pos()).position()
        messages = [
            escape(finding.message)
            for selection, finding in self._underlined
            if selection.cursor.selectionStart() <= at <= selection.cursor.selectionEnd()
        ]
        QToolTip.showText(event.globalPos(), "".join(f"<p>{each}</p>" for each in messages), self)
        return True

    def keyPressEvent(self, event: QKeyEvent) -> None:
        cursor = self.textCursor()
        if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            before = cursor.block().text()[: cursor.positionInBlock()]
            self.insertPlainText("\n" + before[: len(before) - len(before.lstrip())])
        elif event.key() == Qt.Key.Key_Tab and not cursor.hasSelection():
            self.insertPlainText(_INDENT)
        elif event.key() == Qt.Key.Key_Tab:
            self.focusNextChild()
        else:
            super().keyPressEvent(event)

    def _follow(self, source: str) -> None:
        """Replaces only what differs, so that undo leaves the cursor at the change."""
        old, self._source = self._source, source
        if old == source:
            return
        same = _common_length(old, source)
        kept = _common_length(old[same:][::-1], source[same:][::-1])
        cursor = cursor_over(self.document(), old, Span(same, len(old) - kept))
        self._is_following = True
        cursor.insertText(source[same : len(source) - kept])
        self._is_following = False
        self.setTextCursor(cursor)

    def _text_changed(self) -> None:
        # Colouring the text also counts as changing it.
        if not self._is_following and (text := self.toPlainText()) != self._plain(self._source):
            self._source = text
            self.edited.emit(text)

    @staticmethod
    def _plain(source: str) -> str:
        """The text as Qt gives it back."""
        return (
            source
            if source.isascii()
            else source.translate({0xA0: " ", 0x2028: "\n", 0x2029: "\n"})
        )

    def _underline(self, finding: Finding) -> QTextEdit.ExtraSelection:
        assert finding.span is not None
        colour = QColor(theme.SEVERITY[finding.severity])
        selection = QTextEdit.ExtraSelection()
        selection.cursor = cursor_over(self.document(), self._source, finding.span)
        selection.format.setUnderlineStyle(QTextCharFormat.UnderlineStyle.WaveUnderline)
        selection.format.setUnderlineColor(colour)
        colour.setAlpha(48)
        selection.format.setBackground(colour)
        return selection

    def _visible_blocks(self) -> Iterator[tuple[QTextBlock, QRectF]]:
        block = self.firstVisibleBlock()
        while block.isValid():
            area = self.blockBoundingGeometry(block).translated(self.contentOffset())
            if area.top() > self.viewport().height():
                return
            yield block, area
            block = block.next()

    def _place_gutter(self) -> None:
        digits = max(len(str(self.blockCount())), 2)
        width = self.fontMetrics().horizontalAdvance("9" * digits) + 14
        self.setViewportMargins(width, 0, 0, 0)
        self._gutter.setGeometry(QRect(0, 0, width, self.height()))

    def _repaint_gutter(self) -> None:
        self._gutter.update()
