"""The source with its meaning: findings in place, values, dead branches, and the selected dim."""

from html import escape

from msgspec import Struct
from PySide6.QtCore import QEvent, QPoint, QPointF, QRectF
from PySide6.QtGui import (
    QColor,
    QHelpEvent,
    QKeyEvent,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QTextBlock,
    QTextCharFormat,
)
from PySide6.QtWidgets import QTextEdit, QToolTip

from cktile_engine.cpp.parameters import ASKS_FOR_A_VALUE
from cktile_engine.document import Resolution
from cktile_engine.document.slips import with_slip_marked
from cktile_engine.findings import Finding, Severity, Span
from cktile_engine.tile.encoding import DimId, Role, sourced
from cktile_viz.picks import DimPick, SlotPick
from cktile_viz.places import dim_places
from cktile_viz.qt.editor.code_edit import CodeEdit, index_of
from cktile_viz.qt.state.snapshot import Snapshot
from cktile_viz.qt.state.workspace import Workspace
from cktile_viz.qt.widgets import theme


class _Annotations(Struct, frozen=True):
    """What the editor adds to the text of one resolution. Lines count from 1."""

    findings: dict[Span, list[Finding]] = {}  # worst first
    severities: dict[int, Severity] = {}  # by line
    values: dict[int, list[int]] = {}  # of the constants, by line
    dead: list[Span] = []
    won: list[range] = []  # the lines of the branches that are taken
    dims: dict[DimId, list[Span]] = {}
    roles: dict[str, Role] = {}


def _annotate(resolution: Resolution) -> _Annotations:
    source, notes = resolution.document.source, _Annotations()
    elsewhere = (
        finding
        for entry in resolution.reading.entries
        for finding in with_slip_marked(
            entry.findings, resolution.document, resolution.reading, entry
        )
        if finding.severity is Severity.ERROR and finding.code not in ASKS_FOR_A_VALUE
    )
    for finding in dict.fromkeys([*resolution.findings, *elsewhere]):
        if finding.span and finding.severity is not Severity.NOTE:
            notes.findings.setdefault(finding.span, []).append(finding)
            notes.severities.setdefault(finding.span.line_in(source), finding.severity)
    of_lds = None if resolution.of_buffer else resolution.lds_entry
    entries = [entry for entry in (resolution.entry, of_lds) if entry]
    for span, value in sorted({pair for entry in entries for pair in entry.constants.items()}):
        notes.values.setdefault(_last_line(span, source), []).append(value)
    notes.dead.extend(resolution.reading.dead_spans)
    for span, has_won in (pair for entry in entries for pair in entry.branches.items()):
        if has_won:
            notes.won.append(range(span.line_in(source), _last_line(span, source) + 1))
        else:
            notes.dead.append(span)
    if layout := resolution.layout:
        notes.dims.update(dim_places(source, layout.encoding))
        for dim in layout.encoding.dims.values():
            if name := sourced(layout.encoding.rhs[dim.id.major][dim.id.minor]).name:
                notes.roles[name] = dim.role
    return notes


def _last_line(span: Span, source: str) -> int:
    return Span(span.end, span.end).line_in(source)


