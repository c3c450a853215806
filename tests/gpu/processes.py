"""Finding what a worker has left behind, by the temporary folder that its processes inherit."""

import os
import time
from contextlib import suppress
from pathlib import Path

import pytest

needs_proc = pytest.mark.skipif(not Path("/proc/self/environ").exists(), reason="needs /proc")


def processes_under(folder):
    """Command lines by process id. A process that has ended shows no environment."""
    found = {}
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if f"\0TMPDIR={folder}".encode() in b"\0" + (process / "environ").read_bytes():
                found[int(process.name)] = (process / "cmdline").read_text().replace("\0", " ")
    return found


def leftovers(folder):
    return [*processes_under(folder).values(), *folder.iterdir()]


def wait_until(condition):
    """The limit only keeps a failure from hanging."""
    for _ in range(3000):
        if result := condition():
            return result
        time.sleep(0.02)
    return condition()


def assert_nothing_is_left(folder):
    wait_until(lambda: not leftovers(folder))
    assert leftovers(folder) == []


class Compiler:
    """For CXX: the system's compiler, unless it has been told to misbehave once."""

    def __init__(self, folder):
        self.path, self._once, self._note = folder / "cxx", folder / "once", folder / "pid"
        self.path.write_text(
            f'#!/bin/sh\n[ -e "{self._once}" ] && [ "$1" != --version ] || exec c++ "$@"\n'
            f'once=$(cat "{self._once}"); rm "{self._once}"; eval "$once"\n'
        )
        self.path.chmod(0o755)

    def next_time(self, script):
        self._once.write_text(script)

    def stall(self):
        self._note.write_text("")
        self.next_time(f'touch "$TMPDIR/half-built"; sleep 600 & echo $$ > "{self._note}"; wait')

    def wait_for_the_stall(self):
        """Gives the process that runs the job, which leads the compiler's group."""
        return os.getpgid(int(wait_until(self._note.read_text)))


def parent_of(pid):
    return int(Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[1])
