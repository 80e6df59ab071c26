"""`kubectl eds plan`, with input from files and from a cluster."""

import json
import os
import pty
import subprocess

import pytest

from framework import ROOT
from framework.api import KEY_PREFIX
from framework.fixtures import (
    PREFERRED_TERMS,
    REQUIRED_TERMS,
    make_daemonset,
    make_eds_manifest,
    make_node,
    make_pod_anti_affinity,
    make_template,
)
from framework.processes import build_env_vars, run_command

ZONE, ARCH = "topology.kubernetes.io/zone", "kubernetes.io/arch"
OFFLINE_ENV_VARS = {"KUBECONFIG": os.devnull}

# Only ay and bx differ in both service and zone among the schedulable nodes, so a greedy selection of ax fails.
NODES = [
    make_node("ax", {"service": "a", ZONE: "x", ARCH: "amd64"}),
    make_node("ay", {"service": "a", ZONE: "y", ARCH: "amd64"}),
    make_node("bx", {"service": "b", ZONE: "x", ARCH: "arm64"}),
    make_node("cz", {"service": "c", ZONE: "z", ARCH: "s390x"}, spec={"unschedulable": True}),
]
SPREAD_CANARY = {"replicas": 2, "nodeAntiAffinityKeys": ["service", ZONE]}

SELECTOR = {"matchLabels": {"a": "b"}, "matchExpressions": [{"key": "a", "operator": "Exists"}]}
NODE_TERM = {"matchFields": [{"key": "metadata.name", "operator": "In", "values": ["ax"]}]}
POD_TERM = {"topologyKey": ZONE, "labelSelector": SELECTOR, "namespaceSelector": {}}
FULL_STRATEGY = {
    "rollingUpdate": {},
    "canary": {
        "nodeSelector": SELECTOR,
        "nodeProfile": {},
        "autoPause": {},
        "autoFail": {},
        "steps": [{"replicas": 1, "pause": {}, "nodeSelector": {}}],
        "affinity": {
            "nodeAffinity": {
                REQUIRED_TERMS: {"nodeSelectorTerms": [NODE_TERM]},
                PREFERRED_TERMS: [{"weight": 1, "preference": NODE_TERM}],
            },
            "podAffinity": {PREFERRED_TERMS: [{"weight": 1, "podAffinityTerm": POD_TERM}]},
            "podAntiAffinity": {REQUIRED_TERMS: [POD_TERM]},
        },
        "analysis": {
            "metrics": [{"name": "m", "provider": "p", "query": "up", "thresholdRange": {"max": 1}}],
            "webhooks": [{"name": "w", "provider": "q", "path": "/check"}],
        },
    },
}

YAML_MANIFEST = """\
# Source: agent/templates/agent.yaml
---
{apiVersion: longhorn.io/v1beta2, kind: Node, metadata: {name: not-a-node}}
---
{apiVersion: v1, kind: ConfigMap, data: {twice: a, twice: b}}
---
apiVersion: datadoghq.com/v1alpha1
kind: ExtendedDaemonSet
metadata:
  name: agent
  annotations:
spec:
  template:
    metadata: {labels: {app: agent}}
    spec:
      containers:
        - {name: main, image: "agent:2"}  # café
  strategy:
    canary:
      <<: {replicas: 5}
      replicas: 2
      nodeAntiAffinityKeys:
        - service
        - topology.kubernetes.io/zone
"""


def make_eds(canary, image="agent:2", status=None, spec=None, **pod_spec):
    template = make_template(image, **pod_spec)
    return make_eds_manifest(template=template, strategy={"canary": canary}, **(spec or {})) | {"status": status}


