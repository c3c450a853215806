"""The open policy under many parameters, types and targets. A click opens that case."""

from collections import Counter

from msgspec.structs import replace
from PySide6.QtCore import QSize
from PySide6.QtWidgets import QApplication, QGridLayout, QLineEdit, QWidget

from cktile_engine.document.model import parameter_text
from cktile_engine.findings import InputError, Severity
from cktile_engine.reports.tables import table_csv
from cktile_engine.search.sweep import Sweep, SweepRow, make_axis
from cktile_engine.wording import count
from cktile_viz.qt.dialogs.question import QuestionDialog, ResultTable
from cktile_viz.qt.panels.findings import SIGNS
from cktile_viz.qt.state.workspace import Workspace
from cktile_viz.qt.widgets import theme
from cktile_viz.qt.widgets.controls import pack, plain_label
from cktile_viz.qt.widgets.markup import coloured

_FIELDS_PER_ROW = 2
_ABOUT = (
    "Give values for what should vary: 64, 128 or 32..256 (doubling), or all for a type or target."
)


class SweepDialog(QuestionDialog):
    """It stays open beside the window, and sweeps the document as it was when Run was pressed."""

    def __init__(self, parent: QWidget, workspace: Workspace) -> None:
        super().__init__(parent, workspace, "Sweep", QSize(1100, 560))
        self._tab = workspace.tab
        self._header: tuple[str, ...] = ()
        self.rows: list[SweepRow] = []
        self.fields: dict[str, QLineEdit] = {}
        document, path = workspace.snapshot.whole_document, workspace.snapshot.data_path
        found = [path.stage(s.name) for s in path.path] if path else [workspace.snapshot.resolution]
        asked = (each for resolution in found for each in resolution.parameters)
        present = {each.name: document.parameters.get(each.key or "", "") for each in asked}
        present |= {"dtype": document.settings.dtype, "target": document.settings.target}
        grid = QGridLayout()
        for index, (name, value) in enumerate(present.items()):
            row, column = divmod(index, _FIELDS_PER_ROW)
            self.fields[name] = QLineEdit(placeholderText=parameter_text(value))
            grid.addWidget(plain_label(name), row, 2 * column)
            grid.addWidget(self.fields[name], row, 2 * column + 1)
        self.table = ResultTable()
        self.table.start([""])
        pack(self.body, grid, self.table, grows=self.table)
        self.add_button("Copy as CSV", self._copy)
        self.add_button("Run", self._run).setDefault(True)
        self.add_button("Close", self.reject)
        self.state.setText(coloured(_ABOUT, theme.active.muted))
        self.table.itemSelectionChanged.connect(self._open_case)
        self.runner.reported.connect(self._add)
        self.runner.finished.connect(self.table.fit_columns)
        self.cancel.clicked.connect(self.table.fit_columns)
        next(iter(self.fields.values())).setFocus()

    def _run(self) -> None:
        with self.refusing():
            given = {name: field.text() for name, field in self.fields.items()}
            axes = [make_axis(name, text) for name, text in given.items() if text.strip()]
            if not axes:
                raise InputError(_ABOUT)
            sweep = Sweep(self._tab.document, axes)
            self.rows, self._header = [], sweep.header
            self.table.start(["", *(name.rpartition("::")[2] for name in sweep.header)])
            self.show_busy(True, len(sweep))
            self.runner.stop()
            self.runner.start(lambda report: list(map(report, sweep)))

    def _add(self, row: SweepRow) -> None:
        self.rows.append(row)
        is_sound = row.severity in (None, Severity.NOTE)
        sign = "✓" if is_sound else SIGNS[row.findings[0].severity]
        words = [finding.message for finding in row.findings]
        colour = None if is_sound else theme.active.severities[row.findings[0].severity]
        self.table.add([sign, *row.cells[:-1], "; ".join(words)], colour)
        self.progress.setValue(len(self.rows))
        worst = Counter(each.severity for each in self.rows)
        tally = f"{worst[Severity.ERROR]} with an error, {worst[Severity.WARNING]} with a warning"
        cases = count(len(self.rows), "case")
        self.state.setText(coloured(f"{cases}: {tally}. Click one to open it."))

    def _open_case(self) -> None:
        if self.table.selectedItems():
            findings = self.rows[self.table.row].findings
            self.state.setText(coloured(findings[0].message if findings else "No findings."))
            self._workspace.show(self._tab)
            case, now = self.rows[self.table.row].document, self._tab.document
            # The text may have been edited since.
            self._workspace.edit_whole(
                replace(case, source=now.source, sources=now.sources), typing="sweep"
            )

    def _copy(self) -> None:
        rows = [self._header, *(row.cells for row in self.rows)]
        QApplication.clipboard().setText(table_csv(rows))
