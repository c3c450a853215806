"""The second layout, which the open one is compared with, and which reads it from LDS."""

from dataclasses import dataclass
from weakref import WeakKeyDictionary

from msgspec.structs import replace
from PySide6.QtCore import QObject, Signal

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
        self._last: tuple[Document | None, Resolution | None] = None, None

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
        if origin != self._last[0]:
            reading = own.reading if isinstance(self.chosen.origin, Choice) else None
            self._last = origin, resolve_live(origin, reading)
        assert self._last[1] is not None
        return self._last[1]

    def reader(self) -> Layout | None:
        """None for the open layout itself."""
        if self.chosen.origin and self.resolution.layout is None:
            raise InputError(f"the other layout ({self.chosen.title}) has no tile yet")
        return self.resolution.layout if self.chosen.origin else None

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
