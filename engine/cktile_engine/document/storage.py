"""Documents as bytes: reading C++, JSON and `.cktile` files, and writing the last."""

import codecs
import io
import re
import tomllib
from collections import Counter
from contextlib import suppress
from typing import IO, Any

import msgspec

from cktile_engine import limits
from cktile_engine.codegen.encoding import export_ck
from cktile_engine.cpp.parameters import encoding_from_json
from cktile_engine.cpp.reader import check_size
from cktile_engine.document import Document
from cktile_engine.document.model import JsonDocument
from cktile_engine.document.stages import as_path
from cktile_engine.findings import InputError
from cktile_engine.layout import Settings
from cktile_engine.wording import size

_LAYOUT_FORMAT, _PATH_FORMAT = 1, 2
_PATH_KEYS = {"sources", "stages", "stage", "capture"}
SUFFIX = ".cktile"
_UNSAVED = {"lds_from", "default_dtype", "role"}
_BLANK = f'format = {_LAYOUT_FORMAT}\nsource = ""\n'
_NEEDS_NO_QUOTES = r"true|false|0|-?[1-9][0-9]{0,17}"  # to C++, 010 is 8
_TOML_LINES = (r"^format *= *\d+ *(#.*)?$", r"""^source *= *['"]""")
# tomllib's time and memory grow steeply with a dotted key's parts and a number's digits.
_KEY_PART = r"""\.[ \t]*+(?:[\w-]++|"(?:\\.|[^"\\\n])*+"|'[^'\n]*+')[ \t]*+"""
_LONG_NUMBER = r"[=\[,\n][ \t]*+[+-]?[0-9][0-9a-fA-Fxo_.:+-]{1000}"
_DEEP_KEY = f"(?:{_KEY_PART}){{{limits.MAX_NESTING}}}"


class FormNotKept(InputError):
    """The document can be saved, but not with its original comments and key order."""


def read_document(file: IO[bytes], name: str = "") -> Document:
    """Read C++ text, a JSON object of the six encoding fields, or a `.cktile` document."""
    data = file.read(limits.MAX_SOURCE_BYTES + 1)
    check_size(len(data))
    if b"\0" in data:
        raise InputError("this is not UTF-8 text: it is binary, or saved as UTF-16")
    text = _text_of(data)
    # From a pipe, or as Notepad's .txt, it would pass for C++ and lose its settings.
    if name.lower().endswith(SUFFIX) or all(re.search(f"(?m){each}", text) for each in _TOML_LINES):
        return _from_toml(text)
    if name.lower().endswith(".json") or "".join(text[:200].split()).startswith('{"'):
        return JsonDocument(export_ck(encoding_from_json(text)))
    return Document(text, default_dtype=Settings().dtype)


def write_document(document: Document, original: bytes = b"") -> bytes:
    """`original` is the file that it was read from. If that was a document too, its comments, its
    order, its line ends and its spelling of every unchanged value are kept.
    """
    if document.lds_from:
        document = as_path(document)
    text = _text_of(original)
    try:
        old = _from_toml(text)
    except InputError:
        original, text, old = b"", _BLANK, Document("")
    text = _rewritten(text, old, _quoted_like(old, document))
    mark = codecs.BOM_UTF8 if original.startswith(codecs.BOM_UTF8) else b""
    line_ends = Counter(re.findall(rb"\r\n?|\n", original))
    line_end = max(line_ends, key=line_ends.__getitem__, default=b"\n")
    data = mark + text.encode().replace(b"\n", line_end)
    if len(data) > limits.MAX_SOURCE_BYTES:  # it would not open again
        what = "the document with its GPU runs" if document.runs else "the document"
        raise InputError(f"{what} is over the limit of {size(limits.MAX_SOURCE_BYTES)}")
    return data


def first_undecodable_line(data: bytes) -> int | None:
    """The first line that is not UTF-8. Saving would replace its bytes with U+FFFD for good."""
    try:
        data.decode()
    except UnicodeDecodeError as failure:
        return len(data[: failure.end].splitlines())
    return None


def _text_of(data: bytes) -> str:
    return io.TextIOWrapper(io.BytesIO(data), "utf-8-sig", errors="replace").read()


def _fields(document: Document) -> dict[str, Any]:
    """The document's fields, including defaults, so that an explicit default keeps its line."""
    settings = msgspec.structs.asdict(document.settings)
    fields = msgspec.structs.asdict(document) | {"settings": settings}
    fields |= {key: fields[key] or None for key in ("runs", *_PATH_KEYS)} | dict.fromkeys(_UNSAVED)
    is_path = any(fields[key] for key in _PATH_KEYS)
    fields["format"] = _PATH_FORMAT if is_path else _LAYOUT_FORMAT
    plain: dict[str, Any] = msgspec.json.decode(msgspec.json.encode(fields))
    return plain


def _quoted_like(old: Document, new: Document) -> Document:
    """Keep a number or a bool unquoted if it was before, although typed values arrive as text."""
    bare = {
        name: msgspec.json.decode(value)
        for name, value in new.parameters.items()
        if isinstance(old.parameters.get(name), int)
        if isinstance(value, str) and re.fullmatch(_NEEDS_NO_QUOTES, value)
    }
    return msgspec.structs.replace(new, parameters=new.parameters | bare)


def _rewritten(text: str, old: Document, new: Document) -> str:
    # Only a save needs tomlkit, which is slow to import.
    from tomlkit.exceptions import TOMLKitError

    from cktile_engine.document.toml_edits import edited

    # It stumbles over some tables whose keys are scattered, so what it writes is read back.
    with suppress(TOMLKitError, LookupError, InputError):
        result = edited(text, _fields(old), _fields(new))
        if text is _BLANK or _fields(_from_toml(result)) == _fields(new):
            return result
    raise FormNotKept("its comments and the order of its keys cannot be kept")


def _from_toml(text: str) -> Document:
    too_deep = InputError(f"nesting is over the limit of {limits.MAX_NESTING} levels")
    if re.search(_DEEP_KEY, text):
        raise too_deep
    if re.search(_LONG_NUMBER, text):
        raise InputError("a number is over the limit of 64 bits")
    try:
        fields = tomllib.loads(text)
        version = fields.pop("format", None)
        if version not in (_LAYOUT_FORMAT, _PATH_FORMAT) or version is True:
            found = "has no format line" if version is None else f"has format {version!r}"
            raise InputError(f"the document {found}; this version reads format = 1 and 2")
        for newer in fields.keys() & _PATH_KEYS if version == _LAYOUT_FORMAT else ():
            raise InputError(f"the key `{newer}` needs format = {_PATH_FORMAT}")
        for unsaved in fields.keys() & _UNSAVED:
            raise msgspec.ValidationError(f"Object contains unknown field `{unsaved}`")
        return _whole(msgspec.convert(fields, Document))
    except (tomllib.TOMLDecodeError, msgspec.ValidationError) as failure:
        raise InputError(f"not a valid {SUFFIX} document: {str(failure)[:300]}") from None
    except RecursionError:
        raise too_deep from None


def _whole(document: Document) -> Document:
    """Reject single-layout settings in a document with stages, which would ignore them."""
    if document.stages or document.stage is not None:
        document.spec()
        is_tensor_set = document.settings != document.settings.without_tensor()
        if document.encoding or document.lds or is_tensor_set:
            raise InputError(
                "with stages, the encoding, lds and tensor settings belong to each stage"
            )
    return document
