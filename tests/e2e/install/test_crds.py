"""CRD validation in the API server, and its agreement with the controller's spec parser."""

import json
import re
import time
from functools import reduce
from operator import getitem
from pathlib import Path

import pytest
import yaml

from framework import ROOT
from framework.api import GROUP_PATH, ApiError
from framework.fixtures import make_eds_manifest, make_template
from framework.polling import wait_until
from framework.processes import run_command

CRD_DIRECTORY = ROOT / "config/crd"
FULL_SPEC_JSON = json.dumps(yaml.safe_load(Path(__file__).with_name("every_field.yaml").read_text()))
BUILT_IN_FIELDS = {"apiVersion", "kind", "metadata"}


def load_schema(resource):
    (version,) = yaml.safe_load((CRD_DIRECTORY / f"{resource}.yaml").read_text())["spec"]["versions"]
    return version["schema"]["openAPIV3Schema"]


def find_object_schemas(schema, path=()):
    """Yields (path, properties) for each object in `schema` that has named fields. Paths use index 0 for lists."""
    if "items" in schema:
        yield from find_object_schemas(schema["items"], (*path, 0))
    elif "properties" in schema:
        yield path, schema["properties"]
        for name, field_schema in schema["properties"].items():
            yield from find_object_schemas(field_schema, (*path, name))


def find_spec_object_schemas():
    spec = load_schema("extendeddaemonsets")["properties"]["spec"]
    return [(path, fields) for path, fields in find_object_schemas(spec) if path and path[0] != "template"]


def make_eds(**spec):
    return make_eds_manifest(**{"template": make_template("agent:1"), "strategy": {}, **spec})


def create_with_dry_run(cluster, manifest):
    return cluster.api.create(
        f"{GROUP_PATH}/namespaces/default/extendeddaemonsets?dryRun=All&fieldValidation=Strict", manifest
    )


def get_server_error(cluster, manifest):
    try:
        create_with_dry_run(cluster, manifest)
    except ApiError as error:
        return str(error)
    return ""


def get_parser_error(program_directory, manifest):
    """Returns the error output of `plan`, which uses the controller's spec parser, or an empty string."""
    argv = [program_directory / "kubectl-eds", "plan", "-f", "-", "-f", ROOT / "config/samples/fleet.yaml"]
    result = run_command(argv, stdin=json.dumps(manifest))
    return result.stderr if result.returncode == 1 else ""


def test_client_side_apply_accepts_the_crd_directory(cluster):
    """Client-side apply stores a copy of each CRD in an annotation, which is limited to 256 KiB."""
    assert len(cluster.run_kubectl("apply", "--dry-run=server", "-f", CRD_DIRECTORY).splitlines()) == 3


@pytest.mark.parametrize(
    "resource", ["extendeddaemonsets", "extendeddaemonsetreplicasets", "extendeddaemonsetsettings"]
)
def test_each_field_is_described_and_documented(resource):
    fields = [(path, *field) for path, fields in find_object_schemas(load_schema(resource)) for field in fields.items()]
    custom_fields = [(path, name, schema) for path, name, schema in fields if path or name not in BUILT_IN_FIELDS]
    assert not [(path, name) for path, name, schema in custom_fields if not schema.get("description")]

    documented = set(re.findall(r"\w+", " ".join(re.findall("`[^`\n]+`", (ROOT / "docs/fields.md").read_text()))))
    assert not {name for path, name, _ in custom_fields if "affinity" not in path} - documented


def test_kubectl_explains_a_field(cluster):
    wait_until(
        "the API group in the OpenAPI index", lambda: GROUP_PATH.strip("/") in cluster.api.get("/openapi/v3")["paths"]
    )
    wait_until(
        "the resource in the OpenAPI document",
        lambda: f"{GROUP_PATH}/extendeddaemonsets" in cluster.api.get(f"/openapi/v3{GROUP_PATH}")["paths"],
    )
    assert "earlier nodes included" in " ".join(
        cluster.run_kubectl("explain", "eds.spec.strategy.canary.steps.replicas").split()
    )


def test_every_field_is_stored_as_written(cluster, program_directory):
    manifest = make_eds(**json.loads(FULL_SPEC_JSON))
    for path, fields in find_spec_object_schemas():
        assert reduce(getitem, path, manifest["spec"]).keys() == fields.keys(), path
    pod = manifest["spec"]["template"]
    pod["metadata"] |= {"finalizers": ["example.com/keep"], "annotations": {"a": "b"}}
    pod["spec"] |= {"resources": {"limits": {"cpu": "1"}}, "futureField": {"on": True}}
    pod["spec"]["containers"][0] |= {"ports": [{"containerPort": 80}], "restartPolicyRules": [{"action": "Restart"}]}
    pod["spec"]["initContainers"] = [{"name": "proxy", "image": "proxy:1", "restartPolicy": "Always"}]
    assert create_with_dry_run(cluster, manifest)["spec"] == manifest["spec"]
    assert not get_parser_error(program_directory, manifest)


