"""A worker whose `host` back end runs the kernels' code for gfx950, against `gfx950.h`."""

from pathlib import Path

from cktile_gpu import worker
from cktile_gpu.backends import host

if __name__ == "__main__":
    prelude = host.kernel_file("host_prelude.h").replace("launch_on_host", "launch_one_by_one")
    prelude += Path(__file__).with_suffix(".h").read_text()
    host.kernel_file = lambda _: prelude
    worker.serve()
