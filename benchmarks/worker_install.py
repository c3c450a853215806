"""Installs the worker with an old Python, as `setup --remote` does in one of ROCm's images.

Usage: python -m benchmarks.worker_install PYTHON, where PYTHON is a 3.10 that has pip. It downloads
the worker's dependencies, and installs into a temporary folder.
"""

import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

from cktile_engine import Encoding, Layout
from cktile_gpu import Worker
from cktile_gpu.remote_setup import installer_script


def main(old_python: str) -> None:
    with TemporaryDirectory() as folder:
        subprocess.run([old_python, "-m", "venv", folder], check=True)
        environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
        environment["XDG_DATA_HOME"], start = folder, perf_counter()
        python = Path(folder, "bin/python")
        script = installer_script()
        printed = subprocess.check_output([python, "-"], input=script, env=environment, text=True)
        seconds = perf_counter() - start
        with Worker([printed.split()[-1]]) as worker:
            report = worker.verify(Layout(Encoding([], [[64, 8]], [[1]], [[0]], [1], [1])), "host")
        print(Path(printed.split()[-1]).read_text())
        print(f"Installed in {seconds:.0f} s. A known layout passes: {report.passed}")


if __name__ == "__main__":
    main(*sys.argv[1:])
