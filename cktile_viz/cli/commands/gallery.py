"""`gallery`: the example layouts."""

from cktile_viz.cli import output
from cktile_viz.cli.options import Json
from cktile_viz.gallery import PREFIX, gallery_document, gallery_names


def gallery(as_json: Json = False) -> None:
    """List the example layouts. Any command takes one as gallery:NAME."""
    documents = {name: gallery_document(name) for name in gallery_names()}
    if as_json:
        about = [{"name": n, "title": d.title, "about": d.about} for n, d in documents.items()]
        output.print_json({"names": list(documents), "layouts": about})
    else:
        output.print_rows((PREFIX + name, each.about) for name, each in documents.items())
