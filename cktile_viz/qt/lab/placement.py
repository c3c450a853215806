"""The last Verify: predicted beside observed, with the differences marked."""

from dataclasses import replace

from PySide6.QtWidgets import QCheckBox, QHBoxLayout, QVBoxLayout, QWidget

from cktile_engine.wording import point
from cktile_gpu import Op, VerifyReport
from cktile_gpu.refusals import usual_ops, why_not
from cktile_gpu.reports import Observed
from cktile_viz import runs
from cktile_viz.picks import ElementPick
from cktile_viz.pictures.placement_view import PlacementPicture
from cktile_viz.qt.heatmap.view import HeatmapView
from cktile_viz.qt.panels.gpu import placement_text, stale_note
from cktile_viz.qt.state.gpu_jobs import GpuJobs
from cktile_viz.qt.state.selection import Marks, Selection
from cktile_viz.qt.state.snapshot import Snapshot
from cktile_viz.qt.state.workspace import Workspace
from cktile_viz.qt.widgets.controls import (
    FITTED,
    TextPane,
    button,
    drop_down,
    grid,
    pack,
    plain_label,
)

_OPS = {
    Op.LOAD: "load",
    Op.STORE: "store",
    Op.UPDATE: "update",
    Op.LDS: "trip through LDS",
    Op.ASYNC: "async load",
}
_NOT_VERIFIED = "Nothing has been verified yet."
_NOT_SAID = "The report does not say where each element went."


class PlacementPage(QWidget):
    """It shows the report's own layout, which need not be the open one."""

    def __init__(self, workspace: Workspace, jobs: GpuJobs) -> None:
        super().__init__()
        self._workspace, self._jobs = workspace, jobs
        self._report: VerifyReport | None = None
        self._selection = Selection(self)
        self.ops = {op: QCheckBox(title) for op, title in _OPS.items()}
        self.run = button("Verify", self._verify)
        self.which = drop_down((), "Which operation's placement to show", FITTED)
        self.verdict, self.pointed = TextPane(), plain_label(muted=True)
        self.verdict.setFixedHeight(92)
        self.predicted, self.observed = HeatmapView(self._selection), HeatmapView(self._selection)
        top = pack(QHBoxLayout(), *self.ops.values(), self.run, None, self.which)
        views = self.predicted, self.observed
        pictures = grid(map(plain_label, ("Predicted", "Observed")), views)
        pack(QVBoxLayout(self), top, self.verdict, pictures, self.pointed, grows=pictures)
        for view in views:
            view.looked.connect(self._look_together)
            view.set_state(_NOT_VERIFIED, is_stale=False)
        for op in usual_ops(case) if (case := jobs.case()) else ():
            self.ops[op].setChecked(True)
        self.which.activated.connect(self._show_report)
        self._selection.moved.connect(self._describe)

    def _verify(self) -> None:
        ops = [op for op, box in self.ops.items() if box.isChecked() and box.isEnabled()]
        self._jobs.verify(ops)

    def draw(self, snapshot: Snapshot) -> None:
        case, report = self._jobs.case(), runs.last_verify(snapshot.document.runs)
        for op, box in self.ops.items():
            obstacle = why_not(case, op) if case else None
            box.setEnabled(case is not None and obstacle is None)
            box.setToolTip(obstacle or "")
        self.run.setEnabled(self._jobs.can_run())
        self.verdict.setText(
            stale_note(not self._is_open(report)) + placement_text(report) if report else ""
        )
        if report != self._report:
            self._report = report
            self.which.clear()
            self.which.addItems([_title(seen) for seen in report.observed] if report else [])
            self._show_report()
        self.which.setVisible(self.which.count() > 0)

    def _is_open(self, report: VerifyReport) -> bool:
        return self._workspace.snapshot.is_verified_by(report)

    def _show_report(self) -> None:
        self._selection.mark(None)
        report = self._report
        case = report.layout.build_case() if report else None
        named = self._workspace.snapshot.layout
        if report and case and named and self._is_open(report) and not case.path:
            case = replace(case, layout=named)  # a report does not keep the dims' names
        self._selection.fit(case.layout if case else None)
        seen = report.observed[self.which.currentIndex()] if report and report.observed else None
        is_known = report is not None and (seen is not None or report.mismatches == 0)
        for view in (self.predicted, self.observed):
            is_observed = view is self.observed
            picture = PlacementPicture(case, seen, is_observed=is_observed) if case else None
            view.show_picture(picture if is_known or not is_observed else None)
        self.observed.set_state(_NOT_SAID if report else _NOT_VERIFIED, is_stale=False)
        if picture and seen:
            self._selection.mark(Marks(picture.wrong, "", are_mismatches=True, keeps_colours=True))

    def _describe(self) -> None:
        pick, places = self._selection.shown, []
        for title, view in (("predicted", self.predicted), ("observed", self.observed)):
            picture = view.figure.picture if view.figure else None
            if isinstance(pick, ElementPick) and isinstance(picture, PlacementPicture):
                places.append(f"{title}: {picture.owner_of(pick.element)}")
        self.pointed.setText(
            f"{point(pick.element)}  {';  '.join(places)}" if isinstance(pick, ElementPick) else ""
        )

    def _look_together(self) -> None:
        views = [self.predicted, self.observed][:: 1 if self.sender() is self.predicted else -1]
        if sight := views[0].sight():
            views[1].follow(sight)


def _title(seen: Observed) -> str:
    read = ", the read" if seen.by_reader else ""
    moved = f", after move {seen.moves}" if seen.moves > 0 else ""
    return _OPS[seen.op] + read + moved
