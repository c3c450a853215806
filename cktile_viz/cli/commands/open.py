"""`open`: opens the window, applying the layout options to FILE."""

import typer
from msgspec.structs import replace

from cktile_engine.document import Document
from cktile_viz import gallery
from cktile_viz.cli.loading import load_document
from cktile_viz.cli.options import File, LayoutOptions, with_layout_options
from cktile_viz.launch import launch
from cktile_viz.sources import open_document, split_line

_EXAMPLE = gallery.PREFIX + gallery.FIRST


@with_layout_options
def open_window(options: LayoutOptions, file: File = _EXAMPLE) -> None:
    """Open the window. This is also what `cktile-viz [FILE]` does."""
    name, line = split_line(file)
    if line is None:
        document = options.apply(open_document(name))
    else:
        document, _ = load_document(file, options)

    def with_options(other: Document) -> Document:
        return options.apply(other if line is None else replace(other, encoding=document.encoding))

    has_options = line is not None or options != LayoutOptions()
    is_asked_for = has_options or file != _EXAMPLE
    raise typer.Exit(
        launch(document, name, with_options if has_options else None, is_asked_for=is_asked_for)
    )
