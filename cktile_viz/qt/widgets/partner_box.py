"""The drop-down that chooses the other layout."""

from PySide6.QtWidgets import QComboBox

from cktile_viz.qt.state.snapshot import CATALOGUE, News, Snapshot, partners_for
from cktile_viz.qt.state.tab import PartnerOffer
from cktile_viz.qt.state.workspace import Workspace
from cktile_viz.qt.widgets.controls import NARROW


class PartnerBox(QComboBox):
    """It lists the offers only when it is used."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self._offers: list[PartnerOffer] = []
        self.setToolTip("The other layout: a tab, an encoding of this source, or an example")
        self.setMaxVisibleItems(24)
        self.setSizeAdjustPolicy(NARROW)
        self.activated.connect(self._choose)
        self._fill([])

    def draw(self, snapshot: Snapshot) -> None:
        if snapshot.news & (News.TAB | News.PARTNER):
            self._fill([])

    def showPopup(self) -> None:
        self._fill(partners_for(self._workspace.tabs, self._workspace.tab))
        self.view().setMinimumWidth(self.view().sizeHintForColumn(0) + 24)
        super().showPopup()

    def _fill(self, offers: list[PartnerOffer]) -> None:
        chosen = self._workspace.snapshot.partner.offer
        self._offers = offers if chosen in offers else [*offers, chosen]
        self.clear()
        self.addItems([offer.title for offer in self._offers])
        self.setCurrentIndex(self._offers.index(chosen))

    def _choose(self, index: int) -> None:
        if self._offers[index] is CATALOGUE:
            self._fill([])
            self._workspace.catalogue_wanted.emit()
        else:
            self._workspace.choose_partner(self._offers[index])
