"""Opening the window. Qt is imported only once it is sure to start."""

import gc
import os

from cktile_engine.document import Document
from cktile_gpu.errors import BackendMissing
from cktile_viz import display
from cktile_viz.sources import WithOptions


def launch(
    document: Document,
    name: str,
    with_options: WithOptions | None = None,
    *,
    is_asked_for: bool = True,
) -> int:
    """Opens the window. `with_options` applies the command line to a restored document."""
    if not (display.has_display() or os.environ.get("QT_QPA_PLATFORM")):
        raise BackendMissing(
            "there is no display to open the window on; inspect, render and verify work without one"
        )
    require_qt(window=True)
    gc.disable()  # until the window is built
    from cktile_viz.qt.application import run_window

    return run_window(document, name, with_options, is_asked_for=is_asked_for)


def require_qt(*, window: bool) -> None:
    if missing := display.missing_libraries(window=window):
        raise BackendMissing(f"Qt lacks system libraries; run: {display.install_command(missing)}")
