"""Describes cures in words, for both the GUI and the terminal."""

import re
from collections.abc import Iterator

from cktile_engine.access.lds_schemes import Padding
from cktile_engine.analysis.banks import LdsCost
from cktile_engine.findings import Tone
from cktile_engine.search.trips import LdsTrip, PathCure, PathCures
from cktile_engine.tile.encoding import Encoding
from cktile_engine.wording import count, listing, sentence, size

_ROLE_WORDS = re.compile(r"(?i)\b(global|lds|load|write|store)\b")


def cure_title(cure: PathCure) -> str:
    """Such as `Load A warp-raked`."""
    steps = []
    if (writer := cure.writer) and cure.before.load:
        how = writer.raking.replace("_", "-") if writer.raking else "with the lanes rearranged"
        steps.append(" ".join(["load", *_ROLE_WORDS.sub("", cure.before.load.name).split(), how]))
    if (buffer := cure.buffer) and isinstance(buffer.scheme, Padding):
        is_rows = buffer.scheme.run == buffer.tile[buffer.along]
        steps.append("pad the rows" if is_rows else "pad the buffer")
    elif buffer:
        steps.append("swizzle with an XOR" if buffer.scheme else "use the plain packed tile")
    if blocks := cure.blocks:
        steps += ["pad between the waves' blocks"] * bool(blocks.gap)
        steps += ["swizzle the global side"] * bool(blocks.swizzle)
        steps = steps or ["describe the buffer as the load fills it"]
    pairs = zip(cure.before.costs, cure.after.costs, strict=True)
    is_split = any(new.bytes_per_lane < old.bytes_per_lane for old, new in pairs)
    return sentence(listing(steps)) + ", with narrower accesses" * is_split


def effects(cure: PathCure) -> Iterator[tuple[str, Tone]]:
    """Phrases for how a cure changes the conflicts, the LDS size and anything else."""
    before, after, extra = cure.before, cure.after, cure.extra_bytes
    yield _conflicts_text(after), Tone.PLAIN if after.conflict_cycles else Tone.GOOD
    if after.conflict_cycles:
        yield f"{after.cycles} cycles, not {before.cycles}", Tone.PLAIN
    space = (
        f"{_exact_size(abs(extra))} {'more' if extra > 0 else 'less'} LDS"
        if extra
        else "no extra LDS"
    )
    yield space, Tone.PLAIN if extra > 0 else Tone.GOOD
    if after.blocks != before.blocks:
        blocks = f"{count(after.blocks, 'block')} per CU, not {before.blocks}"
        yield blocks, _tone(after.blocks - before.blocks)
    old, new = (trip.load and trip.load.coalescing for trip in (before, after))
    if old and new and (gain := cure.coalescing_gain):
        used = f"{new.used:.0%} used, not {old.used:.0%}"
        yield f"{'better' if gain > 0 else 'worse'} coalescing: {used}", _tone(gain)
    for was, now in zip([before.load, *before.stages], [after.load, *after.stages], strict=True):
        if was and now and was.accesses and now.accesses:
            had, has = was.accesses.bytes_per_lane, now.accesses.bytes_per_lane
            if had != has:
                yield f"{now.name} moves {has} B, not {had}", _tone(has - had)


def effect_text(cure: PathCure) -> str:
    return " · ".join(text for text, _ in effects(cure))


def change_text(cure: PathCure) -> str:
    """What the new writer and the new buffer are."""
    sentences = [_lanes_text(cure.writer.layout.encoding)] if cure.writer else []
    if buffer := cure.buffer:
        sentences.append(f"The buffer {'has' if buffer.scheme else 'is'} {buffer.summary}.")
        own = [name for name, view in cure.views.items() if view != buffer]
        sentences += [f"A matching descriptor is written for {listing(own)}."] if own else []
    sentences += [f"The buffer has {cure.blocks.summary}."] if cure.blocks else []
    return " ".join(sentences)


def trip_text(trip: LdsTrip) -> str:
    """Describe the problem that the cures address."""
    if trip.is_misplaced:
        return f"The lanes of {trip.name} do not land where its descriptor says."
    slow = [(stage.name, stage.lds_cost) for stage in trip.stages if stage.lds_cost]
    ways = listing(f"{name} is {cost.ways}-way" for name, cost in slow if cost.ways > 1)
    what = "Writing and reading take" if trip.reads else "It takes"
    least = trip.cycles - trip.conflict_cycles
    return f"{ways}. {what} {trip.cycles} cycles where {least} would do."


def verdict_text(found: PathCures[PathCure]) -> str:
    if found.cures:
        first, *rest = (text for text, _ in effects(found.cures[0]))
        said = f"{cure_title(found.cures[0])}: {'; '.join([first, *rest])}."
        return said + (f" No other buffer was tried, as {found.obstacle}." * bool(found.obstacle))
    if found.obstacle:
        return f"No cure is offered, as {found.obstacle}."
    if not (found.present.conflict_cycles or found.present.is_misplaced):
        return "The buffer is already free of conflicts."
    return "Nothing that was tried helps; change a layout instead."


def doubts_of(found: PathCures[PathCure]) -> list[str]:
    trips = found.present, *(cure.after for cure in found.cures)
    costs = [cost for trip in trips for cost in trip.costs]
    doubts = [doubt for cost in costs for doubt in cost.doubts]
    if any(cost.with_clang22 for cost in costs):
        doubts.append("that your compiler behaves like clang 19")
    return list(dict.fromkeys(doubts))


def ways_text(cost: LdsCost) -> str:
    return f"{cost.ways}-way" if cost.ways > 1 else "free"


def _conflicts_text(trip: LdsTrip) -> str:
    write, *reads = trip.costs
    if not reads:
        return f"write {ways_text(write)}"
    noun, worst = "reads" if len(reads) > 1 else "read", max(reads, key=lambda cost: cost.ways)
    if write.ways == worst.ways == 1:
        return f"write and {noun} free"
    return f"write {ways_text(write)}, {noun} {ways_text(worst)}"


def _lanes_text(encoding: Encoding) -> str:
    dims = (encoding.dims[dim] for dim in reversed(encoding.ps[-1]))
    steps = [
        f"{dim.length} copies"
        if dim.x is None
        else f"{dim.length} places that are {dim.step} apart along X{dim.x}"
        for dim in dims
        if dim.length > 1
    ]
    return f"Neighbouring lanes take {', and such groups of lanes take '.join(steps)}."


def _exact_size(n_bytes: int) -> str:
    return f"{n_bytes} B" if n_bytes % 256 else size(n_bytes)


def _tone(gain: float) -> Tone:
    return Tone.GOOD if gain > 0 else Tone.SLOW
