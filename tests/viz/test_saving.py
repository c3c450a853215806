"""A save that cannot finish leaves the document as it was."""

import subprocess
import sys

import pytest

from cktile_viz.sources import open_document

SAVER = """
import itertools, os, resource, signal, sys, time
from pathlib import Path
from cktile_engine.document import Document
from cktile_engine.document.storage import write_document
from cktile_viz.writing import write_atomically
path = Path(sys.argv[1])
def save(letter, length):
    return write_atomically(path, write_document(Document(letter * length)))
"""


def run_saver(code, path):
    return subprocess.check_output([sys.executable, "-c", SAVER + code, path], text=True)


@pytest.mark.parametrize("length", [2_000, 200_000])
def test_a_full_disk_keeps_the_old_document(tmp_path, length):
    code = f"""
save("a", 10)
resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))
print(save("b", {length}))
"""
    said = run_saver(code, path := tmp_path / "a.cktile")
    assert said == f"cannot write {path}: File too large\n"
    assert open_document(str(path)).source == "a" * 10
    assert list(tmp_path.iterdir()) == [path]


def test_a_kill_during_saves_leaves_one_whole_document(tmp_path):
    code = """
versions = [write_document(Document(letter * 300_000)) for letter in "ab"]
write_atomically(path, versions[0])
for turn in range(40):
    if (child := os.fork()) == 0:
        for data in itertools.cycle(versions):
            write_atomically(path, data)
    time.sleep(0.003 + turn / 2000)
    os.kill(child, signal.SIGKILL)
    os.waitpid(child, 0)
    print(versions.index(path.read_bytes()))
"""
    assert set(run_saver(code, tmp_path / "a.cktile").split()) == {"0", "1"}
