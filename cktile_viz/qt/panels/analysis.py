"""The dock that says whether the layout or stage is good. It is worked out only while it shows."""

from cktile_engine.reports.answers import Answer, layout_answers, stage_answers
from cktile_engine.reports.kernel import origin_rows
from cktile_viz.qt.state.snapshot import Snapshot
from cktile_viz.qt.state.workspace import Workspace
from cktile_viz.qt.widgets import theme
from cktile_viz.qt.widgets.controls import Panel, TextPane
from cktile_viz.qt.widgets.markup import TONE_SIGNS, coloured, html_table

_ABOUT_THE_CODE = ("Compiled to", "In LDS", "Assumed")  # the Source panel has the places


class AnalysisPanel(Panel):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__("Analysis", workspace, scrolls=False)
        self._is_on_show = False
        self._explained: set[str] = set()  # the titles of the rows that are open
        self.text = TextPane()
        self.body.addWidget(self.text)
        self.visibilityChanged.connect(self._note_visibility)
        self.text.link_chosen.connect(self.toggle)

    def toggle(self, title: str) -> None:
        self._explained ^= {title}
        self.redraw()

    def _note_visibility(self, is_visible: bool) -> None:
        self._is_on_show = is_visible
        self.redraw()

    def draw(self, snapshot: Snapshot) -> None:
        self.retitle("(stale)" if snapshot.is_stale and not snapshot.stage else "")
        if self._is_on_show:
            self.text.setText(html_table(map(self._markup, _answers(snapshot)), width=96))

    def _markup(self, answer: Answer) -> tuple[str, str]:
        colours = theme.active
        verdict, colour = TONE_SIGNS[answer.tone] + answer.verdict, colours.tones[answer.tone]
        if answer.explain is None:
            return answer.title, coloured(verdict, colour)
        is_open = answer.title in self._explained
        row = self.text.link(verdict, answer.title, colour)
        row += self.text.link("\u00a0▾" if is_open else "\u00a0▸", answer.title, colours.link)
        return answer.title, row + (
            coloured(f"\n{answer.explain()}", colours.muted) if is_open else ""
        )


def _answers(snapshot: Snapshot) -> list[Answer]:
    if snapshot.data_path and snapshot.stage:
        unknown = [Answer("Stage", "not known until its source gives a layout")]
        answers = stage_answers(snapshot.data_path.path, snapshot.stage.name) or unknown
        rows = origin_rows(snapshot.data_path, snapshot.stage.name)
        return [*answers, *(Answer(*row) for row in rows if row[0] in _ABOUT_THE_CODE)]
    return layout_answers(snapshot.layout) if snapshot.layout else []