def make_running_pod(name, node, labels, namespace=None):
    status = {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}
    metadata = {"name": name, "namespace": namespace, "labels": labels}
    return {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": {"nodeName": node}, "status": status}


def format_yaml_stream(*objects):
    return "\n---\n".join(map(json.dumps, objects))


def get_selected_nodes(result):
    assert result.returncode == 0, result.stderr
    return {node["name"] for node in json.loads(result.stdout)["chosen"]}


@pytest.fixture
def run_plan(program_directory):
    """A function that runs `plan` with `objects` on stdin and no cluster."""

    def run_offline(objects, *args):
        return run_command(
            [program_directory / "kubectl-eds", "plan", "-f-", *args], OFFLINE_ENV_VARS, format_yaml_stream(*objects)
        )

    return run_offline


@pytest.fixture
def run_plan_on_files(program_directory, tmp_path):
    """A function that runs `plan -ojson` on two files, agent.yaml and nodes, with no cluster."""

    def run_offline(manifest, nodes, encoding="utf-8", newline="\n"):
        (tmp_path / "agent.yaml").write_bytes(manifest.replace("\n", newline).encode(encoding))
        (tmp_path / "nodes").write_bytes(nodes.replace("\n", newline).encode(encoding))
        return run_command(
            [program_directory / "kubectl-eds", "plan", "-fagent.yaml", "-fnodes", "-ojson"],
            OFFLINE_ENV_VARS,
            cwd=tmp_path,
        )

    return run_offline


def test_every_file_format_and_encoding_gives_the_same_plan(run_plan, run_plan_on_files):
    expected = run_plan([make_eds(SPREAD_CANARY), *NODES], "-ojson")
    assert get_selected_nodes(expected) == {"ay", "bx"}
    assert json.loads(expected.stdout)["rejected"] == [{"name": "cz", "reason": "cordoned"}]
    nodes_without_kind = [{key: node[key] for key in ("metadata", "spec", "status")} for node in NODES]
    for nodes in (
        json.dumps({"kind": "List", "items": NODES}, indent=4, sort_keys=True),
        json.dumps({"kind": "NodeList", "apiVersion": "v1", "items": nodes_without_kind}),
        json.dumps({"kind": "NodeList", "apiVersion": "v1", "items": nodes_without_kind}, sort_keys=True),
        "".join(map(json.dumps, NODES[::-1] + NODES)),
    ):
        for encoding, newline in ("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n"):
            result = run_plan_on_files(YAML_MANIFEST, nodes, encoding, newline)
            assert result.stdout == expected.stdout, (encoding, nodes)


@pytest.mark.parametrize(
    ("original_text", "invalid_text", "message"),
    [
        ("AffinityKeys", "AfinityKeys", "agent.yaml:22: spec.strategy.canary.nodeAntiAfinityKeys: unknown field"),
        ("replicas: 2", "replicas: two", "agent.yaml:21: spec.strategy.canary.replicas: expected"),
        ("- service", "- {service: 1}", "agent.yaml:23: spec.strategy.canary.nodeAntiAffinityKeys[0]: expected"),
        ("  strategy:", "  stratgy:", "agent.yaml:18: spec.stratgy: unknown field"),
        ('image: "agent:2"', "image: 2", "agent.yaml:17: spec.template.spec.containers[0].image: expected"),
        ("  name: agent\n", "\n", "agent.yaml:9: metadata.name: missing"),
        ("replicas: 2", "replicas: 2\n      replicas: 3", "agent.yaml:22: spec.strategy.canary.replicas: duplicate"),
        ("DaemonSet", "Daemonset", "agent.yaml:8: kind: expected ExtendedDaemonSet"),
        ("replicas: 2", "replicas: 2: 3", "agent.yaml:21: "),
        ('"service": "b"', '"service": true', "nodes:5: metadata.labels.service: expected a string"),
    ],
)
def test_invalid_input_error_names_the_file_line_and_field(run_plan_on_files, original_text, invalid_text, message):
    result = run_plan_on_files(
        YAML_MANIFEST.replace(original_text, invalid_text),
        format_yaml_stream(*NODES).replace(original_text, invalid_text),
    )
    assert (result.returncode, result.stdout) == (1, "")
    assert message in result.stderr


def find_mappings(value, path):
    """Yields (path, mapping) for each mapping in `value`, except matchLabels, whose keys are arbitrary."""
    if isinstance(value, list):
        for i, item in enumerate(value):
            yield from find_mappings(item, f"{path}[{i}]")
    elif isinstance(value, dict) and not path.endswith("matchLabels"):
        yield path, value
        for key, item in list(value.items()):
            yield from find_mappings(item, f"{path}.{key}")


def test_unknown_key_is_rejected_anywhere_under_strategy(run_plan):
    manifest = make_eds(None)
    manifest["spec"]["strategy"] = json.loads(json.dumps(FULL_STRATEGY))
    assert run_plan([manifest, *NODES]).stderr == ""
    for path, mapping in find_mappings(manifest["spec"]["strategy"], "spec.strategy"):
        mapping["unknownKey"] = None
        result = run_plan([manifest, *NODES])
        assert result.returncode == 1 and f"<stdin>:1: {path}.unknownKey: unknown field" in result.stderr, path
        del mapping["unknownKey"]


@pytest.mark.parametrize(
    ("objects", "args", "message"),
    [
        (NODES, [], "contain no ExtendedDaemonSet"),
        ([make_eds({}), *NODES], ["other"], "named other"),
        ([make_daemonset("a"), make_daemonset("b"), *NODES], [], "both a and b"),
        ([make_eds({})], [], "the files contain no Nodes"),
        ([make_eds({}), *NODES], ["deploy/agent"], "ds/NAME"),
        ([make_eds({}), *NODES], ["--node=absent"], 'node "absent" not found'),
        ([make_eds({}), *NODES], ["--replicas=-1"], "--replicas: "),
        ([make_eds({}), *NODES], ["--selector=a=b,"], "--selector: "),
        ([make_eds({}), *NODES], ["--selector=a in b"], "--selector: "),
        ([make_eds({}), *NODES], ["-oyaml"], "json or wide"),
    ],
)
def test_invalid_arguments_are_reported(run_plan, objects, args, message):
    result = run_plan(objects, *args)
    assert (result.returncode, result.stdout) == (1, "")
    assert message in result.stderr


def test_no_candidate_exits_with_2_unless_replicas_is_0(run_plan):
    no_match_selector = {"nodeSelector": {"matchLabels": {"service": "none"}}}
    result = run_plan([make_eds({"replicas": 1, **no_match_selector}), *NODES], "-ojson")
    output = json.loads(result.stdout)
    assert (result.returncode, output["wanted"], output["chosen"], len(output["rejected"])) == (2, 1, [], 4)
    assert run_plan([make_eds({"replicas": 0, **no_match_selector}), *NODES]).returncode == 0


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        (["--replicas=2", f"--anti-affinity-keys=service,{ZONE}"], {"ay", "bx"}),
        (["--replicas=100%", "--selector=service==a"], {"ax", "ay"}),
        (["--replicas=9", "--selector=service!=a"], {"bx"}),
        (["--replicas=9", f"--selector=service in (a, b), {ZONE} notin (x)"], {"ay"}),
        (["--replicas=9", "--selector=service,!absent"], {"ax", "ay", "bx"}),
        (["--replicas=2", f"--coverage-keys={ARCH},{ZONE}"], {"ay", "bx"}),
    ],
)
def test_flags_set_or_replace_canary_fields(run_plan, flags, expected):
    assert get_selected_nodes(run_plan([make_daemonset(), *NODES], "-ojson", *flags)) == expected
    eds_with_steps = make_eds({"steps": [{"replicas": 1}]})
    assert get_selected_nodes(run_plan([make_daemonset(), eds_with_steps, *NODES], "-ojson", *flags)) == expected


