"""A real control plane (etcd and kube-apiserver) on loopback."""

from __future__ import annotations

import json
import secrets
import shutil
import ssl
import tempfile
from collections.abc import Sequence
from pathlib import Path

from framework.api import ApiClient, ApiError, Json
from framework.polling import wait_until
from framework.processes import Argv, EnvVars, Process, check_output, find_tool, reserve_port, run_command

CONTROLLER_USER = "controller"
CRDS_PATH = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
AUDIT_POLICY = {
    "apiVersion": "audit.k8s.io/v1",
    "kind": "Policy",
    "omitStages": ["RequestReceived", "ResponseStarted"],
    "rules": [
        {"level": "Metadata", "users": [CONTROLLER_USER]},
        {"level": "Metadata", "userGroups": ["system:serviceaccounts"]},
        {"level": "None"},
    ],
}


class Controller(Process):
    """A controller process with its endpoints on loopback. Leader election is off unless `flags` configure it."""

    def __init__(self, command: Argv, log_path: Path, flags: Sequence[str], env_vars: EnvVars) -> None:
        self.metrics_port, self.health_port = reserve_port(), reserve_port()
        election_flags = [] if any("leader-election" in flag for flag in flags) else ["--enable-leader-election=false"]
        argv = [*command, *election_flags, f"--metrics-addr=127.0.0.1:{self.metrics_port}", *flags]
        super().__init__(argv, log_path, {"EDS_HEALTH_ADDR": f"127.0.0.1:{self.health_port}", **env_vars})


