"""The lab's frame: its pages, over the state of the job that runs."""

from collections.abc import Callable

from PySide6.QtCore import QSize
from PySide6.QtWidgets import QHBoxLayout, QPushButton, QTabWidget, QVBoxLayout, QWidget

from cktile_viz.qt.lab.bandwidth import BandwidthPage
from cktile_viz.qt.lab.kernel import KernelPage
from cktile_viz.qt.lab.placement import PlacementPage
from cktile_viz.qt.panels.gpu import JobState
from cktile_viz.qt.state.gpu_jobs import GpuJobs
from cktile_viz.qt.state.snapshot import Snapshot
from cktile_viz.qt.state.workspace import Workspace
from cktile_viz.qt.widgets.controls import FollowingDialog, button, pack


class LabWindow(FollowingDialog):
    def __init__(
        self,
        parent: QWidget,
        workspace: Workspace,
        jobs: GpuJobs,
        open_a_report: Callable[[], None],
    ) -> None:
        super().__init__(parent, workspace, "GPU Lab", QSize(1180, 780))
        self.placement = PlacementPage(workspace, jobs)
        self.bandwidth = BandwidthPage(workspace, jobs)
        self.kernel = KernelPage(jobs)
        self.pages = QTabWidget()
        self.pages.addTab(self.placement, "Placement")
        self.pages.addTab(self.bandwidth, "Bandwidth")
        self.pages.addTab(self.kernel, "Kernel")
        self.state = JobState(jobs)
        tip = "The output of verify --json or bench --json, from any machine"
        buttons = button("Open a Report…", open_a_report, tip), button("Close", self.reject)
        bottom = pack(QHBoxLayout(), self.state, *buttons, grows=self.state)
        pack(QVBoxLayout(self), self.pages, bottom, grows=self.pages)
        for each in self.findChildren(QPushButton):
            each.setAutoDefault(False)
        self.pages.currentChanged.connect(self._turn)
        jobs.changed.connect(self.redraw)
        self.redraw()

    def draw(self, snapshot: Snapshot) -> None:
        for page in (self.placement, self.bandwidth, self.kernel):
            page.draw(snapshot)

    def _turn(self) -> None:
        if self.pages.currentWidget() is self.kernel:
            self.kernel.compile_if_empty()
