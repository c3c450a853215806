"""Offscreen tests never load Qt's X11 plugin, so this drives `make run`'s window under Xvfb."""

import os
import shutil
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager

import pytest

from cktile_viz import display
from cktile_viz.pictures.views import View
from tests.support import ROOT, needs_compiler, needs_qt

FIRST_RUN = [sys.executable, ROOT / "scripts/first_run.py"]
BARE = {
    k: v
    for k, v in os.environ.items()
    if k not in ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")
}
TOOLS = ("Xvfb", "openbox", "xdotool", "xclip")


@contextmanager
def running(command, **options):
    with subprocess.Popen(command, **options) as process:
        try:
            yield process
        finally:
            process.terminate()


@needs_qt
@pytest.mark.skipif(not all(map(shutil.which, TOOLS)), reason=f"needs {', '.join(TOOLS)}")
@pytest.mark.slow
def test_edit_kill_recover_copy_and_quit_in_a_real_window(monkeypatch, tmp_path):
    monkeypatch.delenv("QT_QPA_PLATFORM")
    if missing := display.missing_libraries(window=True):
        pytest.skip(f"needs {' '.join(missing)}")
    with ExitStack() as stack:
        command = ["Xvfb", "-displayfd", "1", "-screen", "0", "1400x900x24"]
        server = stack.enter_context(running(command, stdout=subprocess.PIPE, text=True))
        env = BARE | {"DISPLAY": f":{server.stdout.readline().strip()}"}
        env["XDG_CONFIG_HOME"] = str(tmp_path)
        stack.enter_context(running(["openbox"], env=env))
        killed = stack.enter_context(running([sys.executable, "-m", "cktile_viz"], env=env))

        def wait_for(words, *command):
            deadline = time.monotonic() + 30
            while (
                words not in (said := subprocess.run(command, env=env, capture_output=True)).stdout
            ):
                assert time.monotonic() < deadline, said
                time.sleep(0.1)

        def xdotool(*arguments):
            subprocess.run(["xdotool", *arguments], env=env, check=True)

        wait_for(b"GEMM A load", "xdotool", "getactivewindow", "getwindowname")
        xdotool("key", "ctrl+Home", "type", "#define kM 256\n")
        # Not the temporary file, which has the text before it is flushed and renamed.
        wait_for(b"kM 256", "grep", "-r", "--include=*.json", "define", tmp_path)
        killed.kill()
        killed.wait()
        window = stack.enter_context(running(FIRST_RUN, env=env))
        wait_for("load •".encode(), "xdotool", "getactivewindow", "getwindowname")
        xdotool("key", "ctrl+shift+c")
        wait_for(b"Tile 256 x 64", "xclip", "-selection", "clipboard", "-o")
        xdotool("key", "F5", "ctrl+q")
        wait_for(b"Unsaved", "xdotool", "getactivewindow", "getwindowname")
        xdotool("key", "alt+d")
        assert window.wait(30) == 0
        assert not list(tmp_path.glob("*/recovery/*"))


@needs_qt
@needs_compiler
def test_without_a_display_the_same_job_is_done_in_the_terminal(tmp_path):
    output = subprocess.check_output(FIRST_RUN, env=BARE, cwd=tmp_path, text=True)
    for words in (
        "64 × 64 fp16",
        "Placement verified",
        "using ATile = tile_distribution_encoding<",
    ):
        assert words in output
    pictures = sorted(path.name for path in (tmp_path / "build").iterdir())
    drawn = set(View) - {View.MULTIPLY, View.EXCHANGE, View.TENSOR}
    assert pictures == sorted(f"{view}.png" for view in drawn)
