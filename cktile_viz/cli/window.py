"""Opening the window. Qt is imported only once it is sure to start."""

import gc
import os

import typer

from cktile_gpu.errors import BackendMissing
from cktile_viz import display, gallery
from cktile_viz.cli.loading import load_document
from cktile_viz.cli.options import File, LayoutOptions, with_layout_options
from cktile_viz.sources import open_document, path_of, split_line


@with_layout_options
def open_window(options: LayoutOptions, file: File = gallery.PREFIX + gallery.FIRST) -> None:
    """Open the window. This is also what `cktile-viz [FILE]` does."""
    name, line = split_line(file)
    document = load_document(file, options)[0] if line else options.apply(open_document(name))
    if not (display.has_display() or os.environ.get("QT_QPA_PLATFORM")):
        raise BackendMissing(
            "there is no display to open the window on; inspect, render and verify work without one"
        )
    require_qt(window=True)
    gc.disable()  # starting makes many objects and no garbage; the window turns it on again
    from cktile_viz.qt.application import run_window

    raise typer.Exit(run_window(document, path_of(name)))


def require_qt(*, window: bool) -> None:
    if missing := display.missing_libraries(window=window):
        raise BackendMissing(f"Qt lacks system libraries; run: {display.install_command(missing)}")
