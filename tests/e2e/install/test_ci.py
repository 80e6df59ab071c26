""".ci/run skips `make test-nodes` only on an unsupported machine. Stubs replace the programs that it runs."""

import os
import shutil

import pytest

from framework import ROOT
from framework.processes import run_command


@pytest.mark.parametrize(
    ("check_exit_code", "test_exit_code", "expected_exit_code", "expected_output"),
    [
        pytest.param(0, 0, 0, "ran\n", id="tests pass"),
        pytest.param(0, 77, 77, "ran\n", id="tests fail"),
        pytest.param(77, 0, 0, "SKIPPED make test-nodes: reason\n", id="unsupported machine"),
        pytest.param(1, 0, 1, "", id="check fails"),
    ],
)
def test_node_tests_are_run_or_skipped(tmp_path, check_exit_code, test_exit_code, expected_exit_code, expected_output):
    stubs = {
        "scripts/setup": "true",
        "tests/nodes/check-machine": f"echo reason; exit {check_exit_code}",
        "bin/make": f'[ "$1" != test-nodes ] || {{ echo ran; exit {test_exit_code}; }}',
    }
    for name, script in stubs.items():
        (path := tmp_path / name).parent.mkdir(parents=True)
        path.write_text(f"#!/bin/sh\n{script}\n")
        path.chmod(0o755)
    shutil.copytree(ROOT / ".ci", tmp_path / ".ci")
    result = run_command([tmp_path / ".ci/run"], {"PATH": f"{tmp_path}/bin:{os.environ['PATH']}"})
    assert (result.returncode, result.stdout) == (expected_exit_code, expected_output)