def test_name_argument_selects_the_workload(run_plan):
    objects = [make_eds({}), make_daemonset(), make_daemonset("other"), *NODES]
    for name, title in ("agent", "agent "), ("eds/agent", "agent "), ("ds/agent", "ds/agent "), ("other", "ds/other "):
        assert run_plan(objects, name).stdout.startswith(title)


def test_status_and_pods_in_the_files_affect_the_selection(run_plan):
    assert get_selected_nodes(
        run_plan([make_eds(SPREAD_CANARY, status={"canary": {"nodes": ["ax"]}}), *NODES], "-ojson")
    ) == {"ax", "bx"}
    for node in "ax", "ay", "bx":
        other_namespace_pods = [
            make_running_pod(f"p{name}", name, {KEY_PREFIX + "name": "agent"}, "other") for name in ("ax", "ay", "bx")
        ]
        own_pod = make_running_pod("own", node, {KEY_PREFIX + "name": "agent"})
        assert get_selected_nodes(
            run_plan([make_eds({"replicas": 1}), own_pod, *other_namespace_pods, *NODES], "-ojson")
        ) == {node}
    namespace = {"kind": "Namespace", "metadata": {"name": "data", "labels": {"tier": "db"}}}
    canary = {
        "replicas": 3,
        "affinity": make_pod_anti_affinity("db", ZONE, namespaceSelector={"matchLabels": {"tier": "db"}}),
    }
    assert get_selected_nodes(
        run_plan([make_eds(canary), namespace, make_running_pod("db", "ax", {"app": "db"}, "data"), *NODES], "-ojson")
    ) == {"ay"}
    assert "Warning: the files contain no Pods" in run_plan([make_eds(canary), *NODES]).stdout


