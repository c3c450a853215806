"""The dock that answers about what is pointed at or pinned, and takes questions."""

from collections.abc import Callable

from PySide6.QtWidgets import QLineEdit

from cktile_engine.findings import InputError, Tone
from cktile_engine.path.journey import Stop
from cktile_engine.wording import point
from cktile_viz.describe import Rows
from cktile_viz.inspector import Link, Words, answer, journey_rows
from cktile_viz.picks import DimPick, Pick, parse_pick
from cktile_viz.qt.state.snapshot import News, Snapshot
from cktile_viz.qt.state.workspace import Workspace
from cktile_viz.qt.widgets import theme
from cktile_viz.qt.widgets.controls import Panel, TextPane, pack
from cktile_viz.qt.widgets.markup import TONE_SIGNS, coloured, complaint, html_table

_HINT = "Point at a cell, a ruler, a chip or a name in the source. Click to pin it."
_GAP = '<p style="margin:0; font-size:5px">&nbsp;</p>'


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
        self.text.link_chosen.connect(self._follow_link)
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
        layout, pick, start = snapshot.layout, self._selection.shown, self._selection.start
        is_pinned = pick == self._selection.pinned
        stops = journey_rows(self._selection.journey, start) if start and is_pinned else ()
        parts = [html_table(rows)] if (rows := [self._stop(*each) for each in stops]) else []
        title = f"{point(start.element)} of {start.stage}, pinned" if start and parts else ""
        if layout and pick:
            title = pick.title(layout) + (", pinned" if is_pinned else "")
            own = answer(layout, pick)
            own[1:1] = ((key, [text]) for key, text in self._more(pick))
            parts.append(html_table((key, self._markup(words)) for key, words in own))
        self.heading.setText(f"INSPECTOR  {title}".strip())
        self.text.setText(_GAP.join(parts) or coloured(_HINT, theme.active.muted))

    def _stop(self, stop: Stop, words: str) -> tuple[str, str]:
        colours, stage = theme.active, stop.stage
        is_shown = stage is self._workspace.snapshot.stage
        colour = colours.bad if stop.is_wrong else colours.text if is_shown else colours.link
        words = f"{TONE_SIGNS[Tone.WRONG]}{words}. This link is wrong." if stop.is_wrong else words
        return stage.name, self.text.link(words, stage.name, colour)

    def _follow_link(self, target: Pick | str) -> None:
        if isinstance(target, str):
            self._workspace.show_stage(target)
        else:
            self._selection.pin(target)

    def _markup(self, words: Words) -> str:
        return "".join(self._link(w) if isinstance(w, Link) else coloured(w) for w in words)

    def _link(self, words: Link) -> str:
        layout, colour = self._workspace.snapshot.layout, theme.active.link
        if layout and isinstance(words.pick, DimPick):
            colour = theme.active.roles[layout.encoding.dims[words.pick.dim].role]
        return self.text.link(words.text, words.pick, colour)
