"""Colours by role, fonts, and the style sheet made from them."""

from functools import cache
from importlib.resources import files

from PySide6.QtGui import QColor, QFont, QFontDatabase, QPalette
from PySide6.QtWidgets import QApplication

from cktile_engine.findings import Severity
from cktile_engine.tile.encoding import Role

WINDOW = "#16181c"
PANEL = "#1f2228"
FIELD = "#17191e"
BUTTON = "#2e323b"
BORDER = "#3a3f4a"
TEXT = "#e4e7ec"
MUTED = "#9aa1ad"
FAINT = "#767e8c"
ACCENT = "#2f6feb"
GOOD = "#5fd39a"
BAD = "#ff6b6b"
KEYWORD = "#8296b3"
MISMATCH = 0xFFFF3B3B

SEVERITY = {Severity.ERROR: BAD, Severity.WARNING: "#f2c14e", Severity.NOTE: "#7fb2f0"}
# Violet, lime and cyan, because none of them is a wave's hue.
ROLE = {Role.WAVE: "#c3a6ff", Role.LANE: "#bfe573", Role.REGISTER: "#6ee7e7", Role.UNUSED: BAD}


def veil() -> QColor:
    """Laid over a stale picture."""
    colour = QColor(PANEL)
    colour.setAlpha(150)
    return colour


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


def apply_theme(application: QApplication) -> None:
    application.setStyle("Fusion")
    application.setFont(text_font())
    role = QPalette.ColorRole
    palette = QPalette(QColor(BUTTON), QColor(WINDOW))
    for roles, colour in (
        ((role.Base, role.AlternateBase), FIELD),
        ((role.Text, role.WindowText, role.ButtonText, role.HighlightedText), TEXT),
        ((role.Highlight,), ACCENT),
        ((role.PlaceholderText,), FAINT),
    ):
        for each in roles:
            palette.setColor(each, QColor(colour))
    for each in (role.Text, role.WindowText, role.ButtonText):
        palette.setColor(QPalette.ColorGroup.Disabled, each, QColor(FAINT))
    application.setPalette(palette)
    application.setStyleSheet(_style_sheet())


def _style_sheet() -> str:
    return f"""
    QMainWindow::separator {{ background: {WINDOW}; width: 6px; height: 6px; }}
    QMenuBar, QToolBar, QStatusBar {{ background: {WINDOW}; border: none; }}
    QToolBar {{ spacing: 6px; padding: 2px 0 6px 0; }}
    QStatusBar, QLabel[muted="true"] {{ color: {MUTED}; }}
    QStatusBar::item {{ border: none; }}
    QMenu {{ background: {PANEL}; border: 1px solid {BORDER}; padding: 4px; }}
    QMenu::item {{ padding: 5px 22px; }}
    QMenu::item:selected {{ background: {ACCENT}; border-radius: 3px; }}
    QToolTip {{ background: {BUTTON}; color: {TEXT}; border: 1px solid {BORDER}; padding: 4px; }}
    #panel, #panel QScrollArea, #content, QListWidget {{ background: {PANEL}; border: none; }}
    #title {{ background: {PANEL}; color: {MUTED}; font-size: 11px; font-weight: bold;
              padding: 9px 10px 5px 8px; }}
    QPlainTextEdit {{ background: {PANEL}; border: none; }}
    QToolButton, QPushButton {{ background: {BUTTON}; border: none; border-radius: 5px;
                                padding: 6px 11px; }}
    QToolButton:hover, QPushButton:hover {{ background: {BORDER}; }}
    QToolButton[primary="true"] {{ background: {ACCENT}; color: white; }}
    QToolButton[primary="true"]:hover {{ background: #4a83f0; }}
    QPushButton:disabled, QToolButton:disabled,
    QToolButton[primary="true"]:disabled {{ background: {PANEL};
                                                                 color: {FAINT}; }}
    QLineEdit {{ background: {FIELD}; border: 1px solid {BORDER}; border-radius: 5px;
                 padding: 4px; }}
    QDialogButtonBox {{ dialogbuttonbox-buttons-have-icons: 0; }}
    QLineEdit:focus, QPushButton:default {{ border: 1px solid {ACCENT}; }}
    QComboBox QLineEdit, QComboBox QLineEdit:focus {{ border: none; padding: 0; }}
    QCheckBox::indicator:unchecked {{ border: 1px solid {FAINT}; border-radius: 2px; }}
    QComboBox {{ background: {BUTTON}; border: 1px solid {BUTTON}; border-radius: 5px;
                 padding: 5px 4px 5px 9px; }}
    QComboBox::drop-down {{ border: none; width: 20px; }}
    QComboBox::down-arrow {{ image: url("{icon_path("chevron")}"); width: 11px; height: 11px; }}
    QComboBox QAbstractItemView {{ background: {PANEL}; selection-background-color: {ACCENT}; }}
    QComboBox:editable {{ background: {FIELD}; border-color: {BORDER}; padding: 4px 2px 4px 6px; }}
    QComboBox:focus, QComboBox:editable:focus {{ border-color: {ACCENT}; }}
    QComboBox:editable[missing="true"] {{ border-color: {BAD}; }}
    QTabBar::tab {{ color: {MUTED}; padding: 8px 4px 6px 4px; margin: 0 8px;
                    border-bottom: 2px solid transparent; }}
    QTabBar::tab:selected {{ color: {TEXT}; border-color: {ACCENT}; }}
    QListWidget {{ outline: none; }}
    QListWidget::item {{ padding: 4px; border-radius: 5px; }}
    QListWidget::item:hover {{ background: {BUTTON}; }}
    QListWidget::item:selected {{ background: {BORDER}; color: {TEXT}; }}
    QScrollBar {{ background: {PANEL}; border: none; }}
    QScrollBar:vertical {{ width: 10px; }}
    QScrollBar:horizontal {{ height: 10px; }}
    QScrollBar::handle {{ background: {BORDER}; border-radius: 3px; margin: 2px;
                          min-height: 24px; min-width: 24px; }}
    QScrollBar::add-line, QScrollBar::sub-line {{ width: 0; height: 0; }}
    QScrollBar::add-page, QScrollBar::sub-page {{ background: none; }}
    QAbstractScrollArea::corner {{ background: {PANEL}; }}
    """
