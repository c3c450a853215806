"""The document, its storage, and all that follows from it."""

from cktile_engine.document.model import Choice, Document, Run
from cktile_engine.document.resolution import Resolution, resolve

__all__ = ["Choice", "Document", "Resolution", "Run", "resolve"]
