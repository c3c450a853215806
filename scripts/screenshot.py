"""Remakes the README's picture from the real window, after a real Verify."""

import sys
from pathlib import Path

from PySide6.QtCore import QEventLoop
from PySide6.QtWidgets import QApplication

from cktile_viz import gallery
from cktile_viz.qt.main_window import MainWindow
from cktile_viz.qt.theme import apply_theme

PICTURE = Path(__file__).parent.parent / "assets" / "screenshots" / "window.png"


def main() -> None:
    application = QApplication(sys.argv)
    apply_theme(application)
    window = MainWindow(gallery.gallery_document(gallery.FIRST))
    window.resize(1600, 1000)
    window.show()
    window.fit_docks()
    window.selection.pin((10, 43))
    window.runner.probe()
    window.commands["verify"].trigger()
    while window.runner.running:
        application.processEvents(QEventLoop.ProcessEventsFlag.WaitForMoreEvents)
    window.grab().save(str(PICTURE))
    window.close()


if __name__ == "__main__":
    main()
