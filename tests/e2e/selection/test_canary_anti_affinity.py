"""nodeAntiAffinityKeys, and replacement of canary nodes. These tests use only upstream's fields."""


def make_canary(*keys, replicas):
    return {"replicas": replicas, "nodeAntiAffinityKeys": list(keys)}


def test_uneven_groups_still_reach_the_replica_count(env):
    env.create_nodes(5, {"zone": "a"})
    env.create_nodes(1, {"zone": "b"})
    assert env.count_nodes_by_label(env.deploy_eds(make_canary("zone", replicas=4)).start_canary(4), "zone") == [3, 1]


def test_every_value_is_used_before_any_repeats(env):
    for zone, count in (("a", 12), ("b", 12), ("c", 1)):
        env.create_nodes(count, {"zone": zone})
    zone_counts = env.count_nodes_by_label(env.deploy_eds(make_canary("zone", replicas=4)).start_canary(4), "zone")
    assert zone_counts == [2, 1, 1], zone_counts


def test_values_are_distinct_for_each_key(env):
    """The triangular zone-by-pool matrix has exactly one solution, which a greedy selection misses."""
    expected = set()
    for zone in range(5):
        for pool in range(5 - zone):
            node = env.create_node({"zone": f"z{zone}", "pool": f"p{pool}"})
        expected.add(node)
    canary_nodes = env.deploy_eds(make_canary("zone", "pool", replicas=5)).start_canary(5)
    assert canary_nodes == expected, (
        env.count_nodes_by_label(canary_nodes, "zone"),
        env.count_nodes_by_label(canary_nodes, "pool"),
    )


def test_replicas_are_capped_at_the_node_count(env):
    env.create_nodes(3)
    env.deploy_eds({"replicas": 5}).start_canary(3)


def test_unready_and_cordoned_nodes_are_not_selected(env):
    env.create_nodes(4, ready=False)
    env.create_nodes(4, spec={"unschedulable": True})
    healthy_nodes = env.create_nodes(2)
    canary_nodes = env.deploy_eds({"replicas": 2}).start_canary(2)
    assert canary_nodes == healthy_nodes, canary_nodes


def test_deleted_canary_node_is_replaced(env):
    for zone in "aabbcc":
        env.create_node({"zone": zone})
    eds = env.deploy_eds(make_canary("zone", replicas=3))
    deleted_node, *remaining_nodes = eds.start_canary(3)
    env.api.delete(f"/api/v1/nodes/{deleted_node}")
    canary_nodes = eds.wait_for_canary("agent:2", 3, excluded_node=deleted_node)
    assert canary_nodes > set(remaining_nodes), canary_nodes
    assert env.count_nodes_by_label(canary_nodes, "zone") == [1, 1, 1], canary_nodes


def test_relabeled_canary_node_is_replaced(env):
    env.create_nodes(3, {"canary": "true"})
    eds = env.deploy_eds({"nodeSelector": {"matchLabels": {"canary": "true"}}})
    (first_node,) = eds.start_canary(1)
    env.patch_node(first_node, {"metadata": {"labels": {"canary": None}}})
    eds.wait_for_canary("agent:2", 1, excluded_node=first_node)


def test_lowering_replicas_shrinks_the_canary(env):
    env.create_nodes(6)
    eds = env.deploy_eds({"replicas": 3})
    initial_nodes = eds.start_canary(3)
    eds.patch_canary(replicas=1)
    assert eds.wait_for_canary("agent:2", 1) < initial_nodes
