"""The second layout, which the open one is compared with, and which reads it from LDS."""

from collections import deque
from dataclasses import dataclass
from weakref import WeakKeyDictionary

from msgspec.structs import replace
from PySide6.QtCore import QObject, Signal

from cktile_engine.cpp.reader import Reading
from cktile_engine.document import Choice, Document, Resolution, resolve_live
from cktile_engine.findings import InputError
from cktile_engine.layout import Layout
from cktile_viz.gallery import gallery_document, gallery_names
from cktile_viz.qt.drafts import Draft
from cktile_viz.qt.workspace import Workspace


@dataclass(frozen=True)
class Offer:
    """A tab and an encoding of the same source are followed as they are edited."""

    title: str
    origin: Draft | Choice | Document | None


ITSELF = Offer("this layout itself", None)
CATALOGUE = Offer("from the catalogue, or new…", None)


class Partner(QObject):
    changed = Signal()
    catalogue_wanted = Signal()

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._workspace = workspace
        self._chosen: WeakKeyDictionary[Draft, Offer] = WeakKeyDictionary()
        # As it stands, and for the open layout's target.
        self._kept: deque[tuple[Document, Resolution]] = deque(maxlen=2)

    @property
    def chosen(self) -> Offer:
        return self._chosen.get(self._workspace.draft, ITSELF)

    @property
    def resolution(self) -> Resolution:
        origin, own = self.chosen.origin, self._workspace.resolution
        if origin is None or isinstance(origin, Draft):
            return origin.resolution if origin else own
        if isinstance(origin, Choice):
            settings = own.document.settings.without_tensor()
            origin = replace(own.document, encoding=origin, settings=settings, lds=None)
            return self._resolved(origin, own.reading)
        return self._resolved(origin)

    def _resolved(self, document: Document, reading: Reading | None = None) -> Resolution:
        if not (found := next((each for key, each in self._kept if key == document), None)):
            found = resolve_live(document, reading)
            self._kept.append((document, found))
        return found

    def reader(self) -> Layout | None:
        """None for the open layout itself. Both run in one kernel, so they have one target."""
        if self.chosen.origin is None:
            return None
        found, target = self.resolution, self._workspace.document.settings.target
        if (settings := found.document.settings).target != target:
            found = self._resolved(
                replace(found.document, settings=replace(settings, target=target))
            )
        if found.layout is None:
            raise InputError(f"the other layout ({self.chosen.title}) has no tile yet")
        return found.layout

    def choose(self, offer: Offer) -> None:
        self._chosen[self._workspace.draft] = offer
        self.changed.emit()

    def choose_document(self, document: Document) -> None:
        self.choose(Offer(document.title or "a new layout", document))

    def offers(self) -> list[Offer]:
        workspace = self._workspace
        resolution, drafts = workspace.resolution, workspace.drafts
        entries = (
            e
            for e in resolution.reading.entries
            if e.live is not False and e is not resolution.entry
        )
        examples = map(gallery_document, gallery_names())
        return [
            ITSELF,
            *(Offer(f"tab: {each.name}", each) for each in drafts if each is not workspace.draft),
            *(Offer(f"line {each.line}: {each.title}", Choice.of(each)) for each in entries),
            CATALOGUE,
            *(Offer(f"gallery: {each.title}", each) for each in examples),
        ]
