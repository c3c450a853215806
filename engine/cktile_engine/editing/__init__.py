"""Editing a layout by its structure, so that nobody has to count a major or a minor."""

from cktile_engine.editing.apply import Edited, NeedsExpansion, apply_edit, expand, is_editable
from cktile_engine.editing.draft import edited
from cktile_engine.editing.edits import (
    NEW_WAVE,
    Add,
    AddX,
    Edit,
    Merge,
    Move,
    Release,
    Remove,
    RemoveX,
    Rename,
    Resize,
    Row,
    RowKind,
    Split,
    describe_edit,
    dims_in,
    rows_of,
)

__all__ = [
    "NEW_WAVE",
    "Add",
    "AddX",
    "Edit",
    "Edited",
    "Merge",
    "Move",
    "NeedsExpansion",
    "Release",
    "Remove",
    "RemoveX",
    "Rename",
    "Resize",
    "Row",
    "RowKind",
    "Split",
    "apply_edit",
    "describe_edit",
    "dims_in",
    "edited",
    "expand",
    "is_editable",
    "rows_of",
]
