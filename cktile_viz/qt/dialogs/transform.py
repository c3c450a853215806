"""The Layout menu's dialogs. Each shows the C++ that it would write, as you type."""

from dataclasses import replace
from functools import partial
from textwrap import dedent

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QFormLayout, QLineEdit, QVBoxLayout, QWidget

from cktile_engine.editing import transformations
from cktile_engine.editing.additions import plan_addition
from cktile_engine.editing.transformations import Transformed
from cktile_engine.findings import InputError, warning, worst_first
from cktile_engine.tile.slicing import slice_steps
from cktile_engine.tile.transposing import Misfit
from cktile_engine.tile.validation import check_encoding
from cktile_viz.qt.editor.code_edit import CodePreview
from cktile_viz.qt.state.workspace import Workspace
from cktile_viz.qt.widgets import theme
from cktile_viz.qt.widgets.controls import cancel_or, drop_down, pack, rich_label
from cktile_viz.qt.widgets.markup import coloured, complaint


class TransformDialog(QDialog):
    title = ""

    def __init__(self, parent: QWidget, workspace: Workspace) -> None:
        super().__init__(parent)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setWindowTitle(self.title)
        self.resize(720, 520)
        self._workspace, self._document = workspace, workspace.snapshot.document
        entry, self._source = workspace.snapshot.resolution.entry, self._document.source
        assert entry and entry.encoding
        self._entry, self._encoding = (
            entry,
            workspace.snapshot.resolution.encoding or entry.encoding,
        )
        self._form = QFormLayout()
        self._about, self.verdict = rich_label(), rich_label()
        self.preview = CodePreview()
        buttons, self._apply = cancel_or(self, "Write into the Source", self._write)
        parts = self._about, self._form, self.preview, self.verdict, buttons
        pack(QVBoxLayout(self), *parts, grows=self.preview)
        self._about.setText(coloured(self._build(), theme.active.muted))
        self._show_result()

    def _build(self) -> str:
        """Adds the fields, and returns a word on what they mean."""
        raise NotImplementedError

    def _result(self) -> Transformed:
        raise NotImplementedError

    def _field(self, title: str, text: str) -> QLineEdit:
        field = QLineEdit(text)
        field.selectAll()
        field.textChanged.connect(self._show_result)
        self._form.addRow(title, field)
        if self._form.rowCount() == 1:
            field.setFocus()
        return field

    def _show_result(self) -> None:
        try:
            result = self._result()
            self._document, text = plan_addition(self._workspace.snapshot.resolution, result)
        except InputError as refusal:
            self._refuse(refusal)
            return
        self._apply.setEnabled(True)
        self.preview.setPlainText(dedent(text).strip())
        findings = worst_first([*result.findings, *check_encoding(result.encoding)])
        lines = (
            coloured(f"{f.message}. {f.fix or ''}", theme.active.severities[f.severity])
            for f in findings[:3]
        )
        self.verdict.setText("<br>".join(lines))

    def _write(self) -> None:
        if self._workspace.snapshot.document.source != self._source:
            self._refuse("the file has changed on disk; open this dialog again")
            return
        self._workspace.edit(self._document)
        self.accept()

    def _refuse(self, why: object) -> None:
        self._apply.setEnabled(False)
        self.preview.clear()
        self.verdict.setText(complaint(why))


class ShuffleDialog(TransformDialog):
    title = "Shuffle"

    def _build(self) -> str:
        ys = self._encoding.ys
        self.order = self._field("New order", ", ".join(map(str, reversed(range(len(ys))))))
        names = ", ".join(f"{y} is {self._encoding.labels[dim]}" for y, dim in enumerate(ys))
        return (
            f"Reorders each thread's registers; no element changes its owner. Of the Ys, {names}."
        )

    def _result(self) -> Transformed:
        return transformations.shuffled(self._encoding, self.order.text())


class ReduceDialog(TransformDialog):
    title = "Reduce"

    def _build(self) -> str:
        self.dims = self._field("X dims", str(len(self._encoding.hs) - 1))
        return "The layout of a sum or maximum along these dims. Their threads become replicas."

    def _result(self) -> Transformed:
        return transformations.reduced(self._encoding, self.dims.text())


class SliceDialog(TransformDialog):
    title = "Slice"

    def _build(self) -> str:
        lengths, steps = self._encoding.x_lengths, slice_steps(self._encoding)
        self.ranges = self._field("Ranges", transformations.ranges([0] * len(steps), steps))
        rules = (
            f"X{x} cannot be cut" if step == length else f"X{x} cuts at multiples of {step}"
            for x, (step, length) in enumerate(zip(steps, lengths, strict=True))
        )
        return f"Every thread keeps the same registers, so {', and '.join(rules)}."

    def _result(self) -> Transformed:
        return transformations.sliced(self._encoding, self.ranges.text())


class TransposeDialog(TransformDialog):
    title = "Transposing Read"

    def _build(self) -> str:
        self.direction = drop_down(
            ["the registers: work out the window", "the window: work out the registers"]
        )
        self.direction.currentIndexChanged.connect(self._show_result)
        self._form.addRow("This encoding describes", self.direction)
        dtype = self._document.settings.dtype
        return (
            f"load_tile_transpose reads {dtype} through one encoding, exchanges it between lanes, "
            "and fills the registers of another."
        )

    def _result(self) -> Transformed:
        is_window = self.direction.currentIndex() == 1
        turned = partial(transformations.transposed_by_load, settings=self._document.settings)
        try:
            return turned(self._encoding, is_window=is_window)
        except Misfit as misfit:
            refusal = f"CK does not take {self._entry.name} as it is, because {misfit}"
            if misfit.nearest is None:
                raise InputError(refusal) from None
            finding = warning(
                "transposing-read",
                refusal,
                fix=f"The result below is for a corrected one. {misfit.fix}",
            )
            return replace(turned(misfit.nearest, is_window=is_window), findings=(finding,))


class EmbedDialog(TransformDialog):
    title = "Embed"

    def _build(self) -> str:
        rank = len(self._encoding.hs)
        entries = self._workspace.snapshot.resolution.reading.entries
        self._others = [each for each in entries if each.encoding and each is not self._entry]
        self.repeats = self._field("Repeats", ", ".join("2" * rank))
        self.waves = self._field("Waves", ", ".join("1" * rank))
        self.partner = drop_down(["inside a grid of these repeats and waves"])
        for other in self._others:
            for how in ("inside", "around"):
                self.partner.addItem(f"{how} {other.name} (line {other.line})")
        self.partner.currentIndexChanged.connect(self._show_result)
        self._form.addRow(f"Put {self._entry.name}", self.partner)
        return (
            "Each element of the outer tile becomes a whole inner tile. Give one number per X dim."
        )

    def _result(self) -> Transformed:
        which, is_outer = divmod(self.partner.currentIndex() - 1, 2)
        for field in (self.repeats, self.waves):
            field.setEnabled(which < 0)
        if which < 0:
            return transformations.repeated(self._encoding, self.repeats.text(), self.waves.text())
        other = self._others[which]
        assert other.encoding is not None
        if is_outer:
            return transformations.embedded(self._encoding, other.encoding, f"around {other.name}")
        return transformations.embedded(other.encoding, self._encoding, f"inside {other.name}")