class Cluster:
    """A context manager that starts the control plane. On exit it kills all `processes` and removes `directory`."""

    certificate_addresses: Sequence[str] = ("127.0.0.1",)
    # These depend on controllers that most tests do not run.
    disabled_admission_plugins: Sequence[str] = ("ServiceAccount", "TaintNodesByCondition")

    def __init__(self, apiserver_flags: Sequence[str] = ()) -> None:
        self.apiserver_flags = apiserver_flags
        self.directory = Path(tempfile.mkdtemp(prefix="eds-cluster-"))
        self.certificate_file, self.key_file = self.directory / "tls.crt", self.directory / "tls.key"
        self.port, self.etcd_port = reserve_port(), reserve_port()
        self.tokens = {"admin": secrets.token_hex(16), CONTROLLER_USER: secrets.token_hex(16)}
        self.processes: list[Process] = []

    def __enter__(self) -> Cluster:
        try:
            self._start_control_plane()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        for process in reversed(self.processes):
            process.stop()
        shutil.rmtree(self.directory, ignore_errors=True)

    def start_process(self, name: str, argv: Argv, env_vars: EnvVars | None = None) -> Process:
        """Starts a background process that is killed when the cluster exits."""
        self.processes.append(process := Process(argv, self.directory / f"{name}.log", env_vars))
        return process

    def _start_control_plane(self) -> None:
        client_url, peer_url = f"http://127.0.0.1:{self.etcd_port}", f"http://127.0.0.1:{reserve_port()}"
        self.start_process("etcd", [
            find_tool("etcd"), f"--data-dir={self.directory}/etcd", "--unsafe-no-fsync",
            "--quota-backend-bytes=8000000000", f"--listen-client-urls={client_url}",
            f"--advertise-client-urls={client_url}", f"--listen-peer-urls={peer_url}",
            f"--initial-advertise-peer-urls={peer_url}", f"--initial-cluster=default={peer_url}",
        ])  # fmt: skip
        check_output([
            "openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-days", "30",
            "-subj", "/CN=test", "-addext", "subjectAltName=IP:" + ",IP:".join(self.certificate_addresses),
            "-keyout", self.key_file, "-out", self.certificate_file,
        ])  # fmt: skip
        token_rows = (f"{token},{user},{user},system:masters\n" for user, token in self.tokens.items())
        (self.directory / "tokens.csv").write_text("".join(token_rows))
        (self.directory / "audit.json").write_text(json.dumps(AUDIT_POLICY))
        self.api = ApiClient(self.port, self.tokens["admin"], self.certificate_file)
        self.start_apiserver()

    def start_apiserver(self) -> None:
        self.apiserver = self.start_process("apiserver", [
            find_tool("kube-apiserver"), f"--etcd-servers=http://127.0.0.1:{self.etcd_port}",
            "--bind-address=127.0.0.1", "--advertise-address=127.0.0.1", f"--secure-port={self.port}",
            "--endpoint-reconciler-type=none", "--service-cluster-ip-range=192.0.2.0/24",
            f"--tls-cert-file={self.certificate_file}", f"--tls-private-key-file={self.key_file}",
            f"--token-auth-file={self.directory}/tokens.csv", f"--service-account-key-file={self.certificate_file}",
            f"--service-account-signing-key-file={self.key_file}",
            "--service-account-issuer=test", "--authorization-mode=RBAC", "--allow-privileged",
            "--disable-admission-plugins=" + ",".join(self.disabled_admission_plugins),
            f"--audit-policy-file={self.directory}/audit.json", f"--audit-log-path={self.directory}/audit.log",
            "--audit-log-maxsize=4000", *self.apiserver_flags,
        ])  # fmt: skip
        wait_until("the API server to be ready", self.is_ready, 90, 0.1)

    def is_ready(self) -> bool:
        try:
            return bool(self.api.get("/readyz") and self.api.get("/api/v1/namespaces/default"))
        except (OSError, ApiError):
            return False

    def create_server_tls_context(self) -> ssl.SSLContext:
        """Returns a server context that presents the API server's certificate, which is valid for 127.0.0.1."""
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(self.certificate_file, self.key_file)
        return context

    def write_kubeconfig(self, user: str = "admin", token: str | None = None, port: int | None = None) -> str:
        """Writes a kubeconfig for `user`, and returns its path. `port` replaces the API server's port."""
        cluster = {
            "server": f"https://127.0.0.1:{port or self.port}",
            "certificate-authority": str(self.certificate_file),
        }
        path = self.directory / f"{user}-{port or self.port}.kubeconfig"
        temporary_path = self.directory / secrets.token_hex(8)  # renamed, because a process may be reading `path`
        temporary_path.write_text(json.dumps({
            "apiVersion": "v1", "kind": "Config", "current-context": "test",
            "clusters": [{"name": "test", "cluster": cluster}],
            "users": [{"name": user, "user": {"token": token or self.tokens[user]}}],
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": user}}],
        }))  # fmt: skip
        return str(temporary_path.replace(path))

    def write_custom_kubeconfig(
        self, user_fields: Json | None = None, cluster_fields: Json | None = None, port: int | None = None
    ) -> str:
        """Copies the controller's kubeconfig, replacing its user with `user_fields` and merging `cluster_fields`."""
        config = json.loads(Path(self.write_kubeconfig(CONTROLLER_USER, port=port)).read_text())
        config["clusters"][0]["cluster"] |= cluster_fields or {}
        config["users"][0]["user"] = user_fields or config["users"][0]["user"]
        (path := self.directory / f"{secrets.token_hex(4)}.kubeconfig").write_text(json.dumps(config))
        return str(path)

    def start_controller(
        self, command: Argv, flags: Sequence[str] = (), env_vars: EnvVars | None = None, port: int | None = None
    ) -> Controller:
        log_path = self.directory / f"controller-{len(self.processes)}.log"
        env_vars = {"KUBECONFIG": self.write_kubeconfig(CONTROLLER_USER, port=port), **(env_vars or {})}
        self.processes.append(controller := Controller(command, log_path, flags, env_vars))
        return controller

    def start_component(self, name: str, *flags: str, user: str = "admin") -> Process:
        """Starts kube-controller-manager or kube-scheduler."""
        common_flags = [f"--kubeconfig={self.write_kubeconfig(user)}", "--leader-elect=false", "--secure-port=0"]
        return self.start_process(f"{name}-{len(self.processes)}", [find_tool(name), *common_flags, *flags])

    def build_kubectl_argv(self, *args: str | Path) -> Argv:
        common_flags = [f"--kubeconfig={self.write_kubeconfig()}", f"--cache-dir={self.directory}/cache"]
        return [find_tool("kubectl"), *common_flags, *args]

    def run_kubectl(self, *args: str | Path, stdin: str = "") -> str:
        return check_output(self.build_kubectl_argv(*args), stdin=stdin)

    def install_crds(self, path: Path) -> None:
        """Applies `path`, which is a file, a directory of files or a kustomization."""
        path_flag = "-k" if (path / "kustomization.yaml").exists() else "-f"
        self.run_kubectl("apply", "--server-side", "--force-conflicts", path_flag, path)
        wait_until("API discovery to list the CRDs", self._are_crds_discoverable)
        shutil.rmtree(self.directory / "cache")  # kubectl does not refresh its cache for an unknown short name

    def _are_crds_discoverable(self) -> bool:
        """kubectl and the garbage collector use API discovery, which lags behind the Established condition."""
        expected = {crd["metadata"]["name"] for crd in self.api.list_items(CRDS_PATH)}
        return expected <= set(run_command(self.build_kubectl_argv("api-resources", "-o", "name")).stdout.split())

    def get_audit_offset(self) -> int:
        return (self.directory / "audit.log").stat().st_size

    def get_requests_since(self, audit_offset: int) -> list[Json]:
        """Returns the audit events of the controller's requests after `audit_offset`, from get_audit_offset()."""
        with (self.directory / "audit.log").open("rb") as log:
            log.seek(audit_offset)
            return [json.loads(line) for line in log if line.endswith(b"\n")]
