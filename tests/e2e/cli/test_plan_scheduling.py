"""`kubectl eds plan`: whether the canary pod fits its node, and the eligibility rules that depend on the cluster."""

import json

import pytest

from framework.api import Json
from framework.environment import TestEnvironment
from framework.fault_proxy import HttpProxy
from framework.fixtures import MANUAL_VALIDATION, make_eds_manifest, make_node, make_template
from framework.polling import wait_until


def make_container(name: str, cpu: str) -> Json:
    return {"name": name, "image": "agent:1", "resources": {"requests": {"cpu": cpu}}}


def make_manifest(cpu: str, max_surge: int = 0, **pod_spec: object) -> Json:
    template = make_template("agent:2", containers=[make_container("main", cpu)], **pod_spec)
    strategy = {"canary": {"replicas": 1}, "rollingUpdate": {"maxSurge": max_surge}}
    return make_eds_manifest(template=template, strategy=strategy)


def run_plan(env: TestEnvironment, *objects: Json, proxy: HttpProxy | None = None) -> Json:
    return dict(json.loads(env.check_plugin_output("plan", "-f-", "-ojson", stdin=json.dumps(objects), proxy=proxy)))


def get_fit_warnings(env: TestEnvironment, *objects: Json) -> list[str]:
    return [warning for warning in run_plan(env, *objects)["warnings"] if "does not fit" in warning]


def create_runtime_class(env: TestEnvironment, **fields: Json) -> str:
    path = "/apis/node.k8s.io/v1/runtimeclasses"
    env.api.create(path, {"metadata": {"name": env.namespace}, "handler": "sandbox", **fields})
    env.cleanup.callback(env.api.delete, f"{path}/{env.namespace}")
    return env.namespace


@pytest.mark.without_controller
def test_requests_are_compared_with_allocatable_without_a_cluster(env: TestEnvironment):
    node = make_node("small", allocatable={"cpu": "2", "memory": "1Gi"})
    assert get_fit_warnings(env, make_manifest("2"), node) == []
    init_container = {"name": "init", "image": "init:1", "resources": {"limits": {"memory": "1536Mi"}}}
    assert get_fit_warnings(env, make_manifest("2100m", initContainers=[init_container]), node) == [
        "the canary pod does not fit on small: insufficient cpu (requested 2100m, allocatable 2), "
        "insufficient memory (requested 1536Mi, allocatable 1Gi)"
    ]
    setting = {
        "kind": "ExtendedDaemonsetSetting",
        "metadata": {"name": "large"},
        "spec": {
            "nodeSelector": {},
            "reference": {"kind": "ExtendedDaemonSet", "name": "agent"},
            "containers": [{"name": "main", "resources": {"requests": {"cpu": "3"}}}],
        },
    }
    (warning,) = get_fit_warnings(env, make_manifest("1"), setting, node)
    assert "with the resources of Setting large does not fit on small" in warning


def test_requests_are_compared_with_those_of_other_pods(env: TestEnvironment):
    node = env.create_node(allocatable={"cpu": "8"})
    env.deploy_eds(template=make_template("agent:1", containers=[make_container("main", "2")]))
    sidecar = make_container("sidecar", "1") | {"restartPolicy": "Always"}
    pod_spec = {"nodeName": node, "containers": [make_container("main", "3")], "initContainers": [sidecar]}
    env.api.create(f"/api/v1/namespaces/{env.create_namespace()}/pods", {"metadata": {"name": "db"}, "spec": pod_spec})
    assert wait_until("a warning", lambda: get_fit_warnings(env, make_manifest("5")), interval=0.3) == [
        f"the canary pod does not fit on {node}: insufficient cpu (requested 5, allocatable 8, free 4)"
    ]
    assert get_fit_warnings(env, make_manifest("4")) == []
    assert get_fit_warnings(env, make_manifest("2", max_surge=1)) == []
    (warning,) = get_fit_warnings(env, make_manifest("4", max_surge=1))
    assert "beside the old pod, so it cannot surge: insufficient cpu (requested 4, allocatable 8, free 2)" in warning

    runtime_class = create_runtime_class(env, overhead={"podFixed": {"cpu": "250m"}})
    (warning,) = get_fit_warnings(env, make_manifest("4", runtimeClassName=runtime_class))
    assert "requested 4250m" in warning
    env.create_setting("large", {}, "6")
    (warning,) = get_fit_warnings(env, make_manifest("1"))
    assert "Setting large" in warning and "requested 6" in warning


@pytest.mark.without_controller
def test_only_the_pods_of_a_bounded_number_of_canary_nodes_are_listed(env: TestEnvironment):
    env.create_nodes(60)
    manifest = make_manifest("17")
    manifest["spec"]["strategy"]["canary"]["replicas"] = 55
    with HttpProxy(env.cluster) as proxy:
        warnings = run_plan(env, manifest, proxy=proxy)["warnings"]
        paths = [request.path for request in proxy.requests if request.path.startswith("/api/v1/pods")]
        assert len(paths) == 50 and all("spec.nodeName" in path for path in paths)
        assert warnings[-2:] == [
            "the canary pod does not fit on 50 more nodes",
            "the requests of other pods were checked on only 50 of 55 canary nodes",
        ]
        proxy.reject_requests(lambda request: request.path.startswith("/api/v1/pods"), 403, "Forbidden")
        warnings = run_plan(env, manifest, proxy=proxy)["warnings"]
        assert warnings[-2] == "the canary pod does not fit on 50 more nodes"
        assert warnings[-1].startswith("the requests of other pods were not checked: ")


def test_plan_and_controller_apply_the_node_selector_of_a_runtime_class(env: TestEnvironment):
    env.create_nodes(4)
    sandbox_node = env.create_node({"sandbox": "true"})
    eds = env.deploy_eds(MANUAL_VALIDATION)
    runtime_class = create_runtime_class(env, scheduling={"nodeSelector": {"sandbox": "true"}})
    plan = run_plan(env, make_manifest("1", runtimeClassName=runtime_class))
    assert (plan["eligible"], [node["name"] for node in plan["chosen"]]) == (1, [sandbox_node])

    eds.update_template("agent:2", runtimeClassName=runtime_class)
    assert eds.wait_for_canary("agent:2", 1) == {sandbox_node}
    with HttpProxy(env.cluster) as proxy:  # the ERS has recorded the selector
        proxy.reject_requests(lambda request: "runtimeclasses" in request.path, 403, "Forbidden")
        assert json.loads(env.check_plugin_output("plan", "agent", "-ojson", proxy=proxy))["eligible"] == 1


def test_plan_and_controller_reject_a_pod_selector(env: TestEnvironment):
    node = env.create_node()
    eds = env.create_eds(MANUAL_VALIDATION, spec={"selector": {"matchLabels": {"app": "agent"}}})
    wait_until("InvalidSpec", lambda: eds.get_true_condition("Stalled").get("reason") == "InvalidSpec")
    result = env.run_plugin("plan", "agent")
    assert (result.returncode, result.stdout) == (1, "")
    assert eds.get_condition_message("Stalled") in result.stderr
    env.patch_node(node, {"metadata": {"labels": {"app": "agent"}}})
    env.check_plugin_output("plan", "agent")
