"""Simulates the kubelets, and the scheduler's binding step, for nodes that exist only as API objects.

A substring of the image name determines the status of a container, an init container or a sidecar:
  crash          Exits with 1 at startup, restarts once a second and is never ready. Its state is `terminated`,
                 except at restart counts 2, 4, ..., where it is waiting in CrashLoopBackOff.
  oom            The same, with the reason OOMKilled and the exit code 137.
  exit-after-N   Is ready for N seconds, exits with 1, restarts one second later, and repeats.
  nopull         Waits in ImagePullBackOff.
  novolume       No container of the pod starts. The reason is ContainerCreating, or PodInitializing if the pod has an
                 init container.
  unready        Runs but is never ready.
  otherwise      Runs and is ready immediately. An init container that is not a sidecar completes immediately.

Containers wait in PodInitializing until the init containers before them have completed, and the sidecars before them
have started. A deleted pod exits with 143 and has the phase Failed before it is removed.
"""

from __future__ import annotations

import http.client
import re
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from framework.api import ApiClient, ApiError, Json

MAX_ATTEMPTS = 10
EXITING_IMAGE = re.compile(r"crash|oom|exit-after-(?P<run_seconds>\d+)")
SIGTERM_EXIT_CODE = 143


def get_timestamp(offset_seconds: float = 0) -> str:
    """Returns the current time plus `offset_seconds` in RFC 3339 format, whose string order is chronological."""
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(time.time() + offset_seconds))


def get_node_name(pod: Json) -> str | None:
    """Returns the node that `pod` is bound to, or that its required node affinity selects by metadata.name."""
    spec = pod["spec"]
    if spec.get("nodeName"):
        return str(spec["nodeName"])
    node_affinity = spec.get("affinity", {}).get("nodeAffinity", {})
    for term in node_affinity.get("requiredDuringSchedulingIgnoredDuringExecution", {}).get("nodeSelectorTerms", []):
        for field in term.get("matchFields", []):
            if field["key"] == "metadata.name" and field["operator"] == "In":
                return str(field["values"][0])
    return None


def get_image(pod: Json) -> str:
    """Returns the image of the first container of a pod or a pod template."""
    return str(pod["spec"]["containers"][0]["image"])


def get_pod_path(pod: Json) -> str:
    return f"/api/v1/namespaces/{pod['metadata']['namespace']}/pods/{pod['metadata']['name']}"


def is_pod_terminating(pod: Json) -> bool:
    return "deletionTimestamp" in pod["metadata"]


def is_pod_terminal(pod: Json) -> bool:
    return pod["status"]["phase"] in ("Succeeded", "Failed")


def is_pod_ready(pod: Json) -> bool:
    conditions = pod.get("status", {}).get("conditions", [])
    return not is_pod_terminating(pod) and any(
        condition["type"] == "Ready" and condition["status"] == "True" for condition in conditions
    )


def get_all_containers(pod: Json) -> list[Json]:
    return [*pod["spec"].get("initContainers", []), *pod["spec"]["containers"]]


def make_terminated_state(exit_code: int, started_at: str | None = None) -> Json:
    """Returns the state of a container that exits now. `started_at` defaults to now."""
    now, reason = get_timestamp(), {0: "Completed", 137: "OOMKilled"}.get(exit_code, "Error")
    return {"terminated": {"exitCode": exit_code, "reason": reason, "startedAt": started_at or now, "finishedAt": now}}


def advance_container(status: Json, is_crashing: bool, runs_to_completion: bool) -> Json:
    """Returns the fields of the container's `status` that change in the next step: a start, an exit or a restart."""
    image, state = status["image"], status["state"]
    if "nopull" in image:
        return {"state": {"waiting": {"reason": "ImagePullBackOff"}}}
    if runs_to_completion and state.get("terminated", {}).get("exitCode") == 0:
        return {}

    match = EXITING_IMAGE.search(image)
    run_seconds = 0 if is_crashing else int(match["run_seconds"] or 0) if match else None  # None: never exits
    exit_code = 137 if "oom" in image else 1
    if "running" in state:
        started_at = state["running"]["startedAt"]
        has_exited = run_seconds is not None and started_at <= get_timestamp(-run_seconds)
        return {"state": make_terminated_state(exit_code, started_at)} if has_exited else {}

    previous_run = state if "terminated" in state else status.get("lastState", {})
    restart_count = status["restartCount"] + bool(previous_run)
    changes = {"restartCount": restart_count, "lastState": previous_run}
    if run_seconds == 0 and restart_count > 0 and restart_count % 2 == 0:
        waiting_state = {"waiting": {"reason": "CrashLoopBackOff"}}
        return changes | {"state": waiting_state, "lastState": make_terminated_state(exit_code)}
    if run_seconds == 0:
        return changes | {"state": make_terminated_state(exit_code)}
    if runs_to_completion and run_seconds is None and "unready" not in image:
        return changes | {"state": make_terminated_state(0)}
    return changes | {"state": {"running": {"startedAt": get_timestamp()}}}


