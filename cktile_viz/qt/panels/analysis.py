"""The dock that says whether the layout is good. It is worked out only while it shows."""

from PySide6.QtGui import QAction
from PySide6.QtWidgets import QHBoxLayout

from cktile_engine.findings import InputError
from cktile_viz.qt.state.snapshot import Snapshot
from cktile_viz.qt.state.workspace import Workspace
from cktile_viz.qt.widgets.actions import action_button
from cktile_viz.qt.widgets.controls import Panel, TextPane, pack, plain_label
from cktile_viz.qt.widgets.markup import table
from cktile_viz.qt.widgets.partner_box import PartnerBox


class AnalysisPanel(Panel):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__("Analysis", workspace, scrolls=False)
        self._is_on_show = False
        self.reader = PartnerBox(workspace)
        self.text = TextPane()
        self._row = QHBoxLayout()
        label = plain_label("LDS reader", muted=True)
        pack(self._row, label, self.reader, grows=self.reader, margins=(11, 0, 10, 4), spacing=6)
        pack(self.body, self._row, self.text)
        self.visibilityChanged.connect(self._note_visibility)

    def offer(self, action: QAction) -> None:
        self._row.addWidget(action_button(action))

    def _note_visibility(self, is_visible: bool) -> None:
        self._is_on_show = is_visible
        self.redraw()

    def draw(self, snapshot: Snapshot) -> None:
        self.reader.draw(snapshot)
        self.retitle("(stale)" if snapshot.is_stale else "")
        if self._is_on_show:
            from cktile_viz.analyses import analysis_rows  # the start does not wait for it

            layout = snapshot.layout
            try:
                rows = analysis_rows(layout, snapshot.partner.reader()) if layout else []
            except InputError as refusal:
                alone = analysis_rows(layout) if layout else []
                rows = [(key, str(refusal) if key == "LDS read" else text) for key, text in alone]
            self.text.setText(table(rows))
