"""Building a data path step by step. Each step takes a document and gives another.

A step starts from the stage on show, and leaves the stage that it made on show. A single layout
is taken for a global load.

>>> from cktile_engine.editing.starters import new_layout
>>> tile = new_layout([128, 32], "fp16", 256, "gfx942")
>>> read = read_back(tile, Operand("A", "WarpGemmMfmaF16F16F32M32N32K16", (2, 2)))
>>> path = resolve_path(store(multiply(read, other=64), through_lds=True)).path
>>> path["multiply"].layout.encoding.x_lengths, len(path), path.verdict.value
((128, 64), 11, 'same')
"""

import re
from collections.abc import Iterator, Sequence
from enum import Enum, auto
from itertools import count
from typing import NamedTuple

from msgspec.structs import replace

from cktile_engine import limits
from cktile_engine.catalogue.warp_gemms import WARP_GEMM_NAMES, Family
from cktile_engine.cpp.parameters import TILE_DTYPE, normal_name
from cktile_engine.cpp.reader import Entry
from cktile_engine.document import (
    Choice,
    Document,
    PathResolution,
    StageSettings,
    StageSpec,
    resolve,
    resolve_path,
)
from cktile_engine.document.model import MAIN_SOURCE, Values, parameter_text
from cktile_engine.document.resolution import candidates
from cktile_engine.document.stages import (
    encoding_holder,
    lds_source,
    own_values,
    stage_document,
    unused_name,
    with_source,
    with_value,
)
from cktile_engine.editing import path_texts as texts
from cktile_engine.editing.additions import first_unused, placed_beside
from cktile_engine.editing.gemm_operands import with_operand, with_scales
from cktile_engine.editing.gemm_path import epilogue_stages
from cktile_engine.editing.path_fitting import (
    Waves,
    block_waves,
    free_names,
    likely_warp_gemm,
    named_grid,
    tile_formulas,
    warp_gemm_in,
    waves_of,
    whole_stage,
)
from cktile_engine.editing.path_texts import Axis
from cktile_engine.findings import InputError
from cktile_engine.hardware.transposing_reads import transposing_read_of
from cktile_engine.path.multiply import instruction_of
from cktile_engine.path.stage import StageRole
from cktile_engine.tile.descriptor import transpose_tensor_descriptor
from cktile_engine.wording import a_or_an


class Generated(Enum):
    ROWS = auto()  # a layout whose lanes take neighbouring vectors, as a global store wants
    XOR = auto()  # a buffer with an XOR swizzle


class Operand(NamedTuple):
    """A layout that is generated for the tile at hand."""

    which: str  # "A" or "B"
    warp_gemm: str
    waves: tuple[int, int]  # along M and along N


class Borrowed(NamedTuple):
    """The `encoding` or the `lds` that a single layout's document has chosen."""

    document: Document
    name: str = ""  # for its text among the path's
    shares_values: bool = True  # or else its own values win over the path's of the same name


class Turn(Enum):
    """How a read transposes the tile."""

    NONE = auto()
    VIEW = auto()  # through a transposed descriptor
    INSTRUCTION = auto()  # `load_tile_transpose`


NewLayout = Operand | Borrowed | Generated | None  # None keeps the layout of the stage before
NewBuffer = Borrowed | Generated | None  # None is packed, or for a read, as it is written

_STEP = re.compile(r"(^| )(load|write|read|slice|registers|shuffle|store|multiply)( \d+)?$")
_TYPED: Values = {"DataType": TILE_DTYPE}
_ACCESS_COUNTS = {2: "Double", 4: "Quad"}


def write_to_lds(document: Document, buffer: NewBuffer = None, *, direct: bool = False) -> Document:
    """Add an LDS write. With `direct`, the selected global load goes straight to LDS instead."""
    is_single = not document.stages
    found, spec = _start(replace(document, lds=None, lds_from=None) if is_single else document)
    _require_registers(spec)
    path = found.document
    if is_single and len(path.stages) > 1:  # its LDS strides have become a write already
        write, path = path.stages[1], replace(path, stages=path.stages[:1])
    else:
        write = StageSpec(_name(path, spec, "write"), StageRole.LDS_WRITE, (spec.name,))
    if not direct:
        return _with_buffer(_with_stages(path, write), buffer)
    if spec.role is not StageRole.GLOBAL_LOAD:
        raise InputError(f"only a global load can go directly to LDS, and {spec.name} is not one")
    if users := [each.name for each in path.stages if spec.name in each.inputs]:
        raise InputError(f"{users[0]} needs the registers that {spec.name} fills")
    settings = replace(spec.settings, lds_strides=write.settings.lds_strides)
    path = path.with_stage(spec.name, role=StageRole.DIRECT_TO_LDS, settings=settings)
    return _with_buffer(replace(path, stage=spec.name), buffer)


