"""`gallery`: the example layouts and data paths."""

from typing import Annotated

import typer

from cktile_viz.cli import output
from cktile_viz.cli.options import Json
from cktile_viz.gallery import PREFIX, gallery_document, gallery_names, source_of


def gallery(
    source: Annotated[
        str | None,
        typer.Option(
            metavar="NAME", help="Print the C++ source that a gallery kernel was captured from."
        ),
    ] = None,
    as_json: Json = False,
) -> None:
    """List the example layouts, data paths and kernels. Any command takes one as gallery:NAME."""
    if source is not None:
        print(source_of(source).read_text("utf-8"), end="")
        return
    documents = {name: gallery_document(name) for name in gallery_names()}
    if as_json:
        about = [
            {
                "name": name,
                "title": each.title,
                "about": each.about,
                "kind": "path" if each.stages else "layout",
                "stages": [spec.name for spec in each.stages],
            }
            for name, each in documents.items()
        ]
        output.print_json({"names": list(documents), "layouts": about})
    else:
        output.print_rows((PREFIX + name, each.about) for name, each in documents.items())
