"""Starts a cluster and runs the demo scenario. Stops the cluster afterwards, unless --keep is given."""

import argparse
import os
import signal
import sys
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from demo import output
from demo.scenario import DemoScenario
from framework import ROOT
from framework.cluster import Cluster
from framework.environment import TestEnvironment
from framework.processes import find_tool
from framework.signals import exit_on_signal, set_stop_signal_handler


def fork_to_background() -> Callable[[], None]:
    """Forks and returns in the child, because the fake kubelet's threads must outlive the command.

    The parent forwards stop signals to the child and propagates its exit status. Calling the returned function makes
    the parent exit with status 0, and redirects the child's standard streams to /dev/null.
    """
    read_fd, write_fd = os.pipe()
    if child_pid := os.fork():
        os.close(write_fd)
        set_stop_signal_handler(lambda signal_number, _: os.kill(child_pid, signal_number))
        sys.exit(0 if os.read(read_fd, 1) else os.waitstatus_to_exitcode(os.waitpid(child_pid, 0)[1]))
    os.setsid()

    def detach_from_parent() -> None:
        for fd in range(3):
            os.dup2(os.open(os.devnull, os.O_RDWR), fd)
        os.write(write_fd, b".")

    return detach_from_parent


def print_connection_instructions(env: TestEnvironment) -> None:
    bin_directory = env.cluster.directory / "bin"
    bin_directory.mkdir()
    for program in (Path(find_tool("kubectl")), env.program_directory / "kubectl-eds"):
        (bin_directory / program.name).symlink_to(program.absolute())
    output.print_heading("The cluster is still running")
    output.print_text(f"export KUBECONFIG={env.cluster.write_kubeconfig()} PATH={bin_directory}:$PATH")
    output.print_text("kubectl get eds,ers,pods\nkubectl eds history agent")
    output.print_text("kubectl eds restart agent && kubectl eds status agent --watch")
    output.print_text(
        'kubectl edit eds agent  # "crash", "nopull" or "unready" in an image name simulates that failure'
    )
    output.print_text(f"kill {os.getpid()}  # stops the cluster and removes its files")


def main() -> int:
    parser = argparse.ArgumentParser(prog="demo", description=__doc__)
    parser.add_argument("--keep", action="store_true", help="leave the cluster running in the background")
    parser.add_argument(
        "--programs",
        type=Path,
        default=ROOT / "build",
        help="the directory that contains eds-controller and kubectl-eds",
    )
    args = parser.parse_args()
    detach_from_parent = fork_to_background() if args.keep else None
    set_stop_signal_handler(exit_on_signal)

    output.print_heading("Starting a real etcd, kube-apiserver and eds-controller on loopback")
    with Cluster() as cluster:
        cluster.install_crds(ROOT / "config/crd")
        env = TestEnvironment(cluster, args.programs.absolute(), "demo")
        env.namespace = "default"
        with closing(env.kubelet):
            env.start_controller()
            try:
                DemoScenario(env).run()
            except AssertionError as error:
                log_lines = env.controller.read_log().splitlines()[-10:]
                print(
                    f"\nThe demo failed: {error}\nLast lines of the controller log:",
                    *log_lines,
                    sep="\n",
                    file=sys.stderr,
                )
                return 1
            if detach_from_parent:
                cluster.start_component("kube-controller-manager", "--controllers=garbagecollector")
                print_connection_instructions(env)
                detach_from_parent()
                signal.pause()
    return 0


sys.exit(main())
