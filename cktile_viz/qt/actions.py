"""One table of commands behind the menus, the shortcuts and the buttons."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from PySide6.QtCore import QObject
from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QMainWindow


class Command(NamedTuple):
    name: str
    menu: str
    title: str
    keys: str  # alternatives are separated by "; "
    run: Callable[[], object]
    tip: str = ""


class _Trigger(QObject):
    def __init__(self, steps: list[Callable[[], object]], parent: QObject) -> None:
        super().__init__(parent)
        self._steps = steps

    def fire(self) -> None:
        for step in self._steps:
            step()


def install(
    window: QMainWindow, commands: Iterable[Command], first: Callable[[], None]
) -> dict[str, QAction]:
    """`first` runs before every command."""
    menus, actions = {}, {}
    for command in commands:
        if command.menu not in menus:
            menus[command.menu] = window.menuBar().addMenu(command.menu)
        action = actions[command.name] = QAction(command.title, window)
        action.setShortcuts(QKeySequence.listFromString(command.keys))
        action.setToolTip(f"{command.tip or action.iconText()} ({action.shortcut().toString()})")
        action.triggered.connect(_Trigger([first, command.run], action).fire)
        menus[command.menu].addAction(action)
    return actions
