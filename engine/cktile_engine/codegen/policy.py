"""Encodings and descriptors as the functions of a CK policy."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from math import gcd
from string import Template
from textwrap import indent, wrap

from cktile_engine.access.lds_schemes import GlobalSwizzle
from cktile_engine.codegen.encoding import (
    EDITOR_COLUMNS,
    as_comment,
    declare_lengths,
    make_tuple,
    spell_alias,
    spell_dims,
    spell_number,
    spell_numbers,
)
from cktile_engine.findings import InputError
from cktile_engine.tile import transforms
from cktile_engine.tile.descriptor import (
    TensorDescriptor,
    make_naive_tensor_descriptor,
    transform_and_check,
    transpose_tensor_descriptor,
)
from cktile_engine.tile.digits import divisors
from cktile_engine.tile.encoding import DimId, Encoding
from cktile_engine.tile.transforms import Guarantee, Transform

_BREAK = re.compile(r" *\S.*(?:,(?= )|\((?=\w)|=(?= ))")
_HEAD = "CK_TILE_HOST_DEVICE static constexpr auto"
_SWIZZLE = Template("""\
constexpr number<$rows> rows; // that share a key
constexpr number<$packs> packs;
constexpr number<$pack> pack;
const auto& tensor = view.get_tensor_descriptor();
const auto high = tensor.get_length(number<$down>{}) / (packs * rows);
const auto wide = tensor.get_length(number<$across>{}) / (packs * pack);
const auto down = make_tuple(high, packs, rows);
const auto across = make_tuple(wide, packs, pack);
const auto xs = make_tuple(sequence<$down>{}, sequence<$across>{});
const auto digits = make_tuple(sequence<0, 1, 2>{}, sequence<3, 4, 5>{});
const auto keys = make_tuple(sequence<1, 4>{}, sequence<0>{}, sequence<2>{}, sequence<3>{},
    sequence<5>{});
const auto split = transform_tensor_view(view,
    make_tuple(make_unmerge_transform(down), make_unmerge_transform(across)),
    xs, digits);
const auto mixed = transform_tensor_view(split,
    make_tuple(
      make_xor_transform(make_tuple(packs, packs)),
      make_pass_through_transform(high),
      make_pass_through_transform(rows),
      make_pass_through_transform(wide),
      make_pass_through_transform(pack)),
    keys, keys);
return transform_tensor_view(mixed,
    make_tuple(
      make_merge_transform_v3_division_mod(down),
      make_merge_transform_v3_division_mod(across)),
    digits, xs);""")


def function_name(stage: str, ending: str) -> str:
    """
    >>> function_name("epilogue LDS read", "Distribution")
    'MakeEpilogueLdsReadDistribution'
    """
    words = re.findall(r"[A-Za-z0-9]+", stage.replace("LDS", "lds"))
    return f"Make{''.join(word[0].upper() + word[1:] for word in words)}{ending}"


def encoding_function(name: str, encoding: Encoding, names: Mapping[DimId, str]) -> str:
    """CK's functions whose names end in `Encode` give the encoding, and others its distribution."""
    made = "TileEncoding{}"
    made = (
        made
        if re.search("Enc(od(e|ing))?$", name)
        else f"make_static_tile_distribution(\n    {made})"
    )
    alias = spell_alias(encoding, "TileEncoding", names, wraps=True)
    return _function(name, [*declare_lengths(encoding, names), f"{alias}return {made};"])


def pattern_function(name: str, sizes: Mapping[str, int], raking: str, member: str) -> str:
    """`sizes` are the pattern's arguments, in CK's order."""
    width, names = max(map(len, sizes)), list(sizes)
    constants = (f"constexpr index_t {each:<{width}} = {sizes[each]};" for each in names)
    arguments = [", ".join(names[:4]), f"tile_distribution_pattern::{raking}", *names[4:]]
    pattern = "tile_distribution_encoding_pattern_2d<\n    " + ",\n    ".join(arguments) + ">"
    return _function(
        name, [*constants, f"using Pattern =\n  {pattern};", f"return Pattern::{member}();"]
    )


def descriptor_function(
    name: str, descriptor: TensorDescriptor, guarantee: Guarantee | None = None
) -> str:
    """`guarantee` is that of the naive descriptor under the transforms, if it is known."""
    if guarantee is None:
        descriptor, guarantee = _over_strides(descriptor)
    ((naive, _, _),), *steps = descriptor.steps
    assert isinstance(naive, transforms.Embed)
    arguments = [spell_numbers(naive.lengths), spell_numbers(naive.coefficients)]
    calls = [
        ("make_naive_tensor_descriptor", [*arguments, ", ".join(map(spell_number, guarantee))])
    ]
    for number, step in enumerate(steps):
        made = make_tuple((f"\n      {_spelled(link.transform)}" for link in step), joint=",")
        sides = [link.lower for link in step], [link.upper for link in step]
        dims = map(spell_dims, sides)
        calls.append(("transform_tensor_descriptor", [f"desc{number}", made, *dims]))
    targets = [*(f"constexpr auto desc{number} =" for number in range(len(steps))), "return"]
    return _function(
        name,
        (
            f"{target} {function}(\n    " + ",\n    ".join(given) + ");"
            for target, (function, given) in zip(targets, calls, strict=True)
        ),
    )


