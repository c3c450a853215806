"""The tensor that the window lies on. An empty field shows the default that is in force."""

from PySide6.QtWidgets import QCheckBox, QGridLayout, QLineEdit

from cktile_engine.findings import InputError
from cktile_engine.wording import sentence, whole_number, whole_numbers
from cktile_viz.qt.state.snapshot import Snapshot
from cktile_viz.qt.state.workspace import Workspace
from cktile_viz.qt.widgets import theme
from cktile_viz.qt.widgets.controls import Panel, button, pack, plain_label, rich_label
from cktile_viz.qt.widgets.markup import coloured

_PER_DIM = {
    "lengths": ("Lengths", "The tensor's length along each X dim"),
    "strides": ("Strides", "In elements, one per X dim"),
    "origin": ("Origin", "Where the window starts on the tensor"),
}
_GUARANTEES = {
    "vector_length": ("Vector length", "What the view promises; -1 for nothing, CK's default"),
    "vector_stride": ("Vector stride", "What the view promises; -1 for nothing, CK's default"),
}


class MemoryPanel(Panel):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__("Memory", workspace)
        self.fields: dict[str, QLineEdit] = {}
        grid = QGridLayout()
        grid.setVerticalSpacing(4)
        for column, group in ((0, _PER_DIM), (2, _GUARANTEES)):
            for row, (name, (title, tip)) in enumerate(group.items()):
                field = self.fields[name] = QLineEdit()
                field.setObjectName(name)
                field.setToolTip(tip)
                field.textEdited.connect(self._set)
                field.editingFinished.connect(self.redraw)
                grid.addWidget(plain_label(title, muted=True), row, column)
                grid.addWidget(field, row, column + 1)
        self.pad = QCheckBox("Pad to tiles")
        self.pad.setToolTip("Mask what lies past the tensor's edge, as pad_tensor_view does")
        self.reset = button("Reset", workspace.reset_tensor)
        grid.addWidget(self.pad, 2, 2)
        grid.addWidget(self.reset, 2, 3)
        grid.setColumnStretch(1, 3)
        grid.setColumnStretch(3, 1)
        self.problem = rich_label()
        self.remark = plain_label("Only a stage in global memory has a tensor.", muted=True)
        pack(self.body, self.remark, grid, self.problem)
        self.pad.clicked.connect(self._set_pad)

    def draw(self, snapshot: Snapshot) -> None:
        settings, layout = snapshot.document.settings, snapshot.layout
        for name, field in self.fields.items():
            given = getattr(settings, name)
            if not (field.hasFocus() and _means(name, field.text(), given)):
                field.setText(_text(given))
            field.setPlaceholderText(_text(getattr(layout.tensor, name)) if layout else "")
        self.pad.setChecked(settings.pad)
        findings = snapshot.resolution.findings
        self._complain(next((each.message for each in findings if each.code == "settings"), ""))
        has_tensor = snapshot.stage is None or snapshot.stage.role.in_global_memory
        for control in (*self.fields.values(), self.pad, self.reset):
            control.setEnabled(has_tensor)
        self.remark.setVisible(not has_tensor)

    def _set(self, text: str) -> None:
        name = self.sender().objectName()
        try:
            self._workspace.set_settings(name, **{name: _parse(name, text)})
        except InputError as refusal:
            self._complain(sentence(str(refusal)))

    def _set_pad(self, is_on: bool) -> None:
        self._workspace.set_settings(pad=is_on)

    def _complain(self, message: str) -> None:
        self.problem.setText(coloured(message, theme.active.bad))
        self.problem.setVisible(bool(message))


def _parse(name: str, text: str) -> tuple[int, ...] | int | None:
    if not text.strip():
        return None
    what = f"the {name.replace('_', ' ')}"
    read = whole_number if name in _GUARANTEES else whole_numbers
    return read(what, text.rstrip(", x×"))


def _means(name: str, text: str, value: object) -> bool:
    try:
        return _parse(name, text) == value
    except InputError:
        return False


def _text(value: tuple[int, ...] | int | None) -> str:
    if isinstance(value, tuple):
        return ", ".join(map(str, value))
    return "" if value is None else str(value)
