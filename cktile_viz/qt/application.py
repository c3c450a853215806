"""Starting the window."""

import gc
import signal
from collections.abc import Callable

from PySide6.QtCore import QSize, QTimer
from PySide6.QtWidgets import QApplication

from cktile_engine.document import Document
from cktile_engine.findings import InputError
from cktile_viz.qt.drafts import Draft
from cktile_viz.qt.main_window import MainWindow
from cktile_viz.qt.preferences import Preferences
from cktile_viz.sources import open_document, path_of

_PREFERRED_SIZE = QSize(1600, 1000)
_FRAME = QSize(8, 40)
_PROBE_DELAY_MILLISECONDS = 300  # the first picture comes before the worker starts


def run_window(document: Document, name: str, with_options: Callable[[Document], Document]) -> int:
    draft = _first_draft(document, name)
    application = QApplication(["cktile-viz"])
    application.setDesktopFileName("cktile-viz")  # where Wayland finds the icon
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Qt's loop would swallow Ctrl+C
    preferences = Preferences()
    if draft.path and not draft.own_path:  # an option that names a default must count too
        preferences.remember(draft.path, with_options(preferences.recall(draft.path, document)))
    window = MainWindow(preferences)
    screen = application.primaryScreen().availableSize()
    window.start(draft, _PREFERRED_SIZE.boundedTo(screen - _FRAME))
    probe = QTimer(window, singleShot=True, interval=_PROBE_DELAY_MILLISECONDS)
    probe.timeout.connect(window.gpu.connect_to_the_device)
    application.lastWindowClosed.connect(probe.stop)  # the runner has shut down by then
    probe.start()
    gc.freeze()  # or each full collection would walk through all of Qt
    gc.enable()
    return application.exec()


def _first_draft(document: Document, name: str) -> Draft:
    if name == "-":  # it is in no file, so closing its tab would lose it
        return Draft(document, Document(""))
    path = path_of(name)
    try:
        str(path).encode()
    except UnicodeEncodeError:  # Qt could neither watch nor save it
        raise InputError("the window cannot open a file whose path is not UTF-8") from None
    draft = Draft.of(document, path)
    if draft.own_path:  # the command line's options are edits, which a reload must not discard
        draft.saved = open_document(str(draft.own_path))
    return draft
