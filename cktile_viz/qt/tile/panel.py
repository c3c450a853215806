"""The panes side by side, zooming together, over the bar that they share."""

from collections.abc import Sequence
from functools import partial

from PySide6.QtCore import QPoint, Qt, Signal
from PySide6.QtGui import QAction, QResizeEvent
from PySide6.QtWidgets import QHBoxLayout, QMenu, QSplitter, QVBoxLayout, QWidget

from cktile_viz.picks import ElementPick, Pick, SlotPick
from cktile_viz.pictures.stage_views import makes_accesses
from cktile_viz.pictures.views import View
from cktile_viz.qt.state.snapshot import News, Snapshot
from cktile_viz.qt.state.workspace import Workspace
from cktile_viz.qt.tile.choices import ViewChoices
from cktile_viz.qt.tile.pane import Pane
from cktile_viz.qt.tile.playback import Playback
from cktile_viz.qt.widgets import theme
from cktile_viz.qt.widgets.actions import action_button
from cktile_viz.qt.widgets.controls import NO_MARGINS, pack, plain_label


class TilePanel(QWidget):
    tensor_shown = Signal()

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self.setObjectName("panel")
        self.setAttribute(Qt.WidgetAttribute.WA_StyledBackground)
        self._workspace, self._selection = workspace, workspace.selection
        self._splitter = QSplitter(childrenCollapsible=False, handleWidth=4)
        self._menu_actions: Sequence[QAction] = ()
        self.menu = QMenu(self)
        self.panes: list[Pane] = []
        self.first = self.active = self._add_pane(View.OWNER)
        self.status = plain_label()
        self.status.setObjectName("status")
        self.status.setParent(self)
        self.status.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        self.choices = ViewChoices(workspace)
        self.playback = Playback(workspace)
        self._bar = pack(QHBoxLayout(), self.playback, grows=self.playback, margins=(12, 0, 12, 7))
        parts = self._splitter, self.choices, self._bar
        pack(QVBoxLayout(self), *parts, grows=self._splitter, margins=NO_MARGINS, spacing=5)
        self._selection.marked.connect(self._say_state)
        theme.running_application().focusChanged.connect(self._follow_focus)

    def views(self) -> list[Pane | ViewChoices | Playback]:
        return [*self.panes, self.choices, self.playback]

    def draw(self, snapshot: Snapshot) -> None:
        """Updates only the panel itself. Its views get the snapshot from the window."""
        if News.TAB in snapshot.news:
            self.fit()
        self._say_state()

    def is_split(self) -> bool:
        return len(self.panes) > 1 and not self.panes[1].isHidden()

    def toggle_split(self) -> None:
        is_wanted = not self.is_split()
        if len(self.panes) == 1:
            self._add_pane(View.OWNER if self.first.view is View.REGISTERS else View.REGISTERS)
        self.panes[1].set_open(is_wanted)
        self._splitter.setSizes([self.width()] * 2)
        self.active = self.first
        self._link(self.first)
        self._follow_views()

    def show_view(self, view: View) -> None:
        self.active.show_view(view)

    def focus(self) -> None:
        self.active.page.setFocus()

    def zoom(self, factor: float) -> None:
        self.active.page.zoom(factor)

    def fit(self) -> None:
        for pane in self.panes:
            for canvas in pane.canvases.values():
                canvas.fit()

    def explain(self, pick: Pick) -> list[tuple[str, str]]:
        pages = (pane.page for pane in self.panes if not pane.isHidden())
        return list(dict.fromkeys(row for page in pages for row in page.explain(pick)))

    def start_framing(self) -> None:
        if self.first.page is not self.first.heatmap or self.first.view is View.REGISTERS:
            self.first.show_view(View.OWNER)
        self.first.heatmap.set_framing(True)
        self._say_state()

    def clear(self) -> None:
        self.first.heatmap.set_framing(False)
        self._selection.clear()
        self._say_state()

    def offer(self, buttons: Sequence[QAction], in_menu: Sequence[QAction]) -> None:
        self._menu_actions = in_menu
        pack(self._bar, *map(action_button, buttons))

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._place_status()

    def _add_pane(self, view: View) -> Pane:
        pane = Pane(self._workspace, view)
        pane.looked.connect(self._pane_looked)
        pane.turned.connect(self._pane_turned)
        pane.lds.stepped.connect(self._lds_stepped)
        pane.menu_wanted.connect(self._show_menu)
        self._splitter.addWidget(pane)
        pane.set_open(True)
        self.panes.append(pane)
        return pane

    def _pane_looked(self) -> None:
        self._link(next(pane for pane in self.panes if pane is self.sender()))

    def _lds_stepped(self) -> None:
        self.playback.redraw()

    def _pane_turned(self) -> None:
        self.active = next(pane for pane in self.panes if pane is self.sender())
        for other in self.panes:
            if other is not self.active:
                self._link(other)
        if self.active.view is View.TENSOR:
            self.tensor_shown.emit()
        self._follow_views()

    def _follow_views(self) -> None:
        self._aim_playback()
        self._selection.moved.emit()  # the inspector says more about some views

    def _aim_playback(self) -> None:
        seen = (pane for pane in (self.active, *self.panes) if not pane.isHidden())
        self.playback.drive(next((pane.lds for pane in seen if pane.view is View.LDS), None))

    def _link(self, leader: Pane) -> None:
        if not self.is_split():
            return
        for pane in self.panes:  # a page can turn before the other has drawn the new snapshot
            pane.page.draw(self._workspace.snapshot)
        if sight := leader.page.sight():
            next(pane for pane in self.panes if pane is not leader).page.follow(sight)

    def _follow_focus(self, old: QWidget | None, new: QWidget | None) -> None:
        self.active = next((p for p in self.panes if new and p.isAncestorOf(new)), self.active)
        self._aim_playback()

    def _show_menu(self, pick: Pick | None, at: QPoint) -> None:
        self.menu.clear()
        layout = self._workspace.snapshot.layout
        if layout and isinstance(pick, ElementPick) and (owner := pick.owner(layout)):
            wave, lane, access = owner.wave, owner.lane, owner.access
            for each in (
                SlotPick(wave, lane),
                SlotPick(wave),
                SlotPick(lane=lane),
                SlotPick(register=owner.register),
                *[SlotPick(access=access), SlotPick(wave, access=access)] * makes_accesses(layout),
            ):
                pin = partial(self._selection.pin, each)
                self.menu.addAction(f"Select {each.title(layout)}", pin)
            self.menu.addSeparator()
        self.menu.addActions(self._menu_actions)
        self.menu.popup(at)

    def _say_state(self) -> None:
        snapshot, marks = self._workspace.snapshot, self._selection.marks
        if snapshot.is_reading:
            state = "Reading…"
        elif snapshot.is_stale:
            state = "Stale: the last good layout"
        elif marks and marks.caption:
            state = f"{marks.caption} (Esc clears)"
        else:
            state = "Drag a rectangle (Esc cancels)" if self.first.heatmap.is_framing else ""
        self.status.setText(state)
        self.status.setVisible(bool(state))
        self._place_status()

    def _place_status(self) -> None:
        """It floats over the tile, so that nothing moves when it comes and goes."""
        self.status.adjustSize()
        top = self.first.header.sizeHint().height()
        self.status.move(self.width() - self.status.width() - 12, top)
        self.status.raise_()
