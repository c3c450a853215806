"""The dock that answers about what is pointed at or pinned, and takes questions."""

from collections.abc import Callable

from PySide6.QtWidgets import QLineEdit

from cktile_engine.findings import InputError
from cktile_viz.describe import Rows
from cktile_viz.inspector import Link, Words, answer
from cktile_viz.picks import DimPick, Pick, parse_pick
from cktile_viz.qt.state.snapshot import News, Snapshot
from cktile_viz.qt.state.workspace import Workspace
from cktile_viz.qt.widgets import theme
from cktile_viz.qt.widgets.controls import Panel, TextPane, pack
from cktile_viz.qt.widgets.markup import coloured, complaint, html_table

_HINT = "Point at a cell, a ruler, a chip or a name in the source. Click to pin it."


class InspectorPanel(Panel):
    def __init__(self, workspace: Workspace, more: Callable[[Pick], Rows]) -> None:
        super().__init__("Inspector", workspace, scrolls=False)
        self._selection = workspace.selection
        self._more = more
        self.question = QLineEdit(placeholderText="10, 43   or   wave 1 lane 21   or   r3")
        self.question.setToolTip(
            "An element, a dim's name, or any of wave, lane, thread, register and access (Ctrl+G)"
        )
        self.text = TextPane()
        self.question.setStyleSheet("margin: 0 10px 5px 10px;")
        pack(self.body, self.question, self.text)
        self.question.returnPressed.connect(self._ask)
        self.text.link_chosen.connect(self._selection.pin)
        self._selection.moved.connect(self.redraw)
        self._selection.turned.connect(self.redraw)  # the views add to its answer

    def take_question(self) -> None:
        self.reveal(self.question)
        self.question.selectAll()

    def _ask(self) -> None:
        layout, text = self._workspace.snapshot.layout, self.question.text()
        try:
            pick = parse_pick(text, layout) if layout and text.strip() else None
        except InputError as refusal:
            self.text.setText(complaint(refusal))
            return
        self._selection.hover(None)
        self._selection.pin(pick)

    def draw(self, snapshot: Snapshot) -> None:
        if News.TAB in snapshot.news:
            self.question.clear()  # it was about the other tab's layout
        layout, pick = snapshot.layout, self._selection.shown
        if layout is None or pick is None:
            self.heading.setText("INSPECTOR")
            self.text.setText(coloured(_HINT, theme.active.muted))
            return
        pin = ", pinned" if pick == self._selection.pinned else ""
        self.heading.setText(f"INSPECTOR  {pick.title(layout)}{pin}")
        rows = answer(layout, pick)
        rows[1:1] = ((title, [text]) for title, text in self._more(pick))
        self.text.setText(html_table((title, self._markup(words)) for title, words in rows))

    def _markup(self, words: Words) -> str:
        return "".join(self._link(w) if isinstance(w, Link) else coloured(w) for w in words)

    def _link(self, words: Link) -> str:
        layout, colour = self._workspace.snapshot.layout, theme.active.link
        if layout and isinstance(words.pick, DimPick):
            colour = theme.active.roles[layout.encoding.dims[words.pick.dim].role]
        return self.text.link(words.text, words.pick, colour)
