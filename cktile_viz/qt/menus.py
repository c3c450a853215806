"""Every command of the window, menu by menu."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QMenu, QWidget

from cktile_viz.colours import Scheme
from cktile_viz.qt.dialog_opener import DialogOpener
from cktile_viz.qt.docks import Docks
from cktile_viz.qt.exports import Exports
from cktile_viz.qt.files import Files
from cktile_viz.qt.heatmap.view import ZOOM_STEP
from cktile_viz.qt.layout_menu import LayoutMenu
from cktile_viz.qt.path.strip import PathStrip
from cktile_viz.qt.state.gpu_jobs import GpuJobs
from cktile_viz.qt.state.workspace import Workspace
from cktile_viz.qt.tile.pane import PAGES
from cktile_viz.qt.tile.panel import TilePanel
from cktile_viz.qt.widgets.actions import Actions, Command, MenuItem


def file_menu(
    window: QWidget,
    workspace: Workspace,
    files: Files,
    exports: Exports,
    dialogs: DialogOpener,
    jobs: GpuJobs,
) -> list[MenuItem]:
    def export(suffix: str, title: str) -> Command:
        run = partial(exports.save_picture, f".{suffix}")
        return Command(suffix, title, "", run, needs=lambda: workspace.snapshot.layout)

    def export_path(suffix: str) -> Command:
        title, run = (
            f"Export Data Path as {suffix.upper()}…",
            partial(exports.save_path, f".{suffix}"),
        )
        return Command(f"path_{suffix}", title, "", run, needs=lambda: workspace.snapshot.data_path)

    step = workspace.step_tab
    return [
        Command("new", "&New…", "Ctrl+N", dialogs.new_layout, "Start a layout, or a whole GEMM"),
        Command("blank", "New &Empty Tab", "Ctrl+Shift+N", files.add_blank, "A place to paste C++"),
        Command(
            "open", "&Open…", "Ctrl+O", files.ask_to_open, "Open a kernel, a header or a document"
        ),
        files.recent,
        Command("gallery", "&Gallery…", "Ctrl+L", dialogs.gallery, "Open an example"),
        None,
        Command(
            "capture",
            "Capture a &Kernel…",
            "Ctrl+K",
            dialogs.capture,
            "Compile a real kernel, and show every tile access in it",
            lambda: not jobs.running,
        ),
        Command(
            "recompile",
            "Reco&mpile",
            "Ctrl+Shift+K",
            dialogs.recompile,
            "Compile the kernel again, and show what has changed",
            lambda: workspace.snapshot.whole_document.capture and not jobs.running,
        ),
        None,
        Command("save", "&Save", "Ctrl+S", files.save, "Save as a .cktile document"),
        Command("save_as", "Save &As…", "Ctrl+Shift+S", files.save_as),
        export("png", "Export View as &PNG…"),
        export("svg", "Export View as S&VG…"),
        export_path("png"),
        export_path("svg"),
        Command(
            "kernel",
            "Export the GEMM as a Kernel…",
            "",
            exports.save_kernel,
            needs=lambda: workspace.snapshot.path,
        ),
        Command("csv", "Export the &Map as CSV…", "", exports.save_map, needs=workspace.has_layout),
        None,
        Command("next", "Next Tab", "Ctrl+Tab; Ctrl+PgDown", partial(step, 1)),
        Command("previous", "Previous Tab", "Ctrl+Shift+Tab; Ctrl+PgUp", partial(step, -1)),
        Command("close", "&Close Tab", "Ctrl+W", lambda: files.close(workspace.snapshot.tab_index)),
        Command("quit", "&Quit", "Ctrl+Q", window.close),
    ]


def edit_menu(workspace: Workspace, exports: Exports, docks: Docks) -> list[MenuItem]:
    def has_encoding() -> object:
        return (entry := workspace.snapshot.resolution.entry) and entry.encoding

    undo = partial(Command, needs=lambda: workspace.snapshot.can_undo, waits=False)
    redo = partial(Command, needs=lambda: workspace.snapshot.can_redo, waits=False)
    on_encoding = partial(Command, needs=has_encoding)
    on_layout = partial(Command, needs=workspace.has_layout)
    on_picture = partial(Command, needs=lambda: workspace.snapshot.layout)  # even a stale one
    copy = exports.copy_encoding
    return [
        undo("undo", "&Undo", "Ctrl+Z", workspace.undo),
        redo("redo", "&Redo", "Ctrl+Shift+Z; Ctrl+Y", workspace.redo),
        None,
        Command(
            "find",
            "&Find…",
            "Ctrl+F",
            docks.source.start_finding,
            "Find text or a line in the source",
        ),
        Command("find_next", "Find Next", "F3", docks.source.find_bar.next),
        Command("find_previous", "Find Previous", "Shift+F3", docks.source.find_bar.previous),
        None,
        on_encoding(
            "copy",
            "&Copy C++",
            "Ctrl+Shift+C",
            exports.copy_formulas,
            "Copy the encoding with its formulas",
        ),
        on_encoding(
            "copy_template",
            "Copy C++ as a Function &Template",
            "",
            partial(exports.copy_formulas, function=True),
            "Copy a function for a policy, with the open names as its template parameters",
        ),
        on_encoding("copy_values", "Copy C++ with Named &Values", "", copy),
        on_encoding("copy_numbers", "Copy C++ in &Numbers", "", partial(copy, numbers=True)),
        on_layout("copy_function", "Copy C++ with Its &Window", "", exports.copy_functions),
        Command(
            "copy_kernel",
            "Copy the GEMM as a &Kernel",
            "",
            exports.copy_kernel,
            needs=lambda: workspace.snapshot.path,
        ),
        on_layout("copy_map", "Copy the &Map as CSV", "", exports.copy_map),
        None,
        on_picture("copy_png", "Copy View as &Picture", "Ctrl+Shift+P", exports.copy_png),
        on_picture("copy_svg", "Copy View as &SVG", "", exports.copy_svg),
    ]


def view_menu(
    commands: Actions,
    tile: TilePanel,
    docks: Docks,
    use_scheme: Callable[[str], None],
    has_scheme: Callable[[str], bool],
) -> list[MenuItem]:
    def clear() -> None:
        board.cancel_drag()
        tile.clear()

    playback, editor, board = tile.playback, docks.source.editor, docks.structure.board
    to_findings = partial(docks.findings.reveal, docks.findings.text)

    def scheme(name: str) -> Command:
        title, use = name.title() or "As the System", partial(use_scheme, name)
        return Command(f"theme_{name or 'system'}", title, "", use, is_on=partial(has_scheme, name))

    def side(name: str, keys: str, area: Qt.DockWidgetArea) -> Command:
        toggle, is_on = partial(docks.toggle_side, area), partial(docks.shows_side, area)
        return Command(name, f"Panels on the {name.title()}", keys, toggle, is_on=is_on)

    panels = QMenu("&Panels", commands.parent)
    panels.addActions([dock.toggleViewAction() for dock in docks.all])
    return [
        *(
            Command(view, page.title, page.keys, partial(tile.show_view, view), page.about)
            for view, page in PAGES.items()
        ),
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
            docks.inspector.take_question,
            "Select an element, a lane or a dim",
        ),
        Command("clear", "Clear Selection", "Esc", clear),
        Command("play", "Play or Pause the Accesses", "Ctrl+Space", playback.toggle),
        Command("forward", "Next Access", "Ctrl+]", playback.step),
        Command("back", "Previous Access", "Ctrl+[", partial(playback.step, -1)),
        None,
        commands.fill(
            QMenu("Go to a Pa&nel", commands.parent),
            [
                Command(
                    "to_source", "Go to the Source", "Alt+1", partial(docks.source.reveal, editor)
                ),
                Command(
                    "to_chips", "Go to the Chips", "Alt+2", partial(docks.structure.reveal, board)
                ),
                Command("to_tile", "Go to the Tile", "Alt+3", tile.focus),
                Command(
                    "to_parameters", "Go to the Parameters", "Alt+4", docks.parameters.go_to_next
                ),
                Command("to_findings", "Go to the Findings", "Alt+5", to_findings),
            ],
        ),
        Command("wrap", "&Wrap Long Lines", "Alt+Z", editor.toggle_wrapping, is_on=editor.wraps),
        side("left", "F9", Qt.DockWidgetArea.LeftDockWidgetArea),
        side("right", "Shift+F9", Qt.DockWidgetArea.RightDockWidgetArea),
        commands.fill(panels, [None, Command("reset", "Reset Their Places", "", docks.reset)]),
        commands.fill(QMenu("&Theme", commands.parent), map(scheme, ("", *Scheme))),
    ]


def strip_commands(workspace: Workspace, strip: PathStrip) -> list[MenuItem]:
    on_path = partial(Command, needs=lambda: workspace.snapshot.data_path)
    return [
        None,
        on_path("next_stage", "Next Stage", "Alt+Right", partial(strip.step, 1)),
        on_path("previous_stage", "Previous Stage", "Alt+Left", partial(strip.step, -1)),
        on_path("to_stages", "Go to the Stages", "Alt+6", strip.focus),
        on_path("strip", "Show the Stages", "Alt+0", strip.toggle_fold, is_on=strip.is_open),
    ]


def layout_menu(workspace: Workspace, operations: LayoutMenu, docks: Docks) -> list[MenuItem]:
    run, tip = docks.structure.expand_layout, "Write a composed layout out as a plain encoding"
    expand = Command("expand", "E&xpand", "Ctrl+Shift+E", run, tip, workspace.has_layout)
    return [*operations.commands(), None, expand]


def analyse_menu(workspace: Workspace, dialogs: DialogOpener, docks: Docks) -> list[MenuItem]:
    def loads() -> bool:
        """Suggestions are ranked by how they use global memory."""
        stage = workspace.snapshot.stage
        return workspace.has_layout() and (stage is None or stage.role.in_global_memory)

    on_layout = partial(Command, needs=workspace.has_layout)
    return [
        Command(
            "analysis",
            "Show the &Analysis",
            "Ctrl+I",
            docks.analysis.reveal,
            "Coalescing, LDS, matrix operands and reductions",
        ),
        Command("suggest", "&Suggest…", "Ctrl+J", dialogs.suggest, "What to load instead", loads),
        on_layout(
            "compare", "&Compare…", "Ctrl+Shift+D", dialogs.compare, "Can this layout feed another?"
        ),
        on_layout(
            "swizzle",
            "Remove &LDS Conflicts",
            "Ctrl+B",
            docks.cures.reveal,
            "Show the cures: another load, a padding or an XOR swizzle",
        ),
        Command(
            "sweep",
            "S&weep…",
            "Ctrl+Shift+W",
            dialogs.sweep,
            "Which parameters break this policy?",
            lambda: workspace.snapshot.resolution.entry,
        ),
    ]


def gpu_menu(jobs: GpuJobs, dialogs: DialogOpener) -> list[MenuItem]:
    return [
        Command(
            "verify", "&Verify", "F5", jobs.verify, "Check placement with a kernel", jobs.can_run
        ),
        Command("measure", "&Measure", "F6", jobs.measure, "Measure bandwidth", jobs.can_measure),
        Command("lab", "Open the &Lab", "F8", dialogs.lab, "Placement, bandwidth and ISA in full"),
        Command(
            "cancel", "&Cancel", "Shift+F5", jobs.cancel, needs=lambda: jobs.running, waits=False
        ),
        None,
        Command(
            "real_ck",
            "Ask the &Real CK…",
            "F7",
            dialogs.real_ck,
            "Compile the layout or an expression against CK's headers",
        ),
    ]


def help_menu(commands: Actions, dialogs: DialogOpener, docks: Docks) -> list[MenuItem]:
    keys = {"Keys": commands.values(), "Keys on a chip": docks.structure.commands.values()}
    return [Command("help", "&How This Layout Works", "F1", partial(dialogs.help, keys))]
