"""One view, with the choice of which."""

from PySide6.QtCore import QPoint, QPointF, Qt, Signal
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QHBoxLayout, QStackedWidget, QTabBar, QVBoxLayout, QWidget

from cktile_engine.findings import InputError
from cktile_engine.wording import sentence
from cktile_viz.pictures.views import PICTURES, View
from cktile_viz.qt.heatmap.view import HeatmapView
from cktile_viz.qt.state.snapshot import Snapshot
from cktile_viz.qt.state.workspace import Workspace
from cktile_viz.qt.tensor.view import TensorCanvas
from cktile_viz.qt.widgets.controls import NO_MARGINS, drop_down, pack

PAGES: dict[View | None, tuple[str, str]] = {
    **{view: (picture.title, picture.about) for view, picture in PICTURES.items()},
    None: ("Tensor", "Where the window lies on its tensor"),
}
_ROOM_BESIDE_TABS = 20


class Pane(QWidget):
    turned = Signal()
    looked = Signal()
    menu_wanted = Signal(object, QPoint)  # the pick under the pointer, and where on the screen

    def __init__(self, workspace: Workspace, view: View) -> None:
        super().__init__()
        self._workspace, self._selection = workspace, workspace.selection
        self._refusal = ""
        self._drawn: tuple[object, ...] = ()
        self.chooser = drop_down((title for title, _ in PAGES.values()), "Which view to show")
        self.tabs = QTabBar(drawBase=False, usesScrollButtons=False)
        self.tabs.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        for title, about in PAGES.values():
            self.tabs.setTabToolTip(self.tabs.addTab(title), about)
        self.heatmap = HeatmapView(self._selection)
        self.tensor = TensorCanvas(workspace)
        self._pages = QStackedWidget()
        for page in (self.heatmap, self.tensor):
            self._pages.addWidget(page)
            page.looked.connect(self.looked)
            page.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
            page.customContextMenuRequested.connect(self._ask_for_menu)
        self.header = pack(QHBoxLayout(), self.tabs, self.chooser, None, margins=(6, 2, 12, 0))
        pack(QVBoxLayout(self), self.header, self._pages, margins=NO_MARGINS, spacing=4)
        self.setMinimumWidth(self.heatmap.minimumWidth())
        self.show_view(view)
        self.chooser.setCurrentIndex(self.tabs.currentIndex())
        self.tabs.currentChanged.connect(self._turn_page)
        self.chooser.activated.connect(self.tabs.setCurrentIndex)
        self._selection.turned.connect(self.update_picture)

    @property
    def view(self) -> View | None:
        """None while the tensor is on show."""
        return list(PAGES)[self.tabs.currentIndex()]

    @property
    def page(self) -> HeatmapView | TensorCanvas:
        return self.heatmap if self.view else self.tensor

    def show_view(self, view: View | None) -> None:
        self.tabs.setCurrentIndex(list(PAGES).index(view))

    def draw(self, snapshot: Snapshot) -> None:
        self.tensor.draw(snapshot)
        self.update_picture()

    def update_picture(self) -> None:
        """Does nothing twice, so whoever reads the picture can call this first."""
        snapshot, selection, view = self._workspace.snapshot, self._selection, self.view
        layout = snapshot.layout if view and not self.isHidden() else None
        is_read = view is View.BANKS and selection.shows_read
        other = snapshot.partner if is_read else None
        # By identity too, since an equal layout may have new names.
        wanted = id(layout), layout, view, selection.plane, selection.replica, is_read, other
        if wanted != self._drawn:
            self._drawn, self._refusal = wanted, ""
            try:
                reader = snapshot.partner.reader() or layout if is_read else None
                shown = selection.plane, selection.replica, reader
                self.heatmap.show_picture(
                    PICTURES[view](layout, *shown) if view and layout else None
                )
            except InputError as refusal:
                self._refusal = sentence(str(refusal))
                self.heatmap.show_picture(None)
            except Exception:
                self.heatmap.show_picture(None)  # or the old one would pass for this one
                raise
        self.heatmap.set_state(self._refusal or _hint(snapshot), is_stale=snapshot.is_stale)

    def resizeEvent(self, event: QResizeEvent) -> None:
        has_room = self.width() > self.tabs.sizeHint().width() + _ROOM_BESIDE_TABS
        self.tabs.setVisible(has_room)
        self.chooser.setVisible(not has_room)

    def _turn_page(self, index: int) -> None:
        self.chooser.setCurrentIndex(index)
        self._pages.setCurrentWidget(self.page)
        self.update_picture()
        if self.view is None:
            self.tensor.setFocus()
        self.turned.emit()

    def _ask_for_menu(self, at: QPoint) -> None:
        self.menu_wanted.emit(self.page.pick_at(QPointF(at)), self.page.mapToGlobal(at))


def _hint(snapshot: Snapshot) -> str:
    if snapshot.is_reading:
        return "Reading…"
    if any(parameter.is_missing for parameter in snapshot.resolution.parameters):
        return "This layout needs values.\nFill in the fields that Parameters marks in red."
    if snapshot.resolution.entry:
        return "This layout has no tile yet.\nFindings says why."
    return (
        "Paste a tile_distribution_encoding or a policy on the left.\n\n"
        "Ctrl+N  new layout\nCtrl+O  open a header\nCtrl+L  gallery\nF1  help"
    )
