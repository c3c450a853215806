"""Qt counts text in UTF-16 units and Python in characters; they differ after an emoji."""

from PySide6.QtGui import QTextCursor, QTextDocument

from cktile_engine.findings import Span


def utf16_length(text: str) -> int:
    return len(text) if text.isascii() else len(text.encode("utf-16-le", "surrogatepass")) // 2


def cursor_over(document: QTextDocument, source: str, span: Span) -> QTextCursor:
    cursor, last = QTextCursor(document), document.characterCount() - 1
    cursor.setPosition(min(utf16_length(source[: span.start]), last))
    cursor.setPosition(min(utf16_length(source[: span.end]), last), QTextCursor.MoveMode.KeepAnchor)
    return cursor


def index_of(source: str, position: int) -> int:
    if source.isascii():
        return position
    units = source.encode("utf-16-le", "surrogatepass")[: 2 * position]
    return len(units.decode("utf-16-le", "surrogatepass"))
