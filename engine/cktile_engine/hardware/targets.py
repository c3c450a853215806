"""Hardware facts, one record per target. docs/hardware.md shows them as tables."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import partial

from cktile_engine.findings import InputError

KIB = 1 << 10
MIB = 1 << 20
REGISTER_BYTES = 4
WIDEST_ACCESS_BYTES = 16
MAX_BLOCK_THREADS = 1024
USUAL_BLOCK_THREADS = 256
BANK_COUNTS = (16, 32, 64, 128)  # that LDS might have


class Isa(StrEnum):
    CDNA = "CDNA"
    RDNA = "RDNA"
    NVIDIA = "NVIDIA"


@dataclass(frozen=True)
class LdsRule:
    """Which lanes of a wave one LDS instruction serves together, and over how many banks."""

    phases: tuple[tuple[int, ...], ...]
    banks: int = 32
    confirmed: bool = True
    merges_pairs: bool = False  # two phases become one when lanes ask for addresses in pairs
    measured: bool = False  # on the user's own card


@dataclass(frozen=True)
class CacheRule:
    """The units in which a wave's global access is served."""

    line_bytes: int  # of the cache nearest the lanes
    sector_bytes: int  # the smallest request further out
    fills_sectors: bool = False  # whether that cache fetches single sectors, or whole lines
    confirmed: bool = True

    @property
    def fetch_bytes(self) -> int:
        return self.sector_bytes if self.fills_sectors else self.line_bytes


@dataclass(frozen=True)
class Target:
    name: str
    card: str
    wave_size: int
    registers_per_lane: int
    last_level_cache_bytes: int
    macros: tuple[str, ...]
    lds_reads: Mapping[int, LdsRule]  # by bytes per lane
    lds_writes: Mapping[int, LdsRule]
    lds_bytes: int  # the most that one block may have
    cache: CacheRule
    broadcast_confirmed: bool = True  # that lanes which ask LDS for one word share it
    subword_confirmed: bool = False  # that LDS serves accesses under a word as it does words
    widest_access_confirmed: bool = True
    needs_newer_clang: bool = False  # clang 19 does not know it
    direct_to_lds_bytes: tuple[int, ...] = ()  # per lane, of the loads that CK has for it
    l2_caches: int = 1  # among which neighbouring blocks are dealt out
    relative: str = ""  # the chip whose LDS rules and matrix instructions it is taken to have
    lds_pool_bytes: int | None = None  # that the blocks of a CU share, if more than `lds_bytes`

    @property
    def family(self) -> str:
        return self.relative or self.name

    @property
    def is_amd(self) -> bool:
        return self.name.startswith("gfx")

    @property
    def isa(self) -> Isa:
        return Isa.CDNA if "__gfx9__" in self.macros else Isa.RDNA if self.is_amd else Isa.NVIDIA

    def lanes_and_waves(self, threads: int) -> tuple[int, int]:
        """The wave size and wave count of a block. Refuses a block that the target cannot run."""
        if not 0 < threads <= MAX_BLOCK_THREADS or threads % self.wave_size:
            raise InputError(
                f"a block on {self.name} is whole waves of {self.wave_size}, "
                f"up to {MAX_BLOCK_THREADS} threads, not {threads}"
            )
        return self.wave_size, threads // self.wave_size

    @property
    def block_sizes(self) -> list[int]:
        """All valid block sizes, the most common first: powers of two, and those near 256."""
        sizes = range(self.wave_size, MAX_BLOCK_THREADS + 1, self.wave_size)
        usual = USUAL_BLOCK_THREADS
        return sorted(sizes, key=lambda n: (n.bit_count() > 1, max(n / usual, usual / n)))

    def blocks_by_lds(self, n_bytes: int) -> int:
        """How many such blocks fit in a compute unit, an RDNA workgroup processor or an SM."""
        return (self.lds_pool_bytes or self.lds_bytes) // n_bytes * (n_bytes <= self.lds_bytes)

    def __hash__(self) -> int:
        return hash(self.name)


def _runs(lanes: int, wave: int, banks: int = 32) -> LdsRule:
    starts = range(0, wave, lanes)
    return LdsRule(tuple(tuple(range(start, start + lanes)) for start in starts), banks)


