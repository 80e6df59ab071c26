"""The controller's behavior while its token, RBAC permissions or CRDs are missing, and after they are restored."""

import json
from contextlib import closing

import pytest
import yaml

from framework import ROOT
from framework.cluster import CONTROLLER_USER, Cluster
from framework.endpoints import fetch_path
from framework.environment import TestEnvironment
from framework.fault_proxy import make_failure_status
from framework.polling import assert_remains_true, wait_until

RBAC_PATH = "/apis/rbac.authorization.k8s.io/v1"


def get_readyz_code(env):
    return fetch_path(env.controller.health_port, "/readyz")[0]


def start_controller_as(env, user_fields, *flags):
    kubeconfig = env.cluster.write_custom_kubeconfig(user_fields, port=env.api_port)
    env.start_controller(*flags, env_vars={"KUBECONFIG": kubeconfig})


@pytest.mark.without_controller
def test_token_rotates_during_a_rollout_and_is_never_exposed(env, tmp_path):
    """The proxy revokes the old token before the new one is written, and quotes the token in its 401 response."""
    old_token, new_token = env.cluster.tokens[CONTROLLER_USER], env.cluster.tokens["admin"]
    proxy, rejected_requests = env.start_http_proxy(), []

    def revoke_token_at_third_deletion(request):
        deletion_count = sum((earlier.method, earlier.resource) == ("DELETE", "pods") for earlier in proxy.requests)
        if deletion_count < 3 or old_token not in request.headers["Authorization"]:
            return request.forward()
        rejected_requests.append(request)
        proxy.interrupt_watches()
        return request.respond(
            401, {"Content-Type": "text/plain"}, f"rejected {request.headers['Authorization']}".encode()
        )

    (token_file := tmp_path / "token").write_text(old_token)
    start_controller_as(env, {"tokenFile": str(token_file)}, "--loglevel=debug")
    env.create_nodes(8)
    eds = env.deploy_eds()
    proxy.handler = revoke_token_at_third_deletion
    eds.update_template("agent:2")
    wait_until(
        "a rejected watch and its log line",
        lambda: (
            any(request.is_watch for request in rejected_requests) and "rejected Bearer" in env.controller.read_log()
        ),
    )
    assert eds.get_nodes_running("agent:1"), "the rollout completed before the token was rotated"
    token_file.write_text(new_token)
    eds.wait_for_ready_pods("agent:2", 8, 45)
    assert eds.min_ready_count >= 6
    assert len(eds.deleted_pod_uids) == 8

    request_bodies = [request.body.decode() for request in proxy.requests]  # includes every status and Event
    metrics_pages = [fetch_path(env.controller.metrics_port, path)[1] for path in ("/metrics", "/ksmetrics")]
    exposed_text = "".join([env.controller.read_log(), *request_bodies, *metrics_pages])
    assert old_token not in exposed_text and new_token not in exposed_text


@pytest.mark.without_controller
def test_token_quoted_in_a_watch_error_is_not_logged(env):
    def respond_with_quoted_token(request):
        status = make_failure_status(401, "Unauthorized") | {"message": f"rejected {request.headers['Authorization']}"}
        event = json.dumps({"type": "ERROR", "object": status}) + "\n"
        request.respond(200, {"Content-Type": "application/json"}, event.encode())

    proxy = env.start_http_proxy()
    proxy.handler = lambda request: respond_with_quoted_token(request) if request.is_watch else request.forward()
    env.start_controller()
    wait_until("the watch error in the log", lambda: "rejected Bearer" in env.controller.read_log())
    assert env.cluster.tokens[CONTROLLER_USER] not in env.controller.read_log()


def test_crds_can_be_installed_after_the_controller_starts(program_directory, crd_path):
    with Cluster() as cluster, closing(TestEnvironment(cluster, program_directory, "late-crds")) as env:
        env.start_controller()
        wait_until(
            "the log line about missing CRDs",
            lambda: "does not serve extendeddaemonsets: install the CRDs" in env.controller.read_log(),
        )
        assert get_readyz_code(env) == 503
        cluster.install_crds(crd_path)
        env.create_nodes(2)
        env.create_eds().wait_for_rollout("agent:1", 2, 60)
        assert get_readyz_code(env) == 200
        env.check_controllers()


def restart_without_access(env, resource):
    """Restarts the controller with the rules of config/rbac except for `resource`. Returns a function that adds it."""
    roles = yaml.safe_load_all((ROOT / "config/rbac/roles.yaml").read_text())
    rules, name = [rule for role in roles for rule in role["rules"]], env.namespace
    subjects, role = [{"kind": "User", "name": name}], {"kind": "ClusterRole", "name": name}
    for rbac_resource, body in (
        ("clusterroles", {"rules": [rule for rule in rules if rule["resources"] != [resource]]}),
        ("clusterrolebindings", {"subjects": subjects, "roleRef": role}),
    ):
        env.api.create(f"{RBAC_PATH}/{rbac_resource}", {"metadata": {"name": name}, **body})
        env.cleanup.callback(env.api.delete, f"{RBAC_PATH}/{rbac_resource}/{name}")
    env.controller.shut_down()
    start_controller_as(env, {"token": env.cluster.tokens["admin"], "as": name})
    return lambda: env.api.patch(f"{RBAC_PATH}/clusterroles/{name}", {"rules": rules})


@pytest.mark.parametrize("resource", ["nodes", "pods", "extendeddaemonsetreplicasets", "extendeddaemonsetsettings"])
def test_forbidden_list_is_not_treated_as_empty(env, resource):
    env.create_nodes(2)
    eds = env.deploy_eds()
    pod_uids = eds.get_pod_uids()
    grant_access = restart_without_access(env, resource)
    env.create_node()
    wait_until(
        "two forbidden lists in the log",
        lambda: env.controller.read_log().count(f'cannot list resource \\"{resource}\\"') >= 2,
    )
    assert_remains_true("the pods are unchanged", lambda: eds.get_pod_uids() == pod_uids, 0.5)
    assert get_readyz_code(env) == 503
    grant_access()
    eds.wait_for_rollout("agent:1", 3)
    assert pod_uids < eds.get_pod_uids()


@pytest.mark.parametrize("resource", ["events", "podtemplates"])
def test_rollout_completes_without_access_to_an_optional_resource(env, resource):
    env.create_nodes(2)
    eds = env.deploy_eds()
    restart_without_access(env, resource)
    eds.update_template("agent:2")
    eds.wait_for_rollout("agent:2", 2)
    wait_until("the forbidden request in the log", lambda: f'resource \\"{resource}\\"' in env.controller.read_log())


@pytest.mark.without_controller
def test_forbidden_namespace_does_not_block_other_namespaces(env):
    forbidden_namespace = env.create_namespace()
    proxy = env.start_http_proxy()
    proxy.reject_requests(lambda request: f"/{forbidden_namespace}/" in request.path, 403, "Forbidden")
    env.start_controller(env_vars={"WATCH_NAMESPACE": f"{env.namespace},{forbidden_namespace}"})
    env.create_nodes(2)
    env.create_setting("all", {}, "2")
    env.deploy_eds()
    wait_until("the PodTemplate", lambda: env.list_objects("podtemplates"))
    settings_path = env.get_collection_path("extendeddaemonsetsettings")
    wait_until("the Setting's status", lambda: env.api.get(f"{settings_path}/all").get("status"))
    assert get_readyz_code(env) == 503
