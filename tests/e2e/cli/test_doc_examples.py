"""Runs the examples in docs/ against the sample nodes in config/samples."""

import json
import re

import pytest
import yaml

from framework import ROOT
from framework.processes import run_command

SAMPLES_DIRECTORY = ROOT / "config/samples"
EXAMPLES = dict(re.findall(r"### (.*)\n\n```yaml\n([^`]*)```", (ROOT / "docs/choosing-canaries.md").read_text()))
NODES, PODS = (document["items"] for document in yaml.safe_load_all((SAMPLES_DIRECTORY / "fleet.yaml").read_text()))
DATABASE_NODES = {pod["spec"]["nodeName"] for pod in PODS}


def get_label_values(nodes, key):
    return sorted(node["metadata"]["labels"].get(key, "") for node in nodes)


# For each example heading, a predicate on the selected nodes.
EXPECTATIONS = {
    "One per zone": lambda nodes: (
        get_label_values(nodes, "topology.kubernetes.io/zone") == [f"eu-west-1{suffix}" for suffix in "abc"]
    ),
    "Every architecture": lambda nodes: get_label_values(nodes, "kubernetes.io/arch") == ["amd64", "arm64"],
    "GPU nodes only": lambda nodes: get_label_values(nodes, "node.kubernetes.io/instance-type") == ["g5.2xlarge"] * 2,
    "Away from the database": lambda nodes: (
        len(set(get_label_values(nodes, "kubernetes.io/hostname")) - DATABASE_NODES) == 12
    ),
    "Opt-in nodes, from different services": lambda nodes: (
        get_label_values(nodes, "canary") == ["true"] * 4 and len(set(get_label_values(nodes, "service"))) == 4
    ),
    "Spot nodes if there are any": lambda nodes: get_label_values(nodes, "karpenter.sh/capacity-type") == ["spot"] * 2,
}


@pytest.mark.parametrize("title", EXAMPLES)
def test_documented_canary_example_selects_the_expected_nodes(program_directory, title):
    manifest = yaml.safe_load((SAMPLES_DIRECTORY / "basic.yaml").read_text())
    manifest["spec"]["strategy"] = yaml.safe_load(EXAMPLES[title])
    result = run_command(
        [program_directory / "kubectl-eds", "plan", "-f", SAMPLES_DIRECTORY / "fleet.yaml", "-f-", "-ojson"],
        {},
        json.dumps(manifest),
    )
    assert result.returncode == 0, result.stderr
    selected_names = {node["name"] for node in json.loads(result.stdout)["chosen"]}
    assert EXPECTATIONS[title]([node for node in NODES if node["metadata"]["name"] in selected_names]), selected_names


def test_documented_plan_output_is_current(program_directory):
    command, expected_output = re.findall(
        r"```console\n\$ kubectl eds (.*)\n([^`]*)```", (ROOT / "docs/plan.md").read_text()
    )[0]
    assert run_command([program_directory / "kubectl-eds", *command.split()], cwd=ROOT).stdout == expected_output
