"""From a GEMM's data path to the one with the fewest conflicts that the cures can find."""

from cktile_engine.document import Document, resolve_path
from cktile_engine.editing.path_steps import tidied
from cktile_engine.search.document_cures import document_cures


def solved(document: Document) -> Document:
    """Every trip through LDS gets its best cure. The stage on show stays."""
    first = resolve_path(document)
    for name in [stage.name for stage in first.path if stage.role.writes_lds]:
        if cures := document_cures(document, name).cures:
            document = cures[0].document
    return tidied(document, first)
