"""The dock with the cures for LDS conflicts. It searches only while it shows, and in a pause."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

from msgspec.structs import replace
from PySide6.QtCore import QSize, Qt, QTimer
from PySide6.QtWidgets import (
    QApplication,
    QDialog,
    QFrame,
    QHBoxLayout,
    QPushButton,
    QVBoxLayout,
    QWidget,
)

from cktile_engine.document import Document, PathResolution
from cktile_engine.findings import Tone
from cktile_engine.wording import listing, sentence
from cktile_viz.qt.editor.code_edit import CodePreview
from cktile_viz.qt.state.runner import Report, Runner
from cktile_viz.qt.state.snapshot import Snapshot
from cktile_viz.qt.state.workspace import Workspace
from cktile_viz.qt.widgets import theme
from cktile_viz.qt.widgets.controls import Panel, button, pack, plain_label, rich_label
from cktile_viz.qt.widgets.markup import TONE_SIGNS, coloured

if TYPE_CHECKING:  # the search is imported at its first use, which keeps the start quick
    from cktile_engine.search.document_cures import WrittenCure
    from cktile_engine.search.trips import PathCures

_PAUSE_MILLISECONDS = 250


class CuresPanel(Panel):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__("Cures", workspace)
        self._is_on_show = False
        self._asked: Document | None = None
        self._answered: Document | None = None
        self._answer: PathCures[WrittenCure] | Exception | None = None
        self._drawn: tuple[object, object] = None, None
        self.cards: list[CureCard] = []
        self.state, self.remark = rich_label(), rich_label()
        pack(self.body, self.state, self.remark)
        self.runner = Runner(self)
        self.runner.finished.connect(self._adopt)
        self._pause = QTimer(self, singleShot=True, interval=_PAUSE_MILLISECONDS)
        self._pause.timeout.connect(self._search)
        self.visibilityChanged.connect(self._note_visibility)

    def draw(self, snapshot: Snapshot) -> None:
        wanted = snapshot.whole_document if self._is_on_show and not snapshot.is_reading else None
        if wanted != self._asked:
            self._asked = wanted
            self.runner.stop()
            self._pause.stop()
            if wanted and wanted != self._answered:
                self._pause.start()
        if self._is_on_show:
            self._show_answer(is_current=_is_same_path(self._answered, snapshot.whole_document))

    def settle(self) -> None:
        """Waits until the cures are those of the document on show."""
        if self._pause.isActive():
            self._search()
        self.runner.wait()

    def shut_down(self) -> None:
        self._pause.stop()
        self.runner.close()

    def _note_visibility(self, is_visible: bool) -> None:
        self._is_on_show = is_visible
        self.redraw()

    def _search(self) -> None:
        self._pause.stop()
        snapshot = self._workspace.snapshot
        self.runner.start(partial(_find, snapshot.data_path or snapshot.whole_document))

    def _adopt(self, answer: PathCures[WrittenCure] | Exception) -> None:
        self._answer, self._answered = answer, self._asked
        self.redraw()

    def _show_answer(self, *, is_current: bool) -> None:
        """Old cards stay in their places, greyed, so that typing moves nothing."""
        if self._drawn != (drawn := (self._answer, theme.active)):
            self._drawn = drawn
            self._fill()
        for each in (self.state, self.remark, *self.cards):
            each.setEnabled(is_current)
            each.setHidden(each is self.remark and not self.remark.text())
        self.retitle("" if is_current else "…")

    def _fill(self) -> None:
        answer, colours = self._answer, theme.active
        for card in self.cards:
            card.hide()
            card.deleteLater()
        self.cards = []
        self.remark.clear()
        if answer is None or isinstance(answer, Exception):
            self.state.setText(
                coloured(sentence(f"{answer}.") if answer else "Searching…", colours.muted)
            )
            return
        from cktile_engine.reports import cures as words

        self.cards = [CureCard(cure, self) for cure in answer.cures]
        for place, card in enumerate(self.cards, 1):
            card.try_it.clicked.connect(self._try)
            self.body.insertWidget(place, card)
        remarks = [] if answer.cures else [words.verdict_text(answer)]
        if answer.cures or (answer.present.conflict_cycles and not answer.obstacle):
            self.state.setText(coloured(words.trip_text(answer.present), colours.muted))
        elif answer.obstacle:
            self.state.setText(coloured(remarks.pop(), colours.muted))
        else:
            text, remarks = f"{TONE_SIGNS[Tone.GOOD]}Nothing to cure: no bank conflicts", []
            self.state.setText(coloured(text, colours.tones[Tone.GOOD]))
        if answer.cures:
            remarks.append("Each cure is checked along the whole path.")
            remarks += [f"No other buffer was tried, as {answer.obstacle}."] * bool(answer.obstacle)
        if doubts := words.doubts_of(answer):
            remarks.append(f"It is unconfirmed {listing(doubts)}.")
        self.remark.setText(coloured(" ".join(remarks), colours.muted) if remarks else "")

    def _try(self) -> None:
        card = next(each for each in self.cards if each.try_it is self.sender())
        workspace = self._workspace
        workspace.edit_whole(replace(card.cure.document, stage=workspace.tab.document.stage))
        workspace.said.emit(f"{card.title}: done. Undo takes it back.")


class CureCard(QFrame):
    def __init__(self, cure: WrittenCure, parent: QWidget) -> None:
        from cktile_engine.reports import cures as words

        super().__init__(parent)
        self.setObjectName("card")
        self.cure, self.title, self._change = cure, words.cure_title(cure), words.change_text(cure)
        colours = {**theme.active.tones, Tone.PLAIN: theme.active.muted}
        self.heading, self.effect = rich_label(), rich_label()
        self.heading.setText(f"<b>{coloured(self.title)}</b>")
        effects = (coloured(text, colours[tone]) for text, tone in words.effects(cure))
        self.effect.setText(coloured(" · ", theme.active.muted).join(effects))
        self.effect.setFont(theme.text_font(12))
        self.setToolTip(f"<p>{coloured(self._change)}</p>")
        self.show_code = button("C++", self._show_code, "See and copy the C++")
        self.try_it = QPushButton("Try")
        self.try_it.setToolTip("Write it into the document. Undo takes it back.")
        row = pack(QHBoxLayout(), self.heading, self.show_code, self.try_it, grows=self.heading)
        row.setSpacing(4)
        pack(QVBoxLayout(self), row, self.effect, margins=(8, 4, 5, 5), spacing=1)

    def _show_code(self) -> None:
        CodeDialog(self.window(), self.title, self._change, self.cure.code).open()


class CodeDialog(QDialog):
    def __init__(self, parent: QWidget, title: str, about: str, code: str) -> None:
        super().__init__(parent)
        self.setWindowTitle(title)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.resize(QSize(760, 440).boundedTo(parent.size()))
        self.code, remark = CodePreview(wraps=True), plain_label(about)
        self.code.setPlainText(code)
        remark.setWordWrap(True)
        self.copy = button("Copy C++", self._copy)
        row = pack(QHBoxLayout(), None, self.copy, button("Close", self.reject))
        pack(QVBoxLayout(self), remark, self.code, row, grows=self.code)

    def _copy(self) -> None:
        QApplication.clipboard().setText(self.code.toPlainText())
        self.accept()


def _find(document: Document | PathResolution, report: Report) -> PathCures[WrittenCure]:
    from cktile_engine.search.document_cures import document_cures

    return document_cures(document, formulas=True, on_step=partial(report, None))


def _is_same_path(one: Document | None, other: Document) -> bool:
    return one is not None and replace(one, stage=other.stage, runs=other.runs) == other