def read_back(document: Document, layout: NewLayout = None, turn: Turn = Turn.NONE) -> Document:
    """Add a read of the selected stage's LDS buffer, adding a write first if there is none."""
    found, spec = _start(document)
    near = [found.path[spec.name], *found.path.users(spec.name)]
    near = found.path.sources(spec.name) if spec.role.reads_lds and len(near) == 1 else near
    if (writer := next((each.name for each in near if each.role.writes_lds), None)) is None:
        return read_back(write_to_lds(found.document), layout, turn)
    role = StageRole.TRANSPOSING_READ if turn is Turn.INSTRUCTION else StageRole.LDS_READ
    path = found.document
    read = StageSpec(_name(path, path.spec(writer), "read"), role, (writer,))
    path = _with_layout(found, read, layout, turn)
    return _with_transposed_view(path, found, writer) if turn is Turn.VIEW else path


def in_registers(
    document: Document, layout: NewLayout = None, dtype: str | None = None
) -> Document:
    """Add a register stage: a shuffle or slice into another layout, a cast to `dtype`, or both."""
    found, spec = _start(document)
    _require_registers(spec)
    step = StageSpec(_name(found.document, spec, "registers"), StageRole.REGISTERS, (spec.name,))
    step = replace(step, settings=StageSettings(dtype=dtype)) if dtype else step
    return _with_layout(found, step, layout)


def multiply(
    document: Document, other: str | int, which: str = "A", warp_gemm: str | None = None
) -> Document:
    """Add a multiply with the selected stage as operand `which`.

    The accumulator follows the waves of both operands.

    `other` names the other operand's stage. A number is its N or M, and has its branch generated.
    """
    found, spec = _start(document)
    _require_registers(spec)
    x, path = _operand_index(which), found.document
    warp_gemm = warp_gemm or likely_warp_gemm(found, spec.name)
    gemm = warp_gemm_in(path, warp_gemm)
    names = [spec.name, other] if isinstance(other, str) else [spec.name]
    for name in names:
        _require_registers(path.spec(name))
    formulas = [_two_lengths(found, name, "an operand") for name in names]
    total = max(block_waves(found, name) for name in names)
    held = [*((found.path[name], 0) for name in names), None][:2]
    grid, values = named_grid(path, warp_gemm, waves_of(held[x], held[1 - x], total, gemm))
    rows, branch = [each[0] for each in formulas], tuple[StageSpec, ...]()
    if isinstance(other, int):
        if other < 1:
            raise InputError(f"{'NM'[x]} must be at least 1, not {other}")
        theirs, dtype = "BA"[x], gemm.types[1 - x]
        rows += free_names(path, {f"k{'NM'[x]}": other}, formulas[0])
        values |= {rows[1]: other} | _TYPED
        tile, lengths = _unused_tile(path, theirs), (rows[1], formulas[0][1])
        path, branch = with_operand(path, theirs, tile, lengths, grid, dtype=dtype)
        names.append(branch[-1].name)
    path, source = with_source(path, texts.accumulator(rows[x], rows[1 - x], grid), "C")
    product = StageSpec(
        unused_name("multiply", [each.name for each in path.stages]),
        StageRole.MULTIPLY,
        (names[x], names[1 - x]),
        source,
        Choice("CTile"),
        warp_gemm=grid.gemm,
    )
    return _with_stages(path, *branch, product, values=values, found=found)


def add_scales(document: Document) -> Document:
    """Add loads of the A and B scales to the selected multiply, using its wave grid."""
    found, spec = _start(document)
    path, stage = found.document, found.path[spec.name]
    gemm, target = stage.warp_gemm, path.settings.target
    instruction = instruction_of(gemm, target) if gemm else None
    if not (gemm and instruction and instruction.has_scales and len(spec.inputs) == 2):
        raise InputError(
            f"{spec.name} must be an f8f6f4 multiply with two operands and no scales yet"
        )
    waves = waves_of((stage, 0), (stage, 1), stage.held.encoding.num_waves, gemm)
    named = (path.parameters | spec.parameters).get(str(spec.warp_gemm), spec.warp_gemm)
    grid, values = named_grid(path, str(named), waves)
    for which, operand in zip("AB", spec.inputs, strict=True):
        rows, k = _two_lengths(found, operand, "an operand")
        name = unused_name(f"{which} scale", [each.name for each in path.stages])
        path, load = with_scales(path, name, which, (rows, k), grid, instruction)
        path = _with_stages(path, load, values=values, found=resolve_path(path))
    return set_inputs(
        replace(path, stage=spec.name), [*spec.inputs, *(s.name for s in path.stages[-2:])]
    )


