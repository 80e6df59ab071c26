"""scripts/setup on a machine without micromamba. A local HTTP server replaces the official download sites."""

import hashlib
import platform
import re
import tarfile
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

import pytest

from framework import ROOT
from framework.processes import check_output, find_tool, run_command

SETUP_SCRIPT = ROOT / "scripts/setup"
VERSIONS = dict(re.findall(r"^(\w+)_VERSION=(.*)", SETUP_SCRIPT.read_text(), re.MULTILINE))
ARCH = {"x86_64": "amd64", "aarch64": "arm64"}[platform.machine()]
KUBERNETES_PROGRAMS = ["kubectl", "kube-apiserver", "kube-controller-manager", "kube-scheduler"]
SYSTEM_TOOLS = [
    "chmod",
    "curl",
    "dirname",
    "dpkg-query",
    "grep",
    "gzip",
    "mkdir",
    "mktemp",
    "mv",
    "rm",
    "sed",
    "sha256sum",
    "tar",
    "uname",
]


class SetupSandbox:
    """A download site, a PATH with only SYSTEM_TOOLS, and a cache, all under `directory`."""

    def __init__(self, directory: Path, port: int):
        self.site_directory = directory / "site"
        self.bin_directory = directory / "path"
        self.cache_directory = directory / "extendeddaemonset"
        self.release_directory = self.site_directory / f"v{VERSIONS['KUBERNETES']}/bin/linux/{ARCH}"
        self.release_directory.mkdir(parents=True)
        self.bin_directory.mkdir()
        for name in SYSTEM_TOOLS:
            (self.bin_directory / name).symlink_to(find_tool(name))
        for name in KUBERNETES_PROGRAMS:
            write_checksum(write_stub_program(self.release_directory / name, name))
        self.env_vars = dict.fromkeys(["KUBERNETES_DOWNLOADS", "HELM_DOWNLOADS"], f"http://127.0.0.1:{port}")
        self.env_vars |= {"PATH": str(self.bin_directory), "XDG_CACHE_HOME": str(directory), "KUBEBUILDER_ASSETS": None}

    def run_setup(self, target):
        return run_command([SETUP_SCRIPT, target], self.env_vars)

    def get_cached_names(self):
        return {path.name for path in self.cache_directory.rglob("*") if path.is_file()}


def write_stub_program(path, output):
    path.write_text(f"#!/bin/sh\necho {output}\n")
    path.chmod(0o755)
    return path


def write_checksum(path):
    Path(f"{path}.sha256").write_text(hashlib.sha256(path.read_bytes()).hexdigest())


@pytest.fixture
def sandbox(tmp_path):
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path / "site")) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield SetupSandbox(tmp_path, server.server_port)
        server.shutdown()


def test_downloads_each_program_once_and_logs_it(sandbox):
    first_run, second_run = sandbox.run_setup("kubernetes"), sandbox.run_setup("kubernetes")
    assert (first_run.returncode, first_run.stderr.count("downloading")) == (0, 4), first_run.stderr
    assert (second_run.returncode, second_run.stdout + second_run.stderr) == (0, "")
    assert [
        check_output([sandbox.cache_directory / "bin" / name]).strip() for name in KUBERNETES_PROGRAMS
    ] == KUBERNETES_PROGRAMS


def test_installed_programs_are_not_downloaded(sandbox, tmp_path):
    write_stub_program(sandbox.bin_directory / "kubectl", "preinstalled")
    sandbox.env_vars["KUBEBUILDER_ASSETS"] = str(write_stub_program(tmp_path / "kube-apiserver", "preinstalled").parent)
    assert sandbox.run_setup("kubernetes").returncode == 0
    assert sandbox.get_cached_names() == {"kube-controller-manager", "kube-scheduler"}


@pytest.mark.parametrize(
    ("file_name", "content", "expected_error"),
    [
        ("kubectl", "#!/bin/sh\n", "does not match its checksum"),
        ("kubectl.sha256", "<html>", "contains no checksum"),
        ("kubectl.sha256", None, "404"),
        ("kubectl", None, "404"),
    ],
)
def test_unverified_download_is_discarded(sandbox, file_name, content, expected_error):
    (sandbox.release_directory / file_name).unlink()
    if content:
        (sandbox.release_directory / file_name).write_text(content)
    result = sandbox.run_setup("kubernetes")
    assert result.returncode != 0 and expected_error in result.stderr, result.stderr
    assert not sandbox.get_cached_names()


def test_helm_4_is_downloaded_when_an_older_version_is_installed(sandbox, tmp_path):
    write_stub_program(sandbox.bin_directory / "helm", "v3.17.0")
    archive = sandbox.site_directory / f"helm-v{VERSIONS['HELM']}-linux-{ARCH}.tar.gz"
    with tarfile.open(archive, "w:gz") as tar:
        tar.add(write_stub_program(tmp_path / "helm", "v4.0.0"), f"linux-{ARCH}/helm")
    write_checksum(archive)
    assert sandbox.run_setup("helm").returncode == 0
    assert check_output([sandbox.cache_directory / "bin/helm"]) == "v4.0.0\n"
