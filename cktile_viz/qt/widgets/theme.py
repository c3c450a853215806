"""The theme in force, fonts, and the style sheet made from them."""

from functools import cache
from importlib.resources import files
from string import Template

from msgspec.structs import asdict
from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QFont, QFontDatabase, QPalette
from PySide6.QtWidgets import QApplication

from cktile_viz.colours import THEMES, Scheme

active = THEMES[Scheme.DARK]


def tint(colour: str, alpha: int) -> QColor:
    tinted = QColor(colour)
    tinted.setAlpha(alpha)
    return tinted


def veil() -> QColor:
    """Laid over a stale picture."""
    return tint(active.panel, 150)


def icon_path(name: str) -> str:
    return str(files("cktile_assets") / "icons" / f"{name}.svg").replace("\\", "/")


@cache
def mono_font(pixels: int = 13) -> QFont:
    font = QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont)
    font.setStyleHint(QFont.StyleHint.Monospace)
    font.setPixelSize(pixels)
    return font


@cache
def text_font(pixels: int = 13) -> QFont:
    font = QFont(QApplication.font())
    font.setPixelSize(pixels)
    return font


def use_colours(scheme: Scheme) -> None:
    """Sets the colours without styling any widget, which is enough for painting pictures."""
    global active
    active = THEMES[scheme]


def choose_theme(choice: str = "") -> None:
    """A scheme's name, or none to follow the system. One that has no preference gets dark."""
    application = running_application()
    is_light = application.styleHints().colorScheme() is Qt.ColorScheme.Light
    system = Scheme.LIGHT if is_light else Scheme.DARK
    use_colours(Scheme(choice) if choice in list(Scheme) else system)
    if application.styleSheet() == _style_sheet():
        return
    if not application.styleSheet():
        application.setStyle("Fusion")
        application.setFont(text_font())
    role = QPalette.ColorRole
    palette = QPalette(QColor(active.button), QColor(active.window))
    palette.setColor(role.Base, active.field)
    palette.setColor(role.AlternateBase, active.field)
    palette.setColor(role.Highlight, active.accent)
    palette.setColor(role.HighlightedText, "white")
    palette.setColor(role.PlaceholderText, active.faint)
    for each in (role.Text, role.WindowText, role.ButtonText):
        palette.setColor(each, active.text)
        palette.setColor(QPalette.ColorGroup.Disabled, each, active.faint)
    application.setPalette(palette)


def style_widgets() -> None:
    """Apart from `choose_theme`, since widgets are built faster while there is no style sheet."""
    if running_application().styleSheet() != (sheet := _style_sheet()):
        running_application().setStyleSheet(sheet)


def running_application() -> QApplication:
    application = QApplication.instance()
    assert isinstance(application, QApplication)
    return application


def _style_sheet() -> str:
    sheet = Template(files("cktile_assets").joinpath("window.qss").read_text("utf-8"))
    return sheet.substitute(asdict(active), icons=icon_path("app").rpartition("/")[0])
