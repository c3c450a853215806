"""The source dock: which encoding and LDS buffer are meant, the editor, and its first error."""

from collections.abc import Sequence
from html import escape

from PySide6.QtCore import QSignalBlocker, Qt, Signal
from PySide6.QtWidgets import QComboBox, QHBoxLayout, QPushButton, QTabBar

from cktile_engine.cpp.reader import Entry
from cktile_engine.document import Choice
from cktile_engine.document.captured import Frame
from cktile_engine.findings import Severity
from cktile_engine.reports.kernel import main_site, sources_changed
from cktile_engine.wording import shape
from cktile_viz.qt.editor.find_bar import FindBar
from cktile_viz.qt.editor.source_editor import SourceEditor
from cktile_viz.qt.state.snapshot import News, Snapshot
from cktile_viz.qt.state.workspace import Workspace
from cktile_viz.qt.widgets import theme
from cktile_viz.qt.widgets.controls import NARROW, Notice, Panel, button, pack, rich_label
from cktile_viz.qt.widgets.markup import coloured, html_table
from cktile_viz.sources import MISSING, FileVersion, launches_a_kernel

_NOT_IN_THE_TEXT = ("open-name", "bad-parameter")
_MOST_COLUMNS = 102
_MOST_CALLERS = 2
_HAS_A_KERNEL = "This file has a kernel. Capture it to see every tile access."


class _Picker(QComboBox):
    picked = Signal(object)  # an Entry, or None

    def __init__(self, tip: str) -> None:
        super().__init__()
        self._entries: Sequence[Entry | None] = ()
        self.setToolTip(tip)
        self.setMaxVisibleItems(24)
        self.setStyleSheet("QComboBox { margin: 0 3px 5px 3px; }")
        self.setSizeAdjustPolicy(NARROW)
        self.activated.connect(self._emit)

    def offer(
        self,
        entries: Sequence[Entry | None],
        chosen: Entry | None,
        choice: Choice | None,
        prefix: str = "",
        plain: str = "the plain tile",
    ) -> None:
        lost = choice.name if choice and chosen is None else ""
        self._entries = entries
        titles = [prefix + (_title(entry) if entry else plain) for entry in entries]
        if titles != [self.itemText(index) for index in range(self.count())]:
            self.clear()
            self.addItems(titles)
            self.view().setMinimumWidth(self.view().sizeHintForColumn(0) + 24)
        index = next((i for i, entry in enumerate(entries) if entry is chosen), 0)
        self.setPlaceholderText(lost and f"{prefix}{lost}  (not found)")
        self.setCurrentIndex(-1 if lost else index)
        self.setVisible(len(entries) > (0 if lost else 1))

    def _emit(self, index: int) -> None:
        self.picked.emit(self._entries[index])