def store(document: Document, *, through_lds: bool = False) -> Document:
    """Add a global store. Through LDS it stores whole rows, and an accumulator slice by slice."""
    found, spec = _start(document)
    _require_registers(spec)
    path = found.document
    if not through_lds:
        last = StageSpec(_name(path, spec, "store"), StageRole.GLOBAL_STORE, (spec.name,))
        return _with_stages(path, last)
    if (gemm := found.path[spec.name].warp_gemm) is None:
        return store(read_back(write_to_lds(path), Generated.ROWS))
    _two_lengths(found, spec.name, "an epilogue")
    stage, given = found.path[spec.name], path.parameters | spec.parameters
    waves = waves_of((stage, 0), (stage, 1), stage.held.encoding.num_waves, gemm)
    grid, values = named_grid(path, str(given.get(str(spec.warp_gemm), spec.warp_gemm)), waves)
    path, source = with_source(path, texts.epilogue(grid), "epilogue")
    stages = epilogue_stages(_unused_tile(path, _tile_of(spec) or "C"), spec.name, source)
    return _with_stages(path, *stages, values=values | _TYPED, found=found)


def add_load(document: Document, layout: Borrowed) -> Document:
    """Add a global load that starts a new branch of the path."""
    found, _ = _start(document)
    name = unused_name("load", [each.name for each in found.document.stages])
    load = StageSpec(name, StageRole.GLOBAL_LOAD)
    if (along := layout.document.settings.contiguous_dim) is not None:
        load = replace(load, settings=StageSettings(contiguous_dim=along))
    return _with_layout(found, load, layout)


def rename_stage(document: Document, new: str) -> Document:
    old, new = document.spec().name, new.strip()
    stages = (
        replace(
            each,
            name=new if each.name == old else each.name,
            inputs=tuple(new if name == old else name for name in each.inputs),
        )
        for each in document.stages
    )
    return replace(document, stages=tuple(stages), stage=new)


def remove_stage(document: Document) -> Document:
    """Remove a stage and link its users to its input. A lone last stage becomes a single layout."""
    before, gone = resolve_path(document), document.spec()
    if len(document.stages) == 1:
        raise InputError(f"{gone.name} is the only stage")
    inputs = [each.name for each in before.path.sources(gone.name)]
    heir = document.spec(inputs[0]) if len(inputs) == 1 else None
    for user in [each for each in document.stages if gone.name in each.inputs]:
        instead = (
            [heir.name] if heir and user.role.num_inputs and heir.role.can_feed(user.role) else []
        )
        kept = [new for old in user.inputs for new in (instead if old == gone.name else [old])]
        document = _with_inputs(before, document, user.name, kept)
    left = tuple(each for each in document.stages if each.name != gone.name)
    document = tidied(replace(document, stages=left, stage=[*inputs, left[0].name][0]), before)
    return _as_single_layout(document) if len(left) == 1 else document


def set_inputs(document: Document, inputs: Sequence[str]) -> Document:
    """Set a stage's inputs, and reorder the stages so that each follows its inputs."""
    spec = document.spec()
    for name in inputs:
        role = document.spec(name).role
        if not (spec.role.num_inputs and role.can_feed(spec.role)):
            raise InputError(f"{a_or_an(role.label)} cannot feed {a_or_an(spec.role.label)}")
    document = _with_inputs(resolve_path(document), document, spec.name, inputs)
    waiting, ordered = list(document.stages), list[StageSpec]()
    while waiting:
        unplaced = {each.name for each in waiting}
        if (ready := next((s for s in waiting if unplaced.isdisjoint(s.inputs)), None)) is None:
            raise InputError(f"{spec.name} would come after itself")
        ordered.append(waiting.pop(waiting.index(ready)))
    return replace(document, stages=tuple(ordered), stage=spec.name)


def set_base(document: Document, base: int | None) -> Document:
    """Set the LDS base in bytes.

    With None, a write is placed automatically and its reads follow.
    """
    if base is not None and not 0 <= base <= limits.MAX_INDEX:
        raise InputError(f"the base must lie in 0 to {limits.MAX_INDEX}, not {base}")
    return document.with_stage(_lds_stage(document).name, base=base)


