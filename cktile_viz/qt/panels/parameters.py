"""A field for each name that the source leaves open."""

import re
from html import escape
from itertools import pairwise
from weakref import WeakKeyDictionary

from PySide6.QtCore import QSignalBlocker, Qt, QTimer, Signal
from PySide6.QtGui import QKeyEvent, QWheelEvent
from PySide6.QtWidgets import QComboBox, QGridLayout, QScrollArea

from cktile_engine.catalogue.patterns import Raking
from cktile_engine.catalogue.warp_gemms import WARP_GEMM_NAMES
from cktile_engine.cpp.parameters import LAYOUT_TAGS, TILE_DTYPE, Parameter, Wanted
from cktile_engine.document.model import parameter_text
from cktile_engine.hardware.dtypes import DTYPES
from cktile_viz.qt.state.snapshot import News, Snapshot
from cktile_viz.qt.state.tab import Tab
from cktile_viz.qt.state.workspace import Workspace
from cktile_viz.qt.widgets import theme
from cktile_viz.qt.widgets.controls import Panel, pack, plain_label
from cktile_viz.qt.widgets.gemm_search import GemmSearch

_SUGGESTIONS = {
    Wanted.NUMBER: [str(1 << power) for power in range(11)],
    Wanted.BOOL: ["true", "false"],
    Wanted.TYPE: [TILE_DTYPE, *DTYPES, *LAYOUT_TAGS, *Raking],
    Wanted.WARP_GEMM: list(WARP_GEMM_NAMES),
}
_HINTS = {
    Wanted.NUMBER: "A number or an expression. Up doubles it and Down halves it.",
    Wanted.BOOL: "true or false.",
    Wanted.TYPE: f"A type. {TILE_DTYPE} follows the Type selector.",
    Wanted.SEQUENCE: "A sequence<...> or a tuple of them.",
    Wanted.WARP_GEMM: "One of CK's warp GEMMs. Type any part of its name to search.",
    Wanted.ENCODING: "A spelled-out tile_distribution_encoding<...>.",
}
_LONGEST_PAIRED_NAME = 12
_LONGEST_LINE = 30  # of a label, in characters
_FRAME_HEIGHT, _ROW_HEIGHT, _LINE_HEIGHT = 34, 31, 12
_LAID_OUT_MILLISECONDS = 50  # by when the panel has its new height


