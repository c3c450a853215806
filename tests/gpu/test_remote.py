"""Every host name here leads to a port on loopback that these tests own."""

import json
import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
import sysconfig
import tomllib
import venv
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from cktile_engine import Layout
from cktile_engine.findings import InputError
from cktile_gpu import (
    Cancelled,
    ConnectionLost,
    GpuError,
    RemoteUnavailable,
    Toolchain,
    Worker,
    remote_setup,
)
from cktile_gpu.client import LOCAL_WORKER
from cktile_gpu.remote import files_beside, ssh_hosts
from cktile_viz.cli import main
from tests.gpu.processes import Compiler, assert_nothing_is_left, needs_proc, parent_of
from tests.gpu.sshd import needs_sshd, running_sshd
from tests.support import GEMM_A, ROOT, needs_compiler, needs_hip_python, needs_real_ck

pytestmark = [needs_sshd, needs_compiler, needs_proc]
LAYOUT = Layout(GEMM_A)
WORKER = shlex.join(LOCAL_WORKER)
CONTAINER = shlex.join([sys.executable, str(ROOT / "tests/gpu/stand_in/container.py")])
DOCKER, SRUN = f"{CONTAINER} docker exec", f"{CONTAINER} srun"
VERIFY = ("verify", "gallery:gemm-a", "--backend", "host", "--op", "load")


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("ssh")
    with running_sshd(folder) as programs, pytest.MonkeyPatch.context() as patch:
        patch.setenv("PATH", str(programs), prepend=os.pathsep)
        yield folder


@pytest.fixture
def compiler(tmp_path):
    return Compiler(tmp_path)


@pytest.fixture(autouse=True)
def scratch(server, compiler, monkeypatch, tmp_path):
    """The server's temporary folder. Every test also shows that nothing is left there."""
    folder = tmp_path / "scratch"
    folder.mkdir()
    monkeypatch.setenv(
        "CKTILE_REMOTE_COMMAND",
        f"exec env TMPDIR={folder} CKTILE_CACHE_DIR= CXX={compiler.path} {WORKER}",
    )
    yield folder
    assert_nothing_is_left(folder)


def worker_with(*variables):
    return os.environ["CKTILE_REMOTE_COMMAND"].replace("env", shlex.join(["env", *variables]), 1)


@pytest.fixture
def cli(capsys):
    def run(*arguments):
        with pytest.raises(SystemExit) as stop:
            main(list(map(str, arguments)))
        return stop.value.code, *capsys.readouterr()

    return run


def test_a_report_names_the_host_with_the_card(cli):
    status, out, _ = cli(*VERIFY, "--remote", "gpu", "--json")
    assert (status, json.loads(out)["passed"]) == (0, True)
    assert json.loads(out)["device"].endswith("(no GPU) at gpu")


@needs_hip_python
def test_bench_uses_the_servers_card(cli, rocm_stand_in):
    there = "--remote", "gpu", "--remote-command", worker_with(f"ROCM_PATH={rocm_stand_in('host')}")
    status, out, _ = cli("bench", "gallery:gemm-a", "--backend", "hip", "--json", *there)
    assert (status, json.loads(out)["device"]) == (0, "CPU (HIP stand-in) at gpu")


def test_suggest_measures_on_the_server(cli):
    status, _, err = cli("suggest", "--tile=64x8", "--measure=1", "--backend=host", "--remote=gpu")
    assert status == 3
    assert "on gpu: Measuring needs a GPU" in err


def test_what_the_server_lacks_is_said_of_the_server(cli):
    there = (
        "--remote",
        "gpu",
        "--remote-command",
        worker_with("ROCM_PATH=/nowhere", "CKTILE_COMPILER=none"),
    )
    status, _, err = cli("compile", "gallery:gemm-a", *there)
    assert status == 3
    assert err.startswith("error: on gpu: ")


@needs_real_ck
def test_evaluate_sends_the_text_of_a_file_that_the_server_lacks(cli, tmp_path, monkeypatch):
    header = tmp_path / "policy.hpp"
    header.write_text("#pragma once\nconstexpr int kAnswer = 6 * 7;\n")
    names = "CK_ROOT", "CKTILE_COMPILER", "CKTILE_HIP_INCLUDE", "ROCM_PATH"
    worker = worker_with(*(f"{name}={os.environ[name]}" for name in names if name in os.environ))
    there = "--remote", "gpu", "--remote-command", f"rm {header}; {worker}"
    assert cli("evaluate", header, "kAnswer", *there)[:2] == (0, "42\n")


def test_doctor_examines_the_server(cli):
    status, out, _ = cli("doctor", "--remote", "gpu", "--json")
    checks = {check["name"]: check for check in json.loads(out)["checks"]}
    assert status == 0
    assert checks["remote"]["ok"] and "window" not in checks
    assert checks["host"]["detail"].endswith("at gpu")
    assert cli("doctor", "--remote", "unreachable")[0] == 3


