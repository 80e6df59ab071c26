"""Large responses and watch events that share one HTTP/2 connection.

Without the client's workaround, libcurl 7.88 stalls in about 1% of the iterations.
"""

import random

from framework.fixtures import make_pod
from framework.kube_driver import NODES_PATH
from framework.polling import wait_until

ITERATION_COUNT = 300


def test_every_response_completes_without_further_traffic(client_env):
    for i in range(30):
        client_env.create_node(f"{client_env.namespace}-{i}")
        client_env.api.create(client_env.pods_path, make_pod(f"p{i}"))
    driver = client_env.start_driver()
    for iteration in range(1, ITERATION_COUNT + 1):
        for resource in ("nodes", "pods", "nodes"):
            driver.send_command("GET", resource, namespace=client_env.namespace if resource == "pods" else None)
        wait_until(
            f"the responses of iteration {iteration}",
            lambda expected_count=3 * iteration: len(driver.events) == expected_count,
            20,
            0.001,
        )
    assert {response["code"] for response in driver.events} == {200}


def test_every_event_arrives_without_further_traffic(client_env):
    name = client_env.create_node(client_env.namespace)["metadata"]["name"]
    watch_count = 6
    size_generator = random.Random(1)
    driver = client_env.start_driver()
    for _ in range(watch_count):
        driver.start_informer("nodes", selector=client_env.node_selector)
    initial_count = len(driver.events)
    for iteration in range(1, ITERATION_COUNT + 1):
        padding = "x" * size_generator.randrange(10_000, 25_000)  # about the size of libcurl's buffer
        client_env.api.patch(
            f"{NODES_PATH}/{name}",
            {"metadata": {"labels": {"iteration": str(iteration)}, "annotations": {"padding": padding}}},
        )
        expected_count = initial_count + watch_count * iteration
        wait_until(
            f"the events of iteration {iteration}",
            lambda expected_count=expected_count: len(driver.events) >= expected_count,
            20,
            0.001,
        )
    assert len(driver.get_events("change")) == watch_count * (ITERATION_COUNT + 1)
