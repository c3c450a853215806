"""Why a job did not finish. A layout that cannot be run at all is an `InputError`."""

import re
import signal

# By the words in HIP's and CUDA's names for a status, without their case or underscores.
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
    """For a process's status as `subprocess` gives it."""
    if status >= 0:
        return f"exited with {status}"
    if -status == signal.SIGKILL:
        return "was killed, by someone or for lack of memory"
    verb = "was stopped" if -status in (signal.SIGTERM, signal.SIGINT) else "crashed"
    return f"{verb} ({signal.strsignal(-status)})"


def last_words(log: str) -> str:
    """The end of a message: a colon and the log's last line, if it has one."""
    line = log.strip().rpartition("\n")[2].strip()
    return f": {line[:300]}" if line else ""
