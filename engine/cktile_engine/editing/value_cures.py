"""Cures that change a setting, a parameter or a word. `quick_fixes` keeps those that work."""

import re
from collections.abc import Iterator
from difflib import get_close_matches
from itertools import islice
from typing import Any

from msgspec.structs import replace

from cktile_engine.cpp.parameters import TILE_DTYPE
from cktile_engine.cpp.text.tokens import tokenize
from cktile_engine.document import Choice, Document, Resolution, resolve
from cktile_engine.document.model import parameter_text
from cktile_engine.document.type_parameters import named_dtype
from cktile_engine.editing.formulas import WAVE_SIZE
from cktile_engine.findings import Finding
from cktile_engine.hardware.dtypes import DTYPES_BY_SPELLING
from cktile_engine.hardware.targets import TARGETS, WIDEST_ACCESS_BYTES
from cktile_engine.layout import Layout

Cures = Iterator[tuple[str, Document]]
SHORT_SOURCE = 16_000  # characters; a longer one takes too long to read again for each proposal
_MOST_LITERALS = 4
_USUAL_TARGETS = {64: "gfx942", 32: "gfx1201"}


def value_cures(resolution: Resolution, finding: Finding) -> Cures:
    document, layout = resolution.document, resolution.layout
    match finding.code:
        case "unknown-type" | "bad-parameter" | "open-name":
            yield from _misspelt(resolution, finding)
        case "input":
            yield from _misspelt_setting(document)
        case "settings":
            plain = replace(document, settings=document.settings.without_tensor())
            yield "Reset the tensor and the LDS strides", plain
        case "dead-branch" if resolution.entry:
            movable = replace(document, encoding=Choice.of(resolution.entry))
            yield "Show the live branch", resolve(movable, resolution.reading).document
        case "type-differs":
            for each in resolution.parameters:
                if each.key and finding.message.startswith(f"{each.name} "):
                    if dtype := named_dtype(document.parameters[each.key]):
                        yield f"Change the tile's type to {dtype}", _with(document, dtype=dtype)
                    title = f"Let {each.name} follow the tile's type"
                    yield title, _with_parameter(document, each.key, TILE_DTYPE)
        case "wrong-target":
            yield "Switch to gfx1201", _with(document, target="gfx1201")
        case "lane-not-wave-size" if layout and len(document.source) <= SHORT_SOURCE:
            yield from _follow_wave_size(document, layout)
        case _ if layout:
            yield from _tensor_cures(document, layout, finding.code)


def _with(document: Document, **changes: Any) -> Document:
    return replace(document, settings=replace(document.settings, **changes))


def _with_parameter(document: Document, key: str, value: str) -> Document:
    return replace(document, parameters=document.parameters | {key: value})


def _misspelt(resolution: Resolution, finding: Finding) -> Cures:
    document, guess = resolution.document, re.fullmatch(r"Did you mean (\w+)\?", finding.fix or "")
    if guess is None:
        return
    if finding.code != "open-name":
        for key, value in document.parameters.items():
            if f" is {parameter_text(value).rpartition('::')[2].strip()}," in finding.message:
                yield f"Set {key} to {guess[1]}", _with_parameter(document, key, guess[1])
    elif finding.span and (word := re.match(r"\w+", document.source[slice(*finding.span)])):
        # Only as far as this encoding, since further on the name may mean something.
        start, source = finding.span.start, document.source
        end = max(finding.span.end, resolution.entry.statement.end if resolution.entry else 0)
        mended = source[:start] + re.sub(rf"\b{word[0]}\b", guess[1], source[start:end])
        yield f"Replace {word[0]} with {guess[1]}", replace(document, source=mended + source[end:])


def _misspelt_setting(document: Document) -> Cures:
    for name, known in (("dtype", DTYPES_BY_SPELLING), ("target", TARGETS)):
        if (given := getattr(document.settings, name)) not in known:
            for close in get_close_matches(given, known, 1):
                yield f"Set the {name} to {close}", _with(document, **{name: close})


def _follow_wave_size(document: Document, layout: Layout) -> Cures:
    lanes, source = layout.encoding.num_lanes, document.source
    if lanes not in _USUAL_TARGETS:
        return
    for key, value in document.parameters.items():
        if parameter_text(value) == str(lanes):
            yield f"Set {key} to {WAVE_SIZE}", _with_parameter(document, key, WAVE_SIZE)
    literals = (token.span for token in tokenize(source) if token.text == str(lanes))
    for span in islice(literals, _MOST_LITERALS):
        title = f"Write {WAVE_SIZE} for the {lanes} on line {span.line_in(source)}"
        yield (
            title,
            replace(document, source=source[: span.start] + WAVE_SIZE + source[span.end :]),
        )
    yield f"Switch to {_USUAL_TARGETS[lanes]}", _with(document, target=_USUAL_TARGETS[lanes])


def _tensor_cures(document: Document, layout: Layout, code: str) -> Cures:
    settings, tensor = document.settings, layout.tensor
    match code:
        case "vector-straddles-edge" | "false-alignment-guarantee" | "odd-vector":
            width = _true_vector(layout)
            yield f"Guarantee vectors of only {width}", _with(document, vector_length=width)
        case "false-stride-guarantee":
            yield "Guarantee the true stride", _with(document, vector_stride=None)
            yield from _contiguous_dims(document, layout)
        case "narrow-vector":
            if (settings.vector_length, settings.vector_stride) != (None, None):
                assumed = _with(document, vector_length=None, vector_stride=None)
                yield "Guarantee all that the tensor allows", assumed
            yield from _contiguous_dims(document, layout)
        case "window-overrun":
            yield "Pad the view to whole tiles", _with(document, pad=True)
            if (width := _true_vector(layout)) < layout.traversal.scalar_per_vector:
                title = f"Pad the view, and guarantee vectors of only {width}"
                yield title, _with(document, pad=True, vector_length=width)
            ends = zip(tensor.origin, tensor.lengths, layout.encoding.x_lengths, strict=True)
            inside = tuple(max(0, min(start, length - tile)) for start, length, tile in ends)
            yield "Move the window inside the tensor", _with(document, origin=inside)
        case "overlapping-strides":
            yield "Use packed strides", _with(document, strides=None)


def _true_vector(layout: Layout) -> int:
    """The widest power of two, within the present vector, that the tensor keeps aligned."""
    tensor, x = layout.tensor, layout.tensor.contiguous_dim
    facts = (tensor.lengths[x], tensor.origin[x], *tensor.other_strides)
    facts += (layout.traversal.scalar_per_vector, WIDEST_ACCESS_BYTES)
    return min(number & -number for number in facts if number)


def _contiguous_dims(document: Document, layout: Layout) -> Cures:
    settings = document.settings
    for x, stride in enumerate(layout.tensor.strides):
        # Strides that the user gave are facts about the tensor; others follow the choice.
        if x != layout.tensor.contiguous_dim and (settings.strides is None or stride == 1):
            yield f"Make X{x} the contiguous dim", _with(document, contiguous_dim=x)
