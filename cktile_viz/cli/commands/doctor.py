"""`doctor`: tries each feature on this machine or a remote one, and says how to fix failures."""

from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from cktile_engine.document import resolve
from cktile_engine.layout import Layout, Settings
from cktile_engine.tile.encoding import Encoding
from cktile_gpu.client import Worker
from cktile_gpu.errors import BackendMissing, GpuError
from cktile_gpu.messages import Toolchain
from cktile_gpu.protocol import PROTOCOL
from cktile_gpu.reports import BackendName
from cktile_viz import display, gallery
from cktile_viz.cli import job_options, output
from cktile_viz.cli.checks import Check, attempt
from cktile_viz.cli.job_options import Command, Host, open_worker
from cktile_viz.cli.options import Json

_SMALLEST_KERNEL = """#include "ck_tile/core.hpp"
using namespace ck_tile;
__global__ void twice(float* data) {
    using Row = tile_distribution_encoding<sequence<>, tuple<sequence<64, 4>>,
        tuple<sequence<1>>, tuple<sequence<0>>, sequence<1>, sequence<1>>;
    constexpr auto lengths = make_tuple(number<256>{});
    auto view = make_naive_tensor_view<address_space_enum::global>(
        data, make_tuple(256), make_tuple(1), number<4>{}, number<1>{});
    auto window = make_tile_window(view, lengths, {0}, make_static_tile_distribution(Row{}));
    store_tile(window, tile_elementwise_in([](float x) { return 2 * x; }, load_tile(window)));
}
"""


def doctor(
    ck_include: job_options.CkInclude = None,
    compiler: job_options.CompilerName = None,
    hip_include: job_options.HipInclude = None,
    remote: Host = None,
    remote_command: Command = None,
    as_json: Json = False,
) -> None:
    """Check which features work on this machine or a remote one, and how to enable the rest."""
    toolchain = Toolchain(ck_include, compiler, hip_include)
    with open_worker(remote, remote_command) as worker:
        if remote:
            worker.start()  # every check needs the worker, so fail here if it cannot start
            checks = [
                Check(
                    "remote",
                    True,
                    f"{remote} has a worker that speaks protocol {PROTOCOL}, as this machine does",
                )
            ]
        else:
            checks = [
                attempt("window", partial(_draw, window=True)),
                attempt("render", partial(_draw, window=False)),
            ]
        backends = [
            attempt(name, partial(_run_on, worker, name))
            for name in (BackendName.HIP, BackendName.CUDA, BackendName.HOST)
        ]
        checks += [
            *backends,
            attempt("compile for AMD", partial(_compile, worker, "gfx942", compiler)),
            attempt("compile for NVIDIA", partial(_compile, worker, "sm_90", None)),
            attempt("ck", partial(_judge, worker, toolchain)),
            attempt("capture", partial(_capture, worker, toolchain)),
        ]
    auto = next((check.name for check in backends if check.ok), None)
    if as_json:
        output.print_json({"auto": auto, "checks": [check._asdict() for check in checks]})
        return
    output.print_rows((name, "yes" if ok else "no", detail) for name, ok, detail in checks)
    where = f"on {remote}" if remote else "here"
    output.say(f"\n--backend auto uses {auto}." if auto else f"\nNo back end works {where}.")


def _draw(*, window: bool) -> str:
    if missing := display.missing_libraries(window=window) + display.missing_fonts():
        raise BackendMissing(f"run: {display.install_command(missing)}")
    if window and not display.has_display():
        raise BackendMissing("there is no display; log in with ssh -X, or use render")
    return "Qt has its system libraries and a font"


def _example(target: str) -> Layout:
    layout = resolve(gallery.gallery_document(gallery.FIRST)).layout
    assert layout is not None
    return Layout(layout.encoding, Settings(target=target))


def _run_on(worker: Worker, backend: BackendName) -> str:
    report = worker.verify(_example("gfx942"), backend)
    if not report.passed:
        raise GpuError(f"{report.device} gave a wrong result for a known layout")
    return f"verified a layout on {report.device}"


def _compile(worker: Worker, target: str, compiler: str | None) -> str:
    report = worker.compile(_example(target), compiler=compiler)
    return f"built a kernel for {target} with {report.compiler}"


def _capture(worker: Worker, toolchain: Toolchain) -> str:
    with TemporaryDirectory() as folder:
        (source := Path(folder, "doctor.cpp")).write_text(_SMALLEST_KERNEL)
        (document,) = worker.capture(source, toolchain)
    found = document.capture
    assert found
    if [spec.role for spec in document.stages] != ["global-load", "global-store"]:
        raise GpuError(f"a known kernel was captured incorrectly with {found.compiler}")
    return f"captured a kernel's data path with {found.compiler}"


def _judge(worker: Worker, toolchain: Toolchain) -> str:
    # With two rows of two accesses each, snake and row-major order differ.
    encoding = Encoding([], [[2, 64], [2, 8]], [[1]], [[1]], [1, 2, 2], [0, 0, 1])
    report = worker.judge(Layout(encoding), toolchain)
    if not (report.passed and report.window):
        reason = report.error or report.examples[0]
        raise GpuError(f"the CK in {report.ck_include} fails on a known layout: {reason}")
    return (
        f"compiled a layout with {report.compiler} against {report.ck_include}, "
        f"whose access order is {report.window.order}"
    )
