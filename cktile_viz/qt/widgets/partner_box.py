"""The drop-down that chooses the other layout."""

from PySide6.QtWidgets import QComboBox

from cktile_viz.qt.state.partner import CATALOGUE, Partner, PartnerOffer
from cktile_viz.qt.state.workspace import Workspace


class PartnerBox(QComboBox):
    """It lists the offers only when it is used."""

    def __init__(self, partner: Partner, workspace: Workspace) -> None:
        super().__init__()
        self._partner = partner
        self._offers: list[PartnerOffer] = []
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

    def _fill(self, offers: list[PartnerOffer]) -> None:
        self._offers = offers
        self.clear()
        self.addItems([offer.title for offer in offers])
        self.setCurrentIndex(offers.index(self._partner.chosen))

    def _choose(self, index: int) -> None:
        if self._offers[index] is CATALOGUE:
            self._show_chosen()
            self._partner.catalogue_wanted.emit()
        else:
            self._partner.choose(self._offers[index])
