"""Canary node selection by affinity, nodeProfile, anti-affinity keys and coverage keys."""

from framework.fixtures import (
    PREFERRED_TERMS,
    REQUIRED_TERMS,
    make_pod_affinity_term,
    make_pod_anti_affinity,
    make_template,
)
from framework.polling import assert_remains_true


def make_requirement(key, operator, *values):
    return {"key": key, "operator": operator, "values": list(values)}


def select_canary_nodes(env, count, **canary):
    return env.deploy_eds({"replicas": count, **canary}).start_canary(count)


def test_node_selector_terms_are_ored_and_expressions_anded(env):
    env.create_nodes(3, {"zone": "a", "cores": "4"})
    env.create_nodes(3, {"zone": "b", "cores": "64"})
    label_match, name_match = env.create_node({"zone": "a", "cores": "16"}), env.create_node()
    terms = [
        {"matchExpressions": [make_requirement("zone", "In", "a"), make_requirement("cores", "Gt", "8")]},
        {"matchFields": [make_requirement("metadata.name", "In", name_match)]},
    ]
    eds = env.deploy_eds({"replicas": 4, "affinity": {"nodeAffinity": {REQUIRED_TERMS: {"nodeSelectorTerms": terms}}}})
    assert eds.start_canary(2) == {label_match, name_match}


def test_preferred_weights_are_summed(env):
    env.create_nodes(5, {"x": "1"})
    highest_scoring = env.create_nodes(1, {"y": "1", "z": "1"})
    terms = [
        {"weight": weight, "preference": {"matchExpressions": [make_requirement(key, "Exists")]}}
        for key, weight in (("x", 50), ("y", 30), ("z", 30))
    ]
    assert select_canary_nodes(env, 1, affinity={"nodeAffinity": {PREFERRED_TERMS: terms}}) == highest_scoring


def test_distinct_values_take_priority_over_weights(env):
    env.create_nodes(4, {"zone": "a", "fast": "1"})
    env.create_nodes(4, {"zone": "b"})
    preferred_terms = [{"weight": 100, "preference": {"matchExpressions": [make_requirement("fast", "Exists")]}}]
    affinity = {"nodeAffinity": {PREFERRED_TERMS: preferred_terms}}
    canary_nodes = select_canary_nodes(env, 2, nodeAntiAffinityKeys=["zone"], affinity=affinity)
    assert env.count_nodes_by_label(canary_nodes, "zone") == [1, 1]


def test_required_pod_affinity_by_zone(env):
    env.create_nodes(6, {"zone": "a"})
    zone_b_nodes = env.create_nodes(2, {"zone": "b"})
    env.create_pod(min(zone_b_nodes), {"app": "web"})
    env.create_pod("n00", {"app": "web"}, env.create_namespace())  # the term ignores other namespaces
    affinity = {"podAffinity": {REQUIRED_TERMS: [make_pod_affinity_term("web", "zone")]}}
    assert select_canary_nodes(env, 2, affinity=affinity) == zone_b_nodes


def test_required_pod_anti_affinity_across_namespaces(env):
    critical_namespace = env.create_namespace(tier="critical")
    for node in env.create_nodes(6):
        env.create_pod(node, {"app": "store"}, critical_namespace)
    nodes_without_store = env.create_nodes(2)
    affinity = make_pod_anti_affinity("store", namespaceSelector={"matchLabels": {"tier": "critical"}})
    assert select_canary_nodes(env, 2, affinity=affinity) == nodes_without_store
    visible_objects = [env.list_objects("extendeddaemonsets"), env.list_objects("events")]
    assert all(visible_objects)
    assert "other-" not in str(visible_objects), "the status or an Event names a pod of another namespace"


def test_preferred_pod_affinity_adds_and_anti_affinity_subtracts_weight(env):
    env.create_nodes(8)
    for node in ("n01", "n02", "n03", "n04"):
        env.create_pod(node, {"app": "web"})
        if node != "n03":
            env.create_pod(node, {"app": "store"})
    affinity = {
        "podAffinity": {PREFERRED_TERMS: [{"weight": 40, "podAffinityTerm": make_pod_affinity_term("web")}]},
        "podAntiAffinity": {PREFERRED_TERMS: [{"weight": 10, "podAffinityTerm": make_pod_affinity_term("store")}]},
    }
    assert select_canary_nodes(env, 1, affinity=affinity) == {"n03"}


def test_template_affinity_is_copied_to_the_pod(env):
    env.create_nodes(2)
    preferred_terms = [{"weight": 1, "preference": {"matchExpressions": [make_requirement("zone", "In", "a")]}}]
    affinity = {
        "nodeAffinity": {PREFERRED_TERMS: preferred_terms},
        "podAntiAffinity": {REQUIRED_TERMS: [make_pod_affinity_term("store")]},
    }
    eds = env.deploy_eds(template=make_template("agent:1", affinity=affinity))
    actual = eds.get_pod_on_node("n00")["spec"]["affinity"]
    assert actual["nodeAffinity"][PREFERRED_TERMS] == preferred_terms, actual
    assert actual["podAntiAffinity"] == affinity["podAntiAffinity"], actual


def test_canary_node_profile_filters_by_gpus_and_spot(env):
    env.create_nodes(4)
    env.create_nodes(2, allocatable={"nvidia.com/gpu": "1"})
    env.create_nodes(2, {"karpenter.sh/capacity-type": "spot"}, allocatable={"nvidia.com/gpu": "8"})
    expected = env.create_nodes(1, allocatable={"nvidia.com/gpu": "4"})
    expected |= env.create_nodes(1, allocatable={"amd.com/gpu": "2"})
    assert select_canary_nodes(env, 2, nodeProfile={"gpus": 2, "spot": False}) == expected


def test_spec_node_profile_restricts_pod_placement(env):
    env.create_nodes(3)
    expected = env.create_nodes(2, allocatable={"nvidia.com/gpu": "1"})
    eds = env.deploy_eds(pod_count=2, spec={"nodeProfile": {"gpus": 1}})
    env.api.patch(f"/api/v1/nodes/{min(expected)}/status", {"status": {"allocatable": {"nvidia.com/gpu": "0"}}})
    assert_remains_true("a node that loses its GPU keeps its pod", lambda: set(eds.get_ready_images()) == expected, 3)


def test_required_anti_affinity_policy_never_repeats_a_value(env):
    for zone in "aaabbb":
        env.create_node({"zone": zone})
    eds = env.deploy_eds({"replicas": 4, "nodeAntiAffinityKeys": ["zone"], "nodeAntiAffinityPolicy": "Required"})
    canary_nodes = eds.start_canary(2)
    assert_remains_true("the canary has the same two nodes", lambda: eds.get_canary_nodes() == canary_nodes, 2)
    assert env.count_nodes_by_label(canary_nodes, "zone") == [1, 1]


def test_coverage_keys_add_the_minimum_number_of_nodes(env):
    for arch, pool, count in (("amd64", "a", 6), ("amd64", "b", 3), ("amd64", "c", 2), ("arm64", "a", 1)):
        env.create_nodes(count, {"arch": arch, "pool": pool})
    eds = env.deploy_eds({"replicas": 1, "maxReplicas": 6, "nodeCoverageKeys": ["arch", "pool"]})
    canary_nodes = eds.start_canary(3)
    assert env.count_nodes_by_label(canary_nodes, "pool") == [1, 1, 1], canary_nodes
    assert env.count_nodes_by_label(canary_nodes, "arch") == [2, 1], canary_nodes
