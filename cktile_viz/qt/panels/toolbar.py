"""The tool bar: the main actions, and the selectors for type, target, order and tensor."""

from collections.abc import Iterable, Mapping

from PySide6.QtGui import QAction, QResizeEvent
from PySide6.QtWidgets import QComboBox, QSizePolicy, QToolBar, QWidget

from cktile_engine.hardware.dtypes import DTYPES, DTYPES_BY_SPELLING
from cktile_engine.hardware.targets import TARGETS
from cktile_engine.tile.traversal import Order
from cktile_viz.qt.state.preferences import Preferences
from cktile_viz.qt.state.snapshot import Snapshot
from cktile_viz.qt.state.workspace import Workspace
from cktile_viz.qt.widgets.actions import action_button
from cktile_viz.qt.widgets.controls import FITTED, drop_down, plain_label

_LEAST_MISSED = "gallery", "open", "new", "compare", "suggest", "copy"
_GAP = 6  # between items, as in the style sheet


class Toolbar(QToolBar):
    def __init__(
        self, workspace: Workspace, actions: Mapping[str, QAction], preferences: Preferences
    ) -> None:
        super().__init__("Tools")
        self.setObjectName("Tools")
        self.setMovable(False)
        self.setContentsMargins(0, 0, 0, 4)
        self.toggleViewAction().setVisible(False)
        self._workspace, self._preferences = workspace, preferences
        names = "new", "open", "gallery", "copy", "compare", "suggest"
        buttons = {name: self.addWidget(action_button(actions[name])) for name in names}
        self._spare = [buttons[name] for name in _LEAST_MISSED]
        self.dtype = self._selector("Type", DTYPES, "The tile's data type")
        self.target = self._selector(
            "Target", TARGETS, "The GPU, which also sets get_warp_size() and its macros"
        )
        self.order = self._selector(
            "Order",
            Order,
            "The order of a thread's accesses: a snake in CK of 2024, and row-major in CK of 2025",
        )
        self.contiguous = self._selector("Tensor", (), "Which X dim is contiguous in memory")
        spacer = QWidget()
        spacer.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Preferred)
        self.addWidget(spacer)
        self._recompile = self.addWidget(action_button(actions["recompile"]))
        for name in ("verify", "measure"):
            self.addAction(actions[name])
            self.widgetForAction(actions[name]).setProperty("primary", True)
        self.dtype.textActivated.connect(self._set_dtype)
        self.target.textActivated.connect(self._set_target)
        self.order.textActivated.connect(self._set_order)
        self.contiguous.activated.connect(self._set_contiguous)

    def draw(self, snapshot: Snapshot) -> None:
        settings, entry = snapshot.document.settings, snapshot.resolution.entry
        if self._recompile.isVisible() != (
            is_captured := snapshot.whole_document.capture is not None
        ):
            self._recompile.setVisible(is_captured)
            self._fit()
        dtype = DTYPES_BY_SPELLING.get(settings.dtype)
        self.dtype.setCurrentIndex(self.dtype.findText(dtype.name if dtype else ""))
        self.target.setCurrentIndex(self.target.findText(settings.target))
        self.order.setCurrentText(settings.order)
        rank = len(entry.encoding.hs) if entry and entry.encoding else self.contiguous.count() or 2
        if rank != self.contiguous.count():
            names = [f"X{x} contiguous" for x in range(rank)]
            self.contiguous.clear()
            self.contiguous.addItems(["column-major", "row-major"] if rank == 2 else names)
        self.contiguous.setEnabled(snapshot.stage is None or snapshot.stage.role.in_global_memory)
        chosen = settings.contiguous_dim
        self.contiguous.setCurrentIndex(rank - 1 if chosen is None else min(chosen, rank))

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._fit()

    def _fit(self) -> None:
        """In a narrow window, buttons that are also in the menus make room for the selectors."""
        shown = (each for each in self.actions() if each.isVisible() or each in self._spare)
        widths = {each: self.widgetForAction(each).sizeHint().width() + _GAP for each in shown}
        excess = sum(widths.values()) + _GAP - self.width()
        for each in self._spare:
            each.setVisible(excess <= 0)
            excess -= widths[each]

    def _selector(self, title: str, items: Iterable[str], tip: str) -> QComboBox:
        label = plain_label(title, muted=True)
        label.setContentsMargins(12, 0, 0, 0)
        box = drop_down(items, tip, FITTED)
        self.addWidget(label)
        self.addWidget(box)
        return box

    def _set_dtype(self, name: str) -> None:
        self._workspace.set_settings(dtype=name)

    def _set_target(self, name: str) -> None:
        self._workspace.set_settings(target=name)

    def _set_order(self, name: str) -> None:
        self._workspace.set_settings(order=Order(name))
        self._preferences.change(order=Order(name))

    def _set_contiguous(self, x: int) -> None:
        is_last = x == self.contiguous.count() - 1
        self._workspace.set_settings(contiguous_dim=None if is_last else x)
