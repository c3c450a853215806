"""The docks that only describe: the summary, the structure and the inspector."""

from cktile_engine.tile.encoding import Dim
from cktile_engine.wording import point
from cktile_viz import describe
from cktile_viz.qt import theme
from cktile_viz.qt.panels.widgets import Panel, coloured, html_table, rich_label, table
from cktile_viz.qt.selection import Selection
from cktile_viz.qt.workspace import Workspace


class _LayoutPanel(Panel):
    def __init__(self, title: str, workspace: Workspace) -> None:
        super().__init__(title)
        self._workspace = workspace
        self.text = rich_label()
        self.body.addWidget(self.text)
        workspace.changed.connect(self.refresh)

    def refresh(self) -> None:
        self.heading.setText(self._title().upper() + "  (STALE)" * self._workspace.is_stale)
        self.text.setText(self._html())

    def _title(self) -> str:
        return self.windowTitle()

    def _html(self) -> str:
        raise NotImplementedError


class SummaryPanel(_LayoutPanel):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__("Summary", workspace)

    def _html(self) -> str:
        layout = self._workspace.layout
        return table(describe.summary_rows(layout)) if layout else ""


class StructurePanel(_LayoutPanel):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__("Structure", workspace)

    def _html(self) -> str:
        layout = self._workspace.layout
        groups = describe.structure(layout.encoding) if layout else []
        comma = coloured(", ", theme.FAINT)
        return html_table((title, comma.join(map(_dim, dims))) for title, dims in groups)


class InspectorPanel(_LayoutPanel):
    """The element under the pointer, or else the one that was clicked."""

    def __init__(self, workspace: Workspace, selection: Selection) -> None:
        super().__init__("Element", workspace)
        self._selection = selection
        selection.moved.connect(self.refresh)

    def _title(self) -> str:
        element = self._selection.hovered or self._selection.pinned
        pin = ", pinned" * (element == self._selection.pinned)
        return f"Element {point(element)}{pin}" if element else "Element"

    def _html(self) -> str:
        layout, element = self._workspace.layout, self._selection.hovered or self._selection.pinned
        if layout and element:
            return table(describe.element_rows(layout, element))
        return coloured(
            "Point at a cell to see who holds it. Click to pin it; the arrow keys move the pin.",
            theme.MUTED,
        )


def _dim(dim: Dim) -> str:
    return coloured(f"{dim.name}\u00a0=\u00a0{dim.length}", theme.ROLE[dim.role])