def test_an_install_by_pipx_is_found_without_being_on_path(server, monkeypatch):
    monkeypatch.delenv("CKTILE_REMOTE_COMMAND")
    scripts = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["scripts"]
    module, function = scripts["cktile-worker"].split(":")
    script = server / "home/.local/bin/cktile-worker"
    script.parent.mkdir(parents=True)
    script.write_text(f"#!{sys.executable}\nimport {module}\n{module}.{function}()\n")
    script.chmod(0o755)
    with Worker.remote("gpu") as worker:
        assert worker.probe("host").name.endswith("at gpu")


def test_a_noisy_shell_and_settings_for_interactive_logins_do_no_harm():
    noise = r"""echo Welcome; echo '{"type":"Failure"}'; echo oh >&2; printf '\377no newline'; """
    with Worker.remote("interactive", noise + worker_with()) as worker:
        assert worker.probe("host").name.endswith("at interactive")


OLDER = (
    "from cktile_gpu import protocol, worker; protocol.__version__ = '0.0.1'; "
    "protocol.PROTOCOL = 0; worker.serve()"
)
WITHOUT_PACKAGES = shlex.join([sys.executable, "-S", "-I", "-m", "cktile_gpu.worker"])


@pytest.mark.parametrize(
    ("host", "command", "message"),
    [
        ("gpu", "no-such-cktile-worker", "worker is not installed on gpu"),
        ("gpu", WITHOUT_PACKAGES, "worker is not installed on gpu"),
        (
            "gpu",
            shlex.join([sys.executable, "-c", OLDER]),
            "gpu has cktile-viz 0.0.1 with protocol 0",
        ),
        ("gpu", "echo no allocation >&2; exit 4", "status 4 as it started: no allocation"),
        ("gpu", f"{DOCKER} rocm {WORKER}", "docker exec and docker run need -i"),
        ("gpu", f"{DOCKER} -it rocm {WORKER}", "asks for a terminal"),
        ("gpu", f"{DOCKER} -t rocm {WORKER}", "asks for a terminal"),
        ("gpu", f"{DOCKER} -i other {WORKER}", "did not get through: Error response from daemon"),
        ("gpu", f"{SRUN} --pty {WORKER}", "asks for a terminal"),
        ("gpu", f"{SRUN} -n2 {WORKER}", "starts several workers; srun needs --ntasks=1"),
        ("refusing", WORKER, "refusing refused the login"),
        ("unknown", WORKER, "the host key of unknown is not known"),
        ("changed", WORKER, "the host key of changed has changed"),
        ("unreachable", WORKER, "unreachable cannot be reached: ssh: connect to host 127.0.0.1"),
    ],
    ids=lambda value: value if value.isalpha() else "",
)
def test_each_way_of_not_starting_has_its_own_message(cli, host, command, message):
    status, out, err = cli(*VERIFY, "--remote", host, "--remote-command", command)
    assert (status, out) == (3, "")
    assert message in err


@pytest.mark.parametrize(
    "way_in", [f"{DOCKER} -i rocm", f"{SRUN} --ntasks=1"], ids=["docker", "srun"]
)
def test_a_worker_runs_in_a_container_and_in_a_slurm_job(cli, way_in):
    assert cli(*VERIFY, "--remote", "gpu", "--remote-command", f"{way_in} {WORKER}")[0] == 0


def test_another_release_with_the_same_protocol_is_taken():
    command = shlex.join([sys.executable, "-c", OLDER.replace("protocol.PROTOCOL = 0; ", "")])
    with Worker.remote("gpu", command) as worker:
        assert worker.probe("host").backend == "host"


def test_doctor_names_a_closed_input_once(cli):
    status, _, err = cli("doctor", "--remote", "gpu", "--remote-command", f"{DOCKER} rocm {WORKER}")
    assert (status, err.count("need -i")) == (3, 1)


def test_doctor_prints_the_command_that_installs_a_worker(cli, monkeypatch, tmp_path):
    # The container's Python borrows the dependencies from here, so that nothing is downloaded.
    venv.create(image := tmp_path / "image")
    (next(image.glob("lib/*/site-packages")) / "ours.pth").write_text(sysconfig.get_path("purelib"))
    monkeypatch.setattr(remote_setup, "REQUIREMENTS", [])
    monkeypatch.setattr(remote_setup, "FOR_NVIDIA", [])
    way_in = f"{DOCKER} -i rocm env -u PYTHONPATH HOME={tmp_path} PATH={image}/bin:/usr/bin:/bin"
    there = "--remote", "gpu", "--remote-command", f"{way_in} cktile-worker"
    status, _, err = cli("doctor", *there)
    _, *printed = shlex.split(re.search(r"run: (.*)", err)[1])
    assert (status, printed) == (3, ["setup", *there])
    assert "need -i" in cli(*(word.replace(" -i ", " ") for word in printed))[2]
    assert cli(*printed)[0] == cli(*VERIFY, *there)[0] == 0


def test_the_worker_is_installed_with_the_project_s_own_requirements():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    extras = project["optional-dependencies"]
    known = {each.partition(";")[0] for each in project["dependencies"] + extras["isa"]}
    assert (set(remote_setup.REQUIREMENTS) - known, remote_setup.FOR_NVIDIA) == (
        set(),
        extras["cuda"],
    )