def _crossed(quads: list[list[int]], wave: int, banks: int = 32) -> LdsRule:
    """Phases made of scattered groups of four lanes, repeating every 32 lanes."""
    return LdsRule(
        tuple(
            tuple(half + 4 * quad + lane for quad in phase for lane in range(4))
            for half in range(0, wave, 32)
            for phase in quads
        ),
        banks,
    )


def _plain(wave: int) -> dict[int, LdsRule]:
    return {4: _runs(32, wave), 8: _runs(16, wave), 16: _runs(8, wave)}


def _amd(wave: int) -> dict[int, LdsRule]:
    return _plain(wave) | {12: _runs(8, wave)}


def _unconfirmed(rules: Mapping[int, LdsRule], *widths: int) -> dict[int, LdsRule]:
    return {width: replace(rule, confirmed=width not in widths) for width, rule in rules.items()}


_CROSSED_8 = [[0, 5], [1, 4], [2, 7], [3, 6]]
_CROSSED_16 = [[0, 3, 5, 6], [1, 2, 4, 7]]
_CDNA_READS = _plain(64) | dict.fromkeys((12, 16), _crossed(_CROSSED_8, 64))
_RDNA3_READS = _plain(32) | dict.fromkeys((12, 16), _crossed(_CROSSED_8, 32))
_GFX950_READS = {
    4: _runs(64, 64, 64),
    8: _runs(32, 64, 64),
    12: _crossed(_CROSSED_8, 64),
    16: _crossed(_CROSSED_16, 64, 64),
}
# Only the number of banks is published. A phase is taken to be as many lanes as fill them.
_GFX1250_RULES = _unconfirmed(
    {width: _runs(32 if width <= 8 else 16, 32, 64) for width in (4, 8, 12, 16)}, 4, 8, 12, 16
)
_SM_90_READS = {width: replace(rule, merges_pairs=width > 4) for width, rule in _plain(32).items()}
_amd_target = partial(Target, lds_bytes=64 * KIB)
_cdna = partial(_amd_target, wave_size=64, registers_per_lane=512, direct_to_lds_bytes=(4,))
_rdna = partial(
    _amd_target,
    wave_size=32,
    registers_per_lane=256,
    broadcast_confirmed=False,
    lds_pool_bytes=128 * KIB,
)

FAMILIES = {
    target.name: target
    for target in (
        _cdna(
            name="gfx908",
            card="MI100",
            last_level_cache_bytes=8 * MIB,
            macros=("__gfx908__", "__gfx9__", "__GFX9__"),
            lds_reads=_unconfirmed(_CDNA_READS, 4, 8, 12, 16),
            lds_writes=_unconfirmed(_amd(64), 4, 8, 12, 16),
            cache=CacheRule(64, 32),
        ),
        _cdna(
            name="gfx90a",
            card="MI250X",
            last_level_cache_bytes=8 * MIB,
            macros=("__gfx90a__", "__gfx9__", "__GFX9__"),
            lds_reads=_unconfirmed(_CDNA_READS, 4, 8, 12, 16),
            lds_writes=_unconfirmed(_amd(64), 4, 8, 12, 16),
            cache=CacheRule(64, 32),
        ),
        _cdna(
            name="gfx942",
            card="MI300X",
            last_level_cache_bytes=256 * MIB,
            l2_caches=8,
            macros=("__gfx942__", "__gfx94__", "__gfx9__", "__GFX9__"),
            lds_reads=_unconfirmed(_CDNA_READS, 12),
            lds_writes=_unconfirmed(_amd(64), 8, 12),
            cache=CacheRule(128, 64),
        ),
        _cdna(
            name="gfx950",
            card="MI355X",
            last_level_cache_bytes=256 * MIB,
            l2_caches=8,
            macros=("__gfx950__", "__gfx94__", "__gfx9__", "__GFX9__"),
            lds_reads=_unconfirmed(_GFX950_READS, 4),
            lds_writes=_unconfirmed(_amd(64), 4, 12, 16),
            lds_bytes=160 * KIB,
            cache=CacheRule(128, 64),
            widest_access_confirmed=False,
            needs_newer_clang=True,
            direct_to_lds_bytes=(4, 12, 16),
        ),
        _rdna(
            name="gfx1100",
            card="RX 7900 XTX",
            last_level_cache_bytes=96 * MIB,
            macros=("__gfx1100__", "__gfx11__", "__GFX11__"),
            lds_reads=_unconfirmed(_RDNA3_READS, 12),
            lds_writes=_unconfirmed(_amd(32), 4, 8, 12, 16),
            cache=CacheRule(128, 64),
        ),
        _rdna(
            name="gfx1201",
            card="RX 9070 XT",
            last_level_cache_bytes=64 * MIB,
            macros=("__gfx1201__", "__gfx120__", "__gfx12__", "__GFX12__"),
            lds_reads=_unconfirmed(_amd(32), 12),
            lds_writes=_unconfirmed(_amd(32), 4, 8, 12, 16),
            cache=CacheRule(128, 64, confirmed=False),
        ),
        _rdna(
            name="gfx1250",
            card="MI450",
            registers_per_lane=1024,
            last_level_cache_bytes=0,  # not known
            macros=("__gfx1250__", "__gfx125__", "__gfx12__", "__GFX12__"),
            lds_reads=_GFX1250_RULES,
            lds_writes=_GFX1250_RULES,
            lds_bytes=320 * KIB,
            lds_pool_bytes=None,
            cache=CacheRule(128, 64, confirmed=False),
            widest_access_confirmed=False,
            needs_newer_clang=True,
        ),
        Target(
            name="sm_90",
            card="H100",
            wave_size=32,
            registers_per_lane=256,
            last_level_cache_bytes=50 * MIB,
            macros=(),
            lds_reads=_SM_90_READS,
            lds_writes=_plain(32),
            lds_bytes=227 * KIB,
            lds_pool_bytes=228 * KIB,
            cache=CacheRule(128, 32, fills_sectors=True),
            subword_confirmed=True,
        ),
    )
}


