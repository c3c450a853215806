"""The open layout, A, beside another, B, with what it takes to turn one into the other."""

import numpy as np
from PySide6.QtCore import QSize
from PySide6.QtWidgets import QFormLayout, QWidget

from cktile_engine.analysis.comparison import NEED_TITLES, Comparison, Need, compare
from cktile_engine.layout import Layout
from cktile_engine.wording import point, runs
from cktile_viz.picks import Element, ElementPick
from cktile_viz.pictures.difference_view import DifferencePicture
from cktile_viz.pictures.views import OwnerPicture
from cktile_viz.qt.dialogs.question import QuestionDialog
from cktile_viz.qt.heatmap.view import HeatmapView
from cktile_viz.qt.state.selection import Selection
from cktile_viz.qt.state.snapshot import Snapshot
from cktile_viz.qt.state.workspace import Workspace
from cktile_viz.qt.widgets import theme
from cktile_viz.qt.widgets.controls import TextPane, grid, pack, plain_label
from cktile_viz.qt.widgets.markup import coloured, complaint
from cktile_viz.qt.widgets.partner_box import PartnerBox

_MOST_REGISTERS_LISTED = 64


class CompareDialog(QuestionDialog):
    """It stays open beside the window, and follows the edits there."""

    def __init__(self, parent: QWidget, workspace: Workspace) -> None:
        super().__init__(parent, workspace, "Compare", QSize(1400, 800))
        self._selection = workspace.selection
        self._compared: tuple[Layout | None, Layout | None] = None, None
        self.comparison: Comparison | None = None
        self._other_selection = Selection(self)
        self.chooser, self.verdict = PartnerBox(workspace), TextPane()
        self.verdict.setFixedHeight(104)
        self.a, self.b = HeatmapView(self._selection), HeatmapView(self._other_selection)
        self.difference = HeatmapView(self._selection)
        form, views = QFormLayout(), (self.a, self.b, self.difference)
        form.addRow("Can the open layout (A) feed this one (B)?", self.chooser)
        pictures = grid(map(plain_label, ("A", "B", "Where B has A's elements")), views)
        pack(self.body, form, self.verdict, pictures, grows=pictures)
        for view in views:
            view.looked.connect(self._look_together)
        self.add_button("Close", self.reject)
        self._selection.moved.connect(self._follow_a)
        self._other_selection.moved.connect(self._follow_b)
        self.redraw()

    def draw(self, snapshot: Snapshot) -> None:
        self.chooser.draw(snapshot)
        a, b = snapshot.resolution.layout, snapshot.partner.layout  # never a stale one
        if _with_names(a, b) == _with_names(*self._compared):
            return
        self.stop()
        self._compared, self.comparison = (a, b), None
        self._other_selection.fit(b)
        for view, layout in ((self.a, a), (self.b, b), (self.difference, None)):
            view.show_picture(OwnerPicture(layout) if layout else None)
        self.verdict.setText(
            "" if a and b else "Both need a tile. Their findings say what is missing."
        )
        self.state.clear()
        if a and b:
            self.runner.start(lambda _: compare(a, b))

    def show_answer(self, found: Comparison) -> None:
        a, self.comparison = self._compared[0], found
        assert a is not None
        self.difference.show_picture(DifferencePicture(a, found))
        details = [*([found.example.sentence] if found.example else []), *found.notes]
        if found.example and found.permutation is not None:
            order = found.permutation[0]
            listed = ", ".join(map(str, order[:_MOST_REGISTERS_LISTED]))
            more = " …" if len(order) > _MOST_REGISTERS_LISTED else ""
            details.append(f"B's registers {runs(np.arange(len(order)))} are A's {listed}{more}")
        rest = coloured("\n".join(details), theme.active.muted)
        self.verdict.setText(
            f'<p style="margin:6px 0 2px 0"><b>{coloured(found.sentence)}</b></p>{rest}'
        )

    def refuse(self, why: object) -> None:
        self.verdict.setText(complaint(why))

    def _turned(self, element: Element) -> Element:
        is_turned = self.comparison and self.comparison.pairing.transposed
        return (*element[:-2], element[-1], element[-2]) if is_turned else element

    def _in_b(self, pick: ElementPick) -> ElementPick:
        b = self._compared[1]
        assert b is not None
        return ElementPick(tuple(np.mod(self._turned(pick.element), b.encoding.x_lengths).tolist()))

    def _follow_a(self) -> None:
        pick, (a, b) = self._selection.shown, self._compared
        if not (self.comparison and a and b and isinstance(pick, ElementPick)) or pick.problem(a):
            self._other_selection.hover(None)
            return
        self._other_selection.hover(in_b := self._in_b(pick))
        owners = (pick.owner(a), a), (in_b.owner(b), b)
        places = [owner.title(layout) if owner else "nobody" for owner, layout in owners]
        need = NEED_TITLES[Need(self.comparison.needs[pick.element])]
        text = f"{point(pick.element)} is {need}. A: {places[0]}. B: {places[1]}."
        self.state.setText(coloured(text))

    def _follow_b(self) -> None:
        pick = self._other_selection.shown
        if self.comparison and self.b.underMouse() and isinstance(pick, ElementPick):
            self._selection.hover(ElementPick(self._turned(pick.element)))

    def _look_together(self) -> None:
        leader = self.sender()
        if self.comparison and isinstance(leader, HeatmapView) and (sight := leader.sight()):
            in_a = sight.middle
            if leader is self.b:
                in_a = ElementPick(self._turned(in_a.element))
            for view in {self.a, self.b, self.difference} - {leader}:
                view.follow(sight._replace(middle=self._in_b(in_a) if view is self.b else in_a))


def _with_names(*layouts: Layout | None) -> list[object]:
    """The names are compared too, since two equal layouts may name their dims differently."""
    return [layout and (layout, layout.encoding.labels) for layout in layouts]
