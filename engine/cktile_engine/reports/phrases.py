"""Describes coalescing and bank collisions in words, for both the GUI and the terminal."""

from cktile_engine.access.accesses import Accesses
from cktile_engine.analysis.banks import BankMap, Collision, LdsCost, bank_map, lds_cost
from cktile_engine.analysis.coalescing import Coalescing
from cktile_engine.hardware.memory_instructions import Support
from cktile_engine.hardware.occupancy import Occupancy
from cktile_engine.wording import (
    count,
    doubts_text,
    mean_count,
    point,
    runs,
    unless_confirmed,
)


def coalescing_text(found: Coalescing) -> str:
    if not found.instructions:
        return "every access is masked" if found.bytes_per_lane else "nothing is stored"
    cache = found.cache
    lines = _amount(found.lines_per_instruction, "line", cache.line_bytes, found.line_use)
    sectors = _amount(found.sectors_per_instruction, "sector", cache.sector_bytes, found.sector_use)
    return f"{lines} and {sectors} per wave instruction{doubts_text(found.doubts)}"


def instruction_text(accesses: Accesses) -> str:
    """What each of CK's vectors becomes."""
    if accesses.instruction is None:
        is_dropped = accesses.support is Support.DROPS
        return "NOTHING: CK emits no instruction" if is_dropped else "CK does not compile it"
    vector, width = accesses.transfer.vector_bytes, accesses.bytes_per_lane
    name = accesses.instruction + unless_confirmed(not accesses.doubt)
    if width > vector:
        return f"{name}, merged from {width // vector} vectors"
    return name + (f", {vector // width} per vector" if width < vector else "")


def lds_text(accesses: Accesses, *, in_full: bool = False) -> str:
    """Describe an LDS cost. The full form adds unconfirmed assumptions and the colliding lanes."""
    cost, transfer = lds_cost(accesses), accesses.transfer
    vector = f"{transfer.traversal.scalar_per_vector} × {transfer.buffer.dtype.name}"
    doubts = doubts_text(cost.doubts) if in_full and cost.doubts else cost.trust
    lines = [_conflict_text(cost) + doubts, f"CK's {vector}: {instruction_text(accesses)}"]
    if in_full and cost.ways > 1:
        banks = bank_map(accesses)
        lines.append(collisions_text(banks, *banks.worst))
    if newer := cost.with_clang22:
        lines[1] += " (clang 19)"
        lines.append(f"clang 22 emits {newer.instruction}: {_conflict_text(newer)}")
        lines[-1] += newer.trust
    return "\n".join(lines)


def _conflict_text(cost: LdsCost) -> str:
    conflict = f"{cost.ways}-way conflict, {count(cost.conflict_cycles, 'extra cycle')}"
    return f"{conflict if cost.ways > 1 else 'no conflict'} at {cost.bytes_per_lane} B per lane"


def collisions_text(banks: BankMap, wave: int, access: int, most: int = 2) -> str:
    """A line for each of the first collisions of one access; nothing if it has none."""
    found = banks.collisions(wave, access)
    at = f" at {point(banks.origin)}" if any(banks.origin) else ""
    lines = [f"wave {wave}, access {access}{at}, {collision_text(each)}" for each in found[:most]]
    if len(found) > most:
        lines.append(f"and {count(len(found) - most, 'more collision')} in that access")
    return "\n".join(lines)


def collision_text(collision: Collision) -> str:
    """
    >>> collision_text(Collision(0, phase=1, bank=4, banks=4, lanes=(0, 1, 2, 20), ways=4))
    'phase 1: lanes 0–2, 20 meet in banks 4–7'
    """
    banks = runs(range(collision.bank, collision.bank + collision.banks))
    noun = "banks" if collision.banks > 1 else "bank"
    return f"phase {collision.phase}: lanes {runs(collision.lanes)} meet in {noun} {banks}"


def _amount(number: float, noun: str, n_bytes: int, used: float) -> str:
    return f"{mean_count(number, noun)} of {n_bytes} B ({used:.0%} used)"


def occupancy_text(occupancy: Occupancy) -> str:
    waves = f"{occupancy.waves_per_simd} of {occupancy.most_waves_per_simd} waves per SIMD"
    return f"{waves}, limited by {occupancy.limit}{unless_confirmed(occupancy.confirmed)}"
