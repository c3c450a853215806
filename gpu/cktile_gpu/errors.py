"""The errors of a GPU job. A layout that cannot be run at all raises `InputError` instead."""

import re
import signal
from importlib.util import find_spec

# `setup --remote` installs the worker alone, so advice must not assume `cktile-viz` or a clone.
HAS_CLI = find_spec("cktile_viz") is not None
# Keyed by words in HIP's and CUDA's status names, ignoring case and underscores.
_DRIVER_CAUSES = {
    "outofmemory": "the card is out of memory",
    "illegal(addr|instr)|misaligned|addressspace|invalidpc|launchfail|assert": "the kernel faulted",
    "launchoutofresources": "the kernel needs more registers or LDS than the card has",
    "launchtimeout": "the driver stopped a kernel that ran too long",
    "eccuncorrectable|eccnotcorrectable": "the card's memory has a hardware error",
}


class GpuError(Exception):
    """The compiler, the driver or the worker failed."""


class BackendMissing(GpuError):
    """A card, a library or a compiler is not there. The message says how to get it."""


class RemoteUnavailable(BackendMissing):
    """No worker could be started on the other machine."""


class ConnectionLost(GpuError):
    """The link to a remote worker broke. The next job connects again."""


class DriverError(GpuError):
    def __init__(self, call: str, status: str) -> None:
        words = status.replace("_", "").lower()
        cause = next((text for key, text in _DRIVER_CAUSES.items() if re.search(key, words)), None)
        failure = f"{call} failed with {status}"
        super().__init__(f"{cause} ({failure})" if cause else failure)


class CompileError(GpuError):
    def __init__(self, compiler: str, log: str) -> None:
        super().__init__(f"{compiler} could not compile the kernel:\n{log.strip()[:4000]}")


class Cancelled(GpuError):
    pass


def how_it_ended(status: int) -> str:
    """Describes a process's exit status, as `subprocess` reports it."""
    if status >= 0:
        return f"exited with {status}"
    if -status == signal.SIGKILL:
        return "was killed, by someone or for lack of memory"
    verb = "was stopped" if -status in (signal.SIGTERM, signal.SIGINT) else "crashed"
    return f"{verb} ({signal.strsignal(-status)})"


def missing_extra(name: str) -> str:
    if HAS_CLI:
        return f'the {name} extra is not installed; run pip install ".[{name}]" in the clone'
    return (
        f"this worker lacks the {name} extra; run cktile-viz setup --remote on your own machine, "
        "which installs what the server's GPU needs"
    )


def last_words(log: str) -> str:
    """A colon and the log's last line, to append to a message. Empty if the log is."""
    line = log.strip().rpartition("\n")[2].strip()
    return f": {line[:300]}" if line else ""