class SourcePanel(Panel):
    place_chosen = Signal(object)  # a Frame of the captured stage on show

    def __init__(self, workspace: Workspace) -> None:
        super().__init__("Source", workspace, scrolls=False)
        self._drawn: Choice | None = None
        self.reload = button("Reload", workspace.reload)
        self.keep = button(
            "Keep My Edits", workspace.keep_edits, "The next save replaces that version"
        )
        self.notice = Notice(self.reload, self.keep)
        self.capture, self.recompile = QPushButton("Capture…"), QPushButton("Recompile")
        self.about_kernel = Notice(self.capture, self.recompile)
        self.origin, self._places = rich_label(), list[Frame]()
        self.origin.setWordWrap(False)
        self.origin.setContentsMargins(11, 0, 6, 2)
        self.origin.setTextInteractionFlags(Qt.TextInteractionFlag.TextBrowserInteraction)
        self.origin.linkActivated.connect(self._choose_place)
        self.picker = _Picker("Which of the source's encodings to show")
        self.lds = _Picker("Which of the source's descriptors is the layout's LDS buffer")
        self.texts = QTabBar(drawBase=False, expanding=False)
        self.texts.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.texts.setTabToolTip(self.texts.addTab("Layout"), "The text of the stage's encoding")
        self.texts.setTabToolTip(self.texts.addTab("Buffer"), "The text of its LDS descriptor")
        self.texts.currentChanged.connect(workspace.show_buffer_text)
        self.editor = SourceEditor(workspace)
        self.find_bar = FindBar(self.editor)
        self.error = rich_label()
        self.error.setObjectName("alarm")
        pickers = pack(QHBoxLayout(), self.texts, margins=(7, 0, 7, 0))
        pickers.addWidget(self.picker, 2)
        pickers.addWidget(self.lds, 1)
        pack(
            self.body,
            self.notice,
            self.about_kernel,
            self.origin,
            pickers,
            self.find_bar,
            self.editor,
            self.error,
            grows=self.editor,
        )
        self.picker.picked.connect(self._pick)
        self.lds.picked.connect(self._pick_lds)

    @property
    def best_width(self) -> int:
        """The width at which the lines of the chosen encoding fit."""
        resolution, columns = self._workspace.snapshot.resolution, 0
        if entry := resolution.entry:
            source = resolution.document.source
            lines = source[source.rfind("\n", 0, entry.span.start) + 1 : entry.statement.end]
            columns = max(map(len, lines.splitlines()), default=0)
        return self.editor.fontMetrics().horizontalAdvance("0" * min(columns + 2, _MOST_COLUMNS))

    def start_finding(self) -> None:
        self.reveal()
        self.find_bar.take_out()

    def show_encoding(self) -> None:
        resolution = self._workspace.snapshot.in_editor
        if entry := resolution.entry or resolution.lds_entry:
            self.editor.show_place(entry.span)

    def draw(self, snapshot: Snapshot) -> None:
        self.editor.draw(snapshot)
        name, resolution = snapshot.tab.name, snapshot.in_editor
        self.notice.say(_on_disk_text(name, snapshot.on_disk))
        for answer in (self.reload, self.keep):
            answer.setVisible(bool(snapshot.on_disk and snapshot.on_disk.document))
        self._draw_kernel(snapshot)
        self.texts.setVisible(snapshot.resolution.of_buffer is not None)
        with QSignalBlocker(self.texts):
            self.texts.setCurrentIndex(snapshot.shows_buffer)
        drawn = resolution.lds_entry if snapshot.shows_buffer else resolution.entry
        self.heading.setText(f"SOURCE  {drawn.title}, line {drawn.line}" if drawn else "SOURCE")
        choice = Choice.of(drawn) if drawn else None
        if choice != self._drawn and not self.editor.hasFocus():
            self.show_encoding()
        self._drawn = choice
        self._offer_choices(snapshot)
        errors = [each for each in resolution.findings if each.severity is Severity.ERROR]
        first = next((each for each in errors if each.code not in _NOT_IN_THE_TEXT), None)
        first = first or next((each for each in errors if each.code != "open-name"), None)
        if first and first.code == "no-encoding" and not self.capture.isHidden():
            first = None  # a kernel's source seldom has one, and the notice says what to do
        self.error.setVisible(first is not None and bool(resolution.document.source.strip()))
        if first:
            source = resolution.document.source
            place = f"Line {first.span.line_in(source)}: " if first.span else ""
            self.error.setText(coloured(place, theme.active.bad) + coloured(first.message))
        if snapshot.news & (News.FIRST_READ | News.STAGE | News.TEXT):
            self.show_encoding()

    def _draw_kernel(self, snapshot: Snapshot) -> None:
        document = snapshot.whole_document
        is_source = bool(snapshot.tab.path and not document.stages) and launches_a_kernel(
            document.source
        )
        changed = sources_changed(snapshot.changed_sources)
        self.about_kernel.say(f"{changed.message}." if changed else _HAS_A_KERNEL * is_source)
        self.capture.setVisible(is_source)
        self.recompile.setVisible(changed is not None)
        rows, self._places = list[tuple[str, str]](), []
        if facts := document.spec().compiled if document.stages else None:
            made = {"Layout": facts.layout_from, "Buffer": facts.buffer_from}
            rows += ((title, self._link(m.at.function, m.at)) for title, m in made.items() if m)
            stack = main_site(facts.sites).stack if facts.sites else ()
            callers = {frame.function: frame for frame in reversed(stack)}
            names = list(dict.fromkeys(frame.function for frame in stack))[:_MOST_CALLERS]
            links = " ← ".join(self._link(name, callers[name]) for name in names)
            rows += [("Called in", links)] * bool(links)
        self.origin.setText(html_table(rows, width=62))
        self.origin.setVisible(bool(rows))

    def _link(self, text: str, place: Frame) -> str:
        self._places.append(place)
        style = f"color:{theme.active.link}; text-decoration:none; white-space:pre"
        return f'<a href="{len(self._places) - 1}" style="{style}">{escape(text)}</a>'

    def _choose_place(self, index: str) -> None:
        self.place_chosen.emit(self._places[int(index)])

    def _offer_choices(self, snapshot: Snapshot) -> None:
        found, role = snapshot.resolution, snapshot.document.role
        entries = [e for e in found.reading.entries if e.live is not False or e is found.entry]
        self.picker.offer(
            [] if snapshot.shows_buffer else entries, found.entry, found.document.encoding
        )
        if (role and not role.in_lds) or (found.of_buffer and not snapshot.shows_buffer):
            self.lds.hide()
            return
        descriptors = snapshot.in_editor.reading.final_descriptors
        buffers = [each for each in descriptors if each.live is not False and not each.is_part]
        plain = "as it is written" if role and role.reads_lds else "the plain tile"
        chosen = next((each for each in buffers if each == found.lds_entry), found.lds_entry)
        self.lds.offer([None, *buffers], chosen, found.document.lds, "LDS: ", plain)

    def _pick(self, entry: Entry) -> None:
        self._workspace.choose(Choice.of(entry))
        self.show_encoding()

    def _pick_lds(self, entry: Entry | None) -> None:
        self._workspace.choose_lds(Choice.of(entry) if entry else None)
        if entry:
            self.editor.show_place(entry.span)


def _on_disk_text(name: str, found: FileVersion | None) -> str:
    if found is None:
        return ""
    if found is MISSING:
        return f"{name} has been deleted or moved. Save to keep what is here."
    if found.document:
        return f"{name} has changed on disk."
    return f"{name} has changed on disk, and cannot be read: {found.problem}"


def _title(entry: Entry) -> str:
    remarks = {
        "undecided branch": entry.live is None,
        "a part": entry.is_part and entry.live is not None,
        "not returned": entry.is_discarded,
        "dead branch": entry.live is False,
    }
    facts = [f"line {entry.line}", *(remark for remark, holds in remarks.items() if holds)]
    if entry.descriptor:
        facts.append(shape(entry.descriptor.lengths))
    return f"{entry.title}  ({', '.join(facts)})"
