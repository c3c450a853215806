"""How quickly the window follows the user, beside a bare pyqtgraph image in the same run.

Each time runs from the event until Qt has painted all that it changed. The two take turns, so that
a busy machine slows both.
"""

import gc
import os
import resource
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from itertools import count, cycle, repeat
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pyqtgraph as pg
from msgspec.structs import replace
from PySide6.QtCore import QEvent, QObject, QPoint, QPointF, QSize, Qt
from PySide6.QtGui import QMouseEvent, QWheelEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QWidget

from benchmarks.figures import Figure, at_most, report
from cktile_viz import gallery
from cktile_viz.qt.main_window import MainWindow
from cktile_viz.qt.state.preferences import Preferences
from cktile_viz.qt.state.tab import Tab

SIZE = QSize(1400, 900)
REPEATS = 41
STARTS = 15
LEFT, NO_BUTTON = Qt.MouseButton.LeftButton, Qt.MouseButton.NoButton
NO_KEYS = Qt.KeyboardModifier.NoModifier
Action = Callable[[], object]
_PATH_EDITS = {  # after which words, what stands there, and what takes turns with it
    "A load": ("gcd(gcd(", "16", " 8"),
    "A write": ("kPack = gcd(", "16", " 8"),
    "A read": ("0>>,\n    sequence<", "1, 2", "2, 1"),
}

# Each start ends once its window has painted the widget that has the picture.
_LEAVE_AT_PAINT = """
import os, sys
from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QApplication
run = QApplication.exec
def run_until_painted(*_):
    ours = sys.modules.get("cktile_viz.qt.heatmap.view")
    canvas = ours.HeatmapView if ours else sys.modules["pyqtgraph"].GraphicsView
    paint, leave = canvas.paintEvent, lambda: os._exit(0)
    canvas.paintEvent = lambda view, event: (paint(view, event), QTimer.singleShot(0, leave))
    run()
QApplication.exec = run_until_painted
"""
_EMPTY_WINDOW = f"""{_LEAVE_AT_PAINT}
import pyqtgraph
application = QApplication([])
window = pyqtgraph.GraphicsLayoutWidget(show=True, size=(1400, 900))
application.exec()
"""
_OUR_WINDOW = f"import cktile_viz.qt{_LEAVE_AT_PAINT}from cktile_viz.__main__ import main; main()"


class Stopwatch(QObject):
    """Refuses a time in which the widget was not painted."""

    def __init__(self, surface: QWidget) -> None:
        super().__init__()
        self._is_painted = False
        surface.installEventFilter(self)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        self._is_painted |= event.type() is QEvent.Type.Paint
        return False

    def time(self, action: Action) -> float:
        for _ in range(3):
            QApplication.processEvents()
        self._is_painted, start = False, time.perf_counter()
        action()
        while not self._is_painted:
            QApplication.processEvents()
            assert time.perf_counter() - start < 10, "nothing was painted"
        QApplication.processEvents()
        return time.perf_counter() - start


def bare_image() -> Callable[[], float]:
    view, image = pg.GraphicsLayoutWidget(), pg.ImageItem(axisOrder="row-major")
    view.addViewBox().addItem(image)
    view.resize(SIZE)
    view.show()
    frames, watch = (
        cycle(np.random.default_rng(0).integers(0, 256, (2, 256, 128), np.uint8)),
        Stopwatch(view.viewport()),
    )
    return lambda: view and watch.time(lambda: image.setImage(next(frames), levels=(0, 255)))


def gestures(window: MainWindow) -> Iterator[tuple[str, Action]]:
    editor, surface = window.docks.source.editor, window.tile.first.heatmap
    vector = editor.document().find("16 / sizeof").selectionStart()
    halves, places = cycle((" 8", "16")), cycle(range(150, 400, 7))

    def mouse(kind: QEvent.Type, y: int, held: Qt.MouseButton = NO_BUTTON) -> None:
        at, button = QPointF(300, y), NO_BUTTON if kind is QEvent.Type.MouseMove else LEFT
        QApplication.sendEvent(surface, QMouseEvent(kind, at, at, button, held, NO_KEYS))

    def wheel(notches: int) -> None:
        at, turn, phase = QPointF(300, 300), QPoint(0, 120 * notches), Qt.ScrollPhase.NoScrollPhase
        QApplication.sendEvent(
            surface, QWheelEvent(at, at, QPoint(), turn, NO_BUTTON, NO_KEYS, phase, False)
        )

    def retype_the_vector() -> None:
        cursor = editor.textCursor()
        cursor.setPosition(vector)
        cursor.setPosition(vector + 2, cursor.MoveMode.KeepAnchor)
        editor.setTextCursor(cursor)
        QTest.sendKeyEvent(QTest.KeyAction.Click, editor, Qt.Key.Key_1, next(halves), NO_KEYS)

    yield "keystroke", retype_the_vector
    window.docks.analysis.reveal()
    yield "analysed keystroke", retype_the_vector
    window.docks.summary.reveal()
    yield "hover", lambda: mouse(QEvent.Type.MouseMove, next(places))
    # In to where every cell is labelled, and out again.
    notches = cycle([1] * 10 + [-1] * 10)
    yield "zoom", lambda: wheel(next(notches))
    wheel(5)
    mouse(QEvent.Type.MouseButtonPress, 100, LEFT)
    yield "pan", lambda: mouse(QEvent.Type.MouseMove, next(places), LEFT)