def _over_strides(wanted: TensorDescriptor) -> tuple[TensorDescriptor, Guarantee]:
    """The same transforms over a naive descriptor, and a guarantee that keeps the vectors."""

    def vectors(descriptor: TensorDescriptor) -> list[int]:
        promised = zip(descriptor.guarantees, descriptor.lengths, strict=True)
        return [gcd(max(g.length, 1), n) if g.stride == 1 else 1 for g, n in promised]

    bottom, *steps = wanted.steps
    lengths = bottom[0].transform.upper_lengths
    stored = replace(wanted, lengths=lengths, steps=(bottom,))
    strides = stored.steps_at([0] * len(lengths))
    order = sorted(range(len(lengths)), key=lambda dim: strides[dim] == 1)
    for guarantee in (Guarantee(length, 1) for length in divisors(lengths[order[-1]])):
        built = make_naive_tensor_descriptor(
            [lengths[d] for d in order], [strides[d] for d in order], *guarantee
        )
        built = built if order == sorted(order) else transpose_tensor_descriptor(built, order)
        for step in steps:
            built, _ = transform_and_check(built, *zip(*step, strict=True))
        if vectors(built) == vectors(wanted) and not stored.offset_at([0] * len(lengths)):
            return built, guarantee
    raise InputError("this descriptor cannot be written as a chain of transforms over strides")


def swizzle_function(name: str, swizzle: GlobalSwizzle, along: int) -> str:
    """It takes a view of a 2D tensor, of which `along` is the contiguous dim."""
    body = _SWIZZLE.substitute(swizzle._asdict(), down=1 - along, across=along)
    return "template <typename View>\n" + _function(name, [body], "const View& view")


def as_override(
    functions: Iterable[str], policy: str, more_lds: list[str], remarks: Iterable[str]
) -> str:
    """Wrap the functions in a policy derived from `policy`, or leave them bare if there is none.

    `more_lds` has statements that set `more` to the bytes that they add, if they add any.
    """
    texts = list(map(_for_any_namespace, functions))
    head = "".join(map(as_comment, remarks))
    if not policy:
        return head + "\n".join(texts)
    if more_lds:  # CK's own function would count the old buffer
        size = [*more_lds, "return Base::template GetSmemSize<Problem>() + more;"]
        template = f"template <typename Problem, typename Base = {policy}>\n"
        texts.append(_for_any_namespace(template + _function("GetSmemSize", size)))
    body = indent("\n".join(texts), "  ")
    cured = re.search(r"CuredPolicy(\d*)$", policy)
    number = int(cured[1] or 1) + 1 if cured else ""
    return f"{head}struct CuredPolicy{number} : {policy}\n{{\n{body}}};\n"


def _for_any_namespace(function: str) -> str:
    head, brace, body = re.split(r"(\n\{\n+)", function, maxsplit=1)
    head = re.sub(r"(?<![\w:])(index_t|remove_cvref_t)\b", r"ck_tile::\1", head)
    if "template <" not in head:  # a pipeline always passes its Problem, even if it is unused
        head = head.replace(_HEAD, f"template <typename...>\n{_HEAD}")
    # Outside CK's namespace, HIP's own min and max would be chosen, and they are not constexpr.
    body = re.sub(r"(?<![\w:.])(?=m(in|ax)\()", "ck_tile::", body)
    margin = body[: len(body) - len(body.lstrip(" "))]
    return f"{head}{brace}{margin}using namespace ck_tile;\n{body}"


def _function(name: str, statements: Iterable[str], parameters: str = "") -> str:
    lines = indent("\n".join(statements), "  ").split("\n")
    body = "".join(f"{piece}\n" for line in lines for piece in _fitted(line))
    return f"{_HEAD}\n{name}({parameters})\n{{\n{body}}}\n"


def _fitted(line: str) -> Iterator[str]:
    """Wrap a line for the GUI's editor, after the last comma, bracket or `=` that fits."""
    margin = line[: len(line) - len(line.lstrip())]
    if line.startswith(f"{margin}//"):
        yield from wrap(line, EDITOR_COLUMNS, subsequent_indent=f"{margin}// ")
        return
    while len(line) > EDITOR_COLUMNS and (found := _BREAK.match(line, 0, EDITOR_COLUMNS)):
        yield found[0]
        line = f"{margin}  {line[found.end() :].lstrip()}"
    yield line


def _spelled(transform: Transform) -> str:
    kind = {
        transforms.PassThrough: "pass_through_transform",
        transforms.RightPad: "right_pad_transform",
        transforms.Merge: "merge_transform_v3_division_mod",
    }.get(type(transform), f"{type(transform).__name__.lower()}_transform")
    constants = (value for name, value in vars(transform).items() if name != "static")
    texts = (
        spell_number(each) if isinstance(each, int) else spell_numbers(each) for each in constants
    )
    return f"make_{kind}({', '.join(texts)})"
