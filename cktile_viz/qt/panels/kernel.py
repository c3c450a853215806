"""The dock for a captured kernel as a whole: what matters most, what it takes, and what changed."""

from collections.abc import Iterator

from PySide6.QtCore import Signal

from cktile_engine.document import PathResolution
from cktile_engine.findings import Severity
from cktile_engine.path.changes import Change, Effect
from cktile_engine.reports.kernel import Concern, kernel_rows, nothing_found, ranked
from cktile_viz.describe import change_row
from cktile_viz.qt.state.snapshot import Snapshot
from cktile_viz.qt.state.workspace import Workspace
from cktile_viz.qt.widgets import theme
from cktile_viz.qt.widgets.controls import Panel, TextPane
from cktile_viz.qt.widgets.markup import coloured, signed, table

_MOST_CONCERNS = 6
_ABOUT = "File ▸ Capture a Kernel compiles a real .cpp, and shows every tile access in it."


class KernelPanel(Panel):
    conflict_chosen = Signal()  # after its stage has been selected

    def __init__(self, workspace: Workspace) -> None:
        super().__init__("Kernel", workspace, scrolls=False)
        self._is_on_show = False
        self.text = TextPane()
        self.body.addWidget(self.text)
        self.visibilityChanged.connect(self._note_visibility)
        self.text.link_chosen.connect(self._choose)

    def draw(self, snapshot: Snapshot) -> None:
        resolved = snapshot.data_path
        if not (resolved and resolved.document.capture):
            self.text.setText(coloured(_ABOUT, theme.active.muted))
        elif self._is_on_show:
            self.text.setText("".join(self._parts(resolved, snapshot.changes)))

    def _choose(self, concern: Concern) -> None:
        assert concern.stage
        self._workspace.show_stage(concern.stage)
        if concern.finding.code == "lds-conflict":
            self.conflict_chosen.emit()

    def _note_visibility(self, is_visible: bool) -> None:
        self._is_on_show = is_visible
        self.redraw()

    def _parts(self, resolved: PathResolution, changes: tuple[Change, ...] | None) -> Iterator[str]:
        if changes is not None:
            yield _heading(
                "Since the last compile" if changes else "The last compile changed nothing"
            )
            yield from map(_change, sorted(changes, key=lambda each: each.effect is Effect.CHANGED))
        concerns = [each for each in ranked(resolved) if each.matters]
        yield _heading("What matters most" if concerns else nothing_found(resolved))
        # What could not be read is never left out.
        shown = (c for at, c in enumerate(concerns) if at < _MOST_CONCERNS or c.stage is None)
        yield from map(self._concern, shown)
        yield _heading("As compiled") + table(kernel_rows(resolved))

    def _concern(self, concern: Concern) -> str:
        colours, is_error = theme.active, concern.finding.severity is Severity.ERROR
        colour = colours.severities[Severity.ERROR if is_error else Severity.WARNING]
        subject = concern.stage and self.text.link(concern.subject, concern, colours.link)
        text = (f"{subject}<br>" if subject else "") + coloured(concern.finding.message)
        return signed(coloured("✕" if is_error else "▲", colour), text)


def _heading(text: str) -> str:
    return f'<p style="margin:4px 0 3px 0"><b>{coloured(text)}</b></p>'


def _change(change: Change) -> str:
    colours, (stage, what, before, after, _) = theme.active, change_row(change)
    sign, colour = {
        Effect.BETTER: ("✓", colours.good),
        Effect.WORSE: ("▲", colours.severities[Severity.WARNING]),
        Effect.CHANGED: ("·", colours.muted),
    }[change.effect]
    text = f"{stage}, {what}: {before or 'none'} → {after or 'none'}"
    return signed(coloured(sign, colour), coloured(text))
