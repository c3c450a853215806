"""The padding and the XOR swizzle that free the open layout and its reader of LDS conflicts."""

from PySide6.QtCore import QSize
from PySide6.QtWidgets import QApplication, QFormLayout, QWidget

from cktile_engine.codegen.lds_descriptor import export_lds_descriptor
from cktile_engine.editing.additions import descriptor_name_in, with_lds_buffer
from cktile_engine.search.swizzle import Cure, Cures, find_cures
from cktile_engine.wording import doubts_text
from cktile_viz import analyses
from cktile_viz.qt.dialogs.question import QuestionDialog, ResultTable
from cktile_viz.qt.editor.code_edit import CodePreview
from cktile_viz.qt.state.snapshot import News, Snapshot
from cktile_viz.qt.state.workspace import Workspace
from cktile_viz.qt.widgets.controls import pack
from cktile_viz.qt.widgets.markup import coloured
from cktile_viz.qt.widgets.partner_box import PartnerBox


class SwizzleDialog(QuestionDialog):
    def __init__(self, parent: QWidget, workspace: Workspace) -> None:
        super().__init__(parent, workspace, "Remove LDS Conflicts", QSize(900, 700))
        self._cures: list[Cure | None] = []
        self._helpful: list[Cure] = []
        self.reader, self.table = PartnerBox(workspace), ResultTable()
        self.table.setFixedHeight(112)
        self.code = CodePreview(wraps=True)
        form = QFormLayout()
        form.addRow("The open layout writes, and it is read by", self.reader)
        pack(self.body, form, self.table, self.code, grows=self.code)
        self.copy = self.add_button("Copy C++", self._copy)
        self.use = self.add_button("Use This Buffer", self._use)
        self.use.setDefault(True)
        self.add_button("Close", self.reject)
        self.table.itemSelectionChanged.connect(self._show_code)
        self._search()

    @property
    def _cure(self) -> Cure | None:
        return self._cures[self.table.row] if self._cures else None

    def draw(self, snapshot: Snapshot) -> None:
        self.reader.draw(snapshot)
        if News.PARTNER in snapshot.news:
            self._search()

    def _search(self) -> None:
        writer = self._workspace.snapshot.layout
        assert writer is not None
        self.stop()
        self.state.clear()
        self._cures = []
        self.table.start(["", "write", "read", "LDS", "buffer"])
        self._show_code()
        with self.refusing():
            reader = self._workspace.snapshot.partner.reader()
            self.show_busy(True)
            self.runner.start(lambda _: find_cures(writer, reader))

    def show_answer(self, cures: Cures) -> None:
        for row in analyses.cure_rows(cures):
            self.table.add(row)
        self.table.fit_columns()
        self._cures = [None, cures.padding, cures.xor]
        self._helpful = list(filter(cures.is_helped_by, (cures.padding, cures.xor)))
        self.table.choose(self._cures.index(cures.best))
        self.state.setText(coloured(cures.verdict + doubts_text(cures.doubts)))

    def _show_code(self) -> None:
        cure, name = self._cure, descriptor_name_in(self._workspace.snapshot.resolution)
        self.code.setPlainText(export_lds_descriptor(cure.buffer, name) if cure else "")
        self.copy.setEnabled(cure is not None)
        self.use.setEnabled(cure in self._helpful)

    def _copy(self) -> None:
        QApplication.clipboard().setText(self.code.toPlainText())

    def _use(self) -> None:
        if cure := self._cure:
            with self.refusing():
                self._workspace.edit(
                    with_lds_buffer(self._workspace.snapshot.document, cure.buffer)
                )
                self.accept()