def set_buffer(document: Document, buffer: NewBuffer) -> Document:
    _lds_stage(document)
    return tidied(_with_buffer(document, buffer), resolve_path(document))


def _start(document: Document) -> tuple[PathResolution, StageSpec]:
    found = resolve_path(document)
    return found, found.document.spec()


def _require_registers(spec: StageSpec) -> None:
    if not spec.role.fills_registers:
        raise InputError(f"{spec.name} is {a_or_an(spec.role.label)}, which fills no registers")


def _lds_stage(document: Document) -> StageSpec:
    if not (spec := document.spec()).role.in_lds:
        raise InputError(f"{spec.name} does not use LDS")
    return spec


def _operand_index(which: str) -> int:
    if which not in ("A", "B"):
        raise InputError(f"the operand must be A or B, not {which!r}")
    return "AB".index(which)


def _two_lengths(found: PathResolution, name: str, what: str) -> list[str]:
    if (rank := len(whole_stage(found, name).covered)) != 2:
        raise InputError(f"{what} needs a tile of 2 X dims, and {name} has {rank}")
    return tile_formulas(found, name)


def _tile_of(spec: StageSpec) -> str:
    """The `A` of `A load`."""
    return _STEP.sub("", spec.name) or ("C" if spec.role is StageRole.MULTIPLY else "")


def _name(path: Document, after: StageSpec, step: str) -> str:
    return unused_name(f"{_tile_of(after)} {step}".strip(), [each.name for each in path.stages])


def _unused_tile(path: Document, wanted: str) -> str:
    used = {_STEP.sub("", each.name) for each in path.stages if _STEP.search(each.name)}
    return next(
        name for name in (f"{wanted}{n if n > 1 else ''}" for n in count(1)) if name not in used
    )


def _with_stages(
    path: Document,
    *stages: StageSpec,
    values: Values | None = None,
    found: PathResolution | None = None,
) -> Document:
    """Add stages and select the last. `values` are the parameters of their texts."""
    shared, own = _shared_and_own(found, values or {}) if found else (path.parameters, {})
    added = (replace(each, parameters=own | each.parameters) if own else each for each in stages)
    return replace(path, parameters=shared, stages=(*path.stages, *added), stage=stages[-1].name)


def _shared_and_own(found: PathResolution, values: Values) -> tuple[Values, Values]:
    """Split new values into shared and stage-local ones, so that no existing stage changes."""
    asked = (each for stage in found.path for each in found.stage(stage.name).parameters)
    defaulted = {each.name for each in asked if each.key is None and each.default is not None}
    known = set(map(normal_name, found.document.parameters))
    new = {key: value for key, value in values.items() if normal_name(key) not in known}
    own = {key: value for key, value in new.items() if normal_name(key) in defaulted}
    return found.document.parameters | {k: v for k, v in new.items() if k not in own}, own


def _with_layout(
    found: PathResolution, spec: StageSpec, layout: NewLayout, turn: Turn = Turn.NONE
) -> Document:
    """The path with this stage added, in that layout."""
    path = found.document
    if layout is None:
        return _with_stages(path, spec)
    if isinstance(layout, Borrowed):
        theirs = layout.document
        if (choice := theirs.encoding or _choice_in(theirs)) is None:
            raise InputError("that text has no tile_distribution_encoding")
        text, name, values = theirs.source, layout.name, theirs.parameters
        own = encoding_holder(path, spec.inputs[0]).parameters if spec.inputs else {}
        spec = replace(spec, parameters=own if layout.shares_values else own_values(path, values))
    else:
        (text, choice, values), name = _generated(found, spec, layout, turn), ""
    path, source = with_source(path, text, name or spec.name)
    spec = replace(spec, source=source, encoding=choice)
    return _without_twins(_with_stages(path, spec, values=values, found=found), path.parameters)


def _without_twins(path: Document, shared: Values) -> Document:
    """Drop a stage's value if it is only a shorter name for a shared parameter."""

    def last_word(key: str, value: str | int | bool) -> tuple[str, str]:
        return key.rpartition("::")[2], parameter_text(value)

    known = {last_word(*pair) for pair in shared.items()}
    twins = [k for k, v in path.parameters.items() if k not in shared and last_word(k, v) in known]
    wanted = resolve(path).layout if twins else None
    for key in twins if wanted else ():
        fewer = replace(path, parameters=with_value(path.parameters, key, None))
        path = fewer if resolve(fewer).layout == wanted else path
    return path