def test_a_missing_ssh_is_named(cli, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    status, _, err = cli(*VERIFY, "--remote", "gpu")
    assert status == 3
    assert "there is no ssh on PATH" in err


def test_a_worker_that_never_greets_is_given_up(monkeypatch):
    monkeypatch.setattr("cktile_gpu.client.SECONDS_TO_START", 0.5)
    with (
        Worker.remote("gpu", "cat > /dev/null") as worker,
        pytest.raises(RemoteUnavailable, match="on gpu did not start"),
    ):
        worker.probe()


@pytest.mark.parametrize(
    "host", ["", "-V", "-oProxyCommand=true", "me@-v", "a b", "a;b", "$(a)", "`a`", "a|b", "a\n"]
)
def test_a_host_is_never_an_option_or_shell_text(host):
    with pytest.raises(InputError, match="is not a host"):
        Worker.remote(host)


@pytest.mark.parametrize("host", ["gpu-1.lab", "me@gpu_1", "ssh://me@gpu:2222", "me@::1"])
def test_the_usual_spellings_of_a_host_are_taken(host):
    assert Worker.remote(host).host == host  # nothing connects before the first job


def test_bad_usage_exits_2(cli):
    assert cli(*VERIFY, "--remote=-v")[0] == 2
    assert cli(*VERIFY, "--remote-command", "true")[0] == 2


def drop_the_connection(worker, job):
    session = parent_of(parent_of(job))  # the process of our sshd that serves this login
    assert Path(f"/proc/{session}/comm").read_text().startswith("sshd")
    os.kill(session, signal.SIGKILL)


INTERRUPTIONS = {
    "cancel": (lambda worker, job: worker.cancel(), Cancelled, "cancelled"),
    "dropped": (drop_the_connection, ConnectionLost, "the connection to gpu was lost"),
    "crash": (lambda worker, job: os.kill(job, signal.SIGSEGV), GpuError, "on gpu: .* crashed"),
}


@pytest.mark.parametrize("how", INTERRUPTIONS)
def test_an_interrupted_job_ends_on_the_server_too(how, compiler, scratch):
    interrupt, error, message = INTERRUPTIONS[how]
    compiler.stall()
    with ThreadPoolExecutor() as pool, Worker.remote("gpu") as worker:
        outcome = pool.submit(worker.verify, LAYOUT, "host")
        interrupt(worker, compiler.wait_for_the_stall())
        with pytest.raises(error, match=message):
            outcome.result()
        assert_nothing_is_left(scratch)
        assert worker.probe("host").backend == "host"


def test_cancel_ends_the_job_but_not_a_shared_connection(compiler, scratch):
    compiler.stall()
    with ThreadPoolExecutor() as pool, Worker.remote("shared") as worker:
        outcome = pool.submit(worker.verify, LAYOUT, "host")
        compiler.wait_for_the_stall()
        worker.cancel()
        with pytest.raises(Cancelled):
            outcome.result()
    assert_nothing_is_left(scratch)
    assert subprocess.run(["ssh", "-O", "exit", "shared"], check=False).returncode == 0


def test_a_killed_client_ends_the_job_on_the_server(compiler, scratch):
    compiler.stall()
    with subprocess.Popen([sys.executable, "-m", "cktile_viz", *VERIFY, "--remote=gpu"]) as client:
        compiler.wait_for_the_stall()
        client.kill()
    assert_nothing_is_left(scratch)


def test_hosts_are_listed_without_patterns(monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path))
    assert ssh_hosts() == []
    (tmp_path / ".ssh").mkdir()
    (tmp_path / ".ssh/config").write_text("Host a b # c\n HostName d\nHost * !e f?\n host=g a\n")
    assert ssh_hosts() == ["a", "b", "g"]


@needs_real_ck
def test_a_kernel_is_captured_there_and_named_as_it_is_here(monkeypatch, tmp_path):
    names = "CK_ROOT", "CKTILE_COMPILER", "CKTILE_HIP_INCLUDE"
    given = (f"{name}={os.environ[name]}" for name in names if name in os.environ)
    monkeypatch.setenv("CKTILE_REMOTE_COMMAND", worker_with(*given))
    source = shutil.copytree(ROOT / "tests/gpu/real_ck/sources", tmp_path / "own") / "cases.cpp"
    sent = files_beside(source)
    assert [Path(each).name for each in sent] == ["cases.cpp", "cases.hpp"]
    monkeypatch.setattr("cktile_gpu.client.files_beside", lambda _: sent)
    away = source.parent.rename(tmp_path / "away")  # so the server has only what it is sent
    with Worker.remote("box") as worker:
        capture = worker.capture(source, Toolchain())[0].capture
    away.rename(source.parent)
    assert (capture.host, capture.source, capture.changed_files()) == ("box", str(source), [])
    source.with_suffix(".hpp").write_text("// changed")
    assert capture.changed_files() == ["cases.hpp"]
