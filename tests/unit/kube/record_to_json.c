#include "tests/unit/kube/record_to_json.h"

static void set_string(json_t *out, const char *key, const char *text)
{
    if (text)
        json_object_set_new(out, key, json_string(text));
}

static void set_integer(json_t *out, const char *key, int64_t number)
{
    if (number != 0)
        json_object_set_new(out, key, json_integer(number));
}

static void set_time(json_t *out, const char *key, Time time)
{
    g_autofree char *text = time ? time_format_microseconds(time) : NULL;
    set_string(out, key, text);
}

static void set_labels(json_t *out, const char *key, Labels labels)
{
    json_auto_t *map = json_object();
    for (size_t i = 0; i < labels.count; i++)
        set_string(map, labels.items[i].key, labels.items[i].value);
    if (labels.count > 0)
        json_object_set(out, key, map);
}

json_t *node_record_to_json(const Node *node)
{
    json_t *out = json_object();
    set_string(out, "name", node->name);
    set_labels(out, "labels", node->labels);
    set_labels(out, "annotations", node->annotations);
    set_time(out, "created_at", node->created_at);
    set_time(out, "ready_changed_at", node->ready_changed_at);
    set_integer(out, "cpu_milli", node->cpu_milli);
    set_integer(out, "memory_bytes", node->memory_bytes);
    set_integer(out, "gpus", node->gpu_count);
    set_integer(out, "gpu_capacity", node->gpu_capacity);
    set_integer(out, "has_gpu_resource", node->has_gpu_resource);
    set_integer(out, "has_partitioned_gpus", node->has_partitioned_gpus);
    set_integer(out, "ready", node->ready);
    set_integer(out, "unreachable", node->unreachable);
    set_integer(out, "under_pressure", node->under_pressure);
    set_integer(out, "network_unavailable", node->network_unavailable);
    set_integer(out, "cordoned", node->cordoned);
    set_integer(out, "deleting", node->deleting);
    json_auto_t *taints = json_array();
    for (const Taint *taint = node->taints; json_array_size(taints) < node->taint_count; taint++)
        json_array_append_new(taints, json_pack("[ssi]", taint->key, taint->value, (int)taint->effect));
    if (node->taint_count > 0)
        json_object_set(out, "taints", taints);
    return out;
}

json_t *pod_record_to_json(const Pod *pod)
{
    json_t *out = json_object();
    set_string(out, "namespace", pod->namespace);
    set_string(out, "name", pod->name);
    set_string(out, "uid", pod->uid);
    set_integer(out, "version", (int64_t)pod->resource_version);
    set_string(out, "node", pod->node);
    set_string(out, "owner_uid", pod->owner_uid);
    set_labels(out, "labels", pod->labels);
    set_string(out, "eds_name", pod->eds_name);
    set_string(out, "template_hash", pod->template_hash);
    set_string(out, "extra_hash", pod->extra_hash);
    set_string(out, "node_hash", pod->node_hash);
    set_string(out, "setting_hash", pod->setting_hash);
    set_labels(out, "resources", pod->resources);
    set_time(out, "created_at", pod->created_at);
    set_time(out, "started_at", pod->started_at);
    set_time(out, "deletion_deadline", pod->deletion_deadline);
    set_integer(out, "deletion_grace_period", pod->deletion_grace_period);
    set_time(out, "ready_changed_at", pod->ready_changed_at);
    set_integer(out, "phase", pod->phase);
    set_string(out, "reason", pod->reason);
    set_integer(out, "bound", pod->bound);
    set_integer(out, "ready", pod->ready);
    set_integer(out, "unschedulable", pod->unschedulable);
    set_integer(out, "has_canary_label", pod->has_canary_label);
    set_integer(out, "restart_count", pod->restart_count);
    set_string(out, "restart_reason", pod->restart_reason);
    set_integer(out, "exit_code", pod->exit_code);
    set_time(out, "last_restart_at", pod->last_restart_at);
    set_integer(out, "regular_restart_count", pod->regular_restart_count);
    set_string(out, "waiting_reason", pod->waiting_reason);
    set_integer(out, "has_drain_label", pod->has_drain_label);
    set_integer(out, "ended_by_shutdown", pod->ended_by_shutdown);
    set_integer(out, "is_initializing", pod->is_initializing);
    set_integer(out, "last_run_duration", pod->last_run_duration);
    set_string(out, "failing_container", pod->failing_container);
    set_string(out, "status_message", pod->status_message);
    set_integer(out, "cannot_start", pod->cannot_start);
    return out;
}
