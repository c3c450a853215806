"""The real window, used through mouse and key events and read through its pixels and text."""

from PySide6.QtCore import QEvent, QPoint, QPointF, QSize, Qt, QTimer
from PySide6.QtGui import QKeySequence, QMouseEvent, QTextDocumentFragment, QWheelEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QDialog, QLineEdit, QPushButton

from cktile_viz.qt.heatmap.cells import cell_rect
from cktile_viz.qt.main_window import MainWindow
from cktile_viz.qt.state.preferences import Preferences
from cktile_viz.qt.tensor.view import TensorCanvas

LEFT, NO_KEYS = Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier
NO_BUTTON = Qt.MouseButton.NoButton


def _as_if_saved(window):
    for tab in window.workspace.tabs:
        tab.saved, tab.path, tab.on_disk = tab.document, None, None


class Driver:
    def __init__(self, qtbot, tab, worker, folder, size, **start):
        self.qtbot = qtbot
        self.window = window = MainWindow(Preferences(folder), worker)
        qtbot.addWidget(window, before_close_func=_as_if_saved)
        with qtbot.waitActive(window):
            window.start(tab, QSize(*size), **start)
        QApplication.processEvents()
        self.editor, self.heatmap = window.docks.source.editor, window.tile.first.heatmap
        self.workspace, self.board = window.workspace, window.docks.structure.board
        self.tensor = window.tile.first.canvases[TensorCanvas]

    @property
    def layout(self):
        return self.window.workspace.snapshot.layout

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
        field = self.window.docks.parameters.fields[name]
        field.setFocus()
        self.press("Ctrl+A", "Backspace")
        QTest.keyClicks(field, text)

    def type_into(self, field, text):
        field.setFocus()
        field.selectAll()
        QTest.keyClick(field, Qt.Key.Key_Backspace)
        QTest.keyClicks(field, text)

    def dialog(self):
        self.qtbot.waitUntil(lambda: isinstance(QApplication.activeWindow(), QDialog))
        return QApplication.activeWindow()

    def back(self):
        """To the main window, after a dialog."""
        self.window.activateWindow()
        self.qtbot.waitUntil(self.window.isActiveWindow)

    def answer(self, button, *, text=None, after):
        """Presses keys whose command waits for a dialog, and answers that dialog."""

        def reply():
            if not (dialog := QApplication.activeModalWidget()):
                QTimer.singleShot(20, reply)
                return
            self.question = dialog.windowTitle()
            QTimer.singleShot(2000, dialog, dialog.reject)  # a failure must not hang the run
            if text:
                dialog.findChild(QLineEdit).setText(text)
            buttons = {b.text().replace("&", ""): b for b in dialog.findChildren(QPushButton)}
            self.click_on(buttons[button])

        QTimer.singleShot(0, reply)
        self.press(after)
        self.back()

    def ask(self, question):
        self.press("Ctrl+G")
        QTest.keyClicks(QApplication.focusWidget(), question)
        self.press("Return")
        return self.text(self.window.docks.inspector.text)

    def chip(self, row, name):
        """`row` is how its title starts."""
        shelf = self.shelf(row)
        (chip,) = (c for c in shelf.chips if self.board.encoding.names[c.dim] == name)
        return chip.rect.center().toPoint()

    def shelf(self, row):
        return next(shelf for shelf in self.board.shelves if shelf.title.startswith(row))

    def drop(self, start, row, position):
        self.slide(self.board, start, self.shelf(row).gap(position).center().toPoint())

    def chips(self):
        names = self.board.encoding.names
        return {
            s.title.split()[0]: " ".join(names[c.dim] for c in s.chips) for s in self.board.shelves
        }

    def point_at(self, widget, at):
        move = QMouseEvent(QEvent.Type.MouseMove, at, at, NO_BUTTON, NO_BUTTON, NO_KEYS)
        QApplication.sendEvent(widget, move)

    def in_source(self, words):
        cursor = self.editor.document().find(words)
        cursor.setPosition(cursor.selectionStart())
        return self.editor.cursorRect(cursor).center() + QPoint(3, 0)

    def highlighted(self):
        return [each.cursor.selectedText() for each in self.editor.extraSelections()]

    def click_link(self, pane, words):
        cursor = pane.document().find(words)
        cursor.setPosition(cursor.selectionStart() + 1)
        QTest.mouseClick(pane.viewport(), LEFT, NO_KEYS, pane.cursorRect(cursor).center())

    def is_lit(self, row, column):
        drawn = self.heatmap.figure.colours[row, column]
        return any(each.rgb() == drawn for each in self.colours_in(row, column, (1, 1)))

    def on_tensor(self, row, column, camera=1):
        return (
            self.window.tile.first.canvases[TensorCanvas]
            .cameras()[camera]
            .point(row, column)
            .toPoint()
        )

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
        self.point_at(self.heatmap, self.at(row, column))

    def click(self, row, column):
        QTest.mouseClick(self.heatmap, LEFT, NO_KEYS, self.at(row, column))

    def click_on(self, widget):
        QTest.mouseClick(widget, LEFT)

    def drag(self, row, column, dx, dy):
        start = self.at(row, column)
        self.slide(self.heatmap, start, start + QPoint(dx, dy))

    def wheel(self, row, column, notches):
        at, phase = QPointF(self.at(row, column)), Qt.ScrollPhase.NoScrollPhase
        turn = QPoint(0, 120 * notches)
        event = QWheelEvent(at, at, QPoint(), turn, NO_BUTTON, NO_KEYS, phase, False)
        QApplication.sendEvent(self.heatmap, event)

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
        self.qtbot.waitUntil(lambda: self.window.jobs.running is None, timeout=60_000)
