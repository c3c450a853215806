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
from cktile_viz.qt.state.tab import Tab
from cktile_viz.qt.state.workspace import Workspace


@dataclass(frozen=True)
class PartnerOffer:
    """A tab and an encoding of the same source are followed as they are edited."""

    title: str
    origin: Tab | Choice | Document | None


ITSELF = PartnerOffer("this layout itself", None)
CATALOGUE = PartnerOffer("from the catalogue, or new…", None)


class Partner(QObject):
    changed = Signal()
    catalogue_wanted = Signal()

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._workspace = workspace
        self._chosen: WeakKeyDictionary[Tab, PartnerOffer] = WeakKeyDictionary()
        # As it stands, and for the open layout's target.
        self._kept: deque[tuple[Document, Resolution]] = deque(maxlen=2)

    @property
    def chosen(self) -> PartnerOffer:
        return self._chosen.get(self._workspace.tab, ITSELF)

    @property
    def resolution(self) -> Resolution:
        origin, own = self.chosen.origin, self._workspace.resolution
        if origin is None or isinstance(origin, Tab):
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

    def choose(self, offer: PartnerOffer) -> None:
        self._chosen[self._workspace.tab] = offer
        self.changed.emit()

    def choose_document(self, document: Document) -> None:
        self.choose(PartnerOffer(document.title or "a new layout", document))

    def offers(self) -> list[PartnerOffer]:
        workspace = self._workspace
        resolution, tabs = workspace.resolution, workspace.tabs
        entries = (
            e
            for e in resolution.reading.entries
            if e.live is not False and e is not resolution.entry
        )
        examples = map(gallery_document, gallery_names())
        return [
            ITSELF,
            *(
                PartnerOffer(f"tab: {each.name}", each)
                for each in tabs
                if each is not workspace.tab
            ),
            *(PartnerOffer(f"line {each.line}: {each.title}", Choice.of(each)) for each in entries),
            CATALOGUE,
            *(PartnerOffer(f"gallery: {each.title}", each) for each in examples),
        ]
