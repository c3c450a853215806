"""The document: its model, its storage, and its resolution into layouts and findings."""

from cktile_engine.document.model import Choice, Document, Run, StageSettings, StageSpec
from cktile_engine.document.path_resolution import PathResolution, resolve_path
from cktile_engine.document.resolution import Resolution, resolve

__all__ = [
    "Choice",
    "Document",
    "PathResolution",
    "Resolution",
    "Run",
    "StageSettings",
    "StageSpec",
    "resolve",
    "resolve_path",
]
