"""The real window, used through mouse and key events and read through its pixels and text."""

from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtGui import QKeySequence, QTextDocumentFragment, QWheelEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from cktile_viz.qt.heatmap.cells import cell_rect
from cktile_viz.qt.main_window import MainWindow
from cktile_viz.qt.theme import apply_theme

LEFT, NO_KEYS = Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier


def _as_if_saved(window):
    window.workspace.saved = window.workspace.document


class Driver:
    def __init__(self, qtbot, document, worker):
        if not QApplication.instance().styleSheet():
            apply_theme(QApplication.instance())
        self.qtbot = qtbot
        self.window = window = MainWindow(document, worker)
        qtbot.addWidget(window, before_close_func=_as_if_saved)
        window.resize(1600, 1000)
        with qtbot.waitActive(window):
            window.show()
        window.fit_docks()
        QApplication.processEvents()
        self.editor, self.heatmap = window.source.editor, window.tile.heatmap

    @property
    def layout(self):
        return self.window.workspace.layout

    def retype(self, old, new):
        self.editor.setFocus()
        self.editor.setTextCursor(self.editor.document().find(old))
        self.press("Backspace")
        QTest.keyClicks(self.editor, new)

    def paste(self, text):
        self.editor.setFocus()
        QApplication.clipboard().setText(text)
        self.press("Ctrl+A", "Ctrl+V")

    def fill(self, name, text):
        QApplication.processEvents()
        field = self.window.parameters.fields[name]
        field.setFocus()
        self.press("Ctrl+A", "Backspace")
        QTest.keyClicks(field, text)

    def type_into(self, field, text):
        field.setFocus()
        field.selectAll()
        QTest.keyClick(field, Qt.Key.Key_Backspace)
        QTest.keyClicks(field, text)

    def dialog(self):
        dialog = self.window.layout_menu.dialog
        self.qtbot.waitUntil(dialog.isActiveWindow)
        return dialog

    def on_tensor(self, row, column, camera=1):
        return self.window.tile.tensor.cameras()[camera].point(row, column).toPoint()

    def slide(self, surface, start, end):
        QTest.mousePress(surface, LEFT, NO_KEYS, start)
        QTest.mouseMove(surface, end)
        QTest.mouseRelease(surface, LEFT, NO_KEYS, end)

    def press(self, *chords):
        for chord in chords:
            QTest.keySequence(QApplication.focusWidget() or self.window, QKeySequence(chord))

    def press_in(self, widget, chord):
        QTest.keySequence(widget, QKeySequence(chord))

    def choose(self, box, text):
        box.setFocus()
        steps = box.findText(text) - box.currentIndex()
        self.press(*["Down" if steps > 0 else "Up"] * abs(steps))

    def at(self, row, column):
        return cell_rect(self.heatmap.figure.viewport, row, column).center().toPoint()

    def hover(self, row, column):
        QTest.mouseMove(self.heatmap.viewport(), self.at(row, column))

    def click(self, row, column):
        QTest.mouseClick(self.heatmap.viewport(), LEFT, NO_KEYS, self.at(row, column))

    def click_on(self, widget):
        QTest.mouseClick(widget, LEFT)

    def drag(self, row, column, dx, dy):
        start = self.at(row, column)
        self.slide(self.heatmap.viewport(), start, start + QPoint(dx, dy))

    def wheel(self, row, column, notches):
        at, phase = QPointF(self.at(row, column)), Qt.ScrollPhase.NoScrollPhase
        turn, no_button = QPoint(0, 120 * notches), Qt.MouseButton.NoButton
        event = QWheelEvent(at, at, QPoint(), turn, no_button, NO_KEYS, phase, False)
        QApplication.sendEvent(self.heatmap.viewport(), event)

    def picture(self):
        QApplication.processEvents()
        return self.heatmap.grab().toImage()

    def colour(self, row, column):
        return self.picture().pixelColor(self.at(row, column))

    def colours_in(self, row, column, size):
        area = cell_rect(self.heatmap.figure.viewport, row, column, size).toRect()
        image = self.picture().copy(area.adjusted(1, 1, -1, -1))
        return [image.pixelColor(x, y) for x in range(image.width()) for y in range(image.height())]

    def text(self, label):
        return " ".join(QTextDocumentFragment.fromHtml(label.text()).toPlainText().split())

    def clipboard(self):
        return QApplication.clipboard().text()

    def wait_for_gpu(self):
        self.qtbot.waitUntil(lambda: self.window.runner.running is None, timeout=60_000)
