"""`make demo` fails if the controller fails, and removes its processes and files."""

import os
import re
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

from framework import ROOT
from framework.polling import wait_until
from framework.processes import build_env_vars, check_output, find_tool, run_command


@pytest.fixture
def demo(program_directory, tmp_path):
    """The demo's argv and environment variables. Teardown asserts that no process or file remains."""
    yield (
        [sys.executable, "-m", "demo", f"--programs={program_directory}"],
        {"PYTHONPATH": str(ROOT / "tests"), "TMPDIR": str(tmp_path)},
    )
    wait_until("the demo's processes to exit", lambda: not find_processes_with_env_var(f"TMPDIR={tmp_path}\0"))
    assert not list(tmp_path.iterdir())


def find_processes_with_env_var(env_var):
    environ_paths = []
    for path in Path("/proc").glob("[0-9]*/environ"):
        with suppress(OSError):
            environ_paths += [path] * (env_var.encode() in path.read_bytes())
    return environ_paths


def test_keep_flag_leaves_a_working_cluster_until_sigterm(demo):
    command, env_vars = demo
    stdout = check_output([*command, "--keep"], env_vars, timeout=300)
    try:
        assert stdout.count("✔") == 3 and "\033" not in stdout and "\r" not in stdout, stdout
        kubeconfig = re.search(r"KUBECONFIG=(\S+)", stdout)[1]
        kubectl = [find_tool("kubectl"), f"--kubeconfig={kubeconfig}", f"--cache-dir={Path(kubeconfig).parent}/cache"]
        pods_on_node = ["pods", "--field-selector=spec.nodeName=n00"]
        get_uid_argv = [
            *kubectl,
            "get",
            *pods_on_node,
            '-ojsonpath={.items[?(@.status.phase=="Running")].metadata.uid}',
        ]
        initial_uid = check_output(get_uid_argv)
        check_output([*kubectl, "delete", *pods_on_node, "--wait=false"])
        wait_until("the replacement pod", lambda: check_output(get_uid_argv) not in ("", initial_uid), interval=1)
    finally:
        os.kill(int(re.search(r"kill (\d+)", stdout)[1]), signal.SIGTERM)


def test_demo_fails_if_the_controller_exits(demo, tmp_path_factory):
    command, env_vars = demo
    stub_directory = tmp_path_factory.mktemp("programs")
    (stub_directory / "eds-controller").symlink_to("/bin/true")
    result = run_command([*command, f"--programs={stub_directory}"], env_vars, timeout=200)
    assert result.returncode == 1
    assert "✔" not in result.stdout
    assert "The demo failed: the controller exited" in result.stderr


def test_sigint_cleans_up(demo):
    command, env_vars = demo
    with subprocess.Popen(
        command, env=build_env_vars(env_vars), stdout=subprocess.PIPE, text=True, start_new_session=True
    ) as process:
        assert any("Installing" in line for line in process.stdout)
        os.killpg(process.pid, signal.SIGINT)
        assert process.wait(30) == 128 + signal.SIGINT
