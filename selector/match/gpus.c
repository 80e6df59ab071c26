#include "selector/match/gpus.h"

#include "selector/match/requirement.h"

/* The value is the number of GPUs. */
static const char *const COUNT_LABELS[] = {
    "nvidia.com/gpu.count",
    "gpu.intel.com/device.count",
    "karpenter.k8s.aws/instance-gpu-count",
    "eks.amazonaws.com/instance-gpu-count",
    "karpenter.azure.com/sku-gpu-count",
};

/* The value is "true" or a GPU model. 10de is NVIDIA's PCI vendor ID; 0300 and 0302 are display device classes. */
static const char *const PRESENCE_LABELS[] = {
    "nvidia.com/gpu.present",
    "nvidia.com/gpu.product",
    "feature.node.kubernetes.io/pci-10de.present",
    "feature.node.kubernetes.io/pci-0300_10de.present",
    "feature.node.kubernetes.io/pci-0302_10de.present",
    "feature.node.kubernetes.io/amd-gpu",
    "intel.feature.node.kubernetes.io/gpu",
    "cloud.google.com/gke-accelerator",
    "k8s.amazonaws.com/accelerator",
    "kubernetes.azure.com/accelerator",
};

/* Returns 0 if the label `key` is absent or is not a positive integer. */
static int64_t get_label_count(const Node *node, const char *key)
{
    int64_t count = 0;
    return parse_int64(labels_find(&node->labels, key), &count) ? CLAMP(count, 0, INT32_MAX) : 0;
}

/* With time slicing, the device plugin advertises each GPU nvidia.com/gpu.replicas times. */
static int64_t get_labeled_gpu_count(const Node *node)
{
    int64_t gpu_count = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(COUNT_LABELS) && gpu_count == 0; i++)
        gpu_count = get_label_count(node, COUNT_LABELS[i]);
    return gpu_count * (get_label_count(node, "nvidia.com/gpu.replicas") ?: 1);
}

static bool has_presence_label(const Node *node)
{
    for (size_t i = 0; i < G_N_ELEMENTS(PRESENCE_LABELS); i++)
        if (!g_strv_contains(NAMES("", "false", "none"), labels_find(&node->labels, PRESENCE_LABELS[i]) ?: ""))
            return true;
    return false;
}

int64_t node_get_installed_gpu_count(const Node *node)
{
    int64_t advertised_count = MAX(node->gpu_count, node->gpu_capacity);
    if (advertised_count == 0 && node->has_partitioned_gpus)
        return GPU_COUNT_UNKNOWN; /* the labels count devices, not partitions */
    int64_t labeled_count = get_labeled_gpu_count(node);
    if (advertised_count > 0 || labeled_count > 0)
        return MAX(advertised_count, labeled_count);
    return node->has_gpu_resource || has_presence_label(node) ? GPU_COUNT_UNKNOWN : 0;
}
