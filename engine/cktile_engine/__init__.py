"""CK Tile's distributions and windows in numpy, and a reader for the C++ that describes them."""

from cktile_engine import ck
from cktile_engine.analysis.checks import check_layout
from cktile_engine.cpp.reader import read_source
from cktile_engine.document import Document, resolve
from cktile_engine.exports.ck import export_ck
from cktile_engine.findings import Finding, FindingWarning, InputError, Severity
from cktile_engine.layout import Layout, Settings
from cktile_engine.tile.distribution import TileDistribution
from cktile_engine.tile.encoding import Encoding
from cktile_engine.tile.traversal import Order
from cktile_engine.tile.validation import check_encoding

__all__ = [
    "Document",
    "Encoding",
    "Finding",
    "FindingWarning",
    "InputError",
    "Layout",
    "Order",
    "Settings",
    "Severity",
    "TileDistribution",
    "check_encoding",
    "check_layout",
    "ck",
    "export_ck",
    "read_source",
    "resolve",
]
