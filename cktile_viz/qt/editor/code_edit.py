"""C++ on the screen: its colouring, a preview, and an editor that is kept in step from outside."""

import re
import sys
from collections.abc import Iterable, Iterator, Mapping

from PySide6.QtCore import QEvent, QMimeData, QRect, QRectF, Qt, Signal
from PySide6.QtGui import (
    QColor,
    QKeyEvent,
    QKeySequence,
    QPainter,
    QPaintEvent,
    QResizeEvent,
    QSyntaxHighlighter,
    QTextBlock,
    QTextCursor,
    QTextDocument,
)
from PySide6.QtWidgets import QPlainTextEdit, QTextEdit, QWidget

from cktile_engine.findings import Span
from cktile_engine.tile.encoding import Role
from cktile_viz.qt.widgets import theme

_IN_COMMENT = 1
_LONGEST_LINE = 1000
_WORD = re.compile(
    r"""(?P<comment> //.* | /\*.*?\*/ | (?P<unclosed> /\*.* ) )
      | (?P<literal> "(?: \\. | [^"\\] )*+"? | \d[\w']* )
      | \#?\w+""",
    re.VERBOSE,
)
_KEYWORDS = re.compile(
    r"#\w+|auto|bool|class|const(expr)?|decltype|else|enum|false|for|if|inline|int|namespace|return"
    r"|sizeof|static(_assert|_cast)?|struct|template|true|type(def|name)|using|void"
    r"|ck_tile|CK_TILE_\w+|index_t|number|sequence|tile_distribution_encoding|tuple"
)
_INDENT = "    "
# Qt breaks a line at these and C++ does not, so the editor holds noncharacters in their place.
_BREAKS, _STAND_INS = "\u2028\u2029\ufdd0\ufdd1", "\ufde0\ufde1\ufde2\ufde3"
_TO_QT = str.maketrans(_BREAKS, _STAND_INS)
_FROM_QT = str.maketrans(_STAND_INS, _BREAKS)


def _source_in(raw: str) -> str:
    """From Qt's raw text, since its plain text turns a non-breaking space into a space."""
    text = raw.replace("\u2029", "\n")
    return text if text.isascii() else text.translate(_FROM_QT)


def _utf16_length(text: str) -> int:
    """Qt counts text in UTF-16 units and Python in characters; they differ after an emoji."""
    return len(text) if text.isascii() else len(text.encode("utf-16-le", "surrogatepass")) // 2


def cursor_over(document: QTextDocument, source: str, span: Span) -> QTextCursor:
    cursor, last = QTextCursor(document), document.characterCount() - 1
    start, end = (min(_utf16_length(source[:at]), last) for at in span)
    cursor.setPosition(start)
    cursor.setPosition(end, QTextCursor.MoveMode.KeepAnchor)
    return cursor


def index_of(source: str, position: int) -> int:
    if source.isascii():
        return position
    units = source.encode("utf-16-le", "surrogatepass")[: 2 * position]
    return len(units.decode("utf-16-le", "surrogatepass"))


