"""Locates, runs and measures programs, and reserves ports for them."""

import os
import random
import re
import shutil
import socket
import subprocess
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import chain
from pathlib import Path

Argv = Sequence[str | Path]
EnvVars = Mapping[str, str | None]  # overrides of os.environ; None removes a variable

# The sanitizers' default exit code, 1, is also an exit code of the programs under test.
SANITIZER_OPTIONS = {
    "ASAN_OPTIONS": "exitcode=99",
    "UBSAN_OPTIONS": "exitcode=99:halt_on_error=1:print_stacktrace=1",
}
# If the tests run in a pod, child processes must not connect to that pod's cluster.
REMOVED_ENV_VARS = dict.fromkeys(["KUBERNETES_SERVICE_HOST", "KUBERNETES_SERVICE_PORT"])
SANITIZER_REPORT = re.compile(r"ERROR: \w+Sanitizer|: runtime error: |GLib-CRITICAL")

_port_locks: list[socket.socket] = []


def find_tool(name: str) -> str:
    """Searches $KUBEBUILDER_ASSETS, then the directory that scripts/setup installs into, then PATH."""
    cache_directory = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "extendeddaemonset"
    directories = [os.environ.get("KUBEBUILDER_ASSETS"), str(cache_directory / "bin"), os.environ["PATH"]]
    path = shutil.which(name, path=os.pathsep.join(filter(None, directories)))
    if not path:
        raise FileNotFoundError(f"{name} is neither in $KUBEBUILDER_ASSETS nor on PATH; `make test` installs it")
    return path


def reserve_port() -> int:
    """Returns a loopback port that is reserved until this process exits, so a server can bind it later or restart.

    The port is below the kernel's ephemeral range. An abstract socket named after the port locks it against
    concurrent test runs.
    """
    lock = socket.socket(socket.AF_UNIX)
    _port_locks.append(lock)
    for port in random.SystemRandom().sample(range(20000, 32000), 100):
        with suppress(OSError), socket.socket() as probe:
            probe.bind(("127.0.0.1", port))
            lock.bind(f"\0eds-test-port-{port}")
            return port
    raise OSError("no free port between 20000 and 32000 after 100 attempts")


def build_env_vars(overrides: EnvVars | None = None) -> dict[str, str]:
    merged = dict(
        chain(os.environ.items(), SANITIZER_OPTIONS.items(), REMOVED_ENV_VARS.items(), (overrides or {}).items())
    )
    return {name: value for name, value in merged.items() if value is not None}


def run_command(
    argv: Argv, env_vars: EnvVars | None = None, stdin: str = "", timeout: float = 60, cwd: Path | None = None
) -> subprocess.CompletedProcess[str]:
    """Runs `argv` to completion. Fails if stderr contains a sanitizer report; the caller checks the exit code."""
    env = build_env_vars(env_vars)
    result = subprocess.run(
        argv, input=stdin, env=env, cwd=cwd, capture_output=True, text=True, timeout=timeout, check=False
    )
    assert not SANITIZER_REPORT.search(result.stderr), result.stderr
    return result


def check_output(argv: Argv, env_vars: EnvVars | None = None, stdin: str = "", timeout: float = 60) -> str:
    """Runs `argv`, asserts that it exits with 0, and returns its stdout."""
    result = run_command(argv, env_vars, stdin, timeout)
    command = " ".join(map(str, argv))
    assert result.returncode == 0, f"{command} exited with {result.returncode}: {result.stderr.strip()}"
    return result.stdout


class Process(subprocess.Popen[bytes]):
    """A background process whose stdout and stderr are appended to `log_path`."""

    def __init__(self, argv: Argv, log_path: Path, env_vars: EnvVars | None = None) -> None:
        self.log_path = log_path
        self.stopped = False  # True after stop() or shut_down(); False if the process exited by itself
        with log_path.open("ab") as log:
            super().__init__(argv, stdin=subprocess.DEVNULL, stdout=log, stderr=log, env=build_env_vars(env_vars))

    def read_log(self) -> str:
        return self.log_path.read_text(errors="replace")

    def stop(self) -> None:
        """Sends SIGKILL, which simulates a crash, and waits for the exit."""
        self.stopped = True
        self.kill()
        self.wait()

    def shut_down(self) -> None:
        """Sends SIGTERM, and asserts that the process exits with 0 within 30 seconds."""
        self.terminate()
        try:
            exit_code = self.wait(30)
        finally:
            self.stop()
        assert exit_code == 0, f"exit code {exit_code} after SIGTERM"

    def get_cpu_seconds(self) -> float:
        return time.clock_gettime((~self.pid << 3) | 2)  # the clock ID that clock_getcpuclockid(pid) returns

    def get_peak_rss_mib(self) -> float:
        return int(re.findall(r"VmHWM:\s+(\d+)", Path(f"/proc/{self.pid}/status").read_text())[0]) / 1024
