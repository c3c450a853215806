"""Whether Qt can start here, found out without importing it: a missing library makes Qt abort.

Standard library only, because `make run` uses this before anything is installed.
"""

import ctypes
import os
import sys
from pathlib import Path

# What PySide6's wheels expect of the system, with Debian's package for each.
_TO_DRAW = {
    "libEGL.so.1": "libegl1",
    "libGL.so.1": "libgl1",
    "libdbus-1.so.3": "libdbus-1-3",
    "libfontconfig.so.1": "libfontconfig1",
    "libfreetype.so.6": "libfreetype6",
    "libglib-2.0.so.0": "libglib2.0-0",
    "libX11.so.6": "libx11-6",
    "libxkbcommon.so.0": "libxkbcommon0",
}
_TO_OPEN_A_WINDOW = {
    "libX11-xcb.so.1": "libx11-xcb1",
    "libxcb-cursor.so.0": "libxcb-cursor0",
    "libxcb-icccm.so.4": "libxcb-icccm4",
    "libxcb-image.so.0": "libxcb-image0",
    "libxcb-keysyms.so.1": "libxcb-keysyms1",
    "libxcb-randr.so.0": "libxcb-randr0",
    "libxcb-render-util.so.0": "libxcb-render-util0",
    "libxcb-shape.so.0": "libxcb-shape0",
    "libxcb-sync.so.1": "libxcb-sync1",
    "libxcb-xfixes.so.0": "libxcb-xfixes0",
    "libxcb-xkb.so.1": "libxcb-xkb1",
    "libxkbcommon-x11.so.0": "libxkbcommon-x11-0",
}
_FONT_FOLDERS = ("/usr/share/fonts", "/usr/local/share/fonts", "~/.local/share/fonts", "~/.fonts")


def has_display() -> bool:
    return sys.platform != "linux" or any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY")))


def missing_libraries(*, window: bool) -> list[str]:
    """The Debian packages that Qt needs in order to draw, or to open a window too."""
    if sys.platform != "linux":
        return []
    on_x11 = window and os.environ.get("QT_QPA_PLATFORM", "xcb") == "xcb"
    needed = _TO_DRAW | (_TO_OPEN_A_WINDOW if on_x11 else {})
    return [package for library, package in needed.items() if not _loads(library)]


def missing_fonts() -> list[str]:
    """Qt brings no fonts, and without one it draws boxes."""
    folders = (Path(folder).expanduser() for folder in _FONT_FOLDERS)
    has_one = sys.platform != "linux" or any(any(folder.rglob("*.[ot]t[fc]")) for folder in folders)
    return [] if has_one else ["fonts-dejavu-core"]


def install_command(packages: list[str]) -> str:
    return f"sudo apt-get update && sudo apt-get install {' '.join(packages)}"


def _loads(library: str) -> bool:
    try:
        ctypes.CDLL(library)
    except OSError:
        return False
    return True