def _choice_in(document: Document) -> Choice | None:
    return Choice.of(entry) if (entry := resolve(document).entry) else None


def _generated(
    found: PathResolution, spec: StageSpec, layout: Operand | Generated, turn: Turn
) -> tuple[str, Choice, Values]:
    (before,), path = spec.inputs, found.document
    rows, columns = _two_lengths(found, before, "this layout")[:: 1 if turn is Turn.NONE else -1]
    if isinstance(layout, Generated):
        waves, alias, values = str(block_waves(found, before)), "Rows", _TYPED
        text = texts.coalesced(
            alias, Axis("M", rows), Axis("N", columns), waves, is_packed=_is_packed(found, before)
        )
    else:
        _operand_index(layout.which)
        if len(layout.waves) != 2 or min(layout.waves) < 1:
            raise InputError("the waves must be two numbers of at least 1, along M and along N")
        gemm = layout.warp_gemm
        warp_gemm_in(path, gemm)
        gemm = _in_short_runs(found, before, gemm) if turn is Turn.INSTRUCTION else gemm
        grid, values = named_grid(path, gemm, Waves(layout.waves))
        text, alias = texts.operand(layout.which, rows, columns, grid), f"{layout.which}Read"
    if turn is not Turn.INSTRUCTION:
        return text, Choice(alias), values
    window = texts.transposing_window("Window", alias)
    return texts.joined(text, window), Choice("Window"), values | _TYPED


def _is_packed(found: PathResolution, name: str) -> bool:
    layout = found.path[name].layout
    return layout is not None and layout.dtype.packed_size > 1


def _in_short_runs(found: PathResolution, writer: str, name: str) -> str:
    """A transposing read gives a lane 8 bytes along K, so a longer run takes several accesses."""
    gemm, layout = warp_gemm_in(found.document, name), found.path[writer].layout
    assert layout
    accesses = gemm.k // gemm.k_lanes // transposing_read_of(layout.target.name, layout.dtype).run
    takes_count = name in WARP_GEMM_NAMES and gemm.family is Family.MFMA and not gemm.swizzle
    if takes_count and accesses in _ACCESS_COUNTS:
        return f"{name}<WGAttrNumAccessEnum::{_ACCESS_COUNTS[accesses]}>"
    return name


def _with_buffer(path: Document, buffer: NewBuffer) -> Document:
    """Set the LDS buffer of the selected stage."""
    spec = path.spec()
    if buffer is None:
        return path.with_stage(spec.name, lds=None, lds_source=None)
    found = resolve_path(path.with_stage(spec.name, lds=None, lds_source=None))
    if isinstance(buffer, Generated):
        rows, columns = _two_lengths(found, spec.name, "an XOR swizzle")
        text = texts.swizzled_buffer(
            "MakeLds", Axis("M", rows), Axis("K", columns), _is_packed(found, spec.name)
        )
        buffer = Borrowed(Document(text, _TYPED, lds=Choice("MakeLds")))
    theirs = buffer.document
    path, source = with_source(path, theirs.source, buffer.name or f"{_tile_of(spec)} LDS".strip())
    shared, own = _shared_and_own(found, theirs.parameters)
    own |= {} if buffer.shares_values else own_values(found.document, theirs.parameters)
    path = replace(path, parameters=shared).with_stage(spec.name, parameters=spec.parameters | own)
    return _with_descriptor(path, spec.name, theirs.lds, source)


def _with_descriptor(path: Document, name: str, choice: Choice | None, source: str) -> Document:
    is_elsewhere = choice and source != encoding_holder(path, name).source
    spec = path.spec(name)
    if choice and spec.settings.lds_strides:
        path = path.with_stage(name, settings=replace(spec.settings, lds_strides=None))
    return path.with_stage(name, lds=choice, lds_source=source if is_elsewhere else None)