def test_step_with_its_own_selector_keeps_the_earlier_nodes(run_plan):
    selectors = {name: {"matchLabels": {"service": name}} for name in "ab"}
    canary = {
        "nodeSelector": selectors["b"],
        "steps": [{"replicas": 1}, {"replicas": 3, "nodeSelector": selectors["a"]}],
    }
    planned_steps = json.loads(run_plan([make_eds(canary), *NODES], "-ojson").stdout)["steps"]
    assert [step["nodes"] for step in planned_steps] == [1, 3]
    in_progress = make_eds(canary, status={"canary": {"nodes": ["bx"], "step": 1}})
    assert get_selected_nodes(run_plan([in_progress, *NODES], "-ojson")) == {"ax", "ay", "bx"}


def test_later_step_with_too_few_candidates_prints_a_warning(run_plan):
    canary = {"steps": [{"replicas": 1}, {"replicas": 3, "nodeSelector": {"matchLabels": {"absent": "label"}}}]}
    assert (
        "Warning: step 2 gets only 1 of 3 canaries: no other node is a" in run_plan([make_eds(canary), *NODES]).stdout
    )


def test_edited_export_is_planned_as_a_spec_update(run_plan):
    status = {"canary": {"nodes": ["ax", "ay", "bx"], "step": 1}}
    steps = {"steps": [{"replicas": 1}, {"replicas": "75%"}]}
    stored = make_eds(steps, status=status)
    for edited in make_eds(steps, "agent:3"), make_eds({"steps": [{"replicas": 1}, {"replicas": "25%"}]}):
        with_status = run_plan([stored, edited | {"status": status}, *NODES], "-ojson")
        assert len(get_selected_nodes(with_status)) == 1
        assert with_status.stdout == run_plan([stored, edited, *NODES], "-ojson").stdout


@pytest.mark.parametrize("nodes", [["ax"], ["ax", "ay", "bx"]], ids=["new-label-value", "fewer-nodes"])
def test_unchanged_spec_keeps_the_current_canary_nodes(run_plan, nodes):
    canary = {"replicas": 1, "nodeCoverageKeys": [ARCH], "maxReplicas": "50%"}
    stored = make_eds(canary, status={"observedGeneration": 1, "canary": {"nodes": nodes}})
    stored["metadata"]["generation"] = 1
    assert get_selected_nodes(run_plan([stored, make_eds(canary), *NODES], "-ojson")) == set(nodes)
    assert len(get_selected_nodes(run_plan([stored, make_eds(canary | {"maxReplicas": 2}), *NODES], "-ojson"))) == 2


