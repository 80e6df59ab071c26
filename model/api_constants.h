/* API kinds, label keys and annotation keys. */
#pragma once

#define EDS_API_VERSION "datadoghq.com/v1alpha1"
#define KIND_EDS "ExtendedDaemonSet"
#define KIND_ERS "ExtendedDaemonSetReplicaSet"
#define KIND_SETTING "ExtendedDaemonsetSetting"

#define EDS_KEY(name) "extendeddaemonset.datadoghq.com/" name

#define LABEL_EDS_NAME EDS_KEY("name")
#define LABEL_ERS_NAME "extendeddaemonsetreplicaset.datadoghq.com/name"
#define LABEL_CANARY "extendeddaemonsetreplicaset.datadoghq.com/canary"
#define LABEL_DRAIN "cluster.x-k8s.io/drain" /* with the value "skip", Cluster API does not evict the pod */
#define LABEL_SETTING_NAME "extendeddaemonsetsetting.datadoghq.com/name"
#define LABEL_SETTING_NAMESPACE "extendeddaemonsetsetting.datadoghq.com/namespace"
#define KEY_AUTOSCALER_DAEMONSET_POD "cluster-autoscaler.kubernetes.io/daemonset-pod"

/* Prefix of a node annotation key. The suffix is "<namespace>.<eds>.<container>". */
#define NODE_RESOURCES_PREFIX "resources.extendeddaemonset.datadoghq.com/"

/* Annotations on an ERS and its pods. */
#define ANNOTATION_TEMPLATE_HASH EDS_KEY("templatehash")
#define ANNOTATION_EXTRA_HASH EDS_KEY("extrahash")

/* Annotations on a pod. The setting hash is present only on a pod that this controller built from a Setting. */
#define ANNOTATION_NODE_HASH EDS_KEY("nodehash")
#define ANNOTATION_SETTING_HASH EDS_KEY("settinghash")

/* Annotations on an ERS: its revision number, its last activation time, its canary progress, and the nodes that became
 * ineligible after their pod was deleted. */
#define ANNOTATION_REVISION EDS_KEY("revision")
#define ANNOTATION_ACTIVE_SINCE EDS_KEY("active-since")
#define ANNOTATION_CANARY_PROGRESS EDS_KEY("canary-progress")
#define ANNOTATION_UPDATE_PROGRESS EDS_KEY("update-progress")
#define ANNOTATION_DISRUPTED_NODES EDS_KEY("disrupted-nodes")
#define ANNOTATION_STRANDED_NODES EDS_KEY("stranded-nodes") /* format 1 only; read as ANNOTATION_DISRUPTED_NODES */

/* Annotations on an EDS that users set to control a rollout. */
#define ANNOTATION_CANARY_VALID EDS_KEY("canary-valid")
#define ANNOTATION_CANARY_PROMOTE EDS_KEY("canary-promote")
#define ANNOTATION_CANARY_RETRY EDS_KEY("canary-retry")
#define ANNOTATION_CANARY_PAUSED EDS_KEY("canary-paused")
#define ANNOTATION_CANARY_PAUSED_REASON EDS_KEY("canary-paused-reason")
#define ANNOTATION_CANARY_UNPAUSED EDS_KEY("canary-unpaused")
#define ANNOTATION_ROLLING_UPDATE_PAUSED EDS_KEY("rolling-update-paused")
#define ANNOTATION_RESUME EDS_KEY("resume")
#define ANNOTATION_FROZEN EDS_KEY("rollout-frozen")
#define ANNOTATION_OLD_DAEMONSET EDS_KEY("old-daemonset")

/* Annotation on an EDS while `kubectl eds migrate` transfers a DaemonSet's pods to it. */
#define ANNOTATION_MIGRATION EDS_KEY("migration")
