"""The findings. Clicking one shows its place in the source and its elements on the tile."""

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QMouseEvent
from PySide6.QtWidgets import QLabel

from cktile_engine.findings import Finding, Severity
from cktile_engine.targets import WIDEST_ACCESS_BYTES
from cktile_viz.qt import theme
from cktile_viz.qt.panels.widgets import Panel, coloured, rich_label, signed
from cktile_viz.qt.workspace import Workspace

_SIGNS = {Severity.ERROR: "✕", Severity.WARNING: "▲", Severity.NOTE: "i"}
_MOST_SHOWN = 40


class FindingRow(QLabel):
    clicked = Signal(object)

    def __init__(self, finding: Finding) -> None:
        fix = f"<br>{coloured(finding.fix, theme.MUTED)}" if finding.fix else ""
        sign = coloured(_SIGNS[finding.severity], theme.SEVERITY[finding.severity])
        super().__init__(signed(sign, coloured(finding.message) + fix))
        self.finding = finding
        self.setTextFormat(Qt.TextFormat.RichText)
        self.setWordWrap(True)
        self.setMinimumWidth(1)
        if finding.span or finding.elements is not None:
            self.setCursor(Qt.CursorShape.PointingHandCursor)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.clicked.emit(self.finding)


class FindingsPanel(Panel):
    chosen = Signal(object)

    def __init__(self, workspace: Workspace) -> None:
        super().__init__("Findings")
        self._workspace = workspace
        self.rows: list[FindingRow] = []
        self.all_clear = rich_label()
        self.body.addWidget(self.all_clear)
        workspace.changed.connect(self.refresh)

    def refresh(self) -> None:
        findings = self._workspace.resolution.findings
        self.heading.setText(f"FINDINGS  {len(findings) or ''}")
        for row in self.rows:
            row.hide()
            row.deleteLater()
        self.rows = [FindingRow(finding) for finding in findings[:_MOST_SHOWN]]
        for index, row in enumerate(self.rows):
            row.clicked.connect(self.chosen)
            self.body.insertWidget(index, row)
        tick = coloured("✓", theme.GOOD)
        self.all_clear.setText("".join(signed(tick, coloured(line)) for line in self._virtues()))

    def _virtues(self) -> list[str]:
        resolution = self._workspace.resolution
        layout = resolution.layout
        if layout is None or any(
            each.severity is not Severity.NOTE for each in resolution.findings
        ):
            return []
        virtues = {
            "Every element has exactly one owner": layout.distribution.num_replicas == 1,
            "Loads are the widest there are": layout.instruction_bytes == WIDEST_ACCESS_BYTES,
        }
        return [virtue for virtue, holds in virtues.items() if holds]
