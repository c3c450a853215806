"""Finding text in an editor. A colon and a number, as in `:527`, goes to that line."""

import re
from bisect import bisect_left
from itertools import islice

from PySide6.QtCore import QEvent, QObject, Qt
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QHBoxLayout, QLineEdit, QWidget

from cktile_engine.findings import Span
from cktile_viz.qt.editor.code_edit import CodeEdit, index_of
from cktile_viz.qt.widgets.controls import button, pack, plain_label

_MOST_MATCHES = 2000


class FindBar(QWidget):
    """Upper and lower case count as the same, unless the text has a capital."""

    def __init__(self, editor: CodeEdit) -> None:
        super().__init__()
        self._editor, self._matches = editor, list[Span]()
        self.field = QLineEdit(placeholderText="Find text, or a line as :120")
        self.field.setAccessibleName("Find")
        self.count = plain_label(muted=True)
        buttons = (
            button("↑", self.previous, "The previous match (Shift+Enter)"),
            button("↓", self.next, "The next match (Enter)"),
            button("✕", self.put_away, "Close (Esc)"),
        )
        row = QHBoxLayout(self)
        pack(row, self.field, self.count, *buttons, grows=self.field, margins=(7, 2, 7, 4))
        self.field.installEventFilter(self)
        self.field.textChanged.connect(self._search)
        editor.source_changed.connect(self._mark)
        self.hide()

    def take_out(self) -> None:
        """Shows the bar, with the editor's selected text if that lies within one line."""
        self.show()
        if (selected := self._editor.textCursor().selectedText()) and "\u2029" not in selected:
            self.field.setText(selected)
        self._mark()
        self.field.setFocus()
        self.field.selectAll()

    def put_away(self) -> None:
        self.hide()
        self._mark()
        self._editor.setFocus()

    def next(self) -> None:
        self._step(1)

    def previous(self) -> None:
        self._step(-1)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        keys = Qt.Key.Key_Escape, Qt.Key.Key_Return, Qt.Key.Key_Enter
        if not (isinstance(event, QKeyEvent) and event.key() in keys):
            return False
        event.accept()  # or Esc would be the window's shortcut, and Enter a dialog's
        if event.type() is QEvent.Type.KeyPress and event.key() == Qt.Key.Key_Escape:
            self.put_away()
        elif event.type() is QEvent.Type.KeyPress:
            self._step(-1 if event.modifiers() & Qt.KeyboardModifier.ShiftModifier else 1)
        return True

    def _search(self) -> None:
        self._mark()
        self._step(0)

    def _mark(self) -> None:
        text = "" if self.isHidden() else self.field.text()
        if not (text or self._matches or self.count.text()):
            return
        source, flags = self._editor.source, re.IGNORECASE if text.islower() else re.NOFLAG
        if line := re.fullmatch(r":(\d{1,9})", text):
            found = islice(re.finditer(r"(?m)^.*", source), max(int(line[1]) - 1, 0), int(line[1]))
        else:
            found = islice(re.finditer(re.escape(text), source, flags), _MOST_MATCHES * bool(text))
        self._matches = [Span(*each.span()) for each in found]
        self._editor.mark_matches(self._matches)
        self.count.setText(f"{self._total} found" if text else "")

    def _step(self, by: int) -> None:
        """Goes to a match. With `by` 0, a match that starts at the cursor counts as the next."""
        if self.isHidden():
            self.take_out()
        if not self._matches:
            return
        at = index_of(self._editor.source, self._editor.textCursor().selectionStart())
        index = bisect_left(self._matches, at + (by > 0), key=lambda each: each.start)
        index = (index - (by < 0)) % len(self._matches)
        self._editor.show_place(self._matches[index])
        self._editor.select(self._matches[index])
        self.count.setText(f"{index + 1} of {self._total}")

    @property
    def _total(self) -> str:
        return f"{len(self._matches)}{'+' * (len(self._matches) == _MOST_MATCHES)}"