class ParameterField(QComboBox):
    edited = Signal(str, str)
    left = Signal(str)

    def __init__(self, parameter: Parameter) -> None:
        super().__init__()
        self.key = self._name = name = parameter.name
        self._kind = parameter.kind
        self.is_narrow = self._kind is not Wanted.WARP_GEMM
        self.label = plain_label(re.sub(r"(::|[<,])", "\\1\u200b", name))  # where it may wrap
        self.label.setWordWrap(len(name) > _LONGEST_PAIRED_NAME)
        self.label.setFont(theme.mono_font(12))
        self.label.setMinimumWidth(1)  # the field comes first in a narrow dock
        self.setEditable(True)
        self.setCompleter(None)  # type: ignore[arg-type]  # or typing 1 would give 16
        self.setInsertPolicy(QComboBox.InsertPolicy.NoInsert)
        self.addItems(list(parameter.choices or _SUGGESTIONS.get(parameter.kind, [])))
        self.setCurrentIndex(-1)
        if parameter.kind is Wanted.WARP_GEMM:
            GemmSearch(self)
        self.setMinimumWidth(84)
        for widget in (self, self.label):
            widget.setToolTip(f"<p>{escape(name)}</p><p>{escape(_HINTS[parameter.kind])}</p>")
        self.editTextChanged.connect(self._emit)

    def show_value(self, text: str, parameter: Parameter | None) -> None:
        if parameter:
            self.key = parameter.key or parameter.name
            if line := self.lineEdit():
                line.setPlaceholderText(parameter.default or parameter.kind.value)
        if text.strip() != self.currentText().strip():
            with QSignalBlocker(self):
                self.setEditText(text)
        is_missing = parameter is not None and parameter.is_missing
        if is_missing != self.property("missing"):
            self.setProperty("missing", is_missing)
            self.style().polish(self)

    def scroll_into_view(self) -> None:
        area = self.parentWidget()
        while area and not isinstance(area, QScrollArea):
            area = area.parentWidget()
        if isinstance(area, QScrollArea):
            area.ensureWidgetVisible(self, 0, 8)

    def focusNextPrevChild(self, is_next: bool) -> bool:
        if is_next:
            self.left.emit(self._name)
        return is_next or super().focusNextPrevChild(is_next)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        text, is_up = self.currentText().strip(), event.key() == Qt.Key.Key_Up
        if self._kind is Wanted.NUMBER and (is_up or event.key() == Qt.Key.Key_Down):
            if text.isdecimal() and len(text) < 10:
                self.setEditText(str(max(int(text) * 2 if is_up else int(text) // 2, 1)))
        else:
            super().keyPressEvent(event)

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()  # scrolling the panel must not change a value

    def _emit(self, text: str) -> None:
        self.edited.emit(self.key, text)


class ParametersPanel(Panel):
    drawn = Signal()  # so `best_height` may have changed
    finished = Signal()  # Tab has left the last field

    def __init__(self, workspace: Workspace) -> None:
        super().__init__("Parameters", workspace)
        self.fields: dict[str, ParameterField] = {}
        self.best_height = _FRAME_HEIGHT + _ROW_HEIGHT
        self._missing: list[str] | None = None
        self._places = WeakKeyDictionary[Tab, dict[str, None]]()  # every name that a tab has had
        self._empty = plain_label("Names that the source leaves open appear here.", muted=True)
        self._empty.setWordWrap(True)
        self._grid = QGridLayout()
        self._grid.setHorizontalSpacing(10)
        pack(self.body, self._empty, self._grid)

    def go_to_next(self, name: str = "") -> None:
        """Focuses the next field without a value, even one that the last keystroke brought up."""
        self._workspace.settle()
        names = list(self.fields)
        after = names.index(name) + 1 if name in names else 0
        others = [self.fields[each] for each in (*names[after:], *names[:after]) if each != name]
        missing = (field for field in others if field.property("missing"))
        self.reveal()
        if field := next(missing, self.fields[names[after]] if after < len(names) else None):
            field.setFocus(Qt.FocusReason.TabFocusReason)
            QTimer.singleShot(0, field, field.scroll_into_view)
        else:
            self.finished.emit()

    def draw(self, snapshot: Snapshot) -> None:
        if snapshot.news & (News.TAB | News.STAGE):
            self._arrange([], {})
        resolution = snapshot.resolution
        asked = {parameter.name: parameter for parameter in resolution.parameters}
        # A name keeps its place for as long as the tab is open, and new ones go last.
        places = self._places.setdefault(self._workspace.tab, {})
        keys = {each.key: name for name, each in asked.items()}
        places |= dict.fromkeys(
            [*(keys[k] for k in snapshot.document.parameters if k in keys), *asked]
        )
        is_read = resolution.entry is not None and resolution.entry.encoding is not None
        is_broken = any(finding.code != "open-name" for finding in resolution.findings)
        # A half-typed edit stops the reading early, and the fields should not flicker.
        keeps_all = snapshot.is_stale and is_broken and not is_read
        kept = (n for n, old in self.fields.items() if keeps_all or n in asked or old.hasFocus())
        wanted = {*kept, *asked}
        if (names := [name for name in places if name in wanted]) != list(self.fields):
            self._arrange(names, asked)
        given = snapshot.document.parameters
        for name, field in self.fields.items():
            parameter = asked.get(name)
            key = (parameter.key or name) if parameter else field.key
            field.show_value(parameter_text(given.get(key, "")), parameter)
        self.drawn.emit()
        self._point_out([name for name in names if name in asked and asked[name].is_missing])

    def _point_out(self, missing: list[str]) -> None:
        """The heading counts the fields that lack a value, and the first scrolls into view."""
        if missing == self._missing:
            return
        self._missing = missing
        self.retitle(f"· {len(missing)} missing" * bool(missing))
        if missing:
            self.reveal()
        if missing and not any(field.hasFocus() for field in self.fields.values()):
            first = self.fields[missing[0]]
            QTimer.singleShot(_LAID_OUT_MILLISECONDS, first, first.scroll_into_view)

    def _arrange(self, names: list[str], asked: dict[str, Parameter]) -> None:
        for name, field in self.fields.items():
            for widget in (field, field.label):
                self._grid.removeWidget(widget)
                if name not in names:
                    widget.hide()
                    widget.deleteLater()
        self.fields = {name: self.fields.get(name) or self._new(asked[name]) for name in names}
        per_row = 2 if all(len(name) <= _LONGEST_PAIRED_NAME for name in names) else 1
        place = 0
        for field in self.fields.values():
            places = 1 if field.is_narrow else per_row
            place += -place % places  # a wide field starts a row
            row, column = divmod(place, per_row)
            self._grid.addWidget(field.label, row, 2 * column)
            self._grid.addWidget(field, row, 2 * column + 1, 1, 2 * places - 1)
            place += places
            field.show()  # at once, so that it can take the focus
        for previous, field in pairwise(self.fields.values()):
            self.setTabOrder(previous, field)
        self._grid.setColumnStretch(0, 2 * (per_row == 1))
        self._grid.setColumnStretch(1, 1)
        self._grid.setColumnStretch(3, per_row - 1)
        self._empty.setVisible(not names)
        self._missing = None
        rows, wrapped = (
            max(-(-place // per_row), 1),
            sum(len(n) // (2 * _LONGEST_LINE) for n in names),
        )
        self.best_height = _FRAME_HEIGHT + _ROW_HEIGHT * rows + _LINE_HEIGHT * wrapped

    def _new(self, parameter: Parameter) -> ParameterField:
        field = ParameterField(parameter)
        field.edited.connect(self._workspace.set_parameter)
        field.left.connect(self.go_to_next)
        return field