def _like(relative: str, name: str, card: str, cache_mib: int) -> Target:
    """An unmeasured chip modelled on a relative. Everything that it inherits is unconfirmed."""
    model = FAMILIES[relative]
    return replace(
        model,
        name=name,
        card=card,
        relative=relative,
        last_level_cache_bytes=cache_mib * MIB,
        macros=(f"__{name}__", *model.macros[1:]),
        lds_reads=_unconfirmed(model.lds_reads, *model.lds_reads),
        cache=replace(model.cache, confirmed=False),
    )


TARGETS = FAMILIES | {
    target.name: target
    for target in (
        _like("gfx1100", "gfx1101", "RX 7800 XT", 64),
        _like("gfx1100", "gfx1102", "RX 7600", 32),
        _like("gfx1100", "gfx1103", "Radeon 780M", 2),
        _like("gfx1100", "gfx1150", "Radeon 890M", 2),
        _like("gfx1100", "gfx1151", "Radeon 8060S", 32),
        _like("gfx1100", "gfx1152", "Radeon 860M", 1),
        replace(_like("gfx1100", "gfx1153", "Radeon 820M", 1), needs_newer_clang=True),
        _like("gfx1201", "gfx1200", "RX 9060 XT", 32),
    )
}


def use_measured_rules(
    name: str, reads: Mapping[int, LdsRule], writes: Mapping[int, LdsRule], *, shares_words: bool
) -> None:
    """Replace the built-in LDS rules for the rest of this process. Call it before any analysis."""
    target = get_target(name)
    for rule in (*reads.values(), *writes.values()):
        lanes = sorted(lane for phase in rule.phases for lane in phase)
        is_even = len(set(map(len, rule.phases))) == 1 and not (
            rule.merges_pairs and len(rule.phases) % 2
        )
        if lanes != list(range(target.wave_size)) or not is_even or rule.banks not in BANK_COUNTS:
            raise InputError(f"a measured rule does not fit {name}'s waves of {target.wave_size}")
    TARGETS[name] = replace(
        target,
        lds_reads={**target.lds_reads, **reads},
        lds_writes={**target.lds_writes, **writes},
        broadcast_confirmed=target.broadcast_confirmed or shares_words,
    )


def get_target(name: str) -> Target:
    if name not in TARGETS:
        raise InputError(f"unknown target {name!r}; choose from {', '.join(TARGETS)}")
    return TARGETS[name]
