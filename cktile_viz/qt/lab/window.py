"""The lab's frame: its pages, over the state of the job that runs."""

from PySide6.QtCore import QSize
from PySide6.QtWidgets import QHBoxLayout, QPushButton, QTabWidget, QVBoxLayout, QWidget

from cktile_viz.qt.lab.bandwidth import BandwidthPage
from cktile_viz.qt.lab.kernel import KernelPage
from cktile_viz.qt.lab.placement import PlacementPage
from cktile_viz.qt.panels.gpu import JobState
from cktile_viz.qt.state.gpu_jobs import GpuJobs
from cktile_viz.qt.state.snapshot import Snapshot
from cktile_viz.qt.state.workspace import Workspace
from cktile_viz.qt.widgets.common import FollowingDialog


class LabWindow(FollowingDialog):
    def __init__(self, parent: QWidget, workspace: Workspace, jobs: GpuJobs) -> None:
        super().__init__(parent, workspace, "GPU Lab", QSize(1180, 780))
        self.placement = PlacementPage(workspace, jobs)
        self.bandwidth = BandwidthPage(workspace, jobs)
        self.kernel = KernelPage(jobs)
        self.pages = QTabWidget()
        for page, title in (
            (self.placement, "Placement"),
            (self.bandwidth, "Bandwidth"),
            (self.kernel, "Kernel"),
        ):
            self.pages.addTab(page, title)
        self.state = JobState(jobs)
        report, close = QPushButton("Open a Report…"), QPushButton("Close")
        report.setToolTip("The output of verify --json or bench --json, from any machine")
        bottom, column = QHBoxLayout(), QVBoxLayout(self)
        bottom.addWidget(self.state, 1)
        bottom.addWidget(report)
        bottom.addWidget(close)
        column.addWidget(self.pages, 1)
        column.addLayout(bottom)
        for button in self.findChildren(QPushButton):
            button.setAutoDefault(False)
        report.clicked.connect(jobs.report_wanted)
        close.clicked.connect(self.reject)
        self.pages.currentChanged.connect(self._turn)
        jobs.changed.connect(self.redraw)
        self.redraw()

    def draw(self, snapshot: Snapshot) -> None:
        for page in (self.placement, self.bandwidth, self.kernel):
            page.draw(snapshot)

    def _turn(self) -> None:
        if self.pages.currentWidget() is self.kernel:
            self.kernel.compile_if_empty()
