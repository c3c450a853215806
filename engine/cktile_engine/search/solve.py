"""Removes as many bank conflicts from a GEMM's data path as the cures can."""

from cktile_engine.document import Document, resolve_path
from cktile_engine.editing.path_steps import tidied
from cktile_engine.search.document_cures import document_cures


def with_conflicts_cured(document: Document) -> Document:
    """Apply the best cure to every trip through LDS, keeping the selected stage."""
    first = resolve_path(document)
    for name in [stage.name for stage in first.path if stage.role.writes_lds]:
        if cures := document_cures(document, name).cures:
            document = cures[0].document
    return tidied(document, first)
