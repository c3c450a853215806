"""The second layout, which the open one is compared with, and which reads it from LDS."""

from dataclasses import dataclass
from weakref import WeakKeyDictionary

from msgspec.structs import replace
from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QComboBox

from cktile_engine.document import Choice, Document, Resolution, resolve_live
from cktile_engine.findings import InputError
from cktile_engine.layout import Layout
from cktile_viz.gallery import gallery_document, gallery_names
from cktile_viz.qt.drafts import Draft
from cktile_viz.qt.workspace import Workspace

_CATALOGUE = "from the catalogue, or new…"


@dataclass(frozen=True)
class Offer:
    """A tab and an encoding of the same source are followed as they are edited."""

    title: str
    origin: Draft | Choice | Document | None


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
            Offer(_CATALOGUE, None),
            *(Offer(f"gallery: {each.title}", each) for each in examples),
        ]


ITSELF = Offer("this layout itself", None)


class PartnerBox(QComboBox):
    """It lists the offers only when it is used."""

    def __init__(self, partner: Partner, workspace: Workspace) -> None:
        super().__init__()
        self._partner = partner
        self._offers: list[Offer] = []
        self.setToolTip("The layout that reads this one from LDS, and that it is compared with")
        self.setMaxVisibleItems(24)
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.activated.connect(self._choose)
        partner.changed.connect(self._show_chosen)
        workspace.switched.connect(self._show_chosen)
        self._show_chosen()

    def showPopup(self) -> None:
        chosen, offers = self._partner.chosen, self._partner.offers()
        self._fill(offers if chosen in offers else [*offers, chosen])
        self.view().setMinimumWidth(self.view().sizeHintForColumn(0) + 24)
        super().showPopup()

    def _show_chosen(self) -> None:
        self._fill([self._partner.chosen])

    def _fill(self, offers: list[Offer]) -> None:
        self._offers = offers
        self.clear()
        self.addItems([offer.title for offer in offers])
        self.setCurrentIndex(offers.index(self._partner.chosen))

    def _choose(self, index: int) -> None:
        if self._offers[index].title == _CATALOGUE:
            self._show_chosen()
            self._partner.catalogue_wanted.emit()
        else:
            self._partner.choose(self._offers[index])
