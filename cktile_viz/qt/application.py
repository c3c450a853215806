"""Starting the window."""

import gc
import signal
from pathlib import Path

from PySide6.QtCore import QSize, QTimer
from PySide6.QtWidgets import QApplication

from cktile_engine.document import Document
from cktile_viz.qt.drafts import Draft
from cktile_viz.qt.main_window import MainWindow
from cktile_viz.qt.preferences import Preferences

_PREFERRED_SIZE = QSize(1600, 1000)
_FRAME = QSize(8, 40)
_PROBE_DELAY_MILLISECONDS = 300  # the first picture comes before the worker starts


def run_window(document: Document, path: Path | None = None) -> int:
    application = QApplication(["cktile-viz"])
    application.setDesktopFileName("cktile-viz")  # where Wayland finds the icon
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Qt's loop would swallow Ctrl+C
    window = MainWindow(Preferences())
    screen = application.primaryScreen().availableSize()
    window.start(Draft.of(document, path), _PREFERRED_SIZE.boundedTo(screen - _FRAME))
    QTimer.singleShot(_PROBE_DELAY_MILLISECONDS, window.gpu.connect_to_the_device)
    gc.freeze()  # or each full collection would walk through all of Qt
    gc.enable()
    return application.exec()
