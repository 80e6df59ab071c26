"""The files from `make install` and `make dist` work outside the source tree."""

from contextlib import closing

import pytest

from framework import ROOT
from framework.environment import TestEnvironment
from framework.fixtures import MANUAL_VALIDATION
from framework.processes import check_output, find_tool, run_command


def run_make(*args):
    check_output(["make", "-C", ROOT, "--assume-old=build", *args], {"MAKEFLAGS": None})


def install_to_prefix(directory):
    run_make("install", f"PREFIX={directory}")


def extract_distribution(directory):
    run_make("dist", "PACKAGE=under-test")
    package = ROOT / "dist/under-test.tar.gz"
    check_output(["tar", "--extract", "--strip-components=1", "--file", package, "--directory", directory])
    package.unlink()


@pytest.mark.parametrize("install", [install_to_prefix, extract_distribution], ids=["make-install", "make-dist"])
def test_packaged_programs_run_a_canary(cluster, install, tmp_path, monkeypatch):
    install(tmp_path)
    monkeypatch.chdir(tmp_path)
    for path in tmp_path.rglob("*"):
        assert not path.is_symlink(), f"{path} is a symlink"
        assert path.is_dir() or bytes(ROOT) not in path.read_bytes(), f"{path} contains the path of the source tree"

    config_directory = tmp_path / "share/extendeddaemonset/config"
    kustomize_output = check_output([find_tool("kubectl"), "kustomize", config_directory / "default"])
    assert kustomize_output.count("kind: CustomResourceDefinition") == 3
    helm_output = check_output([find_tool("helm"), "template", config_directory / "chart"])
    assert helm_output.count("kind: CustomResourceDefinition") == 3
    assert run_command([tmp_path / "bin/check-eds", "--help"]).returncode == 0

    with closing(TestEnvironment(cluster, tmp_path / "bin", "packaged")) as env:
        env.start_controller()
        env.create_nodes(3)
        eds = env.deploy_eds(MANUAL_VALIDATION)
        eds.start_canary(1)
        assert env.run_plugin("canary", "validate", "agent", "--force").returncode == 0
        eds.wait_for_rollout("agent:2", 3)
        env.check_controllers()
