"""The window. Qt is imported nowhere else."""

import PySide6.QtWidgets  # noqa: F401 (pyqtgraph takes the binding that is already loaded)
