"""The help page: what R, H, P, X and Y are, in the numbers of the layout that is open."""

from collections.abc import Iterable, Iterator, Mapping
from html import escape
from importlib.resources import files
from string import Template

from PySide6.QtCore import QPoint, QSize, QUrl
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QTextBrowser, QVBoxLayout, QWidget

from cktile_engine.layout import Layout
from cktile_engine.tile.encoding import FIELD_TITLES, FIELDS, DimId, Encoding
from cktile_engine.wording import count, point, shape
from cktile_viz.inspector import Link, answer
from cktile_viz.picks import DimPick, ElementPick
from cktile_viz.qt.state.snapshot import Snapshot
from cktile_viz.qt.state.workspace import Workspace
from cktile_viz.qt.widgets import theme
from cktile_viz.qt.widgets.controls import NO_MARGINS, FollowingDialog, pack
from cktile_viz.qt.widgets.markup import coloured, html_table

_ABOUT_THE_SEQUENCES = (
    "The lengths of the dims that make copies.",
    "For each axis of the tile, the lengths that it is split into.",
    "For the wave and then the lane: which list each of its dims is in.",
    "The places of the same dims in those lists.",
    "For a thread's registers: which list each of its dims is in.",
    "The places of the same dims in those lists.",
)
_ABOUT_PATTERNS = """<p>CK's 2D patterns call their H dims Y0, Y1 and Y2 down the rows, and X0
and X1 along them. Those names have nothing to do with the X and Y dims on this page, so the
window shows them with their C++ scope, as in Pattern::X0.</p>"""


class HelpDialog(FollowingDialog):
    """It stays open beside the window, and follows the layout and the pinned element."""

    def __init__(
        self, parent: QWidget, workspace: Workspace, keys: Mapping[str, Iterable[QAction]]
    ) -> None:
        size = QSize(min(560, parent.width() // 3), parent.height() - 80)
        super().__init__(parent, workspace, "How This Layout Works", size)
        self.move(parent.geometry().topRight() + QPoint(-self.width(), 40))  # off the tile
        self._selection, self._keys = workspace.selection, keys
        self.page = QTextBrowser(openLinks=False)
        self.page.document().setDocumentMargin(16)
        pack(QVBoxLayout(self), self.page, margins=NO_MARGINS)
        self.page.anchorClicked.connect(self._pin)
        self.page.highlighted.connect(self._hover)
        self._selection.pin_moved.connect(self.redraw)

    def draw(self, snapshot: Snapshot) -> None:
        if not self.isVisible():
            return
        layout, pinned = snapshot.layout, self._selection.pinned
        text = "<p>Open a layout, and this page explains it in its own numbers.</p>"
        if layout:
            middle = tuple(2 * (length - 1) // 3 for length in layout.encoding.x_lengths)
            example = pinned if isinstance(pinned, ElementPick) else ElementPick(middle)
            text = _lesson(layout, example)
        text += files("cktile_assets").joinpath("tasks.html").read_text("utf-8")
        for title, actions in self._keys.items():
            keyed = filter(QAction.shortcuts, actions)
            rows = ((each.shortcut().toString(), coloured(each.iconText())) for each in keyed)
            text += f"<h3>{title}</h3>{html_table(rows, 130)}"
        place = self.page.verticalScrollBar().value()
        self.page.setHtml(text)
        self.page.verticalScrollBar().setValue(place)

    def _hover(self, link: QUrl) -> None:
        self._selection.hover(None if link.isEmpty() else _pick_of(link))

    def _pin(self, link: QUrl) -> None:
        self._selection.pin(_pick_of(link))


def _lesson(layout: Layout, example: ElementPick) -> str:
    encoding = layout.encoding
    xs = (
        (f"X{x}", f"{length} = {_product(encoding, (dim.id for dim in encoding.h_dims(x)))}")
        for x, length in enumerate(encoding.x_lengths)
    )
    units = [*["wave"] * (len(encoding.ps) - 1), "lane"]
    ps = (
        (f"P{p}", f"{count(length, units[p])} = {_product(encoding, parts)}")
        for p, (length, parts) in enumerate(zip(encoding.p_lengths, encoding.ps, strict=True))
    )
    rs = [dim.id for dim in encoding.dims.values() if dim.x is None and dim.length > 1]
    owners = [*((f"P{p}", parts) for p, parts in enumerate(encoding.ps)), ("Y", encoding.ys)]
    numbers = (
        (owner, ", ".join(f"{_link(encoding, dim)} is {point(dim)}" for dim in dims))
        for owner, dims in owners
    )
    steps = (
        (title, coloured("".join(w.text if isinstance(w, Link) else w for w in words)))
        for title, words in answer(layout, example)
    )
    return Template(files("cktile_assets").joinpath("help.html").read_text("utf-8")).substitute(
        tile=shape(encoding.x_lengths),
        xs=html_table(xs),
        ps=html_table(ps),
        ys=f"{count(encoding.thread_buffer_size, 'element')} = {_product(encoding, encoding.ys)}",
        vector=count(layout.traversal.scalar_per_vector, "element"),
        accesses=count(layout.traversal.num_access, "access", "accesses"),
        rs=f"This layout has {_product(encoding, rs)}"
        if rs
        else "This layout has none longer than 1",
        replicas=count(layout.distribution.num_replicas, "owner"),
        numbers=html_table(numbers),
        sequences=html_table(_sequences(encoding), 70),
        pattern=_ABOUT_PATTERNS * (encoding.labels != encoding.names),
        element=point(example.element),
        steps=html_table(steps),
    )


def _sequences(encoding: Encoding) -> Iterator[tuple[str, str]]:
    for title, field, about in zip(FIELD_TITLES, FIELDS, _ABOUT_THE_SEQUENCES, strict=True):
        numbers = str(encoding.to_dict()[field]).replace("[", "<").replace("]", ">")
        yield title, f"{coloured(numbers)}<br>{coloured(about, theme.active.muted)}"


def _product(encoding: Encoding, dims: Iterable[DimId]) -> str:
    factors = (f"{_link(encoding, dim)}&nbsp;{encoding.length_of(dim)}" for dim in dims)
    return " × ".join(factors) or "1"


def _link(encoding: Encoding, dim: DimId) -> str:
    style = f"color:{theme.active.roles[encoding.dims[dim].role]}; text-decoration:none"
    return f'<a href="{dim.major}.{dim.minor}" style="{style}">{escape(encoding.labels[dim])}</a>'


def _pick_of(link: QUrl) -> DimPick:
    return DimPick(DimId(*map(int, link.toString().split("."))))
