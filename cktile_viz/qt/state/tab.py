"""One open document: where it came from, its history, and what was last worked out from it."""

import time
from collections import deque
from dataclasses import dataclass, field
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from cktile_engine.cpp.reader import Reading
from cktile_engine.document import Choice, Document, PathResolution, Resolution
from cktile_engine.document.captured import Capture
from cktile_engine.document.resolution import default_entry, explicit_choice
from cktile_engine.document.stages import stage_document
from cktile_engine.document.storage import SUFFIX
from cktile_engine.layout import Layout
from cktile_engine.path.changes import Change
from cktile_engine.path.stage import Stage
from cktile_viz.picks import Pick
from cktile_viz.pictures.stage_views import layout_on_show
from cktile_viz.sources import MISSING, FileVersion

_TYPING_PAUSE_SECONDS = 1.0  # keystrokes closer together than this are one undo step
_MOST_UNDO_STEPS = 1000
_UNREAD = Resolution(Document(""), Reading(()), None, None, ())


class PartnerOffer(Struct, frozen=True):
    """A second layout. If it is in another tab or the same source, it follows edits there."""

    title: str
    origin: "Tab | Choice | Document | None"


ITSELF = PartnerOffer("this layout itself", None)


@dataclass(eq=False)
class Tab:
    document: Document
    saved: Document  # as it was opened or last saved
    path: Path | None = None
    original: FileVersion = MISSING  # the file that the edits started from
    on_disk: FileVersion | None = None  # what has taken its place, until that is loaded or waived
    remembered: Document | None = None  # of a header, as last exchanged with the preferences
    is_just_recalled: bool = False  # its choices have not been looked for in the source yet
    saved_reading: Reading = _UNREAD.reading  # the last of the source without edits
    resolution: Resolution = _UNREAD  # of the stage on show, if there are stages
    data_path: PathResolution | None = None
    followed: Resolution | None = None  # the last that had an entry, which typing stays with
    layout: Layout | None = None  # the last good one, which outlasts a half-typed edit
    stage: Stage | None = None  # that has this layout
    shows_buffer: bool = False  # the editor has the text of its LDS descriptor, if that is another
    is_read: bool = False  # the resolution is up to the document
    is_slow: bool = False
    pinned: Pick | None = None  # kept here while another tab is on show
    partner: PartnerOffer = ITSELF
    # As it stands, and for this tab's target.
    partners_read: deque[tuple[Document, Resolution]] = field(
        default_factory=lambda: deque(maxlen=2)
    )
    changes: tuple[Capture, tuple[Change, ...]] | None = None  # and the compile that made them
    changed_sources: tuple[str, ...] = ()  # of its capture, when they were last looked at
    past: list[Document] = field(default_factory=list)
    future: list[Document] = field(default_factory=list)
    _last_edit: tuple[str | None, float] = None, 0.0

    @staticmethod
    def of(document: Document, path: Path | None = None) -> "Tab":
        return Tab(document, document, path and path.absolute(), FileVersion(document=document))

    @property
    def name(self) -> str:
        return self.path.name if self.path else self.document.title or "Untitled"

    @property
    def shown(self) -> Document:
        """The one layout that the panels show and edit."""
        document = self.document
        return stage_document(document, document.spec().name) if document.stages else document

    @property
    def own_path(self) -> Path | None:
        """Where it may be saved without asking. A C++ file is never written."""
        return self.path if self.path and self.path.suffix.lower() == SUFFIX else None

    @property
    def is_header(self) -> bool:
        return self.path is not None and self.own_path is None

    @property
    def has_edits(self) -> bool:
        """Whether the document differs from the saved one in something that is worth keeping."""
        now, saved = replace(self.document, stage=self.saved.stage), self.saved
        if not now.stages and {now.encoding, saved.encoding} == {None, self._default_choice()}:
            now = replace(now, encoding=saved.encoding)
        if self.own_path:
            return now != saved
        # A run that is not pinned would not outlast the next one either.
        if {run for run in now.runs if run.pinned} - set(saved.runs):
            return True
        if self.is_header:  # its parameters are remembered apart from it
            return now.source != saved.source or bool(now.stages)
        return replace(now, runs=saved.runs) != saved

    @property
    def is_unsaved(self) -> bool:
        """A file that is gone or cannot be read may have left the tab as its only good copy."""
        return self.has_edits or (self.on_disk is not None and self.on_disk.document is None)

    @property
    def is_disposable(self) -> bool:
        return self.path is None and replace(self.document, stage=self.saved.stage) == self.saved

    def _default_choice(self) -> Choice | None:
        entry = default_entry(self.resolution.reading)
        return Choice.of(entry) if entry else None

    def as_shown(self) -> Document:
        """The document to save, which names the encoding on show if there are several."""
        if self.document.stages or not self.is_read:
            return self.document
        return replace(self.document, encoding=explicit_choice(self.resolution))

    def as_compiled(self) -> Document | None:
        """The capture on show, from before any what-if that is still in the history."""
        capture = self.document.capture
        same = (each for each in (*self.past, self.document) if each.capture is capture)
        return next(same) if capture else None

    def as_partner(self) -> PartnerOffer:
        return PartnerOffer(f"tab: {self.name}", self)

    def record(self, document: Document, typing: str | None = None) -> None:
        """Changes in quick succession with the same `typing` are one undo step."""
        now, (typed, then) = time.monotonic(), self._last_edit
        if typing is None or typing != typed or now - then > _TYPING_PAUSE_SECONDS:
            self.past.append(self.document)
            del self.past[:-_MOST_UNDO_STEPS]
        self.document, self._last_edit = self.with_my_runs(document), (typing, now)
        self.future.clear()
        self.is_read = False

    def adopt(self, found: Resolution | PathResolution, *, is_slow: bool) -> None:
        """Takes a new resolution. If that has left a dead branch, the change counts as no edit."""
        document, was_at = self.with_my_runs(found.document), self.stage and self.stage.name
        if self.saved is self.document:
            self.saved = document
        self.document, self.is_read, self.is_slow = document, True, is_slow
        if isinstance(found, PathResolution):
            was, self.resolution = self.resolution.layout, found.stage()
            self.data_path, self.followed, layout = found, None, self.resolution.layout
            stage = found.path[(spec := document.spec()).name]
            if stage.name != was_at:  # the encoding that it only keeps says less about it
                self.shows_buffer = spec.encoding is None
            if stage.name != was_at or (layout and (layout is not was or stage is not self.stage)):
                self.layout, self.stage = layout and layout_on_show(layout, stage), stage
            return
        self.data_path, self.stage, self.resolution = None, None, found
        self.layout = found.layout or (None if was_at else self.layout)
        self.followed = found if found.entry else self.followed
        if document.source == self.saved.source:
            self.saved_reading = found.reading

    def forget_choices(self) -> None:
        """Call this before a text that was not typed, so that the document's own choices count."""
        self.followed = None
        self.data_path = self.data_path and self.data_path.without_history()

    def drop_stale_choices(self) -> bool:
        """Drops a remembered encoding or descriptor that the header no longer has, and says so."""
        is_due, self.is_just_recalled = self.is_just_recalled, False
        found, document = self.resolution, self.document
        if not (is_due and found.reading.entries and document is self.saved):
            return False
        encoding = document.encoding if found.entry else None
        lds = document.lds if found.lds_entry else None
        if (encoding, lds) == (document.encoding, document.lds):
            return False
        self.document = self.saved = replace(document, encoding=encoding, lds=lds)
        self.is_read, self.followed = False, None
        return True

    def to_remember(self) -> Document:
        """The choices to remember, without those that name something only the edited text has."""
        document, before, reading = self.document, self.remembered or self.saved, self.saved_reading
        if document.stages:  # it has outgrown the header, and is saved as a document
            return before
        if document.encoding and not any(map(document.encoding.names, reading.entries)):
            document = replace(document, encoding=before.encoding)
        if document.lds and not any(map(document.lds.names, reading.final_descriptors)):
            document = replace(document, lds=before.lds)
        return document

    def reusable_reading(self) -> Reading | None:
        """The last reading, unless something that it depends on has changed."""
        is_same = not self.document.stages and self.document.reads_like(self.resolution.document)
        return self.resolution.reading if is_same and self.resolution.reading.entries else None

    def note_on_disk(self, found: FileVersion) -> None:
        """A change that leaves the meaning alone, such as a new TOML comment, is taken in."""
        new, old = found.document, self.original.document
        if new and old and (new.source == old.source if self.is_header else new == old):
            self.original, self.on_disk = found, None
        else:
            self.on_disk = found

    def accept_disk(self) -> bool:
        """Takes the newer version on disk as the saved one, if there is any that can be read."""
        if self.on_disk is None or (newer := self.on_disk.document) is None:
            return False
        self.original, self.on_disk = self.on_disk, None
        self.saved = newer if self.own_path else replace(self.document, source=newer.source)
        return True

    def note_saved(self, path: Path, written: FileVersion) -> None:
        """The tab now holds the saved document, whose type no longer follows the source."""
        self.path, self.original, self.on_disk = path, written, None
        self.document = self.saved = written.document or self.document
        for steps in (self.past, self.future):
            steps[:] = [replace(each, default_dtype=None) for each in steps]

    def undo(self) -> None:
        self._travel(self.past, self.future)

    def redo(self) -> None:
        self._travel(self.future, self.past)

    def _travel(self, towards: list[Document], away: list[Document]) -> None:
        if towards:
            away.append(self.document)
            self.document, self._last_edit = self.with_my_runs(towards.pop()), (None, 0.0)
            self.is_read = False
            self.forget_choices()

    def with_my_runs(self, document: Document) -> Document:
        """Puts this tab's GPU results into the document, since no edit or undo may lose them."""
        return replace(document, runs=self.document.runs)