def test_parser_accepts_exactly_the_fields_of_the_crd(program_directory):
    for path, fields in find_spec_object_schemas():
        spec = json.loads(FULL_SPEC_JSON)
        reduce(getitem, path, spec)["misspelled"] = 1
        match = re.search(
            r"misspelled: unknown field; expected one of (.*)", get_parser_error(program_directory, make_eds(**spec))
        )
        assert match and set(match[1].split(", ")) == fields.keys(), path


def test_samples_are_accepted(cluster):
    samples = [path for path in (ROOT / "config/samples").iterdir() if "datadoghq.com/v1alpha1" in path.read_text()]
    applied = cluster.run_kubectl("apply", "--dry-run=server", *(f"--filename={path}" for path in samples))
    assert len(applied.splitlines()) >= len(samples) > 0


# The first row is what upstream's controller stores for `canary: {}`.
VALID_STRATEGIES = """
- reconcileFrequency: 10s
  rollingUpdate: {maxUnavailable: 1, maxPodSchedulerFailure: 0, maxParallelPodCreation: 250,
                  slowStartIntervalDuration: 1m0s, slowStartAdditiveIncrease: 1}
  canary: {replicas: 1, validationMode: auto, duration: 10m0s, noRestartsDuration: 5m0s, nodeSelector: {},
           autoPause: {enabled: true, maxRestarts: 2}, autoFail: {enabled: true, maxRestarts: 5}}
- {}
- {reconcileFrequency: 100ms, rollingUpdate: {maxUnavailable: 200%, slowStartIntervalDuration: 1500µs}}
- canary: {replicas: 0, duration: "0", noRestartsDuration: +1h1.5m}
- canary: {replicas: 0%, nodeSelector: {matchLabels: {a: ""}, matchExpressions: [{key: b, operator: Exists}]}}
- canary: {nodeAntiAffinityKeys: [a--b.example/C_d], autoPause: {maxRestarts: 5}}
- canary: {autoPause: {maxRestarts: 9, enabled: false}}
- canary: {autoFail: {maxRestarts: 1, canaryTimeout: 1s, enabled: false}, duration: 1m}
- canary: {autoFail: {canaryTimeout: 61s}, duration: 1m}
- canary: {autoFail: {canaryTimeout: 1m}, duration: 10m0s, validationMode: manual}
- canary: {steps: [{replicas: 9%}, {replicas: 30}, {replicas: 30}, {replicas: 50%}, {replicas: 100%}]}
"""


def test_valid_strategies_are_accepted(cluster, program_directory):
    for strategy in yaml.safe_load(VALID_STRATEGIES):
        manifest = make_eds(strategy=strategy)
        assert get_server_error(cluster, manifest) == "", strategy
        assert get_parser_error(program_directory, manifest) == "", strategy


