"""What the views show of one stage of a data path, which depends on its role."""

from dataclasses import dataclass, field

from cktile_engine.access.accesses import Accesses
from cktile_engine.findings import InputError
from cktile_engine.hardware.memory_instructions import Operation
from cktile_engine.layout import Layout
from cktile_engine.path.data_path import DataPath
from cktile_engine.path.stage import Stage, StageRole
from cktile_engine.tile.traversal import Traversal
from cktile_engine.wording import a_or_an
from cktile_viz.pictures.views import View


@dataclass(frozen=True)
class OnChipLayout(Layout):
    """The layout of a stage that has no tensor. Its vectors and their order are those in LDS."""

    accesses: Accesses | None = field(default=None, compare=False)  # None in registers

    @property
    def is_exchanged(self) -> bool:
        """Whether a lane passes on what it fetches, as in a transposing read."""
        return bool(self.accesses and self.accesses.transfer.operation is Operation.LOAD_TRANSPOSE)

    @property
    def traversal(self) -> Traversal:
        return self.accesses.transfer.traversal if self.accesses else super().traversal


def layout_on_show(layout: Layout, stage: Stage) -> Layout:
    """`layout` equals the stage's, but may have newer names and places in its text."""
    if stage.role.in_global_memory:
        return layout
    fields = layout.encoding, layout.settings, layout.lds, layout.lds_problem
    return OnChipLayout(*fields, stage.accesses)


def makes_accesses(layout: Layout) -> bool:
    return not isinstance(layout, OnChipLayout) or layout.accesses is not None


def why_no_view(path: DataPath, stage: Stage, view: View) -> str | None:
    is_what = f"{stage.name} is {a_or_an(stage.role.label)}"
    if view in (View.LINES, View.TENSOR) and not stage.role.in_global_memory:
        return f"{is_what}, which does not touch global memory"
    if view in (View.ORDER, View.VECTORS) and not (
        stage.role.in_global_memory or stage.role.in_lds
    ):
        return f"{is_what}, which makes no memory accesses"
    if view in (View.BANKS, View.LDS) and not _lds_stage(path, stage):
        return f"{is_what}, and its layout is not written to LDS"
    if view is View.EXCHANGE and stage.role is not StageRole.TRANSPOSING_READ:
        return f"{is_what}, and only a transposing read exchanges data between lanes"
    if view is View.MULTIPLY and not multiply_of(path, stage):
        return f"{stage.name} is neither a multiply nor an operand of one"
    return None


def lds_accesses_of(path: DataPath, stage: Stage) -> Accesses:
    """The stage's LDS accesses, or those of the LDS write that has the same layout."""
    if (found := _lds_stage(path, stage)) is None:
        raise InputError(f"{stage.name} does not use LDS")
    if found.accesses is None:
        raise InputError(f"{found.name} has no usable LDS buffer; see its findings")
    return found.accesses


def misread_write(path: DataPath | None, stage: Stage | None) -> Accesses | None:
    """The write that a read takes its tile from, if the wrong elements arrive."""
    if not (path and stage and stage.role.reads_lds):
        return None
    arrival = path.arrival(stage.name)
    return path.sources(stage.name)[0].accesses if arrival and arrival.wrong else None


def multiply_of(path: DataPath, stage: Stage) -> Stage | None:
    near = stage, *path.users(stage.name)
    return next((each for each in near if each.role is StageRole.MULTIPLY), None)


def _lds_stage(path: DataPath, stage: Stage) -> Stage | None:
    if stage.role.in_lds:
        return stage
    writes = (each for each in path.users(stage.name) if each.role.in_lds)
    return next(
        (w for w in writes if not (w.layout and stage.layout) or w.held == stage.held), None
    )
