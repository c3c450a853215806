"""What to write instead: the model's best encodings, to be measured or applied."""

from dataclasses import replace
from functools import partial

from PySide6.QtCore import QSize
from PySide6.QtWidgets import QCheckBox, QHBoxLayout, QLabel, QLineEdit, QWidget

from cktile_engine.catalogue.warp_gemms import WARP_GEMM_NAMES
from cktile_engine.search.requests import Operand, Request
from cktile_engine.search.suggest import baseline, suggest
from cktile_engine.search.suggestion import Suggestion, Suggestions
from cktile_engine.tile.encoding import Encoding
from cktile_engine.wording import count, shape, whole_number, whole_numbers
from cktile_gpu.reports import BenchReport
from cktile_viz.describe import outline
from cktile_viz.qt.dialogs.question import QuestionDialog, ResultTable
from cktile_viz.qt.heatmap.export import thumbnail
from cktile_viz.qt.state.gpu_jobs import GpuJobs, GpuTask
from cktile_viz.qt.state.snapshot import News, Snapshot
from cktile_viz.qt.state.workspace import Workspace
from cktile_viz.qt.widgets import theme
from cktile_viz.qt.widgets.controls import TextPane, drop_down, grid, pack, plain_label
from cktile_viz.qt.widgets.gemm_search import GemmSearch, first_gemm_for
from cktile_viz.qt.widgets.markup import coloured
from cktile_viz.qt.widgets.partner_box import PartnerBox

_LISTED, _MEASURED, _STEPS = 20, 5, 100
_PREVIEW = QSize(260, 260)
_SCALE = "A cost of 1 is as fast as the card's own copy."
_NO_TRIP, _IS_READ, _WAS_WRITTEN = range(3)


