"""Checking a window's load, store and update on global memory."""

from collections.abc import Iterator

import numpy as np

from cktile_engine.findings import InputError
from cktile_engine.tile.digits import Ints
from cktile_engine.wording import count, point
from cktile_gpu.atomic_adds import ATOMIC_ADDS
from cktile_gpu.reports import Mismatch
from cktile_gpu.storage import values_per_unit
from cktile_gpu.verify.kernel_run import Array, KernelRun, in_digits
from cktile_gpu.verify.results import CheckResult, Namer

_HELD_BEFORE = 3  # not 0, so that overwriting cannot pass for adding
_MOST_COUNTING_PASSES = 64


def load(run: KernelRun) -> CheckResult:
    accesses = np.full(run.meant.size, -1, np.int32)
    found = run.read_tensor(run.meant.size, lambda tensor, dump: run.launch(tensor, dump, accesses))
    accesses = accesses.repeat(values_per_unit(run.dtype))[: accesses.size]
    threads = run.case.layout.encoding.num_threads
    due = np.tile(run.placement.traversal.access_of_register, threads)
    wrong, namer = np.flatnonzero((found != run.meant) | (accesses != due)), Namer(run)

    def explain(slot: int) -> Mismatch:
        what = f"is loaded by access {accesses[slot]}, not {due[slot]}"
        if found[slot] != run.meant[slot]:
            meant = point(namer.index(namer.elements[slot])) if run.meant[slot] else "a masked 0"
            what = f"should hold {meant}, but holds {namer.place(found[slot])}"
        return namer.mismatch(namer.elements[slot], f"{namer.register(slot)} {what}")

    return CheckResult(
        checked=found.size,
        mismatches=len(wrong),
        as_predicted=np.array_equal(found, run.accessed) and np.array_equal(accesses, due),
        elements=namer.elements[wrong],
        observed=(namer.observed(wrong, found[wrong]),),
        examples=map(explain, map(int, wrong)),
    )


def store(run: KernelRun) -> CheckResult:
    def write(digits: Array) -> Array:
        tensor = np.zeros(run.span.length, run.bits)
        run.launch(tensor, digits.astype(run.bits))
        return tensor

    # Registers that share an offset race for it, so they all store the first one's id.
    signatures = _signatures(run.accessed)
    return _compare_writes(run, signatures, in_digits(signatures, run.dtype.bits, write))


def update(run: KernelRun) -> CheckResult:
    """Checks atomic adds: one register per offset adds its id, then all add 1 to count the adds."""
    dtype = run.case.layout.dtype.name
    kind = ATOMIC_ADDS[dtype]
    bits, signatures = kind.exact_bits, _signatures(run.accessed)

    def add(numbers: Array) -> Array:
        tensor = np.full(run.span.length, _HELD_BEFORE, kind.dtype)
        run.launch(tensor, numbers.astype(np.float64).astype(kind.dtype))
        with np.errstate(all="ignore"):  # a wrong kernel may leave anything
            return tensor.astype(np.float64).astype(np.int64) - _HELD_BEFORE

    order = np.argsort(signatures, kind="stable")
    rank = np.empty_like(order)  # among the registers that share the place
    rank[order] = np.arange(len(order)) - np.searchsorted(signatures[order], signatures[order])
    if (passes := (int(rank.max()) >> bits) + 1) > _MOST_COUNTING_PASSES:
        raise InputError(f"{rank.max() + 1} registers add to one place: too many for {dtype}")
    writers = in_digits(np.where(rank == 0, signatures, 0), bits, add)
    additions = sum(add(rank >> bits == each) for each in range(passes))
    return _compare_writes(run, signatures, writers, np.asarray(additions))


def _signatures(names: Ints) -> Ints:
    """`[slot]`: 1 + the first slot with the same place. A masked one keeps its own."""
    _, first, shared = np.unique(names, return_index=True, return_inverse=True)
    return np.where(names == 0, np.arange(len(names)), first[shared]) + 1


def _compare_writes(
    run: KernelRun, signatures: Ints, writers: Ints, additions: Ints | None = None
) -> CheckResult:
    """`writers` and `additions` have one number for each place of the span."""
    namer, made = Namer(run), np.flatnonzero(run.meant)
    places, accessed = run.meant[made] - 1, run.accessed[made] - 1
    is_touched = writers != 0
    is_right = writers[places] == signatures[made]
    as_predicted = np.array_equal(writers[accessed], signatures[made])
    if additions is not None:
        due = np.bincount(places, minlength=len(writers))
        is_touched |= additions != 0
        is_right &= additions[places] == due[places]
        as_predicted &= np.array_equal(additions, np.bincount(accessed, minlength=len(writers)))
    touched = np.flatnonzero(is_touched)
    as_predicted &= bool(np.isin(touched, accessed).all())
    strays = touched[~np.isin(touched, places)]
    # Where each signature was found; a stray write goes last, so that it is the one kept.
    landed = np.zeros(len(signatures) + 1, np.int64)
    for some in (touched, strays):
        some = some[(writers[some] > 0) & (writers[some] < len(landed))]
        landed[writers[some]] = some + 1
    is_wrong = np.isin(signatures, writers[strays])
    is_wrong[made[~is_right]] = True
    wrong = np.flatnonzero(is_wrong)

    def explain() -> Iterator[Mismatch]:
        for slot, place in zip(made[~is_right], places[~is_right], strict=True):
            element = namer.elements[slot]
            writer = namer.register(writers[place] - 1)
            what = f"should come from {namer.register(slot)}, but came from {writer}"
            if additions is not None and writers[place] == signatures[slot]:
                what = f"should get {count(due[place], 'addition')}, but got {additions[place]}"
            yield namer.mismatch(element, f"{point(namer.index(element))} {what}")
        for place in strays:
            writer = namer.register(writers[place] - 1) if writers[place] > 0 else "a register"
            yield namer.mismatch(None, f"{writer} wrote to {namer.place(place + 1)}")

    return CheckResult(
        checked=signatures.size,
        mismatches=int((~is_right).sum()) + len(strays),
        as_predicted=as_predicted,
        elements=namer.elements[wrong],
        observed=(namer.observed(wrong, landed[signatures[wrong]]),),
        examples=explain(),
    )
