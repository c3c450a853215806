"""A user who does things at random. The controls are found by looking, so new ones are reached."""

import random
import re
from pathlib import Path

from PySide6.QtCore import QEvent, QPoint, QPointF, Qt, QTimer, QUrl
from PySide6.QtGui import QContextMenuEvent, QKeySequence, QTextCursor, QWheelEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import (
    QAbstractButton,
    QAbstractItemView,
    QApplication,
    QComboBox,
    QDialog,
    QFileDialog,
    QLineEdit,
    QMessageBox,
    QSlider,
    QTabBar,
    QWidget,
)

from cktile_engine import Document
from cktile_viz.gallery import gallery_names
from cktile_viz.qt.heatmap.view import HeatmapView
from cktile_viz.qt.lds.view import LdsCanvas
from cktile_viz.qt.multiply.view import MultiplyCanvas
from cktile_viz.qt.path.strip import Cards
from cktile_viz.qt.structure.board import ChipBoard
from cktile_viz.qt.tensor.view import TensorCanvas
from cktile_viz.qt.widgets.controls import TextPane
from tests.viz.qt.driver import LEFT, NO_BUTTON, NO_KEYS

SAMPLES = sorted((Path(__file__).parents[2] / "engine/cpp/samples").glob("*.hpp"))
# Shapes that the gallery has few of: more dims, one dim, odd lengths, a long side, a single thread.
ODD_ONES = [
    "sequence<2>, tuple<sequence<2, 2>, sequence<3>, sequence<4, 2>, sequence<8, 4>>, "
    "tuple<sequence<1>, sequence<0, 3, 4>>, tuple<sequence<0>, sequence<0, 0, 0>>, "
    "sequence<1, 2, 3, 4>, sequence<1, 0, 1, 1>",
    "sequence<>, tuple<sequence<3, 64, 6>>, tuple<sequence<1>>, tuple<sequence<1>>, "
    "sequence<1, 1>, sequence<0, 2>",
    "sequence<>, tuple<sequence<1024, 64>, sequence<2>>, tuple<sequence<1>, sequence<1>>, "
    "tuple<sequence<0>, sequence<1>>, sequence<2>, sequence<0>",
    "sequence<1>, tuple<sequence<1>, sequence<1>>, tuple<sequence<0>>, tuple<sequence<0>>, "
    "sequence<2>, sequence<0>",
]
NUMBERS = [0, 1, 1, 2, 2, 3, 4, 4, 7, 8, 16, 32, 64, 100, -1]
WORDS = ["", "x", "fp8", "float", "true", "0:8, 0:8", "kK=8,16", "dtype=fp8,fp32", "K1", "H1.0=1"]
GESTURES = ["click", "click", "twice", "hover", "drag", "wheel", "key", "menu"]
CONTROLS = (QAbstractButton, QAbstractItemView, QComboBox, QLineEdit, QSlider, QTabBar, TextPane)
SURFACES = (HeatmapView, LdsCanvas, MultiplyCanvas, TensorCanvas, ChipBoard, Cards)
_STAY_IN_A_DIALOG = 0.8


