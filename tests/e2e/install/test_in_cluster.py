"""Installs the manifests in config/, and runs the controller with only its service account's credentials."""

import pytest

from framework import ROOT
from framework.api import KEY_PREFIX, ApiError
from framework.fixtures import make_pod_anti_affinity
from framework.polling import assert_remains_true, wait_until
from framework.processes import check_output, find_tool
from framework.service_account import get_mount_namespace_error, write_service_account

NAMESPACE, NAME = "eds-system", "eds-controller"
LEASES_PATH = f"/apis/coordination.k8s.io/v1/namespaces/{NAMESPACE}/leases"

pytestmark = pytest.mark.dedicated_cluster(
    "--enable-admission-plugins=OwnerReferencesPermissionEnforcement",
    f"--admission-control-config-file={ROOT}/tests/e2e/install/gke_admission.yaml",
)


def install_with_kustomize(env):
    env.cluster.run_kubectl("apply", "-k", ROOT / "config/default")


def install_with_helm(env):
    """The release adopts the existing CRDs, and has permissions in one watched namespace only."""
    labels = {"pod-security.kubernetes.io/enforce": "restricted"}
    env.api.create("/api/v1/namespaces", {"metadata": {"name": NAMESPACE, "labels": labels}})
    install = [find_tool("helm"), "install", NAME, ROOT / "config/chart", "--namespace", NAMESPACE]
    options = ["--take-ownership", "--force-conflicts", "--set", f"watchNamespaces={{{env.namespace}}}"]
    check_output(
        [*install, *options], {"KUBECONFIG": env.cluster.write_kubeconfig(), "HOME": str(env.cluster.directory)}
    )


def check_pod_admission(env, pod_spec):
    def get_admission_error(spec):
        try:
            env.api.create(
                f"/api/v1/namespaces/{NAMESPACE}/pods?dryRun=All", {"metadata": {"name": NAME}, "spec": spec}
            )
        except ApiError as error:
            return str(error)
        return ""

    quota_path = f"/api/v1/namespaces/{NAMESPACE}/resourcequotas/{NAME}"
    quota_status = {"hard": env.api.get(quota_path)["spec"]["hard"], "used": {"pods": "0"}}
    env.api.patch(f"{quota_path}/status", {"status": quota_status})  # as the quota controller would
    assert "restricted" in get_admission_error(pod_spec | {"securityContext": None})
    wait_until("the pod to be admitted", lambda: not get_admission_error(pod_spec), 10)


def configure_from_deployment(env, directory):
    """Makes start_controller() use the arguments, environment and service account of the Deployment's pods."""
    deployment = env.api.get(f"/apis/apps/v1/namespaces/{NAMESPACE}/deployments/{NAME}")["spec"]
    pod_spec = deployment["template"]["spec"]
    assert deployment["replicas"] == 2
    check_pod_admission(env, pod_spec)

    token = env.cluster.run_kubectl("create", "token", pod_spec["serviceAccountName"], "-n", NAMESPACE)
    (container,) = pod_spec["containers"]
    env.controller_command = [*write_service_account(directory, env.cluster, token, NAMESPACE), *env.controller_command]
    env.controller_flags = container["args"]
    env.controller_env_vars = {variable["name"]: variable["value"] for variable in container.get("env", [])} | {
        "KUBERNETES_SERVICE_HOST": "127.0.0.1",
        "KUBERNETES_SERVICE_PORT": str(env.cluster.port),
        "KUBECONFIG": None,
        "HOME": str(directory),
    }


def get_lease_holder(env):
    return next((lease["spec"].get("holderIdentity") for lease in env.api.list_items(LEASES_PATH)), None)


@pytest.mark.parametrize("install", [install_with_kustomize, install_with_helm], ids=["kustomize", "helm"])
@pytest.mark.without_controller
def test_standby_completes_the_rollout_with_the_installed_rbac(env, install, tmp_path):
    """The Setting, pod affinity, old-daemonset annotation and history limit each require a different RBAC rule."""
    if error := get_mount_namespace_error():
        pytest.skip(error)
    install(env)
    configure_from_deployment(env, tmp_path)
    leader = env.start_controller()
    first_holder = wait_until("a leader", lambda: get_lease_holder(env))
    env.start_controller()

    env.create_nodes(12, {"size": "big"})
    env.create_setting("big", {"size": "big"}, "2")
    affinity = make_pod_anti_affinity("store", namespaceSelector={"matchLabels": {"tier": "critical"}})
    canary = {"replicas": 2, "duration": "1h", "noRestartsDuration": "1s", "affinity": affinity}
    eds = env.deploy_eds(canary, annotations={KEY_PREFIX + "old-daemonset": "absent"}, revisionHistoryLimit=0)
    eds.start_canary(2)
    eds.patch_canary(duration="2s")  # if set earlier, the canary could end before it is observed
    wait_until("the promotion", lambda: len(eds.get_nodes_running("agent:2")) > 2)
    leader.stop()
    assert_remains_true("the rollout is unfinished", lambda: eds.get_nodes_running("agent:1"), 2)

    eds.wait_for_ready_pods("agent:2", 12, 60)
    assert eds.min_ready_count >= 10
    assert len(eds.deleted_pod_uids) == 12
    eds.wait_for_rollout("agent:2", 12)
    assert get_lease_holder(env) not in (first_holder, None, "")

    requests = env.cluster.get_requests_since(0)
    assert {request["user"]["username"] for request in requests} == {f"system:serviceaccount:{NAMESPACE}:{NAME}"}
    assert not {
        (request["verb"], request["requestURI"])
        for request in requests
        if request["responseStatus"]["code"] in (401, 403)
    }
