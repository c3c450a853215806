"""Layouts as plain numbers, for jobs and reports. No name from a source can reach a kernel."""

from dataclasses import fields, replace
from typing import Annotated, Any, Self

import msgspec
from msgspec import Meta, Struct

from cktile_engine import limits
from cktile_engine.access.transfer import fits_in
from cktile_engine.catalogue.warp_gemms import WarpGemm
from cktile_engine.findings import InputError
from cktile_engine.layout import Layout, Settings
from cktile_engine.path.data_path import DataPath
from cktile_engine.path.stage import Stage, StageRole
from cktile_engine.tile import transforms
from cktile_engine.tile.descriptor import Link, TensorDescriptor, transform_and_check
from cktile_engine.tile.encoding import FIELDS, NESTED_FIELDS, Encoding
from cktile_engine.tile.transforms import Guarantee, Transform
from cktile_gpu.case import Case

_TRANSFORMS: dict[str, Any] = {
    "pass_through": transforms.PassThrough,
    "right_pad": transforms.RightPad,
    "pad": transforms.Pad,
    "embed": transforms.Embed,
    "unmerge": transforms.Unmerge,
    "merge": transforms.Merge,
    "xor": transforms.Xor,
    "replicate": transforms.Replicate,
    "freeze": transforms.Freeze,
    "slice": transforms.Slice,
}
_KINDS = {kind: name for name, kind in _TRANSFORMS.items()}
_LISTS = ("lengths", "coefficients")


class LinkSpec(Struct, frozen=True):
    kind: str
    constants: dict[str, int | tuple[int, ...]]
    lower: tuple[int, ...]
    upper: tuple[int, ...]

    @classmethod
    def of(cls, link: Link) -> Self:
        constants = {
            name: tuple(map(int, value)) if name in _LISTS else int(value)
            for name, value in vars(link.transform).items()
        }
        dims = (tuple(map(int, side)) for side in (link.lower, link.upper))
        return cls(_KINDS[type(link.transform)], constants, *dims)

    def build(self) -> Transform:
        kind = _TRANSFORMS.get(self.kind)
        given = {name: isinstance(value, tuple) for name, value in self.constants.items()}
        if kind is None or given != {each.name: each.name in _LISTS for each in fields(kind)}:
            raise InputError(f"there is no transform {self.kind[:40]!r} with these constants")
        for value in self.constants.values():
            numbers = value if isinstance(value, tuple) else [value]
            if any(abs(number) > limits.MAX_OFFSET for number in numbers):
                raise InputError(f"a constant of a {self.kind} is over the limit of 2^56")
        transform: Transform = kind(**self.constants)
        return transform


class DescriptorSpec(Struct, frozen=True):
    element_space_size: int
    steps: tuple[tuple[LinkSpec, ...], ...]  # the first starts from the offset
    guarantees: tuple[tuple[int, int], ...]  # per dim, the vector length and the stride

    @classmethod
    def of(cls, descriptor: TensorDescriptor) -> Self:
        return cls(
            int(descriptor.element_space_size),
            tuple(tuple(map(LinkSpec.of, step)) for step in descriptor.steps),
            tuple((int(length), int(stride)) for length, stride in descriptor.guarantees),
        )

    def build(self) -> TensorDescriptor:
        size = self.element_space_size
        if not (self.steps and 0 < size <= limits.MAX_OFFSET):
            raise InputError("a descriptor needs a transform, and a size of 1 to 2^56")
        built = TensorDescriptor((size,), (Guarantee(),), size, (range(size),), ())
        for step in self.steps:
            lower, upper = [link.lower for link in step], [link.upper for link in step]
            built, _ = transform_and_check(built, [link.build() for link in step], lower, upper)
        if len(self.guarantees) != len(built.lengths):
            raise InputError("a descriptor needs one guarantee for each dim")
        return replace(built, guarantees=tuple(map(Guarantee._make, self.guarantees)))


