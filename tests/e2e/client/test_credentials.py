"""Authentication through kubeconfig files, exec plugins and the in-cluster service account."""

import base64
import json

import pytest

from framework.fault_proxy import TcpProxy
from framework.processes import run_command
from framework.service_account import get_mount_namespace_error, write_service_account

pytestmark = pytest.mark.without_controller

EXEC_PLUGIN_SCRIPT = """#!/bin/sh
echo signing in >&2
token=$TOKEN; [ -e "$0.ran" ] || token=expired; touch "$0.ran"
exec >/dev/stdout
echo '{"apiVersion": "client.authentication.k8s.io/v1beta1", "kind": "ExecCredential", "status": {"token": "'$token'"}}'
"""


@pytest.fixture
def run_get(env, tmp_path):
    """A function that runs `kubectl-eds get`. Its output contains "reached" only if it connected to the cluster."""
    env.create_eds(name="reached")

    def run_get_command(env_vars, *args, argv_prefix=()):
        argv = [*argv_prefix, env.program_directory / "kubectl-eds", "get", *args]
        return run_command(argv, {"KUBECONFIG": None, "HOME": str(tmp_path), **env_vars})

    return run_get_command


def write_kubeconfig(env, path, user):
    cluster = {
        "server": f"https://127.0.0.1:{env.cluster.port}",
        "certificate-authority-data": base64.b64encode(env.cluster.certificate_file.read_bytes()).decode(),
    }
    config = {
        "current-context": "c",
        "contexts": [{"name": "c", "context": {"cluster": "k", "user": "u", "namespace": env.namespace}}],
        "clusters": [{"name": "k", "cluster": cluster}],
        "users": [{"name": "u", "user": user}],
    }
    path.parent.mkdir(exist_ok=True)
    path.write_text(json.dumps(config))
    return str(path)


def test_exec_plugin_runs_again_after_a_401(env, run_get, tmp_path):
    (tmp_path / "login").write_text(EXEC_PLUGIN_SCRIPT)
    (tmp_path / "login").chmod(0o700)
    env_vars = [{"name": "TOKEN", "value": env.cluster.tokens["admin"]}]
    user = {"exec": {"apiVersion": "client.authentication.k8s.io/v1beta1", "command": "./login", "env": env_vars}}
    result = run_get({"KUBECONFIG": write_kubeconfig(env, tmp_path / "config", user)})
    assert "reached" in result.stdout
    assert result.stderr == "signing in\n" * 2


def test_kubeconfig_list_is_merged(env, run_get, tmp_path):
    (tmp_path / "token").write_text(env.cluster.tokens["admin"])
    (tmp_path / "first").write_text("users: [{name: u, user: {tokenFile: token}}]")
    second_kubeconfig = write_kubeconfig(env, tmp_path / "subdirectory/second", {"token": "overridden"})
    assert "reached" in run_get({"KUBECONFIG": f"{tmp_path}/missing:{tmp_path}/first:{second_kubeconfig}"}).stdout


@pytest.fixture
def in_pod_prefix(env, tmp_path):
    """The argv prefix that runs a command with a mounted service account."""
    if error := get_mount_namespace_error():
        pytest.skip(error)
    (directory := tmp_path / "account").mkdir()
    return write_service_account(directory, env.cluster, env.cluster.tokens["admin"], env.namespace)


def test_service_host_can_be_ipv6(env, run_get, in_pod_prefix):
    try:
        tcp_proxy = TcpProxy(env.cluster, ipv6=True)
    except OSError as error:
        pytest.skip(f"no IPv6 loopback: {error}")
    with tcp_proxy:
        env_vars = {"KUBERNETES_SERVICE_HOST": "::1", "KUBERNETES_SERVICE_PORT": str(tcp_proxy.port)}
        result = run_get(env_vars, "--tls-server-name=127.0.0.1", argv_prefix=in_pod_prefix)
    assert "reached" in result.stdout, result.stderr


def test_kubeconfig_takes_precedence_over_the_service_account(env, run_get, in_pod_prefix, tmp_path):
    env_vars = {"KUBERNETES_SERVICE_HOST": "127.0.0.1", "KUBERNETES_SERVICE_PORT": str(env.cluster.port)}
    assert "reached" in run_get(env_vars, argv_prefix=in_pod_prefix).stdout
    write_kubeconfig(env, tmp_path / ".kube/config", {"token": "wrong"})
    assert "Unauthorized" in run_get(env_vars, argv_prefix=in_pod_prefix).stderr
