"""Templates that a DaemonSet rejects, and Settings that do not match the template."""

import pytest

from framework.polling import assert_remains_true, wait_until


@pytest.mark.parametrize(
    ("pod_spec", "expected_error"),
    [
        ({"restartPolicy": "OnFailure"}, 'spec.template.spec.restartPolicy: Unsupported value: "OnFailure"'),
        ({"activeDeadlineSeconds": 60}, "spec.template.spec.activeDeadlineSeconds: Forbidden"),
    ],
    ids=["restartPolicy", "activeDeadlineSeconds"],
)
def test_template_that_a_daemonset_rejects_is_invalid_and_replaces_no_pod(env, pod_spec, expected_error):
    env.create_nodes(2)
    eds = env.deploy_eds()
    pod_uids = eds.get_pod_uids()
    eds.update_template("agent:2", **pod_spec)
    stalled = wait_until("Stalled=True", lambda: eds.get_true_condition("Stalled"))
    assert stalled["reason"] == "InvalidSpec"
    assert expected_error in stalled["message"]
    assert_remains_true("no pod is replaced", lambda: eds.get_pod_uids() == pod_uids, 1)
    eds.update_template("agent:3", **dict.fromkeys(pod_spec))
    eds.wait_for_rollout("agent:3", 2)


def test_setting_for_an_unknown_container_causes_one_event(env):
    env.create_nodes(2)
    eds = env.deploy_eds()
    setting = {
        "reference": {"kind": "ExtendedDaemonSet", "name": "agent"},
        "nodeSelector": {},
        "containers": [{"name": "proxy", "resources": {"requests": {"cpu": "2"}}}],
    }
    env.api.create(
        env.get_collection_path("extendeddaemonsetsettings"),
        {
            "apiVersion": "datadoghq.com/v1alpha1",
            "kind": "ExtendedDaemonsetSetting",
            "metadata": {"name": "big"},
            "spec": setting,
        },
    )
    (event,) = wait_until("the UnknownContainer Event", lambda: env.list_events("UnknownContainer"))
    assert event["type"] == "Warning"
    assert 'big overrides the container "proxy"' in event["message"]
    eds.patch_canary(replicas=2)
    env.create_node()
    assert_remains_true("the Event is not repeated", lambda: env.list_events("UnknownContainer") == [event], 1)