class PathStage(Struct, frozen=True, omit_defaults=True):
    """A resolved `Stage`, as plain numbers."""

    name: str
    role: StageRole
    layout: "LayoutSpec"
    inputs: tuple[str, ...] = ()
    descriptor: DescriptorSpec | None = None
    base: Annotated[int, Meta(ge=0, le=limits.MAX_INDEX)] | None = None
    warp_gemm: WarpGemm | None = None
    area: tuple[Annotated[int, Meta(ge=1, le=limits.MAX_INDEX)], ...] | None = None
    unchecked: str = ""
    reuses: bool = False

    @classmethod
    def all_of(cls, path: DataPath) -> tuple[Self, ...]:
        return tuple(map(cls.of, path))

    @classmethod
    def of(cls, stage: Stage) -> Self:
        if stage.layout is None:
            raise InputError(f"{stage.name} has no layout; see its findings")
        if stage.role.in_lds and stage.descriptor is None:
            raise InputError(f"{stage.name} has no usable LDS buffer; see its findings")
        layout = LayoutSpec(stage.layout.encoding.to_dict(), stage.layout.settings)
        rest = _spec(stage.descriptor), stage.base, stage.warp_gemm, stage.area, stage.unchecked
        return cls(stage.name, stage.role, layout, stage.inputs, *rest, stage.reuses)

    def build(self) -> Stage:
        layout = self.layout.build()
        if self.area and not fits_in(layout.encoding.x_lengths, self.area):
            raise InputError(f"the tile of {self.name} does not fit in its area")
        rest = _built(self.descriptor), self.base, self.warp_gemm, self.area, self.unchecked
        return Stage(self.name, self.role, layout, self.inputs, *rest, self.reuses)


class LayoutSpec(Struct, frozen=True, omit_defaults=True):
    """A `Case` without its name. Specs are equal, also after JSON, when the runs would be."""

    encoding: dict[str, Any]
    settings: Settings
    lds: DescriptorSpec | None = None
    reader: "LayoutSpec | None" = None
    moves: tuple[tuple[int, ...], ...] = ()
    view: DescriptorSpec | None = None
    async_lds: DescriptorSpec | None = None
    stages: tuple[PathStage, ...] = ()

    @classmethod
    def of(cls, subject: Layout | Case) -> "LayoutSpec":
        if isinstance(subject, Layout):
            return cls(subject.encoding.to_dict(), subject.settings, _spec(subject.lds))
        return msgspec.structs.replace(
            cls.of(subject.layout),
            reader=subject.reader and cls.of(subject.reader),
            moves=subject.moves,
            view=_spec(subject.view),
            async_lds=_spec(subject.async_lds),
            stages=PathStage.all_of(subject.path) if subject.path else (),
        )

    def build(self) -> Layout:
        return Layout(self._encoding(), self.settings, _built(self.lds))

    def build_case(self, name: str = "") -> Case:
        reader = self.reader.build() if self.reader else None
        view, async_lds = _built(self.view), _built(self.async_lds)
        path = DataPath(stage.build() for stage in self.stages) if self.stages else None
        return Case(self.build(), reader, name, self.moves, view, async_lds, path)

    def _encoding(self) -> Encoding:
        parts: list[Any] = []
        for name in FIELDS:
            kind: Any = list[list[int]] if name in NESTED_FIELDS else list[int]
            try:
                parts.append(msgspec.convert(self.encoding.get(name), kind))
            except msgspec.ValidationError as failure:
                raise InputError(f"the encoding's {name} is not valid: {failure}") from None
        return Encoding(*parts)


def _spec(descriptor: TensorDescriptor | None) -> DescriptorSpec | None:
    return DescriptorSpec.of(descriptor) if descriptor else None


def _built(spec: DescriptorSpec | None) -> TensorDescriptor | None:
    return spec.build() if spec else None
