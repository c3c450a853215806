"""The entry point of `cktile-viz`, which opens the window or runs a subcommand.

Imports are deferred until `main` runs, so that Ctrl+C during them prints no traceback and each
command loads only the modules that it needs.
"""

import gc
import os
import sys
from difflib import get_close_matches
from pathlib import Path
from pkgutil import resolve_name

from cktile_viz.cli.ending import Status, without_tracebacks

# Maps each command to its function, so that running one does not import the others.
_COMMANDS = {
    "open": "open_window",
    "list": "list_encodings",
    "inspect": "inspect",
    "path": "path",
    "capture": "capture",
    "render": "render",
    "export": "export",
    "transform": "transform",
    "suggest": "suggest_layouts",
    "solve": "solve",
    "swizzle": "swizzle",
    "compare": "compare",
    "sweep": "sweep",
    "verify": "verify",
    "bench": "bench",
    "calibrate": "calibrate",
    "compile": "compile_kernel",
    "evaluate": "evaluate",
    "gallery": "gallery",
    "catalogue": "catalogue",
    "doctor": "doctor",
    "setup": "setup",
    "desktop-entry": "desktop_entry",
}
_OWN_OPTIONS = ("-h", "--help", "--version", "--install-completion", "--show-completion")
_ASKS_FOR_COMPLETIONS = "_CKTILE_VIZ_COMPLETE"


def main(arguments: list[str] | None = None) -> None:
    gc.disable()  # startup allocates much and frees little; re-enabled before the command runs
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # numpy's threads would only slow the start
    with without_tracebacks():
        from cktile_engine.findings import InputError
        from cktile_gpu.errors import BackendMissing, GpuError

        try:
            _use_calibrations()
            _dispatch(sys.argv[1:] if arguments is None else arguments)
        except (InputError, GpuError) as failure:
            from cktile_viz.cli.output import plain, say

            say(plain("error: ", "bold red"), str(failure), stderr=True)
            if isinstance(failure, InputError):
                sys.exit(Status.USAGE)
            sys.exit(Status.MISSING if isinstance(failure, BackendMissing) else Status.FAILED)


def _use_calibrations() -> None:
    from cktile_engine.findings import InputError
    from cktile_viz.calibrations import use_kept

    try:
        use_kept()
    except InputError as failure:
        cure = "Calibrate again, or delete all calibrations with cktile-viz calibrate --forget."
        print(f"warning: a saved calibration was ignored: {failure}. {cure}", file=sys.stderr)


def _dispatch(arguments: list[str]) -> None:
    from cktile_viz import gallery
    from cktile_viz.launch import launch
    from cktile_viz.sources import open_document, split_line

    first, *others = arguments or [gallery.PREFIX + gallery.FIRST]
    if os.environ.get(_ASKS_FOR_COMPLETIONS):
        _complete()
    elif _is_meant_as_a_command(first):
        _run_command(arguments)
    elif others or first.startswith("-") or split_line(first)[1] is not None:
        _run_command(["open", *arguments])
    else:  # with nothing to parse, the window need not wait for the parser to load
        sys.exit(launch(open_document(first), first, is_asked_for=bool(arguments)))


def _is_meant_as_a_command(word: str) -> bool:
    is_misspelt = word.isalpha() and get_close_matches(word, _COMMANDS) and not Path(word).exists()
    return word in (*_COMMANDS, *_OWN_OPTIONS) or bool(is_misspelt)


def _complete() -> None:
    from cktile_viz.cli.completion import complete_after_a_colon

    if (names := complete_after_a_colon()) is None:
        _run_command([])
    else:
        print(*names, sep="\n")


def _run_command(arguments: list[str]) -> None:
    import typer

    from cktile_viz.cli.overview import overview

    names = [name for name in arguments[:1] if name in _COMMANDS]
    app = typer.Typer(
        callback=overview,
        add_completion=not names,
        pretty_exceptions_enable=False,
        rich_markup_mode="markdown",
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    for name in names or _COMMANDS:
        module = name.replace("-", "_")
        app.command(name)(resolve_name(f"{__name__}.commands.{module}:{_COMMANDS[name]}"))
    gc.set_threshold(20_000)  # parsing a large source creates millions of long-lived objects
    gc.enable()
    app(arguments, prog_name="cktile-viz")
