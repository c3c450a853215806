"""How many waves of a kernel a SIMD holds at a time, and what keeps it from holding more."""

from typing import NamedTuple

from msgspec import Struct

from cktile_engine.hardware.targets import TARGETS

_SIMDS = 4  # that share one LDS: a CDNA compute unit, an RDNA workgroup processor or an SM


class Occupancy(Struct, frozen=True):
    waves_per_simd: int  # 0 if no block fits
    most_waves_per_simd: int
    limit: str  # "registers", "LDS", "block size" or "wave slots"
    confirmed: bool = True


class _Unit(NamedTuple):
    pool: int  # registers per lane, shared by a SIMD's waves
    granule: int
    slots: int
    confirmed: bool = True


_UNITS = {
    "gfx908": _Unit(256, 4, 10),
    "gfx90a": _Unit(512, 8, 8),
    "gfx942": _Unit(512, 8, 8),
    "gfx950": _Unit(512, 8, 8, confirmed=False),  # the granule
    **dict.fromkeys(("gfx1100", "gfx1101", "gfx1151", "gfx1200", "gfx1201"), _Unit(1536, 24, 16)),
    **dict.fromkeys(("gfx1102", "gfx1103", "gfx1150", "gfx1152", "gfx1153"), _Unit(1024, 16, 16)),
    "gfx1250": _Unit(1024, 16, 16, confirmed=False),  # how many SIMDs share its LDS
    "sm_90": _Unit(512, 8, 16),
}


def blocks_by_registers(arch: str, registers: int, threads: int) -> int:
    unit, waves = _UNITS[arch], -(-threads // TARGETS[arch].wave_size)
    return unit.pool // (max(-(-registers // unit.granule), 1) * unit.granule) * _SIMDS // waves


def occupancy(arch: str, registers: int, threads: int, lds_bytes: int) -> Occupancy | None:
    """The waves on the fullest SIMD, given that only whole blocks are resident."""
    if (unit := _UNITS.get(arch)) is None:
        return None
    target = TARGETS[arch]
    waves = -(-threads // target.wave_size)
    blocks = {
        "wave slots": unit.slots * _SIMDS // waves,
        "registers": blocks_by_registers(arch, registers, threads),
    }
    if lds_bytes:
        blocks["LDS"] = target.blocks_by_lds(lds_bytes)
    limit = min(blocks, key=blocks.__getitem__)
    resident = -(-blocks[limit] * waves // _SIMDS)
    if limit == "wave slots" and resident < unit.slots:
        limit = "block size"
    return Occupancy(resident, unit.slots, limit, unit.confirmed)
