"""`catalogue`: the warp GEMMs that are known by name."""

from cktile_engine.catalogue.warp_gemms import WARP_GEMM_NAMES
from cktile_viz.cli import output
from cktile_viz.cli.options import Json


def catalogue(as_json: Json = False) -> None:
    """List the warp GEMMs that you can refer to by name, in a source or with --set."""
    if as_json:
        output.print_json({"warp_gemms": WARP_GEMM_NAMES})
    else:
        output.say("\n".join(WARP_GEMM_NAMES))
