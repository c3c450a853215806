"""The dock with the layout's figures."""

from cktile_engine.analysis.coalescing import coalescing
from cktile_engine.reports.phrases import lds_text
from cktile_engine.wording import mean_count
from cktile_viz import describe
from cktile_viz.qt.state.snapshot import Snapshot
from cktile_viz.qt.state.workspace import Workspace
from cktile_viz.qt.widgets.controls import Panel, TextPane
from cktile_viz.qt.widgets.markup import table

_BEFORE_COALESCING = 7


class SummaryPanel(Panel):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__("Summary", workspace, scrolls=False)
        self.text = TextPane()
        self.body.addWidget(self.text)

    def draw(self, snapshot: Snapshot) -> None:
        layout = snapshot.layout
        rows = describe.summary_rows(layout, snapshot.stage) if layout else []
        if layout and snapshot.stage is None:
            found = coalescing(layout)
            lines = mean_count(found.lines_per_instruction, "line")
            rows.insert(
                _BEFORE_COALESCING, ("Coalescing", f"{lines} per load, {found.used:.0%} used")
            )
            rows += [("LDS write", lds_text(layout.lds_writes))] if layout.lds else []
        self.retitle("(stale)" if snapshot.is_stale else "")
        self.text.setText(table(rows))
