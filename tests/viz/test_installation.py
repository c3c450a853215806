"""What an installation offers besides its commands. `.ci/check_install` checks the wheel."""

import configparser
import os
import shlex
import shutil
import subprocess
import sys
import tomllib
from importlib.metadata import version
from pathlib import Path

import pytest

from tests.support import ROOT


def test_version(cli):
    assert cli("--version") == (0, f"cktile-viz {version('cktile-viz')}\n", "")


@pytest.mark.skipif(not shutil.which("bash"), reason="needs bash")
@pytest.mark.parametrize(
    ("words", "offered"),
    [
        ("sw", "swizzle sweep"),
        ("inspect --dt", "--dtype"),
        ("render a.hpp --view ow", "owner"),
        ("inspect gallery : mfma", "mfma-a mfma-b mfma-c"),
        ("inspect gallery:mfma-c", "gallery:mfma-c"),
        ("inspect my", ""),  # which leaves it to bash's own completion of paths
    ],
)
@pytest.mark.slow
def test_bash_completes(words, offered):
    script = f"""
eval "$(cktile-viz --show-completion)"
COMP_WORDS=(cktile-viz {words}) COMP_CWORD={len(words.split())}
_cktile_viz_completion cktile-viz
echo "${{COMPREPLY[@]}}"
"""
    env = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    assert subprocess.check_output(["bash", "-c", script], env=env, text=True) == f"{offered}\n"


def test_the_desktop_entry_starts_this_installation_and_can_be_removed(cli, monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))
    monkeypatch.setattr(sys, "executable", "/my envs/100%/bin/python")
    icon, file = map(Path, cli("desktop-entry", "--json").json["files"])
    parser = configparser.ConfigParser(interpolation=None)
    parser.read(file)
    entry = parser["Desktop Entry"]
    command = ["/my envs/100%%/bin/python", "-P", "-m", "cktile_viz", "open", "%f"]
    assert shlex.split(entry["Exec"]) == command
    assert (icon.stem, icon.read_text()[:4]) == (entry["Icon"], "<svg")
    assert cli("desktop-entry", "--remove").status == 0
    assert not (icon.exists() or file.exists())


def test_hip_python_is_required_only_where_it_has_wheels():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    needs = [*project["dependencies"], *project["optional-dependencies"]["isa"]]
    markers = {each.partition("; ")[2] for each in needs if each.startswith("hip-python")}
    assert markers == {"sys_platform == 'linux' and platform_machine == 'x86_64'"}


def test_the_commands_load_without_gpu_bindings_or_posix_only_names():
    code = """
import os, signal, sys
import asyncio, concurrent.futures, subprocess, uuid  # these choose by sys.platform
for name in ("rocm", "hip", "cuda", "fcntl", "resource", "pwd", "grp", "termios"):
    sys.modules[name] = None
del os.fork, os.killpg, os.setsid, signal.SIGKILL, signal.SIGHUP
from cktile_viz.cli import main
main(["--help"])
"""
    assert "desktop-entry" in subprocess.check_output([sys.executable, "-c", code], text=True)
