"""`capture`: compiles a real kernel and extracts its data path."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any

import typer
from rich.console import Console

from cktile_engine.document import Document, PathResolution, resolve_path
from cktile_engine.document.storage import SUFFIX, write_document
from cktile_engine.findings import InputError, has_errors
from cktile_engine.hardware.targets import TARGETS, get_target
from cktile_engine.reports.kernel import capture_concerns
from cktile_engine.reports.paths import path_report, stageless_report
from cktile_engine.wording import listing
from cktile_gpu.messages import Toolchain
from cktile_viz import gallery
from cktile_viz.cli import job_options, output
from cktile_viz.cli.kernels import print_path
from cktile_viz.cli.options import Json
from cktile_viz.writing import write_atomically

_AMD_TARGETS = ", ".join(name for name, target in TARGETS.items() if target.is_amd)


def capture(
    file: Annotated[
        str,
        typer.Argument(
            metavar="FILE", help="C++ that launches a CK Tile kernel, or gallery:gemm-kernel."
        ),
    ],
    target: Annotated[
        str | None,
        typer.Option(help=f"{_AMD_TARGETS}.", show_default="from compile_commands.json, or gfx942"),
    ] = None,
    kernel: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="The kernel to report on, if the file has several."),
    ] = None,
    save_as: Annotated[
        Path | None,
        typer.Option(
            "--output",
            "-o",
            metavar="DOC.cktile",
            help="Also save the data path as a .cktile document.",
        ),
    ] = None,
    compile_commands: job_options.CompileCommands = None,
    includes: job_options.Includes = None,
    defines: job_options.Defines = None,
    ck_include: job_options.CkInclude = None,
    compiler: job_options.CompilerName = None,
    hip_include: job_options.HipInclude = None,
    remote: job_options.Host = None,
    remote_command: job_options.Command = None,
    as_json: Json = False,
) -> None:
    """Compile a real kernel, and report on every tile access in it. It needs no GPU."""
    # Any other suffix could overwrite a source file.
    if save_as and save_as.suffix.lower() != SUFFIX:
        raise InputError(f"a capture is saved as a {SUFFIX} document, not as {save_as}")
    if save_as and not save_as.absolute().parent.is_dir():
        raise InputError(f"cannot write {save_as}: its folder does not exist")
    if file.lower().endswith(SUFFIX):
        raise InputError(f"{file} is a document; see it with: cktile-viz path {file}")
    toolchain = Toolchain(ck_include, compiler, hip_include, tuple(includes or ()))
    source = gallery.source_of(file) if file.startswith(gallery.PREFIX) else file
    with (
        job_options.open_worker(remote, remote_command) as worker,
        Console(stderr=True).status("") as status,
    ):
        worker.on_progress = lambda _, words: status.update(output.plain(f"{words}…"))
        found = worker.capture(
            source,
            toolchain,
            target and get_target(target).name,
            defines=defines or (),
            compile_commands=compile_commands,
            on_command=lambda command: output.say(output.plain(command, "dim"), stderr=True),
        )
    documents = _chosen(found, kernel, file)
    if save_as:
        _save(documents, save_as)
    paths = {each.title: resolve_path(each) for each in documents if each.stages}
    if as_json:
        output.print_json(_report(documents, paths, file))
    else:
        for each in documents:
            if len(documents) > 1:
                output.say(output.plain(f"\n{each.title}", "bold underline"))
            _print(each, paths.get(each.title), file)
    output.finish(passed=not any(has_errors(each.findings) for each in paths.values()))


def _print(document: Document, resolved: PathResolution | None, file: str) -> None:
    if resolved:
        print_path(resolved, file)
        return
    unread = [each.finding for each in capture_concerns(document.capture)]
    output.say(f"{document.title} has no tile access{' that can be read' if unread else ''}.")
    output.print_findings(unread, file, None)


def _chosen(documents: Sequence[Document], name: str | None, file: str) -> Sequence[Document]:
    if name is None:
        return documents
    named = [each for each in documents if each.title == name]
    if found := named or [each for each in documents if name.lower() in each.title.lower()]:
        return found
    raise InputError(f"{file} has no kernel {name!r}; choose from {_titles(documents)}")


def _save(documents: Sequence[Document], path: Path) -> None:
    first, *others = [each for each in documents if each.stages] or documents
    if not first.stages:
        raise InputError(f"{first.title} has no tile access that can be read, so nothing is saved")
    if others:
        offered = _titles([first, *others])
        raise InputError(f"a document holds one kernel; choose {offered} with --kernel")
    if problem := write_atomically(path, write_document(first)):
        raise InputError(problem)


def _titles(documents: Sequence[Document]) -> str:
    return listing((repr(each.title) for each in documents), "or")


def _report(
    documents: Sequence[Document], paths: Mapping[str, PathResolution], file: str
) -> dict[str, Any]:
    kernels, findings = [], []
    for document in documents:
        resolved = paths.get(document.title)
        own = path_report(resolved, file) if resolved else stageless_report(document, file)
        kernels += own["kernels"]
        findings += [each | {"kernel": document.title} for each in own["findings"]]
    return {"kernels": kernels, "findings": findings}
