"""CK Tile's distributions and windows in numpy, and a reader for the C++ that describes them."""

from cktile_engine.analysis.checks import check_layout
from cktile_engine.cpp.reader import read_source
from cktile_engine.document import Document, resolve
from cktile_engine.exports.ck import export_ck
from cktile_engine.findings import Finding, InputError, Severity
from cktile_engine.layout import Layout, Settings
from cktile_engine.tile.descriptor import (
    make_naive_tensor_descriptor,
    make_naive_tensor_descriptor_packed,
    transpose_tensor_descriptor,
)
from cktile_engine.tile.distribution import TileDistribution
from cktile_engine.tile.encoding import Encoding
from cktile_engine.tile.traversal import Order
from cktile_engine.tile.validation import check_encoding
from cktile_engine.tile.window import TileWindow

__all__ = [
    "Document",
    "Encoding",
    "Finding",
    "InputError",
    "Layout",
    "Order",
    "Settings",
    "Severity",
    "TileDistribution",
    "TileWindow",
    "check_encoding",
    "check_layout",
    "export_ck",
    "make_naive_tensor_descriptor",
    "make_naive_tensor_descriptor_packed",
    "read_source",
    "resolve",
    "transpose_tensor_descriptor",
]
