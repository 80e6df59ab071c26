#include "kube/client/lease.h"

#include "model/json_fields.h"

json_t *lease_new(const char *namespace, const char *name)
{
    return json_pack("{s:s,s:s,s:{s:s,s:s}}", "apiVersion", "coordination.k8s.io/v1", "kind", "Lease", "metadata",
                     "namespace", namespace, "name", name);
}

const char *lease_get_holder(const json_t *lease)
{
    const char *holder = field_get_string(field_get(lease, "spec"), "holderIdentity");
    return holder ? holder : "";
}

Duration lease_get_duration(const json_t *lease)
{
    return json_integer_value(field_get(field_get(lease, "spec"), "leaseDurationSeconds")) * SECOND;
}

/* The server requires exactly six fractional digits in a MicroTime. */
static json_t *format_micro_time(Time time)
{
    g_autoptr(GDateTime) seconds = g_date_time_new_from_unix_utc(time / SECOND);
    g_autoptr(GDateTime) utc = g_date_time_add(seconds, time % SECOND);
    g_autofree char *text = g_date_time_format(utc, "%FT%T.%fZ");
    return json_string(text);
}

json_t *lease_acquire(const json_t *lease, const char *identity, Duration duration, Time now)
{
    const json_t *previous_spec = field_get(lease, "spec");
    json_t *spec = previous_spec ? json_deep_copy(previous_spec) : json_object();
    json_object_set_new(spec, "holderIdentity", json_string(identity));
    json_object_set_new(spec, "leaseDurationSeconds", json_integer(duration / SECOND));
    json_object_set_new(spec, "renewTime", format_micro_time(now));
    if (!g_str_equal(lease_get_holder(lease), identity)) {
        bool is_transition = previous_spec && *identity;
        json_object_set_new(spec, "acquireTime", format_micro_time(now));
        json_object_set_new(
            spec, "leaseTransitions",
            json_integer(json_integer_value(field_get(previous_spec, "leaseTransitions")) + is_transition));
    }
    json_t *updated = json_deep_copy(lease);
    json_object_set_new(updated, "spec", spec);
    return updated;
}

json_t *lease_release(const json_t *lease, Time now)
{
    return lease_acquire(lease, "", SECOND, now);
}
