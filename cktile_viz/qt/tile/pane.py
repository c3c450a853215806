"""One view, with the choice of which. To add a page, add a row to `PAGES`."""

from typing import NamedTuple

from PySide6.QtCore import QPoint, QPointF, QSignalBlocker, Qt, Signal
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QHBoxLayout, QStackedWidget, QTabBar, QVBoxLayout, QWidget

from cktile_engine.findings import InputError
from cktile_engine.wording import sentence
from cktile_viz.picks import Pick
from cktile_viz.pictures.exchange_view import ExchangePicture
from cktile_viz.pictures.lds_view import LdsPicture
from cktile_viz.pictures.multiply_view import MultiplyPicture
from cktile_viz.pictures.views import PICTURES, View
from cktile_viz.qt.exchange.view import ExchangeCanvas
from cktile_viz.qt.heatmap.view import HeatmapView
from cktile_viz.qt.lds.view import LdsCanvas
from cktile_viz.qt.multiply.view import MultiplyCanvas
from cktile_viz.qt.state.snapshot import Snapshot
from cktile_viz.qt.state.workspace import Workspace
from cktile_viz.qt.tensor.view import TensorCanvas
from cktile_viz.qt.widgets.controls import FITTED, NO_MARGINS, drop_down, pack
from cktile_viz.qt.widgets.messages import hint_for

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
        """None means that the canvas is hidden, and then it skips all of its work."""
        self._view = view
        self._update_picture()

    def draw(self, snapshot: Snapshot) -> None:
        self._update_picture()

    def explain(self, pick: Pick) -> list[tuple[str, str]]:
        self._update_picture()
        return self.figure.picture.explain(pick) if self.figure else []

    def _update_picture(self) -> None:
        """Rebuilds the picture only if something has changed, so it is cheap to call."""
        snapshot, selection, view = self._workspace.snapshot, self._selection, self._view
        layout = snapshot.layout if view and not snapshot.why_no(view) else None
        path = snapshot.data_path if view is View.BANKS else None
        # By identity too, since an equal layout may have new names.
        wanted = id(layout), layout, view, selection.plane, selection.replica, path
        if wanted != self._drawn:
            self._drawn, self._refusal = wanted, ""
            try:
                lds = snapshot.lds_accesses if view is View.BANKS else None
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
Canvas = TileCanvas | LdsCanvas | ExchangeCanvas | MultiplyCanvas | TensorCanvas


class Page(NamedTuple):
    title: str
    about: str
    keys: str
    canvas: type[Canvas]


PAGES: dict[View, Page] = {
    **{
        view: Page(picture.title, picture.about, f"Ctrl+{number}", TileCanvas)
        for number, (view, picture) in enumerate(PICTURES.items(), 1)
    },
    View.LDS: Page(LdsPicture.title, LdsPicture.about, "Ctrl+7", LdsCanvas),
    View.EXCHANGE: Page(ExchangePicture.title, ExchangePicture.about, "", ExchangeCanvas),
    View.MULTIPLY: Page(MultiplyPicture.title, MultiplyPicture.about, "Ctrl+8", MultiplyCanvas),
    View.TENSOR: Page("Tensor", "Where the window lies on its tensor", "Ctrl+9", TensorCanvas),
}


class Pane(QWidget):
    """It offers the pages that apply to the stage on show, and returns to the one last chosen."""

    turned = Signal()
    looked = Signal()
    menu_wanted = Signal(object, QPoint)  # the pick under the pointer, and where on the screen

    def __init__(self, workspace: Workspace, view: View) -> None:
        super().__init__()
        self._workspace = workspace
        self.view = self._chosen = view
        self._offered: list[View] = []
        self.chooser = drop_down((), "Which view to show", FITTED)
        self.tabs = QTabBar(drawBase=False, usesScrollButtons=False)
        self.tabs.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.heatmap, self.lds = TileCanvas(workspace), LdsCanvas(workspace)
        self.multiply, self.tensor = MultiplyCanvas(workspace), TensorCanvas(workspace)
        self.exchange = ExchangeCanvas(workspace)
        canvases: list[Canvas] = [self.heatmap, self.lds, self.exchange, self.multiply, self.tensor]
        self.canvases = {type(canvas): canvas for canvas in canvases}
        self._stack = QStackedWidget()
        for canvas in canvases:
            self._stack.addWidget(canvas)
            canvas.looked.connect(self.looked)
            canvas.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
            canvas.customContextMenuRequested.connect(self._ask_for_menu)
        self.header = pack(QHBoxLayout(), self.tabs, self.chooser, None, margins=(6, 2, 12, 0))
        pack(QVBoxLayout(self), self.header, self._stack, margins=NO_MARGINS, spacing=4)
        self.setMinimumWidth(self.heatmap.minimumWidth())
        self._offer(workspace.snapshot)
        self.tabs.currentChanged.connect(self._choose)
        self.chooser.activated.connect(self._choose)

    @property
    def page(self) -> Canvas:
        return self.canvases[PAGES[self.view].canvas]

    def show_view(self, view: View) -> None:
        if why := self._workspace.snapshot.why_no(view):
            self._workspace.said.emit(f"There is no {PAGES[view].title} view here: {why}.")
            return
        self._chosen = view
        self._offer(self._workspace.snapshot)
        if self.page is not self.heatmap:
            self.page.setFocus()

    def set_open(self, is_open: bool) -> None:
        self.setVisible(is_open)
        self._aim_canvases()

    def draw(self, snapshot: Snapshot) -> None:
        self._offer(snapshot)
        for canvas in self.canvases.values():
            canvas.draw(snapshot)

    def resizeEvent(self, event: QResizeEvent | None = None) -> None:
        has_room = self.width() > self.tabs.sizeHint().width() + _ROOM_BESIDE_TABS
        self.tabs.setVisible(has_room)
        self.chooser.setVisible(not has_room)

    def _choose(self, index: int) -> None:
        self.show_view(self._offered[index])

    def _offer(self, snapshot: Snapshot) -> None:
        offered = [view for view in PAGES if not snapshot.why_no(view)]
        is_special = self._chosen in (View.LDS, View.MULTIPLY, View.EXCHANGE)
        liked = self._chosen, *([View.MULTIPLY, View.LDS] if is_special else []), View.OWNER
        was, self.view = self.view, next(view for view in liked if view in offered)
        with QSignalBlocker(self.tabs):
            if offered != self._offered:
                self._offered = offered
                self._list_pages()
            self.tabs.setCurrentIndex(offered.index(self.view))
        self.chooser.setCurrentIndex(offered.index(self.view))
        self._stack.setCurrentWidget(self.page)
        if self.view is not was:
            self._aim_canvases()
            self.turned.emit()

    def _list_pages(self) -> None:
        self.chooser.clear()
        while self.tabs.count():
            self.tabs.removeTab(0)
        for page in map(PAGES.__getitem__, self._offered):
            self.chooser.addItem(page.title)
            self.tabs.setTabToolTip(self.tabs.addTab(page.title), page.about)
        self.resizeEvent()

    def _aim_canvases(self) -> None:
        seen = None if self.isHidden() else self.page
        self.heatmap.show_view(self.view if seen is self.heatmap else None)
        self.lds.set_seen(seen is self.lds)
        self.exchange.set_seen(seen is self.exchange)
        self.multiply.set_seen(seen is self.multiply)

    def _ask_for_menu(self, at: QPoint) -> None:
        self.menu_wanted.emit(self.page.pick_at(QPointF(at)), self.page.mapToGlobal(at))
