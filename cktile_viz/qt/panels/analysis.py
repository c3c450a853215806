"""The dock that says whether the layout is good. It is worked out only while it shows."""

from PySide6.QtGui import QAction
from PySide6.QtWidgets import QHBoxLayout, QToolButton

from cktile_engine.findings import InputError
from cktile_viz.qt.state.snapshot import Snapshot
from cktile_viz.qt.state.workspace import Workspace
from cktile_viz.qt.widgets.common import Panel, TextPane, plain_label, table
from cktile_viz.qt.widgets.partner_box import PartnerBox


class AnalysisPanel(Panel):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__("Analysis", workspace, scrolls=False)
        self._is_on_show = False
        self.reader = PartnerBox(workspace)
        self.text = TextPane()
        self._row = QHBoxLayout()
        self._row.setContentsMargins(11, 0, 10, 4)
        self._row.setSpacing(6)
        self._row.addWidget(plain_label("LDS reader", muted=True))
        self._row.addWidget(self.reader, 1)
        self.body.addLayout(self._row)
        self.body.addWidget(self.text)
        self.visibilityChanged.connect(self._note_visibility)

    def offer(self, action: QAction) -> None:
        button = QToolButton()
        button.setDefaultAction(action)
        self._row.addWidget(button)

    def _note_visibility(self, is_visible: bool) -> None:
        self._is_on_show = is_visible
        self.redraw()

    def draw(self, snapshot: Snapshot) -> None:
        self.reader.draw(snapshot)
        if self._is_on_show:
            from cktile_viz.analyses import analysis_rows  # the start does not wait for it

            layout = snapshot.layout
            try:
                rows = analysis_rows(layout, snapshot.partner.reader()) if layout else []
            except InputError as refusal:
                alone = dict(analysis_rows(layout)) if layout else {}
                rows = list((alone | {"LDS read": str(refusal)}).items())
            self.text.setText(table(rows))
