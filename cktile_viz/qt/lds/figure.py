"""One phase of an `LdsPicture` fitted into a rectangle, for the window and the files alike."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from typing import NamedTuple

import numpy as np
from PySide6.QtCore import QLineF, QPointF, QRectF, QSize, Qt
from PySide6.QtGui import QBrush, QColor, QPainter, QPen

from cktile_engine.access.accesses import Accesses
from cktile_engine.analysis.banks import BANK_BYTES, Phase
from cktile_engine.tile.digits import Ints, Mask
from cktile_engine.wording import count, runs
from cktile_viz.pictures import palette
from cktile_viz.pictures.folding import FOLD_HEIGHT, Band, folded
from cktile_viz.pictures.lds_view import PADDING, LdsPicture, Piece
from cktile_viz.pictures.viewport import Ruling, Viewport
from cktile_viz.qt.heatmap import legend
from cktile_viz.qt.heatmap.cells import paint_cells, tile_rect
from cktile_viz.qt.heatmap.export import render
from cktile_viz.qt.heatmap.text import SMALL, draw_centred, width_of
from cktile_viz.qt.widgets import theme

ROW_HEIGHT = 27
RIGHT_MARGIN = 20  # where the window has its scroll bar
_LEFT_MARGIN = 12
_HEADING_Y, _BANKS_Y, _WAYS_TOP, _WAYS_HEIGHT, _GRID_TOP = 16, 36, 46, 22, 75
_VERDICT_HEIGHT = 40
_TALLEST_ROW = 40
_FONTS = 12, SMALL, 10, 9, 8
_EXPORTED_CELL, _EXPORTED_WIDTH, _EXPORTED_ROWS = 46, 720, 128
_CRAMPED, _ROOMY = 12, 18  # sides of a cell
_TWO_LINES = 1.8  # of wrapped text, in full ones
_FAINT, _PLAIN, _LIT = 1, 3, 5  # eighths of a cell's colour; a lane has all of it


class Pointers(NamedTuple):
    """The places in the buffer that the selection stands for."""

    pinned: int | None = None  # an address
    hovered: int | None = None
    lane: int | None = None  # of the phase, whose rivals are shown


def fit(picture: LdsPicture, width: float, height: float, magnification: float = 1) -> Viewport:
    rows, row_bytes = picture.held.shape
    longest = max(width_of(str(picture.start + picture.held.size)), width_of("banks"))
    left, columns = round(_LEFT_MARGIN + longest + 10), row_bytes // picture.cell_bytes
    room = max(width - left - RIGHT_MARGIN, 1)
    below = _VERDICT_HEIGHT + legend.legend_height(picture, left, room)
    row_height = min(ROW_HEIGHT * magnification, _TALLEST_ROW)
    depth = max(min(height - _GRID_TOP - below, rows * row_height), 1)
    x = Ruling(columns, left, room, zoom=room / columns * max(magnification, 1))
    return Viewport(x, Ruling(rows, _GRID_TOP, depth, zoom=row_height))


def render_lds(accesses: Accesses, written: Accesses | None, *, as_svg: bool) -> bytes:
    """Draws the buffer with the lanes of its worst phase."""
    picture = LdsPicture(accesses, written)
    return render_phase(picture, picture.phase(picture.worst_step), Pointers(), as_svg=as_svg)


def render_phase(picture: LdsPicture, phase: Phase, pointers: Pointers, *, as_svg: bool) -> bytes:
    """The whole buffer, or of a long one as much around the lanes as the page holds."""
    width = max(picture.row_bytes // picture.cell_bytes * _EXPORTED_CELL + 80, _EXPORTED_WIDTH)
    x, rows = fit(picture, width, 0).x, len(picture.held)
    y = Ruling(rows, _GRID_TOP, min(rows, _EXPORTED_ROWS) * ROW_HEIGHT, zoom=ROW_HEIGHT)
    is_folded = rows > _EXPORTED_ROWS and bool(phase.addresses)
    figure = LdsFigure(picture, phase, Viewport(x, y), is_folded)
    below = _VERDICT_HEIGHT + legend.legend_height(picture, x.start, x.room)

    def paint(painter: QPainter) -> None:
        figure.paint_buffer(painter)
        figure.paint_phase(painter, pointers)

    return render(paint, QSize(width, int(y.end + below)), picture.title, as_svg=as_svg)


@dataclass(frozen=True, eq=False)
class LdsFigure:
    picture: LdsPicture
    phase: Phase
    viewport: Viewport
    is_folded: bool = False  # round the phase's rows, whatever the viewport has scrolled to

    @cached_property
    def pieces(self) -> list[Piece]:
        return self.picture.pieces(self.phase)

    @cached_property
    def touched_rows(self) -> list[int]:
        return sorted({self.picture.row_of(piece.address) for piece in self.pieces})

    @cached_property
    def bands(self) -> list[Band]:
        y = self.viewport.y
        if self.is_folded:
            return folded(self.touched_rows, y.cells, y.start, y.room, y.size)
        rows = y.visible()
        return [Band(rows, y.pixel(rows.start), y.pixel(rows.stop))]

    def with_every_lane(self) -> "LdsFigure":
        """Scrolls as little as possible to show every lane, or else folds rows away."""
        y, rows = self.viewport.y, self.touched_rows
        if not rows:
            return replace(self, is_folded=False)
        spare = y.room / y.size - (rows[-1] + 1 - rows[0])
        if rows[0] < y.scroll or rows[-1] + 1 > y.cell(y.end) + 1e-6:
            y = y.scrolled_to(rows[0] - max(spare // 2, 0))
        return replace(self, viewport=Viewport(self.viewport.x, y), is_folded=spare < -1e-6)

    def band_at(self, at: QPointF) -> Band | None:
        is_inside = tile_rect(self.viewport).contains(at)
        return next((b for b in self.bands if is_inside and b.top <= at.y() < b.bottom), None)

    def address_at(self, at: QPointF) -> int | None:
        """The address of the smallest unit that is drawn under this point."""
        if (band := self.band_at(at)) is None or band.is_fold:
            return None
        picture = self.picture
        row = band.rows.start + int((at.y() - band.top) / band.row_height)
        byte = min(int(self.viewport.x.cell(at.x()) * picture.cell_bytes), picture.row_bytes - 1)
        return picture.start + row * picture.row_bytes + byte - byte % picture.grain

    def rect_of(self, address: int, n_bytes: int) -> QRectF | None:
        """None if its row does not show."""
        row, byte = divmod(address - self.picture.start, self.picture.row_bytes)
        for band in self.bands:
            if row in band.rows and not band.is_fold:
                return self._box(byte, n_bytes, band.top_of(row), band.top_of(row + 1))
        return None

    def paint_buffer(self, painter: QPainter, lit: Mask | None = None) -> None:
        """All that does not follow the pointer. `lit[row][byte]` stands out from the rest."""
        x, y = self.viewport.x, self.viewport.y
        self._paint_heading(painter)
        self._paint_ways(painter)
        below = Viewport(x, Ruling(1, y.end + _VERDICT_HEIGHT - 1, 1))
        legend.paint_legend(painter, self.picture, below)
        for band in self.bands:
            painter.save()
            painter.setClipRect(QRectF(0, y.start, x.end, y.end - y.start))
            if band.is_fold:
                self._paint_fold(painter, band)
            else:
                self._paint_addresses(painter, band)
                painter.setClipRect(tile_rect(self.viewport))
                self._paint_cells(painter, band, lit)
            painter.restore()

    def paint_phase(self, painter: QPainter, pointers: Pointers) -> None:
        lane, grain = pointers.lane, self.picture.grain
        rivals, banks = self.phase.rivals(lane) if lane is not None else ([], [])
        singled_out = set(self.phase.addresses) if lane is None else {lane, *rivals}
        self._paint_verdict(
            painter, lane, is_bad=self.phase.ways > 1 if lane is None else bool(rivals)
        )
        painter.save()
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        area = tile_rect(self.viewport).adjusted(-3, -1, 3, 2)
        painter.setClipRect(area)
        for piece in self.pieces:
            self._paint_piece(painter, piece, stands_out=not singled_out.isdisjoint(piece.lanes))
        painter.setBrush(Qt.BrushStyle.NoBrush)
        painter.setClipRect(area.adjusted(0, _WAYS_TOP - _GRID_TOP - 2, 0, 0))
        self._frame_banks(painter, banks, singled_out)
        painter.setClipRect(area)
        for address, width in ((pointers.hovered, 1.5), (pointers.pinned, 3)):
            if address is not None and (rect := self.rect_of(address - address % grain, grain)):
                painter.setPen(QPen(QColor(theme.active.accent), width))
                painter.drawRoundedRect(rect.adjusted(1, 1, -1, -1), 2, 2)
        painter.restore()

    def _box(self, byte: int, n_bytes: int, top: float, bottom: float) -> QRectF:
        """On whole pixels, so that neighbours meet."""
        edges = (each / self.picture.cell_bytes for each in (byte, byte + n_bytes))
        left, right = (round(self.viewport.x.pixel(edge)) for edge in edges)
        return QRectF(left, round(top), right - left, round(bottom) - round(top))

    def _paint_heading(self, painter: QPainter) -> None:
        what, where = self.picture.heading(self.phase)
        room = self.viewport.x.end - _LEFT_MARGIN
        pixels = next((n for n in _FONTS[:3] if width_of(f"{what}    {where}", n) <= room), None)
        left = _LEFT_MARGIN + (width_of(f"{what}    ", pixels) if pixels else 0)
        painter.setFont(theme.text_font(pixels or 10))
        painter.setPen(QColor(theme.active.text))
        painter.drawText(QPointF(left, _HEADING_Y), where)
        painter.setPen(QColor(theme.active.muted))
        painter.drawText(QPointF(_LEFT_MARGIN, _HEADING_Y), what if pixels else "")

    def _paint_ways(self, painter: QPainter) -> None:
        """Above each column: its banks, and how many different words are asked of them."""
        x, cell, colours = self.viewport.x, self.picture.cell_bytes, theme.active
        painter.setFont(theme.text_font(SMALL))
        painter.setPen(QColor(colours.muted))
        painter.drawText(QPointF(_LEFT_MARGIN, _BANKS_Y + 4), "banks")
        painter.drawText(QPointF(_LEFT_MARGIN, _WAYS_TOP + _WAYS_HEIGHT / 2 + 4), "ways")
        painter.save()
        painter.setClipRect(QRectF(x.start - 4, 0, x.room + 8, _GRID_TOP))
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        each, pixels = cell // BANK_BYTES, SMALL if x.size > 40 else 10
        named = each if x.size >= width_of("28–31", pixels) + 2 else 1
        every = _spacing(width_of("28", pixels) + 3, x.size)
        for column in x.visible():
            banks = range(column * each, (column + 1) * each)
            box = self._box(column * cell, cell, _WAYS_TOP, _WAYS_TOP + _WAYS_HEIGHT)
            if column % every == 0:
                painter.setFont(theme.text_font(pixels))
                painter.setPen(QColor(colours.muted))
                draw_centred(painter, box.center().x(), _BANKS_Y, runs(banks[:named]), pixels)
            ways = int(self.phase.words[banks.start : banks.stop].max())
            painter.setPen(
                QColor(colours.bad) if ways > 1 and x.size > _CRAMPED else Qt.PenStyle.NoPen
            )
            painter.setBrush(QColor(colours.alarm if ways > 1 else colours.window))
            inset = 1.5 if x.size > _CRAMPED else 0.5
            painter.drawRoundedRect(box.adjusted(inset, 0.5, -inset, -0.5), 3, 3)
            painter.setPen(QColor((colours.faint, colours.good, colours.bad)[min(ways, 2)]))
            texts = (f"×{ways}", str(ways)) if ways > 1 else ("1",) if ways else ("idle", "·")
            _write(painter, box, texts)
        painter.restore()

    def _paint_fold(self, painter: QPainter, band: Band) -> None:
        x, middle = self.viewport.x, round((band.top + band.bottom) / 2)
        text = count(len(band.rows), "row") if band.bottom - band.top > FOLD_HEIGHT - 2 else ""
        centre, gap = (x.start + x.end) / 2, width_of(text, 10) / 2 + 8 if text else 0
        painter.setPen(
            QPen(theme.tint(theme.active.faint, 255 if text else 110), 1, Qt.PenStyle.DotLine)
        )
        painter.drawLine(QLineF(x.start, middle, centre - gap, middle))
        painter.drawLine(QLineF(centre + gap, middle, x.end, middle))
        painter.setFont(theme.text_font(10))
        draw_centred(painter, centre, middle - 1, text, 10)

    def _paint_addresses(self, painter: QPainter, band: Band) -> None:
        pixels = SMALL if band.row_height >= SMALL or not self.is_folded else _FONTS[-1]
        every = _spacing(pixels, band.row_height)
        painter.setFont(theme.text_font(pixels))
        for row in band.rows:
            if (row - band.rows.start * self.is_folded) % every == 0:
                text = str(self.picture.start + row * self.picture.row_bytes)
                is_touched = row in self.touched_rows
                painter.setPen(QColor(theme.active.text if is_touched else theme.active.faint))
                middle = self.viewport.x.start - 7 - width_of(text, pixels) / 2
                draw_centred(painter, middle, band.top_of(row) + band.row_height / 2, text, pixels)

    def _paint_cells(self, painter: QPainter, band: Band, lit: Mask | None) -> None:
        picture, x, rows = self.picture, self.viewport.x, slice(band.rows.start, band.rows.stop)
        held, ground = picture.drawn[rows], QColor(theme.active.panel)
        full = picture.contents.colours(held)
        colours = palette.faded(full, ground.rgb(), _PLAIN if lit is None else _FAINT)
        if lit is not None:
            colours = np.where(lit[rows], palette.faded(full, ground.rgb(), _LIT), colours)
        area = self._box(0, picture.row_bytes, band.top, band.bottom)
        hatching = QBrush(theme.tint(theme.active.faint, 130), Qt.BrushStyle.BDiagPattern)
        for row, first, end in _runs_in(held == PADDING):
            top = band.top_of(band.rows[row])
            painter.fillRect(self._box(first, end - first, top, top + band.row_height), hatching)
        paint_cells(painter, colours, area)
        xs = [round(x.pixel(column)) for column in x.visible()]
        ys = [round(band.top_of(row)) for row in band.rows]
        _part(painter, [QLineF(at, area.top(), at, area.bottom()) for at in xs], x.size)
        _part(painter, [QLineF(area.left(), at, area.right(), at) for at in ys], band.row_height)
        self._paint_elements(painter, band, colours)

    def _paint_elements(self, painter: QPainter, band: Band, colours: palette.Colours) -> None:
        picture, x, lengths = self.picture, self.viewport.x, self.picture.contents.lengths
        longest = [length - 1 for length in lengths]
        fitting = (s for s in _LABEL_STYLES if _fits(s[0](longest), s[1], x.size, band.row_height))
        if (style := next(fitting, None)) is None:
            return
        (lines_of, pixels), columns = style, x.visible()
        held = picture.drawn[band.rows.start : band.rows.stop].reshape(-1, picture.cell_bytes)
        cells = np.flatnonzero((held >= 0).any(axis=1))
        firsts = cells * picture.cell_bytes + (held[cells] >= 0).argmax(axis=1)
        elements = np.transpose(np.unravel_index(held.take(firsts), lengths)).tolist()
        are_dark = palette.wants_dark_text(colours.take(firsts)).tolist()
        inks = QColor(255, 255, 255, 190), QColor(0, 0, 0, 190)
        painter.setFont(theme.text_font(pixels))
        for cell, element, is_dark in zip(cells.tolist(), elements, are_dark, strict=True):
            row, column = divmod(cell, x.cells)
            if column in columns:
                painter.setPen(inks[is_dark])
                middle = band.top + (row + 0.5) * band.row_height
                _draw_lines(painter, x.pixel(column + 0.5), middle, lines_of(element), pixels)

    def _paint_piece(self, painter: QPainter, piece: Piece, *, stands_out: bool) -> None:
        if (rect := self.rect_of(piece.address, piece.n_bytes)) is None:
            return
        picture, colours = self.picture, theme.active
        held = picture.drawn.take([piece.address - picture.start])
        fill = (
            picture.contents.colours(held) if held[0] >= 0 else np.array([palette.GREY], np.uint32)
        )
        if not stands_out:
            fill = palette.faded(fill, QColor(colours.panel).rgb(), _PLAIN)
        side = min(rect.width(), rect.height())
        width = 2 if stands_out and side >= _ROOMY else 1
        edge = colours.text if stands_out and side > _CRAMPED else colours.faint
        painter.setPen(QPen(QColor(edge), width))
        painter.setBrush(QColor.fromRgba(int(fill[0])))
        painter.drawRoundedRect(rect.adjusted(width / 2, width / 2, -width / 2, -width / 2), 2, 2)
        painter.setPen(QColor("black" if palette.wants_dark_text(fill)[0] else "white"))
        lanes, is_shared = runs(piece.lanes), len(piece.lanes) > 1
        texts = [f"lane{'s' * is_shared} {lanes}", lanes, *[f"{piece.lanes[0]}+"] * is_shared]
        if not _write(painter, rect, texts):
            _write_downwards(painter, rect, texts[-1])

    def _frame_banks(self, painter: QPainter, banks: list[int], lanes: set[int]) -> None:
        """Frames the conflicting banks, from their counts down to the last colliding lane."""
        last = max((p.address for p in self.pieces if not lanes.isdisjoint(p.lanes)), default=0)
        if rect := self.rect_of(last, 1):
            bottom = rect.bottom()
        else:
            is_above = self.picture.row_of(last) < self.bands[0].rows.start
            bottom = _GRID_TOP if is_above else self.viewport.y.end + ROW_HEIGHT
        painter.setPen(QPen(QColor(theme.active.bad), 2))
        for _, first, end in _runs_in(np.isin(range(len(self.phase.words)), banks)[None]):
            frame = self._box(first * BANK_BYTES, (end - first) * BANK_BYTES, _WAYS_TOP - 1, bottom)
            painter.drawRoundedRect(frame.adjusted(-1, 0, 1, 1), 4, 4)

    def _paint_verdict(self, painter: QPainter, lane: int | None, *, is_bad: bool) -> None:
        x, text = self.viewport.x, self.picture.verdict(self.phase, lane)
        left = x.start if width_of(text, _FONTS[0]) < _TWO_LINES * x.room else _LEFT_MARGIN
        fitting = (n for n in _FONTS if width_of(text, n) < _TWO_LINES * (x.end - left))
        painter.setFont(theme.text_font(next(fitting, _FONTS[-1])))
        painter.setPen(QColor(theme.active.bad if is_bad else theme.active.good))
        area = QRectF(left, self.viewport.y.end + 8, x.end - left, _VERDICT_HEIGHT)
        painter.drawText(area, Qt.TextFlag.TextWordWrap, text)


def _spaced(element: list[int]) -> list[str]:
    return [", ".join(map(str, element))]


def _tight(element: list[int]) -> list[str]:
    return [",".join(map(str, element))]


def _stacked(element: list[int]) -> list[str]:
    return [*_tight(element[:-1]), str(element[-1])] if element[1:] else _tight(element)


_LABEL_STYLES = [*product((_spaced, _tight, _stacked), _FONTS[1:-1]), (_stacked, _FONTS[-1])]


def _spacing(needed: float, size: float) -> int:
    """How many cells apart numbers must be written so that they do not overlap."""
    return 1 << int(needed // size).bit_length()


def _part(painter: QPainter, lines: list[QLineF], cell_size: float) -> None:
    if cell_size >= _CRAMPED / 2:
        width = 2 if cell_size >= _ROOMY else 1
        painter.setPen(QPen(QColor(theme.active.panel), width, c=Qt.PenCapStyle.FlatCap))
        painter.drawLines(lines)


def _fits(lines: Sequence[str], pixels: int, width: float, height: float) -> bool:
    widest = max(width_of(line, pixels) for line in lines)
    return (
        widest + 3 * (pixels > _FONTS[-1]) + 1 <= width and len(lines) * (pixels + 1) - 1 <= height
    )


def _draw_lines(painter: QPainter, x: float, y: float, lines: Sequence[str], pixels: int) -> None:
    for index, line in enumerate(lines):
        draw_centred(
            painter, x, y + (index - (len(lines) - 1) / 2) * (pixels + 1) - 0.5, line, pixels
        )


def _write(painter: QPainter, box: QRectF, texts: Iterable[str]) -> bool:
    """The first of the texts that fits, in a smaller font only if none does."""
    for pixels in _FONTS:
        for text in texts:
            if _fits([text], pixels, box.width(), box.height()):
                painter.setFont(theme.text_font(pixels))
                _draw_lines(painter, box.center().x(), box.center().y(), [text], pixels)
                return True
    return False


def _write_downwards(painter: QPainter, box: QRectF, text: str) -> None:
    """Digit under digit, for a box that is narrower than a bank."""
    for pixels in _FONTS[-2:]:
        if _fits(text, pixels, box.width() + 2, box.height()):
            painter.setFont(theme.text_font(pixels))
            _draw_lines(painter, box.center().x(), box.center().y(), text, pixels)
            return


def _runs_in(mask: Mask) -> Iterator[tuple[int, int, int]]:
    """The row, the start and the end of each run of true values."""
    edges: Ints = np.argwhere(np.diff(mask, axis=1, prepend=False, append=False))
    for (row, first), (_, end) in edges.reshape(-1, 2, 2).tolist():
        yield row, first, end
