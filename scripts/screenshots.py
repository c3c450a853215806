"""Remakes the manual's pictures, by following the tutorial in the real window."""

from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

from PySide6.QtCore import QEventLoop, QSize, QTimer
from PySide6.QtWidgets import QApplication, QWidget

from cktile_engine.editing.edits import Move, Row, RowKind
from cktile_engine.tile.encoding import DimId
from cktile_viz.gallery import FIRST, gallery_document
from cktile_viz.picks import DimPick, ElementPick
from cktile_viz.pictures.views import View
from cktile_viz.qt.dialogs.compare import CompareDialog
from cktile_viz.qt.dialogs.suggest import SuggestDialog
from cktile_viz.qt.main_window import MainWindow
from cktile_viz.qt.state.preferences import Preferences
from cktile_viz.qt.state.tab import Tab

FOLDER = Path(__file__).parent.parent / "assets" / "screenshots"
SIZE = QSize(1500, 940)
K0 = DimId(2, 0)
_SETTLE_MILLISECONDS = 400


def take(widget: QWidget, name: str, is_busy: Callable[[], object] = bool) -> None:
    loop = QEventLoop()  # unlike QTest.qWait, it lets the searches' threads run
    while True:
        QTimer.singleShot(_SETTLE_MILLISECONDS, loop.quit)
        loop.exec()
        if not is_busy():
            break
    widget.grab().save(str(FOLDER / f"{name}.png"))


def take_dialog(
    window: MainWindow, command: str, kind: type[SuggestDialog | CompareDialog]
) -> None:
    window.commands[command].trigger()
    dialog = window.findChild(kind)
    assert dialog is not None
    take(dialog, command, lambda: dialog.runner.is_running)
    dialog.close()


def follow_the_tutorial(window: MainWindow) -> None:
    window.start(Tab.of(gallery_document(FIRST)), SIZE)
    window.jobs.probe()
    window.workspace.selection.pin(ElementPick((10, 43)))
    window.commands["verify"].trigger()
    take(window, "window", lambda: window.jobs.running)

    window.use_scheme("light")
    window.workspace.selection.pin(DimPick(K0))
    window.commands["split"].trigger()
    take(window, "dim")
    window.commands["split"].trigger()
    window.use_scheme("dark")

    window.docks.structure.apply(Move(K0, Row(RowKind.X, 1), 2))
    window.tile.show_view(View.VECTORS)
    take(window, "mistake")
    take_dialog(window, "suggest", SuggestDialog)
    window.workspace.undo()

    window.files.open("gallery:mfma-c")
    window.workspace.choose_partner_document(gallery_document("mfma-a"))
    take_dialog(window, "compare", CompareDialog)


def show_a_path(window: MainWindow) -> None:
    window.files.open("gallery:gemm-path")
    window.workspace.show_stage("A write")
    window.tile.show_view(View.LDS)
    take(window.tile, "lds")
    window.workspace.selection.pin(ElementPick((4, 8)))
    window.docks.cures.settle()
    take(window, "path")


def show_a_kernel(window: MainWindow) -> None:
    window.files.open("gallery:gemm-kernel")
    window.workspace.settle()
    window.workspace.show_stage("A LDS write")
    window.workspace.show_buffer_text(False)
    window.docks.cures.settle()
    take(window, "kernel")


def show_the_exchange(window: MainWindow) -> None:
    window.files.open("gallery:transposing-path")
    window.workspace.show_stage("B read")
    window.tile.show_view(View.EXCHANGE)
    window.workspace.selection.pin(ElementPick((1, 5)))
    take(window.tile, "exchange")


def main() -> None:
    _application = QApplication([])
    with TemporaryDirectory() as folder:
        window = MainWindow(Preferences(Path(folder)))
        follow_the_tutorial(window)
        show_a_path(window)
        show_a_kernel(window)
        show_the_exchange(window)
        window.close()


if __name__ == "__main__":
    main()
