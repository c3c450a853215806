"""Checks for `doctor` and `calibrate`. A failure becomes a row of the report, not an error."""

from collections.abc import Callable
from typing import NamedTuple

from cktile_engine.findings import InputError
from cktile_gpu.errors import GpuError, RemoteUnavailable


class Check(NamedTuple):
    name: str
    ok: bool
    detail: str


def attempt(name: str, trial: Callable[[], str]) -> Check:
    try:
        return Check(name, True, trial())
    except RemoteUnavailable:  # without a worker there is nothing to try
        raise
    except (GpuError, InputError) as failure:
        return Check(name, False, str(failure))