def _with_transposed_view(path: Document, found: PathResolution, writer: str) -> Document:
    """Give the selected read a transposed view, written beside the writer's descriptor."""
    read, written = path.spec(), found.stage(writer)
    rows, columns = _two_lengths(found, writer, "a transposed view")
    if strides := written.document.settings.lds_strides:
        return path.with_stage(read.name, settings=StageSettings(lds_strides=strides[::-1]))
    if written.document.lds is None:
        is_by_columns = written.document.settings.contiguous_dim == 0
        text = texts.packed_view("MakeTransposedLds", rows, columns, is_by_columns)
        return _with_buffer(path, Borrowed(Document(text, lds=Choice("MakeTransposedLds")), "view"))
    entry, holder = written.lds_entry, written.document.lds_from or written.document
    if entry is None or entry.descriptor is None or len(entry.descriptor.lengths) != 2:
        raise InputError(f"{writer} has no usable descriptor of 2 dims to transpose")
    wanted = transpose_tensor_descriptor(entry.descriptor, [1, 0])
    names = (f"MakeTransposedLds{n if n > 1 else ''}" for n in count(1))
    name, source = first_unused(names, holder.source), lds_source(path, writer)
    for text in _with_views(holder.source, entry, name):
        if any(
            e.descriptor == wanted
            for e in replace(holder, source=text).read().descriptors
            if e.name == name
        ):
            own = own_values(path, holder.parameters) | read.parameters
            path = path.with_text(source, text).with_stage(read.name, parameters=own)
            return _with_descriptor(path, read.name, Choice(name), source)
    raise InputError(f"a transposed view cannot be written beside {entry.name}")


def _with_views(source: str, entry: Entry, name: str) -> Iterator[str]:
    """Candidate sources with a view of the descriptor, one for each way of naming it."""
    head, call = "", entry.name
    if entry.function:
        before = source[max(entry.function.start - 400, 0) : entry.function.start]
        form = rf"(template\s*<([^<>]*)>)[^;{{}}<>]*\b{re.escape(entry.name)}\s*\(\s*\)[^;}}]*$"
        template = re.search(form, before)
        arguments = re.findall(r"(\w+)\s*(?:=[^,]*)?(?:,|$)", template[2]) if template else []
        head = f"{template[1]}\n" if template else ""
        call += f"<{', '.join(arguments)}>()" if template else "()"
    yield from placed_beside(source, entry, texts.transposed_view(name, call, f"{head}static "))


def _with_inputs(
    before: PathResolution, document: Document, name: str, inputs: Sequence[str]
) -> Document:
    """Relink a stage, keeping its descriptor. With no inputs left, keep its layout and type too."""
    spec, holder = document.spec(name), encoding_holder(before.document, name)
    unchecked = spec.unchecked if tuple(inputs) == spec.inputs else ""  # it was the old link's
    changed = document.with_stage(name, inputs=tuple(inputs), unchecked=unchecked)
    if not inputs:
        shown = before.stage(name)
        choice = holder.encoding or (shown.entry and Choice.of(shown.entry))
        own = holder.parameters | spec.parameters
        changed = changed.with_stage(name, source=holder.source, encoding=choice, parameters=own)
        if (dtype := shown.document.settings.dtype) != stage_document(changed, name).settings.dtype:
            changed = changed.with_stage(name, settings=replace(spec.settings, dtype=dtype))
    for each in (each for each in changed.stages if each.lds):
        source = lds_source(before.document, each.name)
        changed = _with_descriptor(changed, each.name, each.lds, source)
    return changed


def tidied(document: Document, before: PathResolution) -> Document:
    """Drop the texts and parameter values that only the removed stages used."""
    after = resolve_path(document, before.without_history())
    is_whole = all(stage.layout for stage in after.path)  # or else more may be asked for later
    needless = _used_values(before) - _used_values(after) if is_whole else set()
    used = _used_texts(document)
    unused = _used_texts(before.document) - used
    document = replace(
        document,
        parameters={k: v for k, v in document.parameters.items() if k not in needless},
        sources={name: text for name, text in document.sources.items() if name not in unused},
    )
    stages = (
        replace(each, source=MAIN_SOURCE) if each.source in unused else each
        for each in document.stages
    )
    return replace(document, stages=tuple(stages))


def _used_values(found: PathResolution) -> set[str | None]:
    asked = (each.key for stage in found.path for each in found.stage(stage.name).parameters)
    return {*asked, *(spec.warp_gemm for spec in found.document.stages)}


def _used_texts(document: Document) -> set[str]:
    return {encoding_holder(document, each.name).source for each in document.stages} | {
        lds_source(document, each.name) for each in document.stages if each.lds
    }


def _as_single_layout(document: Document) -> Document:
    plain = stage_document(document, document.stages[0].name)
    plain = replace(plain, role=None, lds=None if plain.lds_from else plain.lds, lds_from=None)
    entries = candidates(plain.read())
    is_plain = len(entries) == 1 and plain.encoding and plain.encoding.names(entries[0])
    return replace(plain, encoding=None) if is_plain else plain
