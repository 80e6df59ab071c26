"""The output of Helm and kustomize for config/, and the alert rules."""

import json
import os
from pathlib import Path

import pytest
import yaml

from framework import ROOT
from framework.environment import ExtendedDaemonSet
from framework.fixtures import make_eds_manifest, make_template
from framework.polling import wait_until
from framework.processes import check_output, find_tool, run_command

HELM_TEMPLATE_ARGS = ["template", "eds-controller", ROOT / "config/chart", "--namespace=eds-system"]
PROVIDER_VALUES = "providers[0].name=prod,providers[0].type=prometheus,providers[0].address=http://127.0.0.1:1"


def index_by_kind_and_name(text):
    return {(item["kind"], item["metadata"]["name"]): item for item in yaml.safe_load_all(text) if item}


def render_chart(**values):
    return index_by_kind_and_name(
        check_output([find_tool("helm"), *HELM_TEMPLATE_ARGS, "--values=-"], stdin=json.dumps(values))
    )


def render_kustomization(directory):
    return index_by_kind_and_name(check_output([find_tool("kubectl"), "kustomize", directory]))


def get_pod_spec(objects, kind="Deployment", name="eds-controller"):
    return objects[kind, name]["spec"]["template"]["spec"]


def test_chart_and_kustomization_install_the_same_objects():
    def normalize_objects(objects):
        compared = {key: item for key, item in objects.items() if key[0] not in ("Namespace", "Deployment")}
        return get_pod_spec(objects), {key: item | {"metadata": None} for key, item in compared.items()}

    assert normalize_objects(render_chart()) == normalize_objects(render_kustomization(ROOT / "config/default"))


def test_image_tag_matches_the_built_version(program_directory):
    version = get_pod_spec(render_chart())["containers"][0]["image"].rpartition(":")[2]
    assert version in check_output([program_directory / "eds-controller", "--version"])


def test_uninstalling_the_chart_keeps_the_crds():
    crds = [item for (kind, _), item in render_chart().items() if kind == "CustomResourceDefinition"]
    assert [crd["metadata"]["annotations"]["helm.sh/resource-policy"] for crd in crds] == ["keep"] * 3


@pytest.mark.parametrize(
    ("assignment", "expected_error"),
    [
        ("watchNamespace=agents", "watchNamespace"),
        (f"{PROVIDER_VALUES},providers[0].namespace=agents", "namespace"),
        (f"{PROVIDER_VALUES},providers[0].basicAuth.pasword=x", "pasword"),
        ("extraEnv[0].name=A,extraEnv[0].value=1", "want string"),
        ("tolerations[0].key=a,tolerations[0].value=true", "want string"),
        ("image=null", "missing property 'image'"),
        ("image.repository=null", "missing property 'repository'"),
    ],
)
def test_misspelled_mistyped_or_missing_value_is_rejected(assignment, expected_error):
    result = run_command([find_tool("helm"), *HELM_TEMPLATE_ARGS, f"--set={assignment}"])
    assert result.returncode == 1 and expected_error in result.stderr, result.stderr


def test_every_provider_in_the_docs_is_accepted():
    example = (ROOT / "docs/gates.md").read_text().partition("\nproviders:\n")[2].partition("```")[0]
    assert ("ConfigMap", "eds-controller-providers") in render_chart(providers=yaml.safe_load(example))


def test_any_value_except_image_can_be_null():
    for key in yaml.safe_load((ROOT / "config/chart/values.yaml").read_text()).keys() - {"image"}:
        assert get_pod_spec(render_chart(**{key: None})), key


def test_labels_and_annotations_are_strings():
    objects = render_chart(
        podAnnotations={"prometheus.io/port": 8080, "bytes": 10_000_000, "text": "a", "dropped": None},
        nodeSelector={"system": True, "kubernetes.io/os": None},
    )
    annotations = objects["Deployment", "eds-controller"]["spec"]["template"]["metadata"]["annotations"]
    del annotations["checksum/providers"]
    assert annotations == {"prometheus.io/port": "8080", "bytes": "10000000", "text": "a"}
    assert get_pod_spec(objects)["nodeSelector"] == {"system": "true"}


def test_image_with_a_digest_has_no_tag():
    image_with_digest = "registry.example:5000/eds@sha256:" + "0" * 64
    assert (
        get_pod_spec(render_chart(image={"repository": image_with_digest}))["containers"][0]["image"]
        == image_with_digest
    )


@pytest.mark.without_controller
def test_controller_reads_the_providers_file_of_the_chart(env, tmp_path):
    providers = [{"name": "qa", "type": "webhook", "address": "http://127.0.0.1:1", "paths": ["/check"]}]
    objects = render_chart(providers=providers, providerSecrets=["qa"])
    (container,) = get_pod_spec(objects)["containers"]
    ((name, text),) = objects["ConfigMap", "eds-controller-providers"]["data"].items()
    config_path, secret_path = (mount["mountPath"] for mount in container["volumeMounts"])
    assert f"--providers={config_path}/{name}" in container["args"] and secret_path == "/etc/eds/secrets/qa"

    (tmp_path / name).write_text(text)
    env.start_controller(f"--providers={tmp_path / name}")
    env.create_node()
    env.deploy_eds()


def test_kustomize_component_merges_containers_and_updates_name_references(tmp_path):
    def make_eds(containers):
        return make_eds_manifest(template=make_template("", containers=containers))

    main = {"name": "main", "image": "agent:1", "envFrom": [{"configMapRef": {"name": "settings"}}]}
    sidecar = {"name": "sidecar", "image": "sidecar:1"}
    kustomization = {
        "resources": ["agent.json"],
        "components": [os.path.relpath(ROOT / "config/kustomize", tmp_path)],
        "configMapGenerator": [{"name": "settings", "literals": ["level=info"]}],
        "patches": [{"patch": json.dumps(make_eds([{"name": "main", "image": "agent:2"}]))}],
    }
    (tmp_path / "agent.json").write_text(json.dumps(make_eds([main, sidecar])))
    (tmp_path / "kustomization.yaml").write_text(json.dumps(kustomization))

    objects = render_kustomization(tmp_path)
    (hashed_name,) = (name for kind, name in objects if kind == "ConfigMap")
    assert hashed_name != "settings"
    patched = main | {"image": "agent:2", "envFrom": [{"configMapRef": {"name": hashed_name}}]}
    assert get_pod_spec(objects, "ExtendedDaemonSet", "agent")["containers"] == [patched, sidecar]


def test_sample_manifests_become_ready(env):
    env.create_node()
    names = ["basic", "spread", "stepped"]
    env.cluster.run_kubectl(
        "apply", "-n", env.namespace, *(f"--filename={ROOT}/config/samples/{name}.yaml" for name in names)
    )
    env.cluster.run_kubectl("wait", "-n", env.namespace, "eds", "--all", "--for=condition=Ready", "--timeout=30s")
    wait_until(
        "a ready pod for each sample",
        lambda: all(ExtendedDaemonSet(env, env.namespace, name).get_ready_images() for name in names),
    )


def test_alert_rules_pass_their_promtool_tests():
    check_output([find_tool("promtool"), "test", "rules", Path(__file__).with_name("alerts_test.yaml")])