class Highlighter(QSyntaxHighlighter):
    """Only the lines on show are coloured, so a long header costs no more than a short one."""

    def __init__(self, document: QTextDocument, *, whole: bool = False) -> None:
        super().__init__(document)
        self._roles: Mapping[str, Role] = {}
        self._theme = theme.active
        self._shown = range(sys.maxsize if whole else 0)
        self._fresh = range(0)
        document.blockCountChanged.connect(self._forget)

    def set_roles(self, roles: Mapping[str, Role]) -> None:
        if roles != self._roles or self._theme is not theme.active:
            self._roles, self._theme = roles, theme.active
            self._forget()

    def show_lines(self, lines: range) -> None:
        fresh, self._shown, self._fresh = self._fresh, lines, lines
        for number in lines:
            if number not in fresh:
                self.rehighlightBlock(self.document().findBlockByNumber(number))

    def highlightBlock(self, text: str) -> None:
        # Lines are read one at a time, so a comment that is still open is opened again.
        opener = "/*" if self.previousBlockState() == _IN_COMMENT else ""
        line, state = opener + text[:_LONGEST_LINE], 0
        is_shown = self.currentBlock().blockNumber() in self._shown
        for word in _WORD.finditer(line) if is_shown or "/*" in line else ():
            state = _IN_COMMENT if word["unclosed"] else 0
            if is_shown and (colour := self._colour(word)):
                start, end = (_utf16_length(line[len(opener) : at]) for at in word.span())
                self.setFormat(start, end - start, QColor(colour))
        self.setCurrentBlockState(state)

    def _colour(self, word: re.Match[str]) -> str | None:
        colours = theme.active
        if word["comment"] or word["literal"]:
            return colours.faint if word["comment"] else colours.literal
        if word[0] in self._roles:
            return colours.roles[self._roles[word[0]]]
        return colours.keyword if _KEYWORDS.fullmatch(word[0]) else None

    def _forget(self) -> None:
        self._fresh = range(0)


class CodePreview(QPlainTextEdit):
    """Code that is there to be read and copied."""

    def __init__(self, *, is_cpp: bool = True, wraps: bool = False) -> None:
        super().__init__(readOnly=True)
        self.setFont(theme.mono_font(12))
        if not wraps:
            self.setLineWrapMode(QPlainTextEdit.LineWrapMode.NoWrap)
        self._highlighter = Highlighter(self.document(), whole=True) if is_cpp else None


class _Gutter(QWidget):
    def __init__(self, editor: "CodeEdit") -> None:
        super().__init__(editor)
        self._editor = editor

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), QColor(theme.active.panel))
            painter.setFont(self._editor.font())
            metrics, faint = self._editor.fontMetrics(), QColor(theme.active.faint)
            right, digit, ascent = (
                self.width() - 6,
                metrics.horizontalAdvance("9"),
                metrics.ascent(),
            )
            for block, area in self._editor.visible_blocks():
                line = block.blockNumber() + 1
                colour = self._editor.colour_beside(line)
                painter.setPen(QColor(colour) if colour else faint)
                painter.drawText(
                    right - digit * len(str(line)), int(area.top()) + ascent, str(line)
                )
                if colour:
                    painter.fillRect(QRectF(2, area.top(), 3, area.height()), QColor(colour))


