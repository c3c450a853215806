"""All that the window draws from, frozen at one moment. The workspace makes one after each change.

To show something new, add a field here and fill it in `Snapshot.of`. Every view then has it.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Flag, auto
from pathlib import Path
from typing import NamedTuple

from cktile_engine.document import Document, Resolution
from cktile_engine.layout import Layout
from cktile_viz.qt.state.partner import Partner
from cktile_viz.qt.state.tab import Tab


class News(Flag):
    """Why a view might do more than draw: scroll, start afresh, or search again."""

    NONE = 0
    TAB = auto()  # a tab has been brought to the front
    FIRST_READ = auto()  # this is the first resolution since then, or since a reload
    PARTNER = auto()  # a partner has been chosen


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
    document: Document
    resolution: Resolution
    layout: Layout | None  # the last good one
    partner: Partner
    is_reading: bool  # the resolution is behind the document
    has_changed_on_disk: bool
    can_undo: bool
    can_redo: bool
    news: News = News.NONE

    @staticmethod
    def of(tabs: Sequence[Tab], tab: Tab) -> "Snapshot":
        return Snapshot(
            tabs=tuple(TabLabel(each.name, each.path, each.is_unsaved) for each in tabs),
            tab_index=tabs.index(tab),
            document=tab.document,
            resolution=tab.resolution,
            layout=tab.layout,
            partner=Partner.of(tab),
            is_reading=not tab.is_read,
            has_changed_on_disk=tab.on_disk is not None,
            can_undo=bool(tab.past),
            can_redo=bool(tab.future),
        )

    @property
    def tab(self) -> TabLabel:
        return self.tabs[self.tab_index]

    @property
    def is_stale(self) -> bool:
        return self.resolution.layout is None and self.layout is not None