def make_conditions(pod: Json, values: dict[str, bool]) -> list[Json]:
    """Returns the conditions of `pod` with `values` applied. lastTransitionTime changes only if the status does."""
    conditions = {condition["type"]: condition for condition in pod.get("status", {}).get("conditions", [])}
    for name, value in values.items():
        if conditions.get(name, {}).get("status") != str(value):
            conditions[name] = {"type": name, "status": str(value), "lastTransitionTime": get_timestamp()}
    return list(conditions.values())


def make_pod_status(pod: Json, is_crashing: bool = False) -> Json:
    """Returns the status that follows the current one. With `is_crashing`, every regular container crashes."""
    current = pod.get("status", {})
    current_statuses = current.get("initContainerStatuses", []) + current.get("containerStatuses", [])
    statuses_by_name = {status["name"]: status for status in current_statuses}
    containers, init_count = get_all_containers(pod), len(pod["spec"].get("initContainers", []))
    initial_state = {"waiting": {"reason": "PodInitializing" if init_count else "ContainerCreating"}}
    can_start = not any("novolume" in container["image"] for container in containers)

    statuses = []
    for index, container in enumerate(containers):
        is_init = index < init_count
        runs_to_completion = is_init and container.get("restartPolicy") != "Always"
        status = {"name": container["name"], "imageID": "", "restartCount": 0, "state": initial_state}
        status |= statuses_by_name.get(container["name"], {}) | {"image": container["image"]}
        if can_start:
            status |= advance_container(status, is_crashing and not is_init, runs_to_completion)
        status["started"] = "running" in status["state"]
        if runs_to_completion:
            status["ready"] = status["state"].get("terminated", {}).get("exitCode") == 0
            can_start &= status["ready"]
        else:
            status["ready"] = status["started"] and "unready" not in container["image"]
            can_start &= not is_init or has_container_run(status)
        statuses.append(status)

    is_ready = all(status["ready"] for status in statuses)
    conditions = {"Initialized": can_start or not init_count, "ContainersReady": is_ready, "Ready": is_ready}
    return {
        "phase": "Running" if all(map(has_container_run, statuses[init_count:])) else "Pending",
        "startTime": current.get("startTime", get_timestamp()),
        "conditions": make_conditions(pod, {"PodScheduled": True, **conditions}),
        "initContainerStatuses": statuses[:init_count],
        "containerStatuses": statuses[init_count:],
    }


def has_container_run(status: Json) -> bool:
    return "waiting" not in status["state"] or bool(status.get("lastState"))


def make_deleted_pod_status(pod: Json) -> Json:
    """Returns the status of `pod` after its running containers have exited on SIGTERM."""

    def stop_container(status: Json) -> Json:
        if "running" not in status.get("state", {}):
            return status
        state = make_terminated_state(SIGTERM_EXIT_CODE, status["state"]["running"].get("startedAt"))
        return status | {"state": state, "ready": False, "started": False}

    return {
        "phase": "Failed",
        "conditions": make_conditions(pod, {"ContainersReady": False, "Ready": False}),
        "initContainerStatuses": list(map(stop_container, pod["status"].get("initContainerStatuses", []))),
        "containerStatuses": list(map(stop_container, pod["status"].get("containerStatuses", []))),
    }


