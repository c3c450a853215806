"""Starting the window."""

import signal

from PySide6.QtCore import QSize, QTimer
from PySide6.QtWidgets import QApplication

from cktile_engine.document import Document
from cktile_viz.qt.main_window import MainWindow
from cktile_viz.qt.theme import apply_theme

_PREFERRED_SIZE = QSize(1600, 1000)
_PROBE_DELAY_MILLISECONDS = 300  # the first picture comes before the worker starts


def run_window(document: Document) -> int:
    application = QApplication(["cktile-viz"])
    apply_theme(application)
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Qt's loop would swallow Ctrl+C
    window = MainWindow(document)
    screen = application.primaryScreen().availableSize()
    window.resize(_PREFERRED_SIZE.boundedTo(screen - QSize(8, 40)))
    window.show()
    window.fit_docks()
    QTimer.singleShot(_PROBE_DELAY_MILLISECONDS, window.runner.probe)
    return application.exec()