class Walker:
    def __init__(self, app, seed):
        self.app, self.window, self.random = app, app.window, random.Random(seed)
        self.steps = []
        # Any four seeds in a row start with every command between them.
        self.own_commands = self._all_commands()[seed % 4 :: 4]
        self.random.shuffle(self.own_commands)
        self._answering = QTimer(self.window, interval=5, timeout=self._answer)
        self._answering.start()

    def step(self):
        dialogs = [each for each in self.window.findChildren(QDialog) if each.isVisible()]
        modal = QApplication.activeModalWidget()
        if modal or (dialogs and self.random.random() < 0.3):
            self._in_dialog(modal or self.random.choice(dialogs))
        else:
            weights = {
                self._command: 6,
                self._tile_control: 5,
                self._control: 6,
                self._pointer: 4,
                self._chip: 2,
                self._question: 2,
                self._retype: 2,
                self._open: 1,
                self._tab: 1,
                self._resize: 0.3,
            }
            self.random.choices(list(weights), list(weights.values()))[0]()
        self.settle()

    def settle(self):
        """Timers do not wait for their time, so that a seed always takes the same way."""
        self.app.workspace.settle()
        for dialog in self.window.findChildren(QDialog):
            if runner := getattr(dialog, "runner", None):
                runner.wait()
        for timer in self.window.findChildren(QTimer):
            if timer.isActive() and timer is not self._answering:
                if timer.isSingleShot():
                    timer.stop()
                else:
                    timer.setInterval(3_600_000)
                timer.timeout.emit()
        self.window.docks.cures.settle()
        QApplication.processEvents()
        QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)

    def _say(self, *words):
        self.steps.append(" ".join(map(str, words)))

    def _answer(self):
        """These hold up the step that opened them. The walk writes no file."""
        box = QApplication.activeModalWidget()
        if isinstance(box, QFileDialog | QMessageBox):
            discards = [b for b in box.findChildren(QAbstractButton) if "Discard" in b.text()]
            discards[0].click() if discards else box.reject()

    def _all_commands(self):
        return [name for name in self.window.commands if name != "quit"]

    def _command(self):
        others = self._all_commands() + ["undo", "undo", "redo", "split", "forward"] * 3
        name = self.own_commands.pop() if self.own_commands else self.random.choice(others)
        self._say("command", name)
        self.window.commands[name].trigger()

    def _chip(self):
        commands, board = self.window.docks.structure.commands, self.app.board
        self._say("chip", name := self.random.choice(list(commands)))
        if chips := [chip for shelf in board.shelves for chip in shelf.chips]:
            at = self.random.choice(chips).rect.center().toPoint()
            self._say("  at", at.toTuple())
            QTest.mouseClick(board, LEFT, NO_KEYS, at)
        if board.isEnabled():
            commands[name].trigger()

    def _tab(self):
        self._say("tab", by := self.random.choice((-1, 1)))
        self.app.workspace.step_tab(by)

    def _open(self):
        kind = self.random.choices(("gallery", "sample", "odd"), (3, 2, 2))[0]
        if kind == "gallery":
            self._say("open", name := f"gallery:{self.random.choice(gallery_names())}")
            self.window.files.open(name)
        elif kind == "sample":
            self._say("paste", (path := self.random.choice(SAMPLES)).name)
            self.window.files.add_unsaved(Document(path.read_text("utf-8-sig")))
        else:
            source = f"tile_distribution_encoding<{self.random.choice(ODD_ONES)}>"
            self._say("paste", source)
            self.window.files.add_unsaved(Document(source))

    def _resize(self):
        self._say("resize", size := (self.random.randint(600, 1500), self.random.randint(400, 950)))
        self.window.resize(*size)

    def _retype(self):
        editor = self.app.editor
        pattern = r"\b\d+\b" if self.random.random() < 0.85 else r"\w+|\S"
        if found := list(re.finditer(pattern, editor.toPlainText())):
            old, new = self.random.choice(found), str(self.random.choice(NUMBERS))
            self._say(f"retype {old[0]!r} at {old.start()} as {new}")
            cursor = editor.textCursor()
            cursor.setPosition(old.start())
            cursor.setPosition(old.end(), QTextCursor.MoveMode.KeepAnchor)
            editor.setTextCursor(cursor)
            QTest.keyClicks(editor, new)

    def _question(self):
        what = self.random.choice(["access", "access", "wave", "lane", "r", "thread", ""])
        text = f"{what} {self.random.randrange(12)}" if what else self._numbers()
        self._say("ask", text)
        question = self.window.docks.inspector.question
        question.setText(text)
        question.returnPressed.emit()

    def _numbers(self):
        rank = len(self.app.layout.encoding.hs) if self.app.layout else 2
        many = self.random.choice((1, rank, rank, rank))
        return ", ".join(str(self.random.choice(NUMBERS)) for _ in range(many))

    def _in_dialog(self, dialog):
        if self.random.random() < _STAY_IN_A_DIALOG:
            self._use_one_of(dialog, CONTROLS + SURFACES)
        else:
            self._say("close", dialog.windowTitle())
            dialog.reject()

    def _tile_control(self):
        self._use_one_of(self.window.tile, CONTROLS)

    def _control(self):
        self._use_one_of(self.window, CONTROLS)

    def _pointer(self):
        self._use_one_of(self.window, SURFACES)

    def _use_one_of(self, parent, kinds):
        gpu = self.window.docks.gpu  # its boxes name machines to connect to
        usable = [
            each
            for each in parent.findChildren(QWidget)
            if isinstance(each, kinds) and each.isEnabled() and each.window() is parent.window()
            if not (each.visibleRegion().isEmpty() or gpu.isAncestorOf(each))
        ]
        if usable:
            widget = self.random.choice(usable)
            self._say(f"in {parent.window().windowTitle()}: {_name_of(widget)}")
            widget.setFocus()
            self._use(widget)

    def _use(self, widget):
        choose = self.random.randrange
        match widget:
            case QAbstractButton():
                widget.click()
            case QComboBox():
                widget.showPopup()  # some fill themselves only now
                widget.hidePopup()
                if widget.count():
                    self._say("  choose", widget.itemText(index := choose(widget.count())))
                    widget.setCurrentIndex(index)
                    widget.textActivated.emit(widget.itemText(index))
                    widget.activated.emit(index)
            case QTabBar() if widget.count():
                self._say("  choose", widget.tabText(index := choose(widget.count())))
                widget.setCurrentIndex(index)
            case QSlider():
                self._say("  to", value := choose(widget.minimum(), widget.maximum() + 1))
                widget.setValue(value)
            case QLineEdit():
                text = self._numbers() if choose(4) else self.random.choice(WORDS)
                self._say("  type", repr(text))
                self.app.type_into(widget, text)
                if choose(2):
                    QTest.keyClick(widget, Qt.Key.Key_Return)
            case TextPane():
                if links := re.findall(r'<a href="(\d+)"[^>]*>([^<]*)', widget.text()):
                    address, words = self.random.choice(links)
                    self._say("  follow", words)
                    widget.anchorClicked.emit(QUrl(address))
            case QAbstractItemView():
                self._point(widget, widget.viewport())
            case _:
                self._point(widget, widget)

    def _point(self, widget, surface):
        start, end = (
            QPoint(*(self.random.randrange(max(side, 1)) for side in surface.size().toTuple()))
            for _ in range(2)
        )
        how = self.random.choice(GESTURES)
        self._say(" ", how, start.toTuple(), end.toTuple())
        match how:
            case "click":
                QTest.mouseClick(surface, LEFT, NO_KEYS, start)
            case "twice":
                QTest.mouseDClick(surface, LEFT, NO_KEYS, start)
            case "hover":
                self.app.point_at(surface, start)
            case "drag":
                self.app.slide(surface, start, end)
            case "wheel":
                at, turn = QPointF(start), QPoint(0, 120 * self.random.randint(-4, 12))
                phase = Qt.ScrollPhase.NoScrollPhase
                wheel = QWheelEvent(at, at, QPoint(), turn, NO_BUTTON, NO_KEYS, phase, False)
                QApplication.sendEvent(surface, wheel)
            case "key":
                self._say("  press", key := self.random.choice(["Up", "Down", "Left", "Right"]))
                QTest.keySequence(widget, QKeySequence(key))
            case "menu":
                reason = QContextMenuEvent.Reason.Mouse
                QApplication.sendEvent(surface, QContextMenuEvent(reason, start, start))
                self._choose_from_menu()

    def _choose_from_menu(self):
        if menu := QApplication.activePopupWidget():
            actions = [each for each in menu.actions() if each.isEnabled() and each.text()]
            menu.close()
            if actions:
                self._say("  choose", (action := self.random.choice(actions)).text())
                action.trigger()


def _name_of(widget):
    words = widget.text() if isinstance(widget, QAbstractButton) else ""
    return f"{type(widget).__name__} {words or widget.objectName() or widget.toolTip()[:50]}"