# Each row is [path, invalid value] for one field of every_field.yaml. The server's and the parser's errors must name
# that path, or the path in the optional third column if the constraint involves several fields.
MALFORMED_FIELDS = """
- [reconcileFrequency, -1s]
- [progressDeadline, 0s]
- [minReadySeconds, -1]
- [revisionHistoryLimit, "5"]
- [rollbackWindow.revisions, -1]
- [rollingUpdate.maxUnavailable, two]
- [rollingUpdate.maxUnavailable, "5"]
- [rollingUpdate.maxSurge, -1]
- [rollingUpdate.maxSurge, 1.5%]
- [rollingUpdate.maxSurge, 0%, rollingUpdate.maxUnavailable]
- [rollingUpdate.maxParallelPodCreation, 0]
- [rollingUpdate.slowStartIntervalDuration, 0s]
- [rollingUpdate.slowStartAdditiveIncrease, 0]
- [rollingUpdate.topologyKey, a b]
- [canary.replicas, 4294967296]
- [canary.duration, 1d]
- [canary.noRestartsDuration, "10"]
- [canary.validationMode, Manual]
- [canary.nodeAntiAffinityPolicy, required]
- [canary.nodeCoverageKeys, [a..b/c]]
- [canary.nodeProfile.memory, 32GB]
- [canary.nodeProfile.zones, ["a, b"]]
- [canary.nodeSelector.zone, a]
- [canary.nodeSelector.matchLabels, {zone: a b}]
- [canary.nodeSelector.matchExpressions.0.operator, in]
- [canary.nodeSelector.matchExpressions.0.key, ""]
- [canary.nodeSelector.matchExpressions.0.values, [], canary.nodeSelector.matchExpressions.0]
- [canary.nodeSelector.matchExpressions.0.operator, Exists, canary.nodeSelector.matchExpressions.0]
- [canary.affinity.nodeAffinity.preferredDuringSchedulingIgnoredDuringExecution.0.weight, 101]
- [canary.affinity.podAffinity.requiredDuringSchedulingIgnoredDuringExecution.0.topologyKey, ""]
- [canary.affinity.podAffinity.requiredDuringSchedulingIgnoredDuringExecution.0.namespaces, [Shop]]
- [canary.autoFail.maxRestarts, 1]
- [canary, {duration: 1h, autoFail: {canaryTimeout: 60m}}, canary.autoFail.canaryTimeout]
- [canary, {validationMode: auto, autoFail: {canaryTimeout: 5m}}, canary.autoFail.canaryTimeout]
- [canary.steps.1.replicas, null]
- [canary.steps.1.replicas, 2, canary.steps]
- [canary.steps.1.replicas, 30%, canary.steps]
- [canary.steps.1.replicas, 100%, canary.steps]
- [canary.steps.0.pause, 10m]
- [canary.steps.0.pause.duration, soon]
- [canary.analysis.interval, 500ms]
- [canary.analysis.failureLimit, -1]
- [canary.analysis.metrics.0.provider, "https://prometheus.example"]
- [canary.analysis.metrics.0.query, ""]
- [canary.analysis.metrics.0.query, 'up{node=~"{{ nodes }}"}']
- [canary.analysis.metrics.0.initialDelay, -1s]
- [canary.analysis.metrics.0.thresholdRange, {}]
- [canary.analysis.metrics.0.thresholdRange, {min: 2, max: 1.5}]
- [canary.analysis.metrics.0.thresholdRange.max, "1"]
- [canary.analysis.webhooks.0.name, errors, canary.analysis.webhooks]
- [canary.analysis.webhooks.0.path, check]
- [canary.analysis.webhooks.0.type, promotion]
"""


def test_malformed_strategy_error_names_the_field(cluster, program_directory):
    mismatches = []
    for path, value, *error_paths in yaml.safe_load(MALFORMED_FIELDS):
        manifest = make_eds(**json.loads(FULL_SPEC_JSON))
        *parents, last = (int(segment) if segment.isdigit() else segment for segment in path.split("."))
        reduce(getitem, parents, manifest["spec"]["strategy"])[last] = value
        field = "spec.strategy." + re.sub(r"\.(\d+)", r"[\1]", error_paths[0] if error_paths else path)
        errors = get_server_error(cluster, manifest), get_parser_error(program_directory, manifest)
        mismatches += [(path, value, error) for error in errors if field not in error]
    assert not mismatches


@pytest.mark.parametrize("list_field", ["containers", "initContainers"])
def test_container_requires_an_image(cluster, list_field):
    manifest = make_eds()
    manifest["spec"]["template"]["spec"][list_field] = [{"name": "main"}]
    assert f"spec.template.spec.{list_field}[0].image: Required" in get_server_error(cluster, manifest)


def install_upstream_like_schema(cluster):
    """Like upstream's schema, the result validates no duration and prunes this controller's extra status fields."""
    path = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions/extendeddaemonsets.datadoghq.com"
    crd = cluster.api.get(path)
    fields = crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]
    status = fields["status"]
    del (
        status["default"],
        status["properties"]["observedGeneration"],
        status["properties"]["canary"]["properties"]["step"],
    )
    fields["spec"]["properties"]["strategy"] = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
    cluster.api.send_request("PUT", path, crd)
    wait_until("the new schema", lambda: not get_server_error(cluster, make_eds(strategy={"reconcileFrequency": "1d"})))


@pytest.mark.dedicated_cluster
@pytest.mark.without_controller
def test_controller_becomes_idle_with_the_upstream_schema(env):
    install_upstream_like_schema(env.cluster)
    env.start_controller()
    env.create_nodes(3)
    eds = env.deploy_eds({"duration": "1h"})
    eds.start_canary(1)
    malformed_eds = env.create_eds({"duration": "1d"}, name="malformed")
    wait_until("ReconcileError=True", lambda: malformed_eds.get_condition_status("ReconcileError") == "True")
    assert "spec.strategy.canary.duration" in json.dumps(malformed_eds.get_status())

    def is_idle_for_3_seconds():
        audit_offset = env.cluster.get_audit_offset()
        time.sleep(3)
        return all(request["verb"] == "watch" for request in env.cluster.get_requests_since(audit_offset))

    wait_until("the controller to become idle", is_idle_for_3_seconds)
    assert eds.get_status()["canary"].keys() == {"replicaSet", "nodes"} and not malformed_eds.get_pods()