def test_canary_node_is_kept_after_losing_gpus_but_not_after_a_profile_change(run_plan):
    nodes = [*NODES, make_node("gpu", allocatable={"nvidia.com/gpu": "1"})]
    status, profile = {"canary": {"nodes": ["ax"]}}, {"nodeProfile": {"gpus": 1}}
    for edited in make_eds(profile), make_eds({}, spec=profile):
        assert get_selected_nodes(run_plan([make_eds({}, status=status), edited, *nodes], "-ojson")) == {"gpu"}
    objects_with_lost_gpus = [make_eds(profile, status=status), make_eds(profile | {"maxReplicas": 2}), *nodes]
    assert get_selected_nodes(run_plan(objects_with_lost_gpus, "-ojson")) == {"ax"}
    assert (
        "Warning: ax remains a canary node and counts as unready: does not match nodeProfile"
        in run_plan(objects_with_lost_gpus).stdout
    )


def test_text_output_contains_every_section(run_plan):
    steps = [{"replicas": 2, "pause": {"duration": "1h50m"}}, {"replicas": 3, "pause": {}}]
    canary = {"steps": steps, "nodeCoverageKeys": [ARCH, ZONE], "nodeProfile": {"cpu": "8"}}
    old_objects = [make_eds(canary, "agent:1"), make_node("old", {ARCH: "386"})]
    new_manifest = make_eds(canary, spec={"nodeProfile": {"architectures": ["amd64", "arm64", "s390x"]}})
    text = run_plan([*old_objects, new_manifest, *NODES]).stdout
    for line in (
        "agent: image 1 -> 2; removes the pod from 1 node\n5 nodes > 4 eligible > ",
        " > 3 healthy > 2 selected (optimal)\n",
        f"nodeProfile requires {ARCH} in (amd64,arm64,s390x)\ncanary.nodeProfile requires allocatable cpu >= 8\n",
        "NODE  ARCH   ZONE  REASON\nay    amd64  y     covers ",
        "ZONE  CANARY  ELIGIBLE\nx     1       ██████████ 50%\n",
        "Not covered: arch=s390x (1 node, all cordoned)\n",
        "Nodes per step: 2, 3, 4; requires at least 1h50m and 1 approval\n",
        "Warning: no container has a readiness probe",
    ):
        assert line in text
    assert "cordoned" in run_plan([new_manifest, *NODES], "--node=cz").stdout
    assert "NOT A CANDIDATE  REASON\ncz               cordoned\n" in run_plan([new_manifest, *NODES], "-owide").stdout


@pytest.mark.parametrize("args", [[], ["-owide"], ["-ojson"], ["--node=n\x1b[2J"]])
def test_control_characters_in_labels_and_names_are_escaped(run_plan, args):
    result = run_plan([make_eds(SPREAD_CANARY), make_node("n\x1b[2J", {"service": "\x9b31m\r\u202e"})], *args)
    assert result.returncode == 0
    assert all(character.isprintable() for character in result.stdout.replace("\n", ""))


@pytest.mark.parametrize(("no_color", "is_colored"), [(None, True), ("1", False)])
def test_terminal_output_is_colored_unless_no_color_is_set(program_directory, no_color, is_colored):
    master_fd, slave_fd = pty.openpty()
    argv = [program_directory / "kubectl-eds", "plan", "-f-", "-f", ROOT / "config/samples/fleet.yaml"]
    env_vars = build_env_vars({"NO_COLOR": no_color, "TERM": "xterm"})
    subprocess.run(argv, input=format_yaml_stream(make_eds({})).encode(), stdout=slave_fd, env=env_vars, check=True)
    os.close(slave_fd)
    with open(master_fd, "rb", buffering=0) as terminal:
        assert (b"\x1b[" in terminal.read(4096)) == is_colored


