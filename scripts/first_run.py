"""`make run`: opens the window, or without a display shows the same example in the terminal."""

import shlex
import subprocess
import sys
from pathlib import Path

from cktile_viz import display, gallery
from cktile_viz.pictures.views import PICTURES as HEATMAPS
from cktile_viz.pictures.views import View

VIEWS = (*HEATMAPS, View.LDS)  # those of a single layout
PICTURES = Path("build")


def cktile_viz(*arguments: str) -> int:
    print(f"\n$ cktile-viz {shlex.join(arguments)}", flush=True)
    return subprocess.run([sys.executable, "-m", "cktile_viz", *arguments], check=False).returncode


def main() -> int:
    file = sys.argv[1] if len(sys.argv) > 1 else gallery.PREFIX + gallery.FIRST
    if display.has_display():
        return cktile_viz(*sys.argv[1:2])  # without a file, the last tabs come back
    print("There is no display, so here is the same job in the terminal.")
    PICTURES.mkdir(exist_ok=True)
    steps = [
        ["inspect", file],
        *(["render", file, "--view", view, "-o", str(PICTURES / f"{view}.png")] for view in VIEWS),
        ["verify", file],
        ["export", file, "--format", "ck"],
    ]
    return max([cktile_viz(*step) for step in steps], key=abs)  # a crash gives a negative status


if __name__ == "__main__":
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        sys.exit(130)
