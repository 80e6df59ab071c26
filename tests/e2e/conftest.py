"""Fixtures for tests against a real API server. docs/testing.md shows how to use them."""

import json
import os
from contextlib import ExitStack, closing, suppress
from pathlib import Path

import pytest

from framework import ROOT
from framework.api import ApiError
from framework.cluster import Cluster
from framework.environment import TestEnvironment
from framework.kube_driver import ClientTestEnvironment

MAX_LOG_LINES = 200

# GLib before 2.76 pools small allocations, which hides leaks from LeakSanitizer.
os.environ["G_SLICE"] = "always-malloc"


@pytest.fixture(scope="session")
def program_directory():
    """The directory that contains eds-controller, kubectl-eds, check-eds and tests/kube-driver."""
    return Path(os.environ.get("EDS_PROGRAMS", ROOT / "build-dev")).resolve()


@pytest.fixture(scope="session")
def crd_path():
    return Path(os.environ.get("EDS_CRDS", ROOT / "config/crd")).resolve()


def _run_cluster(crd_path, apiserver_flags=()):
    with Cluster(apiserver_flags) as cluster:
        cluster.install_crds(crd_path)
        cluster.start_component("kube-controller-manager", "--controllers=garbagecollector")
        yield cluster


@pytest.fixture(scope="session")
def shared_cluster(crd_path):
    """One cluster per pytest worker. The worker's tests use it sequentially."""
    yield from _run_cluster(crd_path)


@pytest.fixture
def dedicated_cluster(request, crd_path):
    yield from _run_cluster(crd_path, request.node.get_closest_marker("dedicated_cluster").args)


@pytest.fixture
def cluster(request):
    """A cluster with the CRDs and the garbage collector. It is shared unless the test is marked dedicated_cluster."""
    is_dedicated = request.node.get_closest_marker("dedicated_cluster")
    return request.getfixturevalue("dedicated_cluster" if is_dedicated else "shared_cluster")


@pytest.fixture
def env(request, cluster, program_directory):
    """A TestEnvironment with a running controller, unless the test is marked without_controller."""
    with closing(TestEnvironment(cluster, program_directory, request.node.name.removeprefix("test_"))) as environment:
        if marker := request.node.get_closest_marker("controller"):
            environment.controller_flags, environment.controller_env_vars = marker.args, marker.kwargs
        if not request.node.get_closest_marker("without_controller"):
            environment.start_controller()
        yield environment
        try:
            environment.check_controllers()
        except BaseException:
            print(_format_controller_logs(environment))
            raise


@pytest.fixture
def client_env(cluster, program_directory):
    """A ClientTestEnvironment, for tests of the C API client."""
    with ExitStack() as cleanup:
        yield ClientTestEnvironment(cluster, program_directory, cleanup)


def _format_controller_logs(env):
    logs = ("\n".join(controller.read_log().splitlines()[-MAX_LOG_LINES:]) for controller in env.controllers)
    return "\n---- next controller ----\n".join(logs)


def _format_stored_state(env):
    objects = env.list_objects("extendeddaemonsets") + env.list_objects("extendeddaemonsetreplicasets")
    rows = ([item["metadata"]["name"], item["metadata"].get("annotations"), item.get("status")] for item in objects)
    return "\n".join(map(json.dumps, rows))


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item):
    report = (yield).get_result()
    if report.when == "call" and report.failed and "env" in item.funcargs:
        report.sections.append(("controller log", _format_controller_logs(item.funcargs["env"])))
        with suppress(ApiError, OSError):  # the test may have stopped the API server or removed the CRDs
            report.sections.append(("stored state", _format_stored_state(item.funcargs["env"])))
