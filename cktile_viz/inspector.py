"""The inspector's text: which threads hold an element, and which elements a thread holds."""

from collections.abc import Iterator, Sequence
from itertools import product
from math import prod
from typing import NamedTuple

import numpy as np
from msgspec.structs import asdict

from cktile_engine.analysis.banks import BANK_BYTES, rule_of
from cktile_engine.hardware.targets import REGISTER_BYTES
from cktile_engine.layout import Layout
from cktile_engine.path.journey import Journey, Spot, Stop
from cktile_engine.path.stage import StageRole
from cktile_engine.tile.digits import Ints
from cktile_engine.tile.encoding import Dim, Role
from cktile_engine.tile.placement import Bounds
from cktile_engine.wording import count, point, runs
from cktile_viz.describe import BOUNDS
from cktile_viz.picks import DimPick, ElementPick, Pick, SlotPick
from cktile_viz.pictures.stage_views import OnChipLayout, makes_accesses

_MOST_OWNERS_APART = 8
_MOST_ACCESSES = 64


class Link(NamedTuple):
    """A piece of text that selects something else when clicked."""

    text: str
    pick: Pick


Words = list[str | Link]
Answer = list[tuple[str, Words]]


def answer(layout: Layout, pick: Pick) -> Answer:
    match pick:
        case ElementPick():
            return _about_element(layout, pick)
        case SlotPick():
            return _about_slots(layout, pick)
        case DimPick():
            return _about_dim(layout, layout.encoding.dims[pick.dim])


def journey_rows(journey: Journey, start: Spot) -> Iterator[tuple[Stop, str]]:
    """Where the element is at each stage. Its coordinates are named where they change."""
    named, is_past, of_slice = "", False, ""
    for stop in journey.values():
        is_past |= stop.stage.name == start.stage
        if not len(stop.threads):
            yield stop, "does not get it"
        elif stop.is_across_multiply:
            yield stop, f"{'goes into' if is_past else 'supplies'} {_part_of_tile(stop)}{of_slice}"
        else:
            at, named = named, _part_of_tile(stop)
            yield stop, ("" if named == at else f"{named}{of_slice}: ") + _whereabouts(stop)
        if stop.stage.role is StageRole.REGISTERS and len(stop.stage.origins) > 1:
            of_slice = " of the slice"


def _part_of_tile(stop: Stop) -> str:
    indices = [np.unique(each) for each in stop.coords.T]
    if len(indices) == 2:
        for x, word in enumerate(("row", "column")):
            if len(indices[1 - x]) >= max(stop.stage.held.encoding.x_lengths[1 - x], 2):
                return next(_named(**{word: indices[x]}))
    return f"({', '.join(map(runs, indices))})"


def _whereabouts(stop: Stop) -> str:
    if stop.stage.role.writes_lds and (accesses := stop.stage.accesses):
        banks = stop.addresses // BANK_BYTES % rule_of(accesses).banks
        return ", ".join(_named(byte=stop.addresses, bank=banks))
    waves, lanes = np.divmod(stop.threads, stop.stage.held.encoding.num_lanes)
    return ", ".join(_named(wave=waves, lane=lanes, register=stop.registers))


def _named(**kinds: Ints) -> Iterator[str]:
    for kind, numbers in kinds.items():
        yield f"{kind}{'s' if numbers.min() < numbers.max() else ''} {runs(numbers)}"


def _about_element(layout: Layout, pick: ElementPick) -> Answer:
    element, tensor = pick.element, layout.tensor
    rows: Answer = [("Held by", ["nobody: this element is never loaded"])]
    if (owner := pick.owner(layout)) and owner.register is not None:
        first = int(layout.distribution.first_slots[element])
        is_exchanged = isinstance(layout, OnChipLayout) and layout.is_exchanged
        rows = [
            (
                "Fetched by" if is_exchanged else "Held by",
                _owners(layout, first + layout.distribution.replica_steps),
            )
        ]
        is_inside = isinstance(layout, OnChipLayout) or layout.placement.is_plainly_inside
        if not is_inside and (kind := Bounds(int(layout.placement.bounds.flat[first]))):
            rows.append(("Edge", [BOUNDS[kind]]))
        place = layout.traversal.place_in_vector[owner.register]
        access = Link(str(owner.access), SlotPick(access=owner.access))
        rows += [("Access", [access, f", element {place} of its vector"])] * makes_accesses(layout)
        if layout.dtype.packed_size > 1:
            vgpr, bit = divmod(layout.dtype.bit_of(owner.register), 8 * REGISTER_BYTES)
            rows.append(("Packed", [f"{layout.dtype.bits} bits from bit {bit} of VGPR {vgpr}"]))
    for x, index in enumerate(element):
        rows.append((f"X{x}", _in_digits(index, layout.encoding.h_dims(x))))
    if owner:
        rows += _owner_sums(layout, owner)
    if isinstance(layout, OnChipLayout):
        return rows
    if layout.swizzle and owner:
        element = divmod(int(layout.fetched_elements.flat[first]), layout.encoding.x_lengths[1])
        rows.append(("Fetches", [f"{point(element)}, through the view's swizzle"]))
    offset = int(tensor.descriptor.calculate_offset(np.add(element, tensor.origin)))
    if any(tensor.origin):
        rows.append(("In the tensor", [point(np.add(element, tensor.origin))]))
    bit = layout.dtype.bit_of(offset)
    within = f", {layout.dtype.place_in_byte(bit)}" if layout.dtype.packed_size > 1 else ""
    return [*rows, ("Offset", [f"{offset}, byte {bit // 8}{within}"])]


