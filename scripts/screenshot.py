"""Remakes the README's picture from the real window, after a real Verify."""

import sys
from pathlib import Path
from tempfile import mkdtemp

from PySide6.QtCore import QEventLoop, QSize
from PySide6.QtWidgets import QApplication

from cktile_viz import gallery
from cktile_viz.picks import ElementPick
from cktile_viz.qt.drafts import Draft
from cktile_viz.qt.main_window import MainWindow
from cktile_viz.qt.preferences import Preferences

PICTURE = Path(__file__).parent.parent / "assets" / "screenshots" / "window.png"


def main() -> None:
    application = QApplication(sys.argv)
    window = MainWindow(Preferences(Path(mkdtemp())))
    window.start(Draft.of(gallery.gallery_document(gallery.FIRST)), QSize(1600, 1000))
    window.selection.pin(ElementPick((10, 43)))
    window.runner.probe()
    window.commands["verify"].trigger()
    while window.runner.running:
        application.processEvents(QEventLoop.ProcessEventsFlag.WaitForMoreEvents)
    window.grab().save(str(PICTURE))
    window.close()


if __name__ == "__main__":
    main()
