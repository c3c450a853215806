"""The findings. Clicking one shows its place in the source and its elements on the tile."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from PySide6.QtCore import QTimer, Signal

from cktile_engine.document import Resolution
from cktile_engine.findings import Finding, InputError, Severity
from cktile_engine.hardware.targets import WIDEST_ACCESS_BYTES
from cktile_engine.path.stage import StageRole
from cktile_viz.qt.state.snapshot import News, Snapshot
from cktile_viz.qt.state.workspace import Workspace
from cktile_viz.qt.widgets import theme
from cktile_viz.qt.widgets.controls import Panel, TextPane
from cktile_viz.qt.widgets.markup import coloured, signed
from cktile_viz.sources import launches_a_kernel

if TYPE_CHECKING:
    from cktile_engine.editing.fixes import QuickFix

SIGNS = {Severity.ERROR: "✕", Severity.WARNING: "▲", Severity.NOTE: "i"}
_MOST_SHOWN, _MOST_FIXED = 40, 4
_PAUSE_MILLISECONDS = 200


class FindingsPanel(Panel):
    chosen = Signal(object)

    def __init__(self, workspace: Workspace) -> None:
        super().__init__("Findings", workspace, scrolls=False)
        self.text = TextPane()
        self.body.addWidget(self.text)
        # A fix is tried out before it is offered, which should not hold up typing.
        self._pause = QTimer(self, singleShot=True, interval=_PAUSE_MILLISECONDS)
        self._pause.timeout.connect(self._offer_fixes)
        self.text.link_chosen.connect(self._choose)

    def draw(self, snapshot: Snapshot) -> None:
        if News.PARTNER not in snapshot.news:  # or the fixes would blink
            if snapshot.news:  # a new title has the window laid out again, so typing leaves it
                self._count(snapshot.resolution)
            self._show(snapshot.resolution, {})
            self._pause.start()

    def _count(self, resolution: Resolution) -> None:
        self.retitle("" if _awaits_capture(resolution) else str(len(resolution.findings) or ""))

    def _offer_fixes(self) -> None:
        self._count(resolution := self._workspace.snapshot.resolution)
        if resolution.findings and not self._workspace.snapshot.is_reading:
            from cktile_engine.editing.fixes import quick_fixes  # the start does not wait for it

            first = resolution.findings[:_MOST_FIXED]
            self._show(resolution, {each: quick_fixes(resolution, each) for each in first})

    def _show(self, resolution: Resolution, fixes: Mapping[Finding, Sequence[QuickFix]]) -> None:
        rows = [self._row(each, fixes.get(each, ())) for each in resolution.findings[:_MOST_SHOWN]]
        rows += (signed(coloured("✓", theme.active.good), line) for line in _virtues(resolution))
        if _awaits_capture(resolution):
            rows = [coloured("Capture this kernel to see its findings.", theme.active.muted)]
        self.text.setText("".join(rows))

    def _row(self, finding: Finding, fixes: Sequence[QuickFix]) -> str:
        colours = theme.active
        has_place = finding.span or finding.elements is not None
        lines = [
            self.text.link(finding.message, finding, colours.text)
            if has_place
            else coloured(finding.message)
        ]
        lines += (self.text.link(f"→ {fix.title}", fix, colours.link) for fix in fixes)
        lines += [coloured(finding.fix, colours.muted)] if finding.fix else []
        sign = coloured(SIGNS[finding.severity], colours.severities[finding.severity])
        return signed(sign, "<br>".join(lines))

    def _choose(self, target: Finding | QuickFix) -> None:
        if isinstance(target, Finding):
            self.chosen.emit(target)
            return
        try:
            self._workspace.edit(target.apply())
            self._workspace.said.emit(target.title)
        except InputError as refusal:
            self._workspace.said.emit(f"Not done: {refusal}")


def _awaits_capture(resolution: Resolution) -> bool:
    """A kernel's source seldom spells an encoding out, and that is no fault."""
    return not resolution.reading.entries and launches_a_kernel(resolution.document.source)


def _virtues(resolution: Resolution) -> list[str]:
    layout = resolution.layout
    if layout is None or any(each.severity is not Severity.NOTE for each in resolution.findings):
        return []
    virtues = {
        "Every element has exactly one owner": layout.distribution.num_replicas == 1,
        "Loads are the widest there are": layout.instruction_bytes == WIDEST_ACCESS_BYTES
        and resolution.document.role in (None, StageRole.GLOBAL_LOAD),
    }
    return [virtue for virtue, holds in virtues.items() if holds]
