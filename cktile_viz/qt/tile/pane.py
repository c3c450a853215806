"""One view, with the choice of which. To add a page, add a row to `PAGES`."""

from typing import NamedTuple

from PySide6.QtCore import QPoint, QPointF, Qt, Signal
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QHBoxLayout, QStackedWidget, QTabBar, QVBoxLayout, QWidget

from cktile_engine.findings import InputError
from cktile_engine.wording import sentence
from cktile_viz.picks import Pick
from cktile_viz.pictures.lds_view import LdsPicture
from cktile_viz.pictures.views import PICTURES, View
from cktile_viz.qt.heatmap.view import HeatmapView
from cktile_viz.qt.lds.view import LdsCanvas
from cktile_viz.qt.state.snapshot import Snapshot
from cktile_viz.qt.state.workspace import Workspace
from cktile_viz.qt.tensor.view import TensorCanvas
from cktile_viz.qt.widgets.controls import NO_MARGINS, drop_down, pack
from cktile_viz.qt.widgets.messages import hint_for

TENSOR = "tensor"
_ROOM_BESIDE_TABS = 20


class TileCanvas(HeatmapView):
    """The heatmaps share one widget, so that its zoom stays from one to the next."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace.selection)
        self._workspace = workspace
        self._view: View | None = None
        self._refusal = ""
        self._drawn: tuple[object, ...] = ()
        self._selection.turned.connect(self._update_picture)

    def show_view(self, view: View | None) -> None:
        """With None it is out of sight, and works nothing out."""
        self._view = view
        self._update_picture()

    def draw(self, snapshot: Snapshot) -> None:
        self._update_picture()

    def explain(self, pick: Pick) -> list[tuple[str, str]]:
        self._update_picture()
        return self.figure.picture.explain(pick) if self.figure else []

    def _update_picture(self) -> None:
        """Does nothing twice, so whoever reads the picture can call this first."""
        snapshot, selection, view = self._workspace.snapshot, self._selection, self._view
        layout = snapshot.layout if view else None
        is_read = view is View.BANKS and selection.shows_read and snapshot.data_path is None
        other = snapshot.partner if is_read else None
        # By identity too, since an equal layout may have new names.
        wanted = id(layout), layout, view, selection.plane, selection.replica, is_read, other
        if wanted != self._drawn:
            self._drawn, self._refusal = wanted, ""
            try:
                lds = snapshot.lds_accesses if view is View.BANKS else None
                if layout and is_read:
                    lds = layout.lds_reads(snapshot.partner.reader())
                shown = selection.plane, selection.replica, lds
                self.show_picture(PICTURES[view](layout, *shown) if view and layout else None)
            except InputError as refusal:
                self._refusal = sentence(str(refusal))
                self.show_picture(None)
            except Exception:
                self.show_picture(None)  # or the old one would pass for this one
                raise
        self.set_state(self._refusal or hint_for(snapshot), is_stale=snapshot.is_stale)


# Each has `looked`, `draw`, `explain`, `pick_at`, `zoom`, `fit`, `sight`, `follow` and `export`.
Canvas = TileCanvas | LdsCanvas | TensorCanvas


class Page(NamedTuple):
    title: str
    about: str
    keys: str
    canvas: type[Canvas]


PAGES: dict[str, Page] = {
    **{
        view: Page(picture.title, picture.about, f"Ctrl+{number}", TileCanvas)
        for number, (view, picture) in enumerate(PICTURES.items(), 1)
    },
    View.LDS: Page(LdsPicture.title, LdsPicture.about, "Ctrl+7", LdsCanvas),
    TENSOR: Page("Tensor", "Where the window lies on its tensor", "Ctrl+9", TensorCanvas),
}


class Pane(QWidget):
    turned = Signal()
    looked = Signal()
    menu_wanted = Signal(object, QPoint)  # the pick under the pointer, and where on the screen

    def __init__(self, workspace: Workspace, view: str) -> None:
        super().__init__()
        self.chooser = drop_down((page.title for page in PAGES.values()), "Which view to show")
        self.tabs = QTabBar(drawBase=False, usesScrollButtons=False)
        self.tabs.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.heatmap = TileCanvas(workspace)
        self.lds = LdsCanvas(workspace)
        self.canvases: dict[type[Canvas], Canvas] = {TileCanvas: self.heatmap, LdsCanvas: self.lds}
        for page in PAGES.values():
            self.tabs.setTabToolTip(self.tabs.addTab(page.title), page.about)
            if page.canvas not in self.canvases:
                self.canvases[page.canvas] = page.canvas(workspace)
        self._stack = QStackedWidget()
        for canvas in self.canvases.values():
            self._stack.addWidget(canvas)
            canvas.looked.connect(self.looked)
            canvas.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
            canvas.customContextMenuRequested.connect(self._ask_for_menu)
        self.header = pack(QHBoxLayout(), self.tabs, self.chooser, None, margins=(6, 2, 12, 0))
        pack(QVBoxLayout(self), self.header, self._stack, margins=NO_MARGINS, spacing=4)
        self.setMinimumWidth(self.heatmap.minimumWidth())
        self.show_view(view)
        self.chooser.setCurrentIndex(self.tabs.currentIndex())
        self.tabs.currentChanged.connect(self._turn_page)
        self.chooser.activated.connect(self.tabs.setCurrentIndex)

    @property
    def view(self) -> str:
        """A key of `PAGES`."""
        return list(PAGES)[self.tabs.currentIndex()]

    @property
    def page(self) -> Canvas:
        return self.canvases[PAGES[self.view].canvas]

    def show_view(self, view: str) -> None:
        self.tabs.setCurrentIndex(list(PAGES).index(view))

    def set_open(self, is_open: bool) -> None:
        self.setVisible(is_open)
        self._aim_canvases()

    def draw(self, snapshot: Snapshot) -> None:
        for canvas in self.canvases.values():
            canvas.draw(snapshot)

    def resizeEvent(self, event: QResizeEvent) -> None:
        has_room = self.width() > self.tabs.sizeHint().width() + _ROOM_BESIDE_TABS
        self.tabs.setVisible(has_room)
        self.chooser.setVisible(not has_room)

    def _aim_canvases(self) -> None:
        seen = None if self.isHidden() else self.page
        self.heatmap.show_view(View(self.view) if seen is self.heatmap else None)
        self.lds.set_seen(seen is self.lds)

    def _turn_page(self, index: int) -> None:
        self.chooser.setCurrentIndex(index)
        self._stack.setCurrentWidget(self.page)
        self._aim_canvases()
        if self.page is not self.heatmap:
            self.page.setFocus()
        self.turned.emit()

    def _ask_for_menu(self, at: QPoint) -> None:
        self.menu_wanted.emit(self.page.pick_at(QPointF(at)), self.page.mapToGlobal(at))
