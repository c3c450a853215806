"""Code that is there to be read and copied."""

from PySide6.QtWidgets import QPlainTextEdit

from cktile_viz.qt import theme
from cktile_viz.qt.editor.highlighter import Highlighter


class CodePreview(QPlainTextEdit):
    def __init__(self, *, is_cpp: bool = True, wraps: bool = False) -> None:
        super().__init__(readOnly=True)
        self.setFont(theme.mono_font(12))
        if not wraps:
            self.setLineWrapMode(QPlainTextEdit.LineWrapMode.NoWrap)
        self._highlighter = Highlighter(self.document(), whole=True) if is_cpp else None
