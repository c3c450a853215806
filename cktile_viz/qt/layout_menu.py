"""Shuffle, embed, reduce, transpose and slice. A slice can also be dragged on the tile."""

from functools import partial

import numpy as np
from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QWidget

from cktile_engine.editing.transformations import ranges
from cktile_engine.tile.slicing import slice_steps
from cktile_viz.picks import Element
from cktile_viz.qt.dialogs.transform import (
    EmbedDialog,
    ReduceDialog,
    ShuffleDialog,
    SliceDialog,
    TransformDialog,
    TransposeDialog,
)
from cktile_viz.qt.state.selection import Marks
from cktile_viz.qt.state.workspace import Workspace
from cktile_viz.qt.tile.panel import TilePanel
from cktile_viz.qt.widgets.actions import Command


class LayoutMenu(QObject):
    written = Signal()

    def __init__(self, window: QWidget, workspace: Workspace, tile: TilePanel) -> None:
        super().__init__(window)
        self._window, self._workspace = window, workspace
        self._selection, self._tile = workspace.selection, tile
        self._ranges = ""
        tile.first.heatmap.framing.connect(self._preview_slice)
        tile.first.heatmap.framed.connect(self._offer_slice)

    def commands(self) -> list[Command]:
        commands = [
            Command("shuffle", "S&huffle…", "Ctrl+H", partial(self._open, ShuffleDialog)),
            Command("embed", "&Embed…", "Ctrl+E", partial(self._open, EmbedDialog)),
            Command("reduce", "&Reduce…", "Ctrl+R", partial(self._open, ReduceDialog)),
            Command("slice", "&Slice…", "Ctrl+Shift+T", partial(self._open, SliceDialog)),
            Command("transpose", "&Transposing Read…", "", partial(self._open, TransposeDialog)),
            Command("frame", "Slice by &Dragging", "Ctrl+T", self._tile.start_framing),
        ]
        return [each._replace(needs=self._workspace.has_layout) for each in commands]

    def _open(self, kind: type[TransformDialog]) -> TransformDialog:
        dialog = kind(self._window, self._workspace)
        dialog.accepted.connect(self.written)
        dialog.open()
        return dialog

    def _preview_slice(self, first: Element, last: Element) -> None:
        """The rectangle grows to the nearest cuts that give a right slice."""
        if (layout := self._workspace.snapshot.resolution.layout) is None:
            return
        steps = np.array(slice_steps(layout.encoding))
        begins = np.minimum(first, last) // steps * steps
        ends = (np.maximum(first, last) // steps + 1) * steps
        if (text := ranges(begins.tolist(), ends.tolist())) != self._ranges:
            inside = np.zeros(layout.encoding.x_lengths, bool)
            inside[tuple(map(slice, begins, ends))] = True
            self._ranges = text
            self._selection.mark(Marks(inside, f"Slice [{text}]"))

    def _offer_slice(self) -> None:
        text, self._ranges = self._ranges, ""
        if text:
            dialog = self._open(SliceDialog)
            assert isinstance(dialog, SliceDialog)
            dialog.ranges.setText(text)
            dialog.rejected.connect(self._selection.clear)
