/* The part of codec.h that converts RolloutStatus and RevisionStatus. */
#include "model/json_fields.h"
#include "model/merge_patch.h"
#include "strategy/storage/codec.h"
#include "strategy/storage/condition_list.h"

static const char *const ERS_CONDITION_TYPES[ERS_CONDITION_COUNT] = {
    [ERS_CONDITION_ROLLING_UPDATE_PAUSED] = "RollingUpdatePaused",
    [ERS_CONDITION_FROZEN] = "RolloutFrozen",
    [ERS_CONDITION_UNSCHEDULABLE] = "Unschedule",
    [ERS_CONDITION_RECONCILE_ERROR] = "ReconcileError",
    [ERS_CONDITION_POD_CREATION] = "PodCreation",
    [ERS_CONDITION_POD_DELETION] = "PodDeletion",
    [ERS_CONDITION_POD_CLEANUP] = "PodsCleanupDone",
    [ERS_CONDITION_LAST_FULL_SYNC] = "LastFullSync",
};

static const char *const EDS_CONDITION_TYPES[EDS_CONDITION_COUNT] = {
    [EDS_CONDITION_CANARY_FAILED] = "Canary-Failed",
    [EDS_CONDITION_CANARY_PAUSED] = "Canary-Paused",
    [EDS_CONDITION_RECONCILE_ERROR] = "ReconcileError",
    [EDS_CONDITION_READY] = "Ready",
    [EDS_CONDITION_RECONCILING] = "Reconciling",
    [EDS_CONDITION_STALLED] = "Stalled",
    [EDS_CONDITION_WAITING] = "Waiting",
};

static json_int_t decode_integer(const json_t *object, const char *key, json_int_t default_value)
{
    const json_t *value = field_get(object, key);
    return value ? json_integer_value(value) : default_value;
}

static void set_status_field(json_t **object, const char *key, json_t *value)
{
    merge_patch_set_field(object, NAMES("status", key), value);
}

static StatusCounters decode_counters(const json_t *status)
{
    return (StatusCounters){
        .exist = field_get(status, "desired") != NULL,
        .desired = (int)decode_integer(status, "desired", 0),
        .current = (int)decode_integer(status, "current", 0),
        .ready = (int)decode_integer(status, "ready", 0),
        .available = (int)decode_integer(status, "available", 0),
        .ignored_nodes = (int)decode_integer(status, "ignoredUnresponsiveNodes", 0),
    };
}

static void encode_counters(json_t **object, const StatusCounters *counters)
{
    if (!counters->exist)
        return;
    set_status_field(object, "desired", json_integer(counters->desired));
    set_status_field(object, "current", json_integer(counters->current));
    set_status_field(object, "ready", json_integer(counters->ready));
    set_status_field(object, "available", json_integer(counters->available));
    set_status_field(object, "ignoredUnresponsiveNodes", json_integer(counters->ignored_nodes));
}

RevisionStatus codec_decode_revision_status(const json_t *ers)
{
    const json_t *json = field_get(ers, "status");
    RevisionStatus status = {atom_new(field_get_string(json, "status")), decode_counters(json)};
    condition_list_decode_all(ers, ERS_CONDITION_TYPES, ERS_CONDITION_COUNT, status.conditions);
    return status;
}

void codec_encode_revision_status(json_t **ers, const RevisionStatus *persisted, const RevisionStatus *desired)
{
    if (revision_status_equal(persisted, desired))
        return;
    set_status_field(ers, "status", json_string(desired->role));
    encode_counters(ers, &desired->counters);
    for (int i = 0; i < ERS_CONDITION_COUNT; i++)
        condition_list_encode(ers, ERS_CONDITION_TYPES[i], &persisted->conditions[i], &desired->conditions[i]);
}

RolloutStatus codec_decode_rollout_status(const json_t *eds)
{
    const json_t *json = field_get(eds, "status");
    RolloutStatus status = {
        .state = atom_new(field_get_string(json, "state")),
        .pause_reason = atom_new(field_get_string(json, "reason")),
        .error_reason = atom_new(field_get_string(json, "errorReason")),
        .counters = decode_counters(json),
        .up_to_date_count = (int)decode_integer(json, "upToDate", 0),
        .canary_step_index = (int)decode_integer(field_get(json, "canary"), "step", -1),
        .observed_generation = decode_integer(json, "observedGeneration", -1),
    };
    condition_list_decode_all(eds, EDS_CONDITION_TYPES, EDS_CONDITION_COUNT, status.conditions);
    return status;
}

void codec_encode_rollout_status(json_t **eds, const RolloutStatus *persisted, const RolloutStatus *desired)
{
    if (!field_get(field_get(*eds, "status"), "activeReplicaSet"))
        set_status_field(eds, "activeReplicaSet", json_string("")); /* the CRD's schema requires the field */
    set_status_field(eds, "state", json_string(desired->state));
    set_status_field(eds, "reason", json_string(desired->pause_reason));
    set_status_field(eds, "errorReason", json_string(desired->error_reason));
    encode_counters(eds, &desired->counters);
    if (desired->counters.exist)
        set_status_field(eds, "upToDate", json_integer(desired->up_to_date_count));
    if (desired->canary_step_index >= 0)
        merge_patch_set_field(eds, NAMES("status", "canary", "step"), json_integer(desired->canary_step_index));
    if (desired->observed_generation >= 0)
        set_status_field(eds, "observedGeneration", json_integer(desired->observed_generation));
    for (int i = 0; i < EDS_CONDITION_COUNT; i++)
        condition_list_encode(eds, EDS_CONDITION_TYPES[i], &persisted->conditions[i], &desired->conditions[i]);
}
