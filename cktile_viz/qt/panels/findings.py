"""The findings. Clicking one shows its place in the source and its elements on the tile."""

from PySide6.QtCore import Signal

from cktile_engine.findings import Finding, Severity
from cktile_engine.targets import WIDEST_ACCESS_BYTES
from cktile_viz.qt import theme
from cktile_viz.qt.panels.widgets import Panel, TextPane, coloured, link, signed
from cktile_viz.qt.workspace import Workspace

_SIGNS = {Severity.ERROR: "✕", Severity.WARNING: "▲", Severity.NOTE: "i"}
_MOST_SHOWN = 40


class FindingsPanel(Panel):
    chosen = Signal(object)

    def __init__(self, workspace: Workspace) -> None:
        super().__init__("Findings", scrolls=False)
        self._workspace = workspace
        self.text = TextPane()
        self.body.addWidget(self.text)
        self.text.link_chosen.connect(self._choose)
        workspace.changed.connect(self._refresh)

    def _refresh(self) -> None:
        findings = self._workspace.resolution.findings
        self.setWindowTitle(f"Findings {len(findings) or ''}".strip())
        self.heading.setText(self.windowTitle().upper())
        rows = [_row(finding, index) for index, finding in enumerate(findings[:_MOST_SHOWN])]
        tick = coloured("✓", theme.active.good)
        self.text.setText("".join([*rows, *(signed(tick, line) for line in self._virtues())]))

    def _choose(self, index: int) -> None:
        self.chosen.emit(self._workspace.resolution.findings[index])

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


def _row(finding: Finding, index: int) -> str:
    sign = coloured(_SIGNS[finding.severity], theme.active.severities[finding.severity])
    has_place = finding.span or finding.elements is not None
    text = (
        link(finding.message, index, theme.active.text) if has_place else coloured(finding.message)
    )
    return signed(
        sign, text + (f"<br>{coloured(finding.fix, theme.active.muted)}" if finding.fix else "")
    )
