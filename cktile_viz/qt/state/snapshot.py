"""All that the window draws from, frozen at one moment. The workspace makes one after each change.

To show something new, add a field here and fill it in `Snapshot.of`. Every view then has it.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Flag, auto
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from cktile_engine.access.accesses import Accesses
from cktile_engine.cpp.reader import Reading
from cktile_engine.document import Choice, Document, PathResolution, Resolution, resolve
from cktile_engine.findings import InputError
from cktile_engine.layout import Layout
from cktile_engine.path.changes import Change
from cktile_engine.path.data_path import DataPath
from cktile_engine.path.stage import Stage
from cktile_gpu import LayoutSpec, VerifyReport
from cktile_viz import runs
from cktile_viz.gallery import gallery_document, gallery_names
from cktile_viz.pictures.stage_views import lds_accesses_of, why_no_view
from cktile_viz.pictures.views import View
from cktile_viz.qt.state.tab import ITSELF, PartnerOffer, Tab
from cktile_viz.sources import FileVersion

CATALOGUE = PartnerOffer("from the catalogue, or new…", None)


@dataclass(frozen=True)
class Partner:
    """The second layout, which the open one is compared with, or a suggestion has to suit."""

    offer: PartnerOffer
    layout: Layout | None  # as it stands
    on_our_target: Layout | None  # a writer and its reader run in one kernel

    @staticmethod
    def of(tab: Tab) -> "Partner":
        origin, own = tab.partner.origin, tab.resolution
        if origin is None:
            found = own
        elif isinstance(origin, Tab):  # only the tab on show is kept up to its text
            found = origin.resolution if origin.is_read else _resolved(tab, origin.document)
        elif isinstance(origin, Choice):
            settings = own.document.settings.without_tensor()
            document = replace(
                own.document, encoding=origin, settings=settings, lds=None, lds_from=None, role=None
            )
            found = _resolved(tab, document, own.reading)
        else:
            found = _resolved(tab, origin)
        settings = replace(found.document.settings, target=own.document.settings.target)
        if settings == found.document.settings:
            return Partner(tab.partner, found.layout, found.layout)
        moved = _resolved(tab, replace(found.document, settings=settings))
        return Partner(tab.partner, found.layout, moved.layout)

    def reader(self) -> Layout | None:
        """None for the open layout itself."""
        if self.offer.origin is None:
            return None
        if self.on_our_target is None:
            raise InputError(f"the other layout ({self.offer.title}) has no tile yet")
        return self.on_our_target


def partners_for(tabs: Sequence[Tab], tab: Tab) -> list[PartnerOffer]:
    own = tab.resolution
    entries = (e for e in own.reading.entries if e.live is not False and e is not own.entry)
    examples = map(gallery_document, gallery_names())
    return [
        ITSELF,
        *(each.as_partner() for each in tabs if each is not tab),
        *(PartnerOffer(f"line {each.line}: {each.title}", Choice.of(each)) for each in entries),
        CATALOGUE,
        *(PartnerOffer(f"gallery: {each.title}", each) for each in examples),
    ]


def _resolved(tab: Tab, document: Document, reading: Reading | None = None) -> Resolution:
    if not (found := next((each for key, each in tab.partners_read if key == document), None)):
        found = resolve(document, reading)
        tab.partners_read.append((document, found))
    return found


class News(Flag):
    """Why a view might do more than draw: scroll, start afresh, or search again."""

    NONE = 0
    TAB = auto()  # a tab has been brought to the front
    FIRST_READ = auto()  # this is the first resolution since then, or since a reload
    STAGE = auto()  # another stage of the data path has come on show
    TEXT = auto()  # the editor has changed between the layout's text and the buffer's
    PARTNER = auto()  # a partner has been chosen
    CHANGES = auto()  # the kernel has been compiled again, and compared


class TabLabel(NamedTuple):
    name: str
    path: Path | None
    is_unsaved: bool

    @property
    def title(self) -> str:
        return f"{self.name} •" if self.is_unsaved else self.name


@dataclass(frozen=True, eq=False)
class Snapshot:
    tabs: tuple[TabLabel, ...]
    tab_index: int  # of the one on show, which all that follows is about
    whole_document: Document
    data_path: PathResolution | None  # if the document has stages
    document: Document  # of the stage on show, as a single layout
    resolution: Resolution  # of that
    layout: Layout | None  # the last good one
    stage: Stage | None  # that has this layout
    shows_buffer: bool  # in the editor, in place of the encoding's text
    partner: Partner
    is_reading: bool  # the resolution is behind the document
    on_disk: FileVersion | None  # what has taken the place of the file that was read
    can_undo: bool
    can_redo: bool
    changes: tuple[Change, ...] | None = None  # that compiling the kernel again has made
    changed_sources: tuple[str, ...] = ()
    news: News = News.NONE

    @staticmethod
    def of(tabs: Sequence[Tab], tab: Tab) -> "Snapshot":
        capture = tab.document.capture
        return Snapshot(
            tabs=tuple(TabLabel(each.name, each.path, each.is_unsaved) for each in tabs),
            tab_index=tabs.index(tab),
            whole_document=tab.document,
            data_path=tab.data_path,
            document=tab.shown,
            resolution=tab.resolution,
            layout=tab.layout,
            stage=tab.stage,
            shows_buffer=tab.shows_buffer and tab.resolution.of_buffer is not None,
            partner=Partner.of(tab),
            is_reading=not tab.is_read,
            on_disk=tab.on_disk,
            can_undo=bool(tab.past),
            can_redo=bool(tab.future),
            changes=tab.changes[1] if tab.changes and tab.changes[0] is capture else None,
            changed_sources=tab.changed_sources if capture else (),
        )

    @property
    def tab(self) -> TabLabel:
        return self.tabs[self.tab_index]

    @property
    def in_editor(self) -> Resolution:
        return (self.shows_buffer and self.resolution.of_buffer) or self.resolution

    @property
    def edited_text(self) -> str:
        """The editor's text, which is newer than `in_editor` while it is being read."""
        return ((self.shows_buffer and self.document.lds_from) or self.document).source

    @property
    def path(self) -> DataPath | None:
        return self.data_path.path if self.data_path else None

    @property
    def lds_accesses(self) -> Accesses | None:
        """The write or read of LDS that the views show. It refuses a buffer that is unusable."""
        if self.layout is None or self.stage is None or self.data_path is None:
            return self.layout.lds_writes if self.layout else None
        return lds_accesses_of(self.data_path.path, self.stage)

    def why_no(self, view: View) -> str | None:
        """Why the view does not apply to what is on show."""
        if self.data_path and self.stage:
            return why_no_view(self.data_path.path, self.stage, view)
        lacking = {View.MULTIPLY: "multiply", View.EXCHANGE: "transposing read"}.get(view)
        return lacking and f"a single layout has no {lacking}"

    def is_run_by(self, spec: LayoutSpec) -> bool:
        """Whether a GPU report with this layout is about the document as it is now."""
        return runs.is_about(spec, self.resolution.layout, self.path)

    def is_verified_by(self, report: VerifyReport) -> bool:
        """Whether the report covers the document as it is now, with every stage and link."""
        ran, now = (
            {stage.name: stage.inputs for stage in each.stages}
            for each in (report.layout, self.whole_document)
        )
        return self.is_run_by(report.layout) and ran == now

    @property
    def is_stale(self) -> bool:
        return self.resolution.layout is None and self.layout is not None
