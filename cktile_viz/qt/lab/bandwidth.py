"""The last Measure and the pinned ones, as a chart."""

from collections.abc import Iterator
from typing import NamedTuple

import pyqtgraph as pg
from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtWidgets import (
    QHBoxLayout,
    QLineEdit,
    QListWidget,
    QListWidgetItem,
    QVBoxLayout,
    QWidget,
)

from cktile_engine.document import Run
from cktile_engine.findings import InputError
from cktile_engine.search.sweep import parse_axis
from cktile_engine.wording import count
from cktile_gpu import BenchReport
from cktile_gpu.reports import Bandwidth, Rate
from cktile_viz import runs
from cktile_viz.describe import cycles_rows
from cktile_viz.qt.state.gpu_jobs import GpuJobs
from cktile_viz.qt.state.snapshot import Snapshot
from cktile_viz.qt.state.workspace import Workspace
from cktile_viz.qt.widgets import theme
from cktile_viz.qt.widgets.controls import TextPane, button, pack
from cktile_viz.qt.widgets.markup import complaint, table

_SERIES = "copy", "read only", "write only"
_BAR = 0.26
_MOST_ROWS_IN_VIEW = 8
_LONGEST_NAME = 48


class _Row(NamedTuple):
    name: str
    bars: list[tuple[float, str]]  # GB/s and a label, for as many of the series as it has
    is_device_copy: bool = False


def _bar(rate: Rate | Bandwidth) -> tuple[float, str]:
    speed = rate.gb_per_s
    return speed, f"{speed:.0f} ±{rate.spread:.1%}, {rate.fraction_of_copy:.2f} of the copy"


class BandwidthPage(QWidget):
    def __init__(self, workspace: Workspace, jobs: GpuJobs) -> None:
        super().__init__()
        self._workspace, self._jobs = workspace, jobs
        self._shown: object = None
        self._runs: list[Run] = []
        self.rows: list[_Row] = []
        self.over = QLineEdit(placeholderText="Optionally, over values: kK=32,64,128")
        self.run = button("Measure", self._measure)
        self.chart = pg.PlotWidget()
        self.chart.setMouseEnabled(x=False, y=True)
        self.chart.setMenuEnabled(False)
        self.chart.hideButtons()
        self.chart.invertY(True)
        self.pins, self.details = QListWidget(), TextPane()
        self.pins.setToolTip(
            "A ticked run stays when the next is made, and is saved with the document"
        )
        top, bottom = pack(QHBoxLayout(), self.over, self.run, grows=self.over), QHBoxLayout()
        for widget in (self.pins, self.details):
            widget.setFixedHeight(120)
            bottom.addWidget(widget, 1)
        pack(QVBoxLayout(self), top, self.chart, bottom, grows=self.chart)
        self.over.returnPressed.connect(self.run.click)
        self.pins.itemChanged.connect(self._pin, Qt.ConnectionType.QueuedConnection)

    def _measure(self) -> None:
        try:
            texts = filter(str.strip, self.over.text().split(";"))
            self._jobs.measure([parse_axis(text) for text in texts])
        except InputError as refusal:
            self.details.setText(complaint(refusal))

    def _pin(self, item: QListWidgetItem) -> None:
        tab, run = self._workspace.tab, self._runs[self.pins.row(item)]
        is_ticked = item.checkState() is Qt.CheckState.Checked
        self._workspace.keep_runs(tab, runs.with_pin(tab.document.runs, run, pinned=is_ticked))

    def draw(self, snapshot: Snapshot) -> None:
        self.run.setEnabled(self._jobs.can_measure())
        self.run.setToolTip(self._jobs.why_no_measure or "")
        benches = runs.benches(snapshot.document.runs)
        if (shown := (benches, snapshot.resolution.layout, theme.active)) == self._shown:
            return
        self._shown, self._runs = shown, [run for run, _ in benches]
        with QSignalBlocker(self.pins):
            self.pins.clear()
            for run, report in benches:
                first, *others = report.results
                what = count(len(report.results), "layout") if others else first.name
                item = QListWidgetItem(f"Pin {what}, on {report.device}", self.pins)
                item.setCheckState(Qt.CheckState.Checked if run.pinned else Qt.CheckState.Unchecked)
        reports = [report for _, report in benches]
        self.rows = list(self._rows(reports))
        self._plot()
        facts = [row for report in reports for each in report.results for row in cycles_rows(each)]
        self.details.setText(table([*(("Left out", why) for why in self._jobs.left_out), *facts]))

    def _rows(self, reports: list[BenchReport]) -> Iterator[_Row]:
        for device in dict.fromkeys(report.device for report in reports):
            same = [report for report in reports if report.device == device]
            speed = same[0].copy_gb_per_s
            yield _Row(f"{device}: its own copy", [(speed, f"{speed:.0f}")], is_device_copy=True)
            for result in (result for report in same for result in report.results):
                bars = [_bar(rate) for rate in (result, result.read, result.write) if rate]
                mark = " (open)" if self._workspace.snapshot.is_run_by(result.layout) else ""
                yield _Row(result.name[-_LONGEST_NAME:] + mark, bars)

    def _plot(self) -> None:
        chart, colours = self.chart, theme.active
        chart.clear()
        chart.setBackground(colours.panel)
        inks = colours.accent, colours.good, colours.warning
        for place, row in enumerate(self.rows):
            for series, (speed, text) in enumerate(row.bars):
                y = place + (series - (len(row.bars) - 1) / 2) * _BAR
                ink = colours.faint if row.is_device_copy else inks[series]
                shape = {"x0": 0, "width": speed, "y": y, "height": _BAR * 0.9}
                chart.addItem(pg.BarGraphItem(**shape, brush=ink, pen=pg.mkPen(None)))
                caption = text if row.is_device_copy else f"{_SERIES[series]} {text}"
                label = pg.TextItem(caption, colours.muted, anchor=(0, 0.5))
                label.setFont(theme.text_font(11))
                label.setPos(speed, y)
                chart.addItem(label, ignoreBounds=True)
        for side in ("left", "bottom"):
            chart.getAxis(side).setPen(colours.border)
            chart.getAxis(side).setTextPen(colours.text)
        chart.getAxis("left").setTicks([[(place, row.name) for place, row in enumerate(self.rows)]])
        unit = "GB/s" if self.rows else "Nothing has been measured yet."
        chart.setLabel("bottom", unit, color=colours.muted)
        fastest = max((speed for row in self.rows for speed, _ in row.bars), default=1)
        in_view = max(min(len(self.rows), _MOST_ROWS_IN_VIEW), 4)
        chart.setRange(xRange=(0, 1.55 * fastest), yRange=(-0.5, in_view - 0.5), padding=0)
