"""One table of commands behind the menus, the shortcuts, the buttons and the help."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QMenu, QToolButton, QWidget


class Command(NamedTuple):
    name: str
    title: str
    keys: str  # alternatives are separated by "; "
    run: Callable[[], object]
    tip: str = ""
    needs: Callable[[], object] | None = None  # what must hold for it to be enabled
    is_on: Callable[[], bool] | None = None  # for one with a tick
    waits: bool = True  # whether what it needs depends on the last edit having been read


MenuItem = Command | QMenu | None  # None is a separator


class _Action(QAction):
    def __init__(self, command: Command, table: "Actions") -> None:
        super().__init__(command.title, table.parent)
        self._command, self._table = command, table
        self.setShortcuts(QKeySequence.listFromString(command.keys))
        keys = f" ({self.shortcut().toString()})" if command.keys else ""
        self.setToolTip((command.tip or self.iconText()) + keys)
        self.setStatusTip(command.tip)
        self.setCheckable(command.is_on is not None)
        self.triggered.connect(self._fire)

    def refresh(self) -> None:
        self.setEnabled(self._command.needs is None or bool(self._command.needs()))
        if self._command.is_on:
            self.setChecked(self._command.is_on())

    def _fire(self) -> None:
        needs = self._command.needs
        if needs and self._command.waits:
            self._table.settle()
        if needs is None or needs():
            self._command.run()
        if self._command.is_on:
            self._table.refresh()


class Actions(dict[str, _Action]):
    """`settle` runs before any command that needs something, so that it sees the last edit."""

    def __init__(self, parent: QWidget, settle: Callable[[], None]) -> None:
        super().__init__()
        self.parent, self.settle = parent, settle

    def fill(self, menu: QMenu, items: Iterable[MenuItem]) -> QMenu:
        for item in items:
            if isinstance(item, Command):
                self[item.name] = _Action(item, self)
                menu.addAction(self[item.name])
            elif item is None:
                menu.addSeparator()
            else:
                menu.addMenu(item)
        return menu

    def refresh(self) -> None:
        for action in self.values():
            action.refresh()


def action_button(action: QAction) -> QToolButton:
    button = QToolButton()
    button.setDefaultAction(action)
    return button