@pytest.mark.without_controller
def test_cluster_plan_matches_the_plan_from_kubectl_output(env, run_plan_on_files):
    for i in range(12):
        env.create_node({"service": f"s{i % 5}", ZONE: f"z{i % 3}"}, ready=i != 4)
    env.create_pod("n00", {"app": "db"})
    env.create_eds(SPREAD_CANARY | {"affinity": make_pod_anti_affinity("db", ZONE)})
    cluster_result = env.run_plugin("plan", "agent", "-ojson")
    assert {env.node_labels[name][ZONE] for name in get_selected_nodes(cluster_result)} == {"z1", "z2"}
    manifest = env.cluster.run_kubectl("get", "eds,pods", "-n", env.namespace, "-oyaml", "--show-managed-fields")
    for get_args in ["nodes", "-oyaml"], ["nodes", "-ojson"], ["--raw=/api/v1/nodes"]:
        file_output = json.loads(run_plan_on_files(manifest, env.cluster.run_kubectl("get", *get_args)).stdout)
        assert all(
            file_output[key] == json.loads(cluster_result.stdout)[key] for key in ("chosen", "rejected", "funnel")
        )


@pytest.mark.parametrize(
    ("image", "state", "observed_generation", "expects_warning"),
    [
        ("agent:2", "Canary Failed", 2, True),
        ("agent:3", "Canary Failed", 2, False),
        ("agent:2", "Canary Failed", 1, False),
        ("agent:2", "Running", 2, False),
    ],
)
def test_failed_template_prints_a_retry_warning(run_plan, image, state, observed_generation, expects_warning):
    stored = make_eds(SPREAD_CANARY, status={"state": state, "observedGeneration": observed_generation})
    stored["metadata"]["generation"] = 2
    result = run_plan([stored, make_eds(SPREAD_CANARY, image), *NODES])
    assert (result.returncode, "canary retry" in result.stdout) == (0, expects_warning), result


@pytest.mark.without_controller
def test_plans_a_daemonset_and_reports_an_authorization_error(env):
    nodes = env.create_nodes(2)
    env.api.create(env.get_collection_path("daemonsets"), make_daemonset())
    assert get_selected_nodes(env.run_plugin("plan", "ds/agent", "--replicas=2", "-ojson")) == nodes
    assert "use ds/agent" in env.run_plugin("plan", "agent").stderr
    forbidden = env.run_plugin("plan", "ds/agent", "--as=nobody")
    assert (forbidden.returncode, forbidden.stdout) == (1, "")
    assert "forbidden" in forbidden.stderr


def test_controller_selects_the_planned_nodes(env):
    for i in range(12):
        env.create_node({"service": f"s{i % 5}", ZONE: f"z{i % 3}", ARCH: "arm64" if i == 7 else "amd64"})
    env.create_pod("n00", {"app": "db"})
    steps = [{"replicas": 2, "pause": {}}, {"replicas": 5, "pause": {}}]
    constraints = {
        "nodeAntiAffinityKeys": ["service", ZONE],
        "nodeCoverageKeys": [ARCH],
        "affinity": make_pod_anti_affinity("db", ZONE),
    }
    eds = env.deploy_eds({"steps": steps, **constraints})
    new_manifest = env.api.get(eds.path) | {"status": None}
    new_manifest["spec"]["template"] = make_template("agent:2")
    planned = env.run_plugin("plan", "-f-", "-ojson", stdin=json.dumps(new_manifest))
    assert json.loads(planned.stdout)["changes"] == ["image 1 -> 2"]
    assert eds.start_canary(2) == get_selected_nodes(planned)

    eds.set_annotation("canary-promote", eds.get_canary_revision() + "/0")
    second_step_nodes = eds.wait_for_canary("agent:2", 5)
    in_progress = env.run_plugin("plan", "agent", "-ojson")
    assert get_selected_nodes(in_progress) == second_step_nodes
    assert json.loads(in_progress.stdout)["changes"] == ["image 1 -> 2"]
