"""The window. Qt is imported nowhere else."""

import builtins

import PySide6.QtWidgets  # noqa: F401 (pyqtgraph takes the binding that is already loaded)

# For the sake of `from __feature__ import ...`, PySide would read the source of every later import.
builtins.__import__ = getattr(builtins, "__orig_import__", builtins.__import__)
