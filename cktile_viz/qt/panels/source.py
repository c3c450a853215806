"""The source dock: which encoding is meant, the editor, and the first error beneath it."""

from PySide6.QtWidgets import QComboBox

from cktile_engine.document import Choice
from cktile_engine.findings import Severity
from cktile_viz.qt import theme
from cktile_viz.qt.editor.source_editor import SourceEditor
from cktile_viz.qt.panels.widgets import Panel, coloured, rich_label
from cktile_viz.qt.workspace import Workspace

_NOT_IN_THE_TEXT = ("open-name", "bad-parameter")


class SourcePanel(Panel):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__("Source", scrolls=False)
        self._workspace = workspace
        self._choices: list[Choice] = []
        self._drawn: Choice | None = None
        self.picker = QComboBox()
        self.picker.setToolTip("Which of the source's encodings to show")
        self.picker.setStyleSheet("QComboBox { margin: 0 10px 6px 10px; }")
        self.picker.setSizeAdjustPolicy(
            QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon
        )
        self.editor = SourceEditor()
        self.error = rich_label()
        self.error.setStyleSheet("background: #3a2326; padding: 6px 8px;")
        for widget in (self.picker, self.editor, self.error):
            self.body.addWidget(widget)
        self.picker.activated.connect(self._pick)
        self.editor.edited.connect(workspace.set_source)
        workspace.changed.connect(self._refresh)
        self._refresh()

    def show_encoding(self) -> None:
        if entry := self._workspace.resolution.entry:
            self.editor.show_place(entry.span)

    def _refresh(self) -> None:
        resolution = self._workspace.resolution
        self.editor.show_resolution(resolution)
        drawn = resolution.entry
        self.heading.setText(f"SOURCE  {drawn.title}, line {drawn.line}" if drawn else "SOURCE")
        choice = Choice(drawn.name, drawn.ordinal) if drawn else None
        if choice != self._drawn and not self.editor.hasFocus():
            self.show_encoding()
        self._drawn = choice
        entries = [entry for entry in resolution.reading.entries if entry.live is not False]
        self._choices = [Choice(entry.name, entry.ordinal) for entry in entries]
        self.picker.setVisible(len(entries) > 1)
        self.picker.clear()
        for index, entry in enumerate(entries):
            remark = ", undecided branch" if entry.live is None else ", a part" * entry.is_part
            remark += ", not returned" * entry.is_discarded
            self.picker.addItem(f"{entry.title}  (line {entry.line}{remark})")
            if entry is resolution.entry:
                self.picker.setCurrentIndex(index)
        errors = [each for each in resolution.findings if each.severity is Severity.ERROR]
        first = next((each for each in errors if each.code not in _NOT_IN_THE_TEXT), None)
        first = first or next(iter(errors), None)
        self.error.setVisible(first is not None and bool(resolution.document.source.strip()))
        if first:
            source = resolution.document.source
            place = f"Line {first.span.line_in(source)}: " if first.span else ""
            self.error.setText(coloured(place, theme.BAD) + coloured(first.message))

    def _pick(self, index: int) -> None:
        self._workspace.choose(self._choices[index])
        self.show_encoding()
