"""Every command of the window, menu by menu."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtWidgets import QMenu

from cktile_viz.colours import Scheme
from cktile_viz.qt.heatmap.view import ZOOM_STEP
from cktile_viz.qt.tile.pane import PAGES
from cktile_viz.qt.widgets.actions import Command, MenuItem

if TYPE_CHECKING:
    from cktile_viz.qt.main_window import MainWindow


def build_menus(window: MainWindow) -> None:
    for title, items in (
        ("&File", _file),
        ("&Edit", _edit),
        ("&View", _view),
        ("&Layout", _layout),
        ("&Analyse", _analyse),
        ("&GPU", _gpu),
        ("&Help", _help),
    ):
        window.commands.fill(window.menuBar().addMenu(title), items(window))


def _file(w: MainWindow) -> list[MenuItem]:
    workspace, files, exports = w.workspace, w.files, w.exports
    return [
        Command(
            "new", "&New…", "Ctrl+N", w.dialogs.new_layout, "Start from a shape or the catalogue"
        ),
        Command("blank", "New &Empty Tab", "Ctrl+Shift+N", files.add_blank, "A place to paste C++"),
        Command("open", "&Open…", "Ctrl+O", files.ask_to_open, "Open a header or a document"),
        files.recent,
        Command("gallery", "&Gallery…", "Ctrl+L", w.dialogs.gallery, "Open an example"),
        None,
        Command("save", "&Save", "Ctrl+S", files.save, "Save as a .cktile document"),
        Command("save_as", "Save &As…", "Ctrl+Shift+S", files.save_as),
        Command(
            "png",
            "Export View as &PNG…",
            "",
            partial(exports.save_picture, ".png"),
            needs=workspace.has_picture,
        ),
        Command(
            "svg",
            "Export View as S&VG…",
            "",
            partial(exports.save_picture, ".svg"),
            needs=workspace.has_picture,
        ),
        None,
        Command("next", "Next Tab", "Ctrl+Tab; Ctrl+PgDown", partial(w.tab_bar.step, 1)),
        Command(
            "previous", "Previous Tab", "Ctrl+Shift+Tab; Ctrl+PgUp", partial(w.tab_bar.step, -1)
        ),
        Command("close", "&Close Tab", "Ctrl+W", lambda: files.close(workspace.tab)),
        Command("quit", "&Quit", "Ctrl+Q", w.close),
    ]


def _edit(w: MainWindow) -> list[MenuItem]:
    workspace, exports = w.workspace, w.exports

    def has_encoding() -> object:
        return workspace.resolution.entry and workspace.resolution.entry.encoding

    in_numbers = partial(exports.copy_encoding, numbers=True)
    return [
        Command(
            "undo",
            "&Undo",
            "Ctrl+Z",
            workspace.undo,
            needs=lambda: workspace.tab.past,
            waits=False,
        ),
        Command(
            "redo",
            "&Redo",
            "Ctrl+Shift+Z; Ctrl+Y",
            workspace.redo,
            needs=lambda: workspace.tab.future,
            waits=False,
        ),
        None,
        Command(
            "copy",
            "&Copy C++",
            "Ctrl+Shift+C",
            exports.copy_encoding,
            "Copy the encoding, under your names",
            has_encoding,
        ),
        Command("copy_numbers", "Copy C++ in &Numbers", "", in_numbers, needs=has_encoding),
        Command(
            "copy_function",
            "Copy C++ as &Functions",
            "",
            exports.copy_functions,
            needs=workspace.has_layout,
        ),
        Command(
            "copy_map", "Copy the &Map as CSV", "", exports.copy_map, needs=workspace.has_layout
        ),
        None,
        Command(
            "copy_png",
            "Copy View as &Picture",
            "Ctrl+Shift+P",
            exports.copy_png,
            needs=workspace.has_picture,
        ),
        Command("copy_svg", "Copy View as &SVG", "", exports.copy_svg, needs=workspace.has_picture),
    ]


def _view(w: MainWindow) -> list[MenuItem]:
    tile, playback = w.tile, w.tile.playback
    views = (
        Command(
            view or "tensor",
            title,
            f"Ctrl+{i if view else 9}",
            partial(tile.show_view, view),
            about,
        )
        for i, (view, (title, about)) in enumerate(PAGES.items(), 1)
    )
    schemes = (
        Command(
            f"theme_{name or 'system'}",
            name.title() or "As the System",
            "",
            partial(w.use_scheme, name),
            is_on=partial(w.has_scheme, name),
        )
        for name in ("", *Scheme)
    )
    panels = QMenu("&Panels", w)
    panels.addActions([dock.toggleViewAction() for dock in w.docks.all])
    return [
        *views,
        Command(
            "split",
            "Side by Side",
            "Ctrl+\\",
            tile.toggle_split,
            "Two views that zoom together",
            is_on=tile.is_split,
        ),
        None,
        Command("zoom_in", "Zoom In", "Ctrl++; Ctrl+=", partial(tile.zoom, ZOOM_STEP)),
        Command("zoom_out", "Zoom Out", "Ctrl+-", partial(tile.zoom, 1 / ZOOM_STEP)),
        Command("fit", "Fit", "Ctrl+0", tile.fit, "Show the whole tile"),
        None,
        Command(
            "go",
            "&Go To…",
            "Ctrl+G",
            w.inspector.take_question,
            "Select an element, a lane or a dim",
        ),
        Command("clear", "Clear Selection", "Esc", w.clear),
        Command("play", "Play or Pause the Accesses", "Ctrl+Space", playback.toggle),
        Command("forward", "Next Access", "Ctrl+]", playback.step),
        Command("back", "Previous Access", "Ctrl+[", partial(playback.step, -1)),
        None,
        Command("to_source", "Go to the Source", "Alt+1", w.focus_source),
        Command("to_chips", "Go to the Chips", "Alt+2", w.focus_chips),
        Command("to_tile", "Go to the Tile", "Alt+3", tile.focus),
        Command("to_parameters", "Go to the Parameters", "Alt+4", w.parameters.go_to_next),
        Command("to_findings", "Go to the Findings", "Alt+5", w.focus_findings),
        None,
        Command(
            "wrap",
            "&Wrap Long Lines",
            "Alt+Z",
            w.source.editor.toggle_wrapping,
            is_on=w.source.editor.wraps,
        ),
        w.commands.fill(panels, [None, Command("reset", "Reset Their Places", "", w.reset_docks)]),
        w.commands.fill(QMenu("&Theme", w), schemes),
    ]


def _layout(w: MainWindow) -> list[MenuItem]:
    expand = Command(
        "expand",
        "E&xpand",
        "Ctrl+Shift+E",
        w.structure.expand_layout,
        "Write a composed layout out as a plain encoding",
        w.workspace.has_layout,
    )
    return [*w.layout_menu.commands(), None, expand]


def _analyse(w: MainWindow) -> list[MenuItem]:
    workspace, dialogs = w.workspace, w.dialogs
    return [
        Command(
            "analysis",
            "Show the &Analysis",
            "Ctrl+I",
            w.analysis.reveal,
            "Coalescing, LDS, matrix operands and reductions",
        ),
        Command(
            "suggest",
            "&Suggest…",
            "Ctrl+J",
            dialogs.suggest,
            "What to write instead",
            workspace.has_layout,
        ),
        Command(
            "compare",
            "&Compare…",
            "Ctrl+Shift+D",
            dialogs.compare,
            "Can this layout feed another?",
            workspace.has_layout,
        ),
        Command(
            "swizzle",
            "Remove &LDS Conflicts…",
            "Ctrl+B",
            dialogs.swizzle,
            "Find a padding or an XOR swizzle",
            workspace.has_layout,
        ),
        Command(
            "sweep",
            "S&weep…",
            "Ctrl+Shift+W",
            dialogs.sweep,
            "Which parameters break this policy?",
            lambda: workspace.resolution.entry,
        ),
    ]


def _gpu(w: MainWindow) -> list[MenuItem]:
    jobs = w.jobs
    return [
        Command(
            "verify", "&Verify", "F5", jobs.verify, "Check placement with a kernel", jobs.can_run
        ),
        Command("measure", "&Measure", "F6", jobs.measure, "Measure bandwidth", jobs.can_measure),
        Command(
            "lab", "Open the &Lab", "F8", w.dialogs.lab, "Placement, bandwidth and ISA in full"
        ),
        Command(
            "cancel",
            "&Cancel",
            "Shift+F5",
            jobs.cancel,
            needs=lambda: jobs.running,
            waits=False,
        ),
        None,
        Command(
            "real_ck",
            "Ask the &Real CK…",
            "F7",
            w.dialogs.real_ck,
            "Compile the layout or an expression against CK's headers",
        ),
    ]


def _help(w: MainWindow) -> list[MenuItem]:
    return [Command("help", "&How This Layout Works", "F1", w.dialogs.help)]
