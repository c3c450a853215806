"""Starting the window."""

import gc
import signal

from PySide6.QtCore import QSize, QTimer
from PySide6.QtWidgets import QApplication

from cktile_engine.document import Document
from cktile_engine.findings import InputError
from cktile_viz.qt.main_window import MainWindow
from cktile_viz.qt.state.preferences import Preferences
from cktile_viz.qt.state.tab import Tab
from cktile_viz.sources import WithOptions, open_document, path_of

_PREFERRED_SIZE = QSize(1600, 1000)
_FRAME = QSize(8, 40)
_PROBE_DELAY_MILLISECONDS = 300  # the first picture comes before the worker starts


def run_window(
    document: Document, name: str, with_options: WithOptions | None, *, is_asked_for: bool
) -> int:
    tab = _first_tab(document, name)
    application = QApplication(["cktile-viz"])
    application.setDesktopFileName("cktile-viz")  # where Wayland finds the icon
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Qt's loop would swallow Ctrl+C
    preferences = Preferences()
    if with_options and tab.path and tab.is_header:  # an option that names a default must count too
        preferences.remember(tab.path, with_options(preferences.recall(tab.path, document)))
    window = MainWindow(preferences)
    screen = application.primaryScreen().availableSize()
    window.start(
        tab, _PREFERRED_SIZE.boundedTo(screen - _FRAME), with_options, is_asked_for=is_asked_for
    )
    probe = QTimer(window, singleShot=True, interval=_PROBE_DELAY_MILLISECONDS)
    probe.timeout.connect(window.docks.gpu.connect_to_the_device)
    application.lastWindowClosed.connect(probe.stop)  # the GPU jobs have shut down by then
    probe.start()
    gc.freeze()  # or each full collection would walk through all of Qt
    gc.set_threshold(20_000)  # as for the commands
    gc.enable()
    return application.exec()


def _first_tab(document: Document, name: str) -> Tab:
    if name == "-":  # it is in no file, so closing its tab would lose it
        return Tab(document, Document(""))
    path = path_of(name)
    try:
        str(path).encode()
    except UnicodeEncodeError:  # Qt could neither watch nor save it
        raise InputError("the window cannot open a file whose path is not UTF-8") from None
    tab = Tab.of(document, path)
    if tab.own_path:  # the command line's options are edits, which a reload must not discard
        tab = Tab.of(open_document(str(path)), path)
        tab.document = document
    return tab
