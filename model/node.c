#include "model/node.h"

Node *node_new(void)
{
    return g_rc_box_new0(Node);
}

const Node *node_ref(const Node *node)
{
    return g_rc_box_acquire((Node *)node);
}

static void node_clear(void *data)
{
    Node *node = data;
    atom_unref(node->name);
    labels_clear(&node->labels);
    labels_clear(&node->annotations);
    for (size_t i = 0; i < node->taint_count; i++) {
        atom_unref(node->taints[i].key);
        atom_unref(node->taints[i].value);
    }
    g_free(node->taints);
}

void node_unref(const Node *node)
{
    if (node)
        g_rc_box_release_full((Node *)node, node_clear);
}

static bool taints_equal(const Node *a, const Node *b)
{
    if (a->taint_count != b->taint_count)
        return false;
    for (size_t i = 0; i < a->taint_count; i++) {
        const Taint *x = &a->taints[i];
        const Taint *y = &b->taints[i];
        if (x->key != y->key || x->value != y->value || x->effect != y->effect)
            return false;
    }
    return true;
}

bool node_equal(const Node *a, const Node *b)
{
    return a->name == b->name && a->created_at == b->created_at && a->ready == b->ready &&
           a->unreachable == b->unreachable && a->under_pressure == b->under_pressure &&
           a->network_unavailable == b->network_unavailable && a->ready_changed_at == b->ready_changed_at &&
           a->cordoned == b->cordoned && a->deleting == b->deleting && a->cpu_milli == b->cpu_milli &&
           a->memory_bytes == b->memory_bytes && a->gpu_count == b->gpu_count && a->gpu_capacity == b->gpu_capacity &&
           a->has_gpu_resource == b->has_gpu_resource && a->has_partitioned_gpus == b->has_partitioned_gpus &&
           labels_equal(&a->labels, &b->labels) && labels_equal(&a->annotations, &b->annotations) && taints_equal(a, b);
}
