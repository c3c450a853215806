"""Converts a stage of a data path to a single-layout document, and merges edits back.

So whatever reads or edits a single layout works on a stage too. A stage that keeps its input's
encoding shows that one's text, and an edit to it goes to the stage that the encoding belongs to.
"""

from typing import Any

from msgspec.structs import asdict, replace

from cktile_engine.catalogue.warp_gemms import WarpGemm
from cktile_engine.cpp.parameters import TILE_DTYPE, read_warp_gemm
from cktile_engine.document.model import (
    MAIN_SOURCE,
    Document,
    StageSettings,
    StageSpec,
    Values,
    parameter_text,
)
from cktile_engine.findings import InputError
from cktile_engine.hardware.dtypes import get_dtype
from cktile_engine.hardware.targets import get_target
from cktile_engine.layout import Settings
from cktile_engine.path.stage import StageRole

_TENSOR_FIELDS = [name for name in StageSettings.__struct_fields__ if name != "dtype"]
_SHARED_FIELDS = ("title", "about", "runs")


def stage_document(document: Document, name: str) -> Document:
    spec, holder = document.spec(name), encoding_holder(document, name)
    text, parameters = document.text(holder.source), document.parameters | holder.parameters
    settings = _settings(document, spec)
    values = parameters
    if (uncast := _dtype(document, holder)) != settings.dtype:  # a cast moves no element
        values = {key: uncast if value == TILE_DTYPE else value for key, value in values.items()}
    plain = Document(text, values, settings, holder.encoding, spec.lds, role=spec.role)
    if spec.lds:
        of_lds = document.text(lds_source(document, name)), parameters | spec.parameters
        if of_lds != (text, values):
            plain = replace(plain, lds_from=Document(*of_lds, settings.without_tensor()))
    return replace(plain, **{field: getattr(document, field) for field in _SHARED_FIELDS})


def with_stage_edited(document: Document, name: str, edited: Document) -> Document:
    """Merge an edited stage document back, applying each change to the stage that owns it."""
    plain, holder = stage_document(document, name), encoding_holder(document, name)
    document = replace(document, **{field: getattr(edited, field) for field in _SHARED_FIELDS})
    document = document.with_text(holder.source, edited.source)
    document = document.with_stage(holder.name, encoding=edited.encoding)
    if edited.lds_from and plain.lds_from and edited.lds_from.source != plain.lds_from.source:
        document = document.with_text(lds_source(document, name), edited.lds_from.source)
    if (edited.lds, edited.lds_from) != (plain.lds, plain.lds_from):
        elsewhere = document.spec(name).lds_source if edited.lds and edited.lds_from else None
        document = document.with_stage(name, lds=edited.lds, lds_source=elsewhere)
    for key in plain.parameters | edited.parameters:
        value = edited.parameters.get(key)
        if repr(value) != repr(plain.parameters.get(key)):  # to Python, true is 1
            document = with_own_or_shared(document, name, key, value)
    changed = asdict(edited.settings).items() - asdict(plain.settings).items()
    return _with_settings(document, name, dict(changed))


def with_own_or_shared(
    document: Document, name: str, key: str, value: str | int | bool | None
) -> Document:
    """Set a parameter for all stages, or only for this one if it overrides it. None unsets it."""
    for spec in (document.spec(name), encoding_holder(document, name)):
        if key in spec.parameters:
            own = with_value(spec.parameters, key, value)
            return document.with_stage(spec.name, parameters=own)
    return replace(document, parameters=with_value(document.parameters, key, value))


def as_path(document: Document) -> Document:
    """Convert a single layout to a path: a global load, plus an LDS write if it has a buffer."""
    if document.stages:
        return document
    tensor = {field: getattr(document.settings, field) for field in _TENSOR_FIELDS}
    strides = tensor.pop("lds_strides")
    load = StageSpec(
        "load", StageRole.GLOBAL_LOAD, encoding=document.encoding, settings=StageSettings(**tensor)
    )
    path = Document(
        document.source,
        document.parameters,
        document.settings.without_tensor(),
        sources=document.sources,
        stages=(load,),
        **{field: getattr(document, field) for field in _SHARED_FIELDS},
    )
    if not (document.lds or strides):
        return path
    write = StageSpec("write", StageRole.LDS_WRITE, (load.name,), lds=document.lds)
    write = replace(write, settings=StageSettings(lds_strides=strides))
    if holder := document.lds_from:
        path, source = with_source(path, holder.source, "lds")
        write = replace(write, lds_source=source, parameters=own_values(path, holder.parameters))
    return replace(path, stages=(load, write))


