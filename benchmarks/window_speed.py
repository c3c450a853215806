"""How quickly the window follows the user, as ratios to a bare pyqtgraph image in the same run."""

import os
import statistics
import time
from collections.abc import Callable
from itertools import cycle

import msgspec
import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QEvent, QPointF, Qt
from PySide6.QtGui import QMouseEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QWidget

from cktile_viz import gallery
from cktile_viz.qt.main_window import MainWindow
from cktile_viz.qt.theme import apply_theme

SIZE = 1400, 900
REPEATS = 41


def milliseconds(widget: QWidget, action: Callable[[], object]) -> float:
    """The median time to act and then paint the whole widget, which `grab` forces."""
    times = []
    for _ in range(REPEATS):
        start = time.perf_counter()
        action()
        widget.grab()
        times.append(time.perf_counter() - start)
    return 1e3 * statistics.median(times)


def bare_image() -> float:
    view, image = pg.GraphicsLayoutWidget(), pg.ImageItem(axisOrder="row-major")
    view.addViewBox().addItem(image)
    view.resize(*SIZE)
    view.show()
    frames = cycle(np.random.default_rng(0).integers(0, 256, (2, 256, 128), np.uint8))
    return milliseconds(view, lambda: image.setImage(next(frames), levels=(0, 255)))


def window_times(rows: int, columns: int) -> dict[str, float]:
    document = gallery.gallery_document(gallery.FIRST)
    parameters = document.parameters | {"kM": rows, "kK": columns}
    window = MainWindow(msgspec.structs.replace(document, parameters=parameters))
    window.resize(*SIZE)
    window.show()
    window.fit_docks()
    editor, heatmap = window.source.editor, window.tile.heatmap
    r_length = editor.document().find("sequence<1>,").selectionEnd() - 3
    digits, places, zooms = cycle("21"), cycle(range(150, 400, 7)), cycle((1.3, 1 / 1.3))

    def type_a_digit() -> None:
        cursor = editor.textCursor()
        cursor.setPosition(r_length)
        cursor.setPosition(r_length + 1, cursor.MoveMode.KeepAnchor)
        editor.setTextCursor(cursor)
        QTest.keyClicks(editor, next(digits))

    def hover() -> None:
        # Not QTest.mouseMove, which paints, so that with `grab` there would be two paints.
        at, none = QPointF(next(places), 300), Qt.MouseButton.NoButton
        move = QMouseEvent(
            QEvent.Type.MouseMove, at, at, none, none, Qt.KeyboardModifier.NoModifier
        )
        QApplication.sendEvent(heatmap.viewport(), move)

    times = {
        "keystroke": milliseconds(window, type_a_digit),
        "hover": milliseconds(window, hover),
        "zoom": milliseconds(window, lambda: heatmap.zoom(next(zooms))),
    }
    window.workspace.saved = window.workspace.document  # or closing would ask
    window.close()
    return times


def main() -> None:
    os.environ["QT_QPA_PLATFORM"] = "offscreen"
    apply_theme(QApplication([]))
    bare = bare_image()
    print(f"{'bare image':<22}{bare:6.1f} ms")
    for rows, columns in ((64, 64), (256, 128)):
        for name, taken in window_times(rows, columns).items():
            print(f"{f'{name}, {rows} × {columns}':<22}{taken:6.1f} ms {taken / bare:5.1f} ×")


if __name__ == "__main__":
    main()
