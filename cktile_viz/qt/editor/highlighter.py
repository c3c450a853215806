"""C++ colouring, with each dim's name in the colour of its owner."""

import re
import sys
from collections.abc import Mapping

from PySide6.QtGui import QColor, QSyntaxHighlighter, QTextDocument

from cktile_engine.tile.encoding import Role
from cktile_viz.qt import theme
from cktile_viz.qt.editor.positions import utf16_length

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
                start, end = (utf16_length(line[len(opener) : at]) for at in word.span())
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
