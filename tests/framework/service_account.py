"""Runs a program with a service account at the path where a pod has it, in a private mount namespace."""

from pathlib import Path

from framework.cluster import Cluster
from framework.processes import Argv, run_command

UNSHARE_COMMAND = ["unshare", "--map-root-user", "--mount"]
MOUNT_SCRIPT = """
    mount -t tmpfs tmpfs /var/run && mkdir -p /var/run/secrets/kubernetes.io &&
    cp -R "$0" /var/run/secrets/kubernetes.io/serviceaccount && exec "$@"
"""


def get_mount_namespace_error() -> str | None:
    """Returns an error message if the current user cannot create a mount namespace, or else None."""
    result = run_command([*UNSHARE_COMMAND, "true"])
    return f"this user cannot create a mount namespace: {result.stderr.strip()}" if result.returncode else None


def write_service_account(directory: Path, cluster: Cluster, token: str, namespace: str) -> Argv:
    """Writes the service account's files into `directory`. Returns the argv prefix that mounts them for a command."""
    (directory / "token").write_text(token)
    (directory / "ca.crt").write_text(cluster.certificate_file.read_text())
    (directory / "namespace").write_text(namespace)
    return [*UNSHARE_COMMAND, "sh", "-c", MOUNT_SCRIPT, directory]