class FakeKubelet:
    """Watches the pods under `pods_path`, and acts as the kubelet of every node.

    Attributes:
        pods: The watched pods, by UID.
        observers: Called with the type and the pod of each watch event, after `pods` is updated.
        unresponsive_nodes: Pods on these nodes are neither started nor removed, as if the kubelet were down.
        should_crash: Returns True for a pod that crash-loops whatever its image is. Replace it to make crashes depend
            on the node. After it returns False again, update_pod_status() restarts the pod's containers.
        binds_pods: Set it to False when a real kube-scheduler is running.
    """

    def __init__(self, api: ApiClient, pods_path: str = "/api/v1/pods") -> None:
        self.api, self.pods_path = api, pods_path
        self.pods: dict[str, Json] = {}
        self.observers: list[Callable[[str, Json], None]] = []
        self.unresponsive_nodes: set[str] = set()
        self.should_crash: Callable[[Json], bool] = lambda _: False
        self.binds_pods = True
        self._submitted_operations: set[tuple[str, str]] = set()  # (pod UID, method name)
        self._closed = False
        self._executor = ThreadPoolExecutor(8)
        for loop in (self._watch_pods, self._advance_exiting_pods):
            threading.Thread(target=loop, daemon=True).start()

    def close(self) -> None:
        self._closed = True
        self._executor.shutdown(cancel_futures=True)

    def get_pods(self) -> list[Json]:
        """Returns a snapshot of `pods`, which the watch thread modifies."""
        return list(self.pods.values())

    def resume_nodes(self) -> None:
        """Clears `unresponsive_nodes`, and runs the operations that were skipped on those nodes."""
        self.unresponsive_nodes.clear()
        for pod in self.get_pods():
            self._sync_pod(pod)

    def update_pod_status(self, pod: Json) -> None:
        """Advances each container of `pod` by one step, and recomputes the pod's conditions."""
        self._patch_status(pod, make_pod_status(pod, self.should_crash(pod)))

    def _patch_status(self, pod: Json, status: Json, precondition: str = "uid") -> None:
        """The patch fails unless the metadata field `precondition` is unchanged: a new pod can have the same name."""
        patch = {"metadata": {precondition: pod["metadata"][precondition]}, "status": status}
        self.api.patch(get_pod_path(pod) + "/status", patch)

    def _watch_pods(self) -> None:
        resource_version = ""
        while not self._closed:  # the server closes the watch of a slow reader, so resume from resource_version
            try:
                resource_version = resource_version or self._relist_pods()
                for event in self.api.watch(self.pods_path, resource_version):
                    if self._closed or event.get("type") not in ("ADDED", "MODIFIED", "DELETED"):
                        resource_version = ""
                        break
                    self._handle_event(event["type"], event["object"])
                    resource_version = event["object"]["metadata"]["resourceVersion"]
            except (ApiError, OSError, ValueError, RuntimeError, http.client.HTTPException):
                resource_version = ""
                time.sleep(0.2)

    def _relist_pods(self) -> str:
        """Replaces `pods` with the result of a list request, and returns the list's resourceVersion."""
        pod_list = self.api.get(self.pods_path)
        listed_pods = {pod["metadata"]["uid"]: pod for pod in pod_list["items"]}
        self._submitted_operations.clear()
        for uid in self.pods.keys() - listed_pods.keys():
            self._handle_event("DELETED", self.pods[uid])
        for uid, pod in listed_pods.items():
            self._handle_event("MODIFIED" if uid in self.pods else "ADDED", pod)
        return str(pod_list["metadata"]["resourceVersion"])

    def _handle_event(self, event_type: str, pod: Json) -> None:
        if event_type == "DELETED":
            self.pods.pop(pod["metadata"]["uid"], None)
        else:
            self.pods[pod["metadata"]["uid"]] = pod
            self._sync_pod(pod)
        for observer in list(self.observers):
            observer(event_type, pod)

    def _get_next_operation(self, pod: Json) -> Callable[[Json], None] | None:
        if not pod["spec"].get("nodeName"):
            return self._bind_pod if self.binds_pods and get_node_name(pod) else None
        if get_node_name(pod) in self.unresponsive_nodes:
            return None
        if is_pod_terminating(pod):
            return self._remove_pod
        if pod["status"].get("containerStatuses") or is_pod_terminal(pod):
            return None
        return self.update_pod_status

    def _sync_pod(self, pod: Json) -> None:
        operation = self._get_next_operation(pod)
        if operation and (key := (pod["metadata"]["uid"], operation.__name__)) not in self._submitted_operations:
            self._submitted_operations.add(key)
            self._executor.submit(self._run_with_retries, operation, pod)

    def _run_with_retries(self, operation: Callable[[Json], None], pod: Json) -> None:
        """Retries on connection errors, 429 and 5xx. After a longer outage, the next relist resubmits `operation`."""
        for _ in range(MAX_ATTEMPTS):
            try:
                operation(pod)
            except (ApiError, OSError, http.client.HTTPException) as error:
                is_permanent = isinstance(error, ApiError) and error.code < 500 and error.code != 429
                if not is_permanent and not self._closed:
                    time.sleep(0.2)
                    continue
            return

    def _bind_pod(self, pod: Json) -> None:
        binding = {
            "apiVersion": "v1",
            "kind": "Binding",
            "metadata": {"name": pod["metadata"]["name"]},
            "target": {"kind": "Node", "name": get_node_name(pod)},
        }
        self.api.create(get_pod_path(pod) + "/binding", binding)

    def _remove_pod(self, pod: Json) -> None:
        if not is_pod_terminal(pod):
            self._patch_status(pod, make_deleted_pod_status(pod))
        options = {"gracePeriodSeconds": 0, "preconditions": {"uid": pod["metadata"]["uid"]}}
        self.api.send_request("DELETE", get_pod_path(pod), options)

    def _advance_exiting_pods(self) -> None:
        while not self._closed:
            time.sleep(1)
            for pod in filter(self._has_exiting_container, self.get_pods()):
                self._run_with_retries(self._advance_pod, pod)

    def _has_exiting_container(self, pod: Json) -> bool:
        has_started = pod["status"].get("containerStatuses") and not is_pod_terminal(pod)
        if not has_started or is_pod_terminating(pod) or get_node_name(pod) in self.unresponsive_nodes:
            return False
        images = (container["image"] for container in get_all_containers(pod))
        return self.should_crash(pod) or any(map(EXITING_IMAGE.search, images))

    def _advance_pod(self, pod: Json) -> None:
        """After a conflict, such as with the deletion of `pod`, the step is left to the next iteration."""
        self._patch_status(pod, make_pod_status(pod, self.should_crash(pod)), "resourceVersion")
