"""`setup`: a compiler and CK, for a machine without ROCm."""

from cktile_gpu.real_ck.fetch import fetch_what_is_missing
from cktile_viz.cli import output


def setup() -> None:
    """Fetch what capture needs and this machine lacks: clang, CK's headers and HIP's."""
    for line in fetch_what_is_missing():
        output.say(line)
    output.say("Now try: cktile-viz capture gallery:gemm-kernel")
