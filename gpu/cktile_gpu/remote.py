"""Reaching a worker on another machine through the system's ssh, and saying why that failed."""

import os
import re
import shlex
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import msgspec

from cktile_engine.document import Document
from cktile_engine.document.captured import source_text
from cktile_engine.findings import InputError
from cktile_gpu import protocol
from cktile_gpu.errors import ConnectionLost, GpuError, RemoteUnavailable, last_words
from cktile_gpu.messages import Device

R = TypeVar("R", bound=msgspec.Struct)
COMMAND_VARIABLE = "CKTILE_REMOTE_COMMAND"
# pipx and pip --user install into ~/.local/bin, which a non-interactive shell seldom has on its
# PATH. The line goes through sh because the login shell may be csh or fish.
_DEFAULT_COMMAND = """sh -c 'PATH="$PATH:$HOME/.local/bin"; exec cktile-worker'"""
# ssh hands the name to the shell in a ProxyCommand, so `--` alone would not be enough.
_HOST = re.compile(r"(ssh://)?(\w[\w.+@-]*@)?(\w[\w.:%+-]*|::[\w:]+)", re.ASCII)
_OPTIONS = (
    "BatchMode=yes",  # there may be no terminal to ask on
    "LogLevel=INFO",  # a quiet ssh would not say why it failed
    *("ConnectTimeout=15", "ServerAliveInterval=10", "ServerAliveCountMax=3"),
    # Override ssh settings that are meant for interactive logins and would break this one.
    *("RequestTTY=no", "RemoteCommand=none", "ClearAllForwardings=yes", "ForwardX11=no"),
)
_SSH_FAILED = 255
_NOT_RUNNABLE = (126, 127)
_NOT_INSTALLED = r"No module named '?cktile_|: Command not found|execve\(\): "  # Python, csh, Slurm
WORKER_AT_END = re.compile(r"\S*cktile-worker\s*$")
_NO_CONTAINER = (
    r"(?m)^(Error response from daemon|srun: error: Unable)|(docker|srun): (command )?not found"
)
_SSH_FAILURES = {
    r"IDENTIFICATION HAS CHANGED": (
        "the host key of {host} has changed since it was recorded; "
        "ask its administrator why, and run ssh {host} for the details"
    ),
    r"Host key verification failed": (
        "the host key of {host} is not known; run ssh {host} once to check and accept it"
    ),
    r"Permission denied \(|Too many authentication failures": (
        "{host} refused the login; ssh {host} must work without a prompt, "
        "so add your key with ssh-copy-id or unlock it with ssh-add{said}"
    ),
    r"connect to host|Could not resolve hostname|banner exchange|kex_exchange|open failed": (
        "{host} cannot be reached{said}"
    ),
}


@dataclass(frozen=True)
class Remote:
    host: str
    command: str | None = None  # for the server's shell

    def __post_init__(self) -> None:
        if not _HOST.fullmatch(self.host):
            raise InputError(
                f"{self.host!r} is not a host; give a name from ~/.ssh/config, "
                "HOST, USER@HOST or ssh://USER@HOST:PORT"
            )

    def ssh_command(self) -> list[str]:
        command = self.command or os.environ.get(COMMAND_VARIABLE) or _DEFAULT_COMMAND
        return ["ssh", *(f"-o{option}" for option in _OPTIONS), "--", self.host, command]

    @property
    def install_command(self) -> str:
        is_way_in = self.command and WORKER_AT_END.search(self.command)
        command = ["--remote-command", self.command] if self.command and is_way_in else []
        return shlex.join(["cktile-viz", "setup", "--remote", self.host, *command])

    def require_protocol(self, greeting: protocol.Greeting) -> None:
        if greeting.protocol != protocol.PROTOCOL:
            raise RemoteUnavailable(
                f"{self.host} has cktile-viz {greeting.version} with protocol {greeting.protocol}, "
                f"and this machine has {protocol.__version__} with protocol {protocol.PROTOCOL}\n"
                f"To install this version there, run: {self.install_command}"
            )

    def lack_of_ssh(self) -> GpuError:
        return RemoteUnavailable(
            f"there is no ssh on PATH to reach {self.host} with; install OpenSSH's client"
        )

    def closed_input(self) -> str:
        return (
            f"the remote command on {self.host} does not pass its standard input on, which carries "
            "the jobs; docker exec and docker run need -i"
        )

    def why_no_way_in(self, status: int, log: str) -> GpuError | None:
        """The error if ssh, Docker or Slurm failed before the worker could start, or else None."""
        host, said = self.host, last_words(log)
        if status == _SSH_FAILED:
            known = (text for sign, text in _SSH_FAILURES.items() if re.search(sign, log))
            text = next(known, "ssh to {host} failed{said}")
            return RemoteUnavailable(text.format(host=host, said=said))
        if protocol.NOT_FOR_A_TERMINAL in log or "not a TTY" in log:
            return RemoteUnavailable(
                f"the remote command on {host} asks for a terminal, which would garble the jobs; "
                "leave out docker's -t, or srun's --pty"
            )
        if re.search(_NO_CONTAINER, log):
            return RemoteUnavailable(f"the remote command on {host} did not get through{said}")
        return None

    def why_it_never_started(self, status: int, log: str) -> GpuError:
        if failure := self.why_no_way_in(status, log):
            return failure
        host, said = self.host, last_words(log)
        if status in _NOT_RUNNABLE or re.search(_NOT_INSTALLED, log):
            return RemoteUnavailable(
                f"the cktile-viz worker is not installed on {host}, or not on its PATH{said}\n"
                f"To install it, run: {self.install_command}\n"
                f"If it is there, give its path with --remote-command or {COMMAND_VARIABLE}."
            )
        return RemoteUnavailable(
            f"the worker on {host} ended with status {status} as it started{said}"
        )

    def why_it_ended(self, status: int, log: str) -> GpuError:
        """A silent exit means a lost link or a kill, since the worker reports its own crashes."""
        if status == _SSH_FAILED or status < 0:
            return ConnectionLost(f"the connection to {self.host} was lost{last_words(log)}")
        return GpuError(f"the worker on {self.host} ended with status {status}{last_words(log)}")

    def named_in(self, report: R) -> R:
        field = "name" if isinstance(report, Device) else "device"
        if isinstance(card := getattr(report, field, None), str):
            return msgspec.structs.replace(report, **{field: f"{card} at {self.host}"})
        return report


def ssh_hosts() -> list[str]:
    """The names in the user's ssh configuration, without patterns or included files."""
    with suppress(OSError):
        text = Path("~/.ssh/config").expanduser().read_text(errors="replace")
        names = " ".join(re.findall(r"(?im)^[ \t]*host[ \t=]+([^#\n]*)", text)).split()
        return list(dict.fromkeys(filter(_HOST.fullmatch, names)))
    return []


def files_beside(source: Path) -> dict[str, str]:
    """A source and the headers that it includes by their place relative to it, by path."""
    found, waiting = dict[str, str](), [source]
    for path in waiting:
        if (name := os.path.normpath(path)) not in found and (text := source_text(path)):
            found[name] = text
            included = re.findall(r'(?m)^\s*#\s*include\s*"([^"]+)"', text)
            waiting += (path.parent / each for each in included)
    return found


def as_seen_here(document: Document, host: str | None, source: str | None) -> Document:
    """Records the host in a remote capture, and the local source's path instead of the copy's."""
    if host is None or (capture := document.capture) is None:
        return document
    capture = msgspec.structs.replace(capture, host=host, source=source or capture.source)
    return msgspec.structs.replace(document, capture=capture)