class CodeEdit(QPlainTextEdit):
    edited = Signal(str)
    source_changed = Signal()  # by the user or not

    def __init__(self) -> None:
        super().__init__()
        self.source = ""
        self._is_own_change = False
        self._marks, self._matches = (
            list[QTextEdit.ExtraSelection](),
            list[QTextEdit.ExtraSelection](),
        )
        self.highlighter = Highlighter(self.document())
        self.gutter = _Gutter(self)
        self.setFont(theme.mono_font(12))
        self.setLineWrapMode(QPlainTextEdit.LineWrapMode.NoWrap)
        self.setTabStopDistance(self.fontMetrics().horizontalAdvance(_INDENT))
        self.setUndoRedoEnabled(False)  # the workspace's one stack covers the text too
        self.textChanged.connect(self._text_changed)
        self.blockCountChanged.connect(self._place_gutter)
        self.verticalScrollBar().valueChanged.connect(self.colour_what_shows)
        self._place_gutter()

    def colour_beside(self, line: int) -> str | None:
        return None

    def wraps(self) -> bool:
        return self.lineWrapMode() is not QPlainTextEdit.LineWrapMode.NoWrap

    def toggle_wrapping(self) -> None:
        modes = QPlainTextEdit.LineWrapMode
        self.setLineWrapMode(modes.NoWrap if self.wraps() else modes.WidgetWidth)
        self.centerCursor()

    def follow(self, source: str) -> None:
        """Replaces only what differs, so that undo leaves the cursor at the change."""
        old, self.source = self.source, source
        if old == source:
            return
        same = _common_length(old, source)
        kept = _common_length(old[same:][::-1], source[same:][::-1])
        cursor = cursor_over(self.document(), old, Span(same, len(old) - kept))
        self._is_own_change = True
        cursor.insertText(source[same : len(source) - kept].translate(_TO_QT))
        self._is_own_change = False
        self.setTextCursor(cursor)
        self.source_changed.emit()

    def over(self, span: Span) -> QTextEdit.ExtraSelection:
        selection = QTextEdit.ExtraSelection()
        selection.cursor = cursor_over(self.document(), self.source, span)
        return selection

    def mark(self, marks: list[QTextEdit.ExtraSelection]) -> None:
        self._marks = marks
        self.setExtraSelections([*marks, *self._matches])

    def mark_matches(self, spans: Iterable[Span]) -> None:
        self._matches = list(map(self.over, spans))
        for match in self._matches:
            match.format.setBackground(theme.tint(theme.active.accent, 90))
        self.mark(self._marks)

    def colour_what_shows(self) -> None:
        first = self.firstVisibleBlock().blockNumber()
        last = first + self.viewport().height() // self.fontMetrics().height() + 2
        before, self._is_own_change = self._is_own_change, True
        self.highlighter.show_lines(range(first, min(last, self.blockCount())))
        self._is_own_change = before
        self.gutter.update()

    def select(self, span: Span) -> None:
        self.setTextCursor(cursor_over(self.document(), self.source, span))
        self.ensureCursorVisible()

    def show_place(self, span: Span) -> None:
        self.select(Span(span.start, span.start))
        self.centerCursor()
        indent = len(text := self.textCursor().block().text()) - len(text.lstrip())
        skipped = self.fontMetrics().horizontalAdvance(" " * min(indent - 4, 8))
        self.horizontalScrollBar().setValue(skipped)

    def visible_blocks(self) -> Iterator[tuple[QTextBlock, QRectF]]:
        block, offset, bottom = (
            self.firstVisibleBlock(),
            self.contentOffset(),
            self.viewport().height(),
        )
        while block.isValid():
            area = self.blockBoundingGeometry(block).translated(offset)
            if area.top() > bottom:
                return
            yield block, area
            block = block.next()

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._place_gutter()
        self.colour_what_shows()

    def canInsertFromMimeData(self, source: QMimeData) -> bool:
        return source.hasText() and not source.hasUrls()  # the window opens a dropped file

    def insertFromMimeData(self, source: QMimeData) -> None:
        if source.hasText():
            self.insertPlainText(source.text().translate(_TO_QT))
            self.ensureCursorVisible()

    def createMimeDataFromSelection(self) -> QMimeData:
        copied = super().createMimeDataFromSelection()
        text = _source_in(self.textCursor().selectedText())
        if not text.isascii() and copied.text() != text:
            copied.setText(text)
        return copied

    def event(self, event: QEvent) -> bool:
        if isinstance(event, QKeyEvent) and event.type() is QEvent.Type.ShortcutOverride:
            keys = QKeySequence.StandardKey
            if event.matches(keys.Undo) or event.matches(keys.Redo):
                return False  # the window's actions take these
        return super().event(event)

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

    def _text_changed(self) -> None:
        if self._is_own_change:  # colouring the text also counts as changing it
            return
        if (text := _source_in(self.document().toRawText())) != self.source:
            self.source = text
            self.source_changed.emit()
            self.edited.emit(text)

    def _place_gutter(self) -> None:
        digits = max(len(str(self.blockCount())), 2)
        width = self.fontMetrics().horizontalAdvance("9" * digits) + 14
        # Setting them lays the scroll bars out at once, and that may resize the text again.
        if width != self.viewportMargins().left():
            self.setViewportMargins(width, 0, 0, 0)
        self.gutter.setGeometry(QRect(0, 0, width, self.height()))


def _common_length(first: str, second: str) -> int:
    differences = (i for i, (a, b) in enumerate(zip(first, second, strict=False)) if a != b)
    return next(differences, min(len(first), len(second)))
