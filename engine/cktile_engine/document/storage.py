"""Documents as bytes: reading C++, JSON and `.cktile` files, and writing the last."""

import io
import re
import tomllib
from typing import IO

import msgspec
import tomli_w

from cktile_engine import limits
from cktile_engine.codegen.encoding import export_ck
from cktile_engine.cpp.parameters import encoding_from_json
from cktile_engine.cpp.reader import check_size
from cktile_engine.document import Document
from cktile_engine.document.model import JsonDocument
from cktile_engine.findings import InputError

FORMAT = 1
SUFFIX = ".cktile"
_TOML_LINES = (r"^format *= *\d+ *(#.*)?$", r"""^source *= *['"]""")
# tomllib's time and memory grow steeply with a dotted key's parts and a number's digits.
_KEY_PART = r"""\.[ \t]*+(?:[\w-]++|"(?:\\.|[^"\\\n])*+"|'[^'\n]*+')[ \t]*+"""
_LONG_NUMBER = r"[=\[,\n][ \t]*+[+-]?[0-9][0-9a-fA-Fxo_.:+-]{1000}"
_DEEP_KEY = f"(?:{_KEY_PART}){{{limits.MAX_NESTING}}}"


def read_document(file: IO[bytes], name: str = "") -> Document:
    """C++ text, a JSON object of the six fields, or a `.cktile` document."""
    data = file.read(limits.MAX_SOURCE_BYTES + 1)
    check_size(len(data))
    if b"\0" in data:
        raise InputError("this is not UTF-8 text: it is binary, or saved as UTF-16")
    text = io.TextIOWrapper(io.BytesIO(data), "utf-8-sig", errors="replace").read()
    # From a pipe, or as Notepad's .txt, it would pass for C++ and lose its settings.
    if name.lower().endswith(SUFFIX) or all(re.search(f"(?m){each}", text) for each in _TOML_LINES):
        return _from_toml(text)
    if name.lower().endswith(".json") or "".join(text[:200].split()).startswith('{"'):
        return JsonDocument(export_ck(encoding_from_json(text)))
    return Document(text)


def write_document(document: Document) -> bytes:
    if document.lds_from:
        raise InputError(f"a {SUFFIX} document cannot hold an LDS descriptor from another file")
    fields = {name: value for name, value in msgspec.to_builtins(document).items() if value}
    fields = {"format": FORMAT, "source": document.source} | fields
    data = tomli_w.dumps(fields, multiline_strings=True).encode()
    check_size(len(data))  # or it would not open again
    return data


def _from_toml(text: str) -> Document:
    too_deep = InputError(f"nesting is over the limit of {limits.MAX_NESTING} levels")
    if re.search(_DEEP_KEY, text):
        raise too_deep
    if re.search(_LONG_NUMBER, text):
        raise InputError("a number is over the limit of 64 bits")
    try:
        fields = tomllib.loads(text)
        version = fields.pop("format", None)
        if version != FORMAT or version is True:
            found = "has no format line" if version is None else f"has format {version!r}"
            raise InputError(f"the document {found}; this version reads format = {FORMAT}")
        if "lds_from" in fields:  # only a flag sets it
            raise msgspec.ValidationError("Object contains unknown field `lds_from`")
        return msgspec.convert(fields, Document)
    except (tomllib.TOMLDecodeError, msgspec.ValidationError) as failure:
        raise InputError(f"not a valid {SUFFIX} document: {str(failure)[:300]}") from None
    except RecursionError:
        raise too_deep from None
