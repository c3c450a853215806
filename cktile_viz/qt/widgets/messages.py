"""Message boxes, and what a view says in place of its picture."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QMessageBox, QWidget

from cktile_viz.qt.state.snapshot import Snapshot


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


def hint_for(snapshot: Snapshot) -> str:
    if snapshot.is_reading:
        return "Reading…"
    if any(parameter.is_missing for parameter in snapshot.resolution.parameters):
        return "This layout needs values.\nFill in the fields that Parameters marks in red."
    if snapshot.resolution.entry:
        return "This layout has no tile yet.\nFindings says why."
    return (
        "Paste a tile_distribution_encoding or a policy on the left.\n\n"
        "Ctrl+N  new layout\nCtrl+O  open a header\nCtrl+L  gallery\nF1  help"
    )
