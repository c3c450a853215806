"""A real sshd on loopback, with keys and a configuration that last for one test module."""

import os
import pwd
import shlex
import shutil
import socket
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.gpu.processes import wait_until

SSHD = shutil.which("sshd", path=f"{os.environ.get('PATH', '')}:/usr/sbin")
needs_sshd = pytest.mark.skipif(
    not (SSHD and shutil.which("ssh") and shutil.which("ssh-keygen")),
    reason="needs OpenSSH's server and client",
)


@contextmanager
def running_sshd(folder):
    """Yields a folder for PATH, whose `ssh` reads our configuration and none of the user's."""
    for key in ("host", "user", "stranger"):
        subprocess.run(
            ["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", folder / key], check=True
        )
    (folder / "home").mkdir()
    if os.geteuid() == 0:  # root's sshd needs this, and only its service would make it
        Path("/run/sshd").mkdir(0o755, exist_ok=True)
    with socket.socket() as closed:  # bound, so nobody else takes it, but not listening
        closed.bind(("127.0.0.1", 0))
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        _configure(folder, port, closed.getsockname()[1])
        log = folder / "sshd.log"
        log.touch()
        with subprocess.Popen([SSHD, "-D", "-f", folder / "sshd_config", "-E", log]) as sshd:
            try:
                wait_until(lambda: "listening" in log.read_text() or sshd.poll() is not None)
                assert sshd.poll() is None, log.read_text()
                yield folder / "bin"
            finally:
                sshd.terminate()


def _configure(folder, port, closed_port):
    # A login inherits nothing, and the worker there must import the code that is under test.
    names = "PYTHONPATH", "OPENBLAS_NUM_THREADS"
    variables = [f'"{name}={os.environ[name]}"' for name in names if name in os.environ]
    (folder / "sshd_config").write_text(f"""
ListenAddress 127.0.0.1:{port}
HostKey {folder}/host
AuthorizedKeysFile {folder}/user.pub
SetEnv HOME={folder}/home {" ".join(variables)}
AuthenticationMethods publickey
PidFile none
StrictModes no
UsePAM no
PermitUserRC no
""")
    for name, key in (("known", "host"), ("outdated", "stranger")):
        (folder / name).write_text(f"[127.0.0.1]:{port} {(folder / f'{key}.pub').read_text()}")
    (folder / "ssh_config").write_text(f"""
Host unknown
    UserKnownHostsFile /dev/null
Host changed
    UserKnownHostsFile {folder}/outdated
Host unreachable
    Port {closed_port}
Host shared
    ControlMaster auto
    ControlPath {folder}/mux
    ControlPersist 60
Host interactive
    RequestTTY force
    RemoteCommand exit 7
Host refusing
    IdentityFile {folder}/stranger
    LogLevel QUIET
Host * !refusing
    IdentityFile {folder}/user
Host *
    HostName 127.0.0.1
    Port {port}
    User {pwd.getpwuid(os.geteuid()).pw_name}
    IdentitiesOnly yes
    IdentityAgent none
    UserKnownHostsFile {folder}/known
    GlobalKnownHostsFile /dev/null
    UpdateHostKeys no
""")
    ssh = folder / "bin/ssh"
    ssh.parent.mkdir()
    real = shlex.join([shutil.which("ssh"), "-F", str(folder / "ssh_config")])
    ssh.write_text(f'#!/bin/sh\nexec {real} "$@"\n')
    ssh.chmod(0o755)
