"""The dialogs that add a stage to a data path, or change one. Each previews the path it makes."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Generic, TypeVar

from msgspec.structs import replace
from PySide6.QtCore import QSize
from PySide6.QtWidgets import (
    QCheckBox,
    QComboBox,
    QDialog,
    QFormLayout,
    QLineEdit,
    QVBoxLayout,
    QWidget,
)

from cktile_engine.cpp.reader import Entry
from cktile_engine.document import Choice, Document, resolve_path
from cktile_engine.document.stages import stage_document
from cktile_engine.editing import path_steps as steps
from cktile_engine.editing.path_fitting import (
    likely_warp_gemm,
    likely_waves,
    warp_gemm_in,
    warp_gemms_for,
    whole_stage,
)
from cktile_engine.editing.path_steps import Borrowed, Generated, NewBuffer, NewLayout, Turn
from cktile_engine.findings import InputError
from cktile_engine.hardware.dtypes import DTYPES
from cktile_engine.path.stage import StageRole
from cktile_engine.wording import shape, whole_number, whole_numbers
from cktile_viz.gallery import gallery_document, layout_names
from cktile_viz.qt.path.preview import PathPreview
from cktile_viz.qt.state.workspace import Workspace
from cktile_viz.qt.widgets.controls import NARROW, cancel_or, drop_down, pack
from cktile_viz.qt.widgets.gemm_search import GemmSearch, gemm_meant

T = TypeVar("T")
_OPERANDS = {f"operand {which} of a warp GEMM": which for which in "AB"}
_NEW_OPERAND = "a new one, loaded through LDS"
_OPEN = "nothing"


class Options(QComboBox, Generic[T]):
    def __init__(self, options: Mapping[str, T]) -> None:
        super().__init__()
        self._options = options
        self.addItems(list(options))
        self.setMaxVisibleItems(24)
        self.setSizeAdjustPolicy(NARROW)

    @property
    def chosen(self) -> T:
        return self._options[self.currentText()]


class StepDialog(QDialog):
    """A subclass adds its fields in `ask`, and makes the new document from them in `build`."""

    title: str
    verb = "Add"

    def __init__(self, parent: QWidget, workspace: Workspace) -> None:
        super().__init__(parent)
        self._workspace, self.document = workspace, workspace.tab.as_shown()
        self.found = resolve_path(self.document)
        self.spec = self.found.document.spec()
        self.made: Document | None = None
        self.setWindowTitle(self.title + (f" ({self.spec.name})" if self.document.stages else ""))
        self.form, self.preview = QFormLayout(), PathPreview()
        buttons, self.ok = cancel_or(self, self.verb, self._finish)
        pack(QVBoxLayout(self), self.form, self.preview, buttons, grows=self.preview)
        self.resize(QSize(900, 440).boundedTo(parent.size()))
        self.ask()
        self._refresh()

    def ask(self) -> None:
        raise NotImplementedError

    def build(self) -> Document:
        raise NotImplementedError

    def options(self, title: str, options: Mapping[str, T]) -> Options[T]:
        box = Options(options)
        box.activated.connect(self._refresh)
        self.form.addRow(title, box)
        return box

    def field(self, title: str, text: str, placeholder: str = "") -> QLineEdit:
        field = QLineEdit(text, placeholderText=placeholder)
        field.textEdited.connect(self._refresh)
        self.form.addRow(title, field)
        return field

    def tick(self, title: str) -> QCheckBox:
        box = QCheckBox(title)
        box.toggled.connect(self._refresh)
        self.form.addRow("", box)
        return box

    def warp_gemm(self) -> QComboBox:
        likely, settings = likely_warp_gemm(self.found, self.spec.name), self.document.settings
        names = dict.fromkeys([likely, *warp_gemms_for(settings.dtype, settings.target)])
        box = drop_down(names)
        GemmSearch(box)
        box.currentTextChanged.connect(self._refresh)
        self.form.addRow("Warp GEMM", box)
        return box

    def layouts(self) -> dict[str, NewLayout]:
        offers: dict[str, NewLayout] = {}
        for where, each in self._texts():
            for entry in _whole(each.document.read().entries):
                chosen = replace(each.document, encoding=Choice.of(entry))
                offers[_title(where, entry)] = each._replace(document=chosen)
        for example in map(gallery_document, layout_names()):
            offers[f"gallery: {example.title}"] = Borrowed(example, example.title, False)
        return offers

    def buffers(self, plain: str = "the packed tile") -> dict[str, NewBuffer]:
        offers: dict[str, NewBuffer] = {plain: None, "a new one with an XOR swizzle": Generated.XOR}
        for where, each in self._texts():
            for entry in _whole(each.document.read().final_descriptors):
                chosen = replace(each.document, lds=Choice.of(entry))
                offers[_title(where, entry)] = each._replace(document=chosen)
        return offers

    def _texts(self) -> Iterator[tuple[str, Borrowed]]:
        """The texts of this document, then those of the other tabs with their own parameters."""
        own = self.found.document
        for name in ("", *own.sources):
            yield name, Borrowed(Document(own.text(name), own.parameters, own.settings), name)
        for tab in self._workspace.tabs:
            if tab is not self._workspace.tab:
                yield tab.name, Borrowed(tab.shown, tab.name, shares_values=False)

    def _refresh(self) -> None:
        try:
            self.made = self.build()
            self.preview.show_path(resolve_path(self.made, self.found.without_history()))
        except InputError as refusal:
            self.made = None
            self.preview.refuse(refusal)
        self.ok.setEnabled(self.made is not None)

    def _finish(self) -> None:
        assert self.made
        self.accept()
        self._workspace.edit_whole(self.made)


class WriteDialog(StepDialog):
    title = "Write It to LDS"

    def ask(self) -> None:
        offers = self.buffers()
        self.buffer = self.options("Buffer", offers)
        if not self.document.stages and (chosen := self.document.lds):
            own = (
                t for t, o in offers.items() if isinstance(o, Borrowed) and o.document.lds == chosen
            )
            self.buffer.setCurrentText(next(own, ""))
        self.direct = self.tick("Straight from global memory, as async_load_tile does")
        self.form.setRowVisible(self.direct, self.spec.role is StageRole.GLOBAL_LOAD)

    def build(self) -> Document:
        return steps.write_to_lds(self.document, self.buffer.chosen, direct=self.direct.isChecked())


class ReadDialog(StepDialog):
    title = "Read It Back from LDS"

    def ask(self) -> None:
        offers: dict[str, NewLayout | str] = {**_OPERANDS, "the same layout": None}
        offers["whole rows, as a global store wants them"] = Generated.ROWS
        self.reader = self.options("As", offers | self.layouts())
        self.reader.setCurrentIndex(self.spec.name.startswith(("B", "K", "V")))
        self.gemm = self.warp_gemm()
        self.waves = self.field("Waves along M and N", "")
        turns = {
            "as it was written": Turn.NONE,
            "transposed, through another descriptor": Turn.VIEW,
            "transposed, with load_tile_transpose (gfx950)": Turn.INSTRUCTION,
        }
        self.turn = self.options("The tile is read", turns)

    def build(self) -> Document:
        layout, turn = self.reader.chosen, self.turn.chosen
        for field in (self.gemm, self.waves):
            self.form.setRowVisible(field, isinstance(layout, str))
        if isinstance(layout, str):
            name, tile = gemm_meant(self.gemm), whole_stage(self.found, self.spec.name).covered
            rows, gemm = tile[0 if turn is Turn.NONE else -1], warp_gemm_in(self.document, name)
            likely = shape(likely_waves(self.found, self.spec.name, layout, rows, gemm))
            self.waves.setPlaceholderText(likely)
            waves = whole_numbers("the waves", self.waves.text().strip() or likely)
            if len(waves) != 2:
                raise InputError("the waves are two numbers, such as 2 x 2")
            layout = steps.Operand(layout, name, (waves[0], waves[1]))
        return steps.read_back(self.document, layout, turn)


class RegistersDialog(StepDialog):
    title = "Shuffle, Slice or Cast It in Registers"

    def ask(self) -> None:
        self.into = self.options("Into", {"the same layout": None, **self.layouts()})
        usual = "the document's type" if self.spec.role is StageRole.MULTIPLY else "the same type"
        self.dtype = self.options("As", {usual: None, **{name: name for name in DTYPES}})

    def build(self) -> Document:
        return steps.in_registers(self.document, self.into.chosen, self.dtype.chosen)


class MultiplyDialog(StepDialog):
    title = "Multiply It"

    def ask(self) -> None:
        path, name = self.found.path, self.spec.name
        self.which = self.options("It is operand", {which: which for which in "AB"})
        self.which.setCurrentIndex(name.startswith(("B", "K", "V")))
        others = [each.name for each in path if each.role.fills_registers and each.name != name]
        unused = [each for each in others if not path.users(each)]
        titles = dict.fromkeys([*unused, _NEW_OPERAND, *others])
        self.other = self.options("The other operand", {title: title for title in titles})
        self.length = self.field("Its N, or M", "128")
        self.gemm = self.warp_gemm()

    def build(self) -> Document:
        is_new = self.other.chosen == _NEW_OPERAND
        self.form.setRowVisible(self.length, is_new)
        other = whole_number("the length", self.length.text()) if is_new else self.other.chosen
        return steps.multiply(self.document, other, self.which.chosen, gemm_meant(self.gemm))


class StoreDialog(StepDialog):
    title = "Store It to Global Memory"

    def ask(self) -> None:
        ways = {"straight from its registers": False, "through LDS, by whole rows": True}
        self.way = self.options("It goes", ways)

    def build(self) -> Document:
        return steps.store(self.document, through_lds=self.way.chosen)


class LoadDialog(StepDialog):
    title = "Add a Global Load"

    def ask(self) -> None:
        self.loaded = self.options("Its layout", self.layouts())

    def build(self) -> Document:
        assert isinstance(self.loaded.chosen, Borrowed)
        return steps.add_load(self.document, self.loaded.chosen)


class ScalesDialog(StepDialog):
    title = "Give It Scales"

    def ask(self) -> None:
        pass

    def build(self) -> Document:
        return steps.add_scales(self.document)


class StageDialog(StepDialog):
    title, verb = "Change the Stage", "Change"

    def ask(self) -> None:
        spec, role = self.spec, self.spec.role
        self.name = self.field("Name", spec.name)
        feeders = (s.name for s in self.found.path if s.role.can_feed(role))
        offers = {_OPEN: None, **{name: name for name in feeders if name != spec.name}}
        titles = (
            ("A", "B", "Scales of A", "Scales of B")
            if role is StageRole.MULTIPLY
            else ("Input",) * role.num_inputs
        )
        self.inputs = [self.options(title, offers) for title in titles]
        for box, name in zip(self.inputs, spec.inputs, strict=False):
            box.setCurrentText(name)
        plain = "as it is written" if role.reads_lds else "the packed tile"
        self._present = stage_document(self.document, spec.name).lds
        kept = {f"{self._present.name}, as now": None} if self._present else {}
        self.buffer = self.options("Buffer", {**kept, **self.buffers(plain)})
        placed = f"{self.found.path[spec.name].base or 0}, where the path places it"
        self.base = self.field("Base in bytes", "" if spec.base is None else str(spec.base), placed)
        for field in (self.buffer, self.base):
            self.form.setRowVisible(field, role.in_lds)

    def build(self) -> Document:
        document, inputs = self.document, [box.chosen for box in self.inputs if box.chosen]
        if inputs != list(self.spec.inputs):
            document = steps.set_inputs(document, inputs)
        if self.spec.role.in_lds:
            text = self.base.text().strip()
            document = steps.set_base(document, whole_number("the base", text) if text else None)
            if self.buffer.currentIndex() > 0:
                document = steps.set_buffer(document, self.buffer.chosen)
        return steps.rename_stage(document, self.name.text())


DIALOGS: dict[str, type[StepDialog]] = {
    "write": WriteDialog,
    "read": ReadDialog,
    "registers": RegistersDialog,
    "multiply": MultiplyDialog,
    "scales": ScalesDialog,
    "store": StoreDialog,
    "load": LoadDialog,
    "stage": StageDialog,
}


def _whole(entries: Sequence[Entry]) -> Iterator[Entry]:
    return (each for each in entries if each.live is not False and not each.is_part)


def _title(where: str, entry: Entry) -> str:
    return f"{entry.title} ({f'{where}, ' if where else ''}line {entry.line})"
