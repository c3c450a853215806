"""Message boxes."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QMessageBox, QWidget


def message_box(parent: QWidget, title: str, text: str) -> QMessageBox:
    box = QMessageBox(QMessageBox.Icon.Warning, title, text, parent=parent)
    box.setTextFormat(Qt.TextFormat.PlainText)
    return box


def ask(parent: QWidget, title: str, text: str, *, safe: str = "", risky: str) -> str | None:
    """The title of the button that was chosen, or None for Cancel. Enter is never the risky one."""
    box, roles = message_box(parent, title, text), QMessageBox.ButtonRole
    default = box.addButton(safe, roles.AcceptRole) if safe else None
    box.addButton(risky, roles.DestructiveRole)
    cancel = box.addButton("Cancel", roles.RejectRole)
    box.setDefaultButton(default or cancel)
    box.exec()
    role = box.buttonRole(box.clickedButton())
    box.deleteLater()
    return {roles.AcceptRole: safe, roles.DestructiveRole: risky}.get(role)