class SourceEditor(CodeEdit):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace, self._selection = workspace, workspace.selection
        self._notes = _Annotations()
        self._lasting: list[QTextEdit.ExtraSelection] = []
        self._lit: set[DimId] = set()
        self.setPlaceholderText("Paste a tile_distribution_encoding, or a policy function.")
        self.viewport().setMouseTracking(True)
        self.edited.connect(workspace.set_source)
        self._selection.moved.connect(self._follow_selection)
        self._selection.pin_moved.connect(self._reveal_pin)

    def colour_beside(self, line: int) -> str | None:
        if severity := self._notes.severities.get(line):
            return theme.active.severities[severity]
        return theme.active.good if any(line in lines for lines in self._notes.won) else None

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        with QPainter(self.viewport()) as painter:
            painter.setFont(theme.mono_font(11))
            for block, area in self.visible_blocks():
                if values := self._notes.values.get(block.blockNumber() + 1):
                    self._paint_values(painter, block, area, values)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        super().mouseMoveEvent(event)
        at = None if event.buttons() else self._index_at(event.position().toPoint())
        dims = (dim for dim, spans in self._notes.dims.items() if any(_holds(s, at) for s in spans))
        self._selection.hover(next(map(DimPick, dims), None))

    def leaveEvent(self, event: QEvent) -> None:
        self._selection.hover(None)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        self._selection.hover(None)
        super().keyPressEvent(event)

    def viewportEvent(self, event: QEvent) -> bool:
        if not (isinstance(event, QHelpEvent) and event.type() is QEvent.Type.ToolTip):
            return super().viewportEvent(event)
        at, placed = self._index_at(event.pos()), self._notes.findings.items()
        messages = (each.message for span, found in placed if _holds(span, at) for each in found)
        QToolTip.showText(event.globalPos(), "".join(f"<p>{escape(m)}</p>" for m in messages), self)
        return True

    def _paint_values(
        self, painter: QPainter, block: QTextBlock, area: QRectF, values: list[int]
    ) -> None:
        line = block.layout().lineAt(block.layout().lineCount() - 1)
        text = f" = {', '.join(map(str, values))} "
        width = painter.fontMetrics().horizontalAdvance(text)
        end = area.left() + line.naturalTextWidth() + 4
        left, top = min(end, self.viewport().width() - width), area.top() + line.y()
        if covers_code := left < end:  # then it must not read as part of it
            painter.fillRect(QRectF(left, top, width, line.height()), QColor(theme.active.border))
        painter.setPen(QColor(theme.active.text if covers_code else theme.active.muted))
        painter.drawText(QPointF(left, top + line.ascent()), text)

    def _index_at(self, at: QPoint) -> int | None:
        """The index in the source of the character under the pointer."""
        cursor = self.cursorForPosition(at)
        rect = self.cursorRect(cursor)
        if (at - rect.center()).manhattanLength() > rect.height():
            return None
        return index_of(self.source, cursor.position()) - (at.x() < rect.center().x())

    def draw(self, snapshot: Snapshot) -> None:
        resolution = snapshot.in_editor
        self.follow(snapshot.edited_text)
        is_current = resolution.document.source == self.source
        self._notes = notes = _annotate(resolution) if is_current else _Annotations()
        if notes.dims:
            self.highlighter.set_roles(notes.roles)
        self._lasting = [*map(self._dimmed, notes.dead)]
        for span, (worst, *_) in notes.findings.items():
            self._lasting.append(self._underline(span, worst.severity))
        self._light(self._selected_dims())
        self.colour_what_shows()
        self.viewport().update()

    def _selected_dims(self) -> set[DimId]:
        shown = self._selection.shown
        if isinstance(shown, DimPick):
            return {shown.dim}
        return set(self._selection.digits) if isinstance(shown, SlotPick) else set()

    def _follow_selection(self) -> None:
        if (dims := self._selected_dims()) != self._lit:
            self._light(dims)

    def _light(self, dims: set[DimId]) -> None:
        self._lit, lights, layout = dims, [], self._workspace.snapshot.layout
        for dim in dims & self._notes.dims.keys():
            assert layout is not None
            colour = theme.tint(theme.active.roles[layout.encoding.dims[dim].role], 70)
            for span in self._notes.dims[dim]:
                lights.append(self.over(span))
                lights[-1].format.setBackground(colour)
        self.mark([*self._lasting, *lights])

    def _reveal_pin(self) -> None:
        pinned = self._selection.pinned
        if isinstance(pinned, DimPick) and (spans := self._notes.dims.get(pinned.dim)):
            self.select(Span(spans[0].start, spans[0].start))

    def _dimmed(self, span: Span) -> QTextEdit.ExtraSelection:
        selection = self.over(span)
        selection.format.setForeground(theme.tint(theme.active.faint, 170))
        return selection

    def _underline(self, span: Span, severity: Severity) -> QTextEdit.ExtraSelection:
        selection, colour = self.over(span), theme.active.severities[severity]
        selection.format.setUnderlineStyle(QTextCharFormat.UnderlineStyle.WaveUnderline)
        selection.format.setUnderlineColor(QColor(colour))
        selection.format.setBackground(theme.tint(colour, 48))
        return selection


def _holds(span: Span, index: int | None) -> bool:
    return index is not None and span.start <= index < span.end