class SuggestDialog(QuestionDialog):
    """The type, target and tensor are the open layout's."""

    def __init__(self, parent: QWidget, workspace: Workspace, jobs: GpuJobs) -> None:
        super().__init__(parent, workspace, "Suggest", QSize(1080, 600))
        self._jobs = jobs
        assert workspace.snapshot.layout is not None
        self._layout = layout = workspace.snapshot.layout
        self.candidates: tuple[Suggestion, ...] = ()
        waves = max(layout.encoding.num_threads // layout.target.wave_size, 1)
        self.tile = QLineEdit(shape(layout.encoding.x_lengths))
        self.threads = QLineEdit(str(waves * layout.target.wave_size))
        self.threads.setPlaceholderText("any")
        self.any_size = QCheckBox("Try every block size")
        self.reduction = drop_down(
            [
                "no reduction",
                *(f"then reduce along X{x}" for x in range(max(len(layout.encoding.hs), 2))),
            ]
        )
        self.operand = drop_down(["no matrix operand", *(f"operand {each} of" for each in "ABC")])
        self.gemm = drop_down(WARP_GEMM_NAMES)
        GemmSearch(self.gemm)
        self.gemm.setCurrentText(first_gemm_for(layout.dtype.name))
        self.trip = drop_down(["no trip through LDS", "read from LDS by", "written to LDS by"])
        self.trip.setCurrentIndex(_IS_READ if workspace.snapshot.partner.offer.origin else _NO_TRIP)
        self.other = PartnerBox(workspace)
        self.table, self.picture, self.reason = ResultTable(), QLabel(), TextPane()
        self.picture.setFixedSize(_PREVIEW)
        self.reason.setFixedHeight(76)
        fields = grid(
            (plain_label("Tile"), self.tile, self.operand, self.gemm),
            (plain_label("Block size"), self.threads, self.trip, self.other),
            (plain_label(), self.any_size, self.reduction),
        )
        fields.setColumnStretch(3, 1)
        middle = pack(QHBoxLayout(), self.table, self.picture, grows=self.table)
        pack(self.body, fields, middle, self.reason, grows=middle)
        self.measure = self.add_button("Measure the Leaders", self._measure)
        self.measure.setToolTip(jobs.why_no_measure or f"Times the first {_MEASURED} on the GPU")
        self.apply = self.add_button("Apply", self._apply)
        self.apply.setDefault(True)
        self.add_button("Close", self.reject)
        for field in (self.tile, self.threads):
            field.textEdited.connect(self._search)
        for box in (self.operand, self.gemm, self.trip, self.reduction):
            box.currentTextChanged.connect(self._search)
        self.any_size.toggled.connect(self._search)
        self.table.itemSelectionChanged.connect(self._preview)
        self.runner.reported.connect(self._advance)
        self.cancel.clicked.connect(self._stop_measuring)
        self.finished.connect(self._stop_measuring)
        jobs.finished.connect(self._show_speeds)
        self._search()

    def _request(self) -> Request:
        layout, trip, which = self._layout, self.trip.currentIndex(), self.operand.currentIndex()
        tile = whole_numbers("the tile's lengths", self.tile.text())
        is_same_tile = tile == layout.encoding.x_lengths
        is_same_rank = len(tile) == len(layout.encoding.hs)
        if is_same_tile and trip != _NO_TRIP:
            layout.require_lds()
        threads = "" if self.any_size.isChecked() else self.threads.text().strip()
        return Request(
            tile,
            whole_number("the block size", threads) if threads else None,
            layout.settings if is_same_rank else layout.settings.without_tensor(),
            Operand(self.gemm.currentText(), "ABC"[which - 1]) if which else None,
            (self._workspace.snapshot.partner.reader() or layout) if trip != _NO_TRIP else None,
            partner_writes=trip == _WAS_WRITTEN,
            lds=layout.lds if is_same_tile else None,
            reduce=self.reduction.currentIndex() - 1 if self.reduction.currentIndex() else None,
        )

    def draw(self, snapshot: Snapshot) -> None:
        self.other.draw(snapshot)
        if News.PARTNER in snapshot.news:
            self._search()

    def _search(self) -> None:
        self.threads.setEnabled(not self.any_size.isChecked())
        self.gemm.setEnabled(self.operand.currentIndex() > 0)
        self.other.setEnabled(self.trip.currentIndex() != _NO_TRIP)
        self._stop_measuring()
        self.stop()
        self.candidates = ()
        self.table.start(
            ["", "dims of each X, outermost first", "threads", "next lane", "cost", "GB/s"]
        )
        self._preview()
        with self.refusing():
            self.runner.start(partial(suggest, self._request(), _LISTED))
            self.state.setText("Searching…")
            self.show_busy(True, _STEPS)

    def _advance(self, fraction: float) -> None:
        self.progress.setValue(int(fraction * _STEPS))

    def show_answer(self, found: Suggestions) -> None:
        self.candidates = found.candidates
        for place, each in enumerate(found.candidates, 1):
            encoding, cost = each.layout.encoding, f"{each.cost:.3f}"
            facts = outline(encoding), str(encoding.num_threads), _next_lane(encoding), cost
            self.table.add([str(place), *facts, ""])
        self.table.fit_columns()
        self.table.choose(0)
        considered = count(found.considered, "encoding")
        among = considered if found.is_complete else f"the first {considered}"
        best = f"{baseline(self._layout, found).sentence} These are the best of {among}. {_SCALE}"
        doubts = (f"It is unconfirmed {doubt}." for doubt in found.doubts)
        lines = coloured(" ".join(filter(None, [best, found.block_sizes_text])))
        self.state.setText(f"{lines}<br>{coloured(' '.join(doubts), theme.active.muted)}")

    def _preview(self) -> None:
        chosen = self.candidates[self.table.row] if self.candidates else None
        self.reason.setText(coloured(chosen.reason) if chosen else "")
        self.apply.setEnabled(chosen is not None)
        self.measure.setEnabled(chosen is not None and not self._jobs.why_no_measure)
        self.picture.clear()
        if chosen:
            self.picture.setPixmap(thumbnail(chosen.layout, _PREVIEW))

    def _measure(self) -> None:
        if self._jobs.running is None:
            self.show_busy(True)
            leaders = [replace(each.layout, lds=None) for each in self.candidates[:_MEASURED]]
            self._jobs.submit(
                GpuTask.RANK, lambda worker, backend: worker.bench(leaders, backend, ())
            )

    def _stop_measuring(self) -> None:
        if self._jobs.running is GpuTask.RANK:
            self._jobs.cancel()
            self.show_busy(False)

    def _show_speeds(self, task: GpuTask, report: object) -> None:
        if task is not GpuTask.RANK:
            return
        self.show_busy(False)
        if not isinstance(report, BenchReport):
            self.refuse(report)
            return
        speeds, model = [result.gb_per_s for result in report.results], self.table.model()
        for row, speed in enumerate(speeds):
            model.setData(model.index(row, model.columnCount() - 1), f"{speed:.0f}")
        self.table.choose(speeds.index(max(speeds)))
        card = f"{report.device}, which copies {report.copy_gb_per_s:.0f} GB/s"
        self.state.setText(coloured(f"Measured on {card}."))

    def _apply(self) -> None:
        chosen = self.candidates[self.table.row]
        with self.refusing():
            self._workspace.edit(chosen.added_to(self._workspace.snapshot.resolution))
            self.accept()


def _next_lane(encoding: Encoding) -> str:
    dim = next(encoding.dims[d] for d in reversed(encoding.ps[-1]) if encoding.length_of(d) > 1)
    return "a copy" if dim.x is None else f"+{dim.step} on X{dim.x}"
