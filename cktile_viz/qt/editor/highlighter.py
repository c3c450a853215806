"""C++ colouring, with each dim's name in the colour of its owner."""

from collections.abc import Mapping

from pygments.lexers.c_cpp import CppLexer
from pygments.token import Comment, Keyword, Name, Number, String
from PySide6.QtGui import QColor, QSyntaxHighlighter, QTextDocument

from cktile_engine.tile.encoding import Role
from cktile_viz.qt import theme
from cktile_viz.qt.editor.positions import utf16_length

_IN_COMMENT = 1
_LONGEST_LINE = 1000
_SCAFFOLDING = ("index_t", "sequence", "tuple", "tile_distribution_encoding", "number", "ck_tile")
_COLOURS = (
    (Comment, theme.FAINT),
    (Keyword, theme.KEYWORD),
    (String, "#d9b38c"),
    (Number, "#f0d9b5"),
)


class Highlighter(QSyntaxHighlighter):
    def __init__(self, document: QTextDocument) -> None:
        super().__init__(document)
        self._lexer = CppLexer()
        self._roles: Mapping[str, Role] = {}

    def set_roles(self, roles: Mapping[str, Role]) -> None:
        changed = {name for name, _ in self._roles.items() ^ roles.items()}
        self._roles = roles
        block = self.document().begin()
        while changed and block.isValid():
            if any(name in block.text() for name in changed):
                self.rehighlightBlock(block)
            block = block.next()

    def highlightBlock(self, text: str) -> None:
        # Lines are lexed one at a time, so a comment that is still open is opened again.
        opener = "/*" if self.previousBlockState() == _IN_COMMENT else ""
        at, state = -len(opener), 0
        line = f"{opener}{text[:_LONGEST_LINE]}\n"
        for _, kind, word in self._lexer.get_tokens_unprocessed(line, ("root", "statement")):
            colour = next((colour for family, colour in _COLOURS if kind in family), None)
            if kind in Name and word in self._roles:
                colour = theme.ROLE[self._roles[word]]
            elif kind in Name and word in _SCAFFOLDING:
                colour = theme.KEYWORD
            if colour:
                self.setFormat(max(at, 0), utf16_length(word) + min(at, 0), QColor(colour))
            at += utf16_length(word)
            if kind in Comment.Multiline and not word.endswith("*/"):
                state = _IN_COMMENT
        self.setCurrentBlockState(state)
