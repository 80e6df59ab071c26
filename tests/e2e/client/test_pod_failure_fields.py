"""The record fields that explain a pod's failure, decoded from a real API server's protobuf and JSON."""

from framework.fixtures import make_pod
from framework.polling import wait_until


def test_failure_fields_are_identical_from_protobuf_and_json(client_env):
    driver = client_env.start_driver()
    driver.start_informer("pods", namespace=client_env.namespace)
    body = make_pod("p", labels={"cluster.x-k8s.io/drain": "skip"})
    body["spec"]["initContainers"] = [{"name": "sidecar", "image": "agent:1", "restartPolicy": "Always"}]
    body["spec"]["containers"][0] |= {
        "resources": {"requests": {"cpu": "1"}},
        "resizePolicy": [{"resourceName": "cpu", "restartPolicy": "RestartContainer"}],
    }
    client_env.api.create(client_env.pods_path, body)
    pod_path = f"{client_env.pods_path}/p"

    def expect_fields(status, **expected):
        client_env.api.patch(f"{pod_path}/status", {"status": status})
        record = driver.send_request("GET", "pods", namespace=client_env.namespace, name="p")["record"]
        wait_until("the watch event", lambda: driver.get_records().get("p", {}).get("version") == record["version"])
        assert driver.get_records()["p"] == record
        assert {key: record.get(key) for key in expected} == expected

    def make_status(name, **fields):
        return [{"name": name, **fields}]

    expect_fields(
        {
            "conditions": [{"type": "Ready", "status": "False", "message": "unready"}],
            "initContainerStatuses": make_status("sidecar", state={"waiting": {"reason": "PodInitializing"}}),
        },
        has_drain_label=1,
        is_initializing=1,
        status_message="unready",
    )
    run = {"exitCode": 143, "startedAt": "2026-01-02T03:04:00Z", "finishedAt": "2026-01-02T03:04:05Z"}
    expect_fields(
        {
            "initContainerStatuses": make_status("sidecar", state={"terminated": {"exitCode": 0, "message": "done"}}),
            "containerStatuses": make_status("main", restartCount=1, ready=True, lastState={"terminated": run}),
        },
        failing_container="sidecar",
        status_message="done",
        restart_count=1,
        last_run_duration=5_000_000,
    )
    # Any spec change increments the generation. This one needs no resize subresource.
    if client_env.api.patch(pod_path, {"spec": {"activeDeadlineSeconds": 600}})["metadata"].get("generation"):
        expect_fields({"message": "resized"}, restart_count=None)
    expect_fields(
        {"phase": "Failed", "reason": "Terminated", "message": "shutdown"},
        ended_by_shutdown=1,
        status_message="shutdown",
    )