def ratios(
    rows: int, columns: int, folder: Path, bare: Callable[[], float]
) -> dict[str, tuple[float, float]]:
    """For each gesture, its median time and the bare image's."""
    document = gallery.gallery_document(gallery.FIRST)
    sizes = {"kM": rows, "kK": columns, "kThreads": 1024 if columns > 256 else 256}
    window = MainWindow(Preferences(folder))
    source = document.source
    if columns > 256:  # a row is then more than one wave's vectors
        source = source.replace("K0 = kK / K1", "K0 = 32").replace(
            "<K0, K1>", "<kK / K0 / K1, K0, K1>"
        )
        source = source.replace(
            "sequence<2, 0>>,\n    sequence<1, 2>,\n    sequence<0, 1>>",
            "sequence<2, 1>>,\n    sequence<1, 2, 2>,\n    sequence<0, 0, 2>>",
        )
    window.start(
        Tab.of(replace(document, source=source, parameters=document.parameters | sizes)),
        SIZE,
    )
    watch, medians = Stopwatch(window.tile.first.heatmap), {}
    for name, action in gestures(window):
        ours, theirs = zip(*((watch.time(action), bare()) for _ in range(REPEATS)), strict=True)
        layout = window.workspace.snapshot.resolution.layout
        assert layout and layout.encoding.x_lengths == (rows, columns)
        medians[name] = statistics.median(ours), statistics.median(theirs)
    window.workspace.tab.saved = window.workspace.snapshot.document  # or closing would ask
    window.close()
    return medians


def path_ratios(folder: Path, bare: Callable[[], float]) -> Iterator[tuple[str, float, float]]:
    """Keystrokes in the gallery's GEMM. In the single layouts above, two texts take turns, so the
    reader has seen each before. Here each place is also timed with a text that is always new.
    """
    window = MainWindow(Preferences(folder))
    window.start(Tab.of(gallery.gallery_document("gemm-path")), SIZE)
    editor, workspace = window.docks.source.editor, window.workspace
    watch = Stopwatch(window.tile.first.heatmap)

    def retype(before: str, texts: Iterator[str], spaces: Iterator[int]) -> Action:
        start, length = editor.toPlainText().index(before) + len(before), len(next(texts))

        def type_once() -> None:
            nonlocal length
            cursor, text = editor.textCursor(), next(texts) + " " * next(spaces)
            cursor.setPosition(start)
            cursor.setPosition(start + length, cursor.MoveMode.KeepAnchor)
            editor.setTextCursor(cursor)
            length = len(text)
            QTest.sendKeyEvent(QTest.KeyAction.Click, editor, Qt.Key.Key_1, text, NO_KEYS)
            workspace.settle()  # after one slow reading, the next would wait for a pause

        return type_once

    def timed(name: str, action: Action) -> tuple[str, float, float]:
        seen = set()

        def once() -> float:
            seconds, cards = watch.time(action), window.strip.cards.figure
            assert cards and not workspace.snapshot.is_reading
            seen.add(tuple((card.work, card.answer, card.encoding) for card in cards.picture.cards))
            return seconds

        ours, theirs = zip(*((once(), bare()) for _ in range(REPEATS)), strict=True)
        assert len(seen) == 2, f"{name}: the strip showed {len(seen)} states, not 2"
        workspace.edit_whole(replace(workspace.tab.saved, stage=workspace.tab.document.stage))
        return name, statistics.median(ours), statistics.median(theirs)

    for stage, (before, *texts) in _PATH_EDITS.items():
        workspace.show_stage(stage)
        yield timed(f"{stage}, text seen before", retype(before, cycle(texts), repeat(0)))
        yield timed(f"{stage}, new text", retype(before, cycle(texts), count(1)))
    workspace.show_stage("A load")
    depths = cycle(("64", "32"))

    def change_the_depth() -> None:
        workspace.set_parameter("kK", next(depths))
        workspace.settle()

    yield timed("kK, which A and B share", change_the_depth)
    workspace.tab.saved = workspace.tab.document  # or closing would ask
    window.close()


def cold_start(folder: Path) -> Figure:
    def start(program: str) -> float:
        began, env = (
            time.perf_counter(),
            os.environ | {"XDG_CONFIG_HOME": str(folder), "PYTHONDONTWRITEBYTECODE": ""},
        )  # as installed
        subprocess.run(
            [sys.executable, "-c", program],
            env=env,
            check=True,
            capture_output=True,
        )
        return time.perf_counter() - began

    pairs = [(start(_OUR_WINDOW), start(_EMPTY_WINDOW)) for _ in range(STARTS)]
    ours, empty = map(statistics.median, zip(*pairs, strict=True))
    return at_most("cold start, times an empty window", ours / empty, 1.5, f"{ours:.2f} s")


def figures() -> Iterator[Figure]:
    os.environ["QT_QPA_PLATFORM"] = "offscreen"
    _application, bare = QApplication([]), bare_image()
    gc.set_threshold(20_000)  # as the real window does
    with TemporaryDirectory() as folder:
        for rows, columns in ((256, 128), (1024, 1024)):
            for name, (ours, theirs) in ratios(
                rows, columns, Path(folder, str(rows)), bare
            ).items():
                target = 10 if rows > 256 else 3 if "keystroke" in name else 2
                title = f"{name} on {rows} × {columns}, times a bare image"
                yield at_most(
                    title, ours / theirs, target, f"{1e3 * ours:.1f} ms and {1e3 * theirs:.1f} ms"
                )
        for name, ours, theirs in path_ratios(Path(folder, "path"), bare):
            times = f"{1e3 * ours:.1f} ms and {1e3 * theirs:.1f} ms"
            yield at_most(
                f"keystroke in a GEMM path, {name}, times a bare image", ours / theirs, 3, times
            )
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e6
        yield at_most("peak memory with 1024 × 1024, MB", peak, 600)
        yield cold_start(Path(folder))


if __name__ == "__main__":
    report(figures())
