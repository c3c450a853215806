"""The path that a dialog would make, with what is wrong with it."""

from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import QSizePolicy, QVBoxLayout, QWidget

from cktile_engine.document import PathResolution
from cktile_engine.findings import Severity
from cktile_viz.pictures.path_view import PathPicture
from cktile_viz.qt.path.figure import PathFigure
from cktile_viz.qt.widgets import theme
from cktile_viz.qt.widgets.controls import NO_MARGINS, pack, rich_label
from cktile_viz.qt.widgets.markup import TONE_SIGNS, coloured, complaint


class PathPreview(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self._cards, self.verdict = _Cards(), rich_label()
        self.verdict.setMinimumHeight(54)
        pack(QVBoxLayout(self), self._cards, self.verdict, grows=self._cards, margins=NO_MARGINS)

    def show_path(self, found: PathResolution) -> None:
        picture, colours = PathPicture.of(found), theme.active
        self._cards.show_picture(picture, found.document.stage)
        said = (
            coloured(TONE_SIGNS[a.tone] + a.verdict, colours.tones[a.tone]) for a in picture.summary
        )
        problems = (
            f"<br>{coloured(f'{stage.name}: {each.message}.', colours.bad)}"
            for stage in found.path
            for each in found.own_findings(stage.name)
            if each.severity is Severity.ERROR
        )
        self.verdict.setText(" · ".join(said) + next(problems, ""))

    def refuse(self, why: object) -> None:
        self._cards.show_picture(None, None)
        self.verdict.setText(complaint(why))


class _Cards(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self._picture: PathPicture | None = None
        self._shown: str | None = None
        self.setMinimumHeight(110)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)

    def show_picture(self, picture: PathPicture | None, shown: str | None) -> None:
        self._picture, self._shown = picture, shown
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        """Made smaller if even the smallest cards do not fit."""
        if self._picture:
            figure = PathFigure(self._picture, self.width(), self.height())
            size = figure.geometry.size
            scale = min(self.width() / size.width(), self.height() / size.height(), 1)
            with QPainter(self) as painter:
                painter.translate(0, (self.height() - size.height() * scale) // 2)
                painter.scale(scale, scale)
                figure.paint(painter, self._shown, {})
