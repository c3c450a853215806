"""Checks the round trip through LDS, and the async load.

The contents of LDS are compared too, since a descriptor that is wrong in the same way for the write
and the read would otherwise pass.
"""

import warnings
from collections.abc import Iterator
from itertools import chain

import numpy as np

from cktile_engine.findings import FindingWarning, InputError
from cktile_engine.tile.digits import Ints, packed_strides
from cktile_engine.tile.view import TensorView
from cktile_engine.tile.windows import place_in_lds
from cktile_engine.wording import point
from cktile_gpu.case import Case
from cktile_gpu.reports import NOTHING, Mismatch, Observed
from cktile_gpu.verify.kernel_run import KernelRun, names_of
from cktile_gpu.verify.results import CheckResult, Namer


def round_trip(run: KernelRun) -> CheckResult:
    case, namer = run.case, Namer(run)
    size, reader = case.lds_write.descriptor.element_space_size, case.reader or case.layout
    meant_write, accessed_write = names_of(case.lds_write)
    meant_read, accessed_read = np.hstack([names_of(read) for read in case.lds_reads])
    seen = run.read_tensor(
        size + len(meant_read), lambda tensor, out: run.launch(tensor, out[:size], out[size:])
    )
    image, found = seen[:size], seen[size:]
    predicted = _image(size, accessed_write, run.accessed)
    due = _read(_image(size, meant_write, run.meant), meant_read)
    written = _compare_image(run, namer, image, meant_write, predicted)
    wrong = np.flatnonzero(found != due)
    positions, slots = np.divmod(wrong, reader.distribution.elements.size)
    strides = packed_strides(case.layout.encoding.x_lengths)
    corners = np.array([read.origin for read in case.lds_reads]) @ strides
    elements = reader.distribution.project(strides).ravel()[slots] + corners[positions]

    def explain() -> Iterator[Mismatch]:
        for at, slot, element in zip(wrong, slots, elements, strict=True):
            meant = point(namer.index(element)) if due[at] else "nothing"
            what = f"should hold {meant}, but holds {namer.place(found[at])}"
            register = namer.register(slot, reader.encoding)
            yield namer.mismatch(element, f"the reader's {register} {what}")

    read = Observed(
        run.op,
        tuple(slots.tolist()),
        tuple(np.where(due[wrong] == 0, NOTHING, elements).tolist()),
        tuple(namer.elements_of(found[wrong]).tolist()),
        run.moves,
        by_reader=True,
    )
    is_read_as_predicted = np.array_equal(found, _read(predicted, accessed_read))
    return CheckResult(
        checked=written.checked + found.size,
        mismatches=written.mismatches + len(wrong),
        as_predicted=written.as_predicted and is_read_as_predicted,
        elements=np.concatenate([written.elements, elements]),
        observed=(*written.observed, read),
        examples=chain(written.examples, explain()),
    )


def async_load(run: KernelRun) -> CheckResult:
    size, places = run.case.issues.element_space_size, async_places(run.case)
    image = run.read_tensor(size, run.launch)
    return _compare_image(run, Namer(run), image, places, _image(size, places, run.accessed))


def async_places(case: Case) -> Ints:
    """`[slot]`: the name of its place in LDS, found by letting the engine load the slots there."""
    slots = np.arange(case.layout.distribution.elements.size)
    vectors = slots.reshape(case.layout.encoding.num_threads, -1)
    vectors = vectors[:, case.placements[0].traversal.registers]
    image = np.full(case.issues.element_space_size, -1)
    with warnings.catch_warnings(action="ignore", category=FindingWarning):
        lds = TensorView(image, case.issues)
        place_in_lds(vectors, case.layout.encoding.num_lanes, lds, (0, 0, 0), case.lane_spacing)
    if len(filled := np.flatnonzero(image >= 0)) < len(slots):
        raise InputError(
            "the async load's vectors overlap in LDS or leave it, so it is not run; "
            "give each wave of each issue a run of lanes × vector elements"
        )
    return filled[np.argsort(image[filled])] + 1


def _image(size: int, places: Ints, names: Ints) -> Ints:
    """The expected contents of LDS after every slot has written its name."""
    image = np.zeros(size + 1, np.int64)
    image[np.clip(places, 0, size)] = names
    return image[1:]


def _read(image: Ints, places: Ints) -> Ints:
    return np.where(places == 0, 0, image.take(places - 1, mode="clip"))


def _compare_image(
    run: KernelRun, namer: Namer, image: Ints, places: Ints, predicted: Ints
) -> CheckResult:
    found = _read(image, places)
    wrong = np.flatnonzero((found != run.meant) & (places != 0))
    strays = np.setdiff1d(np.flatnonzero(image), places - 1)

    def explain() -> Iterator[Mismatch]:
        for slot in wrong:
            what = f"should hold {namer.place(run.meant[slot])}, but holds"
            message = f"LDS offset {places[slot] - 1} {what} {namer.place(found[slot])}"
            yield namer.mismatch(namer.elements[slot], message)
        for offset in strays:
            what = f"should be untouched, but holds {namer.place(image[offset])}"
            yield namer.mismatch(None, f"LDS offset {offset} {what}")

    return CheckResult(
        checked=found.size,
        mismatches=len(wrong) + len(strays),
        as_predicted=np.array_equal(image, predicted),
        elements=namer.elements[wrong],
        observed=(namer.observed(wrong, found[wrong]),),
        examples=explain(),
    )