def _owners(layout: Layout, slots: Ints) -> Words:
    """Lists an element's owners.

    They are a product of waves, lanes and registers, so it is short.
    """
    encoding = layout.encoding
    shape = encoding.num_waves, encoding.num_lanes, encoding.thread_buffer_size
    waves, lanes, registers = map(np.unique, np.unravel_index(slots, shape))
    if len(slots) > _MOST_OWNERS_APART:
        lines = _named(wave=waves, lane=lanes, register=registers)
        return ["\n".join([f"{len(slots)} replicas, every combination of", *lines])]
    words: Words = []
    for wave, lane, register in product(waves.tolist(), lanes.tolist(), registers.tolist()):
        words += [Link(f"wave {wave}", SlotPick(wave)), ", "]
        words += [Link(f"lane {lane}", SlotPick(wave, lane)), ", "]
        words += [Link(f"register {register}", SlotPick(register=register)), "\n"]
    return words[:-1]


def _about_slots(layout: Layout, pick: SlotPick) -> Answer:
    distribution, traversal = layout.distribution, layout.traversal
    threads, registers = pick.threads(layout), pick.registers(layout)
    # A coordinate is a part from the thread plus a part from the register.
    of_threads = distribution.coords_of(np.zeros(1, np.int64))[threads, 0]
    places = distribution.elements[0, registers]
    of_registers = np.stack(np.unravel_index(places, layout.encoding.x_lengths), axis=-1)
    reached = [
        np.add.outer(np.unique(thread_part), np.unique(register_part))
        for thread_part, register_part in zip(of_threads.T, of_registers.T, strict=True)
    ]
    held = count(prod(each.size for each in reached), "element")
    rows: Answer = [("Holds", [f"{held}, in {len(threads)} threads" if len(threads) > 1 else held])]
    rows += [(f"X{x}", [runs(each)]) for x, each in enumerate(reached)]
    rows += _owner_sums(layout, pick)
    if len(threads) > 1 or not makes_accesses(layout):
        return rows
    of_register = traversal.access_of_register[registers]
    accesses = np.unique(of_register).tolist()
    for access in accesses[:_MOST_ACCESSES]:
        coords = of_threads + of_registers[of_register == access]
        first = ElementPick(tuple(coords[0].tolist()))
        box = ", ".join(map(runs, coords.T))
        filled = f"r{runs(registers[of_register == access])} ← "
        rows.append((f"Access {access}", [filled, Link(f"({box})", first)]))
    more = len(accesses) - _MOST_ACCESSES
    return rows + ([("", [f"and {more} more; name an access to see it"])] if more > 0 else [])


def _about_dim(layout: Layout, dim: Dim) -> Answer:
    encoding, traversal = layout.encoding, layout.traversal
    rows: Answer = [("Length", [str(dim.length)])]
    if dim.x is None:
        rows.append(("Moves", ["nothing: an R dim makes copies"]))
    else:
        stride = layout.dtype.bytes_of(dim.step * layout.tensor.strides[dim.x])
        in_memory = "" if isinstance(layout, OnChipLayout) else f", which is {stride} B"
        rows.append(("One step", [f"{dim.step} along X{dim.x}{in_memory}"]))
    if dim.claim is None:
        rows.append(("Owner", ["nothing, so it is always 0"]))
    else:
        later = (claim for claim in encoding.claims[dim.claim + 1 :] if claim.role is dim.role)
        every = count(prod(encoding.length_of(claim.dim) for claim in later), dim.role)
        rows.append(("Owner", [f"{dim.owner}: it changes every {every.removeprefix('1 ')}"]))
    is_vector = traversal.scalar_per_vector > 1 and dim.owner == f"Y{traversal.vector_dim_y}"
    if is_vector and makes_accesses(layout):
        rows.append(("Vector", [f"{traversal.scalar_per_vector} of its values move at once"]))
    return [*rows, ("Named by", [f"major {dim.id.major}, minor {dim.id.minor}"])]


def _owner_sums(layout: Layout, pick: SlotPick) -> Answer:
    """Writes the wave, lane and register as sums of their dims, where they have several."""
    encoding, rows = layout.encoding, []
    for role in (Role.WAVE, Role.LANE, Role.REGISTER):
        dims = [encoding.dims[claim.dim] for claim in encoding.claims if claim.role is role]
        number = asdict(pick)[role]
        if number is not None and sum(dim.length > 1 for dim in dims) > 1:
            rows.append((role.capitalize(), _in_digits(number, dims)))
    return rows


def _in_digits(number: int, dims: Sequence[Dim]) -> Words:
    """`43 = 5·8 + 3  (K0, K1)`"""
    terms: Words = []
    names: Words = []
    step = prod(dim.length for dim in dims)
    for dim in (dim for dim in dims if dim.length > 1):
        step //= dim.length
        pick = DimPick(dim.id, number // step % dim.length)
        weight = f"·{step}" if step > 1 else ""
        terms += [" + " if terms else " = ", Link(str(pick.value), pick), weight]
        names += [", " if names else "\u00a0 (", Link(dim.label, pick)]
    return [str(number), *terms, *names, ")" if names else ""]