def with_source(document: Document, text: str, name: str) -> tuple[Document, str]:
    """The document with that text among its sources, and the name that the text has there."""
    for known in (MAIN_SOURCE, *document.sources):
        if document.text(known) == text:
            return document, known
    name = unused_name(name, [MAIN_SOURCE, *document.sources])
    return document.with_text(name, text), name


def own_values(document: Document, values: Values) -> Values:
    """The parameter values that a stage must store because the document's differ or are unset."""
    shared = {key: parameter_text(value) for key, value in document.parameters.items()}
    return {key: value for key, value in values.items() if shared.get(key) != parameter_text(value)}


def unused_name(wanted: str, taken: list[str]) -> str:
    numbered = (f"{wanted} {number}" for number in range(2, len(taken) + 2))
    return next(name for name in (wanted, *numbered) if name not in taken)


def encoding_holder(document: Document, name: str) -> StageSpec:
    """The stage itself, or the earlier one whose encoding it keeps."""
    spec = document.spec(name)
    keeps = spec.encoding is None and spec.role is not StageRole.MULTIPLY
    before = _input_of(document, spec) if keeps else None
    return encoding_holder(document, before.name) if before else spec


def lds_source(document: Document, name: str) -> str:
    """The name of the text in which the stage's descriptor is chosen."""
    own = document.spec(name).lds_source
    return encoding_holder(document, name).source if own is None else own


def warp_gemm_of(document: Document, spec: StageSpec) -> WarpGemm | None:
    if spec.warp_gemm is None:
        return None
    text = (document.parameters | spec.parameters).get(spec.warp_gemm, spec.warp_gemm)
    target, dtype = get_target(document.settings.target), get_dtype(document.settings.dtype)
    return read_warp_gemm(parameter_text(text), target, dtype)


def _input_of(document: Document, spec: StageSpec) -> StageSpec | None:
    earlier = document.stages[: document.stages.index(spec)]
    wanted = spec.inputs[0] if spec.inputs and spec.role.num_inputs else None
    return next((each for each in earlier if each.name == wanted), None)


def _dtype_holder(document: Document, spec: StageSpec) -> StageSpec | None:
    """The stage that decides this one's type. None if the document does."""
    if spec.settings.dtype or spec.role is StageRole.MULTIPLY:
        return spec
    before = _input_of(document, spec)
    is_cast = before is None or before.role is StageRole.MULTIPLY
    return None if is_cast or before is None else _dtype_holder(document, before)


def _dtype(document: Document, spec: StageSpec) -> str:
    if (holder := _dtype_holder(document, spec)) is None:
        return document.settings.dtype
    try:
        gemm = None if holder.settings.dtype else warp_gemm_of(document, holder)
    except InputError:
        gemm = None  # resolving the path reports it
    return holder.settings.dtype or (gemm.types[2] if gemm else "fp32")


def _settings(document: Document, spec: StageSpec) -> Settings:
    own = asdict(spec.settings) | {"dtype": _dtype(document, spec)}
    if spec.role is StageRole.LDS_WRITE and spec.settings.contiguous_dim is None:
        # A buffer without a descriptor is packed as the tensor is.
        own["contiguous_dim"] = encoding_holder(document, spec.name).settings.contiguous_dim
    return replace(document.settings, **own)


def _with_settings(document: Document, name: str, changes: dict[str, Any]) -> Document:
    of_stage = {field: changes.pop(field) for field in _TENSOR_FIELDS if field in changes}
    document = document.with_stage(name, settings=replace(document.spec(name).settings, **of_stage))
    if "dtype" in changes and (holder := _dtype_holder(document, document.spec(name))):
        typed = replace(holder.settings, dtype=changes.pop("dtype"))
        document = document.with_stage(holder.name, settings=typed)
    return document.with_settings(**changes)


def with_value(values: Values, key: str, value: str | int | bool | None) -> Values:
    return {k: v for k, v in values.items() if k != key} if value is None else values | {key: value}
