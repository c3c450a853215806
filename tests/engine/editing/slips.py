"""Every encoding that differs from a sound one in a single major or minor.

`python -m tests.engine.editing.slips` counts how the first quick fix does on all of them.
"""

from collections import Counter
from typing import NamedTuple

from cktile_engine import Document, Encoding, Settings, check_encoding, resolve
from cktile_engine.catalogue.patterns import Pattern2D, Raking
from cktile_engine.catalogue.warp_gemms import WARP_GEMM_NAMES, locate_warp_gemm
from cktile_engine.editing.fixes import quick_fixes
from cktile_engine.tile.encoding import FIELDS
from cktile_viz.gallery import layout_names
from tests.support import gallery_layout, spell

TARGETS = {64: "gfx942", 32: "gfx1201"}


class Outcome(NamedTuple):
    is_sound: bool
    changes_one_number: bool
    is_marked: bool
    is_the_original: bool
    has_no_rival: bool


def in_the_gallery():
    names = (name for name in layout_names() if not name.startswith("mistake"))
    return list(dict.fromkeys(gallery_layout(name).encoding for name in names))


def in_the_catalogue():
    gemms = (locate_warp_gemm(name, "gfx942")[0] for name in WARP_GEMM_NAMES)
    found = [operand for gemm in gemms for operand in (gemm.a, gemm.b, gemm.c)]
    patterns = [Pattern2D(raking, 256, 128, 64, 8) for raking in Raking]
    found += (each.encoding(shuffled=turn) for each in patterns for turn in (False, True))
    return list(dict.fromkeys(found))


def neighbours(encoding):
    """Each number takes every value from 0 to one past the last that means something."""
    fields = encoding.to_dict()
    for name in FIELDS[2:]:
        last = len(encoding.rhs) if name.endswith("major") else max(map(len, encoding.rhs))
        for row in fields[name] if name.startswith("ps") else [fields[name]]:
            for place, old in enumerate(list(row)):
                for row[place] in (new for new in range(last + 1) if new != old):
                    yield Encoding(**fields)
                row[place] = old


def is_sound(encoding, lanes):
    return not check_encoding(encoding) and encoding.num_lanes == lanes


def document_of(encoding, lanes):
    def text(field):
        is_nested = field and isinstance(field[0], list)
        return " | ".join(map(text, field)) if is_nested else ", ".join(map(str, field))

    source = spell(*map(text, encoding.to_dict().values()))
    return Document(source, settings=Settings(target=TARGETS[lanes]))


def outcome(original, slipped):
    lanes = original.num_lanes
    before = resolve(document_of(slipped, lanes))
    cures = [each for each in neighbours(slipped) if is_sound(each, lanes)]
    fixes = quick_fixes(before, before.findings[0])
    after = resolve(fixes[0].apply()) if fixes else before
    old, new, cured = before.document.source, after.document.source, after.entry.encoding
    changed = [at for at, pair in enumerate(zip(old, new, strict=False)) if len(set(pair)) > 1]
    return Outcome(
        is_sound(cured, lanes),
        cured in cures and len(changed) == 1,
        changed == list(range(*before.findings[0].span)),
        cured == original,
        cures == [original],
    )


def slips_of(original):
    """Those that show. One dim of length 1 in the place of another changes nothing."""
    return [each for each in neighbours(original) if not is_sound(each, original.num_lanes)]


if __name__ == "__main__":
    for title, originals in ("gallery", in_the_gallery()), ("catalogue", in_the_catalogue()):
        found = [outcome(each, slip) for each in originals for slip in slips_of(each)]
        totals = Counter(name for each in found for name in each._fields if getattr(each, name))
        totals["original without a rival"] = sum(all(each[3:]) for each in found)
        print(f"{title}: {len(found)} slips of {len(originals)} encodings: {dict(totals)}")
