"""CK Tile's distributions and windows in numpy, and a reader for the C++ that describes them."""

import importlib
from types import ModuleType

from cktile_engine.analysis.checks import check_layout
from cktile_engine.codegen.encoding import export_ck
from cktile_engine.cpp.reader import read_source
from cktile_engine.document import Document, resolve, resolve_path
from cktile_engine.findings import Finding, FindingWarning, InputError, Severity
from cktile_engine.layout import Layout, Settings
from cktile_engine.path.data_path import DataPath
from cktile_engine.path.stage import Stage, StageRole
from cktile_engine.tile.distribution import TileDistribution
from cktile_engine.tile.encoding import Encoding
from cktile_engine.tile.traversal import Order
from cktile_engine.tile.validation import check_encoding

__all__ = [
    "DataPath",
    "Document",
    "Encoding",
    "Finding",
    "FindingWarning",
    "InputError",
    "Layout",
    "Order",
    "Settings",
    "Severity",
    "Stage",
    "StageRole",
    "TileDistribution",
    "advice",
    "check_encoding",
    "check_layout",
    "ck",
    "export_ck",
    "read_source",
    "resolve",
    "resolve_path",
]


def __getattr__(name: str) -> ModuleType:
    """Import `ck` and `advice` on first use, so that the GUI does not pay for them at start-up."""
    if name not in ("advice", "ck"):
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return importlib.import_module(f"{__name__}.{name}")
